"""Each rule at the edges of its thresholds."""

import pytest

from cgtrees import LAYOUTS, V2, id_of
from incidents import (disk, listed, throttling, totals, usual_thresholds_fixture,  # noqa: F401
                       working)
from nic_trees import classes, counted, root_qdisc
from trees import MIB, MS, interface, interrupts, netdev, process, stat
from uring_trees import captured_threads, fdinfo, holder, moved, polled


def summaries(directory, make, *args):
    """By subject, after three like intervals."""
    rows = listed(directory, [make(n) for n in range(1, 5)], *args)[-1]
    return {row["subject"]: row["summary"] for row in rows.values()}


def test_throttling(tmp_path):
    assert listed(tmp_path, throttling([24] * 3)) == [{}] * 3
    assert listed(tmp_path, throttling([25]))[0].popitem()[1]["severity"] == "warning"
    [row] = listed(tmp_path, throttling([94] * 3))[-1].values()
    assert row.pop("finding") == f"cpu-throttled/{id_of('checkout')[:12]}"
    assert row == {
        "kind": "cpu-throttled", "severity": "critical", "state": "ongoing", "rank": 1,
        "subject": "container.checkout", "culprit": None, "since": "2026-01-01T00:16:40.000Z",
        "until": None, "duration": 3 * 10**9, "figure": "cpu.throttled.pct", "value": 94,
        "onset": "earlier", "cause": None,
        "advice": "Raise its CPU quota. If it uses well under the quota, give it fewer threads.",
        "summary": "checkout is throttled in 94% of periods (limit 0.5 CPU)"}


@pytest.mark.parametrize("pages, usage, limit, found", [
    (250, 80, 100, True), (249, 100, 100, False), (9000, 79, 100, False), (9000, 100, None, False)])
def test_thrashing(tmp_path, pages, usage, limit, found):
    def make(n):
        figures = dict(refault_file=pages * n, usage=usage * MIB, inactive=70 * MIB,
                       psi_memory=300 * MS * n)
        return (V2.host() | V2.cgroup("/system.slice", **figures)
                | V2.cgroup("/system.slice/db.service", limit=limit and limit * MIB, **figures))

    assert summaries(tmp_path, make) == ({
        "cgroup.[/system.slice/db.service]": "db.service is thrashing at its memory limit of 100M: "
        "250 pages/s read again, stalled 30% of the time"} if found else {})


@pytest.mark.parametrize("layout", LAYOUTS[:2], ids=str)
def test_kills_are_told_once_where_they_happened(tmp_path, layout):
    found = listed(tmp_path, [
        layout.host() | layout.cgroup("/a", kills=kills * (layout == V2))
        | layout.cgroup("/a/b", kills=kills, limit=24 * MIB) for kills in (0, 0, 1, 1, 3)])
    assert [[row["summary"] for row in rows.values()] for rows in found] == [
        [], *[["a process in b was killed for want of memory (limit 24.0M)"]] * 2,
        ["3 processes in b were killed for want of memory (limit 24.0M)"]]


@pytest.mark.parametrize("limited, lag, named", [
    ("/a/b", 1, True), ("/a", 1, True), ("/a/b", 4, False), ("/other", 1, False)])
def test_a_kill_that_is_counted_after_the_limit_was_hit(tmp_path, limited, lag, named):
    def make(n):
        files = V2.host()
        for path in "/a", "/a/b", "/other":
            files |= V2.cgroup(path, kills=int(n > lag and path != "/other"),
                               ooms=int(n > 0 and limited.startswith(path)),
                               limit=24 * MIB if path == limited else None)
        return files

    [row] = listed(tmp_path, map(make, range(lag + 2)))[-1].values()
    assert row["summary"] == ("a process in b was killed for want of memory"
                              + " (limit 24.0M)" * named)


@pytest.mark.parametrize("kills, stalls", [((0, 0, 1, 2), (0, 0, 0, 0)), ((0, 0, 1), (0, 0, 5))],
                         ids=["a second kill", "the host is short"])
def test_an_earlier_hit_of_the_limit_does_not_explain_every_kill(tmp_path, kills, stalls):
    [row] = listed(tmp_path, [
        V2.host() | V2.cgroup("/a", kills=kills[n], ooms=min(n, 1), limit=24 * MIB)
        | {"proc/vmstat": f"allocstall_normal {stalls[n]}\n"} for n in range(len(kills))
    ])[-1].values()
    assert row["summary"].endswith("killed for want of memory")


def test_a_parent_that_learns_of_a_kill_a_sample_later(tmp_path):
    found = listed(tmp_path, [V2.host() | V2.cgroup("/a", kills=up) | V2.cgroup("/a/b", kills=own)
                              for up, own in ((0, 0), (0, 1), (1, 1), (1, 1), (2, 1))])
    assert [set(rows) for rows in found[2:]] == [{"oom-kill/a/b"}, {"oom-kill/a/b", "oom-kill/a"}]


def test_kills_from_before_the_first_sample(tmp_path):
    before, after = listed(tmp_path, [
        V2.host() | V2.cgroup("/slice", kills=9 + kills)
        | V2.cgroup("/slice/web", kills=kills, limit=24 * MIB) for kills in (2, 2, 3)])
    [row] = before.values()
    assert (row["subject"], row["severity"], row["since"], row["value"]) == (
        "cgroup./slice/web", "notice", None, 2)
    [row] = after.values()
    assert (row["severity"], row["since"], row["value"]) == (
        "critical", "2026-01-01T00:16:41.000Z", 1)


@pytest.mark.parametrize("pct, forks, found", [
    (20, 20, True), (19, 900, False), (90, 19, False), (5000, 900, False)])
def test_fork_storm(tmp_path, pct, forks, found):
    assert summaries(tmp_path, lambda n: stat(processes=forks * n)
                     | process(50, "cron", cutime=pct * n)) == (
        {"task.50": "short-lived children of cron (50) use 20% CPU; 20 forks/s in all"}
        if found else {})


@pytest.mark.parametrize("steal, found", [(19, False), (20, True)])
def test_steal(tmp_path, steal, found):
    assert summaries(tmp_path, lambda n: stat({
        0: dict(idle=100 * n), 1: dict(steal=steal * n, user=(100 - steal) * n)})) == (
        {"system": "the hypervisor takes 10% of the CPU time (20% on CPU 1)"} if found else {})


def test_disk(tmp_path):
    assert summaries(tmp_path, disk(7.9)) == summaries(tmp_path, disk(30, util=79)) == {}
    assert summaries(tmp_path, disk(8, util=80)) == {
        "disk.sda": "sda is saturated: 8 requests queued, 40 ms each; rsync (60) writes 7.0M/s"}
    assert summaries(tmp_path, disk(8, way="read"))["disk.sda"].endswith("tar (61) reads 8.0M/s")


@pytest.mark.parametrize("make, threshold, each", [
    (disk(8, requests=80000), "", None),
    (disk(8, requests=80000, way="read", writes=1, write_ms=50), "", None),
    (disk(8, requests=4001), "", None),
    (disk(8, requests=4000), "", ", 2.0 ms each"),
    (disk(8, requests=80000), "disk-saturated.await=100us", ", 0.1 ms each"),
    (disk(8, requests=80000), "disk-saturated.await=0", ", 0.1 ms each"),
    (disk(8), "disk-saturated.await=41ms", None),
    (disk(8, way="discard", writes=1000, write_ms=100), "", ", 40 ms each"),
    (disk(8, requests=0), "", ""),
], ids="fast rare-slow-write under at lowered zero raised discards none-completed".split())
def test_a_deep_queue_needs_a_wait(tmp_path, make, threshold, each):
    found = summaries(tmp_path, make, *(["--threshold", threshold] if threshold else []))
    assert [summary.split(";")[0] for summary in found.values()] == (
        [] if each is None else [f"sda is saturated: 8 requests queued{each}"])


def test_a_writer_that_cannot_be_read_is_named_by_its_cgroup(tmp_path):
    def make(n):
        io = {"8:0": (0, 7 * MIB * n)}
        return (disk(8)(n) | {"proc/60/io": None} | V2.cgroup("/jobs", io=io)
                | V2.cgroup("/jobs/backup", io=io))

    assert summaries(tmp_path, make)["disk.sda"].endswith("each; backup writes 7.0M/s")


@pytest.mark.parametrize("rates, found", [
    ([1500, 500, 0, 0], True), ([1480, 520, 0, 0], False), ([999, 0, 0, 0], False),
    ([90000], False), ([90000] * 4, False)])
def test_skew(tmp_path, rates, found):
    def make(n):
        return (counted([rate * n for rate in rates])
                | stat({0: dict(idle=100 * n), 1: dict(softirq=90 * n, idle=10 * n)})
                | interrupts([0, 1], {41: (1, 700 * n, "PCI-MSI 1-edge      eth0-TxRx-0")})
                | {"proc/irq/41/smp_affinity_list": "0-1\n"})

    assert summaries(tmp_path, make, "--threshold=cpu-runaway=off") == ({
        "queue.eth0/rx0": "eth0/rx0 takes 75% of the packets of 4 queues (1500/s); "
        "IRQ 41 on CPU 1, 90% busy"} if found else {})


def test_skew_while_the_driver_polls(tmp_path):
    def make(n):
        return (counted([9000 * n, 0]) | stat({0: dict(idle=100 * n), 1: dict(softirq=100 * n)})
                | interrupts([0, 1], {41: (1, 700, "PCI-MSI 1-edge      eth0-TxRx-0")})
                | {"proc/irq/41/smp_affinity_list": "1\n"})

    assert summaries(tmp_path, make)["queue.eth0/rx0"].endswith("IRQ 41 on CPU 1, 100% busy")


def link(n, **rates):
    return netdev({"eth0": {name: rate * n for name, rate in rates.items()}}) | interface("eth0", 2)


@pytest.mark.parametrize("make, expected", [
    (lambda n: link(n, rx_drops=9), {}),
    (lambda n: link(n, rx_drops=99, rx_packets=100000), {}),
    (lambda n: link(n, rx_drops=10, rx_packets=990),
     {"net.eth0": "eth0 drops 10 packets/s on receiving (at least 1.0% of its packets)"}),
    (lambda n: link(n, tx_drops=50, tx_packets=50),
     {"net.eth0": "eth0 drops 50 packets/s on sending (50% of its packets)"}),
    (lambda n: counted([60 * n, 60 * n], rx_queue_0_drops=0, rx_queue_1_drops=40 * n)
     | link(n, rx_drops=40, rx_packets=120),
     {"queue.eth0/rx1": "eth0/rx1 drops 40 packets/s in the card or its driver "
      "(at least 40% of its packets)"}),
    (lambda n: link(n) | classes((75 * n, 0, 25 * n), (75 * n, 0, 0)),
     {"queue.eth0/tx0": "eth0/tx0 drops 25 packets/s in its qdisc (25% of its packets)"}),
    (lambda n: link(n, tx_packets=1647) | root_qdisc(32287 * n),
     {"net.eth0": "eth0 drops 32287 packets/s in its qdisc (95% of its packets)"}),
    (lambda n: link(n) | classes((75 * n, 0, 25 * n)) | root_qdisc(25 * n, "mq"),
     {"queue.eth0/tx0": "eth0/tx0 drops 25 packets/s in its qdisc (25% of its packets)"}),
    (lambda n: link(n, rx_packets=9000) | counted(conntrack_allowance_exceeded=2000 * n),
     {"net.eth0": "eth0 drops 2000 packets/s, counted as conntrack_allowance_exceeded "
      "(at least 18% of its packets)"}),
    (lambda n: link(n, tx_packets=900) | counted(bw_out_allowance_exceeded=100 * n),
     {"net.eth0": "eth0 drops or delays 100 packets/s, counted as bw_out_allowance_exceeded "
      "(at least 10% of its packets)"}),
    (lambda n: {"proc/net/softnet_stat": f"{900 * n:08x} {100 * n:08x}{' 00000000' * 11}\n"},
     {"cpu.0": "CPU 0 drops 100 packets/s from its full backlog (10% of its packets)"}),
])
def test_drops(tmp_path, make, expected):
    assert summaries(tmp_path, make) == expected


def test_punting(tmp_path):
    def make(name, ticks):
        return lambda n: (holder(moved(5000 * n, name.replace("async", "plain")))
                          | captured_threads(name, ticks * n))

    assert summaries(tmp_path, make("6.12-async", 0)) == {}
    [(subject, summary)] = summaries(tmp_path, make("6.12-async", 10)).items()
    assert subject == "ring.77" and summary.startswith("fio (50) punts io_uring work to kernel")
    assert summary.endswith("for 5000 requests/s")
    # A polling thread is no worker, however much it spins.
    assert summaries(tmp_path, make("6.1-sqpoll", 100)) == {}


@pytest.mark.parametrize("rings", [1, 2])
def test_punting_beside_a_poller(tmp_path, rings):
    def make(n):
        files = polled(n)
        shared = files["proc/50/fdinfo/3"].replace("ino:\t77", "ino:\t78")
        return (holder(shared, fd=4) if rings == 2 else {}) | files

    [summary] = summaries(tmp_path, make).values()
    assert "punts io_uring work to kernel workers: 2 of them, 80% CPU" in summary


def test_an_overflow_that_stands_still(tmp_path):
    assert summaries(tmp_path, lambda n: holder(fdinfo("7.3-overflow"))) == {
        "ring.335915": "a ring of server (50) overflows: 12 completions held back "
        "(its queue takes 8)"}


def spikes(directory, *args, **uses):
    return [[row["summary"] for row in rows.values()]
            for rows in listed(directory, working(**uses), "--threshold=cpu-runaway=off", *args)]


def test_a_spike_names_who_rose_and_not_who_is_busiest(tmp_path):
    found = spikes(tmp_path, steady=[100] * 6, gzip=[0, 0, 90, 90, None, None])
    assert found == [[]] * 4 + [
        ["gzip (101) spiked to 90% CPU for 2.0 s; all processes went from 100% to 190%"]] * 2


@pytest.mark.parametrize("uses", [
    dict(small=[0, 0, 49, 0, 0]),
    dict(lasting=[0, 0, *[100] * 11, 0, 0]),
    dict(before=[100, 100, 0, 0, 0]),
    dict(one=[100, 0, 100, 0, 100, 0], other=[0, 100, 0, 100, 0, 100]),
    dict(cpus=8, busy=[400, 450, 380, 560, 400, 400]),
    dict(cpus=64, one=[0, 0, 100, 0, 0]),
], ids=lambda uses: "-".join(uses))
def test_what_is_no_spike(tmp_path, uses):
    assert not any(spikes(tmp_path, **uses))


@pytest.mark.parametrize("busy, expected", [(90, ["cpu-spike/50"]), (0, [])])
def test_a_spike_between_two_samples_is_not_an_old_child_being_reaped(tmp_path, busy, expected):
    samples = [stat({0: dict(user=user, idle=100 * n - user)}) | process(50, "cron", cutime=reaped)
               for n, (user, reaped) in enumerate(zip(totals([0, 0, busy, 0]),
                                                      totals([0, 0, 90, 0])))]
    assert list(listed(tmp_path, samples)[-1]) == expected


@pytest.mark.parametrize("more, expected", [(0, []), (90, ["cpu-spike/50"])])
def test_a_child_that_was_seen_is_no_spike_when_it_is_reaped(tmp_path, more, expected):
    """As in a container, the CPUs are kept busy by processes that cannot be seen."""
    samples = [stat({cpu: dict(user=100 * n) for cpu in range(2)})
               | process(50, "sh", cutime=0 if n < 5 else 120 + more)
               | (process(51, "job", ppid=50, utime=20 * n, cutime=10 * n) if n < 5 else {})
               for n in range(8)]
    assert list(listed(tmp_path, samples)[-1]) == expected
