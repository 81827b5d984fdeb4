"""Hands a run's shards to a Dask cluster, one to each host at a time."""

import json
import logging
import time
import uuid
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Self

from ..errors import InputError, Unfinished, import_extra
from ..measure.listener import Listener
from ..measure.measurement import Measurement
from ..report.environment import Environment, combined
from ..report.model import Report, Result
from ..suite.shards import fingerprint
from .bundle import pack
from .remote import run_shard

_SHARDS_PER_HOST = 4  # so that a lost one costs little, and quick hosts take more
_MOST_ATTEMPTS = 3
_CONNECT_SECONDS = 10
_PATIENCE_SECONDS = 60  # with no worker at all
_POLL_SECONDS = 0.2


class _Sent(NamedTuple):
    number: int
    worker: str
    future: Any


class ClusterRun:
    """`run` has chosen the cases here, which checks the input before anything is sent."""

    def __init__(
        self, run: Measurement, address: str, shards: int | None, listener: Listener
    ) -> None:
        if run.header.shards:
            raise InputError("--cluster makes its own shards; leave out --shard")
        if shards is not None and shards < 1:
            raise InputError(f"--shards must be at least 1, not {shards}")
        self._run, self._address, self._wanted_shards = run, address, shards
        self._listener, self._distributed = listener, import_extra("distributed", "cluster")
        self._bundle = pack(run.header.request or {}, run.user_files())
        run.stop_workers()
        self._environments: list[Environment] = []
        # Without a GPU here, not every GPU case can be listed. The first shard then decides.
        self._suite = fingerprint([run.suite]) if all(case.can_run for case in run.suite) else None
        self._unmeasured = {case.name for case in run.cases if case.can_run}
        self._own = run.header.environment.copy()

    def __enter__(self) -> Self:
        for name in ("distributed", "distributed.client"):  # we say what went wrong ourselves
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            self._distributed.comm.resolve_address(
                self._address
            )  # a client would hang on a bad one
            self._client = self._distributed.Client(
                self._address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {self._address}: {error}") from None
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError, TimeoutError):
            self._client.close(timeout=_CONNECT_SECONDS)

    def groups(self) -> Iterator[list[Result]]:
        try:
            yield self._run.import_failures
            yield from self._deal(self._client)
        except OSError as error:
            raise Unfinished(f"lost the scheduler at {self._address}: {error}") from None
        if self._unmeasured:
            raise Unfinished(f"the workers did not have {min(self._unmeasured)}, among other cases")

    def _deal(self, client: Any) -> Iterator[list[Result]]:
        hosts = len(set(self._workers(client).values()))
        count = min(self._wanted_shards or _SHARDS_PER_HOST * hosts, len(self._run.suite))
        self._run.header.request = {**(self._run.header.request or {}), "shards": count}
        waiting = deque(self._run.unfinished_shards(count))
        self._listener.begin("measuring shards", len(waiting))
        sent: dict[str, _Sent] = {}  # by host
        attempts: Counter[int] = Counter()
        given_up: list[int] = []
        while waiting or sent:
            workers = self._workers(client)
            for host, (number, worker, future) in list(sent.items()):
                if worker in workers and not future.done():
                    continue
                del sent[host]
                try:
                    report = self._received(future, worker in workers)
                except Exception as error:  # whatever it raised there
                    future.cancel()
                    is_last = attempts[number] == _MOST_ATTEMPTS
                    (given_up if is_last else waiting).append(number)
                    then = "giving up" if is_last else "it will run again"
                    self._listener.warn(f"shard {number}/{count} failed on {host}: {error}; {then}")
                    continue
                self._listener.finish_group(1)
                self._listener.note(f"shard {number}/{count} is done, on {host}")
                yield self._results_of(report)
            for worker, host in workers.items():
                if waiting and host not in sent:
                    attempts[number := waiting.popleft()] += 1
                    sent[host] = _Sent(
                        number, worker, self._submit(client, worker, f"{number}/{count}")
                    )
            time.sleep(_POLL_SECONDS)
        if given_up:
            raise Unfinished(
                f"{len(given_up)} of {count} shards failed {_MOST_ATTEMPTS} times each"
            )

    def _workers(self, client: Any) -> dict[str, str]:
        """Returns each worker's host by its address, and waits if there is none."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (addresses := client.nthreads()):
            if time.monotonic() > deadline:
                raise Unfinished(f"the cluster has had no worker for {_PATIENCE_SECONDS} s")
            time.sleep(_POLL_SECONDS)
        return {each: self._distributed.comm.get_address_host(each) for each in addresses}

    def _submit(self, client: Any, worker: str, shard: str) -> Any:
        files, cwd, request = self._bundle
        request = {**request, "options": request["options"] | {"shard": shard}}
        # As one object, or Dask would search the arguments for tasks of its own.
        task = partial(run_shard, files, cwd, request)
        return client.submit(
            task,
            workers=[worker],
            pure=False,
            key=f"opbench-shard-{shard.replace('/', '-of-')}-{uuid.uuid4().hex}",
        )

    def _received(self, future: Any, has_worker: bool) -> Report:
        if not has_worker:
            raise RuntimeError("its worker was lost")
        report = Report.model_validate(json.loads(future.result(timeout=_CONNECT_SECONDS)))
        suite = report.shards.suite if report.shards else None
        self._suite = self._suite or suite
        if suite != self._suite or report.method != self._run.header.method:
            raise RuntimeError(_why_it_differs(report))
        return report

    def _results_of(self, report: Report) -> list[Result]:
        """The commit is the one here: the copies there are in no repository."""
        header = self._run.header
        self._environments.append({**report.environment, "git": self._own["git"]})
        earlier = self._own.get("machines", [])[:-1]  # of an attempt that is being resumed
        header.environment = combined([*earlier, *self._environments])
        header.environment["time"] = self._own["time"]
        self._unmeasured -= {result.name for result in report.results}
        return [result for result in report.results_with_machines() if not result.is_import_failure]


def _why_it_differs(report: Report) -> str:
    broken = [result.reason for result in report.results if result.is_import_failure]
    return str(broken[0]) if broken else "it has other cases, or another opbench, than this machine"
