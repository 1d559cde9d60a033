"""`record` and -r on series of trees: the same reports, whatever has happened to the file."""

import json
import os
import stat

import pytest

from docker_host import host
from nic_trees import card
from program import DRILLTOP, complaint, reports, run
from recorder import bulky, counting, numbers, recorded, rotate
from screens import office
from terminal import Terminal
from trees import BOOT_TIME, FIRST_UPTIME, machine, process, series
from trees import stat as proc_stat


@pytest.mark.parametrize("tree", [machine, office, host, card])
def test_a_replay_prints_what_a_live_run_does(tmp_path, tree):
    trees = series(tmp_path, *map(tree, range(1, 5)))
    run("record", tmp_path / "a", *trees)
    listed = run("list").stdout.decode().split("\n\n")[0]
    # Only a running kernel has exits to tell of.
    everything = [word for line in listed.splitlines()[1:] if not line.startswith("exited ")
                  for word in ("-T", line.split()[0], "-f", "all")]
    for args in (["-b"], ["-b", "-H", "-c"], ["-b", "-t", "-1"], ["--format", "json", *everything],
                 ["--format", "csv", "-f", "cpu.pct:max,rss:avg", "-F", "rss > 1M", "--limit", 2],
                 ["-b", "-n", 2, "-u", "33"], ["stats"], ["stats", "--format", "json"]):
        live = run(*trees, *args).stdout
        assert live or "stats" in args
        assert run("-r", tmp_path / "a", *args).stdout == live
    assert run("-r", tmp_path / "a", "list").stdout.decode() == listed + "\n"
    assert run("-r", tmp_path / "a", "list", "task").stdout == run("list", "task").stdout


def test_a_user_is_one_of_the_recorded_machine(tmp_path):
    [report] = reports("-r", recorded(tmp_path, [office(1), office(2)]), "-u", "postgres")
    assert [row["pid"] for row in report["task"]] == [400]


def test_stats_finds_a_container_that_starts_later(tmp_path):
    path = recorded(tmp_path, [office(1), office(2), host(3), host(4)])
    assert run("stats", "-r", path, "db", "--format", "{{.MemUsage}}").stdout.splitlines()[
        -1].endswith(b"/ 512MiB")
    assert "no such container" in complaint("stats", "-r", path, "nowhere")


def test_iterations_count_reports(tmp_path):
    assert numbers(recorded(tmp_path, counting(9), "-n", 3)) == [1, 2, 3]


@pytest.mark.parametrize("umask", [0, 0o277])
def test_only_its_owner_can_read_it(tmp_path, umask):
    run("record", tmp_path / "a", *series(tmp_path, *counting(2)), umask=umask)
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == 0o600


def test_appending_after_a_reboot_makes_no_rate_across_it(tmp_path):
    path = recorded(tmp_path, counting(3, first=50))
    before = path.read_bytes()
    recorded(tmp_path, counting(3, first=1, **proc_stat(btime=BOOT_TIME + 5000)))
    assert path.read_bytes().startswith(before)
    assert [report["task"][0]["cpu.pct"] for report in reports("-r", path)] == [51, 52, 2, 3]
    assert [report["task"][0]["cpu.pct:max"]
            for report in reports("-r", path, "-f", "cpu.pct:max", "--window", "1d")][2:] == [2, 3]


def test_recordings_can_be_joined(tmp_path):
    parts = [recorded(tmp_path, counting(3, first=n), name=str(n)).read_bytes() for n in (0, 10)]
    (tmp_path / "both").write_bytes(b"".join(parts))
    assert numbers(tmp_path / "both") == [1, 2, 11, 12]
    assert run("-r", tmp_path / "both").stderr == b""


def test_no_other_file_is_touched(tmp_path):
    trees = series(tmp_path, *counting(2))
    newer = bytearray(recorded(tmp_path, counting(2)).read_bytes())
    newer[12] = newer[14] = 2
    for content, writing, reading in [(b"root:x:0:0\n", "not a recording", "not a drilltop rec"),
                                      (b"\xff\1" * 9000, "not a recording", "not a drilltop rec"),
                                      (newer, "newer drilltop", "newer drilltop")]:
        (tmp_path / "b").write_bytes(content)
        assert writing in complaint("record", tmp_path / "b", *trees)
        assert reading in complaint("-r", tmp_path / "b")
        assert (tmp_path / "b").read_bytes() == content
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "dangling").symlink_to("nothing")
    for path, reason in [(tmp_path, "is a directory"), ("/dev/null", "not a regular file"),
                         (tmp_path / "pipe", "not a regular file"),
                         (tmp_path / "dangling", "No such file"),
                         (tmp_path / "no/such", "No such file")]:
        assert reason in complaint("record", path, *trees)
        assert reason.replace("is a directory", "has no files") in complaint("-r", path)
    assert not (tmp_path / "nothing").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="giving a file away needs root")
def test_what_another_user_laid_out_is_refused(tmp_path):
    trees = series(tmp_path, *counting(2))
    for name in ("ours", "theirs"):
        (tmp_path / name).touch()
    (tmp_path / "link").symlink_to("ours")
    for name in ("theirs", "link"):
        os.chown(tmp_path / name, 65534, 65534, follow_symlinks=False)
        assert "another user" in complaint("record", tmp_path / name, *trees)
        assert (tmp_path / name).read_bytes() == b""
    os.chown(tmp_path / "link", 0, 0, follow_symlinks=False)
    run("record", tmp_path / "link", *trees)
    assert numbers(tmp_path / "ours") == [1]
    assert stat.S_IMODE((tmp_path / "ours").stat().st_mode) == 0o600


@pytest.mark.parametrize("args, message", [
    ("record", "either a file"), ("record a --dir b", "either a file"), ("record a b", "'b'"),
    ("record a -r b", "does not go"), ("record a -o rss", "does not go"),
    ("record a --max-age 1d", "with --dir"), ("record --dir a --max-age 7", "not a time"),
    ("record --dir a --max-size 5", "not a size"), ("record a -f rsss", "did you mean 'rss'"),
    ("--dir a", "such as 'record'"), ("--from 10:42", "go with -r"), ("-r a --to 25:00", "--to"),
    ("-r a --host b", "--host is for sampling"), ("-r a --sysroot b", "does not go with -r"),
    ("-r a --readers procfs", "does not go with -r"), ("-r a -d 2", "does not go with -r"),
])
def test_usage_errors_create_nothing(tmp_path, args, message):
    assert message in complaint(*args.split(), status=2, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module", name="night")
def night_fixture(tmp_path_factory):
    """Sample n is at 22:00 UTC on 2026-10-24 plus n times two minutes, for five hours."""
    booted = proc_stat(btime=1792879200 - FIRST_UPTIME)
    return recorded(tmp_path_factory.mktemp("night"), counting(151, step=120, **booted))


@pytest.fixture(scope="module", name="evening")
def evening_fixture(tmp_path_factory):
    """Sample n is at 20:48:33 UTC on 2026-10-24 plus n half seconds."""
    booted = proc_stat(btime=1792874913 - FIRST_UPTIME)
    return recorded(tmp_path_factory.mktemp("evening"), counting(176, step=0.5, **booted))


# Summer time ends at 01:00 UTC, so 02:00 to 03:00 comes twice.
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"


@pytest.mark.parametrize("zone, start, end, first, last", [
    ("UTC0", "23:56", "00:04", 58, 62), ("UTC0", "23:55:01", "0:03:59", 58, 61),
    ("UTC0", "2026-10-25", None, 60, 150), ("UTC0", None, "2026-10-24", 1, 59),
    ("UTC0", "2026-10-24 22:10:00", "2026-10-24 22:14", 5, 7),
    ("UTC0", "-5m", None, 148, 150), ("UTC0", "-1h", "-50m", 120, 125),
    ("UTC0", "+4m", "+10m", 2, 5), ("UTC0", "02:56", "now", 148, 150),
    ("UTC0", "2020-01-01", "2030-01-01", 1, 150), ("EST5", "18:58", "19:00", 59, 60),
    ("EST5", "2026-10-25T00:00:00.000Z", "2026-10-25T05:34:00+05:30", 60, 62),
    (BERLIN, "00:10", "00:14", 5, 7), (BERLIN, "01:56", "03:04", 58, 122),
    (BERLIN, "2026-10-25 02:30+02:00", "2026-10-25 02:30+01:00", 75, 105),
])
def test_times_as_they_are_typed(night, monkeypatch, zone, start, end, first, last):
    monkeypatch.setenv("TZ", zone)
    args = (["--from", start] if start else []) + (["--to", end] if end else [])
    assert numbers(night, *args) == list(range(first, last + 1))


@pytest.mark.parametrize("time, first, last", [
    ("20:48", 1, 53), ("20:49", 54, 173), ("2026-10-24T20:49Z", 54, 173), ("20:48:35", 4, 5),
    ("20:48:35.5", 5, 5),
])
def test_a_time_stands_for_the_whole_of_its_last_unit(evening, monkeypatch, time, first, last):
    monkeypatch.setenv("TZ", "UTC0")
    assert numbers(evening, "--from", time, "--to", time) == list(range(first, last + 1))


def test_a_time_that_it_lacks(night, monkeypatch):
    monkeypatch.setenv("TZ", "UTC0")
    for args in (["--from", "2027-01-01"], ["--to", "2020-01-01"], ["--from=23:01", "--to=23:01"]):
        assert "runs from 2026-10-24 22:00:00 to 2026-10-25 03:00:00" in complaint(
            "-r", night, *args)
    assert "is before" in complaint("-r", night, "--from", "-5m", "--to", "-9m", status=2)


def test_a_window_looks_back_before_the_start(night):
    args = ["-r", night, "-f", "rss:min,cpu.pct:avg", "--window", "10m"]
    assert reports(*args, "--from", "+122m", "-n", 2) == reports(*args)[60:62]


def test_rows_that_ended_within_the_window(tmp_path):
    """PID 9 is there in samples 58 to 61, across a keyframe. Another takes its PID in 63."""
    trees = counting(70)
    for n, pages in zip(range(58, 62), (10, 205056, 30, 40)):
        trees[n] |= process(9, "hog", ["hog", "-x"], rss=pages, uid=33)
    trees[63] |= process(9, "heir", rss=100, start=(FIRST_UPTIME + 63) * 100 - 50)
    path = recorded(tmp_path, trees)
    args = ["--window", "5s", "-o", "rss:max", "-f", "cmdline,state,rss,rss:max,rss:avg"]
    found = reports("-r", path, "--ended", *args)
    assert [[row["cmdline"] for row in report["task"]] for report in found[60:]] == [
        *[["hog -x", "init"]] * 2, ["hog -x", "heir", "init"], *[["heir", "init", "hog -x"]] * 2,
        *[["heir", "init"]] * 2, *[["init"]] * 2]
    assert found[62]["task"][0] == {
        "pid": 9, "cmdline": "hog -x", "state": None, "rss": None, "rss:max": 801 << 20,
        "rss:avg": pytest.approx((205056 + 30 + 40) / 3 * 4096)}
    assert reports("-r", path, "--ended", "--from", "+63s", *args) == found[62:]
    assert reports(*series(tmp_path, *trees[55:]), "--ended", *args)[7:] == found[62:]
    assert [len(report["task"]) for report in reports("-r", path, *args)[63:]] == [1] * 6
    text = run("-r", path, "--ended", "--from", "+63s", "-n", 1, "-u", 33, *args).stdout
    assert b"801M" in text and b"hog" in text and b"init" not in text
    assert "does not go with" in complaint("--ended", "--format", "prometheus", status=2)


def test_damage_is_told_and_only_a_loss_fails(night, tmp_path):
    whole, path = night.read_bytes(), tmp_path / "a"
    frames = [at for at in range(len(whole)) if whole[at:at + 2] == b"\xff\4"]
    at = frames[70] + 25

    def replay(content, status):
        path.write_bytes(content)
        done = run("-r", path, "--format", "json", "-f", "cpu.time:delta", status=status)
        return [json.loads(line)["task"][0]["cpu.time:delta"] // 10**7
                for line in done.stdout.splitlines()], done.stderr.decode().removeprefix(
                    f"drilltop: {path}: ")

    assert replay(whole[:at] + bytes([whole[at] ^ 8]) + whole[at + 1:], 0) == (
        list(range(1, 151)), f"byte {at} is damaged, but was repaired; no sample is lost\n")
    found, message = replay(whole[:at], 0)
    assert found == list(range(1, 70)) and message.startswith(f"it is cut short at byte {at}")
    assert replay(whole[:at] + bytes(frames[73] - at) + whole[frames[73]:], 1) == (
        [*range(1, 70), *range(73, 151)],
        f"bytes {frames[70]} to {frames[73] - 1} are damaged; samples lost: 3\n")
    assert replay(whole[:frames[5]] + whole[frames[6]:], 1)[1].endswith("samples lost: 1\n")
    assert "holds no samples" in replay(whole[:40], 1)[1]


def test_rotation_loses_no_sample(tmp_path):
    files = rotate(tmp_path, bulky(40), "--max-size", "400kB")
    assert len(files) >= 3 and stat.S_IMODE(files[0].parent.stat().st_mode) == 0o700
    assert numbers(files[0].parent, "-p", 1) == list(range(1, 40))
    assert [n for file in files for n in numbers(file, "-p", 1)] == list(range(1, 40))
    assert run("-r", files[0].parent).stderr == b""


def test_a_file_of_a_directory_that_lost_its_start_costs_only_its_own_samples(tmp_path):
    files = rotate(tmp_path, counting(400), "--max-size", "480kB")
    whole, own = files[1].read_bytes(), numbers(files[1])
    end = [at for at in range(len(whole)) if whole[at:at + 2] == b"\xff\4"][2]
    files[1].write_bytes(bytes(end) + whole[end:])
    assert numbers(files[0].parent, status=1) == [n for n in range(1, 400) if n not in own[:2]]
    assert complaint("-r", files[0].parent).endswith("samples lost: 2\n")


def test_pruning_by_size_keeps_the_newest(tmp_path):
    files = rotate(tmp_path, bulky(100), "--max-size", "300kB")
    assert 220_000 < sum(file.stat().st_size for file in files) <= 300_000
    found = numbers(files[0].parent, "-p", 1)
    assert found[0] > 20 and found == list(range(found[0], 100))


def test_pruning_by_age_takes_only_its_own_files(tmp_path):
    [old] = rotate(tmp_path, counting(2))
    others = [old.with_name(name) for name in (
        "drilltop-000000-20200101T000000Z.dtr", "drilltop-000000-20200102T000000Z.dtr", "kept.dtr")]
    others[0].write_text("mine")
    others[2].write_bytes(old.read_bytes())
    others[1].symlink_to(others[2])
    recent = rotate(tmp_path, counting(2, first=10))[-1]
    for path in (old, *others):
        os.utime(path, (1, 1), follow_symlinks=False)
    assert rotate(tmp_path, counting(2, first=20))[:-1] == [*others[:2], recent]
    assert others[2].exists()
    others[1].unlink()
    assert numbers(old.parent) == [11, 21]
    assert "is not a drilltop recording" in complaint("-r", old.parent, status=0)


def test_a_directory_is_read_in_the_order_of_writing(tmp_path):
    for first in (500, 20, 300, 40, 100):
        files = rotate(tmp_path, counting(2, first=first))
    files[0].rename(files[0].with_name("drilltop-000001-20990101T000000Z.dtr"))
    assert numbers(files[0].parent) == [501, 21, 301, 41, 101]
    assert numbers(files[0].parent, prefix=["prlimit", "--nofile=7:7"]) == [501, 21, 301, 41, 101]


def test_at_a_terminal_it_says_that_it_is_recording(tmp_path):
    with Terminal([DRILLTOP, "record", "a.dtr", *series(tmp_path, machine(0))],
                  cwd=tmp_path) as term:
        term.wait_for("^drilltop: recording to 'a.dtr' until Ctrl-C$")
        term.keys("C-c")
        assert term.wait_exit() == 0
