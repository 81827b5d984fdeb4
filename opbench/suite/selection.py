"""From the operators, their configs and the user's flags to a list of cases."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from ..errors import InputError, unknown
from .blocks import Block, read_parameter_axis
from .case import Case, CaseKey, with_variant
from .catalogue import Catalogue, Operator
from .configs import read_configs
from .filters import EVERY_TAG, Filter, device_in
from .listed import listed_cases, variant_of
from .shards import Shard
from .sources import holds_pytest_benchmarks
from .yaml_nodes import Node, parse_yaml

TO_SELECT = "to change that, give pytest's own arguments, as in --pytest-args='-m benchmark'"


@dataclass(frozen=True)
class Selection:
    paths: tuple[Path, ...] = ()
    filter: Filter = field(default_factory=Filter)
    config: tuple[Path, ...] = ()
    variants: tuple[str, ...] = ()
    set: tuple[str, ...] = ()
    max_cases: int = 100_000
    shard: Shard | None = None
    thread_counts: tuple[int, ...] = ()  # It is empty unless there are several.
    baseline: str | None = None
    pytest: bool = False
    keyword: str | None = None
    pytest_args: str | None = None
    backward: bool = False  # A model among the paths is run with its backward pass.

    def __post_init__(self) -> None:
        if self.keyword is not None and not self.pytest:
            raise InputError("-k chooses among pytest tests, so it needs --pytest")
        if self.pytest_args is not None and not self.pytest:
            raise InputError("--pytest-args needs --pytest")
        if self.pytest and (self.config or self.set):
            raise InputError("pytest tests have parameters of their own; drop --config and --set")


@dataclass(frozen=True)
class Suite:
    """The operators that a selection asks for and that exist, each with its blocks."""

    catalogue: Catalogue
    blocks: dict[str, list[Block]]

    @property
    def operators(self) -> list[Operator]:
        return [self.catalogue.operators[name] for name in self.blocks]

    def tags(self) -> Iterator[tuple[str, Sequence[str]]]:
        """Operators with some of their tags."""
        yield from ((name, block.tags) for name, own in self.blocks.items() for block in own)
        yield from (pair for listing in self.catalogue.listings for pair in listing.tags.items())
        yield from (("", list(listing.devices)) for listing in self.catalogue.listings)

    def devices(self, keep: Filter) -> Iterator[str | None]:
        """Those of the cases that have a wanted tag."""
        for name in filter(keep.keeps_operator, self.blocks):
            blocks = (block for block in self.blocks[name] if keep.keeps_tags(block.tags))
            yield from (device_in(params) for block in blocks for params in block.combinations())
        for listing in self.catalogue.listings:
            if not listing.tags or any(map(keep.keeps_operator, listing.tags)):
                tagged = (own for tag, own in listing.devices.items() if keep.keeps_tags([tag]))
                yield from (device for own in tagged for device in own)


def read_suite(catalogue: Catalogue, selection: Selection, warn: Callable[[str], None]) -> Suite:
    configured = read_configs(catalogue, selection.config, selection.max_cases, warn)
    names = selection.filter.operators or (configured if selection.config else catalogue.operators)
    operators = [catalogue.operators[name] for name in names if name in catalogue.operators]
    return Suite(
        catalogue, {op.name: configured.get(op.name) or [Block(op.file)] for op in operators}
    )


def select_cases(suites: list[Suite], selection: Selection) -> list[list[Case]]:
    """The cases of each suite. A name is valid if any of the suites knows it."""
    overrides = _parse_overrides(selection)
    _check_names(suites, selection, overrides)
    cases = [_cases_of(suite, selection, overrides) for suite in suites]
    if (wanted := selection.filter.test_name) is not None:
        names = [case.name for own in cases for case in own]
        cases = [[one for case in own for one in _called(wanted, case)] for own in cases]
        if not any(cases):
            raise InputError(
                unknown("test", wanted, names[:2000]) if names else f"no test is called {wanted!r}"
            )
    if not any(cases):
        raise InputError(f"the selection matches no case{_other_devices(suites, selection)}")
    measured = (name for own in cases for case in own for name in case.variants)
    if selection.baseline and selection.baseline not in measured:
        raise InputError(f"the baseline {selection.baseline} is not measured; add it to --variants")
    return cases


def _other_devices(suites: list[Suite], selection: Selection) -> str:
    """A hint, if it was --device that left nothing."""
    keep = selection.filter
    if keep.device is None or selection.set:
        return ""
    found = (device for suite in suites for device in suite.devices(keep))
    devices = dict.fromkeys(islice(found, selection.max_cases))
    if not devices or any(map(keep.keeps_device_called, devices)):
        return ""
    tags, others = ", ".join(keep.tag_filter), ", ".join(map(str, devices))
    return f": those tagged {tags} are on {others}, and none is on {keep.device}"


def _called(name: str, case: Case) -> list[Case]:
    """The name may be the case's own, or the one that the text output gives a variant."""
    named = tuple(each for each in case.operator.variants if with_variant(case.name, each) == name)
    return [case] if case.name == name else [replace(case, variants=named)] if named else []


def _parse_overrides(selection: Selection) -> dict[str, Node]:
    overrides = {}
    for assignment in selection.set:
        name, _, values = (part.strip() for part in assignment.partition("="))
        if not name or not values:
            raise InputError(f"--set takes KEY=V1,V2, not {assignment!r}")
        if name in overrides:
            raise InputError(f"--set gives {name} twice; write --set {name}=V1,V2")
        if values.startswith("("):  # tuples as case names show them
            values = values.replace("(", "[").replace(")", "]")
        text = values if values.startswith("{") else f"[{values}]"
        overrides[name] = parse_yaml(text, f"--set {name}", selection.max_cases, numbered=False)[0]
    return overrides


def _require_known(noun: str, given: Iterable[str], valid: Iterable[str]) -> None:
    known = dict.fromkeys(valid)
    for name in given:
        if name not in known:
            raise InputError(unknown(noun, name, known))


def _check_names(suites: list[Suite], selection: Selection, overrides: dict[str, Node]) -> None:
    _check_operators(suites, selection)
    operators = [operator for suite in suites for operator in suite.operators]
    listed = [variant_of(each) for suite in suites for each in suite.catalogue.listings]
    variants = [*(name for op in operators for name in op.variants), *listed]
    _require_known("variant", selection.variants, variants)
    _require_known("variant", filter(None, [selection.baseline]), variants)
    if overrides and listed and not operators:
        raise InputError(
            "--set cannot change the configs of operator_benchmark's files or of a recording"
        )
    if not any(operator.takes_any for operator in operators):
        _require_known("parameter", overrides, (name for op in operators for name in op.parameters))
    if selection.filter.test_name is None:
        _check_tags([pair for suite in suites for pair in suite.tags()], selection.filter)


def _check_operators(suites: list[Suite], selection: Selection) -> None:
    catalogues = [suite.catalogue for suite in suites]
    available = [name for catalogue in catalogues for name in catalogue.operator_names()]
    broken = [f"{file}: {why}" for each in catalogues for file, why in each.broken.items()]
    if selection.pytest and not available:
        raise InputError(
            f"cannot import {broken[0]}" if broken else _no_test(catalogues, selection)
        )
    if not any(each.operators or each.listings for each in catalogues):
        shown = ", ".join(map(str, selection.paths))
        if holds_pytest_benchmarks(selection.paths):
            raise InputError(f"{shown} holds pytest-benchmark tests; to measure them, add --pytest")
        nothing = f"no class is marked @opbench.register in {shown}, and no op_bench test is made"
        raise InputError(f"cannot import {broken[0]}" if broken else nothing)
    for name in selection.filter.operators:
        if name not in available:
            doubt = f" Also, cannot import {broken[0]}" if broken else ""
            raise InputError(unknown("operator", name, available) + doubt)


def _no_test(catalogues: list[Catalogue], selection: Selection) -> str:
    matching = f" and matches -k {selection.keyword!r}" if selection.keyword else ""
    skipped = [f"; it skipped {k}: {v}" for each in catalogues for k, v in each.skipped.items()]
    if any(each.deselected for each in catalogues):
        return f"pytest deselected every benchmark test{matching}; {TO_SELECT}"
    return f"pytest found no test that uses the benchmark fixture{matching}{''.join(skipped[:1])}"


def _check_tags(tagged: list[tuple[str, Sequence[str]]], keep: Filter) -> None:
    def tags_of(operator: str | None) -> list[str]:
        own = (tag for name, tags in tagged if operator in (name, None) for tag in tags)
        return list(dict.fromkeys([*own, EVERY_TAG]))

    _require_known("tag", keep.tag_filter, tags_of(None))
    for name in keep.operators:
        if not keep.keeps_tags(tags := tags_of(name)):
            wanted = ", ".join(keep.tag_filter)
            raise InputError(f"{name} has no case tagged {wanted}; its tags: {', '.join(tags)}")


def _cases_of(suite: Suite, selection: Selection, overrides: dict[str, Node]) -> list[Case]:
    keep = selection.filter
    chosen = [
        (operator, _overridden(block, operator, overrides))
        for operator in suite.operators
        for block in suite.blocks[operator.name]
        if keep.keeps_operator(operator.name) and keep.keeps_tags(block.tags)
        if _variants(operator, selection)
    ]
    if (total := sum(block.count() for _, block in chosen)) > selection.max_cases:
        largest = max((block for _, block in chosen), key=Block.count)
        raise InputError(f"{largest.where}: {_too_many(total, selection)}")
    cases: dict[CaseKey, Case] = {}
    for operator, block in chosen:
        variants = _variants(operator, selection)
        for direction in filter(keep.keeps_direction, block.directions):
            for params in filter(keep.keeps_device, block.combinations()):
                case = Case(
                    operator,
                    params,
                    variants,
                    block.tags,
                    block.threshold,
                    direction,
                    (block.tolerance,),
                )
                cases[case.key] = _merged(cases.get(case.key), case)
    for case in listed_cases(suite.catalogue.listings):
        if case.key in cases:
            raise InputError(f"two benchmarks make the case {case.name}; rename one of them")
        if _variants(case.operator, selection):
            cases[case.key] = case
    if len(cases) > selection.max_cases:
        raise InputError(_too_many(len(cases), selection))
    return list(cases.values())


def _too_many(count: int, selection: Selection) -> str:
    return (
        f"the selection has {count:,} cases, more than the limit of {selection.max_cases:,} "
        "(--max-cases raises it)"
    )


def _overridden(block: Block, operator: Operator, overrides: dict[str, Node]) -> Block:
    axes = {
        name: read_parameter_axis(name, node, operator)
        for name, node in overrides.items()
        if operator.accepts(name)
    }
    block = replace(block, axes=block.axes | axes)
    if missing := block.missing(operator):
        raise InputError(
            f"{block.where}: {operator.name} needs a value for {', '.join(missing)}; "
            f"give it in a YAML config or with --set {missing[0]}=..."
        )
    return block


def _variants(operator: Operator, selection: Selection) -> tuple[str, ...]:
    if selection.variants:
        return tuple(name for name in operator.variants if name in selection.variants)
    return tuple(name for name, default in operator.variants.items() if default)


def _merged(earlier: Case | None, later: Case) -> Case:
    """A case in several blocks runs once, under their strictest threshold and every tolerance."""
    if earlier is None:
        return later
    thresholds = [case.threshold for case in (earlier, later) if case.threshold is not None]
    tags = tuple(dict.fromkeys(earlier.tags + later.tags))
    added = tuple(it for it in later.tolerances if it not in earlier.tolerances)
    return replace(
        earlier,
        tags=tags,
        threshold=min(thresholds, default=None),
        tolerances=earlier.tolerances + added,
    )
