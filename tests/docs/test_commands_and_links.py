"""The manual's commands parse, it names every flag, and its links lead somewhere."""

import itertools
import re
import shlex

import click
import pytest
from commands import REPOSITORY
from manual import PAGES, code_blocks, code_spans, tokens

import opbench
from opbench.cli import cli

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def arguments_in(lines):
    """What follows `opbench` on each line that has it, up to a comment or a redirection."""
    for line in lines:
        if re.search(r"(^| )opbench \w", line):
            words = shlex.split(line, comments=True)
            yield list(itertools.takewhile(">".__ne__, words[words.index("opbench") + 1 :]))


def fault_in(arguments):
    context = cli.make_context("opbench", list(arguments))
    try:
        name, command, rest = cli.resolve_command(context, list(arguments))
        command.make_context(name, rest, parent=context)
    except click.UsageError as error:
        return error
    return None


@pytest.mark.parametrize("line", ["opbench rnu", "opbench run --no-such-flag", "opbench show"])
def test_a_wrong_command_is_noticed(line):
    [arguments] = arguments_in([line])
    assert fault_in(arguments)


@each_page
def test_the_commands_parse(page):
    lines = "".join(code_blocks(page, "sh")).replace("\\\n", " ").splitlines()
    lines += re.findall(r"^\$ (.*)", "".join(code_blocks(page, "console")), re.MULTILINE)
    for arguments in arguments_in(lines):
        assert fault_in(arguments) is None, arguments
    for arguments in arguments_in(code_spans(page)):
        # A sentence may name a command without its arguments.
        assert isinstance(fault_in(arguments), click.MissingParameter | None), arguments


def test_the_reference_names_every_command_flag_and_public_name():
    pages = [REPOSITORY / "docs" / name for name in ("commands.md", "migrating.md")]
    named = {word for page in pages for word in re.findall(r"[\w-]+", " ".join(code_spans(page)))}
    assert {*cli.commands, *opbench.__all__} <= named
    for command in cli.commands.values():
        options = [each for each in command.params if isinstance(each, click.Option)]
        assert [each.opts for each in options if named.isdisjoint(each.opts)] == []


def anchors(page):
    """As GitHub makes them from the headings."""
    pairs = itertools.pairwise(tokens(page))
    headings = [text.content for tag, text in pairs if tag.type == "heading_open"]
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


@each_page
def test_the_links_resolve(page):
    addresses = [each.attrs.get("href") or each.attrs.get("src") for each in tokens(page)]
    for address in addresses:
        if address and "://" not in address:
            path, _, anchor = address.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), address
            assert not anchor or anchor in anchors(target), address


def test_the_readme_lists_every_page():
    linked = {each.attrs.get("href") for each in tokens(REPOSITORY / "README.md")}
    assert {f"docs/{page.name}" for page in REPOSITORY.glob("docs/*.md")} <= linked
