"""The observers for torchao's PT2E flow, beside torchao's."""

import copy
import importlib
import itertools
import pickle
import re
import sys
from pathlib import Path

import pytest
import torch

from opbench.kernels import ao

theirs = pytest.importorskip("torchao.quantization.pt2e")
from torchao.quantization.pt2e import quantizer as specs  # noqa: E402
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e  # noqa: E402
from torchao.quantization.pt2e.quantizer import x86_inductor_quantizer as x86  # noqa: E402

from opbench.kernels import pt2e as ours  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")
each_observer = pytest.mark.parametrize("name", ours.__all__)

LEVELS = [
    {},
    {"dtype": torch.uint8, "reduce_range": True},
    {"dtype": torch.uint8, "quant_min": 0, "quant_max": 15},
    {"dtype": torch.int8, "quant_min": -127, "quant_max": 127, "eps": 2**-12},
    {"dtype": torch.qint8, "eps": 0.5},
    {"dtype": torch.int8, "eps": 1e-20},
    *({"dtype": each} for each in (torch.quint4x2, torch.int16, torch.uint16, torch.int32)),
    {"factory_kwargs": {"dtype": torch.float64}},
]


def batch(seed=0):
    return torch.randn(4, 3, 8, 8, generator=torch.Generator().manual_seed(seed)) + 0.5


def both(name, **options):
    return getattr(ours, name)(**options), getattr(theirs, name)(**options)


def assert_identical(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def assert_same(mine, other):
    assert_identical(mine.state_dict(), other.state_dict())
    assert_identical(mine.calculate_qparams(), other.calculate_qparams())


@each_observer
@pytest.mark.parametrize("levels", LEVELS, ids=str)
def test_every_setting_chooses_as_torchao_does(name, levels):
    qschemes = [torch.per_tensor_affine, torch.per_tensor_symmetric]
    extra = {"bins": 300} if name == "HistogramObserver" else {}
    if name == "PerChannelMinMaxObserver":
        qschemes = [torch.per_channel_affine, torch.per_channel_symmetric]
        qschemes.append(torch.per_channel_affine_float_qparams)
    for qscheme, size in itertools.product(qschemes, (1, 1e-9)):
        mine, other = both(name, qscheme=qscheme, **levels, **extra)
        for observer in (mine, other):
            observer(batch() * size)
        assert_same(mine, other)


@each_observer
@pytest.mark.parametrize(
    "x",
    [
        batch().requires_grad_()[:, 1],
        torch.nn.Parameter(batch()),
        batch().contiguous(memory_format=torch.channels_last),
        batch().double(),
        torch.ones(2, 5),
        torch.ones(0, 5),
    ],
    ids=["strided", "parameter", "channels_last", "float64", "constant", "empty"],
)
def test_every_kind_of_input_is_observed_as_torchao_does(name, x):
    mine, other = both(name)
    assert mine(x) is x
    other(x)
    assert_same(mine, other)


@each_observer
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_16_bit_floats_are_observed_as_their_float32_values(name, dtype):
    (mine, other), x = both(name), batch().to(dtype).requires_grad_()
    assert mine(x) is x
    other(x.float())
    assert_same(mine, other)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("MinMaxObserver", {}),
        ("MinMaxObserver", {"dtype": torch.float8_e4m3fn}),
        *(("PerChannelMinMaxObserver", {"ch_axis": axis}) for axis in (0, 1, -1)),
    ],
)
def test_extremes_are_kept_over_batches_until_they_are_reset(name, options):
    mine, other = both(name, **options)
    for seed in range(4):
        for observer in (mine, other):
            if seed == 3:
                observer.reset_min_max_vals()
            observer(batch(seed))
        assert_same(mine, other)


def test_the_number_of_channels_changes_only_by_loading_a_state():
    mine, other = both("PerChannelMinMaxObserver")
    mine(batch())
    with pytest.raises(RuntimeError, match="must match"):
        mine(batch()[:3])
    other(torch.randn(100, 2))
    mine.load_state_dict(other.state_dict())
    assert_same(mine, other)


@each_observer
def test_infinities_are_skipped_and_nan_is_refused(name):
    (mine, other), x = both(name), batch()
    mine(torch.cat([x, x * torch.inf], 1))
    other(x)
    with pytest.raises(ValueError, match="NaN"):
        mine(x * torch.nan)
    assert_same(mine, other)


@each_observer
def test_copies_are_equal_and_independent(name):
    observer, other = both(name)
    observer(batch())
    before = copy.deepcopy(observer)
    loaded = getattr(ours, name)()
    other.load_state_dict(copy.deepcopy(observer.state_dict()))
    loaded.load_state_dict(other.state_dict())
    for each in (loaded, other, copy.deepcopy(observer), pickle.loads(pickle.dumps(observer))):
        assert_same(each, observer)
        each(batch() * 3)
        assert (each.max_val > observer.max_val).all()
    assert_same(observer, before)


@each_observer
def test_fake_quantize_gives_the_same_values_and_gradients(name):
    def trained(library):
        x = batch().requires_grad_()
        y = theirs.FakeQuantize.with_args(observer=getattr(library, name), dtype=torch.int8)()(x)
        return y, torch.autograd.grad(y.sum(), x)

    assert_identical(trained(ours), trained(theirs))


class OwnQuantizer(specs.Quantizer):
    def __init__(self, observer):
        self.spec = specs.QuantizationSpec(torch.int8, observer, -128, 127, torch.per_tensor_affine)

    def annotate(self, model):
        for node in model.graph.find_nodes(
            op="call_function", target=torch.ops.aten.conv2d.default
        ):
            inputs = dict.fromkeys(node.args[:2], self.spec)
            node.meta["quantization_annotation"] = specs.QuantizationAnnotation(inputs, self.spec)
        return model

    def validate(self, model):
        pass


def converted(quantizer, library=theirs):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.ReLU()).eval()
    prepared = prepare_pt2e(torch.export.export(model, (batch(),)).module(), quantizer)
    with torch.no_grad():
        prepared(batch())
    observers = [each for each in prepared.modules() if isinstance(each, theirs.ObserverBase)]
    assert all(type(each) is getattr(library, type(each).__name__) for each in observers)
    return convert_pt2e(prepared)


def assert_same_model(mine, other):
    assert "quantize_per_tensor" in mine.code
    assert mine.code == other.code
    assert_identical(mine.state_dict(), other.state_dict())


def test_the_documented_x86_quantizer_gives_the_same_model():
    page = (Path(__file__).parents[2] / "docs/kernels.md").read_text()
    example = {}
    exec(re.search(r"```python\n([^`]*X86InductorQuantizer[^`]*)```", page)[1], example)
    default = x86.get_default_x86_inductor_quantization_config()
    assert_same_model(
        converted(example["quantizer"], ours),
        converted(x86.X86InductorQuantizer().set_global(default)),
    )


def test_a_users_own_quantizer_gives_the_same_model():
    assert_same_model(
        *(converted(OwnQuantizer(each.MinMaxObserver), each) for each in (ours, theirs))
    )


@pytest.mark.parametrize("times", range(3))
def test_the_observer_for_torch_ao_is_refused(times):
    observer = ao.HistogramObserver
    for _ in range(times):
        observer = observer.with_args(eps=2**-12)
    with pytest.raises(TypeError, match=r"use opbench\.kernels\.pt2e"):
        converted(OwnQuantizer(observer))


def test_without_torchao_the_import_names_the_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "opbench.kernels.pt2e")
    monkeypatch.setitem(sys.modules, "torchao.quantization", None)
    with pytest.raises(ImportError, match=r"pip install 'opbench\[torchao\]'"):
        importlib.import_module("opbench.kernels.pt2e")
