"""Sparklines, and the graph with its histogram."""

import itertools

from screens import HINTS, cell, headings, on_trees, queue, selected
from trees import machine, process, uptime


def burning(pid, shares, seconds=None):
    """Samples in which a process uses these percentages of a CPU, for these times."""
    seconds = seconds or [1] * len(shares)
    ticks = itertools.accumulate((int(a * b) for a, b in zip(shares, seconds)), initial=0)
    return [process(pid, "burner", utime=used, rss=256 * (n + 1)) | uptime(now) for n, (used, now)
            in enumerate(zip(ticks, itertools.accumulate(seconds, initial=1000)))]


# A sparkline has seven heights, and these are the nearest whole percentages.
STEPS, STAIRS = [14, 29, 43, 57, 71, 86, 100], "▁▂▃▄▅▆▇"


def test_rows_share_a_scale(tmp_path):
    samples = [a | b for a, b in zip(burning(7, STEPS), burning(8, [14, 0, 14, 0, 0, 14, 29]))]
    with on_trees(tmp_path, samples, size=(160, 24)) as term:
        screen = term.expect(cell(7, "HISTORY"), STAIRS)
        assert screen.find("▁ ▁  ▁▂") == (screen.find(STAIRS)[0], 7)


def test_a_row_that_comes_into_sight_has_its_past(tmp_path):
    samples = [queue(30) | sample for sample in burning(99, STEPS)]
    with on_trees(tmp_path, samples, "-o", "-pid") as term:
        assert "burner" not in term.screen()
        term.keys("End")
        term.expect(cell(99, "HISTORY"), STAIRS)


def test_the_usual_sparkline_follows_the_sort_column(tmp_path):
    with on_trees(tmp_path, burning(7, STEPS[::-1]), size=(160, 24)) as term:
        term.expect(cell(7, "HISTORY"), STAIRS[::-1])
        term.keys("M")
        term.expect(cell(7, "HISTORY:RSS"), "▁▂▃▄▄▅▆▇")
        term.keys("T")
        term.see("HISTORY:TIME\\+/s")
        term.keys("N")
        term.expect(cell(7, "HISTORY"), STAIRS[::-1])


def test_a_sparkline_that_was_asked_for_stays_and_shows_a_fall(tmp_path):
    samples = [process(7, rss=pages) for pages in (4, 8, 6, 6, 10)]
    with on_trees(tmp_path, samples, "-f", "rss:delta:history,rss", "-o", "rss") as term:
        term.expect(headings, ["PID", "HISTORY:+RSS", "RSS▼"])
        term.expect(cell(7, "HISTORY:+RSS"), "▇▾ ▇")


def test_a_missing_value_is_a_gap(tmp_path):
    samples = burning(7, [100] * 4, [1, 0, 1, 1])
    with on_trees(tmp_path, samples) as term:
        term.expect(cell(7, "HISTORY"), "▇·▇▇")


def test_an_heir_has_no_past(tmp_path):
    samples = burning(7, [100] * 3) + [process(7, "heir", start=100350, utime=n) for n in (0, 100)]
    with on_trees(tmp_path, samples) as term:
        term.expect(cell(7, "HISTORY"), "▇")


def test_statistics_are_weighted_by_time(tmp_path):
    # In order: 10 for 30.5 s, 20 for 25.5 s, 50 for 38 s, 80 for 4 s, 90 for 1.5 s, 100 for 0.5 s.
    # The mean is (305 + 510 + 1900 + 320 + 135 + 50) / 100.
    shares, seconds = [50, 100, 10, 90, 80, 20], [38, 0.5, 30.5, 1.5, 4, 25.5]
    samples = burning(7, shares, seconds)
    with on_trees(tmp_path, samples) as term:
        term.keys("g")
        screen = term.see("Esc back")
        assert screen.lines[4:6] == [
            " cpu.pct  7 burner, over 100s" + "CPU use; 100 is one CPU".rjust(50),
            " min 10.0  mean 32.2  p50 20.0  p95 80.0  p99 90.0  max 100.0  now 20.0"]
        bins = [" ".join(word for word in line.split() if word[0] not in "█▏▎▍▌▋▊▉")
                for line in screen.lines[18:23]]
        assert bins == ["82.0 – 100.0 2.0% p99", "64.0 – 82.0 4.0% p95", "46.0 – 64.0 38.0%",
                        "28.0 – 46.0 0.0%", "10.0 – 28.0 56.0% p50"]
        # Ten lines stand for 100%.
        plot = zip(*(line.ljust(79)[73:79] for line in screen.lines[6:16]))
        assert [10 * bar.count("█") for bar in plot] == shares


def test_other_figures_and_longer_times(tmp_path):
    with on_trees(tmp_path, burning(7, [100] + [10] * 79), "-o", "rss") as term:
        term.keys("g")
        term.see(r"^ rss  7 burner, over 70.0s.*\n min 12.0M  mean 46.5M .* max 81.0M")
        term.keys("<", "Left")
        term.see(r"^ cpu.pct  7 burner, over 70.0s.*\n.* max 10.0")
        term.keys("-")
        term.see(r"over 80.0s; a column is the highest of 2 samples\n.* max 100.0")
        term.keys("+", ">")
        term.see(r"^ mem.pct  7 burner .*\n No values yet")
        term.keys("g")
        assert selected(term.see(HINTS)) == "7"


def test_graph_in_each_pane(tmp_path):
    with on_trees(tmp_path, map(machine, range(3))) as term:
        for digit, title, mean in [
            ("0", "busy.pct  System", "38.5"), ("1", "busy.pct  CPU 0", "67.0"),
            ("5", "bytes:rate  eth0", "23.8M"), ("6", "util.pct  sda", "25.0"),
            ("8", "count:rate  LOC", "350"),
        ]:
            term.keys(digit, "g")
            term.see(f"^ {title}.*over 2.0s.*\n.* mean {mean} ")
            term.keys("Escape")
