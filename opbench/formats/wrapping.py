"""Breaks sentences and commands into lines that fit a terminal."""

import re

from rich.cells import cell_len, chop_cells

from .views.grid import one_line

# A number stays with its unit.
_WORD = re.compile(r" *\S+(?:(?<=[\dx%]) (?:slower|faster|[num]?s|[KMG]iB)\b\S*)?")
_SHELL_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|\\.|\S)+""", re.DOTALL)


def width_of(text: str) -> int:
    """The columns that it takes on a screen, where a Chinese character takes two."""
    return len(text) if text.isascii() else cell_len(text)


def wrapped(text: str, width: int, first: str = "", later: str = "") -> list[str]:
    """The first line starts with `first`, and the others with `later`."""
    text = one_line(text)
    if len(first) + width_of(text) <= width:
        return [first + text]
    lines, room = [first], max(width - max(len(first), len(later)), 2)
    for word in _WORD.findall(text):
        if width_of(lines[-1] + word) <= width:
            lines[-1] += word
            continue
        pieces = chop_cells(word.lstrip(), room)
        if not lines[-1].strip():
            lines[-1] += pieces.pop(0)
        lines += [later + piece for piece in pieces]
    return lines


def command_lines(command: str) -> list[str]:
    """A quoted statement may span lines, and must keep them."""
    return ["\t".join(map(one_line, line.split("\t"))) for line in command.split("\n")]


def wrapped_command(command: str, width: int, indent: str) -> list[str]:
    """A shell reads it as the same command. No word is broken, so that a name can be copied."""
    parts: list[str] = []
    for word in _SHELL_WORD.findall(command):
        is_value = parts and re.fullmatch(r"--[\w-]+", parts[-1]) and not word.startswith("-")
        if is_value and width_of(f"{indent}  {parts[-1]} {word} \\") <= width:
            parts[-1] += f" {word}"
        else:
            parts.append(word)
    lines = [indent + part for part in parts[:1]]
    for part in parts[1:]:
        if width_of(f"{lines[-1]} {part} \\") <= width:
            lines[-1] += f" {part}"
        else:
            lines[-1] += " \\"
            lines.append(f"{indent}  {part}")
    return command_lines("\n".join(lines))
