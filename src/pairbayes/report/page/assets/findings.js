// The findings in words, beside their network.

const RELATION_TITLES = { direct: "Direct", indirect: "Indirect", recode: "Recodes", nonresponse: "Non-response" };

class FindingsPanel {
  constructor(report, onSelect) {
    Object.assign(this, { report, onSelect, variableIndex: undefined });
    this.findings = report.findings.map((pairIndex) => report.pairs[pairIndex]);
    this.directFindings = this.findings.filter(({ relation }) => relation === "direct");
    this.list = getElement("finding-list");
    const options = Object.entries(report.relationCounts).map(
      ([relation, count]) => new Option(`${RELATION_TITLES[relation]} (${formatInteger(count)})`, relation),
    );
    getElement("relation").append(...options);
    getElement("relation").addEventListener("change", () => this.renderList());
    getElement("clear-variable").addEventListener("click", () => this.selectVariable(undefined));
    addActivationListener(this.list, "pair", (pairIndex) => onSelect(report.pairs[pairIndex]));
    this.list.addEventListener("keydown", (event) => {
      const item = { ArrowDown: event.target.nextSibling, ArrowUp: event.target.previousSibling }[event.key];
      if (!item) return;
      event.preventDefault();
      item.focus();
    });
    this.list.addEventListener("focusin", ({ target }) => setTabStop(this.list, target));
    addActivationListener(getElement("network"), "pair", (pairIndex) => onSelect(report.pairs[pairIndex]));
    addActivationListener(getElement("network"), "variable", (variableIndex) => {
      this.selectVariable(variableIndex === this.variableIndex ? undefined : variableIndex);
      getElement("finding-controls").scrollIntoView({ block: "nearest" });
    });
    const createLegendEntry = (direction) => createSwatch(getDirectionColour(direction), DIRECTION_NAMES[direction]);
    getElement("network-legend").append(...[1, -1, 0].map(createLegendEntry));
    getElement("network-panel").hidden = !this.directFindings.length;
    this.renderList();
  }

  selectVariable(variableIndex) {
    this.variableIndex = variableIndex;
    this.renderList();
    this.highlightNetwork();
  }

  createItem(pair) {
    const { report } = this;
    const variables = report.getVariables(pair);
    const facts = [
      `LBF ${formatLbf(pair.lbf)}`,
      pair.cramers_v !== undefined && `V ${formatEffect(pair.cramers_v)}`,
      pair.direction && DIRECTION_NAMES[pair.direction],
      ...variables.map(({ name, label }) => label && !pair.description?.includes(label) && `${name}: ${label}`),
      ...variables.map(({ name, copyCount }) => copyCount && `${name} has ${formatCount(copyCount, "duplicate")}`),
      pair.relation !== "direct" && describeRelation(report, pair),
    ];
    const item = createElement(
      "li",
      { tabIndex: -1, role: "button", style: `border-color: ${getDirectionColour(pair.direction)}` },
      createSentence(pair.description, variables),
      createElement("small", {}, facts.filter(Boolean).join(" · ")),
    );
    item.dataset.pair = report.pairs.indexOf(pair);
    return item;
  }

  renderList() {
    const { report, variableIndex } = this;
    const hasVariable = variableIndex !== undefined;
    const relation = getElement("relation").value;
    const findings = this.findings.filter((pair) =>
      hasVariable ? [pair.a, pair.b].includes(variableIndex) : pair.relation === relation,
    );
    getElement("relation").parentElement.hidden = hasVariable;
    getElement("clear-variable").hidden = !hasVariable;
    const isPartial = !hasVariable && findings.length < report.relationCounts[relation];
    setSentences(
      "finding-scope",
      hasVariable && `${formatCount(findings.length, "link")} of ${formatVariable(report.variables[variableIndex])}`,
      isPartial && `The first ${formatInteger(findings.length)}; findings.tsv has the rest.`,
    );
    this.list.replaceChildren(...findings.map((pair) => this.createItem(pair)));
    this.list.scrollTop = 0;
    setTabStop(this.list, this.list.firstChild);
  }

  highlightNetwork() {
    const selected = `${this.variableIndex}`;
    for (const edge of getElement("network").querySelectorAll(".edge")) {
      const isIncident = edge.dataset.ends.split(" ").includes(selected);
      edge.classList.toggle("dimmed", this.variableIndex !== undefined && !isIncident);
    }
    for (const node of getElement("network").querySelectorAll(".node")) {
      node.setAttribute("aria-pressed", node.dataset.variable === selected);
    }
  }

  draw() {
    if (!this.directFindings.length) return;
    const { svg, edgeCount } = drawNetwork(this.report, this.directFindings, getElement("network").clientWidth);
    mountSvg(getElement("network"), svg);
    setSentences(
      "network-notes",
      edgeCount < this.report.relationCounts.direct && `The first ${edgeCount} direct findings.`,
      "A thicker line is a larger effect. Choose a variable to list its links, or a line to see its table.",
    );
    this.highlightNetwork();
  }
}
