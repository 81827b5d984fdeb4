"""How `make field-quality` lays out its sides and scores a gate. Nothing is downloaded."""

import hashlib
import shutil
from pathlib import Path

import pytest
from commands import REPOSITORY, write

from opbench.report.comparison import Cause, Row

ITSELF = {"name": "t", "project": "my-lib", "keyword": "", "base": "2"}
BACKWARDS = ITSELF | {"head": "1", "cause": {"kind": "python", "words": "parse"}}


@pytest.fixture
def field(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY)
    from quality import field

    return field


def row(name, verdict="same", *why, after_us=1):
    causes = [Cause(kind=kind, text=text) for kind, text in why]
    times = {"before_us": 1, "after_us": after_us}
    return Row(operator="o", name=name, variant="v", verdict=verdict, why=causes, **times)


@pytest.mark.parametrize(
    ("trial", "code", "second", "is_expected"),
    [
        (ITSELF, 0, row("b"), True),
        (ITSELF, 4, row("b"), False),
        (ITSELF, 0, row("another"), False),
        (ITSELF, 0, row("b", "missing", after_us=None), False),
        (BACKWARDS, 0, row("b"), False),
        (BACKWARDS, 1, row("b", "slower", ("python", "in parse")), True),
        (BACKWARDS, 1, row("b", "slower", ("python", "in print")), False),
        (BACKWARDS, 1, row("b", "slower", ("unknown", "parse"), ("python", "parse")), False),
        (BACKWARDS, 1, row("b", "slower"), False),
    ],
)
def test_a_trial_needs_the_exit_code_every_test_and_the_cause(
    field, trial, code, second, is_expected
):
    scored = field.score(field.Trial(**trial), code, [row("a"), second], {"a", "b"})
    assert scored.is_expected == is_expected


def test_both_sides_get_the_same_tests_from_the_pinned_releases(field, tmp_path, monkeypatch):
    monkeypatch.setattr(field, "FOLDER", tmp_path)
    releases = {}
    for version in "12":
        for name in ("lib.py", f"bench/test_{version}.py"):
            write(tmp_path / version / "root" / name, version)
        stem = tmp_path / "downloads" / f"my_lib-{version}"
        archive = Path(shutil.make_archive(str(stem), "gztar", tmp_path / version, "root"))
        releases[version] = hashlib.sha256(archive.read_bytes()).hexdigest()
    project = field.Project(releases=releases, tests="bench", needs=[])
    folder = field.lay_out(field.Trial(**BACKWARDS), project)
    assert [(folder / it / "lib.py").read_text().strip() for it in ("base", "head")] == ["2", "1"]
    assert [it.name for it in folder.glob("head/bench/*")] == ["test_2.py"]
    archive.write_bytes(b"another")
    with pytest.raises(SystemExit, match="not the pinned release"):
        field.lay_out(field.Trial(**BACKWARDS), project)


def test_every_trial_has_pinned_releases_and_a_slowdown_has_a_cause(field):
    listed = field.load_field()
    for trial in listed.trials:
        versions = {trial.base, trial.head, trial.tests_of} - {None}
        assert versions <= listed.projects[trial.project].releases.keys()
        assert bool(trial.head) == bool(trial.cause)
