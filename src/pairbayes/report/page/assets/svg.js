// SVG markup. A string child or attribute is always escaped; only the result of `createShape` passes as markup.

const FONT_FAMILY = "Inter, Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif";
const FONT_SIZE = 12;
const LINE_HEIGHT = 15;

function escapeXml(value) {
  const text = typeof value === "number" ? `${Math.round(value * 100) / 100}` : value;
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function createShape(tag, attributes, ...children) {
  const attributeText = Object.entries(attributes).map(([name, value]) => ` ${name}="${escapeXml(value)}"`);
  const content = children.flat(Infinity).map((child) => (child ? (child.markup ?? escapeXml(child)) : ""));
  return { markup: `<${tag}${attributeText.join("")}>${content.join("")}</${tag}>` };
}

function createSvg(width, height, attributes, ...children) {
  const viewport = { width, height: Math.ceil(height), viewBox: `0 0 ${width} ${Math.ceil(height)}` };
  const font = { "font-family": FONT_FAMILY, "font-size": FONT_SIZE, fill: TEXT_COLOUR };
  return createShape("svg", { xmlns: "http://www.w3.org/2000/svg", ...viewport, ...font, ...attributes }, children);
}

const createTitle = (...lines) => createShape("title", {}, lines.filter(Boolean).join("\n"));

function createLine(x1, y1, x2, y2, stroke, attributes = {}) {
  return createShape("line", { x1, y1, x2, y2, stroke, ...attributes });
}

/** Return `lines` (a string or an array) centred vertically on `y`. `anchor` is "start", "middle" or "end". */
function createText(lines, x, y, anchor, attributes = {}) {
  const fontSize = attributes["font-size"] ?? FONT_SIZE;
  return [lines].flat().map((line, index, { length }) => {
    const baseline = y + (index - (length - 1) / 2) * 1.25 * fontSize + 0.35 * fontSize;
    return createShape("text", { x, y: baseline, "text-anchor": anchor, ...attributes }, line);
  });
}

/** Return the linear function that maps `low` to `start` and `high` to `end`. */
const createScale = (low, high, start, end) => (value) => start + ((value - low) / (high - low)) * (end - start);

/** Return multiples of 1, 2 or 5 times a power of 10 between `low` and `high`, at most about `maxCount` of them. */
function computeTicks(low, high, maxCount) {
  const minStep = (high - low) / maxCount;
  const step = [1, 2, 5, 10].map((m) => m * 10 ** Math.floor(Math.log10(minStep))).find((size) => size >= minStep);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => {
    const value = (first + index) * step;
    return { value, label: formatFixed(value, Math.max(0, -Math.floor(Math.log10(step)))) };
  });
}
