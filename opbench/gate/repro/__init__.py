"""What --repro writes: a standalone script for a slower case, and the text of a bug report."""
