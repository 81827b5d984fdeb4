"""Options that several commands take. Defaults and checks belong to the code that uses them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..errors import import_extra, unknown
from ..formats.writers import FORMATS, Subject, formats_for
from ..thresholds import GATE_THRESHOLD

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

HISTORY_THRESHOLD = "5%"
FILE = click.Path(path_type=Path, readable=False)


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def format_option(subject: Subject | None, default: str | None = "table") -> Decorator:
    formats = formats_for(subject) if subject else list(FORMATS)

    def check(_context: object, _option: object, given: str | None) -> str | None:
        if given is not None and given.lower() not in formats:
            raise click.BadParameter(unknown("format", given, formats))
        if given and given.lower() == "html":
            import_extra("plotly", "html")  # now, and not after measuring
        return given and given.lower()

    return click.option(
        "--format",
        "format_name",
        metavar="F",
        default=default,
        callback=check,
        help=f"One of {', '.join(formats)}.",
    )


def _names(flag: str, metavar: str, text: str) -> Decorator:
    return click.option(flag, metavar=metavar, multiple=True, help=text)


set_option = _names("--set", "KEY=V1,V2", "Give a parameter these values. Repeatable.")

backward_option = click.option(
    "--backward", is_flag=True, help="Also take the backward pass of a model (file.py:function)."
)

selection_options = together(
    click.argument("paths", metavar="[PATH]...", nargs=-1, type=FILE),
    _names("--operators", "A,B", "Only these operators."),
    _names("--tag-filter", "TAG", "Only cases with one of these tags, or all.  [default: short]"),
    _names("--config", "FILE", "Take the cases from this YAML file. Repeatable."),
    _names("--variants", "A,B", "Only these variants."),
    set_option,
    click.option("--pytest", is_flag=True, help="Take the cases from pytest-benchmark tests."),
    click.option("-k", "--keyword", metavar="EXPRESSION", help="With --pytest, as pytest's -k."),
    click.option("--pytest-args", metavar="WORDS", help="With --pytest, further arguments for it."),
    backward_option,
    click.option("--max-cases", type=int, metavar="N", help="Refuse more.  [default: 100000]"),
)

shard_option = click.option("--shard", metavar="I/N", help="Only the Ith of N parts of the cases.")

occurrence_option = click.option(
    "--occurrence",
    metavar="WHICH",
    help="Of a case that another tool's file repeats, take the first, the last or the Nth.",
)

threads_option = click.option(
    "--threads", type=int, metavar="N", help="Threads per call.  [default: 1]"
)

timeout_option = click.option(
    "--timeout",
    type=float,
    metavar="SECONDS",
    help="Limit for one set-up or sample.  [default: 120]",
)

report_output = click.option(
    "-o",
    "--output",
    type=FILE,
    metavar="FILE",
    help="Where to save the JSON.  [default: a new file in results/]",
)

baseline_option = click.option(
    "--baseline",
    metavar="VARIANT",
    help="Give speed-ups over this variant.  [default: torch and reference]",
)

worker_options = together(
    click.option(
        "--threads", metavar="N,M", help="Threads per call. Each count is measured.  [default: 1]"
    ),
    click.option("--cold-cache", is_flag=True, help="Empty the CPU's caches before each call."),
    timeout_option,
    click.option(
        "--group-memory",
        type=float,
        metavar="MIB",
        help="Memory for the cases that a worker holds at once.  [default: 256]",
    ),
    click.option(
        "--max-memory",
        type=float,
        metavar="MIB",
        help="Stop a worker that grows past this.  [default: 80% of what is free]",
    ),
)

sampling_options = together(
    click.option("--processes", type=int, metavar="N", help="Fresh processes.  [default: 3]"),
    click.option(
        "--rounds", type=int, metavar="N", help="Samples per process.  [default: automatic]"
    ),
)


def verdict_options(threshold: str) -> Decorator:
    return together(
        click.option(
            "--threshold",
            metavar="T",
            default=threshold,
            show_default=True,
            help="The slowdown that counts, unless a config block sets its own.",
        ),
        click.option("--strict", is_flag=True, help="Exit 4 on any inconclusive or missing case."),
    )


optional_output = click.option(
    "-o", "--output", type=FILE, metavar="FILE", help="Also save the JSON here."
)

comparison_output = together(optional_output, format_option("comparison"))

side_options = together(
    click.option("--head", metavar="SIDE", help="The side to judge.  [default: the working tree]"),
    _names("--base-env", "K=V", "A variable for base's workers. Repeatable."),
    _names("--head-env", "K=V", "A variable for head's workers. Repeatable."),
)

repro_option = click.option(
    "--repro",
    type=FILE,
    metavar="DIR",
    help="Write a script and a bug report there for each slower recorded call or statement.",
)

policy_options = together(
    click.option(
        "--budget",
        type=float,
        metavar="SECONDS",
        help="Time for confirming.  [default: 75 or twice the screening's, and more for suspects]",
    ),
    click.option(
        "--memory-threshold", metavar="T", help="Also fail if memory grows by this, as in 10%."
    ),
    click.option(
        "--compile-threshold",
        metavar="T",
        help="Also fail on a new graph break or recompile, or if compiling takes this much longer.",
    ),
    click.option("--allow-skips", is_flag=True, help="Head may skip what base measured."),
    click.option(
        "--allow-different-output", is_flag=True, help="Head's output may differ from base's."
    ),
    click.option("--no-build", is_flag=True, help="Import each side's sources without building."),
)

gate_options = together(
    selection_options, worker_options, verdict_options(GATE_THRESHOLD), policy_options
)
