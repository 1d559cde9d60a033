"""disk-error and fs-error, with the kernel's log and without."""

import pytest

from incidents import listed, usual_thresholds_fixture  # noqa: F401
from kernel_log import ALERT, CRIT, ERR, NOTICE, WARN, io_error, kmsg, logged
from program import run
from trees import BOOT_TIME, diskstats, series, uptime

READ_ONLY = (CRIT, "EXT4-fs (dm-0): Remounting filesystem read-only")


def storage(kind="ext4", mount="rw", superblock="rw", errors=0, last=0):
    """/boot is on sda1. /data is on dm-0, which is on sda2."""
    return diskstats({name: {} for name in "sda sda1 sda2 sdaa dm-0 sr0 nvme0n1".split()}) | {
        "proc/self/fs/mountinfo":
            "20 1 8:1 / /boot rw - ext4 /dev/sda1 rw\n"
            f"21 1 253:0 / /data {mount} - {kind} /dev/vg/data {superblock}\n",
        "proc/self/fs/statfs": "8:1 sda1 ok 4096 1000 900 900 100 90\n"
                               "253:0 dm-0 ok 4096 1000 900 900 100 90\n",
        "sys/class/block/dm-0/slaves/sda2/.present": "",
        "sys/fs/ext4/dm-0/errors_count": f"{errors}\n",
        "sys/fs/ext4/dm-0/last_error_time": f"{BOOT_TIME + last}\n"}


def told(directory, samples, *names):
    return [tuple(row[name] for name in names or ("severity", "state", "summary"))
            for row in listed(directory, samples)[-1].values()]


def with_log(lines, count=3, **state):
    return [storage(**state) | log for log in logged(lines, count)]


def test_a_disks_errors_name_its_mounts(tmp_path):
    lines = [io_error(1000.5), (1000.5, ERR, "Buffer I/O error on dev sda1, logical block 1"),
             io_error(1001.5)]
    assert told(tmp_path, with_log(lines), "subject", "severity", "summary") == [
        ("disk.sda", "critical",
         "sda gave I/O errors (lines in the kernel's log: 3); it holds /boot, /data")]


@pytest.mark.parametrize("line, found", [
    (io_error(1000.5, "sdaa"), [("disk.sdaa", "warning")]),
    (io_error(990), [("disk.sda", "warning")]),
    (io_error(5), [("disk.sda", "notice")]),
    ((1000.5, WARN, "nvme nvme0: I/O 1 QID 3 timeout, aborting"), [("disk.nvme0n1", "warning")]),
    (io_error(1000.5, "sdz"), [("system", "warning")]),
    (io_error(1000.5, "sr0"), []),
    (io_error(1000.5, "loop3"), []),
    (io_error(1000.5, op="0x3:(DISCARD)"), []),
], ids=["no mounts", "just before", "long before", "controller", "gone", "optical", "detached",
        "discard"])
def test_how_much_a_disks_error_matters(tmp_path, line, found):
    assert told(tmp_path, with_log([line]), "subject", "severity") == found


@pytest.mark.parametrize("count, log, found", [(5, {}, True), (4, {}, False), (9, kmsg([]), False)])
def test_a_disks_own_counter_stands_in_for_the_log(tmp_path, count, log, found):
    samples = [storage() | log | {"sys/class/block/sda/device/ioerr_cnt": f"{70 + count * n:#x}\n"}
               for n in (0, 1)]
    assert told(tmp_path, samples, "summary") == [
        ("sda ended 5 commands with an error; it holds /boot, /data",)] * found


def test_a_stopped_filesystem_follows_from_its_disk(tmp_path):
    lines = [io_error(1000.5), (1000.5, ERR, "Aborting journal on device dm-0-8."),
             (1000.6, *READ_ONLY), (1002.5, CRIT, "EXT4-fs error (device dm-0): f:1: bad")]
    assert told(tmp_path, with_log(lines, 6), "finding", "cause", "state", "severity") == [
        ("disk-error/sda", None, "ended", "critical"),
        ("fs-error/data", "disk-error/sda", "ongoing", "critical")]


def test_it_stays_stopped_until_it_is_mounted_again(tmp_path):
    stop = (5, ALERT, "XFS (dm-0): Log I/O Error (0x2) detected at f.  Shutting down filesystem.")
    again = (6, NOTICE, "XFS (dm-0): Mounting V5 Filesystem 1234")
    days_later = [storage("xfs") | uptime(500000 + n) for n in range(3)]
    assert told(tmp_path, [files | kmsg([stop]) for files in days_later]) == [
        ("critical", "ongoing", "/data (/dev/vg/data) is shut down after an error")]
    assert told(tmp_path, [files | kmsg([stop, again]) for files in days_later]) == []


def test_an_error_that_it_survives_is_an_event(tmp_path):
    line = (1000.5, ALERT, "XFS (dm-0): Metadata CRC error detected at f+0x1, xfs_agi block 0x2")
    assert told(tmp_path, with_log([line], kind="xfs")) == [
        ("warning", "ended", "/data (/dev/vg/data) had errors (lines in the kernel's log: 1)")]


@pytest.mark.parametrize("state, severity, words", [
    (dict(), None, None),
    (dict(mount="ro", superblock="ro"), None, None),
    (dict(kind="squashfs", superblock="ro"), None, None),
    (dict(kind="btrfs", superblock="ro"), "warning",
     "is read-only, though it is mounted for writing"),
    (dict(superblock="ro", errors=2, last=5), "critical", "is read-only after an error"),
    (dict(superblock="rw,emergency_ro", errors=2), "critical", "is read-only after an error"),
    (dict(errors=2, last=5), "warning", "has errors that no fsck has repaired: 2"),
    (dict(errors=2, last=-5), "notice",
     "has errors that no fsck has repaired: 2, all from before this boot"),
])
def test_without_the_log(tmp_path, state, severity, words):
    assert told(tmp_path, [storage(**state)] * 3) == [
        (severity, "ongoing", f"/data (/dev/vg/data) {words}")] * bool(severity)


def test_a_capture_keeps_the_evidence(tmp_path):
    run("capture", tmp_path / "kept", *series(tmp_path, storage(errors=2, last=5)))
    kept = tmp_path / "kept"
    assert (kept / "sys/fs/ext4/dm-0/errors_count").read_text() == "2\n"
    assert (kept / "sys/class/block/dm-0/slaves/sda2").exists()
