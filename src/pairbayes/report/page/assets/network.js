// The network of direct findings.

const NODE_FONT_SIZE = 10.5;
const MAX_NETWORK_HEIGHT = 680;
const PREFERRED_NETWORK_HEIGHT = 360;
const MAX_NODES = 45;
const MAX_EDGES = 45;
const MAX_GRID_OCCUPANCY = 0.7;

/** Return the nodes and edges of the first `findings` that need at most `maxNodeCount` nodes. */
function selectSubgraph(findings, maxNodeCount) {
  const nodes = new Map();
  const edges = [];
  for (const pair of findings.slice(0, MAX_EDGES)) {
    const newVariables = [pair.a, pair.b].filter((variableIndex) => !nodes.has(variableIndex));
    if (nodes.size + newVariables.length > maxNodeCount) break;
    for (const variableIndex of newVariables) {
      nodes.set(variableIndex, { variableIndex, x: 0, y: 0, halfWidth: 0, halfHeight: 0, cellIndex: 0 });
    }
    edges.push({ pair, source: nodes.get(pair.a), target: nodes.get(pair.b) });
  }
  return { nodes: [...nodes.values()], edges };
}

/** Return the SVG of the network of `findings`, and the number of them that it shows. */
function drawNetwork({ variables, pairs, formatShortName }, findings, width) {
  const textWidths = findings
    .slice(0, MAX_EDGES)
    .flatMap(({ a, b }) => [a, b].map((index) => measureText(formatShortName(index), NODE_FONT_SIZE)))
    .sort((x, y) => x - y);
  const typicalWidth = textWidths[Math.floor(0.85 * textWidths.length)];
  const lineCount = clamp(Math.ceil(typicalWidth / 115), 1, width < 450 ? 4 : 3);
  const columnCount = Math.max(3, Math.floor(width / (clamp(typicalWidth, 50, 112) + 30)));
  const [cellWidth, cellHeight] = [width / columnCount, 13 * lineCount + (lineCount > 1 ? 28 : 40)];
  const createCells = (rowCount) =>
    Array.from({ length: rowCount }, (_, row) =>
      Array.from({ length: columnCount - (row % 2) }, (_, column) => ({
        x: (column + 0.5 + (row % 2) / 2) * cellWidth,
        y: (row + 0.5) * cellHeight,
      })),
    ).flat();
  const maxRowCount = Math.floor(MAX_NETWORK_HEIGHT / cellHeight);
  const maxNodeCount = Math.min(MAX_NODES, MAX_GRID_OCCUPANCY * createCells(maxRowCount).length);
  const { nodes, edges } = selectSubgraph(findings, maxNodeCount);
  for (const node of nodes) {
    node.lines = wrapText(formatShortName(node.variableIndex), cellWidth - 22, NODE_FONT_SIZE, lineCount);
    node.halfWidth = Math.max(...node.lines.map((line) => measureText(line, NODE_FONT_SIZE))) / 2 + 6;
    node.halfHeight = 6.5 * node.lines.length + 5;
  }
  const rowCount = Math.min(maxRowCount, Math.ceil((2.6 * nodes.length) / (columnCount - 0.5)) + 1);
  layOutGraph(nodes, edges, createCells(rowCount), cellWidth);

  // A small graph is stretched, which creates no crossing or overlap.
  for (const [axis, preferredSpan] of Object.entries({ x: width - cellWidth, y: PREFERRED_NETWORK_HEIGHT })) {
    const positions = nodes.map((node) => node[axis]);
    const factor = clamp(preferredSpan / (Math.max(...positions) - Math.min(...positions)), 1, 1.7);
    for (const node of nodes) node[axis] *= factor;
  }
  const [xs, ys] = [nodes.map(({ x }) => x), nodes.map(({ y }) => y)];
  const offsetX = (width - Math.min(...xs) - Math.max(...xs)) / 2;
  const offsetY = cellHeight / 2 - Math.min(...ys);
  const drawEdge = ({ pair, source, target }) => {
    const strength = Math.abs(pair.cramers_v ?? pair.spearman ?? 0.3);
    const drawLine = (stroke, attributes) => createLine(source.x, source.y, target.x, target.y, stroke, attributes);
    return createShape(
      "g",
      { class: "edge", "data-pair": pairs.indexOf(pair), "data-ends": `${pair.a} ${pair.b}` },
      createTitle(pair.description, `LBF ${formatLbf(pair.lbf)}`),
      drawLine(getDirectionColour(pair.direction), { "stroke-width": 1.2 + 5 * strength }),
      drawLine("transparent", { "stroke-width": 14 }), // A wider target for the pointer.
    );
  };
  const drawNode = ({ variableIndex, x, y, halfWidth, halfHeight, lines }) =>
    createShape(
      "g",
      { class: "node", "data-variable": variableIndex, role: "button", tabindex: 0 },
      createTitle(formatVariable(variables[variableIndex])),
      createShape("rect", { x: x - halfWidth, y: y - halfHeight, width: 2 * halfWidth, height: 2 * halfHeight, rx: 7 }),
      createText(lines, x, y, "middle", { "font-size": NODE_FONT_SIZE }),
    );
  const svg = createSvg(
    width,
    Math.max(...ys) + offsetY + cellHeight / 2,
    { role: "group", "aria-label": "Network of direct findings" },
    createShape("g", { transform: `translate(${offsetX} ${offsetY})` }, edges.map(drawEdge), nodes.map(drawNode)),
  );
  return { svg, edgeCount: edges.length };
}
