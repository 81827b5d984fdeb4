"""The GGUF types' sizes, and the checks that the kernels and their reference share."""

from typing import Any

import numpy as np

from ._arguments import Array, require_floats, stored, to_numpy

Shape = tuple[int, ...]

# The values and the bytes in a block.
SIZES = {"Q8_0": (32, 34), "Q4_0": (32, 18), "Q5_0": (32, 22), "Q5_1": (32, 24)}
SIZES |= {"Q4_K": (256, 144), "Q5_K": (256, 176), "Q6_K": (256, 210)}

NOT_FINITE = "GGUF cannot hold NaN or infinity, and the input has one"


def type_name(type: object) -> str:
    if not isinstance(name := getattr(type, "name", type), str) or name not in SIZES:
        raise ValueError(f"type must be one of {', '.join(SIZES)}; not {name!r}")
    return name


def converted_shape(shape: Shape, name: str, unit: str) -> Shape:
    """From rows of "values" to rows of "bytes", or back."""
    before, after = SIZES[name] if unit == "values" else SIZES[name][::-1]
    if not shape or shape[-1] % before:
        raise ValueError(f"a row of {name} needs a multiple of {before} {unit}, not shape {shape}")
    return *shape[:-1], shape[-1] // before * after


def checked_floats(x: Any, name: str, importance: Any) -> tuple[Array, str, Shape, Any]:
    """Returns the stored floats, their type, the bytes' shape, and the importance as float32."""
    floats, float_type = stored(x)
    require_floats(float_type)
    shape = converted_shape(floats.shape, name, "values")
    if importance is not None:
        if not name.endswith("K"):
            raise ValueError(f"importance is for Q4_K, Q5_K and Q6_K, not {name}")
        given = to_numpy(importance) if hasattr(importance, "shape") else importance
        importance = np.array(given, np.float32)
        if importance.shape != (row := floats.shape[-1:]):
            raise ValueError(f"importance must have a row's shape {row}, not {importance.shape}")
        if not (np.isfinite(importance) & (importance >= 0)).all():
            raise ValueError("importance must be finite, and not negative")
    return floats, float_type, shape, importance


def checked_bytes(data: Any, name: str) -> tuple[Array, Shape]:
    """Returns the stored bytes, and the floats' shape."""
    array, dtype = stored(data)
    if dtype != "uint8":
        raise TypeError(f"expected GGUF data as uint8, not {dtype}")
    return array, converted_shape(array.shape, name, "bytes")
