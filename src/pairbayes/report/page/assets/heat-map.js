// The clustered heat map of LBFs, coloured by direction.

class HeatMap {
  constructor(report, onSelect) {
    this.report = report;
    this.container = getElement("heat-map");
    const { rows, columns } = report.heatMap;
    this.variableNames = new Map([...rows, ...columns].map((i) => [i, report.formatShortName(i)]));
    this.hasLongNames = [...this.variableNames.values()].some(({ length }) => length > 20);
    addActivationListener(this.container, "cell", (cellIndex) => {
      const pair = report.findPair(rows[Math.floor(cellIndex / columns.length)], columns[cellIndex % columns.length]);
      setSentences("heat-map-status", !pair && "That pair did not fit on this page. “pairbayes show” prints it.");
      if (pair) onSelect(pair);
    });
    this.container.addEventListener("keydown", (event) => this.moveFocus(event));
    const createRamp = (direction) =>
      createElement("span", {}, ...DIRECTION_RAMPS[direction].map((c) => createSwatch(c)), DIRECTION_NAMES[direction]);
    getElement("evidence-legend").append(
      ...[1, -1, 0].map(createRamp),
      createSwatch(NEUTRAL_COLOUR, "undecided"),
      createSwatch(INDEPENDENCE_COLOUR, "independent"),
    );
  }

  moveFocus(event) {
    const { rows, columns } = this.report.heatMap;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns.length, ArrowDown: columns.length }[event.key];
    if (!step) return;
    event.preventDefault();
    const cellCount = rows.length * columns.length;
    for (let index = Number(event.target.dataset.cell) + step; index >= 0 && index < cellCount; index += step) {
      const cell = this.container.querySelector(`[data-cell="${index}"]`);
      if (!cell) continue;
      setTabStop(this.container, cell);
      return cell.focus();
    }
  }

  draw() {
    const { symmetric, rows, columns, lbf } = this.report.heatMap;
    const width = this.container.clientWidth;
    const font = { "font-size": 11 };
    const getMaxWidth = (texts) => Math.max(...texts.map((text) => measureText(text, 11)));
    // Long names do not fit over the columns, so the columns of a symmetric map take the numbers of their rows.
    const isNumbered = symmetric && this.hasLongNames;
    const [rowNames, columnNames] = [rows, columns].map((axis) => axis.map((i) => this.variableNames.get(i)));
    const numberWidth = isNumbered ? 22 : 0;
    const preferredLeft = Math.min(0.45 * width, getMaxWidth(rowNames) + numberWidth + 8);
    const cellWidth = Math.floor(clamp((width - preferredLeft) / columns.length, 15, symmetric ? 44 : 110));
    const cellHeight = symmetric ? Math.min(cellWidth, 30) : 20;
    const left = Math.min(getMaxWidth(rowNames) + numberWidth + 8, Math.max(150, width - cellWidth * columns.length));
    const columnLabels = columnNames.map((name, index) => (isNumbered ? `${index + 1}` : truncateText(name, 200, 11)));
    const isHorizontal = getMaxWidth(columnLabels) <= cellWidth;
    const top = isHorizontal ? 20 : getMaxWidth(columnLabels) + 8;
    const getX = (index) => left + (index + 0.5) * cellWidth;
    const getY = (index) => top + (index + 0.5) * cellHeight;
    const drawCell = (value, i, j) => {
      const pair = this.report.findPair(rows[i], columns[j]);
      const direction = pair?.direction ?? 0;
      const fill = getEvidenceColour(value, direction);
      const text = formatFixed(value, Math.abs(value) < 10 && cellWidth > 32 ? 1 : 0);
      const box = { x: left + j * cellWidth, y: top + i * cellHeight, width: cellWidth - 1, height: cellHeight - 1 };
      const summary = `LBF ${formatLbf(value)}${direction ? `, ${DIRECTION_NAMES[direction]}` : ""}`;
      const hasText = value >= this.report.threshold || cellWidth > 32;
      const valueFont = { "font-size": 10, fill: getContrastColour(fill) };
      return createShape(
        "g",
        { "data-cell": i * columns.length + j, role: "button", tabindex: -1 },
        createTitle(rowNames[i], `× ${columnNames[j]}`, summary),
        createShape("rect", { ...box, rx: 2, fill }),
        hasText && measureText(text, 10) < cellWidth - 1 && createText(text, getX(j), getY(i), "middle", valueFont),
      );
    };
    const svg = createSvg(
      Math.floor(left + cellWidth * columns.length),
      top + cellHeight * rows.length,
      { role: "group", "aria-label": "Heat map of LBFs" },
      rowNames.map((name, i) => [
        createText(truncateText(name, left - numberWidth - 7, 11), left - numberWidth - 6, getY(i), "end", font),
        isNumbered && createText(`${i + 1}`, left - 6, getY(i), "end", { ...font, fill: MUTED_COLOUR }),
      ]),
      columnLabels.map((label, j) =>
        isHorizontal
          ? createText(label, getX(j), 10, "middle", font)
          : createText(label, 0, 0, "start", { ...font, transform: `translate(${getX(j)} ${top - 6}) rotate(-90)` }),
      ),
      lbf.map((values, i) => values.map((value, j) => value !== null && drawCell(value, i, j))),
    );
    mountSvg(this.container, svg);
    setTabStop(this.container, this.container.querySelector("[data-cell]"));
  }
}
