"""A value that cannot be true is missing, raises no finding, and leaves its neighbours alone."""

import pytest

from cgtrees import V2
from incidents import listed
from program import reports
from trees import (KIB, SECOND, diskstats, history, meminfo, netdev, pressure, process, series,
                   stat, tables, thread)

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
    (dict(steal=[1844674407370 - 500 * n for n in range(4)]), [30, 70, 30, None, 0]),
    (dict(steal=[9, 8, 7]), [30, 70, 30, None, 0]),
    (dict(user=[1000, JUMP]), [None, 70, 30, 0, 0]),
    (dict(iowait=[0, JUMP, 0]), [30, 70, 30, 0, None]),
    (dict(idle=[90000, JUMP, 50]), [30, None, None, 0, None]),
], ids=["steal jumps", "steal outruns the clock", "steal falls", "steal creeps back", "user jumps",
        "iowait jumps", "idle jumps"])
def test_cpu_time(tmp_path, columns, expected):
    samples = ticking(**columns)
    rows = [cpus[0] for cpus in tables(tmp_path, "cpu", ",".join(SHARES), *samples)]
    for row in rows + tables(tmp_path, "system", ",".join(SHARES), *samples):
        assert [row[name] for name in SHARES] == expected


def test_steal_is_back_after_a_jump(tmp_path):
    samples = ticking(steal=[0, JUMP, JUMP + 100])
    assert history(tmp_path, "cpu", 0, "steal.pct", *samples) == [None, 50]
    assert history(tmp_path, "cpu", 1, "steal.pct", *samples) == [0, 0]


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


def test_a_counter_that_says_unknown_for_a_while(tmp_path):
    samples = [netdev({"eth0": dict(rx_bytes=received, tx_bytes=5 * n)})
               for n, received in enumerate([100, 2**64 - 1, 300, 400])]
    assert history(tmp_path, "net", "eth0", "rx.bytes:rate", *samples) == [None, None, 100]
    assert history(tmp_path, "net", "eth0", "tx.bytes:rate", *samples) == [5, 5, 5]


def test_tasks(tmp_path):
    samples = [process(7, utime=ticks) | thread(7, 7, utime=ticks, wait=wait)
               for ticks, wait in [(0, 0), (JUMP, JUMP * SECOND), (JUMP + 50, (JUMP + 5) * SECOND)]]
    assert history(tmp_path, "task", 7, "cpu.pct", *samples) == [None, 50]
    assert history(tmp_path, "thread", 7, "cpu.pct", *samples) == [None, 50]
    # A long wait is booked when it ends.
    assert history(tmp_path, "thread", 7, "wait.pct", *samples) == [None, 100]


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
