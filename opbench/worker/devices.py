"""CUDA runs a call after it has returned, so its clock first waits for the queue to empty."""

import sys
from time import perf_counter_ns

from ..suite.benchmark import Skip
from .timing import Clock


def require_cuda() -> None:
    torch = sys.modules.get("torch")
    if torch and not torch.cuda.is_available():
        raise Skip("there is no CUDA device" if torch.version.cuda else "this torch has no CUDA")


def may_use_gpu(device: str | None) -> bool:
    """To be asked after a first call. Not every benchmark says where its tensors are."""
    torch = sys.modules.get("torch")
    return bool(torch and device != "cpu" and torch.cuda.is_initialized())


def waiting_clock(device: str | None) -> Clock:
    synchronize = sys.modules["torch"].cuda.synchronize
    which = _cuda_device(device)

    def clock() -> int:
        synchronize(which)
        return perf_counter_ns()

    return clock


def gpu_name(device: str | None) -> str:
    return str(sys.modules["torch"].cuda.get_device_name(_cuda_device(device)))


def _cuda_device(device: str | None) -> str | None:
    return device if device and device.startswith("cuda") else None
