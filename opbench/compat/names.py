"""Reads a class's source to see whether its name is known without running `init`."""

import ast
import functools
import inspect
import textwrap

from .base import TorchBenchmarkBase

_NAMING = {"set_module_name", "user_given_name"}
_NAME_METHODS = {"module_name", "test_name"}


@functools.cache
def fixed_name(benchmark: type) -> str | None:
    """The name that `init` always sets, "" if it sets none, or None if only running it can tell."""
    owners = [each for each in benchmark.__mro__ if each not in TorchBenchmarkBase.__mro__]
    if any(_NAME_METHODS & vars(owner).keys() for owner in owners):
        return None
    try:
        methods = {
            member: ast.parse(textwrap.dedent(inspect.getsource(member))).body[0]
            for owner in owners
            for member in vars(owner).values()
            if inspect.isfunction(member)
        }
    except (OSError, SyntaxError):
        return None
    init = methods.get(getattr(benchmark, "init", None))  # type: ignore[arg-type]
    if not isinstance(init, ast.FunctionDef) or not all(map(_is_plain, methods.values())):
        return None
    nodes = [node for method in methods.values() for node in ast.walk(method)]
    mentions = sum(isinstance(node, ast.Attribute) and node.attr in _NAMING for node in nodes)
    literals = list(filter(None, map(_literal_name, init.body)))
    may_leave_early = any(isinstance(node, ast.Return) for node in ast.walk(init))
    if mentions != len(literals) or (literals and may_leave_early):
        return None
    return literals[-1] if literals else ""


def _is_plain(method: ast.stmt) -> bool:
    """It does not hand `self` to other code, which could name it."""
    if not isinstance(method, ast.FunctionDef) or method.decorator_list or not method.args.args:
        return False
    own = method.args.args[0].arg
    uses = {id(n) for n in ast.walk(method) if isinstance(n, ast.Name) and n.id == own}
    for node in ast.walk(method):
        match node:
            case ast.Attribute(value=value) | ast.Call(ast.Name("super"), [_, value]):
                uses.discard(id(value))
    return not uses


def _literal_name(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(attr="set_module_name"), [ast.Constant(str(name))])):
            return name
    return None
