import enum
from pathlib import Path
from typing import Literal

import pytest
import torch
from commands import write

import opbench
from opbench.measure.options import split_options
from opbench.suite.annotations import arguments_for, describe
from opbench.suite.catalogue import Catalogue, Operator, Source
from opbench.suite.selection import read_suite, select_cases


class Mode(enum.Enum):
    FAST = 1
    EXACT = 2


class Op(opbench.Benchmark):
    def setup(
        self,
        M: int,
        N: int = 1,
        rate: float = 0.0,
        flag: bool = False,
        label: str = "",
        dtype: torch.dtype = torch.float32,
        device: torch.device | None = None,
        kernel: tuple[int, int] = (1, 1),
        shape: list[int] | None = None,
        stride: int | tuple[int, ...] = 1,
        mode: Mode = Mode.FAST,
        order: Literal["C", "F", 3] = "C",
        quoted: "torch.qscheme" = torch.per_tensor_affine,
        implied=torch.float32,
        anything=None,
    ):
        pass

    @opbench.variant
    def reference(self):
        return list

    @opbench.variant(name="torch", default=False)
    def peer(self):
        return list


@pytest.fixture
def cases():
    """The cases that a config, as text or bytes, gives for Op."""

    def select(config, **options):
        file = Path("c.yaml")
        file.write_bytes(config) if isinstance(config, bytes) else write(file, config)
        selection, _ = split_options([], {"config": file, **options})
        catalogue = Catalogue({"Op": Operator(source=Source("file", "op.py"), **describe(Op))})
        return select_cases([read_suite(catalogue, selection, print)], selection)[0]

    return select


@pytest.fixture
def arguments():
    return lambda case: arguments_for(Op, case.params)
