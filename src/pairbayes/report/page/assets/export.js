// Saving a picture and copying text.

const PNG_SCALE = 2;

function downloadBlob(blob, fileName) {
  const href = URL.createObjectURL(blob);
  createElement("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function convertSvgToPng(markup) {
  const image = createElement("img", { src: `data:image/svg+xml,${encodeURIComponent(markup)}` });
  await image.decode();
  const canvas = createElement("canvas", { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

/** Download `markup` as `extension`, "svg" or "png", under a file name made from `names`. */
async function saveFigure(markup, names, extension) {
  const stem = names.map((name) => [...name.replace(/[^\p{L}\p{N}]+/gu, "_")].slice(0, 40).join("")).join("-");
  const blob = extension === "png" ? await convertSvgToPng(markup) : new Blob([markup], { type: "image/svg+xml" });
  downloadBlob(blob, `${stem}.${extension}`);
}

function setClipboardText(event, text) {
  event.clipboardData.setData("text/plain", text);
  event.preventDefault();
}

/** Copy `text` and return whether that succeeded. A sandboxed iframe has no access to navigator.clipboard. */
function copyText(text) {
  const handleCopy = (event) => setClipboardText(event, text);
  addEventListener("copy", handleCopy);
  const isCopied = document.execCommand("copy");
  removeEventListener("copy", handleCopy);
  return isCopied;
}
