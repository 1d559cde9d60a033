"""Measures what a profile costs its target, and how soon the first flame graph comes.

The target is profile_load.c's arithmetic, alone on the last CPU and with more stack than a
sample copies, which is the dearest case. Runs with and without `drilltop profile` take turns, and
the ratio is the median of those pairs. drilltop runs on the other CPUs.

The first graph is timed from the key p, on the screen of a plain user, at the usual interval.

It needs root and two CPUs. Exit status: 0 if the targets are met, 1 if not, and 2 if the benchmark
could not run.
"""

import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import arguments
import ptyrun
import report
import sandbox

DRILLTOP, LOAD = (str(sandbox.SCRATCH / name) for name in ("drilltop", "profile_load"))
SETTLING = 0.7


@contextlib.contextmanager
def load(cpu: int) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(sandbox.unprivileged(["taskset", "-c", str(cpu), LOAD]),
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            yield process
        finally:
            process.kill()


def timed_round(process: subprocess.Popen[bytes]) -> float:
    assert process.stdin and process.stdout
    process.stdin.write(b".")
    return float(process.stdout.readline())


def slowdown(process: subprocess.Popen[bytes], words: list[str]) -> tuple[float, float]:
    """Of one round, and drilltop's own share of a CPU during it."""
    plain = timed_round(process)
    with subprocess.Popen([DRILLTOP, "profile", "-n", "60", "--format", "json", *words],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as drilltop:
        time.sleep(SETTLING)
        clock = ~drilltop.pid << 3 | 2
        before = time.clock_gettime(clock)
        profiled = timed_round(process)
        own = time.clock_gettime(clock) - before
        time.sleep(1)
        drilltop.terminate()
        if not json.loads(drilltop.communicate()[0] or "{}").get("samples"):
            raise sandbox.BenchError("the profile has no samples")
    return profiled / plain, own / profiled


def first_graph(process: subprocess.Popen[bytes]) -> float:
    assert process.stdin
    process.stdin.write(b"." * 20)
    with ptyrun.Run([DRILLTOP, "-p", str(process.pid)], {}) as run:
        run.first_showing("profile_load", 1)
        run.read_until(run.wall() + 1.3)
        pressed = run.wall()
        run.type(b"p")
        return run.first_showing("compute", 2).wall - pressed


def main() -> int:
    parser = arguments.Parser("profile", __doc__)
    parser.add_count("rounds", 15, "pairs of runs")
    args = parser.parse_args()
    if os.geteuid() or len(os.sched_getaffinity(0)) < 2:
        raise sandbox.BenchError("it needs root, and two CPUs")
    sandbox.enter()
    print(report.machine())
    *others, last = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, others)
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "profile_load")
        subprocess.run(["cc", "-O2", "-o", program, Path(__file__).with_name("profile_load.c")],
                       check=True)
        built = os.open(program, os.O_RDONLY)
    sandbox.stage({"drilltop": args.drilltop, "profile_load": Path(f"/proc/self/fd/{built}")})
    rows, targets = [], []
    with load(last) as process:
        for name in ("process", "machine"):
            words = [str(process.pid)] if name == "process" else []
            report.progress(f"a profile of the {name}")
            ratios, own = zip(*(slowdown(process, words) for _ in range(args.rounds)))
            rows.append([name, f"{statistics.median(ratios):.4f}",
                         f"{min(ratios):.3f}-{max(ratios):.3f}",
                         f"{100 * statistics.median(own):.1f}"])
            targets.append(report.Target(f"time, under a profile of the {name}",
                                         statistics.median(ratios), "with none", 1, 1.02))
        targets.append(report.Target("first flame graph", first_graph(process), "1 s", 1, 2))
    report.table([["profile of", "target's time", "range", "drilltop's CPU%"], *rows])
    report.verdicts("profile", targets)
    return 0 if all(target.met for target in targets) else 1


if __name__ == "__main__":
    sandbox.run(main)
