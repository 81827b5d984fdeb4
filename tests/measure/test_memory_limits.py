import pytest
from commands import one_variant, write, write_benchmark

import opbench
from opbench.measure.memory_limits import allowed_bytes


@pytest.mark.parametrize(
    ("line", "folder", "limit", "use", "cache"),
    [
        ("0::/job/step", "job", "memory.max", "memory.current", "inactive_file"),
        ("0::/", ".", "memory.max", "memory.current", "inactive_file"),
        (
            "4:memory:/docker/1",
            "memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file",
        ),
    ],
)
def test_a_containers_limit_is_respected(tmp_path, line, folder, limit, use, cache):
    write("proc/self/cgroup", f"2:cpu:/other\n{line}\n")
    write("sys/fs/cgroup/job/step/memory.max", "max\n")
    for name, text in (
        (limit, "1500\n"),
        (use, "900\n"),
        ("memory.stat", f"anon 1\n{cache} 400\n"),
    ):
        write(f"sys/fs/cgroup/{folder}/{name}", text)
    assert [allowed_bytes(given, tmp_path) for given in (None, 10**9, 500)] == [800, 800, 500]


def test_a_benchmarks_children_count():
    child = [r"import time; x = b'x' * 2**28; time.sleep(60)"]
    call = f"__import__('subprocess').run([sys.executable, '-c', *{child}])"
    write_benchmark("b.py", one_variant("A", call))
    (result,) = opbench.run("b.py", max_memory=150, rounds=1, processes=1).results
    assert "ran out of memory" in result.reason
