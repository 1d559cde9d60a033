"""Every field that procfs fills, against figures worked out by hand from trees.machine()."""

import pytest

from program import reports
from trees import KIB, MIB, MS, SECOND, TICK, machine, meminfo, series, tables

# The second sample is 101 paces from zero.
N = 101

EXPECTED = {
    ("system", None): {
        "tasks": 2, "threads": 3, "tasks.running": 1, "uptime": 1001 * SECOND, "cpus": 2,
        "load.1m": 3.1, "load.5m": 2.85, "load.15m": 0.07,
        "forks": 12 * N, "forks:rate": 12, "conswitches": 5000 * N, "conswitches:delta": 5000,
        "irqs:rate": 900, "irqs.count": 1, "threads.runnable": 3, "threads.blocked": 1,
        "time.user": 33 * N * TICK, "time.nice": 8 * N * TICK, "time.kernel": 12 * N * TICK,
        "time.idle": 115 * N * TICK, "time.iowait": 8 * N * TICK, "time.irq": 4 * N * TICK,
        "time.softirq": 5 * N * TICK, "time.steal": 6 * N * TICK, "time.guest": 9 * N * TICK,
        "user.pct": 16.5, "nice.pct": 4, "kernel.pct": 6, "idle.pct": 57.5, "iowait.pct": 4,
        "irq.pct": 2, "softirq.pct": 2.5, "steal.pct": 3, "guest.pct": 4.5, "busy.pct": 38.5,
        "mem.total": 8000000 * KIB, "mem.free": 1000000 * KIB, "mem.available": 6000000 * KIB,
        "mem.used": 2000000 * KIB, "mem.pct": 25, "mem.cached": 4000000 * KIB,
        "mem.buffers": 11000 * KIB, "mem.dirty": 120 * KIB, "mem.shmem": 33000 * KIB,
        "mem.kmalloc.total": 250000 * KIB, "swap.total": 2000000 * KIB, "swap.used": 500000 * KIB,
        "handles.total": 2000, "psi.cpu.pct": 9, "psi.mem.pct": 0.5, "psi.io.pct": 25,
        "psi.mem.full.pct": 0.1, "psi.io.full.pct": 20,
        "io.read:rate": 88 * 512, "io.write:rate": 400 * 512,
        "net.rx:rate": 25000000, "net.tx:rate": 5000,
    },
    ("cpu", 0): {
        "time.user": 23 * N * TICK, "time.nice": 8 * N * TICK, "time.kernel": 12 * N * TICK,
        "time.idle": 25 * N * TICK, "time.iowait": 8 * N * TICK, "time.irq": 4 * N * TICK,
        "time.softirq": 5 * N * TICK, "time.steal": 6 * N * TICK, "time.guest": 9 * N * TICK,
        "user.pct": 23, "nice.pct": 8, "kernel.pct": 12, "idle.pct": 25, "iowait.pct": 8,
        "irq.pct": 4, "softirq.pct": 5, "steal.pct": 6, "guest.pct": 9, "busy.pct": 67,
        "irqs": 293 * N, "irqs:rate": 293, "irq.clock": 250 * N, "irq.dsptch": 3 * N,
    },
    ("cpu", 1): {
        "user.pct": 10, "idle.pct": 90, "busy.pct": 10, "guest.pct": 0,
        "irqs:rate": 169, "irq.clock:rate": 100, "irq.dsptch:delta": 9,
    },
    ("irq", "24"): {
        "name": "eth0-rxtx-0", "count": 100 * N, "count:rate": 100, "cpu.0": 40 * N,
        "cpu.1": 60 * N, "cpu.1:rate": 60, "cpu.2": None, "busiest": 1, "affinity": "0-1",
        "handlers": 1, "enabled": 1, "mode": "edge", "chip": "PCI-MSI",
    },
    ("task", 812): {
        "ppid": 1, "comm": "nginx", "cmdline": "nginx -g daemon off;", "user": "www-data",
        "uid": 33, "state": "R", "prio": 15, "nice": -5, "threads": 2, "start": 12345 * TICK,
        "cpu": 1, "kthread": 0, "cpu.pct": 125, "cpu.time": 125 * N * TICK,
        "time.user": 100 * N * TICK, "time.kernel": 25 * N * TICK, "time.wait": 35 * N * MS,
        "time.wait:delta": 35 * MS, "children.pct": 4,
        "rss": 200000 * KIB, "allocated": 200000 * KIB, "mem.pct": 2.5, "vmsize": 400 * MIB,
        "shmem": 1200 * KIB, "ptsize": 88 * KIB, "imsize": 900 * KIB, "swap": 64 * KIB,
        "pss": 150000 * KIB, "io.read": 4096 * N, "io.write": 126976 * N, "io.read:rate": 4096,
        "faults.minor": 700 * N, "faults.major": 2 * N,
        "conswitches": 6 * N, "conswitches.voluntary": 100 * N, "conswitches:rate": 6,
        "handles.allocated": 3, "handles.table.capacity": 256, "handles.table.size": 2048,
    },
    ("task", 1): {"ppid": 0, "user": "root", "cpu.pct": 0, "io.write:rate": 0, "pss": None},
    ("thread", 815): {
        "pid": 812, "comm": "worker", "state": "S", "cpu": 0, "cpu.pct": 45, "user": "www-data",
        "time.user": 40 * N * TICK, "time.kernel": 5 * N * TICK, "time.wait": 5 * N * MS,
        "wait.pct": 0.5, "conswitches": 2 * N, "conswitches.voluntary": 90 * N,
        "sched.prio": -51, "sched.policy": "fifo", "start": 12400 * TICK,
    },
    ("thread", 812): {"cpu": 1, "cpu.pct": 80, "sched.policy": "other", "nice": -5},
    ("thread", 1): {"pid": 1, "comm": "init", "cpu.pct": 0},
    ("disk", "sda"): {
        "read.ops": 10 * N, "read.bytes": 80 * 512 * N, "read.await": 5 * MS,
        "write.ops": 20 * N, "write.bytes": 400 * 512 * N, "write.await": 2 * MS,
        "discard.ops": 2 * N, "discard.bytes": 2 * MIB * N, "discard.await": 7 * MS,
        "util.pct": 25, "queue.depth": 1.5, "inflight": 3, "ops:rate": 30, "kind": "disk",
    },
    ("disk", "sdb"): {"write.ops:rate": 0, "write.await": None, "util.pct": 0},
    ("net", "eth0"): {
        "rx.bytes": 25000000 * N, "rx.packets:rate": 20000, "rx.size": 1250, "tx.size": 100,
        "bytes": 25005000 * N, "bytes:delta": 25005000, "bytes:rate": 25005000,
        "speed": 10**9, "util.pct": 20, "ifindex": 2, "kind": "hardware",
    },
}


@pytest.mark.parametrize("table, key", EXPECTED)
def test_fields(tmp_path, table, key):
    expected = EXPECTED[table, key]
    [rows] = tables(tmp_path, table, ",".join(expected), machine(0), machine(1))
    row = rows if key is None else rows[key]
    assert {name: row[name] for name in expected} == expected


@pytest.mark.parametrize("table, key, field", [
    ("system", None, "io.read:rate"), ("system", None, "net.rx:rate"),
    ("system", None, "irqs.count"), ("system", None, "threads"), ("system", None, "busy.pct"),
    ("cpu", 0, "irq.clock"), ("irq", "24", "affinity"), ("task", 812, "mem.pct"),
    ("task", 812, "time.wait"), ("task", 812, "conswitches"), ("thread", 815, "cpu.pct"),
    ("net", "eth0", "util.pct"),
])
def test_a_field_asked_for_alone_brings_what_it_is_made_from(tmp_path, table, key, field):
    [rows] = tables(tmp_path, table, field, machine(0), machine(1))
    assert (rows if key is None else rows[key])[field] == EXPECTED[table, key][field]


def test_a_report_has_the_trees_own_time_and_name(tmp_path):
    [report] = reports(*series(tmp_path, machine(0), machine(2)), "-T", "system")
    assert list(report) == ["time", "host", "interval", "system"]
    assert report["time"] == "2026-01-01T00:16:42.000Z"
    assert (report["host"], report["interval"]) == ("web1", 2)


@pytest.mark.parametrize("kib, used", [
    (dict(MemTotal=998384, MemFree=900000, MemAvailable=987524, Cached=119540), 10860 * KIB),
    (dict(MemTotal=998384, MemFree=900000, MemAvailable=999999, Cached=119540), None),
    (dict(MemTotal=998384, MemFree=0, MemAvailable=0), 998384 * KIB),
    (dict(MemTotal=998384, MemFree=900000, Cached=119540), None),
])
def test_used_memory_is_between_nothing_and_the_total(tmp_path, kib, used):
    [system] = tables(tmp_path, "system", "mem.used", {}, meminfo(**kib))
    assert system["mem.used"] == used


@pytest.mark.parametrize("field", ["rss", "mem.pct", "cmdline"])
def test_a_thread_has_its_memory_and_command_from_its_process(tmp_path, field):
    [rows] = tables(tmp_path, "thread", field, machine(0), machine(1))
    assert rows[815][field] == rows[812][field] == EXPECTED["task", 812][field] != rows[1][field]
