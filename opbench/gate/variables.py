"""The environment variables that --base-env and --head-env give to one side's workers."""

import re
import shlex
from collections.abc import Sequence

from ..errors import InputError
from ..worker.protocol import THREAD_VARIABLES

Variables = dict[str, str]

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_THREAD_COUNT = re.compile(r"[1-9][0-9]{0,2}(,[0-9]+)*")  # OpenMP takes one for each nested level.
_SECRET_NAME = re.compile(
    r"(TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|PWD|KEY|CREDENTIAL|AUTH(ORIZATION)?|COOKIE|DSN)S?(_|$)",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(r"://[^/\s]*@|://\S*\?|(password|token|secret)=", re.IGNORECASE)
_SWITCH_OR_COUNT = re.compile(r"\d{0,3}|true|false|yes|no|on|off", re.IGNORECASE)


def parse_variables(assignments: Sequence[str], flag: str) -> Variables:
    """As in a shell, the last value for a name wins."""
    variables = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not (equals and _NAME.fullmatch(name)):
            raise InputError(f"{flag} takes NAME=VALUE, such as OMP_NUM_THREADS=2, not {name!r}")
        if name in THREAD_VARIABLES and not _THREAD_COUNT.fullmatch(value):
            raise InputError(f"{flag} {name} must be from 1 to 999 threads, not {value!r}")
        variables[name] = value
    return variables


def without_secrets(variables: Variables) -> Variables:
    """Reports are posted on pull requests, so this is all that they may hold."""
    return {name: "***" if _is_secret(name, value) else value for name, value in variables.items()}


def labelled(label: str, variables: Variables) -> str:
    shown = " ".join(f"{name}={value}" for name, value in without_secrets(variables).items())
    return f"{label} with {shown}" if shown else label


def as_shell_words(variables: Variables, side: str) -> list[str]:
    """A secret is read from the shell's BASE_NAME or HEAD_NAME, which must then be set."""
    return [
        f'--{side}-env {name}="${{{side.upper()}_{name}:?}}"'
        if _is_secret(name, value)
        else shlex.join([f"--{side}-env", f"{name}={value}"])
        for name, value in variables.items()
    ]


def _is_secret(name: str, value: str) -> bool:
    is_suspect = _SECRET_NAME.search(name) or _SECRET_VALUE.search(value)
    return bool(is_suspect) and not _SWITCH_OR_COUNT.fullmatch(value)
