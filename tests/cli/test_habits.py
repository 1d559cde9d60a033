"""top's and htop's flags, start times, and what is kept out of files."""

import os
import re
import subprocess
import time

import pytest

from program import DRILLTOP, reports, run
from screens import cell, footer, office, on_office, on_trees, running, sorted_by
from streams import in_place_of_ssh
from trees import TICK, process, series, stat, uptime

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def crowd(n):
    """The office, where make has reaped busy children, and passwd was started by user 33."""
    return (office(n)
            | process(60, "make", utime=n, cutime=90000, status={"RssFile": "100 kB",
                                                                 "RssShmem": "20 kB"})
            | process(61, "passwd", ["passwd", "--password=hunter2"], rss=768,
                      status={"Uid": "33\t0\t0\t0", "RssFile": "110 kB", "RssShmem": "0 kB"}))


@pytest.fixture
def flags(tmp_path):
    return series(tmp_path, crowd(1), crowd(2))


def pids(*args):
    return [row["pid"] for row in reports(*args)[0]["task"]]


def text(*args, **options):
    return run("-b", *args, **options).stdout.decode()


def test_pid_0_is_drilltop_itself(flags):
    [report] = reports("-n", 1, "-d", 0.05, "-p", 0, "-f", "comm,ppid")
    assert [(row["comm"], row["ppid"]) for row in report["task"]] == [("drilltop", os.getpid())]
    assert b"-p 0 is this drilltop" in run(*flags, "-p", 0, status=2).stderr


@pytest.mark.parametrize("args, first", [
    ("-o SHR", [60, 61]), ("-s M_SHARE", [60, 61]), ("--sort-key PERCENT_CPU", [44, 30]),
    ("-sPERCENT_MEM", [400, 5000]), ("-s=rss", [400, 5000]), ("-s", [44, 30]), ("-sb", [44, 30]),
    ("-o TIME+", [1, 400]), ("-S -o TIME+", [60, 1]), ("-s -o NLWP", [30]),
])
def test_their_ways_to_sort(flags, args, first):
    assert pids(*flags, *args.split())[:len(first)] == first


@pytest.mark.parametrize("args, found", [
    ("-u www-data", {30, 44}), ("-U www-data", {30, 44, 61}), ("-U 70", {400}),
    ("-U !33", {1, 2, 60, 400, 5000}), ("-u !33", {1, 2, 60, 61, 400, 5000}),
])
def test_effective_and_other_users(flags, args, found):
    assert set(pids(*flags, *args.split())) == found


def test_a_bare_u_is_for_ones_own_processes(tmp_path):
    sample = process(5, uid=os.geteuid()) | process(6, uid=os.geteuid() + 1)
    flags = series(tmp_path, sample, sample)
    assert pids(*flags, "-u") == pids("-u", *flags) == pids("-bu", *flags) == [5]


@pytest.mark.parametrize("args, words", [
    ("-u root -U root", "-U does not go with -u"), ("-E x", "not k, m, g"), ("-e mb", "not k, m"),
    ("-s rss -o pid", "given twice"), ("-c --no-cmdline", "does not go with"),
    ("-r a --no-cmdline", "does not go with -r"),
    ("-T bazaar", "unknown table 'bazaar'; 'drilltop list' shows them all"),
])
def test_refusals(args, words):
    assert words in run(*args.split(), status=2).stderr.decode()


def test_cumulative_time(flags):
    assert " 15:00.02 " in text(*flags, "-S", "-p", 60)
    assert " 0:00.02 " in text(*flags, "-p", 60)


def test_fixed_units_for_memory(flags):
    report = text(*flags, "-E", "m", "-e", "k", "-p", 61)
    assert "4096.0M used of 8192.0M" in report and " 3072K " in report
    report = text(*flags, "-e", "g", "-p", 400)
    assert "4.0G used of 8.0G" in report and " 2.0G " in report
    assert reports(*flags, "-ek", "-p", 61, "-f", "rss")[0]["task"][0]["rss"] == 3 << 20


def test_their_flags_on_the_screen(tmp_path):
    with on_trees(tmp_path, [crowd(1), crowd(2)], "-S", "-Ek", "-em", "-s") as term:
        term.see("4194304K/8388608K")
        term.expect(cell(400, "RSS"), "2048.0M")
        term.keys("T")
        screen = term.expect(cell(60, "TIME+"), "15:00.02")
        term.expect(sorted_by, "TIME+▼")
        assert screen.text.count("TIME+") == 1
        term.keys("k")
        term.see("readonly")


def test_start_is_a_clock_time_for_people(tmp_path):
    def sample(n):
        return (uptime(200000 + n) | process(1, start=100) | process(9, start=200000 * 100))

    flags, utc = series(tmp_path, sample(0), sample(1)), {**os.environ, "TZ": "UTC"}
    assert text(*flags, "-f", "start", "-o", "-pid", env=utc).split()[-4:] == [
        "1", "2026-01-01T00:00:01", "9", "07:33:20"]
    assert reports(*flags, "-f", "start", "-p", 1)[0]["task"][0]["start"] == 100 * TICK
    with running([DRILLTOP, *flags, "-f", "start,comm"], "last sample", env={"TZ": "UTC"}) as term:
        term.expect(cell(9, "START"), "07:33:20")


@pytest.mark.parametrize("line, count", [("procs_running 12", 12), ("procs_running 0", 1), ("", 1)])
def test_the_header_counts_threads_that_want_a_cpu(tmp_path, line, count):
    sample = process(5, state="R", threads=12) | {
        "proc/stat": stat()["proc/stat"].replace("procs_running 3", line)}
    flags, path = series(tmp_path, sample, sample), tmp_path / "past.dtr"
    assert f" {count} running" in text(*flags)
    assert reports(*flags, "-T", "system")[0]["system"][0]["tasks.running"] == 1
    run("record", path, *flags)
    with running([DRILLTOP, "-r", path], "REPLAY") as term:
        term.see(rf" run(ning)? {count} ")


def commands(path):
    [report] = reports("-r", path, "-T", "task", "-f", "cmdline", "-T", "thread", "-f", "cmdline")
    assert report["task"] and report["thread"]
    return {row["cmdline"] for row in report["task"] + report["thread"]}


@pytest.mark.parametrize("remote", [False, True])
def test_a_recording_without_command_lines(flags, tmp_path, remote):
    far = ["--remote-path", DRILLTOP, *in_place_of_ssh('exec sh -c "$2"')] * remote
    run("record", tmp_path / "whole", *flags, *far)
    run("record", tmp_path / "bare", *flags, *far, "--no-cmdline", "-T", "thread", "-f", "all")
    assert "passwd --password=hunter2" in commands(tmp_path / "whole")
    assert commands(tmp_path / "bare") == {None}


def test_the_screen_saves_its_past_without_command_lines(tmp_path):
    with on_office(tmp_path, "--no-cmdline") as term:
        term.keys("c")
        term.see(r"\[postgres\]")
        term.enter("S", f"\x15{tmp_path}/past")
        term.see("Saved")
    assert commands(tmp_path / "past") == {None}


@pytest.mark.parametrize("args, holders", [([], 0), (["--no-cmdline"], 0), (["-c"], 1)])
def test_a_capture_has_arguments_only_if_asked(flags, tmp_path, args, holders):
    run("capture", tmp_path / "copy", *flags[:2], *args)
    assert sum(path.is_file() and b"hunter2" in path.read_bytes()
               for path in (tmp_path / "copy").rglob("*")) == holders


@needs_root
def test_root_writes_nothing_in_another_users_home(flags, tmp_path):
    home = tmp_path / "alice"
    home.mkdir()
    os.chown(home, 1000, 1000)
    with running(["env", "-C", home, DRILLTOP, *flags], "last sample",
                 env={"HOME": home, "SUDO_UID": "1000"}) as term:
        term.keys("W")
        term.see("Not saved: root does not write in another user's home")
        term.keys("S")
        term.see(r"Save to: /var/tmp/\S+\.dtr")
        term.type("\x15~/past.dtr\r")
        term.see("root does not write")
    assert not list(home.iterdir())


@needs_root
def test_a_read_only_home_is_named_as_the_cause(flags, tmp_path):
    script = 'mount -t tmpfs -o ro none "$HOME" && exec "$@"'
    with running(["unshare", "-m", "sh", "-c", script, "sh", DRILLTOP, *flags], "last sample",
                 size=(200, 24)) as term:
        term.keys("W")
        term.see("Read-only file system")


def test_the_screen_names_too_few_descriptors_as_the_cause():
    """How many it takes depends on the machine's cgroups, so it may have its figures instead."""
    with running(["prlimit", "--nofile=16", DRILLTOP, "-d", 0.1], "live", size=(120, 24)) as term:
        time.sleep(0.5)
        term.see(r"too many open files; raise the limit with ulimit -n|load \d.* threads \d")


def test_too_few_descriptors_are_named_as_the_cause():
    """How many it takes depends on the build, so every limit must give either rows or the cause."""
    for limit in range(6, 17, 2):
        done = subprocess.run(["prlimit", f"--nofile={limit}", DRILLTOP, "-bn1", "-d0.05"],
                              capture_output=True, timeout=60)
        assert (re.search(rb"too many open files", done.stderr, re.I)
                or b" drilltop\n" in done.stdout), limit


def test_a_notice_fades_and_an_error_stays(tmp_path):
    with on_office(tmp_path) as term, on_office(tmp_path) as other:
        other.keys("x")
        term.enter("S", f"\x15{tmp_path}/past")
        term.see("Saved")
        term.see(lambda screen: "q quit" in footer(screen))
        assert "Cannot trace" in footer(other.screen())


def test_a_column_for_the_screen_alone(flags, tmp_path):
    path = tmp_path / "config.ini"
    path.write_text("[task]\ncolumns = pid, rss:screen, comm\n")
    assert list(reports(*flags, "--config", path)[0]["task"][0]) == ["pid", "comm"]
    assert b"not for reports" in run(*flags, "-f", "rss:screen", status=2).stderr
    with on_office(tmp_path, "--config", path) as term:
        term.expect(cell(400, "RSS"), "2.0G")
