"""A gate's workers are forks of a server that has imported torch, and must act as fresh ones."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from commands import OPBENCH, one_variant, write, write_benchmark

from opbench.measure.codebase import Codebase
from opbench.measure.forks import ForkServers
from opbench.measure.process import Failure
from opbench.measure.sampler import crews_for
from opbench.measure.settings import Settings
from opbench.suite.catalogue import Source

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has fork servers")


@pytest.fixture(scope="module")
def shared():
    with closing(ForkServers([Codebase()])) as forks:
        yield forks


@pytest.fixture
def forks(shared):
    shared.is_usable = True
    return shared


def said_on_import(forks, code, **codebase):
    """What a file leaves in `said`, and whether its worker was a fork."""
    ending = "\nopen('said', 'w').write(repr((said, os.getppid())))\n"
    file = write_benchmark("b.py", code + ending).resolve()
    with crews_for([Codebase(**codebase)], Settings(), 1, forks) as ((worker,),):
        worker.load(Source("file", str(file)))
    said, parent = eval(Path("said").read_text())
    return said, parent != os.getpid()


def test_torch_is_imported_once_for_all_forks(forks):
    code = "import torch\nsaid = id(torch), torch.ones(2).sum().item(), 'numpy' in sys.modules"
    first = said_on_import(forks, code)
    assert (first[0][1:], first[1]) == ((2, True), True)
    assert said_on_import(forks, code) == first


def test_a_fork_sees_no_torch_until_it_imports_it(forks):
    said_on_import(forks, "import torch\nsaid = 0")
    code = "import numpy\nsaid = [name for name in sys.modules if name.startswith('torch')]"
    assert said_on_import(forks, code) == ([], True)


def test_a_variable_that_is_set_before_the_import_takes_effect(forks):
    said_on_import(forks, "import torch\nsaid = 0")
    code = (
        "import numpy\nos.environ['TORCH_LOGS'] = 'recompiles'\nimport torch\n"
        "said = torch._logging._internal.log_state.is_artifact_enabled('recompiles')"
    )
    assert said_on_import(forks, code) == (True, False)


def test_a_side_with_its_own_copy_of_a_package_of_torchs_gets_that_copy(forks):
    said_on_import(forks, "import torch\nsaid = 0")
    installed = Path(pytest.importorskip("typing_extensions").__file__)
    write("own/typing_extensions.py", installed.read_text() + "\nOWN = 1\n")
    code = "import torch\nsaid = sys.modules['typing_extensions'].OWN"
    assert said_on_import(forks, code, import_dirs=(str(Path("own").resolve()),)) == (1, False)


@pytest.mark.parametrize(
    ("code", "reason"), [("os._exit(7)", "exited with code 7"), ("os.abort()", "died of SIGABRT")]
)
def test_the_death_of_a_fork_is_explained(forks, code, reason):
    with pytest.raises(Failure, match=reason):
        said_on_import(forks, code)


def test_a_torch_that_cannot_be_imported_gives_its_own_error(monkeypatch):
    write("site/torch/__init__.py", "raise OSError('no libtorch')")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()))
    with closing(ForkServers([Codebase()])) as forks, pytest.raises(Failure, match="no libtorch"):
        said_on_import(forks, "import torch")


def test_sides_share_servers_only_if_their_interpreters_start_alike(monkeypatch):
    old, new = Codebase(cwd="/old"), Codebase(cwd="/new")
    monkeypatch.setenv("PYTHONPATH", "/somewhere")
    assert ForkServers([old, new]).are_shared
    assert not ForkServers([old, Codebase(variables=(("A", "1"),))]).are_shared
    assert not ForkServers([old, Codebase(python="/other/python")]).are_shared
    monkeypatch.setenv("PYTHONPATH", "src")
    assert not ForkServers([old, new]).are_shared


def test_a_killed_gate_leaves_no_process_and_no_scratch_folder(tmp_path):
    child = "import subprocess; self.child = subprocess.Popen(['nohup', 'sleep', '99'])"
    hang = "(os.symlink(str(self.child.pid), 'pid'), time.sleep(99))"
    write_benchmark("b.py", one_variant("Hang", hang, child))
    (scratch := tmp_path / "scratch").mkdir()
    command = [*OPBENCH, "gate", "b.py", "--head-env", "A=1"]
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(scratch)}) as running:
        while not Path("pid").is_symlink() and running.poll() is None:
            time.sleep(0.02)
        family = psutil.Process(running.pid).children(recursive=True)
        assert int(os.readlink("pid")) in [each.pid for each in family]
        assert list(scratch.iterdir())
        running.send_signal(signal.SIGKILL)

    def is_alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 20
    while any(map(is_alive, family)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert (list(filter(is_alive, family)), list(scratch.iterdir())) == ([], [])
