"""An interface's queues for the trees of trees.py, as ethtool, tc and sysfs give them."""

from nic_drivers import ethtool
from trees import interface, interrupts, netdev, stat


def counted(rx=(), tx=(), driver="igb", name="eth0", **more):
    """The packets of each queue, which have 100 bytes."""
    return ethtool({f"{way}_queue_{n}_{field}": packets * size
                    for way, counts in (("rx", rx), ("tx", tx)) for n, packets in enumerate(counts)
                    for field, size in (("packets", 1), ("bytes", 100))} | more, driver, name)


def qstats(**values):
    return {"netdev/eth0/qstats": "".join(f"{name}: {n}\n" for name, n in values.items())}


def classes(*queues, leaf=""):
    """Each queue is (packets, bytes, drops)."""
    return {"tc/eth0/classes": "".join(
        f"class mq 1:{n + 1:x} root {leaf}\n Sent {size} bytes {packets} pkt (dropped {drops}, "
        f"overlimits 0 requeues 0) \n backlog {'300b 2p' if packets else '0b 0p'} requeues 0\n"
        for n, (packets, size, drops) in enumerate(queues))}


def root_qdisc(drops, kind="tbf", handle="8001:", filtered=77):
    """With a child and an ingress qdisc, whose counts are not to be added."""
    return {"tc/eth0/qdiscs": "".join(
        f"qdisc {heading}\n Sent 500 bytes 5 pkt (dropped {lost}, overlimits 0 requeues 0)\n"
        f" backlog 300b {waiting}p requeues 0\n" for heading, lost, waiting in [
            (f"{kind} {handle} root refcnt 2", drops, 2), ("pfifo 10: parent 8001:1", drops, 1),
            ("ingress ffff: parent ffff:fff1", filtered, 0)])}


def in_use(**counts):
    return {f"sys/class/net/eth0/queues/{way}-{n}/file": "" for way, count in counts.items()
            for n in range(count)}


def card(n, queues=4, hot=2, dropping=None):
    """eth0 has an interrupt for each queue, and one queue receives nearly all. eth1 has none."""
    lines = ["NIC statistics:", f"link_flaps: {7}"]
    for way in "rx", "tx":
        for queue in range(queues):
            pace = 9000 if (way, queue) == ("rx", hot) else 10 + queue % 3
            lines += [f"{way}_queue_{queue}_packets: {pace * n}",
                      f"{way}_queue_{queue}_bytes: {pace * n * 1000}"]
        lines += [f"rx_queue_{queue}_drops: {50 * n * (queue == dropping)}"
                  for queue in range(queues) if way == "rx"]
    return {
        **stat({cpu: dict(idle=100 * n) for cpu in range(4)}),
        **netdev({"eth0": dict(rx_bytes=9000000 * n), "eth1": dict(rx_bytes=n)}),
        **interface("eth0", 2, "device"), **interface("eth1", 3, "device"),
        "ethtool/eth0/statistics": "\n     ".join(lines) + "\n",
        "ethtool/eth0/driver": "driver: igb\n",
        "ethtool/eth1/driver": "driver: e1000\n",
        "ethtool/eth1/statistics": "rx_packets: 1\n",
        **interrupts(range(4), {40 + queue: (*(n * (cpu == 3 - queue % 4) for cpu in range(4)),
                                             f"PCI-MSI {queue}-edge      eth0-TxRx-{queue}")
                                for queue in range(queues)}),
        **{f"proc/irq/{40 + queue}/smp_affinity_list": f"{3 - queue % 4}\n"
           for queue in range(queues)},
    }
