"""One untimed call of a Timed."""

import io
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Coroutine, Iterator
from contextlib import contextmanager, nullcontext

from ..suite.benchmark import Timed
from .arrays import objects_in


@contextmanager
def ready_to_call(timed: Timed) -> Iterator[None]:
    """Enters the context and resets, as is done before every timed call."""
    with (timed.context or nullcontext)():
        if timed.reset:
            timed.reset()
        yield


def output_of(timed: Timed, returned: object) -> object:
    """What is checked of a call that returned this. Ask while still in the context."""
    return timed.result() if timed.result else returned


def refuse_lazy(returned: object) -> None:
    values = list(objects_in(returned))
    one_of_each = {type(value): value for value in values}
    # pint and xarray wrap Dask's arrays and NumPy's in one type, so each of theirs is asked.
    wrappers = {kind for kind in one_of_each if hasattr(kind, "__dask_graph__")}
    for value in (*one_of_each.values(), *(it for it in values if type(it) in wrappers)):
        if _is_lazy(value):
            if isinstance(value, Coroutine):
                value.close()  # Otherwise Python warns that it was never awaited.
            raise TypeError(
                f"the call returned a {type(value).__name__}, whose work would not be timed; "
                "finish it inside the call, for instance with list(), asyncio.run() or .result()"
            )


def _is_lazy(value: object) -> bool:
    if isinstance(value, Iterator | AsyncIterator | Awaitable):
        return not isinstance(value, io.IOBase)
    if isinstance(value, threading.Thread):
        return True
    futures = (
        ("concurrent.futures", "Future"),
        ("torch._C", "Future"),
        ("multiprocessing.pool", "AsyncResult"),
        ("polars", "LazyFrame"),
    )
    kinds = tuple(getattr(sys.modules.get(module), name, ()) for module, name in futures)
    graph_of = getattr(type(value), "__dask_graph__", None)
    return isinstance(value, kinds) or (graph_of is not None and graph_of(value) is not None)


def call_once(timed: Timed) -> object:
    with ready_to_call(timed):
        return output_of(timed, timed.call())


def call_repeatedly(timed: Timed, calls: int) -> None:
    for _ in range(calls):
        with ready_to_call(timed):
            timed.call()
