"""The live comparison of two sides, and the nightly job built on it."""
