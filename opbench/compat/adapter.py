"""Turns each `generate_pt_...` call into a registered Benchmark that lists its own cases."""

import copy
import inspect
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, ClassVar

import torch

from ..suite.benchmark import Benchmark, Skip, Timed, variant
from ..suite.case import case_name
from ..suite.catalogue import Direction, ListedCase, ListedCases
from ..suite.filters import ACCELERATORS, Filter, accelerators_in, device_in
from ..suite.registry import register
from ..worker.devices import require, why_absent
from .base import TorchBenchmarkBase
from .configs import Config, split_config
from .names import fixed_name

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_COUNTS = "_opbench_registrations"

Tagged = tuple[dict[str, Any], list[str]]


class Adapted(Benchmark):
    original: ClassVar[Any]  # a TorchBenchmarkBase class
    listed: ClassVar[Mapping[str, Any]]  # its row of an op_list, if it came from one
    direction: ClassVar[Direction]
    # By their text and not their position, which may differ between processes.
    configs: ClassVar[dict[str, Tagged]]

    def setup(self, config: str, gradient_input: int) -> None:
        if config not in self.configs:
            raise LookupError("the file made other configs in this process; seed what makes them")
        require(_accelerators_in(self.configs[config][0]))
        module = self._blank(gradient_input)
        self._init(module, self.configs[config][0])
        self.module, self.inputs = module, getattr(module, "inputs", {})

    @variant(name="torch")
    def forward(self) -> Callable[[], object]:
        return partial(self.module.forward, *self.inputs.values())

    def bytes_moved(self) -> int | None:
        return self.module.get_memory_traffic_bytes()

    def backward_from(self, output: torch.Tensor, leaves: list[torch.Tensor]) -> Timed:
        """What operator_benchmark times. Sparse gradients would grow with each call, so they go."""
        if self.module._gradient_input and not output.requires_grad:
            raise Skip(f"the operator has no gradient for input {self.module._gradient_input}")
        call = partial(output.mean().backward, retain_graph=True)

        def clear() -> None:
            for leaf in leaves:
                leaf.grad = None

        call()
        is_sparse = any(leaf.grad is not None and leaf.grad.is_sparse for leaf in leaves)
        clear()
        return Timed(call, None, clear if is_sparse else None, lambda: [x.grad for x in leaves])

    @classmethod
    def list_cases(cls, keep: Filter) -> ListedCases:
        """The cases to run, and the tags of every operator whose name is known by then."""
        known: dict[str, dict[str, None]] = {}
        cases = []
        latest_name = fixed = fixed_name(cls.original)
        for key, (values, tags) in cls.configs.items():
            module = cls._blank(0)
            if latest_name:
                module.set_module_name(latest_name)
            is_wanted = keep.keeps_tags(tags) and keep.keeps_device(values)
            is_wanted &= keep.keeps_direction(cls.direction) and cls._may_be(keep.test_name, values)
            can_run = not any(map(why_absent, _accelerators_in(values)))
            if fixed is not None:
                is_wanted &= keep.keeps_operator(module.module_name())
            if is_wanted and can_run and (fixed is None or cls.direction == "backward"):
                module = cls._blank(0)
                try:
                    cls._init(module, values)
                except Exception:  # it will raise again when it is run, and be that case's result
                    module.user_given_name = latest_name or module.user_given_name
                latest_name = module.module_name()
            if is_wanted or fixed is not None or cls.listed:
                known.setdefault(module.module_name(), {}).update(dict.fromkeys(tags))
            if is_wanted and keep.keeps_operator(module.module_name()):
                cases += cls._cases_of(module, key, can_run)
        tags_by_name = {name: list(tags) for name, tags in known.items()}
        return {"cases": cases, "tags": tags_by_name, "devices": cls._devices_by_tag()}

    @classmethod
    def _devices_by_tag(cls) -> dict[str, list[str | None]]:
        found: dict[str, dict[str | None, None]] = {}
        for values, tags in cls.configs.values():
            for tag in tags:
                found.setdefault(tag, {})[device_in(values)] = None
        return {tag: list(devices) for tag, devices in found.items()}

    @classmethod
    def _cases_of(cls, module: TorchBenchmarkBase, key: str, can_run: bool) -> list[ListedCase]:
        values, tags = cls.configs[key]
        cases: list[ListedCase] = []
        for index in range(module._auto_set_calls + 1):
            suffix = {"bwd": index or "all"} if module._auto_set_calls else {}
            name = module.test_name(**_as_text(values), **suffix)
            cases.append(
                {
                    "operator": module.module_name(),
                    "name": name,
                    "params": {key: _as_param(value) for key, value in values.items()} | suffix,
                    "tags": tags,
                    "direction": cls.direction,
                    "arguments": {"config": key, "gradient_input": index},
                    "can_run": can_run,
                    "code": [id(cls.original), id(cls.listed.get("op_func"))],
                }
            )
        return cases

    @classmethod
    def _may_be(cls, test_name: str | None, values: dict[str, Any]) -> bool:
        if test_name is None or cls.original.test_name is not TorchBenchmarkBase.test_name:
            return True
        return case_name("", _as_text(values)) in test_name

    @classmethod
    def _blank(cls, gradient_input: int) -> TorchBenchmarkBase:
        module: TorchBenchmarkBase = cls.original()
        module._is_backward, module._gradient_input = cls.direction == "backward", gradient_input
        if cls.listed:
            module.set_module_name(cls.listed["op_name"])
        return module

    @classmethod
    def _init(cls, module: Any, values: dict[str, Any]) -> None:
        function = {"op_func": cls.listed["op_func"]} if cls.listed else {}
        module.init(**copy.deepcopy(values), **function)


def register_test(
    configs: Iterable[Config],
    original: type[TorchBenchmarkBase],
    direction: str,
    operators: Iterable[Mapping[str, Any]],
) -> None:
    if not (isinstance(original, type) and issubclass(original, TorchBenchmarkBase)):
        raise TypeError(f"expected a TorchBenchmarkBase class, not {original!r}")
    by_text, names = _by_text(configs), _importing_module()
    for listed in operators:
        if listed and not {"op_name", "op_func"} <= listed.keys():
            raise ValueError('an op_list needs attr_names=["op_name", "op_func"]')
        # The same in every process, whatever else it has imported and under whichever name.
        place = os.path.realpath(names.get("__file__", ""))
        key = f"{place}:{original.__qualname__}:{listed.get('op_name', '')}:{direction}"
        counts = names.setdefault(_COUNTS, Counter())
        counts[key] += 1
        members = {"original": original, "listed": listed, "direction": direction}
        members |= {"configs": by_text, "__module__": names.get("__name__")}
        register(type(f"{key}:{counts[key]}", (Adapted,), members))


def _accelerators_in(values: dict[str, Any]) -> list[str]:
    """operator_benchmark knows a device by its value, whatever the parameter is called."""
    named = [value for value in values.values() if isinstance(value, str) and value in ACCELERATORS]
    return [*accelerators_in(values), *named]


def _importing_module() -> dict[str, Any]:
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame.f_globals if frame else {}


def _by_text(configs: Iterable[Config]) -> dict[str, Tagged]:
    """A config that is listed twice runs once, under all its tags."""
    distinct: dict[str, Tagged] = {}
    for values, tags in map(split_config, configs):
        known = distinct.setdefault(repr(values), (values, []))[1]
        known += [tag for tag in tags if tag not in known]
    seen: Counter[str] = Counter()
    found = {}
    for exact, tagged in distinct.items():
        seen[text := _ADDRESS.sub("", exact)] += 1
        found[f"{text}:{seen[text]}"] = tagged
    return found


def _as_text(values: dict[str, Any]) -> dict[str, str]:
    """It drops the addresses of functions, which would rename a case in every run."""
    return {name: _ADDRESS.sub("", str(value)) for name, value in values.items()}


def _as_param(value: Any) -> Any:
    """Plain data that prints as the value does."""
    if _is_plain(value):
        return list(map(_as_param, value)) if isinstance(value, tuple) else value
    return _ADDRESS.sub("", str(value)).replace("'", "")


def _is_plain(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_plain, value))
    return (
        value is None
        or type(value) in (int, bool)
        or (type(value) is float and math.isfinite(value))
    )
