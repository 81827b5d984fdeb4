"""What the kernels accept: arrays or tensors, and labels for dtypes and schemes."""

import functools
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
_QTYPE_BY_NAME = {name: qtype for qtype in QTYPES for name in (qtype.name, qtype.storage.__name__)}

# NumPy has these types only with ml_dtypes, so their bits travel as unsigned integers.
NARROW_FLOATS = {
    "bfloat16": "uint16",
    **dict.fromkeys(["float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu", "float4_e2m1fn"], "uint8"),
}
FLOAT_TYPES = ("float32", "bfloat16", "float16")  # The order is that of the C++ enum.


def name_of(dtype: object) -> str:
    """The name of a label, a torch dtype, a NumPy dtype or a NumPy scalar type."""
    name = dtype.name if isinstance(dtype, np.dtype) else getattr(dtype, "__name__", dtype)
    return str(name).removeprefix("torch.")


# Naming a dtype can take longer than a small call does.
quick_name_of = functools.lru_cache(maxsize=64, typed=True)(name_of)


def qtype_of(dtype: object) -> QType:
    try:
        return _QTYPE_BY_NAME[quick_name_of(dtype)]
    except (KeyError, TypeError):  # The second is for a label that cannot be hashed.
        raise ValueError(
            f"dtype must be quint8, qint8 or qint32, or uint8, int8 or int32, not {dtype!r}"
        ) from None


def require_floats(name: str, what: str = "input") -> None:
    if name not in FLOAT_TYPES:
        raise TypeError(f"expected float32, bfloat16 or float16 {what}, not {name}")


def output_type(dtype: object) -> str:
    if (name := dtype if type(dtype) is str else name_of(dtype)) not in FLOAT_TYPES:
        raise ValueError(f"dtype must be float32, bfloat16 or float16, not {dtype!r}")
    return name


def checked_levels(quant_min: int, quant_max: int) -> tuple[int, int]:
    low, high = index(quant_min), index(quant_max)
    if not -(2**31) <= low <= high < 2**31:
        raise ValueError(
            f"quant_min and quant_max must be in order and fit int32, not {quant_min}, {quant_max}"
        )
    return low, high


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


def is_tensor(x: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor)


def is_traced(x: Any) -> bool:
    """Whether torch is recording or transforming calls on `x`, and so must see an operator."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(x, torch.Tensor):
        return False
    if torch.compiler.is_dynamo_compiling():
        return True
    jit, functorch, mode, forward_ad = _tracing_flags(torch)
    return jit() or functorch() or mode() or forward_ad._current_level >= 0  # type: ignore[no-any-return]


@functools.cache
def _tracing_flags(torch: Any) -> tuple[Any, ...]:
    """Finding these names takes longer than asking them."""
    mode, core = torch.utils._python_dispatch.is_in_torch_dispatch_mode, torch._C
    return core._is_tracing, core._are_functorch_transforms_active, mode, torch.autograd.forward_ad


def stored(x: Any) -> tuple[Array, str]:
    """A view of an array or CPU tensor, with narrow floats as their bits, and its dtype's name."""
    if is_tensor(x):
        if not x.is_cpu:
            raise TypeError(f"expected a CPU tensor, not one on {x.device}")
        if is_quantized(x):
            raise TypeError("expected a plain tensor; Quantized.from_torch takes quantized ones")
        name = quick_name_of(x.dtype)
        if bits := NARROW_FLOATS.get(name):
            x = x.detach().resolve_neg().view(getattr(sys.modules["torch"], bits))
        return x.numpy(force=x.requires_grad or x.is_neg()), name
    if not isinstance(x, np.ndarray | np.generic):
        raise TypeError(f"expected a NumPy array or a CPU tensor, not {type(x).__name__}")
    array, name = np.asarray(x), quick_name_of(x.dtype)
    return array.view(NARROW_FLOATS[name]) if name in NARROW_FLOATS else array, name


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name not in NARROW_FLOATS:
        return np.dtype(name)
    import ml_dtypes

    narrow: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
    return narrow


def restored(array: Array, name: str, as_tensor: bool) -> Any:
    """Undoes `stored`."""
    if not as_tensor:
        return array.view(numpy_dtype(name)) if name in NARROW_FLOATS else array
    torch = sys.modules["torch"]
    if name not in NARROW_FLOATS:
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(NARROW_FLOATS[name])).view(getattr(torch, name))


def to_numpy(x: Any) -> Array:
    """A plain NumPy view of an array or CPU tensor."""
    view: Array = restored(*stored(x), as_tensor=False)
    return view
