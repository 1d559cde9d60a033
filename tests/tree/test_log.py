"""The table `event`, from a tree's dev/kmsg."""

import random

import pytest

from kernel_log import (ALERT, CRIT, DEBUG, EMERG, ERR, FROM_A_PROGRAM, INFO, NOTICE, WARN,
                        io_error, kill, kmsg, logged, segfault)
from program import complaint, reports, run, values
from trees import MIB, SECOND, series


def events(directory, *samples, fields="all"):
    """Those of the last sample, the oldest first."""
    return reports(*series(directory, *samples), "-T", "event", "-f", fields,
                   "-o", "-event")[-1]["event"]


def events_of(directory, lines):
    return events(directory, kmsg(lines), kmsg(lines))


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.mark.parametrize("resume", ["PM: suspend exit", "PM: hibernation exit",
                                    "PM: hibernation: hibernation exit"])
def test_a_line_from_before_a_suspend_has_a_time_only_if_it_was_read_by_then(tmp_path, resume):
    lines = [segfault(900, "old"), (901, INFO, resume), segfault(902, "awake"),
             segfault(1000.2, "late"), (1000.3, INFO, resume), segfault(1000.5, "new")]
    rows = events(tmp_path, *logged(lines, 2))
    assert pick((row for row in rows if row["kind"] == "crash"), "subject", "time") == [
        ("old", None), ("awake", 902 * SECOND), ("late", None), ("new", 1000.5 * SECOND)]


LINES = [
    (INFO, "traps: a b[12] general protection fault ip:1 sp:2 error:0", "crash", "trap", "a b"),
    (INFO, "traps: x[12] trap invalid opcode ip:1 sp:2 error:0 in x[1+2]", "crash", "trap", "x"),
    (ERR, "INFO: task jbd2/sda1-8:301 blocked for more than 120 seconds.",
     "task-hung", "blocked", "jbd2/sda1-8"),
    (WARN, "kworker/0:1: page allocation failure: order:4, mode:0x40820(GFP_ATOMIC)",
     "kernel-error", "allocation", "kworker/0:1"),
    (EMERG, "watchdog: BUG: soft lockup - CPU#3 stuck for 22s! [java:4711]",
     "kernel-error", "soft-lockup", "java"),
    (EMERG, "NMI watchdog: Watchdog detected hard LOCKUP on cpu 2",
     "kernel-error", "hard-lockup", None),
    (ERR, "rcu: INFO: rcu_sched self-detected stall on CPU", "kernel-error", "rcu-stall", None),
    (ALERT, "BUG: kernel NULL pointer dereference, address: 0", "kernel-error", "oops", None),
    (CRIT, "kernel BUG at mm/slub.c:99!", "kernel-error", "oops", None),
    (WARN, "general protection fault, maybe for address 0x1: 0000 [#1] SMP",
     "kernel-error", "oops", None),
    (ERR, "BUG: scheduling while atomic: x/1/0x2", "kernel-error", "bug", None),
    (WARN, "WARNING: CPU: 1 PID: 5 at net/core/dev.c:1 f+0x1/0x2", "kernel-error", "warning", None),
    (INFO, "NETDEV WATCHDOG: eth0 (e1000e): transmit queue 0 timed out",
     "kernel-error", "nic-watchdog", "eth0"),
    (CRIT, "igb 0000:03:00.0 eno1: NETDEV WATCHDOG: CPU: 2: transmit queue 1 timed out 5000 ms",
     "kernel-error", "nic-watchdog", "eno1"),
    (ERR, "critical medium error, dev sdb, sector 9 op 0x0:(READ)", "disk-error", "io", "sdb"),
    (ERR, "blk_update_request: I/O error, dev sdc, sector 9", "disk-error", "io", "sdc"),
    (ERR, "critical target error, dev sda, sector 9 op 0x9:(WRITE_ZEROES)", "other", None, "sda"),
    (WARN, "nvme nvme0: I/O 12 (Read) QID 3 timeout, aborting", "disk-error", "timeout", "nvme0"),
    (CRIT, "md/raid1:md0: Disk failure on sdd1, disabling device.", "disk-error", "raid", "sdd1"),
    (CRIT, "EXT4-fs error (device sda1): ext4_lookup:1: inode #2: comm ls: bad",
     "fs-error", "error", "sda1"),
    (ERR, "Aborting journal on device dm-10-8.", "fs-error", "journal", "dm-10"),
    (ALERT, "XFS (sde): Filesystem has been shut down due to log error (0x2).",
     "fs-error", "shutdown", "sde"),
    (INFO, "BTRFS info (device sdf: state EA): forced readonly", "fs-error", "read-only", "sdf"),
    (INFO, "BTRFS info (device sdg state EA): forced readonly", "fs-error", "read-only", "sdg"),
    (WARN, "EDAC MC0: 1 CE memory read error on DIMM#0 (channel:1 page:0x12 offset:0x0)",
     "hardware-error", "memory-corrected", "MC0"),
    (NOTICE, "nfs: server filer not responding, still trying", "network", "nfs", "filer"),
    (INFO, "TCP: request_sock_TCP: Possible SYN flooding on port 0.0.0.0:80. Sending cookies.",
     "network", "syn-flood", "0.0.0.0:80"),
    (WARN, "nf_conntrack: nf_conntrack: table full, dropping packet", "limit", "conntrack", None),
    (INFO, "e1000e: eth0 NIC Link is Down", "other", None, None),
]


def test_what_each_line_means(tmp_path):
    rows = events_of(tmp_path, [(10 * n, *line[:2]) for n, line in enumerate(LINES)])
    assert pick(rows, "text", "kind", "what", "subject") == [line[1:] for line in LINES]


def test_a_kill_is_one_event_without_its_dump(tmp_path):
    rows = events_of(tmp_path, [
        *kill(900, cgroup="/pod/web", limiter="/pod"), (900.5, INFO, "eth0: link up"),
        *kill(901, pid=124, report=False), *kill(950, pid=5, cgroup="/db", limiter=None)])
    assert pick(rows, "what", "pid", "time", "rss.anon", "cgroup", "limit.cgroup", "limit") == [
        ("cgroup", 123, 900 * SECOND, 22 * MIB, "/pod/web", "/pod", 24 * MIB),
        (None, None, 900.5 * SECOND, None, None, None, None),
        ("cgroup", 124, 901 * SECOND, 22 * MIB, None, None, None),
        ("host", 5, 950 * SECOND, 22 * MIB, "/db", None, None)]


def test_only_the_kernel_is_believed(tmp_path):
    forged = [(time, priority + FROM_A_PROGRAM, text) for time, priority, text in kill(5)]
    assert events_of(tmp_path, [*forged, (6, DEBUG, "chatter")]) == []


def test_a_process_cannot_forge_an_event_with_its_name(tmp_path):
    pieces = ["BUG: ", "kernel BUG at ", "a[1]: segfault ", ") total-vm:1kB,", ",pid=1,uid=0", "\n",
              "Out of memory: ", "WARNING: ", "I/O error, dev ", "\x1b[2J", "\\x41", ";", ":9 ",
              "é"]
    choose = random.Random(19)
    names = [*pieces, *("".join(choose.choices(pieces, k=3)).encode()[:choose.randint(1, 15)]
                        .decode(errors="ignore") for _ in range(18))]
    lines = []
    for pid, name in enumerate(names, 100):
        lines += [segfault(pid * 5, name, pid), *kill(pid * 5, pid, name),
                  (pid * 5, WARN, f"{name} ({pid}): /proc/1/oom_adj is deprecated")]
    assert pick(events_of(tmp_path, lines), "kind", "subject", "pid", "cgroup") == [
        row for pid, name in enumerate(names, 100) for row in (
            ("crash", name, pid, None), ("oom-kill", name, pid, "/web"),
            ("other", None, None, None))]
    text = run(*series(tmp_path, kmsg(lines), kmsg(lines)), "-b", "-T", "event").stdout
    assert b"\x1b" not in text and text.count(b"\n") <= 3 * len(names) + 3


def test_repeats_are_counted_and_only_new_lines_are_a_gain(tmp_path):
    lines = [io_error(500), io_error(990), io_error(991, "sdb"), io_error(992), io_error(1000.5),
             segfault(1000.6)]
    rows = events(tmp_path, *logged(lines, 2), fields="subject,time,count,count:delta")
    assert pick(rows, "subject", "time", "count", "count:delta") == [
        ("sda", 500 * SECOND, 1, 0), ("sda", 1000.5 * SECOND, 3, 1), ("sdb", 991 * SECOND, 1, 0),
        ("app", 1000.6 * SECOND, 1, 1)]


def test_a_flood_is_bounded_and_pushes_out_no_other_kind(tmp_path):
    early = kill(5)
    flood = kmsg([segfault(1000.5, pid=pid) for pid in range(5000)], first=len(early) + 70)
    rows = events(tmp_path, kmsg(early), flood)
    assert pick(rows, "kind", "pid") == [("oom-kill", 123),
                                         *(("crash", pid) for pid in range(5000 - 64, 5000))]
    [report] = reports(*series(tmp_path, kmsg(early), flood), "-T", "system",
                       "-f", "log.crashes,log.oom_kills,log.lost")
    assert pick(report["system"], "log.crashes", "log.oom_kills", "log.lost") == [(5000, 1, 70)]


def test_damaged_records_are_passed_over(tmp_path):
    log = {"dev/kmsg": "6,1,5000000,-,caller=T1;one\n DEVICE=b8:0;x\n6,2;short\nx,3,1,-;junk\n"
                       "6,4,99999999999999999999,-;late\n6,5,6000000,c;two \\x00 \\xzz\n6,6,7"}
    assert pick(events(tmp_path, log, log), "event", "text") == [(1, "one"), (5, r"two \x00 \xzz")]


def test_without_a_log_it_says_so(tmp_path):
    trees = series(tmp_path, {}, {})
    assert "the sysroot has no dev/kmsg" in complaint(*trees, "-b", "-T", "event", status=0)
    assert values(*trees, "log.oom_kills", status=None)["log.oom_kills"] is None


@pytest.mark.parametrize("way", ["capture", "record"])
def test_it_is_kept(tmp_path, way):
    lines = [*kill(900, comm="a\nb\\é"), (901, INFO + FROM_A_PROGRAM, "a secret"),
             (902, DEBUG, "    KEY=a secret"), segfault(903)]
    trees, kept = series(tmp_path, kmsg(lines), kmsg(lines)), tmp_path / "kept"
    run(way, kept, *(trees[:2] if way == "capture" else trees))
    source = ["--sysroot", kept] if way == "capture" else ["-r", kept]
    assert values(*source, "event.5.subject", "event.5.limit", "event.8.pid", "log.lost") == {
        "event.5.subject": "a\nb\\é", "event.5.limit": 24 * MIB, "event.8.pid": 77, "log.lost": 0}
    assert way == "record" or "secret" not in (kept / "dev/kmsg").read_text()


@pytest.mark.parametrize("text", [
    "Command line: key=secret", "Kernel command line: key=secret",
    'Unknown kernel command line parameters "key=secret", will be passed to user space.',
    'audit: type=1309 audit(1.000:7): argc=2 a0="mysql" a1="-psecret"',
    "audit: type=1327 audit(1.000:7): proctitle=secret"])
def test_command_lines_are_cut_off(tmp_path, text):
    trees = series(tmp_path, kmsg([(902, NOTICE, text)]))
    shown = values(*trees, "event.0.text")["event.0.text"]
    assert text.startswith(shown) and "secret" not in shown
    for flags in ([], ["-c"]):
        run("capture", kept := tmp_path / f"kept{len(flags)}", *trees, *flags)
        assert ("secret" in (kept / "dev/kmsg").read_text()) == bool(flags)
        assert (kept / "dev/kmsg").stat().st_mode & 0o077 == 0


def test_csv_has_no_two_columns_of_one_name(tmp_path):
    trees = series(tmp_path, *[kmsg([segfault(903)])] * 2)
    head, row = run(*trees, "-T", "event", "-f", "time", "--format", "csv").stdout.split()
    assert head == b"time,event,event.time" and row.endswith(b",0,903000000000")


def test_prometheus_gets_counts(tmp_path):
    log = kmsg([*kill(900), io_error(901), io_error(902)])
    page = run(*series(tmp_path, log), "--format", "prometheus").stdout.decode()
    assert "\ndrilltop_system_log_disk_errors_total 2\n" in page
    assert "drilltop_event" not in page


def test_people_get_the_time_of_day(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    text = run(*series(tmp_path, *logged([segfault(61)], 2)), "-b", "-T", "event").stdout.decode()
    assert text.splitlines()[2].split()[:5] == ["0", "00:01:01", "crash", "app", "1"]
