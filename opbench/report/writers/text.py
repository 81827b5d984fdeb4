"""operator_benchmark's text output, byte for byte, with the median as the time."""

from collections import defaultdict

from ...suite.case import show_value
from ..model import Report, Result
from .grid import one_line

_RULE = "# " + "-" * 40


def heading(tag: str) -> str:
    return f"{_RULE}\n# PyTorch/Caffe2 Operator Micro-benchmarks\n{_RULE}\n# Tag : {tag}\n\n"


def blocks(results: list[Result]) -> str:
    """A result without a time has no block: tools that read this format expect one in each."""
    variants = defaultdict(set)
    for result in results:
        variants[result.operator].add(result.variant)
    return "".join(
        _block(result, len(variants[result.operator]) == 1)
        for result in results
        if result.status == "ok"
    )


def write_report(report: Report) -> str:
    return heading(report.tag) + blocks(report.results)


def _block(result: Result, is_alone: bool) -> str:
    name = result.name
    inputs = [f"{key}: {show_value(value)}" for key, value in result.params.items()]
    only_variant = is_alone if result.only_variant is None else result.only_variant
    if result.variant != "torch" and not only_variant:
        name += "_variant" + "".join(result.variant.split())
        inputs.append(f"variant: {result.variant}")
    mode = "JIT" if result.mode == "jit" else result.mode.capitalize()
    lines = [
        f"# Benchmarking PyTorch: {result.operator}",
        f"# Mode: {mode}",
        f"# Name: {name}",
        f"# Input: {', '.join(inputs)}",
        f"{result.direction.capitalize()} Execution Time (us) : {result.median_us:.3f}",
    ]
    return "\n".join(map(one_line, lines)) + "\n\n"
