"""operator_benchmark's text output, as people paste and save it.

Each of its lines is known by its label, whatever a quote, a CI log or a lost `#` left before that.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...errors import InputError
from ...report.model import Mode
from .imported import Entry, Found, is_gradient_name, microseconds, mode_called, params_in
from .numbers import decimal_marks, read_number

_LONGEST_LINE = 10_000
_MOST_NOTES = 5

_COLOUR = re.compile(r"(?:\x1b|\u241b|\ufffd|\^\[|\\e|\\033|\\x1b)\[[0-9;?]{0,30}[A-Za-z]|\x1b\(B")
_LABEL = re.compile(r"Execution Time|Benchmarking|Name|Input|Mode|Tag|Peak Memory|Observer \{")
_LINE_END = re.compile("\n")
_MARKDOWN = re.compile(r"\\(?=[_#*\[\]().<>-])|\*\*|`|<br ?/?>|</?(?:pre|code|p)>|[\u200b\ufeff]")
_QUOTED = re.compile(r"""^(["'])(.*)\1,?$""")
_TIME = re.compile(
    r"(?:Run: ?(?P<run>\d+), ?)?(?P<direction>Forward|Backward) Execution Time ?"
    r"\((?P<unit>[^)]{0,9})\) ?: ?(?P<value>(?:\d{1,3}(?: \d{3})+(?=[.,]))?[^\s\"|]*)"
)
_OPERATOR = re.compile(r"Benchmarking (PyTorch|Caffe2) ?: ?(.+)")
_FIELD = re.compile(
    r"(?P<word>[A-Za-z]{2} )?(?<![A-Za-z_])(Name|Input|Mode|Tag|Peak Memory \(KB\)) ?: ?(.*)"
)
_OBSERVER = re.compile(r"(?:PyTorch|Caffe2)Observer (\{.*\})")
_OBSERVED_NAME = re.compile(r"(?:(?:PyTorch|Caffe2)_)?(.+?)(?:_(Eager|JIT|Compile))?")


@dataclass
class _Block:
    """The lines since the last time."""

    line: int = 0  # of its "Benchmarking" line, if it has one
    operator: str | None = None
    variant: str = "torch"
    mode: Mode = "eager"
    name: str | None = None
    inputs: list[str] = field(default_factory=list)
    entry: Entry | None = None
    last_run: int | None = None


def recognizes(text: str) -> bool:
    return any(
        map(text.__contains__, ("Execution Time (", "Execution\xa0Time", "Observer {"))
    ) and any(_TIME.search(line) or _OBSERVER.search(line) for _, line in _lines(text))


def read(text: str) -> Found:
    lines = list(_lines(text))
    values = [time["value"] for _, line in lines if (time := _TIME.search(line))]
    if _is_cut_short(text, values):
        raise InputError(f"line {lines[-1][0]}: the log is cut short inside this time")
    reader = _Reader(set(values))
    for number, line in lines:
        reader.take(number, line)
    return reader.finish()


def _is_cut_short(text: str, values: list[str]) -> bool:
    """The file ends in a number that lacks the three decimals of all the others."""
    is_whole = [bool(re.search(r"[.,]\d{3}", value)) for value in values]
    return (
        len(values) > 1
        and all(is_whole[:-1])
        and not is_whole[-1]
        and text.endswith(f": {values[-1]}")
    )


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Only those that may matter, so that a log of mostly noise is quick."""
    # The zero bytes are what is left of UTF-16 that was appended to a UTF-8 file.
    text = text.replace("\0", "").replace("\r\n", "\n").replace("\xa0", " ")
    text = _COLOUR.sub("", text if "\n" in text.strip() else text.replace("\r", "\n"))
    number, counted, position = 1, 0, 0
    while label := _LABEL.search(text, position):
        start = max(text.rfind("\n", position, label.start()) + 1, position)
        end = _LINE_END.search(text, label.end())
        position = end.start() if end else len(text)
        number, counted = number + text.count("\n", counted, start), start
        start = max(start, label.start() - _LONGEST_LINE)
        # A progress bar leaves several lines' worth between carriage returns.
        for line in text[start : min(position, label.start() + _LONGEST_LINE)].split("\r"):
            yield number, _QUOTED.sub(r"\2", " ".join(_MARKDOWN.sub("", line).split()))


class _Reader:
    def __init__(self, numbers: set[str]) -> None:
        self._found, self._block = Found("operator_benchmark log"), _Block()
        self._marks = decimal_marks(numbers)
        self._nameless: list[int] = []
        self._timeless: list[int] = []
        self._overridden: list[int] = []
        self._directionless: list[int] = []

    def take(self, number: int, line: str) -> None:
        if time := _TIME.search(line):
            self._take_time(number, time)
        elif observed := _OBSERVER.search(line):
            self._take_observation(number, observed[1])
        elif operator := _OPERATOR.search(line):
            self._close()
            variant = "torch" if operator[1] == "PyTorch" else "caffe2"
            self._block = _Block(number, operator[2], variant)
        elif labelled := _FIELD.search(line):
            label, value = labelled[2], labelled[3]
            # After a word it may be a log's prefix, as in "INFO Name:", or "Model Name:".
            if not (labelled["word"] and label == "Name") or self._starts_as_operator(value):
                self._take_field(number, label, value)

    def finish(self) -> Found:
        self._close()
        if self._nameless and not self._found.entries:
            raise InputError(
                f"its times have no names (line {self._nameless[0]} and on), so they cannot be "
                'matched to cases; keep the "# Name:" lines'
            )
        for lines, what in (
            (self._nameless, "a time with no name was left out"),
            (self._overridden, "this name follows one that has no time, and got the next time"),
            (self._directionless, "an observer's line has no direction, and was taken as forward"),
            (self._timeless, "a case has no time, so the run failed or the log is cut short"),
        ):
            if lines:
                shown = ", ".join(map(str, lines[:_MOST_NOTES]))
                shown += ", ..." if len(lines) > _MOST_NOTES else ""
                self._found.notes.append(f"line {shown}: {what}")
        self._found.complete = not self._timeless
        return self._found

    def _close(self) -> None:
        if self._block.line and not self._block.entry:
            self._timeless.append(self._block.line)

    def _take_field(self, number: int, label: str, value: str) -> None:
        if label == "Tag":
            self._found.tag = self._found.tag or value
        elif label.startswith("Peak"):
            if self._block.entry and re.fullmatch(r"[0-9]+\.?[0-9]*", value):
                self._block.entry.peak_kb = float(value)
        elif label == "Mode":
            if value.lower() in ("eager", "jit", "compile"):
                self._open_block().mode = mode_called(value, f"line {number}")
        elif label == "Name":
            if value and " " not in value:
                self._take_name(number, value)
        elif self._block.name and not self._block.entry:
            self._block.inputs.append(value)

    def _open_block(self) -> _Block:
        """A filtered log may have no "Benchmarking" lines to start its blocks."""
        if self._block.entry:
            self._block = _Block()
        return self._block

    def _starts_as_operator(self, name: str) -> bool:
        operator = self._block.operator
        return bool(
            operator and not self._block.entry and name.startswith("".join(operator.split()))
        )

    def _take_name(self, number: int, name: str) -> None:
        """Other programs print "Name:" too. Theirs start with the operator's, or hold a `_`."""
        block = self._block
        if block.entry or not block.name:
            is_case_name = "_" in name or not block.entry
        elif block.operator:
            is_case_name = self._starts_as_operator(name)
        else:
            is_case_name = "_" in name
            self._overridden += [number] if is_case_name and "_" in block.name else []
        if is_case_name:
            block = self._open_block()
            block.name = name

    def _take_time(self, number: int, time: re.Match[str]) -> None:
        block, where = self._block, f"line {number}"
        run = None if time["run"] is None else int(time["run"][:9])
        value = read_number(time["value"], self._marks, ".", where)
        us = microseconds(value, time["unit"], where)
        is_next_run = run is not None and block.last_run is not None and run > block.last_run
        if block.entry and is_next_run:
            block.entry.us.append(us)
        elif block.name:  # a second time under one name is another run of it, to be chosen from
            block.entry = Entry(where, block.name, [us], block.operator, variant=block.variant)
            block.entry.mode = block.mode
            block.entry.direction = "forward" if time["direction"] == "Forward" else "backward"
            candidates = [params_in(text) for text in block.inputs]
            block.entry.params = max(candidates, key=lambda it: _fit(it, block), default={})
            self._found.entries.append(block.entry)
        else:
            self._nameless.append(number)
            block.line = 0
        block.last_run = run

    def _take_observation(self, number: int, text: str) -> None:
        block, where = self._block, f"line {number}"
        try:
            fields = json.loads(text)
            if fields["metric"] != "latency":
                return
            value, unit = float(fields["value"]), str(fields["unit"])
            name, mode = _OBSERVED_NAME.fullmatch(fields["type"]).groups()  # type: ignore[union-attr]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError):
            raise InputError(f"{where}: the observer's JSON is damaged") from None
        if not block.entry or block.entry.name != name:
            block.entry = Entry(where, name, [], None if block.entry else block.operator)
            block.entry.variant, block.entry.mode = (
                block.variant,
                mode_called(mode or "eager", where),
            )
            block.entry.direction = "backward" if is_gradient_name(name) else "forward"
            self._directionless += [number] if block.entry.direction == "forward" else []
            self._found.entries.append(block.entry)
        block.entry.us.append(microseconds(value, unit, where))


def _fit(params: dict[str, object], block: _Block) -> int:
    return sum(key in (block.name or "") or key == "device" for key in params)
