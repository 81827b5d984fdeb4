"""What the scripts of recorded calls and of statements have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...report.comparison import Row

_SAMPLE_US, _ALL_SAMPLES_US = 20_000, 2_000_000
_FEWEST_SAMPLES, _MOST_SAMPLES = 5, 50


@dataclass
class Script:
    imports: list[str]
    body: list[str]  # It leaves `times`, which has the seconds that a call took in each sample.
    data: dict[str, bytes] = field(default_factory=dict)  # It reads these files beside it.

    def text(self, comment: Sequence[str], threads: int) -> str:
        """The comment holds users' text, which must not end it or set the file's encoding."""
        lines = [
            "# Times one call. Run it on each side, and compare the two times.",
            "#",
            *(f"# {line}" for text in comment for line in text.splitlines()),
            "import os",
            "import timeit",
            "",
            f'os.environ.setdefault("OMP_NUM_THREADS", "{threads}")',
            *self.imports,
            "",
            *self.body,
            'print(f"best {min(times) * 1e6:.2f} us, mean {sum(times) / len(times) * 1e6:.2f} us")',
        ]
        return "\n".join(lines) + "\n"


def calls_and_samples(row: Row, needs_fresh_inputs: bool) -> tuple[int, int]:
    call_us = row.after_us or _SAMPLE_US
    calls = 1 if needs_fresh_inputs else max(1, int(float(f"{_SAMPLE_US / call_us:.1g}")))
    affordable = int(_ALL_SAMPLES_US / (calls * call_us))
    return calls, max(_FEWEST_SAMPLES, min(_MOST_SAMPLES, affordable))
