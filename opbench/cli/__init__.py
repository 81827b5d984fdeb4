"""The `opbench` command. Each subcommand imports what it needs when it runs, to start quickly."""

import signal
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

import click

from .. import __version__, exit_codes
from ..errors import InputError, Unfinished
from .compare import compare_command
from .console import tell
from .doctor import doctor_command
from .gate import gate_command
from .history import history_command
from .list import list_command
from .merge import merge_command
from .nightly import nightly_command
from .profile import profile_command
from .record import record_command
from .run import run_command
from .show import show_command
from .timeit import timeit_command
from .usage import unknown_flag


@click.group(
    commands=[
        run_command,
        timeit_command,
        list_command,
        show_command,
        compare_command,
        gate_command,
        nightly_command,
        history_command,
        merge_command,
        record_command,
        profile_command,
        doctor_command,
    ],
    context_settings={
        "help_option_names": ["-h", "--help"],
        "token_normalize_func": lambda token: token.replace("_", "-"),
        "max_content_width": 100,
    },
)
@click.version_option(__version__, prog_name="opbench")
def cli() -> None:
    """Check and time operators, and catch performance regressions."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, _interrupt)
    given = sys.argv[1:] if arguments is None else arguments
    code = _exit_code(given)
    # To `git bisect run`, these would mean that the commit is bad.
    is_no_verdict = code in (exit_codes.BAD_INPUT, exit_codes.UNDECIDED)
    sys.exit(exit_codes.BISECT_ABORT if is_no_verdict and "--bisect" in given else code)


def _interrupt(*_: object) -> NoReturn:
    raise KeyboardInterrupt


def _follows_an_interrupt(error: BaseException | None) -> bool:
    """An interrupted import or class definition raises an error of its own."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None


def _exit_code(arguments: Sequence[str]) -> int:
    try:
        return int(cli(arguments, prog_name="opbench", standalone_mode=False) or exit_codes.OK)
    except click.NoSuchOption as error:
        tell(f"error: {unknown_flag(error, cli)}")
    except click.ClickException as error:
        error.show()
    except InputError as error:
        tell(f"error: {error}")
    except Unfinished as error:
        tell(f"error: {error}")
        return exit_codes.UNDECIDED
    except (click.Abort, KeyboardInterrupt):
        tell("interrupted")
        return exit_codes.INTERRUPTED
    except MemoryError:
        tell("error: out of memory")
        return exit_codes.UNDECIDED
    except Exception as error:  # Python's own exit code for this, 1, would read as a regression
        if _follows_an_interrupt(error):
            tell("interrupted")
            return exit_codes.INTERRUPTED
        traceback.print_exc()
        tell("error: this is a bug in opbench")
        return exit_codes.UNDECIDED
    return exit_codes.BAD_INPUT
