"""Measures what drilltop and systemd-cgtop cost while watching many cgroups.

The cgroups are siblings under a parent of their own, in the v1 hierarchies of cpu, cpuacct, pids
and blkio and in v2's, so it needs root and a hybrid host. Each has one process, and one in a
hundred wakes four times a second. They are removed however the benchmark ends.

The monitors run one after another as an unprivileged user, with a 1 s interval: on a 160x50
pseudo-terminal, and in batch into a pipe. drilltop shows systemd-cgtop's columns, but for "pane",
which has the default ones. CPU is that of the whole process, user and kernel, once the first
refreshes are over. Compare figures only within one run.

Exit status: 0, 1 if a target is missed, 2 if the benchmark could not run or is not valid.
"""

import argparse
import contextlib
import os
import re
import secrets
import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import crowd
import ptyrun
import report
import sandbox

BASE = Path("/sys/fs/cgroup")
HIERARCHIES = ("cpu", "cpuacct", "pids", "blkio", "unified")
PARENT_VARIABLE = "DRILLTOP_BENCH_PARENT"
PREFIX = "unit"
# Among 10,000 processes, the screen catches up for about nine refreshes.
SETTLE_REFRESHES = 12
FEW, MANY = 1000, 10_000

DRILLTOP = [str(sandbox.SCRATCH / "drilltop"), "-d", "1", "-T", "cgroup"]
CGTOP = [str(sandbox.SCRATCH / "systemd-cgtop"), "-d", "1"]
COLUMNS = ["-f", "path,pids,cpu.pct,mem.usage,io.read:rate,io.write:rate"]
CRAMPED = ["prlimit", "--nofile=1024"]
OURS = {
    "screen": [*DRILLTOP, *COLUMNS],
    "batch": [*DRILLTOP, *COLUMNS, "-b"],
    "pane": DRILLTOP,
    "screen, 1024 files": [*CRAMPED, *DRILLTOP, *COLUMNS],
    "batch, 1024 files": [*CRAMPED, *DRILLTOP, *COLUMNS, "-b"],
}
PEERS = {"systemd-cgtop screen": CGTOP, "systemd-cgtop batch": [*CGTOP, "-n", "0", "-b"]}

# It acts when its input closes, so the cgroups go even if the benchmark is killed.
JANITOR = """read -r _
for try in $(seq 600); do
    left=
    for dir; do [ ! -d "$dir" ] || find "$dir" -depth -type d -delete || left=1; done
    [ "$left" ] || exit 0
    sleep 0.1
done 2>/dev/null
echo "bench: could not remove $*" >&2"""


@dataclass(frozen=True)
class Figures:
    """Seconds of CPU in a refresh, and bytes."""

    cpu: float
    peak_rss: int


def parents() -> list[Path]:
    """One for each hierarchy, where controllers share one."""
    name = os.environ[PARENT_VARIABLE]
    return list(dict.fromkeys((BASE / each).resolve() / name for each in HIERARCHIES))


def enter() -> None:
    """As sandbox.enter(). The process that stays outside sees to the cgroups' removal."""
    if os.environ.get(sandbox.INSIDE):
        return
    if os.geteuid() or not all((BASE / each / "cgroup.procs").exists() for each in HIERARCHIES):
        raise sandbox.BenchError(f"needs root, and {', '.join(HIERARCHIES)} under {BASE}")
    os.environ[PARENT_VARIABLE] = f"drilltop-bench-{secrets.token_hex(4)}"
    janitor = subprocess.Popen(["sh", "-c", JANITOR, "sh", *parents()], stdin=subprocess.PIPE,
                               start_new_session=True)
    try:
        sandbox.enter()
    finally:
        janitor.communicate()


@contextlib.contextmanager
def populated(size: int) -> Iterator[None]:
    """Sizes must rise, since the cgroups stay for the next."""
    report.progress(f"making {size:,} cgroups")
    with crowd.running(size):
        # After this process and the crowd's parent.
        pids = sorted(int(name) for name in os.listdir("/proc") if name.isdigit())[2:]
        for parent in parents():
            for number, pid in enumerate(pids):
                cgroup = parent / f"{PREFIX}{number:05}"
                cgroup.mkdir(parents=True, exist_ok=True)
                (cgroup / "cgroup.procs").write_text(str(pid))
        yield


def on_screen(argv: list[str], refreshes: int) -> Figures:
    with ptyrun.Run(argv, {}) as run:
        start = run.first_showing(PREFIX, 5).wall + SETTLE_REFRESHES
        run.read_until(start + refreshes + 1)
        end, peak_rss = run.wall(), run.peak_rss()
    # The end of the run may have cut the last burst short.
    frames = [burst for burst in run.bursts() if start <= burst.wall < end - ptyrun.BURST_GAP]
    if len(frames) < 2:
        raise sandbox.BenchError(f"{' '.join(argv)} refreshed too seldom to measure")
    # A refresh may come in two bursts, but there is never more than one a second.
    count = min(len(frames) - 1, round(frames[-1].wall - frames[0].wall))
    return Figures((frames[-1].cpu - frames[0].cpu) / count, peak_rss)


def in_batch(argv: list[str], refreshes: int, size: int) -> Figures:
    """Reads the CPU clock whenever as many rows have come as there are cgroups."""
    readings: list[float] = []
    rows, rest = 0, b""
    env = {"HOME": str(sandbox.new_home({})), "PATH": sandbox.PATH, "LANG": "C.UTF-8"}
    with subprocess.Popen(sandbox.unprivileged(["env", *argv]), stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, env=env, cwd="/") as process:
        assert process.stdout
        deadline = time.monotonic() + 60 + 5 * refreshes
        try:
            while len(readings) <= SETTLE_REFRESHES + refreshes:
                more = os.read(process.stdout.fileno(), 1 << 20)
                if not more or time.monotonic() > deadline:
                    raise sandbox.BenchError(f"{' '.join(argv)} printed only {rows:,} rows")
                lines, _, rest = (rest + more).rpartition(b"\n")
                rows += lines.count(f"{os.environ[PARENT_VARIABLE]}/{PREFIX}".encode())
                if rows >= size * (len(readings) + 1):
                    readings.append(time.clock_gettime(~process.pid << 3 | 2))
            status = Path(f"/proc/{process.pid}/status").read_text()
        finally:
            process.kill()
    return Figures((readings[-1] - readings[SETTLE_REFRESHES]) / refreshes,
                   int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024)


def measure(size: int, ways: dict[str, list[str]], refreshes: int) -> dict[str, Figures]:
    figures = {}
    with populated(size):
        for way, argv in ways.items():
            report.progress(f"{size:,} cgroups: {way}")
            figures[way] = (in_batch(argv, refreshes, size) if "-b" in argv
                            else on_screen(argv, refreshes))
    report.table([[f"{size:,} cgroups", "CPU per refresh, ms", "Peak RSS, MiB"],
                  *([way, f"{each.cpu * 1000:.1f}", f"{each.peak_rss / 2**20:.1f}"]
                    for way, each in figures.items())])
    return figures


def parse_arguments() -> argparse.Namespace:
    build = Path(__file__).resolve().parent.parent / "build"
    parser = argparse.ArgumentParser(prog="bench/run cgroups", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--drilltop", type=Path, default=build / "drilltop", metavar="FILE",
                        help="default: build/drilltop")
    parser.add_argument("--crowd", type=Path, default=build / "bench/crowd", metavar="FILE",
                        help="default: build/bench/crowd")
    parser.add_argument("--cgtop", type=Path, metavar="FILE",
                        default=shutil.which("systemd-cgtop") or build / "systemd-cgtop",
                        help="default: the installed one, or else build/systemd-cgtop")
    parser.add_argument("--refreshes", type=int, default=10, metavar="N",
                        help="refreshes for each figure (default: %(default)s)")
    parser.add_argument("--no-growth", action="store_true", help=f"leave out {MANY:,} cgroups")
    options = parser.parse_args()
    if options.refreshes < 3:
        parser.error("--refreshes must be at least 3")
    return options


def main() -> int:
    options = parse_arguments()
    enter()
    sandbox.stage({"drilltop": options.drilltop, crowd.NAME: options.crowd,
                   "systemd-cgtop": options.cgtop})
    version = subprocess.check_output([CGTOP[0], "--version"], text=True).partition("\n")[0]
    print(report.machine(), version, sep="\n", flush=True)

    few = measure(FEW, PEERS | OURS, options.refreshes)
    targets = [report.Target(f"CPU, {way}", few[way].cpu, "systemd-cgtop",
                             few[f"systemd-cgtop {way}"].cpu, 0.2) for way in ("screen", "batch")]
    many = {} if options.no_growth else measure(MANY, OURS, options.refreshes)
    for way, each in many.items():
        targets += [report.Target(f"{name} at {MANY:,}, {way}", value, f"at {FEW:,}", reference,
                                  MANY / FEW)
                    for name, value, reference in (("CPU", each.cpu, few[way].cpu),
                                                   ("RSS", each.peak_rss, few[way].peak_rss))]
    report.verdicts("Targets", targets)
    return 0 if all(target.met for target in targets) else 1


if __name__ == "__main__":
    sandbox.run(main)
