// The picture of one pair, which the page displays and saves and `show --plot` writes. It must not use the DOM.

const EXPORT_WIDTH = 760;
const EXPORT_MARGIN = 20;

/** Return whether variable `b`, the exposure, makes the rows. It does unless `a` has too many levels to colour. */
function isTransposedByDefault({ table }) {
  const [aCount, bCount] = table.levels.map(({ length }) => length);
  return !(aCount > 5 && aCount > bCount);
}

const getLevelLabel = (variable, level) => (typeof level === "string" ? level : variable.levels[level]);

/** Return a sentence that says what the odds ratio and risk ratio of `pair` compare. */
function describeRatios({ variables }, pair) {
  const [outcome, exposure] = [variables[pair.a], variables[pair.b]].map((variable, side) => {
    const [reference, level] = pair.table.levels[side].map((entry) => getLevelLabel(variable, entry));
    return { reference, text: `${variable.name} = ${level}` };
  });
  return `Ratios are of ${outcome.text}, for ${exposure.text} against ${exposure.reference}.`;
}

/** Return the occupied rows and columns of one `layer` of `pair`'s table. Layer 0 is the sum over strata. */
function buildCrosstab({ variables }, pair, { layer, isTransposed }) {
  const { levels, observed, expected, residuals } = pair.table;
  const axes = [pair.a, pair.b].map((variableIndex, side) => {
    const variable = variables[variableIndex];
    const entries = levels[side].map((level, index) => ({
      label: getLevelLabel(variable, level),
      offset: side ? index : (layer * levels[0].length + index) * levels[1].length,
    }));
    return { variable, entries };
  });
  const [rowAxis, columnAxis] = isTransposed ? axes.reverse() : axes;
  const selectOccupied = (axis, other) =>
    axis.entries
      .map((entry) => ({ ...entry, total: sum(other.entries.map(({ offset }) => observed[entry.offset + offset])) }))
      .filter(({ total }) => total);
  // Colours are assigned before empty levels are dropped, so that they are the same in every stratum.
  columnAxis.entries.forEach((entry, index, { length }) => (entry.colour = getLevelColour(index, length)));
  const [rows, columns] = [selectOccupied(rowAxis, columnAxis), selectOccupied(columnAxis, rowAxis)];
  for (const row of rows) {
    row.cells = columns.map((column) => {
      const index = row.offset + column.offset;
      return { row, column, count: observed[index], expected: expected[index], residual: residuals[index] };
    });
  }
  const total = sum(rows.map((row) => row.total));
  return { rowVariable: rowAxis.variable, columnVariable: columnAxis.variable, rows, columns, total };
}

/** Return the statistics of one `layer` of `pair`. */
const getLayerMeasures = (pair, layer) => (layer ? pair.strata[layer - 1] : pair);

/** A vertical stack of shapes. `y` is the top of the next one. */
class FigureLayout {
  constructor(width) {
    Object.assign(this, { width, y: 0, shapes: [] });
  }

  addRow(height, drawAtCentre) {
    this.shapes.push(drawAtCentre(this.y + height / 2));
    this.y += height;
  }

  addParagraph(text, attributes) {
    const fontSize = attributes["font-size"] ?? FONT_SIZE;
    const lines = wrapText(text, this.width / (attributes["font-weight"] ? 1.14 : 1), fontSize, 6);
    this.addRow(lines.length * 1.25 * fontSize + 4, (y) => createText(lines, 0, y, "start", attributes));
  }
}

function addLegend(layout, columns) {
  const lines = [[]];
  let x = 0;
  for (const { label, colour } of columns) {
    const text = truncateText(label, layout.width - 20, FONT_SIZE);
    const width = measureText(text, FONT_SIZE) + 16;
    if (x && x + width > layout.width) [x, lines[lines.length]] = [0, []];
    lines.at(-1).push({ x, text, colour });
    x += width + 14;
  }
  for (const entries of lines) {
    layout.addRow(19, (y) =>
      entries.map(({ x, text, colour }) => [
        createShape("rect", { x, y: y - 6, width: 12, height: 12, rx: 2, fill: colour }),
        createText(text, x + 16, y, "start"),
      ]),
    );
  }
}

/** Add a bar for each row of `crosstab`, divided among the columns, and one for the column totals. */
function addBars(layout, { rowVariable, columnVariable, rows, columns, total }) {
  const heading = { "font-weight": 600 };
  layout.addParagraph(formatVariable(columnVariable), heading);
  addLegend(layout, columns);
  layout.y += 8;
  layout.addParagraph(`by ${formatVariable(rowVariable)}`, heading);
  const labelWidths = [...rows.map(({ label }) => label), "All"].map((label) => measureText(label, FONT_SIZE));
  const left = Math.min(0.32 * layout.width, Math.max(...labelWidths)) + 9;
  const right = layout.width - measureText(`n = ${formatInteger(total)}`, 11) - 8;
  const addBar = (label, counts, barTotal) => {
    const lines = wrapText(label, left - 8, FONT_SIZE, 3);
    const height = Math.max(rows.length > 12 ? 17 : rows.length > 4 ? 24 : 32, lines.length * LINE_HEIGHT - 3);
    const scale = createScale(0, barTotal, left, right);
    layout.addRow(height + 4, (y) => [
      createText(lines, left - 8, y, "end"),
      counts.map((count, index) => {
        if (!count) return null;
        const [x, width] = [scale(sum(counts.slice(0, index))), scale(count) - left];
        const { colour, label: level } = columns[index];
        const percentage = `${formatInteger((100 * count) / barTotal)}%`;
        const box = { x, y: y - height / 2, width, height, fill: colour, stroke: "#ffffff", "stroke-width": 0.75 };
        const font = { "font-size": 11, fill: getContrastColour(colour) };
        return createShape(
          "g",
          {},
          createTitle(`${label}: ${level}`, `${formatInteger(count)} of ${formatInteger(barTotal)} (${percentage})`),
          createShape("rect", box),
          width >= measureText(percentage, 11) + 2 && createText(percentage, x + width / 2, y, "middle", font),
        );
      }),
      createText(`n = ${formatInteger(barTotal)}`, right + 8, y, "start", { "font-size": 11, fill: MUTED_COLOUR }),
    ]);
  };
  for (const row of rows)
    addBar(
      row.label,
      row.cells.map(({ count }) => count),
      row.total,
    );
  layout.y += 7;
  addBar(
    "All",
    columns.map((column) => column.total),
    total,
  );
}

/** Return the effect measure for the forest plot of `pair`: its title, its axis, and its values by layer. */
function selectForestMeasure(pair) {
  const layers = [pair, ...pair.strata];
  if (pair.odds_ratio !== undefined) {
    const intervals = layers.map((layer) => [layer.odds_ratio, layer.odds_ratio_low, layer.odds_ratio_high]);
    const transform = (ratio) => (ratio === "inf" ? Infinity : Math.log10(ratio));
    const positions = intervals.flat().map(transform).filter(Number.isFinite);
    const [low, high] = [Math.min(-0.35, ...positions) - 0.05, Math.max(0.35, ...positions) + 0.05];
    const multiples = high - low < 1.8 ? [1, 2, 5] : [1];
    const powers = computeTicks(Math.floor(low), Math.ceil(high), 5).filter(({ value }) => Number.isInteger(value));
    const ticks = powers
      .flatMap(({ value }) => multiples.map((multiple) => multiple * 10 ** value))
      .map((ratio) => ({ value: transform(ratio), label: formatSignificant(ratio, 1) }))
      .filter(({ value }) => low <= value && value <= high);
    const title = "Odds ratio in each stratum, with 95% interval";
    return { title, intervals, transform, low, high, ticks, format: formatInterval };
  }
  const isSigned = pair.spearman !== undefined;
  const intervals = layers.map((layer) => [isSigned ? layer.spearman : layer.cramers_v]);
  const values = intervals.map(([value]) => value ?? 0);
  const [low, high] = [Math.min(0, ...values) - 0.05, Math.max(0.1, ...values) + 0.05];
  const title = `${isSigned ? "Spearman’s ρ" : "Cramér’s V"} in each stratum`;
  return { title, intervals, transform: Number, low, high, ticks: computeTicks(low, high, 4), format: formatEffect };
}

function addForestPlot(layout, report, pair, selectedLayer) {
  const { strata } = report;
  const { title, intervals, transform, low, high, ticks, format } = selectForestMeasure(pair);
  const names = ["All, adjusted", ...strata.names];
  const texts = intervals.map((interval) => format(...interval));
  const getMaxWidth = (strings) => Math.max(...strings.map((text) => measureText(text, 11)));
  const left = Math.min(0.3 * layout.width, getMaxWidth(names)) + 14;
  const right = layout.width - getMaxWidth(texts) - 14;
  const scale = createScale(low, high, left, right);
  const getX = (value) => scale(clamp(transform(value), low, high));
  const maxCount = Math.max(1, ...pair.strata.map(({ n }) => n));
  const font = { "font-size": 11 };
  layout.y += 16;
  layout.addParagraph(title, { "font-weight": 600 });
  const [top, rowShapeIndex] = [layout.y, layout.shapes.length];
  for (const layer of [...pair.strata.map((_, index) => index + 1), 0]) {
    const [estimate, lowerBound, upperBound] = intervals[layer];
    if (!layer && estimate === undefined) continue;
    const lines = wrapText(names[layer], left - 12, 11, 2);
    const height = 8 + 14 * lines.length;
    const drawMarker = (y) => {
      const x = getX(estimate);
      const size = layer ? 2 + 3.5 * Math.sqrt(pair.strata[layer - 1].n / maxCount) : 6;
      if (!Number.isFinite(transform(estimate))) {
        return createShape("path", { d: `M${x} ${y}l${estimate ? -8 : 8} -4v8z`, fill: MUTED_COLOUR });
      }
      if (layer) return createShape("rect", { x: x - size, y: y - size, width: 2 * size, height: 2 * size });
      return createShape("path", { d: `M${x.toFixed(2)} ${y - 7}l7 7l-7 7l-7 -7z`, fill: "#33759f" });
    };
    const highlight = { fill: "#33759f", "fill-opacity": layer && layer === selectedLayer ? 0.14 : 0 };
    layout.addRow(height, (y) =>
      createShape(
        "g",
        { "data-layer": layer },
        createShape("rect", { x: 0, y: y - height / 2, width: layout.width, height, ...highlight }),
        createText(lines, 2, y, "start", font),
        lowerBound && upperBound && createLine(getX(lowerBound), y, getX(upperBound), y, TEXT_COLOUR),
        estimate !== undefined && drawMarker(y),
        createText(texts[layer], layout.width - 2, y, "end", font),
      ),
    );
  }
  const gridLines = ticks.map(({ value }) =>
    createLine(scale(value), top, scale(value), layout.y, value ? GRID_COLOUR : MUTED_COLOUR),
  );
  layout.shapes.splice(rowShapeIndex, 0, gridLines);
  const tickFont = { ...font, fill: MUTED_COLOUR };
  layout.addRow(18, (y) => ticks.map(({ value, label }) => createText(label, scale(value), y, "middle", tickFont)));
  const captions = [
    pair.odds_ratio !== undefined && describeRatios(report, pair),
    strata.count > strata.names.length &&
      `The ${strata.names.length} largest of ${formatInteger(strata.count)} strata.`,
    pair.p_heterogeneity !== undefined &&
      `Test that the strata differ: p ${formatProbability(pair.p_heterogeneity).replace(/^(?=\d)/, "= ")}.`,
  ].filter(Boolean);
  if (captions.length) layout.addParagraph(captions.join(" "), tickFont);
}

/** Return a phrase that names the records in `layer`, or "" if the analysis has no strata. */
function describeLayer({ strata }, layer) {
  if (layer) return `${strata.names[layer - 1]} only`;
  return strata.count > 1 ? `All ${formatInteger(strata.count)} strata` : "";
}

function addPlots(layout, report, pair, view) {
  const crosstab = buildCrosstab(report, pair, view);
  if (crosstab.total) addBars(layout, crosstab);
  else layout.addParagraph("No record has both variables.", {});
  const captions = [
    report.strata.count > 1 &&
      `${describeLayer(report, view.layer)}${view.layer ? "" : ", summed without adjustment"}.`,
    report.isWeighted && "Percentages and the n of each bar are weighted.",
  ].filter(Boolean);
  if (captions.length) layout.addParagraph(captions.join(" "), { "font-size": 11, fill: MUTED_COLOUR });
  if (pair.strata) addForestPlot(layout, report, pair, view.layer);
}

/** Return the plots of `pair` at `width` pixels, for display beneath the page's own heading. */
function drawPairPlots(report, pair, view, width) {
  const layout = new FigureLayout(width);
  addPlots(layout, report, pair, view);
  return createSvg(width, layout.y + 2, { role: "img", "aria-label": "Percentages of the table below" }, layout.shapes);
}

/** Return the SVG file of `pair`: its plots under a heading. */
function exportPairFigure(report, pair, view = { layer: 0, isTransposed: isTransposedByDefault(pair) }) {
  const layout = new FigureLayout(EXPORT_WIDTH - 2 * EXPORT_MARGIN);
  const title = [pair.a, pair.b].map((index) => report.variables[index].name).join(" × ");
  const measures = getLayerMeasures(pair, view.layer);
  const facts = [
    describeLayer(report, view.layer),
    report.hasBranchRecords ? `${formatInteger(measures.n)} branches` : formatCount(measures.n, "record"),
    report.isWeighted && "weighted",
    measures.lbf !== undefined && `log Bayes factor ${formatLbf(measures.lbf)} (${measures.evidence})`,
  ];
  layout.addParagraph(title, { "font-size": 16, "font-weight": 600 });
  layout.addParagraph(facts.filter(Boolean).join(" · "), { fill: MUTED_COLOUR });
  layout.y += 12;
  addPlots(layout, report, pair, view);
  const height = layout.y + 2 * EXPORT_MARGIN;
  return createSvg(
    EXPORT_WIDTH,
    height,
    {},
    createTitle(title),
    createShape("rect", { width: EXPORT_WIDTH, height: Math.ceil(height), fill: "#ffffff" }),
    createShape("g", { transform: `translate(${EXPORT_MARGIN} ${EXPORT_MARGIN})` }, layout.shapes),
  ).markup;
}
