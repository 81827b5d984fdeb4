"""Gates real projects' own benchmark tests: each against itself, and some speed-ups backwards."""

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict
from ruamel.yaml import YAML

from opbench import exit_codes
from opbench.report.comparison import Comparison, Row

FIELD = Path(__file__).with_suffix(".yaml")
FOLDER = Path(__file__).resolve().parents[1] / "build" / "field"

HEADINGS = ("trial", "base, head", "exit code", "tests timed", "right cause", "as expected")
HEADINGS_OF_TIMES = ("gate, s", "plugin on both sides, s")
PEER_FLAGS = {
    "pytest-benchmark": ["--benchmark-enable", "--benchmark-only"],
    "pytest-codspeed": ["--codspeed"],
}


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Project(Entry):
    releases: dict[str, str]  # The SHA-256 of each version's sdist.
    tests: str  # A file or folder in the sdist.
    needs: list[str]  # All that it imports beyond requirements.txt.
    peer: Literal["pytest-benchmark", "pytest-codspeed"] = "pytest-benchmark"
    peer_flags: list[str] = []


class ExpectedCause(Entry):
    kind: str
    words: str  # A row's first cause is right if it has that kind and matches this pattern.


class Trial(Entry):
    name: str
    project: str
    keyword: str  # As pytest's -k.
    base: str
    head: str | None = None  # An older and slower release. Without one, base meets itself.
    tests_of: str | None = None  # The release whose tests both sides run, if not base.
    cause: ExpectedCause | None = None


class Field(Entry):
    projects: dict[str, Project]
    trials: list[Trial]


class Run(NamedTuple):
    exit_code: int
    output: str
    seconds: float


class Score(NamedTuple):
    timed: int  # Of the tests that the plugin runs.
    slower: int
    explained: int  # Of the slower ones.
    is_expected: bool


def load_field() -> Field:
    return Field.model_validate(YAML(typ="safe").load(FIELD))


def pip(*arguments: str | Path) -> None:
    command = [sys.executable, "-m", "pip", *arguments, "--quiet", "--no-deps"]
    subprocess.run(command, check=True, stdout=sys.stderr)


def sdist_of(name: str, version: str, sha256: str) -> Path:
    downloads = FOLDER / "downloads"
    archive = downloads / f"{name.replace('-', '_')}-{version}.tar.gz"
    if not archive.exists():
        # pip runs an sdist's build backend, so it must check the hash first.
        with tempfile.NamedTemporaryFile("w") as pinned:
            print(f"{name}=={version} --hash=sha256:{sha256}", file=pinned, flush=True)
            pip("download", "--no-binary", name, "--dest", downloads, "-r", pinned.name)
    if hashlib.sha256(archive.read_bytes()).hexdigest() != sha256:
        raise SystemExit(f"{archive} is not the pinned release; delete it to download it again")
    return archive


def packages_of(project: Project) -> Path:
    """A folder for each list, so that no project loads another's pytest plugins."""
    key = hashlib.sha256(repr([sys.version, project.needs]).encode()).hexdigest()[:12]
    folder = FOLDER / "packages" / key
    if not (folder / ".finished").exists():
        pip("install", "--upgrade", "--target", folder, *project.needs)
        (folder / ".finished").touch()
    return folder


def lay_out(trial: Trial, project: Project) -> Path:
    """A fresh folder with `base` and `head` in it, which have the same tests."""
    folder = FOLDER / "trials" / trial.name
    shutil.rmtree(folder, ignore_errors=True)
    versions = {"base": trial.base, "head": trial.head, "tests": trial.tests_of}
    for name, given in versions.items():
        version = given or trial.base
        with tarfile.open(sdist_of(trial.project, version, project.releases[version])) as archive:
            archive.extractall(folder / "unpacked", filter="data")
        (root,) = (folder / "unpacked").iterdir()
        root.rename(folder / name)
    tests = folder / "tests" / project.tests
    for own in (folder / side / project.tests for side in ("base", "head")):
        if tests.is_dir():
            shutil.rmtree(own, ignore_errors=True)
            shutil.copytree(tests, own)
        else:
            shutil.copy(tests, own)
    return folder


def run_module(arguments: list[str], cwd: Path, imports: list[Path], log: Path) -> Run:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, imports))}
    command, started = [sys.executable, "-m", *arguments], time.monotonic()
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    seconds = time.monotonic() - started
    log.write_text(done.stderr + done.stdout)
    return Run(done.returncode, done.stdout, seconds)


def run_peer(trial: Trial, project: Project, side: Path, packages: Path) -> Run:
    flags = [*PEER_FLAGS[project.peer], *project.peer_flags, "-rp", "--color=no"]
    log = side.with_suffix(".log")
    arguments = ["pytest", project.tests, "-k", trial.keyword, *flags]
    run = run_module(arguments, side, [side / "src", side, packages], log)
    if run.exit_code:
        raise SystemExit(f"{project.peer} failed on {trial.name}; see {log}")
    return run


def run_gate(trial: Trial, project: Project, folder: Path, packages: Path) -> Run:
    """Like the plugin, the gate imports the sources, so neither time includes a build."""
    sides = ["--base=dir:base", "--head=dir:head", "--no-build", "--output=comparison.json"]
    arguments = ["opbench", "gate", "--pytest", project.tests, "-k", trial.keyword, *sides]
    return run_module(arguments, folder, [packages], folder / "gate.log")


def passed_in(peer: Run) -> set[str]:
    return set(re.findall(r"^PASSED (.+)$", peer.output, re.MULTILINE))


def score(trial: Trial, exit_code: int, rows: list[Row], tests: set[str]) -> Score:
    timed = tests & {row.name for row in rows if row.before_us and row.after_us}
    slower = [row for row in rows if row.verdict == "slower"]
    explained = [row for row in slower if has_cause(row, trial.cause)]
    expected_code = exit_codes.REGRESSION if trial.head else exit_codes.OK
    is_whole = bool(tests) and timed == tests and explained == slower
    return Score(len(timed), len(slower), len(explained), is_whole and exit_code == expected_code)


def has_cause(row: Row, expected: ExpectedCause | None) -> bool:
    if not (expected and row.why):
        return False
    return row.why[0].kind == expected.kind and bool(re.search(expected.words, row.why[0].text))


def try_out(trial: Trial, project: Project) -> bool:
    """Prints the trial's row, and returns whether the gate did what it should."""
    folder, packages = lay_out(trial, project), packages_of(project)
    # The first import compiles bytecode, which would burden only whichever tool came first.
    run_module(["compileall", "-q", "base", "head"], folder, [], folder / "compile.log")
    peers = [run_peer(trial, project, folder / side, packages) for side in ("base", "head")]
    gate = run_gate(trial, project, folder, packages)
    saved = folder / "comparison.json"
    rows = Comparison.model_validate_json(saved.read_text()).rows if saved.exists() else []
    tests = passed_in(peers[0]) | passed_in(peers[1])
    scored = score(trial, gate.exit_code, rows, tests)
    print_row(
        trial.name,
        f"{trial.base}, {trial.head or 'itself'}",
        str(gate.exit_code),
        f"{scored.timed} of {len(tests)}",
        f"{scored.explained} of {scored.slower}" if trial.head else "-",
        "yes" if scored.is_expected else "no",
        f"{gate.seconds:.0f}",
        f"{sum(peer.seconds for peer in peers):.0f} ({project.peer})",
    )
    return scored.is_expected


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    field = load_field()
    names = [trial.name for trial in field.trials]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME")
    only = parser.parse_args().only
    print_row(*HEADINGS, *HEADINGS_OF_TIMES)
    print_row(*["---"] * len(HEADINGS), *["--:"] * len(HEADINGS_OF_TIMES))
    chosen = [trial for trial in field.trials if trial.name in only]
    missed = [trial.name for trial in chosen if not try_out(trial, field.projects[trial.project])]
    if missed:
        sys.exit(f"Not as expected: {', '.join(missed)}. Each has a gate.log in {FOLDER}/trials.")


if __name__ == "__main__":
    main()
