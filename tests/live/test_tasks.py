"""Processes and threads on this kernel, against ps, /proc and workloads of known size."""

import os
import pwd
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from program import by_key
from sandbox import NOBODY, child_of, sandbox_each_method, wait_until  # noqa: F401

MS = 10**6
TICK = 10 * MS
MIB = 1 << 20
BLOCK = 4096
PAGE = os.sysconf("SC_PAGESIZE")
PRIVATE = ["io.read", "io.write", "io.children.read", "io.children.write", "pss",
           "wchan", "exe", "cwd"]
WAITS = ["syscall", "waits", "waits.kind", "waits.thread", "waits.stack"]


def tasks(report):
    return by_key(report["task"], "pid")


def steady(row):
    """A share of the C library's pages depends on who else has started meanwhile."""
    return {**row, "pss": 0, "age": 0}


def series(reports, worker, field):
    """A field of one process, in each report that has the process."""
    return [row[field] for report in reports if (row := tasks(report).get(worker.pid))]


def cpu_time_of(reports, worker, field):
    """The nanoseconds that a percentage amounts to over the reports."""
    return sum(row[field] * report["interval"] * 10**7
               for report in reports if (row := tasks(report).get(worker.pid)))


def labelled(path):
    pairs = (line.split(":", 1) for line in path.read_text().splitlines() if ":" in line)
    return {label: value.split() for label, value in pairs}


def thread_counters(worker):
    status = labelled(worker.proc / "status")
    return {"time.wait": int((worker.proc / "schedstat").read_text().split()[1]),
            "conswitches": int(status["nonvoluntary_ctxt_switches"][0]),
            "conswitches.voluntary": int(status["voluntary_ctxt_switches"][0])}


def pin(sandbox, worker):
    sandbox.run("taskset", "-a", "-p", "-c", min(os.sched_getaffinity(0)), worker.pid)


@pytest.fixture
def storage(sandbox):
    """A file whose reads and writes the kernel charges to a process."""
    path, worker = sandbox.dir / "data", sandbox.spawn()
    kind = subprocess.check_output(["stat", "-f", "-c", "%T", sandbox.dir], text=True).strip()
    if kind in ("tmpfs", "ramfs"):
        pytest.skip(f"{sandbox.dir} is not on storage")
    worker.do("write", path, 256, 0)
    worker.kill()
    return path


@pytest.fixture
def variety(sandbox):
    """Idle processes that differ in every way that ps shows."""
    parent = sandbox.spawn("Media (New) T")
    parent.do("touch", 8)
    parent.do("share", 2)
    parent.do("burn", 30)
    parent.thread()
    niced, stopped, zombie = parent.fork("niced"), parent.fork("stopped"), parent.fork("zombie")
    sandbox.run("renice", "-n", 7, "-p", niced.pid)
    sandbox.init.do("kill", stopped.pid, int(signal.SIGSTOP))
    stopped.wait_state("T")
    zombie.kill()
    sleeper = sandbox.spawn(uid=NOBODY)
    sleeper.exec("sleep", "1000", "2000")
    return [parent, niced, stopped, zombie, sleeper, sandbox.spawn("nameless", uid=54321)]


# What is there


def test_figures_match_ps(sandbox, variety):
    rows = sandbox.tasks("all")
    listing = sandbox.run("ps", "-e", "-o", "pid=,ppid=,user:32=,uid=,s=,ni=,priority=,rss=,vsz=,"
                          "nlwp=,min_flt=,maj_flt=,comm=")
    expected = {int(line.split()[0]): line.split(None, 12) for line in listing.splitlines()}
    assert ({pid for pid, row in rows.items() if row["comm"] != "drilltop"}
            == {pid for pid, words in expected.items() if words[-1] != "ps"})
    for worker in variety:
        row, words = rows[worker.pid], expected[worker.pid]
        row["rss"] //= 1024
        row["vmsize"] //= 1024
        names = ("pid ppid user uid state nice prio rss vmsize threads faults.minor faults.major "
                 "comm").split()
        words[-1] = words[-1].removesuffix(" <defunct>")
        assert {name: str(row[name]) for name in names} == dict(zip(names, words))
    assert [rows[worker.pid]["state"] for worker in variety] == list("SSTZSS")


def test_figures_match_proc(sandbox, variety):
    rows = sandbox.tasks("all")
    for worker in variety:
        stat, status = worker.stat(), labelled(worker.proc / "status")
        arguments = (worker.proc / "cmdline").read_text().rstrip("\0").split("\0")
        expected = {
            "start": stat[22] * TICK, "time.user": stat[14] * TICK, "time.kernel": stat[15] * TICK,
            "cpu": stat[39], "kthread": 0, "cpu.pct": 0, "cmdline": " ".join(arguments),
            "handles.allocated": len(os.listdir(worker.proc / "fd")),
            "handles.table.capacity": int(status["FDSize"][0]),
        }
        for name, label in dict(shmem="RssShmem", ptsize="VmPTE", imsize="VmExe",
                                swap="VmSwap").items():
            expected[name] = int(status[label][0]) * 1024 if label in status else None
        assert {name: rows[worker.pid][name] for name in expected} == expected
    assert rows[variety[4].pid]["cmdline"] == "sleep 1000 2000"


def test_census(sandbox, variety):
    report, = sandbox.reports("-n", 1, "-d", 0.05, "-f", "comm,threads", "-T", "system", "-f",
                              "tasks,threads,tasks.running,tasks.zombie,tasks.stopped")
    # With PID 1 and the monitor, which is the one that runs.
    [own] = [row["threads"] for row in report["task"] if row["comm"] == "drilltop"]
    assert report["system"] == [{"tasks": len(variety) + 2, "threads": len(variety) + 2 + own,
                                 "tasks.running": 1, "tasks.zombie": 1, "tasks.stopped": 1}]


def test_details_of_a_process(sandbox):
    worker, cpu = sandbox.spawn(), min(os.sched_getaffinity(0))
    pin(sandbox, worker)
    sandbox.run("ionice", "-c", 2, "-n", 6, "-p", worker.pid)
    sandbox.run("prlimit", "--nofile=77:99", "--as=unlimited", "--pid", worker.pid)
    row = sandbox.tasks("all")[worker.pid]
    expected = {"exe": os.readlink(worker.proc / "exe"), "cwd": os.readlink(worker.proc / "cwd"),
                "affinity": str(cpu), "ioprio": "be/6", "handles.limit": 77, "vmsize.limit": None,
                "oom.score": int((worker.proc / "oom_score").read_text())}
    assert {name: row[name] for name in expected} == expected
    assert "vmsize.limit" in row["unlimited"].split()
    assert 0 <= row["age"] <= time.clock_gettime_ns(time.CLOCK_BOOTTIME) - row["start"]


def test_exact_gives_the_same_as_the_probe(sandbox, variety):
    monitors = [sandbox.monitor("-f", "all", *flags) for flags in ([], ["--exact"])]
    parent, niced = variety[:2]
    for order in [("touch", 4), ("open", 100), ("title", "busy"), ("nap", 5), ("name", "new")]:
        parent.do(*order)
        sandbox.run("renice", "-n", len(order[0]), "-p", niced.pid)
        for monitor in monitors:
            monitor.next()
        probed, exact = (tasks(monitor.next()) for monitor in monitors)
        for worker in variety:
            assert steady(probed[worker.pid]) == steady(exact[worker.pid])


def test_a_long_command_line_is_marked_as_cut(sandbox):
    worker = sandbox.spawn()
    worker.exec("sh", "-c", 'exec sleep 1000 $(seq 10000)')
    wait_until(lambda: worker.stat()[2:4] == ["sleep", "S"], "sleep")
    whole = " ".join(["sleep", "1000", *map(str, range(1, 10001))])
    assert sandbox.tasks("cmdline")[worker.pid]["cmdline"] == whole[:16384] + " [cut]"


@pytest.mark.parametrize("name", [b") S 1 (", b"a\nb", b"\033[2J\xff", b" "])
def test_odd_name_leaves_the_other_figures(sandbox, name):
    worker = sandbox.spawn(name)
    row = sandbox.tasks("comm,ppid,state,start")[worker.pid]
    assert (row["ppid"], row["state"], row["start"]) == (1, "S", worker.stat()[22] * TICK)
    text = sandbox.run_drilltop("-b", "-n", 1, "-d", 0.05, "-T", "task", "-p", worker.pid).stdout
    assert "\033" not in text.decode()
    assert sum(line.split()[:1] == [str(worker.pid)] for line in text.decode().split("\n")) == 1


# Workloads


def test_cpu_time(sandbox):
    worker = sandbox.spawn()
    helper = worker.thread()
    monitor = sandbox.monitor("-f", "cpu.time,cpu.time:delta,cpu.pct,time.user:delta,"
                              "time.kernel:delta", delay=0.25)
    before = tasks(monitor.last)[worker.pid]["cpu.time"]
    helper.begin("burn", 200)
    worker.do("burn", 200)
    helper.finish()
    helper.wait_state("S")
    own = worker.do("clock")
    reports = monitor.catch_up()
    after = series(reports, worker, "cpu.time")[-1]

    assert 400 * MS <= own <= after < own + 20 * MS
    assert sum(series(reports, worker, "cpu.time:delta")) == after - before
    assert cpu_time_of(reports, worker, "cpu.pct") == pytest.approx(after - before, rel=0.2)
    user, kernel = (sum(series(reports, worker, f"time.{where}:delta"))
                    for where in ("user", "kernel"))
    assert user + kernel == pytest.approx(after - before, abs=2 * TICK)
    assert user > kernel
    assert tasks(monitor.next())[worker.pid]["cpu.pct"] == 0


def test_rate_after_idling_covers_one_interval(sandbox, storage):
    worker = sandbox.spawn()
    monitor = sandbox.monitor("-f", "cpu.pct,io.read:rate,io.read:delta", delay=0.2)
    for _ in range(4):
        monitor.next()
    with monitor.paused():
        worker.do("read", storage)
        worker.do("burn", 100)
    report, = [each for each in monitor.catch_up() if tasks(each)[worker.pid]["cpu.pct"]]
    row = tasks(report)[worker.pid]
    assert row["cpu.pct"] * report["interval"] * 10**7 > 80 * MS
    assert row["io.read:rate"] * report["interval"] == pytest.approx(MIB, rel=0.2)


def test_newborn_gets_its_cpu_share(sandbox):
    monitor = sandbox.monitor("-f", "cpu.pct,cpu.time,cpu.time:delta,faults.minor,"
                              "faults.minor:delta", delay=0.2)
    with monitor.paused():
        worker = sandbox.spawn()
        worker.do("burn", 100)
    report = next(each for each in monitor.catch_up() if worker.pid in tasks(each))
    row = tasks(report)[worker.pid]
    assert row["cpu.time:delta"] == row["cpu.time"] >= 100 * MS
    assert row["faults.minor:delta"] == row["faults.minor"] > 0
    assert cpu_time_of([report], worker, "cpu.pct") == pytest.approx(row["cpu.time"], rel=0.2)


def test_reaped_children(sandbox):
    parent = sandbox.spawn()
    monitor = sandbox.monitor("-f", "children.pct,time.children:delta,cpu.time:delta", delay=0.2)
    child = parent.fork()
    child.do("burn", 200)
    own = child.do("clock")
    child.kill()
    assert not any(series(monitor.catch_up(), parent, "children.pct"))
    parent.do("reap", child.pid)
    reports = monitor.catch_up()
    reaped = sum(series(reports, parent, "time.children:delta"))
    assert reaped == pytest.approx(own, abs=3 * TICK)
    assert cpu_time_of(reports, parent, "children.pct") == pytest.approx(reaped, rel=0.2)
    assert sum(series(reports, parent, "cpu.time:delta")) < reaped / 2


def test_memory_and_faults(sandbox):
    worker = sandbox.spawn()
    monitor = sandbox.monitor("-f", "rss,vmsize,pss,shmem,mem.pct,faults.minor:delta",
                              "-T", "system", "-f", "mem.total")
    before = tasks(monitor.last)[worker.pid]
    worker.do("touch", 48)
    worker.do("share", 16)
    reports = monitor.catch_up()
    after = tasks(reports[-1])[worker.pid]
    assert after["vmsize"] - before["vmsize"] == 64 * MIB
    for name, size in dict(rss=64, pss=64, shmem=16).items():
        assert after[name] - before[name] == pytest.approx(size * MIB, abs=2 * MIB), name
    total = reports[-1]["system"][0]["mem.total"]
    assert after["mem.pct"] == pytest.approx(100 * after["rss"] / total, rel=1e-3)
    faults = sum(series(reports, worker, "faults.minor:delta"))
    assert 0 <= faults - 64 * MIB // PAGE < 100

    # The pages that a child shares are split, although the parent does not run again.
    child = worker.fork()
    assert tasks(monitor.next())[worker.pid]["pss"] == pytest.approx(40 * MIB, abs=2 * MIB)
    child.kill()
    assert tasks(monitor.next())[worker.pid]["pss"] == pytest.approx(64 * MIB, abs=2 * MIB)


def test_storage(sandbox, storage):
    worker = sandbox.spawn()
    monitor = sandbox.monitor("-f", "io.read:delta,io.write:delta")
    before = labelled(worker.proc / "io")
    for _ in range(3):
        worker.do("read", storage)
        worker.do("write", storage, 64, 0)
    reports, after = monitor.catch_up(), labelled(worker.proc / "io")
    for name, size in dict(read=3 * MIB, write=3 * 64 * BLOCK).items():
        total = sum(series(reports, worker, f"io.{name}:delta"))
        assert total == int(after[f"{name}_bytes"][0]) - int(before[f"{name}_bytes"][0])
        # The file system may charge some of its own blocks.
        assert size <= total <= size + 32 * BLOCK


def test_a_reaped_childs_io_is_not_its_parents(sandbox, storage):
    parent = sandbox.spawn()
    monitor = sandbox.monitor("-f", "io.write:delta,io.children.write:delta")
    child = parent.fork()
    child.do("write", storage, 256, 0)
    written = int(labelled(child.proc / "io")["write_bytes"][0])
    child.kill()
    with monitor.paused():
        parent.do("write", storage, 8, 0)
        own = int(labelled(parent.proc / "io")["write_bytes"][0])
        parent.do("reap", child.pid)
    reports = monitor.catch_up()
    assert sum(series(reports, parent, "io.write:delta")) == own >= 8 * BLOCK
    assert sum(series(reports, parent, "io.children.write:delta")) == written >= 256 * BLOCK


def test_nor_if_it_is_reaped_between_two_reads(sandbox, storage):
    """strace holds drilltop up after it has read stat, and before it opens io."""
    parent, log = sandbox.spawn(), sandbox.dir / "trace"
    child, path = parent.fork(), f"{parent.pid}/io"
    child.do("write", storage, 256, 0)
    written = int(labelled(child.proc / "io")["write_bytes"][0])
    child.kill()
    log.touch()
    strace = ["strace", "-E", "ASAN_OPTIONS=detect_leaks=0", "-fo", log, "-P", path,
              "-e", "trace=openat", "-e", "inject=openat:delay_enter=500ms:when=1"]
    with ThreadPoolExecutor() as pool:
        monitor = pool.submit(sandbox.monitor, "-p", parent.pid,
                              "-f", "io.write,io.children.write", wrapper=strace)
        wait_until(lambda: path in log.read_text(), "io to be opened")
        parent.do("reap", child.pid)
    [row] = monitor.result().next()["task"]
    assert (row["io.write"], row["io.children.write"]) == (0, written)


def test_slow_writes_are_not_rounded_away(sandbox, storage):
    worker = sandbox.spawn()
    monitor = sandbox.monitor("-f", "io.write:rate,io.write:delta", delay=0.5)
    worker.do("write", storage, 62, 31)
    reports = monitor.catch_up()
    deltas, rates = (series(reports, worker, f"io.write:{op}") for op in ("delta", "rate"))
    assert 62 * BLOCK <= sum(deltas) <= 94 * BLOCK
    for report, delta, rate in zip(reports, deltas, rates):
        assert rate == pytest.approx(delta / report["interval"], rel=0.2)


def test_handles(sandbox):
    worker = sandbox.spawn()
    monitor = sandbox.monitor("-f", "handles.allocated,handles.table.capacity,handles.table.size")
    before = tasks(monitor.last)[worker.pid]
    worker.do("open", 300)
    after = tasks(monitor.next())[worker.pid]
    assert after["handles.allocated"] == before["handles.allocated"] + 300
    assert (after["handles.table.capacity"], after["handles.table.size"]) == (512, 4096)


# Threads


def test_waits_and_switches_are_summed_over_threads(sandbox):
    worker = sandbox.spawn()
    threads = [worker, worker.thread(), worker.thread()]
    pin(sandbox, worker)
    names = list(thread_counters(worker))
    monitor = sandbox.monitor("-f", ",".join(f"{name},{name}:delta" for name in names))
    first = tasks(monitor.last)[worker.pid]
    for thread in threads[1:]:
        thread.begin("burn", 100)
    for thread in threads[1:]:
        thread.finish()
        thread.do("nap", 100)
    reports = monitor.catch_up()
    whole = tasks(reports[-1])[worker.pid]
    for name in names:
        assert whole[name] == sum(thread_counters(thread)[name] for thread in threads) > 0
    assert whole["time.wait"] > 50 * MS

    threads[1].leave()
    reports += monitor.catch_up()
    for name in names:
        values = series(reports, worker, name)
        assert values == sorted(values)
        assert sum(series(reports, worker, f"{name}:delta")) == values[-1] - first[name]


def test_sums_hold_while_threads_come_and_go(sandbox):
    worker = sandbox.spawn()
    pin(sandbox, worker)
    monitor = sandbox.monitor("-f", "time.wait,conswitches.voluntary", "-T", "thread", "-f", "pid")
    reports = [monitor.last]
    worker.begin("churn", 1000)
    for _ in range(15):
        reports += monitor.catch_up()
    worker.finish()
    for name in ("time.wait", "conswitches.voluntary"):
        values = series(reports, worker, name)
        assert None not in values
        assert values == sorted(values)
    for report in reports:
        assert worker.pid in by_key(report["thread"], "tid")


def test_wait_is_missing_without_schedstat(sandbox):
    worker = sandbox.spawn()
    sandbox.run("mount", "-t", "tmpfs", "none", f"/proc/{worker.pid}/task/{worker.pid}")
    row = sandbox.tasks("time.wait,state", "--no-bpf")[worker.pid]
    assert (row["time.wait"], row["state"]) == (None, "S")


def test_thread_table(sandbox):
    worker = sandbox.spawn("main")
    busy, batch = worker.thread("busy"), worker.thread("batch")
    sandbox.run("chrt", "--batch", "-p", 0, batch.pid)
    sandbox.run("renice", "-n", 5, "-p", batch.pid)
    monitor = sandbox.monitor("-T", "thread", "-p", worker.pid, "-f", "all")
    busy.do("burn", 100)
    reports = monitor.catch_up()
    rows = by_key(reports[-1]["thread"], "tid")
    assert {tid: (row["pid"], row["comm"], row["sched.policy"], row["nice"], row["sched.prio"])
            for tid, row in rows.items()} == {
        worker.pid: (worker.pid, "main", "other", 0, 20),
        busy.pid: (worker.pid, "busy", "other", 0, 20),
        batch.pid: (worker.pid, "batch", "batch", 5, 25),
    }
    for thread in (worker, busy, batch):
        row, counters = rows[thread.pid], thread_counters(thread)
        assert {name: row[name] for name in counters} == counters
        assert row["cpu.time"] == int((thread.proc / "schedstat").read_text().split()[0])
        assert (row["state"], row["user"], row["start"]) == ("S", "root", thread.stat()[22] * TICK)
        used = any(by_key(report["thread"], "tid")[thread.pid]["cpu.pct"] for report in reports)
        assert used == (thread is busy)

    busy.leave()
    late = worker.thread("late")
    assert set(by_key(monitor.next()["thread"], "tid")) == {worker.pid, batch.pid, late.pid}
    worker.kill()
    assert monitor.next()["thread"] == []


def test_threads_flag_lists_what_ps_does(sandbox, variety):
    report, = sandbox.reports("-H", "-n", 1, "-d", 0.05, "-f", "pid,comm")
    listed = [line.split(None, 2) for line in
              sandbox.run("ps", "-e", "-L", "-o", "lwp=,pid=,comm=").splitlines()]
    assert (sorted((row["tid"], row["pid"]) for row in report["thread"]
                   if row["comm"] != "drilltop")
            == sorted((int(tid), int(pid)) for tid, pid, comm in listed if comm != "ps"))


def test_main_thread_has_exited(sandbox):
    worker = sandbox.spawn("headless")
    survivor = worker.thread()
    monitor = sandbox.monitor("-f", "comm,state,threads,user,rss,vmsize,cmdline,cpu.time:delta")
    worker.leave()
    survivor.do("burn", 100)
    reports = monitor.catch_up()
    row = tasks(reports[-1])[worker.pid]
    assert (row["comm"], row["state"], row["threads"], row["user"]) == ("headless", "Z", 2, "root")
    assert sum(series(reports, worker, "cpu.time:delta")) >= 100 * MS
    # The kernel says 0, which is not true.
    assert (row["rss"], row["vmsize"], row["cmdline"]) == (None, None, None)


# Changes


def test_new_names_show_at_the_next_sample(sandbox):
    worker = sandbox.spawn("old")
    monitor = sandbox.monitor("-f", "comm,cmdline")
    for title in ("postgres: SELECT a_long_column", "idle", "postgres: UPDATE"):
        worker.do("title", title)
        assert tasks(monitor.next())[worker.pid]["cmdline"] == title
    worker.do("name", "new")
    assert tasks(monitor.next())[worker.pid]["comm"] == "new"
    worker.exec("sleep", "1000")
    assert tasks(monitor.next())[worker.pid] == {
        "pid": worker.pid, "comm": "sleep", "cmdline": "sleep 1000"}


def test_busy_process_is_followed_through_its_open_files(sandbox):
    worker = sandbox.spawn()
    spinner = worker.thread()
    spinner.begin("burn", 10**6)
    monitor = sandbox.monitor("-f", "comm,cmdline,rss")
    for _ in range(3):
        before = tasks(monitor.next())[worker.pid]
    worker.do("title", "working")
    worker.do("touch", 16)
    row = tasks(monitor.next())[worker.pid]
    assert row["cmdline"] == "working"
    assert row["rss"] > before["rss"] + 15 * MIB
    with monitor.paused():
        worker.kill()
        heir = sandbox.spawn("heir", pid=worker.pid)
        heir.do("title", "inherited")
    row = tasks(monitor.next())[worker.pid]
    assert (row["comm"], row["cmdline"]) == ("heir", "inherited")
    assert row["rss"] < 8 * MIB


@pytest.mark.parametrize("old_ms, new_ms", [(100, 20), (20, 100)])
def test_reused_pid_is_a_new_row(sandbox, old_ms, new_ms):
    old = sandbox.spawn("old")
    old.do("burn", old_ms)
    fields = "comm,cpu.time,cpu.time:delta,conswitches.voluntary,conswitches.voluntary:delta"
    monitor = sandbox.monitor("-f", fields, "-T", "thread", "-f", fields)
    with monitor.paused():
        old.kill()
        heir = sandbox.spawn("heir", pid=old.pid, uid=NOBODY)
        heir.do("burn", new_ms)
    report = next(each for each in monitor.catch_up() if tasks(each)[old.pid]["comm"] == "heir")
    for row in (tasks(report)[old.pid], by_key(report["thread"], "tid")[old.pid]):
        assert row["comm"] == "heir"
        assert row["cpu.time:delta"] == row["cpu.time"] >= new_ms * MS
        assert row["conswitches.voluntary:delta"] == row["conswitches.voluntary"]


def test_changes_to_a_process_that_does_not_run(sandbox):
    parent = sandbox.spawn()
    child = parent.fork()
    monitor = sandbox.monitor("-f", "ppid,nice,prio,cpu.time")
    before = tasks(monitor.last)[child.pid]
    assert (before["ppid"], before["nice"]) == (parent.pid, 0)
    sandbox.run("renice", "-n", 9, "-p", child.pid)
    assert tasks(monitor.next())[child.pid] == {**before, "nice": 9, "prio": 29}
    parent.kill()
    assert tasks(monitor.next())[child.pid] == {**before, "nice": 9, "prio": 29, "ppid": 1}


def test_zombie_stays_until_it_is_reaped(sandbox):
    parent = sandbox.spawn()
    child = parent.fork("child")
    monitor = sandbox.monitor("-f", "comm,state,rss,cmdline")
    child.kill()
    assert tasks(monitor.next())[child.pid] == {
        "pid": child.pid, "comm": "child", "state": "Z", "rss": 0, "cmdline": ""}
    parent.do("reap", child.pid)
    assert child.pid not in tasks(monitor.next())


def test_fork_storm_does_no_harm(sandbox):
    bystander = sandbox.spawn("bystander")
    stormers = [sandbox.spawn() for _ in range(2)]
    monitor = sandbox.monitor("-f", "all", "-t", "-T", "thread", "-f", "all")
    before = steady(tasks(monitor.last)[bystander.pid])
    for stormer in stormers:
        stormer.begin("storm", 1500)
    reports = [report for _ in range(15) for report in monitor.catch_up()]
    for stormer in stormers:
        stormer.finish()
    reports += monitor.catch_up()
    for report in reports:
        assert steady(tasks(report)[bystander.pid]) == before
        assert bystander.pid in by_key(report["thread"], "tid")
    threads = [row for row in reports[-1]["thread"] if row["comm"] != "drilltop"]
    assert (len(reports[-1]["task"]), len(threads)) == (5, 4)


# Privilege, and other views of /proc


@pytest.mark.parametrize("real, effective, dumpable", [
    (NOBODY, NOBODY, 0), (NOBODY, 0, 0), (0, NOBODY, 0), (NOBODY, 54321, 1)])
def test_owner_is_the_effective_user(sandbox, real, effective, dumpable):
    worker = sandbox.spawn()
    monitor = sandbox.monitor("-f", "uid,user", "-T", "thread", "-f", "uid,user", uid=NOBODY)
    worker.do("user", real, effective, dumpable)
    report = monitor.next()
    name = "54321" if effective == 54321 else pwd.getpwuid(effective).pw_name
    for row in (tasks(report)[worker.pid], by_key(report["thread"], "tid")[worker.pid]):
        assert (row["uid"], row["user"]) == (effective, name)


def test_a_process_that_keeps_running_changes_its_user(sandbox):
    """By then its directory is held open, and its I/O has been refused several times."""
    worker = sandbox.spawn()
    worker.thread().begin("nap", 10**6)
    monitor = sandbox.monitor("-f", "uid,io.read", uid=NOBODY)
    for _ in range(5):
        row = tasks(monitor.next())[worker.pid]
    assert (row["uid"], row["io.read"]) == (0, None)
    worker.do("user", NOBODY, NOBODY, 1)
    row = tasks(monitor.next())[worker.pid]
    assert row["uid"] == NOBODY and row["io.read"] is not None


def missing(row):
    """The tests may or may not be run in a container, nothing is traced, and no one is awaited."""
    return {name for name, value in row.items() if value is None
            and not name.startswith(("runq.", "time.sleep.", "sleep."))} - {
        "container", "waits.for", *row["unlimited"].split()}


def test_unprivileged_lacks_only_what_is_private(sandbox):
    other, own = sandbox.spawn(), sandbox.spawn(uid=NOBODY)
    other.thread()
    privileged, rows = sandbox.tasks("all"), sandbox.tasks("all", uid=NOBODY)
    assert missing(privileged[other.pid]) == set()
    assert rows[other.pid] == {**privileged[other.pid], **dict.fromkeys(PRIVATE + WAITS),
                               "age": rows[other.pid]["age"]}
    assert missing(rows[own.pid]) == {"waits.stack"}
    rates = sandbox.tasks("io.read:rate,io.write:delta", uid=NOBODY)
    assert list(rates[other.pid].values()) == [other.pid, None, None]
    assert list(rates[own.pid].values()) == [own.pid, 0, 0]


def test_process_that_turns_private_loses_its_figures(sandbox):
    worker = sandbox.spawn(uid=NOBODY)
    monitor = sandbox.monitor("-f", ",".join(PRIVATE), uid=NOBODY)
    for dumpable in (0, 1):
        worker.do("user", NOBODY, NOBODY, dumpable)
        row = tasks(monitor.next())[worker.pid]
        assert [row[name] is not None for name in PRIVATE] == [bool(dumpable)] * len(PRIVATE)


@pytest.mark.parametrize("level", [1, 2])
def test_hidepid(sandbox, level):
    other = sandbox.spawn("secret")
    parent, stranger = sandbox.spawn("parent", uid=NOBODY), sandbox.spawn("stranger", uid=NOBODY)
    child = parent.fork("child")
    sandbox.hide_pids(level)
    report, = sandbox.reports("-n", 1, "-d", 0.05, "-t", "-f", "all", "-T", "thread", "-f", "all",
                              uid=NOBODY)
    rows = tasks(report)
    order = list(rows)
    assert order.index(child.pid) == order.index(parent.pid) + 1
    assert missing(rows[stranger.pid]) == {"waits.stack"}
    assert {row["comm"] for row in report["thread"]} == {"parent", "stranger", "child", "drilltop"}
    if level == 1:
        hidden = rows[other.pid]
        assert [hidden[name] for name in ("user", "comm", "rss", "threads", "time.wait")] == [
            "root", None, None, None, None]
    assert len(rows) == (6 if level == 1 else 4)


def test_proc_of_another_pid_namespace(sandbox):
    worker = sandbox.spawn("inside")
    # LeakSanitizer looks for its own threads in /proc.
    monitor = sandbox.monitor("-f", "comm,cpu.time,cpu.time:delta", wrapper=[
        "env", "ASAN_OPTIONS=detect_leaks=0", "unshare", "--pid", "--fork"])
    before = tasks(monitor.last)[worker.pid]["cpu.time"]
    worker.do("burn", 100)
    reports = monitor.catch_up()
    assert sorted(row["comm"] for row in reports[-1]["task"]) == [
        "drilltop", "inside", "unshare", "workload"]
    used = sum(worker.stat()[14:16]) * TICK
    assert sum(series(reports, worker, "cpu.time:delta")) == used - before >= 8 * TICK


def test_sysroot_of_a_live_system(sandbox):
    worker = sandbox.spawn("inside")
    monitor = sandbox.monitor("--sysroot", sandbox.root, "-f", "comm,user,cpu.time,cpu.pct",
                              namespaces=[])
    worker.do("burn", 100)
    late = sandbox.spawn("late", uid=NOBODY)
    reports = monitor.catch_up()
    rows = tasks(reports[-1])
    assert set(rows) == {1, worker.pid, late.pid}
    assert rows[late.pid]["user"] == pwd.getpwuid(NOBODY).pw_name
    assert rows[worker.pid]["cpu.time"] == sum(worker.stat()[14:16]) * TICK
    assert any(series(reports, worker, "cpu.pct"))


def test_a_threads_id_stands_for_its_process(sandbox):
    worker = sandbox.spawn()
    assert list(sandbox.tasks("comm", "-p", worker.thread().pid)) == [worker.pid]


def test_a_signal_ends_a_report_whose_read_is_stuck(sandbox):
    os.mkfifo(sandbox.dir / "pipe")
    sandbox.run("mount", "--bind", sandbox.dir / "pipe", "/proc/diskstats")
    outer = subprocess.Popen(sandbox.command("-b", "-T", "disk"))
    pid = child_of(outer.pid)
    wait_until(lambda: Path(f"/proc/{pid}/wchan").read_text() == "wait_for_partner",
               "it to open the pipe")
    os.kill(pid, signal.SIGTERM)
    assert outer.wait(30) == 0
