"""The key :, which finds a pane, a column or an action by a part of its name."""

import pytest

from screens import HINTS, footer, headings, on_office, pids, sorted_by


@pytest.mark.parametrize("typed, tab", [
    ("dis", "6 Disks"), ("OVER", "0 Overview"), (" irq ", "8 IRQs"), ("thread", "2 Threads"),
    ("network interface", "5 Net"), ("by program", "Programs")])
def test_a_pane(tmp_path, typed, tab):
    with on_office(tmp_path) as term:
        term.enter(":", typed)
        term.see(rf"\[{tab}\]")


@pytest.mark.parametrize("typed, tab, heading", [
    ("rss", "2 Tasks", "RSS▼"), ("virt", "2 Tasks", "VIRT▼"),
    ("faults.min", "2 Tasks", "MINFLT/s▼"), ("read.await", "6 Disks", "RAWAIT▼")])
def test_a_column_is_shown_and_sorted_by(tmp_path, typed, tab, heading):
    with on_office(tmp_path) as term:
        term.enter(":", typed)
        assert f"[{tab}]" in term.expect(sorted_by, heading)


@pytest.mark.parametrize("typed, tab, heading", [
    ("rss", "Programs", "MEM▼"), ("faults.major", "Programs", "MAJFLT/s▼"),
    ("ppid", "2 Tasks", "PPID▼")])
def test_groups_get_the_sum_of_a_column_that_has_one(tmp_path, typed, tab, heading):
    with on_office(tmp_path) as term:
        term.keys("2")
        term.enter(":", typed)
        assert f"[{tab}]" in term.expect(sorted_by, heading)


def test_the_column_stays_after_another_sort(tmp_path):
    with on_office(tmp_path) as term:
        term.enter(":", "faults.minor")
        term.keys("M")
        assert "MINFLT/s" in headings(term.expect(sorted_by, "RSS▼"))


def test_an_action_runs_and_may_ask(tmp_path):
    with on_office(tmp_path) as term:
        term.enter(":", "hide kernel")
        assert 2 not in pids(term.see("no kernel"))
        term.enter(":", "interval")
        term.see("Interval:")


def test_an_action_is_found_by_its_key(tmp_path):
    with on_office(tmp_path) as term:
        term.enter(":", "M")
        term.expect(sorted_by, "RSS▼")


def test_the_list_shows_keys_and_the_cursor_moves_in_it(tmp_path):
    with on_office(tmp_path) as term:
        term.keys(":")
        term.type("sort by")
        term.see(r"(?s)sort by CPU +key +P .*sort by memory +key +M ")
        term.keys("Down", "Enter")
        term.expect(sorted_by, "RSS▼")


def test_no_match_is_said_and_changes_nothing(tmp_path):
    with on_office(tmp_path) as term:
        term.enter(":", "zebra")
        assert footer(term.see("No pane, column or action has 'zebra'")).startswith("Find: zebra")
        term.keys("Escape")
        assert sorted_by(term.see(HINTS)) == "CPU%▼"


def highlighted(screen):
    return " ".join("".join(cell.text for row in screen.cells for cell in row
                            if cell.reverse).split())


@pytest.mark.parametrize("typed, line", [
    ("net.rx", "Received 500B/s, 1.0K in all"), ("uptime", "Up for 16m41s"),
    ("mem.total", "Used 4.0G of 8.0G"), ("swap.used", "Swap -")])
def test_a_field_of_the_machine_is_turned_to(tmp_path, typed, line):
    with on_office(tmp_path, size=(80, 16)) as term:
        term.keys("0", "0", "0", "Right")
        term.enter(":", typed)
        term.see(lambda screen: highlighted(screen).startswith(line))
        term.keys("Home")
        assert "Up for" in term.expect(highlighted, "")


def test_a_field_is_found_from_another_pane_and_on_a_row_s_page(tmp_path):
    with on_office(tmp_path) as term:
        term.enter(":", "forks")
        assert "[System]" in term.expect(highlighted, "Created 0/s")
        term.keys("2", "Enter")
        term.enter(":", "nice")
        assert "Tasks › 44 php" in term.expect(highlighted, "Nice value 0")
