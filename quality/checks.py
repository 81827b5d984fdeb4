"""How many wrong kernels the output check lets pass, and how many correct ones it accuses."""

from pathlib import Path
from typing import Any

import opbench
from opbench.report.model import Result

KERNELS = Path(__file__).with_name("kernels")
DTYPES = ["float32", "bfloat16", "float16"]

_QUICK: dict[str, Any] = {"rounds": 2, "processes": 1}


def variants_in(file: str | Path, **options: Any) -> list[Result]:
    report = opbench.run(KERNELS / file, **_QUICK, **options)
    return [result for result in report.results if result.variant != "reference"]


def right_axes() -> dict[str, Any]:
    from .kernels.right import OPERATORS

    return {"op": list(OPERATORS), "dtype": DTYPES, "defined_in": ["dtype", "float64"]}


def right_kernels(is_whole: bool = False) -> list[Result]:
    axes = right_axes()
    if is_whole:
        axes |= {"values": ["normal", "uniform", "heavy_tailed"], "rows": [16, 2048, 65536]}
    return variants_in("right.py", set=axes)


def is_passed(result: Result) -> bool:
    return (result.status, result.check) == ("ok", "passed") and not result.may_be_wrong


def is_accused(result: Result) -> bool:
    return result.status != "ok" or result.has_warning("side_effects")


def _print(title: str, wrong: list[Result], right: list[Result]) -> None:
    missed, accused = list(filter(is_passed, wrong)), list(filter(is_accused, right))
    failed = sum(result.status != "ok" for result in wrong)
    print(f"{title}: {len(wrong) - len(missed)} of {len(wrong)} wrong kernels are not passed")
    print(f"  {failed} of those fail, and the others get a warning or are unchecked")
    print(f"{title}: {len(accused)} of {len(right)} right kernels are accused")
    print(f"  {sum(map(is_passed, right))} pass with no warning")
    for result in missed + accused:
        said = [result.reason, *(each.text for each in result.warnings)]
        print(f"  {result.name} [{result.variant}]: {result.status}: {said}")


def main() -> None:
    wrong, right = (
        variants_in(f"held_out/{kind}.py") + variants_in(f"held_out/more_{kind}.py")
        for kind in ("wrong", "right")
    )
    _print("held out", wrong, right)
    _print("development", variants_in("wrong.py", tag_filter="all"), right_kernels(is_whole=True))


if __name__ == "__main__":
    main()
