"""Finds the YAML files of a run and reads each operator's blocks from them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from ..errors import InputError, unknown
from ..text_files import read_text
from .blocks import BLOCK_KEYS, Block, read_blocks
from .catalogue import Catalogue
from .yaml_nodes import Node, parse_yaml

_SUFFIXES = (".yaml", ".yml")
_VALUES_PER_CASE = 10

Entries = list[tuple[str, Node]]


def read_configs(
    catalogue: Catalogue, given: Sequence[Path], max_cases: int, warn: Callable[[str], None]
) -> dict[str, list[Block]]:
    """Blocks by operator, from the `given` files or else from those beside the benchmarks."""
    own, neighbours = (list(given), []) if given else _default_files(catalogue)
    blocks: defaultdict[str, list[Block]] = defaultdict(list)
    for file in dict.fromkeys([*own, *neighbours]):
        entries = _entries(file, max_cases) if file in own else _shared(file, max_cases, catalogue)
        if given and not entries:
            raise InputError(f"{file}: no operators in this config")
        for name, node in entries:
            if name in catalogue.operators:
                blocks[name] += read_blocks(node, catalogue.operators[name])
            elif name in catalogue.elsewhere:
                continue
            elif catalogue.broken:  # perhaps its class is in a file that would not import
                warn(f"{node.key_where}: skipped {name}, which is not among the loaded operators")
            elif file in own or not _is_defined_beside(file, name):
                node.fail_at_key(unknown("operator", name, catalogue.operators))
    return dict(blocks)


def _yaml_files(folder: Path) -> list[Path]:
    try:
        files = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(
            f"cannot read the benchmarks' cases from {folder}: {error.strerror}; "
            "put the folder there, or name the cases with --config"
        ) from None
    return [file for file in files if file.suffix in _SUFFIXES and not file.name.startswith(".")]


def _default_files(catalogue: Catalogue) -> tuple[list[Path], list[Path]]:
    """The files that belong to the benchmarks, and those that may."""
    if catalogue.bundled_configs:
        return _yaml_files(catalogue.bundled_configs), []
    own: list[Path] = []
    neighbours: list[Path] = []
    yaml_files_in = cache(_yaml_files)
    for operator in catalogue.operators.values():
        # A class that was sent shares its config with others of its file, which were not.
        is_sent = operator.source.kind == "class"
        source = Path(operator.file if is_sent else operator.source.path)
        nearby = yaml_files_in(source.parent)
        if namesakes := [file for file in nearby if file.stem == source.stem]:
            (neighbours if is_sent else own).extend(namesakes)
        else:
            neighbours += [file for file in nearby if not file.with_suffix(".py").exists()]
    return own, neighbours


def _entries(file: Path, max_cases: int) -> Entries:
    most_values = max(max_cases, 100_000) * _VALUES_PER_CASE
    documents = parse_yaml(read_text(file), str(file), most_values)
    entries = [entry for each in documents for entry in each.mapping("operator names").items()]
    # Keys that start with a dot hold anchors for the others to use.
    return [(name, node) for name, node in entries if not name.startswith(".")]


def _shared(file: Path, max_cases: int, catalogue: Catalogue) -> Entries:
    """The entries of a neighbouring file, or none if it is some other tool's YAML."""
    try:
        entries = _entries(file, max_cases)
    except InputError:
        if file.is_file() and _mentions(file, catalogue.operators):
            raise
        return []
    is_config = any(name in catalogue.operators or _has_blocks(node) for name, node in entries)
    return entries if is_config else []


def _has_blocks(node: Node) -> bool:
    blocks = [item.content for item in node.items() if isinstance(item.content, dict)]
    return any(block and block.keys() <= set(BLOCK_KEYS) for block in blocks)


def _mentions(file: Path, words: Iterable[str]) -> bool:
    data = file.read_bytes().replace(b"\0", b"")  # UTF-16 too
    return any(word.encode() in data for word in words)


def _is_defined_beside(config: Path, operator: str) -> bool:
    """A config may serve several files, of which this run loads only some."""
    heading = [f"class {operator}("]
    return any(file.is_file() and _mentions(file, heading) for file in config.parent.glob("*.py"))
