"""`opbench.timeit`: live callables as a source of one case."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..measure.environment import add_provenance, describe_machine
from ..measure.in_process import LIVE, Checking, InProcessWorker, borrowed_process, lent_callables
from ..measure.jobs import Job
from ..measure.listener import Listener
from ..measure.sampler import Sampler, Slot
from ..measure.settings import Settings
from ..report.model import Report
from ..suite.annotations import describe
from ..suite.benchmark import Benchmark
from ..suite.case import Case, given_tolerance
from ..suite.catalogue import Operator
from .timeit_options import OPERATOR, distinct_names

Function = Callable[..., object]

_LEAST_SECONDS = 0.6
_REMEDY = "To accept it, pass rtol= and atol=, or check=False"
_NOTE = (
    "measured in this one process. Another can differ by several percent, so confirm a difference "
    "under 10% with `opbench timeit` or opbench.run, which use fresh ones"
)


def timeit(
    callables: Function | Mapping[Any, Function] | Sequence[Function],
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    check: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    threads: int = 1,
) -> Report:
    """Times one callable, or several in turns, in this process. Each is called with `args`.

    The first is the baseline, and the others must give its output. A mapping's keys name them.
    """
    functions, settings = _by_name(callables), Settings(threads=threads, processes=1)
    if not isinstance(args, tuple | list):
        raise TypeError(f"args must be a tuple, not a {type(args).__name__}; write args=(x,)")
    checking = Checking(given_tolerance(rtol, atol), _REMEDY) if check else None
    with (
        borrowed_process(threads),
        lent_callables(OPERATOR, functions, args, kwargs or {}, checking) as benchmark,
    ):
        return _measured(benchmark, settings)


def _by_name(callables: object) -> dict[str, Function]:
    if isinstance(callables, Mapping) and not callable(callables):
        names, functions = list(map(str, callables)), list(callables.values())
    else:
        functions = list(callables) if isinstance(callables, list | tuple) else [callables]
        names = [getattr(it, "__name__", type(it).__name__).strip("<>") for it in functions]
    if not functions:
        raise InputError("there is nothing to time")
    for function in functions:
        if not callable(function):
            kind = type(function).__name__
            raise TypeError(f"opbench.timeit takes callables, such as lambda: f(x), not a {kind}")
    return dict(zip(distinct_names(names), functions, strict=True))


def _measured(benchmark: type[Benchmark], settings: Settings) -> Report:
    operator = Operator(source=LIVE, **describe(benchmark))
    case = Case(operator, {}, tuple(operator.variants), tags=())
    # Setting up again would not move the inputs in memory, which is all that it is for.
    schedule = replace(settings.schedule(), shortest_group=_LEAST_SECONDS, share_for_set_ups=0)
    jobs = [Job(case, name) for name in case.variants]
    slots: list[Slot] = [(job,) for job in jobs]
    with closing(InProcessWorker(benchmark, settings)) as worker:
        list(
            Sampler([[worker]], settings, schedule, Listener()).measure(
                iter([slots]), with_peaks=True
            )
        )
        add_provenance(environment := describe_machine(settings), worker)
    return Report(
        environment=environment,
        baseline=case.variants[0] if len(jobs) > 1 else None,
        notes=[_NOTE],
        results=[job.to_result(settings) for job in jobs],
    )
