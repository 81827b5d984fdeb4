"""What the controller knows of the benchmark classes: plain data that a worker reported."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Operator:
    name: str
    source: str  # what a worker must import to get it
    file: str  # where the class is written
    variants: dict[str, bool]  # whether each runs by default
    parameters: dict[str, dict[str, Any]]
    required: list[str]
    takes_any: bool
    declares_bytes: bool

    def accepts(self, parameter: str) -> bool:
        return self.takes_any or parameter in self.parameters


@dataclass
class Catalogue:
    operators: dict[str, Operator] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)  # file: why it cannot be imported
    elsewhere: set[str] = field(default_factory=set)  # in a gate, the other side's operators
    bundled_configs: Path | None = None
