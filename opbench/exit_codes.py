"""The exit codes of every command."""

OK = 0
REGRESSION = 1
BAD_INPUT = 2
FAILED = 3
UNDECIDED = 4
INTERRUPTED = 130
