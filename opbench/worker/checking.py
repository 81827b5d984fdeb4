"""Judges a variant's output, or its gradients, against those of a trusted variant."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache
from typing import Any

from ..suite.benchmark import Benchmark
from ..suite.case import CaseSpec
from . import arrays, hygiene
from .altering import alterable
from .holdings import data_of
from .instances import Instances
from .live import Live
from .outputs import Incomparable, assert_matches, snapshot
from .ownership import may_put_back
from .protocol import Checked
from .tolerance import Tolerance

PASSED: Checked = {"check": "passed", "reason": None}

_REMEDY = (
    "If that is close enough, set `tolerance: {rtol: ..., atol: ...}` in its YAML block, "
    "or define check(self, variant, actual, expected)"
)


def failed(reason: str) -> Checked:
    return {"check": "failed", "reason": reason}


def unchecked(reason: str) -> Checked:
    return {"check": "unchecked", "reason": reason}


class Oracle:
    """The eager output of a trusted variant, and what more can be learned by running it again."""

    def __init__(self, instances: Instances, case: CaseSpec, variant: str, mode: str) -> None:
        self.instances, self.case, self.variant = instances, case, variant
        with hygiene.garbage_in_new_memory():
            made = instances.fresh(case, variant)
            inputs = [held.value for held in data_of(made.instance).values()]
            self.tolerance = replace(
                _tolerance_for(inputs, case), rerun=self._rerun, is_reordered=mode != "eager"
            )
            shared = [it for it, may in zip(inputs, may_put_back(inputs), strict=True) if not may]
            before = arrays.digest(shared)
            output = instances.call(made)
        self.changes_shared_memory = arrays.digest(shared) != before
        self.output = snapshot(output)
        self.is_a_view = any(
            arrays.overlap(leaf, value) for _, leaf in arrays.leaves(output) for value in inputs
        )
        self._leaves_on = cache(self._leaves_on_other_floats)
        # Compiled code draws other numbers from the same seed.
        self._is_random = mode != "eager" and (
            made.drew_random_numbers
            or not repeats(instances.call(instances.fresh(case, variant)), self.output)
        )

    def judge(
        self, instance: Benchmark | None, variant: str, actual: Any, expected: Any = ...
    ) -> Checked:
        """The instance's `check` wins. `expected` replaces the trusted variant's first output."""
        expected = self.output if expected is ... else expected
        if actual is None or expected is None:
            return unchecked(f"{variant if actual is None else self.variant} returned None")
        if isinstance(instance, Live):  # It may lie in an input that a rerun puts back.
            actual = snapshot(actual)
        is_forward, has_check = self.case["direction"] == "forward", hasattr(instance, "check")
        try:
            if not has_check:
                assert_matches(
                    actual, expected, self.tolerance, "output" if is_forward else "gradient"
                )
            else:
                pairs = [(actual, expected)] if is_forward else zip(actual, expected, strict=True)
                for ours, theirs in pairs:
                    verdict = instance.check(variant, ours, snapshot(theirs))  # type: ignore[union-attr]
                    if verdict is not None and not verdict:
                        raise AssertionError("check() returned False")
        except Incomparable as reason:
            return unchecked(str(reason))
        except AssertionError as difference:
            if self._is_random:
                return unchecked("it draws random numbers, or does not repeat itself")
            text = " ".join(str(difference).split())[:600] or "check() failed"
            remedy = getattr(instance, "_opbench_remedy", _REMEDY)
            return failed(text if has_check else f"{text.rstrip('.')}. {remedy}")
        return PASSED

    def depends_on(self, names: Collection[str]) -> bool:
        """Whether the output changes with these inputs. It is False if that cannot be told."""
        try:
            with alterable(self.instances, self.case) as subject:
                data = data_of(subject.instance)
                with subject.scrambled(it.value for name, it in data.items() if name in names):
                    output = self._output_on(subject.instance)
        except Exception:  # Such inputs need not be valid.
            return False
        return not repeats(largest_leaf(output), largest_leaf(self.output))

    def _output_on(self, instance: Benchmark) -> Any:
        made = self.instances.make(instance, self.case, self.variant, "eager")
        return snapshot(self.instances.call(made))

    def _rerun(self, path: str, is_widened: bool, jitter: float, seed: int) -> Any:
        return self._leaves_on(is_widened, jitter, seed).get(path)

    def _leaves_on_other_floats(self, is_widened: bool, jitter: float, seed: int) -> dict[str, Any]:
        try:
            with (
                alterable(self.instances, self.case) as subject,
                subject.with_other_floats(is_widened, jitter, seed),
            ):
                return dict(arrays.leaves(self._output_on(subject.instance)))
        except Exception:  # Not every reference runs in float64.
            return {}


def _tolerance_for(inputs: list[Any], case: CaseSpec) -> Tolerance:
    plain = list(filter(arrays.is_plain_array, inputs))
    floats = [each.real.itemsize for each in plain if arrays.is_floating(each)]
    return Tolerance(
        case["tolerance"],
        longest_axis=max((length for each in plain for length in each.shape), default=1),
        largest_size=max(map(arrays.size_of, plain), default=1),
        has_only_narrow_floats=bool(floats) and max(floats) < 8,
    )


def largest_leaf(output: Any) -> Any:
    """The largest array in an output, or all of it if it holds none."""
    found = [leaf for _, leaf in arrays.leaves(output) if arrays.is_plain_array(leaf)]
    return max(found, key=arrays.size_of, default=output)


def repeats(again: Any, first: Any) -> bool:
    try:
        assert_matches(again, first)
    except (AssertionError, Incomparable) as fault:
        return isinstance(fault, Incomparable)
    return True
