"""The finding connect-failing, with and without BPF."""

import json
import re
import textwrap

import pytest

from net_troubles import play
from sandbox import NOBODY, Sandbox, bpf_refusal, refusal, wait_until
from sandbox import sandbox_each_method  # noqa: F401
from sandbox_tracing import is_loaded, program_ids
from socket_lab import PRELUDE, Lab, lab_fixture  # noqa: F401

ONLY = ("--threshold", "all=off,connect-failing=on")
FIELDS = ("-T", "finding", "-f", "kind,severity,subject,culprit,summary",
          "-T", "target", "-f", "all")

# Python's connect() blocks unless the socket has a timeout.
KNOCKER = """
    say("ready")
    while True:
        with socket.socket(socket.AF_INET6 if ":" in {address!r} else socket.AF_INET) as link:
            link.settimeout({timeout})
            link.connect_ex(({address!r}, {port}))
        time.sleep({pause})
"""
# As a resolver does, it makes a socket for each query.
ASKER = """
    say("ready")
    while True:
        with socket.socket(type=socket.SOCK_DGRAM) as link:
            link.connect(({address!r}, 53))
            link.send(b"?")
            if select.select([link], [], [], {timeout})[0]:
                try: link.recv(1)
                except OSError: pass
        time.sleep(0.02)
"""

without_bpf = pytest.mark.parametrize("sandbox", ["clocks"], indirect=True)


def start(side, name, script, uid=0, **values):
    program = side.python(name, script.format(**values), uid=uid)
    assert program.hear() == "ready"
    return program


def knock(side, address, port=5432, timeout=5, pause=0.02, uid=0):
    return start(side, "app", KNOCKER, uid, address=address, port=port, timeout=timeout,
                 pause=pause)


def watch(lab, *args, **how):
    return lab.sandbox.monitor(*ONLY, "--threshold", "hold=0.3", *FIELDS, *args, delay=0.15, **how)


def found(monitor, pattern):
    """The first finding with that sentence, which must be the only one."""
    def look():
        findings = monitor.next()["finding"]
        assert len(findings) <= 1, findings
        return findings and re.fullmatch(pattern, findings[0]["summary"]) and findings[0]

    return wait_until(look, pattern)


def why(lab, *args, **how):
    done = lab.sandbox.run_drilltop("why", "--format", "json", *ONLY, *args, **how)
    return json.loads(done.stdout)["finding"]


def has_bpf(lab):
    return lab.sandbox.method == "bpf"


@pytest.fixture(name="incident_that_is_over", scope="module", autouse=True)
def incident_that_is_over_fixture():
    """A monitor, and the programs that it has attached. They linger while the other tests run."""
    if refusal() or bpf_refusal():
        yield None
        return
    with Sandbox("bpf") as sandbox, Lab(sandbox) as lab:
        monitor = sandbox.monitor(*ONLY, "-T", "target", "-f", "failures", delay=0.25)
        before = program_ids(monitor.proc)
        app = knock(lab.near, lab.far.address)
        wait_until(lambda: monitor.next()["target"], "a row")
        app.stop()
        yield monitor, program_ids(monitor.proc) - before


def test_refused_connections_are_named_and_recorded(lab):
    app = knock(lab.near, lab.far.address)
    who = rf"app \({app.pid}\) cannot connect to 192.0.2.2:5432" if has_bpf(lab) else \
        "connections to 192.0.2.2:5432 fail"
    finding = found(watch(lab), who + r": [\d.]+ attempts a second are refused")
    assert finding["culprit"] == (f"task.{app.pid}" if has_bpf(lab) else None)
    path = lab.sandbox.dir / "refused.dtr"
    lab.sandbox.run_drilltop("record", path, "-d", 0.15, "-n", 6)
    [finding] = why(lab, "-r", path, "--threshold", "hold=0.3")
    assert "192.0.2.2:5432" in finding["summary"] and "refused" in finding["summary"]


def test_a_blocking_connect_in_another_namespace_tells_its_port_only_to_bpf(lab):
    knock(lab.far, lab.near.address6, timeout=None)
    monitor = watch(lab)
    found(monitor, r"app \(\d+\) cannot connect to \[2001:db8::1\]:5432: .* refused" if has_bpf(lab)
          else r"connections to 2001:db8::1 \(port unknown\) fail: [\d.]+ failures a second")
    [target] = monitor.last["target"]
    assert target["netns"] == lab.far.id and target["target"].endswith(f"/tcp@{lab.far.id}")


def test_the_rate_is_right_when_notices_are_lost(lab):
    burster = lab.near.python("app", f"""
        while count := int(hear()):
            for _ in range(count):
                with socket.socket() as link:
                    link.settimeout(5)
                    link.connect_ex(("{lab.far.address}", 5432))
            say("done")""")
    monitor = watch(lab)
    wait_until(lambda: burster.ask(5) and monitor.next()["target"], "a row")
    monitor.next()
    with monitor.paused():
        burster.ask(2000)
        # The kernel sends the notices a moment later. The column before the last is of drops.
        wait_until(lambda: has_bpf(lab) or any(
            line.split()[-2] not in ("Drops", "0")
            for line in lab.near.run("cat", "/proc/net/netlink").splitlines()), "lost notices")
    reports = monitor.catch_up() + monitor.catch_up()
    counted = sum(row["failures"] * report["interval"]
                  for report in reports for row in report["target"])
    assert counted == pytest.approx(2000, rel=0.02)


@without_bpf
def test_why_names_who_has_long_waited_for_an_answer(lab):
    lab.far.filter("input", "tcp dport 5432 drop")
    app = knock(lab.near, lab.far.address, timeout=None, uid=NOBODY)
    wait_until(lambda: lab.near.nstat()["TcpExtTCPSynRetrans"] >= 2, "two lost SYNs")
    [finding] = why(lab, "-d", 0.2, "-n", 2, uid=NOBODY)
    assert finding["summary"] == (f"app ({app.pid}) cannot connect to 192.0.2.2:5432 "
                                  "(attempts that wait for an answer: 1)")
    assert (finding["severity"], finding["onset"]) == ("warning", "earlier")


@without_bpf
def test_one_interval_is_not_said_to_be_enough(lab):
    knock(lab.near, lab.far.address, pause=0.002)
    done = lab.sandbox.run_drilltop("why", "--format", "json", *ONLY, "-n", 1, "-d", 0.5)
    assert {"kind": "connect-failing", "reason": "handshakes fail, but it takes another interval "
            "to see which"} in json.loads(done.stdout)["unseen"]


@without_bpf
def test_those_who_wait_at_a_full_accept_queue_are_its_effect(lab):
    play(lab.far, "web", "listens", lab.far.address, 8080, 2, 0)
    play(lab.near, "app", "connects", lab.far.address, 8080, 20, 0)
    play(lab.near, "app", "knocks", lab.far.address, 8080, 50)
    monitor = lab.sandbox.monitor("--threshold", "all=off,connect-failing=on,listen-overflow=on",
                                  "-T", "finding", "-f", "kind,cause", delay=0.25)
    wait_until(lambda: [row for row in monitor.next()["finding"] if row["kind"] == "connect-failing"
                        and (row["cause"] or "").startswith("listen-overflow/")], "the effect")


@without_bpf
def test_many_addresses_are_one_finding(lab):
    start(lab.near, "app", KNOCKER.replace("{port}", "int(time.time() * 100) % 6 + 1"),
          address=lab.far.address, timeout=5, pause=0.002)
    monitor = lab.sandbox.monitor(*ONLY, *FIELDS, delay=0.5)
    finding = found(monitor, r".* are refused; 5 other addresses fail too")
    assert finding["subject"] == "system"


def test_a_dns_server_that_is_down_is_named(lab):
    app = start(lab.near, "app", ASKER, address="127.0.0.53", timeout=0.1)
    if has_bpf(lab):
        said = rf"app \({app.pid}\) gets no answer from the DNS server 127.0.0.53:53: .* refused"
    else:
        said = r"the DNS server 127.0.0.53:53 does not answer: .* failures a second"
    found(watch(lab), said)


@without_bpf
def test_a_resolver_that_waits_is_named(lab):
    lab.far.filter("input", "udp dport 53 drop")
    monitor = watch(lab, uid=NOBODY)
    app = start(lab.near, "app", ASKER, NOBODY, address=lab.far.address, timeout=100)
    found(monitor, rf"app \({app.pid}\) gets no answer from the DNS server 192.0.2.2:53 "
          r"\(attempts that wait for an answer: 1\)")


@without_bpf
def test_why_tells_glibcs_query_from_a_socket_that_never_sent_one(lab):
    resolv_conf = lab.sandbox.dir / "resolv.conf"
    resolv_conf.write_text(f"nameserver {lab.far.address}\noptions timeout:30\n")
    lab.sandbox.run("mount", "--bind", resolv_conf, "/etc/resolv.conf")
    lab.far.filter("input", "udp dport 53 drop")
    start(lab.near, "idle", """
        link = socket.socket(type=socket.SOCK_DGRAM)
        link.connect(("192.0.2.2", 53))
        say("ready")
        hold()""")
    lookup = lab.near.start("getent", "hosts", "shop.test")
    wait_until(lambda: lab.near.nstat()["UdpOutDatagrams"], "the query")
    [finding] = why(lab, "-d", 0.5, "-n", 4)
    assert finding["summary"] == (f"getent ({lookup.pid}) gets no answer from the DNS server "
                                  "192.0.2.2:53 (attempts that wait for an answer: 1)")


@without_bpf
def test_without_privilege_another_namespace_has_only_its_counter(lab):
    knock(lab.far, lab.near.address)
    found(watch(lab, uid=NOBODY), r"connections to an unknown address fail: .* failures a second")


HEALTHY = """
    dns = socket.socket(type=socket.SOCK_DGRAM)
    dns.bind(("127.0.0.1", 53))
    kept = socket.socket(type=socket.SOCK_DGRAM)
    kept.connect(("127.0.0.1", 53))
    kept.send(b"?")
    dns.sendto(b"!", dns.recvfrom(1)[1])
    kept.recv(1)
    metrics = socket.socket(type=socket.SOCK_DGRAM)
    listener = socket.create_server(("127.0.0.1", 80))
    say("ready")
    while True:
        # The first address of localhost refuses, and the second gets a health check's reset.
        with socket.socket(socket.AF_INET6) as link:
            link.connect_ex(("::1", 80))
        with socket.create_connection(("127.0.0.1", 80)) as link:
            link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            listener.accept()[0].close()
        with socket.socket(type=socket.SOCK_DGRAM) as link:
            link.connect(("127.0.0.1", 53))
            link.send(b"?")
            dns.sendto(b"!", dns.recvfrom(1)[1])
            link.recv(1)
        metrics.sendto(b"hits:1|c", ("192.0.2.2", 8125))
        time.sleep(0.005)
"""


def test_a_healthy_client_that_gives_every_sign_raises_nothing(lab):
    start(lab.near, "app", HEALTHY)
    monitor = watch(lab)
    reports = [report for _ in range(14) for report in monitor.catch_up()]
    assert [report["finding"] for report in reports if report["finding"]] == []
    assert {row["peer"] for report in reports for row in report["target"]} == {"::1"}


def test_a_namespace_goes_although_it_is_watched_and_no_sample_comes(lab):
    app = knock(lab.far, lab.near.address)
    asker = start(lab.far, "asker", ASKER, address=lab.near.address, timeout=0.1)
    server = start(lab.far, "web", """
        listener = socket.create_server(("", 80))
        say("ready")
        hold()""")
    monitor = watch(lab, "-T", "port", "-f", "rx", "-T", "socket", "-T", "task", "-f", "net.rx")
    wait_until(lambda: {"192.0.2.1:5432", "192.0.2.1:53"} <= {
        row["target"].partition("/")[0] for row in monitor.next()["target"]}, "both rows")
    with monitor.paused():
        for program in (app, asker, server):
            program.stop()
        lab.far.holder.kill()
        wait_until(lambda: lab.near.link not in lab.near.run("ip", "link"), "its veth to go")
    assert not monitor.next()["port"]


@without_bpf
def test_each_namespace_has_its_own_failures_and_one_without_a_veth_its_count(lab):
    knock(lab.near, lab.far.address, port=1)
    knock(lab.far, lab.near.address, port=2)
    island = lab.near.start("unshare", "--net", "sh", "-c", 'ip link set lo up; exec "$@"', "sh",
                            "/usr/bin/python3", "-Sc", PRELUDE.format(name="app") + textwrap.dedent(
                                KNOCKER.format(address="127.0.0.1", port=3, timeout=5, pause=0.02)))
    assert island.hear() == "ready"
    number = (lab.sandbox.proc / str(island.pid) / "ns/net").stat().st_ino
    wanted = {"192.0.2.2:1/tcp", f"192.0.2.1:2/tcp@{lab.far.id}", f"unknown/tcp@{number}"}
    monitor = watch(lab)
    wait_until(lambda: wanted <= {row["target"] for row in monitor.next()["target"]}, "all three")
    assert {row["target"] for row in monitor.next()["target"] if row["peer"]} < wanted


def test_the_probe_is_detached_when_the_failures_are_long_over(incident_that_is_over):
    monitor, programs = incident_that_is_over or pytest.skip(refusal() or bpf_refusal())
    assert programs
    wait_until(lambda: monitor.next() and not any(map(is_loaded, programs)), "them to be freed")
    assert not monitor.last["target"]
