"""Links that go down and fill up, between private namespaces."""

import pytest

from incidents import usual_thresholds_fixture  # noqa: F401
from net_troubles import play, recorded
from program import by_key
from sandbox import NOBODY, sandbox_fixture, wait_until  # noqa: F401
from socket_lab import lab_fixture  # noqa: F401


def watch(lab, *args):
    return lab.sandbox.monitor("-T", "finding", "-f", "all", "--threshold", "hold=0.3", *args,
                               uid=NOBODY, delay=0.1)


def of_links(report):
    return {row["finding"]: row for row in report["finding"] if row["subject"].startswith("net.")}


def await_finding(monitor, key, words=""):
    return wait_until(lambda: (row := of_links(monitor.next()).get(key))
                      and words in row["summary"] and row, key)


def set_far(side, state):
    side.run("ip", "link", "set", side.link, state)


def send_one(lab):
    lab.near.run("/usr/bin/python3", "-Sc", "import socket; socket.socket(type=socket.SOCK_DGRAM)"
                 f".sendto(b'x', ('{lab.far.address}', 9))")


def test_a_lost_carrier_and_then_flapping(lab):
    send_one(lab)
    monitor = watch(lab, "-T", "net", "-f", "state,carrier.losses")
    assert by_key(monitor.last["net"], "name")["near0"]["state"] == "up"
    set_far(lab.far, "down")
    row = await_finding(monitor, "link-down/near0")
    assert row["summary"] == "near0 has lost its carrier, and still has an address"
    [report] = lab.sandbox.reports("why", "-n", 1, "-d", 0.6, uid=NOBODY)
    assert of_links(report)["link-down/near0"]["onset"] == "earlier"
    assert "link-down/near0" in by_key(recorded(lab.sandbox), "finding")
    for state in "up", "down", "up", "down":
        set_far(lab.far, state)
    await_finding(monitor, "link-down/near0", "is flapping: it has lost its carrier 3 times")
    assert by_key(monitor.last["net"], "name")["near0"]["carrier.losses"] == int(
        lab.near.run("cat", "/sys/class/net/near0/carrier_down_count"))


def test_containers_come_and_go_on_a_bridge(lab):
    monitor = watch(lab, "-T", "net", "-f", "state,upper")

    def await_bridge(state):
        def reached():
            seen = monitor.catch_up()
            assert not any(map(of_links, seen))
            return by_key(seen[-1]["net"], "name").get("docker0", {}).get("state") == state

        wait_until(reached, f"the bridge to be {state}")

    lab.near.run("sh", "-ec", """ip link add docker0 type bridge; ip link set docker0 up
        ip address add 198.51.100.1/24 dev docker0""")
    for n in range(2):
        lab.near.run("sh", "-ec", f"""ip link add veth{n} type veth peer name eth0 netns \
            {lab.far.pid}; ip link set veth{n} master docker0 up""")
        lab.far.run("ip", "link", "set", "eth0", "up")
        await_bridge("up")
        assert by_key(monitor.next()["net"], "name")[f"veth{n}"]["upper"] == "docker0"
        lab.far.run("ip", "link", "delete", "eth0")
        await_bridge("no-carrier")
    for _ in range(4):
        await_bridge("no-carrier")


@pytest.mark.parametrize("megabits, full", [(2, True), (1000, False)])
def test_a_full_link_and_its_top_talker(lab, megabits, full):
    """A shaper holds the veth to 2 Mbit/s, and a mock of sysfs gives it a speed."""
    lab.near.run("sh", "-ec", f"""
        tc qdisc add dev near0 root tbf rate 2mbit burst 3k limit 1m
        index=$(cat /sys/class/net/near0/ifindex)
        mount -t tmpfs tmpfs /sys/class/net; mkdir -p /sys/class/net/near0/device
        cd /sys/class/net/near0
        echo $index >ifindex; echo {lab.near.mac} >address; echo {megabits} >speed""")
    lab.far.python("sink", """
        listener = socket.create_server(("", 80))
        say("ready")
        connection = listener.accept()[0]
        while connection.recv(1 << 16): pass""").hear()
    sender = lab.near.python("backup", f"""
        connection = socket.create_connection(("{lab.far.address}", 80))
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 16384)
        for _ in range(4000): connection.sendall(bytes(4000))""")
    monitor = lab.sandbox.monitor("-T", "finding", "-f", "all", "--threshold",
                                  "hold=0.3,link-saturated=50", delay=0.4)
    if not full:
        assert not of_links(monitor.next()) and not of_links(monitor.next())
        return
    row = await_finding(monitor, "link-saturated/near0", f"of its 2 Mbit/s; backup ({sender.pid})")
    assert row["culprit"] == f"task.{sender.pid}"
    replayed = by_key(recorded(lab.sandbox, "--threshold", "link-saturated=50"), "finding")
    assert f"; backup ({sender.pid})" in replayed["link-saturated/near0"]["summary"]


def test_errors_and_drops_are_in_a_recording(lab):
    """A tunnel has no route to its far end, and a shaper passes next to nothing."""
    lab.near.run("sh", "-ec", """tc qdisc add dev near0 root tbf rate 8kbit burst 2k limit 2k
        ip link add lost type vxlan id 1 remote 203.0.113.1 dstport 4789
        ip address add 198.51.100.1/24 dev lost; ip link set lost arp off up""")
    for address in lab.far.address, "198.51.100.2":
        play(lab.near, "flood", "datagrams", address, 9, 2, 10)
    found = recorded(lab.sandbox, "--threshold", "all=off,link-errors=on,packet-drops=on")
    assert {row["finding"] for row in found} == {"link-errors/lost", "packet-drops/near0"}
