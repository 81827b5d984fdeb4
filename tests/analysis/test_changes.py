import numpy as np
import pytest

from opbench.analysis.changes import find_changes, find_changes_together

NIGHTS = np.arange(60)


def noisy(signal, seed, spread=0.02):
    chance = np.random.default_rng(seed)
    slow_nights = 0.3 * (chance.random(np.shape(signal)) < 0.02)
    return 100 * signal * np.exp(chance.normal(0, spread, np.shape(signal)) + slow_nights)


def outline(found):
    return [
        (each.kind, each.first_after, round(each.after_us / each.before_us, 1)) for each in found
    ]


def test_steps_are_placed_to_within_a_night():
    found = [find_changes(noisy(np.where(NIGHTS < 25, 1, 1.1), seed), 0.05) for seed in range(200)]
    assert (
        sum([(c.kind, abs(c.first_after - 25) <= 1) for c in f] == [("step", True)] for f in found)
        >= 190
    )


def test_a_slow_drift_is_called_one_within_30_nights():
    found = [
        find_changes(noisy(1.005 ** np.maximum(NIGHTS - 29, 0), seed), 0.05) for seed in range(100)
    ]
    assert all(found) and sum([each.kind for each in own] == ["drift"] for own in found) >= 90


def test_flat_series_with_slow_nights_are_left_alone():
    assert sum(bool(find_changes(noisy(np.ones(60), seed), 0.05)) for seed in range(500)) < 5


def test_several_changes_in_one_series():
    signal = np.concatenate(
        [np.ones(20), np.full(20, 1.5), np.ones(20), np.linspace(1, 1.4, 40), np.full(20, 1.4)]
    )
    found = find_changes(noisy(signal, 0, 0.01), 0.05)
    assert outline(found[:2]) == [("step", 20, 1.5), ("step", 40, 0.7)]
    assert [each.kind for each in found[2:]] == ["drift"]


@pytest.mark.parametrize("us", [[], [1], [1] * 50, [1] * 20 + [1.03] * 20, [1] * 20 + [5] * 2])
def test_too_little_to_name(us):
    assert find_changes(np.array(us, float), 0.05) == []


def test_the_machines_noise_is_removed_but_a_shared_step_is_not():
    signals = np.ones((12, 60)) * np.where(NIGHTS < 40, 1, 1.5)
    signals[0, 20:] *= 1.07
    times = noisy(signals, 0, 0.005) * np.exp(np.random.default_rng(1).normal(0, 0.08, 60))
    times[1, :10] = times[2] = np.nan
    found = find_changes_together(times, 0.05)
    assert not any(each.first_after < 30 for each in find_changes(times[0], 0.05))
    assert [[each.first_after for each in own] for own in found[:4]] == [[20, 40], [30], [], [40]]


def test_steps_too_small_to_name_add_up_to_a_drift():
    found = find_changes(noisy(1.04 ** (np.arange(180) // 30), 0, 0.003), 0.05)
    assert outline(found) == [("drift", 150, 1.2)]


@pytest.mark.parametrize("nights", [8, 9, 10, 14])
@pytest.mark.parametrize("spread", [0, 0.005, 0.01])
def test_a_steep_drift_is_named_after_eight_nights(nights, spread):
    chance = np.random.default_rng(nights)
    series = 1.03 ** np.arange(nights) * np.exp(chance.normal(0, spread, (50, nights)))
    kinds = [[each.kind for each in find_changes(us, 0.05)] for us in series]
    assert kinds.count(["drift"]) >= 45
