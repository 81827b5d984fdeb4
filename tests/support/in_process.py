"""Takes benchmark classes through a worker's steps in the test's own process, which is quick."""

from contextlib import closing

from opbench.measure.in_process import LIVE, InProcessWorker, borrowed_process
from opbench.measure.jobs import Job
from opbench.measure.listener import Listener
from opbench.measure.sampler import Sampler
from opbench.measure.settings import Settings
from opbench.suite.annotations import describe
from opbench.suite.case import Case
from opbench.suite.catalogue import Operator


def case_of(name):
    return {
        "class_key": name,
        "arguments": {},
        "direction": "forward",
        "accelerators": [],
        "is_on_cpu": True,
        "tolerances": [None],
    }


def results_of(benchmark, **options):
    """By variant."""
    settings = Settings(rounds=2, processes=1, **options)
    operator = Operator(source=LIVE, **describe(benchmark))
    jobs = [Job(Case(operator, {}, tuple(operator.variants), ()), it) for it in operator.variants]
    with borrowed_process(1), closing(InProcessWorker(benchmark, settings)) as worker:
        sampler = Sampler([[worker]], settings, settings.schedule(), Listener())
        list(sampler.measure(iter([[(job,) for job in jobs]])))
    return {job.variant: job.to_result(settings) for job in jobs}
