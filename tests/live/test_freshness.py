"""The freshness rule for processes and threads: what is read at once, and what within 30 s."""

import json
import os
import re
import signal
import subprocess
import time
from collections import Counter

import pytest

from metrics import start_server_fixture  # noqa: F401
from program import by_key, reports
from sandbox import NOBODY, child_of, sandbox_each_method, time_of  # noqa: F401
from screens import cell, on_sandbox, pids, saved_past
from stalls import Recorder, await_rests

LIMIT = 30
MIB = 1 << 20
FIELDS = "rss,prio,nice,cmdline,uid"
METRICS = {"rss": "rss_bytes", "prio": "prio", "nice": "nice", "uid": "uid"}
# LeakSanitizer cannot work under ptrace.
STRACE = ["strace", "-E", "ASAN_OPTIONS=detect_leaks=0", "--seccomp-bpf", "-f", "-y"]


def tasks(report):
    return by_key(report["task"], "pid")


def cut_memory(worker):
    """Takes its shared memory away without waking it."""
    [shared] = re.findall(r"(?m)^(\S+) rw-s", (worker.proc / "maps").read_text())
    os.truncate(worker.proc / "map_files" / shared, 0)


class Changes:
    """Processes that come last by PID, each of which can be changed in a way that hides."""

    def __init__(self, sandbox):
        self.sandbox, self.lock = sandbox, sandbox.dir / "lock"
        sandbox.crowd(330)
        self.cut, self.owner, self.waiter, self.niced, self.titled, self.demoted = (
            sandbox.spawn() for _ in range(6))
        self.cut.do("share", 64)
        self.lock.write_bytes(bytes(4096))
        self.owner.do("lock", self.lock)
        sandbox.run("chrt", "--fifo", "-p", 10, self.waiter.pid)

    def make(self):
        cut_memory(self.cut)
        self.waiter.begin("lock", self.lock)
        self.sandbox.run("renice", "--priority", 7, "--pid", self.niced.pid)
        self.titled.do("title", "new title")
        self.demoted.do("user", NOBODY, NOBODY, 1)
        assert self.owner.stat()[18] == -11

    def served_by(self, server):
        page = server.page()
        return self.seen_among({int(info["pid"]): info | {
            field: page(f"task_{metric}", pid=info["pid"]) for field, metric in METRICS.items()
        } for info in page.labels("task_info")})

    def seen_in(self, report):
        return self.seen_among(tasks(report))

    def seen_among(self, rows):
        return [rows[self.cut.pid]["rss"] < 8 * MIB, rows[self.owner.pid]["prio"] == -11,
                rows[self.niced.pid]["nice"] == 7, rows[self.titled.pid]["cmdline"] == "new title",
                rows[self.demoted.pid]["uid"] == NOBODY]


def test_a_report_shows_a_hidden_change_at_once_and_the_rest_within_30_seconds(sandbox,
                                                                               start_server):
    changes = Changes(sandbox)
    monitor = sandbox.monitor("-f", FIELDS, delay=0.2)
    server = start_server("-T", "task", "-f", FIELDS)
    with Recorder(sandbox, 0.5, "-T", "thread", "-f", "nice") as recorder, \
            on_sandbox(sandbox, "-d", 0.5, "-o", "-pid") as term:
        recorder.wait_for(bool)
        assert not any(changes.seen_in(monitor.next()))
        assert not any(changes.served_by(server))
        changes.make()
        made = time.time()
        assert all(changes.seen_in(monitor.next()))
        assert all(changes.served_by(server))
        monitor.close()
        time.sleep(made + LIMIT - time.time())
        recorder.wait_for(lambda reports: time_of(reports[-1]) > made + LIMIT + 1, "--limit", 1)
        assert changes.cut.pid not in pids(term.screen())
        on_screen = saved_past(sandbox, term, "-f", FIELDS)
    for past in (on_screen, recorder.reports("-f", FIELDS)):
        assert not any(changes.seen_in(past[0]))
        # What is on the screen when the time is up comes from the last sample before that.
        assert all(changes.seen_in([each for each in past if time_of(each) <= made + LIMIT][-1]))
    threads = [each["thread"] for each in recorder.reports("-T", "thread", "-f", "nice")
               if time_of(each) <= made + LIMIT]
    assert [by_key(threads[at], "tid")[changes.niced.pid]["nice"] for at in (0, -1)] == [0, 7]


def test_why_does_not_blame_a_process_for_memory_that_was_cut_from_it(sandbox):
    def set_available(mib):
        with open(meminfo, "r+") as file:
            file.write(f"MemTotal: 1048576 kB\nMemFree: {mib << 10:7} kB\n"
                       f"MemAvailable: {mib << 10:7} kB\n")

    def blamed_after(change):
        set_available(900)
        command = sandbox.command("why", "--format", "json", "-d", 0.1, "-n", 9999, "--threshold",
                                  "memory-low=90")
        with subprocess.Popen(command, stdout=subprocess.PIPE) as outer:
            why = child_of(outer.pid)
            try:
                await_rests(why, 4)
                change()
                set_available(10)
                await_rests(why, 25)
            finally:
                os.kill(why, signal.SIGTERM)
            answer = json.loads(outer.communicate()[0])
        return [finding["culprit"] for finding in answer["finding"]
                if (finding["kind"], finding["subject"]) == ("memory-low", "system")]

    meminfo = sandbox.dir / "meminfo"
    meminfo.touch()
    sandbox.run("mount", "--bind", meminfo, "/proc/meminfo")
    cut, kept = sandbox.spawn("cut"), sandbox.spawn("kept")
    cut.do("share", 256)
    kept.do("touch", 128)
    assert blamed_after(lambda: None) == [f"task.{cut.pid}"]
    assert blamed_after(lambda: cut_memory(cut)) == [f"task.{kept.pid}"]


def test_what_is_shown_or_filtered_by_is_read_at_every_sample(sandbox):
    """Their turns could explain only a third of these changes within the time allowed."""
    sandbox.crowd(60)
    workers = [sandbox.spawn() for _ in range(12)]
    for worker in workers:
        worker.do("share", 16)
    with on_sandbox(sandbox, "-o", "-pid", "-f", "pid,nice,cmdline", "-F",
                    "rss < 8M and comm != drilltop") as term:
        term.see("of 61$")
        for worker in workers:
            cut_memory(worker)
        term.wait_for("of 73$", 10)
        term.keys("End")
        term.expect(cell(workers[0].pid, "NI"), "0")
        for worker in workers:
            worker.do("title", "renamed")
        term.wait_for(lambda screen: str(screen).count("renamed") == len(workers), 10)


def test_a_new_name_brings_the_command_line_and_user(sandbox):
    workers = [sandbox.spawn() for _ in range(6)]
    with Recorder(sandbox) as recorder:
        recorder.wait_for(bool)
        for worker in workers:
            worker.do("user", NOBODY, NOBODY, 1)
            worker.exec("sleep", "1000")
        made = time.time()
        recorder.wait_for(lambda reports: time_of(reports[-1]) > made)
    rows = tasks(next(each for each in recorder.reports("-f", "uid,cmdline")
                      if time_of(each) > made))
    assert {(rows[each.pid]["uid"], rows[each.pid]["cmdline"]) for each in workers} == {
        (NOBODY, "sleep 1000")}


def test_the_rss_of_a_running_process_is_read_when_it_may_have_moved(sandbox):
    worker, log = sandbox.spawn(), sandbox.dir / "trace"
    worker.thread().begin("nap", 10**7, 45000)
    samples = 30
    sandbox.run_drilltop("record", sandbox.dir / "steady.dtr", "-d", 0.1, "-n", samples,
                         wrapper=[*STRACE, "-e", "trace=pread64", "-o", log])
    read = Counter(re.findall(rf"pread64\(\d+</proc/{worker.pid}/(\w+)>", log.read_text()))
    assert read["statm"] < samples / 4
    assert sandbox.method == "bpf" or read["stat"] > samples / 2

    with Recorder(sandbox, 0.1) as recorder:
        recorder.wait_for(lambda reports: len(reports) > 3)
        for change in (lambda: worker.do("share", 16), lambda: cut_memory(worker)):
            change()
            made = time.time()
            recorder.wait_for(lambda reports, made=made: time_of(reports[-1]) > made)
            report = next(each for each in recorder.reports("-f", "rss") if time_of(each) > made)
            pages = int((worker.proc / "statm").read_text().split()[1])
            assert tasks(report)[worker.pid]["rss"] == pytest.approx(
                pages * os.sysconf("SC_PAGE_SIZE"), abs=MIB)


def test_sleeping_threads_are_not_read_but_one_that_wakes_is_seen_at_once(sandbox):
    worker, log, path = sandbox.spawn(), sandbox.dir / "trace", sandbox.dir / "threads.dtr"
    napper, *sleepers = (worker.thread() for _ in range(12))
    napper.begin("nap", 10**7, 45000)
    samples = 30
    sandbox.run_drilltop("record", path, "-d", 0.1, "-n", samples, "-T", "thread",
                         "-f", "cpu.time", wrapper=[*STRACE, "-e", "trace=pread64", "-o", log])
    read = Counter(re.findall(r"pread64\(\d+</proc/\d+/task/(\d+)/schedstat>", log.read_text()))
    if sandbox.method == "bpf":
        assert max(read.values(), default=0) <= 1
    else:
        assert read[str(napper.pid)] > samples / 2 > read[str(sleepers[0].pid)]
    assert len(reports("-r", path, "-T", "thread")) == samples

    with Recorder(sandbox, 0.05, "-T", "thread", "-f", "cpu.time") as recorder:
        recorder.wait_for(lambda reports: len(reports) > 3)
        sleepers[0].do("burn", 5)
        sleepers[1].leave()
        late = worker.thread()
        made = time.time()
        recorder.wait_for(lambda reports: time_of(reports[-1]) > made)
    rows = by_key(next(each for each in recorder.reports("-T", "thread", "-f", "cpu.time")
                       if time_of(each) > made)["thread"], "tid")
    assert sleepers[1].pid not in rows
    for thread in (sleepers[0], sleepers[2], late):
        assert rows[thread.pid]["cpu.time"] == int(
            (thread.proc / "schedstat").read_text().split()[0])


@pytest.mark.parametrize("cpus, searched", [("0-8191", True), ("9000", False), ("(null)", False)])
def test_an_idle_thread_is_asked_while_a_tickless_cpu_works_unexplained(sandbox, cpus, searched):
    """tests/guest/test_system.py has such a CPU for real."""
    sandbox.run("sh", "-c", "cd /sys/devices/system && mount -t tmpfs none cpu && "
                f"echo '{cpus}' >cpu/nohz_full")
    unlisted, idler, log = sandbox.spawn(), sandbox.spawn(), sandbox.dir / "trace"
    thread = idler.thread()
    unlisted.begin("burn", 20000)
    sandbox.reports("-n", 7, "-d", 0.1, "-p", idler.pid, "-f", "cpu.pct",
                    wrapper=[*STRACE, "-e", "trace=openat", "-o", log])
    opened = log.read_text().count(f'"{idler.pid}/task/{thread.pid}/stat"')
    assert opened > 4 if searched else opened == 0


def test_a_disk_without_a_count_of_errors_is_asked_only_at_its_turn(sandbox):
    sandbox.run("mount", "-t", "tmpfs", "none", "/sys")
    log, samples = sandbox.dir / "trace", 20
    found = sandbox.reports("-n", samples, "-d", 0.05, "-T", "disk", "-f", "errors",
                            wrapper=[*STRACE, "-e", "trace=openat", "-o", log])
    if not found[-1]["disk"]:
        pytest.skip("this machine has no block device")
    asked = Counter(re.findall(r'([^/]+)/device/ioerr_cnt"', log.read_text()))
    assert 0 < max(asked.values()) < samples / 2
    assert {row["errors"] for row in found[-1]["disk"]} == {None}
