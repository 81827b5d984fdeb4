"""Tensors and NumPy arrays, treated alike. Neither library is imported here."""

import ctypes
import dataclasses
import enum
import inspect
import marshal
import math
import sys
import types
import zlib
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import PurePath
from typing import Any

ATOMS = (bool, int, float, complex, str, bytes, type(None))
PLAIN_DICTS = (dict, OrderedDict, defaultdict)

_ATOM_TYPES = frozenset(ATOMS)
_IMMUTABLE = (*ATOMS, type, types.ModuleType, enum.Enum, PurePath, range, slice, frozenset)
_LIBRARY_CONSTANTS = {
    "torch": ("dtype", "device", "layout", "memory_format", "Size"),
    "numpy": ("dtype", "generic", "ufunc"),
}
_SLAB_ELEMENTS = 2**18
_STORED = (types.MemberDescriptorType, types.FunctionType)  # These are slots and defaults.


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_numpy(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.ndarray | numpy.generic)


def is_masked(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ()))


def is_quantized(value: object) -> bool:
    """The attribute may go when torch removes its quantized dtypes."""
    return is_tensor(value) and getattr(value, "is_quantized", False)


def is_plain_array(value: Any) -> bool:
    """Whether it is an array of numbers that lie in memory, and can be read and written there."""
    if is_tensor(value):
        torch = sys.modules["torch"]
        is_dense = value.layout == torch.strided and not (value.is_nested or value.is_meta)
        return (
            is_dense
            and type(value) in (torch.Tensor, torch.nn.Parameter)
            and not is_quantized(value)
        )
    return is_numpy(value) and value.ndim > 0 and value.dtype.kind in "biufc"


def is_immutable(value: object) -> bool:
    """Classes and modules count, since they are code and not data."""
    constants = tuple(
        getattr(sys.modules.get(library), name, ())
        for library, names in _LIBRARY_CONSTANTS.items()
        for name in names
    )
    return isinstance(value, (_IMMUTABLE, constants))


def is_plain_object(value: object) -> bool:
    """Whether all its state is in its `__dict__`, and it owns no resource."""
    kind = type(value)
    is_python = kind.__new__ is object.__new__ or kind is types.SimpleNamespace
    has_more = hasattr(kind, "__del__") or bool(getattr(kind, "__slots__", None))
    return is_python and not has_more and hasattr(value, "__dict__")


def is_floating(array: Any) -> bool:
    if is_tensor(array):
        return bool(array.is_floating_point() or array.is_complex())
    return array.dtype.kind in "fc"


def is_sequence(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray | range)


def library_of(array: Any) -> Any:
    return sys.modules["torch" if is_tensor(array) else "numpy"]


def size_of(array: Any) -> int:
    return int(array.numel() if is_tensor(array) else array.size)


def copy_of(array: Any) -> Any:
    return array.detach().clone() if is_tensor(array) else array.copy("K")


def overwrite(array: Any, values: Any) -> None:
    """Autograd does not notice this, so a graph that holds the tensor stays usable."""
    if not is_tensor(array):
        array[...] = values
    elif array.shape != values.shape or array.dtype != values.dtype:
        array.data = values.clone()
    else:
        with sys.modules["torch"].inference_mode(array.is_inference()):
            # Torch refuses to write to an axis that is broadcast.
            if is_plain_array(array) and 0 in array.stride():
                once = tuple(slice(None if step else 1) for step in array.stride())
                array, values = array.data[once], values[once]
            array.data.copy_(values)


def overlap(first: Any, second: Any) -> bool:
    (start, end), (other_start, other_end) = extent(first), extent(second)
    return start < other_end and other_start < end


def extent(array: Any) -> tuple[int, int]:
    """The range of addresses that it lies in."""
    if not is_plain_array(array) or not size_of(array):
        return id(array), id(array) + 1
    if is_tensor(array):
        start, strides = array.data_ptr(), [step * array.itemsize for step in array.stride()]
    else:
        start, strides = array.ctypes.data, array.strides
    reaches = [(length - 1) * step for length, step in zip(array.shape, strides, strict=True)]
    below = sum(reach for reach in reaches if reach < 0)
    return start + below, start + sum(reaches) - below + array.itemsize


def slabs(shape: Sequence[int]) -> list[tuple[slice, ...]]:
    """Indices that cut an array into even parts, so that work on each needs little memory."""
    if math.prod(shape) <= _SLAB_ELEMENTS:
        return [tuple(slice(None) for _ in shape)]
    count = min(shape[0], math.ceil(math.prod(shape) / _SLAB_ELEMENTS))
    ends = pairwise(shape[0] * index // count for index in range(count + 1))
    return [(slice(*each), *rest) for each in ends for rest in slabs(shape[1:])]


def leaves(value: Any) -> Iterator[tuple[str, Any]]:
    """Everything in nested containers and dataclasses, with the path that leads to it.

    A container that comes again, as a parent does, is given as the path where it came first.
    """
    seen: dict[int, tuple[str, Any]] = {}
    stack = [("", value)]
    while stack:
        where, value = stack.pop()
        if type(value) in _ATOM_TYPES:
            yield where, value
        elif id(value) in seen:
            yield where, seen[id(value)][0]
        elif items := items_of(value):
            seen[id(value)] = where, value
            stack += ((where + step, item) for step, item in reversed(items))
        else:
            yield where, value


def objects_in(value: Any) -> Iterator[Any]:
    """The leaves that are no atoms, each once. Without paths, a large tree takes far less time."""
    seen: dict[int, Any] = {}
    stack = [value]
    while stack:
        value = stack.pop()
        kind: Any = type(value)
        if kind in _ATOM_TYPES or id(value) in seen:
            continue
        seen[id(value)] = value
        if fields := _fields_of_record(kind):
            stack += [getattr(value, name, None) for name in reversed(fields)]
        elif kind is list or kind is tuple:
            stack += reversed(value)
        elif items := items_of(value):
            stack += [item for _, item in reversed(items)]
        else:
            yield value


def items_of(value: Any) -> list[tuple[str, Any]]:
    """What a container or a dataclass holds, each with its step of a path."""
    if isinstance(value, ATOMS):
        return []
    kind: Any = type(value)
    if fields := _fields_of_record(kind):
        return [(f".{name}", getattr(value, name, None)) for name in fields]
    if is_sequence(value) and not is_list_of_atoms(value):
        return [(f"[{index}]", item) for index, item in enumerate(value)]
    if is_masked(value):
        return [(".mask", sys.modules["numpy.ma"].getmaskarray(value)), (".data", value.filled(0))]
    if isinstance(value, Mapping):
        return [(f"[{key!r}]", item) for key, item in value.items()]
    return []


def is_plain_dataclass(value: Any) -> bool:
    kind: Any = type(value)
    return _fields_of_class(kind) is not None


@cache
def _fields_of_record(kind: Any) -> list[str] | None:
    """A dataclass that is a container too, as a model's output may be, counts as the container."""
    return None if issubclass(kind, Sequence | Mapping) else _fields_of_class(kind)


@cache
def _fields_of_class(kind: Any) -> list[str] | None:
    """Fields that are computed when they are read, as a tensorclass's are, may take minutes."""
    if not dataclasses.is_dataclass(kind):
        return None
    names = [field.name for field in dataclasses.fields(kind)]
    members = (inspect.getattr_static(kind, name, None) for name in names)
    is_computed = (hasattr(type(it), "__get__") and not isinstance(it, _STORED) for it in members)
    return None if any(is_computed) else names


def is_list_of_atoms(value: Any) -> bool:
    """A long list of numbers is one piece of data, and not as many leaves."""
    return type(value) is list and len(value) > 16 and set(map(type, value)) <= set(ATOMS)


def digest(value: Any) -> int | None:
    """A checksum that is the same in every process, or None if it cannot see the whole value."""
    total = 0
    for where, leaf in leaves(value):
        # A sum does not follow the order of a dict's keys. Squares keep swapped values apart.
        if type(leaf) in _ATOM_TYPES:
            total += zlib.crc32(marshal.dumps((where, leaf), 2)) ** 2
            continue
        if (data := _bytes_of(leaf)) is None:
            return None
        facts = (str(leaf.dtype), tuple(leaf.shape)) if is_tensor(leaf) or is_numpy(leaf) else ()
        total += zlib.crc32(data, zlib.crc32(ascii((where, facts)).encode())) ** 2
    return total


def raw_bytes(tensor: Any) -> Any:
    """A buffer with a dense tensor's elements in C order."""
    dense = tensor.detach().cpu().resolve_conj().resolve_neg().contiguous().reshape(-1)
    # Unlike .numpy(), this takes every dtype and needs no NumPy.
    held = (ctypes.c_char * dense.nbytes).from_address(dense.data_ptr())
    held.owner = dense
    return held


def _bytes_of(leaf: Any) -> Any:
    if is_tensor(leaf):
        if is_quantized(leaf):
            leaf = leaf.dequantize()
        return raw_bytes(leaf) if is_plain_array(leaf) else None
    if is_numpy(leaf):
        flat = sys.modules["numpy"].ascontiguousarray(leaf).reshape(-1)
        return None if leaf.dtype.hasobject else flat.view("uint8")
    if isinstance(leaf, set | frozenset):
        leaf = sorted(leaf, key=repr)
    with suppress(ValueError):
        return marshal.dumps(leaf, 2)  # Later versions also record which objects are shared.
    return None
