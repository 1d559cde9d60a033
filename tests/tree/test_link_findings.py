"""The state of links, and link-down, link-errors and link-saturated."""

import random

import pytest

from cgtrees import HOST_NET, V2, network
from incidents import listed, totals, usual_thresholds_fixture, why  # noqa: F401
from nic_trees import counted, root_qdisc
from program import by_key, reports, run
from trees import Link, history, interface, link_state, netdev, routes, series, tables, uptime

USED = dict(rx_packets=900, tx_packets=900)


def found(directory, make, count=4, *args):
    rows = listed(directory, [make(n) for n in range(1, count + 1)], *args)[-1]
    return {key: (row["severity"], row["summary"]) for key, row in rows.items()}


def card(state="up", losses=1, marks=("device",), name="eth0", counters=USED):
    return netdev({name: counters}) | interface(name, 2, *marks) | link_state(name, state, losses)


def under(upper, state, *ports, bonded=False, upper_state="up"):
    """eth0 and so on, below a bond, a bridge or a VLAN. A port is its state and the bond's view."""
    files = interface(upper, 9, "lower_eth0") | link_state(upper, upper_state) | routes(upper)
    for n, (own, verdict) in enumerate([state, *ports]):
        files |= interface(f"eth{n}", 2 + n, "device", f"upper_{upper}")
        files |= link_state(f"eth{n}", own)
        if bonded:
            files |= {f"sys/class/net/eth{n}/master": Link(f"../../../virtual/net/{upper}"),
                      f"sys/class/net/eth{n}/bonding_slave/mii_status": f"{verdict}\n"}
    names = [upper, *(f"eth{n}" for n in range(len(ports) + 1))]
    return files | netdev({name: {} if bonded else USED for name in names})


UP, DOWN = ("up", "up"), ("down", "down")


@pytest.mark.parametrize("operstate, flags, state", [
    ("up", "0x1003", "up"), ("unknown", "0x9", "up"), ("down", "0x1003", "no-carrier"),
    ("lowerlayerdown", "0x1003", "no-carrier"), ("down", "0x1002", "off"),
    ("dormant", "0x1003", "dormant"), ("sideways", "0x1003", None), ("down", "", None),
    ("down", "0x1z", None)])
def test_states(tmp_path, operstate, flags, state):
    files = card(operstate, 7) | {"sys/class/net/eth0/flags": f"{flags}\n"}
    row = tables(tmp_path, "net", "state,down,carrier.losses", files, files)[0]["eth0"]
    assert (row["state"], row["down"], row["carrier.losses"]) == (
        (state, int(state != "up"), 7) if state else (None, None, None))


def test_which_interfaces_have_an_address(tmp_path):
    chance = random.Random(20)
    names = [f"eth{n}" for n in range(40)]
    routed, worldwide, local = (set(chance.sample(names, 10)) for _ in range(3))
    lines = [f"{chance.getrandbits(128):032x} 02 40 {scope} 80 {name:>8}\n"
             for scope, some in [("00", worldwide), ("20", local)] for name in sorted(some)]
    lines += ["\n", "junk\n", "0 0 0 00 0\n"]
    chance.shuffle(lines)
    files = netdev(dict.fromkeys(names, {})) | routes(*routed)
    files["proc/net/if_inet6"] = "".join(lines)
    for name in names:
        files |= link_state(name)
    [rows] = tables(tmp_path, "net", "addressed", files, files)
    assert {name: rows[name]["addressed"] for name in names} == {
        name: int(name in routed | worldwide) for name in names}


def test_among_too_many_routes_an_address_is_unknown(tmp_path):
    files = card() | routes(*["eth1"] * 5000, "eth0")
    assert history(tmp_path, "net", "eth0", "addressed", files, files) == [None]


@pytest.mark.parametrize("files, expected", [
    (card("down") | routes("eth0"),
     {"link-down/eth0": ("warning", "eth0 has lost its carrier, and still has an address")}),
    (card("down", marks=()) | routes("eth0"),
     {"link-down/eth0": ("warning", "eth0 has lost its carrier, and still has an address")}),
    (under("eth0.7", DOWN, upper_state="lowerlayerdown"),
     {"link-down/eth0": ("warning", "eth0 has lost its carrier, which cuts off eth0.7")}),
    (under("br0", DOWN, UP),
     {"link-down/eth0": ("notice", "eth0 has lost its carrier, under br0")}),
    (under("bond0", UP, DOWN, bonded=True), {"link-down/bond0": (
        "warning", "bond0 has lost its port eth1 (no-carrier), and has 1 of 2 left")}),
    (under("bond0", UP, UP, ("up", "down"), bonded=True), {"link-down/bond0": (
        "warning", "bond0 has lost its port eth2 (failed), and has 2 of 3 left")}),
    (under("bond0", DOWN, DOWN, bonded=True, upper_state="down"), {"link-down/bond0": (
        "critical", "bond0 has lost its port eth0 (no-carrier), and has 0 of 2 left")}),
    (card(losses=40), {"link-down/eth0": (
        "notice", "eth0 has lost its carrier 40 times in the 16m43s since boot")}),
], ids=["addressed", "in a container", "vlan", "bridge", "bond", "arp", "whole bond", "earlier"])
def test_a_link_is_down(tmp_path, files, expected):
    assert found(tmp_path, lambda n: files) == expected


@pytest.mark.parametrize("make", [
    lambda n: card() | routes("eth0"),
    lambda n: card("down"),
    lambda n: card("down", counters={}) | routes("eth0"),
    lambda n: card("off") | routes("eth0"),
    lambda n: card("down", 30 + n, ("bridge",), "docker0") | routes("docker0"),
    lambda n: card("down", 3 * n, (), "veth1a2b") | routes("veth1a2b"),
    lambda n: card("down", 3 * n, ("tun_flags",), "vm7") | routes("vm7"),
    lambda n: under("bond0", UP, UP, bonded=True),
    lambda n: under("bond0", DOWN, DOWN, bonded=True, upper_state="off"),
    lambda n: card(losses=40) | uptime(41 * 3600 + n),
], ids=["up", "unplugged long ago", "never used", "switched off", "idle bridge", "veth", "tap",
        "bond", "bond switched off", "seldom"])
def test_a_link_is_well(tmp_path, make):
    assert found(tmp_path, make) == {}


def test_sending_into_a_dead_link_is_one_critical_incident(tmp_path):
    def make(n):
        return routes("eth0") | card("down", counters=USED | dict(tx_errors=5 * n, tx_drops=50 * n))

    rows = listed(tmp_path, [make(n) for n in range(4)])[-1]
    assert {key: row["cause"] for key, row in rows.items()} == {
        "link-down/eth0": None, "link-errors/eth0": "link-down/eth0",
        "packet-drops/eth0": "link-down/eth0"}
    assert rows["link-down/eth0"]["severity"] == "critical"


def test_an_address_that_went_with_the_carrier(tmp_path):
    assert found(tmp_path, lambda n: card("down", 2) if n > 1 else card() | routes("eth0")) == {
        "link-down/eth0": ("notice", "eth0 has lost its carrier")}


@pytest.mark.parametrize("within, flaps", [(300, True), (3, False)])
def test_flapping(tmp_path, within, flaps):
    samples = [card(losses=count) for count in totals([1, 0, 1, 0, 1, 0])]
    seen = listed(tmp_path, samples, "--threshold", f"link-down.within={within}")
    assert [bool(rows) for rows in seen] == [False] * 4 + [flaps] * 2
    assert [row["summary"] for row in seen[-1].values()] == [
        "eth0 is flapping: it has lost its carrier 3 times within 6.0s"] * flaps


def test_a_capture_keeps_the_state_of_links(tmp_path):
    _, tree = series(tmp_path, under("bond0", UP, ("up", "down"), bonded=True))
    run("capture", "--sysroot", tree, tmp_path / "copy")
    first, second = (reports("--sysroot", each, "--sysroot", each, "-T", "net", "-f",
                             "state,down,carrier.losses,bonded,addressed,upper")[0]["net"]
                     for each in (tree, tmp_path / "copy"))
    assert first == second and by_key(second, "name")["eth1"]["upper"] == "bond0"
    assert [row["kind"] for row in why("--sysroot", tmp_path / "copy")["finding"]] == ["link-down"]


def test_an_older_capture_does_not_show_the_state(tmp_path):
    files = netdev({"eth0": USED}) | interface("eth0", 2, "device")
    assert "link-down" in [row["kind"] for row in why(*series(tmp_path, files, files))["unseen"]]


def moving(n, speed=None, **rates):
    counters = {name: rate * n for name, rate in rates.items()}
    return card(counters=counters) | interface("eth0", 2, "device", speed=speed)


@pytest.mark.parametrize("rates, expected", [
    (dict(rx_packets=10000, rx_errors=9), None),
    (dict(rx_packets=990, rx_errors=10, rx_frame=9), (
        "warning", "eth0 has 10 errors/s on receiving (1.0% of its packets), "
        "mostly bad checksums, lengths or framing")),
    (dict(rx_packets=990, rx_frame=10), (
        "warning", "eth0 has 10 errors/s on receiving (1.0% of its packets), "
        "mostly bad checksums, lengths or framing")),
    (dict(rx_packets=80, rx_errors=20, rx_fifo=20),
     ("critical", "eth0 has 20 errors/s on receiving (20% of its packets), mostly overruns")),
    (dict(tx_packets=980, tx_errors=20, tx_carrier=2),
     ("warning", "eth0 has 20 errors/s on sending (2.0% of its packets)")),
])
def test_errors(tmp_path, rates, expected):
    assert found(tmp_path, lambda n: moving(n, **rates)).get("link-errors/eth0") == expected


def test_old_errors_are_no_incident(tmp_path):
    assert found(tmp_path, lambda n: card(counters=dict(rx_packets=n, rx_errors=9999))) == {}


def test_a_bonds_errors_are_its_ports(tmp_path):
    def make(n):
        bad = dict(rx_packets=90 * n, rx_errors=10 * n)
        return under("bond0", UP, UP, bonded=True) | netdev({"bond0": bad, "eth0": {}, "eth1": bad})

    assert list(found(tmp_path, make)) == ["link-errors/eth1"]


MEGABIT = 125000


@pytest.mark.parametrize("make, summary", [
    (lambda n: moving(n, 1000, tx_bytes=950 * MEGABIT),
     "eth0 is saturated: it sends 113M/s, 95% of its 1 Gbit/s"),
    (lambda n: moving(n, 100, rx_bytes=102 * MEGABIT),
     "eth0 is saturated: it receives 12.2M/s, 100% of its 100 Mbit/s"),
    (lambda n: moving(n, 1000, tx_bytes=890 * MEGABIT, rx_bytes=890 * MEGABIT), None),
    (lambda n: moving(n, 1000, tx_bytes=3000 * MEGABIT), None),
    (lambda n: moving(n, -1, tx_bytes=950 * MEGABIT), None),
    (lambda n: moving(n, 1000, tx_bytes=950 * MEGABIT) | {"sys/class/net/eth0/device": None}, None),
    (lambda n: moving(n, 1000, tx_bytes=950 * MEGABIT) | {"ethtool/eth0/driver": "driver: e1000\n"},
     None),
], ids=["sending", "receiving", "busy both ways", "beyond", "no speed", "virtual", "emulated"])
def test_saturation(tmp_path, make, summary):
    assert found(tmp_path, make) == (
        {"link-saturated/eth0": ("warning", summary)} if summary else {})


@pytest.mark.parametrize("sent, named", [(700, True), (1400, False), (50, False), (5000, False)])
def test_the_container_that_talks_most(tmp_path, sent, named):
    def make(n):
        return (moving(n, 1000, tx_bytes=950 * MEGABIT) | V2.host()
                | {"proc/1/ns/net": Link(f"net:[{HOST_NET}]")}
                | V2.docker("backup", 700) | network(700, 7, eth0=(0, sent * MEGABIT * n))
                | V2.docker("web", 800) | network(800, 8, eth0=(900 * MEGABIT * n, MEGABIT * n)))

    row = listed(tmp_path, [make(n) for n in range(1, 5)])[-1]["link-saturated/eth0"]
    assert row["culprit"] == ("container.backup" if named else None)
    assert row["summary"].endswith("; backup sends 83.4M/s" if named else "Gbit/s")


@pytest.mark.parametrize("megabits, cause", [(950, "link-saturated/eth0"), (100, None)])
@pytest.mark.parametrize("drops", [root_qdisc, lambda n: counted(bw_out_allowance_exceeded=n)])
def test_drops_follow_from_saturation(tmp_path, megabits, cause, drops):
    rows = listed(tmp_path, [
        drops(50 * n) | moving(n, 1000, tx_bytes=megabits * MEGABIT, tx_packets=950)
        for n in range(4)])[-1]
    assert rows["packet-drops/eth0"]["cause"] == cause
    if cause and drops is root_qdisc:
        assert rows[cause]["severity"] == "critical"


@pytest.mark.parametrize("drops, severity, share", [(10, "notice", "1.0"), (330, "warning", "25")])
def test_drops_by_a_filter(tmp_path, drops, severity, share):
    assert found(tmp_path, lambda n: moving(n, rx_packets=990) | root_qdisc(0, filtered=drops * n)
                 ) == {"packet-drops/eth0": (severity, f"eth0 drops {drops} packets/s in its tc "
                                             f"filters (at least {share}% of its packets)")}
