"""Recording this kernel, and the ways in which that ends."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from endpoints import EXTRA, relay, serve_fixture  # noqa: F401
from program import DRILLTOP, by_key, reports, run
from sandbox import child_of, sandbox_fixture, wait_until  # noqa: F401
from test_record_files import bulky, complaint, rotate


@contextlib.contextmanager
def recorder(sandbox, *args):
    """Gives a function that ends it with a signal, and returns its output and status."""
    command = sandbox.command("record", "-d", 0.05, *args)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        pid = child_of(process.pid)

        def end(number):
            os.kill(pid, number)
            return process.stdout.read(), process.wait()

        try:
            yield end
        finally:
            if process.poll() is None:
                end(signal.SIGKILL)


def count(path):
    done = subprocess.run([DRILLTOP, "-r", path, "--format", "json", "-T", "system"],
                          capture_output=True)
    assert done.returncode or done.stderr == b""
    return done.stdout.count(b"\n")


def test_it_holds_what_the_panes_show_and_what_was_asked_for(sandbox):
    worker = sandbox.spawn("hog")
    worker.do("touch", 64)
    for name, args in [("usual", []), ("more", ["-f", "pss", "-T", "thread"])]:
        sandbox.run_drilltop("record", sandbox.dir / name, "-d", 0.05, "-n", 2, *args)
        found = sandbox.reports("-r", sandbox.dir / name, "-f", "all", "-T", "thread",
                                "-T", "system", "-f", "all", "-T", "net", "-f", "all")
        assert len(found) == 2
        row = by_key(found[0]["task"], "pid")[worker.pid]
        assert row["rss"] > 64 << 20 and (row["pss"] is None) == (not args)
        assert None not in [row[field] for field in ("cmdline", "user", "io.read", "cpu.pct")]
        assert found[0]["system"][0]["handles.total"] and found[0]["net"][0]["name"] == "lo"
    assert worker.pid in by_key(found[0]["thread"], "tid")


def test_a_field_that_came_late_is_known_from_the_start(sandbox, serve):
    endpoint, path = serve(relay), sandbox.dir / "a"
    with recorder(sandbox, path, "--scrape", endpoint.url):
        wait_until(lambda: count(path) > 2, "reports")
        endpoint.respond = lambda n: 'moq_relay_uring_late_total{worker="0"} 7\n' + relay(n)
        wait_until(lambda: b"\nlate " in run("list", "worker", "-r", path).stdout, "the field")
    found = reports("-r", path, "-T", "worker", "-f", "name,source,late,turns:delta")
    assert [row["late"] for row in found[0]["worker"]].count(7) == 0
    assert endpoint.worker(found[-1])["late"] == 7
    assert EXTRA["turns"] in [row["turns:delta"] for each in found for row in each["worker"]]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it_cleanly(sandbox, number):
    with recorder(sandbox, sandbox.dir / "a") as end:
        wait_until(lambda: count(sandbox.dir / "a"), "a report")
        assert end(number) == (b"", 0)
    assert run("-r", sandbox.dir / "a").stderr == b""


def test_it_is_read_while_written_survives_a_kill_and_goes_on(sandbox):
    path = sandbox.dir / "a"
    with recorder(sandbox, path):
        seen = wait_until(lambda: (n := count(path)) > 5 and n, "six reports")
        assert "being written" in complaint("record", path, "-n", 1)
    before = reports("-r", path)
    assert len(before) >= seen and "cut short" in complaint("-r", path, status=0)
    sandbox.run_drilltop("record", path, "-d", 0.05, "-n", 2)
    after = reports("-r", path)
    assert after[:-2] == before


def test_a_sample_is_one_write(sandbox):
    path, log = sandbox.dir / "a", sandbox.dir / "log"
    sandbox.run_drilltop("record", path, "-d", 0.05, "-n", 4, wrapper=[
        "env", "ASAN_OPTIONS=detect_leaks=0", "strace", "-y", "-o", log, "-e", "write,fdatasync"])
    calls = [line.split("(")[0] for line in log.read_text().splitlines() if f"<{path}>" in line]
    # The header, five samples and the end.
    assert calls.count("write") == 7 and calls[-1] == "fdatasync"


def test_a_full_disk_loses_only_the_sample_being_written(sandbox):
    disk = sandbox.dir / "disk"
    disk.mkdir()
    sandbox.run("mount", "-t", "tmpfs", "-o", "size=48k", "tmpfs", disk)
    done = sandbox.run_drilltop("record", disk / "a", "-d", 0.05, "--readers", "procfs", status=1)
    assert done.stderr.decode() == f"drilltop: cannot write '{disk}/a': No space left on device\n"
    content = subprocess.check_output([*sandbox.prefix(), "cat", disk / "a"])
    assert len(content) > 40 << 10
    assert len(sandbox.reports("-r", disk / "a")) == content.count(b"\xff\4") - 1


def test_a_directory_is_rotated_by_age_and_has_one_recorder(sandbox):
    directory = sandbox.dir / "logs"
    with recorder(sandbox, "--dir", directory, "--max-age", "1s") as end:
        wait_until(lambda: any(directory.glob("drilltop-000002-*")), "a second file")
        assert "being written" in complaint("record", "--dir", directory, "-n", 1)
        wait_until(lambda: not any(directory.glob("drilltop-000001-*")), "the first to go")
        assert end(signal.SIGTERM) == (b"", 0)
    assert count(directory)


def test_the_systemd_units_command_records(sandbox):
    unit = (Path(__file__).parent.parent / "contrib/drilltop-record.service").read_text()
    settings = dict(line.split("=", 1) for line in unit.splitlines() if "=" in line)
    program, *args = settings["ExecStart"].split()
    assert program == "drilltop"
    args[args.index(f"/var/log/{settings['LogsDirectory']}")] = directory = sandbox.dir / "logs"
    subprocess.run(sandbox.command(*args, "-n", 1), check=True)
    assert count(directory) == 1


def test_files_are_pruned_under_a_reader(tmp_path):
    files = rotate(tmp_path, bulky(120), "--max-size", "1MB")
    assert len(files) >= 3
    kept = len(reports("-r", files[0])) + len(reports("-r", files[-1]))
    command = [DRILLTOP, "-r", files[0].parent, "--format", "json", "-f", "all"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0,
                          pipesize=4096) as process:
        first = process.stdout.read(1)
        for file in files[1:-1]:
            file.unlink()
        rest, errors = process.communicate()
    assert process.returncode == 0 and b"was removed" in errors
    assert len([json.loads(line) for line in (first + rest).splitlines()]) == kept
