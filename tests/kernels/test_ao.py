"""The drop-in observer, beside torch's."""

import copy
import pickle

import pytest
import torch
from torch.ao import quantization as tq

from opbench.kernels.ao import HistogramObserver

pytestmark = pytest.mark.filterwarnings("ignore")


def batch(seed=0):
    return torch.randn(4, 3, 16, 16, generator=torch.Generator().manual_seed(seed)) + 0.5


def assert_same_choice(ours, theirs):
    torch.testing.assert_close(
        ours.calculate_qparams(), theirs.calculate_qparams(), rtol=1e-6, atol=0
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"reduce_range": True},
        {"bins": 100, "dtype": torch.qint8, "qscheme": torch.per_tensor_symmetric},
        {"qscheme": torch.per_tensor_symmetric},
        {"qscheme": torch.per_tensor_symmetric, "quant_min": 0, "quant_max": 15},
        {"dtype": torch.int8, "quant_min": -127, "quant_max": 127, "eps": 2**-12},
        {"eps": 0.5},
        {"dtype": torch.int16},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "x", [batch(), batch().requires_grad_()[:, 1], torch.ones(5), torch.ones(0)], ids=range(4)
)
def test_it_chooses_as_torch_does(options, x):
    ours, theirs = HistogramObserver(**options), tq.HistogramObserver(**options)
    assert ours(x) is x
    theirs(x)
    assert_same_choice(ours, theirs)


@pytest.mark.parametrize(
    "classes",
    [(HistogramObserver, tq.HistogramObserver), (tq.HistogramObserver, HistogramObserver)],
)
def test_state_goes_both_ways(classes):
    source, target = (each() for each in classes)
    source(batch())
    target.load_state_dict(copy.deepcopy(source.state_dict()))
    for observer in (source, target):
        observer(batch() / 2)
    torch.testing.assert_close(source.state_dict(), target.state_dict())
    assert_same_choice(source, target)


def test_copies_are_independent():
    observer, loaded = HistogramObserver(), HistogramObserver()
    observer(batch())
    loaded.load_state_dict(observer.state_dict())
    before = observer.calculate_qparams()
    for other in (
        copy.deepcopy(observer),
        pickle.loads(pickle.dumps(observer)),
        *([torch.jit.script(observer)] if hasattr(torch.jit, "script") else []),
        loaded,
    ):
        assert_same_choice(other, observer)
        other(batch() * 3)
        assert other.calculate_qparams()[0] > before[0]
    assert observer.calculate_qparams() == before


def test_prepare_and_convert_give_the_same_model():
    def quantized(observer):
        torch.manual_seed(0)
        model = tq.QuantWrapper(torch.nn.Conv2d(3, 4, 3)).eval()
        model.qconfig = tq.QConfig(
            observer.with_args(reduce_range=True), tq.default_weight_observer
        )
        prepared = tq.prepare(model)
        with torch.inference_mode():
            prepared(batch())
        assert type(prepared.quant.activation_post_process) is observer
        return tq.convert(prepared)(batch(1))

    torch.testing.assert_close(quantized(HistogramObserver), quantized(tq.HistogramObserver))
