"""Settings that make timings noisy, each with its remedy."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

from ..measure.machine import read_setting

_NAMES_OF_THE_MACHINE = (
    *("sys/class/dmi/id/sys_vendor", "sys/class/dmi/id/product_name", "sys/hypervisor/type"),
    *("proc/device-tree/compatible", "proc/device-tree/hypervisor/compatible"),
)
_HYPERVISORS = (
    *("virt", "kvm", "qemu", "xen", "vmware", "parallels", "hypervisor", "openstack"),
    *("amazon ec2", "google compute engine", "alibaba cloud"),
)


class Finding(NamedTuple):
    topic: str
    state: Literal["fine", "noisy", "unknown"]
    found: str
    remedy: str = ""


def find_causes(busy_cpus: float, root: Path = Path("/")) -> list[Finding]:
    cpus = root / "sys/devices/system/cpu"
    return [
        _governor(cpus),
        _turbo(cpus),
        _smt(cpus),
        _quota(root),
        _load(busy_cpus),
        _hypervisor(root),
    ]


def _governor(cpus: Path) -> Finding:
    names = {read_setting(file) for file in cpus.glob("cpu[0-9]*/cpufreq/scaling_governor")}
    shown = ", ".join(sorted(filter(None, names)))
    if not shown:
        return Finding("governor", "unknown", "not readable here")
    if shown == "performance":
        return Finding("governor", "fine", shown)
    return Finding("governor", "noisy", shown, "sudo cpupower frequency-set -g performance")


def _turbo(cpus: Path) -> Finding:
    for name, when_off in (("intel_pstate/no_turbo", "1"), ("cpufreq/boost", "0")):
        value = read_setting(cpus / name)
        if value == when_off:
            return Finding("turbo", "fine", "off")
        if value is not None:
            remedy = f"echo {when_off} | sudo tee {cpus / name}"
            return Finding("turbo", "noisy", "on: the clock follows heat and load", remedy)
    return Finding("turbo", "unknown", "not readable here")


def _smt(cpus: Path) -> Finding:
    siblings = read_setting(cpus / "cpu0/topology/thread_siblings_list")
    if siblings is None:
        return Finding("SMT siblings", "unknown", "not readable here")
    if siblings.isdigit():
        return Finding("SMT siblings", "fine", "none visible")
    remedy = f"keep the siblings idle, or echo off | sudo tee {cpus / 'smt/control'}"
    return Finding("SMT siblings", "noisy", f"CPUs {siblings} share one core", remedy)


def _quota(root: Path) -> Finding:
    groups = root / "sys/fs/cgroup"
    membership = (read_setting(root / "proc/self/cgroup") or "").splitlines()
    own = Path(next((line[4:] for line in membership if line.startswith("0::/")), ""))
    limits = [read_setting(groups / folder / "cpu.max") for folder in (own, *own.parents)]
    version_1 = [read_setting(groups / f"cpu/cpu.cfs_{part}_us") for part in ("quota", "period")]
    pairs = [limit.split() for limit in limits if limit] + [[str(part) for part in version_1]]
    shares = [int(quota) / int(period) for quota, period in pairs if quota.isdigit()]
    if not shares:
        return Finding("CPU quota", "fine", "none found")
    found = f"{min(shares):g} CPUs, after which processes are paused"
    return Finding("CPU quota", "noisy", found, "give whole CPUs instead: docker --cpuset-cpus")


def _load(busy_cpus: float) -> Finding:
    found = f"other work keeps {busy_cpus:.1f} CPUs busy"
    if busy_cpus < 0.3:
        return Finding("load", "fine", found)
    return Finding("load", "noisy", found, "stop it, or measure when it has finished")


def _hypervisor(root: Path) -> Finding:
    """Only x86 has a flag for it. Elsewhere, the lack of other signs proves nothing."""
    cpu = read_setting(root / "proc/cpuinfo") or ""
    has_flags = re.search(r"^flags\s*:", cpu, re.MULTILINE)
    if " hypervisor" in cpu or (not has_flags and _has_signs_of_a_guest(root)):
        found = "other guests may share its cores and caches unseen"
        remedy = "use gate, not compare; or a dedicated host"
        return Finding("virtual machine", "noisy", found, remedy)
    if has_flags:
        return Finding("virtual machine", "fine", "no sign of one")
    return Finding("virtual machine", "unknown", "no sign of one, but this CPU would not tell")


def _has_signs_of_a_guest(root: Path) -> bool:
    names = " ".join(read_setting(root / file) or "" for file in _NAMES_OF_THE_MACHINE).lower()
    if "metal" in names:  # Clouds name their whole machines so, as in c7g.metal.
        return False
    has_virtual_devices = any(root.glob("sys/bus/virtio/devices/*"))
    return has_virtual_devices or any(word in names for word in _HYPERVISORS)
