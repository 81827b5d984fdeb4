"""A real scheduler and workers on loopback."""

import json
import os
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from commands import OPBENCH, QUICK, one_variant, opbench, saved, write_benchmark
from distributed import Client

DASK = [str(Path(sys.executable).with_name("dask"))]


def wait_until(is_true):
    deadline = time.monotonic() + 90
    while not is_true():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def kill(process):
    if process.poll() is None:
        for each in [process, *psutil.Process(process.pid).children()]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


@pytest.fixture
def cluster(tmp_path_factory):
    """Two hosts, by their addresses. They cannot see the test's folder through theirs."""
    home, started = tmp_path_factory.mktemp("cluster"), []

    def start(*arguments):
        flags = [
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            "s.json",
        ]
        started.append(
            subprocess.Popen([*DASK, *arguments, *flags], cwd=home, stderr=subprocess.DEVNULL)
        )
        return started[-1]

    try:
        start("scheduler", "--host", "127.0.0.1", "--port", "0")
        hosts = ("127.0.0.1", "127.0.0.2")
        workers = {host: start("worker", "--nthreads", "2", "--host", host) for host in hosts}
        with Client(scheduler_file=str(home / "s.json"), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            yield json.loads((home / "s.json").read_text())["address"], workers, client
    finally:
        for process in started:
            kill(process)


def test_a_lost_workers_shard_is_run_again(suite, cluster):
    address, workers, client = cluster
    waiting = Path(f"{suite}.wait")
    waiting.touch()
    command = [
        *OPBENCH,
        "run",
        "bench",
        *QUICK,
        "--cluster",
        address,
        "--shards",
        "4",
        "-o",
        "out.json",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            wait_until(lambda: "3" in suite.read_text())
            busy = {worker: keys for worker, keys in client.processing().items() if keys}
            assert all(len(keys) == 1 for keys in busy.values())
            host = next(worker for worker, keys in busy.items() if "shard-4-" in keys[0])
            kill(workers[host.split("//")[1].split(":")[0]])
        finally:
            waiting.unlink()
        printed = run.communicate(timeout=120)[1]
    assert run.returncode == 0 and "shard 4/4 failed" in printed, printed
    report = saved()
    assert report["complete"] and all(each["machine"]["cpu"] for each in report["results"])
    # Dask's own variables, such as MALLOC_TRIM_THRESHOLD_, must not reach the measuring processes.
    for machine in report["environment"]["machines"]:
        assert machine["variables"].items() <= os.environ.items()
    assert sorted(each["params"]["N"] for each in report["results"]) == sorted(2 * list(range(6)))


def test_a_scheduler_that_is_not_there_is_an_error(suite):
    done = opbench("run", "bench", "--cluster", "nonsense://scheduler")
    assert (done.returncode, "cannot reach a Dask scheduler" in done.stderr) == (2, True)
    assert not list(Path().glob("results/*"))


def test_a_case_that_the_workers_lack_is_not_lost_quietly(suite, cluster):
    extra = textwrap.indent(one_variant("Extra", "0"), "    ")
    write_benchmark("bench/extra.py", f"if os.environ.get('ONLY_HERE'):\n{extra}")
    flags = ["--cluster", cluster[0], "--shards", "1", "--rounds", "1", "-o", "out.json"]
    done = opbench("run", "bench", *flags, env=os.environ | {"ONLY_HERE": "1"})
    assert (done.returncode, saved()["complete"]) == (4, False)
    assert "it has other cases" in done.stderr
