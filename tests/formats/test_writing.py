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
case, variant      best    median  vs torch  vs reference  GB/s  % of limit  check      notes
---------------------------------------------------------------------------------------------
Pool_size(3,3)_cpu
  reference    1.000 ms  1.250 ms     0.10x         1.00x   0.1          0%  passed
  optimized    2.000 us  2.150 us     50.0x          500x  45.0         75%  passed     avx2, global
  torch        100.0 us  101.5 us     1.00x         10.0x   0.9          2%  passed     x86 engine
  sloppy              -         -         -             -     -           -  WRONG      {}
  neon                -         -         -             -     -           -  skipped    {}
Alone_n1 (2 threads)
  only         30.00 ns  31.00 ns         -             -     -           -  unchecked  {}
""".format("output: off by 1", "this CPU has no neon", "there is no reference variant")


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
    assert r"| WRONG | =1+1 \| \<b\>  \[2J |" in render(report, "markdown")
    assert "\x1b" not in render(report, "table")
