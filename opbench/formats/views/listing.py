"""The cases that a run would measure, as a person reads them."""

from collections.abc import Sequence

from ...report.model import Identified
from .blocks import Block, Column, Line, Note, case_tables
from .groups import by_operator

Listed = tuple[Identified, Sequence[str], Sequence[str]]  # A case has tags and variants.

_COLUMNS = [Column("variants"), Column("tags"), Column("name", is_spare=True)]
_NAMES = "For the full names, which --test-name takes, use `opbench run --list-tests`."


def listing_blocks(cases: Sequence[Listed]) -> list[Block]:
    lines = {
        id(case): Line([", ".join(variants), ", ".join(tags), case.name])
        for case, tags, variants in cases
    }
    groups = by_operator(case for case, _, _ in cases)
    return [*case_tables(groups, _COLUMNS, lambda own: [lines[id(it)] for it in own]), Note(_NAMES)]
