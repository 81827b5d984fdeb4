"""Reports made up by a test."""

import json
from pathlib import Path


def result(operator="Op", us=10.0, variant="torch", params=None, **fields):
    params = params or {}
    name = "_".join([operator, *(f"{key}{value}" for key, value in params.items())])
    samples = [{"calls": 1, "us": [us * (1 + k / 1000), us * 1.05, us * 1.1]} for k in range(3)]
    identity = {"operator": operator, "name": name, "params": params, "variant": variant}
    return identity | {"threads": 1, "samples": samples} | fields


def write_report(
    path, results, commit="a" * 40, cpu="A", time="2026-01-01T00:00:00+00:00", **fields
):
    environment = {"cpu": cpu, "host": f"host-{cpu}", "time": time, "git": {"commit": commit}}
    report = {"format": "opbench-report", "version": 1, "environment": environment}
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps(report | {"results": results} | fields))
    return path
