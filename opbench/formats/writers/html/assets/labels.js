// Measures and wraps the text in charts, so that no label is cut or overprinted.

const FONT = { family: "system-ui, sans-serif", size: 12 };
const LINE_HEIGHT = 16;
const RULER = document.createElement("canvas").getContext("2d");
RULER.font = `${FONT.size}px ${FONT.family}`;

function widthOf(text) {
  return RULER.measureText(text).width;
}

// Lines break after a space or a separator, and inside a word only if it is too long by itself.
function wrapped(text, width) {
  const pieces = text.split(/(?<=[ _/,-]|::)/).flatMap((piece) => (widthOf(piece) > width ? [...piece] : piece));
  const lines = [""];
  for (const piece of pieces) {
    if (lines.at(-1) && widthOf((lines.at(-1) + piece).trimEnd()) > width) lines.push("");
    lines[lines.length - 1] += piece;
  }
  return lines;
}

// Plotly reads some HTML in the text that it draws, so all of it passes through here.
function forPlotly(lines) {
  const escaped = (line) => line.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return lines.map(escaped).join("<br>");
}

function hoverText(...lines) {
  return forPlotly(lines.filter(Boolean).flatMap((line) => wrapped(line, 240)));
}

function rounded(value) {
  return value.toLocaleString("en", { maximumSignificantDigits: 4 });
}

function timeText(us) {
  const size = Math.abs(us);
  const [scale, unit] = size >= 1e6 ? [1e6, "s"] : size >= 1e3 ? [1e3, "ms"] : size >= 1 ? [1, "us"] : [1e-3, "ns"];
  return us ? `${rounded(us / scale)} ${unit}` : "0";
}
