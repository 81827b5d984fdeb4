"""Where the `opbench` command starts. It is ready for Ctrl-C before it imports anything slow."""

import os
import signal

from .exit_codes import INTERRUPTED


def main(arguments: list[str] | None = None) -> None:
    signal.signal(signal.SIGINT, _leave)
    from . import cli

    cli.main(arguments)


def _leave(*_: object) -> None:
    """Nothing needs tidying yet, and an import might swallow an exception or wrap it."""
    os.write(2, b"interrupted\n")
    os._exit(INTERRUPTED)


if __name__ == "__main__":
    main()
