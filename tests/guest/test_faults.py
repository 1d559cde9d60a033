"""Faults of the kernel, of XFS and btrfs, and of the clock. The tests share one boot."""

import json
import re

import pytest

from guest import Guest, compiled
from sandbox import NOBODY

SECTORS = 320 * 2048  # XFS takes no less than 300 MiB.


@pytest.fixture(scope="module")
def guest():
    """The kernel warns of a fanout that it cannot use, and goes on with its usual one."""
    with Guest("6.12", programs=["dmsetup", "mkfs.xfs", "mkfs.btrfs", compiled("ntp_state.c")],
               modules=["dm_mod", "crc32c_generic", "xfs", "btrfs"], disk=320,
               append="loglevel=1 rcutree.rcu_fanout_leaf=1") as guest:
        yield guest


def found(guest, kinds, uid=0):
    thresholds = "all=off," + ",".join(f"{kind}=on" for kind in kinds.split())
    return json.loads(guest.run_drilltop("why", "--format", "json", "--threshold", thresholds,
                                         "-n", 2, "-d", 0.2, uid=uid).stdout)["finding"]


def test_a_warning_from_the_boot(guest):
    [row] = [row for row in found(guest, "kernel-error") if "WARNING" in row["summary"]]
    assert (row["severity"], row["onset"]) == ("notice", "earlier")
    assert "kernel/rcu/tree.c" in row["summary"]


@pytest.mark.parametrize("kind, words, cause", [
    ("xfs", "shut down", "disk-error/dm-0"), ("btrfs", "read-only", None)])
def test_a_filesystem_stops_when_its_disk_fails(guest, kind, words, cause):
    def load(target):
        return (f"dmsetup load {kind} --table '0 {SECTORS} {target}'; "
                f"dmsetup resume --noudevsync --nolockfs {kind}")

    def of_the_mount():
        return [row for row in found(guest, "fs-error" + " disk-error" * bool(cause))
                if row["subject"] == f"fs./{kind}"]

    guest.run(f"""dmsetup create --noudevsync --notable {kind}; {load("linear /dev/vda 0")}
                  dmsetup mknodes; mkfs.{kind} -qfK /dev/mapper/{kind}
                  mkdir /{kind}; mount -t {kind} /dev/mapper/{kind} /{kind}
                  echo a >/{kind}/a; sync""")
    try:
        assert of_the_mount() == []
        guest.run(f"""{load("error")}; echo b >/{kind}/b; sync; echo c >/{kind}/c || :""")
        [row] = guest.wait_until(of_the_mount, "the finding")
    finally:
        guest.run(f"umount /{kind}; dmsetup remove --noudevsync {kind}")
    assert (row["severity"], row["state"]) == ("critical", "ongoing") and words in row["summary"]
    assert row["cause"] == cause


def test_ntp_falls_silent(guest):
    """The kernel adds half a millisecond a second to the error, and gives up at 16 seconds."""
    assert found(guest, "clock") == []
    guest.run("ntp_state 1000 20000")
    synced, offset = guest.run_drilltop("get", "clock.synced", "clock.offset").stdout.splitlines()
    assert int(synced.split()[-1]) == 1 and 0 < int(offset.split()[-1]) <= 20_000_000
    assert found(guest, "clock") == []
    guest.run("ntp_state 15999900 0")
    [row] = guest.wait_until(lambda: found(guest, "clock", uid=NOBODY), "the finding")
    assert row["severity"] == "notice" and "is not synchronised" in row["summary"]


def test_the_connector_tells_a_user_how_a_short_program_ended(guest):
    """This kernel's pidfds do not."""
    loop = "cp /bin/busybox /tmp/{0}; while :; do /tmp/{0} 2>/dev/null || :; sleep 0.1; done"
    with (guest.start(loop.format("api")) as failing, guest.start(loop.format("true")),
          guest.monitor("-T", "finding", "-f", "all", "--threshold",
                        "all=off,crash-loop=on", delay=0.5, uid=NOBODY) as monitor):
        [row] = guest.wait_until(lambda: monitor.next()["finding"], "the finding")
    assert row["subject"] == f"task.{failing.pid}"
    assert row["summary"].startswith("api keeps failing with status 127")


def test_a_lockup_while_the_host_does_not_run_the_guest(guest):
    def stall():
        """The kernel overlooks one if its CPUs were idle, or had just fed their watchdogs."""
        guest.stall(4)
        return "soft lockup" in guest.run("sleep 0.5; dmesg")

    def lockups():
        return [row for row in monitor.next()["finding"] if "lockup" in row["summary"]]

    with guest.monitor("-T", "finding", "-f", "all", "--threshold", "all=off,kernel-error=on",
                       "-F", "onset = seen") as monitor:
        guest.write("/proc/sys/kernel/watchdog_thresh", "1")
        with guest.start("while :; do :; done"):
            guest.wait_until(stall, "a lockup")
        rows = guest.wait_until(lockups, "the finding")
        guest.write("/proc/sys/kernel/watchdog_thresh", "10")
    assert rows[0]["severity"] == "critical"
    assert re.search(r"soft lockup - CPU#\d stuck for \d+s", rows[0]["summary"])
