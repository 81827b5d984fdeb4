// Builds the tables and charts. Text goes in only as textContent, never as HTML.
"use strict";

const ROWS_A_PAGE = 15;
const UNITS = { us: 1, ms: 1e3, s: 1e6, KiB: 1, MiB: 1024 };
const selectors = []; // one for each chart: brings up the figure with a given label, if it has one

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function amountIn(cell) {
  const found = /^(-?[\d,]*\.?\d+(?:e[-+]?\d+)?) ?(us|ms|s|KiB|MiB)?/.exec(cell);
  return found ? Number(found[1].replaceAll(",", "")) * (UNITS[found[2]] ?? 1) : null;
}

function sorted(rows, column, isNumeric, direction) {
  const collator = new Intl.Collator("en", { numeric: true });
  const keyed = rows.map((row) => [isNumeric ? amountIn(row.cells[column]) : row.cells[column], row]);
  keyed.sort(([a], [b]) => {
    if (a === null || b === null) return (a === null) - (b === null); // blanks last, either way
    return direction * (isNumeric ? a - b : collator.compare(a, b));
  });
  return keyed.map(([, row]) => row);
}

function showGrid(section, grid) {
  let rows = grid.rows.map((cells, index) => ({
    cells,
    text: cells.join(" ").toLowerCase(),
    tone: grid.tones[index],
    link: grid.links[index],
  }));
  let page = 0;
  const controls = add(section, "div", { className: "controls", hidden: rows.length <= 5 });
  const filter = add(controls, "input", { type: "search", placeholder: "Filter", ariaLabel: "Filter" });
  const previous = add(controls, "button", { textContent: "Previous" });
  const next = add(controls, "button", { textContent: "Next" });
  const count = add(controls, "output");
  const table = add(add(section, "div", { className: "scroller" }), "table");
  const head = add(add(table, "thead"), "tr");
  const body = add(table, "tbody");
  const classOf = (column, text = "") => (grid.numeric.includes(column) ? "number" : text.length > 40 ? "long" : "");
  if (grid.footer) add(section, "p", { textContent: grid.footer });

  function draw() {
    const words = filter.value.toLowerCase().split(/\s+/);
    const kept = rows.filter((row) => words.every((word) => row.text.includes(word)));
    const start = page * ROWS_A_PAGE;
    const shown = kept.slice(start, start + ROWS_A_PAGE);
    previous.disabled = page === 0;
    next.disabled = start + ROWS_A_PAGE >= kept.length;
    count.textContent = kept.length ? `${start + 1} to ${start + shown.length} of ${kept.length}` : "none";
    body.replaceChildren();
    for (const row of shown) {
      const line = add(body, "tr", { className: `${row.tone ?? ""} ${row.link ? "link" : ""}` });
      row.cells.forEach((cell, column) => add(line, "td", { textContent: cell, className: classOf(column, cell) }));
      if (row.link) line.onclick = () => getSelection().isCollapsed && selectors.forEach((select) => select(row.link));
    }
  }

  grid.headings.forEach((heading, column) => {
    const cell = add(head, "th", { className: classOf(column) });
    add(cell, "button", { textContent: heading }).onclick = () => {
      const isAscending = cell.ariaSort !== "ascending";
      for (const other of head.children) other.ariaSort = null;
      cell.ariaSort = isAscending ? "ascending" : "descending";
      rows = sorted(rows, column, grid.numeric.includes(column), isAscending ? 1 : -1);
      turnTo(0);
    };
  });
  function turnTo(number) {
    page = number;
    draw();
  }
  filter.oninput = () => turnTo(0);
  previous.onclick = () => turnTo(page - 1);
  next.onclick = () => turnTo(page + 1);
  draw();
}

// What would repeat in every figure is stored once, and put back here.
function expanded(trace, chart) {
  if (trace.type === "box") {
    const y = trace.x.flatMap((times, index) => times.map(() => trace.y[index]));
    const points = { boxpoints: "all", pointpos: 0, jitter: 0.6, marker: { size: 3 }, line: { width: 1 } };
    return { ...trace, ...points, x: trace.x.flat(), y, orientation: "h" };
  }
  return chart.texts.length ? { ...trace, text: trace.x.map((x) => chart.texts[x]) } : trace;
}

function showChart(section, chart) {
  add(section, "p", { textContent: chart.caption });
  const choice = add(section, "select", { ariaLabel: chart.title, hidden: chart.figures.length < 2 });
  for (const [label] of chart.figures) add(choice, "option", { textContent: label });
  if (choice.hidden) add(section, "h3", { textContent: chart.figures[0][0] });
  const plot = add(section, "div", { className: "plot" });

  function draw() {
    const { data, layout } = structuredClone(chart.figures[choice.selectedIndex][1]);
    const look = { height: 400, margin: { t: 24, r: 24, b: 48 }, font: { family: "inherit" }, ...layout };
    plot.style.height = `${look.height}px`;
    Plotly.newPlot(plot, data.map((trace) => expanded(trace, chart)), look, { responsive: true, displaylogo: false });
  }

  choice.onchange = draw;
  selectors.push((wanted) => {
    const index = chart.figures.findIndex(([label]) => label === wanted);
    if (index < 0) return;
    choice.selectedIndex = index;
    draw();
    section.scrollIntoView({ block: "nearest" });
  });
  draw();
}

for (const each of JSON.parse(document.getElementById("sections").textContent)) {
  const section = add(document.querySelector("main"), "section");
  add(section, "h2", { textContent: each.title });
  (each.figures ? showChart : showGrid)(section, each);
}
