"""Benchmark classes, their YAML configs, and the choice of cases."""
