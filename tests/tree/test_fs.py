"""The table fs and its findings, on trees."""

import random

import pytest

from fs_trees import Mount, answers, filesystem, mountinfo, open_file, space
from incidents import listed, usual_thresholds_fixture, why  # noqa: F401
from program import by_key, reports, run
from trees import FIRST_UPTIME, GIB, MIB, SECOND, machine, process, series, thread, uptime

KINDS = ["fs-hung", "fs-full", "fs-inodes", "fs-filling"]


def rows(directory, *samples, fields="all"):
    samples *= 2 if len(samples) == 1 else 1
    report = reports(*series(directory, *samples), "-T", "fs", "-f", fields)[-1]
    return by_key(report["fs"], "mount")


def found(directory, *samples):
    samples *= 4 if len(samples) == 1 else 1
    return [(each["kind"], each["severity"], each["summary"])
            for each in listed(directory, samples)[-1].values()]


def growing(*used, size=100 * GIB, every=1):
    return [filesystem(size=size, used=each) | uptime(FIRST_UPTIME + n * every)
            for n, each in enumerate(used)]


def test_figures(tmp_path):
    sample = filesystem(used=60 * GIB, reserved=20 * GIB, inodes_used=250, disk="sda1")
    row = rows(tmp_path, sample)["/"]
    wanted = {"device": "/dev/sda1", "type": "ext4", "disk": "sda1", "size": 100 * GIB,
              "used": 60 * GIB, "available": 20 * GIB, "used.pct": 75, "full.pct": 75,
              "inodes": 1000, "inodes.used": 250, "inodes.pct": 25, "readonly": 0, "deleted": 0,
              "fill.rate": 0, "full.in": None, "hung": 0}
    assert {name: row[name] for name in wanted} == wanted


@pytest.mark.parametrize("said, size, inodes", [
    ("- ok 4096 10 5 5 0 0", 40960, None), ("- ok 4096 10 5 5 1000 1000000", 40960, None),
    (f"- ok 4096 {2**63} 5 5 9 9", None, None), ("- ok 4096 10 11 5 9 9", None, None),
    ("- ok 4096 10", None, None), ("- failed 13 0", None, None), ("", None, None)])
def test_what_cannot_be_true_is_missing(tmp_path, said, size, inodes):
    row = rows(tmp_path, mountinfo(Mount("/", type="fuse.x")) | answers({"8:1": said}))["/"]
    assert (row["size"], row["inodes"]) == (size, inodes)


def test_inside_a_container_the_disk_is_folded_into_the_root(tmp_path):
    mounts = mountinfo(Mount("/", "0:50", "overlay"), Mount("/etc/hosts", top="/var/lib/x/hosts"),
                       Mount("/data", "8:2", top="/volumes/a"), Mount("/proc", "0:3", "proc"),
                       Mount("/net", "0:4", "autofs"))
    said = {"0:50": space(used=GIB), "8:1": space(used=GIB), "8:2": space(size=GIB)}
    assert set(rows(tmp_path, mounts | answers(said))) == {"/", "/data"}


def test_an_overlay_with_a_quota_has_a_row(tmp_path):
    mounts = mountinfo(Mount("/a", "0:50", "overlay"), Mount("/b", "0:51", "overlay"),
                       Mount("/var/lib", type="xfs"))
    mounts = {name: text.replace(" 20 ", " 1 ") for name, text in mounts.items()}
    said = {"0:50": space(size=GIB), "0:51": space(), "8:1": space()}
    assert set(rows(tmp_path, mounts | answers(said))) == {"/a", "/var/lib"}


@pytest.mark.parametrize("seed", range(20))
def test_it_lists_what_a_path_leads_to(tmp_path, seed):
    """The model mounts each on whatever is at its path by then, as the kernel does."""
    chance, mounts, seen = random.Random(seed), [Mount("/", "0:1")], {"/": 0}
    for place in range(1, 30):
        point = "".join(f"/{chance.choice(['a', 'a b', 'a - b', chr(92), 'ab'])}"
                        for _ in range(chance.choice([1, 2, 2, 3, 3, 3])))
        above = max((path for path in seen if f"{point}/".startswith(path.rstrip("/") + "/")),
                    key=len)
        mounts.append(Mount(point, f"0:{chance.randint(2, 20)}", parent=seen[above],
                            top=chance.choice(["/", "/part"])))
        seen = {path: at for path, at in seen.items() if not path.startswith(point + "/")}
        seen[point] = place
    wanted = {}
    for at in sorted(seen.values(), key=lambda at: (mounts[at].top, len(mounts[at].point), at)):
        wanted.setdefault(mounts[at].device, mounts[at].point)
    said = {f"0:{n}": space(size=n * MIB) for n in range(1, 21)}
    got = rows(tmp_path, mountinfo(*mounts) | answers(said), fields="size")
    assert {f"0:{row['size'] // MIB}": name for name, row in got.items()} == wanted


@pytest.mark.parametrize("seed", range(5))
def test_mappings_and_loop_devices_repeat_no_file(tmp_path, seed):
    chance = random.Random(seed)
    opened, mapped, looped = ({chance.randint(1, 9) for _ in range(3)} for _ in range(3))

    def line(inode):
        return f"8:1 {inode} 0 {inode * MIB} 1 0\n"

    files = {"proc/6/fs/mapped": "damaged\n" + "".join(map(line, mapped)),
             "proc/self/fs/loops": "".join(f"{n} {line(n)}" for n in looped) + "7 8:1\n"}
    for n in opened:
        files |= open_file(5, n, "/a", n * MIB, inode=n, deleted=True)
    row = rows(tmp_path, filesystem() | process(5) | process(6) | files)["/"]
    rest = looped - opened - mapped
    assert (row["deleted"], row["loop"], row["loop.size"]) == (
        sum(opened | mapped) * MIB, f"loop{max(rest)}" if rest else None, sum(rest) * MIB or None)


def test_deleted_files_count_once(tmp_path):
    files = (open_file(5, 3, "/a", GIB, deleted=True) | open_file(6, 3, "/a", GIB, deleted=True)
             | open_file(7, 3, "/b", 2 * GIB, inode=13, deleted=True)
             | open_file(7, 4, "/b", 2 * GIB, inode=13, deleted=True)
             | open_file(7, 5, "/c", MIB, inode=14, deleted=True)
             | open_file(7, 6, "/d", GIB, inode=14, device="0:1", deleted=True))
    row = rows(tmp_path, filesystem() | process(5) | process(6) | process(7) | files)["/"]
    assert [row[name] for name in ("deleted", "holder", "holder.size")] == [
        3 * GIB + MIB, 7, 2 * GIB + MIB]


@pytest.mark.parametrize("sample, wanted", [
    (filesystem(used=50 * GIB), []), (filesystem(used=94 * GIB), []),
    (mountinfo(Mount("/", options="ro")) | answers({"8:1": space(used=100 * GIB, inodes=10)}), []),
    (mountinfo(Mount("/", type="hugetlbfs")) | answers({"8:1": space(used=100 * GIB)}), []),
    (filesystem(used=96 * GIB), [("fs-full", "warning", "/ is 96% full (4.0G of 100G free)")]),
    (filesystem(used=95 * GIB, reserved=5 * GIB) | process(9, "db")
     | open_file(9, 3, "/db", 40 * GIB),
     [("fs-full", "critical",
       "/ is full (0 of 100G free); db (9) has /db open for writing (40.0G)")]),
    (filesystem(inodes=0, inodes_used=0), []),
    (filesystem(inodes_used=990),
     [("fs-inodes", "warning", "/ is short of inodes (10 of 1000 free)")]),
], ids=["half", "94", "image", "huge", "96", "reserved", "btrfs", "inodes"])
def test_levels(tmp_path, sample, wanted):
    assert found(tmp_path, sample) == wanted


def test_the_time_until_full_and_the_writer(tmp_path):
    samples = [sample | process(8, "tail") | process(9, "app") | process(10, "db")
               | open_file(8, 3, "/log", GIB + 10 * MIB * n, writable=False)
               | open_file(9, 3, "/log", GIB + 10 * MIB * n)
               | open_file(10, 3, "/db", 50 * GIB + 4096 * n, inode=13)
               for n, sample in enumerate(growing(*(90 * GIB + 10 * MIB * n for n in range(5))))]
    row = rows(tmp_path, *samples)["/"]
    assert (row["fill.rate"], row["writer"]) == (10 * MIB, 9)
    assert row["full.in"] == pytest.approx(1020 * SECOND)
    assert found(tmp_path, *samples) == [(
        "fs-filling", "warning", "/ will be full in 17 min (10.0G free, filling at 10.0M/s); "
        "app (9) writes 10.0M/s to /log")]


@pytest.mark.parametrize("written, end", [
    (10, "; short-lived children of sh (60) write 10.0M/s"), (1, ""), (900, "")])
def test_writers_that_come_and_go(tmp_path, written, end):
    [(_, _, summary)] = found(tmp_path, *(
        filesystem(used=90 * GIB + 10 * MIB * n, disk="sda1") | thread(60, 60, "sh")
        | process(60, "sh", written=written * MIB * n, cminflt=90 * n)
        | {"proc/60/task/60/io": process(60)["proc/60/io"]} for n in range(5)))
    assert summary.endswith("filling at 10.0M/s)" + end)


@pytest.mark.parametrize("used, every, wanted", [
    ([90, 90, 95, 95, 95], 1, []), ([85, 87, 89, 85, 87, 89, 85], 1, []), ([90, 89, 88, 87], 1, []),
    ([10, 10.1, 10.2, 10.3, 10.4], 1, []), ([90, 90.01, 90.02, 90.03], 60, []),
    ([10, 13, 16, 19], 60, ["notice"]), ([10, 11, 12, 13], 1, ["warning"]),
], ids=["copy", "build", "cleaning", "backup", "slow", "lasting", "fast"])
def test_what_counts_as_filling(tmp_path, used, every, wanted):
    samples = growing(*(int(each * GIB) for each in used), every=every)
    assert [each["severity"] for each in why(*series(tmp_path, *samples))["finding"]
            if each["kind"] == "fs-filling"] == wanted


@pytest.mark.parametrize("said, wanted", [
    (f"hung {SECOND}", []),
    (f"hung {200 * SECOND} 0", [("warning", "has not answered for 3 min")]),
    (f"hung {5 * SECOND} 3 9",
     [("critical", "has not answered for 5 s; ls (9) and 2 more are stuck on it")]),
    ("failed 116 1", [("critical", "is dead: its server no longer exports it")])])
def test_a_mount_that_hangs(tmp_path, said, wanted):
    sample = (mountinfo(Mount("/"), Mount("/mnt", "0:9", "nfs4")) | process(9, "ls")
              | answers({"8:1": space(), "0:9": f"- {said}"}))
    assert found(tmp_path, sample) == [("fs-hung", severity, f"/mnt (nfs4, /dev/sda1) {text}")
                                       for severity, text in wanted]


@pytest.mark.parametrize("files, reason", [
    ({}, "reader 'fs' gave nothing"),
    (mountinfo(Mount("/"), Mount("/a", "0:9")) | answers({"8:1": space(), "0:9": "- failed 13 0"}),
     "filesystems that may not be read: 1")], ids=["old capture", "denied"])
def test_it_says_what_it_could_not_see(tmp_path, files, reason):
    answer = why(*series(tmp_path, machine(0) | files, machine(3) | files))
    unseen = by_key(answer["unseen"], "kind")
    assert [unseen[kind]["reason"] for kind in KINDS] == [reason] * len(KINDS)


@pytest.mark.parametrize("seconds", [0.05, 0.19, 0.25])
def test_a_full_filesystem_is_found_however_short_the_look(tmp_path, seconds):
    answer = why(*series(tmp_path, *growing(100 * GIB, 100 * GIB, every=seconds)))
    assert [each["kind"] for each in answer["finding"]] == ["fs-full"]


def test_a_capture_of_a_capture_and_prometheus(tmp_path):
    sample = filesystem(used=GIB) | process(9) | open_file(9, 3, "/a", MIB, deleted=True)
    run("capture", *series(tmp_path, sample), copy := tmp_path / "copy")
    flags = "--sysroot", copy, "--sysroot", copy, "--format", "prometheus"
    usual = run(*flags).stdout.decode()
    assert "drilltop_fs_used_bytes" in usual and "drilltop_fs_deleted_bytes" not in usual
    page = run(*flags, "-T", "fs", "-f", "used,deleted").stdout.decode()
    values = {line.partition("{")[0]: line.split()[-1] for line in page.splitlines()
              if line.startswith("drilltop_fs_")}
    assert values["drilltop_fs_used_bytes"] == str(GIB)
    assert values["drilltop_fs_deleted_bytes"] == str(MIB)


@pytest.mark.parametrize("flags, path", [([], None), (["-c"], "/private")])
def test_a_capture_has_the_paths_of_files_only_if_asked(tmp_path, flags, path):
    sample = filesystem(used=100 * GIB) | process(9) | open_file(9, 3, "/private", 50 * GIB)
    run("capture", *flags, *series(tmp_path, sample), copy := tmp_path / "copy")
    report, = reports("--sysroot", copy, "--sysroot", copy, "-T", "fs", "-f", "writer,writer.file")
    assert report["fs"] == [{"mount": "/", "writer": 9, "writer.file": path}]
    finding, = why("--sysroot", copy, "-n", 1, "-d", 0.05)["finding"]
    assert finding["summary"].endswith(f"(9) has {path or 'a file'} open for writing (50.0G)")


def test_inodes_that_deleted_files_hold(tmp_path):
    sample = filesystem(inodes=20, inodes_used=20) | process(9, "app")
    for n in range(15):
        sample |= open_file(9, n, "/tmp/a", 0, inode=n + 1, deleted=True)
    assert found(tmp_path, sample) == [
        ("fs-inodes", "critical", "/ is out of inodes (all 20 are used); "
         "app (9) holds 15 deleted files")]


@pytest.mark.parametrize("written, named", [(GIB, True), (MIB, False)])
def test_a_writer_of_small_files(tmp_path, written, named):
    samples = [filesystem(used=(80 + n) * GIB, disk="sda1") | process(9, "tar", written=written * n)
               for n in range(4)]
    (_, _, summary), = found(tmp_path, *samples)
    assert summary.endswith("; tar (9) writes 1.0G/s" if named else "filling at 1.0G/s)")
