"""Sends benchmark classes to the workers, which cannot import a notebook or a running script."""

import inspect
import os
import pickle
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType

from ..errors import InputError
from ..janitor import scratch_folder
from ..suite.benchmark import Benchmark, variants_of
from ..suite.sources import SENT_CLASS

Source = str | os.PathLike[str] | type[Benchmark]


@contextmanager
def as_paths(sources: Iterable[Source]) -> Iterator[list[str | os.PathLike[str]]]:
    with ExitStack() as stack:

        def path_of(source: Source) -> str | os.PathLike[str]:
            if isinstance(source, str | os.PathLike):
                return source
            _require_a_benchmark(source)
            folder = stack.enter_context(scratch_folder())
            file = Path(folder, source.__name__ + SENT_CLASS)
            file.write_bytes(pickle.dumps(list(map(os.path.abspath, sys.path))) + _pickled(source))
            return file

        yield list(map(path_of, dict.fromkeys(sources)))


def _require_a_benchmark(source: object) -> None:
    if not (isinstance(source, type) and issubclass(source, Benchmark)):
        hint = "; to time a function, use opbench.timeit" if callable(source) else ""
        raise TypeError(f"opbench.run takes paths and Benchmark classes, not {source!r:.80}{hint}")
    if not variants_of(source):
        raise TypeError(f"{source.__name__} has no method marked @opbench.variant")


def _pickled(benchmark: type[Benchmark]) -> bytes:
    import cloudpickle

    module = sys.modules.get(benchmark.__module__)
    file = getattr(module, "__file__", None)
    home = os.path.realpath(file) if file and os.path.isfile(file) else None
    with ExitStack() as stack:
        if module and not _can_be_imported(module):
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return bytes(cloudpickle.dumps((benchmark, _names_in_annotations(benchmark), home)))
        except Exception as error:
            raise InputError(
                f"cannot send {benchmark.__name__} to the workers: {error}. "
                "Make that object in setup, or put the class in a file and give its path"
            ) from None


def _can_be_imported(module: ModuleType) -> bool:
    """Test runners, for one, load modules from files that a new process would not find."""
    top = module.__name__.partition(".")[0]
    return any(finder.find_spec(top, None) for finder in sys.meta_path)


def _names_in_annotations(benchmark: type[Benchmark]) -> dict[str, object]:
    """Only the names that its code uses travel with a function, and these may be just text."""
    setup = inspect.unwrap(benchmark.setup)
    texts = (each for each in setup.__annotations__.values() if isinstance(each, str))
    names = re.findall(r"(?<![.\w])\w+", " ".join(texts))
    return {name: setup.__globals__[name] for name in names if name in setup.__globals__}
