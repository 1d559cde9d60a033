"""Full, filling and hung filesystems, staged for real, and their healthy twins."""

import json
import os
import re
import sys
import time

import pytest

from cgroups import cgroups_fixture  # noqa: F401
from mounts import FS_KINDS, Script, SilentMount, ext4, rows, tmpfs, why
from program import DRILLTOP, by_key, run
from sandbox import NOBODY, sandbox_fixture, wait_until  # noqa: F401
from stalls import LONGEST_HOLD, Recorder

QUICKLY = ("-n", 3, "-d", 0.1)
# It catches up when it has been kept waiting, so its file grows steadily on a busy machine too.
WRITER = """import os, sys, time
file, began, size = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT), time.monotonic(), 0
os.nice(-10)
print(flush=True)
while (passed := time.monotonic() - began) < 30:
    size += os.write(file, bytes(int(passed * 2**20) - size))
    time.sleep(0.02)"""
BUILD = """cd "$1"; echo
while :; do head -c 6000000 /dev/zero >cc.s; sleep 0.9; rm cc.s; sleep 0.4; done"""


def told(answer):
    return {re.fullmatch(r"fs\.\[?(.*?)]?", each["subject"])[1]:
            (each["kind"], each["severity"], each["summary"])
            for each in answer["finding"]}


def why_of(*args):
    return json.loads(run("why", "--format", "json", "--threshold", FS_KINDS, *args).stdout)


def fill(sandbox, path, size=10**9):
    sandbox.run("sh", "-c", 'head -c "$1" /dev/zero >"$0/filler"; sync -f "$0"', path, size)


def test_out_of_space_or_inodes(sandbox):
    held, image, half, nearly = (tmpfs(sandbox, "size=4m") for _ in range(4))
    disk, crowded = ext4(sandbox), tmpfs(sandbox, "size=4m,nr_inodes=20")
    for path, size in ((image, 10**9), (disk, 10**9), (half, 2 << 20), (nearly, 4000 << 10)):
        fill(sandbox, path, size)
    sandbox.run("mount", "-o", "remount,ro", image)
    sandbox.run("sh", "-c", 'cd "$0"; touch $(seq 30); true', crowded)
    with Script(sandbox, 'exec 3>"$1/log"; cat /dev/zero >&3; rm "$1/log"; echo; exec sleep 60',
                held) as holder:
        wait_until(lambda: (sandbox.proc / f"{holder.pid}/comm").read_text() == "sleep\n", "exec")
        answer, unprivileged = why(sandbox, *QUICKLY), why(sandbox, *QUICKLY, uid=NOBODY)
        sandbox.run_drilltop("capture", tree := sandbox.dir / "tree")
        with Recorder(sandbox) as recorder:
            recorder.wait_for(lambda reports: len(reports) > 5, "-T", "fs")
    found = told(answer)
    assert found[disk][:2] == ("fs-full", "critical")
    assert found == {
        disk: found[disk],
        held: ("fs-full", "critical", f"{held} is full (0 of 4.0M free); "
               f"sleep ({holder.pid}) holds 4.0M in deleted files"),
        nearly: ("fs-full", "warning", f"{nearly} is 97% full (96.0K of 4.0M free)"),
        crowded: ("fs-inodes", "critical", f"{crowded} is out of inodes (all 20 are used)")}
    finding, = (each for each in answer["finding"] if held in each["subject"])
    assert (finding["culprit"], finding["onset"]) == (f"task.{holder.pid}", "earlier")
    assert 4 << 20 in [each["value"] for each in finding["evidence"] if "deleted" in each["name"]]
    assert told(unprivileged)[held][2].endswith("could be searched for open files")
    for source in (("-r", recorder.path), ("--sysroot", tree, *QUICKLY)):
        assert told(why_of(*source))[held] == found[held]


def test_why_searches_mappings_only_while_space_is_short(sandbox):
    def searches(*command):
        sandbox.run("env", "ASAN_OPTIONS=detect_leaks=0", "strace", "-f", "-e", "openat", "-o",
                    log := sandbox.dir / "log", "sh", "-c", '"$@"; true', "sh", *command)
        return '"maps"' in log.read_text()

    path = tmpfs(sandbox, "size=4m")
    if any(max(row["used.pct"] or 0, row["inodes.pct"] or 0) >= 89 and not row["readonly"]
           for row in rows(sandbox).values()):
        pytest.skip("one of this machine's filesystems is short of space")
    # A second sample might find that one of them is filling.
    assert not searches("timeout", 1, DRILLTOP, "why", "-d", 60)
    fill(sandbox, path)
    assert searches(DRILLTOP, "why", "-n", 1, "-d", 0.1)


def test_filling_and_a_build(sandbox):
    log, scratch = tmpfs(sandbox, "size=64m"), tmpfs(sandbox)
    with (Script(sandbox, 'exec python3 -c "$@"', WRITER, f"{log}/app.log") as writer,
          Script(sandbox, 'echo; exec sleep 60 <"$1"', f"{log}/app.log"),
          Script(sandbox, BUILD, scratch), Recorder(sandbox, 0.25) as recorder):
        answer = why(sandbox, "-n", 4)
    for found in (told(answer), told(why_of("-r", recorder.path))):
        assert scratch not in found
        kind, severity, summary = found[log]
        assert (kind, severity) == ("fs-filling", "warning")
        said = re.fullmatch(
            rf"{log} will be full in (\d+) s \([\d.]+M free, filling at [\d.KM]+/s\); "
            rf"python3 \({writer.pid}\) writes [\d.KM]+/s to {log}/app.log", summary)
        assert said and 15 < int(said[1]) < 110, summary


def test_a_mount_that_hangs(sandbox):
    with SilentMount(sandbox) as mount, SilentMount(sandbox) as other:
        below = tmpfs(sandbox, at=f"{mount.path}/below")
        assert [rows(sandbox, uid=uid)[mount.path]["used.pct"] for uid in (0, NOBODY)] == [25, None]
        assert why(sandbox, *QUICKLY)["finding"] == []
        monitor = sandbox.monitor("-T", "fs", "-f", "size,hung")
        mount.hang()
        began = time.monotonic()
        # Its daemon has taken this one's request, which no signal then ends.
        wait_until(lambda: by_key(monitor.next()["fs"], "mount")[mount.path]["hung"], "silence")
        found = by_key(monitor.last["fs"], "mount")
        assert (found[mount.path]["size"], found[other.path]["size"]) == (None, 4096000)
        monitor.close()
        with Script(sandbox, 'cd "$1/.."; echo; exec cat "${1##*/}/file"', mount.path) as cat:
            answer = why(sandbox, "--threshold", "task-hung=2s")
            sandbox.run_drilltop("capture", tree := sandbox.dir / "tree")
            assert time.monotonic() - began < LONGEST_HOLD / 2, "something waited for the mount"
            mount.answer()
        assert "drilltop-statfs" not in answer["all"]
        captured = told(why_of("--sysroot", tree, "--sysroot", tree))
        for found in (told(answer), captured):
            assert below not in found and other.path not in found
            assert found[mount.path][:2] == ("fs-hung", "critical")
            assert re.fullmatch(rf"{mount.path} \(fuse.silent, far:/export\) has not answered for "
                                rf"\d+ s; cat \({cat.pid}\) is stuck on it", found[mount.path][2])
        assert rows(sandbox)[mount.path]["hung"] == 0
        other.end()
        assert told(why(sandbox, *QUICKLY)) == {other.path: (
            "fs-hung", "critical",
            f"{other.path} (fuse.silent, far:/export) is dead: its daemon has ended")}


def test_who_uses_up_the_inodes(sandbox):
    """The other process makes as many files, but removes each again."""
    path = tmpfs(sandbox, "size=16m,nr_inodes=1000")
    sandbox.run("sh", "-c", 'for n in $(seq 910); do : >"$0/$n"; done', path)
    monitor = sandbox.monitor("-T", "finding", "-f", "all", "--threshold", f"{FS_KINDS},hold=0",
                              "-F", f"kind = fs-inodes and subject ~ {os.path.basename(path)}")
    sandbox.run(sys.executable, "-c", """import os, sys
for n in range(300):
    os.mkdir(f"{sys.argv[1]}/scratch{n}"), os.rmdir(f"{sys.argv[1]}/scratch{n}")""", path)
    with Script(sandbox, 'for n in $(seq 60); do : >"$1/mail$n"; done; echo; exec sleep 60',
                path) as spooler:
        wait_until(lambda: [row for row in monitor.next()["finding"] if row["summary"].endswith(
            f" ({spooler.pid}) has made 60 of the newest files")], "its name")


def test_why_finds_an_io_limit_that_one_large_request_is_under(cgroups):
    """The write takes 16 seconds at this limit, and is over as soon as the limit is lifted."""
    sandbox, worker = cgroups.sandbox, cgroups.spawn("backup")
    path = ext4(sandbox)
    device = os.stat(f"{sandbox.root}{path}").st_dev
    limit = cgroups.file("backup", "blkio.throttle.write_bps_device")
    limit.write_text(f"{os.major(device)}:{os.minor(device)} 32768")
    try:
        worker.begin("exec", "dd", "if=/dev/zero", f"of={path}/file", "bs=512K", "count=1",
                     "oflag=direct", "status=none")
        worker.wait_state("D")
        answer = json.loads(sandbox.run_drilltop(
            "why", "--format", "json", "-n", 3, "-d", 0.3, "--threshold",
            "all=off,task-hung=on,disk-saturated=on,disk-saturated.util=100").stdout)
    finally:
        limit.write_text(f"{os.major(device)}:{os.minor(device)} 0")
    [row] = [row for row in answer["finding"] if row["culprit"] == f"task.{worker.pid}"]
    assert re.match(r"backup \w+ held to its I/O limit: writing 32.0K/s; dd ", row["summary"])
