// Turns each kind of figure into Plotly's traces and layout, for a given width.

const NARROW = 640;
const SIDE_MARGIN = 30;
const TOP_MARGIN = 26;

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function seriesColour(index) {
  const colours = colour("series").split(" ");
  return colours[index % colours.length];
}

function ruleAt(x) {
  const line = { dash: "dot", color: colour("faint"), width: 1 };
  return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line, layer: "below" };
}

// Names stand beside their marks, or above them where the page is narrow. The y axis counts pixels.
function namedRows(names, markHeights, width) {
  const isAbove = width < NARROW;
  const room = isAbove ? width - 16 : Math.min(Math.max(...names.map(widthOf)) + 2, width * 0.45);
  const left = isAbove ? SIDE_MARGIN : Math.max(room + 14, SIDE_MARGIN);
  const [centres, annotations] = [[], []];
  let top = 0;
  names.forEach((name, index) => {
    const lines = wrapped(name, room);
    const [text, mark] = [lines.length * LINE_HEIGHT, markHeights[index]];
    const height = isAbove ? text + mark : Math.max(text, mark);
    centres.push(isAbove ? top + text + mark / 2 : top + height / 2);
    const place = isAbove
      ? { y: top + text / 2, xanchor: "left", align: "left", xshift: 4 - left, bgcolor: colour("paper") }
      : { y: top + height / 2, xanchor: "right", align: "right", xshift: -8 };
    annotations.push({ text: forPlotly(lines), xref: "paper", x: 0, showarrow: false, borderpad: 0, ...place });
    top += height + 8;
  });
  const margin = { l: left, r: SIDE_MARGIN, t: TOP_MARGIN, b: 44 };
  const yaxis = { visible: false, fixedrange: true, range: [top, -4] };
  const layout = { annotations, margin, yaxis, height: top + 4 + margin.t + margin.b };
  return { centres, layout, pixels: width - margin.l - margin.r };
}

function ratiosFigure({ ratios, marks }, width) {
  const { centres, layout, pixels } = namedRows(ratios.map((it) => it.name), ratios.map(() => 14), width);
  const data = ratios.map(({ name, text, ratio, low = ratio, high = ratio, tone = "faint" }, index) => ({
    mode: "markers",
    x: [ratio],
    y: [centres[index]],
    hovertext: [hoverText(name, text)],
    marker: { color: colour(tone), size: 8 },
    error_x: { array: [high - ratio], arrayminus: [ratio - low], color: colour(tone) },
  }));
  // One very wide interval would squeeze all the others, so it runs off the axis.
  const ends = ratios.flatMap(({ ratio, low = ratio, high = ratio }) => [Math.max(low, ratio / 4), Math.min(high, ratio * 4)]);
  const range = rangeOf([...marks, ...ends], true);
  return { data, layout: { ...layout, xaxis: axisOf(ratioTicks(range), range, true, pixels), shapes: marks.map(ruleAt) } };
}

function samplesFigure({ samples }, width) {
  const step = 16;
  const heights = samples.map(([, processes]) => step * processes.length);
  const { centres, layout, pixels } = namedRows(samples.map(([name]) => name), heights, width);
  const data = samples.map(([, processes], index) => ({
    type: "box",
    orientation: "h",
    x: processes.flat(),
    y: processes.flatMap((times, number) => times.map(() => centres[index] + step * (number - (processes.length - 1) / 2))),
    hovertext: processes.flat().map(timeText),
    hoveron: "points",
    width: step - 5,
    boxpoints: "all",
    pointpos: 0,
    jitter: 0.6,
    marker: { size: 3, color: seriesColour(index) },
    line: { width: 1 },
  }));
  const range = rangeOf(data.flatMap((trace) => trace.x), true);
  return { data, layout: { ...layout, xaxis: axisOf(timeTicks(range, true), range, true, pixels) } };
}

function barsFigure({ names, bars, tones }, width) {
  const step = 13;
  const { centres, layout, pixels } = namedRows(names, names.map(() => step * bars.length), width);
  const data = bars.map(([name, times], index) => ({
    type: "bar",
    orientation: "h",
    x: times,
    y: centres.map((centre) => centre + step * (index - (bars.length - 1) / 2)),
    width: step - 2,
    hovertext: times.map((us, row) => hoverText(names[row], name, timeText(us))),
    marker: { color: tones ? tones.map((tone) => colour(tone ?? "faint")) : seriesColour(index) },
  }));
  const range = rangeOf([0, ...data.flatMap((trace) => trace.x)], false, 0.02);
  const xaxis = axisOf(timeTicks(range, false), range, false, pixels);
  const legend = bars.length > 1 ? bars.map(([name], index) => [name, seriesColour(index), "solid"]) : [];
  return { data, layout: { ...layout, xaxis, barmode: "overlay" }, legend };
}

function bandOf({ start, end, tone }) {
  const look = tone ? { fillcolor: colour(tone), opacity: 0.3 } : { fillcolor: colour("faint"), opacity: 0.1 };
  const place = { x0: start, x1: end, yref: "paper", y0: 0, y1: 1 };
  return { type: "rect", ...place, ...look, line: { width: 0 }, layer: "below" };
}

function linesFigure({ axis, lines, bands = [] }, width, zoom) {
  const labels = new Map(axis.labels);
  const caseOf = (values) => values && axis.parameters?.flatMap((name, at) => (values[at] === "-" ? [] : `${name}=${values[at]}`)).join(", ");
  const data = lines.map(({ name, x, us, values, style, colour: index }) => ({
    mode: style === "limit" ? "lines" : axis.is_unordered ? "markers" : "lines+markers",
    x,
    y: us,
    hovertext: x.map((at, point) => hoverText(name, caseOf(values?.[point]), `${axis.title} ${labels.get(at)}`.trim(), timeText(us[point]))),
    line: { width: 1.5, dash: { past: "dot", limit: "dash" }[style] ?? "solid" },
    marker: {
      size: axis.is_unordered ? 10 : x.length > 40 ? 4 : 7,
      symbol: style === "past" ? "circle-open" : "circle",
      color: style === "limit" ? colour("faint") : seriesColour(index),
    },
  }));
  const times = lines.flatMap((line) => line.us);
  const upRange = rangeOf(times.flatMap((us) => [us / 1.03, us * 1.03]), true);
  const yaxis = axisOf(timeTicks(upRange, true), upRange, true, 280, true);
  const left = Math.max(SIDE_MARGIN, ...yaxis.ticktext.map(widthOf)) + 10;
  const pixels = width - left - SIDE_MARGIN;
  const places = lines.flatMap((line) => line.x);
  const room = axis.tick_length ? Infinity : Math.max(pixels / labels.size - GAP_BETWEEN_TICKS, 2 * SIDE_MARGIN + 12);
  const ticks = axis.labels.map(([at, text]) => [at, wrapped(text.slice(0, axis.tick_length), room)]);
  const overhang = Math.max(...[ticks[0], ticks.at(-1)].flatMap(([, text]) => text.map(widthOf))) / 2 - SIDE_MARGIN + 2;
  const padding = axis.is_unordered ? 0.5 / (labels.size - 1) : Math.max(0.06, overhang / (pixels - 2 * overhang));
  const range = zoom ?? rangeOf(places, axis.is_log, padding);
  const title = axis.title ? wrapped(axis.title, pixels) : [];
  const tickLines = ticks.reduce((most, [, text]) => Math.max(most, text.length), 1);
  const margin = { l: left, r: SIDE_MARGIN, t: TOP_MARGIN, b: LINE_HEIGHT * (tickLines + title.length) + 20 };
  const xaxis = {
    ...axisOf([ticks], range, axis.is_log, pixels),
    title: { text: forPlotly(title), font: FONT, standoff: 8 },
    // On a phone, dragging must scroll the page.
    fixedrange: width < NARROW,
  };
  const shapes = bands.map(bandOf);
  const legend = lines.map(({ name }, index) => [name, data[index].marker.color, data[index].line.dash]);
  const layout = { xaxis, yaxis, margin, shapes, height: 280 + margin.t + margin.b };
  return { data, layout, legend: legend.filter(([name]) => name) };
}

const FIGURES = { ratios: ratiosFigure, samples: samplesFigure, bars: barsFigure, lines: linesFigure };
