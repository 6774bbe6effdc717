// The scatter plot of evidence against effect size.

const MAX_POINTER_DISTANCE = 20;

/** Return the effect sizes that some of `pairs` have, the most widely defined first. A signed one wins a tie. */
function findAvailableEffects(pairs) {
  const effects = [
    { key: "log_or", title: "Log odds ratio", abbreviation: "log OR" },
    { key: "spearman", title: "Spearman’s ρ", abbreviation: "ρ" },
    { key: "cramers_v", title: "Cramér’s V", abbreviation: "V" },
  ];
  return effects
    .map((effect) => ({ ...effect, pairs: pairs.filter((pair) => pair[effect.key] !== undefined) }))
    .filter((effect) => effect.pairs.length)
    .sort((x, y) => y.pairs.length - x.pairs.length);
}

class EffectPlot {
  constructor(report, onSelect) {
    this.report = report;
    this.container = getElement("effects");
    this.effects = findAvailableEffects(report.pairs);
    this.points = [];
    getElement("no-effects").hidden = this.effects.length > 0;
    getElement("effect-views").hidden = !this.effects.length;
    getElement("effect").append(...this.effects.map(({ title }) => new Option(title)));
    getElement("effect").addEventListener("change", () => this.draw());
    this.container.addEventListener("pointermove", (event) => this.markHovered(this.findNearestPoint(event)));
    this.container.addEventListener("pointerleave", () => this.markHovered(undefined));
    this.container.addEventListener("click", (event) => {
      const point = this.findNearestPoint(event);
      if (point) onSelect(point.pair);
    });
  }

  findNearestPoint({ clientX, clientY }) {
    const { left, top } = this.container.getBoundingClientRect();
    let [nearest, minDistance] = [undefined, MAX_POINTER_DISTANCE];
    for (const point of this.points) {
      const distance = Math.hypot(left + point.cx - clientX, top + point.cy - clientY);
      if (distance < minDistance) [nearest, minDistance] = [point, distance];
    }
    return nearest;
  }

  moveMarker(id, point) {
    const attributes = { cx: point?.cx ?? 0, cy: point?.cy ?? 0, visibility: point ? "visible" : "hidden" };
    for (const [name, value] of Object.entries(attributes)) getElement(id)?.setAttribute(name, value);
  }

  markHovered(point) {
    this.moveMarker("hovered-point", point);
    this.container.style.cursor = point ? "pointer" : "";
    getElement("hovered-pair").textContent = point
      ? `${this.report.getVariables(point.pair).map(formatVariable).join(" × ")}: LBF ${formatLbf(point.pair.lbf)}`
      : "";
  }

  markSelected(pair) {
    this.selectedPair = pair;
    this.moveMarker(
      "selected-point",
      this.points.find((point) => point.pair === pair),
    );
  }

  draw() {
    const effect = this.effects[getElement("effect").selectedIndex];
    if (!effect) return;
    const { pairs, threshold } = this.report;
    const undefinedCount = pairs.length - effect.pairs.length;
    getElement("plotted").value = undefinedCount ? `Undefined for ${formatCount(undefinedCount, "pair")}.` : "";
    const [width, bottom] = [this.container.clientWidth, 390];
    const lbfs = [-threshold, threshold, ...effect.pairs.map(({ lbf }) => lbf)];
    const sizes = [0, 0.1, ...effect.pairs.map((pair) => pair[effect.key])];
    const [minLbf, maxLbf] = [Math.min(...lbfs), Math.max(...lbfs)];
    const [minSize, maxSize] = [Math.min(...sizes), Math.max(...sizes)];
    const left = measureText(formatInteger(-Math.max(maxLbf, -minLbf)), 11) + 26;
    const scaleX = createScale(minSize, maxSize, left + 14, width - 18);
    // LBFs run from about −10 to thousands, so the axis is linear near 0 and logarithmic beyond.
    const scaleArcsinh = createScale(Math.asinh(minLbf), Math.asinh(maxLbf), bottom - 14, 14);
    const scaleY = (lbf) => scaleArcsinh(Math.asinh(lbf));
    const multiples = maxLbf < 1e5 ? [1, -1, 3, -3] : [1, -1];
    const lbfTicks = [0, ...Array.from({ length: 17 }, (_, power) => multiples.map((m) => m * 10 ** power)).flat()]
      .filter((value) => minLbf <= value && value <= maxLbf)
      .map((value) => ({ value, label: formatInteger(value) }));
    this.points = effect.pairs.map((pair) => ({ pair, cx: scaleX(pair[effect.key]), cy: scaleY(pair.lbf) }));
    const getFill = ({ lbf, direction }) => (lbf >= threshold ? getDirectionColour(direction) : "#9aa0ac");
    const ring = { r: 8, fill: "none", visibility: "hidden" };
    const axisFont = { fill: MUTED_COLOUR };
    const rotation = { transform: `translate(7 ${bottom / 2}) rotate(-90)` };
    const svg = createSvg(
      width,
      bottom + 40,
      { role: "img", "aria-label": `LBF against ${effect.title}` },
      drawLbfAxis(lbfTicks, scaleY, threshold, left, width),
      computeTicks(minSize, maxSize, 7).map(({ value, label }) => [
        createLine(scaleX(value), 0, scaleX(value), bottom, value ? GRID_COLOUR : MUTED_COLOUR),
        createText(label, scaleX(value), bottom + 10, "middle", { "font-size": 11, ...axisFont }),
      ]),
      createText(effect.title, (left + width) / 2, bottom + 30, "middle", axisFont),
      createText("LBF (compressed scale)", 0, 0, "middle", { ...axisFont, ...rotation }),
      this.points.map(({ pair, cx, cy }) => createShape("circle", { cx, cy, r: 4, fill: getFill(pair), opacity: 0.6 })),
      createShape("circle", { id: "hovered-point", stroke: MUTED_COLOUR, ...ring }),
      createShape("circle", { id: "selected-point", stroke: TEXT_COLOUR, "stroke-width": 2, ...ring }),
    );
    mountSvg(this.container, svg);
    this.markSelected(this.selectedPair);
  }
}
