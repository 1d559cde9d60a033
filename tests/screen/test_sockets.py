"""The Ports and Sockets panes, on real sockets in a private namespace."""

import pytest

from net_troubles import play
from program import by_key
from sandbox import sandbox_fixture, wait_until  # noqa: F401
from screens import column, headings, on_sandbox, pids, saved_past, selected
from socket_lab import lab_fixture  # noqa: F401

LONG = "2001:db8:85a3:1111:2222:8a2e:370:7334"


@pytest.fixture(name="site")
def site_fixture(lab):
    """`web` listens, and its child `worker` has three connections from `shopper`. One is busy."""
    lab.near.run("ip", "address", "add", f"{LONG}/128", "dev", "lo", "nodad")
    web = lab.near.python("web", """
        listener = socket.create_server(("", 8080), family=socket.AF_INET6, dualstack_ipv6=True)
        names = socket.socket(type=socket.SOCK_DGRAM)
        names.bind(("127.0.0.1", 53))
        if os.fork():
            hold()
        with open("/proc/self/comm", "w") as comm: comm.write("worker")
        say(os.getpid())
        connections = [listener.accept()[0] for _ in range(3)]
        say("accepted")
        while connections[0].recv(1 << 16): pass""")
    lab.web, lab.worker = web.pid, int(web.hear())
    lab.shopper = lab.near.python("shopper", f"""
        connections = [socket.create_connection((address, 8080), source_address=(address, port))
                       for address, port in [("{LONG}", 40001), ("127.0.0.1", 40002),
                                             ("127.0.0.1", 40003)]]
        for _ in range(3000):
            connections[0].send(bytes(1000))
            time.sleep(0.02)""").pid
    assert web.hear() == "accepted"
    return lab


def rows(*headings):
    return lambda screen: sorted(zip(*(column(heading)(screen) for heading in headings)))


def on_tcp(site, *args, **options):
    """The Sockets pane, without the sockets of the sandbox itself."""
    return on_sandbox(site.sandbox, "-T", "socket", "-F", "proto = tcp", *args, **options)


def test_the_panes_of_the_key_5_on_a_small_screen(site):
    with on_sandbox(site.sandbox, size=(80, 24)) as term:
        term.keys("5", "5")
        term.expect(rows("PROTO", "ADDRESS", "PORT", "CONNS", "PID", "COMMAND"), [
            ("tcp", "::", "8080", "3", str(site.web), "web"),
            ("udp", "127.0.0.1", "53", "-", str(site.web), "web")])
        term.keys("5")
        term.see(r"^ established +\[2001:db…0:7334\]:8080 +\[2001:db…:7334\]:40001 +\S+ worker")
        screen = term.see(r"^ established +127.0.0.1:40002 +127.0.0.1:8080 +0 shopper")
        assert headings(screen) == ["STATE", "LOCAL", "REMOTE", "TOTAL/s▼", "COMMAND"]


def test_a_wide_screen_has_whole_addresses_and_every_figure(site):
    with on_tcp(site, size=(200, 55)) as term:
        screen = term.see(rf"tcp +established +\[{LONG}\]:40001 +\[{LONG}\]:8080 .* sender ")
        assert {"RX/s", "TX/s", "RXQ", "TXQ", "RTT", "RETR/s", "LIMIT", "PID"} < {*headings(screen)}


def test_from_a_port_to_a_connection_to_its_process_and_its_sockets(site):
    with on_sandbox(site.sandbox, "-T", "port", size=(160, 50)) as term:
        term.expect(column("CONNS"), ["3", "-"])
        term.keys("Enter")
        term.see("Ports › 8080/tcp6")
        term.keys("Enter")
        term.expect(rows("STATE", "COMMAND"), [("established", "worker")] * 3 + [("listen", "web")])
        term.enter("\\", "remote.port = 40002")
        term.expect(column("REMOTE"), ["127.0.0.1:40002"])
        term.keys("Down", "Enter")
        term.expect(pids, [site.worker])
        term.keys("Enter", "Enter")
        term.see(rf"Ports › 8080/tcp6 › \d+ 127.0.0.1:8080 › {site.worker} worker")
        term.resize(44, 24)
        term.see(rf"^ … › \d+ 127.0.0.1:8080 › {site.worker} worker")


def test_from_a_process_to_its_sockets(site):
    with on_sandbox(site.sandbox, size=(100, 24)) as term:
        term.select(site.shopper)
        term.keys("Enter")
        term.see(r"Threads  Sockets \(Tab\)")

        def are_left_unread():
            (site.sandbox.dir / "past.dtr").unlink(missing_ok=True)
            return not saved_past(site.sandbox, term, "-T", "socket")[-1]["socket"]

        wait_until(are_left_unread, "the list that is out of sight to rest")
        term.see(r"Threads  Sockets \(Tab\)")
        term.keys("Tab")
        term.see("established")
        term.keys("Down")
        term.expect(lambda screen: sorted(end[-5:] for end in column("LOCAL")(screen)),
                    ["40001", "40002", "40003"])
        term.keys("Enter")
        term.see("Other end")


def test_from_a_finding_to_its_port(site):
    play(site.near, "stuck", "listens", site.near.address, 9000, 4)
    play(site.far, "client", "knocks", site.near.address, 9000, 20)
    with on_sandbox(site.sandbox, "--threshold", "listen-overflow=on,hold=0") as term:
        term.see("the accept queue of stuck")
        term.keys("w", "Enter")
        term.see(r"\[Ports\]")
        term.expect(selected, "9000/tcp/192.0.2.1")


def test_groups_on_the_screen(site):
    with on_tcp(site) as term:
        term.enter("G", "peer")
        term.expect(rows("PEER", "COUNT"), [("-", "1"), ("127.0.0.1", "4"), (LONG, "2")])
        term.enter("G", "state")
        term.expect(rows("STATE", "COUNT"), [("established", "6"), ("listen", "1")])
        term.enter("G", "pid")
        by_process = rows("PID", "COMMAND", "COUNT")
        expected = sorted([(str(site.web), "web", "1"), (str(site.worker), "worker", "3"),
                           (str(site.shopper), "shopper", "3")])
        term.expect(by_process, expected)
        term.keys("5")
        term.see(r"\[Namespaces\]")
        term.keys("5", "5", "5")
        assert "Sockets › by pid" in term.expect(by_process, expected)


def test_only_amounts_are_added_up(site):
    [report] = site.sandbox.reports("-n", 1, "-d", 0.05, "-T", "socket", "--group-by", "port",
                                    "-f", "rx,rx.queue,rx.buffer,rtt,window.path")
    port = by_key(report["socket"], "port")["8080/tcp6"]
    [report] = site.sandbox.reports("-n", 1, "-d", 0.05, "-T", "socket", "-F", "port = 8080/tcp6",
                                    "-f", "rx,rx.buffer")
    later = report["socket"]
    # The listener has no traffic, and the sum lacks nothing for that.
    assert port["count"] == 4 and 0 < port["rx"] <= sum(row["rx"] or 0 for row in later)
    assert port["rx.queue"] is not None
    assert port["rtt"] is None and port["window.path"] is None
    assert port["rx.buffer"] in (None, *(row["rx.buffer"] for row in later))
