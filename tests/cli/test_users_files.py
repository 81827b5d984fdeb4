"""opbench replaces and hides no file that is not its own."""

from pathlib import Path

import pytest
from commands import FIXTURES, one_variant, write, write_benchmark

from opbench.atomic import require_own, results_target
from opbench.errors import InputError
from opbench.formats.readers import load_any
from opbench.formats.writers import render
from opbench.gate.nightly import NightlyFolder
from opbench.profiling.emitting import config_text, is_as_written
from opbench.runner.record import _require_own_folder
from opbench.suite.recorded import CALLS_FILE
from opbench.suite.sources import hidden_sources


def test_a_suite_is_not_put_above_benchmarks():
    write_benchmark("benchmarks/ops/b.py", one_variant("A", "1"))
    with pytest.raises(InputError, match=r"would hide benchmarks/ops/b\.py"):
        _require_own_folder(Path("benchmarks"))


def test_benchmarks_that_a_folder_hides_are_named():
    hidden = [write_benchmark(it, one_variant("A", "1")) for it in ("build/b.py", "s/ops/b.py")]
    write(f"s/{CALLS_FILE}", "{}")
    assert hidden_sources([Path()]) == hidden
    assert hidden_sources([Path(), *hidden]) == []


def test_results_do_not_replace_a_source_file():
    with pytest.raises(InputError, match=r"will not replace b\.py"):
        results_target(write_benchmark("b.py", ""))


@pytest.mark.parametrize("form", ["json", "html", "markdown"])
def test_its_own_files_are_known_again(form):
    comparison = load_any(next(FIXTURES.rglob("comparison*.json")))
    own = write("own", render(comparison, form))
    require_own(own)
    with pytest.raises(InputError):
        require_own(write("own", "# My notes\n"))


def test_the_nightly_job_leaves_a_users_summary_and_says_so():
    notes, warnings = write("summary.md", "# My notes\n"), []
    NightlyFolder(Path(), warnings.append).summarize("### Pass\n")
    assert notes.read_text() == "# My notes\n" and "summary.md" in warnings[0]


def test_an_emitted_config_is_replaced_only_while_it_is_unedited():
    old, new = (
        config_text("m", {"unmatched": {}, "suite": {"Add": [({"M": m}, 1)]}}) for m in (1, 2)
    )
    assert is_as_written(old, new)
    assert not is_as_written(old.replace("M: 1", "M: 3"), new)
    assert not is_as_written("Add: []\n", new)
