"""The flags that come from operator_benchmark."""

from typing import Any

import click

from ..names import split_commas
from .options import FILE, Decorator, together

_WORDS = dict.fromkeys(["yes", "true", "t", "y", "1"], True) | dict.fromkeys(
    ["no", "false", "f", "n", "0"], False
)


class Switch(click.Option):
    """A flag that may be followed by yes or no."""


class CommandWithSwitches(click.Command):
    """Click's own optional values would swallow a PATH that follows the flag."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        switches = {flag for each in self.params if isinstance(each, Switch) for flag in each.opts}
        rest, kept = list(args), []
        while rest and rest[0] != "--":
            word = rest.pop(0)
            flag, equals, value = word.partition("=")
            if flag.replace("_", "-") not in switches:
                kept.append(word)
                continue
            if not equals:
                value = rest.pop(0) if rest and rest[0].lower() in _WORDS else "yes"
            if value.lower() not in _WORDS:
                raise click.UsageError(f"{flag} takes yes or no, not {value!r}", ctx)
            kept = [each for each in kept if each.replace("_", "-") != flag.replace("_", "-")]
            if _WORDS[value.lower()]:
                kept.append(flag)
        return super().parse_args(ctx, kept + rest)


def switch(flag: str, text: str) -> Decorator:
    return click.option(flag, cls=Switch, is_flag=True, help=text)


def _valued(flag: str, metavar: str, text: str, kind: Any = str) -> Decorator:
    return click.option(flag, type=kind, metavar=metavar, help=text)


filter_options = together(
    _valued("--operator-range", "A-C", "Only operators that start with these letters."),
    _valued("--test-name", "NAME", "Only this case, whatever its tags."),
    _valued("--device", "DEVICE", "Only cases on this device, and those that name none."),
    switch("--forward-only", "Leave out the backward cases."),
)

compiling_options = together(
    switch("--use-jit", "Time each variant through TorchScript."),
    switch("--use-compile", "Time each variant through torch.compile."),
)

mode_options = together(
    compiling_options,
    _valued("--omp-num-threads", "N", "The same as --threads.", int),
    _valued("--mkl-num-threads", "N", "The same, if neither of those is given.", int),
    _valued("--warmup-iterations", "N", "Further calls before timing.", int),
)

sampling_options = together(
    _valued("--iterations", "N", "Calls in a sample.  [default: 1 ms of them]", int),
    _valued("--num-runs", "N", "Sample N times as long, and print a time for each.", int),
    _valued("--min-time-per-test", "SECONDS", "Time each result at least this long.", float),
)


def _require_pytorch(_context: object, _option: object, frameworks: str | None) -> None:
    if frameworks is not None and "PyTorch" not in split_commas(frameworks):
        raise click.BadParameter("only PyTorch's tests can be run")


output_options = together(
    click.option("--framework", hidden=True, expose_value=False, callback=_require_pytorch),
    switch("--list-ops", "Print the selected operators, and measure nothing."),
    switch("--list-tests", "Print the selected cases, and measure nothing."),
    switch("--report-aibench", "Print the text as AIBench's observer lines."),
    switch("--peak-memory", "Add peak memory and bandwidth to the text."),
    _valued("--output-json", "FILE", "Also write operator_benchmark's JSON.", FILE),
    _valued("--output-csv", "FILE", "Also add rows to operator_benchmark's CSV.", FILE),
    _valued("--output-json-for-dashboard", "FILE", "Also write PyTorch's dashboard JSON.", FILE),
    _valued("--benchmark-name", "NAME", "The benchmark's name on that dashboard."),
)
