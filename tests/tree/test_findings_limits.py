"""Limits, crashes and stuck processes in trees, each with its healthy twin."""

import random

import pytest

from cgtrees import V1, V2, id_of
from fs_trees import Mount, answers, mountinfo, space
from incidents import listed, usual_thresholds_fixture, why  # noqa: F401
from metrics import export
from program import DRILLTOP, ROOT, by_key, reports
from streams import in_place_of_ssh
from trees import (FIRST_UPTIME, GIB, SECOND, Link, limits, passwd, process, series, stat, thread,
                   uptime)
from troubles import KINDS, ONLY_THESE, holder, load_average, locks, said, standing

INIT = process(1, "init", ppid=0)


def found(directory, *samples):
    """What the last report says. One sample stands for four that are alike."""
    samples = [INIT | files for files in samples * (4 if len(samples) == 1 else 1)]
    return said(listed(directory, samples, *ONLY_THESE)[-1].values())


def summaries(directory, *samples):
    return sorted(found(directory, *samples).values())


@pytest.mark.parametrize("target, name", [
    ("socket:[7]", "socket"), ("pipe:[7]", "pipe"), ("/var/log/a (deleted)", "file"),
    ("/dev/null", "device"), ("anon_inode:[eventfd]", "eventfd"),
    ("anon_inode:inotify", "inotify")])
def test_descriptors_and_their_type(tmp_path, target, name):
    assert found(tmp_path, holder(50, 19, 20, target=target) | holder(51, 17, 20)) == {
        ("fd-limit", "task.50"):
            f"warning: server (50) has 19 descriptors open (limit 20), mostly of type {name}"}


def test_no_type_is_named_unless_it_has_the_majority(tmp_path):
    pairs = {f"proc/50/fd/{fd}": Link("pipe:[1]") for fd in range(1, 515, 2)}
    assert summaries(tmp_path, holder(50, 515, 515) | pairs) == [
        "critical: server (50) is out of descriptors: 515 are open (limit 515)"]


@pytest.mark.parametrize("used, wanted", [
    (80, []), (95, ["warning: the machine has 95 files open (fs.file-max is 100); server (50) "
                    "holds 60 descriptors, mostly of type socket"])])
def test_the_machines_files(tmp_path, used, wanted):
    assert summaries(tmp_path, holder(50, 60, 1024) | holder(51, 5, 1024, "other")
                     | {"proc/sys/fs/file-nr": f"{used}\t0\t100\n"}) == wanted


def machine_with(threads, pid_max=4194304, threads_max=60000, unseen=0):
    return process(400, "java", threads=threads) | {
        "proc/sys/kernel/pid_max": f"{pid_max}\n",
        "proc/sys/kernel/threads-max": f"{threads_max}\n",
        "proc/loadavg": f"0.00 0.00 0.00 1/{threads + 1 + unseen} 9\n"}


@pytest.mark.parametrize("figures, wanted", [
    (dict(threads=20000, pid_max=32768), None),
    (dict(threads=700, pid_max=1000), "critical: the machine has 701 tasks, 100% of what "
                                      "kernel.pid_max allows (1000); java (400) holds 700"),
    (dict(threads=500, threads_max=1000, unseen=419),
     "warning: the machine has 920 tasks, 92% of what kernel.threads-max allows (1000); "
     "java (400) holds 500"),
    (dict(threads=10, pid_max=1000, unseen=5000), None),
])
def test_the_machines_tasks(tmp_path, figures, wanted):
    assert summaries(tmp_path, machine_with(**figures)) == [wanted] * bool(wanted)


def limited(pid, threads, limit, real=33, uid=33):
    return (process(pid, "php", uid=uid, threads=threads,
                    status={"Uid": f"{real}\t{uid}\t{uid}\t{uid}"})
            | limits(pid, {"processes": limit}) | passwd({33: "www-data"}))


def test_a_users_tasks_are_counted_by_real_user(tmp_path):
    assert found(tmp_path, limited(50, 60, 100) | limited(51, 30, 500) | limited(52, 5, 500, uid=0)
                 | limited(53, 40, 500, real=34)) == {
        ("pid-limit", "nproc.33"): "warning: user www-data has 95 tasks (limit 100)"}


@pytest.mark.parametrize("files", [
    limited(50, 100, 100, real=0, uid=0), limited(50, 3, 3), limited(50, 80, 100),
    limited(50, 1, 10) | limited(51, 300, None)], ids="root rtkit room sandbox".split())
def test_users_who_are_well(tmp_path, files):
    assert found(tmp_path, files) == {}


@pytest.mark.parametrize("counted_in", [["/pod/job"], ["/pod", "/"]], ids=["v1", "6.11"])
def test_a_refusal_names_the_cgroup_with_the_limit(tmp_path, counted_in):
    def sample(refused):
        figures = {"/": dict(pids=9), "/pod": dict(pids=5, pids_limit=10),
                   "/pod/job": dict(pids=5, pids_limit=900)}
        files = V2.host()
        for path in figures:
            files |= V2.cgroup(path, refused=refused * (path in counted_in), **figures[path])
        return files | process(50, "make", threads=5) | V2.member(50, "/pod/job")

    assert found(tmp_path, sample(4), sample(4), sample(4)) == {}
    assert found(tmp_path, sample(4), sample(4), sample(5)) == {
        ("pid-limit", "cgroup./pod"):
            "critical: pod has 5 tasks (limit 10); make (50) holds 5; new ones are refused"}


def brood(parent, pids):
    files = process(parent, "parent")
    for pid in pids:
        files |= process(pid, "child", state="Z", ppid=parent)
    return files


def test_each_parent_of_zombies_has_a_finding(tmp_path):
    assert set(found(tmp_path, brood(50, range(100, 130)) | brood(51, range(200, 220))
                     | brood(52, range(300, 319)))) == {("zombies", "task.50"),
                                                        ("zombies", "task.51")}
    assert found(tmp_path, *(brood(50, range(100 * n, 100 * n + 30)) for n in range(1, 6))) == {}


def test_zombies_are_an_effect_of_a_stopped_parent(tmp_path):
    rows = listed(tmp_path, [INIT | brood(50, range(100, 130)) | standing(50, "T")] * 5,
                  *ONLY_THESE)[-1]
    assert rows["zombies/50"]["cause"] == "task-stopped/50"


def test_a_hang_that_is_seen_to_begin_must_last(tmp_path):
    samples = [INIT | standing(50, "S")] + [INIT | standing(50, "D", wchan="io_schedule")] * 17
    assert "".join("".join(row["severity"][0] for row in rows.values()) or "."
                   for rows in listed(tmp_path, samples, *ONLY_THESE)) == "....." + "w" * 10 + "cc"


@pytest.mark.parametrize("first, counted, runnable, for_disks, found_after", [
    (0, 1, 0, 0, 24), (8, 9, 8, 0, 24), (8, 1, 0, 0, 24), (0, 0, 0, 1, 12),
    (0, 0, 0, 0, None), (0, 4, 4, 0, None), (8, 0, 0, 0, None),
], ids=["calm", "under-load", "after-a-build", "for-a-disk", "idle", "busy", "falling"])
def test_threads_are_searched_when_the_machine_counts_an_unknown_one(
        tmp_path, first, counted, runnable, for_disks, found_after):
    """A report treats a process with so many threads as the screen and `record` treat all."""
    def at(seconds):
        state = "D" if seconds else "S"
        load = f"{load_average(first, counted, seconds):.2f} 9.00 0.00 {runnable + 1}/99 99\n"
        return (INIT | standing(50, "S", threads=65) | uptime(FIRST_UPTIME + seconds)
                | thread(50, 51, state=state, status={"State": f"{state} (-)"})
                | {"proc/loadavg": load} | stat(blocked=for_disks))

    times = range(0, 34, 2)
    seen = reports(*series(tmp_path, *map(at, times)), "-T", "stuck",
                   *["-T", "system", "-f", "threads.blocked"] * for_disks)
    found = [seconds for seconds, report in zip(times[1:], seen) if report["stuck"]]
    assert found[0] <= found_after if found_after else not found


def test_a_report_begins_with_all_threads(tmp_path):
    files = standing(50, "S", threads=65) | thread(50, 51, state="D", status={"State": "D (-)"})
    [report] = reports(*series(tmp_path, files, files), "-T", "stuck")
    assert [row["tid"] for row in report["stuck"]] == [51]


def test_a_group_of_stuck_threads_has_not_waited_for_the_sum_of_their_times(tmp_path):
    files = standing(50, "D") | standing(51, "D")
    [report] = reports(*series(tmp_path, files, files), "-T", "stuck", "--group-by", "comm",
                       "-f", "time")
    assert report["stuck"] == [{"comm": "worker", "count": 2, "time": SECOND}]


def test_those_that_hang_alike_are_one_finding(tmp_path):
    files = standing(60, "D", "backup", wchan="rwsem_down_write_slowpath")
    for pid in 50, 51, 52:
        files |= standing(pid, "D", wchan="io_schedule", file="/srv/db")
    assert summaries(tmp_path, files) == [
        "warning: backup (60) has been blocked for at least 3.0s in rwsem_down_write_slowpath",
        "warning: worker (50) has been blocked for at least 3.0s in io_schedule, on /srv/db, "
        "with 2 more"]


@pytest.mark.parametrize("wait, cause", [
    (dict(wchan="rpc_wait_bit_killable"), True), (dict(wchan="io_schedule", file="/mnt/db"), True),
    (dict(wchan="io_schedule", file="/srv/db"), False)])
def test_a_hang_on_a_silent_mount_is_its_effect(tmp_path, wait, cause):
    files = (INIT | standing(50, "D", **wait) | mountinfo(Mount("/"), Mount("/mnt", "0:50", "nfs4"))
             | answers({"8:1": space(), "0:50": f"- hung {9 * SECOND}"}))
    rows = listed(tmp_path, [files] * 4)[-1]
    assert rows["task-hung/50"]["cause"] == ("fs-hung/mnt" if cause else None)


def test_progress_and_kernel_threads_are_healthy(tmp_path):
    assert found(tmp_path, *(standing(50, "D", switches=n) | standing(51, "t", switches=n)
                             | standing(52, "D", flags=0x200000) | standing(53, "I")
                             for n in range(8))) == {}


def test_frozen_on_v1_is_no_hang(tmp_path):
    files = {"sys/fs/cgroup/freezer/web/freezer.state": "FROZEN\n"}
    for pid in 50, 51:
        files |= standing(pid, "D") | {f"proc/{pid}/cgroup": "6:freezer:/web\n"}
    assert summaries(tmp_path, V1.host() | files) == [
        "notice: worker (50) is frozen in the cgroup /web, with 1 more"]


def test_any_list_of_locks_gives_each_holders_first_waiter(tmp_path):
    chance, pids = random.Random(19), range(50, 58)
    stopped = {path: text for pid in pids for path, text in standing(pid, "T").items()}
    lists = [[(chance.choice([*pids, -1, 0]), chance.choices(range(-1, 90), k=chance.randrange(4)))
              for _ in range(chance.randrange(12))] for _ in range(25)]
    seen = reports(*series(tmp_path, stopped, *(stopped | locks(held) for held in lists)),
                   "-T", "stuck", "-f", "waiter")
    for held, report in zip(lists, seen, strict=True):
        assert {pid: row["waiter"] for pid, row in by_key(report["stuck"], "tid").items()} == {
            pid: next((waiter for holds, waiters in held for waiter in waiters
                       if holds == pid and waiter > 0), None) for pid in pids}


def test_a_damaged_system_call_gives_no_other_file(tmp_path):
    chance, files = random.Random(19), {}
    for pid in range(50, 130):
        files |= standing(pid, "D", file="/srv/db") | {f"proc/{pid}/fd/1": Link("/wrong")}
        name = f"proc/{pid}/task/{pid}/syscall"
        files[name] = files[name][:pid - 50] + chance.choice(["", "\n", "x", "\0"])
    [report] = reports(*series(tmp_path, files, files), "-T", "stuck", "-f", "path")
    assert {row["path"] for row in report["stuck"]} == {None, "/srv/db"}


def restarted(comm, parent, cgroup="/", parents="/", state="S"):
    """In each sample it has another PID."""
    return [V2.host() | process(40, parent) | V2.member(40, parents)
            | V2.member(50 + n, cgroup.format(n))
            | process(50 + n, comm, state=state, ppid=40, start=100 * (FIRST_UPTIME + n) - 50)
            for n in range(5)]


@pytest.mark.parametrize("comm, parent, cgroup, severity", [
    ("api", "systemd", "/api.service", "warning"), ("api", "supervisord", "/", "notice"),
    ("tar", "bash", "/", None), ("convert", "python3", "/", None),
    ("sleep", "runsv", "/", None), ("sshd", "sshd", "/session-{}.scope", None),
    ("protoc", "make", "/", None)])
def test_restarts_of_unknown_cause(tmp_path, comm, parent, cgroup, severity):
    assert summaries(tmp_path, *restarted(comm, parent, cgroup)) == [
        f"{severity}: {comm} keeps ending (4 times in 4.0s; only BPF would show how); "
        f"{parent} (40) starts it again"] * bool(severity)


@pytest.mark.parametrize("comm, is_loop", [("api", True), ("memfd:runc_clon", False),
                                           ("runc:[2:INIT]", False)])
def test_a_loop_in_a_container_has_its_name(tmp_path, comm, is_loop):
    """runc's stages come and go with each health check."""
    path = f"/docker/{id_of('web')}"
    samples = [V2.docker("web", 50 + n) | sample
               for n, sample in enumerate(restarted(comm, "shim", path))]
    assert summaries(tmp_path, *samples) == [
        "warning: api keeps ending (4 times in 4.0s; only BPF would show how) "
        "in the container web; shim (40) starts it again"] * is_loop


def test_a_loops_figure_is_its_failures(tmp_path):
    [row] = why(*series(tmp_path, *restarted("api", "supervisord")), *ONLY_THESE)["finding"]
    assert (row["figure"], row["value"]) == ("failures", 4)
    assert "tasks" not in [each["name"] for each in row["evidence"]]


@pytest.mark.parametrize("cgroup, state", [("/", "R"), ("/other", "Z")])
def test_a_job_that_leaves_its_cgroup_as_it_ends_is_no_service(tmp_path, cgroup, state):
    assert found(tmp_path, *restarted("convert", "python3", cgroup, "/batch.service", state)) == {}


def troubled_machine(directory):
    """The flags for a series of trees that has nine of the kinds at once."""
    lasting = (INIT | holder(60, 20, 20) | limited(61, 95, 100) | brood(62, range(100, 130))
               | standing(63, "T") | standing(64, "D", wchan="io_schedule")
               | mountinfo(Mount("/"), Mount("/mnt", "0:50", "nfs4"))
               | answers({"8:1": space(GIB, GIB, inodes_used=1000),
                          "0:50": f"- hung {9 * SECOND}"}))
    return series(directory, *(files | lasting for files in restarted("api", "supervisord")))


ALL_AT_ONCE = {*KINDS, "fs-full", "fs-inodes", "fs-hung"}
SUSPECTS = ("fdlimit", "nproc", "stuck", "vanished")


def everything_of(*tables):
    return [word for table in tables for word in ("-T", table, "-f", "all")]


def test_a_far_host_gives_the_same_tables_and_findings(tmp_path):
    trees, far = troubled_machine(tmp_path), in_place_of_ssh(f"exec {DRILLTOP} stream")
    tables = (*SUSPECTS, "fs", "finding")
    asked = everything_of(*tables)
    last = reports(*trees, *asked, *far)[-1]
    assert all(last[table] for table in tables)
    assert last == reports(*trees, *asked)[-1]
    assert {row["kind"] for row in why(*trees, *far)["finding"]} == ALL_AT_ONCE


def test_prometheus_has_the_findings_and_the_tables_that_are_named(tmp_path):
    trees = troubled_machine(tmp_path)
    usual = export(*trees)
    assert usual("fs_available_bytes", mount="/") == 0
    assert usual("fs_hung_seconds", mount="/mnt") == 9
    assert not usual.tables() & set(SUSPECTS)
    page = export(*trees, *everything_of(*SUSPECTS, "finding"))
    assert (page("fdlimit_ratio", pid=60), page("nproc_ratio", uid=33)) == (1, 0.95)
    assert page("stuck_time_seconds", tid=64) == 4
    assert [labels["comm"] for labels in page.labels("vanished_info")] == ["api"]
    assert {labels["kind"] for labels in page.labels("finding_info")} == ALL_AT_ONCE


def test_an_old_recording_says_what_it_cannot_show():
    unseen = why("-r", ROOT / "tests/data/recording-1.dtr")["unseen"]
    assert set(KINDS) <= {each["kind"] for each in unseen}
