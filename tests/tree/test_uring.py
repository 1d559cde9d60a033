"""Rings in trees: real fdinfo of three kernels, and that text altered."""

import random

import pytest

from program import by_key, reports
from trees import TICK, series, thread
from uring_trees import DATA, RING, captured_threads, fdinfo, holder, moved, polled

FIGURES = "submissions completions sq.size cq.size sq.pending cq.pending overflow"

# Each file's inode, and its FIGURES.
CAPTURED = {
    "6.1-plain": (217, [3675, 3674, 16, 16, 0, 15, 0]),
    "6.1-cached": (270, [2307, 2296, 16, 16, 1, 4, 0]),
    "6.1-sqpoll": (12432, [3738, 3737, 16, 16, 0, 15, 0]),
    "6.1-poll": (5618, [3, 0, 4096, 8192, 0, 0, 0]),
    "6.1-overflow": (13394, [20, 8, 4, 8, 2, 8, 12]),
    "6.12-cached": (1281, [3371, 3358, 16, 16, 1, 2, 0]),
    "6.12-sqpoll": (3289, [5795, 5795, 16, 16, 0, 16, 0]),
    "7.3-plain": (324935, [27812, 27796, 16, 16, 0, 0, 0]),
    "7.3-sqpoll": (335702, [17125, 17109, 16, 16, 0, 0, 0]),
    "7.3-poll": (335930, [3, 0, 4096, 8192, 0, 0, 0]),
    "7.3-overflow": (335915, [20, 8, 4, 8, 2, 8, 12]),
}
# Written from the source of Linux 5.15, where all rings have one inode.
OLD = ("pos:\t0\nflags:\t02000002\nmnt_id:\t15\nino:\t1057\nSqThread:\t-1\nSqThreadCpu:\t-1\n"
       "UserFiles:\t0\nUserBufs:\t0\nPollList:\n")


def rings(directory, fields, *samples):
    """In each report, lists of those fields by inode."""
    return [{inode: [row[name] for name in fields.split()]
             for inode, row in by_key(report["ring"], "inode").items()}
            for report in reports(*series(directory, *samples), "-T", "ring", "-f", fields)]


def one_ring(directory, fields, *samples):
    return [row for report in rings(directory, fields, *samples) for [row] in [report.values()]]


@pytest.mark.parametrize("name", CAPTURED)
def test_captured_figures(tmp_path, name):
    inode, figures = CAPTURED[name]
    tree = holder(fdinfo(name))
    assert rings(tmp_path, f"pid comm fd source stale {FIGURES}", tree, tree) == [
        {inode: [50, "server", 3, "50", None, *figures]}]


@pytest.mark.parametrize("kernel", ["6.1", "6.12", "7.3"])
def test_captured_overflow_polls_and_workers(tmp_path, kernel):
    full, polling = holder(fdinfo(f"{kernel}-overflow")), holder(fdinfo(f"{kernel}-poll"))
    assert one_ring(tmp_path, "overflow sq.pct cq.pct", full, full) == [[12, 50, 100]]
    assert one_ring(tmp_path, "overflow", polling, polling) == [[0]]
    count = (DATA / f"threads-{kernel}-async.txt").read_text().count(" iou-wrk-")
    trees = [holder(fdinfo(f"{kernel}-async")) | captured_threads(f"{kernel}-async", ticks)
             for ticks in (100, 105)]
    assert count >= 8
    assert one_ring(tmp_path, "workers workers.cpu.pct sqpoll", *trees) == [[count, 5 * count, 0]]


@pytest.mark.parametrize("kernel, busy", [("6.1", None), ("6.12", 3), ("7.3", 3)])
def test_sqpoll_shows_its_work_and_not_its_spinning(tmp_path, kernel, busy):
    def tree(n):
        times = {"SqTotalTime": 900_000 * n, "SqWorkTime": 27_000 * n} if busy else {}
        return holder(fdinfo(f"{kernel}-sqpoll", **times)) | captured_threads(
            f"{kernel}-sqpoll", 90 * n)

    assert one_ring(tmp_path, "sqpoll workers workers.cpu.pct sqpoll.busy.pct",
                    tree(1), tree(2), tree(2)) == [[1, 1, 90, busy], [1, 1, 0, busy and 0]]


def in_another_namespace(files):
    return files | {"proc/50/fdinfo/3": files["proc/50/fdinfo/3"].replace("d:\t51", "d:\t9051")}


@pytest.mark.parametrize("make, busy", [
    (polled, 30),
    (lambda n: polled(n, work=1_010_000), 100),
    (lambda n: polled(n, work=1_400_000), None),
    (lambda n: polled(n, 49), 30),
    (lambda n: in_another_namespace(polled(n)), 30),
    (lambda n: in_another_namespace(polled(n, 49)), None),
    (lambda n: in_another_namespace(polled(n, 49, release="6.18.0-rc7", total=1_000_000)), 30),
])
def test_a_poller_is_measured_by_its_own_time(tmp_path, make, busy):
    assert one_ring(tmp_path, "sqpoll.busy.pct", make(1), make(2)) == [[busy]]


@pytest.mark.parametrize("release, work, kept", [
    ("6.18.0", 2_500_000, 2_500_000), ("6.18.0", 9_000_000, 0), ("6.12.30", 2_500_000, 0)])
def test_a_long_pass_of_a_poller_is_booked_late(tmp_path, release, work, kept):
    samples = [polled(n, release=release, total=1_000_000, work=each)
               for n, each in ((4, 0), (5, work // 5))]
    assert one_ring(tmp_path, "sqpoll.busy.pct sqpoll.work", *samples) == [[None, kept * 1000]]


def test_a_ring_that_rewinds_has_no_count_of_submissions(tmp_path):
    samples = [holder(moved(count, SqHead=0, SqTail=0)) for count in (0, 5000, 10000)]
    assert one_ring(tmp_path, "submissions:rate sq.pending completions:rate", *samples) == [
        [None, None, 5000]] * 2
    assert [report["uring"][0]["submissions:rate"]
            for report in reports(*series(tmp_path, *samples), "-T", "uring")] == [None, None]
    wrapping = holder(moved(2**32 - 10)), holder(moved(0, CqHead=3, CqTail=3))
    assert one_ring(tmp_path, "submissions:rate", *wrapping) == [[10]]


def test_which_of_two_rings_is_polled_may_be_unknown(tmp_path):
    tree = (holder(fdinfo("6.1-sqpoll")) | holder(fdinfo("6.1-plain"), fd=4)
            | captured_threads("6.1-sqpoll", 1))
    assert rings(tmp_path, "sqpoll", tree, tree) == [{12432: [None], 217: [None]}]


def test_kernel_workers_that_come_and_go(tmp_path):
    def tree(**workers):
        files = holder(moved(0), threads=9) | thread(50, 50) | thread(50, 51, "iou-wrk-9", stime=77)
        for name, ticks in workers.items():
            files |= thread(50, int(name[1:]), "iou-wrk-50", flags=0x10, stime=ticks)
        return files

    assert one_ring(tmp_path, "workers workers.cpu.time:delta", tree(t60=500, t61=20),
                    tree(t61=30), tree(t61=30, t62=4)) == [[1, 10 * TICK], [2, 4 * TICK]]


def test_counters_wrap_at_32_bits(tmp_path):
    counts = [2**32 - 296, 2**32 + 704, 2**32 + 904]
    assert one_ring(tmp_path, "submissions submissions:rate completions:delta",
                    *(holder(moved(count)) for count in counts)) == [
        [counts[1], 1000, 1000], [counts[2], 200, 200]]
    astride = holder(moved(0, SqHead=2**32 - 2, SqTail=1, CqHead=2**32 - 1, CqTail=4))
    assert one_ring(tmp_path, "sq.pending cq.pending", astride, astride) == [[3, 5]]


def test_a_locked_ring_is_missing_and_then_counts_on(tmp_path):
    locked = holder(fdinfo("7.3-lock-busy", ino=77))
    counts = [2**32 - 100, 2**32 + 100, 2**32 + 900, 2**32 + 950]
    trees = [holder(moved(count)) for count in counts]
    assert one_ring(tmp_path, "stale submissions submissions:rate overflow sq.size",
                    *trees[:2], locked, *trees[2:]) == [
        [None, counts[1], 200, 0, 16], ["locked", None, None, None, 16],
        [None, counts[2], None, 0, 16], [None, counts[3], 50, 0, 16]]


def test_a_sum_over_rings_leaves_out_no_stale_one(tmp_path):
    def tree(n, second=None):
        return holder(moved(100 * n)) | holder(second or moved(10 * n, ino=78), fd=4)

    samples = tree(1), tree(2), tree(3, fdinfo("7.3-lock-busy", ino=78)), tree(4), tree(5)
    assert [report["uring"][0]["submissions:rate"] for report in reports(
        *series(tmp_path, *samples), "-T", "uring")] == [110, None, None, 110]


def test_one_row_under_the_oldest_holder(tmp_path):
    def old(n):
        return holder(moved(n), 900, start=10) | holder(moved(n), 900, fd=8, start=10)

    def young(n):
        return holder(moved(n), 40, comm="child", start=20)

    assert one_ring(tmp_path, "pid comm submissions:rate", old(1) | young(1), old(3) | young(3),
                    young(8)) == [[900, "server", 2], [40, "child", 5]]


def test_a_restart_is_a_new_row(tmp_path):
    assert rings(tmp_path, "submissions:rate", holder(moved(5000)),
                 holder(moved(6000, ino=78), start=900), holder(moved(6010, ino=78), start=900),
                 holder(moved(3, ino=78), start=950)) == [{78: [None]}, {78: [10]}, {78: [None]}]


def test_a_ring_that_shows_only_in_maps(tmp_path):
    maps = {"proc/50/maps": "".join(
        f"7f00-7f01 {mode} 00000000 00:0f {inode}      {name}\n" for mode, inode, name in [
            ("rw-s", 91, RING), ("rw-s", 91, RING), ("rw-s", 77, RING), ("r--s", 92, RING),
            ("rw-s", 93, f"/tmp/{RING}"), ("rw-s", 94, "/" + "x" * 40000)])}
    tree = holder(moved(6)) | maps
    assert rings(tmp_path, "stale submissions fd", tree, tree, holder(moved(6))) == [
        {91: ["no-fd", None, None], 77: [None, 6, 3]}, {77: [None, 6, 3]}]


def test_rings_that_share_one_inode(tmp_path):
    tree = holder(OLD) | holder(OLD, fd=4) | holder(OLD, 60)
    assert rings(tmp_path, "pid stale submissions workers", tree, tree) == [{
        500000003: [50, "old", None, 0], 500000004: [50, "old", None, 0],
        600000003: [60, "old", None, 0]}]


def test_a_file_name_cannot_pass_for_figures(tmp_path):
    text = fdinfo("6.1-sqpoll").replace("vda", "x\nSqHead:\t1\nCqOverflowList:\n y")
    assert one_ring(tmp_path, "submissions overflow", holder(text), holder(text)) == [[3738, 0]]


@pytest.mark.parametrize("label, value", [("SqHead", "x"), ("CqTail", 2**32), ("SqMask", ""),
                                          ("SqTail", -1), ("CqMask", "0x" + "f" * 20)])
def test_a_bad_figure_fails_its_ring_alone(tmp_path, label, value):
    tree = holder(moved(5, **{label: value})) | holder(moved(9, ino=78), fd=4)
    assert rings(tmp_path, "stale submissions", tree, tree) == [
        {77: ["failed", None], 78: [None, 9]}]


def test_cut_fdinfo_gives_right_figures_or_none(tmp_path):
    text, (_, right) = fdinfo("7.3-overflow"), CAPTURED["7.3-overflow"]
    ends = [0, *random.Random(5).sample(range(text.index("CqOverflowList")), 60)]
    for row in one_ring(tmp_path, FIGURES, *(holder(text[:end]) for end in ends)):
        assert all(value in (None, whole) for value, whole in zip(row, right))
        assert row[-1] is None
