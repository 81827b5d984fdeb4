"""The Report model, its readers and its writers."""
