"""The benchmark of `opbench timeit`: statements as variants, after some code for setting up."""

import ast
import importlib
import json
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...names import modules_named_in, names_in
from ...suite.benchmark import Benchmark
from ..adapting import Checking, attribute_for, class_with_variants
from ..paths import SETUP_FILE, STATEMENT_FILE

_REMEDY = "To accept it, give --rtol and --atol, or --no-check"
_REMEDY_IN_A_GATE = "If that is close enough, give --rtol and --atol"


def statements_class(file: str) -> type[Benchmark]:
    """Reads what runner/statements.py wrote."""
    given = json.loads(Path(file).read_bytes())
    setup, statements, is_checked = given["setup"], given["statements"], given["is_checked"]
    named = modules_named_in([setup, *statements.values()])
    modules = {name: importlib.import_module(module) for name, module in named.items()}
    setup_code = compile(setup, SETUP_FILE, "exec")

    class Statements(Benchmark):
        __slots__ = ("_scope",)  # It is not one of the inputs, which are the other attributes.

        def setup(self, **params: Any) -> None:
            self._scope = scope = {"__name__": "__timeit__", **modules, **params}
            exec(setup_code, scope)
            vars(self).update({attribute_for(k): v for k, v in scope.items() if _is_input(k, v)})

        def _opbench_rebind(self, attribute: str, value: object) -> None:
            vars(self)[attribute] = value
            self._scope[attribute if attribute in self._scope else attribute[:-1]] = value

    makers = {
        label: lambda instance, text=text: _function_of(text, instance._scope)
        for label, text in statements.items()
    }
    checking = Checking(
        given["tolerance"], _REMEDY if is_checked else _REMEDY_IN_A_GATE, is_checked
    )
    return class_with_variants(given["name"], Statements, makers, checking, _opbench_file=file)


def _is_input(name: str, value: object) -> bool:
    return not name.startswith("__") and not isinstance(value, types.ModuleType | type)


def _function_of(text: str, scope: dict[str, Any]) -> Callable[[], object]:
    """It returns the value of its last line. Every call starts from the setup's variables."""
    body = ast.parse(text, STATEMENT_FILE).body
    match last := body[-1]:
        case ast.Expr(value):
            body[-1] = ast.copy_location(ast.Return(value), last)
        case ast.Assign([ast.Name(target)]) | ast.AugAssign(ast.Name(target)):
            body.append(ast.copy_location(ast.Return(ast.Name(target, ast.Load())), last))
    assigned = {node.id for node in names_in(text) if isinstance(node.ctx, ast.Store)}
    defaults = ", ".join(f"{name}={name}" for name in sorted(assigned & scope.keys()))
    module = ast.parse(f"def statement({defaults}): pass")
    module.body[0].body = body  # type: ignore[attr-defined]
    defined: dict[str, Callable[[], object]] = {}
    exec(compile(ast.fix_missing_locations(module), STATEMENT_FILE, "exec"), scope, defined)
    return defined["statement"]
