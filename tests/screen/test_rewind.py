"""Going back in time on the screen, and the views of `g` across rows."""

import re

from bare_terminal import BareTerminal
from docker_host import host
from nic_trees import card
from program import DRILLTOP
from recorder import recorded
from rewinding import SPIKE, incident, sample_shown
from sandbox import sandbox_fixture, wait_until  # noqa: F401
from screens import cell, column, footer, keys, on_sandbox, on_trees, pids, running, selected
from trees import process, stat


def on_incident(directory, *args, **options):
    return on_trees(directory, [incident(n) for n in range(31)], *args, **options)


def marker(screen):
    line = screen.lines[4]
    return round((line.index("●") - 10) / (len(re.search("[━─●]+", line)[0]) - 1), 1)


def test_steps_by_sample_and_by_minute(tmp_path):
    with on_incident(tmp_path) as term:
        for key, n in [("[", 29), ("[", 28), ("]", 29), ("{", 23), ("{", 17), ("}", 23)]:
            term.keys(key)
            screen = term.expect(sample_shown, n)
            assert "PAUSED" in screen and cell(1, "RSS")(screen).startswith(f"{4 * (n + 1)}")
        assert screen.search(r"^ 00:16:50 ━+●─+ 00:21:40  -70.0s") and marker(screen) == 0.8
        term.keys(*"{" * 5)
        term.expect(footer, "This is the oldest sample.")
        assert (sample_shown(term.screen()), marker(term.screen())) == (1, 0)
        term.keys("Z")
        assert "●" not in term.expect(sample_shown, 30)


def test_stepping_past_the_newest_goes_live(tmp_path):
    with on_incident(tmp_path) as term:
        term.keys("[", "]")
        assert "PAUSED" in term.see("━● 00:21:40 *$")
        term.keys("]")
        term.see("last sample")
        term.keys("]")
        term.expect(footer, "This is the present.")


def test_the_peak_finds_a_row_that_has_gone(tmp_path):
    with on_incident(tmp_path) as term:
        assert pids(term.screen()) == [1]
        term.keys("^")
        screen = term.expect(footer, "Peak: cpu.pct 300.0, 66 culprit")
        assert (sample_shown(screen), selected(screen), pids(screen)) == (SPIKE, "66", [66, 1])
        term.keys("Enter")
        term.see(r"CPU 300\.0%")
        term.keys("]")
        term.see("It is gone")
        term.keys("[")
        term.see(r"CPU 300\.0%")


def test_the_peak_of_a_selected_row_or_under_a_filter(tmp_path):
    with on_incident(tmp_path) as term:
        term.keys("Down", "M", "{", "^")
        term.expect(footer, "Peak: rss 124K, 1 init")
        term.keys("Home", "P")
        term.enter("\\", "init")
        term.keys("^")
        term.expect(footer, "Peak: cpu.pct 1.0, 1 init")


def test_the_peak_under_a_filter_that_looks_back(tmp_path):
    with on_incident(tmp_path, "-o", "rss", "-F", "rss:min < 50K", "--window", "30") as term:
        term.keys("^")
        screen = term.expect(footer, "Peak: rss 56.0K, 1 init")
        assert (sample_shown(screen), pids(screen)) == (13, [1])


def test_other_panes_sparklines_and_windows_follow(tmp_path):
    with on_incident(tmp_path, "-f", "cpu.pct:max,rss:min,comm", "--window", "30") as term:
        term.enter("J", "00:18:20")
        screen = term.expect(sample_shown, 10)
        assert cell(1, "RSS:min")(screen) == "36.0K"
        term.keys("]")
        term.expect(cell(1, "RSS:min"), "40.0K")
        term.keys("5")
        term.expect(cell("eth0", "RX/s"), "21")
        term.keys("g")
        term.see(r"min 1 +mean 11 .* max 21 +then 21")
        term.keys("[")
        term.see(r"max 19 +then 19")


def test_a_time_that_is_wrong_or_out_of_reach(tmp_path):
    with on_incident(tmp_path) as term:
        term.enter("J", "noon")
        term.see("^ 'noon' is not a time.*\n .*-5m\n Go to: noon")
        term.keys("Escape")
        term.enter("J", "-1h")
        screen = term.expect(footer, "There is no sample of that time; this is the nearest.")
        assert sample_shown(screen) == 1


def test_drilling_down_in_the_past(tmp_path):
    later = {path: text for path, text in host(3).items() if not path.startswith("proc/21/")}
    with on_trees(tmp_path, [host(1), host(2), later], "-T", "container") as term:
        term.keys("Enter")
        term.expect(pids, [20])
        term.keys("[")
        term.expect(pids, [20, 21])


def test_with_no_history_it_still_pauses(tmp_path):
    with on_incident(tmp_path, "--history", "0") as term:
        term.keys("[")
        term.expect(footer, "No past is kept; --history gives it more room.")
        term.keys("Z")
        term.see("PAUSED")
        term.keys("Z")
        assert pids(term.see("last sample")) == [1]


def test_sampling_goes_on_and_signals_are_refused(sandbox):
    victim = sandbox.spawn("victim")
    with on_sandbox(sandbox) as term:
        term.enter("/", "victim")
        term.expect(selected, str(victim.pid))
        term.keys("Z")
        term.see("PAUSED")
        passing = sandbox.spawn("passing")
        term.see(r"● *─* \S+  -[1-9]\.\ds|●─+ \S+  -[1-9]\.\ds")
        for key in "k", "F8":
            term.keys(key)
            term.expect(footer, "Not done: this is the past; Z goes back to the present.")
        assert "passing" not in term.screen()
        term.keys("Z")
        term.see("passing")
        passing.kill()
        term.see_no("passing")
        wait_until(lambda: term.keys("[") or "passing" in term.screen(), "a step to reach it")
    assert victim.stat()[19] == 0


def test_a_paused_sample_outlives_the_ring(sandbox):
    with on_sandbox(sandbox, "-d", "0.05", "--history", "64KiB") as term:
        term.keys("Z")
        sandbox.crowd(40)
        paused = term.see("PAUSED").lines[0]
        term.see(r"-([3-9]|\d\d)\.\ds")
        assert term.screen().lines[0] == paused and len(pids(term.screen())) < 10
        term.keys("]", "Z")
        term.see(r"live .*")
        assert len(pids(term.screen())) > 10


def test_a_window_from_the_column_chooser(tmp_path):
    with on_incident(tmp_path, "-f", "rss,comm") as term:
        term.keys("f", "Down", "W", "W", "Escape")
        term.expect(column("RSS:avg"), ["114K"])


def test_the_distribution_across_rows(tmp_path):
    samples = [{path: text for pid in range(1, 11)
                for path, text in process(pid, utime=n * (80 if pid > 8 else 0)).items()}
               for n in (1, 2)]
    with on_trees(tmp_path, samples) as term:
        term.keys("g", "Tab")
        screen = term.see("the share of 10 rows")
        assert screen.search(r"min 0\.0 +mean 16\.0 +p50 0\.0 +p95 80\.0 .* this 80\.0")
        assert re.findall(r"([1-9]\d\.\d)%", "\n".join(screen.lines[7:])) == ["20.0", "80.0"]


def test_one_row_in_a_thousand_has_a_bar(tmp_path):
    samples = [{path: text for pid in range(1, 1001)
                for path, text in process(pid, utime=n * 80 * (pid == 1)).items()} for n in (1, 2)]
    with on_trees(tmp_path, samples) as term:
        term.keys("g", "Tab")
        term.see(r" 80\.0 +0\.1% ▏$")


def heat(screen):
    return {label: cells.strip() for label, cells in re.findall(
        r"^ (\S+) *│(.*)", "\n".join(screen.lines), re.M)}


def test_a_heat_map_of_the_cpus(tmp_path):
    def ticks(cpu, n):
        busy = sum(share for share, on in [(100, 0), (100, 2), (50, 2), (10, 2)][:n] if on == cpu)
        return dict(user=busy, idle=100 * n - busy)

    samples = [stat({cpu: ticks(cpu, n) for cpu in range(3)}) for n in range(5)]
    with on_trees(tmp_path, samples, "-T", "cpu") as term:
        term.keys("g", "Tab", "Tab")
        screen = term.expect(heat, {"0": "█", "1": "", "2": "█▓░"})
        assert screen.find("█▓░")[0] == screen.find("(?<=│) +█$")[0] + screen.lines[6].index(
            "█") - screen.lines[6].index("│")
        term.keys("Tab")
        term.see("CPU 0, over")


def test_a_recording_has_every_cpu_in_its_heat_map(tmp_path):
    samples = [stat({cpu: dict(user=n * (cpu + 1), idle=n * (99 - cpu)) for cpu in range(64)})
               for n in range(3)]
    with running([DRILLTOP, "-r", recorded(tmp_path, samples), "-T", "cpu"], "64") as term:
        term.keys("g")
        term.see("CPU 0, over")
        term.keys("BTab")
        labels = list(heat(term.see("a line is the highest of")))
        assert labels[0].startswith("0-") and labels[-1].endswith("63")


def test_a_heat_map_of_128_queues(tmp_path):
    samples = [card(n, queues=128, hot=70) for n in range(4)]
    with on_trees(tmp_path, samples, "-T", "net") as term:
        term.keys("+", "Down", "g", "BTab")
        lines = heat(term.see("a line is the highest of 16 rows"))
        assert len(lines) == 16
        assert {label: cells for label, cells in lines.items() if cells} == {
            "eth0/rx64-rx79": "███"}
        term.keys("Escape", "Escape")
        term.expect(keys, ["eth0", "eth1"])


def test_the_search_for_a_peak_says_so_before_it_begins(sandbox):
    """Only a bare terminal keeps what was drawn over."""
    with BareTerminal() as term:
        term.start(sandbox.command("-d", 0.1))
        term.see("COMMAND")
        wait_until(lambda: term.type("^") or "Searching" in term.read(), "word of the search")
        term.type("q")
        assert term.wait() == 0
