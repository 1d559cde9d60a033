"""Incidents that need a machine to themselves, with the usual thresholds and no privilege."""

import json
import re
import subprocess

import pytest

from guest import Guest
from guest_containers import Container
from sandbox import NOBODY, TIMEOUT
from trees import MIB

# QEMU holds this disk to 100 requests a second.
SLOW_DISK = ["-drive", "driver=null-co,read-zeroes=on,size=64M,if=virtio,throttling.iops-total=100"]
SPIN = "while :; do :; done"


@pytest.fixture(scope="module")
def guest():
    with Guest("6.12", programs=["runc"], disk=64, nics=["virtio_net"], qemu=SLOW_DISK) as guest:
        yield guest


def why(guest, *args, uid=NOBODY):
    answer = json.loads(guest.run_drilltop("why", "--format", "json", *args, uid=uid).stdout)
    return answer["finding"]


def await_finding(guest, kind, words="", **how):
    def look():
        rows = why(guest, "-n", 2, "-d", 0.5, **how)
        print([row["summary"] for row in rows])
        return [row for row in rows if row["kind"] == kind and re.match(words, row["summary"])]

    return guest.wait_until(look, kind)[0]


def sending(guest, rate):
    """One flow into the guest, until the end of a `with` block."""
    sender = subprocess.Popen([*guest.outside_prefix(), "/usr/bin/python3", "-Sc", f"""if True:
        import select, socket, sys
        sender = socket.socket(type=socket.SOCK_DGRAM)
        for _ in range({TIMEOUT} * 50):
            for _ in range({rate} // 50):
                sender.sendto(bytes(64), ("{guest.nics['virtio_net'].address}", 5000))
            if select.select([sys.stdin], [], [], 0.02)[0]:
                break"""], stdin=subprocess.PIPE)
    return sender


def test_an_idle_machine_with_a_trickle_on_one_queue(guest):
    def received():
        return int(guest.read("/sys/class/net/eth0/statistics/rx_packets"))

    before = received()
    with sending(guest, 100):
        assert guest.run_drilltop("why").stdout.startswith(b"Nothing is wrong")
    assert received() > before + 100


def test_a_healthy_busy_machine(guest):
    roomy = {"cpu": {"quota": 300000, "period": 100000}, "memory": {"limit": 64 * MIB}}
    with Container(guest, "busy", f"dd if=/dev/vda of=/dev/null bs=1M count=8; {SPIN}", roomy):
        assert why(guest, uid=0) == []


def test_skew_with_its_irq_and_cpu(guest):
    words = r"eth0/rx(\d) takes \d+% of the packets of 4 queues \(.*\); IRQ (\d+) on CPU (\d), "
    with sending(guest, 5000):
        row = await_finding(guest, "queue-skew", words)
    index, irq, cpu = re.match(words, row["summary"]).groups()
    [line] = re.findall(rf"(?m)^ *{irq}:.*-input\.{index}$", guest.run("cat /proc/interrupts"))
    counts = list(map(int, line.split()[1:1 + guest.cpus]))
    assert row["culprit"] == f"irq.{irq}" and counts.index(max(counts)) == int(cpu)


def test_thrashing(guest):
    # A block device keeps its cache only while it is open.
    command = "exec 3</dev/vda; while :; do dd if=/dev/vda of=/dev/null bs=64k count=384; done"
    with Container(guest, "thrasher", f"exec 2>/dev/null; {command}",
                   {"memory": {"limit": 16 * MIB}}) as thrasher:
        row = await_finding(guest, "memory-thrashing")
    assert row["subject"] == f"container.docker:{thrasher.id[:12]}"
    assert re.search(r"is thrashing at its memory limit of 16.0M: \S+ pages/s", row["summary"])


def test_a_kill_as_it_happens_and_afterwards(guest):
    with Container(guest, "hungry", resources={"memory": {"limit": 24 * MIB}}) as hungry:
        with guest.monitor("-T", "finding", "-F", "kind = oom-kill") as monitor:
            assert monitor.last["finding"] == []
            hungry.run("dd if=/dev/zero of=/dev/null bs=64M count=1 || true")
            monitor.next()
            [row] = monitor.next()["finding"]
        assert (row["subject"], row["severity"], row["summary"]) == (
            "container.hungry", "critical",
            "a process in hungry was killed for want of memory (limit 24.0M)")
        row = await_finding(guest, "oom-kill", uid=0)
        assert (row["subject"], row["severity"], row["since"]) == (
            "container.hungry", "notice", None)


def test_a_saturated_disk_and_who_writes(guest):
    command = "for n in $(seq 12); do dd if=/dev/zero of=/dev/vdb bs=4k oflag=direct & done; wait"
    with Container(guest, "writers", command) as writers:
        row = await_finding(guest, "disk-saturated")
    assert (row["subject"], row["culprit"]) == ("disk.vdb", f"container.docker:{writers.id[:12]}")
    assert re.match(r"vdb is saturated: \d+ requests queued, \d+ ms each; \S+ writes \d+K/s",
                    row["summary"])
