"""Limits, crashes and stuck processes, staged on this kernel beside their healthy twins."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from cgroups import cgroups_fixture  # noqa: F401
from incidents import usual_thresholds_fixture, why  # noqa: F401
from metrics import Page
from program import reports
from sandbox import NOBODY, Sandbox, bpf_refusal, read_stat, wait_until
from sandbox import sandbox_fixture  # noqa: F401
from stalls import NO_LEAK_CHECK, LockHolder, Recorder
from troubles import ONLY_THESE, said, start
from uring_users import traced

# The kernel counts a user's tasks on the whole machine, so each run has users of its own.
USER = 200000 + 2 * os.getpid()
PIDFD_TELLS_STATUS = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 15)


def asked_why(sandbox, *args, **how):
    return json.loads(sandbox.run_drilltop("why", "--format", "json", *ONLY_THESE, *args,
                                           **how).stdout)


def watch(sandbox, *args, thresholds="hold=0.3", **how):
    return sandbox.monitor("-T", "finding", "-f", "all", ONLY_THESE[0],
                           f"{ONLY_THESE[1]},{thresholds}", *args, delay=0.1, **how)


def await_said(monitor, kind, subject, words=""):
    def look():
        found = said(monitor.next()["finding"]).get((kind, subject), "")
        return words in found and found

    return wait_until(look, f"{kind} of {subject}")


def check(found, expected):
    assert set(found) == set(expected)
    for key, pattern in expected.items():
        assert re.fullmatch(pattern, found[key]), found[key]


def named(sandbox, comm):
    stats = [read_stat(path) for path in sandbox.proc.glob("[0-9]*")]
    return [stat for stat in stats if stat and stat[2] == comm]


@pytest.fixture(scope="module")
def ward():
    """Troubles that last, each with a twin that is well."""
    with Sandbox() as sandbox:
        def run(name, *words, uid=None):
            return start(sandbox.spawn(uid=uid), name, *words)

        pids = SimpleNamespace(
            full=run("full", "sockets", 16, 99), near=run("near", "sockets", 1000, 950),
            bomb=run("bomb", "forks", 12, 99, uid=USER), careless=run("careless", "orphans", 25),
            hung=run("hung", "blocks", 60000), paused=run("paused", "stops", 0),
            holder=run("holder", "stops", 1), debugger=run("debugger", "traces"))
        run("roomy", "sockets", 1000, 700)
        run("fenced", "sockets", 4, 99)
        run("pool", "forks", 12, 7, uid=USER + 1)
        run("few", "orphans", 5)
        run("reaper", "reaps", 30, 100)
        run("writer", "blocks", 5)
        wait_until(lambda: (len(named(sandbox, "drone")), len(named(sandbox, "waiter")),
                            {stat[3] for name in ("debuggee", "paused", "holder", "hung")
                             for stat in named(sandbox, name)}) == (18, 1, set("tTDS")), "them")
        time.sleep(1)
        yield sandbox, pids


def expected_in(ward, privileged=True):
    sandbox, pids = ward
    [[_, debuggee, *_]], [[_, waiter, *_]] = named(sandbox, "debuggee"), named(sandbox, "waiter")
    sockets, wait = (", mostly of type socket", r" in \w+") if privileged else ("", "")
    return {
        ("fd-limit", f"task.{pids.full}"):
            rf"critical: full \({pids.full}\) \w+ out of descriptors: 16 \w+ open \(limit 16\)"
            + sockets,
        ("fd-limit", f"task.{pids.near}"):
            rf"warning: near \({pids.near}\) ha. 950 descriptors open \(limit 1000\)" + sockets,
        ("pid-limit", f"nproc.{USER}"):
            rf"critical: user {USER} ha. 12 tasks \(limit 12\); drone \(11 processes\) h\w+ 11",
        ("zombies", f"task.{pids.careless}"):
            rf"warning: careless \({pids.careless}\) d\w+ not reap its children: 25 \w+ zombies, "
            r"such as undead \(\d+\)",
        ("task-hung", f"task.{pids.hung}"):
            rf"\w+: hung \({pids.hung}\) [a-z ]+ blocked for at least [\d.]+ ?\w+" + wait,
        ("task-stopped", f"task.{pids.paused}"):
            rf"notice: paused \({pids.paused}\) \w+ stopped by a signal",
        ("task-stopped", f"task.{pids.holder}"):
            rf"critical: holder \({pids.holder}\) \w+ stopped by a signal; waiter \({waiter}\) "
            r"wait\w+ for its lock on a file",
        ("task-stopped", f"task.{debuggee}"):
            rf"notice: debuggee \({debuggee}\) \w+ stopped by its tracer debugger "
            rf"\({pids.debugger}\)",
    }


@pytest.mark.parametrize("uid", [0, NOBODY])
def test_why_finds_what_was_under_way_and_nothing_else(ward, uid):
    answer = asked_why(ward[0], uid=uid)
    check(said(answer["finding"]), expected_in(ward, privileged=not uid))
    for row in answer["finding"]:
        assert row["onset"] == "earlier" and row["advice"] and row["evidence"], row


def test_get_and_prometheus_wait_for_the_interval_that_shows_who_is_stuck(ward):
    sandbox, pids = ward
    assert sandbox.run_drilltop("get", f"stuck.{pids.paused}.reason").stdout == b"stopped\n"
    page = Page(sandbox.run_drilltop("--format", "prometheus", "-T", "stuck", "-d", 0.1).stdout)
    assert page("stuck_time_seconds", tid=pids.hung) > 0


def test_a_recording_has_the_evidence(ward):
    sandbox, pids = ward
    with Recorder(sandbox, 0.25, "--no-bpf") as recorder:
        recorder.wait_for(lambda reports: len(reports) >= 12)
    check(said(why("-r", recorder.path, *ONLY_THESE)["finding"]), expected_in(ward))
    [report] = recorder.reports("-n", 1, "-f", "handles.allocated", "-p", pids.near)
    assert report["task"][0]["handles.allocated"] == 950


def test_captures_have_the_evidence(ward):
    sandbox, trees = ward[0], []
    for name in "abc":
        sandbox.run_drilltop("capture", sandbox.dir / name)
        trees += ["--sysroot", sandbox.dir / name]
        time.sleep(1)
    check(said(why(*trees, *ONLY_THESE)["finding"]), expected_in(ward))


def test_a_limit_that_is_lowered_and_raised_from_outside(sandbox):
    pid = start(sandbox.spawn(), "leak", "sockets", 200, 120)
    monitor = watch(sandbox, "-T", "fdlimit", "-f", "all")
    wait_until(lambda: [row["pct"] for row in monitor.next()["fdlimit"]] == [60], "its row")
    assert monitor.last["finding"] == []
    sandbox.run("prlimit", f"--pid={pid}", "--nofile=120:")
    await_said(monitor, "fd-limit", f"task.{pid}", "is out of descriptors")
    sandbox.run("prlimit", f"--pid={pid}", "--nofile=200:")
    await_said(monitor, "fd-limit", f"task.{pid}", "was out of descriptors")


def test_unwatched_descriptors_are_counted_every_few_seconds():
    """The one that leaks sleeps from then on. The other runs in every interval."""
    with Sandbox("clocks") as sandbox:
        if not (sandbox.proc / "1/fd").stat().st_size:
            pytest.skip("the kernel gives the count since Linux 6.2")
        log, path = sandbox.dir / "log", sandbox.dir / "recording"
        leak, busy = sandbox.spawn(), start(sandbox.spawn(), "busy", "blocks", 5)
        with subprocess.Popen(sandbox.command("record", path, "--no-bpf", "-n", 50, "-d", 0.1,
                                              wrapper=traced("%fstat", log))) as recorder:
            wait_until(lambda: log.exists() and f'"{leak.pid}/fd"' in log.read_text(), "a count")
            leak.do("open", 300)
        assert recorder.returncode == 0
        seen = reports("-r", path, "-f", "handles.allocated", "-p", leak.pid, "-T", "system",
                       "-f", "uptime")
        assert seen[-1]["task"][0]["handles.allocated"] > 300
        seconds = (seen[-1]["system"][0]["uptime"] - seen[0]["system"][0]["uptime"]) / 10**9
        # The search for rings, which a recording watches, makes the same call in each sample.
        assert log.read_text().count(f'"{busy}/fd"') < 50 + 15 + seconds


def test_only_so_many_links_are_read_for_types_and_the_fullest_come_first(sandbox):
    pids = [start(sandbox.spawn(), "roomy", "sockets", 400, 210 + n) for n in range(30)]
    wait_until(lambda: all(len(os.listdir(sandbox.proc / f"{pid}/fd")) == 210 + n
                           for n, pid in enumerate(pids)), "their sockets")
    log = sandbox.dir / "log"
    done = sandbox.run_drilltop("--format", "json", "-n", 1, "-d", 0.3, "-T", "fdlimit",
                                wrapper=traced("readlinkat", log))
    rows = json.loads(done.stdout)["fdlimit"]
    assert {row["pid"] for row in rows if row["type"]} <= set(pids[-16:])
    assert 64 <= log.read_text().count("readlinkat(") < 1200


def test_a_thread_that_hangs_while_the_main_one_sleeps(sandbox):
    monitor = watch(sandbox, thresholds="hold=0.3,task-hung=0.5,task-hung.critical=1")
    pid = start(sandbox.spawn(), "server", "blocks", 60000, 1)
    assert re.fullmatch(rf"critical: thread \d+ of server \({pid}\) has been blocked for .* in \w+",
                        await_said(monitor, "task-hung", f"task.{pid}", "critical"))
    assert monitor.last["finding"][0]["onset"] == "seen"


def test_a_recording_with_bpf_has_a_hung_thread_at_once():
    """The other process's thread is as often in state D, but runs in between."""
    with Sandbox("bpf") as sandbox, Recorder(sandbox, 0.2) as recorder:
        recorder.wait_for(lambda reports: len(reports) >= 3)
        start(sandbox.spawn(), "writer", "blocks", 5, 1)
        pid = start(sandbox.spawn(), "server", "blocks", 60000, 1)
        [hung] = wait_until(lambda: [
            stat[1] for stat in map(read_stat, (sandbox.proc / f"{pid}/task").iterdir())
            if stat[3] == "D" and stat[1] != pid], "the hang")
        count = len(recorder.reports()) + 5
        recorder.wait_for(lambda reports: len(reports) >= count)
        assert hung in [row["tid"] for row in recorder.reports("-T", "stuck")[count - 1]["stuck"]]


def test_a_held_memory_lock(sandbox):
    with LockHolder(sandbox) as holder:
        monitor = watch(sandbox, "-T", "task", "-f", "cmdline", thresholds="task-hung=0.5",
                        wrapper=NO_LEAK_CHECK)
        holder.hold()
        await_said(monitor, "task-hung", f"task.{holder.pid}", "holds its memory lock")
        assert [row["subject"] for row in monitor.next()["finding"]] == [f"task.{holder.pid}"]
        holder.release()


def test_a_cgroup_that_refuses_forks(cgroups):
    workers = {name: cgroups.spawn(name) for name in ("tight/inner", "roomy", "single")}
    for name, most in ("tight", 8), ("roomy", 20), ("single", 1):
        cgroups.file(name, "pids.max").write_text(str(most))
    monitor = watch(cgroups.sandbox, uid=NOBODY)
    start(workers["roomy"], "calm", "forks", 0, 10)
    start(workers["tight/inner"], "greedy", "forks", 0, 99)
    subject = f"cgroup.{cgroups.path('tight')}"
    assert re.fullmatch(r"critical: tight has 8 tasks \(limit 8\); drone \(7 processes\) holds 7.*",
                        await_said(monitor, "pid-limit", subject, "holds 7"))
    found = asked_why(cgroups.sandbox, "-n", 2, "-d", 0.3, uid=NOBODY)["finding"]
    assert [row["subject"] for row in found if cgroups.parent in row["subject"]] == [subject]


def test_a_frozen_cgroup(cgroups):
    cgroups.spawn("paused/inner")
    cgroups.create("empty")
    for name in "paused", "empty":
        (cgroups.dirs(name, ["unified"])[0] / "cgroup.freeze").write_text("1")
    monitor = watch(cgroups.sandbox, uid=NOBODY)
    subject = f"cgroup.{cgroups.path('paused')}"
    assert await_said(monitor, "task-stopped", subject) == "notice: paused is frozen"
    assert [row["subject"] for row in monitor.last["finding"]
            if cgroups.parent in row["subject"]] == [subject]


# What a script does all day: the last is the gist of a configure run, and a build.
HEALTHY = """while :; do grep -q no /dev/null; /usr/bin/test -e /no; sleep 0.05; done &
while :; do yes | head -1 >/dev/null; (exit 1); timeout 0.05 sleep 1; done &
cd "$0"; ulimit -c 0; cp /bin/sh conftest; cp /bin/sh probe; echo 'all: ; -./probe -c "exit 2"' >m
cp /bin/sh check_disk; while :; do ./check_disk -c 'exit 2'; sleep 0.1; done &
while :; do ./conftest -c 'kill -SEGV $$'; make -sf m; sleep 0.1; done 2>/dev/null"""


@pytest.mark.parametrize("method", ["bpf", "clocks"])
def test_crash_loops(method):
    if method == "clocks" and not PIDFD_TELLS_STATUS:
        pytest.skip("how a process ended needs BPF or Linux 6.15")
    with Sandbox(method) as sandbox:
        monitor = watch(sandbox)
        sandbox.spawn().begin("exec", "/bin/sh", "-c", HEALTHY, sandbox.dir)
        start(sandbox.spawn(), "batch", "restarts", 0, 250)
        start(sandbox.spawn(), "sshd", "restarts", 255, 250)
        crashes = start(sandbox.spawn(), "keeper", "restarts", -signal.SIGSEGV, 250)
        fails = start(sandbox.spawn(), "warden", "restarts", 3, 250)
        wait_until(lambda: any(row["value"] >= 6 for row in monitor.next()["finding"]), "six")
        await_said(monitor, "crash-loop", f"task.{crashes}")
        await_said(monitor, "crash-loop", f"task.{fails}")
        check(said(monitor.last["finding"]), {
            ("crash-loop", f"task.{crashes}"):
                rf"critical: victim \w+ dying of SIGSEGV \(.*\); keeper \({crashes}\) start.*",
            ("crash-loop", f"task.{fails}"):
                rf"warning: victim \w+ failing with status 3 \(.*\); warden \({fails}\) start.*"})


# Each short run joins the cgroups that are its arguments.
RESTARTER = """while sleep 0.3
do sh -c 'for dir; do echo 0 >"$dir/cgroup.procs"; done; exit 1' sh "$@"; done"""


def test_a_service_whose_runs_no_sample_lists(cgroups):
    monitor = watch(cgroups.sandbox, "--no-bpf", uid=NOBODY)
    cgroups.spawn("checked.service")
    for name in "jobs.slice", "checked.service", "api.service":
        cgroups.create(name)
        cgroups.sandbox.spawn().begin("exec", "/bin/sh", "-c", RESTARTER, "sh", *cgroups.dirs(name))
    subject = f"cgroup.[{cgroups.path('api.service')}]"
    await_said(monitor, "crash-loop", subject, "api.service keeps being started again")
    assert [row["subject"] for row in monitor.last["finding"]
            if cgroups.parent in row["subject"]] == [subject]


# Each run has its cgroup made before it and removed after it. `$0` is the pause.
REMAKER = """while sleep $0; do mkdir "$@"
sh -c 'for dir; do echo 0 >"$dir/cgroup.procs"; done; exit 1' sh "$@"; rmdir "$@"; done"""
# As `docker run --rm` does.
NEW_EACH_TIME = """n=0; while sleep 0.2; do n=$((n + 1)); dir=$0/$(printf %064x $n)
mkdir "$dir"; rmdir "$dir"; done"""


def test_services_and_containers_whose_cgroups_are_made_anew(cgroups):
    container = "docker/" + "ab" * 32
    for name in "system.slice", "docker":
        cgroups.create(name, ["unified"])
    monitor = watch(cgroups.sandbox, "--no-bpf", "-T", "remade", uid=NOBODY)
    for name, pause in [("system.slice/api.service", 0.2), (container, 0.3),
                        ("system.slice/session-1.scope", 0.2)]:
        cgroups.sandbox.spawn().begin("exec", "/bin/sh", "-c", REMAKER, pause,
                                      *cgroups.dirs(name, ["unified"]))
    cgroups.sandbox.spawn().begin("exec", "/bin/sh", "-c", NEW_EACH_TIME,
                                  *cgroups.dirs("docker", ["unified"]))
    expected = {f"remade.[{cgroups.path('system.slice/api.service')}]": "api.service",
                f"remade.{cgroups.path(container)}": "docker:abababababab"}
    for subject, name in expected.items():
        assert await_said(monitor, "crash-loop", subject).startswith(
            f"notice: {name} keeps being started again (at least ")
    assert {row["subject"] for row in monitor.last["finding"]
            if cgroups.parent in row["subject"]} == set(expected)


@pytest.mark.skipif(not PIDFD_TELLS_STATUS, reason="in a PID namespace it needs Linux 6.15")
def test_programs_that_end_within_milliseconds_are_caught_at_their_parents(sandbox):
    """At this interval, samples list hardly any of them."""
    script = """cd "$0"; ulimit -c 0; cp /bin/sh $1
    while :; do ./$1 -c "$2"; sleep 0.1; done 2>/dev/null"""
    shells = {}
    for name, command in ("api", "exit 3"), ("db", "kill -ABRT $$"), ("job", "exit 0"):
        shells[name] = sandbox.spawn()
        shells[name].begin("exec", "/bin/sh", "-c", script, sandbox.dir, name, command)
    for poll in "grep -q no /dev/null", "env nice ls /none 2>/dev/null":
        sandbox.spawn().begin("exec", "/bin/sh", "-c", f"until {poll}; do sleep 0.1; done")
    keeper = start(sandbox.spawn(), "keeper", "retries", 5, 100)
    start(sandbox.spawn(), "timer", "retries", 0, 100)
    monitor = sandbox.monitor("-T", "finding", "-f", "all", *ONLY_THESE, "--no-bpf", uid=NOBODY,
                              delay=0.5)
    api, db = shells["api"].pid, shells["db"].pid
    expected = {
        ("crash-loop", f"task.{api}"): rf"warning: api \w+ failing with status 3 .*; sh \({api}.*",
        ("crash-loop", f"task.{db}"): rf"critical: db \w+ dying of SIGABRT .*; sh \({db}.*",
        ("crash-loop", f"task.{keeper}"): r"warning: victim \w+ failing with status 5 .*"}
    for _, subject in expected:
        await_said(monitor, "crash-loop", subject)
    check(said(monitor.last["finding"]), expected)


@pytest.mark.skipif(not PIDFD_TELLS_STATUS, reason="in a PID namespace it needs Linux 6.15")
def test_healthy_parents_that_are_costly_to_watch_hide_no_later_loop(sandbox):
    """Each of them reaps twice, and then keeps its stakeout waiting until that gives up."""
    healthy = """import os, time
for _ in range(2):
    time.sleep(0.6)
    os.waitpid(os.fork() or os._exit(0), 0)
time.sleep(60)"""
    monitor = sandbox.monitor("-T", "finding", "-f", "all", *ONLY_THESE, "--no-bpf", uid=NOBODY,
                              delay=0.5)
    for _ in range(6):
        sandbox.spawn().begin("exec", sys.executable, "-c", healthy)
    for _ in range(10):
        assert not said(monitor.next()["finding"])
    shell = sandbox.spawn()
    shell.begin("exec", "/bin/sh", "-c", """cd "$0"; cp /bin/sh api
    while :; do ./api -c 'exit 3'; sleep 0.1; done""", sandbox.dir)
    await_said(monitor, "crash-loop", f"task.{shell.pid}", "failing with status 3")


def test_a_supervisor_whose_children_no_sample_lists(sandbox):
    script = """import ctypes, os, sys, time
ctypes.CDLL(None).prctl(15, sys.argv[1].encode())
while not time.sleep(0.3):
    os.waitpid(os.fork() or os._exit(0), 0)"""
    monitor, parents = watch(sandbox, "--no-bpf", uid=NOBODY), {}
    for name in "watch", "runsv":
        parents[name] = sandbox.spawn()
        parents[name].begin("exec", sys.executable, "-c", script, name)
    subject = f"task.{parents['runsv'].pid}"
    await_said(monitor, "crash-loop", subject, "keeps starting a program again")
    assert f"task.{parents['watch'].pid}" not in [row["subject"] for row in monitor.last["finding"]]


def test_a_command_that_someone_tries_again_is_no_loop(sandbox):
    if bpf_refusal():
        pytest.skip(bpf_refusal())
    script = """cd "$0"; cp /bin/sh typed; cp /bin/sh looped
    for pause in 1.6 1.6 0.5; do ./typed -c 'exit 2'; sleep $pause; done
    while :; do ./looped -c 'exit 2'; sleep 0.2; done"""
    monitor, shell = watch(sandbox), sandbox.spawn()
    shell.begin("exec", "/bin/sh", "-c", script, sandbox.dir)
    assert await_said(monitor, "crash-loop", f"task.{shell.pid}").startswith("warning: looped ")


def test_why_finds_a_crash_loop_that_no_sample_lists(sandbox):
    if bpf_refusal():
        pytest.skip(bpf_refusal())
    pid = start(sandbox.spawn(), "keeper", "restarts", -signal.SIGABRT, 20)
    [row] = asked_why(sandbox)["finding"]
    assert (row["subject"], row["culprit"]) == (f"task.{pid}", f"exited.{pid}/victim")
    assert {"name": f"exited.{pid}/victim.signal", "value": 6} in row["evidence"]
