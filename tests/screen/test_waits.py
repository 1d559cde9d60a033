"""Waits on the screen: a row's page, groups of threads, and a finding as it begins."""

import time

from sandbox import sandbox_fixture  # noqa: F401
from screens import column, on_sandbox
from waiters import stage


def groups(screen):
    """The count of each, by the first word of its wait."""
    return {words.removeprefix("a ").split()[0]: count
            for count, words in zip(column("COUNT")(screen), column("WAITS")(screen)) if words}


def test_groups_and_a_page(sandbox):
    tids = stage(sandbox, "contended", "flock-holder")
    with on_sandbox(sandbox, "-T", "thread") as term:
        term.enter("G", "waits")
        term.expect(lambda screen: [groups(screen).get(word) for word in ("mutex", "lock")],
                    ["3", "2"])
    # Sorted by CPU, the rows could change places while one is being selected.
    with on_sandbox(sandbox, "--sort", "pid") as term:
        term.select(tids["contended"])
        term.keys("Enter")
        term.see(r"mutex 0x\w+, held by")
        term.see("System call +clock_nanosleep")
        term.keys("Right")
        term.see(r"futex\w* <")
        term.enter("G", "waits")
        term.expect(groups, {"mutex": "3", "timer": "1"})


def test_a_deadlock_that_begins_while_it_is_watched(sandbox):
    with on_sandbox(sandbox, "--threshold", "all=off,lock-wait=2,deadlock=on") as term:
        tids = stage(sandbox, "hasty-parent", "pager")
        term.see(rf"deadlock: hasty-parent \({tids['hasty-parent']}\) waits for its child")
        term.keys("w")
        assert "paged" not in term.see("Checked")


def test_a_busy_process_is_looked_into_on_a_sign_or_when_the_findings_are_listed(sandbox):
    def deadlocked(screen):
        return {scene for scene in scenes if screen.search(rf"{scene} \({tids[scene]}\)")}

    scenes = {"slowing", "growing", "steady"}
    tids = stage(sandbox, *scenes)
    with on_sandbox(sandbox, "--threshold", "all=off,deadlock=on") as term:
        time.sleep(2)  # past the look at what was already under way
        (sandbox.dir / "jam").touch()
        (sandbox.dir / "grow").write_text("")
        term.see("w: 1 more")
        term.keys("w")
        term.wait_for(lambda screen: deadlocked(screen) == scenes, 15)
