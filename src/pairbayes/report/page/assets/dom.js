// DOM helpers. A string always becomes a text node.

const getElement = (id) => document.getElementById(id);

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

/** Replace the content of `container` with `svg`, a result of `createSvg`. */
function mountSvg(container, svg) {
  container.replaceChildren(new DOMParser().parseFromString(svg.markup, "image/svg+xml").documentElement);
}

/** Set the text of the element with `id` to `sentences` that are not falsy, and hide it if there are none. */
function setSentences(id, ...sentences) {
  const text = sentences.filter(Boolean).join(" ");
  Object.assign(getElement(id), { textContent: text, hidden: !text });
}

function createVariableName({ name, label }) {
  return createElement("span", { className: "variable" }, createElement("b", {}, name), label && ` ${label}`);
}

/** Return `sentence` as an element, with its percentages and the names and labels of `variables` emphasised. */
function createSentence(sentence, variables) {
  const phrases = variables.flatMap((variable) => [formatVariable(variable), variable.name]);
  const patterns = phrases
    .sort((x, y) => y.length - x.length)
    .map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const separator = new RegExp(`(?<!\\S)(${patterns.join("|")}|[\\d.]+%)(?![^\\s,:])`);
  const createEmphasis = (part) => {
    const { name } = variables.find((variable) => [variable.name, formatVariable(variable)].includes(part)) ?? {};
    if (!name) return createElement("b", {}, part);
    return createElement("span", { className: "variable" }, createElement("i", {}, name), part.slice(name.length));
  };
  const parts = sentence.split(separator).map((part, index) => (index % 2 ? createEmphasis(part) : part));
  return createElement("span", { className: "sentence" }, ...parts);
}

function createSwatch(colour, text) {
  return createElement("span", {}, createElement("i", { className: "swatch", style: `background: ${colour}` }), text);
}

/** Call `handler` with the numeric `data-${key}` of the descendant of `container` that is clicked or gets Enter. */
function addActivationListener(container, key, handler) {
  const handleEvent = (event) => {
    const target = event.target.closest(`[data-${key}]`);
    if (!target || (event.type === "keydown" && ![" ", "Enter"].includes(event.key))) return;
    event.preventDefault();
    handler(Number(target.dataset[key]));
  };
  container.addEventListener("click", handleEvent);
  container.addEventListener("keydown", handleEvent);
}

/** Make `item` the only tab stop among the descendants of `container`. */
function setTabStop(container, item) {
  for (const stop of container.querySelectorAll("[tabindex='0']")) stop.tabIndex = -1;
  if (item) item.tabIndex = 0;
}

/** Split `query` into lower-case terms. The separators of a pasted pair, such as "×" and ",", are not terms. */
function parseQuery(query) {
  const terms = query
    .toLowerCase()
    .split(/[\s,;×]+/)
    .filter(Boolean);
  return terms.filter((term, index) => !(index && index < terms.length - 1 && /^(x|vs\.?|&|and|by)$/.test(term)));
}

// In a srcdoc iframe, a fragment link would load the parent's URL into the frame.
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    getElement(link.hash.slice(1)).scrollIntoView();
  });
}
