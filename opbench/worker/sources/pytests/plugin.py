"""The pytest plugin that collects the tests, and runs each one when it is asked for."""

import gc
import inspect
import os
import reprlib
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from itertools import starmap
from types import FunctionType
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from ....suite.benchmark import Benchmark, Skip
from ....suite.catalogue import ListedCase, Source
from ....suite.filters import DEFAULT_TAG, Filter
from ... import hygiene
from ...collector import collector
from ...paths import is_within
from ...protocol import Imports, LeaveTest, ListedTests, Loaded, Pause, TestOutcome
from . import outcomes, stand_in
from .fixture import BenchmarkFixture, group_of

_NAMES = ("benchmark", "codspeed_benchmark")  # Both the fixtures and the markers.
# These plugins would replace what `--last-failed` and its like remember of the user's own runs.
_CACHE_WRITERS = ("lfplugin", "nfplugin", "stepwise", "stepwiseplugin")


class Tests:
    def __init__(self, adopt: Callable[[type[Benchmark]], None], pause: Pause) -> None:
        self._adopt, self._pause = adopt, pause
        self._items: dict[str, pytest.Item] = {}
        self._broken: dict[str, str] = {}
        self._skipped: dict[str, str] = {}
        self._fixture: BenchmarkFixture | None = None
        self._folders: list[str] = []  # The sides of a gate, which an id must not tell apart.
        self._deselected = 0
        self._has_collected = self._was_measured = False

    def serve(self, source: Source, imports: Imports) -> None:
        """Runs pytest, which stays paused in its loop over the tests until they are ended."""
        arguments = [*stand_in.ARGUMENTS, "--continue-on-collection-errors"]
        arguments += source.arguments
        if side_root := imports["root"]:
            roots = [side_root, *imports["foreign"]]
            self._folders = sorted({*roots, *map(_escaped, roots)}, key=len, reverse=True)
            # A side's tests may be found in its built copy, and not at the path that was given.
            os.environ["PY_IGNORE_IMPORTMISMATCH"] = "1"
            if outside := [it for it in source.paths if not is_within(it, side_root)]:
                # Otherwise their ids would depend on where the side lies.
                folders = [it if os.path.isdir(it) else os.path.dirname(it) for it in outside]
                arguments.append(f"--rootdir={os.path.commonpath(folders)}")
        sys.path.append(os.getcwd())
        gc.disable()  # Importing torch is a fifth quicker without it.
        pytest.main([*arguments, "--", *source.paths], [stand_in.StandIn(), self])
        if not self._has_collected:
            sys.stderr.flush()
            os._exit(1)  # The controller then shows what pytest printed, which names the cause.

    def listed(self, keep: Filter) -> ListedTests:
        cases = list(starmap(_as_case, self._items.items()))
        tags: dict[str, list[str]] = {}
        for case in cases:
            tags.setdefault(case["operator"], [DEFAULT_TAG]).extend(case["tags"])
        kept = [
            case
            for case in cases
            if keep.keeps_operator(case["operator"])
            and keep.keeps_tags([DEFAULT_TAG, *case["tags"]])
        ]
        return {
            "cases": kept,
            "tags": tags,
            "broken": self._broken,
            "skipped": self._skipped,
            "deselected": self._deselected,
        }

    def run(self, node_id: str, fingerprint: int | None) -> TestOutcome:
        if (item := self._items.get(node_id)) is None:
            for file, reason in self._skipped.items():
                if node_id.startswith(file):
                    raise Skip(reason)
            raise LookupError("pytest made other ids in this process; give the test fixed ones")
        if _fingerprint_of(item) != fingerprint:
            test = node_id.partition("[")[0]
            others = (it for name, it in self._items.items() if name.partition("[")[0] == test)
            item = next((it for it in others if _fingerprint_of(it) == fingerprint), item)
        self._fixture, self._was_measured = None, False
        _keep_only_the_fixtures_of(item.session, item)
        hygiene.seed_everything()  # Both sides of a gate then make the same inputs.
        # With the parent as what comes next, the fixtures of its module and class stay alive.
        reports = runtestprotocol(item, log=False, nextitem=item.parent)  # type: ignore[arg-type]
        return outcomes.outcome_of(reports, self._fixture, self._was_measured)

    @pytest.fixture
    def benchmark(self, request: pytest.FixtureRequest) -> BenchmarkFixture:
        self._fixture = BenchmarkFixture(request.node, self._measure)
        return self._fixture

    @pytest.fixture
    def codspeed_benchmark(self, benchmark: BenchmarkFixture) -> BenchmarkFixture:
        return benchmark

    @pytest.fixture
    def benchmark_weave(self, benchmark: BenchmarkFixture) -> Callable[..., object]:
        return benchmark.weave

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            self._skipped[report.nodeid] = outcomes.reason_in(report)
        elif report.failed:
            file = str(self._root / report.nodeid.partition("::")[0])
            if _may_hold_benchmarks(file):
                self._broken[file] = outcomes.reason_in(report)

    @pytest.hookimpl(trylast=True)
    def pytest_make_parametrize_id(self, val: object) -> str | None:
        """Pytest numbers a long string, which a path may be on only one side."""
        text = os.fsdecode(val) if isinstance(val, str | bytes) else ""
        shortened = self._without_folders(text)
        return _escaped(shortened) if shortened != text else None

    def _without_folders(self, text: str) -> str:
        return reduce(lambda rest, folder: rest.replace(folder, "."), self._folders, text)

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self._deselected += sum(_has_fixture(item) or _is_timed_whole(item) for item in items)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._root = session.config.rootpath

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        gc.enable()
        collector.freeze()
        for name in _CACHE_WRITERS:
            session.config.pluginmanager.set_blocked(name)
        self._items = {
            self._without_folders(item.nodeid): item
            for item in session.items
            if _has_fixture(item) or _is_timed_whole(item)
        }
        self._has_collected = True
        self._pause(Loaded(operators=[], listing={}, configs=None))
        _keep_only_the_fixtures_of(session, None)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if not _is_timed_whole(pyfuncitem):
            return None
        self._fixture = BenchmarkFixture(pyfuncitem, self._measure)
        wanted = inspect.signature(pyfuncitem.obj).parameters
        self._fixture(
            pyfuncitem.obj, **{k: v for k, v in pyfuncitem.funcargs.items() if k in wanted}
        )
        return True

    def _measure(self, benchmark: type[Benchmark]) -> list[float]:
        self._adopt(benchmark)
        request = self._pause(None)
        if not (isinstance(request, LeaveTest) and request.seconds):
            pytest.skip("it was not timed")
        self._was_measured = True
        return request.seconds


def _escaped(text: str) -> str:
    """As pytest writes it in an id."""
    return text.encode("unicode_escape").decode()


def _has_fixture(item: pytest.Item) -> bool:
    """A test, its fixtures or their helpers may also ask for it only when they run."""
    if any(name in getattr(item, "fixturenames", ()) for name in _NAMES):
        return True
    defined = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    functions = [getattr(item, "function", None), *(own[-1].func for own in defined.values())]
    words = {word for function in functions for word in _words_in(function)}
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    words |= {it for it in parameters if isinstance(it, str)}
    return "getfixturevalue" in words and not words.isdisjoint(_NAMES)


def _words_in(function: Any, depth: int = 2) -> set[str]:
    """Its strings, and those of the globals that it names. Of names, only the method's counts."""
    function = inspect.unwrap(getattr(function, "__func__", function))
    if not inspect.isfunction(function):
        return set()
    words, codes = set(), [function.__code__]
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
        named = [function.__globals__.get(name) for name in code.co_names]
        words |= {it for it in (*code.co_consts, *named) if type(it) is str}
        words |= {"getfixturevalue"}.intersection(code.co_names)
        for helper in named if depth else ():
            words |= _words_in(helper, depth - 1) if type(helper) is FunctionType else set()
    return words


def _is_timed_whole(item: pytest.Item) -> bool:
    """To pytest-codspeed, a marker without the fixture means that."""
    return any(map(item.get_closest_marker, _NAMES)) and not _has_fixture(item)


def _fingerprint_of(item: pytest.Item) -> int:
    spec = getattr(item, "callspec", None)
    return zlib.crc32(
        ascii([reprlib.repr(it) for it in spec.params.values()] if spec else "").encode()
    )


def _keep_only_the_fixtures_of(session: Any, item: pytest.Item | None) -> None:
    """pytest expects to know the next test in advance, and has no public way to change it."""
    with suppress(Exception):  # A fault in an earlier test's fixture is not this one's.
        session._setupstate.teardown_exact(item)


def _may_hold_benchmarks(file: str) -> bool:
    """A file of ordinary tests is not run, so it need not import either."""
    with suppress(OSError), open(file, "rb") as stream:
        return b"benchmark" in stream.read()
    return True


def _as_case(name: str, item: pytest.Item) -> ListedCase:
    group, has_parameters = group_of(item), hasattr(item, "callspec")
    start = item.nodeid.removesuffix(f"[{item.callspec.id}]") if has_parameters else name  # type: ignore[attr-defined]
    return {
        "operator": start,
        "name": name,
        "params": {"id": name[len(start) + 1 : -1]} if has_parameters else {},
        "fingerprint": _fingerprint_of(item),
        "tags": [group] if group else [],
        "direction": "forward",
        "arguments": {},
        "can_run": True,
        "code": [],
    }
