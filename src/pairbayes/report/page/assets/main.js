// Reads the data, connects the sections, and keeps the selected pair in the URL fragment.

const report = JSON.parse(getElement("data").textContent);
const formatPairKey = (a, b) => `${Math.min(a, b)} ${Math.max(a, b)}`;
const pairsByKey = new Map(report.pairs.map((pair) => [formatPairKey(pair.a, pair.b), pair]));
report.findPair = (a, b) => pairsByKey.get(formatPairKey(a, b));
report.getVariables = ({ a, b }) => [report.variables[a], report.variables[b]];
const variablesByLabel = Map.groupBy(Object.values(report.variables), ({ label }) => label);
// Where space is short, a label that several variables share, such as "hypothetical protein", is omitted.
report.formatShortName = (variableIndex) => {
  const variable = report.variables[variableIndex];
  return variablesByLabel.get(variable.label).length > 1 ? variable.name : formatVariable(variable);
};

const hasAddress = location.protocol !== "about:"; // A srcdoc iframe has no URL of its own.
const detail = new PairDetail(report, (layer) => navigate(detail.pair, layer, "replaceState"));
const pairList = new PairList(report, (pair, isBrowsing) => {
  navigate(pair, 0, isBrowsing ? "replaceState" : "pushState");
  const { top } = getElement("detail").getBoundingClientRect();
  const isStacked = getElement("detail").offsetLeft === getElement("pairs").offsetLeft;
  if (!isBrowsing && (isStacked || top < 0)) getElement("detail").scrollIntoView();
});
const heatMap = new HeatMap(report, openPair);
const effectPlot = new EffectPlot(report, openPair);
const findingsPanel = report.findings.length ? new FindingsPanel(report, openPair) : undefined;

function selectPair(pair, layer) {
  detail.show(pair, layer);
  pairList.markSelected(pair);
  effectPlot.markSelected(pair);
}

/** Select `pair`, and record its address with `historyMethod`: "pushState" or "replaceState". */
function navigate(pair, layer, historyMethod) {
  const [a, b] = report.getVariables(pair).map(({ name }) => name);
  const fragment = `#${new URLSearchParams({ a, b, ...(layer && { stratum: report.strata.names[layer - 1] }) })}`;
  if (hasAddress && fragment !== location.hash) history[historyMethod](null, "", fragment);
  setSentences("address-status");
  selectPair(pair, layer);
}

function openPair(pair) {
  navigate(pair, 0, "pushState");
  getElement("detail").focus({ preventScroll: true });
  getElement("detail").scrollIntoView();
}

/** Select the pair in the URL fragment, or else the first finding. Return whether the fragment names a pair. */
function selectAddressedPair() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const names = [parameters.get("a"), parameters.get("b")];
  const indices = names.map((name) => Object.keys(report.variables).find((i) => report.variables[i].name === name));
  const pair = report.findPair(...indices);
  const isAddressed = !names.includes(null);
  setSentences(
    "address-status",
    isAddressed && !pair && `${names.join(" × ")} is not on this page. “pairbayes show” prints any pair.`,
  );
  const layer = pair?.strata ? report.strata.names.indexOf(parameters.get("stratum")) + 1 : 0;
  selectPair(pair ?? report.pairs[report.findings[0] ?? 0], layer);
  return isAddressed;
}

function drawOverviews() {
  findingsPanel?.draw();
  heatMap.draw();
  effectPlot.draw();
}

document.body.classList.toggle("long-names", heatMap.hasLongNames);
getElement("overviews").hidden = report.pairs.length === 1;
drawOverviews();
if (selectAddressedPair()) getElement("detail").scrollIntoView();
addEventListener("popstate", selectAddressedPair);

// Labels are truncated to fit, so a new width needs new plots.
let drawnWidth = document.body.clientWidth;
let redrawTimer;
new ResizeObserver(() => {
  if (document.body.clientWidth === drawnWidth) return;
  drawnWidth = document.body.clientWidth;
  clearTimeout(redrawTimer);
  redrawTimer = setTimeout(() => {
    drawOverviews();
    selectPair(detail.pair, detail.view.layer);
  }, 100);
}).observe(document.body);
