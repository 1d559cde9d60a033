"""Real cgroups on this kernel, with work of a known size in them."""

import concurrent.futures
import contextlib
import os
import threading

import pytest

from cgroups import BASE, HIERARCHIES, cgroups_fixture  # noqa: F401
from program import by_key
from sandbox import NOBODY, read_stat, sandbox_fixture, wait_until  # noqa: F401
from trees import MS

V1 = [each for each in HIERARCHIES if each != "unified"]


def usage(cgroups, name):
    return int(cgroups.file(name, "cpuacct.usage").read_text())


def settled(worker):
    """Waits until the last of its CPU time has been charged, which is as it leaves the CPU."""
    wait_until(lambda: (worker.proc / "syscall").read_text() != "running\n", "it to sleep")


def burn(worker, ms):
    worker.do("burn", ms)
    settled(worker)


def column(cgroups, reports, name, field):
    return [cgroups.ours(report)[name][field] for report in reports]


@pytest.mark.parametrize("uid", [0, NOBODY])
def test_one_row_across_the_hierarchies(cgroups, uid):
    worker = cgroups.spawn("web")
    worker.thread()
    child = worker.fork()
    cgroups.create("only-pids", ["pids"])
    cgroups.create("only-v2", ["unified"])
    for file, text in {"cpu.cfs_period_us": "50000", "cpu.cfs_quota_us": "75000",
                       "pids.max": "20"}.items():
        cgroups.file("web", file).write_text(text)
    burn(worker, 50)
    settled(child)
    rows = cgroups.rows("all", uid=uid)
    assert set(rows) == {"", "web", "only-pids", "only-v2"}
    web = rows["web"]
    assert web["cpu.time"] == usage(cgroups, "web") >= 50 * MS
    assert [web[name] for name in ("name", "parent", "cpu.limit", "pids", "pids.limit")] == [
        "web", cgroups.parent, 1.5, 3, 20]
    assert (web["cpu.pct"], web["psi.cpu.pct"], web["mem.used"]) == (0, 0, None)
    assert [[rows[name][field] for field in ("pids", "cpu.time", "cpu.limit", "psi.io.time")]
            for name in ("only-pids", "only-v2")] == [[0, None, None, None], [None, 0, None, 0]]
    assert (rows[""]["pids"], rows[""]["pids.limit"]) == (3, None)


@pytest.mark.parametrize("only", [HIERARCHIES, ["unified"]], ids=["v1", "v2"])
@pytest.mark.parametrize("args", [[], ["--exact"], ["--sysroot", "/"]], ids=" ".join)
def test_cpu_time_is_counted_once_at_every_level(cgroups, only, args):
    worker = cgroups.spawn("a/b/c", only)
    cgroups.create("a/idle", only)
    settled(worker)
    monitor = cgroups.monitor("cpu.time:delta,cpu.pct", *args)
    for _ in range(2):
        for _ in range(3):
            monitor.next()
        before = worker.do("clock")
        worker.do("burn", 120)
        spent = worker.do("clock") - before
        settled(worker)
        reports = monitor.catch_up() + monitor.catch_up()
        for name in ("a", "a/b", "a/b/c"):
            assert sum(column(cgroups, reports, name, "cpu.time:delta")) == pytest.approx(
                spent, abs=5 * MS)
        assert set(column(cgroups, reports, "a/idle", "cpu.pct")) == {0}
        assert column(cgroups, reports, "a/b/c", "cpu.pct")[-1] == 0


def test_a_branch_that_was_idle_has_the_rate_of_this_interval(cgroups):
    worker = cgroups.spawn("a/b")
    monitor = cgroups.monitor("cpu.time:delta,cpu.pct")
    for _ in range(20):
        monitor.next()
    with monitor.paused():
        burn(worker, 300)
    report = max(monitor.catch_up(), key=lambda each: cgroups.ours(each)["a/b"]["cpu.time:delta"])
    row = cgroups.ours(report)["a/b"]
    assert row["cpu.time:delta"] >= 300 * MS
    assert row["cpu.pct"] == pytest.approx(row["cpu.time:delta"] / 1e7 / report["interval"], rel=.4)


def test_a_quota_throttles(cgroups):
    worker = cgroups.spawn("slow")
    cgroups.file("slow", "cpu.cfs_period_us").write_text("50000")
    cgroups.file("slow", "cpu.cfs_quota_us").write_text("1000")
    monitor = cgroups.monitor("cpu.limit,cpu.throttled.pct,cpu.periods:delta,cpu.throttled:delta,"
                              "cpu.throttled.time,psi.cpu.time")
    with monitor.paused():
        burn(worker, 20)
    row = max((cgroups.ours(report)["slow"] for report in monitor.catch_up()),
              key=lambda row: row["cpu.periods:delta"])
    assert row["cpu.limit"] == 0.02
    assert row["cpu.throttled:delta"] > 0
    assert row["cpu.throttled.pct"] == pytest.approx(
        100 * row["cpu.throttled:delta"] / row["cpu.periods:delta"], abs=0.01)

    def agrees():
        row, kernel = cgroups.ours(monitor.next())["slow"], cgroups.numbers("slow", "cpu.stat")
        return row["cpu.throttled.time"] == kernel["throttled_time"] > 0 < row["psi.cpu.time"]

    wait_until(agrees, "the kernel's own figure")


def test_limits_and_members_change_while_nothing_runs(cgroups):
    worker = cgroups.spawn("a")
    cgroups.create("b")
    monitor = cgroups.monitor("pids,pids.limit,cpu.limit", "-T", "task", "-f", "cgroup")
    for _ in range(5):
        monitor.next()
    cgroups.move(worker, "b")
    cgroups.file("b", "pids.max").write_text("9")
    cgroups.file("b", "cpu.cfs_quota_us").write_text("25000")
    rows = cgroups.ours(monitor.next())
    assert [[rows[name][field] for field in ("pids", "pids.limit", "cpu.limit")]
            for name in "ab"] == [[0, None, None], [1, 9, 0.25]]
    assert by_key(monitor.last["task"], "pid")[worker.pid]["cgroup"] == cgroups.path("b")


def test_a_new_cgroup_is_counted_from_zero(cgroups):
    monitor = cgroups.monitor("cpu.time:delta")
    with monitor.paused():
        burn(cgroups.spawn("new/below"), 50)
    rows = next(rows for rows in map(cgroups.ours, monitor.catch_up()) if "new" in rows)
    for name in ("new", "new/below"):
        assert rows[name]["cpu.time:delta"] == usage(cgroups, name) >= 50 * MS


@pytest.mark.parametrize("second", [10, 200], ids=["less", "more"])
def test_a_cgroup_that_is_made_again_and_then_removed(cgroups, second):
    worker = cgroups.spawn("job")
    burn(worker, 100)
    monitor = cgroups.monitor("cpu.time,cpu.time:delta,pids")
    for _ in range(4):
        monitor.next()
    with monitor.paused():
        cgroups.move(worker, "")
        cgroups.remove("job")
        cgroups.create("job")
        cgroups.move(worker, "job")
        burn(worker, second)
    reports = monitor.catch_up() + monitor.catch_up()
    assert sum(column(cgroups, reports, "job", "cpu.time:delta")) == usage(cgroups, "job")
    assert column(cgroups, reports, "job", "cpu.time")[-1] == usage(cgroups, "job")
    assert set(column(cgroups, reports, "job", "pids")) == {1}
    cgroups.move(worker, "")
    cgroups.remove("job")
    assert set(cgroups.ours(monitor.next())) == {""}


def test_a_cgroup_that_joins_and_leaves_a_hierarchy(cgroups):
    worker = cgroups.spawn("job", ["unified"])
    burn(worker, 100)
    monitor = cgroups.monitor("cpu.time,cpu.time:delta,pids")
    cgroups.create("job", V1)
    reports = monitor.catch_up() + monitor.catch_up() + monitor.catch_up()
    assert column(cgroups, reports, "job", "pids")[-1] == 0
    with monitor.paused():
        cgroups.remove("job", V1)
    reports += monitor.catch_up() + monitor.catch_up()
    assert set(column(cgroups, reports, "job", "cpu.time:delta")) <= {0, None}
    row = cgroups.ours(monitor.last)["job"]
    assert row["pids"] is None and row["cpu.time"] >= 100 * MS


def rename(cgroups, old, new):
    for source, target in zip(cgroups.dirs(old, V1), cgroups.dirs(new, V1)):
        source.rename(target)


def test_renamed_cgroups_bring_no_past_as_a_rate(cgroups):
    worker = cgroups.spawn("a/below", V1)
    cgroups.create("b/below", V1)
    burn(worker, 100)
    monitor = cgroups.monitor("cpu.time,cpu.time:delta", "-T", "task", "-f", "cgroup")
    for _ in range(4):
        monitor.next()
    with monitor.paused():
        rename(cgroups, "b", "c")
        rename(cgroups, "a", "b")
    reports = monitor.catch_up() + monitor.catch_up()
    assert {row["cpu.time:delta"] for report in reports
            for row in cgroups.ours(report).values()} <= {0, None}
    spent = usage(cgroups, "b")
    assert {name: row["cpu.time"] for name, row in cgroups.ours(monitor.last).items()} == {
        "": spent, "b": spent, "b/below": spent, "c": 0, "c/below": 0}
    assert by_key(monitor.last["task"], "pid")[worker.pid]["cgroup"] == cgroups.path("b/below")


def test_a_crowd_is_watched_and_no_change_is_missed(cgroups):
    """A rename keeps the kernel's count, and a leaf's child is in no watched folder."""
    [top] = cgroups.dirs("", ["pids"])
    names = {f"c{n}" for n in range(2100)}
    for name in names:
        (top / name).mkdir()
    monitor = cgroups.monitor("pids")

    def after(change):
        for _ in range(3):
            monitor.next()
        with monitor.paused():
            change()
        return set(cgroups.ours(monitor.next())) ^ names

    assert after(lambda: (top / "c1").rename(top / "d1")) == {"", "c1", "d1"}
    assert "inotify wd:" in "".join(cgroups.sandbox.run("sh", "-c", "cat /proc/*/fdinfo/*; :"))
    names |= {""}
    assert after(lambda: (top / "d1").rename(top / "c1")) == set()
    assert after(lambda: (top / "c2/child").mkdir()) == {"c2/child"}
    assert after(lambda: (top / "c2/child").rename(top / "c2/heir")) == {"c2/heir"}
    assert after(lambda: (top / "c2/heir").rmdir()) == set()


@contextlib.contextmanager
def storm(cgroups):
    """Makes and removes empty cgroups, and renames "ping" to "pong" and back."""
    done = threading.Event()
    dirs = [each for n in range(10) for name in (f"s{n}", f"s{n}/below")
            for each in cgroups.dirs(name)]

    def rage():
        # The kernel frees cgroups slowly, so their number is bounded.
        for _ in range(200):
            for directory in dirs:
                directory.mkdir()
            rename(cgroups, "ping", "pong")
            for directory in reversed(dirs):
                directory.rmdir()
            rename(cgroups, "pong", "ping")
            if done.wait(0.002):
                return

    with concurrent.futures.ThreadPoolExecutor() as pool:
        future = pool.submit(rage)
        try:
            yield future
        finally:
            done.set()
        future.result()


def test_a_storm_of_cgroups(cgroups):
    burn(cgroups.spawn("steady"), 20)
    burn(cgroups.spawn("ping", V1), 50)
    spent = {"steady": usage(cgroups, "steady"), "ping": usage(cgroups, "ping")}
    monitor = cgroups.monitor("all,cpu.time:delta")
    with storm(cgroups) as future:
        reports = [report for _ in range(30) if not future.done() for report in monitor.catch_up()]
    for rows in map(cgroups.ours, reports):
        assert (rows["steady"]["cpu.time"], rows["steady"]["pids"]) == (spent["steady"], 1)
        for name, row in rows.items():
            assert row["cpu.time:delta"] in (0, None), name
            assert not name or row["cpu.time"] in (spent.get(name.replace("pong", "ping"), 0), None)
    assert set(cgroups.ours(monitor.next())) == {"", "steady", "ping"}


def test_descriptors_go_with_their_cgroups(cgroups):
    monitor = cgroups.monitor("all", "-F", f"path ~ {cgroups.parent[1:]}")
    [directory] = [each / "fd" for each in cgroups.sandbox.drilltops()]

    def held():
        for _ in range(4):
            monitor.next()
        with monitor.paused():
            targets = [os.readlink(fd) for fd in directory.iterdir()]
        # Other cgroups on this machine may come and go.
        return sorted(each for each in targets
                      if cgroups.parent in each or not each.startswith("/sys/fs/cgroup/"))

    before = held()
    for _ in range(3):
        cgroups.create("a/b")
        assert len(held()) >= len(before)
        cgroups.remove("a/b")
        cgroups.remove("a")
    assert held() == before


def test_few_descriptors_are_enough(cgroups):
    for n in range(100):
        for directory in cgroups.dirs(f"c{n}"):
            directory.mkdir()
        cgroups.file(f"c{n}", "pids.max").write_text(str(n))
    for limit in (64, 100):
        reports = cgroups.sandbox.reports("-n", 5, "-d", 0.05, "-T", "cgroup", "-f", "all",
                                          "-T", "task", wrapper=["prlimit", f"--nofile={limit}"])
        for rows in map(cgroups.ours, reports):
            assert [(rows[f"c{n}"]["pids.limit"], rows[f"c{n}"]["cpu.pct"])
                    for n in range(100)] == [(n, 0) for n in range(100)]


def test_odd_names(cgroups):
    names = ["a b:c", "esc\033[2J", "tab\there", "bad\udcff", "x" * 255, "job (deleted)"]
    workers = []
    for name in names:
        for directory in cgroups.dirs(name):
            directory.mkdir()
        workers.append(cgroups.sandbox.spawn())
        cgroups.move(workers[-1], name)
    [report] = cgroups.sandbox.reports("-n", 1, "-d", 0.05, "-T", "cgroup", "-f", "pids",
                                       "-T", "task", "-f", "cgroup")
    rows, tasks = cgroups.ours(report), by_key(report["task"], "pid")
    assert [row["pids"] for name, row in rows.items() if name] == [1] * len(names)
    # The kernel marks a removed cgroup in the same way as the last of them is named.
    assert {tasks[worker.pid]["cgroup"] for worker in workers[:-1]} < {
        row["path"] for row in rows.values()}
    text = cgroups.sandbox.run_drilltop("-b", "-n", 1, "-d", 0.05, "-T", "cgroup").stdout.decode()
    assert "esc" in text and "\033" not in text and "\t" not in text


@pytest.mark.parametrize("table", ["cgroup", "container"])
def test_no_cgroup_file_system(sandbox, table):
    done = sandbox.run_drilltop("--format", "csv", "-n", 2, "-d", 0.05, "-T", table)
    assert len(done.stdout.splitlines()) == 1
    assert done.stderr.count(b"no cgroup file system is mounted") == 1
    assert sandbox.tasks("comm,cgroup")[1]["cgroup"].startswith("/")


def test_cgroups_that_are_mounted_later(cgroups):
    sandbox, pids = cgroups.sandbox, (BASE / "pids").resolve()
    sandbox.run("umount", "--recursive", BASE)
    monitor = cgroups.monitor("pids", wrapper=["sh", "-c", 'exec "$@" 2>"$0"', sandbox.dir / "err"])
    assert monitor.last["cgroup"] == []
    sandbox.run("mount", "-t", "cgroup", "-o", pids.name, "cgroup", "/mnt")
    assert cgroups.ours(monitor.next())[""]["pids"] == 0
    monitor.close()
    assert (sandbox.dir / "err").read_text() == "drilltop: no cgroup file system is mounted\n"
