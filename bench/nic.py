"""Measures what reading the queues of network interfaces costs.

drilltop runs as an unprivileged user, in private namespaces that hold only veths. CPU is that
of the whole process, user and kernel.

128 queues: a veth with 128 receive queues, each of which gets packets in every interval. One sample
of `drilltop -T queue` with its default columns, sorted, is set against one run of `ethtool -S`,
and the two take turns. The target is for a report that prints the busiest queue alone, to a file.
One that prints all is shown too, and so is a veth with 128 more queues for sending, which only
`tc -s class` could otherwise show.

Many veths: one sample with 1,000 interfaces is set against one with 100, for a report of every
queue and for the screen. They run side by side, so that the machine's noise falls on all alike.
The screens leave out the socket reader, which would read the other one's interfaces too.

Exit status: 0, 1 if a target is missed, 2 if the benchmark could not run or is not valid.
"""

import contextlib
import json
import os
import socket
import statistics
from collections.abc import Callable, Iterator, Sequence

import arguments
import ptyrun
import report
import sandbox
from network import ENV, join_network, new_network, run

QUEUES = 128
FLOWS = 16 * QUEUES
FEW, MANY = 100, 1000
DELAY = 0.25
SETTLE_SAMPLES = 4
PEER = "192.0.2.2"
DRILLTOP = [str(sandbox.SCRATCH / "drilltop"), "-d", str(DELAY)]


@contextlib.contextmanager
def busy_link() -> Iterator[Callable[[], None]]:
    """Makes `near`, whose peer is in another namespace. Yields what sends to all of its queues."""
    far, near = new_network(), new_network()
    shape = f"mtu 1200 numrxqueues {QUEUES} numtxqueues {QUEUES}"
    run(f"ip link add name near {shape} type veth peer name far {shape} "
        f"netns /proc/{os.getpid()}/fd/{far}")
    with contextlib.ExitStack() as stack:
        senders = []
        for name, namespace in ("far", far), ("near", near):
            join_network(namespace)
            # A veth counts by queue only if the receiver has GRO and the sender lacks TSO.
            run(f"ethtool -K {name} gro on tso off", f"ip link set {name} up",
                f"ip address add 192.0.2.1/24 dev {name}",
                f"ip neighbour add {PEER} lladdr 02:00:00:00:00:02 dev {name}")
            senders.append(stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)))

        def send() -> None:
            for sender in senders:
                for port in range(1, 1 + FLOWS):
                    sender.sendto(b"x", (PEER, port))

        yield send


def cpu_of(argv: list[str]) -> float:
    """Of one run. It is spawned as cheaply as can be, and its output is thrown away."""
    pid = os.posix_spawn(f"/usr/sbin/{argv[0]}", argv, ENV, file_actions=[
        (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)])
    _, status, usage = os.wait4(pid, 0)
    if status:
        raise sandbox.BenchError(f"{' '.join(argv)} failed")
    return float(usage.ru_utime + usage.ru_stime)


class Monitor(ptyrun.Run):
    """drilltop on its screen, or with `rows` writing that many queues to a file in each report."""

    def __init__(self, *args: str, rows: int = 0) -> None:
        self._output = sandbox.new_home({"report": ""}) / "report"
        argv = [*DRILLTOP, *args]
        if rows:
            argv = ["sh", "-c", f'exec "$@" >{self._output}', "sh", *argv,
                    "--format", "json", "-T", "queue", "--limit", str(rows)]
        super().__init__(argv, {})
        while not (self.log or self._output.stat().st_size):
            self.read_until(self.wall() + 0.005)

    def rates(self) -> list[list[float | None]]:
        """Each queue's packet rate in each whole report."""
        return [[row["packets:rate"] for row in json.loads(line)["queue"]]
                for line in self._output.read_bytes().split(b"\n")[:-1]]


def per_sample(monitors: Sequence[Monitor], samples: int,
               between: Callable[[], None] = lambda: None) -> list[float]:
    """The mean CPU of a sample of each. `between` is called once in each interval."""
    # Each step ends half way between two samples of the one that has just started.
    clock = monitors[-1]
    start, readings = clock.wall() + DELAY / 2, []
    for step in range(SETTLE_SAMPLES + samples + 1):
        for monitor in monitors:
            monitor.read_until(monitor.wall() + 0.001)
        clock.read_until(start + step * DELAY)
        readings.append((clock.wall(), [monitor.cpu() for monitor in monitors]))
        between()
    (began, before), (ended, after) = readings[SETTLE_SAMPLES], readings[-1]
    if abs(ended - began - samples * DELAY) > DELAY:
        raise sandbox.BenchError("the benchmark could not keep up with the interval")
    return [(last - first) / samples for first, last in zip(before, after)]


def against_tools(rows: int, tools: Sequence[str], samples: int,
                  send: Callable[[], None]) -> tuple[float, float]:
    runs = []

    def between() -> None:
        runs.append(sum(cpu_of(tool.split()) for tool in tools))
        send()

    with contextlib.ExitStack() as stack:
        stack.push(monitor := Monitor(rows=rows))
        [ours] = per_sample([monitor], samples, between)
        # A stall can put two intervals' packets into one.
        if sum(len(rates) == rows and all(rates) for rates in monitor.rates()) < 0.9 * samples:
            raise sandbox.BenchError("too few samples had packets on every queue")
    return ours, statistics.mean(runs[SETTLE_SAMPLES:])


def measure_queues(samples: int) -> report.Target:
    ethtool, tc = "ethtool -S near", "tc -s class show dev near"
    figures = {}
    with busy_link() as send:
        for rows, tools in (QUEUES, [ethtool]), (2 * QUEUES, [ethtool, tc]):
            if tc in tools:
                run("tc qdisc add dev near root handle 1: mq")
            for printed in 1, rows:
                report.progress(f"{rows} queues, {printed} printed")
                figures[f"{rows} queues, {printed} printed"] = against_tools(printed, tools,
                                                                             samples, send)
    report.table([["CPU per sample, ms", "drilltop", "ethtool (and tc)", "ratio"],
                  *([label, f"{ours * 1000:.3f}", f"{theirs * 1000:.3f}", f"{ours / theirs:.3f}"]
                    for label, (ours, theirs) in figures.items())])
    ours, theirs = figures[f"{QUEUES} queues, 1 printed"]
    return report.Target(f"{QUEUES} queues", ours, "ethtool -S", theirs, 0.2)


def add_veths(count: int) -> None:
    run("ip -batch -", text="".join(
        f"link add name veth{n} mtu 1200 up type veth peer name veth{n + 1} mtu 1200\n"
        f"link set veth{n + 1} up\n" for n in range(0, count, 2)))


def measure_veths(samples: int) -> list[report.Target]:
    report.progress(f"{FEW:,} and {MANY:,} veths")
    ways = "report", "screen", "screen, without the nic reader"
    monitors = {}
    with contextlib.ExitStack() as stack:
        for count in FEW, MANY:
            new_network()
            add_veths(count)
            for way, monitor in zip(ways, [Monitor(rows=count),
                                           Monitor("-T", "net", "--readers", "-socket"),
                                           Monitor("-T", "net", "--readers", "-socket,-nic")]):
                monitors[way, count] = stack.push(monitor)
        cpu = dict(zip(monitors, per_sample(list(monitors.values()), samples)))
        if any(len(monitors["report", count].rates()[-1]) != count for count in (FEW, MANY)):
            raise sandbox.BenchError("not every veth had a queue")
    report.table([["CPU per sample, ms", f"{FEW:,} veths", f"{MANY:,} veths"],
                  *([way, *(f"{cpu[way, count] * 1000:.2f}" for count in (FEW, MANY))]
                    for way in ways)])
    return [report.Target(f"{MANY:,} veths, {way}", cpu[way, MANY], f"{FEW} veths", cpu[way, FEW],
                          MANY / FEW) for way in ways[:2]]


def main() -> int:
    parser = arguments.Parser("nic", __doc__)
    parser.add_count("samples", 40, "samples for each figure")
    options = parser.parse_args()
    sandbox.enter()
    sandbox.stage({"drilltop": options.drilltop})
    print(report.machine(), flush=True)
    targets = [measure_queues(options.samples), *measure_veths(options.samples)]
    report.verdicts("Targets", targets)
    return 0 if all(target.met for target in targets) else 1


if __name__ == "__main__":
    sandbox.run(main)
