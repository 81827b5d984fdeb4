"""What a call computes on: types, sizes, layouts, and denormal or non-finite values."""

import importlib
import sys
from collections.abc import Callable
from typing import Any

from .. import arrays
from ..protocol import Operands
from .subject import Subject

_MOST_ELEMENTS = 2**16  # A larger array is judged by about this many, spread over all of it.
_MOST_ARRAYS = 500
# These hand out memory as they found it, or only another view of it.
_READS_NOTHING = ("aten::empty", "aten::new_empty", "aten::resize", "aten::set_")
_OVERWRITES = ("aten::copy_", "aten::fill_", "aten::zero_")


def operands(subject: Subject) -> Operands:
    """Without torch's dispatcher to watch, only the benchmark's own arrays can be seen."""
    found: Operands = {"denormal": 0, "non_finite": 0, "by_operator": {}}
    looked_at = 0

    def look_at(values: list[Any]) -> None:
        nonlocal looked_at
        for array in filter(arrays.is_floating, values):
            if (looked_at := looked_at + 1) <= _MOST_ARRAYS:
                denormal, non_finite = odd_values(array)
                found["denormal"] += denormal
                found["non_finite"] += non_finite

    def note(name: str, inputs: list[Any], outputs: list[Any]) -> None:
        own = found["by_operator"].setdefault(name, {"dtype": None, "elements": 0, "scattered": 0})
        own["elements"] += sum(each.numel() for each in inputs)
        own["scattered"] += sum(not each.is_contiguous() for each in inputs)
        floats = [each for each in inputs + outputs if each.is_floating_point() and each.ndim]
        if widest := max((each.dtype for each in floats), key=_width, default=None):
            known = getattr(sys.modules["torch"], own["dtype"] or "", widest)
            own["dtype"] = str(max(known, widest, key=_width)).removeprefix("torch.")
        look_at(outputs if name in _OVERWRITES else inputs + outputs)

    if "torch" in sys.modules and subject.is_eager:  # Compiled code would be compiled again.
        subject.call(lambda: _watcher(note))
    if not found["by_operator"]:
        look_at(_arrays_in([held.value for held in subject.made.data().values()]))
    return found


def odd_values(array: Any) -> tuple[int, int]:
    """About how many of its elements are denormal, and how many are not finite."""
    library, size = arrays.library_of(array), arrays.size_of(array)
    step = size // _MOST_ELEMENTS | 1
    if arrays.is_tensor(array):
        if array.itemsize == 1 or not size:
            return 0, 0
        array = array.detach().take(library.arange(0, size, step, device=array.device))
    else:
        array = array.flat[::step]
    sizes, tiny = abs(array), float(library.finfo(array.dtype).tiny)
    # Half precision is widened to compute, so its denormals cost nothing.
    denormal = ((sizes > 0) & (sizes < tiny)).sum() if tiny < 1e-30 else 0
    return int(denormal) * step, int((~library.isfinite(sizes)).sum()) * step


def _width(dtype: Any) -> int:
    return int(dtype.itemsize)


def _arrays_in(value: object) -> list[Any]:
    return [leaf for _, leaf in arrays.leaves(value) if arrays.is_plain_array(leaf)]


def _watcher(note: Callable[[str, list[Any], list[Any]], None]) -> Any:
    base: Any = importlib.import_module("torch.utils._python_dispatch").TorchDispatchMode

    class Watcher(base):  # type: ignore[misc]
        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            return False  # Otherwise torch imports its compiler, which takes seconds.

        def __torch_dispatch__(
            self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            result, name = operator(*args, **kwargs or {}), operator._schema.name
            if not (operator.is_view or name.startswith(_READS_NOTHING)):
                note(name, _arrays_in(args), _arrays_in(result))
            return result

    return Watcher()
