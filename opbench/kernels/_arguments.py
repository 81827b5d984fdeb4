"""What the kernels accept: arrays or tensors, and labels for dtypes and schemes."""

import sys
from collections.abc import Sequence
from operator import index
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
OutputSize = int | Sequence[int | None]


class QType(NamedTuple):
    name: str
    code: int  # the C++ enum's value
    storage: type[np.integer[Any]]
    min: int
    max: int


QTYPES = (
    QType("quint8", 0, np.uint8, 0, 255),
    QType("qint8", 1, np.int8, -128, 127),
    QType("qint32", 2, np.int32, -(2**31), 2**31 - 1),
)
_QTYPE_BY_LABEL = {prefix + qtype.name: qtype for qtype in QTYPES for prefix in ("", "torch.")}


def qtype_of(dtype: object) -> QType:
    try:
        return _QTYPE_BY_LABEL[dtype if type(dtype) is str else str(dtype)]
    except KeyError:
        raise ValueError(f"dtype must be quint8, qint8 or qint32, not {dtype!r}") from None


def qtype_stored_as(values: Array) -> QType:
    for qtype in QTYPES:
        if values.dtype.newbyteorder("=") == qtype.storage:
            return qtype
    raise TypeError(f"quantized values must be uint8, int8 or int32, not {values.dtype}")


class Scheme(NamedTuple):
    """The levels that an observer aims for."""

    min: int
    max: int
    symmetric: bool


def scheme_of(dtype: object, qscheme: object, reduce_range: bool, granularity: str) -> Scheme:
    qtype = qtype_of(dtype)
    if qtype.name == "qint32":
        raise ValueError("an observer's dtype must be quint8 or qint8, not qint32")
    affine, symmetric = f"{granularity}_affine", f"{granularity}_symmetric"
    name = str(qscheme).removeprefix("torch.")
    if name not in (affine, symmetric):
        raise ValueError(f"qscheme must be {affine} or {symmetric}, not {qscheme!r}")
    divisor = 2 if reduce_range else 1
    return Scheme(qtype.min // divisor, qtype.max // divisor, name == symmetric)


def pooled_size(values: Any, output_size: Any) -> tuple[int, int]:
    """The output's height and width. One number stands for both, and None keeps the input's."""
    shape = values.shape if type(values) is np.ndarray else to_numpy(values).shape
    if len(shape) not in (3, 4) or not (shape[-2] and shape[-1]):
        raise ValueError(f"pooling needs 3 or 4 dimensions, the last two not empty, not {shape}")
    if not hasattr(output_size, "__len__"):
        height = width = index(output_size)
    elif len(output_size) == 2:
        height = shape[-2] if output_size[0] is None else index(output_size[0])
        width = shape[-1] if output_size[1] is None else index(output_size[1])
    else:
        height = width = 0
    if not (0 < height < 2**31 and 0 < width < 2**31):
        raise ValueError(f"output_size must be one or two positive sizes, not {output_size!r}")
    return height, width


def is_quantized(tensor: Any) -> bool:
    """The attribute may go when torch removes its quantized dtypes."""
    return getattr(tensor, "is_quantized", False)


def to_numpy(x: Any) -> Array:
    """A plain NumPy view of an array or CPU tensor."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(x, torch.Tensor):
        if not x.is_cpu:
            raise TypeError(f"expected a CPU tensor, not one on {x.device}")
        if is_quantized(x):
            raise TypeError("expected a plain tensor; Quantized.from_torch takes quantized ones")
        view: Array = x.numpy(force=x.requires_grad or x.is_neg())
        return view
    if isinstance(x, np.ndarray | np.generic):
        return np.asarray(x)
    raise TypeError(f"expected a NumPy array or a CPU tensor, not {type(x).__name__}")
