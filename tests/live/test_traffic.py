"""Traffic by process, with BPF and without."""

import json
import re
import shutil
import subprocess

import pytest

import chatter
from program import by_key
from sandbox import NOBODY, Sandbox, sandbox_each_method, wait_until  # noqa: F401
from sandbox_tracing import program_ids
from socket_lab import Lab, lab_fixture  # noqa: F401


@pytest.fixture(name="bpf_lab")
def bpf_lab_fixture():
    with Sandbox("bpf") as sandbox, Lab(sandbox) as lab:
        yield lab


def run_chatter(lab, uid):
    """The report after it has passed all its bytes."""
    program = lab.near.start(shutil.copy(chatter.chatter(), lab.sandbox.dir), uid=uid)
    program.hear()
    monitor = lab.sandbox.monitor(*chatter.FIELDS, uid=uid)
    with monitor.paused():
        lab.sandbox.run("kill", "-USR1", program.pid)
        assert program.hear() == "done"
    return monitor.next()


def test_bpf_counts_every_way_to_the_byte(bpf_lab):
    report = run_chatter(bpf_lab, 0)
    ways = chatter.TCP_WAYS + chatter.OTHER_WAYS
    assert chatter.totals(report) == chatter.expected(ways)
    [system] = report["system"]
    assert system["traffic.method"] == "bpf"
    for way in ("rx", "tx"):
        assert system[f"traffic.{way}"] == len(ways) * chatter.BYTES
        assert system[f"traffic.unattributed.{way}"] == 0


def test_without_privilege_it_is_the_tcp_connections_that_stay(bpf_lab):
    report = run_chatter(bpf_lab, NOBODY)
    wanted = chatter.expected(chatter.TCP_WAYS)
    for name, pair in chatter.totals(report).items():
        # The kernel counts the SYN as a byte.
        assert pair == pytest.approx(wanted.pop(name), abs=1), name
    assert not wanted
    [system] = report["system"]
    others = len(chatter.OTHER_WAYS) * chatter.BYTES
    assert system["traffic.method"] == "tcp"
    for way in ("rx", "tx"):
        attributed = sum(row[f"net.{way}"] or 0 for row in report["task"])
        assert system[f"traffic.attributed.{way}"] == attributed
        assert others < system[f"traffic.unattributed.{way}"] < 1.9 * others
        assert system[f"traffic.{way}"] == attributed + system[f"traffic.unattributed.{way}"]


SINK = """
    listener = socket.create_server(("", 8080))
    def drain(client):
        with client:
            while data := client.recv(1 << 16):
                client.send(b"." * data.count(b"!"))
    say("ready")
    while True:
        threading.Thread(target=drain, args=listener.accept()[:1]).start()
"""
# Each order is a number of bytes to send, "close", or "fork" for a child that holds the socket too.
SOURCE = """
    link = None
    while order := hear():
        link = link or socket.create_connection(("{address}", 8080))
        if order == "close":
            link = link.close()
        elif order == "fork":
            os.fork() or time.sleep(120) or os._exit(0)
        else:
            link.sendall(bytes(int(order) - 1) + b"!")
            link.recv(1)
        say("done")
"""
MEGA = 1_000_000


def start_sink(side, uid=0):
    sink = side.python("sink", SINK, uid=uid)
    assert sink.hear() == "ready"
    return sink


def start_source(side, to, name="source", uid=0):
    return side.python(name, SOURCE.format(address=to.address), uid=uid)


def sent(report, program):
    return by_key(report["task"], "pid")[program.pid]["net.tx"]


def test_a_total_outlasts_its_connections_and_starts_when_measuring_does(lab):
    sink, source = start_sink(lab.far), start_source(lab.near, lab.far)
    source.ask(5 * MEGA)
    monitor = lab.sandbox.monitor(*chatter.FIELDS)
    assert sent(monitor.last, source) == 0
    for total in (MEGA, 2 * MEGA):
        source.ask(MEGA)
        assert sent(monitor.next(), source) == pytest.approx(total, abs=4)
        source.ask("close")
        for _ in range(5):
            assert sent(monitor.next(), source) == pytest.approx(total, abs=4)
    # It is in another namespace.
    assert by_key(monitor.last["task"], "pid")[sink.pid]["net.rx"] == pytest.approx(2 * MEGA, abs=4)


def test_a_shared_socket_is_counted_once_and_programs_add_up(lab):
    start_sink(lab.far)
    sources = [start_source(lab.near, lab.far) for _ in range(2)]
    for source in sources:
        source.ask("fork")
    monitor = lab.sandbox.monitor("--group-by", "comm", "-f", "count,net.tx")
    for source in sources:
        source.ask(MEGA)
    group = by_key(monitor.next()["task"], "comm")["source"]
    assert (group["count"], group["net.tx"]) == (4, pytest.approx(2 * MEGA, abs=4))


def test_users_add_up(lab):
    start_sink(lab.far, uid=NOBODY)
    sources = [start_source(lab.near, lab.far, uid=uid) for uid in (0, NOBODY, NOBODY)]
    monitor = lab.sandbox.monitor("--group-by", "uid", "-f", "net.rx,net.tx")
    for source in sources:
        source.ask(MEGA)
    users = by_key(monitor.next()["task"], "uid")
    assert [users[uid][way] for uid in (0, NOBODY) for way in ("net.rx", "net.tx")] == (
        pytest.approx([0, MEGA, 3 * MEGA, 2 * MEGA], abs=10))


def test_the_parts_add_up_in_each_interval_while_processes_come_and_go(lab):
    start_sink(lab.far)
    monitor = lab.sandbox.monitor("-f", "net.tx:delta", "-T", "system", "-f", ",".join(
        f"traffic.{part}tx:delta" for part in ("", "attributed.", "unattributed.")))
    reports = []
    for _ in range(2):
        with monitor.paused():
            source = start_source(lab.near, lab.far)
            source.ask(MEGA)
        reports += monitor.catch_up()
        source.ask(MEGA)
        source.stop()
    reports += monitor.catch_up() + monitor.catch_up()
    parts = [list(report["system"][0].values()) for report in reports]
    for report, (whole, attributed, unattributed) in zip(reports, parts):
        assert attributed == sum(row["net.tx:delta"] or 0 for row in report["task"])
        assert whole == attributed + unattributed
    # Without BPF it has the headers, and whatever was sent twice.
    most = 4 * MEGA + 4 if lab.sandbox.method == "bpf" else 8 * MEGA
    assert 4 * MEGA <= sum(whole for whole, _, _ in parts) <= most


def test_nothing_is_measured_unless_it_is_named(bpf_lab):
    sandbox, everything = bpf_lab.sandbox, ("-f", "all", "-T", "system", "-f", "all")
    usual = len(program_ids(sandbox.monitor(*everything[2:], "-T", "task").proc))
    assert len(program_ids(sandbox.monitor(*everything, "-f", "traffic.rx").proc)) > usual
    monitor = sandbox.monitor(*everything)
    assert len(program_ids(monitor.proc)) == usual
    assert "net.rx" not in monitor.last["task"][0] and "traffic.rx" not in monitor.last["system"][0]
    for fields in ((), everything):
        page = sandbox.run_drilltop("--format", "prometheus", *fields).stdout
        assert not re.search(rb"_traffic_|drilltop_(task_net|socket)_", page)
    path = sandbox.dir / "usual.dtr"
    sandbox.run_drilltop("record", path, "-n", 1, "-d", 0.05)
    [report] = sandbox.reports("-r", path, *chatter.FIELDS, "-T", "socket")
    assert report["system"][0]["traffic.method"] is None and not report["socket"]
    assert {row["net.rx"] for row in report["task"]} == {None}


def test_talkers_that_are_level_each_have_a_row(lab):
    lab.near.run("sh", "-ec", f"""
        index=$(cat /sys/class/net/near0/ifindex)
        mount -t tmpfs tmpfs /sys/class/net; mkdir -p /sys/class/net/near0/device
        cd /sys/class/net/near0
        echo $index >ifindex; echo {lab.near.mac} >address; echo 1 >speed""")
    start_sink(lab.far)
    sources = [start_source(lab.near, lab.far) for _ in range(2)]
    monitor = lab.sandbox.monitor("-T", "talker", "-f", "tx", "-T", "net", "-f", "util.pct")

    def talkers():
        with monitor.paused():
            for source in sources:
                source.ask(100_000)
        return {row["pid"] for report in monitor.catch_up() for row in report["talker"]
                if row["tx"] > 1000}

    wait_until(talkers, "measuring to begin")
    assert talkers() == {source.pid for source in sources}
    # A sender that pauses keeps its row for some seconds.
    assert set(by_key(monitor.next()["talker"], "pid")) >= {source.pid for source in sources}
    wait_until(lambda: not monitor.next()["talker"], "the rows to go")


def test_what_may_not_be_seen_is_missing_and_unattributed(bpf_lab):
    lab = bpf_lab
    elsewhere = start_sink(lab.far, uid=NOBODY)
    own = start_source(lab.near, lab.far, uid=NOBODY)
    roots = start_source(lab.near, lab.far)
    monitor = lab.sandbox.monitor(*chatter.FIELDS, uid=NOBODY)
    own.ask(MEGA)
    roots.ask(3 * MEGA)
    report = monitor.next()
    assert sent(report, own) == pytest.approx(MEGA, abs=1)
    assert sent(report, roots) is None and sent(report, elsewhere) is None
    # With headers, and whatever was sent twice.
    assert 3 * MEGA < report["system"][0]["traffic.unattributed.tx"] < 6 * MEGA


def test_a_report_and_a_replay_say_what_is_unattributed(lab):
    start_sink(lab.far)
    source = lab.near.python("source", f"""
        link = socket.create_connection(("{lab.far.address}", 8080))
        say("ready")
        while link.send(bytes(1000)):
            time.sleep(0.005)""")
    source.hear()
    path = lab.sandbox.dir / "traffic.dtr"
    lab.sandbox.run_drilltop("record", path, "-n", 2, "-d", 0.2, "-f", "net.tx")
    for how in (["-d", 0.2], ["-r", path]):
        said = lab.sandbox.run_drilltop("-n", 1, "-f", "net.tx:rate", *how).stdout.decode()
        assert re.match(r".*  Unattributed RX/s \d\S*, TX/s \d\S*: ", said)
        assert re.search(rf"(?m)^ *{source.pid} +[1-9]", said)


def test_a_process_that_lived_between_two_samples_is_unattributed(bpf_lab):
    start_sink(bpf_lab.far)
    monitor = bpf_lab.sandbox.monitor(*chatter.FIELDS)
    with monitor.paused():
        source = start_source(bpf_lab.near, bpf_lab.far)
        source.ask(MEGA)
        source.stop()
    for _ in range(4):
        assert monitor.next()["system"][0]["traffic.unattributed.tx"] == MEGA


def assert_rates_reach(lab, server, rate, flags):
    """Where the machine is busy, iperf3 falls behind in one interval and catches up later."""
    while "listening" not in server.hear():
        pass
    client = lab.near.start("iperf3", "--client", lab.far.address, *flags, f"--bitrate={8 * rate}",
                            "--length=1400", "--time=60", "--interval=0")
    monitor = lab.sandbox.monitor("-f", "net.rx:rate,net.tx:rate", delay=0.3)

    def are_near():
        rows = by_key(monitor.next()["task"], "pid")
        rates = [rows[client.pid]["net.tx:rate"], rows[server.pid]["net.rx:rate"]]
        return rates == pytest.approx([rate] * 2, rel=0.05)

    wait_until(are_near, f"{rate} bytes a second")


@pytest.mark.parametrize("protocol", ["tcp", "udp"])
def test_the_bytes_are_those_that_iperf3_sends(lab, protocol):
    """It is held to what iperf3 says, since a loaded machine may not keep up the rate."""
    server = lab.far.start("iperf3", "--server", "--forceflush")
    while "listening" not in server.hear():
        pass
    monitor = lab.sandbox.monitor("-f", "comm,net.rx,net.tx", "-T", "system", "-f", "traffic.tx")
    flags = ["--udp"] * (protocol == "udp")
    with subprocess.Popen(lab.near.command("iperf3", "--client", lab.far.address, "--json", *flags,
                                           "--bitrate=16M", "--length=1400", "--time=1"),
                          stdout=subprocess.PIPE) as client:
        said = json.load(client.stdout)["end"]["sum_sent"]["bytes"]
    reports = monitor.catch_up()
    received = by_key(reports[-1]["task"], "pid")[server.pid]["net.rx"]
    most_sent = max(row["net.tx"] or 0 for report in reports for row in report["task"])
    whole = reports[-1]["system"][0]["traffic.tx"]
    if lab.sandbox.method == "bpf":
        assert said * 0.5 < received < said * 1.05 and whole == pytest.approx(said, rel=0.01)
    else:
        # It has the headers, TCP's acknowledgements and whatever was sent twice.
        assert said * 0.95 < whole < said * 1.9
    if lab.sandbox.method == "clocks" and protocol == "udp":
        assert max(received, most_sent) < 10_000
    else:
        # The rest came in the interval in which it ended.
        assert said * 0.5 < most_sent < said * 1.05
        assert_rates_reach(lab, server, 2_000_000, flags)
