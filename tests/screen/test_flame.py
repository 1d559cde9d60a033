"""The key p: a flame graph."""

import re

from cgroups import cgroups_fixture  # noqa: F401
from profiles import LASTING, build, need_profiles_without_privilege, perf_events, start
from sandbox import NOBODY, sandbox_fixture, wait_until  # noqa: F401
from screens import on_office, on_sandbox

TALL = (100, 50)
BOTH = r"^▏seventy +▏thirty"


def chosen(screen):
    """The function that the line under the graph is about."""
    match = screen.search(r"^ [\d.]+%, own [\d.]+%  (\S+)")
    return match and match[1]


def samples(screen):
    return int((screen.search(r"^ (\d+) samples? in") or (0, 0))[1])


def test_moving_zooming_and_searching(sandbox):
    with start(sandbox, build("split"), LASTING) as target, \
            on_sandbox(sandbox, "-p", target.pid, size=TALL) as term:
        term.keys("p")
        term.see(lambda screen: samples(screen) > 400 and screen.search(BOTH))
        term.keys("Z")
        screen = term.see("(?i)paused")
        assert f"Profile of {target.pid} split" in screen and chosen(screen) == "seventy"
        total = float(screen.search(r"^ +[\d.]+ +([\d.]+)  split +seventy$")[1])
        assert abs(screen.find("▏thirty")[0] - total * TALL[0] / 100) <= 3

        for key, function in (("Right", "thirty"), ("Up", "inner"), ("Down", "seventy")):
            term.keys(key)
            term.expect(chosen, function)
        term.click(*screen.find("thirty"), count=2)
        screen = term.see(r"zoomed in")
        assert screen.search(r"^▏inner *\n▏thirty *$") and "▏seventy" not in screen

        term.enter("/", "SEVEN")
        screen = term.see(BOTH)
        assert chosen(screen) == "seventy" and f"{total:.1f}% under 'SEVEN'" in screen
        term.keys("f", "Down", "Enter")
        term.expect(chosen, "thirty")
        term.keys("p")
        assert term.see("Cannot profile: this is the past").search(BOTH)
        term.enter("/", "nowhere")
        term.see("Nothing has 'nowhere'")

        term.keys("Z", "Escape", "Escape")
        term.see_no("Profile of")
        wait_until(lambda: not perf_events(sandbox.drilltops()[0]), "the profile to stop")


def test_a_small_screen_starts_at_the_hottest_call_and_says_what_is_above(sandbox):
    with start(sandbox, build("split"), LASTING) as target, \
            on_sandbox(sandbox, "-p", target.pid, size=(80, 24)) as term:
        term.keys("p")
        term.see(lambda screen: samples(screen) > 200 and screen.search(BOTH)
                 and screen.search(r"^▏split *\n ⋮ \d+ levels; Up shows them"))
        term.keys(*["Up"] * 10)
        term.see(r"^▏split *\n▏_start")
        target.end()
        before = samples(term.see("It has ended"))
        assert before > 200
        term.keys("p")
        assert samples(term.see("Cannot profile: it has exited")) == before


def test_a_thread_and_then_the_machine(sandbox):
    with start(sandbox, build("split"), LASTING, "threads") as target, \
            on_sandbox(sandbox, "-H", "-p", target.pid, size=TALL) as term:
        term.see(f"^ *{target.pid + 1} ")
        term.select(target.pid + 1)
        term.keys("p")
        screen = term.see(lambda screen: samples(screen) > 50 and "▏thirty" in screen)
        assert "seventy" not in screen
        term.keys("A")
        term.see(lambda screen: "Profile of the machine" in screen
                 and re.search("split +seventy", screen.text))


def test_a_cgroup(cgroups):
    cgroups.create("hot")
    with start(cgroups.sandbox, *cgroups.wrapper("hot"), build("split"), LASTING), \
            on_sandbox(cgroups.sandbox, "-T", "cgroup", "-F", f'path == "{cgroups.path("hot")}"',
                       size=TALL) as term:
        term.keys("End", "p")
        assert term.see(BOTH).search(r"Profile of \S*hot")


def test_what_a_user_lacks_is_said(sandbox):
    need_profiles_without_privilege()
    with start(sandbox, build("split"), LASTING, uid=NOBODY) as target, \
            on_sandbox(sandbox, "-p", target.pid, uid=NOBODY, size=TALL) as term:
        term.keys("p")
        assert "Time in the kernel is left out" in term.see(BOTH)
        term.keys("A")
        term.see("Cannot profile: profiling more than one process needs root")


def test_trees_cannot_be_profiled(tmp_path):
    with on_office(tmp_path) as term:
        term.keys("p")
        term.see("Cannot profile: this is a recording")
