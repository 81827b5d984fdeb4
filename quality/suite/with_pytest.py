"""The workloads named in $WORKLOADS, for pytest-benchmark."""

import json
import os
from typing import Any

import pytest
import workloads

CHOSEN = json.loads(os.environ["WORKLOADS"])


@pytest.mark.parametrize(("name", "size"), CHOSEN, ids=[f"{name}{size}" for name, size in CHOSEN])
def test_time(benchmark: Any, name: str, size: int) -> None:
    benchmark(workloads.make(name, size))
