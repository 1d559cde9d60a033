"""Measures how much of fio's work a watcher takes away.

fio's speed drifts by far more than 1% from one second to the next, so whole runs cannot be
compared. But a watcher works in short bursts. fio's progress is read from its ring's memory every
few milliseconds, and the window around each burst is compared with the windows just before and
after it. The losses give a mean and a confidence interval.

fio and the watcher share one CPU. That is the worst case: fio loses all of the watcher's CPU time,
which includes any time that it holds the ring's lock, and has its caches emptied too.
"""

import bisect
import contextlib
import ctypes
import math
import mmap
import os
import statistics
import struct
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import sandbox

POLLS_LIBRARY = "uring_polls.so"
TICK = 0.004
# A burst is over when the watcher's CPU clock has stood still for this long.
QUIET = 0.03
Z_99 = 2.7  # Student's t for 99%, at about 40 degrees of freedom.
SYS_PIDFD_GETFD = 438


@dataclass(frozen=True)
class Tick:
    wall: float
    reads: int
    watcher_cpu: float


@dataclass(frozen=True)
class Slowdown:
    """In shares of fio's work, and seconds."""

    mean: float
    margin: float
    bursts: int
    watcher_share: float
    reads_per_second: float

    def settles(self, limit: float) -> bool:
        return abs(self.mean - limit) > self.margin


def ring_of(pid: int) -> Path | None:
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if os.readlink(link) == "anon_inode:[io_uring]":
                return link
    return None


def map_ring(pid: int, fd: int) -> mmap.mmap:
    """Python's mapping keeps a descriptor, but drilltop may not look among ours."""
    process = os.pidfd_open(pid)
    ring = ctypes.CDLL(None, use_errno=True).syscall(SYS_PIDFD_GETFD, process, fd, 0)
    os.close(process)
    if ring < 0:
        raise sandbox.BenchError(f"cannot reach fio's ring: {os.strerror(ctypes.get_errno())}")
    try:
        return mmap.mmap(ring, mmap.PAGESIZE, prot=mmap.PROT_READ)
    finally:
        os.close(ring)


@contextlib.contextmanager
def running(polls: int, pin: list[str]) -> Iterator[Callable[[], int]]:
    """Runs fio, and gives a function for its count of requests, which wraps at 32 bits."""
    # These reads complete as they are submitted, so fio holds its ring's lock much of the time.
    argv = [*pin, "env", f"LD_PRELOAD={sandbox.SCRATCH / POLLS_LIBRARY}", f"POLLS={polls}", "fio",
            "--thread", "--name=watched", "--filename=/dev/zero", "--size=16m", "--rw=randread",
            "--ioengine=io_uring", "--iodepth=16", "--invalidate=0", "--time_based",
            "--runtime=900"]
    with subprocess.Popen(sandbox.unprivileged(argv), stdout=subprocess.DEVNULL,
                          cwd=sandbox.new_home({}), env={"PATH": sandbox.PATH}) as fio:
        try:
            while not (link := ring_of(fio.pid)):
                if fio.poll() is not None:
                    raise sandbox.BenchError(f"fio ended with status {fio.returncode}")
                time.sleep(0.05)
            with map_ring(fio.pid, int(link.name)) as ring:
                await_polls(link.parent.with_name("fdinfo") / link.name, polls)
                yield lambda: int(struct.unpack_from("I", ring)[0])
        finally:
            fio.kill()


def await_polls(fdinfo: Path, polls: int) -> None:
    deadline = time.monotonic() + 30
    while fdinfo.read_text().count("op=6,") != polls:
        if time.monotonic() > deadline:
            raise sandbox.BenchError(f"fio's ring does not have {polls:,} armed polls")
        time.sleep(0.01)


def record(seconds: float, reads: Callable[[], int], watcher_cpu: Callable[[], float],
           wait: Callable[[float], None]) -> list[Tick]:
    ticks, end = [], time.monotonic() + seconds
    while (now := time.monotonic()) < end:
        tick = Tick(now, reads(), watcher_cpu())
        # If we lost the CPU in between, the three are not of one moment.
        if time.monotonic() - now < TICK / 20:
            ticks.append(tick)
        wait(TICK)
    return ticks


def bursts(ticks: list[Tick]) -> list[list[int]]:
    """The first and last index of each: it began after the one, and was over at the other."""
    found: list[list[int]] = []
    for index in range(1, len(ticks)):
        if ticks[index].watcher_cpu == ticks[index - 1].watcher_cpu:
            continue
        if found and ticks[index - 1].wall - ticks[found[-1][1]].wall < QUIET:
            found[-1][1] = index
        else:
            found.append([index - 1, index])
    return found


def slowdown(ticks: list[Tick]) -> Slowdown:
    walls = [tick.wall for tick in ticks]

    def rate(first: int, last: int) -> float:
        return (ticks[last].reads - ticks[first].reads) % 2**32 / (walls[last] - walls[first])

    def at(wall: float) -> int:
        return min(bisect.bisect(walls, wall), len(walls) - 1)

    overall, found, losses = rate(0, -1), bursts(ticks)[1:-1], []
    if len(found) < 8 or not overall:
        raise sandbox.BenchError("fio or its watcher did too little to measure")
    for first, last in found:
        # The clock of a running process lags by up to a timer tick, and caches take time to fill.
        first, last = at(walls[first] - 0.012) - 1, at(walls[last] + 0.02)
        span = walls[last] - walls[first]
        around = (rate(at(walls[first] - span) - 1, first) + rate(last, at(walls[last] + span))) / 2
        losses.append((around - rate(first, last)) * span / overall)
    per_second = (len(found) - 1) / (walls[found[-1][0]] - walls[found[0][0]])
    return Slowdown(mean=statistics.mean(losses) * per_second,
                    margin=Z_99 * statistics.stdev(losses) / math.sqrt(len(losses)) * per_second,
                    bursts=len(losses), reads_per_second=overall,
                    watcher_share=(ticks[-1].watcher_cpu - ticks[0].watcher_cpu)
                    / (walls[-1] - walls[0]))
