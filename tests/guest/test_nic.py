"""Two real drivers with their interrupts, on a kernel without qstats and on one with them."""

import re
from collections import Counter

import pytest

from guest import KERNELS, Guest
from nic_link import flood, parse_classes, parse_statistics
from program import by_key, reports
from sandbox import NOBODY

FLOWS = 64


@pytest.fixture(scope="module", params=KERNELS)
def guest(request):
    with Guest(request.param, programs=["ethtool", "tc", "ip"], nics=["virtio_net", "vmxnet3"],
               modules=["bonding", "ipip", "sch_tbf", "sch_ingress", "cls_matchall", "act_gact"]
               ) as guest:
        # Its refusals of the datagrams would be traffic of an uncertain amount.
        guest.run("echo 0 >/proc/sys/net/ipv4/icmp_msgs_burst; "
                  "echo 0 >/proc/sys/net/ipv4/icmp_msgs_per_sec")
        yield guest


def queues(report, name):
    return {f"{row['dir']}{row['index']}": row for row in report["queue"] if row["net"] == name}


def snapshot(guest, name, **how):
    [report] = guest.reports("-n", 1, "-d", 0.05, "-T", "queue", "-f", "all", **how)
    return queues(report, name)


def total(guest, name, way, field="packets"):
    return int(guest.read(f"/sys/class/net/{name}/statistics/{way}_{field}"))


def exchange(guest, nic):
    """Sends FLOWS datagrams in, and a ping and its answer from each CPU."""
    expected = total(guest, nic.name, "rx") + FLOWS + guest.cpus
    guest.outside(*flood(nic.address, FLOWS, 1))
    guest.run(f"for n in $(seq 0 {guest.cpus - 1}); do taskset -c $n ping -qc1 {nic.peer}; done")
    guest.wait_until(lambda: total(guest, nic.name, "rx") >= expected, "the packets")


def interrupts(guest):
    return {name: irq for irq, name in
            re.findall(r"^ *(\d+):.* (\S+)$", guest.read("/proc/interrupts").decode(), re.M)}


def test_virtio(guest):
    nic = guest.nics["virtio_net"]
    before = snapshot(guest, nic.name)
    # On a busy host, an emulated driver could pass for a slow one.
    with guest.monitor("--exact", "-T", "queue", "-f", "net,dir,index,packets:delta",
                       uid=NOBODY) as monitor:
        exchange(guest, nic)
        found = monitor.catch_up()
    rows = snapshot(guest, nic.name, uid=NOBODY)
    assert set(rows) == {f"{way}{n}" for way in ("rx", "tx") for n in range(4)}
    for key, row in rows.items():
        assert sum(queues(report, nic.name)[key]["packets:delta"] for report in found) == (
            row["packets"] - before[key]["packets"])
    assert sum(rows[f"rx{n}"]["packets"] > before[f"rx{n}"]["packets"] for n in range(4)) > 1
    for way in "rx", "tx":
        for field in "packets", "bytes":
            assert sum(rows[f"{way}{n}"][field] for n in range(4)) == total(
                guest, nic.name, way, field)
    for key, row in parse_classes(guest.run(f"tc -s class show dev {nic.name}")).items():
        assert [rows[key][field] for field in ("packets", "drops", "backlog")] == [
            row[field] for field in ("packets", "drops", "backlog")]
    listed = dict(parse_statistics(guest.run(f"ethtool -S {nic.name}")))
    sources = rows["rx2"]["source"], rows["tx2"]["source"]
    if guest.kernel == "6.1":
        assert sources == ("ethtool", "ethtool+mq")
        assert all(row["packets"] == listed[f"{key[:2]}_queue_{key[2]}_packets"]
                   for key, row in rows.items())
    else:
        assert sources == ("qstats+ethtool", "qstats+mq")
        assert (rows["rx2"]["drops"], rows["tx2"]["stops"]) == (listed["rx2_drops"], 0)


def test_vmxnet3(guest):
    nic = guest.nics["vmxnet3"]
    exchange(guest, nic)
    rows, expected = snapshot(guest, nic.name, uid=NOBODY), Counter()
    for name, value in parse_statistics(guest.run(f"ethtool -S {nic.name}")):
        if name.endswith("Queue#"):
            key = f"{name[:2].lower()}{value}"
        elif match := re.match(r".cast (pkts|bytes)", name):
            expected[key, match[1].replace("pkts", "packets")] += value
    assert {(key, field): row[field] for key, row in rows.items()
            for field in ("packets", "bytes")} == expected
    assert sum(rows[f"rx{n}"]["packets"] for n in range(4)) >= FLOWS
    irqs = interrupts(guest)
    assert {key: row["irq"] for key, row in rows.items()} == {
        key: irqs[f"{nic.name}-rxtx-{key[2]}"] for key in rows}


def test_from_a_queue_to_its_interrupt_and_its_cpus(guest):
    name = guest.nics["virtio_net"].name
    device = guest.run(f"basename $(readlink /sys/class/net/{name}/device)").strip()
    irqs = interrupts(guest)
    with guest.monitor("-T", "queue", "-f", "all", "-T", "irq", "-f", "affinity") as monitor:
        guest.write(f"/proc/irq/{irqs[f'{device}-input.1']}/smp_affinity_list", "0,2-3")
        report = monitor.next()
    rows = queues(report, name)
    assert {key: row["irq"] for key, row in rows.items()} == {
        f"{way}{n}": irqs[f"{device}-{word}.{n}"]
        for way, word in (("rx", "input"), ("tx", "output")) for n in range(4)}
    assert rows["rx1"]["cpus"] == "0,2-3"
    for row in report["queue"]:
        assert row["cpus"] == by_key(report["irq"], "irq")[row["irq"]]["affinity"]


def test_a_capture_gives_the_same_rows(guest, tmp_path):
    exchange(guest, guest.nics["virtio_net"])
    [live] = guest.reports("-n", 1, "-d", 0.05, "-T", "queue", "-f", "all")
    guest.run_drilltop("capture", "/tmp/tree", uid=NOBODY)
    tree = guest.copy_out("/tmp/tree", tmp_path)
    [kept] = reports("--sysroot", tree, "--sysroot", tree, "-T", "queue", "-f", "all")
    assert len(kept["queue"]) == 16
    assert by_key(kept["queue"], "queue") == by_key(live["queue"], "queue")


def test_fewer_queues_and_a_link_that_goes_down(guest):
    nic = guest.nics["virtio_net"]
    exchange(guest, nic)
    fields = "net,dir,index,irq,packets:delta,bytes:delta"
    with guest.monitor("-T", "queue", "-f", fields) as monitor:
        before = queues(monitor.last, nic.name)
        for command, count in [("ethtool -L {} combined 2", 4), ("ethtool -L {} combined 4", 8),
                               ("ip link set {} down", 8), ("ip link set {} up", 8)]:
            guest.run(command.format(nic.name))
            for report in monitor.catch_up():
                for key, row in queues(report, nic.name).items():
                    assert not row["packets:delta"] and not row["bytes:delta"]
                    # A sample that the change falls into may not know it.
                    assert row["irq"] in (before[key]["irq"], None)
            settled = queues(monitor.next(), nic.name)
            assert len(settled) == count
            assert all(row["irq"] == before[key]["irq"] for key, row in settled.items())
    guest.run(f"arp -i {nic.name} -s {nic.peer} {nic.peer_mac}")


def test_interrupts_keep_the_old_name_after_a_rename(guest):
    if guest.kernel == "6.1":
        # It renames only an interface that is down, and the driver then asks for them anew.
        script = "ip link set {0} down; ip link set {0} name {1}; ip link set {1} up"
    else:
        script = "ip link set {0} name {1}"
    name = guest.nics["vmxnet3"].name
    guest.run(script.format(name, "wan"))
    rows, irqs = snapshot(guest, "wan"), interrupts(guest)
    guest.run(script.format("wan", name))
    prefix = "wan" if guest.kernel == "6.1" else name
    assert [rows[f"rx{n}"]["irq"] for n in range(4)] == [
        irqs[f"{prefix}-rxtx-{n}"] for n in range(4)]


def test_softnet_with_a_cpu_offline(guest):
    guest.run("echo 0 >/sys/devices/system/cpu/cpu1/online")
    [report] = guest.reports("-n", 1, "-d", 0.05, "-T", "cpu", "-f", "softnet.processed")
    lines = [line.split() for line in guest.run("cat /proc/net/softnet_stat").splitlines()]
    guest.run("echo 1 >/sys/devices/system/cpu/cpu1/online")
    assert {row["cpu"]: row["softnet.processed"] for row in report["cpu"]} == {
        cpu: int(line[0], 16) for cpu, line in zip((0, 2, 3), lines, strict=True)}


def await_why(guest, key, words="", cause=None):
    """What `why` says without privilege of an incident that is under way."""
    def found():
        [report] = guest.reports("why", "-n", 1, "-d", 0.6, "--threshold",
                                 "link-saturated=50,packet-drops=1", uid=NOBODY)
        row = by_key(report["finding"], "finding").get(key)
        return row and words in row["summary"] and row["cause"] == cause and row

    return guest.wait_until(found, key)


def test_a_full_link_with_its_drops_under_it(guest):
    """A shaper holds the card to the speed that it is given. Each ping is 41 packets."""
    nic = guest.nics["virtio_net"]
    guest.run(f"""ethtool -s {nic.name} speed 1 duplex full
        tc qdisc replace dev {nic.name} root tbf rate 1mbit burst 4k limit 100k""")
    with guest.start(f"ping -q -s 60000 -i 0.02 -w 100 {nic.peer}"):
        row = await_why(guest, f"packet-drops/{nic.name}", cause=f"link-saturated/{nic.name}")
    guest.run(f"tc qdisc delete dev {nic.name} root")
    assert "in its qdisc" in row["summary"]


def test_drops_by_a_filter(guest):
    nic = guest.nics["virtio_net"]
    guest.run(f"""tc qdisc add dev {nic.name} clsact
        tc filter add dev {nic.name} ingress matchall action drop""")
    guest.outside(*flood(nic.address, FLOWS, 1))

    def dropped():
        [report] = guest.reports("-n", 1, "-d", 0.05, "-T", "net", "-f", "filter.drops", uid=NOBODY)
        return by_key(report["net"], "name")[nic.name]["filter.drops"]

    guest.wait_until(lambda: dropped() == FLOWS, "the drops")
    guest.run(f"tc qdisc delete dev {nic.name} clsact")
    assert dropped() is None


def test_a_cable_is_pulled(guest):
    nic = guest.nics["virtio_net"]
    exchange(guest, nic)
    guest.set_link(nic, False)
    row = await_why(guest, f"link-down/{nic.name}")
    guest.set_link(nic, True)
    assert row["summary"] == f"{nic.name} has lost its carrier, and still has an address"


def test_a_tunnel_without_a_route(guest):
    guest.run("""ip link add far type ipip remote 203.0.113.1; ip link set far up
        ip address add 198.51.100.1/24 dev far""")
    with guest.start("ping -q -i 0.05 -w 100 198.51.100.2"):
        row = await_why(guest, "link-errors/far")
    guest.run("ip link delete far")
    assert row["summary"].endswith("of its packets), mostly for want of a carrier or a route")


def test_a_bond_loses_its_ports(guest):
    """This comes last, since it takes the cards for itself."""
    first, second = guest.nics.values()
    guest.run("ip link add both type bond mode active-backup miimon 100")
    with guest.monitor("-T", "net", "-f", "kind,upper") as monitor:
        assert by_key(monitor.next()["net"], "name")["both"]["kind"] == "virtual"
        guest.run(f"""for port in {first.name} {second.name}; do
                ip link set $port down; ip link set $port master both
            done
            ip link set both up""")
        # The kernel's notice has its kind read again, long before its turn.
        monitor.catch_up()
        assert by_key(monitor.next()["net"], "name")["both"]["kind"] == "stacked"
    guest.set_link(first, False)
    row = await_why(guest, "link-down/both", f"{first.name} (no-carrier), and has 1 of 2 left")
    assert (row["severity"], row["culprit"]) == ("warning", f"net.{first.name}")
    guest.set_link(second, False)
    assert await_why(guest, "link-down/both", "has 0 of 2 left")["severity"] == "critical"
