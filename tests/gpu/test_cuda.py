"""`make test-gpu` runs these. They need a CUDA card, and fail without one."""

import statistics

import pytest
import torch
from commands import write_benchmark

import opbench

SOURCE = """
    import torch

    @opbench.register
    class Product(opbench.Benchmark):
        def setup(self, n: int, device: str):
            self.x = torch.randn(n, n, device=device)

        def bytes_moved(self):
            return 2 * self.x.nbytes

        @opbench.variant(default=False)
        def asserts(self):
            beyond = torch.tensor([10**6], device=self.x.device)
            return lambda: self.x[beyond]

        @opbench.variant
        def product(self):
            return lambda: self.x @ self.x
"""


@pytest.fixture(autouse=True)
def benchmark_file():
    assert torch.cuda.is_available(), "these tests need a CUDA device"
    write_benchmark("b.py", SOURCE)


def run(n=4096, device="cuda", **options):
    return opbench.run("b.py", set={"n": n, "device": device}, **options).results


def by_events_us(call):
    times = []
    for _ in range(30):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        call()
        end.record()
        end.synchronize()
        times.append(1000 * start.elapsed_time(end))
    return statistics.median(times)


@pytest.mark.parametrize("n", [256, 1024, 4096])
def test_our_times_beside_cuda_events_and_triton(n):
    """It prints the times for a person to read, since tests assert no speeds."""
    do_bench = pytest.importorskip("triton.testing").do_bench
    (warm,), (cold,) = run(n), run(n, cold_cache=True)
    x = torch.randn(n, n, device="cuda")
    events, triton = (
        by_events_us(lambda: x @ x),
        1000 * do_bench(lambda: x @ x, return_mode="median"),
    )
    print(f"\nn={n}, warm: opbench {warm.median_us:.1f} us, CUDA events {events:.1f} us")
    print(f"n={n}, cold: opbench {cold.median_us:.1f} us, do_bench {triton:.1f} us")
    assert (warm.ran["gpu"], warm.limit_us) == (torch.cuda.get_device_name(), None)
    assert warm.peak_bytes >= x.nbytes


def test_a_device_side_assert_costs_only_its_own_result():
    assert [result.status for result in run(variants="asserts,product")] == ["error", "ok"]


def test_the_last_card_is_measured_and_the_next_is_skipped():
    count = torch.cuda.device_count()
    last, beyond = run(device=[f"cuda:{count - 1}", f"cuda:{count}"])
    assert (last.ran["gpu"], beyond.status) == (torch.cuda.get_device_name(count - 1), "skipped")
    assert last.peak_bytes >= 4 * 4096**2


def test_the_bundled_cases_pass_their_checks():
    results = opbench.run(tag_filter="cuda", rounds=2, processes=1).results
    assert {(result.status, result.check) for result in results} == {("ok", "passed")}
