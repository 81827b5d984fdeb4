"""The job's clone, which usually holds one commit, and fetching what it lacks."""

import base64
import json
import os
import subprocess
from pathlib import Path

from ..errors import InputError
from ..git import ask_git, commit_of, without_git_variables
from . import workflow

# Most branches are young, and the whole history of a large project takes minutes to fetch.
DEEPENING = ("--deepen=50", "--deepen=1000", "--unshallow")

_REMOTE = "origin"


def trust_workspace(config: Path) -> None:
    """Lets this process and its children use the job's clones, which in a container are another
    user's. actions/checkout trusts them only until its own step ends.

    `config` becomes git's global file, and includes the user's. Before 2.38, git would ignore
    safe.directory in GIT_CONFIG_COUNT's variables.
    """
    if not (workspace := os.environ.get("GITHUB_WORKSPACE")):
        return
    usual = [f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/git/config", "~/.gitconfig"]
    chosen = os.environ.get("GIT_CONFIG_GLOBAL")
    own = [os.path.abspath(os.path.expanduser(it)) for it in ([chosen] if chosen else usual)]
    clones = [str(found.parent) for found in Path(workspace).resolve().rglob(".git")]
    entries = [("[include] path", own), ("[safe] directory", clones)]
    lines = (f"{key} = {json.dumps(it, ensure_ascii=False)}\n" for key, of in entries for it in of)
    config.write_bytes(os.fsencode("".join(lines)))
    os.environ["GIT_CONFIG_GLOBAL"] = str(config)


class Clone:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def git(self, *arguments: str) -> str:
        try:
            done = subprocess.run(
                ["git", "-C", self.folder, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=without_git_variables() | {"GIT_TERMINAL_PROMPT": "0"} | self._credentials(),
            )
        except OSError as error:
            raise InputError(f"cannot run git: {error.strerror}") from None
        if done.returncode:
            raise InputError(f"git {arguments[0]} failed: {os.fsdecode(done.stderr).strip()}")
        return os.fsdecode(done.stdout).rstrip("\n")

    def commit_of(self, ref: str) -> str | None:
        return commit_of(self.folder, ref)

    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository") == "true"

    def contains(self, commit: str, ancestor: str) -> bool:
        return ask_git(self.folder, "merge-base", "--is-ancestor", ancestor, commit) is not None

    def parents_of(self, commit: str) -> list[str]:
        """They are read from the commit itself, since a shallow clone hides them from `git log`."""
        header = self.git("cat-file", "commit", commit).partition("\n\n")[0]
        return [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]

    def remote_id(self, *refs: str) -> str | None:
        """What the first of these full names that the remote has stands for."""
        if ask_git(self.folder, "remote", "get-url", _REMOTE) is None:
            return None
        lines = self.git("ls-remote", "--", _REMOTE, *refs).split("\n")
        ids = {name: found for found, _, name in (line.partition("\t") for line in lines)}
        return next((ids[ref] for ref in refs if ref in ids), None)

    def fetched(self, object_id: str) -> str:
        """Its commit. No branch moves, and a full clone stays full."""
        if not self.commit_of(object_id):
            self.fetch(*(["--depth=1"] if self.is_shallow() else []), object_id)
        return self.git("rev-parse", "--verify", object_id + "^{commit}")

    def fetch(self, *options_and_ids: str) -> None:
        self.git(
            "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", _REMOTE, *options_and_ids
        )

    def fetch_submodules_of(self, commit: str) -> None:
        """Only those that are checked out, as the gate leaves out the others."""
        for line in self.git("ls-tree", "-r", "-z", commit).split("\0"):
            entry, _, name = line.partition("\t")
            if " commit " in entry and (self.folder / name / ".git").exists():
                submodule = Clone(self.folder / name)
                submodule.fetch_submodules_of(submodule.fetched(entry.split()[2]))

    def _credentials(self) -> dict[str, str]:
        """The token, for GitHub's own host, if the checkout kept no credentials."""
        token, server = os.environ.get(workflow.TOKEN), os.environ.get("GITHUB_SERVER_URL")
        if not (token and server) or ask_git(
            self.folder, "config", "--get-urlmatch", "http.extraheader", f"{server}/"
        ):
            return {}
        login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        return {
            "GIT_CONFIG_COUNT": str(count + 1),
            f"GIT_CONFIG_KEY_{count}": f"http.{server}/.extraheader",
            f"GIT_CONFIG_VALUE_{count}": f"Authorization: basic {login}",
        }
