"""From the operators, their configs and the user's flags to a list of cases."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import InputError, unknown
from .blocks import DEFAULT_TAG, Block, read_parameter_axis
from .case import Case
from .catalogue import Catalogue, Operator
from .configs import read_configs
from .yaml_nodes import Node, parse_yaml

EVERY_TAG = "all"


@dataclass(frozen=True)
class Selection:
    paths: tuple[Path, ...] = ()
    operators: tuple[str, ...] = ()
    tag_filter: tuple[str, ...] = (DEFAULT_TAG,)
    config: tuple[Path, ...] = ()
    variants: tuple[str, ...] = ()
    set: tuple[str, ...] = ()
    max_cases: int = 100_000


@dataclass(frozen=True)
class Suite:
    """The operators that a selection asks for and that exist, each with its blocks."""

    catalogue: Catalogue
    blocks: dict[str, list[Block]]

    @property
    def operators(self) -> list[Operator]:
        return [self.catalogue.operators[name] for name in self.blocks]


def read_suite(catalogue: Catalogue, selection: Selection, warn: Callable[[str], None]) -> Suite:
    configured = read_configs(catalogue, selection.config, selection.max_cases, warn)
    names = selection.operators or (configured if selection.config else catalogue.operators)
    operators = [catalogue.operators[name] for name in names if name in catalogue.operators]
    return Suite(
        catalogue, {op.name: configured.get(op.name) or [Block(op.file)] for op in operators}
    )


def select_cases(suites: list[Suite], selection: Selection) -> list[list[Case]]:
    """The cases of each suite. A name is valid if any of the suites knows it."""
    overrides = _parse_overrides(selection)
    _check_names(suites, selection, overrides)
    cases = [_cases_of(suite, selection, overrides) for suite in suites]
    if not any(cases):
        raise InputError("the selection matches no case")
    return cases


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
    available = [name for suite in suites for name in suite.catalogue.operators]
    broken = [f"{file}: {why}" for suite in suites for file, why in suite.catalogue.broken.items()]
    if broken and not (available and set(selection.operators) <= set(available)):
        raise InputError(f"cannot import {broken[0]}")
    if not available:
        shown = ", ".join(map(str, selection.paths))
        raise InputError(f"no class is marked @opbench.register in {shown}")
    _require_known("operator", selection.operators, available)

    operators = [operator for suite in suites for operator in suite.operators]
    _require_known(
        "variant", selection.variants, (name for op in operators for name in op.variants)
    )
    if not any(operator.takes_any for operator in operators):
        _require_known("parameter", overrides, (name for op in operators for name in op.parameters))

    def tags_of(names: Iterable[str]) -> list[str]:
        blocks = [block for suite in suites for n in names for block in suite.blocks.get(n, [])]
        return list(dict.fromkeys([*(tag for block in blocks for tag in block.tags), EVERY_TAG]))

    _require_known("tag", selection.tag_filter, tags_of(available))
    for name in selection.operators:
        if not set(selection.tag_filter) & set(tags := tags_of([name])):
            wanted = ", ".join(selection.tag_filter)
            raise InputError(f"{name} has no case tagged {wanted}; its tags: {', '.join(tags)}")


def _cases_of(suite: Suite, selection: Selection, overrides: dict[str, Node]) -> list[Case]:
    chosen = [
        (operator, _overridden(block, operator, overrides))
        for operator in suite.operators
        for block in suite.blocks[operator.name]
        if set(selection.tag_filter) & {*block.tags, EVERY_TAG} and _variants(operator, selection)
    ]
    if (total := sum(block.count() for _, block in chosen)) > selection.max_cases:
        largest = max((block for _, block in chosen), key=Block.count)
        raise InputError(
            f"{largest.where}: the selection has {total:,} cases, more than the limit of "
            f"{selection.max_cases:,} (--max-cases raises it)"
        )
    cases: dict[tuple[str, str], Case] = {}
    for operator, block in chosen:
        variants = _variants(operator, selection)
        for params in block.combinations():
            case = Case(operator, params, variants, block.tags, block.threshold)
            cases[case.key] = _merged(cases.get(case.key), case)
    return list(cases.values())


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
    """A case in several blocks runs once, under the strictest of their thresholds."""
    if earlier is None:
        return later
    thresholds = [case.threshold for case in (earlier, later) if case.threshold is not None]
    tags = tuple(dict.fromkeys(earlier.tags + later.tags))
    return replace(earlier, tags=tags, threshold=min(thresholds, default=None))
