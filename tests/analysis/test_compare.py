import csv
import io
import itertools
import json
import re
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import FIXTURES
from commands import opbench as command

import opbench
from opbench.analysis.best_samples import expected_best
from opbench.analysis.stability import instability
from opbench.formats.writers import render
from opbench.report.model import Result


def result(name, us=10.0, rng=None, processes=3, count=40, **fields):
    rng = rng or np.random.default_rng(0)
    samples = [
        {"calls": 1, "us": list(us * rng.lognormal(0, 0.012) * (1 + rng.exponential(0.3, count)))}
        for _ in range(processes if fields.get("status", "ok") == "ok" else 0)
    ]
    return Result(**{"operator": name, "name": name, "variant": "v", "samples": samples, **fields})


def report(*results, **fields):
    return opbench.Report(results=list(results), **fields)


def judged(before, after, **options):
    comparison = opbench.compare(before, after, **options)
    return comparison.exit_code, [(row.name, row.verdict) for row in comparison.rows]


def suite(seed, factor=1.0, **options):
    rng = np.random.default_rng(seed)
    return report(*(result(f"c{i}", 10 * factor, rng, **options) for i in range(1000)))


def test_error_rates_on_synthetic_samples():
    identical = opbench.compare(suite(1), suite(2))
    assert identical.counts()["same"] >= 980
    assert identical.counts()["slower"] + identical.counts()["faster"] == 0
    assert sum(row.low <= 1 <= row.high for row in identical.rows) >= 950
    assert opbench.compare(suite(1), suite(3, 1.2)).counts()["slower"] >= 950


def test_the_side_with_more_samples_gains_nothing():
    comparison = opbench.compare(suite(1, count=200, processes=6), suite(2, count=3))
    assert comparison.geometric_mean == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("draws", [1, 2, 4, 5])
def test_expected_best_is_exact(draws):
    times = [3, 1, 4, 1.5, 9]
    exact = statistics.mean(map(min, itertools.combinations(times, draws)))
    assert expected_best(times, draws) == pytest.approx(exact)


def test_a_loss_fails_whatever_the_gains():
    before = report(result("big"), result("small"), result("gone"))
    after = report(result("big", 1), result("small", 15), result("added"))
    assert judged(before, after) == (
        1,
        [("small", "slower"), ("gone", "missing"), ("big", "faster"), ("added", "new")],
    )
    comparison = opbench.compare(before, after)
    assert comparison.geometric_mean == pytest.approx(0.15**0.5)
    assert list(comparison.to_frame()["ratio"][:1]) == [pytest.approx(1.5)]


A, B = result("a"), result("b")
SHAPED = {"x": {"dtype": "float32", "shape": [4]}}


@pytest.mark.parametrize(
    ("before", "after", "options", "code"),
    [
        (report(A, B), report(A), {}, 0),
        (report(A, B), report(A), {"strict": True}, 4),
        (report(A), report(A, B), {"strict": True}, 0),
        (report(A), report(B), {}, 4),
        (report(), report(), {}, 4),
        (report(A), report(result("a", threads=2)), {}, 4),
        (report(A, B), report(A, result("b", status="skipped")), {}, 0),
        (report(A, B), report(result("a", 20), result("b", status="wrong")), {}, 3),
        (report(A, result("b", status="error")), report(A, B), {}, 0),
        (report(A), report(A, complete=False), {}, 4),
        (report(A), report(result("a", 20), complete=False), {}, 1),
        (report(A), report(result("a", 20, processes=1)), {}, 4),
        (report(A), report(result("a", 20), method=2), {}, 4),
        (report(A, environment={"cpu": "x"}), report(A, environment={"cpu": "y"}), {}, 4),
        (report(A), report(result("a", 20), method=2), {"force": True}, 1),
        (report(A), report(result("a", 20)), {"threshold": "150%"}, 0),
        (report(result("a", threshold=1.5)), report(result("a", 20)), {}, 0),
        (report(A), report(result("a", 20, threshold=1.5)), {}, 1),
        (report(result("a", inputs=SHAPED)), report(result("a", inputs={})), {}, 4),
        (report(result("a", inputs=SHAPED)), report(result("a", inputs={"y": SHAPED["x"]})), {}, 0),
        (
            report(result("a", params={"M": 1, "N": 2})),
            report(result("a", params={"N": 2, "M": 1})),
            {},
            0,
        ),
    ],
)
def test_exit_codes(before, after, options, code):
    assert judged(before, after, **options)[0] == code


def test_a_repeated_result_is_refused():
    with pytest.raises(opbench.InputError, match=r"after: a \[v\] appears twice"):
        opbench.compare(report(A), report(A, A))


def test_two_variants_of_one_report():
    stored = FIXTURES / "report_v1.json"
    assert judged(stored, None, variants="torch,optimized") == (
        0,
        [("Pool_size(3,3)_cpu", "faster")],
    )
    assert command("compare", stored, "--variants", "optimized,torch").returncode == 1
    assert "did you mean 'torch'" in command("compare", stored, "--variants", "trch,torch").stderr


def test_formats_from_the_command_line():
    for name, us, torch in (("before", 10, "2.13"), ("after", 20, "2.14")):
        stored = report(result("a|b", us), B, environment={"versions": {"torch": torch}})
        Path(f"{name}.json").write_text(render(stored, "json"))

    def printed(*flags):
        done = command("compare", "before.json", "after.json", *flags)
        assert done.returncode == 1
        return done.stdout

    assert re.fullmatch(r"a\|b .* us +2.0x slower .*SLOWER +\[1\]", printed().splitlines()[3])
    assert "Differs in versions.torch: 2.13 -> 2.14\n" in printed()
    assert printed("--format=markdown").startswith("### Regression: 1 slower, 1 same\n")
    assert "#### a\\|b\n" in printed("--format=markdown")
    assert next(csv.DictReader(io.StringIO(printed("--format=csv"))))["verdict"] == "slower"
    data = json.loads(printed("--format=json", "-o", "kept.json"))
    assert data == json.loads(Path("kept.json").read_text())
    assert (data["format"], data["version"]) == ("opbench-comparison", 1)
    assert data["rows"][0].keys() >= {
        *("operator", "name", "params", "variant", "direction", "mode", "threads"),
        *("before_us", "after_us", "ratio", "low", "high", "reason", "verdict"),
    }
    assert command("compare", "before.json", "after.json", "-o", "after.json").returncode == 2


def test_comparing_imports_no_torch():
    program = "import opbench, sys; opbench.compare(*sys.argv[1:]); print('torch' in sys.modules)"
    stored = FIXTURES / "report_v1.json"
    assert subprocess.check_output([sys.executable, "-c", program, stored, stored]) == b"False\n"


def test_two_gpus_are_not_compared_silently():
    before, after = (report(result("a", ran={"gpu": name})) for name in ("A100", "H100"))
    comparison = opbench.compare(before, after)
    assert comparison.exit_code == 4 and "GPU differs: A100 and H100" in comparison.obstacles[0]


def test_a_result_with_its_own_method_is_set_apart_alone():
    comparison = opbench.compare(report(A, B), report(result("a", 20, method=2), B))
    assert (comparison.exit_code, [row.verdict for row in comparison.rows]) == (
        0,
        ["inconclusive", "same"],
    )
    for name in ("table", "markdown", "html"):
        shown = render(comparison, name)
        assert "No regression found, but 1 undecided" in shown and "Pass: 1" not in shown


def test_an_unstable_result_is_no_headline():
    spiky = [{"calls": 1, "us": [19, 17000, 17000]}] * 3
    starved = [{"calls": 1, "us": [19.0] * 3, "metrics": {"waiting_us": 9, "elapsed_us": 20}}] * 3
    for samples, cause in ((spiky, "median is 894.7x"), (starved, "waited for a CPU 45%")):
        unstable = result("a", variant="optimized", samples=samples, threads=2)
        assert cause in instability(unstable) and "--threads" in instability(unstable)
        page = render(report(result("a", 1700, variant="torch", threads=2), unstable), "html")
        assert (
            "1 unstable</h1>" in page and "faster than torch (" not in page.partition("<main>")[0]
        )
    assert instability(A) is None


def test_unknown_fields_come_only_from_files():
    with pytest.raises(TypeError, match="no field 'peek_bytes'"):
        result("a", peek_bytes=1)
    assert Result.model_validate(A.model_dump() | {"later": 1}).later == 1
