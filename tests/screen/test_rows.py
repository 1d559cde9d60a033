"""Which rows are listed and which is selected: moving, search, filters, trees and details."""

import pytest

from screens import (BY_CPU, HINTS, cell, column, footer, headings, keys, office, on_office,
                     on_trees, pids, queue, selected, tagged)
from trees import process

names = column("COMMAND")


def test_moving(tmp_path):
    with on_trees(tmp_path, [queue(60)] * 2, size=(120, 24)) as term:
        for key, pid, first in [("Down", 2, 1), ("NPage", 19, 18), ("Up", 18, 18), ("Up", 17, 17),
                                ("End", 60, 44), ("Down", 60, 44), ("PPage", 43, 27),
                                ("Home", 1, 1), ("Up", 1, 1), ("Down", 2, 1)]:
            term.keys(key)
            term.expect(lambda screen: (selected(screen), pids(screen)),
                        (str(pid), list(range(first, first + 17))))
            term.see(f"{first}-{first + 16} of 60$")


def test_scrolling_sideways_reaches_the_end_of_a_command(tmp_path):
    sample = process(7, "java", ["java", "x" * 100, "Main"])
    with on_trees(tmp_path, [sample] * 2, "-f", "user,cpu.pct,cmdline") as term:
        assert "Main" not in term.see("java x+…$")
        term.keys("Right")
        term.see("PID +CPU%▼")
        # A key that is held down arrives in bursts, and must stop at the end all the same.
        term.send(b"\033[C" * 30)
        term.keys("y")
        assert term.see("does nothing").search("^ +7 +x+ Main$")
        term.send(b"\033[D" * 5)
        term.see("PID +USER")


@pytest.mark.parametrize("key", ["/", "F3", "n"])
def test_search(tmp_path, key):
    with on_office(tmp_path) as term:
        term.keys(key)
        term.type("SRV/db")
        assert pids(term.expect(selected, "400")) == BY_CPU
        for step, pid in ("F3", "5000"), ("Down", "400"):
            term.keys(step)
            term.expect(selected, pid)
        term.keys("Enter", "n")
        term.expect(selected, "5000")
        term.enter("/", "")
        term.expect(selected, "400")
        term.enter("/", "zebra")
        term.expect(footer, "Nothing has 'zebra'.")


def test_a_pid_is_found_before_a_command_that_has_its_digits(tmp_path):
    def at(n):
        return office(n) | process(7, "server", ["server", "--port", "4430"], utime=90 * n)

    with on_trees(tmp_path, map(at, range(3))) as term:
        term.expect(selected, "7")
        term.enter("/", "44")
        term.expect(selected, "44")
        term.keys("n")
        term.expect(selected, "7")


def test_a_cancelled_search_leaves_the_last_one(tmp_path):
    with on_office(tmp_path) as term:
        term.enter("/", "srv")
        term.expect(selected, "400")
        term.keys("/", "z", "Escape", "n")
        term.expect(selected, "5000")


@pytest.mark.parametrize("key, text, found", [
    ("\\", "rss > 512M", [400, 5000]),
    ("F4", "user = www-data and not comm ~ ^ng", [44]),
    ("o", "-D /srv", [400]),
])
def test_filter(tmp_path, key, text, found):
    with on_office(tmp_path) as term:
        term.keys(key)
        term.type(text)
        term.expect(pids, found)
        term.keys("Enter")
        assert f"filter: {text}" in term.see(HINTS)
        term.keys(key, "C-u")
        term.expect(pids, BY_CPU)
        term.keys("Escape")
        term.expect(pids, found)
        term.keys("Escape")
        assert "filter:" not in term.expect(pids, BY_CPU)


@pytest.mark.parametrize("text, fault", [("rsss > 1", "'rsss'.*'rss'"), ("rss > lots", "'lots'"),
                                         ("comm ~ '['", r"'\['")])
def test_a_bad_filter_names_its_fault(tmp_path, text, fault):
    with on_office(tmp_path) as term:
        term.enter("\\", text)
        term.see(fault + r".*\n Filter: ")
        term.keys("Escape")
        term.expect(pids, BY_CPU)


def test_a_filter_that_nothing_passes(tmp_path):
    with on_office(tmp_path) as term:
        term.enter("\\", "zebra")
        term.see("No row passes the filter")
        for key in "Enter", "g":
            term.keys("Down", "Space")
            term.see(HINTS)
            term.keys(key)
            term.expect(footer, "No row is selected.")


def test_editing_at_a_prompt(tmp_path):
    with on_office(tmp_path) as term:
        term.keys("\\")
        term.type("one 二é three")
        for presses, text in [("C-w BSpace BSpace", "one 二"), ("Left x", "one x二"),
                              ("Home DC Right y", "nye x二"), ("End z C-a w C-e v", "wnye x二zv")]:
            term.keys(*presses.split())
            term.see(f"^ Filter: {text}  ")


def test_one_user(tmp_path):
    with on_office(tmp_path) as term:
        term.keys("u")
        term.see(r"\(all users\).*\n.*postgres +70.*\n.*root +0.*\n.*www-data +33")
        term.type("w\r")
        assert "user: www-data" in term.expect(pids, [44, 30])
        term.keys("u", "Enter")
        assert "user:" not in term.expect(pids, BY_CPU)
        term.keys("5", "u")
        term.expect(footer, "These rows cannot be chosen by user.")


@pytest.mark.parametrize("key, note, left", [("i", "no idle", [44, 30, 400, 5000]),
                                             ("K", "no kernel", [44, 30, 400, 1, 5000])])
def test_hiding_rows(tmp_path, key, note, left):
    with on_office(tmp_path) as term:
        term.keys(key)
        assert note in term.expect(pids, left)
        term.keys(key)
        assert note not in term.expect(pids, BY_CPU)


def test_full_commands(tmp_path):
    with on_office(tmp_path, size=(120, 24)) as term:
        term.keys("c")
        term.expect(names, ["php index.php", "nginx -g daemon", "postgres -D /srv/db",
                            "/sbin/init", "[kthreadd]", "tar cf /srv/db.tar"])
        term.keys("c")
        term.expect(names, ["php", "nginx", "postgres", "init", "kthreadd", "tar"])


@pytest.mark.parametrize("key, unfold", [("t", "+"), ("F5", "="), ("V", "+")])
def test_tree_and_folding(tmp_path, key, unfold):
    whole = ["init", "├─nginx", "│ └─php", "├─postgres", "└─tar", "kthreadd"]
    with on_office(tmp_path) as term:
        term.keys("-")
        term.expect(footer, "Only a tree folds; t shows one.")
        term.keys(key)
        term.expect(names, whole)
        term.keys("Down", "-")
        term.expect(names, ["init", "├─+Σ2 RSS nginx", "├─postgres", "└─tar", "kthreadd"])
        term.keys(unfold)
        term.expect(names, whole)
        term.keys(key)
        assert selected(term.expect(pids, BY_CPU)) == "30"
        term.keys("5", key)
        term.expect(footer, "These rows form no tree.")


def test_tree_of_orphans_and_a_cycle(tmp_path):
    sample = process(5, ppid=6) | process(6, ppid=5) | process(9, ppid=1)
    with on_trees(tmp_path, [sample] * 2, "-t") as term:
        term.expect(lambda screen: sorted(pids(screen)), [5, 6, 9])


def test_threads_in_place_of_processes(tmp_path):
    with on_office(tmp_path) as term:
        term.enter("\\", "user = www-data")
        term.keys("H")
        screen = term.expect(pids, [44, 31, 30])
        assert "[2 Threads]" in screen and column("CPU%")(screen) == ["40.0", "10.0", "2.0"]
        term.keys("H")
        term.expect(pids, [44, 30])


def test_a_filter_that_threads_cannot_take_is_told(tmp_path):
    with on_office(tmp_path) as term:
        term.enter("\\", "ppid = 30")
        term.keys("H")
        term.see(r"\[2 Threads\].* 7 rows(.*\n)+ The filter is off: .*'ppid'")


def test_tagging(tmp_path):
    with on_office(tmp_path) as term:
        term.keys("Space", "Down", "Space")
        screen = term.expect(tagged, [44, 400])
        assert "2 tagged" in screen and selected(screen) == "1"
        term.keys("N")
        term.expect(pids, sorted(BY_CPU))
        term.select(44)
        term.keys("Space")
        term.expect(tagged, [400])
        for clear in "U", "Escape":
            term.keys(clear)
            assert "tagged" not in term.expect(tagged, [])
            term.keys("Home", "Space")
            term.expect(tagged, [1])


@pytest.mark.parametrize("flags, order", [
    ("-o rss", [400, 5000, 30, 44, 1, 2]), ("-o -PID", sorted(BY_CPU)),
    ("-F rss>512M", [400, 5000]), ("-p 400,30", [30, 400]), ("-u postgres", [400]),
    ("-u !root", [44, 30, 400]), ("-i", [44, 30, 400, 5000]), ("-t", [1, 30, 44, 400, 5000, 2]),
    ("-H -p 30", [31, 30]), ("-H -o -tid -F cpu.pct>1", [30, 31, 44, 400]),
])
def test_flags_choose_rows(tmp_path, flags, order):
    with on_office(tmp_path, *flags.split()) as term:
        term.expect(pids, order)


def test_flags_choose_panes_and_columns(tmp_path):
    with on_office(tmp_path, "-T", "net", "-f", "rx.bytes", "-o", "name", "-T", "disk") as term:
        screen = term.expect(cell("sda", "UTIL%"), "25.0")
        assert headings(screen, 0) == ["INTERFACE▲", "RX"]
    with on_office(tmp_path, "-1") as term:
        screen = term.expect(pids, BY_CPU)
        assert (keys(screen, 0), selected(screen)) == (["0", "1"], "44")


def test_kernel_threads_hide_among_threads_too(tmp_path):
    with on_office(tmp_path, "-H") as term:
        term.see("kthreadd")
        term.keys("K")
        term.expect(pids, [44, 31, 400, 30, 1, 5000])
