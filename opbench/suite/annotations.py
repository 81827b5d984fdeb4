"""A benchmark class and its `setup`'s annotations, described on the worker's side.

The controller cannot import a benchmark, so it gets each annotation as plain data, converts
config values to one canonical plain spelling, and the worker turns those into arguments.
"""

import collections.abc
import enum
import inspect
import os
import pathlib
import sys
import types
import typing
from typing import Any

from .benchmark import REFERENCE, Benchmark, Skip, variants_of
from .catalogue import OperatorSpec, SetupSpec

Description = dict[str, Any]

_SEQUENCES = (tuple, list, collections.abc.Sequence)
_TORCH_LABELS = ("dtype", "qscheme", "memory_format", "layout")
# Torch plans to remove these. A config that names one stays valid, and only its case is skipped.
_DEPRECATED_LABELS = {
    "dtype": ("quint8", "qint8", "qint32", "quint4x2", "quint2x4"),
    "qscheme": (
        *("per_tensor_affine", "per_tensor_symmetric", "per_channel_affine"),
        *("per_channel_symmetric", "per_channel_affine_float_qparams"),
    ),
}


def describe_setup(benchmark: type[Benchmark]) -> SetupSpec:
    parameters = _parameters(benchmark)
    named = [
        each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
    ]
    return {
        "parameters": {each.name: _describe(_annotation(benchmark, each)) for each in named},
        "required": [each.name for each in named if each.default is each.empty],
        "takes_any": any(each.kind is each.VAR_KEYWORD for each in parameters),
    }


def arguments_for(benchmark: type[Benchmark], params: dict[str, Any]) -> dict[str, Any]:
    annotations = {each.name: _annotation(benchmark, each) for each in _parameters(benchmark)}
    return {name: _argument(annotations.get(name, Any), value) for name, value in params.items()}


def _parameters(benchmark: type[Benchmark]) -> list[inspect.Parameter]:
    if benchmark.setup is Benchmark.setup:
        return []
    return list(inspect.signature(benchmark.setup).parameters.values())[1:]


def _annotation(benchmark: type[Benchmark], parameter: inspect.Parameter) -> Any:
    if parameter.annotation is parameter.empty:
        # A default such as torch.float32 says enough. A number may just be written short.
        return type(parameter.default) if _choices(type(parameter.default)) else Any
    alone = types.SimpleNamespace(__annotations__={"it": parameter.annotation})
    try:
        return typing.get_type_hints(alone, inspect.unwrap(benchmark.setup).__globals__)["it"]
    except NameError:  # imported only for type checkers
        return Any


def _is_class(annotation: Any, module: str, *names: str) -> bool:
    return getattr(annotation, "__module__", "") == module and annotation.__name__ in names


def _choices(annotation: Any) -> dict[str, Any]:
    """Every accepted spelling of a type that has a fixed set of values."""
    if typing.get_origin(annotation) is typing.Literal:
        return {str(value): value for value in typing.get_args(annotation)}
    if isinstance(annotation, enum.EnumMeta):
        return dict(annotation.__members__)
    if _is_class(annotation, "torch", *_TORCH_LABELS):
        deprecated = _DEPRECATED_LABELS.get(annotation.__name__, ())
        return {f"torch.{name}": f"torch.{name}" for name in deprecated} | _in_torch(annotation)
    if _is_class(annotation, "numpy", "dtype"):
        numpy = sys.modules["numpy"]
        return {name: numpy.dtype(name) for name in numpy.sctypeDict if len(name) > 2}
    return {}


def _in_torch(kind: type) -> dict[str, Any]:
    members = vars(sys.modules["torch"]).items()
    return {f"torch.{name}": value for name, value in members if type(value) is kind}


def _spelling(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.name
    return value if value is None or isinstance(value, int | float) else str(value)


def _is_text_like(annotation: Any) -> bool:
    return annotation in (str, pathlib.Path) or _is_class(annotation, "torch", "device")


def _describe(annotation: Any) -> Description:
    origin, inner = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if choices := _choices(annotation):
        spellings = {name: _spelling(value) for name, value in choices.items()}
        return {"kind": "choice", "choices": spellings}
    if origin in (typing.Union, types.UnionType):
        return {"kind": "union", "options": [_describe(option) for option in inner]}
    if origin in _SEQUENCES or _is_class(origin, "torch", "Size"):
        items = [_describe(item) for item in inner if item is not ...] or [{"kind": "any"}]
        fixed = origin is tuple and bool(inner) and ... not in inner
        return {"kind": "sequence", "items": items, "fixed": fixed}
    if annotation in (int, float, bool, type(None)):
        return {"kind": annotation.__name__}
    return {"kind": "str" if _is_text_like(annotation) else "any"}


def _argument(annotation: Any, value: Any) -> Any:
    origin, inner = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        chosen = next((option for option in inner if _could_be(option, value)), Any)
        return _argument(chosen, value)
    if isinstance(value, list):
        items = [item for item in inner if item is not ...] or [Any]
        converted = (_argument(items[i % len(items)], item) for i, item in enumerate(value))
        return (origin if origin is list or _is_class(origin, "torch", "Size") else tuple)(
            converted
        )
    if annotation is float or _is_text_like(annotation):
        return annotation(value)
    if _is_class(annotation, "torch", *_TORCH_LABELS) and value not in _in_torch(annotation):
        raise Skip(f"this torch has no {value}")
    return next((each for each in _choices(annotation).values() if _spelling(each) == value), value)


def _could_be(annotation: Any, value: Any) -> bool:
    description = _describe(annotation)
    if description["kind"] == "choice":
        return value in description["choices"].values()
    if description["kind"] == "float" and value in ("inf", "-inf", "nan"):
        return True
    kind = "sequence" if isinstance(value, list) else type(value).__name__
    return bool(description["kind"] == kind)


def describe(benchmark: type[Benchmark]) -> OperatorSpec:
    variants = variants_of(benchmark)
    reference = getattr(benchmark, "_opbench_reference", REFERENCE)
    return {
        "name": benchmark.__name__,
        "file": file_of_class(benchmark),
        "variants": {name: each.default for name, each in variants.items()},
        "reference": reference if reference in variants else None,
        "declares_bytes": hasattr(benchmark, "bytes_moved"),
        **describe_setup(benchmark),
    }


def file_of_class(benchmark: type) -> str:
    """A class that was sent or made up says where it belongs, since its module cannot."""
    return vars(benchmark).get("_opbench_file") or file_of_module(
        sys.modules.get(benchmark.__module__)
    )


def file_of_module(module: object) -> str:
    return os.path.realpath(getattr(module, "__file__", None) or "")
