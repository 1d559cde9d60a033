"""A known split of 70 to 30, as drilltop and perf record see it in one and the same run."""

import collections
import re
import shutil
import signal

import pytest

from profiles import (EXACT, PATH, Profiling, assert_split, build,
                      need_profiles_without_privilege, paranoia, send, share, stacks, start)
from program import ROOT
from sandbox import NOBODY, read_stat, sandbox_fixture, wait_until  # noqa: F401

CONTAINER = ("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
# perf runs beside the program, so that it has the same files. It writes through descriptor 3.
UNDER_PERF = """
perf record -q -N -B --no-bpf-event -e cpu-clock -F 1999 --call-graph dwarf,4096 -o perf.data "$@"
perf script -i perf.data -F ip,sym --no-inline >&3
"""


def innermost(sandbox, pid):
    children = (sandbox.proc / f"{pid}/task/{pid}/children").read_text()
    return innermost(sandbox, int(children)) if children else pid


def both_profiles(sandbox, *argv, container=None, uid=0, go=signal.SIGUSR1):
    """drilltop's JSON, and perf's stacks. `container` is a script that furnishes one."""
    output = sandbox.dir / "perf.txt"
    user = ("setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups") if uid else ()
    script = f"cd {sandbox.dir}; exec 3>{output}; {container or ':'}; {UNDER_PERF}"
    with start(sandbox, *(CONTAINER if container else ()), "sh", "-ec", script, "sh",
               *user, *argv) as shell:
        pid = innermost(sandbox, shell.pid)
        assert (int(shell.first_line) != pid) == bool(container)
        with Profiling(sandbox, pid, uid=uid) as profiling:
            send(sandbox, pid, go)
            profile = profiling.result()
        wait_until(lambda: not read_stat(sandbox.proc / str(shell.pid)), "perf to end")
    assert (profile["pid"], profile["ended"]) == (pid, True)
    return profile, collections.Counter(tuple(reversed(re.findall(r"(?m)^\s*\w+ (.*)$", sample)))
                                        for sample in output.read_text().strip().split("\n\n"))


def assert_agreed(ours, theirs, first=(*PATH, "seventy"), second=(*PATH, "thirty")):
    assert_split(ours, first, second)
    for frames in first, second:
        assert share(ours, *frames) == pytest.approx(share(theirs, *frames), abs=5), \
            theirs.most_common(5)


def test_a_plain_program(sandbox):
    profile, theirs = both_profiles(sandbox, build("split"), -EXACT)
    assert_agreed(stacks(profile), theirs)
    assert share(stacks(profile), "split", "_start") > 98 and profile["kernel"]
    assert profile["samples"] + profile["lost"] \
        == pytest.approx(EXACT / 1000 * profile["hertz"], rel=0.2)
    hottest = profile["functions"][0]
    assert (hottest["function"], hottest["file"]) == ("seventy", str(build("split")))
    assert hottest["own.pct"] == pytest.approx(100 * hottest["own"] / profile["samples"], abs=0.01)


def test_a_library_that_is_loaded_meanwhile_without_privilege(sandbox):
    need_profiles_without_privilege()
    library = build("libsplit.so", "-DLIBRARY", "-shared", "-fPIC")
    profile, theirs = both_profiles(sandbox, build("split"), -EXACT, "library", library, uid=NOBODY)
    assert_agreed(stacks(profile), theirs,
                  ("in_library", *PATH, "seventy"), ("in_library", *PATH, "thirty"))
    assert profile["functions"][0]["file"] == str(library)
    assert profile["kernel"] == (paranoia() < 2)


def test_threads_count_even_if_they_start_later(sandbox):
    profile, theirs = both_profiles(sandbox, build("split"), -EXACT, "threads")
    assert_agreed(stacks(profile), theirs,
                  ("in_threads", *PATH, "seventy"), ("second_thread", *PATH, "thirty"))


def test_a_program_in_a_container_is_named_from_its_own_files(sandbox):
    """Outside, its path leads to another program."""
    place = sandbox.dir / "bin"
    place.mkdir()
    shutil.copy(build("decoy", "-Dseventy=decoy"), place / "split")
    profile, theirs = both_profiles(
        sandbox, place / "split", -EXACT,
        container=f"mount -t tmpfs tmpfs {place}; cp {build('split')} {place}")
    assert_agreed(stacks(profile), theirs)


def by_script_name(counts, within):
    """The stacks with a frame that has this text, without what Node.js adds to the names."""
    named = collections.Counter()
    for stack, count in counts.items():
        names = tuple(re.sub(r"^\w+:[*~^+]?(\w+) .*split\.js.*", r"\1", frame) for frame in stack)
        named[names] += count * any(within in frame for frame in stack)
    return named


def test_node_in_a_container_is_named_from_its_map(sandbox):
    script = shutil.copy(ROOT / "tests/programs/split.js", sandbox.dir)
    profile, theirs = both_profiles(
        sandbox, "node", "--perf-basic-prof", "--no-turbo-inlining", "split.js", EXACT,
        container=f"exec <{script}; mount -t tmpfs tmpfs /tmp; cd /tmp; cat >split.js",
        go=signal.SIGUSR2)
    # perf sees the start-up too, and does not unwind through compiled scripts.
    assert_agreed(by_script_name(stacks(profile), "node::Start"),
                  by_script_name(theirs, "split.js"), ("seventy",), ("thirty",))
    assert profile["functions"][0]["code"] == "jit"
