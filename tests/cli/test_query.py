"""Choosing tables, columns and rows, and their order."""

import random

import pytest

from crew import crew, pids
from program import reports, run
from trees import process, series


@pytest.mark.parametrize("sort, expected", [
    ("cpu.pct", [30, 400, 1, 2, 5000]),
    ("%CPU", [30, 400, 1, 2, 5000]),
    ("-%cpu", [1, 2, 5000, 400, 30]),
    ("rss", [400, 5000, 30, 1, 2]),
    ("+RES", [400, 5000, 30, 1, 2]),
    ("%MEM", [400, 5000, 30, 1, 2]),
    ("-VIRT", [2, 1, 30, 5000, 400]),
    ("PID", [5000, 400, 30, 2, 1]),
    ("-PID", [1, 2, 30, 400, 5000]),
    ("TIME+", [1, 400, 30, 2, 5000]),
    ("NI", [5000, 1, 2, 400, 30]),
    ("comm", [5000, 1, 2, 30, 400]),
    ("-COMMAND", [5000, 1, 2, 30, 400]),
    ("+comm", [400, 30, 2, 1, 5000]),
    ("USER", [400, 1, 2, 5000, 30]),
    ("io.write:rate", [30, 400, 1, 2, 5000]),
    ("-io.write:rate", [1, 2, 400, 30, 5000]),
])
def test_sort(tmp_path, sort, expected):
    assert pids(tmp_path, "-f", "pid", "-o", sort) == expected


def test_names_with_numbers_sort_as_people_count(tmp_path):
    [report] = reports(*crew(tmp_path), "-T", "net", "-o", "name")
    assert [row["name"] for row in report["net"]] == ["eth0", "eth2", "eth10"]


@pytest.mark.parametrize("expression, expected", [
    ("cpu.pct > 5", [30]),
    ("cpu.pct>=5", [30, 400]),
    ("cpu.pct < 5%", [1, 2, 5000]),
    ("%CPU <= 5.0", [1, 2, 400, 5000]),
    ("cpu.pct > 4,5", [30, 400]),
    ("pid == 30", [30]),
    ("pid = 5k", [5000]),
    ("pid != 30", [1, 2, 400, 5000]),
    ("nice < -5", [30]),
    ("rss > 1GiB", [400]),
    ("rss >= 1G", [400, 5000]),
    ("rss > 1GB", [400, 5000]),
    ("rss > 1.5 gib", [400]),
    ("rss == 4194304", [1]),
    ("cpu.time > 9s", [1, 400]),
    ("cpu.time == 240ms", [30]),
    ("cpu.time > 3 min", [1]),
    ("cpu.time == 240000000", [30]),
    ("io.write:rate > 1MiB", [30]),
    ("io.write:rate > 1MiB/s", [30]),
    ("io.write:rate >= 1 kB/s and pid > 0", [30, 400]),
    ("io.write:rate == 1000/s", [400]),
    ("io.write:delta == 1000", [400]),
    ("io.write >= 0", [1, 2, 30, 400]),
    ("io.write != 0", [30, 400]),
    ("not io.write >= 0", [5000]),
    ("comm ~ NGINX", [30]),
    ("comm ~ ^(init|post.*)$", [1, 400]),
    ("comm !~ 'i|o'", [2]),
    ("cmdline ~ 'db$'", [400]),
    ('comm == "backup job"', [5000]),
    ("comm == ngin", []),
    ("user != root", [30, 400]),
    ("state == D", [5000]),
    ("postgres", [400]),
    ("/srv/db", [400, 5000]),
    ("'nginx: w'", [30]),
    ("400", [400]),
    ("cpu.pct > 1 and comm ~ nginx", [30]),
    ("init or nginx and uid == 33", [1, 30]),
    ("(init or nginx) and uid == 33", [30]),
    ("not init and not(uid > 0)", [2, 5000]),
    (" NOT (init OR uid > 0 AND rss > 1G) ", [2, 30, 5000]),
    ("!init&&(uid==33||pid<3)", [2, 30]),
])
def test_filter(tmp_path, expression, expected):
    assert pids(tmp_path, "-f", "pid", "-o", "-pid", "-F", expression) == expected


@pytest.mark.parametrize("args, expected", [
    ("", [30, 400, 1, 2, 5000]),
    ("--limit 2", [30, 400]),
    ("--limit=0", []),
    ("--limit 2 -o rss -F pid!=400", [5000, 30]),
    ("-F init||nginx -F uid==33", [30]),
    ("-p 400,1", [400, 1]),
    ("-p1 -p 5000 -p 1 -p 77", [1, 5000]),
    ("-u www-data", [30]),
    ("-u 70", [400]),
    ("-u !root", [30, 400]),
    ("-u root -p 1,30", [1]),
    ("-i", [30, 400, 5000]),
    ("-bin1 -o-pid --limit 1", [30]),
    ("--exact --readonly -C --history 1M --readers procfs", [30, 400, 1, 2, 5000]),
])
def test_flags_that_choose_rows(tmp_path, args, expected):
    assert pids(tmp_path, *args.split()) == expected


def test_a_formula_that_is_a_rate_takes_a_rates_unit(tmp_path):
    [report] = reports(*crew(tmp_path), "-T", "net", "-F", "bytes:rate > 6kB/s")
    assert [row["name"] for row in report["net"]] == ["eth10"]


def test_flags_apply_to_the_table_before_them(tmp_path):
    [report] = reports(*crew(tmp_path), "-f", "comm", "-o", "rss", "--limit", 1,
                       "-T", "net", "-f", "rx.bytes", "-F", "rx.bytes > 0", "-o", "-rx.bytes",
                       "--table=CPU", "--fields", "Busy.Pct")
    assert list(report.items())[3:] == [
        ("task", [{"pid": 400, "comm": "Postgres"}]),
        ("net", [{"name": "eth0", "rx.bytes": 10000}, {"name": "eth10", "rx.bytes": 18000}]),
        ("cpu", [{"cpu": 0, "busy.pct": 50}, {"cpu": 1, "busy.pct": 0}]),
    ]


@pytest.mark.parametrize("fields, expected", [
    ("comm", "pid comm"),
    ("comm,pid", "comm pid"),
    (" rss, comm,rss,", "pid rss comm"),
    ("%CPU,RES,TIME+", "pid cpu.pct rss cpu.time"),
])
def test_columns_keep_their_order_and_have_the_key(tmp_path, fields, expected):
    assert list(reports(*crew(tmp_path), "-f", fields)[0]["task"][0]) == expected.split()


def test_all_is_every_field_that_list_shows_but_those_that_start_a_probe(tmp_path):
    listed = [line.split()[0] for line in run("list", "task").stdout.decode().splitlines()[1:]]
    assert list(reports(*crew(tmp_path), "-f", "all")[0]["task"][0]) == [
        name for name in listed if not name.startswith(("net.", "hottest"))]


@pytest.mark.parametrize("args, expected", [
    ("", [31, 400, 30, 1, 2, 5000]), ("-p 30", [31, 30]), ("-u postgres", [400]),
    ("-i -o PID", [5000, 400, 30, 31]), ("-F pool", [31]),
])
def test_threads_in_place_of_processes(tmp_path, args, expected):
    [report] = reports(*crew(tmp_path), "-H", *args.split())
    assert "task" not in report and [row["tid"] for row in report["thread"]] == expected


def test_command_lines_in_place_of_names(tmp_path):
    lines = run(*crew(tmp_path), "-c", "-p", "2,400").stdout.decode().splitlines()
    assert lines[-2].endswith(" postgres -D /srv/db") and lines[-1].endswith(" [kthreadd]")


def test_each_cpu_beside_the_processes(tmp_path):
    [report] = reports(*crew(tmp_path), "-1")
    assert len(report["task"]) == 5 and [row["busy.pct"] for row in report["cpu"]] == [50, 0]


def test_choosing_processes_leaves_the_other_tables_whole(tmp_path):
    [report] = reports(*crew(tmp_path), "-p", 30, "-u", 33, "-T", "task", "-T", "system",
                       "-T", "net")
    assert (len(report["task"]), report["system"][0]["tasks"], len(report["net"])) == (1, 5, 3)


def test_fields_add_up(tmp_path):
    [report] = reports(*crew(tmp_path), "-f", "rss", "-f", "comm")
    assert list(report["task"][0]) == ["pid", "rss", "comm"]


def test_a_small_time_needs_a_unit(tmp_path):
    assert b"'5s'" in run(*crew(tmp_path), "-F", "cpu.time > 5", status=2).stderr
    assert pids(tmp_path, "-F", "cpu.time > 5s") == [400, 1]
    assert pids(tmp_path, "-F", "cpu.time > 5000000000") == [400, 1]


def test_full_commands_sort_as_they_are_shown(tmp_path):
    assert pids(tmp_path, "-c", "-o", "COMMAND") == [2, 1, 30, 400, 5000]


@pytest.mark.parametrize("limit", [1, 3, 10, 11])
@pytest.mark.parametrize("order", ["cpu.pct", "-cpu.pct"])
def test_a_limit_gives_the_head_of_the_whole_order(tmp_path, limit, order):
    """Whether most rows change in a sample, or few."""
    chance, ticks, samples = random.Random(limit), dict.fromkeys(range(10, 40), 0), []
    for busy in (0, 30, 30, 2, 1, 25, 0, 3):
        sample = {}
        for pid in chance.sample(sorted(ticks), busy):
            ticks[pid] += chance.randrange(1, 6)
        for pid, utime in ticks.items():
            sample |= process(pid, utime=utime)
        samples.append(sample)
    args = [*series(tmp_path, *samples), "-f", "cpu.pct", "-o", order]
    assert [report["task"] for report in reports(*args, "--limit", limit)] == [
        report["task"][:limit] for report in reports(*args)]
