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
_HEAD_START_CYCLES = 200_000  # About 0.1 ms, in which the host can launch a call's kernels.
_LONGEST_WAIT_NS = 50_000  # Of a wait for a device that has nothing left to do.
_EXCLUSIVE = (
    "the card may be in exclusive-process mode, which admits one process of any program: "
    "`run` needs --processes 1, and a gate `nvidia-smi -c DEFAULT` or the Multi-Process Service"
)

Call = Callable[[], Any]
Stopwatch = Callable[[Call], tuple[Any, int]]  # Gives a call's output and its nanoseconds.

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
        devices = list(_started())
        if torch.backends.mps.is_available() and torch.mps.current_allocated_memory():
            devices.append("mps")
    _used.update(devices)
    return devices


def in_tf32(devices: list[str]) -> set[str]:
    """The kinds of float32 operator that torch is set to compute in TF32 on these devices."""
    if not any(device.startswith("cuda") for device in devices):
        return set()
    cudnn, matmul = (backends := sys.modules["torch"].backends).cudnn, backends.cuda.matmul
    if hasattr(cudnn, "conv"):  # Reading `allow_tf32` raises once this interface has been used.
        owners = {"matmul": matmul, "convolution": cudnn.conv, "rnn": cudnn.rnn}
        return {kind for kind, it in owners.items() if it.fp32_precision == "tf32"}
    owners = {"matmul": matmul, "convolution": cudnn, "rnn": cudnn}
    return {kind for kind, it in owners.items() if it.allow_tf32}


def generators() -> list[tuple[Call, Callable[[Any], object]]]:
    """The getter and the setter of the state of each of torch's global generators."""
    if (torch := sys.modules.get("torch")) is None:
        return []
    single = [torch, torch.mps] if torch.backends.mps.is_available() else [torch]
    several = (it for it in _started().values() if hasattr(it, "get_rng_state_all"))
    return [(it.get_rng_state, it.set_rng_state) for it in single] + [
        (it.get_rng_state_all, it.set_rng_state_all) for it in several
    ]


def waiting_clock(devices: list[str]) -> Callable[[], int]:
    waits = [_wait_for(device) for device in devices]

    def clock() -> int:
        for wait in waits:
            wait()
        return time.perf_counter_ns()

    return clock if devices else time.perf_counter_ns


def by_events(devices: list[str]) -> Stopwatch | None:
    """Times a lone call on one CUDA card as a batch would: the longer of host's and card's time."""
    if len(devices) != 1 or not devices[0].startswith("cuda"):
        return None
    cuda, clock = module_of(devices[0]), waiting_clock(devices)
    first, start, end = (cuda.Event(enable_timing=True) for _ in range(3))
    credit = 3  # Calls that outlast the head start may be waiting for it, and so lose it.

    def stopwatch(call: Call) -> tuple[Any, int]:
        nonlocal credit
        stream = cuda.current_stream(devices[0])
        with cuda.device(devices[0]):
            began = clock()
            first.record(stream)
            if credit:
                cuda._sleep(_HEAD_START_CYCLES)  # An idle card would pass `start` before a launch.
        start.record(stream)
        called = time.perf_counter_ns()
        output = call()
        on_host = time.perf_counter_ns() - called
        end.record(stream)
        if credit:
            credit += -1 if start.query() else 1
        # Events miss the work on other streams, which shows as a longer wait.
        elsewhere = clock() - began - 1e6 * first.elapsed_time(end) - _LONGEST_WAIT_NS
        return output, max(on_host, round(1e6 * start.elapsed_time(end) + max(elsewhere, 0)))

    return stopwatch


def waited_for(call: Call, library: str) -> Call:
    """`library` is JAX or CuPy. JAX can wait for arrays, but not for a device."""
    module = sys.modules[library]

    def waiting() -> Any:
        output = call()
        if library == "cupy":
            module.cuda.runtime.deviceSynchronize()
        else:
            is_all = isinstance(output, module.Array)
            module.block_until_ready(output if is_all else [output, module.live_arrays()])
        return output

    return waiting


def explained(message: str) -> str:
    """CUDA's words for a card that another process holds do not name the cause."""
    return f"{_EXCLUSIVE}. {message}" if "busy or unavailable" in message else message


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
    started = _started().values()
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


def _started() -> dict[str, Any]:
    modules = {kind: getattr(sys.modules.get("torch"), kind, None) for kind in ACCELERATORS}
    return {kind: it for kind, it in modules.items() if getattr(it, "is_initialized", bool)()}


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
