"""A case is one operator with one set of parameters."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypedDict

from ..errors import InputError
from .catalogue import Direction, Operator, Recorded
from .filters import accelerators_in

SuiteKey = tuple[str, str, str, int]
CaseKey = tuple[SuiteKey, int | None]


class GivenTolerance(TypedDict):
    rtol: float
    atol: float


def given_tolerance(rtol: float | None, atol: float | None) -> GivenTolerance | None:
    for name, value in (("rtol", rtol), ("atol", atol)):
        if value is not None and not (isinstance(value, Real) and 0 <= value < math.inf):
            raise InputError(f"{name} must be a number that is not negative, not {value!r}")
    if rtol is None and atol is None:
        return None
    return {"rtol": float(rtol or 0), "atol": float(atol or 0)}


class CaseSpec(TypedDict):
    """What a worker needs to know to set a case up."""

    class_key: str
    arguments: dict[str, Any]
    direction: Direction
    accelerators: list[str]
    is_on_cpu: bool
    tolerances: list[GivenTolerance | None]


@dataclass(frozen=True)
class Case:
    operator: Operator
    params: dict[str, Any]
    variants: tuple[str, ...]
    tags: tuple[str, ...]
    threshold: float | None = None
    direction: Direction = "forward"
    # One for each block that names the case, and all must hold. None is the default rule.
    tolerances: tuple[GivenTolerance | None, ...] = (None,)
    threads: int | None = None  # It is set only where --threads gives several counts.
    # The rest is for classes that list their own cases.
    own_name: str | None = None
    arguments: dict[str, Any] | None = None  # for `setup`, in place of the parameters
    namesake: int = 1  # from 2, it shares its name and parameters with an earlier case
    can_run: bool = True
    fingerprint: int | None = None  # Of a pytest test's parameters.
    recorded: Recorded | None = None

    @property
    def name(self) -> str:
        return self.own_name or case_name(self.operator.name, self.params)

    @property
    def suite_key(self) -> SuiteKey:
        """It is the same at every thread count, so that those stay in one shard."""
        return self.operator.name, params_key(self.params), self.direction, self.namesake

    @property
    def key(self) -> CaseKey:
        return self.suite_key, self.threads

    def label_of(self, variant: str) -> str:
        """What reports call the variant."""
        return variant if self.namesake == 1 else f"{variant}#{self.namesake}"

    def for_worker(self) -> CaseSpec:
        return {
            "class_key": self.operator.class_key or self.operator.name,
            "arguments": self.params if self.arguments is None else self.arguments,
            # A recorded call of the backward pass is itself the thing to time.
            "direction": "forward" if self.recorded else self.direction,
            "accelerators": accelerators_in(self.params),
            "is_on_cpu": str(self.params.get("device")) == "cpu",
            "tolerances": list(self.tolerances),
        }


def params_key(params: Mapping[str, Any]) -> str:
    """It is equal for the same parameters in any order."""
    return json.dumps(params, sort_keys=True)


def show_value(value: Any) -> str:
    return str(as_tuples(value))


def case_name(operator: str, params: Mapping[str, Any]) -> str:
    """operator_benchmark's name: keys and values run together, and a device by its value alone."""
    parts = [("" if key == "device" else key) + show_value(value) for key, value in params.items()]
    return "".join("_".join([operator, *parts]).split())


def with_variant(name: str, variant: str) -> str:
    return f"{name}_variant{''.join(variant.split())}"


def as_tuples(value: Any) -> Any:
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value
