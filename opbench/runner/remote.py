"""What runs on a Dask worker: one shard, in a process of its own."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from ..janitor import scratch_folder
from ..report.model import StoredRequest

_PROGRAM = "opbench.runner.shard_process"
_NANNYS_HASH_SEED = "6640"
_POLL_SECONDS = 0.5


def run_shard(files: dict[str, bytes], cwd: str, request: StoredRequest) -> str:
    """The Dask task. Returns the report's JSON."""
    with scratch_folder("opbench-shard-") as scratch:
        root, report = Path(scratch, "files"), Path(scratch, "report.json")
        (root / cwd).mkdir(parents=True)
        for name, data in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data)
        options = request["options"] | {"output": str(report)}
        options["config"] = [str(root / path) for path in options.get("config", [])]
        paths = [str(root / path) for path in request["paths"]]
        job = json.dumps({"parent": os.getpid(), "paths": paths, "options": options})
        _wait_for([sys.executable, "-m", _PROGRAM, job], root / cwd, _cancellation())
        return report.read_text()


def _wait_for(command: list[str], cwd: Path, is_cancelled: Callable[[], bool]) -> None:
    with subprocess.Popen(
        command,
        cwd=cwd,
        env=_without_the_nannys_variables(),
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as child:
        while True:
            try:
                _, printed = child.communicate(timeout=_POLL_SECONDS)
                break
            except subprocess.TimeoutExpired:
                if is_cancelled():
                    child.kill()
    if child.returncode:
        last_words = printed.decode(errors="replace").strip().splitlines()[-1:]
        raise RuntimeError("".join(last_words) or f"it ended with code {child.returncode}")


def _without_the_nannys_variables() -> dict[str, str]:
    """Dask's nanny tunes the allocator for Dask, which makes some operators many times slower."""
    from dask import config

    added: dict[str, object] = {}
    for key in ("environ", "pre-spawn-environ"):
        added |= config.get(f"distributed.nanny.{key}", None) or {}
    added.setdefault("PYTHONHASHSEED", _NANNYS_HASH_SEED)
    return {name: value for name, value in os.environ.items() if str(added.get(name)) != value}


def _cancellation() -> Callable[[], bool]:
    """Dask cannot stop a thread, so a task must notice by itself that nobody waits for it."""
    from distributed import get_worker

    worker = get_worker()
    key = worker.get_current_task()
    return lambda: getattr(worker.state.tasks.get(key), "state", "cancelled") == "cancelled"
