"""Measures the CPU that a scrape costs `drilltop serve` and Debian's node_exporter.

Both read the same subsystems: CPU times, the scheduler's counters, memory, load, open files,
pressure, interfaces, softnet, disks and interrupts. They run unprivileged in a private network
namespace, first with a loopback alone and then with 100 interfaces more. One client scrapes them in
turn, over connections that stay open and with no compression. The figure is all the CPU time of
the server's threads, between scrapes too, over the number of scrapes. drilltop's default page,
which also has NIC queues, cgroups, rings and counts of tasks, is measured beside them.

Exit status: 0, 1 if a target is missed, 2 if the benchmark could not run or is not valid.
"""

import contextlib
import http.client
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import arguments
import network
import report
import sandbox

COLLECTORS = "cpu stat meminfo loadavg filefd pressure netdev softnet diskstats interrupts".split()
# All that the default page has of `system` from those files. Counting tasks reads every process.
SYSTEM = """uptime load.1m load.5m load.15m mem.total mem.free mem.available mem.cached mem.buffers
mem.shmem mem.dirty mem.kmalloc.total mem.used mem.pct swap.total swap.free swap.used handles.total
psi.cpu.time psi.mem.time psi.io.time time.user time.nice time.kernel time.idle time.iowait time.irq
time.softirq time.steal time.guest time.busy time.total cpus forks conswitches irqs irqs.count
threads.runnable threads.blocked net.rx net.tx io.read io.write""".split()
SAME = ["--readers", "procfs", "-T", "system", "-f", ",".join(SYSTEM),
        *"-T cpu -T net -T disk -T irq".split()]
DRILLTOP = [str(sandbox.SCRATCH / "drilltop"), "serve"]
OURS, THEIRS = "drilltop", "node_exporter"
# Each is followed by its address.
COMMANDS = {
    THEIRS: [str(sandbox.SCRATCH / THEIRS), "--log.level=error", "--web.disable-exporter-metrics",
             "--collector.disable-defaults", *(f"--collector.{name}" for name in COLLECTORS),
             # Debian's build leaves out some by default, and drilltop leaves out none.
             "--collector.netdev.device-exclude=^$", "--collector.diskstats.device-exclude=^$",
             "--web.listen-address"],
    OURS: [*DRILLTOP, *SAME, "--listen"],
    "drilltop's default page": [*DRILLTOP, "--listen"],
}
INTERFACE_METRIC = re.compile(rb"^(node_network_receive|drilltop_net_rx)_bytes_total", re.MULTILINE)
WARM_UP, PAUSE, MORE_INTERFACES, SHARE = 5, 0.1, 100, 0.2


class Server:
    def __init__(self, pid: int, port: int) -> None:
        self._clock = ~pid << 3 | 2  # As clock_getcpuclockid(3): all threads, in nanoseconds.
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        self.page = b""
        for _ in range(300):
            with contextlib.suppress(ConnectionRefusedError):
                self._connection.connect()
                return
            time.sleep(0.1)
        raise sandbox.BenchError(f"nothing listens on port {port}")

    def cpu(self) -> float:
        return time.clock_gettime(self._clock)

    def scrape(self) -> None:
        self._connection.request("GET", "/metrics")
        self.page = self._connection.getresponse().read()

    def series(self) -> int:
        return sum(not line.startswith(b"#") for line in self.page.splitlines())


@contextlib.contextmanager
def serving(command: Sequence[str], port: int) -> Iterator[Server]:
    with subprocess.Popen(sandbox.unprivileged([*command, f"127.0.0.1:{port}"]), cwd="/",
                          env={"PATH": sandbox.PATH}, stderr=subprocess.DEVNULL) as process:
        try:
            yield Server(process.pid, port)
        finally:
            process.terminate()


def measure(scrapes: int, interfaces: int) -> dict[str, tuple[float, int]]:
    """For each server, the seconds of CPU and the series in a scrape."""
    with contextlib.ExitStack() as cleanup:
        servers = {name: cleanup.enter_context(serving(command, port))
                   for port, (name, command) in enumerate(COMMANDS.items(), 9100)}
        for turn in range(-WARM_UP, scrapes):
            if not turn:
                start = {name: server.cpu() for name, server in servers.items()}
            for server in servers.values():
                server.scrape()
                time.sleep(PAUSE)
        found = {name: ((server.cpu() - start[name]) / scrapes, server.series())
                 for name, server in servers.items()}
    for name, server in servers.items():
        if len(INTERFACE_METRIC.findall(server.page)) != interfaces:
            raise sandbox.BenchError(f"{name} did not export {interfaces} interfaces")
    return found


def main() -> int:
    parser = arguments.Parser("scrape", __doc__)
    parser.add_program("node-exporter", "build/prometheus-node-exporter")
    parser.add_count("scrapes", 100, "of each server, in each case")
    options = parser.parse_args()
    sandbox.enter()
    sandbox.stage({OURS: options.drilltop, THEIRS: options.node_exporter})
    print(report.machine(), flush=True)
    rows, targets = [["One scrape", "interfaces", "series", "CPU, ms"]], []
    for more in 0, MORE_INTERFACES:
        network.new_network()
        network.run("ip link set lo up",
                    *(f"ip link add a{n} type veth peer name b{n}" for n in range(more // 2)))
        interfaces = len(Path("/proc/net/dev").read_text().splitlines()) - 2
        found = measure(options.scrapes, interfaces)
        rows += [[name, str(interfaces), f"{series:,}", f"{cpu * 1000:.2f}"]
                 for name, (cpu, series) in found.items()]
        targets.append(report.Target(f"CPU for a scrape, {more} interfaces added", found[OURS][0],
                                     THEIRS, found[THEIRS][0], SHARE))
    report.table(rows)
    report.verdicts("Target", targets)
    return 0 if all(target.met for target in targets) else 1


if __name__ == "__main__":
    sandbox.run(main)
