"""The worst finding in the header, the list under w, and the way from a finding to its row."""

import re

import pytest

from cgtrees import V2
from incidents import disk, throttling, usual_thresholds_fixture, working  # noqa: F401
from nic_trees import counted
from program import DRILLTOP, reports, run
from screens import cell, footer, headings, on_trees, running, selected
from trees import FIRST_UPTIME, MIB, netdev, series, stat, thread, uptime
from troubles import load_average, standing
from uring_trees import fdinfo, holder

THROTTLED = r"(?m)^ ! checkout is throttled in 94% of periods \(limit 0\.5 CPU\) +w: "
UTC = {"TZ": "UTC"}


def trouble(seconds=8):
    """gzip spikes in the third interval, and checkout is throttled from the fifth."""
    uses = working(steady=[30] * seconds, gzip=[0, 0, 90, *[None] * (seconds - 3)])
    return [one | other for one, other in zip(throttling([0] * 4 + [94] * (seconds - 4)), uses)]


def test_the_header_has_the_worst_and_w_has_all(tmp_path):
    with on_trees(tmp_path, trouble(), env=UTC) as term:
        term.see(THROTTLED + "1 more$")
        term.keys("w")
        term.see(r"critical  cpu-throttled  container\.checkout +since 00:16:44")
        term.see(r"notice  cpu-spike  task\.101 +from 00:16:42 to 00:16:43")
        term.see(r"gzip \(101\) spiked to 90% CPU for 1\.0 s")
        term.keys("Enter")
        term.expect(selected, "checkout")
        assert "PAUSED" not in term.see(r"\[4 Containers\]")


@pytest.mark.parametrize("args, keys", [
    ([], ["w", "Down", "Enter"]), (["-H"], ["w", "End", "Enter"]),
    (["-F", "steady"], ["w", "Down", "Enter"]), (["-T", "finding"], ["End", "Enter"])], ids=str)
def test_enter_goes_to_that_row_at_that_time(tmp_path, args, keys):
    with on_trees(tmp_path, trouble(), *args, env=UTC) as term:
        term.keys(*keys)
        term.expect(selected, "101")
        term.expect(cell(101, "CPU%"), "90.0")
        assert "!" not in term.see("00:16:43  PAUSED") and "PID" in headings(term.screen())
        term.keys("Z")
        term.see(THROTTLED)


@pytest.mark.parametrize("make, tab, row", [
    (lambda n: counted([0, 5000 * n]) | netdev({"eth0": {}}), "5 Net", "eth0/rx1"),
    (lambda n: holder(fdinfo("7.3-overflow")), "7 io_uring", "335915"),
    (disk(32), "6 Disks", "sda")], ids=["queue", "ring", "disk"])
def test_enter_opens_the_pane_that_has_the_row(tmp_path, make, tab, row):
    with on_trees(tmp_path, [make(1), make(2)]) as term:
        term.keys("w", "Enter")
        term.expect(selected, row)
        term.see(rf"\[{tab}\]")


def test_a_long_sentence_takes_two_lines_if_there_is_room(tmp_path):
    with on_trees(tmp_path, [disk(32)(n) for n in (1, 2)]) as term:
        term.see(r"! sda is saturated: .* writes 7\.0M/s\n +w: why\n")
        term.resize(70, 24)
        term.see(r"! sda is saturated: [^:\n]*\n   .*7\.0M/s +w: why\n")
        term.resize(80, 19)
        term.see(r"! sda is saturated: .* writes… +w: why\n.*Tasks")


def test_the_tab_of_their_table_is_no_count(tmp_path):
    with on_trees(tmp_path, throttling([94]), "-T", "finding") as term:
        term.see(r"^ 0 Overview \[Findings\] ")


def test_a_time_that_is_not_kept(tmp_path):
    with on_trees(tmp_path, trouble()[:5], "--history", 0) as term:
        term.see(r"! \d\d:\d\d:43 gzip \(101\) spiked")
        term.keys("w", "Enter")
        term.see(lambda screen: "no longer kept" in footer(screen))


def test_with_nothing_wrong_there_is_no_line(tmp_path):
    with on_trees(tmp_path, throttling([0, 0])) as term:
        assert "[2 Tasks]" in term.screen().lines[4]
        term.keys("w")
        term.see("No findings in what was checked")
        term.keys("Enter")
        term.see_no("No findings")


def test_with_nothing_wrong_w_says_what_was_not_seen(tmp_path):
    with on_trees(tmp_path, throttling([0, 0]), "--threshold", "cpu-spike=off") as term:
        term.keys("w")
        screen = term.see("Space what was not seen")
        assert re.search(r"(?s)Checked \(the last 2 s\): .*cpu-throttled.*Not seen", screen.text)
        term.keys("Space")
        screen = term.see(r"Not seen: cpu-spike \(switched off\)\.")
        assert "No rule for: " in screen and "Checked" not in screen
        for size in ((3, 3), (30, 8), (80, 24)):
            term.resize(*size)
        term.see("switched off")
        term.keys("Space")
        term.see("No findings in what was checked")


def test_a_rewind_shows_what_was_shown_then(tmp_path):
    """The ring's first segment ends after 300 frames, and the finding began long before that."""
    samples = throttling([0, *[94] * 307, *[0] * 20])
    for files in samples:
        for path in [path for path in files if not re.search(r"cpu\.|mountinfo|procs|json", path)]:
            del files[path]
    with on_trees(tmp_path, samples, env=UTC) as term:
        assert "!" not in term.screen()
        term.keys(*"[" * 25, "w")
        term.see("00:21:43  PAUSED")
        term.see(r"cpu-throttled .* since 00:16:41")
        term.keys("Escape", *"]" * 9)
        term.see(r"! 00:21:48 checkout was throttled")
        term.keys("S")
        term.keys("C-u")
        term.type(f"{tmp_path}/saved\r")
        term.see("Saved")
    # With no earlier reading to go on from, a jump has to look back.
    with running([DRILLTOP, "-r", tmp_path / "saved"], "REPLAY", env=UTC) as term:
        term.enter("J", "00:21:52")
        term.see(r"! 00:21:48 checkout was throttled")
        term.enter("J", "00:17:00")
        term.see(THROTTLED)


def test_in_a_replay(tmp_path):
    run("record", *series(tmp_path, *trouble()), tmp_path / "file")
    with running([DRILLTOP, "-r", tmp_path / "file"], "REPLAY", env=UTC) as term:
        assert "!" not in term.screen()
        term.keys("}")
        term.see(THROTTLED + "1 more$")
        term.click(10, term.screen().find("! checkout")[1])
        term.click(*term.see("gzip").find("gzip"))
        term.expect(selected, "101")
        term.see("00:16:43  REPLAY")


def test_a_replay_lists_and_marks_all_that_went_wrong(tmp_path):
    samples = throttling([0] * 5 + [94] * 4 + [0] * 6 + [50] * 3)
    for n, files in enumerate(samples[12:], 12):
        files |= uptime(FIRST_UPTIME + n + 15)
    run("record", *series(tmp_path, *samples), tmp_path / "file")
    with running([DRILLTOP, "-r", tmp_path / "file"], "REPLAY", env=UTC) as term:
        term.see("●─+▲■+─+·+─+▲■+ 00:17:13")
        term.keys("w")
        term.see(r"warning  cpu-throttled .* since 00:17:10")
        term.see(r"critical  cpu-throttled .* from 00:16:45 to 00:16:49")
        term.see("Holes with no samples: 16 s from 2026-01-01 00:16:51")
        term.keys("Down", "Enter")
        term.expect(selected, "checkout")
        term.see("00:16:46  REPLAY")
        term.keys("w", "Enter")
        term.see("00:17:13  REPLAY")


def test_many_at_any_size(tmp_path):
    def sample(kills):
        return V2.host() | {path: text for n in range(30) for path, text in V2.cgroup(
            f"/{'long-' * 12}{n:02}", kills=kills, limit=MIB).items()}

    with on_trees(tmp_path, [sample(0), sample(1)]) as term:
        term.see("w: 29 more")
        term.keys("w", "End")
        term.see(r"Findings \(30/30\)")
        term.see(r"long-29 was killed")
        for size in (1, 1), (7, 5), (30, 12), (200, 50):
            term.resize(*size)
            term.keys("Up")
        term.see(r"Findings \(26/30\)")


def test_saving_keeps_the_thresholds(tmp_path):
    (tmp_path / "ini").write_text(text := "[thresholds]\ncpu-throttled = 95 ; ours are tight\n")
    with on_trees(tmp_path, throttling([94]), "--config", tmp_path / "ini") as term:
        assert "!" not in term.screen()
        term.keys("W")
        term.see("Saved")
    assert (tmp_path / "ini").read_text().startswith(text)


def test_v_opens_a_findings_page_and_enter_goes_on_to_its_row(tmp_path):
    with on_trees(tmp_path, throttling([94] * 4), "-T", "finding") as term:
        term.keys("v")
        term.see(r"Findings › cpu-throttled/.*\n checkout is throttled in 94%")
        term.see(r"Severity +critical.*\n Concerns +container\.checkout")
        term.keys("Enter")
        term.expect(selected, "checkout")


@pytest.mark.parametrize("threads, counted, found_at", [(65, 1, 2), (5000, 1, 12), (5000, 0, None)])
def test_a_long_search_does_not_rest_on_the_load_at_the_start(tmp_path, threads, counted, found_at):
    """The thread is blocked in each case, so that a search shows."""
    def at(seconds):
        return (standing(50, "S", threads=threads) | uptime(FIRST_UPTIME + seconds)
                | thread(50, 51, state="D", status={"State": "D (-)"}) | stat(blocked=0)
                | {"proc/loadavg": f"{load_average(1, counted, seconds):.2f} 0.50 0.00 1/99 99\n"})

    times = range(0, 24, 2)
    with on_trees(tmp_path, map(at, times)) as term:
        term.enter("S", f"\x15{tmp_path}/past.dtr")
        term.see("Saved")
    seen = reports("-r", tmp_path / "past.dtr", "-T", "stuck")
    found = [seconds for seconds, report in zip(times[1:], seen) if report["stuck"]]
    assert found[:1] == ([found_at] if found_at else [])
