"""What the tabular formats share: numbers for people, and aligned columns."""

import re
from collections.abc import Collection, Sequence

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def one_line(text: str) -> str:
    """Users' text, made unable to break a row or steer the terminal."""
    return _CONTROL.sub(" ", text)


def show_time(us: float | None) -> str:
    if us is None:
        return "-"
    value, unit = (us / 1e6, "s") if us >= 1e6 else (us / 1e3, "ms") if us >= 1e3 else (us, "us")
    return f"{value:.{3 if value < 10 else 2 if value < 100 else 1}f} {unit}"


def show_bytes(count: int) -> str:
    value, unit = (count / 2**20, "MiB") if count >= 2**20 else (count / 2**10, "KiB")
    return f"{value:,.1f} {unit}"


def show_factor(factor: float | None) -> str:
    if factor is None:
        return "-"
    if factor < 0.1:
        return f"{factor:.2g}x"
    return f"{factor:,.{2 if factor < 10 else 1 if factor < 100 else 0}f}x"


def aligned(rows: Sequence[Sequence[str] | str], numeric: Collection[int]) -> str:
    """The first row is the header. A plain string is a line of its own across the columns.

    Lines are never wrapped or cut, so they survive pipes, logs and `grep`.
    """
    cells = [row for row in rows if not isinstance(row, str)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]

    def line(row: Sequence[str] | str) -> str:
        if isinstance(row, str):
            return row
        padded = (
            cell.rjust(width) if index in numeric else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        return "  ".join(padded).rstrip()

    lines = [one_line(line(row)) for row in rows]
    return "\n".join([lines[0], "-" * len(lines[0]), *lines[1:]]) + "\n"
