"""A config block: hand-picked rows, crossed with axes, less exclusions."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, get_args

from ..errors import InputError, unknown
from ..names import split_commas
from ..thresholds import parse_threshold
from .axes import Axis, read_axis
from .case import GivenTolerance
from .catalogue import Direction, Operator
from .filters import DEFAULT_TAG
from .values import ANY, convert
from .yaml_nodes import Node

BLOCK_KEYS = ("tags", "rows", "params", "exclude", "threshold", "tolerance", "directions")


@dataclass
class Block:
    where: str
    tags: tuple[str, ...] = (DEFAULT_TAG,)
    rows: list[dict[str, Any]] = field(default_factory=lambda: [{}])
    axes: dict[str, Axis] = field(default_factory=dict)
    exclusions: list[dict[str, Axis]] = field(default_factory=list)
    threshold: float | None = None
    tolerance: GivenTolerance | None = None
    directions: tuple[Direction, ...] = ("forward",)

    def count(self) -> int:
        """The number of combinations, or a range's length if an exclusion's is greater."""
        lengths = [len(self.rows), len(self.directions), *(a.length for a in self.axes.values())]
        combinations = math.prod(lengths)
        return max([combinations, *(a.length for rule in self.exclusions for a in rule.values())])

    def missing(self, operator: Operator) -> list[str]:
        given = set.intersection(*map(set, self.rows)) | self.axes.keys()
        return [name for name in operator.required if name not in given]

    def combinations(self) -> Iterator[dict[str, Any]]:
        rules = [{name: list(axis) for name, axis in rule.items()} for rule in self.exclusions]
        for row, *values in itertools.product(self.rows, *self.axes.values()):
            params = row | dict(zip(self.axes, values, strict=True))
            if not any(_matches(rule, params) for rule in rules):
                yield params


def read_blocks(node: Node, operator: Operator) -> list[Block]:
    return [_read_block(block, operator) for block in node.items()]


def read_parameter_axis(name: str, node: Node, operator: Operator) -> Axis:
    return read_axis(node, _description(name, node, operator), name)


def _matches(rule: dict[str, list[Any]], params: dict[str, Any]) -> bool:
    return all(name in params and params[name] in values for name, values in rule.items())


def _description(name: str, node: Node, operator: Operator) -> dict[str, Any]:
    if not operator.accepts(name):
        node.fail_at_key(unknown(f"{operator.name} parameter", name, operator.parameters))
    return operator.parameters.get(name, ANY)


def _read_block(node: Node, operator: Operator) -> Block:
    for key, value in node.mapping("a block, such as `- params: {M: 64}`").items():
        if key not in BLOCK_KEYS and key in operator.parameters:
            value.fail_at_key(f"the parameter {key!r} belongs under `params:` or `rows:`")
    fields = node.mapping("a block", BLOCK_KEYS)
    block = Block(node.where)
    if "tags" in fields:
        block.tags = _read_tags(fields["tags"])
    if "directions" in fields:
        block.directions = _read_directions(fields["directions"])
    if "rows" in fields:
        block.rows = [_read_row(row, operator) for row in fields["rows"].items()]
        if not block.rows:
            fields["rows"].fail("rows is empty")
    if "params" in fields:
        block.axes = _read_axes(fields["params"], operator)
    in_rows = {name for row in block.rows for name in row}
    for name in in_rows & block.axes.keys():
        fields["params"].fail(f"{name} is in both rows and params")
    for rule in fields["exclude"].items() if "exclude" in fields else []:
        block.exclusions.append(_read_axes(rule, operator))
        if not block.exclusions[-1]:
            rule.fail("an empty exclusion would remove every case")
        for name in block.exclusions[-1].keys() - in_rows - block.axes.keys():
            rule.fail(f"the exclusion names {name}, which this block does not set")
    if "threshold" in fields:
        text = fields["threshold"].text("a threshold")
        try:
            block.threshold = parse_threshold(text)
        except InputError as error:
            fields["threshold"].fail(str(error))
    if "tolerance" in fields:
        block.tolerance = _read_tolerance(fields["tolerance"])
    return block


def _read_tolerance(node: Node) -> GivenTolerance:
    example = "a tolerance, such as {rtol: 1e-3, atol: 1e-5}"
    given = {}
    for name, value in node.mapping(example, ("rtol", "atol")).items():
        given[name] = float(convert(value, {"kind": "float"}, name))
        if not 0 <= given[name] < math.inf:
            value.fail(f"{name} must be a number from 0")
    if not given:
        node.fail(f"expected {example}")
    return {"rtol": given.get("rtol", 0), "atol": given.get("atol", 0)}


def _read_tags(node: Node) -> tuple[str, ...]:
    # A comma separates tags on the command line, so it cannot be part of one.
    tags = split_commas(item.text("a tag") for item in node.items())
    if not tags or not all(tags):
        node.fail("a tag is empty")
    return tuple(tags)


def _read_directions(node: Node) -> tuple[Direction, ...]:
    description = {"kind": "choice", "choices": {name: name for name in get_args(Direction)}}
    if not node.items():
        node.fail("directions is empty")
    return tuple(dict.fromkeys(convert(item, description, "direction") for item in node.items()))


def _read_row(node: Node, operator: Operator) -> dict[str, Any]:
    return {
        name: convert(value, _description(name, value, operator), name)
        for name, value in node.mapping("a row, such as {M: 64, N: 64}").items()
    }


def _read_axes(node: Node, operator: Operator) -> dict[str, Axis]:
    return {
        name: read_parameter_axis(name, value, operator)
        for name, value in node.mapping("parameters and their values").items()
    }
