"""drilltop profile, on programs whose split is known: its shares, and what it may see."""

import collections
import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from cgroups import cgroups_fixture  # noqa: F401
from profiles import (BRIEF, EXACT, LASTING, PATH, Profiling, assert_split, build,
                      need_profiles_without_privilege, paranoia, perf_events, profile_of, send,
                      share, stacks, start)
from program import ROOT
from sandbox import NOBODY, read_stat, sandbox_fixture, wait_until  # noqa: F401
from sshd import HOST, far_fixture  # noqa: F401
from stalls import NO_LEAK_CHECK, LockHolder


def perf_stacks(sandbox, data):
    script = sandbox.run("perf", "script", "-i", data, "-F", "ip,sym", "--no-inline")
    return collections.Counter(tuple(reversed(re.findall(r"(?m)^\s*\w+ (.*)$", sample)))
                               for sample in script.strip().split("\n\n"))


def test_a_known_split_comes_out_and_agrees_with_perf(sandbox):
    data = sandbox.dir / "perf.data"
    with start(sandbox, "perf", "record", "-q", "-N", "-B", "--no-bpf-event", "-e", "cpu-clock",
               "-F", 1999, "--call-graph", "dwarf,4096", "-o", data, build("split"), -3500) as perf:
        pid = int(perf.first_line)
        with Profiling(sandbox, pid) as profiling:
            send(sandbox, pid)
            profile = profiling.result()
        wait_until(lambda: not read_stat(sandbox.proc / str(perf.pid)), "perf to end")
    ours, theirs = stacks(profile), perf_stacks(sandbox, data)
    assert_split(ours)
    for leaf in ("seventy", "thirty"):
        assert share(ours, *PATH, leaf) == pytest.approx(share(theirs, *PATH, leaf), abs=5)
    assert share(ours, "split", "_start") > 98
    assert (profile["pid"], profile["ended"], profile["kernel"]) == (pid, True, True)
    assert profile["samples"] + profile["lost"] == pytest.approx(3.5 * profile["hertz"], rel=0.2)
    hottest = profile["functions"][0]
    assert (hottest["function"], hottest["file"]) == ("seventy", str(build("split")))
    assert hottest["own.pct"] == pytest.approx(100 * hottest["own"] / profile["samples"], abs=0.01)


def test_a_library_that_is_loaded_meanwhile_without_privilege(sandbox):
    need_profiles_without_privilege()
    library = build("libsplit.so", "-DLIBRARY", "-shared", "-fPIC")
    profile = profile_of(sandbox, build("split"), EXACT, "library", library, uid=NOBODY)
    assert_split(stacks(profile), ("in_library", *PATH, "seventy"), ("in_library", *PATH, "thirty"))
    assert profile["functions"][0]["file"] == str(library)
    assert profile["kernel"] == (paranoia() < 2)


def test_threads_count_even_if_they_start_later(sandbox):
    assert_split(stacks(profile_of(sandbox, build("split"), EXACT, "threads")),
                 ("in_threads", *PATH, "seventy"), ("second_thread", *PATH, "thirty"))


def test_threads_that_are_shorter_than_a_period_count_or_are_said_not_to(sandbox):
    need_profiles_without_privilege()
    profile = profile_of(sandbox, build("split"), 1200, "brief")
    counts = stacks(profile)
    assert share(counts, "brief_thread", *PATH, "seventy") > share(counts, "thirty") > 10
    assert profile["cut"] == 0
    assert profile_of(sandbox, build("split"), BRIEF, "brief", uid=NOBODY)["cut"] > 20


def test_a_program_in_a_container_is_named_from_its_own_files(sandbox):
    """Outside, its path leads to another program."""
    place = sandbox.dir / "bin"
    place.mkdir()
    shutil.copy(build("decoy", "-Dseventy=decoy"), place / "split")
    with start(sandbox, "unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec",
               f'mount -t tmpfs tmpfs {place}; cp {build("split")} {place}; '
               f"exec {place}/split -{EXACT}") as runtime:
        assert runtime.first_line == b"1\n"
        pid = int((sandbox.proc / f"{runtime.pid}/task/{runtime.pid}/children").read_text())
        with Profiling(sandbox, pid) as profiling:
            send(sandbox, pid)
            assert_split(stacks(profiling.result()))


def test_node_in_a_container_is_named_from_its_map(sandbox):
    script = shutil.copy(ROOT / "tests/programs/split.js", sandbox.dir)
    with start(sandbox, "unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec",
               f"exec <{script}; mount -t tmpfs tmpfs /tmp; cd /tmp; cat >split.js; "
               "exec node --perf-basic-prof --no-turbo-inlining split.js 3000") as runtime:
        pid = int((sandbox.proc / f"{runtime.pid}/task/{runtime.pid}/children").read_text())
        with Profiling(sandbox, pid) as profiling:
            send(sandbox, pid, signal.SIGUSR2)
            profile = profiling.result()
    counts = collections.Counter()
    for stack, count in stacks(profile).items():
        names = tuple(re.sub(r"^\w+:[*~^+]?(\w+) .*split\.js.*", r"\1", frame) for frame in stack)
        counts[names] += count * ("node::Start" in names)
    assert_split(counts, ("seventy",), ("thirty",))
    assert profile["functions"][0]["code"] == "jit"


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
