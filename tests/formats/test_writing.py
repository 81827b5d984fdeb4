import csv
import io

import pytest
from commands import FIXTURES

import opbench
from opbench.formats.writers import render

TEXT = """\
# ----------------------------------------
# PyTorch/Caffe2 Operator Micro-benchmarks
# ----------------------------------------
# Tag : short

# Benchmarking PyTorch: Pool
# Mode: Eager
# Name: Pool_size(3,3)_cpu_variantreference
# Input: size: (3, 3), device: cpu, variant: reference
Forward Execution Time (us) : 1250.000

# Benchmarking PyTorch: Pool
# Mode: Eager
# Name: Pool_size(3,3)_cpu_variantoptimized
# Input: size: (3, 3), device: cpu, variant: optimized
Forward Execution Time (us) : 2.150

# Benchmarking PyTorch: Pool
# Mode: Eager
# Name: Pool_size(3,3)_cpu
# Input: size: (3, 3), device: cpu
Forward Execution Time (us) : 101.500

# Benchmarking PyTorch: Alone
# Mode: Eager
# Name: Alone_n1
# Input: n: 1
Forward Execution Time (us) : 0.031

"""
TABLE = """\
Pool: size=(3, 3), device=cpu
variant          best    median      vs torch  vs reference  GB/s  % of limit
-----------------------------------------------------------------------------
reference    1.000 ms  1.250 ms  10.0x slower      baseline   0.1          0%
optimized  * 2.000 us  2.150 us  50.0x faster   500x faster  45.0         75%
torch        100.0 us  101.5 us      baseline  10.0x faster   0.9          2%
sloppy          WRONG         -             -             -     -           -
neon          skipped         -             -             -     -           -
  optimized: avx2, global
  torch: x86 engine
  sloppy: output: off by 1
  neon: this CPU has no neon

Alone: n=1, threads=2
variant      best    median
---------------------------
only     30.00 ns  31.00 ns
  unchecked: there is no reference variant

* marks the fastest.
6 results: 3 passed the output check, 1 WRONG, 1 skipped, 1 unchecked.
"""


@pytest.fixture
def report():
    return opbench.load(FIXTURES / "report_v1.json")


def test_text_is_operator_benchmarks(report):
    assert render(report, "text") == TEXT


def test_table(report):
    assert render(report, "table") == TABLE


def test_users_text_stays_text(report):
    report.results[3].reason = "=1+1 | <b>\n\x1b[2J"
    row = list(csv.DictReader(io.StringIO(render(report, "csv"))))[3]
    assert (row["reason"], row["speedup_over_torch"]) == ("'=1+1 | <b>\n\x1b[2J", "")
    assert r"- sloppy: =1+1 \| \<b\>  \[2J" + "\n" in render(report, "markdown")
    assert "\x1b" not in render(report, "table")
