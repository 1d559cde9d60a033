"""Programs whose CPU time has a known split, and profiles of them. See programs/split.c."""

import collections
import contextlib
import functools
import json
import os
import signal
import subprocess
import sysconfig
from pathlib import Path

import pytest

from mounts import Script
from program import ROOT
from sandbox import TIMEOUT, programs, read_stat, wait_until

LIBDW = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/libdw.so.1"
PATH = ("outer", "middle", "inner")
# Milliseconds of CPU time. With the first, five points are four standard deviations.
EXACT, BRIEF, LASTING = 3500, 300, 50_000


@functools.cache
def build(name, *flags):
    """split.c, as Debian would build it: optimised, and without frame pointers."""
    path = programs() / name
    subprocess.run(["cc", "-std=c11", "-D_GNU_SOURCE", "-O2", "-fomit-frame-pointer", "-Wall",
                    "-Wextra", "-Werror", "-pthread", *flags, "-o", path,
                    ROOT / "tests/programs/split.c"], check=True)
    return path


def paranoia():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def need_profiles_without_privilege():
    if paranoia() > 2:
        pytest.skip("perf_event_paranoid is above 2")


def start(sandbox, *argv, uid=0):
    """A program that prints a first line. Its `pid` is the one inside the sandbox."""
    return Script(sandbox, 'exec "$@"', *argv, uid=uid)


def perf_events(proc):
    """How many a process has open."""
    count = 0
    for link in (proc / "fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            count += "perf_event" in os.readlink(link)
    return count


class Profiling(contextlib.AbstractContextManager):
    """`drilltop profile`, until its target ends. It samples when this returns."""

    def __init__(self, sandbox, *args, **how):
        self._process = subprocess.Popen(
            sandbox.command("profile", "--format", "json", "-d", 0.1, "-n", 10 * TIMEOUT, *args,
                            **how),
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        # Its thread has started, and waits for the buffers.
        self.proc = wait_until(lambda: self._process.poll() is not None or next(
            (each for each in sandbox.drilltops() if self._is_sampling(each)), None), "a profile")

    @staticmethod
    def _is_sampling(proc):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            waits = [path.read_text() for path in proc.glob("task/*/wchan")]
            return perf_events(proc) and sum("poll" in each for each in waits) >= 2

    def resume(self):
        """After a SIGSTOP. nsenter stops when its child does, and passes SIGCONT on."""
        wait_until(lambda: read_stat(Path(f"/proc/{self._process.pid}"))[3] == "T", "nsenter")
        self._process.send_signal(signal.SIGCONT)

    def result(self):
        output, errors = self._process.communicate(timeout=TIMEOUT)
        self.said = errors.decode()
        assert self._process.returncode == 0, self.said
        return json.loads(output)

    def __exit__(self, *exception):
        self._process.kill()
        self._process.wait()


def send(sandbox, pid, number=signal.SIGUSR1):
    sandbox.init.do("kill", pid, int(number))


def profile_of(sandbox, program, milliseconds, *mode, uid=0):
    """Of the whole of that much of its CPU time."""
    with start(sandbox, program, -milliseconds, *mode, uid=uid) as target, \
            Profiling(sandbox, target.pid, uid=uid) as profiling:
        send(sandbox, target.pid)
        return profiling.result()


def stacks(profile):
    counts = collections.Counter()
    for stack in profile["stacks"]:
        counts[tuple(stack["frames"])] += stack["samples"]
    return counts


def share(counts, *frames):
    """The percentage of the samples whose stacks have these frames in a row."""
    def has(stack):
        return any(stack[at:at + len(frames)] == frames for at in range(len(stack)))
    matching = sum(count for stack, count in counts.items() if has(stack))
    return matching and 100 * matching / counts.total()


def assert_split(counts, first=(*PATH, "seventy"), second=(*PATH, "thirty")):
    assert counts.total() >= 1000
    assert share(counts, *first) == pytest.approx(70, abs=5), counts.most_common(5)
    assert share(counts, *second) == pytest.approx(30, abs=5), counts.most_common(5)
