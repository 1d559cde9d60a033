"""Each kind of wait, and the findings lock-wait and deadlock, with processes that really wait."""

import json
import platform
import re
import subprocess
from collections import Counter
from types import SimpleNamespace

import pytest

from incidents import why
from program import by_key
from sandbox import NOBODY, Sandbox, programs, sandbox_fixture, wait_until  # noqa: F401
from stalls import Recorder
from streams import in_place_of_ssh
from troubles import said
from uring_users import traced
from waiters import SCENES, THRESHOLDS, stage, threads_of

FIELDS = "syscall,wchan,waits,waits.kind,waits.for,waits.stack"
ONLY_THESE = ("--threshold", THRESHOLDS)
PIPE = r"pipe:\[\d+\]"
MUTEX = "mutex 0x[0-9a-f]+, held by thread"

# By a thread's name: its call, its words, and whom it waits for. {NAME} stands for a TID.
WAITS = {
    "flock-waiter": ("flock", "lock on {dir}/db, held by {flock-holder}", "flock-holder"),
    "posix-waiter": ("fcntl", "lock on {dir}/mail, held by {posix-holder}", "posix-holder"),
    "ofd-waiter": ("fcntl", "lock on {dir}/image, held by {ofd-holder}", "ofd-holder"),
    "heir-waiter": ("flock", "lock on {dir}/job, held by {heir}", "heir"),
    "pipe-writer": ("write", f"room in {PIPE}, read by {{deaf-reader}}", "deaf-reader"),
    "fifo-writer": ("write", "room in {dir}/fifo, read by {deaf-fifo}", "deaf-fifo"),
    "pipe-reader": ("read", f"data from {PIPE}, written by {{quiet-writer}}", "quiet-writer"),
    "client": ("read", "data from 127.0.0.1:5432, sent by {server}", "server"),
    "server": ("accept", "connection to tcp 127.0.0.1:5432", None),
    "shell": ("wait4", "child {command}", "command"),
    "picky-parent": ("wait4", "child {chosen}", "chosen"),
    "undead": (None, "to be reaped by {picky-parent}", "picky-parent"),
    "command": ("clock_nanosleep", "a timer", None),
    "pager": ("read", r"terminal /dev/pts/\d+", None),
    "event-reader": ("read", r"file anon_inode:\[eventfd\]", None),
    "pool": ("epoll_p?wait", "poll", None),
    "idler": ("futex", "a futex", None),
    "contender": ("futex", MUTEX + " {contended}", "contended"),
    "left": ("futex", MUTEX + " {right}", "mutex-cycle"),
    "joiner": ("futex", "thread {joined} to end", "joiner"),
    "stopped-holder": ("tgkill", "stopped", None),
}


def sentences():
    """By kind and subject. <NAME> stands for a process's name and PID."""
    waited = r"(has )?waited at least [\d.]+ ?\w+ for"
    waits, sleeps = "wait(s|ed) for", ", which sle(eps|pt) on a timer"
    return {
        ("lock-wait", "flock-waiter"): f"<flock-waiter> {waited} a lock on {{dir}}/db, held by "
                                       f"<flock-holder>{sleeps}; others that wait(ed)?: 1",
        ("lock-wait", "posix-waiter"): f".* {waited} a lock on .*, held by <posix-holder>{sleeps}",
        ("lock-wait", "ofd-waiter"): f".* {waited} a lock on .*, held by <ofd-holder>{sleeps}",
        ("lock-wait", "heir-waiter"): f".* {waited} a lock on .*, held by <heir>{sleeps}",
        ("lock-wait", "busy-waiter"): f".* {waited} a lock on .*, held by <busy-holder>, which .*",
        ("lock-wait", "pipe-writer"): f".* {waited} room in {PIPE}, read by <deaf-reader>{sleeps}",
        ("lock-wait", "fifo-writer"): f".* {waited} room in .*/fifo, read by <deaf-fifo>{sleeps}",
        ("lock-wait", "stopped-waiter"): r".*, held by <stopped-holder>, which \w+ stopped",
        ("lock-wait", "stopped-writer"): r".*, read by <stopped-reader>, which \w+ stopped",
        ("lock-wait", "crossed-2"): ".*/cross-a, held by <crossed>, .*/cross-b, held by .*",
        ("lock-wait", "dumper"): f".* read by <loader>, which {waits} data from a socket, .*",
        ("task-stopped", "stopped-holder"): f".*; <stopped-waiter> {waits} its lock on a file",
        ("task-stopped", "stopped-reader"): f".*; <stopped-writer> {waits} it to read a pipe",
        ("deadlock", "lock-cycle"):
            f"deadlock: <lock-cycle> {waits} a lock on {{dir}}/b, held by <lock-cycle-2>, which "
            f"{waits} a lock on {{dir}}/a, held by <lock-cycle>; others that wait(ed)?: 1",
        ("deadlock", "hasty-parent"):
            f"deadlock: <hasty-parent> {waits} its child <chatty-child>, which {waits} room in "
            f"{PIPE}, read by <hasty-parent>",
        ("deadlock", "read-cycle"):
            f"deadlock: <read-cycle> {waits} data from {PIPE}, written by <read-cycle-2>, which "
            f"{waits} data from {PIPE}, written by <read-cycle>",
        ("deadlock", "mutex-cycle"):
            f"deadlock: thread {{left}} of <mutex-cycle> {waits} a mutex, held by thread {{right}} "
            f"of <mutex-cycle>, which {waits} a mutex, held by thread {{left}} of <mutex-cycle>",
    }


def staged(sandbox, *scenes, **how):
    tids = stage(sandbox, *scenes, **how)

    def fits(pattern, text):
        pattern = re.sub(r"<(.*?)>", r"\1 \\({\1}\\)", pattern).format(**tids, dir=sandbox.dir)
        return re.fullmatch(pattern, text or "")

    return SimpleNamespace(sandbox=sandbox, tids=tids, fits=fits)


@pytest.fixture(scope="module")
def ward():
    """Every trouble and every healthy twin at once, as an ordinary user's."""
    with Sandbox() as sandbox:
        sandbox.run("ip", "link", "set", "lo", "up")
        yield staged(sandbox, *SCENES, uid=NOBODY)


def threads(sandbox, *args, **how):
    [report] = sandbox.reports("-n", 1, "-d", 0.05, "-T", "thread", "-f", FIELDS, *args, **how)
    return by_key(report["thread"], "tid")


def check_waits(ward, rows, names):
    for name in names:
        _, words, awaited = WAITS[name]
        row = rows[ward.tids[name]]
        assert ward.fits(words, row["waits"]), (name, row)
        assert row["waits.for"] == ward.tids.get(awaited), (name, row)


def asked_why(sandbox, *args, **how):
    return json.loads(sandbox.run_drilltop("why", "--format", "json", *ONLY_THESE, *args,
                                           **how).stdout)


def expected_in(ward):
    return {(kind, f"task.{ward.tids[name]}"): pattern
            for (kind, name), pattern in sentences().items() if name in ward.tids}


def check_findings(ward, findings):
    found, expected = said(findings), expected_in(ward)
    assert set(found) == set(expected), found
    for key, pattern in expected.items():
        severity = "(warning|critical)" if key[0] == "lock-wait" else "critical"
        severity = "notice" if key[1] == f"task.{ward.tids.get('dumper')}" else severity
        assert ward.fits(f"{severity}: {pattern}", found[key]), found[key]


@pytest.mark.parametrize("uid", [0, NOBODY])
def test_each_kind_of_wait(ward, uid):
    rows = threads(ward.sandbox, uid=uid)
    check_waits(ward, rows, WAITS)
    for name, (call, *_) in WAITS.items():
        row = rows[ward.tids[name]]
        assert re.fullmatch(call or "", row["syscall"] or ""), (name, row)
        if call:
            proc = ward.sandbox.proc / str(ward.tids[name])
            assert row["wchan"] == (proc / "wchan").read_text()
            stack = " < ".join(re.findall(r"\] ([^+\n]+)", (proc / "stack").read_text()))
            assert row["waits.stack"] == (None if uid else stack)


def test_of_another_users_waits_only_file_locks_are_found(ward):
    rows = threads(ward.sandbox, uid=NOBODY - 1)
    for name in "flock-waiter", "pipe-writer", "command", "left":
        assert set(rows[ward.tids[name]].values()) == {ward.tids[name], None}
    assert rows[ward.tids["stopped-holder"]]["waits"] == "stopped"
    answer = asked_why(ward.sandbox, "-n", 1, "-d", 0.5, uid=NOBODY - 1)
    # /proc/locks is open to all, but names no thread, and no process for an OFD lock.
    found = {(row["kind"], row["subject"]): row for row in answer["finding"]
             if row["kind"] != "task-stopped"}
    holders = {("lock-wait", f"{name}-waiter"): f"{name}-holder"
               for name in ("flock", "posix", "busy", "stopped")}
    holders["deadlock", "lock-cycle"] = "lock-cycle-2"
    # Whether an flock whose maker has gone is listed in a PID namespace depends on the kernel.
    found.pop(("lock-wait", f"task.{ward.tids['heir-waiter']}"), None)
    assert {key: row["culprit"] for key, row in found.items()} == {
        (kind, f"task.{ward.tids[name]}"): f"task.{ward.tids[holder]}"
        for (kind, name), holder in holders.items()}
    assert "processes whose waits may not be read" in json.dumps(answer["unseen"])
    assert not {"lock-wait", "deadlock"} & set(answer["checked"])


def test_a_process_has_the_wait_that_says_most(ward):
    rows, tids = ward.sandbox.tasks("syscall,waits.kind,waits.thread"), ward.tids
    assert [list(rows[tids[name]].values())[1:] for name in ("contended", "joiner")] == [
        ["clock_nanosleep", "mutex", tids["contender"]], ["futex", "timer", tids["joined"]]]
    assert rows[tids["pool"]]["waits.kind"] == "poll"
    assert ward.sandbox.run_drilltop("get", f"task.{tids['heir-waiter']}.waits.for").stdout == (
        b"%d\n" % tids["heir"])


def test_threads_are_grouped_by_their_waits(ward):
    def counts(*args):
        [report] = ward.sandbox.reports("-n", 1, "-d", 0.05, "-T", "thread", "--group-by", "waits",
                                        *args)
        return {re.sub("0x.*,", "M,", row["waits"] or ""): row["count"] for row in report["thread"]}

    assert counts()[f"lock on {ward.sandbox.dir}/db, held by {ward.tids['flock-holder']}"] == 2
    assert counts("-p", ward.tids["pool"]) == {"a futex": 4, "poll": 1}
    assert counts("-p", ward.tids["contended"]) == {
        f"mutex M, held by thread {ward.tids['contended']}": 3, "a timer": 1}


@pytest.mark.parametrize("uid, args", [(0, ()), (NOBODY, in_place_of_ssh('exec sh -c "$2"'))],
                         ids=["root", "user-remote"])
def test_why_finds_what_was_under_way_and_nothing_else(ward, uid, args):
    remote = ("--remote-path", ward.sandbox.drilltop) if args else ()
    findings = asked_why(ward.sandbox, *args, *remote, uid=uid)["finding"]
    check_findings(ward, findings)
    for row in findings:
        assert row["onset"] == "earlier" and row["advice"] and row["evidence"], row
    tids, rows = ward.tids, by_key(findings, "finding")
    assert rows[f"lock-wait/{tids['heir-waiter']}"]["culprit"] == f"task.{tids['heir']}"
    assert {key: row["cause"] for key, row in rows.items() if row["cause"]} == {
        f"lock-wait/{tids['stopped-waiter']}": f"task-stopped/{tids['stopped-holder']}",
        f"lock-wait/{tids['stopped-writer']}": f"task-stopped/{tids['stopped-reader']}"}


def test_a_recording_has_the_evidence(ward):
    with Recorder(ward.sandbox, 0.25, "--no-bpf") as recorder:
        recorder.wait_for(lambda reports: reports and set(expected_in(ward)) <= {
            (row["kind"], row["subject"]) for row in reports[-1]["finding"]}
            and len(reports) >= 14, "-T", "finding", "-f", "all", *ONLY_THESE)
    check_findings(ward, why("-r", recorder.path, *ONLY_THESE)["finding"])


def test_a_healthy_busy_process_is_looked_into_only_at_the_start(sandbox):
    """The recording is longer than any turn."""
    stage(sandbox, "steady", "bursty")
    log = sandbox.dir / "trace"
    sandbox.run_drilltop("record", sandbox.dir / "quiet.dtr", "-n", 35,
                         wrapper=traced("trace=openat", log))
    opened = Counter(re.findall(r'/task/(\d+)/(?:wchan|syscall|stack)"', log.read_text()))
    assert [opened[path.name] for path in threads_of(sandbox)["steady"]] == [1, 1, 1]
    # Its first pace may be that of a burst.
    assert {opened[path.name] for path in threads_of(sandbox)["bursty"]} in ({1}, {2})
    assert 'locks"' not in log.read_text()


def test_in_a_container(sandbox):
    """Its processes know each other by other numbers than we do."""
    ward = staged(sandbox, "flock-holder", "heir", "picky-parent", "mutex-cycle", "joiner",
                  "hasty-parent", wrapper="unshare --pid --mount --fork --mount-proc")
    check_waits(ward, threads(sandbox), ["heir-waiter", "picky-parent", "left", "joiner"])
    check_findings(ward, asked_why(sandbox, "-n", 1)["finding"])


def test_where_the_call_may_not_be_read(sandbox):
    """As under Yama, which leaves wchan and the descriptors readable."""
    ward = staged(sandbox, "flock-holder", "posix-holder", "heir", "deaf-reader", "hasty-parent",
                  "shell", "pager", "deaf-fifo", uid=NOBODY)
    closed = sandbox.dir / "closed"
    closed.touch(0)
    sandbox.run("sh", "-c", "for pid; do mount --bind $0 /proc/$pid/task/$pid/syscall; done",
                closed, *(tid for name, tid in ward.tids.items() if name != "workload"))
    rows = threads(sandbox, uid=NOBODY)
    names = ["flock-waiter", "posix-waiter", "heir-waiter", "pipe-writer", "shell", "command"]
    check_waits(ward, rows, names)
    assert {rows[ward.tids[name]]["syscall"] for name in names} == {None}
    # It has an idle pipe open beside its FIFO, and either could be the full one.
    assert rows[ward.tids.pop("fifo-writer")]["waits"] == "room in a pipe"
    findings = asked_why(sandbox, "-n", 1, uid=NOBODY)["finding"]
    check_findings(ward, [row for row in findings if row["severity"] != "notice"])


def test_real_pipelines(sandbox):
    for line in "yes | gzip >/dev/null", "yes | sleep 600":
        sandbox.spawn().begin("exec", "/bin/sh", "-c", line)
    monitor = sandbox.monitor("-T", "finding", "-f", "all", "--threshold",
                              "all=off,lock-wait=1,deadlock=on,hold=0.3", delay=0.2)
    [row] = wait_until(lambda: monitor.next()["finding"], "the finding")
    assert re.fullmatch(rf"yes \(\d+\) has waited .* for room in {PIPE}, read by sleep \(\d+\), "
                        "which sleeps on a timer", row["summary"])
    sandbox.run("kill", row["culprit"].removeprefix("task."))
    wait_until(lambda: [row["state"] for row in monitor.next()["finding"]] == ["ended"], "its end")


def test_those_that_share_one_cpu_wait_for_it(sandbox):
    workers = [sandbox.spawn() for _ in range(3)]
    cpu = re.search(r"Cpus_allowed_list:\s*(\d+)", (workers[0].proc / "status").read_text())[1]
    for worker in workers:
        sandbox.run("taskset", "-cp", cpu, worker.pid)
        worker.begin("burn", 10**5)
    monitor = sandbox.monitor("-f", "waits", "-p", ",".join(str(each.pid) for each in workers))
    wait_until(lambda: [row["waits"] for row in monitor.next()["task"]] == ["a CPU"] * 3, "a queue")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is written for x86")
def test_a_32_bit_process_gets_no_wrong_call(sandbox):
    """Its pause() has the number of our shmget()."""
    path = programs() / "narrow"
    subprocess.run(["cc", "-m32", "-nostdlib", "-static", "-x", "assembler", "-o", path, "-"],
                   input=b".globl _start\n_start: mov $29, %eax\nint $0x80\n", check=True)
    worker = sandbox.spawn()
    worker.exec(path)
    wait_until(lambda: (worker.proc / "syscall").read_text().startswith("29 "), "its call")
    row = threads(sandbox)[worker.pid]
    assert (row["syscall"], row["waits"]) == (None, "a signal")
