"""Writes the statements of `opbench timeit` as a benchmark file, which any command can run."""

import ast
import json
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError
from ..janitor import scratch_folder
from ..suite.case import GivenTolerance
from ..suite.sources import STATEMENTS
from .timeit_options import OPERATOR, distinct_names

_STATEMENT = "the statement"


def names_of(statements: Sequence[str]) -> list[str]:
    lines = ([line.strip() for line in text.strip().splitlines()] for text in statements)
    return distinct_names(map("; ".join, lines))


def code_of(setup: Sequence[str], statements: Sequence[str]) -> tuple[str, dict[str, str]]:
    """The code for setting up, and each statement under its name."""
    texts = [_valid(text, _STATEMENT) for text in statements]
    if not all(ast.parse(text).body for text in texts):
        raise InputError("a statement is empty")
    return _valid("\n".join(setup), "--setup"), dict(zip(names_of(texts), texts, strict=True))


@contextmanager
def as_benchmark_file(
    setup: Sequence[str],
    statements: Sequence[str],
    is_checked: bool,
    tolerance: GivenTolerance | None,
) -> Iterator[Path]:
    setup_text, named = code_of(setup, statements)
    arguments = {
        "name": OPERATOR,
        "setup": setup_text,
        "statements": named,
        "is_checked": is_checked,
        "tolerance": tolerance,
    }
    with scratch_folder() as folder:
        file = Path(folder, OPERATOR + STATEMENTS).resolve()
        file.write_text(json.dumps(arguments))
        yield file


def _valid(text: str, what: str) -> str:
    text = textwrap.dedent(text).strip()
    try:
        compile(text, what, "exec")
        # A worker compiles a statement from its tree, which Python lets nest less deeply.
        if what == _STATEMENT:
            compile(ast.parse(text), what, "exec")
    except (RecursionError, MemoryError):
        raise InputError(f"{what} nests too deeply for Python; split it into lines") from None
    except (SyntaxError, ValueError) as error:
        shown = getattr(error, "text", None) or text
        cause = getattr(error, "msg", error)
        raise InputError(f"{what} is not valid Python: {cause}: {shown.strip():.200}") from None
    return text
