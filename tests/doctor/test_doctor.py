import os
from pathlib import Path

import pytest
from commands import opbench, write

from opbench.doctor.causes import find_causes

DMI = "sys/class/dmi/id"
CPU = "sys/devices/system/cpu"


def states(busy_cpus, files):
    for name, text in files.items():
        write(name, text)
    return {each.topic: each for each in find_causes(busy_cpus, Path.cwd())}


def test_a_noisy_machine_gets_a_remedy_for_each_cause():
    found = states(
        1.5,
        {
            f"{CPU}/cpu0/cpufreq/scaling_governor": "performance",
            f"{CPU}/cpu1/cpufreq/scaling_governor": "powersave",
            f"{CPU}/intel_pstate/no_turbo": "0",
            f"{CPU}/cpu0/topology/thread_siblings_list": "0,4",
            "proc/self/cgroup": "0::/jobs/mine",
            "sys/fs/cgroup/jobs/cpu.max": "150000 100000",
            "sys/fs/cgroup/jobs/mine/cpu.max": "max 100000",
            "proc/cpuinfo": "flags : fpu hypervisor",
        },
    )
    assert [(each.state, bool(each.remedy)) for each in found.values()] == [("noisy", True)] * 6
    assert found["CPU quota"].found.startswith("1.5 CPUs")


def test_a_quiet_machine():
    files = {
        f"{CPU}/cpu0/cpufreq/scaling_governor": "performance",
        f"{CPU}/cpufreq/boost": "0",
        f"{CPU}/cpu0/topology/thread_siblings_list": "0",
        "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1",
        "proc/cpuinfo": "flags\t: fpu",
    }
    assert {each.state for each in states(0, files).values()} == {"fine"}


@pytest.mark.parametrize(
    ("signs", "state"),
    [
        ({f"{DMI}/sys_vendor": "Amazon EC2", f"{DMI}/product_name": "c7g.large"}, "noisy"),
        ({f"{DMI}/sys_vendor": "Amazon EC2", f"{DMI}/product_name": "c7g.metal"}, "unknown"),
        ({f"{DMI}/product_name": "Virtual Machine"}, "noisy"),
        ({"proc/device-tree/compatible": "linux,dummy-virt\0"}, "noisy"),
        ({"sys/bus/virtio/devices/virtio0/device": "0x0002"}, "noisy"),
        ({}, "unknown"),
    ],
)
def test_an_arm_machine_is_never_taken_for_bare_metal(signs, state):
    files = {"proc/cpuinfo": "Features\t: fp asimd", **signs}
    assert states(0, files)["virtual machine"].state == state


def test_the_command_reports_and_writes_nothing():
    done = opbench("doctor")
    assert (done.returncode, os.listdir()) == (0, [])
    assert "Smallest detectable change" in done.stdout
