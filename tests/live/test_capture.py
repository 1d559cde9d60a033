"""`drilltop capture` on this kernel, and reading back what it wrote."""

import stat

import pytest

from program import by_key, reports
from sandbox import NOBODY, sandbox_fixture, wait_until  # noqa: F401

TICK = 10**7


def capture(sandbox, name, *args, **how):
    sandbox.run_drilltop("capture", sandbox.dir / name, *args, **how)
    return sandbox.dir / name


def read_back(tree, *args):
    report, = reports("--sysroot", tree, "-n", 1, "-d", 0.05, *args)
    return report


def holders(tree, secret):
    """The files that have the secret in their name or contents."""
    return [path.name for path in tree.rglob("*")
            if secret in path.name or path.is_file() and secret.encode() in path.read_bytes()]


def without(row, *names):
    return {name: value for name, value in row.items() if name not in names}


@pytest.mark.parametrize("uid", [0, NOBODY])
def test_round_trip_gives_the_live_figures(sandbox, uid):
    workers = [sandbox.spawn("a (b) c"), sandbox.spawn("own", uid=NOBODY)]
    workers[0].do("touch", 8)
    workers[0].do("burn", 30)
    threads = [workers[0].thread("helper"), *workers]
    sandbox.run("ip", "link", "set", "lo", "up")
    sandbox.run("ip", "link", "add", "lan", "type", "bridge")
    sandbox.init.do("udp", "127.0.0.1", 5, 100)
    tables = {"task": "pid", "thread": "tid", "net": "name", "cpu": "cpu", "disk": "name",
              "irq": "irq"}
    args = [word for table in (*tables, "system") for word in ("-T", table, "-f", "all")]
    live, = sandbox.reports("-n", 1, "-d", 0.05, *args, uid=uid)
    kept = read_back(capture(sandbox, "tree", "-c", uid=uid), *args)

    assert kept["host"] == live["host"]
    for name in ("mem.total", "swap.total", "tasks", "irqs.count"):
        assert kept["system"][0][name] == live["system"][0][name]
    # The two differ in how many threads drilltop itself had.
    others = [report["system"][0]["threads"]
              - next(row["threads"] for row in report["task"] if row["comm"] == "drilltop")
              for report in (kept, live)]
    assert others[0] == others[1]
    live, kept = ({table: by_key(report[table], key) for table, key in tables.items()}
                  for report in (live, kept))
    for table in ("net", "cpu", "disk", "irq"):
        assert set(kept[table]) == set(live[table])
    # One tree has no rates, and its CPU time is in ticks. pss depends on who else is running.
    differ = ("cpu.pct", "children.pct", "wait.pct", "cpu.time", "time.cumulative", "pss",
              "age")
    # It has no system calls and no stacks, since those give away addresses and paths.
    differ += ("syscall", "waits", "waits.kind", "waits.stack")
    for table, keys in dict(task=[worker.pid for worker in workers], net=["lo", "lan"],
                            thread=[thread.pid for thread in threads]).items():
        for key in keys:
            assert without(kept[table][key], *differ) == without(live[table][key], *differ)
    for worker in workers:
        was, now = kept["task"][worker.pid], live["task"][worker.pid]
        assert was["cpu.time"] == pytest.approx(now["cpu.time"], abs=2 * TICK)
        assert was["pss"] == (now["pss"] and pytest.approx(now["pss"], abs=1 << 20))


def test_two_captures_give_rates(sandbox):
    worker = sandbox.spawn()
    sandbox.run("ip", "link", "set", "lo", "up")
    first, before = capture(sandbox, "first"), worker.stat()
    worker.do("burn", 200)
    sandbox.init.do("udp", "127.0.0.1", 50, 100)
    second, after = capture(sandbox, "second"), worker.stat()
    report, = reports("--sysroot", first, "--sysroot", second, "-f", "cpu.pct",
                      "-T", "net", "-f", "rx.packets:rate")
    times = [float((tree / "proc/uptime").read_text().split()[0]) for tree in (first, second)]
    seconds = times[1] - times[0]
    assert report["interval"] == pytest.approx(seconds)
    ticks = sum(after[14:16]) - sum(before[14:16])
    assert by_key(report["task"], "pid")[worker.pid]["cpu.pct"] == pytest.approx(
        ticks / seconds, rel=1e-4)
    assert by_key(report["net"], "name")["lo"]["rx.packets:rate"] == pytest.approx(
        50 / seconds, rel=1e-4)


def test_secrets_are_left_out(sandbox):
    worker = sandbox.spawn()
    worker.exec("env", "TOKEN=in-the-environment", "sh", "-c",
                f"exec 7>{sandbox.dir}/in-a-file-name; sleep 1000; :", "in-an-argument")
    wait_until(lambda: (worker.proc / "fd/7").exists(), "the shell")
    assert b"in-the-environment" in (worker.proc / "environ").read_bytes()

    whole, bare = capture(sandbox, "whole", "-c"), capture(sandbox, "bare")
    assert holders(whole, "in-the-environment") == holders(whole, "environ") == []
    assert set(holders(whole, "in-an-argument")) == {"cmdline"}
    for secret in ("in-the-environment", "in-an-argument", "in-a-file-name", str(sandbox.dir)):
        assert holders(bare, secret) == []
    row = by_key(read_back(bare, "-f", "comm,cmdline")["task"], "pid")[worker.pid]
    assert (row["comm"], row["cmdline"]) == ("sh", None)
    assert (bare / "etc/passwd").read_text() == "root:x:0::::\n"


def test_tree_is_plain_files_for_its_owner_alone(sandbox):
    tree = capture(sandbox, "new/tree", wrapper=["sh", "-c", 'umask 0; exec "$@"', "sh"])
    assert {stat.filemode(path.lstat().st_mode) for path in (tree, *tree.rglob("*"))} == {
        "drwx------", "-rw-------"}


def test_only_an_empty_directory_is_taken(sandbox):
    (sandbox.dir / "empty").mkdir()
    assert (capture(sandbox, "empty") / "proc/stat").exists()
    used = sandbox.dir / "used"
    used.mkdir()
    (used / ".hidden").write_text("mine")
    for path in (used, used / ".hidden"):
        assert str(path) in sandbox.run_drilltop("capture", path, status=1).stderr.decode()
    assert [(path.name, path.read_text()) for path in used.iterdir()] == [(".hidden", "mine")]


def test_unprivileged_capture_says_what_it_left_out(sandbox):
    done = sandbox.run_drilltop("capture", sandbox.dir / "tree", uid=NOBODY)
    assert b"need privilege" in done.stderr
    row = by_key(read_back(sandbox.dir / "tree", "-f", "all")["task"], "pid")[1]
    assert (row["comm"], row["io.read"], row["pss"], row["wchan"]) == ("workload", None, None, None)


def test_full_disk_is_an_error(sandbox):
    small = sandbox.dir / "small"
    small.mkdir()
    sandbox.run("mount", "-t", "tmpfs", "-o", "size=16k", "none", small)
    done = sandbox.run_drilltop("capture", small / "tree", status=1)
    assert b"No space left on device" in done.stderr


def test_capture_during_a_fork_storm_can_be_read(sandbox):
    stormer = sandbox.spawn("stormer")
    stormer.begin("storm", 10**6)
    for name in "abc":
        report = read_back(capture(sandbox, name), "-f", "all", "-T", "thread", "-f", "all")
        assert by_key(report["task"], "pid")[stormer.pid]["comm"] == "stormer"
        assert all(row["comm"] for row in report["task"])
