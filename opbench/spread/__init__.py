"""Suites that take several machines or several attempts: merging, resuming and clusters."""
