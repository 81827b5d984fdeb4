"""The nightly job's baseline file."""

BASELINE_FILE = "accepted.json"
