"""Processes and threads in trees: names, identity and parentage."""

import pytest

from program import reports, run
from trees import FIRST_UPTIME, history, process, series, tables, thread, uptime


@pytest.mark.parametrize("comm", [
    "Media New Trans", "a) S 1 (b", "))", "(sd-pam)", "", " x ", "two\nlines", ") R 9 9 9",
])
def test_the_name_runs_from_the_first_parenthesis_to_the_last(tmp_path, comm):
    sample = process(5768, comm, ppid=1264, nice=7)
    assert tables(tmp_path, "task", "comm,state,ppid,nice", sample, sample) == [
        {5768: {"pid": 5768, "comm": comm, "state": "S", "ppid": 1264, "nice": 7}}]


def test_a_new_name_shows_whole_at_the_next_sample(tmp_path):
    names = [("sh", "sh -c sleep 3"), ("tail", "tail -f /dev/null"),
             ("postgres", "postgres: SELECT"), ("postgres", "postgres: idle")]
    samples = [process(7, comm, [title, "", ""]) for comm, title in names]
    found = tables(tmp_path, "task", "comm,cmdline", *samples)
    assert [(rows[7]["comm"], rows[7]["cmdline"]) for rows in found] == names[1:]


@pytest.mark.parametrize("table", ["task", "thread"])
@pytest.mark.parametrize("start, first", [(100050, 30), (700, None)],
                         ids=["born in the interval", "born before it"])
def test_a_reused_pid_has_no_delta_against_the_old_process(tmp_path, table, start, first):
    samples = (process(7, utime=20), process(7, start=start, utime=30),
               process(7, start=start, utime=35))
    assert history(tmp_path, table, 7, "cpu.pct", *samples) == [first, 5]


def test_rows_come_and_go(tmp_path):
    samples = [process(1) | process(2, utime=5), process(1) | process(3, utime=900),
               process(3, utime=910) | process(2, utime=50), process(3, utime=910)]
    found = tables(tmp_path, "task", "cpu.pct", *samples)
    assert [{pid: row["cpu.pct"] for pid, row in rows.items()} for rows in found] == [
        {1: 0, 3: None}, {2: None, 3: 10}, {3: 0}]


def test_a_process_keeps_the_counts_of_threads_that_end(tmp_path):
    samples = [
        process(7, threads=2) | thread(7, 7, forced=10) | thread(7, 8, forced=500),
        process(7, threads=1) | thread(7, 7, forced=13),
    ]
    assert history(tmp_path, "task", 7, "conswitches:delta", *samples) == [3]
    assert list(tables(tmp_path, "thread", "tid", *samples)[0]) == [7]


@pytest.mark.parametrize("text", [None, "", "garbage\n:::\n", "root:x:"])
def test_a_user_without_a_name_in_the_tree_is_a_number(tmp_path, text):
    sample = process(7) | {"etc/passwd": text}
    assert history(tmp_path, "task", 7, "user", sample, sample) == ["0"]


def family(tmp_path, parents):
    sample = {}
    for pid, ppid in parents.items():
        sample |= process(pid, f"p{pid}", ppid=ppid)
    return [*series(tmp_path, sample, sample), "-t", "-o", "-pid", "-f", "comm"]


def drawn(*args):
    return run(*args).stdout.decode().splitlines()[2:]


def test_children_follow_their_parents(tmp_path, monkeypatch):
    args = family(tmp_path, {1: 0, 2: 0, 3: 1, 4: 2, 5: 3, 6: 1, 7: 6})
    assert drawn(*args) == [
        "  1 p1", "  3 ├─p3", "  5 │ └─p5", "  6 └─p6", "  7   └─p7", "  2 p2", "  4 └─p4"]
    assert [row["comm"] for row in reports(*args)[0]["task"]] == "p1 p3 p5 p6 p7 p2 p4".split()
    monkeypatch.setenv("LANG", "C")
    assert drawn(*args)[:4] == ["  1 p1", "  3 |-p3", "  5 | `-p5", "  6 `-p6"]


def test_orphans_are_roots(tmp_path):
    assert drawn(*family(tmp_path, {20: 1, 21: 30, 30: 9})) == [" 20 p20", " 30 p30", " 21 └─p21"]


@pytest.mark.parametrize("parents", [
    {5: 5}, {5: 6, 6: 5}, {2: 7, 5: 6, 6: 7, 7: 5, 8: 9, 9: 8},
    {pid: pid % 80 + 1 for pid in range(1, 81)},
], ids=["itself", "a pair", "two cycles and a tail", "a long one"])
def test_parents_in_a_cycle_give_each_row_once(tmp_path, parents):
    lines = drawn(*family(tmp_path, parents))
    assert sorted(int(line.split()[0]) for line in lines) == sorted(parents)


def test_a_thread_whose_schedstat_moves_once_a_second_has_a_steady_share(tmp_path):
    """As on a CPU of nohz_full, sampled twice a second."""
    samples = [process(7, utime=50 * n) | uptime(FIRST_UPTIME + n / 2)
               | {"proc/7/schedstat": f"{(1 + n // 2 * 1000) * 10**6} 5 1\n"} for n in range(5)]
    assert history(tmp_path, "thread", 7, "cpu.pct", *samples) == pytest.approx([100] * 4, abs=1)


def writer(faults, ended, *threads):
    """`ended` is what its ended threads and reaped children wrote, and `threads` what each did."""
    files = process(7, written=ended + sum(threads), cminflt=faults, threads=len(threads))
    for tid, written in enumerate(threads, 7):
        files |= thread(7, tid)
        files[f"proc/7/task/{tid}/io"] = process(7, written=written)["proc/7/io"]
    return files


@pytest.mark.parametrize("samples, gains, totals", [
    ([(0, 0, 10), (50, 900, 15), (50, 900, 17)], [(5, 900), (2, 0)], (17, 900)),
    ([(50, 900, 10, 1), (50, 900, 15, 2)], [(6, 0)], (17, 900)),
    ([(50, 900, 10, 20), (50, 925, 10), (50, 925, 13)], [(5, 0), (3, 0)], (38, 900)),
    ([(0, 0, 10, 20), (0, 20, 10), (50, 920, 10), (90, 1020, 14)],
     [(0, 0), (None, None), (4, 100)], (34, 1000)),
], ids=["a child", "children from before", "a thread ends", "a thread ended, and then children"])
def test_io_is_divided_between_a_process_and_its_children(tmp_path, samples, gains, totals):
    names = "io.write", "io.children.write"
    rows = [found[7] for found in tables(tmp_path, "task", ",".join(
        f"{name},{name}:delta" for name in names), *(writer(*each) for each in samples))]
    assert [tuple(row[f"{name}:delta"] for name in names) for row in rows] == gains
    assert tuple(rows[-1][name] for name in names) == totals


def test_a_tree_without_its_threads_io_has_the_processs(tmp_path):
    files = process(7, written=500, cminflt=9, threads=2) | thread(7, 7) | thread(7, 8)
    assert history(tmp_path, "task", 7, "io.write", files, files) == [500]
