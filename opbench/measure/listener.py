"""How a measurement tells its caller what is going on."""

import warnings


class Listener:
    """It is silent but for warnings. The command line overrides all of it."""

    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=2)

    def note(self, message: str) -> None:
        """Something worth seeing that is no fault, such as what a benchmark printed."""

    def begin(self, stage: str, results: int) -> None:
        """A stage starts that will measure this many results."""

    def working_on(self, subject: str, action: str = "setting up") -> None:
        """Something starts that takes no samples, and may take long."""

    def advance(self, results: float) -> None:
        """This much of the current group is done."""

    def finish_group(self, results: int) -> None:
        """The current group, of this many results, is done."""
