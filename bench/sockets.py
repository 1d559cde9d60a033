"""Measures what a server's many TCP connections cost drilltop.

It runs as an unprivileged user, in private namespaces. Five processes of that user hold the
connections, and 1% of those carry a byte each second. The other ends are in a network namespace
that no process is in, so neither drilltop nor ss lists them. CPU is that of the whole process.

The default screen is measured with no connection and with all, among the same processes, for long
enough to include what it reads only every 30 seconds. A refresh of the Sockets pane is set against
one run of `ss -tinp`, and its peak memory against that with a tenth of the connections.

Nothing else runs there, so the screen with no connection costs less than on any real server.
`--beside 150` adds the small server of the benchmark "monitors".

Exit status: 0, 1 if a target is missed, 2 if the benchmark could not run or is not valid.
"""

import argparse
import json
import os
import resource
import select
import socket
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import arguments
import crowd
import ptyrun
import report
import sandbox
from network import call, join_network, new_network, run

SERVERS = 5
NEAR, FAR = "192.0.2.1", "192.0.2.2"
# The most descriptors that one message can pass is 253.
BATCH = 250
ONE_IN = 100
FAR_BUCKETS = 65536
SETTLE_SECONDS, SS_RUNS = 4, 5
PR_SET_DUMPABLE = 4
DRILLTOP = str(sandbox.SCRATCH / "drilltop")


def hold(channel: socket.socket, sends: bool) -> None:
    """Keeps the connections that come over the channel, and sends on them or reads them."""
    held: list[int] = []
    waiting, due, turn = select.epoll(), time.monotonic(), 0
    waiting.register(channel, select.EPOLLIN)
    while True:
        for ready, _ in waiting.poll(max(due - time.monotonic(), 0)):
            if ready != channel.fileno():
                os.read(ready, 4096)
                continue
            for connection in socket.recv_fds(channel, 1, BATCH)[1]:
                held.append(connection)
                waiting.register(connection, select.EPOLLIN)
            channel.send(b"!")
        if time.monotonic() >= due:
            due, turn = due + 1, (turn + 1) % ONE_IN
            for connection in held[turn::ONE_IN] if sends else []:
                os.write(connection, b"x")


class Holder:
    """A process that keeps connections. It ends with the PID namespace."""

    def __init__(self, is_server: bool) -> None:
        self._channel, theirs = socket.socketpair()
        if os.fork():
            theirs.close()
            return
        try:
            if is_server:
                os.setresgid(*[sandbox.USER] * 3)
                os.setresuid(*[sandbox.USER] * 3)
                call("prctl", PR_SET_DUMPABLE, 1, 0, 0, 0)
            hold(theirs, sends=not is_server)
        finally:
            os._exit(1)

    def take(self, connections: list[socket.socket]) -> None:
        socket.send_fds(self._channel, [b"!"], [each.fileno() for each in connections])
        if not self._channel.recv(1):
            raise sandbox.BenchError("a process that holds connections has ended")
        for connection in connections:
            connection.close()


class Site:
    """Servers in this program's network namespace, and their clients beyond a veth."""

    def __init__(self) -> None:
        self._near = new_network()
        # As on another machine, the far ends are not in the kernel's table of the near ones.
        Path("/proc/sys/net/ipv4/tcp_child_ehash_entries").write_text(str(FAR_BUCKETS))
        self._far = new_network()
        join_network(self._near)
        run(f"ip link add name near type veth peer name far netns /proc/1/fd/{self._far}")
        for name, namespace, address in ("far", self._far, FAR), ("near", self._near, NEAR):
            join_network(namespace)
            run(f"ip address add {address}/24 dev {name}", f"ip link set {name} up")
        self._holders = [(Holder(True), Holder(False)) for _ in range(SERVERS)]
        self._listeners = [socket.create_server((NEAR, 0), backlog=BATCH) for _ in range(SERVERS)]
        self.connections = self._batches = 0

    def grow_to(self, count: int) -> None:
        report.progress(f"{count:,} connections")
        while self.connections < count:
            self._add(self._batches % SERVERS, min(BATCH, count - self.connections))

    def _add(self, server: int, count: int) -> None:
        listener = self._listeners[server]
        join_network(self._far)
        clients = [socket.create_connection(listener.getsockname()) for _ in range(count)]
        join_network(self._near)
        accepted = [listener.accept()[0] for _ in clients]
        for connection in accepted:
            os.fchown(connection.fileno(), sandbox.USER, sandbox.USER)
        for holder, ends in zip(self._holders[server], (accepted, clients)):
            holder.take(ends)
        self.connections += count
        self._batches += 1


@dataclass(frozen=True)
class Cost:
    cpu: float  # in a second
    rss: int


def screen(seconds: int, *args: str) -> Cost:
    """It refreshes once a second. The reading starts and ends between two refreshes."""
    with ptyrun.Run([DRILLTOP, "-d", "1", *args], {}) as monitor:
        monitor.read_until(SETTLE_SECONDS + 0.8)
        before = monitor.cpu()
        monitor.read_until(SETTLE_SECONDS + 0.8 + seconds)
        return Cost((monitor.cpu() - before) / seconds, monitor.peak_rss())


def output_and_cpu(*argv: str) -> tuple[bytes, float]:
    environment = {"PATH": sandbox.PATH, "HOME": str(sandbox.new_home({}))}
    with subprocess.Popen(sandbox.unprivileged(argv), stdout=subprocess.PIPE,
                          env=environment) as process:
        assert process.stdout
        output, usage = process.stdout.read(), os.wait4(process.pid, 0)[2]
    return output, float(usage.ru_utime + usage.ru_stime)


def sockets_pane(count: int, seconds: int) -> Cost:
    output, _ = output_and_cpu(DRILLTOP, "-n", "1", "--format", "json", "-T", "socket", "-f", "pid",
                               "-F", "proto = tcp and state = established")
    if len(json.loads(output)["socket"]) != count:
        raise sandbox.BenchError("not every connection had a row")
    return screen(seconds, "-T", "socket")


def ss(count: int) -> float:
    runs = [output_and_cpu("ss", "-tinp") for _ in range(SS_RUNS)]
    if any(output.count(b"users:") != count for output, _ in runs):
        raise sandbox.BenchError("ss did not list every connection with its owner")
    return statistics.median(cpu for _, cpu in runs)


def allow_descriptors(count: int) -> None:
    """With room to spare, or drilltop would rightly look into why the servers have so many."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if limit < (needed := 3 * count // (2 * SERVERS) + 4 * BATCH):
        raise sandbox.BenchError(f"the hard limit on descriptors must be at least {needed:,}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))


def measure(site: Site, options: argparse.Namespace) -> int:
    many, few, half = options.connections, options.connections // 10, (options.seconds + 1) // 2
    default, pane = {0: screen(options.seconds)}, {}
    for count in few, many:
        site.grow_to(count)
        pane[count] = sockets_pane(count, half)
    theirs, default[many] = ss(many), screen(options.seconds)
    report.table([["", "connections", "CPU, ms", "peak RSS, MiB"],
                  *([name, f"{count:,}", f"{cost.cpu * 1000:.2f}", f"{cost.rss / 2**20:.1f}"]
                    for name, costs in [("default screen", default), ("Sockets pane", pane)]
                    for count, cost in costs.items()),
                  ["ss -tinp", f"{many:,}", f"{theirs * 1000:.2f}", ""]])
    targets = [
        report.Target("default screen, CPU", default[many].cpu, "none", default[0].cpu, 1.2),
        report.Target("Sockets pane, CPU", pane[many].cpu, "ss -tinp", theirs, 0.5),
        report.Target("Sockets pane, memory", pane[many].rss, f"{few:,}", pane[few].rss,
                      many / few)]
    report.verdicts(f"With {many:,} connections", targets)
    return 0 if all(target.met for target in targets) else 1


def main() -> int:
    parser = arguments.Parser("sockets", __doc__)
    parser.add_program(crowd.SERVICES, "build/bench/services")
    parser.add_count("connections", 50000, "the larger number", least=10)
    parser.add_count("seconds", 60, "for the default screen; the pane gets half")
    parser.add_count("beside", 0, "services of two threads that run throughout", least=0)
    options = parser.parse_args()
    allow_descriptors(options.connections)
    sandbox.enter()
    others = {crowd.SERVICES: options.services} if options.beside else {}
    sandbox.stage({"drilltop": options.drilltop, **others})
    print(report.machine(), flush=True)
    site = Site()
    if not options.beside:
        return measure(site, options)
    with crowd.started(options.beside, 2, program=crowd.SERVICES):
        return measure(site, options)


if __name__ == "__main__":
    sandbox.run(main)
