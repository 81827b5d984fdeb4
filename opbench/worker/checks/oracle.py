"""Judges a variant's answer, or its gradients, against those of a trusted variant."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

from ...suite.benchmark import Benchmark
from ...suite.case import CaseSpec
from .. import arrays, devices
from ..holdings import data_of, has_parts, is_constant, reachable
from ..instances import Instances, Made
from ..live import Live
from ..ownership import may_put_back
from ..profiler import profiling, self_times
from ..protocol import Caution, Checked, failed, passed, unchecked
from . import ties, weak_inputs
from .altering import alterable
from .answers import Answer, answer_of, arrays_of_setup, largest_leaf
from .outputs import Incomparable, assert_matches, repeats, snapshot
from .tolerance import LARGE, Tolerance

_REMEDY = (
    "If that is close enough, set `tolerance: {rtol: ..., atol: ...}` in its YAML block, "
    "or define check(self, variant, actual, expected)"
)
_REMEDY_FOR_WRITES = (
    "If that is only scratch space, have {} return opbench.Timed(call, result=...), "
    "whose result gives all that counts"
)
_TIES = "its indices differ only among ties"
_QUANTIZED_EPSILON, _TF32_EPSILON = 2.0**-7, 2.0**-10


class Oracle:
    """The eager answer of a trusted variant, and what more can be learned by running it again."""

    def __init__(
        self,
        instances: Instances,
        case: CaseSpec,
        variant: str,
        mode: str,
        is_other_build: bool = False,
    ) -> None:
        self.instances, self.case, self.variant = instances, case, variant
        self._who = "base" if is_other_build else variant
        self._class = instances.classes[case["class_key"]]
        with instances.garbage.in_new_memory():
            made = instances.fresh(case, variant)
            data = {name: held.value for name, held in data_of(made.instance).items()}
            data |= arrays_of_setup(made)
            self._constant = {name for name, value in data.items() if is_constant(value)}
            self._has_inputs = any(map(arrays.is_plain_array, data.values()))
            self._has_constant_inputs = self._has_inputs and all(
                name in self._constant for name, it in data.items() if not has_parts(it)
            )
            tolerance = _tolerance_for(list(data.values()))
            answer = answer_of(instances, made)
        written = [data[name] for name in answer.changed if name in data]
        self.changes_shared_memory = not all(may_put_back(written))
        self.is_a_view = any(
            arrays.overlap(leaf, value)
            for _, leaf in arrays.leaves(answer.output)
            for value in data.values()
        )
        self.answer = answer.only(answer.writes).copied()
        self.tolerance = replace(
            tolerance,
            inner_epsilon=_inner_epsilon(made, is_other_build),
            rerun=self._rerun,
            are_ties=self._are_ties,
            is_reordered=mode != "eager",
            is_other_build=is_other_build,
        )
        self._leaves_on = cache(self._leaves_on_other_floats)
        self._in_tf32, self._uses_tf32 = devices.in_tf32(made.devices), cache(self._runs_in_tf32)
        self._weakness = cache(self._find_weakness)
        self._has_met_ties = False
        # Compiled code draws other numbers from the same seed.
        self._is_random = mode != "eager" and (
            made.drew_random_numbers or not repeats(self.output_again(), self.output)
        )

    @property
    def output(self) -> Any:
        return self.answer.output

    @property
    def accumulates(self) -> bool:
        """Whether it writes to an array that began as a constant, as an optimizer's state does."""
        return bool(self._constant & (self.answer.left.keys() - self.answer.returned))

    def output_again(self) -> Any:
        return self.instances.call(self.instances.fresh(self.case, self.variant))

    def judge_answer(self, instance: Benchmark | None, variant: str, answer: Answer) -> Checked:
        answer = answer.like(self.answer.written)
        if isinstance(instance, Live):  # A rerun puts its inputs back.
            answer = answer.copied()
        if self.output is None and self._comparable_writes(answer, self.answer):
            verdict = passed()
        else:
            verdict = self.judge(instance, variant, answer.output)
        if verdict["check"] != "failed" and (caution := self.side_effect(answer, self.answer)):
            return unchecked(f"it does not write what {self._who} does", caution)
        if verdict["check"] == "passed":
            has_rerun = bool(self._leaves_on.cache_info().currsize)
            has_check = hasattr(instance, "check")
            verdict["warnings"] += filter(None, [self._weakness(has_rerun, has_check and variant)])
        return verdict

    def judge(
        self, instance: Benchmark | None, variant: str, actual: Any, expected: Any = ...
    ) -> Checked:
        """The instance's `check` wins. `expected` replaces the trusted variant's first output."""
        expected = self.output if expected is ... else expected
        if actual is None or expected is None:
            return unchecked(f"{variant if actual is None else self.variant} returned None")
        self._has_met_ties = False
        try:
            self._allowing_tf32(
                partial(self._assert_right, instance, variant, actual, expected), variant
            )
        except Incomparable as reason:
            return unchecked(str(reason))
        except AssertionError as difference:
            if self._is_random:
                return unchecked("it draws random numbers, or does not repeat itself")
            text = " ".join(str(difference).split())[:600] or "check() failed"
            return failed(text if hasattr(instance, "check") else self._with_remedy(text, _REMEDY))
        return passed(_TIES if self._has_met_ties else None)

    def side_effect(self, actual: Answer, expected: Answer) -> Caution | None:
        """A warning, if the trusted variant wrote to an array that now holds other values."""

        def assert_same(name: str, tolerance: Tolerance) -> None:
            for each in self._each_of(tolerance):
                assert_matches(actual.left[name], expected.left[name], each, "", name)

        for name in () if self._is_random else self._comparable_writes(actual, expected):
            try:
                self._allowing_tf32(partial(assert_same, name), self.variant)
            except (AssertionError, Incomparable) as difference:
                # A returned array was judged with the output, and a mere buffer need not be used.
                is_output = name in expected.returned
                if is_output and (name in actual.returned or not self.depends_on([name])):
                    continue
                text = f"{self._who} writes to {name}, and this variant leaves it as it was"
                if name in actual.changed:
                    text = f"it leaves other values than {self._who} does in {difference}"
                remedy = _REMEDY_FOR_WRITES.format(self.variant)
                return {"kind": "side_effects", "text": self._with_remedy(text, remedy)}
        return None

    def depends_on(self, names: Collection[str]) -> bool:
        """Whether the output changes with these inputs, or False if that cannot be told."""
        try:
            with alterable(self.instances, self.case) as subject:
                data = data_of(subject.instance)
                with subject.scrambled(it.value for name, it in data.items() if name in names):
                    output = snapshot(self.instances.call(self._made_on(subject.instance)))
        except Exception:  # Such inputs need not be valid.
            return False
        return not repeats(largest_leaf(output), largest_leaf(self.output))

    def _comparable_writes(self, actual: Answer, expected: Answer) -> list[str]:
        """Live inputs may hold state that was not put back. Those need only be written at all."""
        common = [name for name in expected.writes if name in actual.left]
        if not issubclass(self._class, Live):
            return common
        was = self.answer.before
        return [
            it for it in common if actual.before.get(it) == was.get(it) or it not in actual.changed
        ]

    def _assert_right(
        self, instance: Any, variant: str, actual: Any, expected: Any, tolerance: Tolerance
    ) -> None:
        is_forward = self.case["direction"] == "forward"
        if not hasattr(instance, "check"):
            for each in self._each_of(tolerance):
                assert_matches(actual, expected, each, "output" if is_forward else "gradient")
            return
        pairs = [(actual, expected)] if is_forward else zip(actual, expected, strict=True)
        for ours, theirs in pairs:
            verdict = instance.check(variant, ours, snapshot(theirs))
            if verdict is not None and not verdict:
                raise AssertionError("check() returned False")

    def _allowing_tf32(self, check: Callable[[Tolerance], None], variant: str) -> None:
        try:
            check(self.tolerance)
        except AssertionError:
            if not (self._in_tf32 and any(map(self._uses_tf32, (self.variant, variant)))):
                raise
            epsilon = max(self.tolerance.inner_epsilon, _TF32_EPSILON)
            check(replace(self.tolerance, inner_epsilon=epsilon))

    def _runs_in_tf32(self, variant: str) -> bool:
        """cuDNN's TF32 is on by default, and must not excuse code that has no use for cuDNN."""
        if "matmul" in self._in_tf32:  # Generated kernels follow this setting too.
            return True
        threads: list[Any] = []
        with profiling(threads):
            self.instances.call(self.instances.fresh(self.case, variant))
        return any(kind in name for name in self_times(threads) for kind in self._in_tf32)

    def _each_of(self, tolerance: Tolerance) -> list[Tolerance]:
        own = getattr(self._class, "_opbench_tolerance", None)
        return [replace(tolerance, given=given or own) for given in self.case["tolerances"]]

    def _with_remedy(self, text: str, usual: str) -> str:
        remedy = getattr(self._class, "_opbench_remedy", usual)
        return f"{text.rstrip('.')}. {remedy}" if remedy else text

    def _find_weakness(self, has_rerun: bool, checked_variant: str | bool) -> Caution | None:
        """A constant gets the second chance only if some variant has needed it."""
        if self._has_constant_inputs:
            return weak_inputs.CONSTANT_INPUTS
        tolerance = replace(self.tolerance, rerun=self._rerun if has_rerun else None, is_curt=True)
        instance = self.instances.set_up(self.case) if checked_variant else None

        def passes(output: Any) -> bool:
            try:
                self._assert_right(instance, str(checked_variant), output, self.output, tolerance)
            except AssertionError:
                return False
            return True

        return weak_inputs.constant_that_passes(self.output, passes) if self._has_inputs else None

    def _are_ties(self, actual: Any, expected: Any) -> bool:
        is_index = type(expected) is int or str(expected.dtype).endswith(("int32", "int64"))
        if is_index and any(ties.differ_only_in_ties(actual, expected, it) for it in self._keys):
            self._has_met_ties = True
            return True
        return False

    @cached_property
    def _keys(self) -> list[Any]:
        made = self.instances.fresh(self.case, self.variant)
        return ties.keys_ordered_in(lambda: self.instances.call(made))

    def _made_on(self, instance: Benchmark) -> Made:
        return self.instances.make(instance, self.case, self.variant, "eager")

    def _rerun(self, path: str, bits: int, jitter: float, seed: int) -> Any:
        return self._leaves_on(bits, jitter, seed).get(path)

    def _leaves_on_other_floats(self, bits: int, jitter: float, seed: int) -> dict[str, Any]:
        try:
            with (
                alterable(self.instances, self.case) as subject,
                subject.with_other_floats(bits, jitter, seed),
            ):
                output = self.instances.call(made := self._made_on(subject.instance))
                left = {k: v for k, v in arrays_of_setup(made).items() if k in self.answer.left}
                return {path: _kept(it) for path, it in [*arrays.leaves(output), *left.items()]}
        except Exception:  # Not every reference runs in float64.
            return {}


def _kept(leaf: Any) -> Any:
    """A large array is made only once more, so nothing overwrites it and it needs no copy."""
    if arrays.is_plain_array(leaf) and arrays.size_of(leaf) > LARGE:
        return leaf.detach() if arrays.is_tensor(leaf) else leaf
    return snapshot(leaf)


def _tolerance_for(inputs: list[Any]) -> Tolerance:
    plain = list(filter(arrays.is_plain_array, inputs))
    floats = [each.real.itemsize for each in plain if arrays.is_floating(each)]
    return Tolerance(
        longest_axis=max((length for each in plain for length in each.shape), default=1),
        largest_size=max(map(arrays.size_of, plain), default=1),
        has_only_narrow_floats=bool(floats) and max(floats) < 8,
    )


def _inner_epsilon(made: Made, is_other_build: bool) -> float:
    """Another build may round a quantized layer's values the other way."""
    parts = reachable(made.instance) if is_other_build else []
    is_quantized = any(".nn.quantized." in str(type(part).__module__) for part in parts)
    return _QUANTIZED_EPSILON if is_quantized else 0
