"""The names of a recorded model's calls, and what share of the model they make up."""

from collections.abc import Callable, Sequence

from ...report.model import Identified
from ...report.recorded import Recording, total_us
from .grid import counted, show_time
from .groups import by_operator


def call_names(calls: Sequence[Identified]) -> Callable[[Identified], str]:
    """Calls are ranked and not grouped, so each name has all its parameters, and its module."""
    groups = {group.operator: group for group in by_operator(calls)}
    has_variants = len({call.variant for call in calls}) > 1

    def name_of(call: Identified) -> str:
        variant = f" [{call.variant}]" if has_variants else ""
        module = f", in {call.module}" if call.module else ""
        return groups[call.operator].full_name_of(call) + variant + module

    return name_of


def coverage(recording: Recording) -> str:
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
