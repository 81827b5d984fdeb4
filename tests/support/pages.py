"""Finds things on an HTML page in the browser, and makes up what the pages show."""

import math
from pathlib import Path

from reports import result, write_report

import opbench
from opbench.analysis.memory import judge_memory
from opbench.history.trends import read_history
from opbench.report.comparison import Judgement

HOSTILE = '</script><img src=x onerror="window.ran=1"><a href="http://localhost:1">é</a>'

# It lists what a reader would stumble on: sideways scrolling, small plots, cut or colliding text.
_FAULTS = """() => {
  const faults = [], width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
  for (const cell of document.querySelectorAll("td, th"))
    if (cell.getBoundingClientRect().right > width) faults.push(`cut: ${cell.textContent}`);
  for (const plot of document.querySelectorAll(".plot")) {
    const frame = plot.getBoundingClientRect();
    const area = plot.querySelector(".nsewdrag").getBoundingClientRect();
    if (area.width < width * 0.45) faults.push(`a plot is ${area.width} px wide`);
    if (plot.querySelectorAll(".xtick").length < 2) faults.push("an axis has no scale");
    const texts = [...plot.querySelectorAll(".xtick text, .ytick text, .annotation-text, .xtitle")];
    const boxes = texts.map((text) => text.getBoundingClientRect());
    boxes.forEach((a, i) => {
      const isInside = a.left >= frame.left - 1 && a.right <= frame.right + 1;
      if (!isInside || a.bottom > frame.bottom + 1) faults.push(`cut: ${texts[i].textContent}`);
      boxes.slice(0, i).forEach((b, j) => {
        if (a.left < b.right && b.left < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom)
          faults.push(`${texts[i].textContent} overprints ${texts[j].textContent}`);
      });
    });
  }
  return faults;
}"""


def layout_faults(page):
    # The charts follow a new width in the frame after it is seen.
    for _ in range(3):
        page.evaluate("new Promise(requestAnimationFrame)")
    return page.evaluate(_FAULTS)


def section(page, title):
    return page.locator("main section").filter(has=page.locator("h2", has_text=title)).first


def rows_of(place):
    lines = place.locator("tbody tr:first-child")
    return lines.evaluate_all("rows => rows.map(it => [...it.cells].map(c => c.textContent))")


def run_of(results, **fields):
    return opbench.load(write_report("run.json", results, **fields))


def comparison_of(before, after):
    return opbench.compare(write_report("a.json", before), write_report("b.json", after))


def history_of(name, steady=0):
    for night in range(12):
        results = [result(name, 10 if night < 6 else 15), *map(result, map(str, range(steady)))]
        write_report(
            f"nights/{night:02}.json", results, f"{night:012}", time=f"2026-01-{night + 10}"
        )
    return read_history(Path("nights"), 0.05, (), print)


def call(operator, us, count, **fields):
    """One call of a recorded model that took 10 ms."""
    shape = {"args": "float32[8, 768]"}
    return result(f"aten.{operator}.default", us, params=shape, count=count, model_us=1e4, **fields)


def ragged_results():
    """The 21 results of `make bench`'s QuantizePerChannel, whose cases form no grid."""
    cases = [
        ({"C": 3, "M": 512, "N": 512}, {"axis": 0}),
        ({"batch": 1, "C": 64, "M": 56, "N": 56}, {"axis": 1}),
        ({"batch": 1, "C": 64, "M": 56, "N": 56}, {"axis": 1, "layout": "channels_last"}),
        ({"batch": 1, "C": 3, "M": 224, "N": 224}, {"axis": 1, "layout": "channels_last"}),
        ({"batch": 256, "C": 256, "M": 3, "N": 3}, {"axis": 0}),
        ({"batch": 256, "C": 256, "M": 3, "N": 3}, {"axis": 1}),
        ({"M": 64, "N": 64}, {"axis": 0}),
    ]
    return [
        result(
            "Quantize",
            math.prod(sizes.values()) / speed,
            variant,
            sizes | others,
            inputs={"x": {"shape": [*sizes.values()]}, "scales": {"shape": [3]}},
            ran={"isa": "avx2"} if variant == "optimized" else {},
        )
        for sizes, others in cases
        for variant, speed in (("reference", 300), ("optimized", 9000), ("torch", 200))
    ]


def judged_comparison():
    """Every time is the same. Memory and compilation differ in the rows that are named for it."""
    names = ["grew", "shrank", "unsure", "breaks", *(f"plain{number}" for number in range(11))]
    event = {"file": "net.py", "line": 7, "reason": HOSTILE}
    before, after = (
        [
            result(params={"id": name}, compilation={"graphs": 1, "breaks": own, "recompiles": []})
            if name == "breaks"
            else result(params={"id": name})
            for name in names
        ]
        for own in ([], [event])
    )
    comparison = comparison_of(before, after)
    rows = {row.params["id"]: row for row in comparison.rows}
    for name, row in rows.items():
        mib = {"grew": 10, "shrank": 1}.get(name, 2)
        row.add(judge_memory("peak_memory", [2**21], [mib * 2**20], 0.1))
    for name, metric, unit, verdict in (
        ("unsure", "compile_time", "seconds", "inconclusive"),
        ("breaks", "graph_breaks", "count", "slower"),
    ):
        old, new = (2, 2.5) if unit == "seconds" else (0, 1)
        rows[name].add(Judgement(metric=metric, unit=unit, before=old, after=new, verdict=verdict))
    return comparison
