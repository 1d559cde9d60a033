"""Measures what each probe of --trace costs the workload, and what tracing costs drilltop.

Each probe is set against the tightest loop that it can slow, on one CPU: two processes that wake
each other through pipes, io_uring no-ops and direct reads of a loop device in memory, both in
batches of 32, and getppid(). Runs with and without the probe take turns, and the ratio is the
median of those pairs. The socket reader's two probes are set against 64 bytes that are written to
loopback and read again, and against a connection that is opened and reset.
Real work does more between two events, so it loses a smaller share.

drilltop's own CPU is that of `drilltop record` among sleeping processes, with and without --trace.

It needs root. Exit status: 0, or 2 if the benchmark could not run or is not valid.
"""

import argparse
import contextlib
import ctypes
import itertools
import json
import os
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import report
import sandbox

DRILLTOP, LOAD = (str(sandbox.SCRATCH / name) for name in ("drilltop", "trace_load"))
ENV = {"PATH": f"{sandbox.PATH}:/usr/sbin:/sbin"}
OPERATIONS = {"switch": "context switch", "read": "4 KiB read", "nop": "io_uring no-op",
              "call": "system call", "udp": "UDP message", "tcp": "TCP message",
              "connect": "connection"}
CASES = [("conswitches", "switch"), ("sleep", "switch"), ("runq", "switch"), ("default", "switch"),
         ("disk", "read"), ("ring", "nop"), ("default", "call"), ("enters", "call"),
         ("traffic", "udp"), ("traffic", "tcp"), ("connects", "tcp"), ("connects", "connect")]
DELAY = 0.25
CLONE_NEWNET = 0x40000000


@contextlib.contextmanager
def loop_device() -> Iterator[str]:
    """It is held open and detached at once, so it goes when the benchmark does."""
    (sandbox.SCRATCH / "disk").write_bytes(bytes(1 << 20))
    path = subprocess.check_output(["losetup", "--find", "--show", sandbox.SCRATCH / "disk"],
                                   env=ENV, text=True).strip()
    with open(path, "rb"):
        subprocess.run(["losetup", "--detach", path], env=ENV, check=True)
        yield path


def isolate_network() -> None:
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET):
        raise sandbox.BenchError(f"cannot leave the network: {os.strerror(ctypes.get_errno())}")
    subprocess.run(["ip", "link", "set", "lo", "up"], env=ENV, check=True)


@contextlib.contextmanager
def tracing(probes: str) -> Iterator[None]:
    argv = [DRILLTOP, f"--trace={probes}", "--format", "json", "-d", str(DELAY), "-T", "system",
            "-f", "trace,trace.lost"]
    with subprocess.Popen(argv, env=ENV, stdout=subprocess.PIPE) as drilltop:
        assert drilltop.stdout
        try:
            if not drilltop.stdout.readline():
                raise sandbox.BenchError(f"cannot trace {probes}")
            yield
        finally:
            drilltop.terminate()
        if any(json.loads(line)["system"][0]["trace.lost"] for line in drilltop.stdout):
            report.progress(f"{probes} lost events")


@contextlib.contextmanager
def watching_sockets(probe: str) -> Iterator[None]:
    """The probe of connects is attached when some have failed, and then stays for a while."""
    table, field = ("system", "traffic.method") if probe == "traffic" else ("target", "pid")
    argv = [DRILLTOP, "--format", "json", "-d", str(DELAY), "-T", table, "-f", field]
    with subprocess.Popen(argv, env=ENV, stdout=subprocess.PIPE) as drilltop:
        assert drilltop.stdout
        try:
            for line in itertools.islice(drilltop.stdout, 20):
                if any(row[field] in ("bpf", os.getpid()) for row in json.loads(line)[table]):
                    break
                with socket.socket() as refused:
                    refused.connect_ex(("127.0.0.1", 1))
            else:
                raise sandbox.BenchError(f"cannot attach the probe {probe}")
            yield
        finally:
            drilltop.terminate()


def overhead(probes: str, load: str, device: str, rounds: int) -> list[str]:
    def run() -> float:
        cpu = str(max(os.sched_getaffinity(0)))
        return float(subprocess.check_output(["taskset", "-c", cpu, LOAD, load, "300", device]))

    report.progress(f"{probes}: {OPERATIONS[load]}")
    pairs = []
    for _ in range(rounds):
        plain = run()
        with (watching_sockets if probes in ("traffic", "connects") else tracing)(probes):
            pairs.append((plain, run()))
        # The kernel detaches the programs a moment after their descriptors close.
        time.sleep(0.1)
    ratios = [traced / plain for plain, traced in pairs]
    return [probes, OPERATIONS[load], f"{statistics.median(plain for plain, _ in pairs):.0f}",
            f"{statistics.median(traced - plain for plain, traced in pairs):+.0f}",
            f"{statistics.median(ratios):.2f}", f"{min(ratios):.2f}-{max(ratios):.2f}"]


def own_cost(flags: list[str], samples: int) -> tuple[float, float]:
    """Milliseconds of CPU and bytes of recording, for each sample."""
    file = sandbox.SCRATCH / "own.dtr"

    def state(pid: int) -> tuple[float, int, float]:
        cpu = sum(int(path.read_text().split()[0])
                  for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
        return cpu / 1e6, file.stat().st_size, time.monotonic()

    argv = [DRILLTOP, "record", str(file), "-d", str(DELAY), *flags]
    with subprocess.Popen(argv, env=ENV) as drilltop:
        time.sleep(8 * DELAY)
        before = state(drilltop.pid)
        time.sleep(samples * DELAY)
        after = state(drilltop.pid)
        drilltop.terminate()
    if drilltop.returncode:
        raise sandbox.BenchError(f"drilltop record ended with status {drilltop.returncode}")
    file.unlink()
    taken = (after[2] - before[2]) / DELAY
    return (after[0] - before[0]) / taken, (after[1] - before[1]) / taken


def own_costs(processes: int, samples: int) -> list[list[str]]:
    """The sleepers end with the PID namespace."""
    report.progress(f"drilltop among {processes:,} processes")
    for _ in range(processes):
        os.posix_spawn("/bin/sleep", ["sleep", "900"], ENV)
    costs = {flag: own_cost([flag] if flag else [], samples)
             for flag in ("", "--trace=-sleep", "--trace")}
    return [[flag or "untraced", f"{cpu:.2f}", f"{cpu / costs[''][0]:.2f}", f"{size:.0f}"]
            for flag, (cpu, size) in costs.items()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--drilltop", type=Path, default=Path("build/drilltop"))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--processes", type=int, default=1000)
    parser.add_argument("--only", nargs="+", choices=sorted(dict(CASES)), metavar="PROBE",
                        help="measure just these probes' cost to the workload")
    args = parser.parse_args()
    if os.geteuid():
        raise sandbox.BenchError("tracing and a loop device need root")
    sandbox.enter()
    with tempfile.TemporaryDirectory() as directory:
        load = Path(directory, "trace_load")
        subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-o", load,
                        Path(__file__).with_name("trace_load.c"), "-luring"], check=True)
        built = os.open(load, os.O_RDONLY)
    sandbox.stage({"drilltop": args.drilltop, "trace_load": Path(f"/proc/self/fd/{built}")})
    isolate_network()
    print(report.machine())
    with loop_device() as device:
        report.table([["probe", "operation", "untraced ns", "added ns", "ratio", "range"],
                      *(overhead(*case, device, args.rounds) for case in CASES
                        if not args.only or case[0] in args.only)])
    if args.only:
        return 0
    report.table([[f"{args.processes:,} processes", "CPU ms a sample", "ratio", "bytes a sample"],
                  *own_costs(args.processes, 4 * args.rounds)])
    return 0


if __name__ == "__main__":
    sandbox.run(main)
