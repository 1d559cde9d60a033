"""What a release wrote opens whole in every later one. Never regenerate these files."""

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
    assert {name for name in sleeper if sleeper[name] is None} == {"cgroup", "container"}
    assert by_key(report["thread"], "tid")[5]["comm"] == "sleep"
    assert len(report["cpu"]) == 2
    assert by_key(report["disk"], "name")["vda"]["kind"] == "disk"
    assert by_key(report["irq"], "irq")["24"]["affinity"] == "0-1"


def test_settings_of_0_1(capture):
    done = run(*capture, "--config", DATA / "settings-0.1.ini", "--format", "csv")
    assert done.stderr == b""
    assert done.stdout.split(b"\r\n")[0].endswith(b",cpu.time,ppid,cmdline")
