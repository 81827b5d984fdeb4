"""Converts a config value to its canonical spelling, by the description of its annotation."""

import math
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from ..errors import InputError, unknown
from .yaml_nodes import Node

ANY: dict[str, Any] = {"kind": "any"}

_BOOLEANS = dict.fromkeys(["true", "yes", "on", "1"], True) | dict.fromkeys(
    ["false", "no", "off", "0"], False
)
_KIND_OF_TAG = {"int": "int", "float": "float", "bool": "bool", "null": "NoneType"}
_WANTED = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "NoneType": "null",
    "str": "text",
    "choice": "a name",
    "any": "a value",
}


def convert(node: Node, description: dict[str, Any], parameter: str) -> Any:
    kind = description["kind"]
    if kind == "union":
        return _first_that_fits(node, description["options"], parameter)
    if kind == "sequence":
        return _sequence(node, description, parameter)
    if kind == "any" and isinstance(node.content, list):
        return [convert(item, ANY, parameter) for item in node.content]
    text = node.text(f"{_WANTED[kind]} for {parameter}")
    if node.tag == "null" and not text and kind not in ("NoneType", "any"):
        node.fail(f"{parameter} has no value")
    if kind == "choice":
        return _choice(node, text.strip(), description["choices"], parameter)
    if kind == "any":
        kind = _KIND_OF_TAG.get(node.tag, "str")
    try:
        value = _scalar(text, kind)
    except (ValueError, KeyError):
        node.fail(f"{parameter} must be {_WANTED[kind]}, not {text[:80]!r}")
    if kind == "float" and not math.isfinite(value):
        if description["kind"] == "any":
            node.fail(f"{parameter} can be {value} only if setup annotates it as float")
        return str(value)  # JSON has no such numbers
    return value


def exact_number(text: str) -> Decimal:
    """Reads 1e3, 1_000 and 0x10. Raises ValueError for anything else."""
    with suppress(ValueError):
        return Decimal(int(text, 0))
    try:
        number = Decimal(text)
    except InvalidOperation:
        raise ValueError(text) from None
    if not number.is_finite() or abs(number.adjusted()) > 400:
        raise ValueError(text)
    return number


def _scalar(text: str, kind: str) -> Any:
    word = text.strip().lower()
    if kind == "str":
        return text
    if kind == "bool":
        return _BOOLEANS[word]
    if kind == "NoneType":
        return dict.fromkeys(["", "~", "null", "none"])[word]
    if kind == "float" and word.lstrip("+-.") in ("inf", "nan"):
        return float(word.replace(".", ""))
    number = exact_number(word)
    if kind == "int" and number != int(number):
        raise ValueError(text)
    return int(number) if kind == "int" else float(number)


def _choice(node: Node, text: str, choices: dict[str, Any], parameter: str) -> Any:
    if text in choices:
        return choices[text]
    loose = {_loosely(name): value for name, value in choices.items()}
    word = "none" if node.tag == "null" else _loosely(text)
    if word not in loose:
        prefix = "torch." if all(name.startswith("torch.") for name in choices) else ""
        shown = choices if text.startswith(prefix) else [name[len(prefix) :] for name in choices]
        node.fail(unknown(parameter, text, shown))
    return loose[word]


def _loosely(name: str) -> str:
    return name.lower().removeprefix("torch.").removeprefix("np.").removeprefix("numpy.")


def _sequence(node: Node, description: dict[str, Any], parameter: str) -> list[Any]:
    items = description["items"]
    if not isinstance(node.content, list):
        node.fail(
            f"{parameter} takes a list; on an axis, put it inside the axis's own list: [[3, 3]]"
        )
    if description["fixed"] and len(node.content) != len(items):
        node.fail(f"{parameter} takes {len(items)} values, not {len(node.content)}")
    return [convert(item, items[i % len(items)], parameter) for i, item in enumerate(node.content)]


def _first_that_fits(node: Node, options: list[dict[str, Any]], parameter: str) -> Any:
    """Prefers the option that YAML itself sees in the value, so `str | None` keeps null."""
    natural = "sequence" if isinstance(node.content, list) else _KIND_OF_TAG.get(node.tag)
    errors = []
    for option in sorted(options, key=lambda it: (it["kind"] != natural, it["kind"] == "str")):
        try:
            return convert(node, option, parameter)
        except InputError as error:
            errors.append(error)
    raise errors[0]
