// Number and text formatting. `show --plot` runs this file in QuickJS, which has neither the DOM nor Intl.

const sum = (values) => values.reduce((total, value) => total + value, 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Return `value` with `digits` decimals and thousands separators. JSON carries an infinite ratio as "inf". */
function formatFixed(value, digits) {
  if (value === null || value === undefined) return "–";
  if (value === "inf") return "∞";
  const [integer, fraction] = Math.abs(value).toFixed(digits).split(".");
  const text = integer.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction ? `.${fraction}` : "");
  return value < 0 && /[1-9]/.test(text) ? `−${text}` : text;
}

function formatSignificant(value, digits) {
  if (!value || value === "inf") return formatFixed(value, 0);
  return formatFixed(value, clamp(digits - 1 - Math.floor(Math.log10(Math.abs(value))), 0, 12));
}

const formatInteger = (value) => formatFixed(value, 0);
const formatEffect = (value) => formatFixed(value, 2);
const formatSigned = (value) => (value >= 0.05 ? "+" : "") + formatFixed(value, 1);
const formatLbf = (lbf) => formatFixed(lbf, Math.abs(lbf) < 10 ? 2 : Math.abs(lbf) < 1000 ? 1 : 0);
const formatCount = (count, noun) => `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatExpected = (count) => (count < 0.001 ? "<0.001" : formatSignificant(count, count < 1 ? 2 : 3));
const formatRatio = (ratio) => formatSignificant(ratio, ratio < 1 ? 2 : 3);

function formatInterval(estimate, low, high) {
  return formatRatio(estimate) + (low && high ? ` (${formatRatio(low)} to ${formatRatio(high)})` : "");
}

function formatProbability(probability) {
  if (probability === null || probability === undefined || probability === 1) return formatInteger(probability);
  if (probability < 0.001) return "<0.001";
  return probability > 0.99 ? ">0.99" : formatSignificant(probability, 2);
}

/** Return the name of `variable`, followed by its label if it has one. */
const formatVariable = ({ name, label }) => (label ? `${name} (${label})` : name);

/** Estimate the width of `text` in pixels, erring high, since the font depends on the viewer. */
function measureText(text, fontSize) {
  let width = 0;
  for (const character of text) {
    if (character > "\u2e7f" || "mwMW@%…".includes(character)) width += 1;
    else if (" iljtfr.,:;'!|()I".includes(character)) width += 0.35;
    else if ("=<>≤≥+−×#".includes(character)) width += 0.85;
    else width += /[A-Z]/.test(character) ? 0.71 : /\d/.test(character) ? 0.65 : 0.62;
  }
  return width * fontSize;
}

/** Truncate `text` to `width` pixels in the middle, since survey questions share prefixes. */
function truncateText(text, width, fontSize) {
  const characters = [...text];
  let result = text;
  for (let length = Math.min(characters.length - 1, Math.floor((2.9 * width) / fontSize)); length > 1; length--) {
    if (measureText(result, fontSize) <= width) break;
    const head = characters.slice(0, Math.ceil(length / 2));
    result = [...head, "…", ...characters.slice(head.length - length)].join("");
  }
  return result;
}

/** Wrap `text` into at most `maxLineCount` lines of `width` pixels. Excess words are dropped from the middle. */
function wrapText(text, width, fontSize, maxLineCount) {
  const wrapWords = (words) => {
    const lines = [];
    for (const word of words) {
      const fitsLastLine = lines.length && measureText(`${lines.at(-1)} ${word}`, fontSize) <= width;
      lines.push(fitsLastLine ? `${lines.pop()} ${word}` : word);
    }
    return lines;
  };
  if (maxLineCount === 1) return [truncateText(text, width, fontSize)];
  const words = text.split(" ");
  let lines = wrapWords(words);
  for (let keptCount = words.length - 1; lines.length > maxLineCount && keptCount > 0; keptCount--) {
    const headCount = Math.ceil(keptCount / 3);
    lines = wrapWords([...words.slice(0, headCount), "…", ...words.slice(headCount - keptCount)]);
  }
  return lines.map((line) => truncateText(line, width, fontSize));
}
