"""Judges a variant's output, or its gradients, against the expected ones."""

from typing import Any, NamedTuple

from ..suite.benchmark import Benchmark
from .outputs import Incomparable, assert_matches, snapshot


class Expected(NamedTuple):
    output: Any = None
    variant: str = ""
    is_for_compiled: bool = False
    is_random: bool = False  # compiled code draws other numbers from the same seed


def verdict_on(
    expected: Expected, instance: Benchmark, variant: str, direction: str, actual: Any
) -> tuple[str, str | None]:
    """The result's `check` and its reason."""
    if actual is None or expected.output is None:
        return "unchecked", f"{variant if actual is None else expected.variant} returned None"
    try:
        if not hasattr(instance, "check"):
            where = "output" if direction == "forward" else "gradient"
            assert_matches(actual, expected.output, where, expected.is_for_compiled)
        else:
            pairs = [(actual, expected.output)]
            for ours, theirs in pairs if direction == "forward" else zip(*pairs[0], strict=True):
                verdict = instance.check(variant, ours, snapshot(theirs))
                if verdict is not None and not verdict:
                    raise AssertionError("check() returned False")
    except Incomparable as reason:
        return "unchecked", str(reason)
    except AssertionError as difference:
        if expected.is_random:
            return "unchecked", "it draws random numbers, or does not repeat itself"
        return "failed", " ".join(str(difference).split())[:600] or "check() failed"
    return "passed", None


def repeats(again: Any, first: Any) -> bool:
    try:
        assert_matches(again, first)
    except (AssertionError, Incomparable) as fault:
        return isinstance(fault, Incomparable)
    return True
