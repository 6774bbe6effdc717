// A pair's contingency table, with one value in each cell, and its export to the clipboard.

const formatPercentage = (value) => `${formatFixed(value, 1)}%`;
// `getValue` takes a cell or a margin. A margin has no expected count or residual of its own.
const CELL_MODES = {
  Counts: { getValue: ({ count }) => count, format: (count) => formatFixed(count, Number.isInteger(count) ? 0 : 1) },
  "Row %": { getValue: ({ count, row }) => (100 * count) / row.total, format: formatPercentage },
  "Column %": { getValue: ({ count, column }) => (100 * count) / column.total, format: formatPercentage },
  Expected: { getValue: ({ count, expected }) => expected ?? count, format: formatExpected },
  Residuals: { getValue: ({ residual }) => residual, format: formatSigned },
};

/** Return the rows of `crosstab` with a margin cell appended to each, and a row of margins. */
function appendMargins({ rows, columns, total }) {
  const grandTotal = { label: "Total", total };
  const totalCells = columns.map((column) => ({ row: grandTotal, column, count: column.total }));
  return [...rows, { ...grandTotal, cells: totalCells }].map((row) => ({
    label: row.label,
    cells: [...row.cells, { row, column: grandTotal, count: row.total }],
  }));
}

function renderCrosstab(crosstab, { getValue, format }) {
  const createHeading = (scope, label) => createElement("th", { scope }, label);
  const createCell = (cell) => {
    const text = getValue(cell) === undefined ? "" : format(getValue(cell));
    if (cell.residual === undefined) return createElement("td", { className: "total" }, text);
    const background = getResidualColour(cell.residual);
    const style = `background: ${background}; color: ${getContrastColour(background)}`;
    const counts = `${CELL_MODES.Counts.format(cell.count)} observed, ${formatExpected(cell.expected)} expected`;
    const title = `${counts}, residual ${formatSigned(cell.residual)}`;
    return createElement("td", { className: "cell", style, title }, text);
  };
  const columnHeadings = [...crosstab.columns.map(({ label }) => label), "Total"];
  const createAxisName = ({ name, label }, properties) =>
    createElement("th", { className: "axis", title: label, ...properties }, truncateText(name, 330, FONT_SIZE));
  getElement("crosstab").replaceChildren(
    createElement(
      "tr",
      {},
      createAxisName(crosstab.rowVariable, { rowSpan: 2 }),
      createAxisName(crosstab.columnVariable, { colSpan: crosstab.columns.length }),
    ),
    createElement("tr", {}, ...columnHeadings.map((label) => createHeading("col", label))),
    ...appendMargins(crosstab).map(({ label, cells }) =>
      createElement("tr", {}, createHeading("row", label), ...cells.map(createCell)),
    ),
  );
}

/** Escape `text` as the TSV files do: an apostrophe before a formula, and quotes around a quote. */
function escapeTsvText(text) {
  const literal = text.replace(/^(?=\s*[=+\-@])/, "'");
  return literal.includes('"') ? `"${literal.replaceAll('"', '""')}"` : literal;
}

function formatCrosstabTsv(crosstab, { getValue }) {
  const { rowVariable, columnVariable, columns } = crosstab;
  const formatValue = (value) => (value === undefined ? "" : `${Number(value.toFixed(3))}`);
  const header = [`${rowVariable.name} \\ ${columnVariable.name}`, ...columns.map(({ label }) => label), "Total"];
  const lines = appendMargins(crosstab).map(({ label, cells }) => [
    escapeTsvText(label),
    ...cells.map((cell) => formatValue(getValue(cell))),
  ]);
  return [header.map(escapeTsvText), ...lines].map((fields) => `${fields.join("\t")}\n`).join("");
}
