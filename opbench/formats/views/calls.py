"""The names of a recorded model's calls, and what share of the model they make up."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from ...report.model import Identified
from ...report.recorded import ModelCalls, total_us
from .blocks import Column, Line
from .grid import counted, show_number, show_time
from .groups import by_operator

CALL_COLUMNS = [
    Column("call"),
    Column("arguments", is_detail=True),
    Column("module", is_detail=True),
    Column("count", True),
]
CALL_KEYS = 3
_SELF_EXPLAINING = ("tensors", "scalars")


def module_of(call: Identified) -> str:
    """The layers of a Sequential have only a number for a name: "2.conv" reads "model[2].conv"."""
    return re.sub(r"^\d+(?=\.|$)", r"model[\g<0>]", call.module or "")


def call_lines(calls: Sequence[Identified]) -> Callable[[Identified], Line]:
    """Returns a function that starts the line of any of them, with the cells of CALL_COLUMNS.

    Calls are ranked and not grouped, so each line has all its parameters.
    """
    groups = {group.operator: group for group in by_operator(calls)}
    has_variants = len({call.variant for call in calls}) > 1

    def arguments_of(call: Identified, with_id: bool) -> str:
        parts = [
            value if name in _SELF_EXPLAINING else f"{name}={value}"
            for name, value in groups[call.operator].parameters_of(call).items()
            if with_id or name != "id"
        ]
        return "; ".join([*parts, f"variant={call.variant}"] if has_variants else parts)

    lookalikes = Counter((call.operator, arguments_of(call, with_id=False)) for call in calls)

    def line_of(call: Identified) -> Line:
        arguments = arguments_of(call, lookalikes[call.operator, arguments_of(call, False)] > 1)
        module = module_of(call)
        details = "; ".join(filter(None, [arguments, module and f"in {module}"]))
        cells = [call.operator, arguments, module, show_number(call.count)]
        name = ": ".join(filter(None, [call.operator, details]))
        return Line(cells, case=name, details=details, item=call)

    return line_of


def call_names(calls: Sequence[Identified]) -> Callable[[Identified], str]:
    line_of = call_lines(calls)
    return lambda call: line_of(call).case


def coverage(recording: ModelCalls) -> str:
    """A sentence on how much of the model's time the calls account for."""
    times = [us for us in map(total_us, recording.calls) if us is not None]
    if not times:
        return "No call was timed."
    text = f"The times of {counted(len(times), 'distinct call')} add up to {show_time(sum(times))}"
    if (share := recording.share_of(sum(times))) is not None:
        text += f", which is {share:.0%} of the whole model's {show_time(recording.whole_us)}"
        text += "" if recording.whole else " when it was recorded, perhaps on another machine"
    untimed = [call.operator for call in recording.calls if total_us(call) is None]
    if untimed:
        names = ", ".join(dict.fromkeys(untimed))
        text += f". That leaves out {counted(len(untimed), 'call')} without a time: {names}"
    return text + "."
