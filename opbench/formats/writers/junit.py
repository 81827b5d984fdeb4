"""A comparison as JUnit XML, which CI systems show as tests."""

import re
from xml.etree import ElementTree

from ...report.comparison import Comparison, Row
from ..views import reasons, verdicts
from ..views.grid import counted, show_time
from ..views.summary import case_title

_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_ELEMENTS = {
    "slower": "failure",
    "failed": "error",
    "inconclusive": "skipped",
    "missing": "skipped",
}
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def write_comparison(comparison: Comparison) -> str:
    root = ElementTree.Element("testsuites", name="opbench")
    suite = ElementTree.SubElement(root, "testsuite", name="opbench", time="0")
    for row in comparison.rows:
        _add_row(suite, row)
    # Or a gate that could not judge would look green.
    for reason in comparison.why_undecided():
        case = _add(suite, "testcase", classname="opbench", name=reason, time="0")
        _add(case, "error", message=reason, type="cannot judge")
    counts = {name: str(len(suite.findall(f"testcase/{tag}"))) for name, tag in _COUNTS.items()}
    suite.attrib |= {"tests": str(len(suite)), **counts}
    root.attrib |= {name: suite.attrib[name] for name in ("tests", "failures", "errors")}
    _add(suite, "system-out").text = _clean("\n".join(verdicts.details(comparison)))
    ElementTree.indent(root)
    # ASCII with character references is right in whatever encoding standard output has.
    body = ElementTree.tostring(root, encoding="us-ascii").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _add_row(suite: ElementTree.Element, row: Row) -> None:
    name, seconds = f"{case_title(row)} [{row.variant}]", f"{(row.after_us or 0) / 1e6:.9f}"
    case = _add(suite, "testcase", classname=row.operator, name=name, time=seconds)
    message = ". ".join(filter(None, [reasons.explanation(row), reasons.why(row)]))
    text = f"{row.verdict}: {show_time(row.before_us)} -> {show_time(row.after_us)}; {message}"
    if row.count and not row.is_whole_model:
        text += f"\nThe model makes this call {counted(row.count, 'time')}."
    if row.command:
        text += f"\nTo gate it alone: {row.command}"
    is_excused = row.is_minor and row.verdict == "slower"
    if tag := None if is_excused else _ELEMENTS.get(row.verdict):
        kind = {} if tag == "skipped" else {"type": row.verdict}
        _add(case, tag, message=message, **kind).text = _clean(text)
    else:
        _add(case, "system-out").text = _clean(text)


def _add(parent: ElementTree.Element, tag: str, /, **attributes: str) -> ElementTree.Element:
    return ElementTree.SubElement(
        parent, tag, {key: _clean(text) for key, text in attributes.items()}
    )


def _clean(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", text)
