"""The interfaces of other network namespaces: the table `link`, and the findings about them."""

import json

from incidents import usual_thresholds_fixture  # noqa: F401
from net_troubles import ONLY_THESE, check_said, play, recorded
from program import by_key, reports
from sandbox import NOBODY, sandbox_fixture, wait_until  # noqa: F401
from socket_lab import lab_fixture  # noqa: F401
from stalls import Recorder

FAR = r"in the network namespace of \S+ \(\d+\)"


def links(lab, **how):
    [report] = lab.sandbox.reports("-n", 1, "-d", 0.05, "-T", "link", "-f", "all", **how)
    return by_key(report["link"], "name")


def send(side, address, count):
    side.run("/usr/bin/python3", "-Sc", "import socket; s = socket.socket(type=socket.SOCK_DGRAM)\n"
             f"for _ in range({count}): s.sendto(bytes(1000), ('{address}', 9))")


def break_links(side, peer):
    """A tunnel has no route to its far end, and a shaper passes next to nothing."""
    side.run("sh", "-ec", f"""tc qdisc add dev {side.link} root tbf rate 8kbit burst 2k limit 2k
        ip link add lost type vxlan id 1 remote 203.0.113.1 dstport 4789
        ip address add 198.51.100.1/24 dev lost; ip link set lost arp off up""")
    for address in peer.address, "198.51.100.2":
        play(side, "flood", "datagrams", address, 9, 2, 10)


def test_it_agrees_with_ip_and_tc(lab):
    lab.far.run("sh", "-ec", """tc qdisc add dev far0 root tbf rate 8bit burst 2k limit 1
        ip link add veth1 type veth peer name eth1; ip link add br0 type bridge
        ip link set veth1 master br0 up""")
    send(lab.near, lab.far.address, 3)
    send(lab.far, lab.near.address, 7)
    rows = links(lab)
    [shown] = json.loads(lab.far.run("ip", "-j", "-s", "link", "show", "far0"))
    [qdisc] = json.loads(lab.far.run("tc", "-j", "-s", "qdisc", "show", "dev", "far0"))
    assert rows["far0"]["qdisc.drops"] == qdisc["drops"] >= 7
    assert rows["far0"]["rx.bytes"] == shown["stats64"]["rx"]["bytes"] > 3000
    assert rows["far0"]["link"] == f"far0@{lab.far.id}"
    assert {name: [row[field] for field in ("kind", "state", "upper", "addressed", "speed")]
            for name, row in rows.items()} == {
        "far0": ["virtual", "up", "", 1, None], "veth1": ["relay", "no-carrier", "br0", 0, None],
        "eth1": ["virtual", "off", "", 0, None], "br0": ["stacked", "off", "", 0, None]}
    assert rows["eth1"]["qdisc.drops"] is None
    seen_by_all = links(lab, uid=NOBODY)["far0"]
    assert seen_by_all["rx.bytes"] == rows["far0"]["rx.bytes"]
    assert seen_by_all["state"] is None and seen_by_all["qdisc.drops"] is None


def test_errors_and_drops_live_recorded_and_captured(lab):
    break_links(lab.far, lab.near)
    errors = rf"critical: lost {FAR} has \S+ errors/s on sending .*"
    expected = {"link-errors": errors,
                "packet-drops": rf"critical: far0 {FAR} drops \S+ packets/s in its qdisc .*"}
    look = ("why", "-n", 2, "-d", 0.5, *ONLY_THESE)
    [report] = lab.sandbox.reports(*look)
    check_said(report["finding"], expected)
    check_said(recorded(lab.sandbox, *ONLY_THESE), expected)
    [report] = lab.sandbox.reports(*look, uid=NOBODY)
    check_said(report["finding"], {"link-errors": errors})
    said = " ".join(lab.sandbox.run_drilltop(*look, uid=NOBODY).stdout.decode().split())
    assert "links of other network namespaces that are seen only in part: 2" in said
    lab.sandbox.run_drilltop("capture", lab.sandbox.dir / "tree")
    [report] = reports("--sysroot", lab.sandbox.dir / "tree", "-n", 1, "-T", "link", "-f", "all")
    row = by_key(report["link"], "name")["lost"]
    assert row["tx.errors"] > 0 and row["state"] is None


def test_a_lost_carrier_explains_only_its_own_namespace(lab):
    near, far = lab.add_link()
    send(far, near.address, 1)
    near.run("ip", "link", "set", near.link, "down")
    wait_until(lambda: links(lab)[far.link]["state"] == "no-carrier", "the carrier to go")
    lab.far.filter("input", "tcp dport 80 drop")
    for side, address in (lab.near, lab.far.address), (far, near.address):
        side.python("client", f"""
            attempts = [socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
                        for _ in range(20)]
            for attempt in attempts: attempt.connect_ex(("{address}", 80))
            say("ready")
            hold()""").hear()
    [report] = lab.sandbox.reports("why", "--threshold", "all=off,link-down=on,connect-failing=on")
    causes = {address: row["cause"] for row in report["finding"]
              for address in (lab.far.address, near.address) if f"{address}:80" in row["summary"]}
    assert causes == {lab.far.address: None, near.address: f"link-down/{far.link}@{far.id}"}


def test_which_links_are_in_use(lab):
    """A stopped guest's tap is not, whatever its name. Those on a lost link are listed under it."""
    lab.near.run("sh", "-ec", f"""ip link add up0 type veth peer name veth9; ip link set veth9 up
        ip link set up0 up; ip address add 203.0.113.1/24 dev up0
        ip link add eth0.100 link up0 netns {lab.far.pid} type macvlan mode bridge
        ip link add veth0 type veth peer name veth1 netns {lab.far.pid}; ip link set veth0 up""")
    lab.far.run("sh", "-ec", """ip tuntap add vm0 mode tap; n=0
        for link in eth0.100 veth1 vm0; do
            ip link set $link up; ip address add 198.18.$((n += 1)).1/24 dev $link
        done""")
    wait_until(lambda: all(links(lab)[name]["tx.packets"] for name in ("eth0.100", "veth1")),
               "their first packets")
    send(lab.near, "203.0.113.2", 1)
    assert links(lab)["vm0"]["kind"] == "relay"
    lab.near.run("sh", "-ec", "ip link set veth0 down; ip link set veth9 down")
    wait_until(lambda: links(lab)["eth0.100"]["state"] == "no-carrier", "the carrier to go")
    [report] = lab.sandbox.reports("why", "-n", 2, "-d", 0.3, *ONLY_THESE)
    assert {row["finding"]: row["cause"] for row in report["finding"]} == {
        "link-down/up0": None, f"link-down/eth0.100@{lab.far.id}": "link-down/up0",
        f"link-down/veth1@{lab.far.id}": None}


def test_a_recording_has_each_outage_of_an_idle_namespace(lab):
    """The far end's state follows in the same sample, long before its turn."""
    fields = ("-T", "net", "-f", "state", "-T", "link", "-f", "state")

    def await_near(state):
        recorder.wait_for(lambda seen: seen[-1]["link"] and by_key(
            seen[-1]["net"], "name")["near0"]["state"] == state, *fields)
        return recorder.reports(*fields)[-1]["link"][0]["state"]

    with Recorder(lab.sandbox) as recorder:
        assert await_near("up") == "up"
        for _ in range(2):
            lab.near.run("ip", "link", "set", "near0", "down")
            assert await_near("off") == "no-carrier"
            lab.near.run("ip", "link", "set", "near0", "up")
            lab.far.wait_up()
            assert await_near("up") == "up"


def test_a_name_that_passes_to_another_link_gives_no_rate(lab):
    lab.far.run("sh", "-ec", """ip link add eth1 type veth peer name spare
        ip link add lost type vxlan id 1 remote 203.0.113.1 dstport 4789
        ip address add 198.51.100.1/24 dev lost; ip link set lost arp off up""")
    send(lab.far, "198.51.100.2", 50)
    lab.far.run("ip", "link", "set", "lost", "down")
    monitor = lab.sandbox.monitor("-T", "link", "-f", "name,state,tx.errors,tx.errors:delta",
                                  delay=0.5)
    lab.far.run("sh", "-ec", "printf 'link set %s name %s\\n' eth1 old lost eth1 | ip -batch -")
    row = wait_until(lambda: (row := by_key(monitor.next()["link"], "name").get("eth1"))
                     and row["tx.errors"] >= 50 and row, "the new name")
    assert row["tx.errors:delta"] is None
