"""docs/reproduction.md, from the report alone. Its sentences are in page.md."""

from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any

from opbench import Report
from opbench.formats.views.grid import show_factor, show_time
from opbench.formats.writers.markdown import grid
from opbench.model_parts import ALONE, REPLACED, WHOLE_MODEL
from opbench.report.model import Result
from opbench.report.profile import Layer
from opbench.report.rows import by_case

Case = dict[str, Result]  # by variant

_PUBLISHED_SEARCH_US = {"affine": (185_819, 12_242), "symmetric": (165_326, 12_655)}
_PUBLISHED_PER_CHANNEL = [
    ("2-D", "1.4x", "3x"),
    ("4-D contiguous", "4x", "20x"),
    ("4-D channels-last", "4x", "20x"),
]
_PUBLISHED_MODEL_US = {"add_scalar": (55_840, 4_637), WHOLE_MODEL: (125_394, 73_930)}


def page_of(report: Report) -> str:
    def cases(operator: str) -> list[Case]:
        own = by_case(result for result in report.results if result.operator == operator)
        return [{result.variant: result for result in case} for case in own]

    def parts(model: str) -> dict[str, Case]:
        return {case["torch"].params["part"]: case for case in cases(model)}

    models: dict[str, Any] = (report.model_extra or {})["models"]
    mobile, calibration = parts("efficientnet_b1"), parts("resnet18_calibration")
    data, versions = calibration[WHOLE_MODEL]["torch"].params, report.environment["versions"]
    per_channel, facts = cases("QuantizePerChannel"), models["efficientnet_b1"]
    layers = [Layer(**each) for each in models["resnet18_calibration"]["layers"]]
    difference = next(
        each["difference"] for each in facts["profiles"] if each["variant"] == "optimized"
    )
    return Template(Path(__file__).with_name("page.md").read_text()).substitute(
        machine=f"{report.environment['cpu']} with {report.environment['cpus']} cores",
        versions=f"torch {versions['torch']} and Python {versions['python']}",
        search=_search(cases("HistogramObserverCalculateQparams")),
        weights=f"the weights `{data['weights']}`" if "weights" in data else "seeded weights",
        images="photographs" if "images" in data else "seeded noise",
        calibration=_calibration(calibration),
        worst_layer=f"{max(layer.error_ratio or 0 for layer in layers):.4f}",
        isa=per_channel[0]["optimized"].ran["isa"],
        per_channel=_per_channel(per_channel),
        engine=facts["engine"],
        engines=", ".join(f"{name} {show_time(us)}" for name, us in facts["engine_us"].items()),
        published_model=_published_model(mobile),
        parts=_parts(mobile, facts["calls"]),
        replaced_share=f"{_us(mobile[REPLACED], 'optimized') / _us(mobile[REPLACED], 'torch'):.2f}",
        model_gain=_gain(mobile[WHOLE_MODEL], "torch", "optimized"),
        differing=f"{difference['share']:.1%}",
        pooling=_pooling(cases("DivisiblePooling")),
    )


def _us(case: Case, variant: str) -> float:
    return case[variant].best_us or 0


def _times(case: Case, *variants: str) -> list[str]:
    return [show_time(case[variant].best_us) for variant in variants]


def _gain(case: Case, before: str, after: str) -> str:
    return show_factor(_us(case, before) / _us(case, after))


def _published(before_us: float, after_us: float) -> str:
    return (
        f"{before_us / 1000:.3f} to {after_us / 1000:.3f} ms, {show_factor(before_us / after_us)}"
    )


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return grid(headings, rows, range(1, len(headings))).rstrip()


def _search(cases: list[Case]) -> str:
    variants = ("reference", "torch", "optimized", "approximate")
    rows = [
        [
            scheme,
            _published(*published),
            *_times(case, *variants),
            _gain(case, "reference", "torch"),
            _gain(case, "torch", "optimized"),
        ]
        for (scheme, published), case in zip(_PUBLISHED_SEARCH_US.items(), cases, strict=True)
    ]
    return _table(
        ["scheme", "published", "loop", *variants[1:], "torch over loop", "optimized over torch"],
        rows,
    )


def _calibration(parts: dict[str, Case]) -> str:
    known = {"calculate_qparams": "22x", "observe": "-", REPLACED: "-", WHOLE_MODEL: "-"}
    names = {REPLACED: "both: the time in observers", WHOLE_MODEL: "the whole calibration"}
    rows = [
        [
            names.get(part, part),
            published,
            *_times(parts[part], "torch", "optimized"),
            _gain(parts[part], "torch", "optimized"),
        ]
        for part, published in known.items()
    ]
    return _table(["part", "published, over the loop", "torch", "optimized", "over torch"], rows)


def _per_channel(cases: list[Case]) -> str:
    rows = [
        [*published, *_times(case, "scalar", "optimized"), _gain(case, "scalar", "optimized")]
        for published, case in zip(_PUBLISHED_PER_CHANNEL, cases, strict=True)
    ]
    return _table(
        [
            "layout",
            "published, aarch64",
            "published, armv7",
            "scalar",
            "vector",
            "vector over scalar",
        ],
        rows,
    )


def _published_model(parts: dict[str, Case]) -> str:
    rows = [
        [
            part,
            _published(*published),
            *_times(parts[part], "dequantizing", "torch"),
            _gain(parts[part], "dequantizing", "torch"),
        ]
        for part, published in _PUBLISHED_MODEL_US.items()
    ]
    return _table(
        ["part", "published", "dequantize, add, quantize", "torch", "torch over that"], rows
    )


def _parts(parts: dict[str, Case], calls: dict[str, int]) -> str:
    single = {
        part: count for part, count in calls.items() if part != REPLACED and ALONE not in part
    }
    counts = single | {REPLACED: calls[REPLACED], WHOLE_MODEL: 1}
    rows = [
        [
            part,
            str(count),
            *_times(parts[part], "torch", "optimized"),
            _gain(parts[part], "torch", "optimized"),
        ]
        for part, count in counts.items()
    ]
    return _table(["part", "calls", "torch", "optimized", "over torch"], rows)


def _pooling(cases: list[Case]) -> str:
    for case in cases:
        engines = [each for name, each in case.items() if name.startswith("torch") and each.best_us]
        case["torch"] = min(engines, key=lambda each: each.best_us or 0)
    rows = [
        [
            "to {output_size}, {layout}".format(**case["torch"].params).replace("_", "-"),
            *_times(case, "general", "divisible", "torch"),
            *(_gain(case, slower, "divisible") for slower in ("general", "torch")),
        ]
        for case in cases
    ]
    return _table(
        [
            "case",
            "general path",
            "divisible path",
            "torch",
            "divisible over general",
            "divisible over torch",
        ],
        rows,
    )
