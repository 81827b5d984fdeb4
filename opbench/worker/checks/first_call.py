"""Examines a job's first call, before any timing."""

import sys
import threading

from .. import arrays
from ..calling import ready_to_call
from ..holdings import Held, arrays_in, is_constant, is_data
from ..instances import Instances, Made
from ..ownership import may_put_back
from ..protocol import Examined, failed, unchecked
from . import mutation
from .answers import Digests, answer_after, digests_of
from .later_calls import side_effect_in_later_calls
from .oracle import Oracle
from .outputs import repeats, snapshot
from .shortcuts import LEFT_TO_A_THREAD, Shortcuts

_NOT_PUT_BACK = "{} changes, and is not put back, since it lies in a mapped file or shared memory"


class FirstCall:
    """A job's first call, with what its data were before it and its output was right after it."""

    def __init__(self, instances: Instances, made: Made, mode: str) -> None:
        self._instances, self.made, self._mode = instances, made, mode
        before: Digests = {}
        self._has_threads = False
        usual = threading.getprofile()
        threading.setprofile(self._notice_a_thread)
        try:
            output = instances.call(made, lambda: before.update(digests_of(made)))
        finally:
            threading.setprofile(usual)
        self._has_threads = threading.active_count() > 1 or self._has_threads
        self._digest = arrays.digest(output)
        self._answer = answer_after(made, output, before)

    def _notice_a_thread(self, *_: object) -> None:
        """Each new thread runs this first, so one that has ended by now is noticed too."""
        self._has_threads = True
        sys.setprofile(None)

    def examine(self, oracle: Oracle | None) -> Examined:
        made, variant, output = self.made, self.made.variant or "", self._answer.output
        if self._has_threads and arrays.digest(output) != self._digest:
            verdict = failed(LEFT_TO_A_THREAD)
        elif oracle:
            verdict = oracle.judge_answer(made.instance, variant, self._answer)
        else:
            verdict = unchecked("")
        found: Examined = {
            **verdict,
            "digest": self._digest,
            "has_output": output is not None,
            "writes": self._answer.writes,
            "written": self._answer.written,
            "changed": [],
            "changes_its_time": False,
            "is_spoiled": False,
            "compilation": None,
            "left_out": [],
        }
        changed, data = self._changed_data(), made.data()
        values = [data[name].value for name in changed]
        kept = [name for name, may in zip(changed, may_put_back(values), strict=True) if not may]
        if kept:
            found["left_out"].append(_NOT_PUT_BACK.format(", ".join(kept)))
        if verdict["check"] == "failed":
            # Its inputs are then not those that the reference had.
            is_unfair = oracle and (kept or oracle.changes_shared_memory)
            return (
                {**found, **unchecked("an input in shared memory changes")} if is_unfair else found
            )
        if changed := [name for name in changed if name not in kept]:
            fresh = self._fresh()
            inputs = self._inputs_among(changed, fresh, oracle)
            moves_on = bool(inputs) and self._moves_on(fresh, inputs)
            # An object that only fills a cache of its own at the first call is left warm.
            found["changed"] = inputs = [it for it in inputs if moves_on or is_data(data[it].value)]
            found["changes_its_time"] = moves_on or (
                bool(inputs) and mutation.changes_its_time(self._fresh(), inputs)
            )
        self._instances.enter(made)
        shortcuts = Shortcuts(self._instances, made, output, found["changed"])
        reason = shortcuts.work_in_other_threads() if self._has_threads else None
        if not reason and oracle and verdict["check"] == "passed" and oracle.variant != variant:
            self._instances.enter(made)
            reason = shortcuts.stored_answer(oracle) if self._mode == "eager" else None
            if oracle.accumulates and (
                late := side_effect_in_later_calls(made, oracle, self._mode)
            ):
                found = {**found, **unchecked("its later calls write other values", late)}
        found["is_spoiled"] = bool(found["changed"])
        found["left_out"] += shortcuts.left_out
        return {**found, **failed(reason)} if reason else found

    def _fresh(self) -> Made:
        fresh = self._instances.fresh(self.made.case, self.made.variant or "", self._mode)
        fresh.devices = self.made.devices
        self._instances.enter(fresh)
        return fresh

    def _changed_data(self) -> list[str]:
        data = self.made.data()
        changed = [name for name in self._answer.changed if name in data]
        if not (changed and self.made.timed.reset):
            return changed
        self._instances.enter(self.made)
        with ready_to_call(self.made.timed):  # What its own reset puts back has not changed.
            after = digests_of(self.made)
        return [name for name in changed if after.get(name) != self._answer.before[name]]

    def _moves_on(self, fresh: Made, names: list[str]) -> bool:
        """Whether each call finds a longer input than the last, or a later place in a cache."""

        def shapes() -> list[object]:
            inputs = mutation.chosen(fresh, names)
            return [
                array.shape for it in inputs for array in arrays_in(Held("", it.value)).values()
            ]

        try:
            first, after_one = snapshot(self._instances.call(fresh)), shapes()
            second = self._instances.call(fresh)
        except Exception:  # It used its input up.
            return True
        has_an_object = not all(is_data(it.value) for it in mutation.chosen(fresh, names))
        return shapes() != after_one or (has_an_object and not repeats(second, first))

    def _inputs_among(self, changed: list[str], fresh: Made, oracle: Oracle | None) -> list[str]:
        """Leaves out buffers and accumulators, which the variant itself must put in order."""
        data = fresh.data()

        def is_input(name: str) -> bool:
            if not is_constant(data[name].value):
                return True
            before = self._answer.before
            originals = [it for it in fresh.input_names if before.get(it) == before[name]]
            return bool(originals) and (oracle is None or oracle.depends_on(originals))

        return [name for name in changed if name in data and is_input(name)]
