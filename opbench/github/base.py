"""Chooses the side to gate against, so that only the change itself is judged."""

import re
from pathlib import Path

from ..errors import InputError
from . import workflow
from .clone import DEEPENING, Clone
from .event import Event, PullRequest

# As in `main~2`. No ref's name holds either mark.
_STEPS_BACK = re.compile(r"[~^].*", re.DOTALL)
_FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def find_base(given: str, event: Event) -> str:
    """A value for `gate --base`. Whatever it needs has been fetched."""
    if given.startswith(("dir:", "python:")):
        return given
    clone = Clone(Path(Clone(Path.cwd()).git("rev-parse", "--show-toplevel")))
    commit = _named(clone, given.removeprefix("git:")) if given else _of_event(clone, event)
    clone.fetch_submodules_of(commit)
    return f"git:{commit}"


def _named(clone: Clone, revision: str) -> str:
    if commit := clone.commit_of(revision):
        return commit
    name = _STEPS_BACK.sub("", revision)
    branch = name.removeprefix("origin/")
    start = (
        clone.commit_of(name)
        or (name if _FULL_ID.fullmatch(name) else None)
        or clone.commit_of(f"refs/remotes/origin/{branch}")
        or clone.remote_id(name, f"refs/tags/{name}", f"refs/heads/{name}", f"refs/heads/{branch}")
    )
    if start:
        wanted = clone.fetched(start) + revision.removeprefix(name)
        for step in DEEPENING:
            if not clone.commit_of(wanted) and clone.is_shallow():
                clone.fetch(step, start)
        if commit := clone.commit_of(wanted):
            return commit
    raise InputError(
        f"the base {revision!r} is no branch, tag or full commit id, here or in origin; "
        "for a folder or an interpreter, start it with dir: or python:"
    )


def _of_event(clone: Clone, event: Event) -> str:
    head = clone.git("rev-parse", "--verify", "HEAD")
    if event.pull_request:
        return _of_pull_request(clone, head, event.pull_request)
    if event.merge_group:
        return clone.fetched(event.merge_group.base_sha)
    if event.before and event.before.strip("0"):
        try:
            return clone.fetched(event.before)
        except InputError as error:  # A forced push may have removed it.
            workflow.annotate("warning", f"cannot fetch the commit before this push: {error}")
    if tip := clone.remote_id(f"refs/heads/{event.repository.default_branch}"):
        _fetch_until_joined(clone, head, [clone.fetched(tip)])
        if not clone.contains(tip, head):
            return _fork_point(clone, head, [tip])
    if parents := clone.parents_of(head):
        return clone.fetched(parents[0])
    raise InputError("this is the first commit, so there is nothing to gate it against")


def _of_pull_request(clone: Clone, head: str, pull_request: PullRequest) -> str:
    own, target = pull_request.head.sha, pull_request.base
    # actions/checkout takes the pull request merged into its target, whose tip may be newer than
    # the event says.
    match clone.parents_of(head):
        case [first, second] if second == own:
            return clone.fetched(first)
    # The head commit lacks what its target has gained since they parted, so the base must too.
    named = {target.sha, clone.remote_id(f"refs/heads/{target.ref}") or target.sha}
    tips = [clone.fetched(commit) for commit in sorted(named)]
    _fetch_until_joined(clone, head, tips, own)
    if not clone.contains(head, own):
        raise InputError(
            f"the checkout, {head:.12}, does not hold the pull request's commit {own:.12}; "
            "check that out, or name a base"
        )
    # If the pull request has been merged since, the newer tip holds it.
    return _fork_point(clone, head, [tip for tip in tips if not clone.contains(tip, own)] or tips)


def _fetch_until_joined(clone: Clone, head: str, tips: list[str], *others: str) -> None:
    """Where a shallow history is cut, a commit seems to have no parent."""
    for step in DEEPENING:
        cuts = (clone.git("rev-list", "--max-parents=0", f"{head}...{tip}") for tip in tips)
        if clone.is_shallow() and any(cuts):
            clone.fetch(step, *tips, *others)  # HEAD itself may have been made in the job.


def _fork_point(clone: Clone, head: str, tips: list[str]) -> str:
    try:
        return clone.git("merge-base", head, *tips)
    except InputError:
        raise InputError(
            f"{head:.12} shares no history with {tips[0]:.12}, so name a base"
        ) from None
