"""What is recorded of a call, and whether its replay is the same call."""

import pytest
import torch
import torch.nn.functional as F
from recorded import Recorded
from torch import nn

from opbench.recording.operators import find_operator
from opbench.suite.benchmark import Skip


@torch.library.custom_op("opbench_test::scaled", mutates_args=())
def scaled(x: torch.Tensor, factor: float) -> torch.Tensor:
    return x * factor


@torch.library.custom_op("opbench_test::dump", mutates_args=())
def dump(x: torch.Tensor, path: str) -> torch.Tensor:
    return x + 1


def test_each_distinct_call_is_kept_once_with_its_count_and_module():
    model = nn.Sequential(nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 8), nn.Linear(8, 2))
    x = torch.randn(4, 8)
    square, narrow = Recorded(lambda: model(x), model).named("addmm")
    assert (square["operator"], square["count"], square["module"]) == ("aten.addmm.default", 2, "0")
    assert (narrow["count"], narrow["module"]) == (1, "3")
    assert square["params"]["tensors"] == "float32 8, 4x8, 8x8 (transposed)"


def test_a_name_is_the_same_in_every_release():
    x, y = torch.randn(4, 8), torch.randn(8, 2)
    assert Recorded(lambda: x @ y).calls[0]["name"] == "mm_4x8_8x2_f1c18b"


def test_calls_differ_by_scalars_strides_and_dtypes():
    x = torch.randn(4, 4)
    inputs = [(x, 0), (x, 1), (x.t(), 0), (x.double(), 0), (x + 1, 0)]
    calls = Recorded(lambda: [each.cumsum(dim) for each, dim in inputs]).calls
    assert [call["count"] for call in calls] == [2, 1, 1, 1]
    assert len({call["name"] for call in calls}) == 4


def test_backward_calls_belong_to_the_module_of_their_forward_call():
    model = nn.Sequential(nn.Conv2d(2, 2, 3), nn.Tanh())
    x = torch.randn(1, 2, 5, 5)
    found = Recorded(lambda: model(x).sum().backward(), model, grad=True)
    calls = found.named("convolution_backward") + found.named("tanh_backward")
    assert [(it["module"], it["direction"]) for it in calls] == [
        ("0", "backward"),
        ("1", "backward"),
    ]


def test_autocast_is_recorded_as_its_casts_and_narrow_calls():
    x = torch.randn(8, 8)
    found = Recorded(torch.autocast("cpu")(lambda: x @ x))
    assert found.named("_to_copy") and found.rebuilt("mm").args[0].dtype == torch.bfloat16


def test_indices_and_masks_are_the_real_ones_and_weights_are_a_sample():
    weight, indices = torch.randn(5000, 64) * 3 + 7, torch.randint(5000, (4000,))
    mask = torch.rand(5000, 64) < 0.3
    found = Recorded(lambda: (F.embedding(indices, weight), weight.masked_fill(mask, 0)))
    like_weight, same_indices = found.rebuilt("embedding").args
    assert torch.equal(same_indices, indices) and same_indices.dtype == torch.int64
    assert torch.equal(found.rebuilt("masked_fill").args[1], mask)
    assert like_weight.mean() == pytest.approx(7, abs=0.5)
    assert like_weight.std() == pytest.approx(3, abs=0.5)
    assert found.size < mask.nbytes + 20_000


def test_all_values_keeps_every_one():
    x = torch.randn(300, 300).bfloat16()
    assert torch.equal(Recorded(x.relu, all_values=True).rebuilt("relu").args[0], x)


def test_rare_denormals_survive_and_set_their_call_apart():
    healthy, x = torch.randn(300, 300), torch.randn(2, 300)
    ill = healthy.clone()
    ill[7, :3] = 1e-40
    found = Recorded(lambda: (x @ healthy, x @ ill))
    assert ["denormal" in call["params"]["tensors"] for call in found.calls] == [False, True]
    assert torch.equal(found.rebuilt("mm", 1).args[1], ill)


def test_real_values_are_kept_where_a_sample_would_not_do():
    exponents = torch.where(torch.arange(2000) % 2 == 0, 100.0, 0.0)
    bases = torch.where(exponents > 0, 1.0, 100.0)
    assert torch.equal(Recorded(lambda: bases.pow(exponents)).rebuilt("pow").args[0], bases)


def test_broadcast_strides_offsets_and_overlaps_are_kept():
    x = torch.randn(64, 64)
    column, inner, turned = x[:, 3:4].expand(64, 64), x[1:, 5:], x.t()
    found = Recorded(lambda: (column + 1, inner.sum(), x @ turned))
    assert found.rebuilt("add").args[0].stride() == (64, 0)
    (again,) = found.rebuilt("sum").args
    assert (again.stride(), again.data_ptr() % 64) == (inner.stride(), inner.data_ptr() % 64)
    left, right = found.rebuilt("mm").args
    assert left.data_ptr() == right.data_ptr() and torch.equal(left.t(), right)


def test_in_place_calls_start_from_the_same_state_each_time():
    x = torch.randn(4, 6)
    halved = x / 2
    found = Recorded(lambda: x.mul_(0.5).unsqueeze_(0))
    scaling, widening = found.rebuilt("mul_").timed(), found.rebuilt("unsqueeze_").timed()
    for _ in range(3):
        scaling.reset(), widening.reset()
        assert torch.equal(scaling.call(), halved) and widening.call().shape == (1, 4, 6)


def test_views_and_unset_memory_store_no_values():
    x = torch.randn(300, 300)
    assert Recorded(lambda: (x.t(), x[3], torch.empty(5000).uniform_())).size == 0


def test_recording_leaves_the_models_random_numbers_and_outputs_alone():
    def run():
        return F.dropout(torch.randn(50), 0.5), torch.rand(9).multinomial(2)

    torch.manual_seed(0)
    expected, outputs = run(), []
    torch.manual_seed(0)
    found = Recorded(lambda: outputs.extend(run()))
    assert all(map(torch.equal, outputs, expected))
    timed = found.rebuilt("randn").timed()
    assert not torch.equal(timed.call(), timed.call()) and timed.result() is None


@pytest.mark.parametrize(
    "make",
    [
        lambda x: x.to_sparse(),
        lambda x: x.to_sparse_csr(),
        lambda x: torch.complex(x, x).conj(),
    ],
)
@pytest.mark.filterwarnings("ignore:Sparse")
def test_tensors_that_are_not_plain_replay_as_they_were(make):
    left = make(torch.randn(6, 6).relu())
    right = torch.randn(6, 6).to(left.dtype)
    replay = Recorded(lambda: torch.mm(left, right)).rebuilt("mm")
    assert replay.args[0].layout == left.layout
    torch.testing.assert_close(replay.timed().call(), left @ right)


def test_a_custom_operator_replays_only_with_a_file_from_the_user():
    x = torch.randn(4)
    assert torch.equal(Recorded(lambda: scaled(x, 3.0)).rebuilt("scaled").timed().call(), x * 3)
    with pytest.raises(Skip, match="give the Python file that registers it"):
        find_operator("opbench_test.scaled.default")


def test_what_cannot_be_replayed_is_named_with_its_share():
    x = torch.randn(4)
    found = Recorded(lambda: dump(x, "out.bin") * 2)
    (call,) = found.named("dump")
    assert "may touch files" in call["obstacle"] and "invocation" not in call
    assert call["share"] > 0 and sum(it["share"] for it in found.calls) == pytest.approx(1, 0.01)


@pytest.mark.parametrize(
    "name",
    [
        *("aten.from_file.default", "aten.from_file.out", "aten.save.default"),
        *("aten._print.default", "c10d.send.default", "_c10d_functional.all_reduce.default"),
        *("debugprims.load_tensor.default", "profiler._record_function_enter.default"),
    ],
)
def test_operators_that_reach_outside_are_refused(name):
    with pytest.raises(Skip):
        find_operator(name, [__file__])


def test_an_overload_that_this_torch_lacks_is_skipped():
    with pytest.raises(Skip, match=r"torch \S+ has no aten.add.of_the_future"):
        find_operator("aten.add.of_the_future")
