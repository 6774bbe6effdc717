// The panel of the selected pair.

/** Return what findings.tsv says about `pair`, as a sentence, or "" if it is not a finding. */
function describeRelation({ variables }, { relation, explained_by, lbf_adjusted }) {
  if (relation === "indirect") {
    const adjusted = lbf_adjusted === undefined ? "" : `, the LBF falls to ${formatLbf(lbf_adjusted)}`;
    return `Indirect: within levels of ${formatVariable(variables[explained_by])}${adjusted || ", no evidence is left"}.`;
  }
  const sentences = {
    direct: "Direct: none of the other variables tried explains it.",
    recode: "A recode: the link follows from how the variables were derived or asked.",
    nonresponse: "The evidence rests on a non-answer that both variables share.",
  };
  return sentences[relation] ?? "";
}

class PairDetail {
  /** `onSelectLayer(layer)` is called when the user chooses a stratum. */
  constructor(report, onSelectLayer) {
    this.report = report;
    const { names, count } = report.strata;
    getElement("stratum").append(...[`All ${formatInteger(count)}`, ...names].map((name) => new Option(name)));
    getElement("stratum").addEventListener("change", ({ target }) => onSelectLayer(target.selectedIndex));
    addActivationListener(getElement("figure"), "layer", onSelectLayer);
    getElement("cell-mode").append(...Object.keys(CELL_MODES).map((name) => new Option(name)));
    getElement("cell-mode").addEventListener("change", () => this.renderTable());
    getElement("transpose").addEventListener("click", () => {
      this.view.isTransposed = !this.view.isTransposed;
      this.renderTable();
    });
    getElement("residual-legend").append(
      createSwatch(getResidualColour(-4), "fewer than expected"),
      createSwatch(getResidualColour(4), "more than expected"),
      "Shades step at Pearson residuals of 2, 4 and 8.",
    );
    this.addExportListeners();
  }

  addExportListeners() {
    for (const extension of ["svg", "png"]) {
      getElement(`save-${extension}`).addEventListener("click", () => {
        const names = this.report.getVariables(this.pair).map(({ name }) => name);
        saveFigure(exportPairFigure(this.report, this.pair, this.view), names, extension);
      });
    }
    const formatTsv = () => formatCrosstabTsv(this.crosstab, CELL_MODES[getElement("cell-mode").value]);
    getElement("copy-table").addEventListener("click", () => {
      getElement("copy-status").value = copyText(formatTsv()) ? "Copied." : "The browser refused to copy.";
    });
    // A manual selection of several cells is copied as the whole table, so that its labels are escaped too.
    document.addEventListener("copy", (event) => {
      const selection = getSelection();
      const ranges = Array.from({ length: selection.rangeCount }, (_, index) => selection.getRangeAt(index));
      const selectsCells = ({ commonAncestorContainer: node }) => node.matches?.("#crosstab, #crosstab tr");
      if (ranges.some(selectsCells)) setClipboardText(event, formatTsv());
    });
  }

  show(pair, layer) {
    const isTransposed = pair === this.pair ? this.view.isTransposed : pair.table && isTransposedByDefault(pair);
    Object.assign(this, { pair, view: { layer, isTransposed } });
    getElement("strata").hidden = !pair.strata;
    getElement("stratum").selectedIndex = layer;
    getElement("pair-names").replaceChildren(...this.report.getVariables(pair).map(createVariableName));
    this.renderVerdict();
    this.renderMeasures();
    this.renderTable();
    this.renderPriors();
  }

  renderVerdict() {
    const { pair, report, view } = this;
    const { lbf, evidence, direction, description, q_value: qValue } = getLayerMeasures(pair, view.layer);
    const isDiscovery = qValue <= report.falseDiscoveryRate;
    const failsCorrection = lbf >= report.threshold && qValue !== undefined && !isDiscovery;
    const grade = evidence?.replace(" for ", " evidence for ") ?? "no evidence";
    const parts = [
      describeLayer(report, view.layer),
      !view.layer && pair.rank && `Rank ${formatInteger(pair.rank)}`,
      failsCorrection
        ? `not a discovery (q = ${qValue === 1 ? 1 : formatSignificant(qValue, 3)}); taken alone, ${grade}`
        : grade,
    ];
    if (!view.layer && qValue === undefined) parts.push("not corrected for the number of pairs");
    getElement("verdict").textContent = parts.filter(Boolean).join(" · ");
    getElement("detail").style.setProperty("--evidence", getEvidenceColour(lbf ?? 0, direction ?? 0));
    getElement("description").replaceChildren(createSentence(description ?? "", report.getVariables(pair)));
    const isEstablished = isDiscovery;
    setSentences(
      "interpretation",
      direction && lbf > -report.threshold && this.describeDirection(direction, isEstablished),
      !view.layer && describeRelation(report, pair),
      !view.layer && lbf <= -report.threshold && (pair.effect_bound ?? "A weak association remains possible."),
    );
  }

  describeDirection(direction, isEstablished) {
    const variables = this.report.getVariables(this.pair);
    const isPresence = variables.every(({ levels }) => levels.join() === "absent,present");
    const levels = this.pair.table?.levels;
    let meaning = `later levels of one go with ${direction > 0 ? "later" : "earlier"} levels of the other`;
    if (isPresence) {
      meaning = `they tend to ${direction > 0 ? "occur together" : "exclude each other"}`;
    } else if (levels?.every(({ length }) => length === 2)) {
      const outcome = getLevelLabel(variables[0], levels[0][direction > 0 ? 1 : 0]);
      meaning = `“${getLevelLabel(variables[1], levels[1][1])}” goes with “${outcome}”`;
    }
    return `${isEstablished ? "The" : "In this sample the"} association is ${DIRECTION_NAMES[direction]}: ${meaning}.`;
  }

  renderMeasures() {
    const { pair, report, view } = this;
    const measures = getLayerMeasures(pair, view.layer);
    const formatRatioOf = (key) => (value) => formatInterval(value, measures[`${key}_low`], measures[`${key}_high`]);
    const isAdjusted = report.strata.count > 1 && !view.layer;
    const declarations = [
      ["lbf", "LBF", formatLbf],
      ["q_value", "q-value", formatProbability],
      ["p_value", "p-value", formatProbability],
      // A posterior of 1 is only rounding.
      ["posterior", `Posterior (prior ${report.priorProbability})`, (p) => formatProbability(Math.min(p, 0.999))],
      ["n", "n", formatInteger],
      ["design_effect", "Design effect", formatEffect],
      ["cramers_v", "Cramér’s V", formatEffect],
      ["spearman", "Spearman’s ρ", formatEffect],
      ["odds_ratio", `${isAdjusted ? "Adjusted odds" : "Odds"} ratio (95%)`, formatRatioOf("odds_ratio")],
      ["risk_ratio", `${isAdjusted ? "Adjusted risk" : "Risk"} ratio (95%)`, formatRatioOf("risk_ratio")],
    ];
    if (measures.odds_ratio_low === undefined) {
      // An empty cell leaves the sample ratio with no interval.
      const interval = `(${formatEffect(measures.log_or_low)} to ${formatEffect(measures.log_or_high)})`;
      declarations.push(["log_or", "Shrunk log odds ratio (95%)", (value) => `${formatEffect(value)} ${interval}`]);
    }
    const entries = declarations
      .filter(([key]) => measures[key] !== undefined)
      .map(([key, title, format]) =>
        createElement("div", {}, createElement("dt", {}, title), createElement("dd", {}, format(measures[key]))),
      );
    getElement("measures").replaceChildren(...entries);
  }

  renderTable() {
    const { pair, report, view } = this;
    getElement("no-table").hidden = Boolean(pair.table);
    getElement("table-views").hidden = !pair.table;
    getElement("copy-status").value = "";
    if (!pair.table) return;
    this.crosstab = buildCrosstab(report, pair, view);
    renderCrosstab(this.crosstab, CELL_MODES[getElement("cell-mode").value]);
    mountSvg(getElement("figure"), drawPairPlots(report, pair, view, getElement("figure").clientWidth));
    const { levels, full_shape: fullShape } = pair.table;
    setSentences(
      "table-notes",
      pair.odds_ratio !== undefined && !pair.strata && describeRatios(report, pair),
      report.isWeighted && "Counts are weighted, and scaled to add up to the records.",
      report.strata.count > 1 && !view.layer && "Expected counts are computed within each stratum, then summed.",
      report.strata.names.length && !pair.strata && "“pairbayes show” prints this pair’s strata.",
      fullShape.some((size, side) => size > levels[side].length) &&
        `Adjacent levels are merged here; the test used the full ${fullShape.map(formatInteger).join(" × ")} table.`,
    );
  }

  renderPriors() {
    const { pair, report } = this;
    getElement("sensitivity").hidden = this.view.layer > 0;
    const parts = Object.entries(pair.parts ?? {}).map(([name, lbf]) => `${name}: ${formatLbf(lbf)}`);
    setSentences("parts", parts.length > 1 && `LBF of each part of the prior. ${parts.join("; ")}.`);
    if (pair.priors) mountSvg(getElement("priors"), drawPriorCurves(report, pair, getElement("detail").clientWidth));
    else getElement("priors").replaceChildren();
    const compared = Object.entries(pair.compared ?? {}).map(([name, lbf]) => `${name} is ${formatLbf(lbf)}`);
    setSentences(
      "prior-notes",
      pair.priors
        ? "A larger concentration expects a weaker association. The grey band about 0 is inconclusive."
        : "Other priors were tried only for higher-ranked and smaller tables.",
      compared.length && `In ranked.tsv, ${compared.join(" and ")}.`,
    );
  }
}
