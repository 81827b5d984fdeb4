"""The pytest plugin that collects the tests, and runs each one when it is asked for."""

import gc
import inspect
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from ....suite.benchmark import Benchmark, Skip
from ....suite.catalogue import ListedCase, Source
from ....suite.filters import DEFAULT_TAG, Filter
from ... import hygiene
from ...paths import is_within
from ...protocol import LeaveTest, ListedTests, Loaded, Pause, TestOutcome
from . import outcomes, stand_in
from .fixture import BenchmarkFixture, group_of


class Tests:
    def __init__(self, adopt: Callable[[type[Benchmark]], None], pause: Pause) -> None:
        self._adopt, self._pause = adopt, pause
        self._items: dict[str, pytest.Item] = {}
        self._broken: dict[str, str] = {}
        self._skipped: dict[str, str] = {}
        self._fixture: BenchmarkFixture | None = None
        self._has_collected = self._was_measured = False

    def serve(self, source: Source, side_root: str | None) -> None:
        """Runs pytest, which stays paused in its loop over the tests until they are ended."""
        arguments = [*stand_in.ARGUMENTS, "--continue-on-collection-errors"]
        arguments += source.arguments
        if side_root:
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
        cases = list(map(_as_case, self._items.values()))
        tags: dict[str, list[str]] = {}
        for case in cases:
            tags.setdefault(case["operator"], [DEFAULT_TAG]).extend(case["tags"])
        kept = [
            case
            for case in cases
            if keep.keeps_operator(case["operator"])
            and keep.keeps_tags([DEFAULT_TAG, *case["tags"]])
        ]
        return {"cases": kept, "tags": tags, "broken": self._broken, "skipped": self._skipped}

    def run(self, node_id: str) -> TestOutcome:
        if (item := self._items.get(node_id)) is None:
            for collector, reason in self._skipped.items():
                if node_id.startswith(collector):
                    raise Skip(reason)
            raise LookupError("pytest made other ids in this process; give the test fixed ones")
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

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._root = session.config.rootpath

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        gc.enable()
        gc.freeze()  # What imports made never needs collecting, and scanning it is slow.
        self._items = {
            item.nodeid: item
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


def _has_fixture(item: pytest.Item) -> bool:
    return "benchmark" in getattr(item, "fixturenames", ())


def _is_timed_whole(item: pytest.Item) -> bool:
    """To pytest-codspeed, a bare marker means that. With options, it is pytest-benchmark's."""
    marker = item.get_closest_marker("benchmark")
    return marker is not None and not marker.kwargs and not _has_fixture(item)


def _keep_only_the_fixtures_of(session: Any, item: pytest.Item | None) -> None:
    """pytest expects to know the next test in advance, and has no public way to change it."""
    with suppress(Exception):  # A fault in an earlier test's fixture is not this one's.
        session._setupstate.teardown_exact(item)


def _may_hold_benchmarks(file: str) -> bool:
    """A file of ordinary tests is not run, so it need not import either."""
    with suppress(OSError), open(file, "rb") as stream:
        return b"benchmark" in stream.read()
    return True


def _as_case(item: pytest.Item) -> ListedCase:
    spec, group = getattr(item, "callspec", None), group_of(item)
    return {
        "operator": item.nodeid.removesuffix(f"[{spec.id}]") if spec else item.nodeid,
        "name": item.nodeid,
        "params": {"id": spec.id} if spec else {},
        "tags": [group] if group else [],
        "direction": "forward",
        "arguments": {},
        "can_run": True,
        "code": [],
    }
