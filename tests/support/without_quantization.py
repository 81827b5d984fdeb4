"""Makes torch look as it will once its quantization is removed.

A test copies this file to a `sitecustomize.py`, so that it takes effect in every worker too.
Torch's own code still finds what is hidden, since a real removal would change that code as well.
"""

import importlib.util
import re
import sys

GONE = re.compile(r"q(u?int\d|scheme|_)|per_(tensor|channel)_|.*(quantiz|int_repr)")
HOLDERS = ("torch", "torch.ao", "torch.ao.nn", "torch.nn", "torch.backends")


def is_asked_by_torch():
    """Whether the nearest caller outside this file and the import system is torch."""
    frame = sys._getframe()
    while frame.f_code.co_filename == __file__ or "importlib" in frame.f_code.co_filename:
        frame = frame.f_back
    return frame.f_globals.get("__name__", "").partition(".")[0] == "torch"


def hide_in_module(module):
    hidden = {name: vars(module).pop(name) for name in list(vars(module)) if GONE.match(name)}
    usual = vars(module).get("__getattr__")

    def lookup(name):
        if name in hidden and is_asked_by_torch():
            return hidden[name]
        if usual and not GONE.match(name):
            return usual(name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = lookup


class HiddenMember:
    def __init__(self, name, member):
        self.name, self.member = name, member

    def __get__(self, tensor, kind):
        if not is_asked_by_torch():
            raise AttributeError(f"'Tensor' object has no attribute {self.name!r}")
        return self.member.__get__(tensor, kind)


def take_away(torch):
    for name in HOLDERS:
        hide_in_module(importlib.import_module(name))
    if hasattr(torch.backends, "m"):  # Newer releases put a wrapper in front of this module.
        vars(torch.backends.m).pop("quantized", None)
    for name in filter(GONE.match, dir(torch.Tensor)):
        setattr(torch.Tensor, name, HiddenMember(name, getattr(torch.Tensor, name)))
    # `torch.ops` makes up a namespace for any name, so what goes is the operators in it.
    torch.ops.quantized = type(torch.ops.quantized)("no_such_namespace")
    for name in [name for name in sys.modules if is_gone(name)]:
        del sys.modules[name]


def is_gone(module):
    return module.startswith("torch.") and any(map(GONE.match, module.split(".")))


class Finder:
    is_searching = has_taken_away = False

    def find_spec(self, name, path=None, target=None):
        if self.has_taken_away and is_gone(name):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        if name != "torch" or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        execute = spec.loader.exec_module

        def execute_and_take_away(module):
            execute(module)
            take_away(module)
            self.has_taken_away = True

        spec.loader.exec_module = execute_and_take_away
        return spec


sys.meta_path.insert(0, Finder())
