"""Finds inputs on which the check could not tell a wrong kernel from a right one."""

from collections.abc import Callable, Iterator
from typing import Any

from .. import arrays
from ..protocol import Caution
from .answers import largest_leaf

CONSTANT_INPUTS: Caution = {
    "kind": "weak_inputs",
    "text": "its inputs are constant, so the check cannot see values that are mixed up; "
    "make them random, as with randn",
}

_CONSTANT_PASSES = (
    "on these inputs an output that is constant{} would pass the check too; use inputs that "
    "make the output vary more, such as randn in place of rand, or a tighter tolerance"
)


def constant_that_passes(output: Any, passes: Callable[[Any], bool]) -> Caution | None:
    """Tries the best constant, and the best one for each line along each axis."""
    leaf = largest_leaf(output)
    if not (arrays.is_plain_array(leaf) and arrays.is_floating(leaf) and arrays.size_of(leaf) > 1):
        return None
    try:
        for axis, constant in _constants(leaf):
            made_up = _with_leaf(output, leaf, constant)
            if largest_leaf(made_up) is constant and passes(made_up):
                along = "" if axis is None else f" along axis {axis}"
                return {"kind": "weak_inputs", "text": _CONSTANT_PASSES.format(along)}
    except Exception:  # Complex numbers have no order, and a user's check may refuse anything.
        pass
    return None


def _constants(leaf: Any) -> Iterator[tuple[int | None, Any]]:
    library = arrays.library_of(leaf)
    long_axes = [axis for axis, length in enumerate(leaf.shape) if length > 1]
    for axis in (None, *(long_axes if len(long_axes) > 1 else ())):
        over = {"axis": tuple(range(leaf.ndim)) if axis is None else axis, "keepdims": True}
        low, high = library.amin(leaf, **over), library.amax(leaf, **over)
        # An output that is exactly equal along one axis is a broadcast by its nature.
        if axis is None or (low != high).any():
            yield axis, library.broadcast_to(low / 2 + high / 2, leaf.shape)


def _with_leaf(output: Any, old: Any, new: Any) -> Any:
    if type(output) is dict:
        return {key: new if item is old else item for key, item in output.items()}
    if isinstance(output, list | tuple):
        return [new if item is old else item for item in output]
    return new if output is old else output
