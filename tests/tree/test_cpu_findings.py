"""cpu-saturated and cpu-runaway, and that one burst of work is one finding."""

import pytest

from cgtrees import V2
from incidents import listed, usual_thresholds_fixture, why, working  # noqa: F401
from trees import FIRST_UPTIME, MS, pressure, process, series, stat, thread, uptime


def crowd(n, runnable, busy=(100, 100), how="user", stalled=100, hogs=8):
    """`hogs` processes share what the fully busy CPUs give."""
    files = stat({cpu: {how: pct * n, "idle": (100 - pct) * n} for cpu, pct in enumerate(busy)},
                 running=runnable + 1) | pressure("cpu", stalled * 10000 * n)
    for pid in range(100, 100 + hogs):
        files |= process(pid, "hog", utime=100 * busy.count(100) // hogs * n)
    return files


def found(directory, make, *args, intervals=3):
    return list(listed(directory, [make(n) for n in range(1, intervals + 2)], *args)[-1].values())


@pytest.mark.parametrize("runnable, how, severity", [
    (3, "user", None), (4, "user", "notice"), (5, "user", "warning"), (9, "user", "warning"),
    (10, "user", "critical"), (40, "nice", "notice")])
def test_the_queue_decides(tmp_path, runnable, how, severity):
    rows = found(tmp_path, lambda n: crowd(n, runnable, how=how))
    assert [(row["kind"], row["severity"], row["summary"]) for row in rows] == (
        [("cpu-saturated", severity, f"the CPUs are saturated: {runnable} threads want 2 CPUs; "
          "hog (8 processes) uses 200%")] if severity else [])


@pytest.mark.parametrize("make", [
    lambda n: crowd(n, 9, busy=(100,) * 8, hogs=16),
    lambda n: crowd(n, 30, busy=(60, 60)),
    lambda n: crowd(n, 30, stalled=10),
], ids=["a-build", "timers-that-fire-together", "a-busy-server-with-no-lasting-queue"])
def test_busy_cpus_are_healthy(tmp_path, make):
    assert found(tmp_path, make) == []


def test_one_instant_does_not_make_it_critical(tmp_path):
    [row] = found(tmp_path, lambda n: crowd(n, 40 if n == 3 else 6))
    assert row["severity"] == "warning"


def test_nobody_is_blamed_for_work_that_is_out_of_sight(tmp_path):
    [row] = found(tmp_path, lambda n: crowd(n, 6, hogs=0) | process(50, "sshd", utime=2 * n))
    assert row["culprit"] is None
    assert row["summary"].endswith("2 CPUs; the processes in sight account for little of it")


def test_who_waits_is_named(tmp_path):
    def make(n):
        times = dict(utime=10 * n, wait=850 * MS * n)
        return crowd(n, 6) | process(50, "nginx", **times) | thread(50, 50, "nginx", **times)

    [row] = found(tmp_path, make)
    assert row["summary"].endswith("uses 200%; nginx (50) waits for a CPU 85% of the time")
    assert row["severity"] == "critical" and row["culprit"].startswith("task.10")


def test_niced_work_that_waits_is_no_harm(tmp_path):
    def make(n):
        times = dict(utime=n, wait=980 * MS * n, nice=19)
        return crowd(n, 6) | process(50, "backup", **times) | thread(50, 50, "backup", **times)

    [row] = found(tmp_path, make)
    assert (row["severity"], row["summary"][-9:]) == ("warning", "uses 200%")


def test_short_lived_children_are_named_without_a_storm_of_forks(tmp_path):
    [row] = found(tmp_path, lambda n: crowd(n, 6, hogs=0) | process(50, "make", cutime=190 * n))
    assert (row["culprit"], row["cause"]) == ("task.50", None)
    assert row["summary"].endswith("2 CPUs; short-lived children of make (50) use 190%")


@pytest.mark.parametrize("cpus, subject, start", [
    ("0", "cgroup./jobs", "the cpuset of jobs is saturated: 6 threads want 1 CPU; hog"),
    ("0-3", "system", "6 threads queue for 1 CPU while other CPUs are idle; hog")])
def test_a_queue_for_some_cpus(tmp_path, cpus, subject, start):
    [row] = found(tmp_path, lambda n: V2.host() | crowd(n, 7, busy=(100, 50, 50, 0), stalled=50)
                  | V2.cgroup("/jobs", cpu=1000 * MS * n, cpus=cpus))
    assert row["subject"] == subject and row["summary"].startswith(start)


def kinds(directory, samples, *args):
    return [row["kind"] for row in why(*series(directory, *samples), *args)["finding"]]


def test_a_long_burn_is_told_from_its_start_and_outranks_a_short_one(tmp_path):
    samples = working(4, short=[0] * 3 + [100] * 4 + [0] * 35, long=[0] * 14 + [100] * 26 + [0] * 2)
    first, second = why(*series(tmp_path, *samples))["finding"]
    assert (first["summary"], first["duration"], first["since"], first["onset"]) == (
        "long (101) keeps a CPU to itself: 100%, mostly in its own code", 26 * 10**9,
        "2026-01-01T00:16:54.000Z", "seen")
    assert (second["kind"], second["subject"]) == ("cpu-spike", "task.100")


@pytest.mark.parametrize("use, expected", [
    ([100] * 3, ["cpu-runaway"]), ([100, 100, 0], []), ([94] * 20, []),
    ([0] + [100] * 9, []), ([0] + [100] * 10, ["cpu-runaway"]),
    ([0] + [100] * 5 + [80] + [100] * 4, ["cpu-runaway"]), ([0] + [100, 100, 0, 0] * 9, [])])
def test_how_long_a_thread_must_keep_it_up(tmp_path, use, expected):
    assert kinds(tmp_path, working(4, loop=use), "--threshold", "cpu-spike=off") == expected


def test_one_weak_interval_ends_nothing_though_it_is_the_longer(tmp_path):
    samples = working(4, loop=[0] + [100] * 5 + [80] + [100] * 4)
    samples[7] |= uptime(FIRST_UPTIME + 7.01)
    assert kinds(tmp_path, samples, "--threshold", "cpu-spike=off") == ["cpu-runaway"]


@pytest.mark.parametrize("shares, summary", [
    ((2, 98), "thread gc (51) of java (50) keeps a CPU to itself: 98%, mostly in the kernel"),
    ((50, 50), None)])
def test_the_thread_is_named(tmp_path, shares, summary):
    rows = found(tmp_path, lambda n: process(50, "java", threads=2, stime=100 * n)
                 | thread(50, 50, "java", stime=shares[0] * n)
                 | thread(50, 51, "gc", stime=shares[1] * n))
    assert [(row["summary"], row["culprit"]) for row in rows] == (
        [(summary, "task.50.thread.51")] if summary else [])


def test_the_processes_of_one_program_are_one_finding(tmp_path):
    [row] = found(tmp_path, lambda n: crowd(n, 4, busy=(100,) * 4, hogs=4), intervals=5)
    assert row["summary"].endswith("processes of that name that do so: 4")


def test_real_time_priority_makes_it_a_warning(tmp_path):
    [row] = found(tmp_path, lambda n: process(50, "poller", utime=100 * n, priority=-51))
    assert row["severity"] == "warning" and row["summary"].endswith("a real-time priority")


@pytest.mark.parametrize("pct", [79, 100])
def test_soft_interrupts(tmp_path, pct):
    rows = found(tmp_path, lambda n: stat({
        0: dict(idle=100 * n), 1: dict(softirq=pct * n, idle=(100 - pct) * n)}, running=2)
        | process(20, "ksoftirqd/1", stime=pct * n, flags=0x200000))
    assert [(row["subject"], row["summary"]) for row in rows] == (
        [("cpu.1", "CPU 1 spends 100% of its time in soft interrupts")] if pct > 79 else [])


def test_a_compile_loop_is_one_finding(tmp_path):
    """A shell runs make over and over for six seconds, and each make is seen for a while."""
    def make(n):
        work = min(max(n - 3, 0), 6)
        files = stat({0: dict(user=100 * work, idle=100 * (n - work)), 1: dict(idle=100 * n)},
                     processes=50 * work, running=2) | process(50, "sh", cutime=100 * work)
        return files | (process(60, "make", ppid=50, cutime=40 * (n - 4)) if 4 <= n <= 9 else {})

    assert kinds(tmp_path, [make(n) for n in range(13)]) == ["fork-storm"]
