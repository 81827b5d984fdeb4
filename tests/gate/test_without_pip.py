"""`uv venv` makes an environment with neither pip nor setuptools. The gate must build in it."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path
from site import getsitepackages

import pytest
import uv
from commands import one_variant, write, write_benchmark
from projects import LENIENT

from opbench import InputError
from opbench.gate.installer import Installer

# A backend whose one module exists only once it is built. It must see the environment's torch.
BACKEND = """
import importlib.util, pathlib, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    assert importlib.util.find_spec("torch")
    name = "mine-1-py3-none-any.whl"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        wheel.write("mylib.py.in", "mylib.py")
        metadata = "Metadata-Version: 2.1\\nName: mine\\nVersion: 1\\nRequires-Dist: torch\\n"
        wheel.writestr("mine-1.dist-info/METADATA", metadata)
        wheel.writestr("mine-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("mine-1.dist-info/RECORD", "")
    return name
"""


@pytest.fixture
def publish(tmp_path_factory, monkeypatch):
    """Adds a package to a folder that is the installers' only source. It has a torch too."""
    folder = tmp_path_factory.mktemp("wheels")
    for tool in ("PIP", "UV"):
        monkeypatch.setenv(f"{tool}_FIND_LINKS", str(folder))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path_factory.mktemp("uv")))

    def add(name, source="", metadata=""):
        with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
            about = f"{name}-1.dist-info"
            wheel.writestr(f"{name}.py", source)
            wheel.writestr(
                f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n{metadata}"
            )
            wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{about}/RECORD", "")

    add("torch")
    return add


@pytest.fixture
def site(tmp_path_factory):
    """The packages of a new environment: all of this one's, but for the installers."""
    folder = tmp_path_factory.mktemp("a venv")
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    for entry in Path(getsitepackages()[0]).iterdir():
        if entry.name.partition("-")[0] not in ("pip", "uv", "setuptools", "distutils"):
            (packages / entry.name).symlink_to(entry)
    return packages


@pytest.mark.parametrize("has_uv", [True, False])
def test_a_torch_project_is_built_without_pip(commit, site, publish, tmp_path_factory, has_uv):
    programs, python = tmp_path_factory.mktemp("programs"), site.parents[2] / "bin/python"
    (programs / "git").symlink_to(shutil.which("git"))
    if has_uv:
        (programs / "uv").symlink_to(uv.find_uv_bin())
        publish("backend", BACKEND)
    else:  # Each start of the bundled pip takes seconds, so this build has its backend already.
        write(site / "backend.py", BACKEND)
    write(
        "pyproject.toml",
        "[build-system]\nrequires = ['backend', 'torch']\nbuild-backend = 'backend'",
    )
    write_benchmark("bench/b.py", "import mylib\n" + one_variant("Work", "mylib.work()"))
    write("mylib.py.in", "import time\ndef work(): time.sleep(0.0002)")
    commit()

    before = sorted(site.glob("*.dist-info"))
    command = [python, "-m", "opbench", "gate", "bench", "--base=HEAD", "--head=HEAD", *LENIENT]
    environment = {**os.environ, "PATH": str(programs)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "building HEAD" in done.stderr, done.stderr
    cache = Path(os.environ["OPBENCH_CACHE"])
    installers = [file.read_text().strip() for file in cache.rglob("INSTALLER")]
    assert installers == ["uv" if has_uv else "pip"]
    assert not list(cache.rglob("torch*")) and sorted(site.glob("*.dist-info")) == before


@pytest.mark.parametrize("has_pip", [True, False])
def test_a_build_tool_cannot_bring_torch_along(publish, tmp_path, monkeypatch, has_pip):
    publish("needs_torch", metadata="Requires-Dist: torch\n")
    if not has_pip:
        monkeypatch.setitem(sys.modules, "pip", None)
    installer = Installer(tmp_path)
    succeeded, log = installer.add_tools(["needs_torch"])
    assert installer.name == ("pip" if has_pip else "uv pip")
    assert not succeeded and "torch<0" in log
    assert not list(tmp_path.rglob("torch*"))


def test_with_no_installer_at_all_the_error_says_what_to_do(tmp_path, monkeypatch):
    # Debian's Python is like this until python3-venv is installed.
    for module in ("pip", "ensurepip"):
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setitem(sysconfig.get_config_vars(), "WHEEL_PKG_DIR", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    with pytest.raises(InputError, match="install pip, or put uv on the PATH"):
        Installer(tmp_path)
