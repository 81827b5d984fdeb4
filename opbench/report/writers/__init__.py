"""One module per output format."""

import importlib

from ..comparison import Comparison
from ..model import Report


def render_report(report: Report, format_name: str) -> str:
    text: str = importlib.import_module(f".{format_name}", __name__).write_report(report)
    return text


def render_comparison(comparison: Comparison, format_name: str) -> str:
    text: str = importlib.import_module(f".{format_name}", __name__).write_comparison(comparison)
    return text
