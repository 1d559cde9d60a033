"""Network namespaces come and go, and their counters agree with nstat's."""

import contextlib
import re
import subprocess

import pytest

from metrics import start_server_fixture  # noqa: F401
from program import by_key, reports
from protocol_trees import FIELDS, by_field
from sandbox import NOBODY, TIMEOUT, sandbox_fixture, wait_until  # noqa: F401
from screens import on_sandbox
from socket_lab import lab_fixture  # noqa: F401
from stalls import Recorder

# Each version of IP overflows a buffer, finds a port closed, and has connections of every end.
TRAFFIC = """
    for family, address in (socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"):
        with socket.socket(family, socket.SOCK_DGRAM) as full:
            full.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
            full.bind((address, 53))
            for port in [53] * 20 + [54] * 3:
                full.sendto(bytes(1000), (address, port))
            full.recv(1000)
        with socket.create_server((address, 80), family=family, backlog=0) as listener:
            with socket.create_connection((address, 80)):
                with socket.socket(family) as late:
                    late.setblocking(False)
                    late.connect_ex((address, 80))
                listener.accept()[0].close()
            with socket.create_connection((address, 80)) as rude:
                server = listener.accept()[0]
                rude.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            server.close()
        socket.socket(family).connect_ex((address, 81))
    listener = socket.create_server(("127.0.0.1", 82))
    held = socket.create_connection(("127.0.0.1", 82)), listener.accept()
    say("done")
    hold()"""


def namespaces(sandbox, **how):
    [report] = sandbox.reports("-n", 1, "-d", 0.05, "-T", "netns", "-f", "all", **how)
    return report["netns"]


def mount_namespace(sandbox, name):
    """One that only `ip netns` holds, with a veth of its name in the sandbox's own."""
    sandbox.run("sh", "-ec", f"""mount -t tmpfs tmpfs /run
        ip netns add {name}; ip -n {name} link set lo up
        ip link add {name} type veth peer name inner netns {name}""")


def has_link(sandbox, name):
    return f" {name}@" in sandbox.run("ip", "-oneline", "link")


@pytest.mark.parametrize("uid", [0, NOBODY])
def test_counters_are_those_of_nstat(lab, uid):
    assert lab.far.python("mixed", TRAFFIC).hear() == "done"
    before = by_field(lab.far.nstat())
    [report] = lab.sandbox.reports("-n", 1, "-d", 0.05, "-T", "netns", "-f", "all", "-T", "system",
                                   "-f", "all", uid=uid)
    after, far = by_field(lab.far.nstat()), by_key(report["netns"], "pid")[lab.far.pid]
    assert all(before[field] <= far[field] <= after[field] for field in FIELDS), (before, far)
    assert far["udp.drops"] >= 30 and far["udp.unreachable"] == 6 and far["tcp.overflows"] >= 2
    assert (far["tcp.established"], far["tcp.time_wait"], far["tcp.resets"]) == (2, 2, 4)
    assert {report["system"][0][field] for field in FIELDS} == {0}
    assert uid or far["netns"] == lab.far.id


def test_a_screen_or_recording_misses_nothing_by_leaving_reads_out(lab):
    def last(report):
        rows = by_key(report["netns"], "netns")
        return [{field: row[field] for field in recorded}
                for row in (report["system"][0], rows[lab.far.id])]

    def expected():
        return [{field: counters[field] for field in recorded}
                for counters in (by_field(side.nstat()) for side in (lab.near, lab.far))]

    recorded = ["tcp.opens", "tcp.overflows", "udp.drops", "udp.unreachable"]
    fields = ["-T", "system", "-f", ",".join(recorded), "-T", "netns", "-f", ",".join(recorded)]
    with Recorder(lab.sandbox, 0.05) as recorder:
        recorder.wait_for(lambda seen: len(seen) > 4, *fields)
        for side in lab.near, lab.far:
            assert side.python("mixed", TRAFFIC).hear() == "done"
        count = len(recorder.reports(*fields))
        recorder.wait_for(lambda seen: len(seen) > count + 40 or last(seen[-1]) == expected(),
                          *fields)
    assert last(recorder.reports(*fields)[-1]) == expected()


def test_one_that_only_ip_netns_holds(sandbox):
    mount_namespace(sandbox, "blue")
    sandbox.run("ip", "netns", "exec", "blue", "/usr/bin/python3", "-Sc",
                "import socket; socket.socket().connect_ex(('127.0.0.1', 81))")
    blue = by_key(namespaces(sandbox), "name")["blue"]
    assert (blue["pid"], blue["tcp.failures"]) == (None, 1)
    assert blue["netns"] == (sandbox.root / "run/netns/blue").stat().st_ino
    assert [row["name"] for row in namespaces(sandbox, uid=NOBODY)] == ["host"]


def test_rows_follow_processes_that_move_and_end(sandbox):
    def seen():
        return {row["pid"]: row["netns"] for row in monitor.next()["netns"]}

    first = sandbox.spawn()
    monitor = sandbox.monitor("-T", "netns", "-f", "pid")
    assert list(seen()) == [1]
    first.do("isolate")
    number = (first.proc / "ns/net").stat().st_ino
    second = first.fork()
    assert seen()[first.pid] == number
    first.do("isolate")
    now = seen()
    assert (now[second.pid], len(set(now.values()))) == (number, 3)
    second.kill()
    first.kill()
    assert list(seen()) == [1]


def test_a_new_namespace_does_not_continue_one_whose_number_it_got(sandbox):
    def start(failures):
        worker = sandbox.spawn()
        worker.do("isolate")
        sandbox.run("nsenter", "--net", "--target", worker.pid, "sh", "-ec", f"""ip link set lo up
            /usr/bin/python3 -Sc 'import socket
for _ in range({failures}): socket.socket().connect_ex(("127.0.0.1", 81))'""")
        return worker

    old = start(1)
    sandbox.run("ip", "link", "add", "old", "type", "veth", "peer", "netns", old.pid)
    monitor = sandbox.monitor("-T", "netns", "-f", "pid,tcp.failures,tcp.failures:delta")
    with monitor.paused():
        old.kill()
        wait_until(lambda: not has_link(sandbox, "old"), "the namespace to go")
        new = start(9)
    rows = [row for report in monitor.catch_up() for row in report["netns"]
            if row["pid"] == new.pid]
    assert (rows[0]["tcp.failures"], rows[0]["tcp.failures:delta"]) == (9, None)


def test_being_watched_keeps_none_alive(lab, start_server):
    sandbox = lab.sandbox
    mount_namespace(sandbox, "blue")
    server = lab.far.python("web", """
        listener = socket.create_server(("", 80))
        say("ready")
        hold()""")
    assert server.hear() == "ready"
    # A link that has a qdisc is asked about in every sample.
    lab.far.run(*"tc qdisc add dev far0 root tbf rate 1mbit burst 4k limit 4k".split())
    exporter = start_server()
    with Recorder(sandbox) as recorder, on_sandbox(sandbox, "-T", "netns") as term:
        term.see(lambda screen: "blue" in screen and str(lab.far.id) in screen)
        assert len(exporter.page().labels("netns_info")) == 3
        recorder.wait_for(lambda seen: len(seen[-1]["netns"]) == 3, "-T", "netns")
        server.stop()
        lab.far.holder.kill()
        sandbox.run("ip", "netns", "delete", "blue")
        # The kernel deletes a veth when the namespace of its other end goes.
        wait_until(lambda: not has_link(sandbox, lab.near.link) and not has_link(sandbox, "blue"),
                   "both namespaces to go")
        term.see_no(f"blue|{lab.far.id}")
        assert len(exporter.page().labels("netns_info")) == 1


def test_namespaces_that_vanish_in_mid_read_leave_the_rest_right(lab):
    assert lab.far.python("mixed", TRAFFIC).hear() == "done"
    lab.near.start("sh", "-c", "for i in $(seq 100); do unshare --net sleep 0.00$((i % 9)); done")
    found = lab.sandbox.reports("-n", 15, "-d", 0.05, "-T", "netns", "-f",
                                "pid,udp.unreachable,tcp.opens:delta")
    for report in found:
        rows = by_key(report["netns"], "pid")
        assert rows.pop(lab.far.pid)["udp.unreachable"] == 6
        assert {row["udp.unreachable"] for row in rows.values()} <= {0, None}
        assert {row["tcp.opens:delta"] for row in rows.values()} <= {0, None}


def test_a_capture_has_them_all(lab):
    mount_namespace(lab.sandbox, "blue")
    assert lab.far.python("mixed", TRAFFIC).hear() == "done"
    lab.sandbox.run_drilltop("capture", lab.sandbox.dir / "tree")
    fields = "name", "pid", "main", "tcp.opens", "udp.drops", "tcp.time_wait", "conntrack.limit"
    [report] = reports("--sysroot", lab.sandbox.dir / "tree", "-n", 1, "-d", 0.05,
                       "-T", "netns", "-f", ",".join(fields))
    live, captured = ({row["netns"]: [row[field] for field in fields] for row in rows}
                      for rows in (namespaces(lab.sandbox), report["netns"]))
    assert captured == live and len(live) == 3


@contextlib.contextmanager
def traced_recording(sandbox):
    """Gives a function that waits for so many samples, and returns the calls of each."""
    log = sandbox.dir / "calls"
    # LeakSanitizer cannot work under ptrace.
    strace = ["strace", "-E", "ASAN_OPTIONS=detect_leaks=0", "--seccomp-bpf", "-fy", "-o", log,
              "-e", "trace=%file,pread64"]
    process = subprocess.Popen(sandbox.command("record", sandbox.dir / "r.dtr", "-d", 0.05,
                                               wrapper=strace))

    def samples():
        text = log.read_text(errors="replace") if log.exists() else ""
        return re.split(r"(?m)^.*pread64\(\d+</proc/stat>.*, 0\) = .*$", text)[1:-1]

    def more(count):
        start = len(samples()) + 1
        wait_until(lambda: len(samples()) >= start + count, "samples")
        return samples()[start:start + count]

    try:
        yield more
    finally:
        pid = re.match(r"\d+", log.read_text(errors="replace"))[0]
        sandbox.run("kill", "-INT", pid)
        process.wait(TIMEOUT)


def test_quiet_namespaces_and_idle_processes_are_not_read_until_a_packet_comes(lab):
    sides = [lab.far, *(lab.add_link()[1] for _ in range(3))]
    idle = lab.sandbox.crowd(20)
    for count, side in enumerate(sides, 1):
        lab.sandbox.init.do("udp", side.address, count, 100)

    def reads(calls, side):
        return sum(f'"{side.pid}/net/snmp"' in sample for sample in calls)

    def traffic():
        return [(side.holder.proc / "net/dev").read_text() for side in sides]

    def calls_in_silence():
        """IPv6 announces a new address at random times in its first seconds."""
        before = traffic()
        calls = more(26)[6:]
        return traffic() == before and calls

    with traced_recording(lab.sandbox) as more:
        calls = wait_until(calls_in_silence, "samples without a packet")
        # Each has a turn in 30 seconds.
        assert all(reads(calls, side) <= 2 for side in sides)
        assert sum("/net/netstat>" in sample for sample in calls) <= 2 + len(sides)
        assert not [pid for pid in idle for sample in calls if f'"{pid}/net/' in sample]
        lab.sandbox.init.do("udp", lab.far.address, 5, 100)
        more(2)
    last = reports("-r", lab.sandbox.dir / "r.dtr", "-T", "netns", "-f", "udp.unreachable")[-1]
    assert by_key(last["netns"], "netns")[lab.far.id]["udp.unreachable"] == 6
