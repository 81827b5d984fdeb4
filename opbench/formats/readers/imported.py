"""What the readers of other tools' files find, and how that becomes a Report."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from ...errors import InputError, unknown
from ...report.environment import Environment
from ...report.model import Mode, ProcessSamples, Report, Result, Status
from ...suite.case import case_name, with_variant
from ...suite.catalogue import Direction

Occurrence = int | None  # from 1; -1 is the last

_MICROSECONDS = {"ns": 1e-3, "us": 1, "\u00b5s": 1, "\u03bcs": 1, "ms": 1e3, "s": 1e6}
_GRADIENT_INPUT = re.compile(r"_bwd(all|\d+)$")
_INFLATED = (
    "operator_benchmark of 2026 multiplies backward and GPU times by its iteration count; "
    "if it wrote this file, those times are no safe baseline"
)


@dataclass
class Entry:
    """One run of one case."""

    where: str
    name: str
    us: list[float]
    operator: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    variant: str = "torch"
    direction: Direction = "forward"
    mode: Mode = "eager"
    tag: str | None = None
    peak_kb: float | None = None
    status: Status = "ok"
    reason: str | None = None
    # These are set on its result as they are, where a tool records more than a time for each run.
    result_fields: dict[str, Any] = field(default_factory=dict)


@dataclass
class Found:
    source: str
    entries: list[Entry] = field(default_factory=list)
    tag: str | None = None
    complete: bool = True
    notes: list[str] = field(default_factory=list)
    environment: Environment = field(default_factory=lambda: Environment())


def parse_occurrence(given: str | int | None) -> Occurrence:
    word = str(given).strip().lower()
    if given is None or word in ("first", "last"):
        return None if given is None else 1 if word == "first" else -1
    if not re.fullmatch(r"[1-9][0-9]{0,8}", word):
        raise InputError(f"--occurrence takes first, last or a number from 1, not {given!r}")
    return int(word)


def microseconds(value: float, unit: str, where: str) -> float:
    if (factor := _MICROSECONDS.get(unit.strip().lower())) is None:
        raise InputError(f"{where}: {unknown('unit', unit, ['ns', 'us', 'ms', 's'])}")
    if not 0 <= value < 1e30 / factor:
        raise InputError(f"{where}: {value} is not a time")
    return value * factor


def mode_called(word: str, where: str) -> Mode:
    modes: dict[str, Mode] = {"eager": "eager", "jit": "jit", "compile": "compile"}
    if word.strip().lower() not in modes:
        raise InputError(f"{where}: {unknown('mode', word, modes)}")
    return modes[word.strip().lower()]


def is_gradient_name(name: str) -> bool:
    return bool(_GRADIENT_INPUT.search(name))


def params_in(text: str) -> dict[str, Any]:
    """Of "M: 1, size: (2, 2)". A comma separates only outside brackets and before a key."""
    starts, depth = [0], 0
    for mark in re.finditer(r"[(\[{]|[)\]}]|,(?= *\w+:)", text):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if mark[0] == "," and depth <= 0:
            starts.append(mark.end())
    parts = [
        text[start : end - 1]
        for start, end in zip(starts, [*starts[1:], len(text) + 1], strict=True)
    ]
    pairs = (part.partition(":") for part in parts)
    return {key.strip(): _typed(value.strip()) for key, colon, value in pairs if colon}


def report_of(found: Found, occurrence: Occurrence) -> Report:
    if not found.entries:
        raise InputError(f"this {found.source} holds no results")
    runs = defaultdict(list)
    for entry in found.entries:
        runs[entry.name, entry.variant, entry.direction, entry.mode].append(entry)
    # The same numbers twice are one run, quoted twice.
    repeated = [same for same in runs.values() if any(each.us != same[0].us for each in same)]
    notes = list(found.notes)
    if repeated:
        _check_choice(repeated, occurrence)
        which = "the last" if occurrence == -1 else f"occurrence {occurrence}"
        notes.append(f"{which} was taken of each of {len(repeated):,} repeated cases")
    index = occurrence - 1 if occurrence and occurrence > 0 else -1
    chosen = [same[min(index, len(same) - 1)] for same in runs.values()]
    if found.source.startswith("operator_benchmark") and any(map(_may_be_inflated, chosen)):
        notes.append(_INFLATED)
    tags = dict.fromkeys(entry.tag for entry in chosen if entry.tag)
    return Report(
        method=None,
        complete=found.complete,
        tag=found.tag or ",".join(tags) or "all",
        environment={"source": found.source, **found.environment},
        notes=notes,
        results=list(map(_result_of, chosen)),
    )


def _check_choice(repeated: list[list[Entry]], occurrence: Occurrence) -> None:
    for same in repeated:
        if occurrence is None or occurrence > len(same):
            places = ", ".join(entry.where for entry in same[:8]) + (
                ", ..." if len(same) > 8 else ""
            )
            others = f", and {len(repeated) - 1:,} more cases repeat" if len(repeated) > 1 else ""
            raise InputError(
                f"{same[0].name:.200} ({same[0].direction}) appears {len(same)} times ({places})"
                f"{others}; choose with --occurrence first, last or a number up to {len(same)}"
            )


def _may_be_inflated(entry: Entry) -> bool:
    return entry.direction == "backward" or "cuda" in entry.name


def _result_of(entry: Entry) -> Result:
    name, params, variant, is_plain = entry.name, dict(entry.params), entry.variant, True
    # opbench's own text output adds a variant as the last parameter.
    if name.endswith(suffix := with_variant("", str(params.get("variant")))) and (
        name != suffix and list(params)[-1:] == ["variant"]
    ):
        name, variant, is_plain = name.removesuffix(suffix), str(params.pop("variant")), False
    unsuffixed = name
    if entry.direction == "backward" and (gradient := _GRADIENT_INPUT.search(name)):
        unsuffixed = name[: gradient.start()]
    stem = unsuffixed.removesuffix(case_name("", params)) if params else unsuffixed
    is_peak_known = entry.peak_kb and 0 < entry.peak_kb < 1e18  # on the CPU, it writes 0
    result = Result(
        operator=entry.operator or stem or name,
        name=name,
        params=params,
        variant=variant,
        direction=entry.direction,
        mode=entry.mode,
        status=entry.status,
        reason=entry.reason,
        tags=[entry.tag] if entry.tag else [],
        only_variant=is_plain,
        peak_bytes=round(1024 * (entry.peak_kb or 0)) if is_peak_known else None,
        imported=True,
        samples=[ProcessSamples(calls=1, us=[us]) for us in entry.us],
    )
    return result.model_copy(update=entry.result_fields) if entry.result_fields else result


def _typed(text: str) -> Any:
    """As a number or a boolean, if it would print the same."""
    for kind in (int, float):
        try:
            if len(text) < 30 and str(value := kind(text)) == text and math.isfinite(value):
                return value
        except ValueError:
            continue
    return {"True": True, "False": False}.get(text, text)
