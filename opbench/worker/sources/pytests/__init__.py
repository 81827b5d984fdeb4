"""pytest-benchmark's tests, as cases for the one sampler.

pytest itself collects and runs them. A test pauses inside its call of the `benchmark` fixture, and
the worker serves the usual requests from there. So its fixtures, and any `with` block around that
call, are in force while it is measured. This folder is imported only where pytest is installed.
"""
