"""Runs files written for PyTorch's operator_benchmark, as classes in opbench's registry.

Workers import `api` under the name `operator_benchmark`. Like them, this needs only Python 3.10.
"""
