// The table of pairs, with search, sorting and keyboard navigation.

const ROWS_PER_BATCH = 100; // The layout of thousands of rows would take seconds.

class PairList {
  /** `onSelect(pair, isBrowsing)` is called for a chosen row; `isBrowsing` is true for the arrow keys. */
  constructor(report, onSelect) {
    Object.assign(this, { report, onSelect });
    this.table = getElement("pair-list");
    this.columns = this.declareColumns();
    this.order = { column: this.columns[0], sign: 1 };
    this.table.tHead.append(createElement("tr", {}, ...this.columns.map((column) => this.createHeading(column))));
    getElement("search").addEventListener("input", () => this.refresh());
    this.table.parentElement.addEventListener("scroll", ({ target }) => {
      if (target.scrollHeight - target.scrollTop < 3 * target.clientHeight) this.appendRows();
    });
    this.refresh();
  }

  declareColumns() {
    const { pairs, getVariables } = this.report;
    const declareMeasure = (title, key, format, sign) => {
      return { title, key, sign, getValue: (pair) => pair[key], render: (pair) => format(pair[key]) };
    };
    const [effect] = findAvailableEffects(pairs);
    const renderNames = (pair) => createElement("div", {}, ...getVariables(pair).map(createVariableName));
    const renderLbf = ({ lbf, direction }) =>
      createElement("span", { style: `border-color: ${getEvidenceColour(lbf, direction)}` }, formatLbf(lbf));
    const getSortKey = (pair) =>
      getVariables(pair)
        .map(({ name }) => name.toLowerCase())
        .join("\n");
    return [
      declareMeasure("#", "rank", formatInteger, 1),
      { title: "Variables", key: "names", sign: 1, getValue: getSortKey, render: renderNames },
      declareMeasure("n", "n", formatInteger, -1),
      ...(effect ? [{ ...declareMeasure(effect.abbreviation, effect.key, formatEffect, -1), key: "effect" }] : []),
      declareMeasure("q", "q_value", formatProbability, 1),
      { ...declareMeasure("LBF", "lbf", formatLbf, -1), render: renderLbf },
    ];
  }

  createHeading(column) {
    const onclick = () => {
      this.order = { column, sign: column === this.order.column ? -this.order.sign : column.sign };
      this.refresh();
    };
    column.heading = createElement("th", { className: column.key }, createElement("button", { onclick }, column.title));
    return column.heading;
  }

  createRow(pair) {
    const cells = this.columns.map((column) => createElement("td", { className: column.key }, column.render(pair)));
    const onkeydown = (event) => {
      const { firstChild, lastChild } = row.parentElement;
      const targets = { ArrowDown: row.nextSibling, ArrowUp: row.previousSibling, Home: firstChild, End: lastChild };
      const target = event.key === "Enter" ? row : targets[event.key];
      if (!target) return;
      event.preventDefault();
      target.focus();
      this.onSelect(target.pair, target !== row);
    };
    const onclick = () => this.onSelect(pair, false);
    const row = createElement("tr", { pair, tabIndex: -1, onclick, onkeydown }, ...cells);
    return row;
  }

  appendRows() {
    const [body] = this.table.tBodies;
    const pairs = this.matches.slice(body.rows.length, body.rows.length + ROWS_PER_BATCH);
    body.append(...pairs.map((pair) => this.createRow(pair)));
    this.markSelectedRow();
  }

  /** Mark the row of the selected pair, make it the tab stop, and return it; or return undefined if it has none. */
  markSelectedRow() {
    const rows = [...this.table.tBodies[0].rows];
    const selectedRow = rows.find(({ pair }) => pair === this.selectedPair);
    for (const row of rows) row.ariaCurrent = row === selectedRow ? "true" : null;
    setTabStop(this.table, selectedRow ?? rows[0]);
    return selectedRow;
  }

  /** Return the pairs that match the search. Those in which a term equals a name come first, unless sorted. */
  findMatches(terms) {
    const { pairs, getVariables } = this.report;
    const { column, sign } = this.order;
    const isDefaultOrder = column === this.columns[0] && sign > 0;
    const matches = pairs.flatMap((pair) => {
      const variables = getVariables(pair);
      const text = variables.map(formatVariable).join(" ").toLowerCase();
      if (!terms.every((term) => text.includes(term))) return [];
      const exactCount = isDefaultOrder ? variables.filter(({ name }) => terms.includes(name.toLowerCase())).length : 0;
      return { pair, exactCount, value: column.getValue(pair) };
    });
    matches.sort(
      (x, y) =>
        y.exactCount - x.exactCount ||
        (x.value === undefined) - (y.value === undefined) ||
        sign * ((x.value > y.value) - (x.value < y.value)) ||
        y.pair.lbf - x.pair.lbf,
    );
    return matches.map(({ pair }) => pair);
  }

  refresh() {
    const { pairs, scoredCount, reportedCount } = this.report;
    const terms = parseQuery(getElement("search").value);
    this.matches = this.findMatches(terms);
    for (const { heading } of this.columns) heading.ariaSort = null;
    this.order.column.heading.ariaSort = this.order.sign > 0 ? "ascending" : "descending";
    this.table.tBodies[0].replaceChildren();
    this.appendRows();
    this.table.parentElement.scrollTop = 0;
    const isPartial = pairs.length < scoredCount;
    const scope = (isPartial ? `${formatInteger(pairs.length)} of ` : "") + formatCount(scoredCount, "pair");
    getElement("listed").value = terms.length ? `${formatInteger(this.matches.length)} found in ${scope}` : scope;
    const rankedScope = reportedCount < scoredCount ? `only the top ${formatInteger(reportedCount)}` : "them all";
    setSentences(
      "unlisted",
      isPartial &&
        terms.length &&
        `Not every pair is on this page, and ranked.tsv has ${rankedScope}. “pairbayes show” prints any pair.`,
    );
  }

  markSelected(pair) {
    this.selectedPair = pair;
    const row = this.markSelectedRow();
    if (!row) return;
    const scroller = this.table.parentElement; // scrollIntoView would also scroll the page.
    const maxScrollTop = row.offsetTop - this.table.tHead.offsetHeight;
    const minScrollTop = row.offsetTop + row.offsetHeight - scroller.clientHeight;
    scroller.scrollTop = clamp(scroller.scrollTop, minScrollTop, maxScrollTop);
  }
}
