"""The manual's pages, as Markdown tokens."""

from functools import cache

from commands import REPOSITORY
from markdown_it import MarkdownIt

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])


@cache
def tokens(page):
    """Each block of the page, followed by what is inside it."""
    blocks = MarkdownIt().enable("table").parse(page.read_text("utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def code_blocks(page, language):
    return [each.content for each in tokens(page) if each.type == "fence" and each.info == language]


def code_spans(page):
    return [each.content for each in tokens(page) if each.type == "code_inline"]
