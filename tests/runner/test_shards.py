import json
from pathlib import Path

import pytest
from commands import FIXTURES, QUICK, assert_holds, opbench, saved, write
from reports import result, write_report

import opbench as api
from opbench.analysis.merge import merge


def shard(number, of=3, suite="s", results=None, **fields):
    shards = {"of": of, "numbers": [number], "suite": suite}
    results = results or [result(f"Op{number}")]
    return write_report(
        f"{number}-{len(list(Path().iterdir()))}.json", results, shards=shards, **fields
    )


def test_shards_cover_the_suite_once_and_keep_variants_together(suite):
    for number in (1, 2):
        opbench("run", "bench", *QUICK, "--shard", f"{number}/2", "-o", f"{number}.json")
    assert [r["params"]["N"] for r in saved("2.json")["results"]] == [1, 1, 3, 3, 5, 5]
    assert opbench("merge", "2.json", "1.json", "-o", "out.json").returncode == 0
    assert saved()["complete"] and len(saved()["results"]) == 12
    assert opbench("run", "bench", "--shard", "7/7", "-o", "empty.json").returncode == 0
    assert opbench("run", "bench", "--shard", "0/2").returncode == 2


def test_a_missing_shard_makes_it_incomplete_until_it_is_added():
    done = opbench("merge", shard(1), shard(3, cpu="B"), "-o", "part.json")
    assert (done.returncode, saved("part.json")["complete"]) == (4, False)
    assert "missing shards: 2/3" in done.stderr
    assert opbench("merge", "part.json", shard(2, complete=False), "-o", "out.json").returncode == 4
    assert opbench("merge", "part.json", shard(2), "-o", "out.json").returncode == 0
    assert {r["operator"]: r["machine"]["cpu"] for r in saved()["results"]} == {
        "Op1": "A",
        "Op2": "A",
        "Op3": "B",
    }
    comparison = api.compare("out.json", write_report("a.json", [result("Op1"), result("Op3")]))
    assert [(row.name, row.verdict) for row in comparison.rows] == [
        ("Op3", "inconclusive"),
        ("Op2", "missing"),
        ("Op1", "same"),
    ]
    assert comparison.exit_code == 4


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"number": 1}, "both hold shard 1"),
        ({"number": 2, "results": [result("Op1", variant="other")]}, "both hold Op1"),
        ({"number": 2, "commit": "b" * 40}, "differ in their commit"),
        ({"number": 2, "of": 4}, "number of shards"),
        ({"number": 2, "suite": "t"}, "selection of cases"),
        ({"number": 2, "method": 2}, "timing method"),
        ({"number": 2, "request": {"options": {"threads": 2}}}, "flags for measuring"),
    ],
)
def test_what_does_not_belong_together_is_refused(other, cause):
    done = opbench("merge", shard(1), shard(**other), "-o", "out.json")
    assert (done.returncode, cause in done.stderr, Path("out.json").exists()) == (2, True, False)


def test_a_sharded_gate_merges_into_one_verdict(suite):
    sides = ["--base", "dir:.", "--head", "dir:.", "--set", "N=1,2", "--threshold", "900%"]
    for number in (1, 2, 3):
        done = opbench("gate", "bench", *sides, "--shard", f"{number}/3", "-o", f"{number}.json")
        assert done.returncode == 0, done.stdout
    assert opbench("merge", "1.json", "2.json", "-o", "part.json").returncode == 4
    assert opbench("merge", "part.json", "3.json", "-o", "out.json").returncode == 0
    assert "Pass: 4 same" in opbench("show", "out.json").stdout


@pytest.mark.parametrize(
    ("fields", "facts", "cause"),
    [
        ({"threshold": 0.5}, {}, "--threshold"),
        ({}, {"cold_cache": True}, "--cold-cache"),
        ({"flags": {"use_jit": True}}, {}, "flags for measuring"),
        ({}, {"variables": {"ATEN_CPU_CAPABILITY": "default"}}, "ATEN_CPU_CAPABILITY"),
    ],
)
def test_gate_shards_that_were_measured_differently_are_refused(fields, facts, cause):
    def part(number, fields, facts):
        side = {"label": "x", "environment": {"cold_cache": False, "variables": {}} | facts}
        usual = {"threshold": 0.05, "flags": {}, "before": side, "after": side, "rows": []}
        shards = {"of": 2, "numbers": [number], "suite": "s"}
        return str(number), api.Comparison(**usual | fields, shards=shards)

    assert merge([part(1, {}, {}), part(2, {}, {})]).shards.numbers == [1, 2]
    with pytest.raises(api.InputError, match=cause):
        merge([part(1, {}, {}), part(2, fields, facts)])


def test_what_the_first_release_said_only_in_words_still_counts():
    stored = saved(FIXTURES / "comparison_v1.json")
    lacking = {
        "obstacles": ["missing shards: 2/2"],
        "shards": {"of": 2, "numbers": [1], "suite": ""},
    }
    cut_short = {"obstacles": ["the gate did not finish"], "rows": []}
    write("1.json", json.dumps(stored | lacking))
    write(
        "2.json", json.dumps(stored | cut_short | {"shards": lacking["shards"] | {"numbers": [2]}})
    )
    opbench("merge", "1.json", "2.json", "-o", "out.json")
    assert (saved()["obstacles"], saved()["shards"]["unfinished"]) == (cut_short["obstacles"], [2])
    broken = result(variant="import", status="error", reason="cannot import b.py: no")
    loaded = api.load(write_report("r.json", [broken, result("Own", variant="import")]))
    assert [each.is_import_failure for each in loaded.results] == [True, False]


def test_a_version_1_comparison_opens_whole():
    file = FIXTURES / "comparison_v1.json"
    assert_holds(json.loads(opbench("show", file, "--format", "json").stdout), saved(file))


def test_resuming_measures_only_what_is_left(suite):
    Path(f"{suite}.interrupt").touch()
    assert (
        opbench("run", "bench", *QUICK, "--group-memory", "1", "-o", "out.json").returncode == 130
    )
    finished = saved()["results"]
    assert 0 < len(finished) <= 6
    Path(f"{suite}.interrupt").unlink()
    suite.write_text("")
    for other_flags in (["--processes", "3"], ["--set", "N=5"]):
        done = opbench("run", "--resume", "out.json", *other_flags)
        assert (done.returncode, saved()["results"]) == (2, finished)
    assert opbench("run", "--resume", "out.json").returncode == 0
    assert saved()["complete"] and len(saved()["results"]) == 12
    assert saved()["results"][: len(finished)] == finished
    assert set(map(int, suite.read_text().split())) == set(range(len(finished) // 2, 6))
