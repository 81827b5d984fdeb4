"""An accelerator runs a call after it has returned, so its clock first waits for the queue."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from ..suite.benchmark import Skip
from ..suite.filters import ACCELERATORS
from .arrays import is_tensor
from .clocks import time

_SWEEP_BYTES = 256 * 2**20  # It is used where torch does not tell the size of the cache.
_TF32_EPSILON = 2.0**-10

_used: set[str] = set()


def why_absent(device: str) -> str | None:
    torch = sys.modules["torch"]
    kind, _, index = device.partition(":")
    backend = _backend(kind)
    if backend is None or not backend.is_available():
        is_cpu_build = kind == "cuda" and not torch.version.cuda
        return "this torch has no CUDA" if is_cpu_build else f"there is no {kind.upper()} device"
    if index.isdigit() and int(index) >= max(backend.device_count(), 1):
        return f"there is no device {device}"
    return None


def require(devices: Iterable[str]) -> None:
    for device in devices if "torch" in sys.modules else ():
        if reason := why_absent(device):
            raise Skip(reason)
        _used.add(device)


def in_use(named: list[str], is_on_cpu: bool, values: Iterable[Any]) -> list[str]:
    """Ask after a first call. Not every benchmark says where its tensors are, or shows them."""
    if (torch := sys.modules.get("torch")) is None:
        return []
    seen = [str(it.device) for it in values if is_tensor(it) and it.device.type in ACCELERATORS]
    devices = list(dict.fromkeys(seen or named))
    if not devices and not is_on_cpu:
        modules = ((kind, getattr(torch, kind, None)) for kind in ACCELERATORS)
        devices = [kind for kind, it in modules if getattr(it, "is_initialized", bool)()]
        if torch.backends.mps.is_available() and torch.mps.current_allocated_memory():
            devices.append("mps")
    _used.update(devices)
    return devices


def float32_epsilon(devices: list[str]) -> float:
    """The precision of float32 products, if torch is set to lower it on these devices, or 0."""
    if not any(device.startswith("cuda") for device in devices):
        return 0
    cudnn, matmul = (backends := sys.modules["torch"].backends).cudnn, backends.cuda.matmul
    if hasattr(cudnn, "conv"):  # Reading `allow_tf32` raises once this interface has been used.
        is_on = "tf32" in (cudnn.conv.fp32_precision, matmul.fp32_precision)
    else:
        is_on = cudnn.allow_tf32 or matmul.allow_tf32
    return _TF32_EPSILON if is_on else 0


def waiting_clock(devices: list[str]) -> Callable[[], int]:
    waits = [_wait_for(device) for device in devices]

    def clock() -> int:
        for wait in waits:
            wait()
        return time.perf_counter_ns()

    return clock if devices else time.perf_counter_ns


def name_of(device: str) -> str:
    module = module_of(device)
    has_names = hasattr(module, "get_device_name")
    return str(module.get_device_name(device)) if has_names else device.partition(":")[0]


def module_of(device: str) -> Any:
    return getattr(sys.modules["torch"], device.partition(":")[0], None)


def is_broken() -> bool:
    """After a device-side assert, every later call in the process fails too."""
    try:
        waiting_clock(sorted(_used))()
    except Exception:
        return True
    return False


def free_share() -> float:
    """The share of memory that is left on the fullest device in use, over all processes."""
    shares = [1.0]
    for device in _used:
        with suppress(AttributeError, RuntimeError, AssertionError):  # Not every backend tells.
            free, total = module_of(device).mem_get_info(device)
            shares.append(free / total)
    return min(shares)


def allocated_bytes() -> int:
    """What torch's tensors take up on the accelerators that have been started."""
    modules = [getattr(sys.modules.get("torch"), kind, None) for kind in ACCELERATORS]
    started = (it for it in modules if it and getattr(it, "is_initialized", bool)())
    return sum(it.memory_allocated(index) for it in started for index in range(it.device_count()))


def return_memory() -> None:
    for device in _used:
        with suppress(AttributeError):
            module_of(device).empty_cache()


@cache
def cache_sweeper(device: str) -> Callable[[], object]:
    """Returns a call that displaces everything from the device's cache."""
    size = _SWEEP_BYTES
    with suppress(AttributeError):
        size = 3 * module_of(device).get_device_properties(device).L2_cache_size
    torch = sys.modules["torch"]
    sweep: Callable[[], object] = torch.empty(size, dtype=torch.uint8, device=device).zero_
    return sweep


def _backend(kind: str) -> Any:
    """torch.accelerator serves the one kind that this torch was built for."""
    accelerator = getattr(sys.modules["torch"], "accelerator", None)
    with suppress(AttributeError, RuntimeError):
        if accelerator and accelerator.current_accelerator().type == kind:
            return accelerator
    return module_of(kind)


def _wait_for(device: str) -> Callable[[], None]:
    kind, _, index = device.partition(":")
    synchronize: Callable[..., None] = _backend(kind).synchronize
    return (lambda: synchronize(device)) if index and kind != "mps" else synchronize
