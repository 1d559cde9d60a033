"""A missing or malformed file makes its own values missing, and nothing else."""

import functools
import os
import random
from fnmatch import fnmatchcase

import pytest

from program import by_key, reports, run
from trees import KEYS, machine, write

STAT_FIELDS = "comm state cpu start nice time.user time.kernel".split()
TASK_STAT_FIELDS = ("ppid prio threads kthread time.children vmsize faults.* children.faults "
                    "cpu.time age").split()
RATES = ["*:rate", "*.pct"]


def of(row, *fields):
    return [f"{row}/{field}" for field in fields]


def thread_files(tid):
    """Without stat there is no start time, and so no telling that it is the same thread."""
    row, folder = f"thread/{tid}", f"proc/812/task/{tid}"
    return {
        f"{folder}/stat": (of(row, *STAT_FIELDS, "kthread", "sched.*"), of(row, *RATES)),
        f"{folder}/status": (of(row, "uid", "user", "conswitches*") + ["task/812/conswitches*"],
                             []),
        f"{folder}/schedstat": (of(row, "time.wait*", "wait.pct") + ["task/812/time.wait*"], []),
    }


# For each file, the values that must go with it and those that may, as TABLE/KEY/FIELD.
OWNED = {
    "proc/stat": (
        ["cpu/*", "time", *of("system/", "time.*", "cpus", "forks*", "conswitches*", "irqs",
                              "irqs:rate", "threads.runnable", "threads.blocked"),
         *(f"system//{share}.pct" for share in
           "busy user nice kernel idle iowait irq softirq steal guest".split())], []),
    "proc/uptime": (
        ["time", "interval", "system//uptime*", "task/*/age", "*:rate"],
        ["*.pct", *of("disk/*", "*.await", "queue.depth"),
         *of("net/*", "?x.size"), "irq/*/busiest"]),
    "proc/loadavg": (["system//load.*", "system//threads.total"], []),
    "proc/meminfo": (["system//mem.*", "system//swap.*", "t*/mem.pct"], []),
    "proc/sys/fs/file-nr": (["system//handles.total"], []),
    "proc/pressure/cpu": (["system//psi.cpu.*"], []),
    "proc/pressure/memory": (["system//psi.mem.*"], []),
    "proc/pressure/io": (["system//psi.io.*"], []),
    "proc/net/dev": (["net/*", "system//net.*"], []),
    "sys/class/net/eth0/speed": (of("net/eth0", "speed", "util.pct"), []),
    "sys/class/net/eth0/operstate": (
        of("net/eth0", "state", "down", "carrier.*", "bonded", "addressed", "upper"), []),
    "sys/class/net/eth0/carrier_down_count": (["net/eth0/carrier.*"], []),
    "proc/diskstats": (["disk/*", "system//io.*"], []),
    "proc/interrupts": (
        ["irq/*", "system//irqs.count", *of("cpu/*", "irqs*", "irq.clock*", "irq.dsptch*")], []),
    "proc/irq/24/smp_affinity_list": (["irq/24/affinity"], []),
    "proc/812/stat": (
        of("task/812", *STAT_FIELDS, *TASK_STAT_FIELDS, "time.cumulative*")
        + of("system/", "threads", "tasks.running", "tasks.zombie", "tasks.stopped",
             "tasks.blocked"),
        of("task/812", *RATES) + of("thread/81?", *RATES)),
    "proc/812/statm": ([], of("t*/81?", "rss", "allocated", "mem.pct")),
    "proc/812/status": (
        of("task/812", "uid*", "user", "shmem", "ptsize", "imsize", "swap", "handles.table.*"), []),
    "proc/812/io": (["task/812/io.*"], []),
    "proc/812/schedstat": ([], []),
    "proc/812/smaps_rollup": (["task/812/pss"], []),
    **thread_files(812),
    **thread_files(815),
}
# Any bytes in these are a name, so only their absence shows.
NAMES = {
    "proc/812/cmdline": (["t*/81?/cmdline"], []),
    "proc/sys/kernel/hostname": (["host"], []),
    "proc/sys/kernel/random/boot_id": ([], []),
}
# What is left of a lone value is a value too, and is taken even without its line end.
LONE_VALUES = {"proc/uptime", "sys/class/net/eth0/speed", "proc/irq/24/smp_affinity_list",
               "sys/class/net/eth0/operstate", "sys/class/net/eth0/carrier_down_count"}
WHOLE = {
    "missing": None,
    "empty": b"",
    "words": b"lorem ipsum: dolor (sit) -1 amet\n" * 3,
    "noise": random.Random(1).randbytes(3000),
}


@functools.cache
def every_field():
    flags = []
    for table in ("system", *KEYS):
        fields = [line.split() for line in run("list", table).stdout.decode().splitlines()]
        rates = [f"{name}:rate" for name, kind, *_ in fields if kind == "counter"]
        flags += ["-T", table, "-f", ",".join(["all", *rates])]
    return flags


def flatten(report):
    flat = {name: report[name] for name in ("time", "host", "interval")}
    for table in ("system", *KEYS):
        rows = by_key(report[table], KEYS[table]) if table in KEYS else {"": report[table][0]}
        for key, row in rows.items():
            flat |= {f"{table}/{key}/{field}": value for field, value in row.items()}
    return {name: value for name, value in flat.items() if value is not None}


class Series:
    """Four samples of a whole machine, the second of which can have one file damaged."""

    def __init__(self, directory):
        self.trees = [write(directory / str(n), machine(n)) for n in range(4)]
        self.intact = self.read()

    def read(self):
        flags = [word for tree in self.trees for word in ("--sysroot", tree)]
        return [flatten(report) for report in reports(*flags, *every_field())]

    def read_with(self, path, content):
        file = self.trees[1] / path
        original = file.read_bytes()
        file.unlink()
        try:
            write(self.trees[1], {path: content})
            return self.read()
        finally:
            file.write_bytes(original)

    def check(self, path, content, whole=True):
        must, may = (OWNED | NAMES)[path]
        during, after, later = self.read_with(path, content)
        for found, intact in zip((during, after), self.intact):
            wrong = {name: value for name, value in found.items() if intact.get(name) != value}
            assert not wrong, content
            lost = set(intact) - set(found)
            assert not lost - matching(lost, must + may), content
        assert not whole or not matching(during, must)
        assert later == self.intact[2]


def matching(names, patterns):
    return {name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)}


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    return Series(tmp_path_factory.mktemp("series"))


def test_every_file_is_accounted_for(series):
    others = ["proc/1/*", "proc/812/fd/*", "sys/class/net/lo/*", "*/device", "*/ifindex",
              "*/flags", "proc/net/route", "proc/net/if_inet6", "etc/passwd"]
    assert set(machine(0)) - matching(machine(0), others) == {*OWNED, *NAMES}
    for must, _ in OWNED.values():
        assert all(matching(series.intact[0], [pattern]) for pattern in must)


@pytest.mark.parametrize("damage", WHOLE)
@pytest.mark.parametrize("path", OWNED)
def test_a_file_with_nothing_of_use(series, path, damage):
    # A tree without proc/stat is no tree.
    series.check(path, b"\n" if (path, damage) == ("proc/stat", "missing") else WHOLE[damage])


@pytest.mark.parametrize("path", NAMES)
def test_a_missing_name(series, path):
    series.check(path, None)


@pytest.mark.parametrize("path", [path for path in OWNED if path not in LONE_VALUES])
def test_a_file_that_is_cut(series, path):
    text = os.fsencode(machine(1)[path])
    second_line, last_line = text.find(b"\n") + 1, text.rfind(b"\n", 0, -1) + 1
    for length in {2, second_line + 1, len(text) // 3, len(text) // 2, last_line + 16,
                   len(text) - 3}:
        # A cut between lines leaves a well-formed file, with fewer rows.
        if length < len(text) and text[length - 1] != ord("\n"):
            series.check(path, text[:length], whole=False)
