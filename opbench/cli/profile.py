"""`opbench profile`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..atomic import results_target, writable_target, write_text
from ..errors import InputError
from ..profiled_models import BUNDLED_MODELS, VARIANTS, Outline
from . import options
from .console import emit, tell
from .run import exit_code_of, new_report_path

if TYPE_CHECKING:
    from ..profiling.source import Source


@click.command(
    "profile",
    short_help="Profile a model, on torch's operators and on ours.",
    help="Profile MODEL, on torch's operators and on ours.\n\n"
    f"MODEL is {', '.join(BUNDLED_MODELS)}, or file.py:function returning a module and its inputs.",
)
@click.argument("model")
@click.option(
    "--variants",
    metavar="A,B",
    default="torch",
    show_default=True,
    help=f"Of {', '.join(VARIANTS)}.",
)
@click.option(
    "--emit-config",
    type=options.FILE,
    metavar="FILE",
    help="Write its shapes as cases of the bundled benchmarks. `record` takes every call.",
)
@click.option("--engine", metavar="NAME", help="Torch's quantized engine.")
@click.option("--weights", metavar="SOURCE", help="ResNet-18's: a Hugging Face model or a file.")
@click.option("--images", type=options.FILE, metavar="DIR", help="To calibrate ResNet-18 on.")
@options.threads_option
@options.timeout_option
@options.sampling_options
@options.report_output
@options.format_option("profile")
def profile_command(
    model: str,
    variants: str,
    emit_config: Path | None,
    engine: str | None,
    weights: str | None,
    images: Path | None,
    output: Path | None,
    format_name: str,
    **given: Any,
) -> int:
    from ..formats.writers import render
    from ..measure.codebase import Codebase
    from ..measure.options import split_options
    from ..measure.sampler import crews_for
    from ..profiling.profiling import Profiling, parse_variants
    from ..profiling.source import parse_source
    from ..report.model import FAILURES
    from .progress import ConsoleListener

    source, names = parse_source(model, engine, weights, images), parse_variants(variants)
    _, settings = split_options((), given)
    output = output or new_report_path()
    files = [path for path in (output, emit_config) if path and str(path) != os.devnull]
    targets = [*map(writable_target, files), Path(source.file)]
    if len(set(targets)) < len(targets):
        raise InputError("the model, -o and --emit-config each need a file of their own")
    if output in files:
        results_target(output)
    with (
        ConsoleListener() as listener,
        crews_for([Codebase()], settings, settings.processes) as (crew,),
    ):
        profiling = Profiling(crew, source, settings, listener)
        if emit_config:
            for line in _write_config(emit_config, model, source, profiling.outline):
                listener.note(line)
        profile = profiling.measure(names)
    try:
        if output in files:
            write_text(output, render(profile, "json"))
    finally:
        emit(render(profile, format_name))
    for each in profile.results:
        if each.status in FAILURES:
            tell(f"{each.status}: {each.name} [{each.variant}]: {each.reason}")
    for note in profile.notes:
        tell(f"warning: {note}")
    if output in files:
        tell(f"saved {output}")
    return exit_code_of(profile)


def _write_config(path: Path, model: str, source: "Source", outline: Outline) -> list[str]:
    """Returns what to tell the user."""
    from ..profiling.emitting import config_text, is_as_written, shortfall

    if outline["suite"]:
        text = config_text(source.name, outline)
        if path.is_file() and not is_as_written(path.read_text(errors="replace"), text):
            raise InputError(f"will not replace {path}, which is not as --emit-config left it")
        write_text(path, text)
        return [f"saved {path}", *shortfall(model, outline)]
    why = shortfall(model, outline) or ["no call was seen; TorchScript hides them"]
    return [f"warning: {path} was not written", *why]
