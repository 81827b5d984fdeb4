"""A run's keywords, from the command line or from Python, checked once and given types."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..formats.op_bench_files import OpBenchFiles
from ..measure.options import split_options
from ..measure.settings import Settings
from ..suite.selection import Selection
from .resume import Resumption


@dataclass(frozen=True)
class RunOptions:
    selection: Selection
    settings: Settings
    output: Path | None
    op_bench_files: OpBenchFiles
    cluster: str | None
    shards: int | None
    resumption: Resumption | None


def parse_run_options(
    paths: Iterable[str | PathLike[str]], output: Path | None, keywords: Mapping[str, Any]
) -> RunOptions:
    rest = {name: value for name, value in keywords.items() if value is not None}
    names = [field.name for field in fields(OpBenchFiles) if field.name in rest]
    files = OpBenchFiles(**{name: rest.pop(name) for name in names})
    cluster, shards = rest.pop("cluster", None), rest.pop("shards", None)
    if shards is not None and cluster is None:
        raise InputError("--shards is for --cluster; to run one shard here, give --shard I/N")
    if cluster is not None and rest.get("pytest"):
        raise InputError("--pytest does not run on a cluster; give each machine a --shard I/N")
    resumption = None
    if "resume" in rest:
        resumption = Resumption(resumed := Path(rest.pop("resume")))
        paths, rest = paths or resumption.paths, resumption.completed(rest)
        output, shards = output or resumed, shards or resumption.shards
    return RunOptions(*split_options(paths, rest), output, files, cluster, shards, resumption)
