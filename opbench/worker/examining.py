"""Examines a job's first call, before any timing."""

import sys
import threading

from . import arrays, mutation
from .calling import ready_to_call
from .checking import PASSED, Oracle, failed, unchecked
from .holdings import is_constant
from .instances import Instances, Made
from .ownership import may_put_back
from .protocol import Examined
from .shortcuts import LEFT_TO_A_THREAD, Shortcuts

_NOT_PUT_BACK = "{} changes, and is not put back, since it lies in a mapped file or shared memory"


class FirstCall:
    """A job's first call, with what its data were before it and its output was right after it."""

    def __init__(self, instances: Instances, made: Made, mode: str) -> None:
        self._instances, self.made, self._mode = instances, made, mode
        self._before: dict[str, int | None] = {}
        self._has_threads = False
        usual = threading.getprofile()
        threading.setprofile(self._notice_a_thread)
        try:
            self.output = instances.call(made, lambda: self._before.update(mutation.digests(made)))
        finally:
            threading.setprofile(usual)
        self._has_threads = threading.active_count() > 1 or self._has_threads
        self._digest = arrays.digest(self.output)

    def _notice_a_thread(self, *_: object) -> None:
        """Each new thread runs this first, so one that has ended by now is noticed too."""
        self._has_threads = True
        sys.setprofile(None)

    def examine(self, oracle: Oracle | None) -> Examined:
        made, variant = self.made, self.made.variant or ""
        if self._has_threads and arrays.digest(self.output) != self._digest:
            verdict = failed(LEFT_TO_A_THREAD)
        elif oracle:
            verdict = oracle.judge(made.instance, variant, self.output)
        else:
            verdict = unchecked("")
        found: Examined = {
            **verdict,
            "digest": self._digest,
            "has_output": self.output is not None,
            "changed": [],
            "changes_its_time": False,
            "is_spoiled": False,
            "left_out": [],
        }
        changed, data = self._changed_data(), made.data()
        values = [data[name].value if name in data else None for name in changed]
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
            fresh = self._instances.fresh(made.case, variant, self._mode)
            fresh.devices = made.devices
            found["changed"] = self._inputs_among(changed, fresh, oracle)
            self._instances.enter(fresh)
            found["changes_its_time"] = bool(found["changed"]) and mutation.changes_its_time(
                fresh, found["changed"]
            )
        self._instances.enter(made)
        shortcuts = Shortcuts(self._instances, made, self.output, found["changed"])
        reason = shortcuts.work_in_other_threads() if self._has_threads else None
        if not reason and oracle and verdict == PASSED and oracle.variant != variant:
            self._instances.enter(made)
            reason = shortcuts.stored_answer(oracle) if self._mode == "eager" else None
        found["is_spoiled"] = bool(found["changed"])
        found["left_out"] += shortcuts.left_out
        return {**found, **failed(reason)} if reason else found

    def _changed_data(self) -> list[str]:
        if not self._before:
            return []
        self._instances.enter(self.made)
        with ready_to_call(self.made.timed):  # What its own reset puts back has not changed.
            after = mutation.digests(self.made)
        return [name for name, was in self._before.items() if after.get(name) != was]

    def _inputs_among(self, changed: list[str], fresh: Made, oracle: Oracle | None) -> list[str]:
        """Leaves out buffers and accumulators, which the variant itself must put in order."""
        data = fresh.data()

        def is_input(name: str) -> bool:
            if not is_constant(data[name].value):
                return True
            originals = [
                it for it in fresh.input_names if self._before.get(it) == self._before[name]
            ]
            return bool(originals) and (oracle is None or oracle.depends_on(originals))

        return [name for name in changed if name in data and is_input(name)]
