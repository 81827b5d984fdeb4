// Which rows a table shows, and in what order.

const VERDICT_WORDS = ["slower", "faster", "same"];
const COLLATOR = new Intl.Collator("en", { numeric: true });

function plain(text) {
  return text.toLowerCase().replace(/\s+/g, " ").trim();
}

// A whole name, or a finding that starts with one, picks just that row. Otherwise each word must
// be in a row's text. Most reasons and intervals contain "slower", so such a word must be in its names or verdict.
function matching(rows, typed) {
  const query = plain(typed);
  if (!query) return rows;
  const named = rows.filter((row) => row.plainName && `${query}:`.startsWith(`${row.plainName}:`));
  const isWholeName = named.length && /[\s:]/.test(query);
  const words = query.split(" ").map((word) => word.replace(/^[[(]+|[\]),:]+$/g, ""));
  const has = (row, word) => (VERDICT_WORDS.includes(word) ? row.names : row.text).includes(word);
  return isWholeName ? named : rows.filter((row) => words.every((word) => has(row, word)));
}

// A figure comes with its number. A parameter may be a number too, or any text.
function sortKey(row, heading) {
  const column = row.table.headings.indexOf(heading);
  const cell = row.table.numeric.includes(column) ? null : row.cells[column];
  if (!cell || cell === "-") return row.amounts[column] ?? null;
  return row.amounts[column] ?? (Number.isFinite(Number(cell)) ? Number(cell) : cell);
}

// Rows without a value under that heading come last, in either direction.
function sorted(rows, heading, direction) {
  const keyed = rows.map((row) => [sortKey(row, heading), row]);
  keyed.sort(([a], [b]) => {
    if (a === null || b === null) return (a === null) - (b === null);
    if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
    return direction * (typeof a === "number" ? a - b : COLLATOR.compare(a, b));
  });
  return keyed.map(([, row]) => row);
}

function rowsOf(grid) {
  const rows = grid.tables.flatMap((table) =>
    table.rows.map((row) => {
      const names = table.names.map((column) => row.cells[column]);
      const words = [table.title, table.shared, ...names, row.name, row.full_name, row.verdict];
      // Figures' digits are left out, or a size that is typed would also match times.
      const cells = row.cells.map((cell, column) => (table.numeric.includes(column) ? cell.replace(/\d/g, "") : cell));
      const text = plain([...words, ...cells, ...(row.remarks ?? []), table.common].join(" "));
      return { ...row, table, plainName: plain(row.name ?? ""), names: plain(words.join(" ")), text };
    }),
  );
  return rows.sort((a, b) => (a.rank ?? 0) - (b.rank ?? 0));
}
