"""Measures what --host sends over a real ssh connection.

The default screen, on a 160x50 pseudo-terminal with a 1 s interval, watches 1,000 processes, of
which one in a hundred wakes four times a second. sshd listens on the loopback of a private network
namespace, so it needs root. The bytes are all that cross that interface, both ways, with ssh's,
TCP's and IP's own.

Exit status: 0, 1 if the target is missed, 2 if the benchmark could not run or is not valid.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

import arguments
import crowd
import ptyrun
import report
import sandbox

SIZE = 1000
SETTLE_SECONDS = 5
LIMIT = 2000
KEYS = sandbox.SCRATCH / "ssh"


def enter() -> None:
    """As sandbox.enter(), with a network of its own."""
    if os.geteuid():
        raise sandbox.BenchError("needs root, to start sshd")
    if not os.environ.get(sandbox.INSIDE) and not os.environ.get(f"{sandbox.INSIDE}_NET"):
        os.execvpe("unshare", ["unshare", "--net", sys.executable, *sys.argv],
                   {**os.environ, f"{sandbox.INSIDE}_NET": "1"})
    sandbox.enter()


def carried() -> int:
    return int(Path("/proc/net/dev").read_text().partition("lo:")[2].split()[0])


def measure(seconds: int) -> tuple[int, float]:
    """The bytes until the screen has settled, and then in a second."""
    argv = [str(sandbox.SCRATCH / "drilltop"), "-d", "1", "--host", "far",
            "--ssh-command", f"ssh -F {KEYS}/client/.ssh/config"]
    with ptyrun.Run(argv, {}) as run:
        start = run.first_showing(crowd.NAME, 5).wall + SETTLE_SECONDS
        run.read_until(start)
        opening = carried()
        run.read_until(start + seconds)
        steady = (carried() - opening) / seconds
    frames = sum(burst.wall >= start for burst in run.bursts())
    if frames < 0.9 * seconds or any(b"LOST" in output.data for output in run.log):
        raise sandbox.BenchError(f"the link did not hold: {frames} refreshes in {seconds} s")
    return opening, steady


def main() -> int:
    parser = arguments.Parser("remote", __doc__)
    parser.add_program("crowd", "build/bench/crowd")
    parser.add_count("seconds", 60, "how long to count for", least=3)
    options = parser.parse_args()
    if not os.environ.get(sandbox.INSIDE):
        subprocess.run([arguments.ROOT / "scripts/package-fetch", "sshd"],
                       stdout=subprocess.DEVNULL, check=True)
    enter()
    sandbox.stage({"drilltop": options.drilltop, crowd.NAME: options.crowd,
                   "sshd": arguments.ROOT / "build/sshd",
                   "start": arguments.ROOT / "tests/programs/sshd_start.sh"})
    subprocess.run([sandbox.SCRATCH / "start", sandbox.SCRATCH / "sshd", KEYS, sandbox.SCRATCH],
                   check=True)
    print(report.machine(), flush=True)
    with crowd.running(SIZE):
        try:
            opening, steady = measure(options.seconds)
        finally:
            os.kill(int((KEYS / "sshd.pid").read_text()), signal.SIGTERM)
    report.table([[f"{SIZE:,} processes over ssh", "kB"],
                  [f"Login and the first {SETTLE_SECONDS} s", f"{opening / 1000:.1f}"],
                  ["Each second after", f"{steady / 1000:.2f}"]])
    target = report.Target("Bytes a second", steady, f"{LIMIT:,}", LIMIT, 1)
    report.verdicts("Target", [target])
    return 0 if target.met else 1


if __name__ == "__main__":
    sandbox.run(main)
