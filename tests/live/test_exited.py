"""The `exited` table on this kernel. A sandbox's PID namespace keeps every other process out."""

import collections
import ctypes
import json
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from exits import TRUE_500, cpu_time, flood, gather, named, ring_capacity, total
from exits import needs_bpf  # noqa: F401
from program import by_key, reports, run
from sandbox import NOBODY, child_of, fdinfos, read_stat, wait_until
from sandbox import sandbox_fixture  # noqa: F401

MS = 10**6
SYS_BPF = 321
FIELDS = ("-T", "exited", "-f", "all", "-T", "task", "-f", "cpu.time", "-T", "system", "-f",
          "exits,exits.lost")


def tracepoints(pid):
    return sum(info.get("link_type") in ("raw_tracepoint", "tracing")
               for info in fdinfos(Path(f"/proc/{pid}")))


def map_of_notes(pid):
    """The fdinfo of that drilltop's `ending`, its one hash map that is not allocated ahead."""
    infos = fdinfos(Path(f"/proc/{pid}"))
    return next(info for info in infos if (info.get("map_type"), info.get("value_size"),
                                           info.get("map_flags")) == ("1", "72", "0x1"))


def misplace_note(pid):
    """Moves the one entry of that drilltop's `ending` map to a key that no freed process has."""
    def bpf(command, layout, *members):
        result = ctypes.CDLL(None).syscall(SYS_BPF, command, struct.pack(layout, *members),
                                           struct.calcsize(layout))
        assert result >= 0
        return result

    lookup, update, delete, next_key, open_by_id = 1, 2, 3, 4, 14
    buffers = [ctypes.create_string_buffer(256) for _ in range(3)]
    key, other, value = map(ctypes.addressof, buffers)
    fd = bpf(open_by_id, "3I", int(map_of_notes(pid)["map_id"]), 0, 0)
    for command, *pointers in ((next_key, 0, key), (lookup, key, value), (update, other, value),
                               (delete, key, 0)):
        bpf(command, "4Q", fd, *pointers, 0)
    os.close(fd)


def test_500_short_processes_are_counted_by_parent_and_name_with_their_cpu(sandbox):
    monitor = sandbox.monitor(*FIELDS)
    shell, _, _, *times = sandbox.run("bash", "-c", TRUE_500 + "; times").split()
    rows = gather(monitor, lambda row: row["comm"] != "bash", 500)
    assert total(rows, "count") == 500
    assert {(row["exited"], row["ppid"]) for row in rows} == {(f"{shell}/true", int(shell))}
    # Those that a sample caught alive had some of their time shown there.
    reaped = sum(float(time[2:-1]) for time in times) * 1000 * MS
    assert reaped * 0.7 < cpu_time(rows) < reaped * 1.2 + 2 * MS
    for row in rows[1:]:
        assert row["cpu.pct"] == pytest.approx(
            cpu_time([row]) / row["interval"] / 10**7, rel=0.03, abs=0.01)
    assert monitor.last["system"] == [{"exits": 501, "exits.lost": 0}]
    assert monitor.last["exited"] == []


def test_a_known_burn_within_one_interval_is_charged_whole(sandbox):
    monitor = sandbox.monitor(*FIELDS)
    with monitor.paused():
        worker = sandbox.spawn("burner")
        worker.do("burn", 200)
        used = worker.do("clock")
        worker.kill()
    row, = gather(monitor, named("burner"), 1)
    assert (row["exited"], row["count"]) == ("1/burner", 1)
    assert used <= cpu_time([row]) < used + 20 * MS
    assert row["time.user"] > 3 * row["time.kernel"]


@pytest.mark.parametrize("wrapper", [(), ("unshare", "--time", "--boottime", 86400)],
                         ids=["plain", "time namespace"])
def test_time_that_a_task_row_showed_is_not_counted_again(sandbox, wrapper):
    worker = sandbox.spawn("veteran")
    worker.do("burn", 300)
    monitor = sandbox.monitor(*FIELDS, wrapper=wrapper)
    shown = by_key(monitor.next()["task"], "pid")[worker.pid]["cpu.time"]
    with monitor.paused():
        worker.do("burn", 50)
        used = worker.do("clock")
        worker.kill()
    rows = gather(monitor, named("veteran"), 1)
    assert shown > 300 * MS
    assert used - shown <= cpu_time(rows) < used - shown + 20 * MS


def test_the_table_alone_takes_off_what_went_before_too(sandbox):
    worker = sandbox.spawn("veteran")
    worker.do("burn", 100)
    monitor = sandbox.monitor("-T", "exited", "-p", 1)
    worker.kill()
    assert cpu_time(gather(monitor, named("veteran"), 1)) < 20 * MS


def test_a_zombie_is_a_task_until_it_is_reaped(sandbox):
    parent = sandbox.spawn()
    monitor = sandbox.monitor(*FIELDS)
    with monitor.paused():
        child = parent.fork("undead")
        child.do("burn", 100)
        child.kill()
    seen = monitor.catch_up() + monitor.catch_up()
    assert not any(report["exited"] for report in seen)
    assert by_key(monitor.last["task"], "pid")[child.pid]["cpu.time"] > 100 * MS
    parent.do("reap", child.pid)
    row, = gather(monitor, named("undead"), 1)
    assert row["ppid"] == parent.pid and cpu_time([row]) < 5 * MS


@pytest.mark.parametrize("main_leaves_first", [False, True])
def test_threads_end_as_one_process_under_its_name(sandbox, main_leaves_first):
    monitor = sandbox.monitor(*FIELDS)
    with monitor.paused():
        worker = sandbox.spawn("crew")
        threads = [worker.thread(f"hand{number}") for number in range(4)]
        for thread in threads:
            thread.do("burn", 40)
        threads[0].leave()
        if main_leaves_first:
            worker.leave()
        used = threads[1].do("clock")
        worker.kill()
    row, = gather(monitor, lambda row: True, 1)
    assert (row["exited"], row["count"]) == ("1/crew", 1)
    assert 160 * MS < used <= cpu_time([row]) < used + 20 * MS


def test_a_process_that_is_freed_unseen_has_the_time_of_all_its_threads(sandbox):
    parent = sandbox.spawn()
    # On another CPU, a thread could be released just while the times are added up.
    sandbox.run("taskset", "-pc", min(os.sched_getaffinity(0)), parent.pid)
    monitor = sandbox.monitor(*FIELDS)
    with monitor.paused():
        child = parent.fork("crew")
        for thread in (child, child.thread(), child.thread()):
            thread.do("burn", 100)
        used = child.do("clock")
        child.kill()
        misplace_note(child_of(monitor._process.pid))
        parent.do("reap", child.pid)
    row, = gather(monitor, named("crew"), 1)
    assert 300 * MS < used <= cpu_time([row]) < used + 20 * MS


# A thread that has ended stays in its process until its tracer has gone.
TRACER = """import ctypes, sys
SEIZE = 0x4206
print(any([ctypes.CDLL(None).ptrace(SEIZE, int(tid), 0, 0) for tid in sys.argv[1:]]), flush=True)
sys.stdin.read()"""


def test_it_has_no_time_if_too_many_threads_were_still_ending(sandbox):
    parent = sandbox.spawn()
    monitor = sandbox.monitor(*FIELDS)
    with monitor.paused():
        child = parent.fork("crew")
        tids = [str(child.thread().pid) for _ in range(70)]
        with subprocess.Popen([*sandbox.prefix(), sys.executable, "-c", TRACER, *tids],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tracer:
            assert tracer.stdout.readline() == b"False\n"
            sandbox.init.do("kill", child.pid, 9)
            wait_until(lambda: all(read_stat(sandbox.root / "proc" / tid)[3] == "Z"
                                   for tid in [str(child.pid), *tids]), "the threads to end")
            misplace_note(child_of(monitor._process.pid))
        parent.do("reap", child.pid)
    row, = gather(monitor, named("crew"), 1)
    assert (row["count"], row["cpu.pct"], row["time.user"]) == (1, None, None)


def test_there_is_room_for_as_many_zombies_as_the_kernel_allows(sandbox):
    """To make that many would use up the machine's PIDs."""
    (sandbox.dir / "threads-max").write_text("300000\n")
    sandbox.run("mount", "--bind", sandbox.dir / "threads-max", "/proc/sys/kernel/threads-max")
    monitor = sandbox.monitor(*FIELDS)
    assert map_of_notes(child_of(monitor._process.pid))["max_entries"] == "300000"


def test_the_parent_is_a_process_even_if_a_thread_forked(sandbox):
    parent = sandbox.spawn()
    monitor = sandbox.monitor(*FIELDS)
    child = parent.thread().fork("kid")
    child.kill()
    parent.do("reap", child.pid)
    assert gather(monitor, named("kid"), 1)[0]["ppid"] == parent.pid


def test_odd_names_stay_apart_and_reach_no_terminal_raw(sandbox):
    names = [b"a/b", b"\x1b[2J\n", b"\xff\xfe", b"", b"lost", b"123456789012345", "日本".encode()]
    recording = sandbox.dir / "odd.rec"
    with subprocess.Popen(sandbox.command("record", recording, "-d", 0.05)) as recorder:
        try:
            monitor = sandbox.monitor(*FIELDS)
            wait_until(lambda: tracepoints(child_of(recorder.pid)) == 2, "the recorder to attach")
            for name in names:
                sandbox.spawn(name).kill()
            rows = gather(monitor, lambda row: row["ppid"] == 1, len(names))
            wait_until(lambda: sum(row["count"] for report in reports(
                "-r", recording, "-T", "exited") for row in report["exited"]) == len(names),
                "the recording to have them")
        finally:
            os.kill(child_of(recorder.pid), 15)
    assert sorted(row["exited"] for row in rows) == sorted(
        "1/" + name.decode(errors="replace") for name in names)
    text = run("-r", recording, "-b", "-T", "exited").stdout.decode()
    assert "1/a/b" in text and "\x1b" not in text


def test_namespaces_below_are_seen_under_our_pids_and_others_not_at_all(sandbox):
    monitor = sandbox.monitor(*FIELDS)
    subprocess.run(["sh", "-c", "/bin/true; /bin/true"], check=True)
    last = int(sandbox.run("sh", "-c", "echo $$"))
    inner = sandbox.run("unshare", "--pid", "--fork", "sh", "-c", "echo $$; /bin/echo; :")
    rows = gather(monitor, lambda row: True, 4)
    assert int(inner) == 1
    assert sorted(row["exited"] for row in rows) == sorted(
        ["0/sh", "0/unshare", f"{last + 1}/sh", f"{last + 2}/echo"])


def test_get_has_every_name(sandbox):
    parent = sandbox.spawn()
    parent.exec("sh", "-c", "while :; do /bin/true; sleep 0.02; done")
    row = f"exited.{parent.pid}/true."
    fields = ("ppid", "comm", "count", "cpu.pct", "time.user", "time.kernel")
    values = json.loads(sandbox.run_drilltop("get", "--format", "json", "-d", 2, "--prefix", row,
                                             *fields).stdout)
    ppid, comm, count, share, user, kernel = (values[row + field] for field in fields)
    assert (ppid, comm) == (parent.pid, "true")
    assert count > 0 and share > 0 and user + kernel > 0


def test_rows_are_bounded_and_the_count_is_kept(sandbox):
    monitor = sandbox.monitor(*FIELDS)
    with monitor.paused():
        sandbox.run("bash", "-c", "for i in {1..300}; do (/bin/true; :); done; "
                    "for i in {1..400}; do (printf n$i >/proc/self/comm); done; sleep 0.5")
    rows = gather(monitor, lambda row: True, 1001)
    assert total(rows, "count") == 1001
    assert max(collections.Counter(row["interval"] for row in rows).values()) <= 251 + 2
    folded = by_key([row for row in rows if row["ppid"] is None], "exited")
    # Of the 400 names, up to 200 are among the busiest, and 50 more have a row by name.
    assert folded["other"]["comm"] == "(other)" and folded["other"]["count"] >= 150
    assert folded["other/true"]["count"] >= 100
    assert total([row for row in rows if row["comm"] == "true"], "count") == 300


def test_what_does_not_fit_the_ring_is_counted_as_lost(sandbox):
    count = ring_capacity() + 500
    monitor = sandbox.monitor(*FIELDS)
    with monitor.paused():
        sandbox.run("sh", "-c", f"{flood(count)}; exec sleep 0.5")
    rows = gather(monitor, lambda row: True, count + 2)
    lost = [row for row in rows if row["exited"] == "lost"]
    assert total(rows, "count") == count + 2
    assert 0 < total(lost, "count") <= 502
    assert {(row["comm"], row["ppid"], row["cpu.pct"]) for row in lost} == {("(lost)", None, None)}
    assert monitor.last["system"] == [{"exits": count + 2, "exits.lost": total(lost, "count")}]
    sandbox.run("/bin/true")
    assert total(gather(monitor, named("true"), 1), "count") == 1


def test_an_interval_may_have_more_than_the_ring_holds(sandbox):
    count = ring_capacity() + 500
    program = flood(count)
    monitor = sandbox.monitor(*FIELDS, delay=2)
    sandbox.run(program)
    rows = []
    while total(rows, "count") <= count:
        rows += [row for report in monitor.catch_up() for row in report["exited"]]
    assert {row["comm"] for row in rows} == {"flood"} and total(rows, "count") == count + 1


def test_none_is_missed_when_several_storms_compete(sandbox):
    monitor = sandbox.monitor(*FIELDS)
    sandbox.run("sh", "-c", f"for n in 1 2 3 4; do {flood(2000)} & done; wait")
    rows = gather(monitor, lambda row: True, 8005)
    assert total(rows, "count") == 8005


CAPABLE = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
           "--inh-caps=+bpf,+perfmon", "--ambient-caps=+bpf,+perfmon", "env", "HOME=/")


def test_two_capabilities_suffice_and_a_process_that_no_task_row_showed_has_no_known_time(sandbox):
    worker = sandbox.spawn("secret")
    sandbox.run("sleep", 1.1)
    monitor = sandbox.monitor("-T", "exited", "--readers", "exited", wrapper=CAPABLE)
    worker.kill()
    row, = gather(monitor, named("secret"), 1)
    assert (row["count"], row["cpu.pct"], row["time.user"]) == (1, None, None)


@pytest.mark.parametrize("args, uid, reason", [
    ((), NOBODY, "needs root, or CAP_BPF and CAP_PERFMON"),
    (("--no-bpf",), 0, "--no-bpf"),
    (("--sysroot", "/"), 0, "cannot read a sysroot"),
])
def test_without_bpf_it_is_silent_until_it_is_asked_for(sandbox, args, uid, reason):
    def drilltop(*words, status=0):
        return sandbox.run_drilltop(*words, *args, uid=uid, status=status)

    once = ("-n", 1, "-d", 0.05)
    assert drilltop("-b", *once).stderr == b""
    assert drilltop("record", sandbox.dir / "quiet.rec", *once).stderr == b""
    assert re.search(f"^exited +off +.*{reason}", drilltop("list").stdout.decode(), re.M)
    assert reason in drilltop("-b", *once, "-T", "exited", status=1).stderr.decode()
    assert reason in drilltop("get", "exited.*.count", status=1).stderr.decode()
    assert reason in run("-r", sandbox.dir / "quiet.rec", "-b", "-T", "exited",
                         status=1).stderr.decode()
    system = json.loads(drilltop("--format=json", *once, "-T", "system", "-f", "exits").stdout)
    assert system["system"] == [{"exits": None}]


def test_it_is_attached_only_when_it_is_asked_for(sandbox):
    for args, expected in ((("-T", "exited"), 2), (("-T", "system", "-T", "task"), 0)):
        monitor = sandbox.monitor(*args)
        assert tracepoints(child_of(monitor._process.pid)) == expected


def test_how_each_ended(sandbox):
    monitor = sandbox.monitor(*FIELDS)
    scripts = {"fine": "exit 0", "refuses": "exit 3", "crashes": "kill -SEGV $$"}
    for name, script in scripts.items():
        (sandbox.dir / name).write_text(f"#!/bin/sh\nulimit -c 0; {script}\n")
        (sandbox.dir / name).chmod(0o755)
    sandbox.run("sh", "-c", "".join(f"{sandbox.dir / name}; " for name in scripts) + ":")
    rows = gather(monitor, lambda row: row["comm"] in scripts, 3)
    assert {row["comm"]: (row["failures"], row["signal"], row["status"]) for row in rows} == {
        "fine": (0, None, 0), "refuses": (1, None, 3), "crashes": (1, 11, None)}
