"""Files written for operator_benchmark, and its flags."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from commands import opbench, write

import opbench as api
from opbench.compat import api as op_bench
from opbench.compat.configs import split_config
from opbench.compat.names import fixed_name

ONCE = ["--rounds", "2", "--processes", "1", "-o", "out.json"]

SUITE = {
    "__init__.py": "",
    "operator_benchmark.py": "raise ImportError('the original must not be imported')",
    "everything.py": """
        import operator_benchmark as op_bench
        from pt import scale_test, unary_test
        op_bench.benchmark_runner.main()
    """,
    "pt/__init__.py": "",
    "pt/sizes.py": """
        import operator_benchmark as op_bench
        usual = op_bench.config_list(
            attr_names=["N", "shape"], attrs=[[4, [2, 2]]], tags=["short", "long"],
            cross_product_configs={"device": ["cpu", "cuda"]},
        ) + op_bench.cross_product_configs(N=[8], shape=[(1,)], device=["cpu"], tags=["huge"])
    """,
    "pt/scale_test.py": """
        import operator_benchmark as op_bench
        import torch
        from pt import sizes

        class Scale(op_bench.TorchBenchmarkBase):
            def init(self, N, shape, device):
                assert N < 8, "init ran for a config that was not selected"
                x, y = (torch.rand(N, device=device, requires_grad=self.auto_set()) for _ in "xy")
                with open("inits", "a") as log:
                    print(x.requires_grad, y.requires_grad, file=log)
                self.inputs = {"x": x, "y": y}
                self.set_module_name("scale")

            def forward(self, x, y):
                return x * y

        op_bench.generate_pt_test(sizes.usual, Scale)
        op_bench.generate_pt_gradient_test(sizes.usual, Scale)
    """,
    "pt/unary_test.py": """
        import operator_benchmark as op_bench
        import torch

        ops = op_bench.op_list(
            attr_names=["op_name", "op_func"], attrs=[["abs", torch.abs], ["neg", torch.neg]]
        )
        awkward = {"latency": ["a:b, c"] * 2, "dtype": ["f"]}
        configs = op_bench.cross_product_configs(**awkward, tags=["short"])

        class Unary(op_bench.TorchBenchmarkBase):
            def init(self, latency, dtype, op_func):
                self.inputs, self.op_func = {"x": torch.ones(3)}, op_func

            def forward(self, x):
                return self.op_func(x)

        class Namesake(Unary):
            pass

        class Varying(op_bench.TorchBenchmarkBase):
            def init(self, kind):
                self.set_module_name(f"varying {kind}")
                self.inputs = {"x": torch.ones(1) * {"good": 1}[kind]}

            def forward(self, x):
                return x

        op_bench.generate_pt_tests_from_op_list(ops, configs, Unary)
        op_bench.generate_pt_tests_from_op_list(ops[:1], configs, Namesake)
        kinds = op_bench.cross_product_configs(kind=["bad", "good"], tags=["short"])
        op_bench.generate_pt_test(kinds, Varying)
    """,
    "pt/broken_test.py": "import operator_benchmark\nimport not_installed\n",
}
SCALE = "scale_N4_shape[2,2]_cpu"


@pytest.fixture(autouse=True)
def suite():
    for name, text in SUITE.items():
        write(Path("operator_benchmark", name), text)


def test_a_folder_runs_under_the_original_names():
    outputs = ["--output_json", "a.json", "--output-csv", "a.csv"]
    outputs += ["--output-json-for-dashboard", "d.json", "--benchmark_name", "mine"]
    done = opbench("run", "operator_benchmark", *ONCE, *outputs, "--operators", "None")
    assert done.returncode == 3
    report = api.load("out.json")
    assert {(r.name, r.direction[0], r.variant, r.status) for r in report.results} == {
        ("broken_test.py", "f", "import", "error"),
        (SCALE, "f", "torch", "ok"),
        *((f"{SCALE}_bwd{which}", "b", "torch", "ok") for which in ("all", 1, 2)),
        *(("scale_N4_shape[2,2]_cuda", direction, "torch", "skipped") for direction in "fb"),
        ("abs_latencya:b,c_dtypef", "f", "torch", "ok"),
        ("abs_latencya:b,c_dtypef", "f", "torch#2", "ok"),
        ("neg_latencya:b,c_dtypef", "f", "torch", "ok"),
        ("varyingbad_kindbad", "f", "torch", "error"),
        ("varyinggood_kindgood", "f", "torch", "ok"),
    }
    assert (
        f"# Name: {SCALE}_bwd1\n# Input: N: 4, shape: [2, 2], device: cpu\nBackward" in done.stdout
    )
    inits = {"False False", "True True", "True False", "False True"}
    assert set(Path("inits").read_text().splitlines()) == inits

    medians = {(r.name, r.direction): r.median_us for r in report.results if r.variant == "torch"}
    Path("log.txt").write_text(done.stdout)
    for file in ("log.txt", "a.json", "a.csv", "d.json"):
        imported = api.load(file, occurrence="first").results
        assert len(imported) == 7
        for each in imported:
            assert each.median_us == pytest.approx(medians[each.name, each.direction], abs=1e-3)
    rows = list(csv.DictReader(Path("a.csv").read_text().splitlines()))
    assert f"{SCALE}_bwdall_BACKWARD" in [row["Case Name"] for row in rows]
    assert json.loads(Path("d.json").read_text())[0]["benchmark"]["name"] == "mine"


def test_a_module_runs_by_name_and_calls_only_the_inits_it_needs():
    jit, mode = ("yes", "JIT") if hasattr(torch.jit, "trace") else ("no", "Eager")
    flags = ["--operator_range", "n-o", "--num-runs", "2", "--iterations", "5", "--use_jit", jit]
    done = subprocess.run(
        [sys.executable, "-m", "opbench.compat", "everything", *flags, *ONCE],
        cwd="operator_benchmark",
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert f"# Mode: {mode}\n# Name: neg_" in done.stdout
    assert "\nRun: 1, Forward Execution Time (us) : " in done.stdout
    (result,) = api.load("operator_benchmark/out.json").results
    check = "passed" if mode == "JIT" else "unchecked"  # Eager has nothing to be checked against.
    assert (result.check, result.samples[0].calls, len(result.samples[0].us)) == (check, 5, 4)
    assert not Path("operator_benchmark/inits").exists()


def test_listing_takes_the_filters():
    file = "operator_benchmark/pt/scale_test.py"
    done = opbench("run", "--forward-only", file, "--list_tests", "--tag_filter", "long")
    assert done.stdout.endswith(f"# Tag : long\n\n# List of tests:\n# {SCALE}\n")
    done = opbench("run", file, "--list-ops", "--test-name", f"{SCALE}_bwd2", "--tag-filter", "no")
    assert done.stdout.endswith("# List of Operators to run:\n# scale\n")


DEVICES = """
    import operator_benchmark as op_bench
    import torch

    def configs(tag, **axes):
        return op_bench.cross_product_configs(**axes, tags=[tag])

    class Shift(op_bench.TorchBenchmarkBase):
        def init(self, device="cpu", to="cpu"):
            shift = torch.ones(1, device=to)
            x = torch.ones(8, device=device, requires_grad=self.auto_set())
            self.inputs = {"shift": shift, "x": x}
            self.set_module_name("shift".lower())

        def forward(self, shift, x):
            assert not torch.compiler.is_compiling()
            return x + shift

    short = configs("short", device=["cpu", "mtia", "hpu"]) + configs("short", to=["npu"])
    op_bench.generate_pt_gradient_test(short + configs("long", device=["mtia", "hpu"]), Shift)
"""


def test_backward_cases_stay_eager_and_have_the_originals_traffic():
    write("devices_test.py", DEVICES)
    done = opbench("run", "devices_test.py", "--use-compile", *ONCE)
    assert done.returncode == 0, done.stderr
    results = api.load("out.json").results
    assert [each.status for each in results] == ["ok"] * 2 + ["skipped"] * 3
    assert {(r.mode, r.compile_seconds, r.method, r.bytes_moved) for r in results[:2]} == {
        ("compile", None, 5, 4 * (1 + 8 + 8))
    }


def test_a_tag_that_only_other_devices_have_is_not_called_unknown():
    write("devices_test.py", DEVICES)
    done = opbench("run", "devices_test.py", "--tag-filter", "long", "--device", "cpu")
    assert done.returncode == 2
    assert "those tagged long are on mtia, hpu, and none is on cpu" in done.stderr


def test_the_default_output_is_like_the_input_with_the_most_elements():
    module = op_bench.TorchBenchmarkBase()
    assert module.get_memory_traffic_bytes() is None
    module.inputs = {"x": torch.ones(3).double(), "mask": torch.ones(5).bool(), "dim": 0}
    assert module.get_memory_traffic_bytes() == 24 + 5 + 5


def test_the_gate_takes_these_files():
    file = "operator_benchmark/pt/unary_test.py"
    flags = ["--operators", "neg", "--threshold", "900%", "--format", "json"]
    done = opbench("gate", file, "--base", "dir:.", "--head", "dir:.", *flags)
    assert [row["verdict"] for row in json.loads(done.stdout)["rows"]] == ["same"]


def test_random_configs_repeat_and_follow_their_weights():
    def draw():
        weights = op_bench.attr_probs(M=[1, 0, 3])
        return op_bench.random_sample_configs(
            M=[1, 2, 3], probs=weights, total_samples=40, tags=["x"]
        )

    assert draw() == draw()
    assert {split_config(config)[0]["M"] for config in draw()} == {1, 3}


def test_generated_configs_vary_the_last_axis_fastest():
    configs = op_bench.generate_configs(M=[1, 2], N=[3, 4], sample_func=op_bench.cross_product)
    assert [tuple(split_config(each)[0].values()) for each in configs] == [
        (1, 3),
        (1, 4),
        (2, 3),
        (2, 4),
    ]


class Nameless(op_bench.TorchBenchmarkBase):
    def init(self):
        self.inputs = {}


class Named(Nameless):
    def init(self):
        super().init()
        self.set_module_name("named")


class Conditional(Nameless):
    def init(self, fast):
        if fast:
            self.set_module_name("fast")


class Delegating(Nameless):
    def init(self):
        print(self)


class Renamed(Named):
    def init(self):
        self.set_module_name("first")
        super().init()


def test_a_name_is_taken_from_the_source_only_where_that_is_certain():
    classes = (Nameless, Named, Conditional, Delegating, Renamed)
    assert list(map(fixed_name, classes)) == ["", "named", None, None, None]
