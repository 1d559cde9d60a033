"""A machine that is short of memory for real, and the figures of its swap, zram and huge pages."""

import contextlib
import json
import re

import pytest

from guest import Guest, compiled, drilltop_command
from sandbox import NOBODY
from trees import KIB, MIB


@pytest.fixture(scope="module")
def guest():
    with Guest("6.12", programs=[compiled("memory_user.c")], modules=["zram"], disk=256,
               memory=256) as guest:
        guest.run("echo +memory >/sys/fs/cgroup/cgroup.subtree_control")
        yield guest


def findings(guest, *args, **how):
    answer = guest.run_drilltop("why", "--format", "json", "-n", 2, "-d", 0.4, *args, **how)
    rows = [row for row in json.loads(answer.stdout)["finding"] if row["kind"].startswith("memory")]
    print([row["summary"] for row in rows])
    return rows


def await_finding(guest, words, *args, **how):
    return guest.wait_until(lambda: [row for row in findings(guest, *args, **how)
                                     if re.search(words, row["summary"])], words)[0]


def number(guest, path, name):
    return int(re.search(rf"(?m)^{name}:?\s+(\d+)", guest.read(path).decode())[1])


def available_mib(guest):
    return number(guest, "/proc/meminfo", "MemAvailable") // KIB


def got(guest, *names):
    return [int(line.split()[-1]) for line in guest.run_drilltop("get", *names).stdout.splitlines()]


@contextlib.contextmanager
def using(guest, how, **limits):
    """A workload in the cgroup /job. The limits are in MiB."""
    guest.run("mkdir /sys/fs/cgroup/job")
    for name, mib in limits.items():
        guest.write(f"/sys/fs/cgroup/job/memory.{name}", str(mib * MIB))
    try:
        with guest.start(f"echo $$ >/sys/fs/cgroup/job/cgroup.procs; exec {how}") as job:
            yield job
    finally:
        guest.run("cd /sys/fs/cgroup; until rmdir job; do sleep 0.1; done")


@contextlib.contextmanager
def swap_on(guest, device, kib=""):
    guest.run(f"mkswap {device} {kib}; swapon {device}")
    try:
        yield
    finally:
        guest.run(f"swapoff {device}")


def test_a_full_page_cache_and_a_cgroup_full_of_it(guest):
    # A block device keeps its cache only while it is open.
    command = "sh -c 'exec 3</dev/vda; dd if=/dev/vda of=/dev/null bs=1M count={}; echo; sleep 99'"
    for mib, limits in ((200, {}), (40, {"max": 24})):
        with using(guest, command.format(mib), **limits) as job:
            guest.wait_until(job.output, "the cache to fill")
            assert got(guest, "cgroup./job.mem.cache")[0] > 20 * MIB
            assert findings(guest) == []


def test_a_shortage_names_the_program_and_counts_its_shared_pages_once(guest):
    mib = available_mib(guest) - 18
    with using(guest, f"memory_user hold {mib} 7") as job:
        guest.wait_until(job.output, "the memory to be taken")
        words = r"memory is low: .* most is held by memory_user \(8 processes\) {}([\d.]+)M"
        for uid, how in ((0, ""), (NOBODY, "at least ")):
            row = await_finding(guest, words.format(how), uid=uid)
            assert abs(float(re.search(words.format(how), row["summary"])[1]) - mib) < 4


def test_a_cgroup_near_its_limit_in_a_recording_and_a_capture(guest):
    words = r"job is near its memory limit: \S+ of 40.0M .* memory_user \(4 processes\) 3[78]\.\dM"
    with using(guest, "memory_user hold 37 3", max=40) as job:
        guest.wait_until(job.output, "the memory to be taken")
        guest.run_drilltop("record", "/tmp/near.dtr", "-n", 3, "-d", 0.3)
        guest.run("drilltop capture /tmp/one; drilltop capture /tmp/two")
    for source in (["-r", "/tmp/near.dtr"], ["--sysroot", "/tmp/one", "--sysroot", "/tmp/two"]):
        assert re.search(words, guest.run(drilltop_command("why", *source)))
    guest.run("rm -r /tmp/near.dtr /tmp/one /tmp/two")


def test_old_pages_rest_in_full_swap_until_memory_fills(guest):
    with swap_on(guest, "/dev/vda", 16 * KIB), using(guest, "memory_user hold 24 0") as job:
        guest.wait_until(job.output, "the memory to be taken")
        guest.run("echo 24M >/sys/fs/cgroup/job/memory.reclaim || :")
        assert got(guest, "swap.used")[0] > 15 * MIB and findings(guest) == []
        total = number(guest, "/proc/meminfo", "MemTotal") // KIB
        with guest.start(f"exec memory_user hold {available_mib(guest) - total // 5} 0"):
            await_finding(guest, r"swap is nearly full .* memory_user .* has .*1\d.\dM in swap",
                          uid=NOBODY)


def test_the_machine_thrashes_on_zram(guest):
    guest.write("/sys/block/zram0/disksize", "256M")
    with swap_on(guest, "/dev/zram0"), using(guest, "memory_user churn 200") as job:
        row = await_finding(guest, r"the machine is thrashing: .* swapping .* "
                            rf"memory_user \({job.pid}\) takes \S+ major faults/s", uid=NOBODY)
        assert row["subject"] == "system"
        guest.run(f"kill -STOP {job.pid}")

        def kernels():
            stored, _, used = map(int, guest.read("/sys/block/zram0/mm_stat").split()[:3])
            return [used, stored, *(4096 * number(guest, "/proc/vmstat", name)
                                    for name in ("pswpin", "pswpout"))]

        guest.wait_until(lambda: got(guest, "mem.zram", "mem.zram.stored", "swap.in", "swap.out")
                         == kernels(), "the figures to stand still and agree")
        assert min(kernels()) > 0


def test_memory_high_with_and_without_swap(guest):
    with using(guest, "memory_user churn 40", high=24):
        await_finding(guest, r"job is held back by its memory.high of 24.0M", uid=NOBODY)
    with swap_on(guest, "/dev/vda"), using(guest, "memory_user churn 40", high=24):
        await_finding(guest, r"job is thrashing at its memory.high of 24.0M", uid=NOBODY)
        assert "system" not in [row["subject"] for row in findings(guest)]


def test_a_leak(guest):
    """It is started afresh if a busy host has made its growth uneven."""
    def watch():
        with using(guest, "memory_user leak 2", max=100) as job:
            return [(row, job.pid) for row in findings(
                guest, "-n", 9, "-d", 0.5, "--threshold", "memory-leak.span=3,memory-leak.start=0")
                if row["subject"] == f"task.{job.pid}"]

    [(row, pid)] = guest.wait_until(watch, "a leak")
    assert re.match(rf"memory_user \({pid}\) .* by \S+M a minute, .* job .* its limit of 100M in",
                    row["summary"])


def test_a_program_that_is_starting_up_is_no_leak(guest):
    """It grows as the one above does, but has not reached the age of `memory-leak.start`."""
    with using(guest, "memory_user leak 2", max=100) as job:
        rows = findings(guest, "-n", 9, "-d", 0.5, "--threshold", "memory-leak.span=3")
    assert f"task.{job.pid}" not in [row["subject"] for row in rows]


def test_huge_pages(guest):
    guest.write("/proc/sys/vm/nr_hugepages", "3")
    pages = number(guest, "/proc/meminfo", "HugePages_Free")
    assert pages and got(guest, "mem.huge.total", "mem.huge.free") == [2 * MIB * pages] * 2
