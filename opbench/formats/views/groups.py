"""Groups results, rows or trends by operator, and finds the parameters that tell them apart."""

import json
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from ...report.model import Identified
from ...suite.case import show_value
from .grid import one_line

Item = TypeVar("Item", bound=Identified)

ABSENT = "-"  # A case has this for a parameter that only others have.
_TORCH_CONSTANT = re.compile(r"\btorch\.(?=\w+\b(?!\.))")
# These values go without saying.
_USUAL = {"direction": ("forward",), "mode": ("eager",), "threads": (None, 1)}


@dataclass(frozen=True)
class Group(Generic[Item]):
    """One operator's cases. The direction, the mode and the threads count as parameters."""

    operator: str
    shared: dict[str, str]  # All the cases have these values.
    varying: list[str]  # No two cases agree in all of these.
    cases: list[list[Item]]  # A case has one item for each variant.
    _values: dict[Hashable, list[str]]

    @property
    def lead(self) -> str:
        name = self.cases[0][0].name
        return name if dict(self.shared).get("case") == name else self.operator

    @property
    def title(self) -> str:
        """As in "Softmax: M=64, dtype=float32"."""
        shared = [it for it in dict(self.shared).items() if it != ("case", self.cases[0][0].name)]
        return ": ".join(filter(None, [self.lead, _assignments(shared)]))

    @property
    def items(self) -> list[Item]:
        return [item for case in self.cases for item in case]

    def only(self, is_wanted: Callable[[Item], bool]) -> "Group[Item]":
        """It keeps its columns, so that a case can still be told from those left out."""
        cases = (list(filter(is_wanted, case)) for case in self.cases)
        return replace(self, cases=list(filter(None, cases)))

    def values_of(self, item: Identified) -> list[str]:
        """One for each of the varying parameters."""
        return self._values[key_of(item)]

    def label_of(self, item: Identified) -> str:
        """What sets its case apart within the group, as in "N=64, axis=0". It may be empty."""
        return _assignments(zip(self.varying, self.values_of(item), strict=True))

    def name_of(self, item: Identified) -> str:
        """What sets its case apart from those of all groups, as in "Softmax (N=64)"."""
        label = self.label_of(item)
        return f"{self.operator} ({label})" if label else self.operator

    def parameters_of(self, item: Identified) -> dict[str, str]:
        """Both the shared and the varying ones, in the item's own order."""
        values = self.shared | dict(zip(self.varying, self.values_of(item), strict=True))
        return {name: values[name] for name in (*item.params, *values) if values[name] != ABSENT}


def key_of(item: Identified) -> Hashable:
    """It is equal for the variants of one case. Another tool's cases may differ in name alone."""
    return item.operator, item.name, *item.case_key[1:5]


def by_operator(
    items: Iterable[Item], heading_of: Callable[[Item], str] = lambda it: it.operator
) -> list[Group[Item]]:
    """Groups, and the cases in each, keep the order in which they first appear."""
    nested: dict[str, dict[Hashable, list[Item]]] = {}
    for item in items:
        nested.setdefault(heading_of(item), {}).setdefault(key_of(item), []).append(item)
    return [_group(heading, cases) for heading, cases in nested.items()]


def short_names(items: Iterable[Identified]) -> Callable[[Identified], str]:
    """Returns a function that names any of them for a sentence or a chart: "Softmax (N=64)"."""
    groups = {group.operator: group for group in by_operator(items)}
    return lambda item: groups[item.operator].name_of(item)


def _group(heading: str, cases: dict[Hashable, list[Item]]) -> Group[Item]:
    firsts = [case[0] for case in cases.values()]
    columns = _columns(heading, firsts)
    shared = {name: cells[0] for name, cells in columns.items() if len(set(cells)) == 1}
    varying = [name for name in columns if name not in shared]
    values = {key: [columns[name][row] for name in varying] for row, key in enumerate(cases)}
    return Group(heading, shared, varying, list(cases.values()), values)


def _columns(heading: str, cases: Sequence[Identified]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}

    def add(name: str, cells: list[str]) -> None:
        while name in columns:  # A user's parameter may be called "mode" too.
            name += "'"
        columns[name] = cells

    if any(case.operator != heading for case in cases):
        files, _, tests = zip(*(case.operator.partition("::") for case in cases), strict=True)
        if all(tests):
            add("file", list(files))
        add("test", list(tests) if all(tests) else [case.operator for case in cases])
    for name in dict.fromkeys(name for case in cases for name in case.params):
        add(name, _cells(name, cases))
    for name, usual in _USUAL.items():
        values = [getattr(case, name) for case in cases]
        if len(set(values)) > 1 or values[0] not in usual:
            add(name, [ABSENT if value is None else str(value) for value in values])
    has_only_a_name = any(case.name != case.operator and not case.params for case in cases)
    if has_only_a_name or not _are_distinct(columns.values(), len(cases)):
        add("case", [case.name for case in cases])
    return columns


def _cells(name: str, cases: Sequence[Identified]) -> list[str]:
    """Takes the plainest spelling in which different values still look different."""
    exact = [_as_json(case.params[name]) if name in case.params else ABSENT for case in cases]
    for spell in (_without_torch, show_value):
        cells = [
            one_line(spell(case.params[name])).strip() if name in case.params else ABSENT
            for case in cases
        ]
        if len(set(cells)) == len(set(exact)) and all(cells):
            return cells
    return exact


def _without_torch(value: Any) -> str:
    return _TORCH_CONSTANT.sub("", show_value(value))


def _as_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def _are_distinct(columns: Iterable[list[str]], count: int) -> bool:
    return count == 1 or len(set(zip(*columns, strict=True))) == count


def _assignments(pairs: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{name}={value}" for name, value in pairs if value != ABSENT)
