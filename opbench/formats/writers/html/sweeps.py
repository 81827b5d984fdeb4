"""Time against each parameter that the user varied, while the others stay the same."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from ....report.model import Result
from ...views.groups import ABSENT, Group, by_operator, key_of
from .figures import Named, bars_figure, short
from .parts import Chart, Figure

Values = tuple[str, ...]  # It has a case's values of the parameters on the axis.
Curve = dict[float, float]  # time by place on the axis

_LEAST_LEAD = 1.05  # A smaller one may be noise, and makes no crossover.
_LEAST_LOG_SPAN = 8
_MOST_WORDS, _LONGEST_WORD = 5, 40  # More or longer ones would not fit under a phone's axis.
_MOST_BARS = 30
_NUMBER = r"-?\d{1,18}(?:\.\d+)?(?:e[-+]?\d\d?)?"
_SHAPE = re.compile(r"\(\d{1,18}(?:, \d{1,18}){0,7},?\)")
_NOT_AXES = {"direction", "mode", "part"}


def sweep_chart(named: Iterable[Named], pasts: dict[str, str] | None = None) -> Chart:
    """`pasts` maps each line of a comparison's earlier side to its line on the later side."""
    timed = [(name, it) for name, it in named if it.status == "ok" and it.best_us]
    points = defaultdict(list)
    for name, result in timed:
        points[key_of(result)].append((name, result))
    found = []
    # A recorded model's calls differ in all their arguments, and nobody varied those.
    for group in by_operator(result for _, result in timed if result.count is None):
        for title, axis, family in _sweeps(group):
            own = {values: points[key] for values, key in family.items()}
            has_amounts = all(_amount(value) is not None for values in own for value in values)
            if has_amounts or _fit_as_words(own):
                found.append((not has_amounts, -len(own), title, _figure(axis, own, pasts or {})))
            elif len(own) <= _MOST_BARS:
                found.append((True, 0, title, _bars(own)))
    figures = {title: figure for *_, title, figure in sorted(found, key=lambda it: it[:2])}
    return Chart("Time against a parameter", "The best time of a call.", figures)


def crossovers(curves: dict[str, Curve]) -> Iterator[tuple[float, float, str]]:
    """Yields the two places between which another curve becomes the lowest, and its name."""
    leaders = []
    for place in sorted({place for curve in curves.values() for place in curve}):
        ranked = sorted((curve[place], name) for name, curve in curves.items() if place in curve)
        if len(ranked) > 1 and ranked[1][0] >= _LEAST_LEAD * ranked[0][0]:
            leaders.append((place, ranked[0][1]))
    for (small, old), (large, new) in pairwise(leaders):
        if old != new and small in curves[new] and large in curves[old]:
            yield small, large, new


def _sweeps(group: Group[Result]) -> Iterator[tuple[str, str, dict[Values, Hashable]]]:
    """Yields a title, the axis' name, and the cases along it.

    Sizes that never change alone, as in a list of (M, N) pairs, share an axis.
    """
    cases = {key_of(case[0]): group.values_of(case[0]) for case in group.cases}
    columns = [index for index, name in enumerate(group.varying) if name not in _NOT_AXES]
    sizes = [i for i in columns if all(_amount(it[i]) is not None for it in cases.values())]
    tied = [index for index in sizes if not _families(cases, [index])]
    axes = [[index] for index in columns] + ([tied] if len(tied) > 1 else [])
    along_sizes = (
        own for axis in axes if axis[0] in sizes for own in _families(cases, axis).values()
    )
    covered = {key for family in along_sizes for key in family.values()}
    if len(sizes) > 1 and len(covered) < len(cases) and sizes != tied:
        axes.append(sizes)
    for axis in axes:
        name = ", ".join(group.varying[index] for index in axis)
        for rest, family in _families(cases, axis).items():
            fixed = [f"{group.varying[index]}={value}" for index, value in rest if value != ABSENT]
            where = f" ({', '.join(fixed)})" if fixed else ""
            yield f"{group.operator} by {name}{where}", name, family


def _families(
    cases: dict[Hashable, list[str]], axis: Collection[int]
) -> dict[tuple[tuple[int, str], ...], dict[Values, Hashable]]:
    """The cases that differ only on the axis, by the values that they share."""
    families: dict[Any, dict[Values, Hashable]] = defaultdict(dict)
    for key, values in cases.items():
        rest = tuple(it for it in enumerate(values) if it[0] not in axis)
        families[rest][tuple(values[index] for index in axis)] = key
    return {rest: family for rest, family in families.items() if len(family) > 1}


def _fit_as_words(family: Collection[Values]) -> bool:
    return len(family) <= _MOST_WORDS and all(len(word) <= _LONGEST_WORD for (word,) in family)


def _amount(value: str) -> float | None:
    """A number, or the elements of a shape."""
    if re.fullmatch(_NUMBER, value) or _SHAPE.fullmatch(value):
        return math.prod(map(float, re.findall(_NUMBER, value)))
    return None


def _axis(name: str, family: Sequence[Values]) -> tuple[dict[Values, float], dict[str, Any]]:
    """Values stand at their amounts, or evenly spaced if those do not tell them apart."""
    amounts = {values: list(map(_amount, values)) for values in family}
    is_unordered = any(None in own for own in amounts.values())
    places = {values: math.prod(it or 0 for it in own) for values, own in amounts.items()}
    low, high = min(places.values()), max(places.values())
    is_log = low > 0 and high >= _LEAST_LOG_SPAN * low
    if is_unordered or len(set(places.values())) < len(family) or math.isinf(high - low):
        order = family if is_unordered else sorted(family, key=places.__getitem__)
        places, is_log = {values: place for place, values in enumerate(order)}, False
    labels = sorted((place, ", ".join(values)) for values, place in places.items())
    return places, {"title": name, "labels": labels, "is_log": is_log, "is_unordered": is_unordered}


def _figure(name: str, family: dict[Values, list[Named]], pasts: dict[str, str]) -> Figure:
    places, axis = _axis(name, list(family))
    curves: defaultdict[str, Curve] = defaultdict(dict)
    limits: Curve = {}
    for values in sorted(family, key=places.__getitem__):
        for line, result in family[values]:
            curves[line][places[values]] = short(result.best_us or 0)
            limits |= {places[values]: short(result.limit_us)} if result.limit_us else {}
    colours = list(dict.fromkeys(pasts.get(line, line) for line in curves))
    lines = [
        _line(line, curve, "past" if line in pasts else None, colours.index(pasts.get(line, line)))
        for line, curve in curves.items()
    ]
    figure = {"kind": "lines", "axis": axis, "lines": lines}
    if axis["is_unordered"]:
        return figure
    lines += [_line("bandwidth limit", limits, "limit", 0)] if len(limits) > 1 else []
    labels = dict(axis["labels"])
    crossings = list(crossovers({line: curves[line] for line in curves if line not in pasts}))
    return figure | {
        "bands": [{"start": small, "end": large} for small, large, _ in crossings],
        "notes": [
            f"{line} takes the lead between {name} = {labels[small]} and {labels[large]}."
            for small, large, line in crossings
        ],
    }


def _bars(family: dict[Values, list[Named]]) -> Figure:
    """Words that do not fit under an axis each get a row."""
    cases = [{line: result.best_us for line, result in named} for named in family.values()]
    lines = dict.fromkeys(line for case in cases for line in case)
    times = {line: [case.get(line) for case in cases] for line in lines}
    return bars_figure([word for (word,) in family], times)


def _line(name: str, curve: Curve, style: str | None, colour: int) -> dict[str, Any]:
    return {"name": name, "x": [*curve], "us": [*curve.values()], "style": style, "colour": colour}
