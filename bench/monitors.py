"""Measures what drilltop, top, htop and btop cost while watching a server, or a sleeping crowd.

Crowd and monitors run as one unprivileged user in a private PID namespace; "bpf" is drilltop with
CAP_BPF and CAP_PERFMON. Each monitor has its default settings, a 160x50 pseudo-terminal and a 1 s
interval. In the load "batch" it has -b and a pipe. CPU is the monitor's process CPU clock: all
threads, user and kernel. What the BPF program that counts exits costs the processes that end is
not in it.

Keys: the time from typing one to the last byte of the repaint, between two refreshes; the median
of five tries, for each key of keys.py. Those that rewind have a past of about 340 frames.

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
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import crowd
import keys
import ptyrun
import report
import sandbox

FIRST_FRAME_ROWS = 5
SETTLE_SECONDS = 5
TARGET_BYTES = 1500
TARGET_KEY_SECONDS = 0.016
DRILLTOP = str(sandbox.SCRATCH / "drilltop")
BPF = ("bpf", "perfmon")


@dataclass(frozen=True)
class Load:
    title: str
    crowd: tuple[int, ...]  # as for crowd.running()
    # How many times less CPU drilltop is to use than the cheapest peer: without BPF, and with.
    factors: tuple[float, float] | None = None
    # Long enough for every row to have its turn, once the first frames are over.
    seconds: int = 35
    peer_seconds: int = 20
    batch: bool = False
    program: str = "crowd"


LOADS = {
    "node": Load("A node: 300 processes of 40 threads", (300, 40), (1, 1.5),
                 program=crowd.SERVICES),
    "server": Load("A small server: 150 processes of 2 threads", (150, 2), (1.2, 1.5),
                   program=crowd.SERVICES),
    "crowd": Load("10,000 processes, 1% active", (10_000,), (10, 25), 60, 60),
    "active": Load("10,000 processes, 10% active", (10_000, 10), (5, 12)),
    "small": Load("1,000 processes, 1% active", (1000,), (5, 8)),
    "batch": Load("10,000 processes, -b", (10_000,), (2, 6), 15, batch=True),
    "threads": Load("100 processes of 200 threads", (100, 1, 200), seconds=15),
    "storm": Load("1,000 processes, 500 forks a second", (1000, 1, 1, 500), seconds=15),
}
# The first frame, the RSS, the bytes and the keys are judged under this one.
MAIN_LOAD = "crowd"


@dataclass(frozen=True)
class Monitor:
    argv: list[str]
    version_flag: str = "--version"
    files: dict[str, str] = field(default_factory=dict)
    # A burst of output shorter than this is not a refresh.
    least_refresh_bytes: int = 1
    capabilities: tuple[str, ...] = ()
    has_batch: bool = True

    def start(self, batch: bool = False) -> ptyrun.Run:
        return ptyrun.Run([*self.argv, *(["-b"] if batch else [])], self.files, self.capabilities,
                          piped=batch)

    def ask(self, *args: str) -> str:
        command = sandbox.unprivileged([self.argv[0], *args], self.capabilities)
        return subprocess.check_output(command, text=True, cwd="/",
                                       env={"PATH": sandbox.PATH}).partition("\n")[0]


OURS = ("drilltop", "bpf")
MONITORS = {
    "drilltop": Monitor([DRILLTOP, "-d", "1"]),
    "bpf": Monitor([DRILLTOP, "-d", "1"], capabilities=BPF),
    "top": Monitor(["top", "-d", "1"], version_flag="-V"),
    "htop": Monitor(["htop", "-d", "10"], has_batch=False),
    # btop redraws its clock between refreshes.
    "btop": Monitor(["btop"], files={".config/btop/btop.conf": "update_ms = 1000\n"},
                    least_refresh_bytes=500, has_batch=False),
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
    "CPU of the whole run, ms": lambda f: ms(f.total_cpu),
    "Peak RSS, MiB": lambda f: f"{f.peak_rss / 2**20:.1f}",
    "Bytes per refresh": lambda f: f"{f.refresh_bytes:,.0f}",
    "Refreshes measured": lambda f: str(len(f.refreshes)),
    "Seconds between them": lambda f: f"{f.period:.2f}",
}

FIRST_FRAME: dict[str, Callable[[Figures], str]] = {
    "CPU to the first frame, ms": lambda f: ms(f.first_frame),
    "  range of starts": lambda f: ms(min(f.first_frames), max(f.first_frames)),
}


def first_frame(monitor: Monitor) -> float:
    with monitor.start() as run:
        return run.first_showing(crowd.NAME, FIRST_FRAME_ROWS).cpu


def long_run(monitor: Monitor, load: Load, seconds: float, first_frames: list[float]) -> Figures:
    with monitor.start(load.batch) as run:
        shown = 0 if load.batch else run.first_showing(crowd.NAME, FIRST_FRAME_ROWS).wall
        end = shown + seconds
        run.read_until(end)
        total_cpu, peak_rss = run.cpu(), run.peak_rss()

    # The end of the run may have cut the last burst short.
    steady = [burst for burst in run.bursts()
              if shown + SETTLE_SECONDS <= burst.wall < end - ptyrun.BURST_GAP]
    frames = [burst for burst in steady if len(burst.data) >= monitor.least_refresh_bytes]
    if len(frames) < 2:
        raise sandbox.BenchError(f"{run.name} refreshed too seldom to measure")
    if load.batch and min(frame.data.count(b"\n") for frame in frames) < load.crowd[0]:
        raise sandbox.BenchError(f"{run.name} did not print every row")
    first, last, count = frames[0].wall, frames[-1].wall, len(frames) - 1
    written = sum(len(burst.data) for burst in steady if first < burst.wall <= last)
    return Figures(first_frames=first_frames,
                   refreshes=[after.cpu - before.cpu for before, after in zip(frames, frames[1:])],
                   period=(last - first) / count, refresh_bytes=written / count,
                   total_cpu=total_cpu, peak_rss=peak_rss)


def key_times(monitor: Monitor) -> dict[str, float]:
    times: dict[str, float] = {}
    for pressed in (keys.PRESENT, keys.PAST):
        report.progress(f"{len(pressed)} keys, {keys.ROUNDS} times")
        with monitor.start() as run:
            run.read_until(run.first_showing(crowd.NAME, FIRST_FRAME_ROWS).wall + SETTLE_SECONDS)
            if pressed is keys.PAST:
                keys.fill_past(run)
            times |= keys.times(run, pressed)
    return times


def measure(names: list[str], load: Load, options: argparse.Namespace) -> dict[str, Figures]:
    rounds = [{name: first_frame(MONITORS[name]) for name in names}
              for _ in range(1 + options.starts if load is LOADS[MAIN_LOAD] else 0)]
    figures = {}
    for name in names:
        seconds = options.seconds or (load.seconds if name in OURS else load.peer_seconds)
        report.progress(f"{load.title}: {name} for {seconds:g} s")
        figures[name] = each = long_run(MONITORS[name], load, seconds,
                                        [one[name] for one in rounds[1:]])
        if not each.keeps_interval:
            raise sandbox.BenchError(f"{name} drew every {each.period:.2f} s, not once a second")
    rows = {**ROWS, **(FIRST_FRAME if rounds else {})}
    report.table([[load.title, *names],
                  *([label, *map(show, figures.values())] for label, show in rows.items())])
    return figures


def refresh_targets(load: Load, figures: dict[str, Figures]) -> list[report.Target]:
    """Those that the monitors which ran allow us to judge."""
    peers = {name: each.refresh_cpu for name, each in figures.items() if name not in OURS}
    if not peers or not load.factors:
        return []
    cheapest = min(peers, key=lambda name: peers[name])
    return [report.Target(f"{load.title}: {name}", figures[name].refresh_cpu, cheapest,
                          peers[cheapest], 1 / factor)
            for name, factor in zip(OURS, load.factors) if name in figures]


def other_targets(figures: dict[str, Figures]) -> list[report.Target]:
    ours, times = figures["drilltop"], key_times(MONITORS["drilltop"])
    report.table([["Key", "ms to its repaint"], *([key, ms(time)] for key, time in times.items())])
    slowest = max(time for key, time in times.items() if key != keys.SEARCH)
    found = [report.Target("Bytes per refresh", ours.refresh_bytes, f"{TARGET_BYTES:,} bytes",
                           TARGET_BYTES, 1),
             report.Target("The slowest key", slowest, f"{ms(TARGET_KEY_SECONDS)} ms",
                           TARGET_KEY_SECONDS, 1)]
    if top := figures.get("top"):
        found += [
            report.Target("CPU to the first frame", ours.first_frame, "top", top.first_frame, 0.5),
            report.Target("Peak RSS", ours.peak_rss, "top", top.peak_rss, 1),
        ]
    return found


def names_from(known: Iterable[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = list(dict.fromkeys(text.split(",")))
        if unknown := set(names) - set(known):
            raise argparse.ArgumentTypeError(f"no {unknown.pop()!r}; try: {', '.join(known)}")
        return names
    return parse


def parse_arguments() -> argparse.Namespace:
    build = Path(__file__).resolve().parent.parent / "build"
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--drilltop", type=Path, default=build / "drilltop", metavar="FILE",
                        help="default: build/drilltop")
    parser.add_argument("--crowd", type=Path, default=build / "bench/crowd", metavar="FILE",
                        help="default: build/bench/crowd")
    parser.add_argument("--services", type=Path, default=build / "bench/services", metavar="FILE",
                        help="default: build/bench/services")
    parser.add_argument("--loads", type=names_from(LOADS), default=",".join(LOADS),
                        metavar="NAME,...", help="default: %(default)s")
    parser.add_argument("--seconds", type=int, metavar="N",
                        help="run time after the first frame (default: 15 to 60, by load)")
    parser.add_argument("--starts", type=int, default=9, metavar="N",
                        help="first frames to take the median of (default: %(default)s)")
    parser.add_argument("--monitors", type=names_from(MONITORS), default=",".join(MONITORS),
                        metavar="NAME,...", help="default: %(default)s")
    options = parser.parse_args()
    for flag, value, least in (("--seconds", options.seconds, 2 * SETTLE_SECONDS),
                               ("--starts", options.starts, 1)):
        if value is not None and value < least:
            parser.error(f"{flag} must be at least {least}")
    return options


def main() -> int:
    options = parse_arguments()
    names: list[str] = options.monitors
    sandbox.enter()
    programs = {"drilltop": options.drilltop} if set(OURS) & set(names) else {}
    sandbox.stage({crowd.NAME: options.crowd, crowd.SERVICES: options.services, **programs})
    if "bpf" in names and MONITORS["bpf"].ask("get", "tasks.method") != "bpf":
        raise sandbox.BenchError("BPF does not load: see 'drilltop list', or leave it out of "
                                 "--monitors")
    versions = (MONITORS[name].ask(MONITORS[name].version_flag) for name in names)
    print(report.machine(), "; ".join(dict.fromkeys(versions)), sep="\n", flush=True)

    judged = []
    for load in (LOADS[name] for name in options.loads):
        able = [name for name in names if MONITORS[name].has_batch or not load.batch]
        with crowd.running(*load.crowd, program=load.program):
            figures = measure(able, load, options)
            judged += refresh_targets(load, figures)
            if load is LOADS[MAIN_LOAD] and "drilltop" in figures:
                judged += other_targets(figures)
    report.verdicts("Targets", judged)
    if options.seconds or len(names) < len(MONITORS):
        print("\nOnly a guide: the targets are for every monitor and the default times.")
    return 0 if all(target.met for target in judged) else 1


if __name__ == "__main__":
    sandbox.run(main)
