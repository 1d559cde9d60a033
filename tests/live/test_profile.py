"""drilltop profile: its targets, what it may see, and processes that end, exec or hang."""

import contextlib
import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from cgroups import cgroups_fixture  # noqa: F401
from profiles import (BRIEF, LASTING, PATH, Profiling, build, need_profiles_without_privilege,
                      perf_events, profile_of, send, share, stacks, start)
from sandbox import NOBODY, read_stat, sandbox_fixture, wait_until  # noqa: F401
from sshd import HOST, far_fixture  # noqa: F401
from stalls import NO_LEAK_CHECK, LockHolder


def test_threads_that_are_shorter_than_a_period_count_or_are_said_not_to(sandbox):
    need_profiles_without_privilege()
    profile = profile_of(sandbox, build("split"), 1200, "brief")
    counts = stacks(profile)
    assert share(counts, "brief_thread", *PATH, "seventy") > share(counts, "thirty") > 10
    assert profile["cut"] == 0
    assert profile_of(sandbox, build("split"), BRIEF, "brief", uid=NOBODY)["cut"] > 20


def test_the_machine_and_a_cgroup(cgroups):
    sandbox = cgroups.sandbox
    cgroups.create("hot")
    with start(sandbox, *cgroups.wrapper("hot"), build("split"), LASTING), \
            start(sandbox, build("decoy", "-Dseventy=decoy"), LASTING):
        def programs(*target):
            lines = sandbox.run_drilltop("profile", *target, "-n", 1, "--format", "folded").stdout
            return set(re.findall(rb"(?m)^(\w+);.*;middle;inner;(?:seventy|decoy) \d+$", lines))
        assert programs() == {b"split", b"decoy"}
        assert programs(cgroups.path("hot")) == {b"split"}


def test_over_ssh(far):
    need_profiles_without_privilege()
    with start(far, build("split"), LASTING, uid=far.home.stat().st_uid) as target:
        text = far.run_drilltop("profile", target.pid, *HOST, "-n", 1, "--limit", 1).stdout.decode()
    summary, heading, first = text.splitlines()
    assert re.fullmatch(r"\d+ samples in \d+\.\d s, at \d+ Hz", summary)
    assert heading.split() == ["OWN%", "TOTAL%", "OWN", "FILE", "FUNCTION"]
    assert first.split()[3:] == ["split", "seventy"]


@pytest.mark.parametrize("target, words", [
    ((), "needs root, CAP_PERFMON or sysctl kernel.perf_event_paranoid=0"),
    ((1,), "another user's, or has changed its user, needs root"),
    ((99999,), "there is no such process"),
    (("/no/such",), "there is no such cgroup"),
    (("nobody-s-container",), "nobody-s-container: ")])
def test_a_refusal_says_what_is_needed(sandbox, target, words):
    need_profiles_without_privilege()
    done = sandbox.run_drilltop("profile", *target, uid=NOBODY, status=1)
    assert not done.stdout and words in done.stderr.decode()


def test_an_idle_process_has_no_samples(sandbox):
    done = sandbox.run_drilltop("profile", sandbox.spawn().pid, "-n", 1, "-d", 0.05,
                                "--format", "folded")
    assert (done.stdout, done.stderr) == (b"", b"drilltop: No CPU time was sampled.\n")


def test_after_an_exec_the_names_are_the_new_programs(sandbox):
    """Both are at the same addresses."""
    first = build("before", "-no-pie")
    counts = stacks(profile_of(sandbox, first, BRIEF, "exec",
                               build("after", "-no-pie", "-Dseventy=later")))
    assert {(stack[0], stack[-1]) for stack in counts if stack[-1] in ("seventy", "later")} \
        == {("before", "seventy"), ("after", "later")}


def test_an_exec_that_changes_the_privileges_is_not_called_an_end(sandbox):
    other = Path(shutil.copy("/bin/sleep", sandbox.dir))
    os.chown(other, 0, NOBODY)
    other.chmod(0o2755)
    with start(sandbox, build("split"), -BRIEF, "exec", other) as target, \
            Profiling(sandbox, target.pid) as profiling:
        send(sandbox, target.pid)
        profile = profiling.result()
    assert profile["samples"] and not profile["ended"] and "its privileges" in profiling.said


def test_a_signal_ends_it_with_what_was_gathered(sandbox):
    with start(sandbox, build("split"), LASTING) as target, \
            Profiling(sandbox, target.pid, "-d", 3600) as profiling:
        def ticks():
            return read_stat(sandbox.proc / str(target.pid))[14]
        enough = ticks() + 100
        wait_until(lambda: ticks() > enough, "a second of its time")
        send(sandbox, int(profiling.proc.name), signal.SIGINT)
        assert share(stacks(profiling.result()), *PATH, "seventy") > 40


def test_samples_that_find_no_room_are_counted(sandbox):
    """The target ends while drilltop is stopped, so no later record tells of them."""
    with start(sandbox, "taskset", "-c", 0, build("split"), -1200) as target, \
            Profiling(sandbox, target.pid) as profiling:
        send(sandbox, int(profiling.proc.name), signal.SIGSTOP)
        send(sandbox, target.pid)
        wait_until(lambda: not read_stat(sandbox.proc / str(target.pid)), "it to end")
        profiling.resume()
        profile = profiling.result()
    assert profile["samples"] > 100 and profile["lost"] > 100
    assert profile["samples"] + profile["lost"] == pytest.approx(1.2 * profile["hertz"], rel=0.2)
    assert f"{profile['lost']} more samples were lost" in profiling.said


def test_a_process_whose_memory_is_locked_does_not_hold_up_the_others(sandbox, monkeypatch):
    monkeypatch.setenv("HOLDER_SPINS", "1")
    with LockHolder(sandbox) as holder, start(sandbox, build("split"), LASTING):
        holder.hold()
        counts = stacks(json.loads(sandbox.run_drilltop(
            "profile", "-n", 2, "--format", "json", wrapper=NO_LEAK_CHECK).stdout))
        assert holder.is_held()
        holder.release()
    assert share(counts, *PATH, "seventy") > 0 and share(counts, "lock_holder") > 0


def test_why_names_the_hottest_function_of_a_culprit(sandbox):
    with start(sandbox, build("split"), LASTING) as target:
        # Whatever else runs here, it is a suspect: it fills a CPU, or shares a full one.
        def evidence():
            answer = sandbox.run_drilltop("why", "--format", "json", "-n", 4, "-d", 0.5,
                                          "--threshold", "cpu-runaway=5,cpu-runaway.for=1s").stdout
            return [each for each in json.loads(answer)["finding"]
                    if each["subject"] == f"task.{target.pid}" and "CPU time" in each["summary"]]
        [finding] = wait_until(evidence, "the finding")
    cited = {each["name"]: each["value"] for each in finding["evidence"]}
    percent = cited[f"task.{target.pid}.hottest.pct"]
    assert cited[f"task.{target.pid}.hottest"] == "seventy" and 45 < percent < 95
    assert f"; split spends {percent}% of its CPU time in seventy" in finding["summary"]


def test_why_names_the_hottest_function_of_what_saturates_a_cpu(sandbox):
    def findings():
        answer = sandbox.run_drilltop("why", "--format", "json", "-n", 2, "-d", 1.5,
                                      "--threshold", "all=off,cpu-saturated=1").stdout
        return [each for each in json.loads(answer)["finding"] if "CPU time" in each["summary"]]

    with contextlib.ExitStack() as stack:
        crowd = [stack.enter_context(start(sandbox, "taskset", "-c", 0, build("split"), LASTING))
                 for _ in range(4)]
        [finding] = wait_until(findings, "the finding")
    assert finding["culprit"] in [f"task.{each.pid}" for each in crowd]
    cited = {each["name"]: each["value"] for each in finding["evidence"]}
    function, percent = (cited[f"{finding['culprit']}.{name}"]
                         for name in ("hottest", "hottest.pct"))
    # Each has a few dozen samples, among which the lesser function can be ahead.
    assert function in ("seventy", "thirty") and percent > 35
    assert f"; split spends {percent}% of its CPU time in {function}" in finding["summary"]


def test_the_hottest_function_is_a_field(sandbox):
    with start(sandbox, build("split"), LASTING) as target:
        name = f"task.{target.pid}.hottest"
        assert sandbox.run_drilltop("get", name).stdout == b"seventy\n"
        rows = sandbox.tasks("pid,hottest,hottest.pct", uid=NOBODY)
        assert rows[target.pid] == {"pid": target.pid, "hottest": None, "hottest.pct": None}


def test_nothing_is_sampled_unless_it_is_asked_for(sandbox):
    with start(sandbox, build("split"), LASTING):
        monitor = sandbox.monitor("-T", "task", "-f", "all", "-T", "system", "-f", "all")
        monitor.next()
        assert not perf_events(monitor.proc) and "libdw" not in (monitor.proc / "maps").read_text()
        assert perf_events(sandbox.monitor("-T", "call").proc)
