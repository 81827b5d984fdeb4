"""A case is one operator with one set of parameters."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .catalogue import Operator


@dataclass(frozen=True)
class Case:
    operator: Operator
    params: dict[str, Any]
    variants: tuple[str, ...]
    tags: tuple[str, ...]
    threshold: float | None

    @property
    def name(self) -> str:
        return case_name(self.operator.name, self.params)

    @property
    def key(self) -> tuple[str, str]:
        return self.operator.name, params_key(self.params)


def params_key(params: Mapping[str, Any]) -> str:
    """Equal for the same parameters in any order."""
    return json.dumps(params, sort_keys=True)


def show_value(value: Any) -> str:
    return str(_as_tuples(value))


def case_name(operator: str, params: Mapping[str, Any]) -> str:
    """operator_benchmark's name: keys and values run together, and a device by its value alone."""
    parts = [("" if key == "device" else key) + show_value(value) for key, value in params.items()]
    return "".join("_".join([operator, *parts]).split())


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
