"""operator_benchmark's two kinds of JSON: --output-json, and the dashboard's records."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from ...errors import InputError
from .imported import Entry, Found, microseconds, mode_called, params_in
from .json_text import validated

Name = Annotated[str, Field(min_length=1)]


class Part(BaseModel):
    model_config = ConfigDict(defer_build=True, str_strip_whitespace=True)


class _Plain(Part):
    test_name: Name
    input_config: str = ""
    runtime: str = "Eager"
    run: str = Field("Forward", pattern="(?i)^(forward|backward)$")
    latency: float
    unit: str = Field("us", alias="latency unit")
    peak_kb: float | None = Field(None, alias="peak memory")


class _Extras(Part):
    input_config: str = ""
    use_compile: bool | None = False  # null means JIT


class _Benchmark(Part):
    mode: str | None = None
    extra_info: _Extras = Field(default_factory=lambda: _Extras())


class _Model(Part):
    name: Name


class _Metric(Part):
    name: str
    unit: str = "us"
    benchmark_values: list[float | None] = Field(min_length=1)


class _Dashboard(Part):
    benchmark: _Benchmark
    model: _Model
    metric: _Metric


def recognizes(data: Any) -> bool:
    first = data[0] if isinstance(data, list) and data else data
    return isinstance(first, dict) and ("test_name" in first or {"model", "metric"} <= first.keys())


def read(data: Any) -> Found:
    records = data if isinstance(data, list) else [data]
    places = [(f"entry {index}", record) for index, record in enumerate(records, 1)]
    if "test_name" in records[0]:
        return Found("operator_benchmark JSON", [_from_plain(*place) for place in places])
    found = Found("operator_benchmark dashboard JSON")
    for where, record in places:
        _add_dashboard_record(found.entries, where, validated(_Dashboard, record, where))
    return found


def _from_plain(where: str, data: Any) -> Entry:
    record = validated(_Plain, data, where)
    params = params_in(record.input_config)
    if "latency" in params and isinstance(data["latency"], str):
        raise InputError(f"{where}: a parameter called latency has overwritten the time")
    return Entry(
        where,
        record.test_name,
        [microseconds(record.latency, record.unit, where)],
        params=params,
        direction="backward" if record.run.lower() == "backward" else "forward",
        mode=mode_called(record.runtime, where),
        peak_kb=record.peak_kb,
    )


def _add_dashboard_record(entries: list[Entry], where: str, record: _Dashboard) -> None:
    metric, extras = record.metric, record.benchmark.extra_info
    if metric.name.lower() == "peak memory" and entries and entries[-1].name == record.model.name:
        entries[-1].peak_kb = metric.benchmark_values[0]
    if metric.name.lower() != "latency":
        return
    if None in metric.benchmark_values:
        raise InputError(f"{where}: its latency is null")
    entry = Entry(
        where,
        record.model.name,
        [microseconds(value or 0, metric.unit, where) for value in metric.benchmark_values],
        params=params_in(extras.input_config),
        direction="backward" if str(record.benchmark.mode).lower() == "training" else "forward",
        mode="jit" if extras.use_compile is None else "compile" if extras.use_compile else "eager",
    )
    entries.append(entry)
