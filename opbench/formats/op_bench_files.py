"""The files of --output-json, --output-csv and --output-json-for-dashboard."""

import csv
import io
import json
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..atomic import results_target, writable_target, write_text
from ..errors import InputError
from ..report.model import Result
from ..text_files import read_text
from .readers.op_bench_csv import BACKWARD_SUFFIX
from .writers import text
from .writers.csv import write_rows

_CSV_COLUMNS = [
    *("Benchmarking Framework", "Benchmarking Module Name", "Case Name", "tag", "run_backward"),
    *("Execution Time", "Peak Memory (KB)", "Memory Bandwidth (GB/s)"),
]


@dataclass(frozen=True)
class OpBenchFiles:
    output_json: Path | None = None
    output_csv: Path | None = None
    output_json_for_dashboard: Path | None = None
    benchmark_name: str = "PyTorch operator benchmark"

    def check(self, report: Path | None) -> None:
        """It runs before measuring, so that a bad path costs no time."""
        given = (self.output_json, self.output_json_for_dashboard)
        targets = [results_target(Path(path)) for path in given if path]
        targets += [writable_target(Path(self.output_csv))] if self.output_csv else []
        if len({*targets, report}) <= len(targets):
            raise InputError("each output needs a file of its own")
        self._earlier_csv()

    def write(self, results: list[Result]) -> None:
        named = list(text.with_names(results))
        if self.output_json:
            write_text(Path(self.output_json), json.dumps([_plain(*each) for each in named]))
        if self.output_json_for_dashboard:
            records = [record for each in named for record in _records(*each, self.benchmark_name)]
            write_text(Path(self.output_json_for_dashboard), json.dumps(records, indent=2))
        if self.output_csv:
            earlier, columns = self._earlier_csv()
            rows = [dict(zip(_CSV_COLUMNS, _row(*each), strict=True)) for each in named]
            header, _, added = write_rows(columns, rows).partition("\n")
            write_text(Path(self.output_csv), f"{earlier or header}\n{added}")

    def _earlier_csv(self) -> tuple[str, list[str]]:
        """As operator_benchmark does, it adds to a file that exists."""
        if not (self.output_csv and Path(self.output_csv).exists()):
            return "", _CSV_COLUMNS
        earlier = read_text(Path(self.output_csv)).rstrip("\r\n")
        columns = next(csv.reader(io.StringIO(earlier[:1000], newline="")), _CSV_COLUMNS)
        if columns != _CSV_COLUMNS[: max(len(columns), _CSV_COLUMNS.index("Execution Time") + 1)]:
            raise InputError(f"cannot add to {self.output_csv}: it has other columns")
        return earlier, columns


def _row(result: Result, name: str) -> list[Any]:
    is_backward = result.direction == "backward"
    numbers = (result.median_us, text.peak_kb(result), text.bandwidth(result))
    return [
        *("PyTorch", result.operator, name + BACKWARD_SUFFIX if is_backward else name),
        *(next(iter(result.tags), ""), is_backward),
        *("" if number is None else f"{number:.6f}" for number in numbers),
    ]


def _plain(result: Result, name: str) -> dict[str, Any]:
    fields = {
        "test_name": name,
        "input_config": text.input_line(result, name),
        "runtime": text.mode_word(result),
        "run": result.direction.capitalize(),
        "latency": round(result.median_us or 0, 3),
        "latency unit": "us",
        "peak memory": text.peak_kb(result),
        "memory unit": "KB",
        "memory bandwidth": text.bandwidth(result),
        "memory bandwidth unit": "GB/s",
    }
    # A parameter with one of those names is still in input_config.
    return fields | {k: v for k, v in text.inputs_of(result, name).items() if k not in fields}


def _records(result: Result, name: str, benchmark_name: str) -> Iterator[dict[str, Any]]:
    plain, operator = _plain(result, name), {"operator_name": name.partition("_")[0]}
    device = str(result.params.get("device", "unknown"))
    processor = platform.processor() if device == "cpu" else result.ran.get("gpu", "unknown")
    benchmark = {
        "name": benchmark_name,
        "mode": "inference" if result.direction == "forward" else "training",
        "dtype": str(result.params.get("dtype", "float")).rpartition(".")[2],
        "extra_info": {
            "input_config": plain["input_config"],
            "device": device,
            "arch": processor,
            "use_compile": {"eager": False, "compile": True}.get(result.mode),
            **operator,
        },
    }
    model = {
        "name": name,
        "type": "micro-benchmark",
        "origins": ["pytorch"],
        "extra_info": operator,
    }
    for metric, unit in (("latency", "us"), ("peak memory", "KB"), ("memory bandwidth", "GB/s")):
        values = {"benchmark_values": [plain[metric]], "target_value": None}
        yield {
            "benchmark": benchmark,
            "model": model,
            "metric": {"name": metric, "unit": unit, **values},
        }
