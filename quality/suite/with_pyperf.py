"""The workloads named in $WORKLOADS, for pyperf."""

import json
import os

import pyperf
import workloads

if __name__ == "__main__":
    runner = pyperf.Runner()
    for name, size in json.loads(os.environ["WORKLOADS"]):
        runner.bench_func(f"{name}{size}", workloads.make(name, size))
