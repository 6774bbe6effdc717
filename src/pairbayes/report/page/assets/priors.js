// A pair's LBF under two families of priors, from diffuse to concentrated.

const PRIOR_FAMILIES = [
  { name: "centred", stroke: TEXT_COLOUR, fill: TEXT_COLOUR, r: 3 },
  { name: "uniform", stroke: "#0f8b8d", fill: "none", r: 5.5 }, // Hollow, since the curves often coincide.
];

/** Return the horizontal grid lines at `ticks`, and the band of inconclusive LBFs, from `left` to `right`. */
function drawLbfAxis(ticks, scaleY, threshold, left, right) {
  const band = { x: left, y: scaleY(threshold), width: right - left, height: scaleY(-threshold) - scaleY(threshold) };
  return [
    createShape("rect", { ...band, fill: NEUTRAL_COLOUR }),
    ticks.map(({ value, label }) => [
      createLine(left, scaleY(value), right, scaleY(value), GRID_COLOUR),
      createText(label, left - 6, scaleY(value), "end", { "font-size": 11, fill: MUTED_COLOUR }),
    ]),
  ];
}

function drawPriorCurves({ concentrations, threshold }, pair, width) {
  const values = [-threshold, threshold, pair.lbf, ...pair.priors.flat()];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const left = measureText(formatInteger(-Math.max(high, -low)), 11) + 22;
  const scaleX = createScale(-0.2, concentrations.length - 0.8, left, width);
  const scaleY = createScale(low, high, 150, 32);
  const curves = PRIOR_FAMILIES.map(({ name, ...marker }, familyIndex) => {
    const points = pair.priors[familyIndex].flatMap((lbf, index) =>
      lbf === null ? [] : { cx: scaleX(index), cy: scaleY(lbf), title: `${name}: LBF ${formatLbf(lbf)}` },
    );
    const path = points.map(({ cx, cy }) => `${cx},${cy}`).join(" ");
    return [
      createShape("polyline", { points: path, fill: "none", stroke: marker.stroke }),
      points.map(({ title, ...centre }) => createShape("circle", { ...centre, ...marker }, createTitle(title))),
      createShape("circle", { cx: left + 6 + 80 * familyIndex, cy: 10, ...marker }),
      createText(name, left + 16 + 80 * familyIndex, 10, "start"),
    ];
  });
  const dashes = { "stroke-dasharray": "5 4" };
  return createSvg(
    width,
    200,
    { role: "img", "aria-label": "LBF by concentration of the prior" },
    drawLbfAxis(computeTicks(low, high, 5), scaleY, threshold, left, width),
    createLine(left, scaleY(pair.lbf), width, scaleY(pair.lbf), MUTED_COLOUR, dashes),
    createLine(left + 160, 10, left + 176, 10, MUTED_COLOUR, dashes),
    createText("this analysis", left + 182, 10, "start"),
    curves,
    concentrations.map((concentration, index) => createText(`${concentration}`, scaleX(index), 170, "middle")),
    createText("Concentration of the prior", (left + width) / 2, 190, "middle", { fill: MUTED_COLOUR }),
  );
}
