"""`opbench record`."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .. import exit_codes
from ..errors import InputError
from . import options
from .console import emit, tell

if TYPE_CHECKING:
    from ..suite.recorded.layout import Call, Recording


@click.command("record", short_help="Turn a model's operator calls into a suite.")
@click.argument("model", type=options.FILE)
@click.option(
    "-o",
    "--output",
    "folder",
    type=options.FILE,
    metavar="DIR",
    required=True,
    help="Where to save the suite.",
)
@options.backward_option
@click.option("--all-values", is_flag=True, help="Keep every real value, and not only a sample.")
@options.threads_option
@options.timeout_option
@options.sampling_options
def record_command(
    model: Path, folder: Path, backward: bool, all_values: bool, **given: Any
) -> int:
    """Turn the operator calls that MODEL makes into a suite, for run and gate.

    MODEL is file.py:function, and the function returns a module and its inputs.
    """
    from ..measure.options import split_options
    from ..runner.record import record_suite
    from ..suite.recorded.paths import model_in
    from .progress import ConsoleListener

    if not (chosen := model_in(model)):
        raise InputError(f"{model}: name the function that makes the model, as file.py:function")
    _, settings = split_options((), given)
    with ConsoleListener() as listener:
        recording = record_suite(chosen, folder, backward, all_values, settings, listener)
    emit("".join(f"{line}\n" for line in _summary(recording, folder, chosen.file)))
    some = "the model's" if all_values else "parts of the model's"
    tell(f"saved {folder}; before you share it, note that it holds {some} data and weights")
    return exit_codes.OK


def _summary(recording: "Recording", folder: Path, model_file: Path) -> Iterator[str]:
    from ..formats.views.grid import show_bytes, show_time
    from ..suite.recorded import CALLS_FILE, TORCHS_NAMESPACES, VALUES_SUFFIX

    calls, file = recording["calls"], folder / CALLS_FILE
    size = sum(each.stat().st_size for each in (file, file.with_suffix(VALUES_SUFFIX)))
    taking = f", which take {show_time(us)}" if (us := recording["model_us"]) else ""
    yield (
        f"{recording['model']} makes {sum(call['count'] for call in calls):,} calls{taking}. "
        f"The suite has the {len(calls):,} distinct ones, in {show_bytes(size)}."
    )
    left_out: defaultdict[tuple[str, str], list[Call]] = defaultdict(list)
    for call in calls:
        if "obstacle" in call:
            left_out[call["operator"], call["obstacle"]].append(call)
    for (operator, obstacle), own in left_out.items():
        share = sum(call["share"] for call in own)
        yield f"{operator} cannot be replayed ({share:.1%} of the calls' time): {obstacle}"
    namespaces = {call["operator"].partition(".")[0] for call in calls if "invocation" in call}
    custom = [str(model_file)] if namespaces - set(TORCHS_NAMESPACES) else []
    why = ", with the file that registers its custom operators" if custom else ""
    yield f"To time them{why}: {shlex.join(['opbench', 'run', str(folder), *custom])}"
