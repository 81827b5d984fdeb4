"""`opbench timeit`."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ..errors import InputError
from ..thresholds import GATE_THRESHOLD
from . import op_bench_options, options
from .gate import gate_and_print, parse_gate_options
from .run import run_and_print

_ONLY_FOR_A_GATE = (
    *("head", "threshold", "memory_threshold", "compile_threshold", "strict", "budget"),
    *("allow_skips", "allow_different_output", "no_build", "repro"),
)
_ONLY_FOR_A_RUN = ("processes", "rounds")


@click.command("timeit", cls=op_bench_options.CommandWithSwitches)
@click.argument("statements", metavar="STATEMENT...", nargs=-1, required=True)
@click.option("-s", "--setup", metavar="CODE", multiple=True, help="Makes the inputs. Repeatable.")
@options.set_option
@click.option("--no-check", is_flag=True, help="The statements need not give the same output.")
@click.option("--rtol", type=float, metavar="R", help="The relative tolerance of the check.")
@click.option("--atol", type=float, metavar="A", help="The absolute tolerance of the check.")
@options.worker_options
@options.sampling_options
@op_bench_options.compiling_options
@click.option("--base", metavar="SIDE", help="Gate the statements against this side.")
@options.side_options
@options.verdict_options(GATE_THRESHOLD)
@options.policy_options
@options.repro_option
@options.optional_output
@options.format_option(None)
@click.pass_context
def timeit_command(
    context: click.Context,
    /,
    statements: tuple[str, ...],
    setup: tuple[str, ...],
    no_check: bool,
    rtol: float | None,
    atol: float | None,
    output: Path | None,
    format_name: str,
    **given: Any,
) -> int:
    """Time Python statements against the first, or with --base, gate them.

    torch, nn, F and np are imported as needed. For example:

    opbench timeit -s 'x = torch.randn(512, 512)' 'x * x' 'x.square()'
    """
    from ..formats.writers import formats_for
    from ..gate.repro.statements import TimeitCode
    from ..runner.statements import as_benchmark_file, code_of, names_of
    from ..suite.case import given_tolerance

    is_gate = given["base"] is not None or given["base_env"] or given["head_env"]
    for name in _ONLY_FOR_A_RUN if is_gate else (*_ONLY_FOR_A_GATE, "base", "base_env", "head_env"):
        del given[name]
        if context.get_parameter_source(name) != ParameterSource.DEFAULT:
            relation = "cannot be used with" if is_gate else "needs"
            raise InputError(
                f"--{name.replace('_', '-')} {relation} --base, --base-env or --head-env"
            )
    if format_name not in (formats := formats_for("comparison" if is_gate else "report")):
        raise InputError(f"--format must be one of {', '.join(formats)} here")
    is_checked = not (no_check or is_gate)  # A gate compares each statement with itself.
    with as_benchmark_file(setup, statements, is_checked, given_tolerance(rtol, atol)) as file:
        if not is_gate:
            baseline = names_of(statements)[0] if len(statements) > 1 else None
            return run_and_print((file,), output, format_name, given | {"baseline": baseline})
        words = [f"--setup={code}" for code in setup]
        words += [f"--{k}={v}" for k, v in (("rtol", rtol), ("atol", atol)) if v is not None]
        words += ["--no-check"] if no_check else []
        own_words = shlex.join([*words, "--", *statements])
        repro, code = given.pop("repro"), TimeitCode(*code_of(setup, statements))
        parsed = parse_gate_options(paths=(file,), **given)
        parsed = replace(parsed, timeit_words=own_words, timeit_code=code)
        return gate_and_print(parsed, format_name, output, repro=repro).exit_code
