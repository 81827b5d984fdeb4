"""A bursty neighbour: computes or sweeps memory for 50 to 500 ms, rests as long, and repeats."""

import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


@contextmanager
def neighbours(is_loaded: bool) -> Iterator[None]:
    """One for each CPU, up to four, so at times none is free."""
    count = min(os.cpu_count() or 1, 4) if is_loaded else 0
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    started = [subprocess.Popen([sys.executable, __file__], env=environment) for _ in range(count)]
    try:
        yield
    finally:
        for process in started:
            process.kill()
            process.wait()


def main() -> None:
    parent = os.getppid()
    memory, matrix = np.ones(2**23), np.ones((200, 200))
    while os.getppid() == parent:
        sweeps, end = random.random() < 0.5, time.monotonic() + random.uniform(0.05, 0.5)
        while time.monotonic() < end:
            np.negative(memory, out=memory) if sweeps else matrix @ matrix
        time.sleep(random.uniform(0.05, 0.5))


if __name__ == "__main__":
    main()
