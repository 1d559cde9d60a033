"""Groups on the screen: G, Programs and Users, their members, and folded branches."""

import pytest

from program import DRILLTOP
from sandbox import sandbox_fixture  # noqa: F401
from screens import (BY_CPU, WIDE, cell, column, footer, headings, office, on_office, on_sandbox,
                     on_trees, pids, queue, sorted_by)
from terminal import Terminal
from trees import MIB, passwd, process

FRESH_SECONDS = 30


def table(*headings):
    return lambda screen: list(zip(*(column(heading)(screen) for heading in headings)))


def pool(n):
    """`n` workers, which share most of their memory, and each use 10% of a CPU."""
    files = passwd({0: "root"}) | process(1, "init", ppid=0, rss=256)
    for pid in range(10, 10 + n):
        files |= process(pid, "php", ppid=1 if pid == 10 else 10, rss=100 * MIB // 4096,
                         utime=10 * (n - (pid - 10)), start=99950 + 100 * (pid - 10))
        files[f"proc/{pid}/smaps_rollup"] = "Pss: 20480 kB\n"
    return files


def on_pool(directory, *args):
    return on_trees(directory, [pool(n) for n in range(1, 6)], *args, size=WIDE)


def test_programs_and_users_follow_tasks(tmp_path):
    with on_office(tmp_path, size=WIDE) as term:
        term.keys("2")
        term.expect(column("COMMAND"), ["php", "nginx", "postgres", "init", "kthreadd", "tar"])
        term.keys("2")
        figures = table("USER", "COUNT", "CPU%", "MEM", "FROM")
        term.expect(figures, [("www-data", "2", "52.0", "150M", "rss"),
                              ("postgres", "1", "5.0", "2.0G", "rss"),
                              ("root", "3", "0.0", "1.0G", "rss")])
        term.keys("M")
        assert sorted_by(term.expect(column("USER"), ["postgres", "root", "www-data"])) == "MEM▼"
        term.keys("2")
        term.expect(pids, BY_CPU)


def test_the_first_save_keeps_them_as_the_panes(tmp_path):
    with on_office(tmp_path) as term:
        term.keys("2", "|", "0", "W")
        term.see("Saved to")
        saved = (term.home / ".config/drilltop/config.ini").read_text()
    assert "pane = programs\n" in saved and "split = overview\n" in saved


def test_a_grouping_and_the_unit_of_memory_are_saved(tmp_path):
    path = tmp_path / "my.ini"
    path.write_text("[screen]\ntree = no\n")
    with on_office(tmp_path, "--config", path) as term:
        term.enter("G", "state")
        term.keys("E", "E", "W")
        term.see("Saved to")
    assert {"mem_unit = m", "task_unit = m", "group_by = state"} < set(path.read_text().split("\n"))
    with on_office(tmp_path, "--config", path, "-ek", "--group-by", "user") as term:
        screen = term.see(" 2097152K ")
        assert "Tasks › by user" in screen and "8192.0M" in screen
    with on_office(tmp_path, "--config", path) as term:
        assert "Tasks › by state" in term.see(" 1024.0M ")
        term.keys("Escape", "E", "E", "E", "W")
        term.see("Saved to")
    assert {"mem_unit =", "task_unit =", "group_by ="} < set(path.read_text().split("\n"))


def test_a_grouping_outlasts_a_change_of_tabs(tmp_path):
    path = tmp_path / "my.ini"
    path.write_text("[screen]\ntree = no\n")
    with on_office(tmp_path, "--config", path) as term:
        term.enter("G", "state")
        term.keys("Enter")
        term.see("Tasks › by state › S")
        term.keys("6")
        term.see("sda")
        term.keys("2")
        term.expect(table("S", "COUNT"), [("S", "5"), ("D", "1")])
        term.keys("6", "W")
        term.see("Saved to")
    with on_office(tmp_path, "--config", path) as term:
        term.see("sda")
        term.keys("2")
        term.see("Tasks › by state")
        term.keys("2")
        term.see(r"\[Programs\]")
        term.keys("2", "2", "Escape")
        term.expect(pids, BY_CPU)


def test_enter_lists_the_members_and_esc_comes_back(tmp_path):
    with on_office(tmp_path) as term:
        term.keys("2", "2", "End", "Enter")
        assert "Users › root" in term.expect(pids, [1, 2, 5000])
        term.keys("K")
        term.expect(pids, [1, 5000])
        term.keys("Enter")
        term.see("Users › root › 1 init")
        term.keys("Escape", "Escape")
        screen = term.expect(column("COUNT"), ["2", "1", "2"])
        assert screen.lines[screen.reversed_rows()[0]].endswith("root")


def test_g_groups_any_list_and_undoes_it(tmp_path):
    with on_office(tmp_path) as term:
        term.enter("G", "state")
        assert "Tasks › by state" in term.expect(table("S", "COUNT"), [("S", "5"), ("D", "1")])
        term.enter("G", "ppid")
        term.expect(table("PPID", "COUNT"), [("30", "1"), ("1", "3"), ("0", "2")])
        term.keys("G", "Enter")
        term.expect(pids, BY_CPU)
        term.keys("5")
        term.enter("G", "kind")
        term.expect(table("KIND", "COUNT", "RX/s"), [("hardware", "2", "500")])
        term.keys("Escape")
        term.see_no("COUNT")
        term.keys("2", "2", "G", "Enter")
        term.expect(pids, BY_CPU)


def test_a_filter_chooses_the_members(tmp_path):
    with on_office(tmp_path, "--group-by", "user", "-f", "threads", "-o", "user") as term:
        term.expect(headings, ["USER▲", "COUNT", "THR"])
        term.enter("\\", "rss > 60M")
        term.expect(table("USER", "COUNT", "THR"),
                    [("postgres", "1", "1"), ("root", "1", "1"), ("www-data", "1", "2")])
        term.keys("End", "Enter")
        term.expect(pids, [30])
        term.keys("Escape", "Escape")
        term.expect(column("COUNT"), ["1", "3", "2"])


def test_the_members_of_the_group_without_a_value(tmp_path):
    samples = [office(n) | {"proc/1/cmdline": None, "proc/400/cmdline": None} for n in (1, 2)]
    with on_trees(tmp_path, samples, "--group-by", "cmdline", "-o", "count") as term:
        term.keys("Enter")
        term.expect(pids, [400, 1])


def test_groups_have_a_past(tmp_path):
    with on_pool(tmp_path) as term:
        term.keys("2")
        first = table("COUNT", "CPU%", "MEM", "FROM")
        screen = term.expect(lambda screen: first(screen)[:1], [("5", "50.0", "100M", "pss")])
        assert len(set(column("HISTORY")(screen)[0])) == 4
        term.keys("g")
        term.see("min 20.0  mean 35.0 .* max 50.0  now 50.0")
        term.keys("g", "[", "[")
        term.expect(lambda screen: first(screen)[:1], [("3", "30.0", "60.0M", "pss")])
        term.keys("Enter")
        term.expect(pids, [10, 11, 12])
        term.keys("]")
        term.expect(pids, [10, 11, 12, 13])
        term.keys("BSpace", "Z")
        term.expect(lambda screen: first(screen)[:1], [("5", "50.0", "100M", "pss")])
        term.keys("^")
        term.see("Groups have no search for the peak")


def test_a_folded_branch_shows_its_sums(tmp_path):
    with on_pool(tmp_path, "-t") as term:
        figures = table("PID", "CPU%", "RSS", "THR", "COMMAND")
        term.select(10)
        term.keys("-")
        term.expect(figures, [("1", "0.0", "1.0M", "1", "init"),
                              ("10", "50.0", "100M", "5", "└─+Σ5 PSS php")])
        term.keys("[")
        term.expect(cell(10, "RSS"), "80.0M")
        term.keys("Home", "-")
        term.expect(figures, [("1", "40.0", "81.0M", "5", "+Σ5 PSS+RSS init")])
        term.keys("+", "Down", "+")
        term.expect(cell(10, "CPU%"), "10.0")


def test_real_workers_count_their_shared_pages_once_and_are_not_signalled(sandbox):
    master = sandbox.spawn("pool")
    master.do("touch", 64)
    workers = [master.fork() for _ in range(5)]

    def memory(screen):
        return [(count, 63 < float(size[:-1]) < 90, source) for name, count, size, source
                in table("COMMAND", "COUNT", "MEM", "FROM")(screen) if name == "pool"]

    with on_sandbox(sandbox) as term:
        term.keys("2")
        term.expect(memory, [("6", True, "pss")])
        term.enter("/", "pool")
        for key in "k", "r", "F8", "Space", "a", "e", "F":
            term.keys("Left", key)
            term.expect(footer, "Not done: these rows are groups. Enter lists the members of one.")
        workers[0].kill()
        master.do("reap", workers[0].pid)
        term.expect(memory, [("5", True, "pss")])


def test_a_sum_of_pss_follows_growth_and_forks_before_its_turn(sandbox):
    master = sandbox.spawn("pool")

    def megabytes(screen):
        return [(count, float(size[:-1]) // 32) for name, count, size
                in table("COMMAND", "COUNT", "MEM")(screen) if name == "pool" and "M" in size]

    with on_sandbox(sandbox, "--group-by", "comm") as term:
        term.see("pss +.* pool")
        for order, wanted in [(lambda: master.do("touch", 70), ("1", 2)), (master.fork, ("2", 2))]:
            order()
            term.wait_for(lambda screen: megabytes(screen) == [wanted], FRESH_SECONDS / 2)


def test_in_a_crowd_the_past_is_drawn_once_the_keys_pause(tmp_path):
    samples = [queue(1001) | process(2000, "busy", utime=50 * n) for n in range(3)]
    with on_trees(tmp_path, samples, "-f", "cpu.pct,cpu.pct:history,comm") as term:
        term.keys("2")
        term.see("COUNT")
        term.expect(lambda screen: column("HISTORY")(screen)[:1], ["▇▇"])


@pytest.mark.parametrize("flags, message", [
    (["--group-by", "cpu.pct"], "is a measurement"),
    (["--group-by", "comm", "-f", "cuont"], "did you mean 'count'"),
])
def test_wrong_usage(flags, message):
    with Terminal([DRILLTOP, *flags], size=WIDE) as term:
        assert term.wait_exit() == 2 and message in term.screen()
