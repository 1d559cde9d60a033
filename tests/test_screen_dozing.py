"""Sleeping processes in sight, whose stat the screen spares while no thread waits unseen.

A stopped process in sight is read at every sample, and before them. Each change is followed by a
new nice value for it, which dates the change.
"""

import itertools
import os
import re
import signal
import time
from contextlib import contextmanager

import pytest

from program import by_key, reports
from sandbox import sandbox_fixture  # noqa: F401
from screens import on_sandbox, running

INTERVAL = 0.2
PATIENCE = 4
FIELDS = "pid,ppid,nice,rss"
SCREEN = ("--no-bpf", "-d", INTERVAL, "-o", "-pid", "-f", FIELDS)


class Scene:
    """Its workers come first by PID. The machine's own load and reclaim are kept from drilltop."""

    def __init__(self, sandbox, runnable=1):
        self.sandbox = sandbox
        self.marker = sandbox.spawn()
        self.parents = [sandbox.spawn() for _ in range(PATIENCE)]
        self.workers = [parent.fork() for parent in self.parents]
        for worker in self.workers:
            worker.do("share", 16)
        sandbox.init.do("kill", self.marker.pid, int(signal.SIGSTOP))
        self.marker.wait_state("T")
        sandbox.crowd(210)
        # Only a loadavg that is in procfs is believed.
        load = sandbox.spawn(f"0 0 0 {runnable}/9 9")
        sandbox.run("mount", "--bind", f"/proc/{load.pid}/comm", "/proc/loadavg")
        sandbox.run("mount", "--bind", "/dev/null", "/proc/vmstat")

    def renice(self, pid, nice):
        self.sandbox.run("renice", "--priority", nice, "--pid", pid)

    def delays(self, change, has_changed, *args):
        """Changes the workers in turn, and says how many samples late each one's row was."""
        with self._watching(*args) as past:
            for nice, worker in enumerate(self.workers, 1):
                change(worker)
                self.renice(self.marker.pid, nice)
                time.sleep(INTERVAL)

        def delay(nice, worker):
            since = itertools.dropwhile(lambda at: at[self.marker.pid]["nice"] < nice, past)
            return [has_changed(at[worker.pid]) for at in since].index(True)

        assert not any(has_changed(past[0][worker.pid]) for worker in self.workers)
        return [delay(nice, worker) for nice, worker in enumerate(self.workers, 1)]

    @contextmanager
    def _watching(self, *args):
        past, path = [], self.sandbox.dir / "past.dtr"
        with on_sandbox(self.sandbox, *SCREEN, *args) as term:
            time.sleep(PATIENCE * INTERVAL)
            yield past
            time.sleep(3 * PATIENCE * INTERVAL)
            term.enter("S", f"\x15{path}")
            term.see("Saved")
        past += [by_key(report["task"], "pid") for report in reports("-r", path, "-f", FIELDS)]


def cut_memory(worker):
    """Takes its shared memory away without waking it."""
    [shared] = re.findall(r"(?m)^(\S+) rw-s", (worker.proc / "maps").read_text())
    os.truncate(worker.proc / "map_files" / shared, 0)


def is_small(row):
    return row["rss"] < 8 << 20


def test_a_new_nice_value_shows_at_once(sandbox):
    scene = Scene(sandbox)
    assert scene.delays(lambda worker: scene.renice(worker.pid, 7),
                        lambda row: row["nice"] == 7) == [0] * PATIENCE


def test_a_new_parent_shows_by_the_next_sample(sandbox):
    scene = Scene(sandbox)
    parents = dict(zip(scene.workers, scene.parents))
    # The parent's end may come after its probe, in the very sample that has the mark.
    assert max(scene.delays(lambda worker: parents[worker].kill(),
                            lambda row: row["ppid"] == 1)) <= 1


def test_memory_that_is_cut_may_wait(sandbox):
    assert max(Scene(sandbox).delays(cut_memory, is_small)) < PATIENCE


@pytest.mark.parametrize("runnable, args", [(99, ()), (1, ("-F", "rss > 0"))],
                         ids=["some thread waits unseen", "filtered by memory"])
def test_when_nothing_waits(sandbox, runnable, args):
    assert Scene(sandbox, runnable).delays(cut_memory, is_small, *args) == [0] * PATIENCE


@pytest.mark.parametrize("runnable, spinners, spared", [(1, 0, True), (2, 0, False), (2, 1, True),
                                                        (3, 1, False), (1, 1, False)])
def test_reads_are_spared_while_the_runnable_add_up(sandbox, runnable, spinners, spared):
    scene, log = Scene(sandbox, runnable), sandbox.dir / "trace"
    for _ in range(spinners):
        spinner = sandbox.spawn()
        scene.renice(spinner.pid, 19)
        spinner.begin("burn", 10**6)
    # LeakSanitizer cannot work under ptrace. The tracer stays outside, or it would be counted.
    wrapper = ["strace", "-E", "ASAN_OPTIONS=detect_leaks=0", "--seccomp-bpf", "-f", "-y",
               "-e", "trace=pread64", "-o", log]

    def reads(worker):
        return log.read_text().count(f"/{worker.pid}/stat>")

    with running([*wrapper, *sandbox.command(*SCREEN)], "RSS") as term:
        term.see(lambda _: reads(scene.marker) >= 24)
    samples = reads(scene.marker)
    for worker in scene.workers:
        assert reads(worker) >= samples // PATIENCE
        assert (reads(worker) < samples * 2 // 3) == spared
