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
            and not re.search("sleep|runq|limit|^waits", name)} == {
        "cgroup", "container", "exe", "cwd", "oom.score", "ioprio", "wchan", "syscall"}
    assert by_key(report["thread"], "tid")[5]["comm"] == "sleep"
    assert len(report["cpu"]) == 2
    assert by_key(report["disk"], "name")["vda"]["kind"] == "disk"
    assert by_key(report["irq"], "irq")["24"]["affinity"] == "0-1"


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
