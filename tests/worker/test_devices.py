"""Accelerators, against a stand-in for one. `make test-gpu` tries a real card."""

from pathlib import Path

import pytest
from commands import write, write_benchmark

import opbench

ONCE = {"rounds": 2, "processes": 1}

STAND_IN = """
    import collections, types, torch
    queued, faults, jobs = collections.Counter(), [], []

    def synchronize(device=None):
        if faults:
            raise RuntimeError("device-side assert triggered")
        time.sleep(0.001 * queued.pop(str(device or "current"), 0))

    kind = os.environ["KIND"]
    torch.accelerator.current_accelerator = lambda: types.SimpleNamespace(type=kind)
    torch.accelerator.is_available = lambda: os.path.exists("gpu")
    torch.accelerator.device_count = lambda: 2
    torch.accelerator.synchronize = synchronize
    module = getattr(torch, kind)
    module.get_device_name = lambda device: f"Mock {device}"
    module.empty_cache = jobs.clear
    module.mem_get_info = lambda device: (100 - 30 * len(set(jobs)), 100)

    @opbench.register
    class Launch(opbench.Benchmark):
        def setup(self, device: str, n: int = 0):
            jobs.append(n)
            print(len(set(jobs)), file=open("resident", "a"))
            self.queue = device if device.endswith(":1") else "current"

        def bytes_moved(self):
            return 64

        @opbench.variant
        def only(self):
            return lambda: queued.update([self.queue])

        @opbench.variant(default=False)
        def asserts(self):
            return lambda: faults.append(1)

        @opbench.variant(default=False)
        def after(self):
            return self.only()
"""


@pytest.mark.parametrize("device", ["cuda", "cuda:1", "xpu", "mps"])
def test_a_device_is_skipped_if_absent_and_otherwise_waited_for(device, monkeypatch):
    monkeypatch.setenv("KIND", kind := device.partition(":")[0])
    write_benchmark("b.py", STAND_IN)
    if device in ("cuda", "mps"):
        (result,) = opbench.run("b.py", set={"device": device}, **ONCE).results
        assert result.status == "skipped" and kind.upper() in result.reason
    Path("gpu").touch()
    result, beyond = opbench.run("b.py", set={"device": [device, f"{kind}:2"]}, **ONCE).results
    assert (result.ran["gpu"], result.method, result.limit_us) == (f"Mock {device}", 3, None)
    assert result.best_us >= 1000  # The queued work is counted, which sleeping can only lengthen.
    assert (beyond.status, beyond.reason) == ("skipped", f"there is no device {kind}:2")


def test_a_fault_on_the_device_costs_only_its_own_result_and_groups_fit_the_card(monkeypatch):
    monkeypatch.setenv("KIND", "cuda")
    write_benchmark("b.py", STAND_IN)
    write("gpu", "")
    report = opbench.run("b.py", set={"device": "cuda"}, variants="only,asserts,after", **ONCE)
    assert [result.status for result in report.results] == ["ok", "error", "ok"]
    opbench.run("b.py", set={"device": "cuda", "n": [1, 2, 3, 4, 5]}, **ONCE)
    assert max(Path("resident").read_text().split()) == "2"
