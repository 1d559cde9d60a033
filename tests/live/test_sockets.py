"""The tables `port` and `socket`, on real sockets in namespaces of the test's own."""

import json
import re

import pytest

from cgroups import cgroups_fixture  # noqa: F401
from metrics import Page
from program import by_key, reports, run
from sandbox import NOBODY, sandbox_fixture, wait_until  # noqa: F401
from socket_lab import Lab, lab_fixture  # noqa: F401
from socket_scenes import by_ends, ports, puppet, rows
from terminal import Terminal

SS_STATES = {"ESTAB": "established", "UNCONN": "unconnected", "FIN-WAIT-2": "fin-wait-2"}
# LeakSanitizer cannot work under ptrace.
STRACE = ["strace", "-E", "ASAN_OPTIONS=detect_leaks=0", "--seccomp-bpf", "-fy"]


def until(monitor, table, test):
    """The rows of the first report that passes."""
    return wait_until(lambda: test(found := monitor.next()[table]) and found, "the rows")


def from_ss(side):
    """What ss says of each socket, by its cookie, under drilltop's names."""
    def end(text):
        text = re.sub(r"^\[::ffff:(.*)\]", r"\1", text)
        return None if text.endswith(":*") else text.replace("*:", "[::]:")

    found = {}
    for line in side.run("ss", "-HOtuanpeim").splitlines():
        proto, state, unread, unsent, local, remote, *_ = line.split()

        def number(pattern, absent=None, text=line):
            return int(match[1]) if (match := re.search(pattern, text)) else absent

        row = dict(proto=proto, state=SS_STATES.get(state, state.lower()), local=end(local),
                   remote=end(remote), inode=number(r"ino:(\d+)") or None,
                   drops=number(r",d(\d+)\)"))
        row |= {"rx.buffer": number(r",rb(\d+)"), "tx.buffer": number(r",tb(\d+)")}
        names = ("queue", "backlog") if state == "LISTEN" else ("rx.queue", "tx.queue")
        row |= dict(zip(names, (int(unread), int(unsent))))
        if "pid=" in line:
            row["pid"] = number(r"pid=(\d+)")
        if rtt := re.search(r" rtt:([\d.]+)/", line):
            row |= dict(rx=number(r"bytes_received:(\d+)", 0), tx=number(r"bytes_acked:(\d+)", 0),
                        segments=number(r" segs_out:(\d+)", 0), rtt=round(float(rtt[1]) * 1e6),
                        retransmits=number(r" retrans:\d+/(\d+)", 0))
        found[int(re.search(r"sk:(\w+)", line)[1], 16)] = row
    return found


def test_every_socket_is_as_ss_has_it_in_both_namespaces(lab):
    server, client = puppet(lab.far, "web"), puppet(lab.near, "curl")
    server.ask("l = listen(80, '::', dualstack_ipv6=True); w = listen(81); u = udp(53, '::'); 0")
    client.ask("c = [dial(a, 80) for a in ('192.0.2.2', '2001:db8::2', '192.0.2.2')]; "
               "w = dial('192.0.2.2', 81); u = udp(0); u.connect(('192.0.2.2', 53)); "
               "u.send(bytes(99)); c[0].sendall(bytes(3000)); c[1].sendall(bytes(70)); 0")
    server.ask("s = [l.accept()[0] for _ in range(3)]; s[0].recv(1000); s[1].send(bytes(5)); "
               "s[2].shutdown(socket.SHUT_WR)")

    def compare():
        expected = {side.id: from_ss(side) for side in (lab.near, lab.far)}
        found = rows(lab.sandbox, "socket", "all", "-F", "proto != unix")
        # A delayed acknowledgement may come between.
        return expected == {side.id: from_ss(side) for side in (lab.near, lab.far)} and (
            expected, by_key(found, "socket"))

    expected, found = wait_until(compare, "the sockets to rest")
    assert [len(each) for each in expected.values()] == [5, 7]
    assert len(found) == 12
    for netns, sockets in expected.items():
        for cookie, row in sockets.items():
            assert {name: found[cookie][name] for name in row} == row
            assert found[cookie]["netns"] == netns
    assert {row["state"] for row in found.values()} == {
        "listen", "established", "unconnected", "close-wait", "fin-wait-2"}


def test_unix_sockets_have_names_peers_and_queues(lab):
    program = puppet(lab.near, "db")
    program.ask(r"name = '\0a\x1b[2J\nb\0c'; l = socket.socket(socket.AF_UNIX); l.bind(name); "
                "l.listen(5); c, w = (socket.socket(socket.AF_UNIX) for _ in 'cw'); "
                "c.connect(name); s = l.accept()[0]; w.connect(name); c.send(bytes(42))")
    listener, client, served = json.loads(program.ask(
        "[os.fstat(each.fileno()).st_ino for each in (l, c, s)]"))
    found = by_key(rows(lab.sandbox, "socket", "all", "-F", "comm == db"), "inode")
    name = "@a\x1b[2J\nb@c"
    assert len(found) == 4
    assert [found[listener][each] for each in "local state family queue backlog".split()] == [
        name, "listen", "stream", 1, 5]
    assert [found[client][each] for each in ("local", "remote", "remote.inode")] == [
        None, name, served]
    assert [found[served][each] for each in ("local", "rx.queue", "rx")] == [name, 42, None]
    text = lab.sandbox.run_drilltop("-n", 1, "-d", 0.05, "-T", "socket", "-F", "comm == db").stdout
    assert b"\x1b" not in text and text.count(b"@a?[2J?b@c") == 3


def test_each_way_to_listen_has_its_row_and_its_connections(lab):
    server, client = puppet(lab.near, "web"), puppet(lab.far)
    server.ask("l = [listen(80), listen(80, '::'), listen(81, '::', dualstack_ipv6=True), "
               "listen(82, '192.0.2.1'), listen(82, '127.0.0.1'), udp(80), "
               "*[listen(83, backlog=20, reuse_port=True) for _ in range(3)], "
               "listen(84, backlog=1)]; u = udp(90); u.connect(('192.0.2.2', 9))")
    client.ask("four, six = '192.0.2.1', '2001:db8::1'; l = listen(80); c = [dial(*to) for to in "
               "[(four, 80)] + [(six, 80)] * 2 + [(four, 81), (six, 81), (four, 82)] "
               "+ [(four, 83)] * 12 + [(four, 84)] * 2]; udp(0).sendto(b'x', (four, 80))")
    fields = "family address number sockets connections queue backlog full".split()
    found = ports(lab.sandbox, ",".join([*fields, "pid", "rx.queue"]))
    assert {port: [row[name] for name in fields] for port, row in found.items()} == {
        "80/tcp": ["ipv4", "0.0.0.0", 80, 1, 1, 1, 8, 0],
        "80/tcp6": ["ipv6", "::", 80, 1, 2, 2, 8, 0],
        "81/tcp6": ["dual", "::", 81, 1, 2, 2, 8, 0],
        "82/tcp/192.0.2.1": ["ipv4", "192.0.2.1", 82, 1, 1, 1, 8, 0],
        "82/tcp/127.0.0.1": ["ipv4", "127.0.0.1", 82, 1, 0, 0, 8, 0],
        "83/tcp": ["ipv4", "0.0.0.0", 83, 3, 12, 12, 60, 0],
        "84/tcp": ["ipv4", "0.0.0.0", 84, 1, 2, 2, 1, 1],
        "80/udp": ["ipv4", "0.0.0.0", 80, 1, None, None, None, None],
        f"80/tcp@{lab.far.id}": ["ipv4", "0.0.0.0", 80, 1, 0, 0, 8, 0]}
    assert found["80/udp"]["rx.queue"] > 0
    assert found.pop(f"80/tcp@{lab.far.id}")["pid"] == client.pid
    assert {row["pid"] for row in found.values()} == {server.pid}


def test_a_shared_socket_is_the_oldest_holders_until_that_lets_go(lab):
    master = puppet(lab.near, "master")
    first, second = json.loads(master.ask("l = listen(80); [child(), child()]"))
    monitor = lab.sandbox.monitor("-T", "port", "-f", "pid,sockets")
    assert monitor.last["port"] == [{"port": "80/tcp", "pid": master.pid, "sockets": 1}]
    master.ask("l.close()")
    until(monitor, "port", lambda found: found[0]["pid"] == first)
    lab.sandbox.run("sh", "-c", f"kill {first}")
    until(monitor, "port", lambda found: found[0]["pid"] == second)


def test_a_new_server_of_udp_gets_a_row_with_its_owner_and_a_query_none(lab):
    server, resolver = puppet(lab.near, "statsd"), puppet(lab.near)
    monitor = lab.sandbox.monitor("-T", "port", "-f", "pid", "-T", "socket", "-f", "local.port",
                                  "-F", "proto == udp")
    server.ask("u = udp(8125); 0")
    until(monitor, "port", lambda found: found == [{"port": "8125/udp", "pid": server.pid}])
    with monitor.paused():
        query = int(resolver.ask("q = udp(0); q.getsockname()[1]"))
    first = next(report for report in monitor.catch_up()
                 if query in [row["local.port"] for row in report["socket"]])
    assert [row["port"] for row in first["port"]] == ["8125/udp"]


def test_a_connection_keeps_its_row_from_the_queue_to_its_end(lab):
    server, client = puppet(lab.near, "web"), puppet(lab.far)
    server.ask("l = listen(80); 0")
    client.ask("c = dial('192.0.2.1', 80); 0")
    monitor = lab.sandbox.monitor("-T", "socket", "-f", "state,pid,inode,port",
                                  "-F", "local.port == 80 and state != listen")
    [waiting] = monitor.last["socket"]
    assert (waiting["pid"], waiting["inode"], waiting["port"]) == (server.pid, None, "80/tcp")
    worker = int(server.ask("s = l.accept()[0]; pid = child(); s.close(); pid"))
    [served] = until(monitor, "socket", lambda found: found[0]["pid"] == worker)
    assert served["inode"] and served["socket"] == waiting["socket"]
    lab.sandbox.run("sh", "-c", f"kill {worker}")
    client.ask("c.recv(1); c.close()")
    [ended] = until(monitor, "socket", lambda found: found[0]["state"] == "time-wait")
    assert (ended["socket"], ended["pid"]) == (waiting["socket"], None)


@pytest.mark.parametrize("side, uid", [("near", NOBODY), ("far", 0)])
def test_a_ports_bytes_take_in_connections_that_no_sample_saw(lab, side, uid):
    program = puppet(getattr(lab, side))
    program.ask("l = listen(80); c = dial('127.0.0.1', 80); s = l.accept()[0]; carry(c, s, 5000)")
    monitor = lab.sandbox.monitor("-T", "port", "-f", "connections,rx,tx,rx:delta", uid=uid)
    assert [monitor.last["port"][0][name] for name in ("connections", "rx", "tx")] == [1, 5000, 0]
    with monitor.paused():
        program.ask("carry(c, s, 700); c.close(); s.close()")
        for _ in range(3):
            program.ask("c = dial('127.0.0.1', 80); s = l.accept()[0]; carry(c, s, 20000); "
                        "carry(s, c, 100); c.close(); s.close()")
    gains = []

    def is_counted():
        gains.extend(report["port"][0]["rx:delta"] for report in monitor.catch_up())
        return monitor.last["port"][0]["rx"] >= 65700

    wait_until(is_counted, "the last figures")
    [port] = monitor.last["port"]
    # The kernel counts a FIN as a byte.
    assert port["rx"] <= 65700 + 4 and 300 <= port["tx"] <= 300 + 4
    assert (sum(gains), port["connections"]) == (port["rx"] - 5000, 0)


def test_where_ended_connections_cannot_be_heard_of_there_is_no_rate(lab):
    apart = lab.sandbox.spawn()
    apart.do("isolate")
    program = puppet(type(lab.far)(lab, apart, "none", 9))
    program.ask("os.system('ip link set lo up'); l = listen(80); c = dial('127.0.0.1', 80); "
                "s = l.accept()[0]; carry(c, s, 5000)")
    monitor = lab.sandbox.monitor("-T", "port", "-f", "rx,rx:delta")

    def figures_after(order):
        monitor.next()
        with monitor.paused():
            program.ask(order)
        found = [report["port"][0] for report in monitor.catch_up() + monitor.catch_up()]
        return {row["rx:delta"] for row in found} - {0}, found[-1]["rx"]

    assert figures_after("carry(c, s, 700)") == ({700}, 5700)
    assert figures_after("d = dial('127.0.0.1', 80); e = l.accept()[0]; carry(d, e, 9); "
                         "d.close(); e.close()") == ({None}, 5700)
    assert figures_after("carry(c, s, 1); c.close(); s.close()") == ({None}, 5700)


def test_rates_are_those_of_iperf3(lab):
    lab.far.start("iperf3", "-s", "-1", "--logfile", "/dev/null")
    wait_until(lambda: ":5201" in lab.far.run("ss", "-ltn"), "the server")
    lab.near.start("iperf3", "-c", lab.far.address, "-b", "40M", "-l", "8K", "-t", 30,
                   "--logfile", "/dev/null")
    monitor = lab.sandbox.monitor("-T", "socket", "-f", "tx:rate,rx:rate,bottleneck",
                                  "-F", "proto == tcp", "-T", "port", "-f", "rx:rate", delay=0.7)

    def is_near():
        """Where the machine is busy, iperf3 falls behind in one interval and catches up later."""
        report = monitor.next()
        sender = max(report["socket"], key=lambda row: row["tx:rate"] or 0)
        rates = [sender["tx:rate"], max(row["rx:rate"] or 0 for row in report["socket"]),
                 report["port"][0]["rx:rate"]]
        return rates == pytest.approx([5e6] * 3, rel=0.05) and sender["bottleneck"] == "sender"

    wait_until(is_near, "5 MB a second")


@pytest.mark.parametrize("limit", ["receiver", "path"])
def test_the_bottleneck_is_named(lab, limit):
    server, client = puppet(lab.far), puppet(lab.near)
    server.ask("l = listen(80); 0")
    client.ask("c = dial('192.0.2.2', 80); 0")
    if limit == "path":
        lab.near.run(*f"tc qdisc add dev {lab.near.link} root tbf rate 4mbit burst 8k limit 16k"
                     .split())
        server.ask("s = l.accept()[0]; pump(lambda: s.recv(1 << 20))")
    client.ask("pump(lambda: c.send(bytes(1 << 16)))")
    monitor = lab.sandbox.monitor("-T", "socket", "-f", "bottleneck,tx.queue",
                                  "-F", "remote.port == 80", delay=0.1)
    wait_until(lambda: [monitor.next()["socket"][0]["bottleneck"] for _ in range(3)] == [limit] * 3,
               limit)


def test_drops_and_retransmits_are_counted_as_ss_counts_them(lab):
    server, client = puppet(lab.far), puppet(lab.near)
    server.ask("l = listen(80); u = udp(53); u.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)")
    client.ask("c = dial('192.0.2.2', 80); u = udp(0); "
               "len([u.sendto(bytes(900), ('192.0.2.2', 53)) for _ in range(50)])")
    lab.far.filter("input", "tcp dport 80 drop")
    client.ask("c.send(b'x')")
    wait_until(lambda: any(row.get("retransmits") for row in from_ss(lab.near).values()), "loss")
    lab.far.unfilter()
    server.ask("s = l.accept()[0]; s.recv(1)")
    found = by_key(rows(lab.sandbox, "socket", "retransmits,drops"), "socket")
    [(sender, lossy)] = [each for each in from_ss(lab.near).items() if each[1]["proto"] == "tcp"]
    [(receiver, full)] = [each for each in from_ss(lab.far).items() if each[1]["proto"] == "udp"]
    assert 0 < found[sender]["retransmits"] <= lossy["retransmits"]
    assert found[receiver]["drops"] == full["drops"] > 40
    assert ports(lab.sandbox, "drops")[f"53/udp@{lab.far.id}"]["drops"] == full["drops"]


def test_without_privilege_other_namespaces_come_from_their_files(lab):
    server, client = puppet(lab.far, "web"), puppet(lab.near, "mine", uid=NOBODY)
    server.ask("l = listen(80, '::'); 0")
    client.ask("c = dial('2001:db8::2', 80); c.send(bytes(33))")
    local = "[2001:db8::1]:" + client.ask("c.getsockname()[1]")
    found = by_ends(rows(lab.sandbox, "socket", "local,remote,rx.queue,rx,tx,pid", uid=NOBODY))
    mine, theirs = found[local, "[2001:db8::2]:80"], found["[2001:db8::2]:80", local]
    assert mine["pid"] == client.pid and mine["tx"] is not None
    assert (theirs["rx.queue"], theirs["rx"], theirs["pid"]) == (33, None, None)
    [port] = ports(lab.sandbox, "queue,backlog,connections,rx,pid", uid=NOBODY).values()
    assert list(port.values())[1:] == [1, None, 1, None, None]
    done = lab.sandbox.run_drilltop("get", f"port.[{port['port']}].pid", uid=NOBODY, status=1)
    assert b"permission denied" in done.stderr


def test_without_privilege_the_table_of_connections_is_walked_no_more_than_needed(lab):
    lab.add_link()
    puppet(lab.far).ask("l = listen(80); c = dial('127.0.0.1', 80); 0")
    # So that the machine has enough sockets for a leak to be possible.
    puppet(lab.near).ask("l = [listen(port) for port in range(1, 30)]; 0")
    log, path = lab.sandbox.dir / "calls", lab.sandbox.dir / "a.dtr"
    lab.sandbox.run_drilltop("record", "-n", 2, "-d", 0.05, path, uid=NOBODY,
                             wrapper=[*STRACE, "-e", "trace=pread64", "-o", log])
    assert re.findall(r"pread64\(\d+</proc/(\d+/net/tcp6?)>", log.read_text(errors="replace")) == [
        f"{lab.far.pid}/net/tcp"]
    recorded = reports("-r", path, "-T", "port", "-f", "number,queue", "-F", "number == 80")[-1]
    assert [row["queue"] for row in recorded["port"]] == [1]


def test_no_name_is_looked_up(lab):
    puppet(lab.far).ask("l = listen(80); 0")
    puppet(lab.near).ask("c = dial('192.0.2.2', 80); 0")
    log = lab.sandbox.dir / "calls"
    done = lab.sandbox.run_drilltop(
        "-n", 1, "-d", 0.05, "-T", "socket", "-f", "all",
        wrapper=[*STRACE, "-e", "trace=openat,connect,sendto,sendmsg,sendmmsg", "-o", log])
    assert b"192.0.2.2:80" in done.stdout
    calls = log.read_text(errors="replace")
    assert "sendto(" in calls
    assert not re.findall(r"/etc/(?:hosts|resolv.conf|services)|sin6?_port=htons\(53\)", calls)


def test_a_list_of_many_pages_is_read_whole(lab):
    puppet(lab.far).ask("l = [listen(port, at) for port in range(1, 200) for at in ('', '::')]; 0")
    assert len(ports(lab.sandbox, "number", uid=NOBODY)) == 2 * 199


def test_the_ports_that_a_screen_left_out_for_their_cost_come_with_their_pane(lab):
    puppet(lab.far).ask("l = listen(8642); 0")
    with Terminal(lab.sandbox.command("-d", 0.05, uid=NOBODY)) as term:
        term.wait_for("COMMAND")
        for name in ("first", "second", "third"):
            lab.near.python(name, "hold()")
            term.wait_for(name)
        term.keys("5", "5")
        term.wait_for(r"tcp .* 8642 ")


@pytest.mark.parametrize("uid", [0, NOBODY])
def test_the_container_is_known_with_and_without_privilege(cgroups, uid):
    with Lab(cgroups.sandbox) as lab:
        for side, name, port in ((lab.near, "a", 1), (lab.far, "b", 2), (lab.near, None, 3)):
            program = puppet(side)
            if name:
                cgroups.create(f"docker/{name * 64}")
                cgroups.move(program, f"docker/{name * 64}")
            program.ask(f"l = listen({port}); 0")
        for table, number in (("port", "number"), ("socket", "local.port")):
            found = rows(lab.sandbox, table, f"{number},container", "-F", "proto == tcp", uid=uid)
            assert {row[number]: row["container"] for row in found} == {
                1: "docker:" + "a" * 12, 2: "docker:" + "b" * 12, 3: None}


def test_a_namespace_that_vanishes_takes_only_its_own_rows(lab):
    inside, outside = puppet(lab.far), puppet(lab.near)
    for program in (inside, outside):
        program.ask("l = listen(80); c = dial('127.0.0.1', 80); 0")
    monitor = lab.sandbox.monitor("-T", "port", "-f", "netns,connections,rx",
                                  "-T", "socket", "-f", "netns", "-F", "proto == tcp")
    assert (len(monitor.last["port"]), len(monitor.last["socket"])) == (2, 6)
    with monitor.paused():
        inside.stop()
        lab.far.holder.kill()
        # Its end of the veth goes with it, so nothing that drilltop has open keeps it.
        wait_until(lambda: lab.near.link not in lab.near.run("ip", "link"), "the namespace to go")
    report = monitor.next()
    assert report["port"] == [{"port": "80/tcp", "netns": lab.near.id, "connections": 1, "rx": 0}]
    assert [row["netns"] for row in report["socket"]] == [lab.near.id] * 3


class TestOutputs:
    @pytest.fixture(autouse=True)
    def scene(self, lab):
        self.server, self.client = puppet(lab.near, "web"), puppet(lab.far, "curl")
        self.server.ask("l = listen(80); u = socket.socket(socket.AF_UNIX); u.bind('\\0secret')")
        self.client.ask("c = dial('192.0.2.1', 80); c.send(bytes(123))")
        self.server.ask("s = l.accept()[0]; len(s.recv(123))")

    def test_get(self, sandbox):
        names = ["port.80/tcp." + name for name in ("pid", "comm", "connections", "rx")]
        assert sandbox.run_drilltop("get", *names).stdout.decode().split()[1::2] == [
            str(self.server.pid), "web", "1", "123"]

    def test_prometheus_has_ports_and_no_sockets_unless_they_are_named(self, sandbox):
        page = Page(sandbox.run_drilltop("--format", "prometheus").stdout)
        assert page("port_backlog", port="80/tcp") == 8
        assert "socket" not in page.tables()
        named = Page(sandbox.run_drilltop("--format", "prometheus", "-T", "port", "-f", "rx",
                                          "-T", "socket", "-f", "rx").stdout)
        assert named("port_rx_bytes_total", port="80/tcp") == 123
        assert "socket" in named.tables()

    def test_a_recording_has_the_listeners_and_sockets_only_if_named(self, sandbox):
        def replayed(*args):
            path = sandbox.dir / f"{len(args)}.dtr"
            sandbox.run_drilltop("record", "-n", 2, "-d", 0.05, *args, path)
            return reports("-r", path, "-T", "port", "-f", "pid,backlog,connections",
                           "-T", "socket", "-f", "rx")[-1]

        usual = replayed()
        assert usual["port"] == [
            {"port": "80/tcp", "pid": self.server.pid, "backlog": 8, "connections": None}]
        assert usual["socket"] == []
        assert 123 in [row["rx"] for row in replayed("-T", "socket")["socket"]]

    def test_a_recording_loses_a_listener_when_its_process_ends(self, sandbox, lab):
        path = sandbox.dir / "a.dtr"
        lab.near.start(sandbox.drilltop, "record", "-d", 0.05, path)

        def replayed():
            done = run("-r", path, "--format", "json", "-T", "port", "-f", "pid",
                       "-T", "task", "-f", "pid", status=None)
            return [[self.server.pid in [row["pid"] for row in report[table]]
                     for table in ("task", "port")] + [bool(report["port"])]
                    for report in map(json.loads, done.stdout.splitlines())]

        wait_until(lambda: [True, True, True] in replayed(), "the listener")
        self.server.stop()
        wait_until(lambda: not replayed()[-1][0], "the process to go")
        assert [False, False, True] not in replayed()

    def test_over_host(self, sandbox):
        ssh = sandbox.dir / "ssh"
        ssh.write_text(f"#!/bin/sh\nexec {sandbox.drilltop} stream\n")
        ssh.chmod(0o755)
        far = ("--host", "far", "--ssh-command", ssh)
        assert ports(sandbox, "rx,comm", *far)["80/tcp"] == {
            "port": "80/tcp", "rx": 123, "comm": "web"}
        found = rows(sandbox, "socket", "rx,comm", "-F", "peer == 192.0.2.2", *far)
        assert [(row["rx"], row["comm"]) for row in found] == [(123, "web")]

    def test_a_capture_has_the_figures_but_no_peers_or_names(self, sandbox, lab):
        fields = "local,remote,peer,state,rx,backlog,pid,netns"
        live = by_key(rows(sandbox, "socket", fields, "-F", "comm ~ 'web|curl'"), "socket")

        def captured(name, *flags):
            sandbox.run_drilltop("capture", *flags, sandbox.dir / name)
            [report] = reports("--sysroot", sandbox.dir / name, "-n", 1, "-d", 0.05,
                               "-T", "socket", "-f", fields, "-F", "comm ~ 'web|curl'")
            return by_key(report["socket"], "socket")

        assert len(live) == 4 and captured("open", "-c") == live
        private = captured("private")
        assert {row["peer"] for row in private.values()} == {None, "240.0.0.1"}
        assert [row["rx"] for row in private.values()] == [live[key]["rx"] for key in private]
        kept = (sandbox.dir / "private/proc/net").iterdir()
        assert not [path for path in kept if path.is_file() and re.search(
            rb"secret|192\.0\.2\.2|020200C0", path.read_bytes())]
