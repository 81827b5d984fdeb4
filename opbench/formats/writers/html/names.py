"""Gives a row one name for the findings, the filter and the charts."""

from collections.abc import Sequence

from ....report.model import Identified
from ....report.recorded import is_call
from ...views.calls import call_names
from ...views.groups import short_names


class Names:
    def __init__(self, items: Sequence[Identified]) -> None:
        self._of_call = call_names(list(filter(is_call, items)))
        self._of_other = short_names(item for item in items if not is_call(item))

    def of_case(self, item: Identified) -> str:
        return self._of_call(item) if is_call(item) else self._of_other(item)

    def of_row(self, item: Identified) -> str:
        return self.of_case(item) + ("" if is_call(item) else f" [{item.variant}]")
