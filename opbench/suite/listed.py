"""Cases that come as a list: operator_benchmark's, pytest tests and recorded calls."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from .case import Case, params_key
from .catalogue import ListedCase, Listing, Operator

TEST_CLASS, TEST_VARIANT = "pytest", "benchmark"


def variant_of(listing: Listing) -> str:
    return TEST_VARIANT if listing.key == TEST_CLASS else "torch"


def listed_cases(listings: list[Listing]) -> list[Case]:
    """Different code under one name and config is kept apart, as that case's namesakes."""
    cases: dict[Any, Case] = {}
    codes: defaultdict[Any, list[Any]] = defaultdict(list)
    for listing in listings:
        for found in listing.cases:
            shared = (found["operator"], params_key(found["params"]), found["direction"])
            code = (found["code"], found["arguments"].get("config"))
            if code not in codes[shared]:
                codes[shared].append(code)
            case = replace(_case(listing, found), namesake=codes[shared].index(code) + 1)
            tags = cases[case.key].tags if case.key in cases else ()
            cases[case.key] = replace(case, tags=tuple(dict.fromkeys(tags + case.tags)))
    return list(cases.values())


def _case(listing: Listing, found: ListedCase) -> Case:
    operator = Operator(
        found["operator"],
        listing.source,
        listing.file,
        {variant_of(listing): True},
        class_key=listing.key,
        is_test=listing.key == TEST_CLASS,
    )
    return Case(
        operator,
        found["params"],
        tuple(operator.variants),
        tuple(found["tags"]),
        direction=found["direction"],
        own_name=found["name"],
        arguments=found["arguments"],
        can_run=found["can_run"],
        recorded=found.get("recorded"),
        fingerprint=found.get("fingerprint"),
    )
