"""The classes of each kind of source. Most need torch, so each is imported only when it is used."""

from collections.abc import Callable
from pathlib import Path

from ...suite.benchmark import Benchmark
from ...suite.catalogue import Source
from ...suite.registry import registered
from .files import classes_in, received_class
from .statements import statements_class

Classes = list[type[Benchmark]]


def bundled_configs() -> str:
    """Inside an installed package, or beside it in a checkout."""
    import opbench.benchmarks as benchmarks

    package = Path(benchmarks.__file__).parents[1]
    return str((package if (package / "configs").is_dir() else package.parent) / "configs")


def _bundled(_: Source) -> Classes:
    import opbench.benchmarks as benchmarks

    return [each for each in registered if each.__module__.startswith(benchmarks.__name__)]


def _model(source: Source) -> Classes:
    from .models import model_class

    return [model_class(source)]


def _replay(_: Source) -> Classes:
    from ...recording.replay import RecordedCall

    return [RecordedCall]


def _profile(_: Source) -> Classes:
    from ...profiled_models.benchmark import Model

    return [Model]


# pytest is not here, since it takes the process over: see `pytests`.
LOADERS: dict[str, Callable[[Source], Classes]] = {
    "bundled": _bundled,
    "file": lambda source: classes_in(source.path),
    "class": lambda source: [received_class(Path(source.path))],
    "statements": lambda source: [statements_class(source.path)],
    "model": _model,
    "replay": _replay,
    "profile": _profile,
}
