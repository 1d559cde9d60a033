"""What a release wrote opens whole in every later one. Never regenerate these files."""

import re
import subprocess

import pytest

from program import ROOT, by_key, reports, run

DATA = ROOT / "tests" / "data"


@pytest.fixture
def capture(tmp_path):
    """Two captures 1.01 s apart, with three datagrams and their refusals on lo between them."""
    subprocess.run(["tar", "-xzf", DATA / "capture-0.1.tar.gz", "-C", tmp_path], check=True)
    return ["--sysroot", tmp_path / "a", "--sysroot", tmp_path / "b"]


def test_a_capture_of_0_1(capture):
    [report] = reports(*capture, "-f", "all", "-T", "thread", "-T", "net", "-f", "rx.bytes:delta",
                       "-T", "system", "-T", "cpu", "-T", "disk", "-T", "irq")
    assert (report["host"], report["interval"]) == ("example", 1.01)
    assert report["net"] == [{"name": "lo", "rx.bytes:delta": 312}]
    assert report["system"][0]["mem.total"] == 24681188 * 1024
    sleeper = by_key(report["task"], "pid")[5]
    assert [sleeper[name] for name in ("cmdline", "user", "rss", "handles.allocated")] == [
        "sleep 999", "nobody", 343 * 4096, 7]
    assert {name for name in sleeper if sleeper[name] is None
            and not re.search("sleep|runq", name)} == {"cgroup", "container"}
    assert by_key(report["thread"], "tid")[5]["comm"] == "sleep"
    assert len(report["cpu"]) == 2
    assert by_key(report["disk"], "name")["vda"]["kind"] == "disk"
    assert by_key(report["irq"], "irq")["24"]["affinity"] == "0-1"


# Scripts go by position, so a new default column is for the screen alone.
DEFAULT_COLUMNS = {
    "system": "uptime load.1m load.5m load.15m tasks tasks.running threads busy.pct user.pct "
              "kernel.pct iowait.pct steal.pct mem.total mem.used mem.available mem.cached "
              "swap.total swap.used psi.cpu.pct psi.mem.pct psi.io.pct io.read:rate io.write:rate "
              "net.rx:rate net.tx:rate forks:rate conswitches:rate",
    "cpu": "cpu busy.pct user.pct nice.pct kernel.pct iowait.pct irq.pct softirq.pct steal.pct "
           "guest.pct idle.pct irqs:rate irq.clock:rate irq.dsptch:rate",
    "task": "pid user prio nice state cpu.pct mem.pct rss vmsize threads io.read:rate "
            "io.write:rate faults.major:rate cpu.time comm",
    "thread": "tid pid user sched.policy sched.prio nice state cpu.pct wait.pct cpu cpu.time comm",
    "disk": "name kind util.pct read.bytes:rate read.ops:rate read.await write.bytes:rate "
            "write.ops:rate write.await queue.depth inflight discard.bytes:rate discard.ops:rate "
            "discard.await",
    "net": "name kind bytes:rate rx.bytes:rate tx.bytes:rate rx.packets:rate tx.packets:rate "
           "drops:rate rx.drops:rate tx.drops:rate rx.errors:rate tx.errors:rate util.pct speed "
           "rx.bytes tx.bytes",
    "irq": "irq count:rate count busiest affinity mode chip name",
}


@pytest.mark.parametrize("table", DEFAULT_COLUMNS)
def test_default_columns_of_0_1(capture, table):
    [report] = reports(*capture, "-T", table)
    assert list(report[table][0]) == DEFAULT_COLUMNS[table].split()


def test_settings_of_0_1(capture):
    done = run(*capture, "--config", DATA / "settings-0.1.ini", "--format", "csv")
    assert done.stderr == b""
    assert done.stdout.split(b"\r\n")[0].endswith(b",cpu.time,ppid,cmdline")


def test_a_capture_with_cgroups(tmp_path):
    """A hybrid host, twice. In between, "web" spun for 0.1 s and received ten datagrams."""
    subprocess.run(["tar", "-xzf", DATA / "capture-cgroups.tar.gz", "-C", tmp_path], check=True)
    trees = ["--sysroot", tmp_path / "a", "--sysroot", tmp_path / "b"]
    id = "0c0cfc4713db209a4751fdee60a146c14f5679b6cfdd517d09c4d4c5aa28c412"
    web = {"id": id, "name": "web", "runtime": "docker", "cpu.time:delta": 201031039 - 100934043,
           "cpu.limit": 0.5, "cpu.periods": 9, "cpu.throttled": 1, "pids": 1, "pids.limit": 20,
           "psi.cpu.time": 190092000, "net.mode": "own", "net.rx:delta": 5420}
    [report] = reports(*trees, "-T", "container", "-f", ",".join(web), "-T", "cgroup",
                       "-T", "task", "-f", "cgroup,container")
    containers = by_key(report["container"], "name")
    assert containers["web"] == web
    assert (containers["box"]["runtime"], containers["box"]["net.mode"]) == ("lxc", "host")
    assert set(by_key(report["cgroup"], "path")) == {
        "/", "/docker", f"/docker/{id}", "/lxc.payload.box"}
    assert by_key(report["task"], "pid")[4] == {
        "pid": 4, "cgroup": f"/docker/{id}", "container": "web"}
    done = run("stats", *trees, "web", "--format", "{{.ID}} {{.NetIO}} {{.PIDs}}")
    assert done.stdout == b"0c0cfc4713db 10.8kB / 0B 1\n"
