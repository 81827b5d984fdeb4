"""How many samples to take, of how many calls, and in which rounds."""

import math
from dataclasses import dataclass

from ..worker.protocol import SAMPLE_US

# A call this long fills the caches by itself, so an untimed call before it only costs time.
LEAD_IN_LIMIT_US = 25_000
TURN_OVERHEAD_US = 150
MOST_SET_UPS = 24
MOST_SAMPLES = 100_000


@dataclass(frozen=True)
class Schedule:
    rounds: int = 48
    seconds_per_series: float = 0.15  # slow operators get fewer samples, to stay near this
    fewest_samples: int = 3
    # Noise comes in bursts, and a short group could fall inside one: it gets more rounds.
    shortest_group: float = 0.75
    longest_group: float = 12.0
    # Where its arrays land in memory can change a case's time by 10%, so cheap cases are set up
    # again a few times along the way. This is the extra time allowed for it.
    share_for_set_ups: float = 0.4
    calls: int | None = None  # in a sample; None: as many as last SAMPLE_US
    least_seconds: float = 0  # of timed calls, for each process
    repeats: int = 1

    @classmethod
    def of_exactly(cls, rounds: int) -> "Schedule":
        return cls(rounds, math.inf, rounds, shortest_group=0, share_for_set_ups=0)

    def samples(self, call_us: float) -> int:
        affordable = self.seconds_per_series / self.sample_seconds(call_us)
        usual = int(max(self.fewest_samples, min(self.rounds, affordable)))
        timed_seconds = self.batch_for(call_us)[0] * call_us / 1e6
        lasting = min(math.ceil(self.least_seconds / timed_seconds), MOST_SAMPLES)
        return self.repeats * max(usual, lasting)

    def seconds(self, call_us: float) -> float:
        """The time that one process spends on one job."""
        return self.samples(call_us) * self.sample_seconds(call_us)

    def set_ups(self, samples: int, call_us: float, set_up_seconds: float, lifetime: int) -> int:
        """`lifetime` is the fewest calls that one instance should see."""
        spare_seconds = self.share_for_set_ups * samples * self.sample_seconds(call_us)
        lasting = samples * sum(self.batch_for(call_us)) // lifetime
        return max(
            1, min(1 + int(spare_seconds / set_up_seconds), samples // 2, lasting, MOST_SET_UPS)
        )

    def stretch(self, group_seconds: float) -> float:
        return self.shortest_group / group_seconds

    def batch_for(self, call_us: float) -> tuple[int, bool]:
        """The calls in a sample, and whether an untimed one goes first."""
        return self.calls or max(1, round(SAMPLE_US / call_us)), call_us < LEAD_IN_LIMIT_US

    def sample_seconds(self, call_us: float) -> float:
        return (sum(self.batch_for(call_us)) * call_us + TURN_OVERHEAD_US) / 1e6


def takes_part(round_number: int, rounds: int, samples: int) -> bool:
    """Spreads `samples` evenly over the rounds."""
    return (round_number + 1) * samples // rounds > round_number * samples // rounds
