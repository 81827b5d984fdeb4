"""`python -m opbench.github`: the steps of the GitHub Action."""

import os
import sys
import traceback
from pathlib import Path

import click

from .. import exit_codes
from ..errors import InputError
from . import workflow
from .api import Api, ApiError
from .clone import trust_workspace
from .comment import update_comment
from .event import read_event
from .gating import Inputs, gate
from .outcome import Outcome, claim_folder

_FOLDER = click.Path(path_type=Path, file_okay=False, resolve_path=True)


@click.group()
def steps() -> None:
    """The steps of the GitHub Action. They read GitHub's variables, and $OPBENCH_GITHUB_TOKEN."""


@steps.command("gate")
@click.option("--results", type=_FOLDER, required=True, help="It gets a folder for each gate.")
@click.option("--paths", default="", help="Benchmark files and folders, as one text.")
@click.option("--args", default="", help="Further flags of `opbench gate`, as one text.")
@click.option("--base", default="", help="The base.  [default: found from the event]")
@click.option("--python", default=sys.executable, help="The interpreter to measure under.")
@click.option("--name", default="", help="What to call this gate.  [default: its job's name]")
@click.option("--matrix", default="", help="The JSON of the job's matrix values.")
def gate_command(results: Path, name: str, matrix: str, **inputs: str) -> int:
    """Fetch the base, gate, and write the page and the step's summary."""
    outcome = claim_folder(results, name, matrix)
    workflow.set_output("results", outcome.folder)
    trust_workspace(results / f"{outcome.key}.gitconfig")
    gate(Inputs(**inputs), outcome)
    outcome.save()
    if outcome.page.exists():
        workflow.set_output("page", outcome.page)
    workflow.add_to_summary(outcome.summary())
    return outcome.exit_code


@steps.command("comment")
@click.argument("folder", type=_FOLDER)
@click.option("--page-url", default="", help="Where the HTML page was uploaded.")
def comment_command(folder: Path, page_url: str) -> int:
    """Put the outcome of the gate in FOLDER in its comment on the pull request."""
    if not (pull_request := read_event().pull_request):
        click.echo("There is no pull request to comment on.")
        return exit_codes.OK
    outcome = Outcome.load(folder)
    try:
        api = Api(workflow.required("GITHUB_API_URL"), os.environ.get(workflow.TOKEN, ""))
        click.echo(update_comment(api, pull_request, outcome, page_url))
    except ApiError as error:
        hint = " It needs `pull-requests: write`, which a fork's pull request never gets."
        workflow.annotate(
            "warning",
            f"The verdict is in the summary only, as no comment could be written: {error}."
            + (hint if error.is_refusal else ""),
        )
    return exit_codes.OK


def main() -> int:
    try:
        return int(steps(prog_name="python -m opbench.github", standalone_mode=False))
    except click.Abort:
        return exit_codes.INTERRUPTED
    except click.ClickException as error:
        error.show()
    except InputError as error:
        workflow.annotate("error", str(error))
    except Exception:  # Python would exit with 1, which means a regression.
        traceback.print_exc()
        return exit_codes.UNDECIDED
    return exit_codes.BAD_INPUT


if __name__ == "__main__":
    sys.exit(main())
