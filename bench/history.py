"""What history costs at 1,000 processes, 1% of them active, and a 1 s interval.

drilltop and atop record the same crowd at the same time. stretch.c repeats those real frames to
make an hour and a day. A seek is timed from the program's start to its first report, with the
file in memory. The screen fills a small ring at a short interval, and goes on for as long again.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

import crowd
import ptyrun
import report
import sandbox

BUILD = Path(__file__).resolve().parent.parent / "build"
DRILLTOP, ATOP, STRETCH = (str(sandbox.SCRATCH / name) for name in ("drilltop", "atop", "stretch"))
PROCESSES = 1000
HOUR, DAY = 3600, 86400
MIB = 1 << 20
DEFAULT_RING, SMALL_RING = 32 * MIB, MIB // 2
FAST = 0.05


def record(home: Path, seconds: int) -> None:
    # An empty ATOPACCT keeps atop from switching on process accounting.
    env = {"PATH": sandbox.PATH, "HOME": str(home), "ATOPACCT": ""}
    # It also looks for its helper daemons, on sockets and by semaphores.
    commands = [sandbox.unprivileged([DRILLTOP, "record", "real", "-n", str(seconds)]),
                ["unshare", "--net", "--ipc",
                 *sandbox.unprivileged([ATOP, "-w", "atop", "1", str(seconds + 1)])]]
    for each in [subprocess.Popen(argv, cwd=home, env=env) for argv in commands]:
        if each.wait():
            raise sandbox.BenchError(f"{each.args!r} failed")


def peak_rss(pid: int) -> int:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) << 10


def replay(path: Path, start: int, count: int) -> tuple[float, int]:
    """The seconds until `count` reports have come, and the peak RSS by then."""
    began = time.monotonic()
    argv = [DRILLTOP, "-r", str(path), f"--from=+{start}s", "--format=json", "--limit=3"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, pipesize=4096) as process:
        assert process.stdout
        for _ in range(count):
            line = process.stdout.readline()
        result = time.monotonic() - began, peak_rss(process.pid)
        if len(json.loads(line)["task"]) != 3:
            raise sandbox.BenchError(f"{path} has no tasks at {start} s")
        return result


def ring_rss(bytes_per_frame: float) -> tuple[int, int]:
    """The screen's peak RSS once its ring must be full, and after as long again."""
    filling = 1.5 * SMALL_RING / bytes_per_frame * FAST
    # The cgroups are the host's, and more of them would rightly take more memory.
    with ptyrun.Run([DRILLTOP, "-d", str(FAST), "--history", str(SMALL_RING), "--readers=-cgroup"],
                    {}) as run:
        run.read_until(filling)
        full = run.peak_rss()
        run.read_until(2 * filling)
        return full, run.peak_rss()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, path in [("drilltop", "drilltop"), ("crowd", "bench/crowd"),
                       ("stretch", "bench/stretch"), ("atop", "atop")]:
        parser.add_argument(f"--{name}", type=Path, default=BUILD / path, metavar="FILE")
    parser.add_argument("--seconds", type=int, default=120, help="how long to record (120)")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    sandbox.enter()
    sandbox.stage({name: getattr(options, name)
                   for name in ("drilltop", crowd.NAME, "stretch", "atop")})
    home = sandbox.new_home({})
    os.environ["HOME"] = str(home)
    print(report.machine(), subprocess.check_output([ATOP, "-V"], text=True).split(" - ")[0],
          sep="\n", flush=True)
    with crowd.running(PROCESSES):
        report.progress(f"recording for {options.seconds} s")
        record(home, options.seconds)
        for name, seconds in ("hour", HOUR), ("day", DAY):
            ring = int(subprocess.check_output([STRETCH, "real", name, str(seconds)], cwd=home))
        report.progress("filling a ring")
        full, later = ring_rss(ring / HOUR)
    ours, theirs, day = ((home / name).stat().st_size for name in ("real", "atop", "day"))
    seek = max(statistics.median(replay(home / "day", start, 1)[0] for _ in range(5))
               for start in (59, DAY // 2 + 59, DAY - 61))
    _, hour_rss = replay(home / "hour", 1, HOUR - 60)
    played, day_rss = replay(home / "day", 1, DAY - 60)
    report.table([["Figure", "measured"],
                  ["Recording, bytes a sample", f"{ours / (options.seconds + 1):,.0f}"],
                  ["atop's, bytes a sample", f"{theirs / (options.seconds + 1):,.0f}"],
                  ["Slowest seek in a day, ms", f"{1000 * seek:.1f}"],
                  ["Replaying a day, s", f"{played:.1f}"],
                  *([f"{name}, MiB", f"{size / MIB:.2f}"] for name, size in [
                      ("A day's recording", day), ("An hour in the ring", ring),
                      ("RSS replaying an hour", hour_rss), ("RSS replaying a day", day_rss),
                      ("RSS with the ring full", full), ("RSS later", later)])])
    targets = [report.Target("An hour in the ring", ring, "the default ring", DEFAULT_RING, 1),
               report.Target("Recording", ours, "atop's", theirs, 0.1),
               report.Target("Seek in a day", seek, "100 ms", 0.1, 1),
               report.Target("RSS replaying a day", day_rss, "an hour", hour_rss, 1.1),
               report.Target("RSS later", later, "with the ring full", full, 1.05)]
    report.verdicts("Targets", targets)
    return 0 if all(target.met for target in targets) else 1


if __name__ == "__main__":
    sandbox.run(main)
