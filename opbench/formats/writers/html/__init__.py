"""One HTML file that works offline: the answer first, then tables and charts to explore."""

from .comparison import write_comparison
from .history import write_history
from .profile import write_profile
from .report import write_report

__all__ = ["write_comparison", "write_history", "write_profile", "write_report"]
