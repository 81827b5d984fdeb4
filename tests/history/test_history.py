import json
from pathlib import Path

import pytest
from commands import opbench, write
from reports import result, write_report

from opbench.formats.writers import render
from opbench.history import summaries
from opbench.history.trends import read_history


@pytest.fixture
def nights():
    """Machine A slows down on night 10. B is always twice as slow. Names do not give the order."""
    for night in range(20):
        when = {"commit": f"{night:012}", "time": f"2026-02-{night + 1:02}T03:00:00+00:00"}
        results = [result("Op", 10 if night < 10 else 12), result("Steady")]
        write_report(f"nights/a{99 - night}.json", results, **when)
        write_report(f"nights/b{night}.json", [result("Op", 20)], cpu="B", **when)
    write_report("nights/old_method.json", [result("Op", 1)], method=0)
    write("nights/accepted.json", '{"format": "opbench-baseline"}')
    return Path("nights")


def test_it_names_the_commits_and_keeps_machines_and_methods_apart(nights):
    write(nights / "damaged.json", '{"format": "opbench-re')
    done = opbench("history", nights)
    assert (
        done.returncode == 0 and "skipped nights/damaged.json: the JSON is truncated" in done.stderr
    )
    words = " ".join(done.stdout.split())
    assert "between 2026-02-10 and 2026-02-11, commits 000000000009..000000000010" in words
    assert done.stdout.endswith("4 trends over 41 reports: 1 slowdown; 1 too short to judge\n")
    trends = json.loads(opbench("history", nights, "--operators", "Op", "--format", "json").stdout)[
        "trends"
    ]
    assert {each["machine"]: len(each["us"]) for each in trends} == {
        "A, method 0": 1,
        "A, method 1": 20,
        "B, method 1": 20,
    }


def test_the_cache_spares_reading_and_can_always_be_rebuilt(nights, monkeypatch):
    def read():
        return read_history(nights, 0.05, (), print)

    first = read()
    with monkeypatch.context() as patch:
        patch.delattr(summaries, "load_any")
        assert read() == first
    cache = nights / summaries.CACHE_FILE
    for damage in ("", "[1]", cache.read_text().replace('"series": [0', '"series": [99')):
        cache.write_text(damage)
        assert read() == first
    write_report(
        nights / "a80.json", [result("Op", status="wrong", reason="off")], time="2026-03-01"
    )
    assert [each.failure for each in read().trends if each.failure] == ["wrong: off"]


def test_a_folder_without_reports_is_an_error():
    assert [opbench("history", folder).returncode for folder in (".", "missing")] == [2, 2]


def test_reports_without_times_go_by_number_or_are_named(nights):
    for night in range(12):
        write_report(f"untimed/night-{night}.json", [result(us=10 if night < 8 else 12)], time=None)
    words = " ".join(opbench("history", "untimed").stdout.split())
    assert "between night-7.json and night-8.json" in words
    write_report(nights / "z.json", [result()], time=None, environment={"machines": [1]})
    done = opbench("history", nights)
    assert (
        "z.json: unlike the others, it has no time" in done.stderr and "1 slowdown" in done.stdout
    )


def test_a_removed_case_stops_failing_and_a_short_history_is_not_called_unchanged():
    write_report("nights/1.json", [result("Gone", status="error"), result()], time="2026-01-01")
    write_report("nights/2.json", [result(us=30)], time="2026-01-02")
    assert opbench("history", "nights").stdout.endswith(
        "reports: too few to judge, which takes 6\n"
    )


def test_it_follows_peak_memory_as_it_follows_time():
    for night in range(12):
        when = {"commit": f"{night:012}", "time": f"2026-02-{night + 1:02}T03:00:00+00:00"}
        peaks = {"Grows": 2**20 * (1 + (night >= 6)), "Tiny": 100 * (1 + (night >= 6))}
        write_report(f"n/{night}.json", [result(k, peak_bytes=v) for k, v in peaks.items()], **when)
    history = read_history(Path("n"), 0.05, (), print)
    ((trend, change),) = history.changes()
    assert (trend.operator, trend.changes, change.after_bytes) == ("Grows", [], 2**21)
    for form in ("table", "markdown", "html"):
        assert "2.00x the peak memory" in " ".join(render(history, form).split())
