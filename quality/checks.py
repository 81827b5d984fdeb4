"""How many wrong kernels the output check catches, and how many correct ones it accuses."""

from pathlib import Path
from typing import Any

import opbench
from opbench.report.model import Result

KERNELS = Path(__file__).with_name("kernels")
DTYPES = ["float32", "bfloat16", "float16"]

_QUICK: dict[str, Any] = {"rounds": 2, "processes": 1}


def wrong_kernels() -> list[Result]:
    report = opbench.run(KERNELS / "wrong.py", **_QUICK)
    return [result for result in report.results if result.variant != "reference"]


def right_kernels() -> list[Result]:
    from .kernels.right import OPERATORS

    axes = {"op": list(OPERATORS), "dtype": DTYPES, "defined_in": ["dtype", "float64"]}
    return opbench.run(KERNELS / "right.py", set=axes, **_QUICK).results


def main() -> None:
    wrong, right = wrong_kernels(), right_kernels()
    missed = [result for result in wrong if result.status not in ("wrong", "error")]
    accused = [result for result in right if (result.status, result.check) != ("ok", "passed")]
    kinds = len({result.variant for result in wrong})
    print(f"{kinds} kinds of wrong kernel: caught {len(wrong) - len(missed)} of {len(wrong)}")
    operators = len({result.params["op"] for result in right if result.params})
    print(f"{operators} operators and the honest habits: accused {len(accused)} of {len(right)}")
    for result in missed + accused:
        print(f"  {result.name} [{result.variant}]: {result.status}: {result.reason}")


if __name__ == "__main__":
    main()
