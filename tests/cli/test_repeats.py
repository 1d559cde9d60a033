"""A flag that is given twice is never a silent choice."""

import pytest

from program import reports, run, within
from screens import office
from trees import series


@pytest.fixture
def flags(tmp_path):
    return series(tmp_path, office(1), office(2))


@pytest.mark.parametrize("line, words", [
    ("--ssh-command=false --host=web1 --host=web2 --host=web3",
     "--host takes one machine, but 'web1' and 'web2'"),
    ("--ssh-command=false --host=web1,web2", "--host takes one machine, not a list"),
    ("-d1 --delay=2", "--delay is given twice, as '1' and as '2'"),
    ("-n1 -n2", "--iterations is given twice"), ("-ra -rb", "--replay is given twice"),
    ("--format=json --format=csv", "--format is given twice"),
    ("-u root -u daemon", "--user is given twice"), ("-w -w 80", "--width is given twice"),
    ("-o rss -o pid", "--sort is given twice"),
    ("-T net --limit 1 -T cpu --limit 3 -T net --limit 2", "as '1' and as '2'"),
    ("--readers=procfs --readers=cgroup", "--readers is given twice"),
    ("--config=a --config=b", "--config is given twice"),
    ("-ra --from 10:00 --from 11:00", "--from is given twice"),
    ("--threshold all=off,cpu-throttled=5 --threshold cpu-throttled=6",
     "as 'cpu-throttled=5' and as 'cpu-throttled=6'"),
    ("stats --no-trunc --no-trunc=false", "as 'true' and as 'false'"),
    ("record --dir a --dir b", "--dir is given twice"),
    ("serve --listen=127.0.0.1:1 --listen=127.0.0.1:2", "--listen is given twice"),
])
def test_two_values_are_refused(line, words):
    done = run(*line.split(), status=2)
    assert done.stdout == b"" and words in done.stderr.decode()


def test_repeatable_flags_add_up_and_the_same_value_does_no_harm(flags):
    [report] = reports(*flags, *"""-n1 -n1 -b -b -p 30 -p 44 -f comm -f rss -o pid -o pid --limit 5
                       -T net -o +name --limit 1 -F name~eth -F name~1 --threshold all=off
                       --threshold cpu-throttled=5 --threshold cpu-throttled=5""".split())
    assert [list(row) for row in report["task"]] == [["pid", "comm", "rss"]] * 2
    assert [row["name"] for row in report["net"]] == ["eth1"]


@pytest.mark.parametrize("words, limit", [
    (["-c"] * 1001, "options: the limit is 1000"),
    ([f"-Tt{n}" for n in range(50000)], "options: the limit is 1000"),
    (["-Fpid>0"] * 50000, "options: the limit is 1000"),
    (["-f" + "rss," * 20000] * 2, "the limit is 128 KiB"),
    (["-p" + "1," * 20000] * 2, "PIDs: the limit is 32768"),
    (["--sysroot=/"] * 40000, "trees: the limit is 32768"),
    (["-F" + "(" * 50000 + "pid > 0" + ")" * 50000], "nested too deeply: the limit is 32"),
], ids=["-c", "-T", "-F", "-f", "-p", "--sysroot", "nesting"])
def test_too_many_are_refused_with_the_limit(words, limit):
    assert limit in run("-b", *words, status=2, prefix=within(64 << 20)).stderr.decode()


def test_many_are_taken_below_the_limits(flags):
    filters = [f"-Fpid == 30 or pid == {n}" for n in range(44, 900)]
    [report] = reports(*flags, *["-p44,30"] * 15000, *filters)
    assert [row["pid"] for row in report["task"]] == [30]
