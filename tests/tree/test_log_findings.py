"""oom-kill, kernel-error and clock: each incident is one finding, and its twin is none."""

import pytest

from cgtrees import V1, V2
from incidents import listed, usual_thresholds_fixture, why  # noqa: F401
from kernel_log import (ALERT, CRIT, INFO, WARN, adjtimex, io_error, kill, kmsg, logged, quiet,
                        segfault)
from program import DRILLTOP, run
from streams import in_place_of_ssh
from trees import BOOT_TIME, MIB, interface, meminfo, netdev, series, stat, tables, uptime

OOPS = (ALERT, "BUG: kernel NULL pointer dereference, address: 0")
WARNING = (WARN, "WARNING: CPU: 1 PID: 5 at fs/x.c:1 f+0x1/0x2")


def told(directory, samples, *names):
    """The findings of the last sample."""
    return [tuple(row[name] for name in names or ("subject", "severity", "summary"))
            for row in listed(directory, samples)[-1].values()]


def counted(*kills, path="/web"):
    """A cgroup's count of kills, and the machine's, in each sample."""
    return [V2.host() | V2.cgroup(path, kills=count, limit=24 * MIB) | meminfo(MemTotal=512 << 10)
            | {"proc/vmstat": f"oom_kill {count}\n"} for count in kills]


def both(counters, lines):
    return [files | log for files, log in zip(counters, logged(lines, len(counters)))]


@pytest.mark.parametrize("kills", [(0, 1, 1, 1), (0, 0, 1, 1)], ids=["at once", "a sample later"])
def test_three_sources_make_one_finding(tmp_path, kills):
    assert told(tmp_path, both(counted(*kills), kill(1000.5))) == [
        ("cgroup./web", "critical",
         "dd (123) in web was killed for want of memory (limit 24.0M); dd held 22.0M")]


def test_kills_add_up_even_where_the_log_leaves_out_the_cgroup(tmp_path):
    lines = [*kill(1000.4), *kill(1000.5, 124), *kill(1001.5, 125, "java", report=False)]
    assert told(tmp_path, both(counted(0, 2, 3), lines), "value", "summary") == [
        (3, "3 processes, last java (125) in web, were killed for want of memory (limit 24.0M); "
            "java held 22.0M")]


def test_a_kill_in_a_cgroup_that_is_gone(tmp_path):
    lines = kill(1000.5, cgroup="/pod/gone", limiter="/pod")
    assert told(tmp_path, both(counted(0, 1, path="/pod"), lines), "subject", "summary") == [
        ("cgroup./pod", "dd (123) in /pod/gone was killed for want of memory (limit 24.0M); "
                        "the limit is set on /pod; dd held 22.0M")]


def test_the_host_runs_out(tmp_path):
    samples = both(counted(0, 1, 1), kill(1000.5, limiter=None))
    assert told(tmp_path, samples, "subject", "culprit", "summary") == [
        ("system", "cgroup./web",
         "dd (123) was killed because the host ran out of memory (limit 512M); dd held 22.0M")]


def test_the_counters_alone(tmp_path):
    assert told(tmp_path, counted(0, 1, 1), "summary") == [
        ("a process in web was killed for want of memory (limit 24.0M)",)]
    machine = [{"proc/vmstat": f"oom_kill {count}\n"} for count in (0, 2)]
    assert told(tmp_path, machine) == [
        ("system", "critical", "2 processes on the host were killed for want of memory")]
    assert told(tmp_path, machine[1:] * 2, "severity") == [("notice",)]
    assert told(tmp_path, [machine[1] | uptime(90000 + n) for n in (0, 1)]) == []


@pytest.mark.parametrize("layout, own, above, stalls, words", [
    (V2, (0, 1), (0, 1), 5, " (limit 24.0M)"),
    (V2, (0, 0), (0, 1), 5, " (limit 64.0M)"),
    (V2, (0, 0), (0, 0), 5, "; it was the host that ran out"),
    (V2, (1, 1), (1, 1), 5, ""),
    (V1, (0, 0), (0, 0), 0, " (limit 24.0M)"),
    (V1, (0, 0), (0, 0), 5, ""),
], ids=["its own", "its parent's", "the host", "hit before", "v1", "v1, the host is short"])
def test_without_the_log_only_a_limit_that_was_hit_is_named(
        tmp_path, layout, own, above, stalls, words):
    samples = [layout.host() | {"proc/vmstat": f"oom_kill {n}\nallocstall_normal {stalls * n}\n"}
               | layout.cgroup("/pod", kills=n * (layout is V2), ooms=above[n], limit=64 * MIB)
               | layout.cgroup("/pod/web", kills=n, ooms=own[n], limit=24 * MIB) for n in (0, 1)]
    sentence = "a process in web was killed for want of memory"
    assert told(tmp_path, samples) == [("cgroup./pod/web", "critical", sentence + words)]
    if words:
        assert told(tmp_path, samples[1:] * 2, "summary") == [(f"{sentence} earlier{words}",)]


def test_a_kill_whose_lines_were_lost(tmp_path):
    before, after = counted(0, 1)
    samples = [before | kmsg([segfault(5)]), after | kmsg([segfault(1000.5)], first=900)]
    assert told(tmp_path, samples, "subject") == [("cgroup./web",)]
    assert "lost in a flood: 899" in run("why", *series(tmp_path, *samples)).stdout.decode()


@pytest.mark.parametrize("time, severity, since", [(900, "warning", "00:15:00"),
                                                   (600, "notice", "00:10:00")])
def test_a_kill_from_before_has_its_time(tmp_path, monkeypatch, time, severity, since):
    monkeypatch.setenv("TZ", "UTC")
    samples = both(counted(1, 1), kill(time))
    assert told(tmp_path, samples, "severity", "onset", "since", "value") == [
        (severity, "earlier", f"2026-01-01T{since}.000Z", 1)]
    assert f"last at 2026-01-01 {since}" in run("why", *series(tmp_path, *samples)).stdout.decode()


def test_a_recording_that_was_started_again_tells_it_once(tmp_path):
    trees = series(tmp_path, *both(counted(0, 1, 1, 1), kill(1000.5)))
    run("record", tmp_path / "r.dtr", *trees[:4])
    run("record", tmp_path / "r.dtr", *trees[4:])
    [row] = why("-r", tmp_path / "r.dtr")["finding"]
    assert (row["severity"], row["value"], row["onset"]) == ("critical", 1, "seen")
    assert {"name": "event.5.limit", "value": 24 * MIB} in row["evidence"]


def test_another_hosts_log_and_clock(tmp_path):
    lines = [*kill(1000.5), (1000.6, *OOPS), io_error(1000.7),
             (1000.8, CRIT, "EXT4-fs error (device sda1): f:1: bad")]
    samples = [files | adjtimex(False) for files in both(counted(0, 1, 1), lines)]
    far = listed(tmp_path, samples, *in_place_of_ssh(f"exec {DRILLTOP} stream"))
    assert far == listed(tmp_path, samples)
    assert {row["kind"] for row in far[-1].values()} == {
        "oom-kill", "kernel-error", "disk-error", "fs-error", "clock"}


def test_an_oops_is_not_replaced_by_the_warnings_after_it(tmp_path):
    assert told(tmp_path, logged([(1000.5, *OOPS), (1001.5, *WARNING)])) == [
        ("system", "critical", f'the kernel crashed in a task (an oops): "{OOPS[1]}"')]
    assert told(tmp_path, logged([(1001.5, *WARNING)]), "severity") == [("notice",)]


@pytest.mark.parametrize("age, found", [(10, [("warning",)]), (400, [("notice",)]), (87000, [])])
def test_an_oops_matters_less_with_age(tmp_path, age, found):
    log = kmsg([(90000 - age, *OOPS)])
    assert told(tmp_path, [log | uptime(90000 + n) for n in (0, 1)], "severity") == found


def test_a_cards_watchdog_names_the_card(tmp_path):
    line = (1000.5, CRIT, "igb 0000:03:00.0 eno1: NETDEV WATCHDOG: CPU: 2: transmit queue 1 timed")
    samples = [netdev({"eno1": {}}) | interface("eno1", 2) | log for log in logged([line])]
    assert told(tmp_path, samples, "kind", "subject") == [("kernel-error", "net.eno1")]


def test_crashes_and_chatter_are_no_findings(tmp_path):
    lines = [(1, WARN, "ACPI Warning: range conflicts"), segfault(1000.5, "kernel BUG at "),
             (1001, INFO, "eth0: link up")]
    assert told(tmp_path, logged(lines)) == []


def test_what_was_not_seen(tmp_path):
    assert {"kernel-error", "clock"} <= set(why(*series(tmp_path, quiet(), quiet()))["checked"])
    text = run("why", *series(tmp_path, {}, {})).stdout.decode()
    [line] = [line for line in text.splitlines() if "the samples lack the kernel's log" in line]
    assert line.startswith("Not seen: ") and "kernel-error" in line


@pytest.mark.parametrize("clock, synced, offset, found", [
    (adjtimex(offset=-1500), 1, -1500, False),
    (adjtimex(status=1, offset=20), 1, 20000, False),
    (adjtimex(status=0x40), 1, None, False),
    (adjtimex(False, status=0x40, frequency=0), 0, None, False),
    (adjtimex(False, status=0x2041), 0, None, True),
], ids=["ntpd", "microseconds", "chrony", "never", "no longer"])
def test_synchronisation(tmp_path, clock, synced, offset, found):
    [row] = tables(tmp_path, "system", "clock.synced,clock.offset", clock, clock)
    assert row == {"clock.synced": synced, "clock.offset": offset}
    assert told(tmp_path, [clock] * 3, "kind", "severity", "state") == [
        ("clock", "notice", "ongoing")] * found


@pytest.mark.parametrize("step, clock, found", [
    (1, adjtimex(), []),
    (30, adjtimex(), [("notice", "the clock was set forward by 30.0s")]),
    (-30, adjtimex(), [("warning", "the clock was set back by 30.0s")]),
    (-30, adjtimex(False, 0x40, frequency=0), [("notice", "the clock was set back by 30.0s")])])
def test_steps(tmp_path, step, clock, found):
    samples = [clock | stat(btime=BOOT_TIME + step * n) for n in (0, 1, 1)]
    assert told(tmp_path, samples, "severity", "summary") == found
