"""Whether time and memory follow the job: each job at its usual size, and at ten times that.

The machines are trees for --sysroot, in which one process in a hundred is active. stretch.c makes
long recordings from eight samples of them. A stream goes through a pipe in place of ssh, and its
figures are the CPU time of both ends and the RSS of the larger. Each figure is the least of three
runs. Time is CPU time, so other work on the machine matters little.

Exit status: 0, 1 if a target is missed, 2 if the benchmark could not run.
"""

import argparse
import functools
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import report
import sandbox

BUILD = Path(__file__).resolve().parent.parent / "build"
DRILLTOP, STRETCH = (str(sandbox.SCRATCH / name) for name in ("drilltop", "stretch"))
PROCESSES, SAMPLES, RUNS = 1000, 8, 3
# Ten times, and for time some more: sorting, and caches that no longer hold the job.
MOST_TIME, MOST_RSS = 15, 10
BRIEF = ["--format=json", "--limit=3"]
PIPE = ["--host=far", f"--ssh-command=sh -c 'exec {DRILLTOP} stream'"]


def write(root: Path, files: dict[str, str]) -> None:
    """Replaces files, and not their contents, which other trees share."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).unlink(missing_ok=True)
        (root / name).write_text(text)


def clocks(second: int) -> dict[str, str]:
    ticks = f"{50 * second} 0 0 {50 * second} 0 0 0 0 0 0"
    return {"proc/uptime": f"{1000 + second}.00 0.00\n",
            "proc/stat": f"cpu  {ticks}\ncpu0 {ticks}\nbtime 1767225600\n"}


def stat(pid: int, ticks: int) -> dict[str, str]:
    return {f"proc/{pid}/stat": f"{pid} (job) S 1 1 1 0 -1 0 0 0 0 0 {ticks} 0 0 0 20 0 1 0 100 "
                                f"40960000 500{' 0' * 28}\n"}


@functools.cache
def trees(processes: int, command_bytes: int = 40) -> list[str]:
    """The flags that read SAMPLES trees, a second apart. No two command lines are the same."""
    roots = [Path(f"{processes}-{command_bytes}-{n}") for n in range(SAMPLES)]
    for pid in range(1, processes + 1):
        command = os.urandom(command_bytes // 2).hex()
        write(roots[0], stat(pid, 0) | {f"proc/{pid}/cmdline": f"{command}\0",
                                        f"proc/{pid}/statm": "10000 500 0 0 0 0 0\n"})
    for second, root in enumerate(roots):
        if second:
            subprocess.run(["cp", "-al", roots[0], root], check=True)
        write(root, clocks(second))
        for pid in range(1, processes + 1, 100):
            write(root, stat(pid, second * (1 + pid % 7)))
    return [f"--sysroot={root}" for root in roots]


def recording(processes: int, seconds: int) -> str:
    short, long = f"{processes}.dtr", f"{processes}-{seconds}.dtr"
    if not Path(short).exists():
        subprocess.run([DRILLTOP, "record", short, *trees(processes)], check=True)
    if not Path(long).exists():
        subprocess.run([STRETCH, short, long, str(seconds)], check=True, stdout=subprocess.DEVNULL)
    return long


def two_trees() -> list[str]:
    return trees(PROCESSES)[:2]


def bare_trees(count: int) -> list[str]:
    for second in range(count):
        write(Path(f"t{second}"), clocks(second))
    return [f"--sysroot=t{second}" for second in range(count)]


# The name, the usual size, and the arguments for a size.
JOBS: list[tuple[str, int, Callable[[int], list[str]]]] = [
    ("Recording, by processes", PROCESSES, lambda n: ["record", "out", *trees(n)]),
    ("Recording, by bytes in each command line", 1600,
     lambda n: ["record", "out", *trees(PROCESSES, n)]),
    ("Replaying 10 minutes, by processes", PROCESSES, lambda n: ["-r", recording(n, 600), *BRIEF]),
    ("Replaying, by seconds", 1800, lambda n: ["-r", recording(PROCESSES, n), *BRIEF]),
    ("why -r, by seconds", 1800, lambda n: ["why", "-r", recording(PROCESSES, n)]),
    ("A stream, by processes", PROCESSES, lambda n: [*PIPE, *trees(n), "-c", *BRIEF]),
    ("A stream, by bytes in each command line", 1600,
     lambda n: [*PIPE, *trees(PROCESSES, n), "-c", *BRIEF]),
    ("A stream, by samples", 1000, lambda n: [*PIPE, *bare_trees(n), "-Tcpu", *BRIEF]),
    ("-p, by PIDs", 3000, lambda n: [*two_trees(), *BRIEF, *(f"-p{n - i}" for i in range(n))]),
    ("-F, by options", 99, lambda n: [*two_trees(), *BRIEF, *(f"-Frss != {i}" for i in range(n))]),
    ("-F, by terms in one", 800,
     lambda n: [*two_trees(), *BRIEF, "-F" + " or ".join(f"rss == {2 * i}" for i in range(n))]),
    ("-f, by repeats", 3000, lambda n: [*two_trees(), *BRIEF, "-f" + "rss," * n + "pid"]),
    ("--sysroot, by trees", 3000, lambda n: [*bare_trees(n), "-Tcpu", *BRIEF]),
]


def cost(arguments: list[str]) -> tuple[float, int]:
    """CPU seconds and peak RSS. A child of ours would start with our RSS, so it is an orphan."""
    Path("out").unlink(missing_ok=True)
    subprocess.run(["sh", "-c", '"$@" >/dev/null &', "sh", DRILLTOP, *arguments], check=True)
    _, status, usage = os.wait4(-1, 0)
    if status:
        raise sandbox.BenchError(f"drilltop {' '.join(arguments)[:200]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss << 10


def least_cost(arguments: list[str]) -> tuple[float, int]:
    times, sizes = zip(*(cost(arguments) for _ in range(RUNS)))
    return min(times), min(sizes)


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run sizes", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, path in ("drilltop", "drilltop"), ("stretch", "bench/stretch"):
        parser.add_argument(f"--{name}", type=Path, default=BUILD / path, metavar="FILE")
    parser.add_argument("--only", default="", metavar="TEXT", help="the jobs whose names have it")
    options = parser.parse_args()
    jobs = [job for job in JOBS if options.only in job[0]]
    if not jobs:
        parser.error(f"no job's name has '{options.only}'")
    sandbox.enter()
    sandbox.stage({"drilltop": options.drilltop, "stretch": options.stretch})
    os.chdir(sandbox.SCRATCH)
    os.environ["HOME"] = str(sandbox.SCRATCH)
    print(report.machine(), flush=True)
    rows, targets = [["Job", "usual size", "CPU ms", "at ten times", "RSS MiB", "at ten times"]], []
    for name, size, arguments in jobs:
        report.progress(name)
        (time, rss), (more_time, more_rss) = (least_cost(arguments(n)) for n in (size, 10 * size))
        rows.append([name, f"{size:,}", f"{1000 * time:,.0f}", f"{1000 * more_time:,.0f}",
                     f"{rss / 2**20:.1f}", f"{more_rss / 2**20:.1f}"])
        targets += [report.Target(f"{name}: CPU", more_time, "the usual size", time, MOST_TIME),
                    report.Target(f"{name}: RSS", more_rss, "the usual size", rss, MOST_RSS)]
    report.table(rows)
    report.verdicts("At ten times the size", targets)
    return 0 if all(target.met for target in targets) else 1


if __name__ == "__main__":
    sandbox.run(main)
