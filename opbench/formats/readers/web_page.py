"""The text of results that were saved from a web page, as a browser would show it."""

import re
from html.parser import HTMLParser

_BLOCKS = {
    *(f"h{level}" for level in range(1, 7)),
    *("html", "head", "body", "main", "article", "section", "details", "summary", "blockquote"),
    *("div", "p", "pre", "br", "hr", "ul", "ol", "li", "table", "tbody", "tr", "textarea"),
}
_UNSEEN = {"script", "style", "title"}
# Some Markdown takes the underscores of add_M1_N1 for emphasis.
_EMPHASIS = {"em": "_", "i": "_", "strong": "__", "b": "__"}
_INLINE = {"span", "a", "code", "font", "tt", "u", "mark", "td", "th", "wbr", "svg", "path", "img"}
_KNOWN = _BLOCKS | _UNSEEN | _INLINE | _EMPHASIS.keys()

# A case's name may hold any text, so only a tag before a line's own words shows a page.
_TAG = rf"<(?:{'|'.join(sorted(_KNOWN))})(?:[\s/][^<>]{{0,2000}})?>"
_PAGE = re.compile(
    rf"^[ \t]*(?:<!doctype html|{_TAG})|{_TAG}[# ]*(?:Name|Benchmarking|Forward|Backward)[: ]",
    re.IGNORECASE | re.MULTILINE,
)


def without_markup(text: str) -> str:
    """Any other text is returned as it is."""
    if "<" not in text or not _PAGE.search(text):
        return text
    page = _Page()
    try:
        page.feed(text)
        page.close()
    except AssertionError:  # It is the parser's way to refuse a broken declaration.
        return text
    return "".join(page.pieces) + page.rawdata


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._unseen_from: int | None = None
        self._owed: dict[str, str] = {}  # Each open emphasis ends with these underscores.
        self._ends_line = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag not in _KNOWN:  # It is part of a name, such as op<built-infunctionadd>.
            self.handle_data(self.get_starttag_text() or "")
        elif tag in _UNSEEN:
            self._unseen_from = len(self.pieces)
        elif tag in _EMPHASIS:
            is_in_a_word = self.pieces and not self._ends_line and self.pieces[-1][-1].isalnum()
            self._owed[tag] = _EMPHASIS[tag] if is_in_a_word else ""
            self.handle_data(self._owed[tag])
        self._ends_line |= tag in _BLOCKS

    def handle_endtag(self, tag: str) -> None:
        if tag in _UNSEEN and self._unseen_from is not None:
            del self.pieces[self._unseen_from :]
            self._unseen_from = None
        self.handle_data(" " if tag in ("td", "th") else self._owed.pop(tag, ""))
        self._ends_line |= tag in _BLOCKS

    def handle_data(self, data: str) -> None:
        if not data:
            return
        # A line break that the file has already is not doubled, so that line numbers hold.
        is_broken = data[0] in "\r\n" or not self.pieces or self.pieces[-1][-1] == "\n"
        self.pieces.append("\n" + data if self._ends_line and not is_broken else data)
        self._ends_line = False
