"""A whole gate: from the names of two sides to a comparison and its files."""

import shlex
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..atomic import write_text
from ..errors import InputError
from ..formats.views.grid import counted
from ..formats.writers import render
from ..janitor import scratch_folder
from ..measure.forks import ForkServers
from ..measure.listener import Listener
from ..measure.options import as_request
from ..measure.settings import Settings
from ..report.comparison import Comparison, Row
from ..report.model import Identified, Report
from ..suite.selection import Selection
from .gate import Gate
from .policy import Policy
from .repro.statements import TimeitCode
from .repro.writing import Reproducer
from .sides import prepare_sides
from .specs import parse_side
from .variables import Variables, as_shell_words

_SECONDS_TO_SETTLE = 600
_REPLACED_IN_A_COMMAND = ("shard", "variants", "test_name", "config")


@dataclass(frozen=True)
class GateOptions:
    base: str | None  # Without it, the sides differ only in their variables.
    head: str | None
    selection: Selection
    settings: Settings
    policy: Policy
    timeit_words: str | None = None  # With these, `opbench timeit` names its cases.
    timeit_code: TimeitCode | None = None
    base_env: Variables = field(default_factory=dict)
    head_env: Variables = field(default_factory=dict)


@dataclass
class GateFiles:
    """Where a gate is saved. A file that cannot be written must not cost the verdicts."""

    comparison: Path | None = None
    reports: Sequence[Path | None] = ()  # Base's comes first.
    repro: Path | None = None  # It is the folder for the scripts of slower cases.
    errors: list[InputError] = field(default_factory=list)
    reached: Comparison | None = None  # The verdicts, even of a gate that was interrupted.

    def save(self, path: Path | None, subject: Report | Comparison) -> bool:
        try:
            if path:
                write_text(path, render(subject, "json"))
        except InputError as error:
            self.errors.append(error)
            return False
        return path is not None


def run_gate(
    options: GateOptions,
    files: GateFiles,
    listener: Listener,
    is_wanted: Callable[[Identified], bool] | None = None,
) -> Comparison:
    """What was finished is saved even if the gate is interrupted."""
    head = parse_side(options.head, "--head")
    base = head if options.base is None else parse_side(options.base, "--base")
    specs = [base.given(options.base_env), head.given(options.head_env)]
    sides = prepare_sides(specs, options.selection, options.policy.no_build, listener)
    stack = ExitStack()
    # Neither side may warm the other's cache of compiled code, or find the user's.
    caches = stack.enter_context(scratch_folder())
    sides = [
        replace(side, codebase=replace(side.codebase, compile_cache=str(caches / str(index))))
        for index, side in enumerate(sides)
    ]
    forks = stack.enter_context(closing(ForkServers([side.codebase for side in sides])))
    # A peak can cost six calls' time, and only a saved report shows it.
    gate = Gate(sides, options.settings, options.policy, listener, forks, any(files.reports))
    try:
        gate.measure(options.selection, is_wanted)
        gate.explain()
    finally:
        stack.close()
        files.reached = comparison = gate.comparison(reports := gate.reports())
        for row in comparison.rows:
            row.command = _command_to_settle(options, row) if row.doubt == "slower" else None
        if files.repro:
            reproducer = Reproducer(files.repro, comparison, sides, options.timeit_code)
            _write_scripts(reproducer, gate, options, files, listener)
        is_empty_shard = comparison.shards and comparison.complete
        if comparison.rows or is_empty_shard:
            files.save(files.comparison, comparison)
        for path, report in zip(files.reports, reports, strict=False):
            if (report.results or is_empty_shard) and files.save(path, report):
                listener.note(f"saved {path}{'' if report.complete else ' (incomplete)'}")
    return comparison


def _write_scripts(
    reproducer: Reproducer, gate: Gate, options: GateOptions, files: GateFiles, listener: Listener
) -> None:
    """A slower case that gets no script gets the command that gates it alone."""
    trials, minor = gate.trials(), 0
    slower = (row for row in reproducer.comparison.rows if row.verdict == "slower")
    for row in (row for row in slower if not row.same_cause_as):
        try:
            script = reproducer.write(row, trials[row.identity])
        except InputError as error:
            script = None
            files.errors.append(error)
        if script is None:
            row.command = _command_to_settle(options, row)
        elif row.is_minor:
            minor += 1
        else:
            listener.note(f"saved {script}, and a bug report in {script.with_suffix('.md')}")
    if minor:
        listener.note(f"saved the scripts of {counted(minor, 'minor call')} in {reproducer.folder}")


def _as_percentage(share: float | None) -> str | None:
    return None if share is None else f"{share * 100:g}%"


def _command_to_settle(options: GateOptions, row: Row) -> str:
    """Alone, the case needs less evidence, and it gets a long budget."""
    selection, policy = options.selection, options.policy
    stored = as_request(selection, options.settings)["options"]
    flags = {name: value for name, value in stored.items() if name not in _REPLACED_IN_A_COMMAND}
    flags |= {
        "config": list(selection.config),
        "base": options.base,
        "head": options.head,
        "threads": row.threads if "threads" in flags else None,
        "threshold": _as_percentage(policy.threshold),
        "memory_threshold": _as_percentage(policy.memory_threshold),
        "compile_threshold": _as_percentage(policy.compile_threshold),
        "budget": max(_SECONDS_TO_SETTLE, round(2 * (policy.budget or 0))),
        "no_build": policy.no_build,
        "allow_different_output": policy.allow_different_output,
    }
    words = ["opbench", "timeit"]
    if options.timeit_words is None:
        words = ["opbench", "gate", *map(str, selection.paths)]
        flags |= {"test_name": row.name, "variants": row.variant.partition("#")[0]}
    for name, given in flags.items():
        flag = "--" + name.replace("_", "-")
        for value in filter(None, given if isinstance(given, list) else [given]):
            words += [flag] if value is True else [flag, str(value)]
    variables = as_shell_words(options.base_env, "base") + as_shell_words(options.head_env, "head")
    return " ".join(filter(None, [shlex.join(words), *variables, options.timeit_words]))
