"""What `opbench.timeit` and `opbench timeit` share: the names of the operator and its variants."""

from collections.abc import Iterable

OPERATOR = "timeit"


def distinct_names(names: Iterable[str]) -> list[str]:
    """Timing the same thing twice shows the noise, so a repeated name gets a number."""
    found: dict[str, None] = {}
    for name in names:
        label, count = name, 1
        while label in found:
            label = f"{name} ({(count := count + 1)})"
        found[label] = None
    return list(found)
