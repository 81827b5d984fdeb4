// Draws figures, and draws them again when the width or the theme changes.

// Plotly's own buttons include one that uploads the chart, so the wanted ones are listed.
const PLOTLY_CONFIG = { modeBarButtons: [["toImage"]], showSendToCloud: false, displaylogo: false, showTips: false };
const DARK = matchMedia("(prefers-color-scheme: dark)");

function figureCalled(link) {
  const chart = SECTIONS.find((section) => section.figures && section.is_linked);
  const figure = chart.figures.find(([title]) => title === link)[1];
  return chart.axis ? { axis: chart.axis, ...figure } : figure;
}

// The legend is drawn above the plot as annotations, which wrap where Plotly's own would be cut.
function withLegend(layout, entries, width) {
  const annotations = [];
  let [x, y, rowHeight] = [0, 0, 0];
  for (const [name, color, dash] of entries) {
    const lines = wrapped(name, width - 44);
    const size = Math.max(...lines.map(widthOf)) + 38;
    if (x && x + size > width) [x, y, rowHeight] = [0, y + rowHeight, 0];
    const key = { solid: "\u2501\u2501", dot: "\u00b7\u25cb\u00b7", dash: "\u2013 \u2013" }[dash];
    annotations.push({ text: key, font: { color }, left: x, top: y }, { text: forPlotly(lines), left: x + 24, top: y });
    [x, rowHeight] = [x + size, Math.max(rowHeight, lines.length * LINE_HEIGHT + 2)];
  }
  const height = entries.length ? y + rowHeight + 6 : 0;
  const corner = { xref: "paper", yref: "paper", x: 0, y: 1, xanchor: "left", yanchor: "top", align: "left" };
  const placed = annotations.map(({ left, top, ...rest }) => {
    return { ...rest, ...corner, showarrow: false, xshift: left - layout.margin.l, yshift: height - top };
  });
  return {
    ...layout,
    annotations: [...(layout.annotations ?? []), ...placed],
    margin: { ...layout.margin, t: layout.margin.t + height, autoexpand: false },
    height: layout.height + height,
  };
}

function showFigure(parent, figure) {
  const plot = add(parent, "div", { className: "plot" });
  for (const note of figure.notes ?? []) add(parent, "p", { textContent: note });
  let zoom = null;

  function draw() {
    const width = plot.clientWidth;
    if (!width) return;
    const { data, layout, legend = [] } = FIGURES[figure.kind](figure, width, zoom);
    const look = {
      ...withLegend(layout, legend, width),
      width,
      showlegend: false,
      hovermode: "closest",
      dragmode: layout.xaxis.fixedrange ? false : "zoom",
      font: { ...FONT, color: colour("text") },
      paper_bgcolor: colour("paper"),
      plot_bgcolor: colour("paper"),
      modebar: { bgcolor: colour("paper"), color: colour("rule"), activecolor: colour("text") },
    };
    const traces = data.map((trace) => ({ ...trace, hoverinfo: "text" }));
    Plotly.react(plot, traces, look, { ...PLOTLY_CONFIG, doubleClick: "autosize" });
  }

  followWidth(plot, draw);
  DARK.addEventListener("change", draw);
  // The ticks were chosen for one range, so zooming chooses them again.
  plot.on?.("plotly_relayout", (change) => {
    zoom = "xaxis.range[0]" in change ? [change["xaxis.range[0]"], change["xaxis.range[1]"]] : null;
    draw();
  });
}

function showChart(section, chart) {
  const choice = add(section, "select", { ariaLabel: chart.title, hidden: chart.figures.length < 2 });
  for (const [title] of chart.figures) add(choice, "option", { value: title, textContent: title });
  remember(choice);
  const heading = add(section, "h3");
  const place = add(section, "div");
  choice.onchange = () => {
    const [title, figure] = chart.figures[choice.selectedIndex];
    heading.textContent = title;
    // A list cuts a title that is wider than the page.
    heading.hidden = !title || (!choice.hidden && widthOf(title) * 1.3 < section.clientWidth - 40);
    place.querySelectorAll(".plot").forEach(Plotly.purge);
    place.replaceChildren();
    showFigure(place, { axis: chart.axis, ...figure });
  };
  choice.onchange();
}
