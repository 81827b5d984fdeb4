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
Axis = tuple[dict[Values, float], dict[str, Any]]  # Each case's place, and what the script draws.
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
            if not (has_words := axis[1]["is_unordered"]) or _fit_as_words(own):
                found.append((has_words, -len(own), title, _figure(axis, own, pasts or {})))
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


def _sweeps(group: Group[Result]) -> Iterator[tuple[str, Axis, dict[Values, Hashable]]]:
    """Yields a title, an axis, and the cases along it.

    Parameters that form no grid share an axis: that of their values, as for a list of (M, N) pairs,
    or else that of the inputs' size.
    """
    cases = {key_of(case[0]): group.values_of(case[0]) for case in group.cases}
    columns = [index for index, name in enumerate(group.varying) if name not in _NOT_AXES]
    ragged = [index for index in columns if not _is_crossed(cases.values(), index)]
    sizes = [i for i in ragged if all(_amount(it[i]) is not None for it in cases.values())]
    alone = [_families(cases, [index]).values() for index in sizes]
    covered = {key for families in alone for family in families for key in family.values()}
    is_covered = all(alone) and len(covered) == len(cases)
    elements = {key_of(case[0]): max(map(_elements, case)) for case in group.cases}
    are_sizes = all((_amount(it[index]) or 0) > 0 for it in cases.values() for index in ragged)
    by_elements = not are_sizes and all(elements.values()) and len(set(elements.values())) > 1
    shared = ragged if by_elements else sizes
    axes = [[index] for index in columns] + ([shared] if len(shared) > 1 and not is_covered else [])
    drawn = set()
    for indices in axes:
        names = [group.varying[index] for index in indices]
        for rest, family in _families(cases, indices).items():
            axis = _axis(", ".join(names), list(family))
            if by_elements and len(indices) > 1:
                axis = _axis_of_elements(names, {it: elements[key] for it, key in family.items()})
            fixed = [f"{group.varying[index]}={value}" for index, value in rest if value != ABSENT]
            where = f" ({', '.join(fixed)})" if fixed else ""
            if len(axis[1]["labels"]) > 1 and (keys := frozenset(family.values())) not in drawn:
                drawn.add(keys)
                yield f"{group.operator} by {axis[1]['title']}{where}", axis, family


def _is_crossed(cases: Collection[list[str]], index: int) -> bool:
    """Whether each value of this parameter comes with every combination of the others."""
    others = {(*values[:index], *values[index + 1 :]) for values in cases}
    return len(others) * len({values[index] for values in cases}) == len(cases)


def _elements(result: Result) -> float:
    shapes = (tuple(it["shape"]) for it in result.inputs.values() if type(it.get("shape")) is list)
    return max((_amount(str(shape)) or 0 for shape in shapes), default=0)


def _axis_of_elements(names: list[str], places: dict[Values, float]) -> Axis:
    """Several cases may have one size, so `parameters` lets each point name its own."""
    labels = sorted({(place, f"{place:,.0f}") for place in places.values()})
    is_log = labels[-1][0] >= _LEAST_LOG_SPAN * labels[0][0]
    axis = {"title": "elements of the largest input", "labels": labels, "parameters": names}
    return places, axis | {"is_log": is_log, "is_unordered": False}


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


def _axis(name: str, family: Sequence[Values]) -> Axis:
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


def _figure(along: Axis, family: dict[Values, list[Named]], pasts: dict[str, str]) -> Figure:
    places, axis = along
    points = defaultdict(list)
    limits: Curve = {}
    for values in sorted(family, key=places.__getitem__):
        for line, result in family[values]:
            points[line].append((places[values], short(result.best_us or 0), values))
            limits |= {places[values]: short(result.limit_us)} if result.limit_us else {}
    colours = list(dict.fromkeys(pasts.get(line, line) for line in points))
    lines = [
        _line(line, own, "past" if line in pasts else None, colours.index(pasts.get(line, line)))
        for line, own in points.items()
    ]
    figure = {"kind": "lines", "axis": axis, "lines": lines}
    if axis["is_unordered"]:
        return figure
    lines += [_line("bandwidth limit", limits.items(), "limit", 0)] if len(limits) > 1 else []
    if "parameters" in axis:  # More than the size changes along it, so a lead says nothing of size.
        return figure
    name, labels = axis["title"], dict(axis["labels"])
    curves = {
        line: {x: us for x, us, _ in own} for line, own in points.items() if line not in pasts
    }
    crossings = list(crossovers(curves))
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


def _line(name: str, points: Iterable[tuple[Any, ...]], style: str | None, colour: int) -> Figure:
    columns = zip(("x", "us", "values"), zip(*points, strict=True), strict=False)
    return {"name": name, **dict(columns), "style": style, "colour": colour}
