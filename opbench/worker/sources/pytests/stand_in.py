"""Lets a suite that was written for pytest-benchmark or pytest-codspeed load without them."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from typing import Any

import pytest

from .fixture import BenchmarkFixture

# Their plugins are turned off, so that our fixture is the only one.
ARGUMENTS = ["-p", "no:benchmark", "-p", "no:codspeed", "-o", "required_plugins="]

_BENCHMARK_OPTIONS = """
    autosave calibration-precision columns compare compare-fail confidence cprofile cprofile-dump
    cprofile-loops cprofile-top disable disable-gc enable group-by histogram json max-time
    min-rounds min-time name netrc only precision quiet save save-data skip sort storage time-unit
    timer verbose warmup warmup-iterations
"""
_CODSPEED_OPTIONS = ("", "-mode", "-max-rounds", "-max-time", "-warmup-time")
_REPORT_FILES = {"xmlpath", "htmlpath", "report_log"}
_MODULES = {"pytest_benchmark": ("fixture", "plugin"), "pytest_codspeed": ("plugin",)}


class StandIn:
    """A pytest plugin that accepts their options, marker and hooks, and does nothing with them."""

    def __init__(self) -> None:
        for package, inner in _MODULES.items():
            if importlib.util.find_spec(package) is None:
                _provide(package, inner)

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        flags = [f"--benchmark-{name}" for name in _BENCHMARK_OPTIONS.split()]
        for flag in flags + [f"--codspeed{end}" for end in _CODSPEED_OPTIONS]:
            parser.addoption(flag, nargs="?", const=True, help="opbench ignores this")

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        # A project's addopts may name the reports of its last real test run, which must stay.
        for option in _REPORT_FILES & vars(config.option).keys():
            setattr(config.option, option, None)
        for name in ("benchmark", "codspeed_benchmark"):
            config.addinivalue_line("markers", f"{name}: a test that opbench measures")
        config.addinivalue_line("markers", "opbench(rtol, atol, check): how its output is checked")

    def pytest_plugin_registered(self, plugin: Any, manager: pytest.PytestPluginManager) -> None:
        """pytest refuses a conftest.py with an undeclared hook, unless that is optional."""
        for name in dir(plugin):
            if name.startswith("pytest_benchmark_") and hasattr(manager.hook, name):
                for implementation in getattr(manager.hook, name).get_hookimpls():
                    implementation.optionalhook = True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config, args: list[str]) -> Any:
        """A project's addopts may ask for coverage, which is slow, or for other processes."""
        given = early_config.known_args_namespace
        if hasattr(given, "no_cov"):
            given.no_cov = True
            args.insert(args.index("--"), "--no-cov")
        if hasattr(given, "numprocesses"):
            args.insert(args.index("--"), "--numprocesses=0")
        yield


def _provide(package: str, inner: tuple[str, ...]) -> None:
    """Tests import the fixture's class for their annotations."""
    for name in (package, *(f"{package}.{each}" for each in inner)):
        module = importlib.util.module_from_spec(ModuleSpec(name, None, is_package=name == package))
        vars(module)["BenchmarkFixture"] = BenchmarkFixture
        sys.modules[name] = module
        vars(sys.modules[package]).setdefault(name.rpartition(".")[2], module)
