"""The script for a statement of `opbench timeit`."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass

from ...names import modules_named_in
from ...report.comparison import Row
from ...suite.case import as_tuples
from .script import Script, calls_and_samples


@dataclass(frozen=True)
class TimeitCode:
    setup: str
    statements: Mapping[str, str]  # Each is under the name of its variant.


def statement_script(code: TimeitCode, row: Row, changes_inputs: bool) -> Script:
    statement = code.statements[row.variant]
    modules = modules_named_in([code.setup, statement])
    imports = [
        f"import {module}" if name == module else f"import {module} as {name}"
        for name, module in modules.items()
    ]
    names = (it for it in ast.walk(ast.parse(statement)) if isinstance(it, ast.Name))
    assigned = sorted({name.id for name in names if isinstance(name.ctx, ast.Store)})
    # timeit makes these local, so each starts from the setup's value.
    own = "; ".join(f"{name} = globals().get({name!r})" for name in assigned) or "pass"
    calls, samples = calls_and_samples(row, changes_inputs or bool(assigned))
    params = [f"{name} = {as_tuples(value)!r}" for name, value in row.params.items()]
    setup = "\n".join([*params, code.setup])
    return Script(
        imports,
        [
            f"SETUP = {_literal(setup)}",
            f"STATEMENT = {_literal(statement)}",
            f"CALLS = {calls}",
            "",
            "times = []",
            f"for _ in range({samples}):",
            "    exec(SETUP, scope := dict(globals()))",
            f"    total = timeit.timeit(STATEMENT, {own!r}, number=CALLS, globals=scope)",
            "    times.append(total / CALLS)",
        ],
    )


def _literal(text: str) -> str:
    is_plain = text.replace("\n", "").isprintable() and "\\" not in text and '"""' not in text
    return f'"""\n{text}\n"""' if is_plain and "\n" in text else repr(text)
