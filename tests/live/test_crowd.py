"""More than 2,000 processes, among which new ones are found without listing /proc."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from collections import Counter

import pytest

from metrics import Server
from program import by_key
from sandbox import METHODS, Sandbox, child_of, time_of, wait_until
from screens import on_sandbox, saved_past
from stalls import Recorder, await_rests
from terminal import Terminal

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


def test_a_chosen_pid_is_in_the_next_sample(crowded, watch):
    pid = free_low_pid(crowded)
    crowded.run("ip", "link", "set", "lo", "up")
    monitor = watch("-f", "comm", "-F", f"pid == {pid}")
    with (contextlib.closing(Server(crowded, "-T", "task", "-f", "rss")) as server,
          Recorder(crowded, 0.5) as recorder, on_sandbox(crowded, "-d", 0.5) as term):
        recorder.wait_for(lambda reports: len(reports) > 2, "--limit", 1)
        assert f'pid="{pid}"' not in server.page().data.decode()
        chosen = crowded.spawn("chosen", pid=pid)
        born = time.time()
        chosen.begin("burn", 1000)
        assert pid in tasks(monitor.next())
        assert f'pid="{pid}"' in server.page().data.decode()
        term.see("chosen")
        recorder.wait_for(lambda reports: time_of(reports[-1]) > born, "--limit", 1)
        wait_until(lambda: time.time() > born + 1.5, "more samples on the screen")
        on_screen = saved_past(crowded, term, "-F", f"pid == {pid}")
    for reports in (on_screen, recorder.reports("-F", f"pid == {pid}")):
        assert all(pid in tasks(report) for report in reports if time_of(report) > born)
    chosen.kill()


def test_why_names_a_busy_process_with_a_chosen_pid(crowded):
    pid = free_low_pid(crowded)
    command = crowded.command("why", "--format", "json", "-d", 0.2, "-n", 9999, "--threshold",
                              "cpu-spike=3,cpu-spike.machine=0,cpu-spike.longest=60")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as outer:
        why = child_of(outer.pid)
        try:
            await_rests(why, 5)
            chosen = crowded.spawn("chosen", pid=pid)
            crowded.run("renice", "--priority", -20, "--pid", pid)
            chosen.do("burn", 1500)
            await_rests(why, 5)
        finally:
            os.kill(why, signal.SIGTERM)
        answer = json.loads(outer.communicate()[0])
    chosen.kill()
    assert f"task.{pid}" in [finding["subject"] for finding in answer["finding"]]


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


def test_the_first_screen_does_not_wait_to_learn_the_namespaces(crowded):
    log = crowded.dir / "screen-trace"
    question = f'"{crowded.sleepers[-1]}/net/dev"'
    with Terminal(crowded.command("-d", 0.1, wrapper=[
            "strace", "-E", "ASAN_OPTIONS=detect_leaks=0", "--seccomp-bpf", "-fy",
            "-e", "trace=%%stat,pread64", "-o", log])) as term:
        term.wait_for("COMMAND")
        wait_until(lambda: question in log.read_text(errors="replace"), "the question")
    before = log.read_text(errors="replace").partition(question)[0]
    # Each sample begins by reading /proc/stat.
    assert before.count('"cpu  ') >= 3


def test_exact_reads_everything_again(crowded):
    pid = crowded.sleepers[-1]
    opened = traced(crowded, "--exact", "-p", pid, "-f", "cmdline,io.read")
    assert [opened[f"{pid}/{name}"] for name in ("cmdline", "io", "stat")] == [5, 3, 3]
    assert f"{pid - 1}/stat" not in opened
