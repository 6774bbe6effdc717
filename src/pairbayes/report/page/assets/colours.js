// Colours. Blue and red, which suit colour-blind readers, always mean more and less than independence predicts.

const TEXT_COLOUR = "#1f2430";
const MUTED_COLOUR = "#5d6575";
const GRID_COLOUR = "#e2e4ea";
const NEUTRAL_COLOUR = "#eceef1";
const INDEPENDENCE_COLOUR = "#fbeccd";
// By direction, from weak to strong evidence.
const DIRECTION_RAMPS = {
  1: ["#c3dcee", "#86b7db", "#3f86bf", "#1a5494"],
  "-1": ["#f9cdb9", "#ee9677", "#cf4f45", "#a11228"],
  0: ["#d9d3ea", "#b0a4d2", "#8069b3", "#542788"],
};
const DIRECTION_NAMES = { 1: "positive", "-1": "negative", 0: "no direction" };
const LBF_BOUNDS = [Math.log(3), Math.log(100), 20, 100];
const LEVEL_RAMP = ["#f3e3b5", "#a9d6b4", "#4fb0b0", "#33759f", "#2c2f6b"];

const parseColour = (colour) => [1, 3, 5].map((offset) => parseInt(colour.slice(offset, offset + 2), 16));
const getDirectionColour = (direction) => DIRECTION_RAMPS[direction][2];

function getEvidenceColour(lbf, direction) {
  if (lbf <= -LBF_BOUNDS[0]) return INDEPENDENCE_COLOUR;
  return DIRECTION_RAMPS[direction][LBF_BOUNDS.findLastIndex((bound) => lbf >= bound)] ?? NEUTRAL_COLOUR;
}

function getResidualColour(residual) {
  const size = Math.abs(residual);
  return size < 2 ? "#f5f6f8" : DIRECTION_RAMPS[Math.sign(residual)][size < 4 ? 0 : size < 8 ? 1 : 3];
}

/** Return the colour of level `index` of `levelCount`. Adjacent levels are similar, so one ramp suits all variables. */
function getLevelColour(index, levelCount) {
  const position = (LEVEL_RAMP.length - 1) * (levelCount > 2 ? index / (levelCount - 1) : 0.75 * index);
  const [low, high] = [Math.floor, Math.ceil].map((round) => parseColour(LEVEL_RAMP[round(position)]));
  const channels = low.map((channel, i) => Math.round(channel + (high[i] - channel) * (position % 1)));
  return `#${channels.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
}

/** Return the colour for text on `background`. */
function getContrastColour(background) {
  const [red, green, blue] = parseColour(background);
  return 0.3 * red + 0.59 * green + 0.11 * blue < 135 ? "#ffffff" : TEXT_COLOUR;
}
