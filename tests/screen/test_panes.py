"""The header, each pane, and moving between them."""

import pytest

from screens import (BY_CPU, HINTS, cell, column, footer, heading_rows, headings, keys, on_office,
                     on_trees, pids, selected)
from trees import interface, machine, meminfo, netdev, process, stat

MACHINE = [machine(0), machine(1)]


def test_header_figures(tmp_path):
    with on_trees(tmp_path, MACHINE, size=(200, 30)) as term:
        title, first, second, third = (" ".join(line.split()) for line in term.lines()[:4])
        assert title == ("web1 up 16m41s load 3.10 2.85 0.07 running 3 tasks 2 threads 3 CPUs 2 "
                         "00:16:41 last sample")
        # Of 200 ticks, 115 were idle and 8 in iowait. 2,000,000 of 8,000,000 kB are not available.
        for figure in "CPU 38.5%", "Mem 1.9G/7.6G", "cache 3.8G", "↓ 23.8M", "↑ 4.9K":
            assert figure in first
        # A quarter of each gauge is full. The partition's reads are not counted again.
        for figure in ("Cores 0 67% ■", "1 10% ■", "Swap 488M/1.9G " + "■" * 8 + "·" * 24,
                       "r 44.0K", "w 200K"):
            assert figure in second
        for figure in "sys 6% iowait 4% steal 3% ni 4%", "Stall cpu 9%", "io 25%":
            assert figure in third
        assert third.endswith("Fork/s 12.0 csw 5000 irq 900")


def test_a_large_terminal_has_a_larger_header_and_command_lines(tmp_path):
    with on_trees(tmp_path, MACHINE, size=(200, 55)) as term:
        screen = term.expect(cell(812, "COMMAND"), "nginx -g daemon off;")
        assert heading_rows(screen) == [8]
        for figure in ("forks/s 12.0  switches/s 5000", "busy 38.5%  ■ user 16.5%",
                       "used 1.9G of 7.6G", "read 44.0K/s  ■ write 200K/s", "in 23.8M/s",
                       "stalled 9.0%  runnable 3  stolen 3.0%", "available 5.7G  swapped 488M"):
            assert figure in screen
        term.keys("c")
        term.expect(cell(812, "COMMAND"), "nginx")
        term.keys("c")
        term.expect(cell(812, "COMMAND"), "nginx -g daemon off;")
        term.resize(120, 24)
        assert heading_rows(term.expect(cell(812, "COMMAND"), "nginx")) == [5]


def test_threads_keep_their_names_on_a_wide_screen(tmp_path):
    with on_office(tmp_path, "-H", size=(200, 55)) as term:
        term.expect(cell(31, "THREAD"), "pool")


def test_names_stay_where_no_command_line_is_read(tmp_path):
    with on_trees(tmp_path, MACHINE, "--no-cmdline", size=(200, 55)) as term:
        term.expect(cell(812, "COMMAND"), "nginx")


@pytest.mark.parametrize("columns, counts", [
    (80, r"tasks 7 1D 2T 3Z "), (160, r"tasks 7  1 blocked  2 stopped  3 zombie  threads")])
def test_header_counts_tasks_in_odd_states(tmp_path, columns, counts):
    tasks = {path: text for pid, state in enumerate("SDTtZZZ", 1)
             for path, text in process(pid, state=state).items()}
    vitals = {"proc/loadavg": "13.10 12.85 10.07 3/412 9000\n"}
    with on_trees(tmp_path, [tasks | vitals] * 2, size=(columns, 24)) as term:
        term.see(counts)


def test_a_digit_goes_round_its_group(tmp_path):
    with on_office(tmp_path) as term:
        for tabs in (r"\[0 Overview\] Findings Log System 1", r"0 Overview \[Findings\] Log",
                     r"Findings \[Log\] System", r"Log \[System\] 1", r"\[0 Overview\] Findings"):
            term.keys("0")
            term.see(tabs)
        term.click(*term.screen().find("Findings"))
        term.see("No findings in what was checked")
        # From a row's page, the digit leads back to its list first.
        term.keys("2", "Enter")
        term.see("Tasks › 44 php")
        term.keys("2")
        term.see(r"\[2 Tasks\]")


def test_panes_with_nothing_to_show_give_up_their_names_first(tmp_path):
    with on_office(tmp_path) as term:
        term.keys("0")
        term.see(r" 4 5 Net 6 Disks 7 8 IRQs")


@pytest.mark.parametrize("columns", [71, 77])
def test_the_tabs_stand_apart_from_the_count_of_rows(tmp_path, columns):
    with on_office(tmp_path, size=(columns, 24)) as term:
        term.keys("2")
        assert term.see(r"\[Programs\].* 6 rows$").search(r"(  |│) +6 rows$")


def test_header_shows_what_is_missing_as_missing(tmp_path):
    with on_trees(tmp_path, [{}, meminfo(SwapTotal=0, SwapFree=0)]) as term:
        screen = term.see("No rows")
        for pattern in "load - - -", "Mem +-/-", "Swap +none", "Stall cpu - mem - io -":
            assert screen.search(pattern), screen


def test_header_keeps_its_height_with_256_cpus(tmp_path):
    samples = [stat({cpu: {"user" if cpu == 255 else "idle": 100 * n} for cpu in range(256)})
               | process(1) for n in (1, 2)]
    with on_trees(tmp_path, samples) as term:
        assert heading_rows(term.see(r"Cores ⣀+⡇ +Swap")) == [5]
        term.keys("1", "End")
        term.expect(cell(255, "BUSY%"), "100.0")
        term.see("256/256")


@pytest.mark.parametrize("digit, tab, key, figures", [
    ("1", "CPU", 0, {"BUSY%": "67.0", "USER%": "23.0", "SYS%": "12.0", "IOWAIT%": "8.0"}),
    ("2", "Tasks", 812, {"USER": "www-data", "S": "R", "CPU%": "125.0", "RSS": "195M",
                         "READ/s": "4.0K", "WRITE/s": "124K", "TIME+": "2:06.25",
                         "COMMAND": "nginx"}),
    ("5", "Net", "eth0", {"RX/s": "23.8M", "TX/s": "4.9K", "RXPKT/s": "20000", "UTIL%": "20.0"}),
    ("6", "Disks", "sda", {"UTIL%": "25.0", "READ/s": "40.0K", "WRITE/s": "200K",
                           "RAWAIT": "5.0ms"}),
    ("8", "IRQs", 24, {"COUNT/s": "100", "AFFINITY": "0-1", "NAME": "eth0-rxtx-0"}),
])
def test_pane_figures(tmp_path, digit, tab, key, figures):
    with on_trees(tmp_path, MACHINE) as term:
        # From its own pane, a digit goes on to the next of the group.
        term.keys("7", digit)
        term.see(rf"\[{digit} {tab}\]")
        term.expect(lambda screen: {name: cell(key, name)(screen) for name in figures}, figures)


def test_tab_goes_round_the_panes(tmp_path):
    with on_office(tmp_path) as term:
        for key, tab in zip(["Tab"] * 9 + ["BTab"] * 3, "345678012108"):
            term.keys(key)
            term.see(rf"\[{tab} ")


def test_keys_without_a_meaning_say_so(tmp_path):
    with on_office(tmp_path) as term:
        term.keys("9")
        term.expect(footer, "There is no pane 9.")
        term.keys("y")
        term.expect(footer, "That key does nothing here; ? lists the keys.")
        # Ctrl-F3 ends in R, which would reverse the order.
        term.send(b"\033[1;13R")
        term.keys("Down")
        assert pids(term.expect(selected, "30")) == BY_CPU


def test_split(tmp_path):
    with on_office(tmp_path) as term:
        term.keys("|")
        term.see(r"\[3 Cgroups\]")
        term.keys("5")
        screen = term.expect(keys, ["eth0", "eth1"])
        assert (keys(screen, 0), selected(screen)) == (list(map(str, BY_CPU)), "eth0")
        term.keys("6")
        term.expect(keys, ["sda"])
        term.keys("Tab", "M")
        term.expect(selected, "400")
        # The other half has that pane already, so the focus goes there.
        term.keys("6")
        term.expect(selected, "sda")
        term.keys("|")
        assert keys(term.expect(heading_rows, [5])) == ["sda"]


def test_like_names_are_told_apart(tmp_path):
    names = ["br-0123456789ab", "br-0123456789cd"]
    samples = [netdev({name: dict(rx_bytes=n * pace) for name, pace in zip(names, (200, 100))})
               for n in (1, 2)]
    with on_trees(tmp_path, samples, "-T", "net", size=(50, 24)) as term:
        assert column("RX/s")(term.expect(keys, names)) == ["200", "100"]


def test_history_follows_a_renamed_interface(tmp_path):
    samples = [netdev({name: dict(rx_bytes=kib << 10)}) | interface(name, 7)
               for name, kib in [("eth0", 0), ("eth0", 16), ("eth0", 23), ("wan", 25)]]
    with on_trees(tmp_path, samples, "-T", "net") as term:
        term.expect(cell("wan", "HISTORY"), "▇▃▁")


@pytest.mark.parametrize("key", ["?", "h", "F1"])
def test_help(tmp_path, key):
    with on_office(tmp_path) as term:
        term.keys(key)
        screen = term.see("Esc close")
        for line in ("w +what is wrong", "0-9 +a pane", ": +find", "g +graph", "/ F3 +search",
                     "P M T N +by CPU", "Z +pause", "k F9 +send a signal", "q F10 +quit"):
            assert screen.search(line)
        assert "(1/2)" in screen and "Space more keys" in screen and "man drilltop" in screen
        term.keys("Space")
        rest = term.see("Ctrl-L +draw again")
        assert "…" not in screen and "…" not in rest
        for line in "F +follow", "a +CPU affinity", "e +environment", "E +the unit", "S +save the":
            assert bool(screen.search(line)) != bool(rest.search(line))
        term.keys("Space")
        term.see("what is wrong")
        term.resize(200, 55)
        assert "more keys" not in term.see("what is wrong(.*\n)*.*draw again")
        term.keys("q")
        term.see(HINTS)


def test_help_has_more_pages_on_a_small_screen(tmp_path):
    with on_office(tmp_path, size=(50, 14)) as term:
        term.keys("?")
        assert "Ctrl-L" not in term.see("Space more keys")
        term.keys("Down")
        term.see("F3 +search")
        term.keys("End")
        term.see("Ctrl-L +draw again")


def test_wider_screens_gain_columns(tmp_path):
    with on_office(tmp_path, size=(40, 24)) as term:
        narrow = headings(term.screen())
        assert {"PID", "CPU%▼", "RSS", "COMMAND"} <= set(narrow) and "VIRT" not in narrow
        term.resize(200, 60)
        term.see("PID +USER +PRI +NI +S +CPU%▼ +HISTORY +MEM% +RSS +VIRT")
