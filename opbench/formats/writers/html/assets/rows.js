// Which rows a table shows, and in what order.

const UNITS = { ns: 1e-3, us: 1, ms: 1e3, s: 1e6, B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };
const COLLATOR = new Intl.Collator("en", { numeric: true });

function plain(text) {
  return text.toLowerCase().replace(/\s+/g, " ").trim();
}

// A whole name, or a finding that starts with one, picks just that row. Otherwise each word must
// be in a row's names or verdict. Reasons are left out, since most contain "slower".
function matching(rows, typed) {
  const query = plain(typed);
  if (!query) return rows;
  const named = rows.filter((row) => row.plainName && `${query}:`.startsWith(`${row.plainName}:`));
  const isWholeName = named.length && /[\s:]/.test(query);
  const words = query.split(" ").map((word) => word.replace(/^[[(]+|[\]),:]+$/g, ""));
  return isWholeName ? named : rows.filter((row) => words.every((word) => row.text.includes(word)));
}

// A change sorts by its ratio of times, so "2x faster" comes before "1.1x slower".
function amountIn(cell) {
  const found = /^([-+]?[\d,]*\.?\d+(?:e[-+]?\d+)?) ?([A-Za-z]*)/.exec(cell);
  if (!found) return null;
  const amount = Number(found[1].replaceAll(",", "")) * (UNITS[found[2]] ?? 1);
  return /^\S+ faster/.test(cell) ? 1 / amount : amount;
}

// Rows without a value under that heading come last, in either direction.
function sorted(rows, heading, direction) {
  const keyed = rows.map((row) => {
    const column = row.table.headings.indexOf(heading);
    const cell = row.cells[column] || null;
    return [cell && row.table.numeric.includes(column) ? amountIn(cell) : cell, row];
  });
  keyed.sort(([a], [b]) => {
    if (a === null || b === null) return (a === null) - (b === null);
    const areNumbers = typeof a === "number" && typeof b === "number";
    return direction * (areNumbers ? a - b : COLLATOR.compare(a, b));
  });
  return keyed.map(([, row]) => row);
}

function rowsOf(grid) {
  const rows = grid.tables.flatMap((table) =>
    table.rows.map((row) => {
      const names = table.names.map((column) => row.cells[column]);
      const words = [table.title, table.shared, ...names, row.name, row.full_name, row.verdict];
      return { ...row, table, plainName: plain(row.name ?? ""), text: plain(words.join(" ")) };
    }),
  );
  return rows.sort((a, b) => (a.rank ?? 0) - (b.rank ?? 0));
}
