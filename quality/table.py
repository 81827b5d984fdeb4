"""One row of the trials' Markdown table."""

import statistics
from collections import Counter
from collections.abc import Iterable

from .ours import Outcome

HEADINGS = "trial | runs by exit code | runs with a false alarm | false slower | false faster"
HEADINGS += " | inconclusive | caught | seconds a run, median (most) | missed"


def report(title: str, trials: Iterable[Outcome]) -> None:
    outcomes = list(trials)
    clean = [
        [v for name, v in each.verdicts.items() if name not in each.plants] for each in outcomes
    ]
    flat = [verdict for verdicts in clean for verdict in verdicts]
    planted = [
        (name, each.verdicts[name])
        for each in outcomes
        for name, plant in each.plants.items()
        if plant != "faster"
    ]
    missed = sorted({f"{name} ({verdict})" for name, verdict in planted if verdict != "slower"})
    seconds = [each.seconds for each in outcomes]
    codes = Counter(each.exit_code for each in outcomes)
    cells = [
        title,
        ", ".join(f"{count} of {code}" for code, count in sorted(codes.items(), key=str)),
        str(sum("slower" in verdicts for verdicts in clean)) if flat else "-",
        *(
            share(flat.count(verdict), len(flat))
            for verdict in ("slower", "faster", "inconclusive")
        ),
        share(sum(verdict == "slower" for _, verdict in planted), len(planted)),
        f"{statistics.median(seconds):.0f} ({max(seconds):.0f})" if any(seconds) else "-",
        ", ".join(missed[:5]),
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.2%})" if total else "-"
