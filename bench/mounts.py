"""Measures how drilltop's CPU grows with the number of mounts.

Each mount is a tmpfs of its own, in a private namespace, so each has a row. Every way of running is
measured with few and with many, and must cost no more than their ratio.
"""

import ctypes
import json
import os
import statistics
import subprocess

import arguments
import ptyrun
import report
import sandbox

FEW, MANY = 200, 2000
DELAY, SETTLE_SAMPLES, RUNS = 0.1, 5, 9
DRILLTOP = [str(sandbox.SCRATCH / "drilltop"), "-d", str(DELAY)]
REPORT = [*DRILLTOP, "-T", "fs", "--format", "json"]
SCREENS = {"screen": DRILLTOP, "Filesystems pane": [*DRILLTOP, "-T", "fs"]}


def add_mounts(numbers: range) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    for number in numbers:
        (path := sandbox.SCRATCH / f"mount{number}").mkdir()
        if libc.mount(b"bench", bytes(path), b"tmpfs", 0, b"size=1m") != 0:
            raise sandbox.BenchError(f"cannot mount {path}: {os.strerror(ctypes.get_errno())}")


def whole_report(count: int) -> float:
    """The CPU of a run that prints one report, with its start."""
    with subprocess.Popen([*REPORT, "-n", "1"], stdout=subprocess.PIPE) as process:
        assert process.stdout
        rows = json.load(process.stdout)["fs"]
        usage = os.wait4(process.pid, 0)[2]
    if sum(row["size"] == 1 << 20 for row in rows) < count:
        raise sandbox.BenchError("not every mount had a row")
    return float(usage.ru_utime + usage.ru_stime)


def refresh(argv: list[str], samples: int) -> float:
    with ptyrun.Run(argv, {}) as run:
        run.read_until(run.wall() + SETTLE_SAMPLES * DELAY)
        before = run.cpu()
        run.read_until(run.wall() + samples * DELAY)
        return (run.cpu() - before) / samples


def measure(count: int, samples: int) -> dict[str, float]:
    report.progress(f"{count:,} mounts")
    return {"one report": statistics.median(whole_report(count) for _ in range(RUNS)),
            **{way: refresh(argv, samples) for way, argv in SCREENS.items()}}


def main() -> int:
    parser = arguments.Parser("mounts", __doc__)
    parser.add_count("samples", 40, "refreshes for each figure")
    options = parser.parse_args()
    sandbox.enter()
    sandbox.stage({"drilltop": options.drilltop})
    print(report.machine(), flush=True)
    add_mounts(range(FEW))
    few = measure(FEW, options.samples)
    add_mounts(range(FEW, MANY))
    many = measure(MANY, options.samples)
    report.table([["CPU, ms", f"{FEW:,} mounts", f"{MANY:,} mounts"],
                  *([way, f"{few[way] * 1000:.2f}", f"{many[way] * 1000:.2f}"] for way in few)])
    targets = [report.Target(f"{MANY:,} mounts, {way}", many[way], f"{FEW} mounts", few[way],
                             MANY / FEW) for way in few]
    report.verdicts("Targets", targets)
    return 0 if all(target.met for target in targets) else 1


if __name__ == "__main__":
    sandbox.run(main)
