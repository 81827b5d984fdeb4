"""Runs the steps of action.yml as GitHub's runner would, as far as that file needs."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from commands import REPOSITORY
from ruamel.yaml import YAML

ACTION = YAML(typ="safe").load(REPOSITORY / "action.yml")

_NAME = re.compile(r"toJSON\(matrix\)|\b(?:github|inputs|steps)\.[\w.-]+")
_OUTPUT = re.compile(r"^([\w-]+)(?:=([^\n]*)|<<(\w+)\n(.*?)\n\3)$", re.MULTILINE | re.DOTALL)


def run_action(inputs, stand_ins, token="writer", matrix="null"):
    """The exit code and the log. `stand_ins` has a function for each step that is not to run."""
    known = {"github.token": token, "toJSON(matrix)": matrix}
    for name, declared in ACTION["inputs"].items():
        known[f"inputs.{name}"] = inputs.get(name, _filled(declared["default"], known))
    log = ""
    for step in ACTION["runs"]["steps"]:
        if not _value_of(step.get("if", "True"), known):
            continue
        if stand_in := stand_ins.get(step.get("id")):
            given = {name: _filled(text, known) for name, text in step.get("with", {}).items()}
            outputs = stand_in(given)
        else:
            done, outputs = _run_script(step, known)
            log += done.stdout + done.stderr
            if done.returncode and not step.get("continue-on-error"):
                return done.returncode, log
        known |= {f"steps.{step.get('id')}.outputs.{name}": it for name, it in outputs.items()}
    return 0, log


def _run_script(step, known):
    variables = {name: _filled(text, known) for name, text in step.get("env", {}).items()}
    with tempfile.NamedTemporaryFile() as outputs:
        variables |= {"GITHUB_OUTPUT": outputs.name, "GITHUB_ACTION_PATH": str(REPOSITORY)}
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", _filled(step["run"], known)],
            cwd=_filled(step.get("working-directory", "."), known),
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        found = _OUTPUT.findall(Path(outputs.name).read_text())
    return done, {name: short or long for name, short, _, long in found}


def _filled(text, known):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda it: str(_value_of(it[1], known)), str(text))


def _value_of(expression, known):
    python = expression.strip().replace("&&", "and").replace("||", "or")
    return eval(_NAME.sub(r"known.get('\g<0>', '')", python), {"known": known})
