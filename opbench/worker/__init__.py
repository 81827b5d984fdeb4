"""The code that runs in a worker process.

It needs only the standard library of Python 3.10, because in a gate it runs under each side's
interpreter. torch and NumPy are used where a benchmark has already imported them.
"""
