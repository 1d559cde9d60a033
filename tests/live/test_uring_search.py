"""The search for rings: when, where, and on which thread."""

import re
import time

import pytest

from sandbox import sandbox_fixture, wait_until  # noqa: F401
from screens import cell, keys, on_sandbox
from uring_users import inode_of, new_ring, spawn_user, traced

RINGS = ("-T", "ring", "-f", "submissions,stale", "-o", "submissions")


class Metronome:
    """A ring whose count on the screen tells that a further sample has been taken."""

    def __init__(self, sandbox):
        self.user, self.count = spawn_user(sandbox), 0
        self.inode = new_ring(self.user)

    def after_two_samples(self, term):
        for _ in range(2):
            self.user.do("nops", 1)
            self.count += 1
            screen = term.expect(cell(self.inode, "SUBMIT"), str(self.count))
        return screen


def large_user(sandbox, count):
    user = spawn_user(sandbox)
    user.do("open", count)
    return user


def test_new_rings_appear_in_two_samples_beside_large_processes(sandbox):
    large = [large_user(sandbox, 18_000) for _ in range(2)]
    small, metronome = spawn_user(sandbox), Metronome(sandbox)
    with on_sandbox(sandbox, "-d", 0.5, *RINGS) as term:
        metronome.after_two_samples(term)
        unmapped, mapped = inode_of(small, small.do("bare")), new_ring(large[0])
        assert {str(unmapped), str(mapped)} <= set(keys(metronome.after_two_samples(term)))
        term.expect(cell(mapped, "STALE"), "seeking")


@pytest.mark.parametrize("flags", [(), ("--no-bpf",)], ids=" ".join)
def test_the_search_of_a_large_process_goes_on_to_its_end(sandbox, flags):
    user = large_user(sandbox, 9000)
    first = inode_of(user, user.do("bare"))
    with on_sandbox(sandbox, *flags, *RINGS) as term:
        term.expect(cell(first, "SUBMIT"), "0")
        second = new_ring(user)
        user.do("nops", 77)
        term.expect(cell(second, "SUBMIT"), "77")
        term.see_no("yet to be searched")


def test_out_of_sight_a_large_process_is_searched_only_for_what_it_maps(sandbox):
    quiet, mapper = large_user(sandbox, 3000), large_user(sandbox, 600)
    bare, log = inode_of(quiet, quiet.do("bare")), sandbox.dir / "log"
    new_ring(mapper)

    def links_read():
        return log.read_text().count("readlinkat(") if log.exists() else 0

    with on_sandbox(sandbox, "-d", 0.1, "--readers=-fs", wrapper=traced("readlinkat", log)) as term:
        wait_until(lambda: links_read() > 600, "the search")
        time.sleep(1)
        assert links_read() < 1000
        term.keys("7")
        term.see(str(bare))


def test_a_ring_that_moves_no_probe_is_found_at_the_turn_of_its_process(sandbox):
    user = spawn_user(sandbox)
    user.do("close", user.do("bare"))  # so that the second takes no page fault
    spare = user.do("open", 1)
    monitor = sandbox.monitor("-T", "ring", delay=0.25)
    with monitor.paused():
        user.do("close", spare)
        inode = inode_of(user, user.do("bare"))
    seen = []
    while not monitor.last["ring"]:
        assert len(seen) * 0.25 < 31
        seen += monitor.catch_up()
    assert [row["inode"] for row in monitor.last["ring"]] == [inode]


@pytest.mark.parametrize("crowd", [0, 2100])
def test_an_idle_ring_is_found_and_one_out_of_sight_is_read_when_it_runs(sandbox, crowd):
    if crowd:
        sandbox.crowd(crowd)
    idle, user = spawn_user(sandbox), spawn_user(sandbox)
    for _ in range(80):
        top = new_ring(idle)
        idle.do("nops", 2)
    idle.do("nops", 1)
    inode = new_ring(user)
    with on_sandbox(sandbox, *RINGS) as term:
        assert str(inode) not in keys(term.expect(cell(top, "SUBMIT"), "3"))
        user.do("nops", 50)
        term.expect(cell(inode, "SUBMIT"), "50")


def test_a_process_that_did_not_run_is_not_searched_again(sandbox):
    idle, busy = spawn_user(sandbox, pid=700), spawn_user(sandbox, pid=800)
    new_ring(idle)
    busy.do("fidget")
    log = sandbox.dir / "log"
    sandbox.run_drilltop("-b", "-n", 8, "-d", 0.1, "-T", "ring", wrapper=traced("openat", log))
    text = log.read_text()
    assert text.count('"700/fd"') == text.count('/700/maps"') == 1 < text.count('"800/fd"')


def test_what_can_block_is_not_touched_by_the_thread_that_samples(sandbox):
    user = spawn_user(sandbox, pid=700)
    user.do("counters", 1)
    user.do("join", "w")
    log = sandbox.dir / "log"
    [report] = sandbox.reports("-n", 1, "-d", 0.05, "-T", "worker", wrapper=traced("%file", log))
    assert len(report["worker"]) == 1

    def threads(pattern):
        return set(re.findall(rf"(?m)^(\d+) +(?!readlink)\w+\(.*{pattern}", log.read_text()))

    [sampling] = threads('"700/fd"')
    for path in ('700/maps"', r'700/fd/\d+"'):
        assert threads(path) and sampling not in threads(path)
