"""On the day that torch removes its quantization, only the variants that use it may go."""

import os
import shutil
import subprocess
import sys

import pytest
from commands import REPOSITORY, opbench, saved, write, write_benchmark

ONCE = ["--rounds=1", "--processes=1", "-o", "out.json"]

REMOVED = [
    *("torch.quint8", "torch.qint8", "torch.qint32", "torch.quint4x2", "torch.qscheme"),
    *("torch.per_tensor_affine", "torch.quantize_per_tensor", "torch.quantize_per_channel"),
    *("torch._empty_affine_quantized", "torch.dequantize", "torch.ops.quantized.add"),
    *("torch.backends.quantized", "torch.ao.quantization", "torch.ao.nn.quantized"),
    *("import torch.ao.quantization", "import torch.ao.nn.quantized", "x.is_quantized"),
]


@pytest.fixture(autouse=True)
def taken_away(tmp_path_factory, monkeypatch):
    """It applies to every process that the test starts."""
    site = tmp_path_factory.mktemp("site")
    shutil.copy(REPOSITORY / "tests/support/without_quantization.py", site / "sitecustomize.py")
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)


def test_the_kernels_take_tensors_and_the_bundled_models_say_what_is_missing():
    script = f"""
        import pytest, torch
        import opbench.benchmarks
        from opbench import kernels
        from opbench.profiled_models import BUNDLED_MODELS, workload

        x = torch.tensor([-1.0, 0.0, 2.0])
        for statement in {REMOVED!r}:
            with pytest.raises((AttributeError, ImportError)):
                exec(statement)
        for library in (kernels, kernels.reference):
            observer = library.HistogramObserver(dtype="torch.qint8")
            observer(x)
            assert observer.max_val == 2
            q = library.quantize_per_tensor(x, 0.5, 10, "torch.quint8")
            assert library.dequantize(library.relu6(q)).tolist() == [0, 0, 2]
            with pytest.raises(TypeError, match="expected a Quantized"):
                library.relu6(x)
        with pytest.raises(TypeError, match="this torch has no torch.quint8"):
            q.to_torch()
        for model in BUNDLED_MODELS:
            with pytest.raises(opbench.InputError, match="no torch.ao.quantization"):
                workload.workload_of(model, None, None, None)
        with pytest.raises(opbench.InputError, match="no torch.ao.quantization"):
            workload.time_on_each_engine("efficientnet_b1")
        with pytest.raises(opbench.InputError, match="leave out --engine"):
            workload.workload_of("model.py:build", "x86", None, None)
    """
    subprocess.run([sys.executable, write("script.py", script)], check=True)


def test_only_torchs_quantized_variants_are_skipped():
    done = opbench("run", *ONCE)
    assert done.returncode == 0, done.stderr
    results = saved()["results"]
    with_kernels = {each["operator"] for each in results if each["variant"] == "optimized"}
    assert {"QAdd", "HistogramObserver", "Dequantize"} <= with_kernels
    for each in results:
        if each["operator"] in with_kernels and each["variant"].startswith("torch"):
            assert each["status"] == "skipped", each
            assert each["reason"].startswith(("this torch has no torch.", "on qnnpack")), each
        else:
            assert (each["status"], each["check"]) == ("ok", "passed"), each
    names = {each["name"] for each in results}
    assert "QuantizePerChannel_C3_M512_N512_axis0_dtypetorch.quint8" in names


def test_a_users_config_that_names_a_removed_dtype_loses_only_that_case():
    write_benchmark(
        "fill.py",
        """
        import torch

        @opbench.register
        class Fill(opbench.Benchmark):
            def setup(self, dtype: torch.dtype | None):
                self.x = torch.ones(4, dtype=dtype)

            @opbench.variant
            def torch_clone(self):
                return self.x.clone
        """,
    )
    write("fill.yaml", "Fill:\n  params: {dtype: [float32, quint8]}")
    done = opbench("run", "fill.py", *ONCE)
    assert done.returncode == 0, done.stderr
    kept, lost = saved()["results"]
    assert (kept["name"], kept["status"]) == ("Fill_dtypetorch.float32", "ok")
    assert (lost["name"], lost["status"]) == ("Fill_dtypetorch.quint8", "skipped")
    assert lost["reason"] == "this torch has no torch.quint8"


def test_a_float_model_is_profiled():
    write("model.py", "import torch\ndef build(): return torch.nn.Linear(4, 4), torch.ones(2, 4)")
    done = opbench("profile", "model.py:build", "--variants=torch,optimized", *ONCE)
    assert done.returncode == 0, done.stderr
    assert "aten::addmm" in done.stdout
    assert [each["status"] for each in saved()["results"]] == ["ok", "ok"]
    assert saved()["engine"] is None
