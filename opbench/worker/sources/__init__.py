"""The ways in: each turns something of the user's into benchmark classes, for the one sampler."""
