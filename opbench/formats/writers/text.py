"""operator_benchmark's text output, byte for byte, with the median as the time."""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...report.model import Report, Result
from ...report.speedups import at_several_thread_counts
from ...suite.case import show_value
from ..views.grid import one_line

_RULE = "# " + "-" * 40


@dataclass(frozen=True)
class Style:
    num_runs: int = 1
    peak_memory: bool = False
    report_aibench: bool = False
    names_threads: bool = False  # The run has several counts, although one group has only one.


def heading(tag: str) -> str:
    return (
        f"{_RULE}\n# PyTorch/Caffe2 Operator Micro-benchmarks\n{_RULE}\n# Tag : {one_line(tag)}\n\n"
    )


def listing(title: str, names: Iterable[str]) -> str:
    return "".join(f"# {one_line(line)}\n" for line in (title, *names))


def blocks(results: list[Result], style: Style | None = None) -> str:
    style = style or Style()
    lines_of = _aibench_lines if style.report_aibench else _lines
    named = with_names(results, style.names_threads)
    return "".join(one_line(line) + "\n" for timed in named for line in lines_of(*timed, style))


def write_report(report: Report) -> str:
    return heading(report.tag) + blocks(report.results)


def with_names(results: list[Result], names_threads: bool = False) -> Iterator[tuple[Result, str]]:
    """It leaves out results without a time, since readers of these formats expect one."""
    variants = defaultdict(set)
    for result in results:
        variants[result.operator].add(result.variant)
    scaled = at_several_thread_counts(results)
    for result in results:
        if result.status == "ok":
            name = result.shown_name(is_alone=len(variants[result.operator]) == 1)
            is_one_of_several = names_threads or result.series_key in scaled
            yield result, name + _threads_part(result) if is_one_of_several else name


def _threads_part(result: Result) -> str:
    return f"_threads{result.threads}"


def inputs_of(result: Result, name: str) -> dict[str, str]:
    inputs = {key: show_value(value) for key, value in result.params.items()}
    if result.direction == "backward":
        inputs.pop("bwd", None)  # which gradient it is shows only in the name
    if name not in (result.name, result.name + _threads_part(result)):
        inputs["variant"] = result.variant
    if name != result.name and name.endswith(_threads_part(result)):
        inputs["threads"] = str(result.threads)
    return inputs


def input_line(result: Result, name: str) -> str:
    return ", ".join(f"{key}: {value}" for key, value in inputs_of(result, name).items())


def mode_word(result: Result) -> str:
    return "JIT" if result.mode == "jit" else result.mode.capitalize()


def peak_kb(result: Result) -> float:
    return round((result.peak_bytes or 0) / 1024, 3)


def bandwidth(result: Result) -> float | None:
    """Returns GB/s at the median time."""
    if not (result.bytes_moved and result.median_us):
        return None
    return result.bytes_moved / result.median_us / 1000


def _lines(result: Result, name: str, style: Style) -> Iterator[str]:
    framework = "Caffe2" if result.imported and result.variant == "caffe2" else "PyTorch"
    yield f"# Benchmarking {framework}: {result.operator}"
    compiles_itself = result.mode == "eager" and result.compilation and result.compilation.graphs
    yield f"# Mode: {'Compile' if compiles_itself else mode_word(result)}"
    yield f"# Name: {name}"
    yield f"# Input: {input_line(result, name)}"
    for run, us in enumerate(_runs(result, style.num_runs)):
        prefix = f"Run: {run}, " if style.num_runs > 1 else ""
        yield f"{prefix}{result.direction.capitalize()} Execution Time (us) : {us:.3f}"
    if style.peak_memory and result.peak_bytes is not None:
        yield f"Peak Memory (KB) : {peak_kb(result)}"
    if style.peak_memory and (rate := bandwidth(result)):
        yield f"Memory Bandwidth (GB/s) : {rate:.2f}"
    yield ""


def _aibench_lines(result: Result, name: str, style: Style) -> Iterator[str]:
    yield f"# Benchmarking PyTorch: {result.operator}"
    fields = {"type": f"PyTorch_{name}_{mode_word(result)}", "metric": "latency", "unit": "ms"}
    for us in _runs(result, style.num_runs):
        yield "PyTorchObserver " + json.dumps(fields | {"value": str(us / 1000)})


def _runs(result: Result, count: int) -> list[float]:
    """The median of each consecutive share of every process's samples."""
    series = [process.us for process in result.samples]
    if count == 1 or min(map(len, series), default=0) < count:
        return [result.median_us or 0]
    return [
        statistics.median(
            us
            for each in series
            for us in each[run * len(each) // count : (run + 1) * len(each) // count]
        )
        for run in range(count)
    ]
