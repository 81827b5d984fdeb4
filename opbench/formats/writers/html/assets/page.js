// Builds the sections that page.py stored in the page.

const SECTIONS = JSON.parse(document.getElementById("sections").textContent);

for (const each of SECTIONS) {
  const section = add(document.querySelector("main"), "section");
  add(section, "h2", { textContent: each.title });
  if (each.caption) add(section, "p", { textContent: each.caption });
  (each.figures ? showChart : showGrid)(section, each);
}
