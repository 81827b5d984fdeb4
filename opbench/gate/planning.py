"""Finds both sides' cases, and makes sure that each side runs its own code."""

from dataclasses import replace
from functools import partial

from ..errors import InputError
from ..measure.listener import Listener
from ..measure.plan import Finder, Plan, make_plans
from ..measure.sampler import Crew, Slot
from ..report.model import Report
from ..suite.selection import Selection
from .bisecting import blamed_on_head
from .sides import Side
from .trial import slots_for


def plan_sides(
    sides: list[Side], crews: list[Crew], selection: Selection, listener: Listener
) -> tuple[list[Plan], list[Slot]]:
    finders = [
        Finder(crew, side.selection, partial(blamed_on_head, side is sides[1]))
        for side, crew in zip(sides, crews, strict=True)
    ]
    plans = make_plans(finders, selection, listener)
    for side, plan in zip(sides, plans, strict=True):
        plan.header.environment |= {"git": side.git, "side": side.label}
        require_no_leak(side, plan.leak)
    is_bundled = not (selection.paths or selection.pytest)
    if is_bundled and run_the_same_files(sides, [plan.header for plan in plans]):
        raise InputError("both sides would run the same bundled benchmarks; give a PATH to yours")
    base, head = (plan.cases for plan in plans)
    if sides[0].borrows_config:  # Its thresholds would be head's.
        base = [replace(case, threshold=None) for case in base]
    return plans, list(slots_for(base, head))


def run_the_same_files(sides: list[Side], headers: list[Report]) -> bool:
    """Whether two different trees ended up importing the very same files."""
    base, head = (side.codebase for side in sides)
    if dict(base.variables) != dict(head.variables):
        return False  # The setting is what is being compared.
    imported = [header.environment.get("imported_from") for header in headers]
    return base.python == head.python and base.root != head.root and imported[0] == imported[1]


def require_no_leak(side: Side, leak: str | None) -> None:
    if leak:
        raise InputError(f"{side.label} is not running its own code: {leak}")
