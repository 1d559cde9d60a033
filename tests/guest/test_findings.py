"""Incidents that need a machine to themselves, with the usual thresholds and no privilege."""

import json
import re
import subprocess

import pytest

from guest import Guest
from guest_containers import Container
from incidents import check_drops, drop_fields, dropping
from nic_link import flood, parse_statistics
from sandbox import NOBODY, TIMEOUT
from trees import MIB

# QEMU holds vdb to 100 requests a second, and vdc to 5.
SLOW_DISKS = [word for rate in (100, 5) for word in (
    "-drive", f"driver=null-co,read-zeroes=on,size=64M,if=virtio,throttling.iops-total={rate}")]
SPIN = "while :; do :; done"


@pytest.fixture(scope="module")
def guest():
    with Guest("6.12", programs=["runc", "ethtool"], disk=64, nics=["virtio_net", "vmxnet3"],
               qemu=SLOW_DISKS) as guest:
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
        assert guest.run_drilltop("why").stdout.startswith(b"No findings")
    assert received() > before + 100


def test_a_healthy_busy_machine(guest):
    # The guest charges a container for any time that the host held its CPU back, all at once.
    roomy = {"cpu": {"quota": 6000000, "period": 100000}, "memory": {"limit": 64 * MIB}}
    with Container(guest, "busy", f"dd if=/dev/vda of=/dev/null bs=1M count=8; {SPIN}", roomy):
        assert {row["kind"] for row in why(guest, uid=0)} <= {"cpu-runaway"}


def test_skew_with_its_irq_and_cpu(guest):
    words = r"eth0/rx(\d) takes \d+% of the packets of 4 queues \(.*\); IRQ (\d+) on CPU (\d), "
    with sending(guest, 5000):
        row = await_finding(guest, "queue-skew", words)
    index, irq, cpu = re.match(words, row["summary"]).groups()
    [line] = re.findall(rf"(?m)^ *{irq}:.*-input\.{index}$", guest.run("cat /proc/interrupts"))
    counts = list(map(int, line.split()[1:1 + guest.cpus]))
    assert row["culprit"] == f"irq.{irq}" and counts.index(max(counts)) == int(cpu)


def overrun(guest, nic, subject, counts, *args):
    """Sends bursts of one flow until the subject is named. Gives the reports, and what `counts`
    gained meanwhile."""
    seen = []

    def found():
        guest.outside(*flood(nic.address, 1, 900))
        seen.extend(monitor.catch_up())
        return sum(subject in dropping([report]) for report in seen) >= 3

    def settled():
        now = counts()
        seen.extend(monitor.catch_up())
        return now == counts() and now

    before = counts()
    # On a busy host, an emulated driver could pass for a slow one, and be read less often.
    with guest.monitor("--exact", "--threshold", "hold=0", "-T", "finding", "-f", "all", *args,
                       uid=NOBODY) as monitor:
        guest.wait_until(found, f"drops at {subject}")
        after = guest.wait_until(settled, "the last packets")
    return seen, [now - then for now, then in zip(after, before)]


def test_drops_in_a_card_whose_ring_is_full(guest):
    nic = guest.nics["vmxnet3"]

    def counts():
        # QEMU's card delivers to its first queue alone.
        listed = parse_statistics(guest.run(f"ethtool -S {nic.name}"))
        return [sum(value for name, value in listed if re.fullmatch(names, name))
                for names in ("pkts rx OOB|drv dropped rx total", ".cast pkts rx")]

    guest.run(f"ethtool -G {nic.name} rx 128")
    subject = f"queue.{nic.name}/rx0"
    seen, gained = overrun(guest, nic, subject, counts, *drop_fields("queue", "drops", "packets"))
    check_drops(seen, subject, "drops", "packets", gained, f"{nic.name}/rx0 drops {{}} packets/s "
                "in the card or its driver (at least {}% of its packets)")
    assert dropping(seen) == {subject}


def test_drops_from_the_backlog_of_a_cpu(guest):
    name = guest.nics["virtio_net"].name
    counters = "softnet.dropped", "softnet.processed"

    def counts():
        processed, dropped = guest.run("sed -n 3p /proc/net/softnet_stat").split()[:2]
        return [int(dropped, 16), int(processed, 16), *map(int, guest.run(
            f"cd /sys/class/net/{name}/statistics; cat rx_dropped rx_packets").split())]

    def steer(mask, room):
        guest.run(f"echo {room} >/proc/sys/net/core/netdev_max_backlog; "
                  f"for q in /sys/class/net/{name}/queues/rx-*; do echo {mask} >$q/rps_cpus; done")

    steer(1 << 2, 4)
    try:
        seen, gained = overrun(guest, guest.nics["virtio_net"], "cpu.2", counts,
                               *drop_fields("cpu", *counters),
                               *drop_fields("net", "rx.drops", "rx.packets"))
    finally:
        steer(0, 1000)
    check_drops(seen, "cpu.2", *counters, gained[:2],
                "CPU 2 drops {} packets/s from its full backlog ({}% of its packets)")
    # The interface counts the same packets as received, and as dropped.
    assert gained[2:] == [gained[0], gained[0] + gained[1]]
    check_drops(seen, f"net.{name}", "rx.drops", "rx.packets", gained[2:],
                f"{name} drops {{}} packets/s on receiving (at least {{}}% of its packets)")
    assert dropping(seen) == {"cpu.2", f"net.{name}"}


def test_thrashing(guest):
    # A block device keeps its cache only while it is open.
    command = "exec 3</dev/vda; while :; do dd if=/dev/vda of=/dev/null bs=64k count=384; done"
    with Container(guest, "thrasher", f"exec 2>/dev/null; {command}",
                   {"memory": {"limit": 16 * MIB}}) as thrasher:
        row = await_finding(guest, "memory-thrashing")
    assert row["subject"] == f"container.docker:{thrasher.id[:12]}"
    assert re.search(r"is thrashing at its memory limit of 16.0M: \S+ pages/s", row["summary"])


def test_a_container_that_fails_at_each_start_is_named_without_bpf(guest):
    """Whether a sample lists a run, and under which name, is left to chance."""
    command = "[ ! -e /tmp/broken ] || exit 3; exec sleep 100000"
    with Container(guest, "flaky", command) as flaky:
        with guest.monitor("--no-bpf", "-T", "finding", "-F", "kind = crash-loop",
                           delay=0.5) as monitor:
            def is_named():
                return any(re.search(rf"\b(flaky|docker:{flaky.id[:12]})\b", row["summary"])
                           for row in monitor.next()["finding"])

            assert not is_named()
            guest.run("touch /tmp/broken")
            with flaky.restart_always():
                guest.wait_until(is_named, "the container's name")
            assert not re.search("runc[:_]", str(monitor.last["finding"]))


def test_a_kill_as_it_happens_and_afterwards(guest):
    with Container(guest, "hungry", resources={"memory": {"limit": 24 * MIB}}) as hungry:
        with guest.monitor("-T", "finding", "-F", "kind = oom-kill") as monitor:
            assert monitor.last["finding"] == []
            hungry.run("dd if=/dev/zero of=/dev/null bs=64M count=1 || true")
            monitor.next()
            [row] = monitor.next()["finding"]
        assert (row["subject"], row["severity"]) == ("container.hungry", "critical")
        assert re.match(r"dd \(\d+\) in hungry was killed for want of memory \(limit 24.0M\)",
                        row["summary"])
        [row] = why(guest, "-n", 1, "--readers=-log", "-F", "kind = oom-kill", uid=0)
        assert (row["subject"], row["severity"], row["since"]) == (
            "container.hungry", "notice", None)


def test_a_kill_under_a_parents_limit_in_a_cgroup_that_is_gone(guest):
    """drilltop is stopped for the whole life of both cgroups, and has only the counters."""
    answer = guest.run(f"""
        cd /sys/fs/cgroup; echo +memory >cgroup.subtree_control
        drilltop --readers=-log -T finding -F 'kind = oom-kill' -d 0.2 --format json >/tmp/kills &
        watcher=$!
        until [ -s /tmp/kills ]; do sleep 0.1; done; kill -STOP $watcher
        mkdir -p brief/inner; echo {24 * MIB} >brief/memory.max
        drilltop get cgroup./brief/inner.mem.limit
        sh -c 'echo $$ >brief/inner/cgroup.procs; dd if=/dev/zero of=/dev/null bs=64M count=1' || :
        until rmdir brief/inner brief; do sleep 0.1; done; kill -CONT $watcher
        until grep -q 'a process in / was killed' /tmp/kills; do sleep 0.1; done; kill $watcher
        """)
    assert int(answer) == 24 * MIB


def test_a_saturated_disk_and_who_writes(guest):
    command = "for n in $(seq 12); do dd if=/dev/zero of=/dev/vdb bs=4k oflag=direct & done; wait"
    with Container(guest, "writers", command) as writers:
        row = await_finding(guest, "disk-saturated")
        patient = why(guest, "-n", 2, "-d", 0.5, "--threshold", "disk-saturated.await=1m")
    assert "disk-saturated" not in [other["kind"] for other in patient]
    assert (row["subject"], row["culprit"]) == ("disk.vdb", f"container.docker:{writers.id[:12]}")
    assert re.match(r"vdb is saturated: \d+ requests queued, \d+ ms each; \S+ writes [\d.]+K/s",
                    row["summary"])


def spinning(guest, name, count, **resources):
    return Container(guest, name, f"for n in $(seq {count}); do ({SPIN}) & done; wait", resources)


def test_saturated_cpus(guest):
    with spinning(guest, "crowd", 22):
        row = await_finding(guest, "cpu-saturated", "the CPUs")
    assert row["severity"] == "critical"
    assert re.match(r"the CPUs are saturated: 2\d threads want 4 CPUs; sh \(2\d processes\) uses",
                    row["summary"])


def test_a_saturated_cpuset(guest):
    with spinning(guest, "penned", 6, cpu={"cpus": "1"}) as penned:
        row = await_finding(guest, "cpu-saturated", "the cpuset")
    assert row["subject"] == f"container.docker:{penned.id[:12]}"
    assert re.search(r"is saturated: \d threads want 1 CPU; sh \(6 processes\)", row["summary"])


def test_a_thread_that_spins(guest):
    with spinning(guest, "looping", 1):
        [row] = guest.wait_until(lambda: why(guest, "-F", "kind = cpu-runaway"), "cpu-runaway")
    assert (row["severity"], row["onset"]) == ("notice", "earlier")
    assert re.match(r"sh \(\d+\) keeps a CPU to itself: \d+%, mostly in its own", row["summary"])


def test_a_slow_disk_with_one_reader(guest):
    command = "dd if=/dev/vdc of=/dev/null bs=4k iflag=direct"
    with Container(guest, "reader", command):
        row = await_finding(guest, "disk-saturated", "vdc")
    assert re.match(r"vdc is slow: a request takes \d+ ms, with only [01]\.\d queued",
                    row["summary"])


@pytest.mark.parametrize("limit, held", [(20, True), (10000, False)])
def test_an_io_limit(guest, limit, held):
    """The disk itself gives 100 requests a second."""
    major, minor = map(int, guest.read("/sys/block/vdb/dev").split(b":"))
    throttle = {"throttleReadIOPSDevice": [{"major": major, "minor": minor, "rate": limit}]}
    with Container(guest, f"limited{limit}", "dd if=/dev/vdb of=/dev/null bs=4k iflag=direct",
                   {"blockIO": throttle}):
        if held:
            row = await_finding(guest, "disk-saturated", r"\S+ is held", uid=0)
            assert row["summary"] == "limited20 is held to its I/O limit: 20 reads/s"
        else:
            assert "I/O limit" not in str(why(guest, "-n", 2, "-d", 0.5))


def test_writers_held_for_writeback(guest):
    guest.run(f"echo {4 * MIB} >/proc/sys/vm/dirty_bytes")
    try:
        with Container(guest, "copier", "while :; do dd if=/dev/zero of=/dev/vdc bs=64k; done"):
            row = guest.wait_until(lambda: why(
                guest, "-n", 2, "-F", "'writers are held'", "--threshold",
                "disk-saturated=9999,disk-saturated.slow=1m", uid=0), "held writers")[0]
    finally:
        guest.run("echo 20 >/proc/sys/vm/dirty_ratio")
    assert re.match(r"writers are held until vdc catches up: [\d.]+M waits to be written",
                    row["summary"])
