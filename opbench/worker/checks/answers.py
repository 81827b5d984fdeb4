"""What a call gives: its output, and what it leaves in the arrays that `setup` made."""

from dataclasses import dataclass, replace
from typing import Any

from .. import arrays
from ..holdings import Held, arrays_in, data_in, digest_of, is_data
from ..instances import Instances, Made
from .outputs import snapshot

Digests = dict[str, int | None]


@dataclass
class Answer:
    output: Any
    left: dict[str, Any]  # The arrays of setup's, by name.
    before: Digests  # These two also cover the callable's own data.
    after: Digests
    returned: list[str]  # The arrays of setup's that are part of the output too.

    @property
    def changed(self) -> list[str]:
        return [name for name, was in self.before.items() if self.after.get(name) != was]

    @property
    def writes(self) -> Digests:
        return {name: self.after[name] for name in self.changed if name in self.left}

    @property
    def written(self) -> Digests:
        """What each of its `writes` was before the call."""
        return {name: self.before[name] for name in self.writes}

    def like(self, written: Digests) -> "Answer":
        """Only the arrays that another answer wrote to, under its names, which may be others."""
        spare = {self.before.get(name): name for name in self.left if name not in written}
        own = {name: name if name in self.left else spare.get(was) for name, was in written.items()}

        def renamed(values: dict[str, Any]) -> dict[str, Any]:
            return {name: values.get(mine) for name, mine in own.items() if mine}

        returned = [name for name, mine in own.items() if mine in self.returned]
        return Answer(
            self.output, renamed(self.left), renamed(self.before), renamed(self.after), returned
        )

    def only(self, names: Any) -> "Answer":
        return replace(self, left={name: it for name, it in self.left.items() if name in names})

    def copied(self) -> "Answer":
        """Later calls cannot change the copy."""
        return replace(self, output=snapshot(self.output), left=snapshot(self.left))


def answer_of(instances: Instances, made: Made) -> Answer:
    before: Digests = {}
    output = instances.call(made, lambda: before.update(digests_of(made)))
    return answer_after(made, output, before)


def answer_after(made: Made, output: Any, before: Digests) -> Answer:
    left, extents = arrays_of_setup(made), {arrays.extent(it) for it in arrays_in_output(output)}
    returned = [name for name, it in left.items() if it is output or arrays.extent(it) in extents]
    return Answer(output, left, before, digests_of(made), returned)


def digests_of(made: Made) -> Digests:
    found = arrays_of_setup(made) | {name: held.value for name, held in made.data().items()}
    return {name: digest_of(value) for name, value in found.items()}


def arrays_of_setup(made: Made) -> dict[str, Any]:
    """A variant that has a `result` has said itself what counts, so nothing else does."""
    if own := getattr(made.instance, "_opbench_arguments", None):
        roots = own()
    else:
        names = [] if made.timed.result else made.attributes
        roots = [Held(name, vars(made.instance).get(name)) for name in names]
    found = {name: it.value for name, it in data_in(roots).items() if is_data(it.value)}
    known = set(map(id, found.values()))
    inner = (item for root in roots for item in arrays_in(root).items())
    return found | {name: array for name, array in inner if id(array) not in known}


def arrays_in_output(output: Any) -> list[Any]:
    return [leaf for leaf in arrays.objects_in(output) if arrays.is_plain_array(leaf)]


def largest_leaf(output: Any) -> Any:
    """The largest array in an output, or all of it if it holds none."""
    return max(arrays_in_output(output), key=arrays.size_of, default=output)
