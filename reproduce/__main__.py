"""`python -m reproduce` measures, saves one report, and writes the page from it."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import click

import opbench
from opbench.atomic import write_text
from opbench.formats.writers import render
from opbench.report.profile import Profile

from .page import page_of

ROOT = Path(__file__).parents[1]
REPORT = ROOT / "results/published/reproduction.json"
PAGE = ROOT / "docs/reproduction.md"

_PRIVATE = ("host", "imported_from")


def _commands(calibration: list[str]) -> list[list[str]]:
    search = ["--operators", "HistogramObserverCalculateQparams"]
    return [
        ["run", *search, "--variants", "reference,torch,optimized,approximate"],
        [
            "run",
            "--config",
            str(ROOT / "reproduce/per_channel.yaml"),
            "--variants",
            "scalar,optimized",
        ],
        ["run", str(ROOT / "reproduce/pooling.py"), "--operators", "DivisiblePooling"],
        ["profile", "efficientnet_b1", "--variants", "dequantizing,torch,optimized"],
        ["profile", "resnet18_calibration", "--variants", "torch,optimized", *calibration],
    ]


def _measure(arguments: list[str]) -> opbench.Report:
    print("opbench", *arguments, file=sys.stderr)
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        command = [sys.executable, "-m", "opbench", *arguments, "-o", file.name]
        if code := subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
            sys.exit(code)
        return opbench.load(file.name)


def _joined(reports: list[opbench.Report]) -> opbench.Report:
    """One report, with the rest of each profile under `models`."""
    environment = {k: v for k, v in reports[0].environment.items() if k not in _PRIVATE}
    kept: dict[str, Any] = dict.fromkeys(["engine", "engine_us", "calls", "layers"], True)
    kept["profiles"] = {"__all__": {"variant", "difference"}}
    models = {
        each.model: each.model_dump(include=kept) for each in reports if isinstance(each, Profile)
    }
    results = [result for report in reports for result in report.results]
    fields = {"tag": "reproduction", "environment": environment, "models": models}
    return opbench.Report.model_validate(fields | {"results": results})


@click.command()
@click.option("--weights", help="ResNet-18's, as for `opbench profile`.  [default: seeded]")
@click.option("--images", help="A folder to calibrate it on.  [default: seeded noise]")
@click.option("--page-only", is_flag=True, help="Write the page from the report that is kept.")
def main(weights: str | None, images: str | None, page_only: bool) -> None:
    if not page_only:
        given = {"--weights": weights, "--images": images}
        calibration = [f"{flag}={value}" for flag, value in given.items() if value]
        write_text(REPORT, render(_joined(list(map(_measure, _commands(calibration)))), "json"))
    write_text(PAGE, page_of(opbench.load(REPORT)))
    print(f"wrote {PAGE.relative_to(ROOT)} from {REPORT.relative_to(ROOT)}", file=sys.stderr)


if __name__ == "__main__":
    main()
