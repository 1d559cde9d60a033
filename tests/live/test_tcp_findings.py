"""Loss, exhausted ports and a full conntrack table, staged between namespaces; and their twins."""

import json
import re

import pytest

from incidents import usual_thresholds_fixture, why  # noqa: F401
from net_troubles import ONLY_THESE, check_said, play, recorded
from sandbox import NOBODY, sandbox_fixture, wait_until  # noqa: F401
from socket_lab import lab_fixture  # noqa: F401
from stalls import Recorder

FIRST_PORT = 40000
# Every tenth packet with data.
LOSSY = "meta length > 100 numgen inc mod 10 0 drop"

ECHO = """
    def serve(client):
        while data := client.recv(200): client.sendall(data)
    listener = socket.create_server(("::", {port}), family=socket.AF_INET6, dualstack_ipv6=True)
    threading.Thread(target=hold, daemon=True).start()
    say("ready")
    while True: threading.Thread(target=serve, args=listener.accept()[:1]).start()"""
# One that has lost a packet waits, so it takes many to lose much.
CHATTER = """
    def talk(connection):
        while connection.send(bytes(200)) and connection.recv(200): time.sleep({pause})
    for _ in range({count}):
        connection = socket.create_connection(("{address}", {port}))
        threading.Thread(target=talk, args=[connection]).start()
    say("ready")
    hold()"""
# It connects until there is no port left, or it has made so many connections.
HOARDER = """
    held = []
    try:
        while len(held) < {count}:
            held.append(socket.create_connection(("{address}", {port})))
            if {closes}: held[-1].shutdown(socket.SHUT_WR); held[-1].recv(1); held[-1].close()
    except OSError as error:
        assert error.errno == errno.EADDRNOTAVAIL
    say(len(held))
    hold()"""


def ask_why(lab, *args, **how):
    done = lab.sandbox.run_drilltop("why", "--format", "json", *ONLY_THESE, *args, **how)
    return json.loads(done.stdout)


def chat(client, server, port, address=None, name="chat", count=20, pause=0.02):
    programs = [server.python("echo", ECHO.format(port=port))]
    assert programs[0].hear() == "ready"
    programs.append(client.python(name, CHATTER.format(
        address=address or server.address, port=port, count=count, pause=pause)))
    assert programs[1].hear() == "ready"
    return programs


def hoard(client, address, port, count=1000, closes=False, name="hoarder"):
    program = client.python(name, HOARDER.format(address=address, port=port, count=count,
                                                 closes=closes))
    return program, int(program.hear())


def narrow(side, size):
    side.set("ipv4/ip_local_port_range", f"{FIRST_PORT} {FIRST_PORT + size - 1}")


def test_loss_is_laid_to_its_peer_in_each_direction(lab):
    near, far = lab.near, lab.far
    server, client = chat(near, far, 5001, far.address6)
    chat(near, far, 5002, name="sound", count=2)
    far.filter("input", f"tcp dport 5001 {LOSSY}")
    near.filter("input", f"tcp sport 5001 {LOSSY}")
    with Recorder(lab.sandbox, 0.5) as recorder:
        answer = ask_why(lab)
    share = r"[\d.]+% of its segments again \([\d.]+/s\)"
    for findings, tense in (answer["finding"], "sends"), (
            why("-r", recorder.path, *ONLY_THESE)["finding"], "sen[dt]s?"):
        said = {row["subject"]: row for row in findings}
        assert re.fullmatch(rf"TCP {tense} {share}: to \[2001:db8::2\]:5001, by chat "
                            rf"\({client.pid}\)", said.pop("system")["summary"])
        assert re.fullmatch(rf"TCP in the network namespace of workload \({far.pid}\) {tense} "
                            rf"{share}: to 2001:db8::1 from port 5001, by echo \({server.pid}\)",
                            said.pop(f"netns.{far.id}")["summary"])
        assert not said
    assert "tcp-retransmits" in answer["checked"]
    [kept] = {row["remote"] for report in recorder.reports("-T", "socket", "-f", "pid,remote")
              for row in report["socket"] if row["pid"] == client.pid}
    assert kept == "[2001:db8::2]:5001"


def test_loss_towards_one_server_is_found_among_much_that_is_sound(lab):
    _, client = chat(lab.near, lab.far, 5001, count=40)
    lab.far.filter("input", f"tcp dport 5001 {LOSSY}")
    lab.near.python("bulk", """
        listener = socket.create_server(("127.0.0.1", 80))
        ends = socket.create_connection(("127.0.0.1", 80)), listener.accept()[0]
        for end in ends: end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while not time.sleep(0.002):
            for end in ends * 20: end.send(b"x")
            for end in ends: end.recv(1000)""")
    [finding] = ask_why(lab)["finding"]
    assert re.search(rf"to 192.0.2.2:5001\b.*, by chat \({client.pid}\)$", finding["summary"])


def test_unanswered_handshakes_and_short_connections_are_no_loss_and_exhaust_nothing(lab):
    lab.far.filter("input", "tcp dport 81 drop")
    play(lab.near, "caller", "connects", lab.far.address, 81, 200, 0)
    play(lab.far, "web", "serves", lab.far.address, 80)
    play(lab.near, "browser", "requests", lab.far.address, 80, 2)
    answer = ask_why(lab, "-F", "kind != connect-failing")
    assert answer["finding"] == [] and lab.near.nstat()["TcpRetransSegs"] >= 200
    assert {"tcp-retransmits", "ports-exhausted", "conntrack-full"} <= set(answer["checked"])


@pytest.mark.parametrize("uid", [0, NOBODY])
def test_ports_run_out_towards_one_peer(lab, uid):
    near, far = lab.near, lab.far
    narrow(near, 200)
    near.set("ipv4/ip_local_reserved_ports", f"{FIRST_PORT + 10}-{FIRST_PORT + 19}")
    play(near, "own", "listens", near.address, FIRST_PORT + 50, 1)
    for port in 5432, 5433:
        play(far, "db", "leaks", far.address, port)
    hoard(near, far.address, 5433, 100, name="modest")
    program, count = hoard(near, far.address, 5432)
    assert count == 189
    who = rf"; hoarder \({program.pid}\) makes them" * (not uid)
    found = check_said(ask_why(lab, "-n", 1, uid=uid)["finding"], {
        "ports-exhausted": "critical: connections to 192.0.2.2:5432 take up 189 of 189 local ports"
        + who})
    assert found["ports-exhausted"]["subject"] == "system"
    lab.sandbox.run_drilltop("capture", "-c", lab.sandbox.dir / "tree")
    [captured] = why("--sysroot", lab.sandbox.dir / "tree", "-n", 1, "-d", 0.05,
                     *ONLY_THESE)["finding"]
    assert captured["summary"].startswith("connections to 192.0.2.2:5432 take up 189 of 189 ")


def test_time_wait_takes_up_ports_unless_they_are_reused(lab):
    near, far = lab.near, lab.far
    narrow(far, 100)
    # Otherwise a reset that answers a late segment ends a time-wait early.
    far.set("ipv4/tcp_rfc1337", 1)
    play(near, "web", "serves", near.address6, 80)
    assert hoard(far, near.address6, 80, closes=True)[1] == 100
    found = check_said(ask_why(lab, "-n", 1)["finding"], {
        "ports-exhausted": r"critical: connections to \[2001:db8::1\]:80 take up 100 of 100 local "
        rf"ports in the network namespace of workload \({far.pid}\) \(100 in time-wait\)"})
    assert "tcp_tw_reuse" in found["ports-exhausted"]["advice"]
    check_said(recorded(lab.sandbox, *ONLY_THESE), {
        "ports-exhausted": r"critical: connections to \[2001:db8::1\]:80 \w+ up 100 of 100 .*"})
    assert "ports-exhausted" in json.dumps(ask_why(lab, "-n", 1, uid=NOBODY)["unseen"])
    far.set("ipv4/tcp_tw_reuse", 1)
    assert ask_why(lab, "-n", 1)["finding"] == []


def test_a_setting_that_comes_late_is_asked_for_again(lab):
    narrow(lab.far, 100)
    play(lab.near, "db", "leaks", lab.near.address, 5432)
    hoard(lab.far, lab.near.address, 5432)
    # Each thread's first read of it is late. LeakSanitizer cannot work under ptrace.
    strace = ["strace", "-E", "ASAN_OPTIONS=detect_leaks=0", "-fo", "/dev/null", "-P",
              "sys/net/ipv4/ip_local_port_range", "-e", "inject=openat:delay_enter=1500ms:when=1"]
    reports = lab.sandbox.reports("-T", "flow", "-f", "ports", "-d", 0.3, "-n", 15, wrapper=strace)
    assert [row["ports"] for row in reports[-1]["flow"]] == [100]


def test_the_ports_are_watched_as_they_fill_and_empty(lab):
    def flows():
        return [(row["ports"], row["comm"]) for row in monitor.next()["flow"]]

    narrow(lab.near, 100)
    play(lab.far, "db", "leaks", lab.far.address, 5432)
    hoard(lab.near, lab.far.address, 5432, 10, name="first")
    monitor = lab.sandbox.monitor("-T", "flow", "-f", "ports,comm", "--exact")
    assert flows() == []
    program, _ = hoard(lab.near, lab.far.address, 5432, 85)
    wait_until(lambda: [row[0] for row in flows()] == [95], "the row")
    lab.far.filter("input", "tcp dport 5432 reject with tcp reset")
    program.stop()
    wait_until(lambda: flows() == [], "the row to go")


def test_who_fills_the_conntrack_table(lab):
    """The limit is the machine's, so the sandbox gets a file in place of that setting."""
    near, far = lab.near, lab.far
    (lab.sandbox.dir / "limit").write_text("320\n")
    lab.sandbox.run("mount", "--bind", lab.sandbox.dir / "limit",
                    "/proc/sys/net/netfilter/nf_conntrack_max")
    far.filter("input", "ct state new accept")
    play(far, "db", "leaks", far.address, 5432)
    hoard(near, far.address, 5432, 200)
    assert ask_why(lab, "-n", 1)["finding"] == []
    play(near, "web", "leaks", near.address6, 80)
    hoard(far, near.address6, 80, 100)
    said = (rf"warning: the conntrack table of the network namespace of workload \({far.pid}\) has "
            r"30\d flows \(limit 320\)")
    check_said(ask_why(lab, "-n", 1, uid=NOBODY)["finding"], {"conntrack-full": said})
    check_said(ask_why(lab, "-n", 1)["finding"], {
        "conntrack-full": said + r"; 6\d% are tcp from 192.0.2.1 to 192.0.2.2:5432, of db \(\d+\)"})
    check_said(recorded(lab.sandbox, *ONLY_THESE), {
        "conntrack-full": r"warning: .* tcp from 192.0.2.1 to 192.0.2.2:5432, of db \(\d+\)"})
    [report] = lab.sandbox.reports("-n", 1, "-d", 0.05, "-T", "flow", "-f", "target,port")
    assert [(row["target"], row["port"]) for row in report["flow"]] == [
        ("192.0.2.2", 5432), ("2001:db8::1", 80)]
