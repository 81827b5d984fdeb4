"""Process-wide state that would otherwise leak into timings, or from one variant to the next."""

import ctypes
import faulthandler
import importlib
import os
import random
import resource
import sys
from contextlib import suppress

from ..processes import die_with
from .arrays import digest
from .collector import collector
from .devices import generators

SEED = 0

_libc = ctypes.CDLL(None)
_padding: list[bytes] = []


def prepare_process(parent: int) -> None:
    die_with(parent)
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")  # when memory runs out, lose this process and not the controller
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable()
    shuffle_heap()


def shuffle_heap() -> None:
    """Moves later allocations, so that processes differ in alignment as real programs do.

    Otherwise one side's lucky layout repeats in all its processes and passes for a real change.
    """
    chance = random.SystemRandom()
    _padding[:] = [bytes(chance.randrange(600, 4700)) for _ in range(8)]


def return_memory(is_last: bool = False) -> None:
    collector.tidy(is_last)
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)


def unseed_everything() -> None:
    """With one seed, every process would make the same draws and might miss a rare branch."""
    seed_everything(random.SystemRandom().getrandbits(32))


def seed_everything(seed: int = SEED) -> list[str]:
    """Returns the libraries that were there to be seeded."""
    random.seed(seed)
    present: list[str] = [name for name in ("numpy", "torch") if name in sys.modules]
    if "numpy" in present:
        importlib.import_module("numpy.random").seed(seed)
    if "torch" in present:
        sys.modules["torch"].manual_seed(seed)
    return present


def random_state() -> tuple[object, ...]:
    """It differs after anything has drawn from one of the global generators."""
    numpy = sys.modules.get("numpy.random")
    states = [numpy and numpy.get_state(), *(read() for read, _ in generators())]
    return random.getstate(), digest(states)


def set_threads(threads: int) -> int | None:
    """Returns the count that torch had, if it was another."""
    torch = sys.modules.get("torch")
    found = torch.get_num_threads() if hasattr(torch, "get_num_threads") and torch else threads
    if torch and found != threads:
        torch.set_num_threads(threads)
    if kernels := sys.modules.get("opbench.kernels._native"):
        kernels.set_num_threads(threads)
    return None if found == threads else found


def move_to(cpu: int | None) -> None:
    if cpu is not None:
        with suppress(OSError):  # the CPU may have been taken away
            os.sched_setaffinity(0, {cpu})
