"""Compares what the BPF iterator says of variety.c's processes with what /proc does."""

from program import by_key
from sandbox import wait_until

FIELDS = ("ppid comm state prio nice threads start kthread cpu time.user time.kernel time.children "
          "vmsize faults.minor faults.major cpu.time uid user cmdline rss io.read io.write "
          "io.children.read io.children.write").split()
THREAD_FIELDS = ("pid comm state cpu start kthread nice sched.prio sched.policy time.user "
                 "time.kernel cpu.time time.wait uid user conswitches conswitches.voluntary rss "
                 "cmdline").split()
KINDS = "threads ended mixed headless reaper scattered niced stranger stopped zombie".split()
TICK = 10**7
WRITTEN = 16 * 4096


def rows_by(reports, method):
    report, = reports("-n", 1, "-d", 0.05, "-T", "system", "-f", "tasks.method", "-T", "task",
                      "-f", ",".join(FIELDS), "-T", "thread", "-f", ",".join(THREAD_FIELDS),
                      *([] if method == "bpf" else ["--no-bpf"]))
    assert report["system"][0]["tasks.method"] == method
    rows = by_key(report["task"], "pid")
    for thread in report["thread"]:
        rows[thread["pid"]].setdefault("thread rows", {})[thread["tid"]] = thread
    return rows


def variety_in(rows):
    return {row["comm"][2:]: row for row in rows.values() if row["comm"].startswith("v-")}


def assert_same(ours, theirs, fields=FIELDS):
    """The two ways of dividing CPU time can round to neighbouring ticks."""
    for name in fields:
        slack = TICK if name in ("time.user", "time.kernel") else 0
        assert ours[name] == theirs[name] or (
            slack and abs(ours[name] - theirs[name]) <= slack), (name, ours, theirs)


def compare(reports):
    """Returns all the rows by each method."""
    def at_rest():
        before = rows_by(reports, "bpf")
        files = rows_by(reports, "clocks")
        after = variety_in(rows_by(reports, "bpf"))
        return all(row["cpu.time"] == after[name]["cpu.time"] and row["state"] in "STZ"
                   for name, row in variety_in(before).items()) and (before, files)

    # The iterator goes first, since reading stat settles how the kernel divides CPU time.
    iterated, files = wait_until(at_rest, "the processes to rest")
    ours, theirs = variety_in(iterated), variety_in(files)
    assert sorted(ours) == sorted(theirs) == sorted(KINDS)
    for kind in KINDS:
        assert_same(ours[kind], theirs[kind])
        assert ours[kind]["thread rows"].keys() == theirs[kind]["thread rows"].keys()
        for tid, thread in ours[kind]["thread rows"].items():
            assert_same(thread, theirs[kind]["thread rows"][tid], THREAD_FIELDS)
    for kind, alive, workers in ("threads", 4, 3), ("ended", 1, 2), ("mixed", 4, 5):
        assert ours[kind]["threads"] == alive
        assert ours[kind]["cpu.time"] >= workers * 4 * TICK
        assert ours[kind]["io.write"] >= workers * WRITTEN
    assert ours["reaper"]["time.children"] >= 2 * TICK
    assert ours["reaper"]["io.children.read"] >= 4096
    assert ours["headless"]["rss"] is None and ours["stopped"]["state"] == "T"
    return iterated, files
