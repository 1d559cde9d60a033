"""More than 2,000 processes, among which new ones are found without listing /proc."""

import os
import re
import signal
import subprocess
import time
from collections import Counter

import pytest

from program import by_key
from sandbox import METHODS, Sandbox, child_of, wait_until

SIZE = 2100


@pytest.fixture(scope="module", params=METHODS)
def crowded(request):
    with Sandbox(request.param) as sandbox:
        sandbox.sleepers = sandbox.crowd(SIZE)
        yield sandbox


@pytest.fixture
def watch(crowded):
    """Starts monitors that end with the test, not with the crowd."""
    monitors = []

    def start(*args, **how):
        monitors.append(crowded.monitor(*args, delay=0.2, **how))
        return monitors[-1]
    yield start
    for monitor in monitors:
        monitor.close()


def tasks(report):
    return by_key(report["task"], "pid")


def pids(sandbox):
    return {int(path.name) for path in sandbox.proc.iterdir() if path.name.isdigit()}


def free_low_pid(sandbox):
    """A PID far below the last one handed out."""
    pid = min(pids(sandbox) & set(sandbox.sleepers))
    sandbox.init.do("kill", pid, 9)
    wait_until(lambda: not (sandbox.proc / str(pid)).exists(), "it to die")
    return pid


def traced(sandbox, *args):
    """How often each path is opened during five samples."""
    log = sandbox.dir / "trace"
    # LeakSanitizer cannot work under ptrace.
    sandbox.reports("-n", 4, "-d", 0.05, *args,
                    wrapper=["strace", "-E", "ASAN_OPTIONS=detect_leaks=0", "--seccomp-bpf", "-f",
                             "-e", "trace=openat", "-o", log])
    return Counter(re.findall(r'openat\(\w+, "([^"]*)"', log.read_text()))


@pytest.mark.parametrize("wrapper", [[], ["prlimit", "--nofile=64"], ["prlimit", "--nofile=80"]])
def test_births_and_deaths(crowded, watch, wrapper):
    monitor = watch("-f", "comm,cmdline,rss,io.read,cpu.time,cpu.time:delta", wrapper=wrapper)
    workers = []
    for _ in range(3):
        with monitor.paused():
            born = [crowded.spawn("born") for _ in range(8)]
            born[0].thread()
            for worker in workers:
                worker.do("nap", 1)
            free_low_pid(crowded)
        reports = monitor.catch_up()
        first = next(rows for rows in map(tasks, reports) if born[0].pid in rows)
        for worker in born:
            assert first[worker.pid]["cpu.time:delta"] == first[worker.pid]["cpu.time"] > 0
        assert set(tasks(reports[-1])) == pids(crowded)
        assert not [row for row in reports[-1]["task"] if None in row.values()]
        workers += born
    for worker in workers:
        worker.kill()
    assert set(tasks(monitor.next())) == pids(crowded)


def test_low_pid_reused_within_an_interval(crowded, watch):
    monitor = watch("-f", "comm")
    with monitor.paused():
        heir = crowded.spawn("heir", pid=free_low_pid(crowded))
    assert tasks(monitor.next())[heir.pid]["comm"] == "heir"


def test_a_chosen_pid_is_in_the_next_report(crowded, watch):
    pid = free_low_pid(crowded)
    monitor = watch("-f", "comm", "-F", "comm == chosen")
    crowded.spawn("chosen", pid=pid)
    assert pid in tasks(monitor.next())


def test_more_forks_than_processes(crowded, watch):
    stormer = crowded.spawn()
    monitor = watch("-f", "comm")
    with monitor.paused():
        early = crowded.spawn()
        stormer.do("storm", SIZE)
        late = crowded.spawn()
    rows = tasks(monitor.next())
    assert {early.pid, late.pid} < set(rows) == pids(crowded)


def first_sample_loads_bpf(sandbox):
    log = sandbox.dir / "trace"
    sandbox.run_drilltop("--format", "prometheus", wrapper=[
        "strace", "-E", "ASAN_OPTIONS=detect_leaks=0", "-f", "-e", "trace=bpf", "-o", log])
    return "bpf(" in log.read_text()


def test_only_those_who_see_the_crowd_wait_for_bpf(crowded):
    assert first_sample_loads_bpf(crowded) == (crowded.method == "bpf")
    with Sandbox(crowded.method) as neighbour:
        assert not first_sample_loads_bpf(neighbour)


def test_idle_processes_are_not_read_again(crowded):
    opened = traced(crowded, "-f", "cmdline,io.read,nice")
    # From the third sample on, stat stays open.
    expected = [1, 0, 0] if crowded.method == "bpf" else [1, 1, 3]
    for pid in pids(crowded) & set(crowded.sleepers):
        assert [opened[f"{pid}/{name}"] for name in ("cmdline", "io", "stat")] == expected


def test_exact_reads_everything_again(crowded):
    pid = crowded.sleepers[-1]
    opened = traced(crowded, "--exact", "-p", pid, "-f", "cmdline,io.read")
    assert [opened[f"{pid}/{name}"] for name in ("cmdline", "io", "stat")] == [5, 3, 3]
    assert f"{pid - 1}/stat" not in opened


def test_a_new_nice_value_out_of_sight_is_found(crowded):
    """A recording samples as the screen does, and has no row in sight."""
    reniced, path = sorted(pids(crowded) & set(crowded.sleepers))[100:120], crowded.dir / "sweep"
    with subprocess.Popen(crowded.command("record", path, "-d", 0.5)) as recorder:
        def nice_values():
            done = subprocess.run(crowded.command("get", "-r", path,
                                                  *(f"task.{pid}.nice" for pid in reniced)),
                                  capture_output=True, text=True)
            return set(done.stdout.split()[1::2])

        try:
            wait_until(lambda: nice_values() == {"0"}, "the first sample")
            crowded.run("renice", "-n", 3, "-p", *reniced)
            wait_until(lambda: time.sleep(1) or nice_values() == {"3"}, "the sweep")
        finally:
            os.kill(child_of(recorder.pid), signal.SIGTERM)
