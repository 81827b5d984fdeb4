"""Stores one call, and proves that what was stored replays like it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import torch

from ..suite.benchmark import Skip
from ..suite.recorded.values_file import Array
from ..worker.arrays import is_plain_array
from ..worker.gradients import tensors_in
from ..worker.hygiene import random_state
from . import traits, values
from .arguments import Arguments
from .naming import Description, describe
from .rebuilding import Rebuilt
from .settings import unusual_settings
from .storages import Stretch, lay_out

if TYPE_CHECKING:
    from ..suite.recorded.layout import Invocation

# Values that only may matter are kept whole while they fit these limits.
_MOST_FOR_A_STORAGE = 2 * 2**20
_MOST_FOR_A_SUITE = 16 * 2**20


class Store:
    """The values of a suite."""

    def __init__(self, keeps_all: bool, trusted_files: Sequence[str]) -> None:
        self.arrays: dict[str, Array] = {}
        self.keeps_all, self.trusted_files = keeps_all, trusted_files
        self._room = _MOST_FOR_A_SUITE

    def takes_whole(self, stretch: Stretch, may_matter: bool) -> bool:
        if self.keeps_all or stretch.needs_all:
            return True
        size = stretch.flat.nbytes
        if (may_matter or stretch.is_mask) and size <= min(self._room, _MOST_FOR_A_STORAGE):
            self._room -= size
            return True
        return False


class Capture:
    """`Skip` is raised for a call that cannot be replayed."""

    def __init__(self, operator: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self._operator, self._encoder = operator, Arguments()
        self._args = self._encoder.encode(args)
        self._kwargs = {name: self._encoder.encode(value) for name, value in kwargs.items()}
        self._unread = traits.unread_tensors(operator, args, kwargs)
        self.tensors = self._encoder.tensors

    def description(self) -> Description:
        named = traits.named_arguments(self._operator, self._args, self._kwargs)
        arguments = {argument.name: value for argument, value in named}
        return describe(str(self._operator), arguments, self.tensors, self._unread)

    def look_before(self) -> None:
        """Copies the inputs, which the call may change."""
        whole = traits.sees_whole_storage(self._operator)
        self._layouts, self._stretches = lay_out(self.tensors, self._unread, whole)
        self._random_state = random_state()

    def invocation(self, output: Any, store: Store) -> "Invocation":
        """Where a sample of the values does not give the same kind of output, all are kept."""
        is_random = self._random_state != random_state() or (
            torch.Tag.nondeterministic_seeded in self._operator.tags
            and "attention" not in str(self._operator)
        )
        may_matter = traits.depends_on_order(self._operator)
        chosen = [store.takes_whole(stretch, may_matter) for stretch in self._stretches]
        for exactness in [chosen] if all(chosen) else [chosen, [True] * len(chosen)]:
            arrays: dict[str, Array] = {}
            pairs = zip(self._stretches, exactness, strict=True)
            invocation: Invocation = {
                "args": self._args,
                "kwargs": self._kwargs,
                "tensors": self._layouts,
                "storages": [stretch.keep(is_exact, arrays) for stretch, is_exact in pairs],
                "settings": unusual_settings(self._encoder.is_quantized),
                "is_random": is_random,
            }
            try:
                replayed = self._replay(invocation, arrays, store)
            except Skip:
                raise
            except Exception as error:
                fault = f"{type(error).__name__}: {error}"
                continue
            if all(exactness) or self._is_alike(replayed, output):
                store.arrays |= arrays
                return invocation
        raise Skip(f"its replay raised {fault}")

    def _replay(self, invocation: "Invocation", arrays: dict[str, Array], store: Store) -> Any:
        with torch.random.fork_rng(devices=[]):
            name = str(self._operator)
            timed = Rebuilt(name, invocation, arrays.__getitem__, store.trusted_files).timed()
            if timed.reset:
                timed.reset()
            return timed.call()

    def _is_alike(self, replayed: Any, output: Any) -> bool:
        is_unread = self._unread >= set(map(id, self.tensors))
        if is_unread or traits.leaves_memory_unset(self._operator):
            return True
        ours, theirs = (
            list(_outline(traits.main_output(self._operator, it))) for it in (replayed, output)
        )
        return ours == theirs


def _outline(output: Any) -> Iterator[object]:
    for x in filter(is_plain_array, tensors_in(output)):
        yield x.shape, values.has_extremes(x), values.has_denormals(x)
