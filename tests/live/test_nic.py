"""The queues of veths in private namespaces, against ethtool and tc."""

import os
import time
from collections import Counter

import pytest

from guest import compiled
from nic_link import FLOWS, PEER, Link, flood
from program import by_key, reports
from sandbox import NOBODY, sandbox_fixture, wait_until  # noqa: F401
from screens import on_sandbox, running

FIGURES = "packets,bytes,drops,backlog"
WATCH = ["-T", "queue", "-f", f"{FIGURES},packets:delta,packets:rate,drops:delta,share.pct,source",
         "-T", "net", "-f", "driver,rx.skew,tx.skew,rx.queues,tx.queues,queues.note"]
SENT = 2 * FLOWS


def rows(report):
    return by_key(report["queue"], "queue")


def net(report, name="eth0"):
    return by_key(report["net"], "name")[name]


def figures(report):
    return {key: {field: row[field] for field in FIGURES.split(",")}
            for key, row in rows(report).items()}


def gains(found, field="packets:delta"):
    """What each queue gained over several reports, if anything."""
    total = Counter()
    for report in found:
        total.update({key: row[field] or 0 for key, row in rows(report).items()})
    return +total


def packets(truth, way=""):
    return +Counter({key: row["packets"] for key, row in truth.items() if way in key})


def snapshot(sandbox, *args, **how):
    [report] = sandbox.reports("-n", 1, "-d", 0.05, *(args or WATCH), **how)
    return report


def assert_no_spike(found):
    """A delta is missing, or is what the counter gained since the report before."""
    for before, after in zip(found, found[1:]):
        for key, row in rows(after).items():
            if row["packets:delta"] is not None:
                assert row["packets:delta"] == row["packets"] - rows(before)[key]["packets"]


class Shim:
    """See nic_shim.c."""

    def __init__(self, sandbox, library):
        self.dir = sandbox.dir
        self.wrapper = ["env", f"LD_PRELOAD={library}", f"NIC_SHIM={self.dir}", "ASAN_OPTIONS="
                        + os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"]

    def log(self):
        return (self.dir / "log").read_text().splitlines()


@pytest.fixture(scope="module")
def library():
    return compiled("nic_shim.c", "-shared", "-fPIC")


@pytest.fixture
def shim(sandbox, library):
    return Shim(sandbox, library)


@pytest.mark.parametrize("uid", [0, NOBODY])
@pytest.mark.parametrize("flows", [FLOWS, 1], ids=["spread", "on one queue"])
def test_traffic(sandbox, flows, uid):
    link = Link(sandbox)
    monitor = sandbox.monitor(*WATCH, uid=uid)
    with monitor.paused():
        link.send(flows, SENT // flows)
        link.receive(flows, SENT // flows)
    found, truth = monitor.catch_up(), link.truth()
    assert len(truth) == 8 and figures(found[-1]) == truth
    [report] = [report for report in found if gains([report])]
    assert gains([report]) == packets(truth)
    for way, source in ("rx", "ethtool"), ("tx", "mq"):
        counts = packets(truth, way)
        assert counts.total() == SENT and (len(counts) == 1) == (flows == 1)
        assert net(report)[f"{way}.skew"] == pytest.approx(4 * max(counts.values()) / SENT, 1e-4)
        assert net(report)[f"{way}.queues"] == 4
        for key in f"eth0/{way}{0}", f"eth0/{way}{3}":
            assert rows(report)[key]["source"] == source
            assert rows(report)[key]["share.pct"] == pytest.approx(100 * counts[key] / SENT, 1e-4)
    assert (net(report)["driver"], net(report)["queues.note"]) == ("veth", None)
    assert "no queue counters" in net(report, "lo")["queues.note"]


def test_drops_and_backlog_under_a_child_with_classes_of_its_own(sandbox):
    link = Link(sandbox)
    # After its burst, it lets one packet through in nine minutes.
    link.run("tc qdisc add dev {} parent 1:3 tbf rate 8bit burst 1200 limit 3000")
    monitor = sandbox.monitor(*WATCH)
    link.send(4 * FLOWS, 1)
    found, truth = monitor.catch_up(), link.truth()
    assert figures(found[-1]) == truth
    assert gains(found, "drops:delta") == {"eth0/tx2": truth["eth0/tx2"]["drops"]}
    assert truth["eth0/tx2"]["backlog"] == 5
    assert packets(truth).total() + truth["eth0/tx2"]["drops"] + 5 == 4 * FLOWS


def test_an_mq_qdisc_comes_and_goes(sandbox):
    link = Link(sandbox, mq=False)
    monitor = sandbox.monitor(*WATCH)
    for command, count in [("add dev {} root mq", 4), ("del dev {} root", None),
                           ("add dev {} root handle 7: mq", 4),
                           ("replace dev {} root handle 8: htb", None)]:
        link.run(f"tc qdisc {command}")
        assert net(monitor.next())["tx.queues"] == count
        assert figures(monitor.last) == link.truth()
    link.run("tc class add dev {} parent 8: classid 8:1 htb rate 1mbit")
    assert net(snapshot(sandbox))["tx.queues"] is None


def test_driver_statistics(sandbox):
    link = Link(sandbox)
    monitor = sandbox.monitor("-T", "nicstat", "-f", "net,name,value,value:delta", uid=NOBODY)
    link.receive()
    found = monitor.catch_up()
    assert {row["name"]: row["value"] for row in found[-1]["nicstat"]} == link.statistics()
    assert sum(row["value:delta"] for report in found for row in report["nicstat"]
               if row["name"].endswith("xdp_packets")) == SENT
    assert by_key(found[-1]["nicstat"], "stat")["eth0/peer_ifindex"]["value:delta"] is None


def test_a_rate_after_idle_samples_is_of_its_own_interval(sandbox, shim):
    link = Link(sandbox, mq=False)
    monitor = sandbox.monitor(*WATCH, wrapper=shim.wrapper)
    for _ in range(20):
        monitor.next()
    assert len(shim.log()) < 10
    link.receive(1, 1)
    [report] = [report for report in monitor.catch_up() if gains([report])]
    [key] = gains([report])
    assert rows(report)[key]["packets:rate"] * report["interval"] > 0.3


def test_the_screen_reads_an_idle_veth_only_for_its_details(sandbox, shim):
    idle, busy = Link(sandbox, "idle", mq=False), Link(sandbox, "busy")
    idle.receive(1, 77)
    command = sandbox.command("-d", 0.05, "-T", "net", wrapper=shim.wrapper)
    with running(command, "idle", size=(120, 80)) as term:
        wait_until(lambda: shim.log().count(f"{busy.name} values") > 30, "some samples")
        assert shim.log().count("idle values") < 10
        term.select("idle")
        term.keys("Enter", "Enter")
        term.see(r"rx_queue_\d_xdp_packets +0 +77\b")
        idle.receive(1, 3)
        term.see(r"rx_queue_\d_xdp_packets +0 +(3|80)\b")


def test_an_ifb_out_of_sight_rests_and_misses_nothing(sandbox, shim):
    for command in "link add rest type ifb", "link set rest up", f"route add {PEER} dev rest":
        sandbox.run("ip", *command.split())
    path, bursts = sandbox.dir / "past.dtr", 3
    with on_sandbox(sandbox, wrapper=shim.wrapper) as term:
        for _ in range(bursts):
            time.sleep(1.5)
            sandbox.run(*flood(PEER, FLOWS, 1))
        time.sleep(0.5)
        term.enter("S", f"\x15{path}")
        term.see("Saved")
    past = reports("-r", path, "-T", "queue", "-f", "packets", "-T", "net", "-f", "rx.packets")
    totals = [net(report, "rest")["rx.packets"] for report in past]
    counts = [rows(report)["rest/rx0"]["packets"] for report in past]
    assert totals[-1] >= bursts * FLOWS
    # The queue is read a moment after its interface.
    assert all(now <= count <= then for now, count, then in zip(totals, counts, totals[1:]))
    assert bursts <= shim.log().count("rest values") < len(past) / 2


def test_a_silent_interface_is_left_alone_until_it_is_in_sight(sandbox, shim):
    sandbox.run("ip", "link", "add", "rest", "type", "ifb")

    def reads():
        return shim.log().count("rest values")

    with on_sandbox(sandbox, wrapper=shim.wrapper) as term:
        time.sleep(2)
        before = reads()
        time.sleep(2)
        # It has a turn every 30 s.
        assert 0 < before <= reads() <= before + 1
        before = reads()
        term.keys("5")
        term.see(lambda screen: "rest" in screen and reads() > before + 5)


def test_without_gro_the_queues_have_no_rate_and_it_says_why(sandbox):
    link = Link(sandbox, mq=False)
    link.run("ethtool -K {} gro off")
    monitor = sandbox.monitor(*WATCH)
    with monitor.paused():
        link.receive()
    found = monitor.catch_up()
    assert [{row["packets:rate"] for row in report["queue"]} for report in found].count({None}) == 1
    assert "GRO" in net(found[-1])["queues.note"]


# A veth lists 7 statistics for a receive queue and 2 for a transmit queue.
@pytest.mark.parametrize("mq", [True, False])
@pytest.mark.parametrize("shapes", [["rx 2 tx 2", "rx 16 tx 9"], ["rx 2 tx 11", "rx 6 tx 1"],
                                    ["rx 2 tx 11", "rx 4 tx 4"]],
                         ids=["fewer and more", "shorter", "as many statistics"])
def test_the_number_of_queues_changes(sandbox, shapes, mq):
    link = Link(sandbox, mq=mq)
    link.receive()
    link.send()
    monitor = sandbox.monitor(*WATCH)
    found = [monitor.last]
    for shape in shapes:
        link.run(f"ethtool -L {{}} {shape}")
        found += monitor.catch_up()
        assert figures(found[-1]) == link.truth()
    assert not gains(found)
    link.receive()
    assert gains(monitor.catch_up()).total() == SENT


def test_the_list_keeps_changing_at_the_same_length(sandbox):
    link = Link(sandbox, mq=False)
    link.receive()
    truth, length = link.truth(), len(link.statistics())
    monitor = sandbox.monitor(*WATCH)
    link.run("for i in $(seq 100); do ethtool -L {} rx 4 tx 4; ethtool -L {} rx 2 tx 11; done")
    assert len(link.statistics()) == length
    found = monitor.catch_up()
    assert not gains(found)
    for report in found:
        assert all(row in (truth[key], dict.fromkeys(row)) for key, row in figures(report).items())


def test_names_that_move_while_the_channels_stay(sandbox, shim):
    link = Link(sandbox)
    link.receive()
    monitor = sandbox.monitor(*WATCH, wrapper=shim.wrapper)
    (shim.dir / "reversed").touch()
    for report in monitor.catch_up():
        assert figures(report) == link.truth()
        assert not gains([report])


def test_names_that_move_while_no_count_falls(sandbox, shim):
    link = Link(sandbox)
    monitor = sandbox.monitor(*WATCH, wrapper=shim.wrapper)
    (shim.dir / "reversed").touch()
    link.receive()
    assert figures(monitor.catch_up()[-1]) == link.truth()


def test_a_kernel_that_writes_past_the_buffer(sandbox, shim):
    link = Link(sandbox, queues=1, room=512)
    link.receive()
    (shim.dir / "old").touch()
    monitor = sandbox.monitor(*WATCH, wrapper=shim.wrapper)
    with monitor.paused():
        link.run("ethtool -L {} rx 512")
    assert figures(monitor.next()) == link.truth()
    assert "eth0 overrun" in shim.log()


def test_a_slow_driver_is_left_alone_for_a_while(sandbox, shim):
    link = Link(sandbox)
    (shim.dir / "slow").touch()
    monitor = sandbox.monitor(*WATCH, wrapper=shim.wrapper)
    found = [monitor.last]

    def until(condition):
        start = len(found)
        while not any(map(condition, found[start:])):
            assert len(found) < start + 1000
            found.extend(monitor.catch_up())
        return next(filter(condition, found[start:]))

    resting = until(lambda report: rows(report)["eth0/rx0"]["packets"] is None)
    assert "slow" in net(resting)["queues.note"]
    assert rows(resting)["eth0/rx0"]["packets:rate"] is None
    assert rows(resting)["eth0/tx0"]["packets:rate"] == 0
    link.receive()
    link.send()
    found += monitor.catch_up()
    awake = until(lambda report: rows(report)["eth0/rx0"]["packets:rate"] == 0)
    assert figures(awake) == link.truth()
    (shim.dir / "slow").unlink()
    until(lambda report: net(report)["queues.note"] is None)
    assert_no_spike(found)
    assert sum(count for key, count in gains(found).items() if "tx" in key) == SENT
    assert len(shim.log()) < len(found)


def follow(monitor, found, condition):
    """Adds reports to `found` until one meets the condition, and returns that."""
    def arrived():
        found.extend(monitor.catch_up())
        return condition(found[-1]) and found[-1]

    return wait_until(arrived, "a report")


def test_a_driver_that_hangs(sandbox, shim):
    link = Link(sandbox)
    monitor = sandbox.monitor(*WATCH, "-T", "nicstat", "-f", "value", wrapper=shim.wrapper)
    found = [monitor.last]
    (shim.dir / "hang").touch()
    follow(monitor, found, lambda report: "hangs" in (net(report)["queues.note"] or ""))
    link.receive()
    link.send()
    link.rename("eth1")
    Link(sandbox, "gone").run("ip link delete {}")
    meanwhile = monitor.catch_up() + [monitor.next() for _ in range(5)]
    for report in meanwhile:
        assert len(report["queue"]) == 8 and report["nicstat"]
        assert {row[field] for row in report["queue"] for field in row
                if field not in ("queue", "source")} == {None}
        assert {row["value"] for row in report["nicstat"]} == {None}
    assert net(meanwhile[-1], "eth1")["driver"] == "veth"
    (shim.dir / "hang").unlink()
    found += meanwhile
    back = follow(monitor, found, lambda report: rows(report).get("eth1/rx0", {}).get(
        "packets:rate") == 0)
    assert figures(back) == link.truth() and not gains(found)
    link.receive()
    follow(monitor, found, lambda report: gains(found).total() == SENT)


def test_a_driver_that_takes_several_intervals_gives_totals_and_no_false_rate(sandbox, shim):
    link = Link(sandbox, mq=False)
    (shim.dir / "late").touch()
    monitor = sandbox.monitor(*WATCH, wrapper=shim.wrapper)
    link.receive()
    found, truth = [], link.truth()
    follow(monitor, found, lambda report: figures(report) == truth)
    assert_no_spike(found)


@pytest.mark.parametrize("trouble", ["hang", "late"])
def test_one_driver_in_trouble_leaves_the_others_their_rates(sandbox, shim, trouble):
    before, _, after = (Link(sandbox, name) for name in ("before", "bad", "after"))
    for name in "before.ok", "after.ok", trouble:
        (shim.dir / name).touch()
    monitor = sandbox.monitor(*WATCH, wrapper=shim.wrapper)
    follow(monitor, [], lambda report: rows(report).get("after/rx0", {}).get("packets:rate") == 0)
    before.receive()
    after.receive()
    found = monitor.catch_up()
    assert gains(found) == packets(before.truth() | after.truth())
    (shim.dir / trouble).unlink()


def test_a_late_driver_has_rates(sandbox, shim):
    link = Link(sandbox, mq=False)
    link.receive()
    (shim.dir / "late").touch()
    monitor = sandbox.monitor(*WATCH, delay=0.6, wrapper=shim.wrapper)
    found = [monitor.last]
    while not any(row["packets:rate"] == 0 for row in found[-1]["queue"]):
        assert len(found) < 80
        found.append(monitor.next())
    assert figures(found[-1]) == link.truth()


def test_a_speed_that_hangs(sandbox, shim):
    speed = Link(sandbox, mq=False).pass_for_hardware(100)
    monitor = sandbox.monitor("-T", "net", "-f", "speed,rx.bytes:rate", wrapper=shim.wrapper)
    assert net(monitor.last)["speed"] == 10**8
    (shim.dir / "hang").touch()
    speed.write_text("1000\n")
    follow(monitor, [], lambda report: net(report)["speed"] is None)
    assert net(monitor.next()) == {"name": "eth0", "speed": None, "rx.bytes:rate": 0}
    (shim.dir / "hang").unlink()
    follow(monitor, [], lambda report: net(report)["speed"] == 10**9)


def test_the_screen_opens_and_quits_while_a_driver_hangs(sandbox, shim):
    Link(sandbox).pass_for_hardware(100)
    (shim.dir / "hang").touch()
    with on_sandbox(sandbox, "-T", "net", "-f", "name,queues.note",
                    wrapper=[*shim.wrapper, "LSAN_OPTIONS=detect_leaks=0"]) as term:
        term.see("eth0 .* no answer in time")
    assert not (shim.dir / "log").exists()


def test_exact_reads_even_a_slow_driver_every_time(sandbox, shim):
    Link(sandbox)
    (shim.dir / "slow").touch()
    found = sandbox.reports("-n", 8, "-d", 0.05, "--exact", *WATCH, wrapper=shim.wrapper)
    assert [rows(report)["eth0/rx0"]["packets:rate"] for report in found] == [0] * 8


def test_two_interfaces_swap_names(sandbox):
    first, second = Link(sandbox, "eth0", mq=False), Link(sandbox, "eth1", queues=2, mq=False)
    first.receive()
    monitor = sandbox.monitor(*WATCH)
    with monitor.paused():
        first.rename("spare")
        second.rename("eth0")
        first.rename("eth1")
        second.receive(each=1)
    found = monitor.catch_up()
    assert figures(found[-1]) == first.truth() | second.truth()
    assert gains(found) == packets(second.truth())


@pytest.mark.parametrize("old, new", [(3, 1), (1, 3)])
def test_an_interface_is_removed_and_made_again(sandbox, old, new):
    link = Link(sandbox)
    link.receive(each=old)
    link.send(each=old)
    monitor = sandbox.monitor(*WATCH)
    with monitor.paused():
        link.run("ip link delete {}")
        link = Link(sandbox)
        link.receive(each=new)
        link.send(each=new)
    found = monitor.catch_up()
    assert figures(found[-1]) == link.truth()
    assert not gains(found)
    link.run("ip link delete {}")
    assert monitor.next()["queue"] == []


def test_interfaces_come_and_go_during_samples(sandbox):
    link = Link(sandbox)
    link.receive()
    monitor = sandbox.monitor(*WATCH, "-T", "nicstat")
    link.run("""for i in $(seq 15); do
        ip link add name one mtu 1200 numrxqueues 8 type veth peer name two mtu 1200
        ip link set one name three; ip link delete two; done""")
    truth = link.truth()
    for report in monitor.catch_up():
        assert all(figures(report)[key] == row for key, row in truth.items() if "tx" in key)
        assert set(truth) <= set(rows(report)) and not gains([report])


def test_a_tap_has_fewer_queues_than_classes(sandbox):
    if not (sandbox.root / "dev/net/tun").exists():
        pytest.skip("there is no /dev/net/tun")
    sandbox.run("sh", "-ec", "ip tuntap add tap0 mode tap multi_queue; "
                "ip link set tap0 mtu 1200 up; tc qdisc replace dev tap0 root mq")
    assert sandbox.run("tc", "class", "show", "dev", "tap0").count("class mq") == 256
    used = sandbox.run("ls", "/sys/class/net/tap0/queues").count("tx-")
    assert len(snapshot(sandbox)["queue"]) == used < 256


def test_sysfs_of_another_namespace_with_a_namesake(sandbox):
    # Inside `unshare --net`, sysfs still shows this eth0, with the same index and 4 queues.
    link = Link(sandbox)
    index = link.run("cat /sys/class/net/{}/ifindex").strip()
    script = (f"ip link add name eth0 index {index} numtxqueues 8 type veth peer name far "
              'index 99; ethtool -L eth0 tx 6; tc qdisc add dev eth0 root mq; '
              'ip link set eth0 mtu 1200 up; exec "$@"')
    report = snapshot(sandbox, wrapper=["unshare", "--net", "sh", "-ec", script, "sh"])
    assert net(report)["tx.queues"] == 6


def test_nothing_of_this_namespace_leaks_into_a_sysroot(sandbox):
    Link(sandbox).receive()
    report = snapshot(sandbox, "--sysroot", "/", *WATCH, "-T", "nicstat")
    assert (report["queue"], report["nicstat"], net(report)["driver"]) == ([], [], None)
    assert "mounted host" in net(report)["queues.note"]


@pytest.mark.parametrize("uid", [0, NOBODY])
def test_a_capture_gives_the_same_rows(sandbox, uid):
    link = Link(sandbox)
    link.run("tc qdisc add dev {} parent 1:3 tbf rate 8bit burst 1200 limit 3000")
    link.receive()
    link.send()
    args = ["-T", "queue", "-f", "all", "-T", "nicstat", "-f", "all", *WATCH[4:],
            "-T", "cpu", "-f", "softnet.processed"]
    live = snapshot(sandbox, *args)
    sandbox.run_drilltop("capture", sandbox.dir / "tree", uid=uid)
    [kept] = reports("--sysroot", sandbox.dir / "tree", "-n", 1, "-d", 0.05, *args)
    assert figures(kept) == link.truth()
    for table, key in ("queue", "queue"), ("nicstat", "stat"), ("net", "name"):
        assert by_key(kept[table], key) == by_key(live[table], key)
    assert sum(row["softnet.processed"] for row in kept["cpu"]) >= SENT
    assert (sandbox.dir / "tree/ethtool/eth0/statistics").read_text() == link.run("ethtool -S {}")


@pytest.mark.parametrize("mounted", [False, True])
def test_softnet_counts_what_arrives(sandbox, mounted):
    link = Link(sandbox)
    monitor = sandbox.monitor("-T", "cpu", "-f", "softnet.processed:delta",
                              *["--sysroot", sandbox.root] * mounted, namespaces=[] if mounted
                              else ["pid", "mount", "net"])
    link.receive()
    assert sum(row["softnet.processed:delta"] for report in monitor.catch_up()
               for row in report["cpu"]) >= SENT


@pytest.mark.parametrize("table, fields, asks", [
    ("net", "rx.bytes", False), ("task", "pid", False), ("net", "rx.skew", True)])
def test_nothing_is_asked_of_the_drivers_unless_it_is_wanted(sandbox, table, fields, asks):
    trace = sandbox.dir / "trace"
    snapshot(sandbox, "-T", table, "-f", fields, wrapper=[
        "env", "ASAN_OPTIONS=detect_leaks=0", "strace", "-fo", trace, "-e", "ioctl,socket"])
    assert [word in trace.read_text() for word in ("SIOCETHTOOL", "AF_NETLINK")] == [asks] * 2
