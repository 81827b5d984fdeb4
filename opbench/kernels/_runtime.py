"""Loads the C++ extension, controls how it runs, and prepares its arrays."""

import importlib
import math
import operator
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np

from ._arguments import NARROW_FLOATS, Array


class _MissingExtension:
    """Defers the failure to first use, so that the reference kernels work without a build."""

    def __init__(self, cause: ImportError) -> None:
        self._cause = cause

    def __getattr__(self, name: str) -> NoReturn:
        raise ImportError(f"opbench's C++ extension cannot be loaded: {self._cause}")


def _load_extension() -> Any:
    try:
        extension = importlib.import_module("._native", __package__)
    except ImportError as cause:
        return _MissingExtension(cause)
    if isa := os.environ.get("OPBENCH_ISA"):
        try:
            extension.set_default_isa(isa.strip().lower())
        except ValueError as error:
            raise ValueError(f"OPBENCH_ISA: {error}") from None
    return extension


native = _load_extension()


@contextmanager
def needing_torchao(module: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if not str(error.name).startswith("torchao"):
            raise
        raise ModuleNotFoundError(
            f"{module} needs the 'torchao' extra: pip install 'opbench[torchao]'", name=error.name
        ) from error


def empty(shape: tuple[int, ...], name: str) -> Array:
    """An output as the extension wants it: aligned, with narrow floats as their bits."""
    dtype = np.dtype(NARROW_FLOATS.get(name, name))
    size = math.prod(shape) * dtype.itemsize
    # Aligning a small output costs more than it gains.
    return np.ndarray(shape, dtype, native.empty_bytes(size) if size >= 8192 else None)


def in_c_order(array: Array) -> Array:
    if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
        return array
    return array.astype(array.dtype.newbyteorder("="), order="C")


def supported_isas() -> list[str]:
    """The instruction sets that this build can run on this CPU, slowest first."""
    return list(native.supported_isas())


@contextmanager
def use_isa(isa: str) -> Iterator[None]:
    """Make this thread's kernel calls use one instruction set."""
    previous = native.override_isa(str(isa))
    try:
        yield
    finally:
        native.override_isa(previous)


def set_num_threads(n: int) -> None:
    """Let a call on a large input use up to `n` threads. The default is 1."""
    if not 1 <= operator.index(n) <= 1024:
        raise ValueError(f"the number of threads must be from 1 to 1024, not {n}")
    native.set_num_threads(operator.index(n))
