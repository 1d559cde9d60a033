"""The table fs, against df and real mounts."""

import math
import os
import sys

import pytest

from cgroups import cgroups_fixture  # noqa: F401
from mounts import Script, directory, ext4, rows, tmpfs, why
from program import by_key, reports
from sandbox import NOBODY, read_stat, sandbox_fixture, wait_until  # noqa: F401
from trees import MIB


def ours(sandbox, found):
    return {name: row for name, row in found.items() if str(sandbox.dir) in name}


@pytest.mark.parametrize("uid", [0, NOBODY])
def test_it_agrees_with_df(sandbox, uid):
    odd = f"{directory(sandbox)}/a b\\c"
    os.mkdir(odd)
    paths = [tmpfs(sandbox, "size=8m,nr_inodes=50", odd), ext4(sandbox, "-m", "20")]
    for path in paths:
        sandbox.run("sh", "-c", 'head -c 3000000 /dev/zero >"$0/file"; sync -f "$0"', path)
    found = rows(sandbox, uid=uid)
    for path in paths:
        said = sandbox.run("df", "-B1", "--output=source,fstype,size,used,avail,itotal,iused,pcent,"
                           "ipcent", path).split("\n")[1].replace("%", "").split()
        row = found[path]
        assert said == [str(each) for each in (
            *(row[name] for name in "device type size used available inodes inodes.used".split()),
            math.ceil(row["used.pct"]), math.ceil(row["inodes.pct"]))]
    assert [found[path]["disk"] for path in paths] == [None, found[paths[1]]["device"][5:]]
    assert "/proc" not in found and "/" in found


def test_each_filesystem_has_one_row(sandbox):
    disk, bound, merged, covered = tmpfs(sandbox, "size=24m"), *(directory(sandbox) for _ in "abc")
    sandbox.run("sh", "-ec", """cd "$0"; mkdir low up work part; mount --bind -o ro part "$1"
        mount -t overlay -o "lowerdir=$0/low,upperdir=$0/up,workdir=$0/work" overlay "$2"
        mkdir "$3/below"; mount -t tmpfs below "$3/below" """, disk, bound, merged, covered)
    tmpfs(sandbox, "size=1m", covered)
    tmpfs(sandbox, "size=2m", covered)
    with Script(sandbox, 'exec 3>"$1/gone"; head -c 1048576 /dev/zero >&3; rm "$1/gone"; echo;'
                "exec sleep 60", merged):
        found = ours(sandbox, rows(sandbox))
    assert {name: (row["size"], row["readonly"], row["deleted"])
            for name, row in found.items()} == {
        disk: (24 * MIB, 0, MIB), covered: (2 * MIB, 0, 0)}


def test_a_file_whose_device_is_not_its_mounts(sandbox):
    """As on btrfs; and in a namespace of the holder's own, as a service has."""
    upper, lower, merged = tmpfs(sandbox, "size=24m"), tmpfs(sandbox), directory(sandbox)
    sandbox.run("sh", "-ec", """mkdir "$0/up" "$0/work"
        mount -t overlay -o "lowerdir=$1,upperdir=$0/up,workdir=$0/work,xino=off" overlay "$2"
        head -c 1048576 /dev/zero >"$2/gone" """, upper, lower, merged)
    with Script(sandbox, """exec unshare --mount sh -c 'exec <"$0"; rm "$0"; echo; exec sleep 60' \
                "$1/gone" """, merged) as holder:
        row = rows(sandbox)[upper]
    assert (row["deleted"], row["holder"]) == (MIB, holder.pid)


def test_mounts_come_and_go(sandbox):
    monitor = sandbox.monitor("-T", "fs", "-f", "size,readonly")

    def now():
        return list(ours(sandbox, by_key(monitor.next()["fs"], "mount")).values())

    path = tmpfs(sandbox)
    assert now() == [{"mount": path, "size": 16 * MIB, "readonly": 0}]
    sandbox.run("mount", "-o", "remount,ro,size=4m", path)
    assert now() == [{"mount": path, "size": 4 * MIB, "readonly": 1}]
    sandbox.run("umount", "--lazy", path)
    assert now() == []


def test_a_deleted_file_counts_once_and_until_it_is_closed(sandbox):
    path = tmpfs(sandbox)
    keep = 'cd "$1"; head -c $2 /dev/zero >$2; exec 3<$2 4<$2; rm $2; echo; exec sleep 60'
    sandbox.run("sh", "-c", 'head -c 4096 /dev/zero >"$0/named (deleted)"', path)
    monitor = sandbox.monitor("-T", "fs", "-f", "deleted,holder,holder.size")

    def now():
        return list(by_key(monitor.next()["fs"], "mount")[path].values())[1:]

    with Script(sandbox, 'exec <"$1/named (deleted)"; echo; exec sleep 60', path):
        with Script(sandbox, keep, path, MIB) as small:
            with Script(sandbox, keep, path, 3 * MIB) as large:
                assert now() == [4 * MIB, large.pid, 3 * MIB]
                assert rows(sandbox, "deleted", uid=NOBODY)[path]["deleted"] is None
                some, = sandbox.reports("-p", 1, "-T", "task", "-T", "fs", "-n", 1, "-d", 0.05)
                assert by_key(some["fs"], "mount")[path]["deleted"] != 0
            assert now() == [MIB, small.pid, MIB]
        assert now() == [0, None, None]


def test_hidden_processes_may_hold_deleted_files(sandbox):
    path = tmpfs(sandbox)
    sandbox.hide_pids(2)
    assert [(row["deleted"], row["unsearched"]) for row in (
        rows(sandbox)[path], rows(sandbox, uid=NOBODY)[path])] == [(0, 0), (None, None)]


# It maps a file, closes it and deletes it.
MAPS = """import ctypes, os, sys, time
fd, size = os.open(sys.argv[1], os.O_RDONLY), ctypes.c_size_t(4096)
ctypes.CDLL(None).mmap(None, size, 1, 1, fd, ctypes.c_long(0))
os.close(fd), os.unlink(sys.argv[1]), print(flush=True), time.sleep(60)"""


def test_deleted_files_that_only_a_mapping_holds(sandbox):
    """Only root can measure one that is not the program itself."""
    path, size = tmpfs(sandbox, "size=16m,mode=777"), os.stat("/bin/sleep").st_size
    sandbox.run("sh", "-c", 'cp /bin/sleep "$0"; head -c 2097152 /dev/zero >"$0/data"', path,
                uid=NOBODY)
    program = -(-size // 4096) * 4096

    def seen(report):
        row = by_key(report["fs"], "mount")[path]
        return row["deleted"], row["holder"], row["holder.size"]

    monitor = sandbox.monitor("-T", "fs", "-f", "all")
    with Script(sandbox, 'echo; exec "$1/sleep" 60', path, uid=NOBODY) as running:
        wait_until(lambda: read_stat(sandbox.proc / str(running.pid))[2] == "sleep", "it to run")
        assert seen(monitor.next()) == (0, None, None)
        sandbox.run("rm", f"{path}/sleep")
        assert seen(monitor.next()) == (program, running.pid, program)
        before = rows(sandbox, uid=NOBODY)[path]
        with Script(sandbox, 'exec "$@"', sys.executable, "-c", MAPS, f"{path}/data",
                    uid=NOBODY) as mapper:
            sandbox.run_drilltop("capture", tree := sandbox.dir / "tree")
            captured, = reports("--sysroot", tree, "--sysroot", tree, "-T", "fs", "-f", "all")
            for report in monitor.next(), captured:
                assert seen(report) == (program + 2 * MIB, mapper.pid, 2 * MIB)
            after = rows(sandbox, uid=NOBODY)[path]
    assert before["deleted"] == after["deleted"] == program
    assert after["unsearched"] == before["unsearched"] + 1
    assert seen(monitor.next()) == (0, None, None)


def test_a_loop_device_that_holds_a_deleted_file(sandbox):
    if not os.path.exists("/dev/loop-control"):
        pytest.skip("this kernel has no loop devices")
    path, inner = tmpfs(sandbox, "size=8m"), directory(sandbox)
    sandbox.run("sh", "-ec", """cd "$0"; /sbin/mkfs.ext4 -q image 8M; fallocate -l 8M image
        mount -o loop,ro image "$1" """, path, inner)
    found = rows(sandbox)
    assert (found[path]["deleted"], found[path]["loop"]) == (0, None)
    sandbox.run("rm", f"{path}/image")
    sandbox.run_drilltop("capture", tree := sandbox.dir / "tree")
    captured, = reports("--sysroot", tree, "--sysroot", tree, "-T", "fs", "-f", "all")
    loop = found[inner]["disk"]
    for row in rows(sandbox)[path], by_key(captured["fs"], "mount")[path]:
        assert (row["deleted"], row["loop"], row["loop.size"]) == (None, loop, 8 * MIB)
    [full] = why(sandbox, "-n", 3, "-d", 0.1)["finding"]
    assert full["summary"].endswith(f"such as {loop} hold up to 8.0M in deleted files")


def test_a_containers_own_mounts(cgroups):
    sandbox, name = cgroups.sandbox, "lxc.payload.web"
    shared, own, worker = tmpfs(sandbox), directory(sandbox), cgroups.spawn(name)
    worker.begin("exec", "unshare", "--mount", "sh", "-ec", """mount -t tmpfs -o size=2m own "$0"
        exec 3>"$0/gone"; head -c 1048576 /dev/zero >&3; rm "$0/gone"; exec sleep 60""", own)
    wait_until(lambda: worker.stat()[2] == "sleep", "its mount")
    sandbox.run_drilltop("capture", tree := sandbox.dir / "tree")
    captured, = reports("--sysroot", tree, "--sysroot", tree, "-T", "fs", "-f", "all")
    for found in (rows(sandbox), by_key(captured["fs"], "mount")):
        assert {name: (row["container"], row["size"], row["deleted"], row["holder"])
                for name, row in ours(sandbox, found).items()} == {
            shared: (None, 16 * MIB, 0, None), f"web:{own}": ("web", 2 * MIB, MIB, worker.pid)}
    assert rows(sandbox, uid=NOBODY)[f"web:{own}"]["size"] is None
