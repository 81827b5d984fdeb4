"""What differs on a card: its clock, allocator, generators and precision, through stand-ins."""

import sys
import time
import types
from contextlib import closing, nullcontext

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from in_process import results_of
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

import opbench
from opbench.benchmarks import everyday
from opbench.recording import recorder
from opbench.recording.capturing import Store
from opbench.worker import devices, garbage, gradients, timing
from opbench.worker.arrays import leaves
from opbench.worker.checks import ties
from opbench.worker.checks.outputs import assert_matches
from opbench.worker.global_state import GlobalState

US = 1000


def benchmark(setup=dict, **makers):
    """`setup` gives the attributes, and each maker takes the instance."""
    members = {
        name: opbench.variant(name=name)(lambda self, make=make: make(self))
        for name, make in makers.items()
    }
    members["setup"] = lambda self: vars(self).update(setup())
    return type("Trial", (opbench.Benchmark,), members)


class Card:
    """A host and two streams in simulated nanoseconds. A launch takes 8 us, and a wait 10."""

    def __init__(self):
        self.now, self.busy_until = 0, {"main": 0, "side": 0}

    def launch(self, us, stream="main"):
        self.now += 8 * US
        self.busy_until[stream] = max(self.busy_until[stream], self.now) + us * US

    def synchronize(self, device=None):
        self.now = max(self.now, *self.busy_until.values()) + 10 * US

    def event(self, enable_timing):
        def record(stream):
            event.at = max(self.busy_until[stream], self.now)

        def elapsed_time(end):
            assert enable_timing and end.at <= self.now, "CUDA refuses an event that is pending"
            return (end.at - event.at) / 1e6

        event = types.SimpleNamespace(record=record, elapsed_time=elapsed_time)
        event.query = lambda: event.at <= self.now
        return event


@pytest.fixture
def card(monkeypatch):
    card = Card()
    parts = {
        "synchronize": card.synchronize,
        "Event": card.event,
        "_sleep": lambda cycles: card.launch(cycles / 2000),
        "current_stream": lambda device: "main",
        "device": nullcontext,
        "get_device_name": lambda device: "Simulated",
    }
    for name, part in parts.items():
        monkeypatch.setattr(torch.cuda, name, part)
    clock = types.SimpleNamespace(perf_counter_ns=lambda: card.now)
    for module in (devices, timing):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(devices, "_backend", lambda kind: torch.cuda)
    monkeypatch.setattr(devices, "in_use", lambda *_: ["cuda"])
    return card


def test_a_call_with_a_reset_is_timed_without_its_reset_launch_and_wait(card):
    def lone(us, stream="main"):
        return lambda _: opbench.Timed(
            lambda: card.launch(us, stream), reset=lambda: card.launch(300)
        )

    results = results_of(benchmark(short=lone(20), long=lone(900), aside=lone(900, "side")))
    assert (results["short"].best_us, results["long"].best_us) == (20, 900)
    assert 700 < results["aside"].best_us <= 900
    assert {(it.method, it.ran["timed_by"]) for it in results.values()} == {(35, "events")}


def test_the_head_start_hides_no_work_of_the_host_and_lengthens_no_wait(card):
    def on_host(us):
        card.now += us * US

    calls = {
        "short": lambda: on_host(30),
        "long": lambda: on_host(150),
        "waits": lambda: (card.launch(20), card.synchronize()),
    }
    makers = {name: lambda _, it=it: opbench.Timed(it, reset=list) for name, it in calls.items()}
    assert [it.median_us for it in results_of(benchmark(**makers)).values()] == [30, 150, 38]


def test_a_batch_keeps_its_method_and_says_if_launches_set_its_time(card):
    results = results_of(
        benchmark(short=lambda _: lambda: card.launch(3), long=lambda _: lambda: card.launch(20))
    )
    assert [it.has_warning("launches") for it in results.values()] == [True, False]
    assert results["long"].best_us == pytest.approx(20, rel=0.03)
    assert {it.method for it in results.values()} == {3}


def test_a_long_call_and_one_with_a_reset_can_be_bound_by_launches_too(card):
    trial = benchmark(
        many=lambda _: lambda: [card.launch(1) for _ in range(400)],
        lone=lambda _: opbench.Timed(lambda: card.launch(2), reset=list),
        lone_and_long=lambda _: opbench.Timed(lambda: card.launch(20), reset=list),
    )
    assert [it.has_warning("launches") for it in results_of(trial).values()] == [True, True, False]


def test_times_by_events_are_not_compared_with_older_ones(card):
    lone = benchmark(only=lambda _: opbench.Timed(lambda: card.launch(5), reset=list))
    new = results_of(lone)["only"]
    reports = [opbench.Report(results=[it]) for it in (new.model_copy(update={"method": 3}), new)]
    assert "method differs: 3 and 35" in opbench.compare(*reports).model_dump_json()


def test_a_recordings_shares_are_of_the_devices_time(card, monkeypatch):
    class OnTheCard(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            if us := {"aten.exp.default": 90, "aten.neg.default": 10}.get(str(func)):
                card.launch(us)
            return func(*args, **(kwargs or {}))

    monkeypatch.setattr(recorder, "accelerators_in", lambda _: ["cuda"])
    monkeypatch.setattr(recorder, "_stopwatch", recorder._stopwatch.__wrapped__)
    x = torch.ones(4)
    with OnTheCard():
        calls = recorder.record_calls(torch.nn.Identity(), lambda: x.exp().neg(), Store(False, []))
    assert [call["share"] for call in calls] == [0.9, 0.1]


@pytest.mark.parametrize("library", [np, torch])
def test_unwritten_output_fails_where_the_allocator_adds_no_garbage(library, monkeypatch):
    """As a caching allocator does, this one hands out the block that was freed last."""
    blocks = []

    def empty(*_, **__):
        free = (it for it in blocks if sys.getrefcount(it) <= 3)
        if (block := next(free, None)) is None:
            blocks.append(block := library.zeros(64, dtype=library.uint8))
        return block

    def full(_, value, **__):
        (block := empty())[:] = value
        return block

    def written():
        (block := empty())[:] = library.arange(64)
        return block

    monkeypatch.setattr(garbage, "_mallopt", None)
    monkeypatch.setattr(library, "full", full)
    trial = benchmark(unwritten=lambda _: empty, reference=lambda _: written)
    assert "112" in results_of(trial)["unwritten"].reason  # The garbage's byte.


def test_every_free_block_of_cudas_cache_is_filled_before_a_checked_call(monkeypatch):
    def segment(kind, *sizes, stream=0, pool=(0, 0)):
        blocks = [{"size": it, "state": "inactive"} for it in sizes]
        blocks.append({"size": 1024, "state": "active_allocated"})
        facts = {"segment_type": kind, "stream": stream, "segment_pool_id": pool}
        return {"device": 1, "blocks": blocks, **facts}

    segments = [
        *(segment("small", 512, 2**20 + 2048), segment("large", 2**24)),
        *(segment("large", 2**25, stream=7), segment("large", 2**26, pool=(0, 1))),
    ]
    log = []
    monkeypatch.setattr(devices, "in_use", lambda *_: [])
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "memory_snapshot", lambda: segments)
    monkeypatch.setattr(torch, "full", lambda size, _, dtype, device: log.append((device, *size)))
    trial = benchmark(reference=lambda _: int, other=lambda _: lambda: log.append("call") or 0)
    assert results_of(trial)["other"].check == "passed"
    first = log.index("call")
    assert log[first - 4 : first] == [("cuda:1", it) for it in (2**24, 2**20, 2048, 512)]
    assert set(log[first:]) == {"call"}


def test_a_draw_from_a_devices_generator_is_noticed(monkeypatch):
    generator, seed = torch.Generator(), torch.manual_seed
    monkeypatch.setattr(torch, "manual_seed", lambda it: (seed(it), generator.manual_seed(it)))
    monkeypatch.setattr(devices, "in_use", lambda *_: [])
    monkeypatch.setattr(torch.xpu, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.xpu, "get_rng_state_all", lambda: [generator.get_state()])
    monkeypatch.setattr(torch.xpu, "set_rng_state_all", lambda it: generator.set_state(it[0]))
    # Compiled code makes other numbers of the same draws.
    monkeypatch.setattr(torch, "compile", lambda call, dynamic: lambda: call().flip(0))
    monkeypatch.setattr("opbench.worker.dynamo.Watcher.found_nothing", False)
    trial = benchmark(dropout=lambda _: lambda: torch.rand(64, generator=generator))
    result = results_of(trial, use_compile=True)["dropout"]
    assert (result.status, result.check) == ("ok", "unchecked") and "random" in result.reason


@pytest.fixture
def settings():
    """Puts torch's settings back."""
    with closing(GlobalState(on_import=lambda _: None)):
        yield


def in_tf32(x):
    return ((x.view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32)


def test_tf32_excuses_only_the_operators_that_torch_is_set_to_use_it_for(monkeypatch, settings):
    def checks():
        trial = benchmark(
            lambda: {"x": torch.randn(2, 64, 6, 6), "w": torch.randn(64, 64, 3, 3)},
            reference=lambda s: lambda: s.w.flatten(1) @ F.unfold(s.x, 3),
            convolves=lambda s: lambda: F.conv2d(in_tf32(s.x), in_tf32(s.w)).flatten(2),
            multiplies=lambda s: lambda: in_tf32(s.w).flatten(1) @ F.unfold(in_tf32(s.x), 3),
            is_wrong=lambda s: lambda: 1.01 * F.conv2d(s.x, s.w).flatten(2),
        )
        return [name for name, it in results_of(trial).items() if it.check == "passed"][1:]

    assert checks() == []
    real = devices.in_tf32
    monkeypatch.setattr(devices, "in_tf32", lambda _: real(["cuda"]))
    assert checks() == ["convolves"]
    torch.backends.cudnn.allow_tf32 = False
    assert checks() == []
    torch.backends.cuda.matmul.allow_tf32 = True
    assert checks() == ["convolves", "multiplies"]


@pytest.mark.skipif(not hasattr(torch.backends, "fp32_precision"), reason="torch is too old")
@pytest.mark.parametrize("precision", ["tf32", "ieee"])
def test_the_bundled_checks_follow_the_newer_precision_flags(precision, settings):
    for owner in (torch.backends.cuda.matmul, torch.backends.cudnn.conv):
        owner.fp32_precision = precision
    found = {kind().may_use_tf32() for kind in (everyday.MatMul, everyday.Conv2d)}
    assert found == {precision == "tf32"}


def test_the_bundled_references_make_no_float64_on_mps():
    class WithoutFloat64(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            output = func(*args, **(kwargs or {}))
            assert not (torch.is_tensor(output) and output.is_mps and output.dtype == torch.float64)
            return output

    with FakeTensorMode(), WithoutFloat64():
        case = everyday.Softmax()
        case.inputs = [torch.empty(4, 4, device="mps")]
        output = case.reference()()
    assert (output.device.type, output.dtype) == ("mps", torch.float32)


def test_the_checks_make_no_tensor_on_the_default_device():
    keys, leaf = torch.tensor([[1.0, 1.0, 0.0]]), torch.ones(3, requires_grad=True)
    first, second, row = torch.tensor([0]), torch.tensor([1]), keys[0]
    with torch.device("meta"):
        assert ties.differ_only_in_ties(first, second, keys)
        assert_matches([row, row[0]], [row.numpy(), 1.0])
        assert gradients._through_autograd(2 * leaf, [leaf]).result()[0].is_cpu


def test_a_card_that_admits_one_process_is_named_as_the_cause():
    def setup():
        raise RuntimeError("CUDA error: CUDA-capable device(s) is/are busy or unavailable\n" * 20)

    reason = results_of(benchmark(setup, only=lambda _: int))["only"].reason
    assert all(it in reason for it in ("exclusive-process", "--processes 1", "CUDA error"))


@pytest.mark.parametrize("library", ["jax", "cupy"])
def test_the_work_that_jax_and_cupy_queue_is_timed(library, monkeypatch):
    pending = set()

    class Array:
        def __init__(self):
            pending.add(self)

    def wait(values):
        for _, array in leaves(values):
            time.sleep(0.001 * (array in pending))
            pending.discard(array)

    runtime = types.SimpleNamespace(deviceSynchronize=lambda: wait([*pending]))
    parts = {
        "jax": {"Array": Array, "block_until_ready": wait, "live_arrays": lambda: [*pending]},
        "cupy": {"ndarray": Array, "cuda": types.SimpleNamespace(runtime=runtime)},
    }
    monkeypatch.setitem(sys.modules, library, types.SimpleNamespace(**parts[library]))
    trial = benchmark(
        returns=lambda _: Array,
        stores=lambda s: lambda: setattr(s, "out", Array()),
        plain=lambda _: int,
    )
    *queued, plain = results_of(trial).values()
    assert min(it.best_us for it in queued) >= 1000  # Sleeping can only take longer.
    assert {(it.method, it.ran["timed_by"]) for it in queued} == {(33, library)}
    assert plain.method is None
