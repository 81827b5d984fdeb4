"""Facts about this machine. Whatever cannot be read is None or left out."""

import os
import platform
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from ..report.environment import Environment

CPUS = Path("/sys/devices/system/cpu")


def read_setting(path: Path) -> str | None:
    with suppress(OSError, UnicodeError):
        return path.read_text().strip()
    return None


def allowed_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def measuring_cpus() -> list[int]:
    """Picks up to two of the fastest CPUs, starting where the scheduler put this process."""
    allowed = allowed_cpus()
    if not allowed:
        return []
    speed = {cpu: _top_speed(cpu) for cpu in allowed}
    fastest = [cpu for cpu in allowed if speed[cpu] >= 0.9 * max(speed.values())]
    current = psutil.Process().cpu_num()
    return sorted(fastest, key=lambda cpu: (cpu < current, cpu))[:2]


def machine_facts() -> Environment:
    return {
        "cpu": _cpu_model(),
        "architecture": platform.machine(),
        "cpus": len(allowed_cpus()) or os.cpu_count(),
        "caches": cache_sizes(),
        "memory_bytes": psutil.virtual_memory().total,
        "governor": read_setting(CPUS / "cpu0/cpufreq/scaling_governor"),
        "load": [round(average, 2) for average in os.getloadavg()],
        "os": f"{platform.system()} {platform.release()}",
        "host": socket.gethostname(),
    }


def cache_sizes() -> dict[str, int]:
    """Returns bytes by name: L1d, L1i, L2, L3."""
    sizes = {}
    for cache in sorted(CPUS.glob("cpu0/cache/index*")):
        level, kind, size = (read_setting(cache / name) for name in ("level", "type", "size"))
        if level and size and size[:-1].isdigit():
            suffix = {"Data": "d", "Instruction": "i"}.get(str(kind), "")
            sizes[f"L{level}{suffix}"] = int(size[:-1]) << {"K": 10, "M": 20}.get(size[-1], 0)
    return sizes


def sweep_bytes() -> int:
    """It is well above the caches' size, as they do not always drop the oldest line first."""
    return 3 * (sum(cache_sizes().values()) or 32 * 2**20)


def _top_speed(cpu: int) -> int:
    folder = CPUS / f"cpu{cpu}"
    found = read_setting(folder / "cpufreq/cpuinfo_max_freq") or read_setting(
        folder / "cpu_capacity"
    )
    return int(found) if found and found.isdigit() else 1


def _cpu_model() -> str:
    first_cpu = (read_setting(Path("/proc/cpuinfo")) or "").split("\n\n")[0]
    fields = {
        key.strip(): value.strip()
        for key, _, value in (line.partition(":") for line in first_cpu.splitlines())
    }
    # Virtual machines often give several generations one name, so the numbers belong to it.
    numbers = [
        key for key in ("cpu family", "model", "CPU implementer", "CPU part") if key in fields
    ]
    detail = ", ".join(f"{key.lower().removeprefix('cpu ')} {fields[key]}" for key in numbers)
    name = fields.get("model name") or _macos_cpu() or platform.machine()
    return f"{name} ({detail})" if detail else name


def _macos_cpu() -> str | None:
    if platform.system() != "Darwin":
        return None
    return subprocess.getoutput("sysctl -n machdep.cpu.brand_string")
