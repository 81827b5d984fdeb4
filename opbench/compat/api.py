"""What `import operator_benchmark` gives."""

from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from .adapter import register_test
from .base import TorchBenchmarkBase
from .configs import (
    Config,
    attr_probs,
    config_list,
    cross_product,
    cross_product_configs,
    generate_configs,
    get_n_rand_nums,
    numpy_random,
    op_list,
    random_sample_configs,
)

__all__ = [
    "TorchBenchmarkBase",
    "attr_probs",
    "benchmark_runner",
    "config_list",
    "cross_product",
    "cross_product_configs",
    "generate_configs",
    "generate_pt_gradient_test",
    "generate_pt_gradient_tests_from_op_list",
    "generate_pt_test",
    "generate_pt_tests_from_op_list",
    "get_n_rand_nums",
    "numpy_random",
    "op_list",
    "random_sample_configs",
]

Operators = Iterable[Mapping[str, Any]]
Class = type[TorchBenchmarkBase]

# The run that is importing the file has begun already.
benchmark_runner = SimpleNamespace(main=lambda: None)


def generate_pt_test(configs: Iterable[Config], pt_bench_op: Class) -> None:
    register_test(configs, pt_bench_op, "forward", [{}])


def generate_pt_gradient_test(configs: Iterable[Config], pt_bench_op: Class) -> None:
    register_test(configs, pt_bench_op, "backward", [{}])


def generate_pt_tests_from_op_list(
    ops_list: Operators, configs: Iterable[Config], pt_bench_op: Class
) -> None:
    register_test(configs, pt_bench_op, "forward", ops_list)


def generate_pt_gradient_tests_from_op_list(
    ops_list: Operators, configs: Iterable[Config], pt_bench_op: Class
) -> None:
    register_test(configs, pt_bench_op, "backward", ops_list)
