"""Which commit the action gates against, starting from a clone of one commit."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from opbench import InputError
from opbench.github import clone
from opbench.github.base import find_base
from opbench.github.event import read_event

AWKWARD = "rel/$(touch${IFS}ran);'x'"


@pytest.fixture
def made(git, commit):
    """The branch parts from main at `fork`, and both go on. The pull request knows of `known`."""
    root, fork = commit(), commit()
    known, tip = commit(), commit()
    git("tag", "-a", "-m", "release", "v1", known)
    git("branch", AWKWARD, known)
    git("checkout", "-q", "-b", "change", fork)
    Path("file").write_text("changed")
    previous, head = commit(), commit()
    git("checkout", "-q", "--detach", "main")
    git("merge", "-q", "--no-ff", "-m", "merge", "change")
    git("update-ref", "refs/pull/7/merge", "HEAD")
    merge = git("rev-parse", "HEAD").strip()
    commits = {"root": root, "fork": fork, "known": known, "tip": tip}
    return SimpleNamespace(**commits, previous=previous, head=head, merge=merge)


@pytest.fixture
def base(git):
    def find(given=""):
        commit = find_base(given, read_event()).removeprefix("git:")
        git("ls-tree", commit)  # It must have been fetched.
        return commit

    return find


def test_a_merge_commit_is_set_against_what_it_was_merged_into(made, check_out, pull_request, base):
    pull_request(made.known, made.head)
    check_out(made.merge)
    assert base() == made.tip


@pytest.mark.parametrize("target", ["main", AWKWARD, "deleted"])
def test_a_head_commit_is_set_against_the_fork(made, check_out, pull_request, base, target):
    pull_request(made.known, made.head, target)
    check_out(made.head)
    assert base() == made.fork and not Path("ran").exists()


def test_a_branch_that_took_in_its_target_is_not_blamed_for_it(
    made, git, commit, check_out, pull_request, base, monkeypatch
):
    monkeypatch.setattr("opbench.github.base.DEEPENING", ("--deepen=1", *clone.DEEPENING))
    git("checkout", "-q", "change")
    git("merge", "-q", "-m", "update", "main")
    head = [commit() for _ in range(3)][-1]
    pull_request(made.known, head)
    check_out(head)
    assert base() == made.tip


def test_a_merged_pull_request_is_not_set_against_itself(made, git, check_out, pull_request, base):
    git("branch", "-f", "main", made.merge)
    pull_request(made.known, made.head)
    check_out(made.head)
    assert base() == made.fork


def test_a_checkout_without_the_change_is_refused(made, check_out, pull_request, base):
    pull_request(made.known, made.head)
    check_out(made.tip)
    with pytest.raises(InputError, match="does not hold the pull request's commit"):
        base()


def test_other_events(made, job, check_out, base):
    def base_for(head, **event):
        event["repository"] = {"default_branch": "main"}
        (job / "event.json").write_text(json.dumps(event))
        check_out(head)
        return base()

    assert base_for(made.merge, merge_group={"base_sha": made.tip}) == made.tip
    assert base_for(made.tip, before=made.fork) == made.fork
    assert base_for(made.head, before="0" * 40) == made.fork
    assert base_for(made.head, before="1" * 40) == made.fork
    assert base_for(made.tip) == made.known
    with pytest.raises(InputError, match="first commit"):
        base_for(made.root, before="0" * 40)


def test_a_named_base_is_fetched_and_moves_no_ref(made, git, check_out, base):
    names = {"main": made.tip, "origin/main": made.tip, "git:v1": made.known, AWKWARD: made.known}
    names |= {"HEAD^": made.previous, "main~2": made.fork, made.root: made.root}
    for name, commit in names.items():
        check_out(made.head)
        assert base(name) == commit, name
    for name in ("absent", "main:other", "--all", "main~9", "*"):
        with pytest.raises(InputError, match="is no branch, tag or full commit id"):
            base(name)
    assert git("for-each-ref") == ""
    assert find_base("python:old/bin/python", read_event()) == "python:old/bin/python"


def test_a_full_clone_stays_full(made, git, check_out, pull_request, base):
    pull_request(made.known, made.head)
    check_out(made.head, "--quiet")
    assert base() == made.fork and git("rev-parse", "--is-shallow-repository") == "false\n"


def test_the_bases_submodules_are_fetched(made, git, commit, tmp_path, check_out, base):
    for pinned in (made.root, made.head):
        git("update-index", "--add", "--cacheinfo", f"160000,{pinned},inner")
        git("commit", "-q", "-m", "pin")
    check_out(git("rev-parse", "HEAD").strip())
    git("clone", "-q", "--depth=1", "--branch=change", tmp_path.as_uri(), "inner")
    base()
    assert git("-C", "inner", "cat-file", "-t", made.root) == "commit\n"


def test_the_token_is_for_githubs_host_and_yields_to_the_checkouts(git, monkeypatch):
    def header_for(url):
        return clone.Clone(Path.cwd()).git("config", "--get-urlmatch", "http.extraheader", url)

    monkeypatch.setenv("OPBENCH_GITHUB_TOKEN", "writer")
    assert header_for("https://github.invalid/o/r").startswith("Authorization: basic ")
    with pytest.raises(InputError):
        header_for("https://elsewhere.invalid/o/r")
    git("config", "http.https://github.invalid/.extraheader", "Authorization: kept")
    assert header_for("https://github.invalid/o/r") == "Authorization: kept"
