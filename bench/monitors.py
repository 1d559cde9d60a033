"""Measures what drilltop, top, htop and btop cost while watching a crowd of sleeping processes.

Crowd and monitors run as one unprivileged user in a private PID namespace. Each monitor has its
default settings, a 160x50 pseudo-terminal and a 1 s interval. CPU is the monitor's process CPU
clock: all threads, user and kernel.

First frame: CPU from exec until the crowd's name is in five rows of the screen; the median of
several starts. The monitors take turns, after a round that is not counted, which leaves the
/proc entries that each one reads in the kernel's caches.

Per refresh: CPU and bytes between the first refresh that comes 5 s after the first frame and the
last one, divided by the refreshes seen between them. They are counted and not assumed, because
some monitors sleep the whole interval after their work and so refresh less often.

The monitors run one after another. Running them together would give all the same background
noise, but at 10,000 processes the peers need more than a core between them, and their phases
drift, so they cannot be kept apart. They would contend for CPUs and for /proc's locks, which
raises the very figures that drilltop is judged against. Compare figures only within one run, and
repeat a run whose verdict is close.

Exit status: 0, 1 if a target is missed, 2 if the benchmark could not run or is not valid.
"""

import argparse
import statistics
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import crowd
import ptyrun
import report
import sandbox

FIRST_FRAME_ROWS = 5
SETTLE_SECONDS = 5
FULL_SECONDS = 60
TARGET_SIZE = 10_000
TARGET_BYTES = 1500


@dataclass(frozen=True)
class Monitor:
    argv: list[str]
    version_flag: str = "--version"
    files: dict[str, str] = field(default_factory=dict)
    # A burst of output shorter than this is not a refresh.
    least_refresh_bytes: int = 1

    def start(self) -> ptyrun.Run:
        return ptyrun.Run(self.argv, self.files)

    def version(self) -> str:
        return subprocess.check_output([self.argv[0], self.version_flag], text=True,
                                       env={"PATH": sandbox.PATH}).partition("\n")[0]


MONITORS = {
    "drilltop": Monitor([str(sandbox.SCRATCH / "drilltop"), "-d", "1"]),
    "top": Monitor(["top", "-d", "1"], version_flag="-V"),
    "htop": Monitor(["htop", "-d", "10"]),
    # btop redraws its clock between refreshes.
    "btop": Monitor(["btop"], files={".config/btop/btop.conf": "update_ms = 1000\n"},
                    least_refresh_bytes=500),
}


@dataclass(frozen=True)
class Figures:
    """In seconds and bytes."""

    first_frames: list[float]
    refreshes: list[float]
    period: float
    refresh_bytes: float
    total_cpu: float
    peak_rss: int

    @property
    def first_frame(self) -> float:
        return statistics.median(self.first_frames)

    @property
    def refresh_cpu(self) -> float:
        return statistics.mean(self.refreshes)

    @property
    def keeps_interval(self) -> bool:
        """Allows for a whole second's sleep after the work, and for some waiting for a CPU."""
        return 0.95 <= self.period <= 1.25 + self.refresh_cpu


def ms(*seconds: float) -> str:
    return "-".join(f"{value * 1000:,.{1 if value < 0.1 else 0}f}" for value in seconds)


ROWS: dict[str, Callable[[Figures], str]] = {
    "CPU per refresh, ms": lambda f: ms(f.refresh_cpu),
    "  range of refreshes": lambda f: ms(min(f.refreshes), max(f.refreshes)),
    "CPU to the first frame, ms": lambda f: ms(f.first_frame),
    "  range of starts": lambda f: ms(min(f.first_frames), max(f.first_frames)),
    "CPU of the whole run, ms": lambda f: ms(f.total_cpu),
    "Peak RSS, MiB": lambda f: f"{f.peak_rss / 2**20:.1f}",
    "Bytes per refresh": lambda f: f"{f.refresh_bytes:,.0f}",
    "Refreshes measured": lambda f: str(len(f.refreshes)),
    "Seconds between them": lambda f: f"{f.period:.2f}",
}


def first_frame(monitor: Monitor) -> float:
    with monitor.start() as run:
        return run.first_showing(crowd.NAME, FIRST_FRAME_ROWS).cpu


def long_run(monitor: Monitor, seconds: float, first_frames: list[float]) -> Figures:
    with monitor.start() as run:
        shown = run.first_showing(crowd.NAME, FIRST_FRAME_ROWS).wall
        end = shown + seconds
        run.read_until(end)
        total_cpu, peak_rss = run.cpu(), run.peak_rss()

    # The end of the run may have cut the last burst short.
    steady = [burst for burst in run.bursts()
              if shown + SETTLE_SECONDS <= burst.wall < end - ptyrun.BURST_GAP]
    frames = [burst for burst in steady if len(burst.data) >= monitor.least_refresh_bytes]
    if len(frames) < 2:
        raise sandbox.BenchError(f"{run.name} refreshed too seldom to measure")
    first, last, count = frames[0].wall, frames[-1].wall, len(frames) - 1
    written = sum(len(burst.data) for burst in steady if first < burst.wall <= last)
    return Figures(first_frames=first_frames,
                   refreshes=[after.cpu - before.cpu for before, after in zip(frames, frames[1:])],
                   period=(last - first) / count, refresh_bytes=written / count,
                   total_cpu=total_cpu, peak_rss=peak_rss)


def measure(names: list[str], size: int, seconds: float, starts: int) -> dict[str, Figures]:
    figures = {}
    with crowd.running(size):
        report.progress(f"{size:,} processes: first frames")
        rounds = [{name: first_frame(MONITORS[name]) for name in names} for _ in range(1 + starts)]
        for name in names:
            report.progress(f"{size:,} processes: {name} for {seconds:g} s")
            figures[name] = long_run(MONITORS[name], seconds, [each[name] for each in rounds[1:]])
    return figures


def targets(figures: dict[str, Figures]) -> list[report.Target]:
    """Those that the monitors which ran allow us to judge."""
    peers = dict(figures)
    ours = peers.pop("drilltop")
    found = []
    if peers:
        name = min(peers, key=lambda name: peers[name].refresh_cpu)
        found.append(report.Target("CPU per refresh", ours.refresh_cpu,
                                   f"{name}, the cheapest peer", peers[name].refresh_cpu, 0.1))
    if top := peers.get("top"):
        found += [
            report.Target("CPU to the first frame", ours.first_frame, "top", top.first_frame, 0.5),
            report.Target("Peak RSS", ours.peak_rss, "top", top.peak_rss, 1),
        ]
    return found + [report.Target("Bytes per refresh", ours.refresh_bytes,
                                  f"{TARGET_BYTES:,} bytes", TARGET_BYTES, 1)]


def sizes(text: str) -> list[int]:
    return [int(word) for word in text.split(",")]


def parse_arguments() -> argparse.Namespace:
    build = Path(__file__).resolve().parent.parent / "build"
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--drilltop", type=Path, default=build / "drilltop", metavar="FILE",
                        help="default: build/drilltop")
    parser.add_argument("--crowd", type=Path, default=build / "bench/crowd", metavar="FILE",
                        help="default: build/bench/crowd")
    parser.add_argument("--sizes", type=sizes, default=f"1000,{TARGET_SIZE}", metavar="N,...",
                        help="processes in each crowd (default: %(default)s)")
    parser.add_argument("--seconds", type=int, default=FULL_SECONDS, metavar="N",
                        help="run time after the first frame (default: %(default)s)")
    parser.add_argument("--starts", type=int, default=5, metavar="N",
                        help="first frames to take the median of (default: %(default)s)")
    parser.add_argument("--monitors", type=lambda text: list(dict.fromkeys(text.split(","))),
                        default=",".join(MONITORS), metavar="NAME,...", help="default: %(default)s")
    options = parser.parse_args()
    for name in options.monitors:
        if name not in MONITORS:
            parser.error(f"no monitor is called {name!r}; try: {', '.join(MONITORS)}")
    for flag, value, least in (("--sizes", min(options.sizes), FIRST_FRAME_ROWS),
                               ("--seconds", options.seconds, 2 * SETTLE_SECONDS),
                               ("--starts", options.starts, 1)):
        if value < least:
            parser.error(f"{flag} must be at least {least}")
    return options


def main() -> int:
    options = parse_arguments()
    names: list[str] = options.monitors
    sandbox.enter()
    programs = {"drilltop": options.drilltop} if "drilltop" in names else {}
    sandbox.stage({crowd.NAME: options.crowd, **programs})
    print(report.machine(), "; ".join(MONITORS[name].version() for name in names), sep="\n",
          flush=True)

    results = {}
    for size in options.sizes:
        results[size] = figures = measure(names, size, options.seconds, options.starts)
        report.table([[f"{size:,} processes, {options.seconds} s", *names],
                      *([label, *map(show, figures.values())] for label, show in ROWS.items())])
    for size, figures in results.items():
        for name, each in figures.items():
            if not each.keeps_interval:
                raise sandbox.BenchError(f"at {size:,} processes {name} drew every "
                                         f"{each.period:.2f} s, not once a second")

    if TARGET_SIZE not in results or "drilltop" not in names:
        print(f"\nNo target was judged: they are for drilltop at {TARGET_SIZE:,} processes.")
        return 0
    judged = targets(results[TARGET_SIZE])
    report.verdicts(f"Targets at {TARGET_SIZE:,}", judged)
    if options.seconds < FULL_SECONDS or len(names) < len(MONITORS):
        print(f"\nOnly a guide: the targets are for every monitor and {FULL_SECONDS} s.")
    return 0 if all(target.met for target in judged) else 1


if __name__ == "__main__":
    sandbox.run(main)
