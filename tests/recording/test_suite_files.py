"""Opening a suite: a stored one, and ones that are damaged or are something else."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from commands import FIXTURES, write
from safetensors.torch import load_file, save_file

from opbench.errors import InputError
from opbench.runner.bundle import pack
from opbench.suite.filters import Filter
from opbench.suite.recorded.cases import calls_listing
from opbench.suite.recorded.reading import open_suite
from opbench.suite.sources import find_sources, find_suites

CALLS, VALUES = Path("suite/opbench-suite.json"), Path("suite/opbench-suite.safetensors")


@pytest.fixture(autouse=True)
def suite(in_own_folder):
    shutil.copytree(FIXTURES / "suite_v1", "suite")


def edit(change):
    data = json.loads(CALLS.read_text())
    change(data, next(it for it in data["calls"] if it["operator"] == "aten.embedding.default"))
    CALLS.write_text(json.dumps(data))


def test_the_safetensors_library_reads_the_values_and_may_write_them_again():
    arrays = load_file(VALUES)
    assert any(it.tolist() == [3, 1, 4, 1, 5, 9] for it in arrays.values())
    save_file({key: torch.clone(it) for key, it in arrays.items()}, VALUES, {"by": "another"})
    assert open_suite(CALLS).places.keys() == arrays.keys()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data, _: data.update(format="opbench-report"), "is not a suite"),
        (lambda data, _: data.update(version=2), "version 2.*upgrade opbench"),
        (lambda data, _: data.update(calls=[]), "holds no call"),
        (lambda data, call: data["calls"].append(call), "listed twice"),
        (lambda _, call: call.update(count="many"), r"calls\.\d+\.count"),
        (lambda _, call: call.update(operator="os.system('x')"), r"calls\.\d+\.operator"),
        (lambda _, call: call.update(name="a\x1b[2Jb"), r"calls\.\d+\.name"),
        (lambda _, call: call.pop("invocation"), "no invocation"),
        (lambda _, call: call["invocation"]["args"].append({"tensor": 9}), "not a valid argument"),
        (lambda _, call: call["invocation"]["args"].append({"torch": "a()"}), "not a valid arg"),
        (lambda _, call: call["invocation"]["tensors"][0].update(offset=10**6), "beyond"),
        (lambda _, call: call["invocation"]["tensors"][0].update(strides=[1]), "strides"),
        (lambda _, call: call["invocation"]["storages"][0].update(size=10**13), "too large"),
        (lambda _, call: call["invocation"]["storages"][0].update(values="x"), "lacks its values"),
    ],
)
def test_a_damaged_suite_is_refused_with_the_cause(change, message):
    edit(change)
    with pytest.raises(InputError, match=message):
        open_suite(CALLS)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (CALLS, lambda data: data[:-40], "damaged, or is not JSON"),
        (CALLS, lambda _: b"[" * 100_000, "damaged, or is not JSON"),
        (VALUES, lambda data: data[:-4], "shorter than its header says"),
        (VALUES, lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (VALUES, lambda _: b"version https://git-lfs", "does not start with a safetensors header"),
    ],
)
def test_damaged_bytes_are_refused_with_the_cause(file, change, message):
    file.write_bytes(change(file.read_bytes()))
    with pytest.raises(InputError, match=message):
        open_suite(CALLS)


def test_a_huge_file_is_not_read():
    with CALLS.open("ab") as stream:
        stream.truncate(2**28)
    with pytest.raises(InputError, match="too large for a suite"):
        open_suite(CALLS)


def test_code_in_a_suites_folder_is_never_imported():
    write("suite/extra.py", "import opbench")
    write("suite/deeper/more.py", "import opbench")
    own = write("mine.py", "import opbench")
    assert [it.path for it in find_sources([Path()])] == [str(own.resolve())]
    assert find_suites([Path(), Path("suite"), CALLS]) == [CALLS.resolve()]


def test_filters_choose_among_the_calls():
    def operators(**keep):
        listing = calls_listing(open_suite(CALLS), "file", [], Filter(**keep), None)
        return {case["operator"] for case in listing.cases}

    assert operators(operators=["aten.addmm.default"]) == {"aten.addmm.default"}
    assert "aten.threshold_backward.default" in operators() - operators(forward_only=True)
    assert not operators(device="cuda")


def test_the_models_time_holds_only_on_the_cpu_that_recorded_it():
    suite = open_suite(CALLS)
    times = [
        calls_listing(suite, "file", [], Filter(), cpu).cases[0]["recorded"].model_us
        for cpu in (suite.recording["cpu"], "another")
    ]
    assert times == [suite.recording["model_us"], None]


def test_a_cluster_gets_the_values_however_large():
    with VALUES.open("ab") as stream:
        stream.truncate(9 * 2**20)
    bundle = pack({"paths": [str(Path("suite").resolve())], "options": {}}, [])
    assert set(bundle.files) == {str(CALLS), str(VALUES)}
