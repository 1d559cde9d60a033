"""disk-saturated without a long queue: a slow disk, held writers, and a cgroup's I/O limit."""

import random

import pytest

from cgtrees import V1, V2, blkio
from incidents import disk, listed, usual_thresholds_fixture  # noqa: F401
from trees import KIB, MIB, diskstats, history, meminfo, process, stat, thread
from troubles import standing


def found(directory, make):
    rows = listed(directory, [make(n) for n in range(1, 5)])[-1].values()
    return [(row["subject"], row["severity"], row["summary"]) for row in rows]


@pytest.mark.parametrize("requests, util, severity", [
    (11, 100, None), (10, 100, "warning"), (1, 100, "critical"), (5, 50, None)])
def test_a_slow_disk_with_a_short_queue(tmp_path, requests, util, severity):
    assert found(tmp_path, disk(1, util=util, requests=requests)) == (
        [("disk.sda", severity, f"sda is slow: a request takes {1000 // requests} ms, with only "
          "1.0 queued; rsync (60) writes 7.0M/s")] if severity else [])


def test_requests_that_outlast_an_interval_are_no_queue(tmp_path):
    samples = [diskstats({"sda": dict(reads=n // 2, read_ms=n // 2 * 2000, queue_ms=n // 2 * 2000,
                                      busy_ms=1000 * n, inflight=1)}) for n in range(7)]
    [row] = listed(tmp_path, samples)[-1].values()
    assert (row["severity"], row["summary"]) == ("critical", "sda is slow: a request takes 2000 ms")


@pytest.mark.parametrize("sectors, cause", [(16000, "disk-saturated/sda"), (4000, None)])
def test_a_volume_on_a_saturated_disk_is_its_effect(tmp_path, sectors, cause):
    def make(n):
        busy = dict(writes=200 * n, write_ms=9000 * n, queue_ms=9000 * n, busy_ms=1000 * n)
        return {"sys/class/block/dm-0/slaves/sda": ""} | diskstats({
            "dm-0": busy | dict(write_sectors=sectors * n),
            "sda": busy | dict(write_sectors=16384 * n)})

    rows = listed(tmp_path, [make(n) for n in range(4)])[-1].values()
    assert {row["subject"]: row["cause"] for row in rows} == {"disk.sda": None, "disk.dm-0": cause}


def test_who_is_blocked(tmp_path):
    [(_, _, summary)] = found(tmp_path, lambda n: disk(8)(n) | stat()
                              | process(60, "rsync", state="D", written=7 * MIB * n)
                              | process(70, "postgres", state="D")
                              | process(71, "jbd2/sda1-8", state="D", threads=9, flags=0x200000))
    assert summary.endswith("rsync (60) writes 7.0M/s; postgres (70) is blocked")


@pytest.mark.parametrize("written, end", [
    (7, "; short-lived children of sh (60) write 7.0M/s"), (900, "; cp (204) is blocked")],
    ids=["short-lived", "one that had run for long"])
def test_writers_that_come_and_go(tmp_path, written, end):
    def make(n):
        return (disk(8)(n) | process(60, "sh", written=written * MIB * n, cminflt=90 * n)
                | thread(60, 60, "sh") | {"proc/60/task/60/io": process(60)["proc/60/io"]}
                | process(200 + n, "cp", state="D", ppid=60))

    [(_, _, summary)] = found(tmp_path, make)
    assert summary.endswith("40 ms each" + end)


def unwritten(dirty):
    return (meminfo(MemTotal=1000 * KIB, MemAvailable=800 * KIB, Dirty=dirty * KIB,
                    Writeback=20 * KIB)
            | {"proc/vmstat": f"nr_dirty_threshold {100 * MIB // 4096}\npgmajfault 0\n"})


@pytest.mark.parametrize("others, severity", [("S", "notice"), ("D", "warning")])
def test_a_writer_whose_io_is_hidden_is_no_bystander(tmp_path, others, severity):
    assert [row[1] for row in found(tmp_path, lambda n: (
        disk(2)(n) | process(60, "rsync", state="D") | process(70, "postgres", state=others)
        | unwritten(60)))] == [severity]


@pytest.mark.parametrize("dirty, others, severity", [
    (54, "D", None), (60, "S", "notice"), (60, "D", "warning")])
def test_writers_held_for_writeback(tmp_path, dirty, others, severity):
    def make(n):
        return disk(2)(n) | process(70, "postgres", state=others) | unwritten(dirty)

    assert found(tmp_path, make) == (
        [("disk.sda", severity, "writers are held until sda catches up: 80.0M waits to be written, "
          "at 8.0M/s; rsync (60) writes 7.0M/s" + "; postgres (70) is blocked" * (others == "D"))]
        if severity else [])


def limited(layout, devices):
    """`devices` maps "8:0" to four limits (None for none) and four counts: of bytes read and
    written, and of reads and writes."""
    files = layout.host() | layout.cgroup(
        "/backup", io={name: counts[:2] for name, (_, counts) in devices.items()})

    def lines(*keys, part):
        return "".join(f"{name} " + " ".join(f"{key}={'max' if value is None else value}"
                                             for key, value in zip(keys, device[part])) + "\n"
                       for name, device in devices.items())

    if layout == V2:
        return files | {
            "sys/fs/cgroup/backup/io.max": lines("rbps", "wbps", "riops", "wiops", part=0),
            "sys/fs/cgroup/backup/io.stat": lines("rbytes", "wbytes", "rios", "wios", part=1)}
    base = "sys/fs/cgroup/blkio/backup/blkio.throttle"
    for kind, word in enumerate(["read_bps", "write_bps", "read_iops", "write_iops"]):
        files[f"{base}.{word}_device"] = "".join(
            f"{name} {limits[kind]}\n" for name, (limits, _) in devices.items() if limits[kind])
    for start, word in (0, "io_service_bytes"), (2, "io_serviced"):
        files[f"{base}.{word}"] = blkio(
            {name: counts[start:start + 2] for name, (_, counts) in devices.items()})
    return files


@pytest.mark.parametrize("layout", [V1, V2], ids=str)
@pytest.mark.parametrize("writes, held", [(89, False), (100, True)])
def test_a_cgroup_at_its_limit(tmp_path, layout, writes, held):
    """The disk that it reads has no limit."""
    assert found(tmp_path, lambda n: limited(layout, {
        "8:0": ([None] * 4, (90 * MIB * n, 0, 900 * n, 0)),
        "8:16": ((None, 2 * MIB, None, 100), (0, MIB * n, 0, writes * n))})) == (
        [("cgroup./backup", "warning",
          "backup is held to its I/O limit: writing 2.0M/s, 100 writes/s")] if held else [])


@pytest.mark.parametrize("layout", [V1, V2], ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_the_share_is_of_the_tightest_limit_on_any_device(tmp_path, layout, seed):
    draw = random.Random(seed)
    paces = {f"8:{16 * i}": ([draw.choice([None, draw.randrange(10**6, 10**7)]) for _ in range(4)],
                             [draw.randrange(1, 10**6) for _ in range(4)]) for i in range(3)}
    samples = [limited(layout, {name: (limits, [pace * n for pace in counts])
                                for name, (limits, counts) in paces.items()}) for n in (1, 2)]
    shares = [100 * count / limit for limits, counts in paces.values()
              for limit, count in zip(limits, counts) if limit]
    assert history(tmp_path, "cgroup", "/backup", "io.limit.pct", *samples) == [
        pytest.approx(max(shares), abs=0.01)]


def bursts(layout, mebibytes, limits=None):
    """So much has been written at each sample, at 1M a second unless other limits are given."""
    return [limited(layout, {"8:0": ((None, limit * MIB, None, None), (0, done * MIB, 0, done))})
            for done, limit in zip(mebibytes, limits or [1] * len(mebibytes))]


@pytest.mark.parametrize("layout", [V1, V2], ids=str)
def test_large_requests_hold_a_cgroup_between_its_counts(tmp_path, layout):
    samples = bursts(layout, [0, 0, 4, 4, 4, 4, 7, 7, 7, 7, 7, 7])
    assert history(tmp_path, "cgroup", "/backup", "io.limit.pct", *samples) == (
        [0] + [100] * 7 + [0] * 3)
    [row] = listed(tmp_path, samples)[-1].values()
    assert (row["summary"], row["duration"]) == (
        "backup was held to its I/O limit: writing 1.0M/s", 7 * 10**9)


def test_what_passed_under_another_limit_is_no_backlog(tmp_path):
    samples = bursts(V2, [0, 50, 100, 100], limits=[100, 100, 1, 1])
    assert history(tmp_path, "cgroup", "/backup", "io.limit.pct", *samples) == [50, 0, 0]


def test_without_a_limit_the_share_is_missing(tmp_path):
    samples = [limited(V2, {"8:0": ([None] * 4, [n] * 4)}) for n in (1, 2)]
    assert history(tmp_path, "cgroup", "/backup", "io.limit.pct", *samples) == [None]


@pytest.mark.parametrize("limit, wchan, busy_ms, held", [
    (MIB, "blkdev_direct_IO", 0, True), (None, "blkdev_direct_IO", 0, False),
    (MIB, "percpu_rwsem_wait", 0, False), (MIB, "blkdev_direct_IO", 1000, False),
], ids=["held", "no-limit", "frozen-filesystem", "hung-disk"])
def test_a_large_request_from_before_the_first_sample(tmp_path, limit, wchan, busy_ms, held):
    rows = listed(tmp_path, [
        limited(V1, {"8:0": ((None, limit, None, None), (0, 64 * MIB, 0, 1))})
        | standing(50, "D", "dd", wchan=wchan) | V1.member(50, "/backup")
        | diskstats({"sda": dict(busy_ms=busy_ms * n)}) for n in range(4)])[-1]
    assert rows["task-hung/50"]["cause"] == ("disk-saturated/backup" if held else None)
    assert [row["summary"] for row in rows.values() if row["kind"] == "disk-saturated"] == [
        "backup is held to its I/O limit: writing 1.0M/s; dd (50) is blocked"] * held
