"""What to say about a flag that a command does not take."""

import click

from ..errors import nearest, unknown

# People expect these flags, although no command has them.
_INSTEAD = {
    "--python": "opbench runs on the Python that it is installed in; to compare two others, "
    "use `opbench gate --base python:PATH --head python:PATH`",
}


def unknown_flag(error: click.NoSuchOption, group: click.Group) -> str:
    flag = error.option_name.replace("_", "-")
    own = _flags_of(error.ctx.command) if error.ctx else []
    others = [name for name, command in group.commands.items() if flag in _flags_of(command)]
    message = f"unknown flag {error.option_name[:80]!r}"
    if flag in _INSTEAD:
        return f"{message}; {_INSTEAD[flag]}"
    if others:
        return f"{message}; it is for `opbench {'`, `'.join(others)}`"
    if nearest(flag, own):
        return unknown("flag", error.option_name, own)
    return f"{message}; --help lists the flags"


def _flags_of(command: click.Command) -> list[str]:
    flags = (flag for option in command.params for flag in option.opts)
    return [flag for flag in (*flags, "--help") if flag.startswith("--")]
