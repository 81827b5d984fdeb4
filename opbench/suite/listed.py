"""Cases from classes that list their own, as operator_benchmark's do."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from .case import Case, params_key
from .catalogue import ListedCase, Listing, Operator

VARIANT = "torch"


def listed_cases(listings: list[Listing]) -> list[Case]:
    """Different code under one name and config is kept apart, as that case's namesakes."""
    cases: dict[Any, Case] = {}
    codes: defaultdict[Any, list[Any]] = defaultdict(list)
    for listing in listings:
        for found in listing.cases:
            shared = (found["operator"], params_key(found["params"]), found["direction"])
            code = (found["code"], found["arguments"]["config"])
            if code not in codes[shared]:
                codes[shared].append(code)
            case = replace(_case(listing, found), namesake=codes[shared].index(code) + 1)
            tags = cases[case.key].tags if case.key in cases else ()
            cases[case.key] = replace(case, tags=tuple(dict.fromkeys(tags + case.tags)))
    return list(cases.values())


def _case(listing: Listing, found: ListedCase) -> Case:
    operator = Operator(
        found["operator"], listing.source, listing.file, {VARIANT: True}, class_key=listing.key
    )
    return Case(
        operator,
        found["params"],
        (VARIANT,),
        tuple(found["tags"]),
        direction=found["direction"],
        own_name=found["name"],
        arguments=found["arguments"],
        can_run=found["can_run"],
    )
