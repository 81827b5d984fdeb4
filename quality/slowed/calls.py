"""One call for each planted cause. $PLANT chooses it, and it is slowed in the folder head."""

import ctypes
import gc
import os
import tempfile
import threading
from collections.abc import Callable

import numpy as np
import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

import opbench

SLOWED = os.path.basename(os.getcwd()) == "head"

Call = Callable[[], object]


def onednn_isa() -> Call:
    x, weight = torch.randn(1, 64, 56, 56), torch.randn(64, 64, 3, 3)
    return lambda: functional.conv2d(x, weight)


def aten_capability() -> Call:
    x = torch.randn(256, 1024)
    return lambda: x.softmax(-1)


def added_copy() -> Call:
    x = torch.randn(1024, 1024)
    return lambda: (x.clone() if SLOWED else x).sum(1)


def wider_dtype() -> Call:
    x = torch.randn(256, 256)
    return lambda: (x.double() @ x.double()).float() if SLOWED else x @ x


def fresh_allocations() -> Call:
    x, out = torch.randn(10_000_000), torch.empty(10_000_000)
    return lambda: torch.mul(x, 2, out=None if SLOWED else out)


def lost_thread() -> Call:
    x = torch.randn(512, 512)
    return lambda: x @ x


def python_work() -> Call:
    x, sizes = torch.randn(128, 128), list(range(4000))

    def validate() -> None:
        for size in sizes:
            assert isinstance(size, int) and size >= 0

    def call() -> object:
        if SLOWED:
            validate()
        return x @ x

    return call


def slower_loop() -> Call:
    x = torch.ones(1024, 1024, dtype=torch.int32)
    total = ctypes.CDLL("./libloop.so").total
    return lambda: total(ctypes.c_void_p(x.data_ptr()), ctypes.c_long(len(x)))


def lock() -> Call:
    x, held = torch.randn(128, 128), threading.Lock()
    held.acquire()
    return lambda: (SLOWED and held.acquire(timeout=0.001)) or x @ x


def onednn_off() -> Call:
    x, weight = torch.randn(2, 32, 56, 56), torch.randn(32, 1, 3, 3)
    torch._C._set_mkldnn_enabled(not SLOWED)
    return lambda: functional.conv2d(x, weight, groups=32)


def attention_backend() -> Call:
    x = torch.randn(1, 8, 512, 32)

    def call() -> object:
        with sdpa_kernel(SDPBackend.MATH if SLOWED else SDPBackend.FLASH_ATTENTION):
            return functional.scaled_dot_product_attention(x, x, x, is_causal=True)

    return call


def cache_misses() -> Call:
    x, indices = torch.ones(4_000_000), torch.randint(4_000_000, (200_000,))
    indices = indices if SLOWED else torch.arange(200_000)
    return lambda: x.gather(0, indices)


def numpy_simd() -> Call:
    x = np.random.rand(100_000).astype("float32")
    return lambda: np.exp(x)


def system_calls() -> Call:
    x, folder = torch.randn(64, 64), tempfile.gettempdir()

    def call() -> object:
        for _ in range(50 if SLOWED else 0):
            os.statvfs(folder)
        return x @ x

    return call


def garbage_collection() -> Call:
    x, kept = torch.randn(128, 128), [[number] for number in range(20_000)]
    return lambda: (SLOWED and gc.collect() < 0) or (x @ x, len(kept))


def row_by_row() -> Call:
    x = torch.randn(256, 64)
    return lambda: torch.stack([row.sum() for row in x]) if SLOWED else x.sum(1)


@opbench.register
class Planted(opbench.Benchmark):
    def setup(self) -> None:
        self.call: Call = globals()[os.environ["PLANT"]]()

    @opbench.variant
    def only(self) -> Call:
        return self.call
