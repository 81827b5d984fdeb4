"""The values along one parameter: a list, or a range that is counted before it is spelled out."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from .values import convert, exact_number
from .yaml_nodes import Node


@dataclass(frozen=True)
class Axis:
    length: int
    value_at: Callable[[int], Any]

    def __iter__(self) -> Iterator[Any]:
        return map(self.value_at, range(self.length))


def read_axis(node: Node, description: dict[str, Any], parameter: str) -> Axis:
    if isinstance(node.content, dict):
        return _read_range(node, description, parameter)
    values = [convert(item, description, parameter) for item in node.items()]
    if not values:
        node.fail(f"{parameter} has no values")
    return Axis(len(values), values.__getitem__)


def _read_range(node: Node, description: dict[str, Any], parameter: str) -> Axis:
    fields = node.mapping("a range", ("from", "to", "step", "times"))
    if not {"from", "to"} <= fields.keys() or {"step", "times"} <= fields.keys():
        node.fail("a range is {from: 1, to: 9, step: 2} or {from: 64, to: 4096, times: 4}")
    numbers = {key: _number(value, key) for key, value in fields.items()}
    first, last = numbers["from"], numbers["to"]
    step, times = numbers.get("step", Decimal(1)), numbers.get("times")
    if times is None and (step == 0 or (last - first) / step < 0):
        node.fail(f"steps of {step} never lead from {first} to {last}")
    if times is not None and not (float(times) > 1 and 0 < first <= last):
        node.fail("a range with `times` needs 0 < from <= to, and times > 1")

    if times is None:
        steps = int((last - first) / step)
    else:  # the margin keeps an exact power from being lost to rounding
        steps = math.floor((last / first).ln() / times.ln() + Decimal("1e-20"))
    whole = all(number == int(number) for number in numbers.values())

    def value_at(index: int) -> Any:
        number = first + index * step if times is None else first * times**index
        text = str(int(number)) if whole else str(number)
        return convert(Node(node.where, text, "int" if whole else "float"), description, parameter)

    value_at(min(1, steps))  # reports a fractional step on a whole-number parameter now
    return Axis(steps + 1, value_at)


def _number(node: Node, key: str) -> Decimal:
    text = node.text("a number")
    try:
        return exact_number(text.strip())
    except ValueError:
        node.fail(f"{key} must be a number, not {text[:80]!r}")
