"""Causes and peak memory, from real workers."""

from dataclasses import replace

import pytest
from commands import one_variant, write_benchmark

from opbench.cli.gate import parse_gate_options
from opbench.gate import gate, probing
from opbench.gate.run_gate import GateFiles, run_gate
from opbench.measure.listener import Listener

QUICK, SLOW = "time.sleep(0.0002)", "time.sleep(0.004)"


@pytest.fixture(autouse=True)
def short_passes(monkeypatch):
    short = replace(gate.SCREENING, rounds=6, shortest_group=0, share_for_set_ups=0)
    for name in ("SCREENING", "CLEARING", "CONVICTING"):
        monkeypatch.setattr(gate, name, short)


def gated(cases, listener=None, **flags):
    for index, side in enumerate(("old", "new")):
        classes = (one_variant(name, calls[index]) for name, calls in cases.items())
        write_benchmark(f"{side}/b.py", "import random\n" + "".join(classes))
    options = parse_gate_options("old", "new", ("b.py",), "100%", **flags)
    return run_gate(options, GateFiles(), listener or Listener())


def test_a_probe_that_crashes_or_hangs_costs_only_its_own_clue(monkeypatch):
    monkeypatch.setattr(probing, "_PATIENCE_SECONDS", 1)
    faults = {"Crashes": "os.abort()", "Hangs": "time.sleep(99)"}
    comparison = gated({k: (QUICK, f"sys.gettrace() and {v} or {SLOW}") for k, v in faults.items()})
    assert [(row.verdict, row.why[0].kind) for row in comparison.rows] == [
        ("slower", "threads")
    ] * 2
    assert comparison.exit_code == 1
    assert {result.status for result in comparison.after.results} == {"ok"}


def test_the_search_ends_on_time_and_the_verdicts_stand(monkeypatch):
    class Spoiling(Listener):
        def begin(self, stage, results):
            if stage == "looking for causes":
                write_benchmark("new/b.py", "time.sleep(999)")

    monkeypatch.setattr(probing, "SECONDS", 0.5)
    rows = gated(dict.fromkeys("AB", (QUICK, SLOW)), Spoiling()).rows
    assert [(row.verdict, row.why[0].kind) for row in rows] == [("slower", "unknown")] * 2
    assert all("0.5 s for finding causes" in row.why[0].text for row in rows)


def test_peak_memory_fails_a_gate_only_if_it_grows_much_and_steadily():
    sizes = {
        "Grown": (10**5, 3 * 10**5),
        "Small": (100, 9000),
        "Noisy": ["random.randrange(10**6)"] * 2,
    }
    cases = {
        k: [f"time.sleep(0.002) or bytes({it}) and None" for it in v] for k, v in sizes.items()
    }
    comparison = gated(cases, memory_threshold="10%")
    grown, *others = comparison.rows
    assert (comparison.exit_code, grown.name, grown.is_memory_regression) == (1, "Grown", True)
    assert grown.reason.startswith("peak memory grew from 0.10 MiB to 0.29 MiB")
    assert grown.why[0].kind == "memory"
    assert grown.after_peak_bytes - grown.before_peak_bytes == pytest.approx(2e5, abs=2000)
    assert [(row.verdict, row.why) for row in others] == [("same", [])] * 2
    assert all(row.after_peak_bytes for row in others)


def test_leaks_and_held_memory_fail_a_gate_with_their_line_and_a_full_cache_does_not():
    calls = {
        "Leaks": "kept.append(numpy.ones(512))",
        "Holds": "kept or kept.append(bytearray(2**20))",
        "Caches": "recent.append(bytes(4096))",
    }
    for side in ("old", "new"):
        classes = (
            one_variant(
                name, f"({call if side == 'new' else 0}, time.sleep(0.0002))[1]", "kept.clear()"
            )
            for name, call in calls.items()
        )
        start = "import collections, numpy\nkept, recent = [], collections.deque(maxlen=300)\n"
        write_benchmark(f"{side}/b.py", start + "".join(classes))
    options = parse_gate_options("old", "new", ("b.py",), "100%", memory_threshold="10%")
    rows = {row.name: row for row in run_gate(options, GateFiles(), Listener()).rows}
    grown = {name: [it.metric for it in row.regressions] for name, row in rows.items()}
    assert grown == {"Leaks": ["memory_growth"], "Holds": ["held_memory"], "Caches": []}
    assert rows["Leaks"].regressions[0].after == pytest.approx(4096, rel=0.1)
    assert "b.py:11" in rows["Leaks"].why[0].text and "bytearray" in rows["Holds"].why[0].text
