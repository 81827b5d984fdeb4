"""Everything that decides whether an output is right. docs/checks.md gives the rules."""
