import gc
from contextlib import contextmanager

import pytest

from opbench import Timed
from opbench.measure.schedule import Schedule, takes_part
from opbench.worker import counters, timing


class FakeClock:
    now = 0

    def __call__(self):
        return self.now

    def spend(self, us):
        self.now += round(us * 1000)


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(timing, "waited_ns", lambda: 0)
    return FakeClock()


def test_context_reset_and_lead_in_are_not_timed(clock):
    @contextmanager
    def context():
        clock.spend(500)
        yield
        clock.spend(500)

    costs = iter([30, 10, 10, 10, 10])
    timed = Timed(lambda: clock.spend(next(costs)), context, reset=lambda: clock.spend(77))
    sample = timing.Timer(timed, clock).sample(4, lead_in=True)
    assert (sample["us"], sample["every_call_us"]) == (10, 14)


def test_time_spent_waiting_for_a_cpu_leaves_only_the_mean(clock, monkeypatch):
    monkeypatch.setattr(timing, "waited_ns", iter([0, 8000]).__next__)
    sample = timing.Timer(Timed(lambda: clock.spend(10)), clock).sample(4, False)
    assert (sample["us"], sample["every_call_us"]) == (10, 8)


def test_a_counter_becomes_a_figure_for_one_call(clock, monkeypatch):
    monkeypatch.setitem(counters.COUNTERS, "ticks", clock)
    sample = timing.Timer(Timed(lambda: clock.spend(10)), clock).sample(4, True)
    assert sample["metrics"]["ticks"] == 10_000


def test_the_collector_is_off_only_during_a_sample():
    seen = []
    timing.Timer(Timed(lambda: seen.append(gc.isenabled()))).sample(2, True)
    assert (seen, gc.isenabled()) == ([False] * 3, True)


@pytest.mark.parametrize("us", [0.03, 20, 1000, 10_000])
def test_warm_up_sees_past_a_slow_start(clock, us):
    costs = iter([5000])
    assert timing.Timer(Timed(lambda: clock.spend(next(costs, 0) + us)), clock).warm_up() == us


def test_batches_last_about_a_millisecond():
    assert [Schedule().batch_for(us) for us in (0.1, 400, 3000, 50_000)] == [
        (10_000, True),
        (2, True),
        (1, True),
        (1, False),
    ]


def test_slow_operators_get_fewer_samples_spread_over_the_rounds():
    assert [Schedule().samples(us) for us in (1, 10_000, 1e6)] == [48, 7, 3]
    assert [n for n in range(60) if takes_part(n, 60, 3)] == [19, 39, 59]
