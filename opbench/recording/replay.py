"""One recorded call as a Benchmark, so that the usual sampler times it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..suite.benchmark import Benchmark, Skip, Timed, variant
from ..suite.recorded.values_file import Array, Place, read_array
from ..suite.registry import register
from ..worker.adapting import attribute_for
from ..worker.gradients import tensors_in
from .rebuilding import Rebuilt
from .settings import apply_settings
from .traits import named_arguments

if TYPE_CHECKING:
    from ..suite.recorded.layout import Call


@register
class RecordedCall(Benchmark):
    __slots__ = ("_rebuilt",)  # It is not one of the inputs, which are the other attributes.

    def setup(
        self, call: "Call", values_file: str, places: dict[str, Any], trusted_files: Any
    ) -> None:
        def read(key: str) -> Array:
            return read_array(Path(values_file), Place(*places[key]))

        try:
            if "invocation" not in call:
                raise Skip(f"it cannot be replayed: {call['obstacle']}")
            apply_settings(call["invocation"]["settings"])
            self._rebuilt = it = Rebuilt(call["operator"], call["invocation"], read, trusted_files)
        except Skip as reason:
            raise Skip(f"{reason} ({call['share']:.1%} of the recorded calls' time)") from None
        for argument, value in named_arguments(it.operator, it.args, it.kwargs):
            if any(True for _ in tensors_in(value)):
                vars(self)[attribute_for(argument.name)] = value

    @variant(name="torch")
    def replayed(self) -> Timed:
        return self._rebuilt.timed()
