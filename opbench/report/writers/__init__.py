"""One module per output format."""

import importlib

from ..model import Report


def render_report(report: Report, format_name: str) -> str:
    text: str = importlib.import_module(f".{format_name}", __name__).write_report(report)
    return text
