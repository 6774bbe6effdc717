// Graph layout on a staggered grid, by simulated annealing. A node has a cell to itself, so labels cannot overlap.

const MOVES_PER_NODE = 500;
const CROSSING_COST = 1.2;
const OCCLUSION_COST = 6; // For an edge that passes behind a node.

/** Return a seeded generator of uniform numbers in [0, 1), so that every viewer sees the same layout. */
function createRandom() {
  let state = 1;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

const computeOrientation = (p, q, r) => (q.x - p.x) * (r.y - p.y) - (q.y - p.y) * (r.x - p.x);

function doSegmentsCross(p, q, r, s) {
  return (
    computeOrientation(p, q, r) * computeOrientation(p, q, s) < 0 &&
    computeOrientation(r, s, p) * computeOrientation(r, s, q) < 0
  );
}

/** Return whether the segment from `p` to `q` passes through the box of `node`. */
function isOccluded(p, q, node) {
  const { x, y, halfWidth, halfHeight } = node;
  if (node === p || node === q) return false;
  if (Math.min(p.x, q.x) > x + halfWidth || Math.max(p.x, q.x) < x - halfWidth) return false;
  if (Math.min(p.y, q.y) > y + halfHeight || Math.max(p.y, q.y) < y - halfHeight) return false;
  const reach = halfWidth * Math.abs(q.y - p.y) + halfHeight * Math.abs(q.x - p.x);
  return Math.abs(computeOrientation(p, q, node)) < reach;
}

/** Set `x` and `y` of each of `nodes` to those of one of `cells`. `edges` have a `source` and a `target` node. */
function layOutGraph(nodes, edges, cells, unitLength) {
  const random = createRandom();
  const occupants = cells.map((_, index) => nodes[index]);
  const moveNode = (node, cellIndex) => {
    occupants[cellIndex] = node;
    if (!node) return;
    node.cellIndex = cellIndex;
    node.x = cells[cellIndex].x;
    node.y = cells[cellIndex].y;
  };
  const computeNodeCost = (node) => {
    let cost = 0;
    if (!node) return cost;
    for (const { source, target } of edges) {
      if (source !== node && target !== node) {
        if (isOccluded(source, target, node)) cost += OCCLUSION_COST;
        continue;
      }
      cost += Math.sqrt((source.x - target.x) ** 2 + (source.y - target.y) ** 2) / unitLength;
      for (const other of nodes) if (isOccluded(source, target, other)) cost += OCCLUSION_COST;
      for (const other of edges) if (doSegmentsCross(source, target, other.source, other.target)) cost += CROSSING_COST;
    }
    return cost;
  };
  nodes.forEach(moveNode);
  const moveCount = MOVES_PER_NODE * nodes.length;
  for (let move = 0; move < moveCount; move++) {
    const node = nodes[move % nodes.length];
    const [origin, destination] = [node.cellIndex, Math.floor(random() * cells.length)];
    const displaced = occupants[destination];
    const previousCost = computeNodeCost(node) + computeNodeCost(displaced);
    moveNode(displaced, origin);
    moveNode(node, destination);
    const temperature = 3 * 0.02 ** (move / moveCount);
    if (computeNodeCost(node) + computeNodeCost(displaced) - previousCost > -temperature * Math.log(random())) {
      moveNode(displaced, destination);
      moveNode(node, origin);
    }
  }
}
