"""YAML as a tree of text that remembers its lines. Nothing is constructed, so nothing can run."""

import warnings
from dataclasses import dataclass
from typing import Any, NoReturn

from ruamel.yaml import YAML, MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.error import YAMLError

from ..errors import InputError, unknown

DEEPEST = 32
_STANDARD = "tag:yaml.org,2002:"
_PLAIN_TAGS = {"str", "int", "float", "bool", "null", "seq", "map", "merge", "timestamp", "value"}


@dataclass(frozen=True)
class Node:
    where: str  # file:line
    content: "str | list[Node] | dict[str, Node]"
    tag: str = "str"  # what YAML 1.2 takes a scalar for
    key_where: str = ""  # the line of its key, for a value in a mapping

    def fail(self, message: str) -> NoReturn:
        raise InputError(f"{self.where}: {message}")

    def fail_at_key(self, message: str) -> NoReturn:
        raise InputError(f"{self.key_where or self.where}: {message}")

    def text(self, wanted: str) -> str:
        if not isinstance(self.content, str):
            self.fail(f"expected {wanted}, not a {_shape(self.content)}")
        return self.content

    def items(self) -> "list[Node]":
        """A list's items. Anything else is a list of one."""
        return self.content if isinstance(self.content, list) else [self]

    def mapping(self, wanted: str, keys: tuple[str, ...] = ()) -> "dict[str, Node]":
        if self.tag == "null":
            return {}
        if not isinstance(self.content, dict):
            self.fail(f"expected {wanted}, not a {_shape(self.content)}")
        for key, value in self.content.items():
            if keys and key not in keys:
                value.fail_at_key(unknown("key", key, keys))
        return self.content


def parse_yaml(text: str, source: str, most_values: int, numbered: bool = True) -> list[Node]:
    """One node per document."""
    reader = _Reader(source, numbered)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about reused anchors, which are legal
            documents = list(YAML(typ="safe", pure=True).compose_all(text))
        values = sum(map(reader.count, documents))
    except YAMLError as error:
        raise InputError(reader.explain(error, text)) from None
    except RecursionError:
        raise InputError(f"{source}: nested more than {DEEPEST} levels deep") from None
    # A file written out in full has fewer values than characters, whatever the limit.
    if values > max(most_values, len(text)):
        raise InputError(
            f"{source}: its aliases expand to {values:,} values, more than {most_values:,} "
            "(--max-cases raises the limit)"
        )
    return [reader.convert(document) for document in documents]


def _shape(content: object) -> str:
    return {"list": "list", "dict": "mapping"}.get(type(content).__name__, "single value")


class _Reader:
    def __init__(self, source: str, numbered: bool) -> None:
        self._source, self._numbered = source, numbered
        self._counts: dict[int, int | None] = {}

    def _at(self, line: int) -> str:
        return f"{self._source}:{line + 1}" if self._numbered else self._source

    def explain(self, error: Any, text: str) -> str:
        if mark := getattr(error, "problem_mark", None):
            message = f"{self._at(mark.line)}: {error.problem}"
            if error.context and error.context_mark:
                message += f" ({error.context} from line {error.context_mark.line + 1})"
            if "\xa0" in text:
                message += "; the file has non-breaking spaces, which YAML takes for letters"
            return message + ("; indent with spaces" if "'\\t'" in message else "")
        line = text.count("\n", 0, getattr(error, "position", 0))
        return f"{self._at(line)}: {str(error).splitlines()[0]}"

    def count(self, node: Any) -> int:
        """How many values there are once aliases are expanded, without expanding them."""
        if isinstance(node, ScalarNode):
            return 1
        if id(node) not in self._counts:
            self._counts[id(node)] = None
            children = node.value
            if isinstance(node, MappingNode):
                children = [child for pair in children for child in pair]
            self._counts[id(node)] = 1 + sum(map(self.count, children))
        count = self._counts[id(node)]
        if count is None:
            where = self._at(node.start_mark.line)
            raise InputError(f"{where}: an alias contains itself, so it expands without end")
        return count

    def convert(self, node: Any, key_where: str = "", depth: int = 0) -> Node:
        where, tag = self._at(node.start_mark.line), str(node.tag).removeprefix(_STANDARD)
        if tag not in _PLAIN_TAGS:
            raise InputError(f"{where}: the tag {tag!r} is not allowed; values are plain data")
        if depth > DEEPEST:
            raise InputError(f"{where}: nested more than {DEEPEST} levels deep")
        if isinstance(node, ScalarNode):
            # An empty value's own mark is where the next token starts.
            return Node(where if node.value else key_where or where, node.value, tag, key_where)
        if isinstance(node, SequenceNode):
            items = [self.convert(item, depth=depth + 1) for item in node.value]
            return Node(where, items, tag, key_where)
        return Node(where, self._entries(node, depth + 1), tag, key_where)

    def _entries(self, node: Any, depth: int) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        written: dict[str, str] = {}
        for raw_key, raw_value in node.value:
            key = self.convert(raw_key, depth=depth)
            name, value = key.text("a name"), self.convert(raw_value, key.where, depth)
            if name in written:
                key.fail(f"duplicate key {name!r}, first given at {written[name]}")
            written[name] = key.where
            if key.tag != "merge":
                entries[name] = value
                continue
            for merged in value.items():
                for inherited, content in merged.mapping("a mapping to merge").items():
                    entries.setdefault(inherited, content)
        return entries
