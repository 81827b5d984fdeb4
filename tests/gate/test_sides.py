"""Each side must run its own code, or the gate compares head with itself and passes."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from site import getsitepackages

import pytest
from commands import REPOSITORY, one_variant, opbench, write, write_benchmark
from projects import gate, origins, verdicts, write_library, write_project

# What an editable install does: a finder, ahead of the search path, that knows one fixed place.
EDITABLE_FINDER = """
    import importlib.util, sys
    class Finder:
        def find_spec(name, path=None, target=None):
            if name == "mylib":
                return importlib.util.spec_from_file_location(name, {file!r})
    sys.meta_path.insert(0, Finder)
"""


def with_editable_install(tmp_path_factory, file):
    site = tmp_path_factory.mktemp("site")
    write(site / "sitecustomize.py", EDITABLE_FINDER.format(file=str(Path(file).resolve())))
    return {**os.environ, "PYTHONPATH": str(site)}


@pytest.mark.parametrize("trap", ["current folder", "search path", "editable", "absolute path"])
def test_the_working_tree_does_not_shadow_base(commit, tmp_path_factory, trap):
    library = {"search path": "lib/mylib.py", "editable": "src/mylib.py"}.get(trap, "mylib.py")
    write_project(library=library)
    commit()
    write_library(library, ms=4)
    environment = {
        "search path": {**os.environ, "PYTHONPATH": str(Path("lib").resolve())},
        "editable": with_editable_install(tmp_path_factory, library),
    }.get(trap)
    path = Path("bench").resolve() if trap == "absolute path" else "bench"
    code, comparison = gate(path, "--base", "HEAD", env=environment)
    assert (code, verdicts(comparison)) == (1, {"Work": "slower"})
    for module in ("mylib", "Work"):
        base, head = origins(comparison, module)
        assert base.startswith(os.environ["OPBENCH_CACHE"])
        assert head.startswith(str(Path.cwd()))


def test_a_leak_that_cannot_be_prevented_stops_the_gate(commit, tmp_path_factory):
    write_project(library="unusual/mylib.py")
    commit()
    environment = with_editable_install(tmp_path_factory, "unusual/mylib.py")
    done = opbench("gate", "bench", "--base", "HEAD", env=environment)
    assert done.returncode == 2
    assert "is not running its own code: mylib was imported from" in done.stderr


def test_an_installed_copy_of_the_project_does_not_stand_in_for_both(commit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    inherited = [f"import site; site.addsitedir({outer!r})" for outer in getsitepackages()]
    write(site / "outer.pth", "\n".join(inherited))
    for name in ("mylib.py", "company/ops.py"):
        write_library(site / name)
    write(site / "mine-1.dist-info/METADATA", "Name: mine")
    write(site / "mine-1.dist-info/RECORD", "mylib.py,,")
    origin = {"url": Path("python").resolve().as_uri(), "dir_info": {}}
    write(site / "mine-1.dist-info/direct_url.json", json.dumps(origin))
    write_project(library="python/mylib.py")
    write_library("company/ops.py")
    write_benchmark("shared.py", "from company import ops\n" + one_variant("Shared", "ops.work()"))
    commit()
    write_library("company/ops.py", ms=4)

    def gated(path):
        command = [folder / "bin/python", "-m", "opbench", "gate", path, "--base", "HEAD"]
        return subprocess.run(command, capture_output=True, text=True)

    assert "an installed copy of this project" in gated("bench").stderr
    assert "SLOWER" in gated("shared.py").stdout


def test_from_a_subfolder_with_a_submodule(git, commit, monkeypatch):
    write_project(library="src/mylib.py")
    write(".gitattributes", "bench export-ignore")
    git("init", "-q", "src")

    def commit_both():
        git("-C", "src", "add", "-A")
        git("-C", "src", "commit", "-q", "-m", "change")
        commit()

    commit_both()
    write_library("src/mylib.py", ms=4)
    commit_both()
    monkeypatch.chdir("bench")
    assert gate("b.py", "--base", "HEAD~1", "--head", "HEAD")[0] == 1


def test_an_interpreter_without_opbench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    write_library(site / "mylib.py", ms=4)
    write_project()
    code, comparison = gate("bench", "--base", sys.executable, "--head", folder / "bin/python")
    assert (code, origins(comparison, "Work")[1]) == (1, str(Path("bench/b.py").resolve()))


def test_a_package_that_must_be_built(git, commit):
    write("pyproject.toml", "[build-system]\nrequires = ['setuptools']")
    write(
        "setup.py",
        "from setuptools import *\nsetup(name='mine', install_requires=['not-to-be-installed'],"
        " packages=[], ext_modules=[Extension('mylib', ['mylib.c'])])",
    )
    source = """
        #include <Python.h>
        static PyObject* work(PyObject* m, PyObject* a) { usleep(%s); Py_RETURN_NONE; }
        static PyMethodDef methods[] = {{"work", work, METH_NOARGS}, {0}};
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "mylib", 0, -1, methods};
        PyMODINIT_FUNC PyInit_mylib(void) { return PyModule_Create(&module); }
    """
    write("mylib.c", source % 200)
    write_benchmark("bench/b.py", "import mylib\n" + one_variant("Work", "mylib.work()"))
    commit()
    write("mylib.c", source % 4000)
    assert gate("bench", "--base", "HEAD")[0] == 1
    assert git("status", "--porcelain", "--ignored").split() == ["M", "mylib.c"]

    write("mylib.c", source % "undeclared")
    done = opbench("gate", "bench", "--base", "HEAD")
    assert done.returncode == 2
    assert "building HEAD" not in done.stderr
    assert "cannot build working tree" in done.stderr
    assert "undeclared" in done.stderr


def copy_opbench():
    for name in ("opbench", "configs"):
        shutil.copytree(REPOSITORY / name, name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "CMakeLists.txt", "README.md"):
        shutil.copy(REPOSITORY / name, name)


def test_a_cpp_change_in_opbench_itself(commit, monkeypatch):
    # Optimizing, and reading each header again for each file, take most of a build.
    monkeypatch.setenv("SKBUILD_CMAKE_BUILD_TYPE", "None")
    monkeypatch.setenv("CMAKE_ARGS", "-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0")
    copy_opbench()
    commit()
    search = Path("opbench/kernels/csrc/range_search.cpp")
    anchor = "  const KernelTable& table = active_table();\n"
    assert anchor in search.read_text()
    search.write_text(
        search.read_text().replace(
            anchor, anchor + "for (volatile int i = 0; i < 4000000;) i = i + 1;"
        )
    )
    # The timing loop is the controller's, whatever a side has done to its own.
    Path("opbench/worker/timing.py").write_text("raise SystemExit")
    flags = [
        "--operators",
        "HistogramObserverCalculateQparams",
        "--set",
        "qscheme=per_tensor_affine",
    ]
    code, comparison = gate("--base", "HEAD", "--variants", "optimized,torch", *flags)
    assert code == 1
    assert [(row["variant"], row["verdict"]) for row in comparison["rows"]] == [
        ("optimized", "slower"),
        ("torch", "same"),
    ]
    for module in ("opbench.kernels._native", "opbench.benchmarks"):
        base, head = origins(comparison, module)
        assert base != head
        assert os.path.commonpath([base, head]).startswith(os.environ["OPBENCH_CACHE"])


def test_a_side_without_the_extension_skips_optimized(commit):
    copy_opbench()
    commit()
    flags = ["--operators", "HistogramObserverCalculateQparams", "--set", "C=1", "--no-build"]
    code, comparison = gate("--base", "HEAD", *flags)
    assert (code, {row["variant"] for row in comparison["rows"]}) == (0, {"reference", "torch"})
