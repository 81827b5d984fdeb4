// Builds a section of tables under one filter.

const ROWS_AT_FIRST = 24;
const ROWS_MORE = 200;
const TOO_FEW_TO_HIDE = 16;
const LONG_CELL = 28;
// In a stacked table, these columns' cells need no label.
const SELF_EVIDENT = ["case", "call", "arguments", "variant", "part", "Name", "fact", "value", "change", "verdict", "notes"];

function addUnder(body, row, className) {
  const cell = add(add(body, "tr", { className }), "td", { colSpan: row.cells.length + 1 });
  return add(cell, "div");
}

function addDetails(body, row) {
  const place = addUnder(body, row, "under opened");
  if (row.full_name) add(place, "code", { textContent: row.full_name });
  for (const line of row.details ?? []) add(place, "p", { textContent: line });
  if (row.command) {
    add(place, "p", { textContent: "To gate this case alone:" });
    add(place, "code", { textContent: row.command, className: "command" });
  }
  if (row.trace) add(place, "code", { textContent: row.trace });
  if (row.link) showFigure(add(place, "div"), figureCalled(row.link));
}

function makeOpenable(body, line, row) {
  const ariaLabel = `Details of ${row.name ?? row.cells[0]}`;
  const button = add(line.firstChild, "button", { ariaLabel, ariaExpanded: "false" });
  line.classList.add("opens");
  line.onclick = (event) => {
    // Dragging over a name to copy it is no click on its row.
    if (event.target !== button && !getSelection().isCollapsed) return;
    const opened = body.querySelector(".opened");
    button.ariaExpanded = String(!opened);
    if (!opened) return addDetails(body, row);
    opened.querySelectorAll(".plot").forEach(Plotly.purge);
    opened.remove();
  };
}

function opens(row) {
  return Boolean(row.link || row.command || row.full_name || row.details);
}

function addRow(table, row, above, hasOpeners) {
  const { headings, numeric, names, keys } = row.table;
  const body = add(table, "tbody", { className: row.tone ?? "" });
  const isSameCase = !row.tone && row.case !== undefined && row.case === above?.case;
  body.classList.toggle("continues", isSameCase);
  const line = add(body, "tr");
  if (hasOpeners) add(line, "td", { className: "opener" });
  row.cells.forEach((text, column) => {
    const cell = add(line, "td", { textContent: text });
    cell.classList.toggle("number", numeric.includes(column));
    cell.classList.toggle("long", text.length > LONG_CELL && !numeric.includes(column));
    cell.classList.toggle("interval", headings[column] === "interval");
    cell.classList.toggle("name", names.includes(column));
    cell.classList.toggle("blank", text === "" || text === "-");
    cell.classList.toggle("key", column < keys);
    cell.classList.toggle("fastest", column === row.fastest);
    if (!SELF_EVIDENT.includes(headings[column])) cell.dataset.label = headings[column];
  });
  if (row.remarks) {
    const place = addUnder(body, row, "under");
    for (const remark of row.remarks) add(place, "p", { textContent: remark });
  }
  if (opens(row)) makeOpenable(body, line, row);
}

function addTable(parent, spec, rows, order, sortBy) {
  if (spec.title || spec.shared) {
    const title = add(parent, "h3", { textContent: `${spec.title} ` });
    add(title, "span", { textContent: spec.shared });
  }
  const table = add(parent, "table");
  const head = add(add(table, "thead"), "tr");
  const hasOpeners = rows.some(opens);
  if (hasOpeners) add(head, "td", { className: "opener" });
  spec.headings.forEach((heading, column) => {
    const cell = add(head, "th", { scope: "col", className: spec.numeric.includes(column) ? "number" : "" });
    if (heading === order.heading) cell.ariaSort = order.direction > 0 ? "ascending" : "descending";
    add(cell, "button", { textContent: heading }).onclick = () => sortBy(heading);
  });
  rows.forEach((row, index) => addRow(table, row, rows[index - 1], hasOpeners));
  if (spec.footer) add(parent, "p", { textContent: spec.footer });
  if (spec.common) add(parent, "p", { textContent: `Every row: ${spec.common}` });
}

// A table that is too wide is first set more tightly, and then stacked.
function fitTables(parent) {
  let tables = [...parent.querySelectorAll("table")];
  for (const table of tables) table.className = "";
  for (const className of ["tight", "stacked"]) {
    tables = tables.filter((table) => table.offsetWidth > parent.clientWidth);
    for (const table of tables) table.className = className;
  }
}

function addVerdictChoice(controls, rows) {
  const counts = new Map();
  for (const { verdict } of rows) if (verdict) counts.set(verdict, (counts.get(verdict) ?? 0) + 1);
  const choice = add(controls, "select", { ariaLabel: "Verdict", hidden: counts.size < 2 });
  add(choice, "option", { value: "", textContent: "Any verdict" });
  for (const [value, count] of counts) add(choice, "option", { value, textContent: `${value} (${counted(count)})` });
  return choice;
}

function moveWithArrows(parent, event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const buttons = [...parent.querySelectorAll(".opener button")];
  if (!step || !buttons.includes(event.target)) return;
  event.preventDefault();
  buttons[buttons.indexOf(event.target) + step]?.focus();
}

function showGrid(section, grid) {
  let rows = rowsOf(grid);
  let [limit, isUnfolded, order] = [ROWS_AT_FIRST, false, {}];
  const controls = add(section, "div", { className: "controls" });
  const filter = add(controls, "input", { type: "search", placeholder: "Filter", ariaLabel: "Filter" });
  const verdict = addVerdictChoice(controls, rows);
  [filter, verdict].forEach(remember);
  const count = add(controls, "output");
  controls.hidden = rows.length <= 5 && verdict.hidden;
  const tables = add(section, "div");
  const below = add(section, "div", { className: "controls" });
  const [more, unfold] = [add(below, "button"), add(below, "button")];

  function draw() {
    const found = matching(rows, filter.value).filter((row) => !verdict.value || row.verdict === verdict.value);
    const isFolding = !(isUnfolded || filter.value.trim() || verdict.value);
    const kept = found.filter((row) => !(isFolding && row.is_folded));
    const shown = kept.length <= limit + TOO_FEW_TO_HIDE ? kept : kept.slice(0, limit);
    count.textContent = found.length ? `${counted(shown.length)} of ${counted(found.length)} rows` : "No row matches.";
    more.hidden = shown.length === kept.length;
    more.textContent = `Show ${counted(Math.min(ROWS_MORE, kept.length - shown.length))} more`;
    unfold.hidden = kept.length === found.length;
    const folded = found.some((row) => row.is_folded && row.tone) ? "minor or unchanged" : "unchanged";
    unfold.textContent = `Show ${counted(found.length - kept.length)} ${folded}`;
    tables.querySelectorAll(".plot").forEach(Plotly.purge);
    tables.replaceChildren();
    for (const spec of new Set(shown.map((row) => row.table))) {
      addTable(tables, spec, shown.filter((row) => row.table === spec), order, sortBy);
    }
    fitTables(tables);
  }

  function sortBy(heading) {
    order = { heading, direction: order.heading === heading ? -order.direction : 1 };
    rows = sorted(rows, heading, order.direction);
    draw();
    tables.querySelector("th[aria-sort] button")?.focus();
  }

  // The button that was pressed may be gone, so the focus moves to the first new row.
  function extend() {
    const before = tables.querySelectorAll(".opener button").length;
    draw();
    tables.querySelectorAll(".opener button")[before]?.focus({ preventScroll: true });
  }

  filter.oninput = verdict.onchange = () => {
    limit = ROWS_AT_FIRST;
    draw();
  };
  more.onclick = () => {
    limit += ROWS_MORE;
    extend();
  };
  unfold.onclick = () => {
    isUnfolded = true;
    limit += ROWS_AT_FIRST;
    extend();
  };
  tables.onkeydown = (event) => moveWithArrows(tables, event);
  draw();
  followWidth(tables, () => fitTables(tables));
}
