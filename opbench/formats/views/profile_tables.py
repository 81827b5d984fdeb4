"""The tables of a profile, for every format that shows one."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...model_parts import REPLACED
from ...report.model import Result
from ...report.profile import Difference, OperatorTimes, Profile, VariantProfile
from ...report.rows import by_case
from .grid import show_factor, show_time

PROFILER_HEADINGS = [
    *("Name", "Self CPU total %", "Self CPU total", "CPU total %", "CPU total"),
    *("CPU time avg", "Number of Calls"),
]
_LEAST_SHARE_BESIDE = 0.01


class Table(NamedTuple):
    """Every column but the first holds numbers."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    footer: str = ""


def tables(profile: Profile) -> Iterator[Table]:
    for each in profile.profiles:
        yield _profiler_table(profile, each)
    if len(profile.profiles) > 1:
        yield _side_by_side(profile)
    if profile.layers:
        yield _layer_table(profile)
    yield _timed_table(profile)
    if differing := [each for each in profile.profiles if each.difference]:
        headings = ["variant", "largest difference", "relative (RMS)", "values that differ"]
        rows = [[each.variant, *_difference_cells(each.difference)] for each in differing]
        yield Table("Outputs, against torch's", headings, rows)


def _timed_table(profile: Profile) -> Table:
    cases = by_case(profile.results)
    variants = [result.variant for result in cases[0]] if cases else []
    headings = ["part", "calls", *variants, *_speed_up_headings(variants)]
    rows = []
    # The sums go last, where the eye ends.
    for case in [*cases[2:], *cases[:2][::-1]]:
        part = str(case[0].params.get("part"))
        calls = profile.calls.get(part, 1)
        times = {each.variant: each.best_us if each.status == "ok" else None for each in case}
        rows.append([part, f"{calls:,}", *map(_time_or_status, case), *_speed_ups(times)])
    engine = f" on the {profile.engine} engine" if profile.engine else ""
    title = f"Without the profiler: best times{engine}"
    overlap = (
        f"A hardswish is four of the calls above it, fused. In the {REPLACED}, it counts once."
    )
    has_overlap = "hardswish" in profile.calls and len(rows) > 1
    return Table(title, headings, rows, overlap if has_overlap else "")


def operator_of(row: OperatorTimes) -> str:
    """The same for torch's operator and for what stands in for it."""
    return row.name.rpartition("::")[2]


def _profiler_table(profile: Profile, own: VariantProfile) -> Table:
    whole = own.self_us or 1
    rows = [
        [
            row.name,
            *(f"{row.self_us / whole:.2%}", _as_torch_prints(row.self_us)),
            *(f"{row.total_us / whole:.2%}", _as_torch_prints(row.total_us)),
            *(_as_torch_prints(row.total_us / (row.calls or 1)), f"{row.calls:g}"),
        ]
        for row in own.operators
    ]
    total = f"Self CPU time total: {_as_torch_prints(own.self_us)}"
    return Table(f"{profile.model}, {own.variant}", PROFILER_HEADINGS, rows, total)


def _side_by_side(profile: Profile) -> Table:
    variants = [each.variant for each in profile.profiles]
    operators: dict[str, dict[str, OperatorTimes]] = {}
    for each in profile.profiles:
        for row in sorted(each.operators, key=lambda row: row.total_us):  # the outermost call wins
            operators.setdefault(operator_of(row), {})[each.variant] = row
    least = _LEAST_SHARE_BESIDE * min(each.self_us for each in profile.profiles)
    rows = []
    for name, found in sorted(operators.items(), key=lambda it: -_longest(it[1])):
        own = [found.get(variant) for variant in variants]
        # Where a fused call has taken over some of the calls, a ratio would mislead.
        first = found.get(_baseline(variants))
        times = {
            v: r.total_us if r and first and r.calls == first.calls else None
            for v, r in zip(variants, own, strict=True)
        }
        cells = [f"{show_time(row.total_us)} ({row.calls:g})" if row else "-" for row in own]
        if _longest(found) >= least:
            rows.append([name, *cells, *_speed_ups(times)])
    totals = {each.variant: each.self_us for each in profile.profiles}
    rows.append(["Self CPU time total", *map(show_time, totals.values()), *_speed_ups(totals)])
    headings = ["operator", *variants, *_speed_up_headings(variants)]
    return Table("Side by side under the profiler: CPU total (calls)", headings, rows)


def _layer_table(profile: Profile) -> Table:
    rows = [
        [
            layer.name,
            *(f"{choice.scale:.6g}" for choice in (layer.torch, layer.optimized)),
            *(str(choice.zero_point) for choice in (layer.torch, layer.optimized)),
            *(f"{choice.error:.4g}" for choice in (layer.torch, layer.optimized)),
            "-" if layer.error_ratio is None else f"{layer.error_ratio:.4f}",
        ]
        for layer in profile.layers
    ]
    headings = [
        f"{who} {what}" for what in ("scale", "zero point", "error") for who in ("torch", "our")
    ]
    worst = max(layer.error_ratio or 0 for layer in profile.layers)
    title = "Observers: the error is the mean square over what each layer saw"
    return Table(
        title, ["layer", *headings, "error ratio"], rows, f"Largest error ratio: {worst:.4f}"
    )


def _longest(found: dict[str, OperatorTimes]) -> float:
    return max(row.total_us for row in found.values())


def _baseline(variants: list[str]) -> str:
    return "torch" if "torch" in variants or not variants else variants[0]


def _speed_up_headings(variants: list[str]) -> list[str]:
    return [f"{each} vs {_baseline(variants)}" for each in variants if each != _baseline(variants)]


def _speed_ups(times: Mapping[str, float | None]) -> list[str]:
    baseline = _baseline(list(times))
    ours = [us for variant, us in times.items() if variant != baseline]
    return [show_factor(base / us if (base := times[baseline]) and us else None) for us in ours]


def _time_or_status(result: Result) -> str:
    return show_time(result.best_us) if result.status == "ok" else result.status.upper()


def _difference_cells(difference: Difference | None) -> list[str]:
    assert difference
    values = (difference.largest, difference.relative, difference.share)
    return [
        "-" if value is None else format(value, style)
        for value, style in zip(values, (".4g", ".2%", ".2%"), strict=True)
    ]


def _as_torch_prints(us: float) -> str:
    return f"{us / 1e6:.3f}s" if us >= 1e6 else f"{us / 1e3:.3f}ms" if us >= 1e3 else f"{us:.3f}us"
