"""The search for rings as the screen does it: within budgets, and only where something ran."""

import pytest

from sandbox import sandbox_fixture  # noqa: F401
from screens import cell, keys, on_sandbox
from uring_users import inode_of, new_ring, spawn_user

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


def large_user(sandbox):
    user = spawn_user(sandbox)
    user.do("open", 18_000)
    return user


def test_new_rings_appear_in_two_samples_beside_large_processes(sandbox):
    large = [large_user(sandbox) for _ in range(6)]
    small, swapper, metronome = spawn_user(sandbox), spawn_user(sandbox), Metronome(sandbox)
    spare = swapper.do("open", 1)
    with on_sandbox(sandbox, "-d", 0.5, *RINGS) as term:
        metronome.after_two_samples(term)
        large[4].do("close", 9000)
        swapper.do("close", spare)
        # The last leaves no sign but that its process ran.
        unmapped = [inode_of(user, user.do("bare")) for user in (small, large[5], swapper)]
        in_a_hole = new_ring(large[4])
        large[4].do("nops", 77)
        assert set(map(str, [*unmapped, in_a_hole])) <= set(keys(metronome.after_two_samples(term)))
        term.expect(cell(in_a_hole, "SUBMIT"), "77")


def test_a_large_process_that_keeps_running_shows_its_new_ring_without_bpf(sandbox):
    user, metronome = large_user(sandbox), Metronome(sandbox)
    user.do("fidget")
    with on_sandbox(sandbox, "-d", 0.5, "--no-bpf", *RINGS) as term:
        for _ in range(3):
            metronome.after_two_samples(term)
        inode = inode_of(user, user.do("bare"))
        assert str(inode) in keys(metronome.after_two_samples(term))


def test_the_first_search_of_a_large_process_goes_on_to_its_end(sandbox):
    user = large_user(sandbox)
    user.do("close", 16_000)
    inode = inode_of(user, user.do("bare"))
    user.do("fidget")
    with on_sandbox(sandbox, *RINGS) as term:
        term.expect(cell(inode, "SUBMIT"), "0")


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
    sandbox.run_drilltop("-b", "-n", 8, "-d", 0.1, "-T", "ring", wrapper=[
        "env", "ASAN_OPTIONS=detect_leaks=0", "strace", "-f", "-e", "openat", "-o", log])
    text = log.read_text()
    assert text.count('"700/fd"') == text.count('"700/maps"') == 1 < text.count('"800/fd"')
