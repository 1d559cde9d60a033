"""A value that cannot be true is missing, raises no finding, and leaves its neighbours alone."""

import re

import pytest

from cgtrees import V1, V2
from incidents import listed, totals, usual_thresholds_fixture, why  # noqa: F401
from program import reports, run
from trees import (KIB, MIB, SECOND, diskstats, history, meminfo, netdev, pressure, process,
                   series, stat, tables, thread, uptime)

JUMP = 800_000_000
SHARES = ["user.pct", "idle.pct", "busy.pct", "steal.pct", "iowait.pct"]


def ticking(**columns):
    """Two CPUs at 30% user time. The first has other values in some columns."""
    count = len(next(iter(columns.values())))
    usual = [dict(user=1000 + 30 * n, idle=90000 + 70 * n) for n in range(count)]
    return [stat({0: usual[n] | {name: values[n] for name, values in columns.items()}, 1: usual[n]})
            for n in range(count)]


@pytest.mark.parametrize("columns, expected", [
    (dict(steal=[5, JUMP]), [30, 70, 30, None, 0]),
    (dict(steal=[0, 250]), [30, 70, 30, None, 0]),
    (dict(steal=[0, 90]), [30, 70, 30, None, 0]),
    (dict(steal=[1844674407370 - 500 * n for n in range(4)]), [30, 70, 30, None, 0]),
    (dict(steal=[9, 8, 7]), [30, 70, 30, None, 0]),
    (dict(user=[1000, JUMP]), [None, 70, 30, 0, 0]),
    (dict(user=[1000, 3500]), [None, 70, 30, 0, 0]),
    (dict(iowait=[0, JUMP, 0]), [30, 70, 30, 0, None]),
    (dict(idle=[90000, JUMP, 50]), [30, None, None, 0, None]),
], ids=["steal jumps", "steal outruns the clock", "steal and work do", "steal falls",
        "steal creeps back", "user jumps", "user outruns the clock", "iowait jumps", "idle jumps"])
def test_cpu_time(tmp_path, columns, expected):
    samples = ticking(**columns)
    rows = [cpus[0] for cpus in tables(tmp_path, "cpu", ",".join(SHARES), *samples)]
    for row in rows + tables(tmp_path, "system", ",".join(SHARES), *samples):
        assert [row[name] for name in SHARES] == expected


def test_steal_is_back_after_a_jump(tmp_path):
    samples = ticking(steal=[0, JUMP, JUMP + 25])
    assert history(tmp_path, "cpu", 0, "steal.pct", *samples) == [None, 20]
    assert history(tmp_path, "cpu", 1, "steal.pct", *samples) == [0, 0]


@pytest.mark.parametrize("idle, last", [([100, 40, 0, 0], 100), ([40, 0, 100, 0], None)])
def test_steal_may_make_up_for_the_stall_just_before_it(tmp_path, idle, last):
    samples = [stat({0: dict(idle=rest, steal=stolen)})
               for rest, stolen in zip(totals(idle), totals([0, 0, 0, 260]))]
    assert history(tmp_path, "cpu", 0, "steal.pct", *samples)[-1] == last


@pytest.mark.parametrize("stolen, expected", [
    ([0, 35], [0, 25.9]), ([90, 35], [47.4, None]), ([0, 150], [0, None])])
def test_the_stall_of_a_cpu_that_waits_to_be_woken_counts_as_idle_first(tmp_path, stolen, expected):
    samples = [stat({0: dict(idle=idle, user=user, steal=steal)})
               for idle, user, steal in zip(totals([100, 5]), totals([0, 95]), totals(stolen))]
    for table, key in ("cpu", 0), ("system", None):
        shares = history(tmp_path, table, key, "steal.pct", *samples)
        assert shares == pytest.approx(expected, abs=0.1)


def test_the_credit_for_late_booking_is_used_up(tmp_path):
    samples = ticking(nice=totals([190] * 4 + [0, 0, 0, 190]))
    shares = history(tmp_path, "cpu", 0, "nice.pct", *samples)
    assert [share is None for share in shares] == [False] + [True] * 3 + [False] * 4
    assert history(tmp_path, "cpu", 0, "user.pct", *samples)[1:4] == [30] * 3


def test_a_cpu_makes_up_for_what_it_left_unbooked(tmp_path):
    samples = [stat({0: dict(user=ticks)}) for ticks in totals([0] * 5 + [600, 101, 101, 600])]
    assert history(tmp_path, "cpu", 0, "user.pct", *samples)[5:] == [100, 100, 100, None]


def test_the_host_follows_its_cpus_when_only_its_own_line_is_false(tmp_path):
    samples = [stat({0: dict(user=30 * n, idle=70 * n)}, dict(user=30 * n, idle=JUMP * n))
               for n in (1, 2)]
    assert history(tmp_path, "system", None, "busy.pct", *samples) == [30]


def test_no_finding(tmp_path):
    samples = [sample | meminfo(MemTotal=1000, MemAvailable=2**54 - 1)
               | pressure("memory", JUMP * n) | pressure("io", JUMP * n)
               | diskstats({"sda": dict(reads=n, busy_ms=JUMP // 10 * n, queue_ms=n)})
               for n, sample in enumerate(ticking(steal=[JUMP * n for n in range(6)]))]
    assert listed(tmp_path, samples) == [{}] * 5


def devices(n, drops=0, queue_ms=0):
    return (ticking(steal=[0] * 4)[n] | netdev({"lo": {}, "eth0": dict(rx_drops=drops * n)})
            | diskstats({"sda": {}, "sdb": dict(queue_ms=queue_ms * n)}))


@pytest.mark.parametrize("spoil, kind, figure", [
    (lambda n: ticking(steal=totals([JUMP] * 3))[n], "cpu-steal", "system.steal.pct"),
    (lambda n: stat({}, dict(idle=100 * n)), "cpu-steal", "system.steal.pct"),
    (lambda n: {"proc/diskstats": ""}, "disk-saturated", "disk.queue.depth"),
    (lambda n: {"proc/diskstats": None}, "disk-saturated", "disk.queue.depth"),
    (lambda n: devices(n, queue_ms=2**31 - 1), "disk-saturated", "disk.queue.depth"),
    (lambda n: {"proc/net/dev": ""}, "packet-drops", "net.rx.drops"),
    (lambda n: {"proc/net/dev": None}, "packet-drops", "net.rx.drops"),
    (lambda n: devices(n, drops=2**40), "packet-drops", "net.rx.drops"),
])
def test_why_has_not_checked_what_was_false_or_absent(tmp_path, spoil, kind, figure):
    answer = why(*series(tmp_path, *(devices(n) | spoil(n) for n in range(4))))
    assert answer["finding"] == []
    assert {"kind": kind, "reason": f"{figure} could not be read"} in answer["unseen"]
    assert {"cpu-steal", "disk-saturated"} - set(answer["checked"]) <= {kind}


def test_why_tells_of_a_jump_that_is_over(tmp_path):
    answer = why(*series(tmp_path, *ticking(steal=[0, JUMP, JUMP, JUMP])))
    assert {"kind": "cpu-steal", "reason": "its figures were missing for 1 s"} in answer["unseen"]
    assert "hardware errors" in answer["unchecked"]


def changed(sample, path, old, new):
    return {path: sample[path].replace(old, new)}


SLABS = "slabinfo - version: 2.1\nsound 5 10 64 :\nunderflown 4294967295 10 64 :\n"


@pytest.mark.parametrize("sample, expected", [
    *((changed(stat(), "proc/stat", "blocked 1", f"blocked {2**bits - 1}"),
       {"threads.blocked": None, "threads.runnable": 3}) for bits in (32, 64)),
    (meminfo(MemTotal=1000, MemAvailable=1200, MemFree=300),
     {"mem.available": None, "mem.used": None, "mem.pct": None, "mem.free": 300 * KIB,
      "mem.total": 1000 * KIB}),
    (meminfo(MemTotal=1000, MemAvailable=750, Cached=2**32 - 4),
     {"mem.cached": None, "mem.pct": 25}),
    (meminfo(MemTotal=2**53 - 1, MemAvailable=2**53 - 9), {"mem.total": None, "mem.pct": None}),
    (meminfo(MemTotal=0, MemFree=5), {"mem.total": None, "mem.free": 5 * KIB}),
    (meminfo(SwapTotal=100, SwapFree=150),
     {"swap.free": None, "swap.used": None, "swap.total": 100 * KIB}),
    (meminfo(SwapTotal=0, SwapFree=0), {"swap.used": 0}),
    ({"proc/loadavg": "4294967295.00 2.85 0.07 3/412 9000\n"}, {"load.1m": None, "load.5m": 2.85}),
    ({"proc/sys/fs/file-nr": f"{2**64 - 32} 0 100\n"}, {"handles.total": None}),
    ({"proc/slabinfo": SLABS}, {"mem.kmalloc.size": None, "objects.total": 20}),
])
def test_levels(tmp_path, sample, expected):
    assert tables(tmp_path, "system", ",".join(expected), sample, sample) == [expected]


def test_pressure(tmp_path):
    samples = [pressure("io", total) for total in (0, 1_020_000, JUMP, JUMP + 250_000)]
    assert history(tmp_path, "system", None, "psi.io.pct", *samples) == [100, None, 25]


def test_a_disk(tmp_path):
    samples = [diskstats({"sda": dict(reads=10 * n, busy_ms=busy, queue_ms=queue, inflight=now)})
               for n, (busy, queue, now) in enumerate([
                   (0, 0, 0), (1020, 2000, 2), (90000, 2**32 - 500, 2**32 - 1),
                   (90500, 2**32 - 1, 1)])]
    fields = ["util.pct", "queue.depth", "inflight", "read.ops:rate"]
    found = tables(tmp_path, "disk", ",".join(fields), *samples)
    assert [[rows["sda"][name] for name in fields] for rows in found] == [
        [100, 2, 2, 10], [None, None, None, 10], [50, 0.499, 1, 10]]


@pytest.mark.parametrize("readings, shares, total", [
    ([(0, 1, 0), (0, 1, 0), (0, 1, 0), (1, 0, 30_000), (2, 0, 30_200)], [None] * 3 + [20], 30_200),
    ([(0, 1, 0), (1, 0, 600_000), (1, 0, 600_000)], [None, 0], 600_000),
    ([(0, 1, 0), (0, 1, 0), (1, 0, 1300), (1, 0, 1300)], [None, None, 0], 1300),
    ([(0, 1, 0), (0, 1, 1000), (1, 0, 1300)], [100, 30], 1300),
    ([(0, 0, 0), (1, 0, 30_000), (2, 0, 30_200)], [None, 20], 200),
    ([(0, 1, 0), (1, 0, 2_000_000), (2, 0, 2_000_200)], [None, 20], 200),
], ids=["a hang", "one from before the start", "a short one", "booked as it passes",
        "a jump with no request", "longer than the uptime"])
def test_busy_time_that_is_booked_when_a_request_ends(tmp_path, readings, shares, total):
    samples = [diskstats({"sda": dict(reads=reads, inflight=inflight, busy_ms=busy)})
               for reads, inflight, busy in readings]
    found = [rows["sda"] for rows in tables(tmp_path, "disk", "util.pct,busy.time", *samples)]
    assert [row["util.pct"] for row in found] == shares
    assert found[-1]["busy.time"] == total * 10**6


@pytest.mark.parametrize("readings, depths, total", [
    ([(0, 1, 0), (0, 1, 0), (1, 0, 30_000), (2, 0, 30_200)], [None, None, 0.2], 30_200),
    ([(0, 1, 0), (1, 0, 600_000), (1, 0, 600_000)], [None, 0], 600_000),
    ([(0, 1, 0), (0, 1, 0), (1, 0, 1300)], [None, None], 1300),
    ([(0, 1, 0), (0, 1, 1000), (1, 0, 1300)], [1, 0.3], 1300),
    ([(0, 32, 0), (16, 32, 32_000)], [32], 32_000),
    ([(0, 1, 0), (1, 0, 2**32 - 500)], [None], 0),
], ids=["a hang", "one from before the start", "a short one", "booked as it passes",
        "a long queue of slow requests", "longer than the uptime"])
def test_the_queue_of_a_disk_whose_request_hangs(tmp_path, readings, depths, total):
    samples = [diskstats({"sda": dict(reads=reads, inflight=inflight, queue_ms=queued)})
               for reads, inflight, queued in readings]
    found = [rows["sda"] for rows in tables(tmp_path, "disk", "queue.depth,queue.time", *samples)]
    assert [row["queue.depth"] for row in found] == depths
    assert found[-1]["queue.time"] == total * 10**6


@pytest.mark.parametrize("inflight, queued, busy, depths", [
    ([1, 1, 1, 1, 1, 0, 0], [50, 50, 50, 50, 30_050, 50], 1000, [.05, .05, None, None, None, .05]),
    ([0, 1, 1, 0], [50, 50, 2050], 1000, [.05, .05, None]),
    ([1, 1, 0, 1, 1, 0], [50] * 5, 1000, [.05] * 5),
    ([1] * 7, [800, 1200, 900, 1100, 600, 1400], 1000, [.8, 1.2, .9, 1.1, .6, 1.4]),
    ([1] * 6, [50] * 5, 60, [.05] * 5),
], ids=["a hang", "a short one", "found busy by chance", "one at a time", "in step with us"])
def test_a_request_that_hangs_among_quick_ones(tmp_path, inflight, queued, busy, depths):
    samples = [diskstats({"sda": dict(reads=500 * n, inflight=now, queue_ms=ms, busy_ms=busy * n)})
               for n, (now, ms) in enumerate(zip(inflight, totals(queued)))]
    assert history(tmp_path, "disk", "sda", "queue.depth", *samples) == depths


def test_a_disks_traffic(tmp_path):
    samples = [diskstats({"sda": dict(reads=2**40 * n, read_sectors=2**40 * n, writes=2**28 * n,
                                      write_sectors=2**31 * n)}) for n in (1, 2)]
    expected = {"read.ops:rate": None, "read.bytes:rate": None, "write.ops:rate": 2**28,
                "write.bytes:rate": 2**40}
    [rows] = tables(tmp_path, "disk", ",".join(expected), *samples)
    assert rows["sda"] == {"name": "sda"} | expected
    assert history(tmp_path, "system", None, "io.read:rate", *samples) == [None]


def test_a_counter_that_says_unknown_for_a_while(tmp_path):
    samples = [netdev({"eth0": dict(rx_bytes=received, tx_bytes=5 * n)})
               for n, received in enumerate([100, 2**64 - 1, 300, 400])]
    assert history(tmp_path, "net", "eth0", "rx.bytes:rate", *samples) == [None, None, 100]
    assert history(tmp_path, "net", "eth0", "tx.bytes:rate", *samples) == [5, 5, 5]


@pytest.mark.parametrize("readings, expected, rates", [
    ([100, 2**50, 2**50 + 7, 2**51, 2**51 + 1], [100, 107, 107, 108], [None, 7, None, 1]),
    ([100, 2**50, 300, 400], [100, 300, 400], [None, None, 100]),
    ([2**64 - 1, 2**64 - 1, 300, 400], [None, 300, 400], [None, None, 100]),
    ([2**50, 0, 2**50 + 5, 2**50 + 6], [0, 2**50 + 5, 2**50 + 6], [None, None, 1]),
], ids=["it stays", "it is undone", "unknown from the start", "zero for a while"])
def test_a_total_leaves_a_false_jump_out(tmp_path, readings, expected, rates):
    samples = [netdev({"eth0": dict(rx_bytes=received)}) for received in readings]
    assert history(tmp_path, "net", "eth0", "rx.bytes", *samples) == expected
    assert history(tmp_path, "net", "eth0", "rx.bytes:rate", *samples) == rates


def test_prometheus_gets_no_false_jump(tmp_path):
    samples = [netdev({"eth0": dict(rx_bytes=received)}) for received in (100, 2**50, 2**50 + 7)]
    page = run(*series(tmp_path, *samples), "--format", "prometheus").stdout.decode()
    assert set(re.findall(r'^drilltop_net_rx_bytes_total\S+ (\d+)', page, re.M)) <= {"100", "107"}
    assert 'drilltop_net_rx_bytes_total{name="eth0"} 10' in page


def test_traffic(tmp_path):
    samples = [netdev({"eth0": dict(rx_bytes=2**44 * n, rx_drops=2**40 * n, tx_bytes=2**40 * n,
                                    tx_packets=2**30 * n)}) for n in (1, 2)]
    expected = {"rx.bytes:rate": None, "rx.drops:rate": None, "tx.bytes:rate": 2**40,
                "tx.packets:rate": 2**30}
    [rows] = tables(tmp_path, "net", ",".join(expected), *samples)
    assert rows["eth0"] == {"name": "eth0"} | expected


def test_await(tmp_path):
    samples = [diskstats({"sda": dict(reads=10 * n, read_ms=took)})
               for n, took in enumerate(totals([2**31, 300_000]))]
    assert history(tmp_path, "disk", "sda", "read.await", *samples) == [None, 30 * SECOND]


@pytest.mark.parametrize("under_way, took, sound", [
    (0, 2**31, False), (0, 3600_000, True), (0, 86400_000, False), (1, 86400_000, True),
    (10, 2**31, False)])
def test_await_over_a_long_interval(tmp_path, under_way, took, sound):
    """Ten reads end in a minute, a day after the boot."""
    samples = [diskstats({"sda": dict(reads=10 * n, read_ms=5 + took * n, queue_ms=took * n,
                                      writes=n, write_ms=3 * n, inflight=under_way)})
               | uptime(86400 + 60 * n) for n in range(2)]
    [rows] = tables(tmp_path, "disk", "read.await,read.time,write.await,queue.time", *samples)
    row, ms = rows["sda"], SECOND // 1000
    assert row["read.await"] == (took * ms // 10 if sound else None)
    assert row["read.time"] == (5 + took * sound) * ms
    assert row["write.await"] == 3 * ms and row["queue.time"] == took * sound * ms


def test_rss(tmp_path):
    sample = process(7, rss=2**32 - 3, vsize=2**30) | process(8, rss=2**32 - 3, vsize=2**45)
    [rows] = tables(tmp_path, "task", "rss", sample, sample)
    assert [rows[7]["rss"], rows[8]["rss"]] == [None, (2**32 - 3) * 4 * KIB]


def test_rss_beyond_all_memory_stands_unless_it_went_below_zero(tmp_path):
    sample = (meminfo(MemTotal=4000) | process(7, rss=2**32 - 3, vsize=2**45)
              | process(8, rss=2700, vsize=2**45))
    [rows] = tables(tmp_path, "task", "rss,vmsize", sample, sample)
    assert [rows[7]["rss"], rows[7]["vmsize"], rows[8]["rss"]] == [None, 2**45, 10800 * KIB]


@pytest.mark.parametrize("cpus, share", [(4, None), (6000, 500_000)])
def test_more_cpu_time_than_the_cpus_can_give(tmp_path, cpus, share):
    samples = [process(7, utime=ticks, stime=10 * n, minflt=7 * n) | process(8, utime=50 * n)
               | {"sys/devices/system/cpu/possible": f"0-{cpus - 1}\n"}
               for n, ticks in enumerate([0, 499_990, 500_030])]
    jump, after = tables(tmp_path, "task", "cpu.pct,time.user:delta,faults.minor:delta", *samples)
    assert (jump[7]["cpu.pct"], jump[7]["time.user:delta"] is None) == (share, share is None)
    assert [jump[7]["faults.minor:delta"], jump[8]["cpu.pct"], after[7]["cpu.pct"]] == [7, 50, 50]


def test_tasks(tmp_path):
    samples = [process(7, utime=ticks) | thread(7, 7, utime=ticks, wait=wait)
               for ticks, wait in [(0, 0), (JUMP, JUMP * SECOND), (JUMP + 50, (JUMP + 5) * SECOND)]]
    assert history(tmp_path, "task", 7, "cpu.pct", *samples) == [None, 50]
    assert history(tmp_path, "thread", 7, "cpu.pct", *samples) == [None, 50]
    # A long wait is booked when it ends.
    assert history(tmp_path, "thread", 7, "wait.pct", *samples) == [None, 100]


@pytest.mark.parametrize("layout", [V1, V2], ids=str)
@pytest.mark.parametrize("figure, counter", [
    ("cpu", "cpu.time"), ("held", "cpu.throttled.time"), ("periods", "cpu.periods"),
    ("refault_file", "mem.refaults"), ("kills", "mem.oom_kills"), ("io", "io.layers.read")])
def test_a_containers_counter_that_jumps(tmp_path, layout, figure, counter):
    """Ten seconds apart, which for thousands of CPUs would be time enough."""
    cpus = {"sys/devices/system/cpu/possible": "0-1\n"}
    samples = [layout.host() | cpus | uptime(1000 + 10 * n) | layout.docker(
        "web", 50, usage=MIB, **{figure: {"8:0": (total, 0)} if figure == "io" else total})
        for n, total in enumerate(totals([1000, 1000, 2**44, 2000])[1:])]
    wanted = ["-f", f"{counter},{counter}:delta,mem.usage"]
    found = reports(*series(tmp_path, *samples), "-T", "container", *wanted,
                    "-T", "cgroup", *wanted, "-F", "name == web")
    for table in "container", "cgroup":
        assert [(row[f"{counter}:delta"], row["mem.usage"]) for report in found
                for row in report[table]] == [(1000, MIB), (None, MIB), (2000, MIB)]
        assert found[-1][table][0][counter] - found[0][table][0][counter] == 2000


@pytest.mark.parametrize("possible, expected", [("0-1\n", None), ("0-3,8-63\n", 3000)])
def test_a_cgroup_may_use_cpus_that_lxcfs_hides(tmp_path, possible, expected):
    samples = [V2.host() | stat({0: {}, 1: {}}) | V2.cgroup("/a", cpu=30 * SECOND * n)
               | {"sys/devices/system/cpu/possible": possible} for n in (1, 2)]
    [report] = reports(*series(tmp_path, *samples), "-T", "cgroup", "-F", "path == /a",
                       "-f", "cpu.pct")
    assert report["cgroup"] == [{"path": "/a", "cpu.pct": expected}]


def test_a_cgroup(tmp_path):
    samples = [V2.host() | V2.cgroup("/a") | {
        "sys/fs/cgroup/a/cpu.stat": f"usage_usec {n * 10**13}\nuser_usec {n * 500_000}\n"
                                    f"system_usec 0\nnr_periods {10 * n}\nnr_throttled {50 * n}\n",
        "sys/fs/cgroup/a/io.pressure": f"some avg10=0.00 total={n * JUMP}\n",
    } for n in (1, 2)]
    [report] = reports(*series(tmp_path, *samples), "-T", "cgroup", "-F", "path == /a",
                       "-f", "cpu.pct,psi.io.pct,cpu.throttled.pct,cpu.periods:rate")
    assert report["cgroup"] == [{"path": "/a", "cpu.pct": None, "psi.io.pct": None,
                                 "cpu.throttled.pct": None, "cpu.periods:rate": 10}]
