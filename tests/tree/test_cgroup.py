"""The cgroup table on each cgroup version, against figures worked out from the trees' numbers."""

import dataclasses
import functools
import subprocess

import pytest

from cgtrees import (HOST_MEMORY, HYBRID, HYBRID_SPLIT, LAYOUTS, V1, V1_APART, V2, blkio, busy,
                     id_of, keyed, table_of, tables)
from program import ROOT, by_key, reports, run
from trees import GIB, MIB, MS, SECOND, Link, process, series, uptime

each_layout = pytest.mark.parametrize("layout", LAYOUTS, ids=str)
each_version = pytest.mark.parametrize("layout", [V1, V2], ids=str)

# The second sample is 101 paces from zero.
N = 101
EXPECTED = {
    "cpu.time": 450 * MS * N, "cpu.pct": 45, "cpu.limit": 0.5, "cpu.allowed": 4,
    "cpu.periods": 10 * N, "cpu.throttled": 4 * N, "cpu.throttled:rate": 4,
    "cpu.throttled.pct": 40, "cpu.throttled.time": 1300 * MS * N,
    "mem.usage": 400 * MIB, "mem.used": 256 * MIB, "mem.cache": 200 * MIB, "mem.anon": 190 * MIB,
    "mem.shmem": 6 * MIB, "mem.swap": 9 * MIB, "mem.limit": GIB, "mem.ceiling": GIB, "mem.pct": 25,
    "mem.refaults": 730 * N, "mem.refaults:rate": 730,
    "mem.oom_kills": 2 * N, "mem.oom_kills:delta": 2, "mem.ooms": 4 * N,
    "io.read": 4096 * N, "io.write": 126976 * N, "io.read:rate": 4096, "io.write:rate": 126976,
    "io.layers.read": 4096 * N, "io.layers.write": 126976 * N, "io.layers": 131072 * N,
    "pids": 7, "pids.limit": 200, "pids.limit.own": 200, "cpu.limit.own": 0.5,
    "mem.limit.own": GIB, "mem.ceiling.own": GIB, "mem.own.pct": 25, "mem.limit.high": 900 * MIB,
    "pids.pct": 3.5, "pids.refused": 3 * N, "frozen": 0,
    "psi.cpu.time": 90 * MS * N, "psi.mem.time": 5 * MS * N, "psi.io.time": 250 * MS * N,
    "psi.cpu.pct": 9, "psi.mem.pct": 0.5, "psi.io.pct": 25,
}


def expected(layout):
    """v1 has no pressure, memory.high or count of shortages, and its freezer is not read."""
    lacking = ("psi.", "frozen") * (layout.v2 is None)
    lacking += ("mem.limit.high", "mem.ooms") * ("memory" in layout.v1)
    return {name: None if name.startswith(lacking) else value
            for name, value in EXPECTED.items()}


def picked(row, names):
    return {name: row[name] for name in names}


def check(directory, wanted, *samples, path="/a"):
    """Checks a cgroup's fields in the last report."""
    rows = tables(directory, "cgroup", ",".join(wanted), *samples * (1 + (len(samples) == 1)))
    assert picked(rows[-1][path], wanted) == wanted


def history(directory, field, *samples, path="/a"):
    return [rows[path][field] if path in rows else "gone"
            for rows in tables(directory, "cgroup", field, *samples)]


def one(layout, **figures):
    return layout.host() | layout.cgroup("/a", **figures)


def test_pressure_from_before_the_interval_is_in_the_total_alone(tmp_path):
    samples = [one(V2, cpu=n * MS, psi_io=seconds * SECOND)
               for n, seconds in enumerate((0, 20, 21, 500))]
    assert history(tmp_path, "psi.io.pct", *samples) == [None, 100, None]
    assert history(tmp_path, "psi.io.time", *samples) == [20 * SECOND] + [21 * SECOND] * 2


def test_every_figure_has_an_expectation():
    listed = {line.split()[0] for line in run("list", "cgroup").stdout.decode().splitlines()[1:]}
    # test_disk_findings.py has the limits on I/O.
    listed -= {name for name in listed if name.startswith("io.") and "limit" in name}
    assert listed - set(EXPECTED) == {"path", "name", "parent", "runq.latency"}


@each_layout
@pytest.mark.parametrize("mountinfo", ["self", "1", None])
def test_fields(tmp_path, layout, mountinfo):
    def sample(n):
        files = one(layout, **busy(n))
        text = files.pop("proc/self/mountinfo")
        return files | ({f"proc/{mountinfo}/mountinfo": text} if mountinfo else {})

    [rows] = tables(tmp_path, "cgroup", ",".join(EXPECTED), sample(0), sample(1))
    assert set(rows) == {"/", "/a"}
    assert picked(rows["/a"], EXPECTED) == expected(layout)


@each_layout
def test_a_container_has_the_same_fields(tmp_path, layout):
    [rows] = tables(tmp_path, "container", ",".join(EXPECTED),
                    *(layout.host() | layout.docker("web", 50, **busy(n)) for n in (0, 1)))
    assert picked(rows[id_of("web")], EXPECTED) == expected(layout)


@each_version
def test_a_field_asked_for_alone_brings_what_it_is_made_from(tmp_path, layout):
    flags = series(tmp_path, one(layout, **busy(0)), one(layout, **busy(1)))
    for name, value in expected(layout).items():
        [report] = reports(*flags, "-T", "cgroup", "-f", name)
        assert by_key(report["cgroup"], "path")["/a"][name] == value, name


@each_version
def test_rates_follow_the_trees_clock(tmp_path, layout):
    wanted = {"cpu.pct": 11.25, "io.read:rate": 1024, "cpu.throttled.pct": 40}
    check(tmp_path, wanted, one(layout, **busy(0)), one(layout, **busy(1)) | uptime(1004))
    check(tmp_path, {"cpu.pct": None, "io.read:rate": None, "pids": 7},
          one(layout, **busy(0)), one(layout, **busy(1)) | uptime(1000))


@each_version
@pytest.mark.parametrize("figures, wanted", [
    (dict(usage=900 * MIB, cache=890 * MIB, shmem=890 * MIB), {"mem.used": 900 * MIB}),
    (dict(usage=5120 * MIB, inactive=4812 * MIB, cache=5000 * MIB),
     {"mem.used": 308 * MIB, "mem.cache": 5000 * MIB, "mem.usage": 5120 * MIB}),
    (dict(usage=2 * GIB), {"mem.limit": None, "mem.pct": 25, "mem.ceiling": HOST_MEMORY,
                           "cpu.limit": None, "pids.limit": None}),
    (dict(usage=2 * GIB, limit=64 * GIB), {"mem.limit": 64 * GIB, "mem.pct": 25}),
    (dict(usage=MIB, inactive=2 * MIB), {"mem.used": MIB}),
    (dict(quota=1600000), {"cpu.limit": 16}),
    (dict(quota=1000, period=1000000), {"cpu.limit": 0.001}),
    (dict(quota=30000, period=20000), {"cpu.limit": 1.5}),
    (dict(cpus="3"), {"cpu.allowed": 1}),
    (dict(periods=50, throttled=50), {"cpu.throttled.pct": None, "cpu.pct": 0}),
])
def test_memory_and_limits(tmp_path, layout, figures, wanted):
    check(tmp_path, wanted, one(layout, **figures))


def test_no_limit_on_v1_with_large_pages(tmp_path):
    check(tmp_path, {"mem.limit": None}, one(V1, limit=2**63 - 65536))


def test_a_limit_of_zero_is_a_limit(tmp_path):
    zeros = {"sys/fs/cgroup/a/pids.max": "0\n", "sys/fs/cgroup/a/memory.max": "0\n"}
    check(tmp_path, {"pids.limit": 0, "mem.limit": 0, "mem.pct": None}, one(V2) | zeros)


@each_version
def test_without_the_machines_memory_there_is_no_share_of_it(tmp_path, layout):
    check(tmp_path, {"mem.pct": None, "mem.used": MIB},
          one(layout, usage=MIB) | {"proc/meminfo": None})


def test_refaults_before_they_were_counted_by_kind(tmp_path):
    stat = {"sys/fs/cgroup/a/memory.stat": keyed(inactive_file=0, workingset_refault=41)}
    check(tmp_path, {"mem.refaults": 41, "mem.cache": None}, one(V2) | stat)


@pytest.mark.parametrize("kernel, usage, periods, throttled, held, stalls, memory", [
    ("6.1", 1152375, 24, 13, 1008868, (352831, 1387, 576218), 73728),
    ("6.12", 1848839, 28, 17, 1377768, (532885, 16016, 573985), 77824),
])
def test_captured_files(tmp_path, kernel, usage, periods, throttled, held, stalls, memory):
    subprocess.run(["tar", "-xzf", ROOT / "tests/data/cgroup2.tar.gz", "-C", tmp_path], check=True)
    files = {f"sys/fs/cgroup/a/{file.name}": file.read_bytes()
             for file in (tmp_path / kernel).iterdir()}
    check(tmp_path, {
        "cpu.time": usage * 1000, "cpu.periods": periods, "cpu.throttled": throttled,
        "cpu.throttled.time": held * 1000, "cpu.limit": 0.2, "cpu.allowed": None,
        "mem.usage": memory, "mem.used": memory, "mem.limit": 32 * MIB, "mem.cache": 0,
        "mem.refaults": 0, "mem.oom_kills": 1, "mem.swap": 0, "io.read": 0, "io.write": 4 * MIB,
        "pids": 0, "pids.limit": 20,
        **{f"psi.{name}.time": us * 1000 for name, us in zip(("cpu", "mem", "io"), stalls)},
    }, V2.host() | files)


def test_names_and_parents(tmp_path):
    unit = r"/system.slice/my\x2dapp@a\x20b.service"
    rows = table_of(tmp_path, "cgroup", "name,parent",
                    V2.host() | V2.cgroup(unit) | V2.docker("web", 50))
    assert {path: (row["name"], row["parent"]) for path, row in rows.items()} == {
        "/": ("/", None), "/system.slice": ("system.slice", "/"), "/docker": ("docker", "/"),
        unit: ("my-app@a b.service", "/system.slice"),
        f"/docker/{id_of('web')}": ("web", "/docker")}


@pytest.mark.parametrize("mount, kept", [
    ("cpu", ["cpu.limit", "cpu.periods", "cpu.throttled"]), ("cpuacct", ["cpu.time", "cpu.pct"]),
    ("cpuset", ["cpu.allowed"]), ("memory", ["mem."]), ("blkio", ["io."]), ("pids", ["pids"]),
])
def test_a_cgroup_in_one_hierarchy_has_its_figures_alone(tmp_path, mount, kept):
    wanted = {name: value if name.startswith(tuple(kept)) else None
              for name, value in expected(V1_APART).items()}
    check(tmp_path, wanted, *(one(V1_APART, only=[mount], **busy(n))
                              | V1_APART.cgroup("/", **busy(7 * n)) for n in (0, 1)))


def test_a_hybrid_hosts_unit_has_cpu_time_from_v2(tmp_path):
    check(tmp_path, {"cpu.pct": 45, "psi.cpu.pct": 9, "mem.used": None, "cpu.limit": None},
          *(one(HYBRID, only=["systemd", "unified"], **busy(n)) for n in (0, 1)))


def test_a_change_of_source_makes_no_spike(tmp_path):
    """cpuacct and v2 have each counted from when the cgroup was made in them."""
    def sample(n, both):
        return one(HYBRID, only=["unified"], cpu=(500 + n) * SECOND) | HYBRID.cgroup(
            "/a", only=["cpu,cpuacct"] * both, cpu=n * SECOND)

    assert history(tmp_path, "cpu.pct", *map(sample, range(4), [1, 1, 0, 0])) == [100, None, 100]


def test_a_controller_that_is_switched_on_and_off(tmp_path):
    def sample(n, on):
        return {path: text for path, text in one(V2, **busy(n)).items()
                if on or not path.endswith("io.stat")}

    samples = map(sample, range(5), [0, 1, 1, 0, 1])
    assert history(tmp_path, "io.read:rate", *samples) == [None, 4096, None, None]


@each_layout
def test_a_cgroup_that_comes_goes_and_is_made_again(tmp_path, layout):
    samples = [layout.host() if seconds is None else one(layout, cpu=seconds * SECOND)
               for seconds in (None, 500, 501, None, 900, 901, 3, 4)]
    assert history(tmp_path, "cpu.pct", *samples) == [None, 100, "gone", None, 100, None, 100]


@each_version
def test_a_cgroup_made_again_has_no_rate_of_any_counter(tmp_path, layout):
    check(tmp_path, {"cpu.pct": None, "io.read:rate": None, "mem.refaults:rate": None},
          one(layout, **busy(0)), one(layout, **busy(50) | {"cpu": MS}))


def test_kills_on_v1_add_up_as_on_v2(tmp_path):
    """v1 counts a kill only in the victim's own cgroup."""
    def sample(**kills):
        return functools.reduce(dict.__or__, (V1.cgroup(f"/a/{name}", kills=count)
                                              for name, count in kills.items()), one(V1, kills=1))

    samples = sample(b=2, c=4), sample(b=2, c=4), sample(b=3, c=4), sample(b=3), sample(b=3)
    assert history(tmp_path, "mem.oom_kills", *samples) == [7, 8, 8, 8]
    assert history(tmp_path, "mem.oom_kills:delta", *samples) == [0, 1, 0, 0]


def test_old_kills_in_a_renamed_cgroup_are_not_new_ones(tmp_path):
    samples = [one(V1) | V1.cgroup(f"/a/{name}", kills=5) for name in "bbc"]
    before, renamed = history(tmp_path, "mem.oom_kills:delta", *samples)
    assert before == 0 and not renamed


# Mounts


@pytest.mark.parametrize("layout", [V2, V1, HYBRID_SPLIT], ids=str)
def test_mounts_in_an_unusual_place(tmp_path, layout):
    moved = dataclasses.replace(layout, base="sys/my groups")
    check(tmp_path, expected(layout), one(moved, **busy(0)), one(moved, **busy(1)))


@each_layout
def test_a_subtree_that_is_bind_mounted(tmp_path, layout):
    top = "/jobs/night shift"
    sample = layout.host(top) | layout.cgroup("/", pids=5) | layout.cgroup("/a", pids=3)
    rows = table_of(tmp_path, "cgroup", "pids", sample)
    assert {path: row["pids"] for path, row in rows.items()} == {top: 5, f"{top}/a": 3}


@pytest.mark.parametrize("order", [1, -1])
def test_the_whole_hierarchy_is_preferred_to_a_part(tmp_path, order):
    part = dataclasses.replace(V2, base="run/part")
    lines = [each["proc/self/mountinfo"] for each in (part.mountinfo("/a"), V2.mountinfo())]
    sample = one(V2) | V2.cgroup("/b") | part.cgroup("/")
    sample["proc/self/mountinfo"] = "".join(lines[::order])
    assert set(table_of(tmp_path, "cgroup", "name", sample)) == {"/", "/a", "/b"}


def test_a_later_mount_hides_an_earlier_one(tmp_path):
    lines = [V2.mountinfo(top)["proc/self/mountinfo"] for top in ("/", "/a")]
    sample = V2.host() | V2.cgroup("/b") | {"proc/self/mountinfo": "".join(lines)}
    assert set(table_of(tmp_path, "cgroup", "name", sample)) == {"/a", "/a/b"}


def test_the_whole_hierarchy_mounted_over_a_part(tmp_path):
    lines = [V2.mountinfo(top)["proc/self/mountinfo"] for top in ("/a", "/")]
    sample = V2.host() | V2.cgroup("/b") | {"proc/self/mountinfo": "".join(lines)}
    assert set(table_of(tmp_path, "cgroup", "name", sample)) == {"/", "/b"}


def test_links_among_cgroups_are_not_followed(tmp_path):
    (tmp_path / "outside").write_text("77\n")
    sample = one(V2) | {"sys/fs/cgroup/a/loop": Link(".."), "sys/fs/cgroup/out": Link(tmp_path),
                        "sys/fs/cgroup/a/pids.current": Link(tmp_path / "outside")}
    rows = table_of(tmp_path, "cgroup", "pids", sample)
    assert {path: row["pids"] for path, row in rows.items()} == {"/": None, "/a": None}


@pytest.mark.parametrize("table", ["cgroup", "container"])
@pytest.mark.parametrize("files", [{}, V2.mountinfo(), V1.mountinfo()], ids=["bare", "v2", "v1"])
def test_no_cgroups_at_all(tmp_path, table, files):
    flags = series(tmp_path, files, files)
    assert reports(*flags, "-T", table)[0][table] == []
    assert b"no cgroup file system" in run(*flags, "-b", "-T", table).stderr
    assert run(*flags, "-b", "-T", "system").stderr == b""


# Block devices

DISKSTATS = "".join(f"{device.replace(':', ' ')} {name}{' 0' * 17}\n" for device, name in {
    "8:0": "sda", "8:16": "sdb", "253:0": "dm-0", "253:1": "dm-1", "9:0": "md0", "7:0": "loop0",
    "259:0": "nvme0c0n1", "259:1": "nvme0n1"}.items())


@each_version
@pytest.mark.parametrize("devices, once", [
    ({"8:0": 100, "8:16": 30}, 130),
    ({"253:0": 100, "8:0": 100}, 100),
    ({"253:1": 100, "253:0": 100, "8:0": 100}, 100),
    ({"9:0": 100, "8:0": 50, "8:16": 50}, 100),
    ({"253:0": 100, "8:0": 100, "8:16": 30}, 130),
    ({"259:0": 100, "259:1": 100}, 100),
    # The layer below may charge its I/O to another cgroup.
    ({"253:0": 100}, 100),
])
def test_stacked_devices_count_once(tmp_path, layout, devices, once):
    io = {device: (size * MIB, size) for device, size in devices.items()}
    check(tmp_path, {"io.read": once * MIB, "io.write": once,
                     "io.layers.write": sum(devices.values())},
          one(layout, io=io) | {"proc/diskstats": DISKSTATS})


def test_a_stacked_device_is_known_by_its_slaves(tmp_path):
    sample = one(V2, io={"250:0": (100, 0), "8:0": (100, 0)})
    check(tmp_path, {"io.read": 100}, sample | {"sys/dev/block/250:0/slaves/sda": Link("../sda")})


@pytest.mark.parametrize("text, read", [
    ("", 0), ("8:16 \n8:0 rbytes=5 wbytes=6 rios=1 wios=1 dbytes=0 dios=0\n", 5),
    ("8:16 8:0 rbytes=5 wbytes=6 rios=1 wios=1 dbytes=0 dios=0\n", 5),
    ("8:0 rbytes=5 wbytes=6 rios=1 wios=1 cost.vrate=100.00 cost.usage=9 depth=max\n", 5),
])
def test_forms_of_io_stat(tmp_path, text, read):
    check(tmp_path, {"io.read": read}, one(V2) | {"sys/fs/cgroup/a/io.stat": text})


@pytest.mark.parametrize("serviced, read", [({"8:0": (1, 1)}, 900), ({}, 5)])
def test_v1_prefers_the_schedulers_counters_if_it_keeps_any(tmp_path, serviced, read):
    files = {"blkio.io_serviced_recursive": blkio(serviced),
             "blkio.io_service_bytes_recursive": blkio({"8:0": (900, 1)} if serviced else {})}
    check(tmp_path, {"io.read": read}, one(V1, io={"8:0": (5, 6)})
          | {f"sys/fs/cgroup/blkio/a/{name}": text for name, text in files.items()})


@pytest.mark.parametrize("kernel, io, read, written", [
    ("5.10.0", {"8:0": (0, 0)}, 0, 0),
    ("6.1.0-18-amd64", {"8:0": (0, 0)}, None, None), ("6.1.0-18-amd64", {"8:0": (5, 0)}, 5, None),
    ("6.12.9", {}, None, None), ("6.12.9", {"8:0": (5, 0)}, 5, 0),
])
def test_a_v1_throttle_without_a_rule_may_count_nothing(tmp_path, kernel, io, read, written):
    """6.1 counts only what this cgroup has a rule for; 6.12, any disk for which one has a rule."""
    check(tmp_path, {"io.read": read, "io.write": written, "io.layers": read or 0},
          one(V1, io=io) | V1.cgroup("/b", io={"8:0": (9, 9)})
          | {"proc/sys/kernel/osrelease": f"{kernel}\n"})


# Tasks


@pytest.mark.parametrize("layout, text, path", [
    (V2, "1:net_cls:/\n0::/init.scope\n", "/init.scope"),
    (V2, "0::/init.scope\n1:net_cls:/elsewhere\n", "/init.scope"),
    (V2, "0::/a:b/c d\n", "/a:b/c d"),
    (V2, "0::/a (deleted)\n", "/a"),
    (V1, "3:memory:/a\n2:cpu,cpuacct:/\n1:name=systemd:/a/b\n0::/\n", "/a/b"),
    (HYBRID, "2:cpu,cpuacct:/user.slice\n0::/user.slice/s.scope\n", "/user.slice/s.scope"),
    (V2, "0::/cut", None), (V2, "", None), (V2, "lorem ipsum\n", None), (V2, None, None),
], ids=repr)
def test_a_tasks_cgroup(tmp_path, layout, text, path):
    rows = table_of(tmp_path, "task", "cgroup,container",
                    layout.host() | process(9) | {"proc/9/cgroup": text})
    assert rows[9] == {"pid": 9, "cgroup": path, "container": None}
    assert rows[1]["cgroup"] == "/"


def test_a_task_that_is_moved(tmp_path):
    samples = [V2.host() | process(9) | V2.member(9, path) for path in ("/a", "/a", "/b")]
    found = tables(tmp_path, "task", "cgroup", *samples)
    assert [rows[9]["cgroup"] for rows in found] == ["/a", "/b"]
