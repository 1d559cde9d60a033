"""Measures what io_uring support costs the programs that are watched, and the screen.

Increment: drilltop_counters_add() against a relaxed atomic_fetch_add(), on one thread; the median
of rounds taken in turns.

fio: how much it is slowed by the screen showing its ring once a second, with and without 10,000
polls armed on that ring. uring_fio.py has the method. The upper end of the 99% confidence interval
is judged, and while the interval includes the limit the run goes on. A control, which burns a known
share of the CPU, has to be seen for what it is.

Descriptors: the screen beside six processes with a ring and 18,000 descriptors each, whose number
keeps changing, against the same six with 10 descriptors. Delays are judged in drilltop's CPU time,
which other load on the machine does not stretch.

Exit status: 0, 1 if a target is missed, 2 if the benchmark could not run or is not valid.
"""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import arguments
import ptyrun
import report
import sandbox
import uring_fio

SCREEN = [str(sandbox.SCRATCH / "drilltop"), "-d", "1"]
RINGS = ["-T", "ring"]
# What the others cost depends on the host, and could change between two runs that are compared.
PROCESS_READERS = ["--readers", "procfs,uring"]
HELPERS = {
    "uring_count": ["bench/uring_count.c"],
    "uring_user": ["tests/programs/uring_user.c", "-pthread", "-luring"],
    uring_fio.POLLS_LIBRARY: ["bench/uring_polls.c", "-shared", "-fPIC", "-luring"],
}

POLLS = 10_000
SLOWDOWN_LIMIT = 0.01
ROUND_LIMIT = 4
CONTROL_SHARE = 0.04
CONTROL = f"""
import time
while True:
    end = time.process_time() + {CONTROL_SHARE} / 4
    while time.process_time() < end: pass
    time.sleep(0.24)
"""
PROCESSES, MANY, FEW = 6, 18_000, 10
STARTS = 9


def build_helpers(directory: Path) -> dict[str, Path]:
    for name, words in HELPERS.items():
        subprocess.run(["cc", "-std=c11", "-D_GNU_SOURCE", "-O2", "-Iinclude",
                        "-o", directory / name, *words], cwd=arguments.ROOT, check=True)
    return {name: directory / name for name in HELPERS}


def increment() -> list[report.Target]:
    output = subprocess.check_output([sandbox.SCRATCH / "uring_count"], text=True)
    ours, atomic = zip(*(map(float, line.split()) for line in output.splitlines()))
    report.table([["An increment, ns", "median", "range"],
                  *([name, f"{statistics.median(each):.2f}", f"{min(each):.2f}-{max(each):.2f}"]
                    for name, each in (("drilltop_counters_add", ours),
                                       ("atomic_fetch_add", atomic)))])
    return [report.Target("An increment", statistics.median(ours), "atomic_fetch_add",
                          statistics.median(atomic), 0.5)]


def watch_fio(polls: int, watcher: list[str], seconds: float, pin: list[str]) -> uring_fio.Slowdown:
    with uring_fio.running(polls, pin) as reads, ptyrun.Run([*pin, *watcher], {}) as run:
        if watcher[0] == SCREEN[0]:
            run.first_showing(" fio", 1)
        run.read_until(run.wall() + 2)
        ticks = []
        for _ in range(ROUND_LIMIT):
            ticks += uring_fio.record(seconds, reads, run.cpu,
                                      lambda wait: run.read_until(run.wall() + wait))
            if (found := uring_fio.slowdown(ticks)).settles(SLOWDOWN_LIMIT):
                return found
    raise sandbox.BenchError(f"too noisy to judge fio: {found.mean:.2%} ± {found.margin:.2%}")


def fio(seconds: float) -> list[report.Target]:
    cpus = os.sched_getaffinity(0)
    if len(cpus) < 2:
        raise sandbox.BenchError("fio's progress has to be read from a second CPU")
    pin = ["taskset", "--cpu-list", str(max(cpus))]
    cases = {
        f"a control of {CONTROL_SHARE:.0%}": (0, [sys.executable, "-c", CONTROL], seconds / 4),
        "drilltop": (0, SCREEN + RINGS, seconds),
        f"drilltop, {POLLS:,} polls": (POLLS, SCREEN + RINGS, seconds),
    }
    found = {}
    os.sched_setaffinity(0, cpus - {max(cpus)})
    for name, case in cases.items():
        report.progress(f"fio beside {name}")
        found[name] = watch_fio(*case, pin)
    os.sched_setaffinity(0, cpus)
    report.table([["fio beside", "slowed by", "99% margin", "watcher's CPU", "bursts", "reads/s"],
                  *([name, f"{each.mean:.2%}", f"±{each.margin:.2%}", f"{each.watcher_share:.2%}",
                     str(each.bursts), f"{each.reads_per_second:,.0f}"]
                    for name, each in found.items())])
    if found.pop(next(iter(found))).mean < SLOWDOWN_LIMIT:
        raise sandbox.BenchError("the control was not seen to slow fio")
    return [report.Target(f"fio's loss to {name}", each.mean + each.margin, "its work", 1,
                          SLOWDOWN_LIMIT) for name, each in found.items()]


@contextlib.contextmanager
def holders(descriptors: int) -> Iterator[None]:
    """Each has its ring in the middle of its descriptors, where it takes long to find."""
    half = f"open {descriptors // 2}"
    argv = sandbox.unprivileged([str(sandbox.SCRATCH / "uring_user"), half, "ring 8", half,
                                 "fidget"])
    with contextlib.ExitStack() as stack:
        for _ in range(PROCESSES):
            process = stack.enter_context(subprocess.Popen(argv, stdout=subprocess.PIPE, cwd="/"))
            stack.callback(process.kill)
            assert process.stdout
            if b"ready\n" not in process.stdout:
                raise sandbox.BenchError(f"cannot open {descriptors:,} descriptors; see ulimit -Hn")
        yield


@dataclass(frozen=True)
class Pace:
    """In seconds."""

    first_frame: float
    first_rings: float
    refresh_cpu: list[float]
    longest_gap: float
    report_cpu: float


def first_frame(argv: list[str]) -> float:
    def start() -> float:
        with ptyrun.Run(argv, {}) as run:
            return run.first_showing("uring_user", PROCESSES).cpu

    return statistics.median(start() for _ in range(STARTS))


def pace(seconds: float) -> Pace:
    screen = SCREEN + PROCESS_READERS
    with ptyrun.Run(screen + RINGS, {}) as run:
        run.first_showing("uring_user", PROCESSES)
        run.read_until(seconds)
    frames = run.bursts()[:-1]
    steps = list(zip(frames, frames[1:]))
    began = os.times()
    subprocess.run(sandbox.unprivileged([SCREEN[0], "-n", "1", "-d", "0.5", *RINGS]), check=True,
                   stdout=subprocess.DEVNULL, env={"PATH": sandbox.PATH})
    report_cpu = sum(os.times()[2:4]) - sum(began[2:4])
    return Pace(first_frame=first_frame(screen), first_rings=first_frame(screen + RINGS),
                refresh_cpu=[after.cpu - before.cpu for before, after in steps],
                longest_gap=max(after.wall - before.wall for before, after in steps),
                report_cpu=report_cpu)


def descriptors(seconds: float) -> list[report.Target]:
    found = {}
    for count in (FEW, MANY):
        report.progress(f"{PROCESSES} processes with {count:,} descriptors")
        with holders(count):
            found[count] = pace(seconds)
    rows = {
        "CPU to the first frame, ms": [each.first_frame for each in found.values()],
        "  with the rings in sight": [each.first_rings for each in found.values()],
        "Longest time between frames, ms": [each.longest_gap for each in found.values()],
        "CPU per refresh, most, ms": [max(each.refresh_cpu) for each in found.values()],
        "CPU of the last refresh, ms": [each.refresh_cpu[-1] for each in found.values()],
        "CPU of a report, ms": [each.report_cpu for each in found.values()],
    }
    report.table([[f"Descriptors in each of {PROCESSES}", *(f"{count:,}" for count in found)],
                  *([label, *(f"{value * 1000:,.1f}" for value in values)]
                    for label, values in rows.items())])
    few, many = found[FEW], found[MANY]
    return [
        report.Target("Delay to the first frame", many.first_frame - few.first_frame,
                      "the interval", 1, 0.05),
        report.Target("  with the rings in sight", many.first_rings - few.first_rings,
                      "the interval", 1, 0.05),
        report.Target("Delay to a refresh", max(many.refresh_cpu) - max(few.refresh_cpu),
                      "the interval", 1, 0.1),
    ]


def main() -> int:
    parser = arguments.Parser("uring", __doc__)
    parser.add_count("seconds", 45, "of each round beside fio", least=12)
    options = parser.parse_args()
    sandbox.enter()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        sandbox.stage({"drilltop": options.drilltop, **build_helpers(Path(directory))})
    print(report.machine(), flush=True)
    began = time.monotonic()
    judged = increment() + fio(options.seconds) + descriptors(options.seconds / 2)
    report.verdicts("Targets", judged)
    report.progress(f"took {time.monotonic() - began:.0f} s")
    return 0 if all(target.met for target in judged) else 1


if __name__ == "__main__":
    sandbox.run(main)
