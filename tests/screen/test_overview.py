"""The overview on 0: its figures, its plots, its findings, and the ways out of it."""

from pathlib import Path

import pytest

from incidents import listed, throttling, usual_thresholds_fixture, working  # noqa: F401
from program import DRILLTOP
from recorder import recorded
from screens import footer, on_office, on_trees, running, selected, sorted_by
from trees import FIRST_UPTIME, GIB, diskstats, machine, meminfo, netdev, process, stat, uptime

LARGE = (200, 55)
LEVELS = " ▁▂▃▄▅▆▇█"
UTC = {"TZ": "UTC"}


def overview(term):
    term.keys("0")
    return term.see(r"(?s)\[0 Overview\].*╰")


def band(screen, title):
    """The rows from a band's title to the next rule."""
    first = screen.find(rf"^[╭├] {title} ")[1]
    return range(first + 1, next(row for row in range(first + 1, len(screen.lines))
                                 if screen.lines[row][0] in "├╰"))


def plot_end(screen):
    return screen.find("┴")[0]


def heights(screen, title, count):
    """The newest columns of a plot, each as a share of its height."""
    end = plot_end(screen)
    rows = [row for row in band(screen, title) if screen.cells[row][end].text == "│"]

    def eighths(cell):
        return 8 if cell.bg is not None else max(LEVELS.find(cell.text), 0)

    return [sum(eighths(screen.cells[row][x]) for row in rows) / (8 * len(rows))
            for x in range(end - count, end)]


def marked(screen):
    """The ages of the columns that have a finding under them."""
    cells, end = screen.cells[screen.find("^╰")[1] + 1], plot_end(screen)
    return [end - 1 - x for x in range(end) if cells[x].text in "▲━"]


def test_use_waiting_errors_and_consumers(tmp_path):
    def sample(n):
        return machine(n) | {"proc/vmstat": f"pgmajfault {7 * n}\noom_kill 2\n",
                             "sys/class/block/sda/device/ioerr_cnt": f"{14 + 3 * n:#x}\n"}

    with on_trees(tmp_path, [sample(0), sample(1)], size=LARGE) as term:
        screen = overview(term)
        for title, figures in {
            "CPU": [r"Use +kernel +6\.0%", r"busiest +67\.0% CPU 0", r"Waiting +stalled +9\.0%",
                    r"stolen +3\.0%", r"Errors +throttled +- ", r"nginx 812 +125\.0% ■"],
            "Memory": [r"available +5\.7G", r"major faults +7\.0/s", r"OOM kills +2 ",
                       r"nginx 812 +195M", r"init 1 +400K"],
            "Disks": [r"busiest +25\.0% sda", r"a read takes +5\.0ms sda", r"failed +3\.0/s sda",
                      r"nginx 812 +128K/s"],
            "Network": [r"busiest +20\.0% eth0", r"dropped +0/s", r"eth0 +23\.8M/s"],
        }.items():
            for figure in figures:
                assert screen.find(figure)[1] in band(screen, title), (figure, screen)


def test_what_is_missing_is_not_shown_as_zero(tmp_path):
    with on_trees(tmp_path, [{}, {}], size=LARGE) as term:
        screen = overview(term)
        for pattern in "used - of -", "read - ", "OOM kills +- ", "failed +- ", "dropped +- ":
            assert screen.search(pattern), screen
        assert "none" not in screen and "programs" not in screen


def test_what_memory_is_made_of(tmp_path):
    gib = GIB // 1024
    parts = meminfo(MemTotal=64 * gib, MemFree=8 * gib, MemAvailable=30 * gib, Buffers=gib,
                    Cached=23 * gib, AnonPages=16 * gib, Shmem=4 * gib, Slab=3 * gib,
                    PageTables=gib, Hugetlb=10 * gib)
    with on_trees(tmp_path, [parts, parts], "--no-color", size=(132, 40)) as term:
        screen = overview(term)
        assert ("■ programs 16.0G  s shared 4.0G  h huge pages 10.0G  k kernel 4.0G  o other 2.0G  "
                "░ cache 20.0G  · free 8.0G") in screen
        assert "".join(letter * 2 * size for letter, size in
                       zip("■shko░·", (16, 4, 10, 4, 2, 20, 8))) in screen


def test_parts_that_exceed_the_whole_are_not_drawn(tmp_path):
    parts = meminfo(MemTotal=1000, MemFree=900, MemAvailable=900, AnonPages=800)
    with on_trees(tmp_path, [parts, parts]) as term:
        assert "programs" not in overview(term)


def test_the_plots_share_their_columns_and_rewind(tmp_path):
    cpu, sectors = [0, 25, 125, 175, 175], [0, 0, 0, 2048, 3072]
    samples = [stat({0: dict(user=cpu[n], idle=100 * n - cpu[n])})
               | diskstats({"sda": dict(read_sectors=sectors[n])}) for n in range(5)]
    with on_trees(tmp_path, samples, size=LARGE, env=UTC) as term:
        screen = overview(term)
        assert heights(screen, "CPU", 5) == pytest.approx([0, .25, 1, .5, 0], abs=.02)
        assert heights(screen, "Disks", 5) == pytest.approx([0, 0, 0, 1, .5], abs=.02)
        assert "00:16:44╵┴" in screen
        term.keys("[", "[")
        screen = term.see("00:16:42╵┴")
        assert heights(screen, "CPU", 3) == pytest.approx([0, .25, 1], abs=.02)
        assert "busy 100.0%" in screen
        term.keys("Z", "-")
        screen = term.see("(?s)00:16:44╵┴.* the highest of 2 samples")
        assert heights(screen, "CPU", 3) == pytest.approx([0, 1, .5], abs=.02)


@pytest.mark.parametrize("count, size", [(2, (80, 24)), (64, (80, 24)), (512, (80, 24)),
                                         (64, LARGE), (512, LARGE)])
def test_each_core_has_a_bar(tmp_path, count, size):
    samples = [stat({cpu: {"user" if cpu % 2 else "idle": 100 * n} for cpu in range(count)})
               for n in (1, 2)]
    with on_trees(tmp_path, samples, size=size) as term:
        screen = overview(term)
        cores = "".join(screen.lines[screen.find("Cores")[1]:band(screen, "CPU").stop])
        # As gauges, as bars, or two bars to a cell.
        assert sum(map(cores.count, ["100%", "▇", "⣸"])) == count // 2
        assert sum(map(cores.count, [" 0%", "▁", "⣸"])) == count // 2


def test_a_finding_stays_under_its_columns_after_it_has_left_the_list(tmp_path):
    with on_trees(tmp_path, throttling([0] * 3 + [94] * 6 + [0] * 40), size=LARGE) as term:
        screen = overview(term)
        assert "w: why" not in screen and screen.search("cpu-throttled ▲━+ +1 finding$")
        assert marked(screen) == list(range(45, 39, -1))
        term.keys("-")
        assert term.see("highest of 2 samples").find("1 finding") == screen.find("1 finding")
        term.keys("End", "Enter")
        term.see(r"\[Findings\]")


def test_a_finding_that_was_withdrawn_leaves_no_mark(tmp_path):
    # The first is listed at once, since it is there from the start, and stops before `hold`.
    samples = throttling([94] + [0] * 9 + [94] * 6 + [0] * 3)
    assert listed(tmp_path, samples[:2])[-1]
    with on_trees(tmp_path, samples, size=LARGE) as term:
        screen = overview(term)
        assert screen.search(" 1 finding$") and marked(screen) == list(range(8, 2, -1))


def test_a_spike_that_a_later_one_has_replaced_leaves_no_mark(tmp_path):
    samples = working(gzip=[0, 0, 90, 90, *[0] * 8, 90, 90, 0, 0, 0])
    assert listed(tmp_path, samples[:8])[-1]
    with on_trees(tmp_path, samples, size=LARGE) as term:
        screen = overview(term)
        assert screen.search(" 1 finding$") and marked(screen) == [4, 3]


def test_a_name_that_has_no_room_on_the_axis_follows_the_count(tmp_path):
    with on_trees(tmp_path, throttling([0] * 20 + [94] * 9 + [0] * 10)) as term:
        assert overview(term).search("^ +▲━+ +1 finding cpu-throttled$")


def test_a_gap_in_a_recording_does_not_move_a_finding(tmp_path):
    samples = [files | uptime(FIRST_UPTIME + n + 600 * (n > 12))
               for n, files in enumerate(throttling([0] * 3 + [94] * 6 + [0] * 9))]
    with running([DRILLTOP, "-r", recorded(tmp_path, samples)], "REPLAY", size=LARGE) as term:
        term.keys("}", "}")
        overview(term)
        term.expect(marked, list(range(14, 8, -1)))


@pytest.mark.parametrize("keys, tab, order, row", [
    ([], "1 CPU", None, None), (["Down"], "Memory", None, None),
    (["Down", "Down"], "6 Disks", None, "sda"), (["End"], "5 Net", None, "eth0"),
    (["Right", "Down"], "2 Tasks", "CPU%▼", "30"),
    (["Right", "Down", "Down", "Down", "Down"], "2 Tasks", "CPU%▼", "5000")], ids=str)
def test_enter_leads_to_the_pane(tmp_path, keys, tab, order, row):
    with on_office(tmp_path) as term:
        overview(term)
        term.keys(*keys, "Enter")
        screen = term.see(rf"\[{tab}\]")
        assert order in (None, sorted_by(screen)) and row in (None, selected(screen))


def test_a_double_click_opens_a_consumer(tmp_path):
    with on_office(tmp_path) as term:
        term.click(*overview(term).find("tar 5000"), count=2)
        term.expect(selected, "5000")


def test_the_selection_keeps_to_its_process(tmp_path):
    with on_trees(tmp_path, working(first=[10, 40], second=[30, 20])) as term:
        overview(term)
        term.keys("Right", "[", "Enter")
        term.expect(selected, "100")


def test_names_stay_text(tmp_path):
    samples = [process(7, "\033[2Jevil", utime=50 * n) | netdev({}) for n in (1, 2)]
    with on_trees(tmp_path, samples, size=LARGE) as term:
        assert overview(term).search(r"\[2Jevil 7 +50\.0%")


def test_it_can_be_saved_as_the_first_pane(tmp_path):
    path = Path(tmp_path, "config.ini")
    path.write_text("")
    with on_office(tmp_path, "--config", path) as term:
        overview(term)
        term.keys("W")
        term.see(lambda screen: footer(screen).endswith("config.ini"))
    assert "pane = overview" in path.read_text()
    with on_office(tmp_path, "--config", path) as term:
        term.see(r"\[0 Overview\]")
