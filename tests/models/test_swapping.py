import dataclasses
from collections import Counter
from contextlib import nullcontext
from functools import partial

import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from torch import nn
from torch.ao.nn.quantized import QFunctional
from torch.autograd import profiler_legacy

import opbench
from opbench.profiled_models import pretrained, profiler, shapes
from opbench.profiled_models.accuracy import plain_tensors
from opbench.profiled_models.benchmark import Model
from opbench.profiled_models.efficientnet import HardSwish
from opbench.profiled_models.implementations import implementation_of
from opbench.profiled_models.resnet import ResNet18, resnet18_calibration
from opbench.profiled_models.swapping import Swapped
from opbench.profiled_models.workload import Workload, workload_of

pytestmark = pytest.mark.filterwarnings("ignore")


class Chain(nn.Module):
    def __init__(self, shift=3.0, in_place=False, returns_gate=False):
        super().__init__()
        self.ops, self.options = QFunctional(), (shift, in_place, returns_gate)
        self.ops.scale, self.ops.zero_point = 0.21, 11

    def forward(self, x):
        shift, in_place, returns_gate = self.options
        gate = nn.functional.relu6(self.ops.add_scalar(x, shift), in_place)
        result = self.ops.mul_scalar(self.ops.mul(gate, x), 1 / 6)
        return gate if returns_gate else result


def model_of(name, **source):
    model = Model()
    model.setup(**{"model": name, "engine": None, "weights": None, "images": None} | source)
    return model


def test_only_a_module_that_is_exactly_a_hardswish_is_fused_and_the_model_is_left_as_it_was():
    model = nn.Sequential(Chain(), Chain(in_place=True), Chain(shift=2.0), Chain(returns_gate=True))
    q = torch.quantize_per_tensor(torch.randn(1, 8, 5, 5) * 3, 0.047, 100, torch.quint8)
    workload, before = Workload(model, (q,), {}), [dict(vars(each)) for each in model]
    assert list(workload.recording.fusable) == list(model[:2])
    with workload.on(implementation_of("optimized")):
        ours = workload.run()
    torch.testing.assert_close(ours.dequantize(), model(q).dequantize())
    assert [vars(each) for each in model] == before


class Gate(nn.Module):
    """It notes whether calls are being intercepted."""

    def __init__(self, gate):
        super().__init__()
        self.pool, self.gate, self.ops = nn.AdaptiveAvgPool2d(1), gate, QFunctional()
        self.ops.scale, self.ops.zero_point = 0.05, 90

    def forward(self, x):
        self.modes = torch._C._len_torch_function_stack()
        return self.ops.add(x, self.ops.mul(x, self.gate(self.pool(x))))


@pytest.mark.parametrize(
    ("gate", "swapped", "modes"),
    [
        (torch.ao.nn.quantized.ReLU6(), ["relu6"], 0),
        (nn.functional.relu6, ["relu6"], 1),
        (torch.sigmoid, [], 0),
    ],
    ids=["module", "function", "too small to gain"],
)
def test_calls_are_intercepted_only_if_torchs_modules_do_not_make_them_all(gate, swapped, modes):
    model = Gate(gate)
    q = torch.quantize_per_tensor(torch.randn(1, 8, 15, 15), 0.05, 100, torch.quint8)
    workload, ours, called = Workload(model, (q,), {}), implementation_of("optimized"), []

    def noting(name, *arguments):
        called.append(name)
        return ours.operators[name](*arguments)

    with workload.on(ours._replace(operators={it: partial(noting, it) for it in ours.operators})):
        found = workload.run()
        assert model.modes == modes
        for _, step in workload.steps(ours):
            step()
    assert called == ["adaptive_avg_pool2d", *swapped, "mul", "add"] * 2
    assert (found.int_repr().int() - model(q).int_repr()).abs().max() <= 2
    assert not any(name in vars(each) for each in model.modules() for name in ("forward", "mul"))


def test_the_mobile_network_has_the_published_operators_and_the_references_bits():
    model = model_of("efficientnet_b1")
    outline = model.outline()
    published = {
        "add_scalar": 69,
        "relu6": 69,
        "mul_scalar": 69,
        "mul": 92,
        "sigmoid": 23,
        "add": 16,
    }
    assert (
        outline["calls"].items()
        >= (published | {"adaptive_avg_pool2d": 24, "hardswish": 69}).items()
    )
    assert outline["unmatched"]["quantized::conv2d"] == 116
    ours, expected = (model._output_of(each, "whole model") for each in ("optimized", "reference"))
    assert torch.equal(ours, expected) and len(ours.unique()) > 20
    with pytest.raises(AssertionError):
        model.check("optimized", ours + 1e-3, expected)


def test_calibration_takes_weights_and_images_and_stays_close_to_torch(tmp_path):
    weights = ResNet18().state_dict()
    save_file(weights, tmp_path / "w.safetensors")
    for index, mode in enumerate(["RGB", "L"]):
        Image.effect_mandelbrot((300, 200), (-2, -1, 1, 1 + index), 50).convert(mode).save(
            f"{index}.png"
        )
    source = {"weights": str(tmp_path / "w.safetensors"), "images": str(tmp_path)}
    layers = model_of("resnet18_calibration", **source).layers()
    loaded = workload_of(model="resnet18_calibration", engine=None, **source).model.resnet
    assert torch.equal(loaded.fc.weight, weights["fc.weight"])
    assert len(layers) == 30
    assert all(each["optimized"]["error"] <= 1.05 * each["torch"]["error"] for each in layers)

    save_file({"other": torch.ones(1)}, tmp_path / "w.safetensors")
    with pytest.raises(opbench.InputError, match="weights of a ResNet-18"):
        resnet18_calibration(source["weights"])
    (tmp_path / "0.png").write_text("no")
    with pytest.raises(opbench.InputError, match="cannot read the image"):
        pretrained.load_images(str(tmp_path))


def test_a_float_model_becomes_the_float_benchmarks():
    model = nn.Sequential(
        nn.Conv2d(4, 8, 3, 2, groups=2), nn.LayerNorm(4), nn.Softmax(-1), nn.GELU()
    )
    suite, unmatched = shapes.suite_of(Workload(model, (torch.randn(1, 4, 9, 9),), {}).recording)
    assert (list(suite), unmatched) == (["Conv2d", "LayerNorm", "Softmax"], {"gelu": 1})
    assert suite["Conv2d"][0][0].items() >= {"stride": 2, "padding": 0, "groups": 2}.items()


def test_an_operators_unfused_calls_are_a_part_of_their_own(monkeypatch):
    chain, x = Chain(), torch.quantize_per_tensor(torch.randn(2, 3), 0.1, 60, torch.quint8)

    class Gated(nn.Module):
        def __init__(self):
            super().__init__()
            self.chain = chain

        def forward(self, x):
            return chain.ops.mul(self.chain(x), x)

    monkeypatch.setattr(Model, "_workload", Workload(Gated(), (x,), {}))
    model, expected = Model(), {"mul": 2, "mul (not fused)": 1, "relu6": 1, "replaced operators": 2}
    assert model.outline()["calls"].items() >= expected.items()
    assert {part: len(model._output_of("torch", part)) for part in expected} == expected


def test_our_sums_of_the_profilers_events_are_torchs():
    call = partial(
        nn.Sequential(nn.Conv2d(3, 3, 3), nn.Linear(6, 2), nn.Softmax(-1)), torch.ones(2, 3, 8, 8)
    )
    with profiler_legacy.profile() as profile:
        call().sum()
    ours = profiler.profile_call(lambda: call().sum(), int, nullcontext)
    theirs = profile.key_averages()
    assert Counter({name: row[0] for name, row in ours.items()}) == Counter(
        {row.key: row.count for row in theirs}
    )
    assert all(0 <= own <= total + 0.1 for _, own, total in ours.values())
    outermost = [ours[f"aten::{name}"][2] for name in ("conv2d", "linear", "softmax")]
    assert sum(row[1] for row in ours.values()) >= 0.99 * sum(outermost)


def layouts_of(x):
    last = x.contiguous(memory_format=torch.channels_last)
    return [
        x,
        last,
        x.permute(0, 2, 3, 1),
        last.chunk(2, 1)[0],
        x[:, :, :1, :1].clone(),
        x[0],
        x[0].mT,
    ]


@pytest.mark.parametrize("variant", ["optimized", "reference"])
def test_a_swapped_call_gives_torchs_strides(variant):
    ops, floats = torch.ops.quantized, torch.randn(2, 6, 6, 6)
    tensors = layouts_of(torch.quantize_per_tensor(floats, 0.05, 90, torch.quint8))
    unary = [
        torch.sigmoid,
        torch.dequantize,
        ops.relu6,
        partial(ops.add_scalar, b=3.0),
        partial(ops.mul_scalar, b=2.0),
        nn.AdaptiveAvgPool2d(2),
    ]
    calls = [partial(function, q) for function in unary for q in tensors]
    calls += [
        partial(torch.quantize_per_tensor, x, 0.1, 0, torch.quint8) for x in layouts_of(floats)
    ]
    whole = [q for q in tensors if q.shape[-3] == 6]
    calls += [partial(op, a, b, 0.1, 3) for op in (ops.add, ops.mul) for a in whole for b in whole]

    def strides(x):
        return [stride for stride, size in zip(x.stride(), x.shape, strict=True) if size > 1]

    with Swapped(implementation_of(variant).operators):
        ours = [call() for call in calls]
    assert [strides(each) for each in ours] == [strides(call()) for call in calls]


def test_a_hook_inside_a_chain_keeps_it_from_being_fused():
    chain = HardSwish()
    chain.ops, chain.relu6 = QFunctional(), torch.ao.nn.quantized.ReLU6()
    inputs = (torch.quantize_per_tensor(torch.randn(4), 0.1, 9, torch.quint8),)
    assert Workload(chain, inputs, {}).recording.fusable
    chain.relu6.register_forward_hook(lambda *_: None)
    assert not Workload(chain, inputs, {}).recording.fusable


def test_outputs_are_found_in_dataclasses_and_arrays():
    output = dataclasses.make_dataclass("Output", ["a", "b"])(
        torch.ones(2), {"k": torch.ones(3).numpy()}
    )
    assert [len(each) for each in plain_tensors(output)] == [2, 3]
