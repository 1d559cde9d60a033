"""Processes that wake in every interval and do next to nothing, whose files the screen spares.

Each change is followed by a new nice value, which stat shows at once and so dates the change.
"""

import itertools
import re
import time
from contextlib import contextmanager

import pytest

from program import by_key, reports
from sandbox import NOBODY, sandbox_each_method  # noqa: F401
from screens import on_sandbox

INTERVAL = 0.2
PATIENCE = 4


def tick(workers, samples):
    end = time.monotonic() + samples * INTERVAL
    while time.monotonic() < end:
        for worker in workers:
            worker.do("clock")
        time.sleep(INTERVAL / 4)


def spawn(sandbox, count):
    """Sorted by PID, they come after a screenful of others."""
    sandbox.crowd(60)
    workers = [sandbox.spawn(pid=900 + n) for n in range(count)]
    for worker in workers:
        # The first use of a command takes a page fault, which would give the change away.
        worker.do("title", "first")
        worker.do("user", 0, 0, 1)
    return workers


@contextmanager
def watching(sandbox, workers, *args):
    """Yields a list, which at the end has the rows by PID of each sample that the screen took."""
    past, path = [], sandbox.dir / "past.dtr"
    with on_sandbox(sandbox, "-d", INTERVAL, "-o", "-pid", *args) as term:
        tick(workers, 5)
        yield past
        time.sleep(3 * INTERVAL)
        term.enter("S", f"\x15{path}")
        term.see("Saved")
    past += [by_key(report["task"], "pid")
             for report in reports("-r", path, "-f", "nice,cmdline,uid")]


def change(sandbox, worker, nice, *command):
    worker.do(*command)
    sandbox.run("renice", "--priority", nice, "--pid", worker.pid)
    # Had a sample found it asleep by now, only the sweep would see the nice value.
    worker.do("clock")


def delay(past, worker, nice, field, value):
    """Samples from the one that has the nice value to the one that has the field's."""
    rows = itertools.dropwhile(lambda row: row["nice"] != nice, (at[worker.pid] for at in past))
    return [row[field] for row in rows].index(value)


def retitle_in_turn(sandbox, workers, nice):
    for worker in workers:
        change(sandbox, worker, nice, "title", f"title {nice}")
        tick(workers, 1)
    tick(workers, PATIENCE)


def test_a_first_new_title_may_wait_but_no_later_one(sandbox):
    workers = spawn(sandbox, 6)
    with watching(sandbox, workers) as past:
        retitle_in_turn(sandbox, workers, 1)
        retitle_in_turn(sandbox, workers, 2)
    for worker in workers:
        assert delay(past, worker, 1, "cmdline", "title 1") < PATIENCE
        assert delay(past, worker, 2, "cmdline", "title 2") == 0


def test_nothing_waits_that_is_filtered_by(sandbox):
    workers = spawn(sandbox, 6)
    with watching(sandbox, workers, "-F", "cmdline !~ nothing") as past:
        retitle_in_turn(sandbox, workers, 1)
    assert [delay(past, worker, 1, "cmdline", "title 1") for worker in workers] == [0] * 6


def test_nothing_waits_that_is_drawn(sandbox):
    workers = spawn(sandbox, 6)
    with watching(sandbox, workers, "-o", "pid", "-f", "pid,nice,cmdline") as past:
        retitle_in_turn(sandbox, workers, 1)
    assert [delay(past, worker, 1, "cmdline", "title 1") for worker in workers] == [0] * 6


@pytest.mark.parametrize("command, field, value", [(("title", "last"), "cmdline", "last"),
                                                   (("user", 0, NOBODY, 1), "uid", NOBODY)])
def test_what_waited_is_read_when_the_process_falls_asleep(sandbox, command, field, value):
    workers = spawn(sandbox, 6)
    with watching(sandbox, workers) as past:
        for n, worker in enumerate(workers):
            change(sandbox, worker, 1, *command)
            tick(workers[n + 1:], 1)
    # Its last run may come just after the sample that first has the nice value.
    assert max(delay(past, worker, 1, field, value) for worker in workers) <= 2


def test_most_reads_are_spared(sandbox):
    worker, = spawn(sandbox, 1)
    log, samples = sandbox.dir / "trace", 24
    # LeakSanitizer cannot work under ptrace.
    wrapper = ["strace", "-E", "ASAN_OPTIONS=detect_leaks=0", "--seccomp-bpf", "-f", "-y",
               "-e", "trace=pread64", "-o", log]
    with on_sandbox(sandbox, "-d", INTERVAL, "-o", "-pid", wrapper=wrapper):
        tick([worker], samples)
    reads = len(re.findall(rf"/{worker.pid}/cmdline>", log.read_text()))
    assert 2 <= reads <= samples * 2 // 3
