"""The `benchmark` fixture, with the interface of pytest-benchmark's."""

import inspect
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import pytest

from ....suite.benchmark import Benchmark, Timed
from ....suite.case import given_tolerance
from ....suite.listed import TEST_CLASS, TEST_VARIANT
from ...adapting import Checking, class_with_variants
from ...arrays import ATOMS
from ...holdings import Held
from ...live import Arguments, Live, SharedInputs, variables_of

Function = Callable[..., Any]
# It pauses the test while the class is measured, and returns the samples in seconds.
Measure = Callable[[type[Benchmark]], list[float]]

_REMEDY = (
    "If that is close enough, mark the test with @pytest.mark.opbench(rtol=..., atol=...), or with "
    "@pytest.mark.opbench(check=False) if it may differ. Base's marker counts"
)
_ABOUT_A_TEST = ("name", "fullname", "group", "param", "params", "extra_info")


class Stats:
    def __init__(self, seconds: list[float]) -> None:
        self.data, self.sorted_data = seconds, sorted(seconds)
        self.rounds, self.total = len(seconds), sum(seconds)
        self.min, self.max, self.mean = min(seconds), max(seconds), statistics.fmean(seconds)
        several = seconds if len(seconds) > 1 else seconds * 2
        self.stddev, self.ops = statistics.stdev(several), 1 / self.mean
        self.q1, self.median, self.q3 = statistics.quantiles(several, method="inclusive")
        self.iqr = self.q3 - self.q1
        usual = [it for it in seconds if self.q1 - 1.5 * self.iqr <= it <= self.q3 + 1.5 * self.iqr]
        self.ld15iqr, self.hd15iqr = min(usual), max(usual)
        self.iqr_outliers = len(seconds) - len(usual)
        self.stddev_outliers = sum(abs(it - self.mean) > self.stddev for it in seconds)
        self.outliers = f"{self.stddev_outliers};{self.iqr_outliers}"

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.endswith("data")}


class Measured:
    """`benchmark.stats`, which tests read as `["mean"]`, `.stats.mean` or `.name`."""

    iterations, has_error = 1, False  # Each sample is already the time of one call.

    def __init__(self, fixture: "BenchmarkFixture", stats: Stats) -> None:
        self.fixture, self.stats = fixture, stats
        self.options: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self.fixture if name in _ABOUT_A_TEST else vars(self).get("stats"), name)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def get(self, name: str, default: object = None) -> Any:
        return getattr(self, name, default)

    def as_dict(self, include_data: bool = True, flat: bool = False) -> dict[str, Any]:
        stats = self.stats.as_dict() | {"iterations": self.iterations}
        stats |= {"data": self.stats.data} if include_data else {}
        about = {name: self[name] for name in (*_ABOUT_A_TEST, "options")}
        return about | (stats if flat else {"stats": stats})


class BenchmarkFixture:
    enabled, disabled, skipped, has_error = True, False, False, False

    def __init__(self, item: pytest.Item, measure: Measure) -> None:
        self._measure, self._is_used = measure, False
        self._marker = item.get_closest_marker("opbench")
        self._test_module = getattr(getattr(item, "module", None), "__name__", None)
        self.name, self.fullname, self.group = item.name, item.nodeid, group_of(item)
        spec = getattr(item, "callspec", None)
        self.param: str | None = spec.id if spec else None
        self.params: dict[str, Any] | None = spec.params if spec else None
        self.extra_info: dict[str, Any] = {}
        self.stats: Measured | None = None

    def __call__(self, function: Function, /, *args: Any, **kwargs: Any) -> Any:
        arguments = Arguments(function, args, kwargs)
        # A library's globals are its own state, and not the test's inputs.
        is_the_tests = getattr(function, "__module__", None) == self._test_module
        variables = variables_of(function, is_the_tests)
        if not is_the_tests and inspect.isfunction(function) and not function.__closure__:
            # So are its default settings, and a change to one must not excuse another output.
            variables = (it for it in variables if not isinstance(it.value, ATOMS))
        shared = SharedInputs([*arguments.held, *variables]).save()
        return self._run(lambda: Timed(arguments.bound_to(function)), shared)

    def pedantic(
        self,
        target: Function,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        setup: Function | None = None,
        teardown: Function | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        """The sampler decides how many calls to make, so the three counts are not used."""
        if setup is None and teardown is None:
            return self(target, *args, **(kwargs or {}))
        each = _EachRound(target, args, kwargs or {}, setup, teardown)
        try:
            return self._run(
                lambda: Timed(each.call, reset=each.reset),
                SharedInputs([]),
                _opbench_arguments=each.arguments,
            )
        finally:
            each.tear_down()

    def weave(self, *_: object, **__: object) -> NoReturn:
        pytest.skip("opbench does not support benchmark.weave")

    patch = weave

    def _run(self, make: Callable[[], Timed], shared: SharedInputs, **members: object) -> Any:
        if self._is_used:
            raise RuntimeError("a test can use the benchmark fixture only once")
        self._is_used = True
        _call(make())  # If it raises, the test sees that, as it would under pytest.
        checking, is_checked = _checking_of(self._marker)
        members = members if is_checked else {}
        makers = {
            TEST_VARIANT: lambda _: make() if is_checked else replace(make(), result=_nothing)
        }
        benchmark = class_with_variants(
            TEST_CLASS, Live, makers, checking, _shared=shared, **members
        )
        seconds = self._measure(benchmark)
        self.stats = Measured(self, Stats([max(each, 1e-12) for each in seconds]))
        return _call(make())


def _checking_of(marker: pytest.Mark | None) -> tuple[Checking, bool]:
    given = dict(marker.kwargs) if marker else {}
    is_checked, rtol, atol = (
        given.pop("check", True),
        given.pop("rtol", None),
        given.pop("atol", None),
    )
    if given or (marker and marker.args):
        raise TypeError("the opbench marker takes only rtol=, atol= and check=")
    return Checking(given_tolerance(rtol, atol), _REMEDY, trusts_the_first=False), bool(is_checked)


def _nothing() -> None:
    return None


def _call(timed: Timed) -> Any:
    if timed.reset:
        timed.reset()
    return timed.call()


class _EachRound:
    """Runs `setup` before every call, and `teardown` after it, both untimed."""

    def __init__(
        self,
        target: Function,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        setup: Function | None,
        teardown: Function | None,
    ) -> None:
        self._target, self._setup, self._teardown = target, setup, teardown
        self._given = self._args, self._kwargs = args, kwargs
        self._is_ready = self._was_called = False

    def call(self) -> Any:
        self._was_called = True
        return self._target(*self._args, **self._kwargs)

    def arguments(self) -> list[Held]:
        return Arguments(self._target, self._args, self._kwargs).held

    def reset(self) -> None:
        self.tear_down()
        if not self._is_ready:
            made = self._set_up()
            if made and any(self._given):
                raise TypeError("give args and kwargs, or a setup that returns them, but not both")
            self._args, self._kwargs = made or self._given
            self._is_ready = True

    def _set_up(self) -> Any:
        """pytest-codspeed gives it the arguments, and pytest-benchmark gives it none."""
        if self._setup is None:
            return None
        try:
            inspect.signature(self._setup).bind()
        except TypeError:
            return self._setup(*self._given[0], **self._given[1])
        except ValueError:  # A built-in function may have no signature.
            pass
        return self._setup()

    def tear_down(self) -> None:
        if self._was_called:
            self._is_ready = self._was_called = False
            if self._teardown:
                self._teardown(*self._args, **self._kwargs)


def group_of(item: pytest.Item) -> str | None:
    marker = item.get_closest_marker("benchmark")
    group = marker.kwargs.get("group") if marker else None
    return None if group is None else str(group)
