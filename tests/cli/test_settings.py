"""Reading the settings file."""

import codecs
import os
from pathlib import Path

import pytest

from crew import crew, pids
from program import ROOT, reports, run
from trees import GIB, MIB, process, series

SAMPLE = (ROOT / "tests/data/settings.ini").read_text()
ROWS = [
    {"pid": 400, "comm": "Postgres", "rss": 2 * GIB},
    {"pid": 5000, "comm": "backup job", "rss": GIB},
    {"pid": 30, "comm": "nginx", "rss": 100 * MIB},
]
SPELLINGS = {
    "plain": SAMPLE,
    "CRLF": SAMPLE.replace("\n", "\r\n"),
    "CR": SAMPLE.replace("\n", "\r"),
    "no last line end": SAMPLE.rstrip(),
    "BOM": "\ufeff" + SAMPLE,
    "BOM before a section": "\ufeff" + SAMPLE.split("\n", 1)[1],
    "UTF-16 LE": codecs.BOM_UTF16_LE + SAMPLE.replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16 BE": codecs.BOM_UTF16_BE + SAMPLE.encode("utf-16-be"),
    "Latin-1 comment": b"# r\xe9glages\n" + SAMPLE.encode(),
    "upper case": SAMPLE.upper(),
    "title case": SAMPLE.title(),
    "indented": SAMPLE.replace("\n", " \t\n    "),
    "spaces in brackets": SAMPLE.replace("[", "[ ").replace("]", " ]"),
    "no spaces": SAMPLE.replace(" ", ""),
    "no-break spaces": SAMPLE.replace(" ", "\xa0"),
    "colons": SAMPLE.replace(" =", ":"),
    "hyphens": SAMPLE.replace("_", "-"),
    "comments": SAMPLE.replace("]\n", "] ; why\n").replace("rss\n", "rss # big\n"),
    "quotes": SAMPLE.replace("= pid, comm, rss", '= "pid, comm, rss"').replace("yes", "'yes'"),
    "other switches": SAMPLE.replace("yes", "True").replace("= no", "= 0"),
    "decimal comma": SAMPLE.replace("0.5", "0,5"),
    "empty values": SAMPLE + "[general]\nreaders =\n[net]\nsort =\n",
    "the last wins": "[task]\nsort = pid\n" + SAMPLE,
    "a long line": SAMPLE.replace("comm, ", "comm, " * 1500),
    "a long comment": "#" + " sort = pid" * 9000 + "\n" + SAMPLE,
}


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(os.fsencode(content))
    return path


def usual_file():
    return Path.home() / ".config/drilltop/config.ini"


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings(tmp_path, spelling):
    file = saved(tmp_path / "my.ini", SPELLINGS[spelling])
    assert reports(*crew(tmp_path), "--config", file)[0]["task"] == ROWS


def test_flags_override_the_file(tmp_path):
    file = saved(tmp_path / "my.ini", SAMPLE + "[general]\nreaders = -procfs\n")
    [report] = reports(*crew(tmp_path), "--config", file, "-f", "uid", "-o", "uid",
                       "--readers", "procfs")
    assert report["task"] == [
        {"pid": 400, "uid": 70}, {"pid": 30, "uid": 33}, {"pid": 5000, "uid": 0}]


@pytest.mark.parametrize("setting, expected", [
    ("kernel_threads = off", [30, 400, 1, 5000]), ("tree = on", [1, 30, 400, 5000, 2]),
])
def test_switches(tmp_path, setting, expected):
    assert pids(tmp_path, "--config", saved(tmp_path / "my.ini", setting)) == expected


def test_the_usual_file_does_not_change_how_a_report_looks(tmp_path):
    flags = crew(tmp_path)
    before = run(*flags)
    saved(usual_file(), SAMPLE + "[screen]\nthreads = yes\ntree = yes\nfull_command = yes\n")
    after = run(*flags)
    assert (after.stdout, after.stderr) == (before.stdout, b"")


def test_which_file_chooses_the_readers(tmp_path, monkeypatch):
    flags = crew(tmp_path)
    saved(usual_file(), "[general]\nreaders = -procfs\n")
    assert b"settings" in run(*flags, status=1).stderr
    run(*flags, "--config", "/dev/null")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    run(*flags)
    saved(tmp_path / "drilltop/config.ini", "[general]\nreaders = -procfs\n")
    run(*flags, status=1)
    monkeypatch.delenv("XDG_CONFIG_HOME")
    monkeypatch.delenv("HOME")
    run(*flags)


@pytest.mark.parametrize("content, said", [
    ("[general]\ndealy = 2", ["'dealy'", "'delay'?"]),
    ("[genral]\ndelay = 2", ["[genral]", "'general'?"]),
    ("[task]\ncolums = rss", ["'colums'", "'columns'?"]),
    ("[general]\nsort = rss", ["'sort'", "[task]"]),
    ("[general]\ndelay = soon", ["delay", "'soon'"]),
    ("[general]\ndelay = 0", ["delay", "'0'", "0.05"]),
    ("[general]\nhistory = 32", ["history", "unit"]),
    ("[general]\nreaders = procsf", ["readers", "'procfs'?"]),
    ("[screen]\ntree = maybe", ["tree", "'maybe'"]),
    ("[screen]\npane = tasks", ["pane", "'task'?"]),
    ("[task]\ncolumns = pid, rsss", ["columns", "'rsss'", "'rss'?"]),
    ("[net]\nsort = rss", ["sort", "'net'", "'rss'"]),
    ("[general]\ndelay 2", ["'delay 2'"]),
    ("\n[general", ["'[general'"]),
    ("[general]\n\x1b[2J = \udcff", ["'?[2J'"]),
    ("[task]\ncolumns = " + "rss, " * 9000, ["too long"]),
], ids=lambda value: ascii(value)[1:-1][:32])
def test_a_fault_warns_in_the_usual_file_and_fails_in_a_named_one(tmp_path, content, said):
    file, flags = saved(usual_file(), content), crew(tmp_path)
    warned, failed = run(*flags), run(*flags, "--config", file, status=2)
    assert b"nginx" in warned.stdout and not failed.stdout and warned.stderr == failed.stderr
    [message] = failed.stderr.decode().splitlines()
    assert [part for part in (f"{file}:2: ", *said) if part not in message] == [], message


def test_every_bad_line_is_told_and_the_good_ones_count(tmp_path):
    saved(usual_file(), "what\r\n[general]\r\ndelay = x\r\nreaders = -procfs\r\nnonsense\r\n")
    *faults, outcome = run(*crew(tmp_path), status=1).stderr.decode().splitlines()
    assert [line.split(":")[2] for line in faults] == ["1", "3", "5"] and "'procfs'" in outcome


@pytest.mark.parametrize("content, said", [
    (None, "Is a directory"),
    (b"\x7fELF\x00\x00", "not a text file"),
    (codecs.BOM_UTF16_LE + b"a\x00b", "not a text file"),
    (b"\n" * (2 << 20), "too large"),
], ids=["directory", "binary", "half of UTF-16", "huge"])
def test_a_file_that_cannot_be_read(tmp_path, content, said):
    file, flags = usual_file(), crew(tmp_path)
    if content is None:
        file.mkdir(parents=True)
    else:
        saved(file, content)
    for done in run(*flags), run(*flags, "--config", file, status=1):
        assert str(file) in done.stderr.decode() and said in done.stderr.decode()


def test_only_a_named_file_has_to_exist(tmp_path):
    flags = crew(tmp_path)
    assert run(*flags).stderr == b""
    assert b"gone.ini" in run(*flags, "--config", tmp_path / "gone.ini", status=1).stderr


@pytest.mark.parametrize("text, said", [
    ("[task]\ngroup_by = cpu.pct\n", ":2: group_by: 'cpu.pct' is a measurement"),
    ("[screen]\ngroup-by = user\n", ":2: 'group-by' belongs in a table's section"),
    ("[screen]\nmem_unit = big\n", ":2: mem_unit: 'big' is not k, m, g")])
def test_a_wrong_grouping_or_unit(tmp_path, text, said):
    (tmp_path / "my.ini").write_text(text)
    assert said in run("-bn1", "--config", tmp_path / "my.ini", status=2).stderr.decode()


def test_the_usual_file_changes_neither_the_rows_nor_the_units_of_a_report(tmp_path, monkeypatch):
    flags = "-b", "-f", "pid,rss", *series(tmp_path, *[process(7, rss=GIB // 4096)] * 2)
    before = run(*flags).stdout
    path = tmp_path / "drilltop/config.ini"
    path.parent.mkdir()
    path.write_text("[screen]\nTask-Unit = K\n[task]\ngroup by = user\n")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert run(*flags).stdout == before and b" 1.0G" in before
    assert b" 7 1048576K" in run(*flags, "--config", path).stdout
