"""Every probe, by name. One that does not apply to the case or the platform returns None."""

from collections.abc import Callable

from ..protocol import Instrument
from .libraries import libraries
from .lines import callers, lines
from .onednn import onednn
from .operands import operands
from .operators import allocations, operators
from .subject import Subject
from .usage import flushing, usage

INSTRUMENTS: dict[Instrument, Callable[[Subject], object]] = {
    "usage": usage,
    "operators": operators,
    "libraries": libraries,
    "onednn": onednn,
    "operands": operands,
    "allocations": allocations,
    "lines": lines,
    "callers": callers,
    "flushing": flushing,
}
