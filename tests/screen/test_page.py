"""A row's page: its sections, limits and graphs, its lists, and the fields' names."""

import re

import pytest

from docker_host import host
from kernel_log import logged
from plugins import probe, things
from program import DRILLTOP, ROOT, run
from sandbox import sandbox_fixture  # noqa: F401
from screens import (BY_CPU, HINTS, is_coloured, keys, office, on_office, on_sandbox, on_trees,
                     pids, running, saved_past, selected)
from trees import MIB, Link, diskstats, limits, machine, meminfo, process

LARGE = (200, 55)
SOFT = {"open files": 1024, "address space": 400 * MIB, "processes": None, "locked memory": None,
        "core file size": 0, "stack size": None, "cpu time": None}


def php(n):
    """The office, in which php is near a limit and has two children."""
    return (office(n) | limits(44, SOFT) | process(45, "convert", ppid=44)
            | process(46, "sendmail", ppid=44) | process(47, "gs", ppid=45)
            | process(44, "php", ["php", "index.php"], utime=40 * n, rss=50 * MIB // 4096, uid=33,
                      ppid=30, vsize=380 * MIB, start=94100, written=3 * MIB * n)
            | {"proc/44/exe": Link("/usr/bin/php8"), "proc/44/cwd": "/srv/\033[31mwww"})


def on_php(directory, **options):
    return on_trees(directory, [php(1), php(2)], **options)


def page_number(screen):
    found = screen.search(r"page (\d+) of (\d+)")
    return (int(found[1]), int(found[2])) if found else (1, 1)


def all_pages(term):
    """The text of each page in turn."""
    count = page_number(term.see(HINTS))[1]
    texts = []
    for number in range(1, count + 1):
        texts.append(term.expect(page_number, (number, count)).text)
        term.keys("Right")
    return texts


def fields_of(table):
    return {line.split()[0] for line in run("list", table).stdout.decode().splitlines()[1:]}


def assert_has(text, *patterns):
    assert [pattern for pattern in patterns if not re.search(pattern, text, re.M)] == [], text


def test_a_process_at_80_by_24(tmp_path):
    with on_php(tmp_path) as term:
        term.keys("Enter")
        term.see("Tasks › 44 php")
        first, *others = all_pages(term)
        assert_has(first, r"^ php index\.php$", "^ Parents  1 init › 30 nginx$", r"CPU 40\.0%",
                   r"Memory 50\.0M", r"Writes 3\.0M/s", "State +sleeping", "User +www-data, ID 33",
                   r"Age +60\.0s", "Executable +/usr/bin/php8", r"Directory +/srv/\?\[31mwww",
                   "Open files +- of 1024", "Address space +380M of 400M ■■■", "→ CPU, ")
        assert_has("".join(others), "Time used +800ms", r"Writes +3\.0M/s, 6\.0M in all")


def test_what_is_off_or_empty_is_left_out(tmp_path):
    with on_php(tmp_path, size=LARGE) as term:
        term.keys("Enter")
        screen = term.see("Address space +380M of 400M")
        assert is_coloured(screen, "380M of") and page_number(screen) == (1, 1)
        for absent in "Traced", "Asleep", "Core dump", "User's tasks", "Swapped", "Kernel thread":
            assert absent not in screen


@pytest.mark.parametrize("table", ["task", "container", "disk"])
def test_v_shows_every_field_by_name(tmp_path, table):
    samples = [host(n) | diskstats({"sda": dict(reads=10 * n)}) for n in (1, 2)]
    names = fields_of(table)
    with on_trees(tmp_path, samples, "-T", table, size=(120, 30)) as term:
        term.keys("Enter", "v")
        term.see("v labels")
        assert names - set("\n".join(all_pages(term)).split()) <= {"allocated"}
        term.keys("v")
        term.see("v names")


def test_names_come_with_the_values_that_a_filter_sees(tmp_path):
    with on_php(tmp_path, size=LARGE) as term:
        term.keys("Enter", "v")
        assert_has(term.see("v labels").text, r"state +S\b", r"io\.write +6\.0M +:rate 3\.0M",
                   r"io\.write:rate 3\.0M/s", r"stack\.limit +-", r"runq\.latency +-")


def test_to_a_parent_and_to_a_child(tmp_path):
    with on_php(tmp_path) as term:
        term.keys("Enter")
        term.see(r"Parents and children \(Tab\)")
        term.keys("Tab")
        screen = term.expect(pids, [1, 30, 44, 45, 46])
        assert selected(screen) == "44" and screen.search("├─convert\n.*└─sendmail")
        term.keys("Up", "Enter")
        term.see("Tasks › 44 php › 30 nginx")
        term.keys("Escape", "Down", "Down", "Enter")
        term.see("Tasks › 44 php › 45 convert(.*\n)+ Parents  1 init › 30 nginx › 44 php$")
        term.click(*term.screen().find("1 init"))
        assert "Parents  " not in term.see("› 45 convert › 1 init")


def test_a_large_screen_has_both_lists_and_a_click_chooses(tmp_path):
    with on_php(tmp_path, size=LARGE) as term:
        term.keys("Enter")
        screen = term.expect(pids, [1, 30, 44, 45, 46])
        assert screen.search(r"^ Threads\n +TID") and selected(screen) == ""
        term.click(*screen.find("sendmail"))
        term.expect(selected, "46")


def test_the_family_follows_an_adoption(tmp_path):
    chain = process(1, "init", ppid=0) | process(7, "low", ppid=6) | process(9, "own", ppid=7)
    samples = [chain | process(6, "mid", ppid=1)] * 2 + [chain | process(7, "low", ppid=1)]
    with on_trees(tmp_path, samples) as term:
        term.select(9)
        term.keys("Enter", "Tab")
        term.expect(pids, [1, 7, 9])
        term.keys("[")
        assert "Parents  1 init › 6 mid › 7 low" in term.expect(pids, [1, 6, 7, 9])


def test_a_long_or_circular_chain_of_parents(tmp_path):
    sample = process(70, "hen", ppid=71) | process(71, "egg", ppid=70)
    for pid in range(1, 31):
        sample |= process(pid, "shell", ppid=pid - 1)
    with on_trees(tmp_path, [sample] * 2) as term:
        term.select(30)
        term.keys("Enter")
        term.see("Parents  1 shell › … › .* › 29 shell$")
        term.keys("Escape")
        term.select(70)
        term.keys("Enter")
        term.see("Parents  71 egg$")


def test_drilling_down_and_back(tmp_path):
    with on_office(tmp_path) as term:
        term.keys("Down", "Enter")
        screen = term.expect(pids, [31, 30])
        assert_has(screen.text, "Tasks › 30 nginx", "^ nginx -g daemon$", "Memory 100M")
        assert selected(screen) == ""
        term.keys("Down")
        term.expect(selected, "31")
        term.keys("Enter")
        term.see(r"Tasks › 30 nginx › 31 pool(.*\n)+ CPU 10\.0%")
        term.expect(pids, [30])
        term.keys("Escape")
        term.expect(selected, "31")
        term.keys("BSpace")
        assert selected(term.expect(pids, BY_CPU)) == "30"


def test_a_cpu_opens_into_its_threads_and_an_irq_into_its_cpus(tmp_path):
    with on_office(tmp_path) as term:
        term.keys("1", "Down", "Enter")
        term.expect(pids, [31])
        term.keys("8", "Enter")
        assert keys(term.see(r"CPU 1 +60\.0/s, 120 in all")) == ["1"]


def test_a_quota_is_the_limit_of_cpu_use(tmp_path):
    with on_trees(tmp_path, [host(1), host(2)], "-T", "container") as term:
        term.keys("Enter")
        term.see(r"Use +50\.0% of 50% ■+ (.*\n)+ Throttled +94\.0% of the periods")


def test_a_graph_has_the_past_and_a_line_stays_through_a_quiet_interval(tmp_path):
    samples = [diskstats({"sda": dict(reads=min(n, 3), busy_ms=busy)})
               for n, busy in enumerate([0, 1000, 1500, 1750, 1750])]
    with on_trees(tmp_path, samples, "-T", "disk", size=(80, 17)) as term:
        term.keys("Enter")
        screen = term.see(r"Busy 0\.0%")
        top = screen.find(r"Busy 0\.0%")[1]
        plot = [line[15:19].strip() for line in screen.lines[top + 1:top + 4]]
        assert plot == ["█", "█▄", "██▆_"]
        assert "each takes" not in screen
        term.keys("[")
        term.see(r"Busy 25\.0%(.*\n)+.*each takes +0")
        term.keys("]")
        term.see("each takes +-")


def test_the_machines_page_turns(tmp_path):
    with on_office(tmp_path, "-T", "system", size=(80, 16)) as term:
        count = page_number(term.see("Up for +16m41s"))[1]
        for forth, back in ("Right", "Left"), ("NPage", "Home"):
            term.keys(forth)
            assert "Up for" not in term.expect(page_number, (2, count))
            term.keys(back)
            term.expect(page_number, (1, count))


def test_the_machines_memory_is_in_plain_words(tmp_path):
    def sample(n):
        return (machine(n) | meminfo(MemTotal=8 << 20, AnonPages=2 << 20, PageTables=3 << 10)
                | {"proc/vmstat": f"pgmajfault {7 * n}\noom_kill 2\n"})

    with on_trees(tmp_path, [sample(1), sample(2)], "-T", "system", size=LARGE) as term:
        assert_has(term.see("Up for").text, r"  programs +2\.0G", r"Page tables +3\.0M",
                   r"Major faults +7\.0/s, 14 in all", r"OOM kills +2\b")


def test_a_line_of_the_log_is_shown_in_full(tmp_path):
    text = " ".join(f"word{n}" for n in range(30))
    with on_trees(tmp_path, logged([(5, 6, text)]), "-T", "event") as term:
        term.keys("Enter")
        screen = term.see("Kind +other$")
        assert text in " ".join(screen.text.split())


def test_a_note_is_broken_between_words():
    with running([DRILLTOP, "-d", "0.1", "-T", "net", "-F", "name = lo"], r" lo ") as term:
        term.keys("v")
        assert "  and no mq qdisc" in term.see("no queue counters")


def test_a_plugins_page_comes_from_its_declarations(tmp_path):
    with on_trees(tmp_path, map(things, range(4)), "--plugin", probe(), "-T", "thing") as term:
        term.select("beta")
        term.keys("Enter")
        assert_has(term.see("Things › beta").text, r"^ Hits 35\.0/s", r"Hits +35\.0/s, 63 in all",
                   "Its process +1", "Hits by lane 1")


def test_it_reads_its_own_row_only_and_a_rewind_says_what_is_lacking(sandbox):
    for pid in 500, 600:
        sandbox.spawn("worker", pid)
    with on_sandbox(sandbox) as term:
        term.select(500)
        term.keys("Enter")
        term.see(r"Executable\s+(.*\n)?.*/workload")
        term.see(r"Open files +\d+ of \d+")
        read = {row["pid"] for report in saved_past(sandbox, term, "-f", "exe,pss,handles.limit")
                for row in report["task"] if row["exe"] or row["pss"] or row["handles.limit"]}
        assert read == {500}
        term.keys(*["{"] * 10)
        screen = term.see("What was not being read at this time is left out")
        assert "Executable" not in screen and "State" in screen


def test_a_replay_of_the_first_release():
    old = ROOT / "tests/data/recording-1.dtr"
    with running([DRILLTOP, "-r", old], HINTS, size=LARGE) as term:
        term.keys("Enter")
        assert_has(term.see("Tasks › 812 nginx").text, r"Started +\d", "Open files +3 ",
                   r"Major faults +2\.0/s, 202 in all", "Parents  1 init$")


def test_the_outlines_name_only_fields_that_exist():
    """A line with a slip in it would be passed over without a word."""
    checked = 0
    for path in (ROOT / "src").rglob("outline.c"):
        text = re.sub(r'N_\(".*?"\)|"%s"', "", path.read_text())
        for tables, lines in re.findall(r"PAGES_OF\((.*?)\)(.*?)(?=PAGES_OF|\Z)", text, re.S):
            known = set().union(*map(fields_of, tables.replace("FINDING_TABLE", "finding")
                                     .strip('"').split()))
            named = " ".join(re.findall('"(.*?)"', re.sub(r"WORDS\(.*?\)", "", lines, flags=re.S)))
            assert set(named.split()) - {name.removesuffix(".N") for name in known} == set(), path
            checked += len(named.split())
    assert checked > 300
