"""Findings over time, their thresholds, the table in every output, and `drilltop why`."""

import csv
import io
import json
import re
import signal
import subprocess

import pytest

from cgtrees import V1, V2, id_of
from fs_trees import filesystem
from incidents import (listed, throttling, totals, usual_thresholds_fixture, why,  # noqa: F401
                       working)
from kernel_log import quiet
from nic_drivers import ethtool
from program import BUILD, DRILLTOP, ROOT, reports, run
from protocol_trees import protocols
from sandbox import TIMEOUT, sandbox_fixture, wait_until  # noqa: F401
from sshd import HOST, far_fixture  # noqa: F401
from socket_dumps import dumps
from terminal import Terminal
from trees import FIRST_UPTIME, machine, series, uptime

SENTENCE = "checkout is throttled in 94% of periods (limit 0.5 CPU)"
# In the order in which they rank.
KINDS = [name.replace("_", "-") for name in re.findall(
    r"\tRULE\((\w+)\)", (ROOT / "src/findings/rules/list.h").read_text())]


def states(directory, samples, *args):
    """A letter for each report: ongoing, ended, unknown, or a dot."""
    return "".join("".join(row["state"][0] for row in rows.values()) or "."
                   for rows in listed(directory, samples, *args))


def apart(samples, seconds):
    return [files | uptime(FIRST_UPTIME + n * seconds) for n, files in enumerate(samples)]


def test_a_blip_raises_nothing(tmp_path):
    assert states(tmp_path, throttling([0, 90, 0, 0, 90, 0])) == "......"


def test_bursts_that_keep_coming_add_up(tmp_path):
    assert states(tmp_path, throttling([0, *[90, 0, 0] * 3])) == ".......ooo"
    assert states(tmp_path, throttling([0, *[90, 0, 0, 0, 0] * 3])) == "." * 16


def test_held_then_ended_then_dropped(tmp_path):
    samples = throttling([0, 50, 94, 60, *[0] * 6])
    assert states(tmp_path, samples, "--threshold", "fade=5") == "..ooooee.."
    [row] = listed(tmp_path, samples)[-1].values()
    assert row["summary"] == SENTENCE.replace(" is ", " was ")
    assert (row["since"], row["until"], row["duration"]) == (
        "2026-01-01T00:16:41.000Z", "2026-01-01T00:16:44.000Z", 3 * 10**9)


def test_what_comes_and_goes_is_one_finding(tmp_path):
    found = listed(tmp_path, throttling([90, 90, *[0, 0, 30] * 3]))
    assert {(row["state"], row["severity"], row["since"]) for [row] in map(dict.values, found)} == {
        ("ongoing", "critical", "2026-01-01T00:16:40.000Z")}


def test_what_is_wrong_from_the_start_does_not_wait(tmp_path):
    assert states(tmp_path, apart(throttling([90, 90, 0, 0]), 0.25)) == "oo.."


def test_a_missing_figure_neither_raises_nor_ends(tmp_path):
    samples = throttling([90] * 10)
    for files in samples[3:9]:
        files[f"sys/fs/cgroup/docker/{id_of('checkout')}/cpu.stat"] = None
    assert states(tmp_path, samples, "--threshold", "fade=1") == "oooouuuuuo"
    assert states(tmp_path, samples[3:9]) == "....."


def test_a_subject_that_is_gone_or_idle_has_ended(tmp_path):
    assert states(tmp_path, throttling([90] * 2) + throttling([90] * 2)[-1:] * 4) == "oooooe"
    assert states(tmp_path, throttling([90] * 2) + [V2.host()] * 3) == "ooooe"


def test_spikes_and_kills_linger(tmp_path):
    samples = [files | V2.host() | V2.cgroup("/web", kills=int(n > 3))
               for n, files in enumerate(working(gzip=[0, 0, 90, 0, 0, 0, 0]))]
    for n, later in enumerate((64, 119, 130), 5):
        samples[n] |= uptime(FIRST_UPTIME + later)
    assert [list(rows) for rows in listed(tmp_path, samples)[3:]] == [
        ["oom-kill/web", "cpu-spike/100"]] * 3 + [[]]


def test_thresholds_come_from_the_file_the_environment_and_flags(tmp_path, monkeypatch):
    samples, config = throttling([40]), tmp_path / "home/.config/drilltop/config.ini"
    config.parent.mkdir(parents=True)
    config.write_text("[Thresholds]\ncpu-throttled = 41%\n")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert states(tmp_path, samples) == "."
    monkeypatch.setenv("DRILLTOP_THRESHOLDS", "cpu-throttled=39,5, hold=1s")
    assert states(tmp_path, samples) == "o"
    assert states(tmp_path, samples, "--threshold", "all=off") == "."
    assert states(tmp_path, samples, "--threshold=all=off", "--threshold=cpu-throttled=on") == "o"


@pytest.mark.parametrize("text, message", [
    ("cpu-throtled=5", "unknown threshold 'cpu-throtled'; did you mean 'cpu-throttled'?"),
    ("cpu-throttled=101", "cpu-throttled: '101' is not a percentage from 0 to 100"),
    ("oom-kill=-1", "oom-kill: '-1' is not a number of 0 or more"),
    ("hold=off", "hold: 'off' is not a time of up to a day, such as 2s or 5m"),
    ("all=3", "'all' is either on or off"),
])
def test_wrong_thresholds(tmp_path, monkeypatch, text, message):
    def refusal(*args):
        return run("why", *args, status=2).stderr.decode()

    assert refusal("--threshold", text) == f"drilltop: --threshold: {message}\n"
    (tmp_path / "ini").write_text(f"[thresholds]\n{text}\n")
    assert refusal("--config", tmp_path / "ini") == f"drilltop: {tmp_path}/ini:2: {message}\n"
    monkeypatch.setenv("DRILLTOP_THRESHOLDS", text)
    assert refusal() == f"drilltop: DRILLTOP_THRESHOLDS: {message}\n"


def test_the_manual_has_every_threshold_as_it_is():
    code = "".join(path.read_text() for path in (ROOT / "src/findings").rglob("*.c"))
    source = re.findall(r'\{ "([a-z.-]+)", ([\d.]+), THRESHOLD_', code)
    manual = (ROOT / "man/drilltop-why.1").read_text().replace("\\-", "-")
    manual = manual.replace("=2ms", "=0.002").replace("=2m", "=120")
    assert {name.split(".")[0] for name, _ in source} == {*KINDS, "hold", "fade", "linger"}
    assert source and set(source) == set(re.findall(r"(?m)^\.BR? ([a-z.-]+)=([\d.]*\d)", manual))


def test_it_is_a_table_like_any_other(tmp_path):
    trees = series(tmp_path, *throttling([94]))
    [report] = reports(*trees, "-T", "finding", "-F", "severity = critical and value > 90")
    assert list(report["finding"][0]) == "finding kind severity state subject since summary".split()
    assert reports(*trees, "-T", "finding", "-F", "kind = oom-kill")[0]["finding"] == []
    assert SENTENCE in run(*trees, "-b", "-T", "finding").stdout.decode()
    for command in (["-T", "finding"], ["why"]):
        [row] = csv.DictReader(io.StringIO(run(*trees, *command, "--format=csv").stdout.decode()))
        assert row["summary"] == SENTENCE
    assert run("get", *trees, "finding.*.summary").stdout.decode().endswith(f" {SENTENCE}\n")
    assert run("get", *trees, f"{row['subject']}.cpu.limit").stdout == b"0.5\n"
    assert re.search(r"(?m)^finding +finding ", run("list").stdout.decode())
    assert re.search(r"(?m)^since +text ", run("list", "finding").stdout.decode())


def test_why_in_sentences(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    lines = run("why", *series(tmp_path, *throttling([94] * 3))).stdout.decode().split("\n")
    assert lines[:2] == [f"critical: {SENTENCE}.",
                         "    cpu-throttled  container.checkout  already under way at 00:16:40"]
    later = series(tmp_path, *throttling([0, 94, 94]))
    assert b"container.checkout  since 00:16:41\n" in run("why", *later).stdout
    assert why(*later)["finding"][0]["onset"] == "seen"
    assert b"already under way at 00:16:40, until 00:16:42\n" in run(
        "why", *series(tmp_path, *throttling([94, 94, 0, 0, 0]))).stdout


def test_people_are_shown_local_times_and_scripts_utc(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "EST5")
    args = [*series(tmp_path, *throttling([0, 94, 94, *[0] * 5])), "-T", "finding", "-f",
            "since,until"]
    assert run(*args, "-b").stdout.split()[-2:] == [b"19:16:41", b"19:16:43"]
    assert run(*args, "--format", "csv").stdout.endswith(
        b",2026-01-01T00:16:41.000Z,2026-01-01T00:16:43.000Z\r\n")


def test_why_says_what_it_checked_and_what_not(tmp_path):
    args = [*series(tmp_path, *throttling([0] * 3)), "--readers=-nic", "--threshold=cpu-spike=off"]
    lines = run("why", *args).stdout.decode().splitlines()
    assert lines[0] == "No findings in what was checked."
    assert re.match(r"Checked \(watched for 3 s\): .*oom-kill, .*cpu-throttled, ", lines[1])
    assert "cpu-spike" not in lines[1]
    assert re.match("No rule for: .*hardware errors", lines[-1])
    assert "Not seen: cpu-spike (switched off)." in lines
    answer = why(*args)
    assert (answer["finding"], answer["watched"]) == ([], 3)
    assert {"kind": "queue-skew", "reason": "reader 'nic' gave nothing"} in answer["unseen"]
    assert "cpu-throttled" not in {each["kind"] for each in answer["unseen"]}
    assert sorted(answer["checked"] + [each["kind"] for each in answer["unseen"]]) == sorted(KINDS)
    assert "hardware errors" in answer["unchecked"]
    assert (answer["since"], answer["holes"]) == ("2026-01-01T00:16:40.000Z", [])


@pytest.mark.parametrize("intervals, holes", [
    ([1, 1, 16, 1], [16]), ([16, 1], [16]), ([1] * 9 + [16, 20] + [1] * 9 + [5], [16, 20, 5]),
    ([10, 10, 26, 10], [26]), ([1, 2, 1], []), ([0.25, 5], []), ([1] * 6 + [10] * 6, [])], ids=str)
def test_why_names_the_holes(tmp_path, monkeypatch, intervals, holes):
    monkeypatch.setenv("TZ", "UTC")
    trees = series(tmp_path, *(uptime(FIRST_UPTIME + time) for time in totals(intervals)))
    run("record", *trees, tmp_path / "file")
    for source in trees, ("-r", tmp_path / "file"):
        assert [hole["seconds"] for hole in why(*source)["holes"]] == holes
    text = run("why", "-r", tmp_path / "file").stdout.decode()
    assert re.findall(r"(\d+) s from 2026", text) == [str(n) for n in sorted(holes, reverse=True)]


def test_why_names_figures_that_were_missing_for_a_while(tmp_path):
    samples = throttling([0] * 5)
    for files in samples[1:3]:
        files[f"sys/fs/cgroup/docker/{id_of('checkout')}/cpu.stat"] = None
    assert {"kind": "cpu-throttled", "reason": "its figures were missing for 3 s"} in why(
        *series(tmp_path, *samples))["unseen"]


def test_why_names_the_figure_that_a_machine_lacks(tmp_path):
    def sample(n):
        return (machine(n) | V1.host() | V1.cgroup("/web", only=["cpu,cpuacct"])
                | ethtool({}, "e1000") | quiet() | filesystem() | protocols() | dumps())

    answer = why(*series(tmp_path, sample(1), sample(2)))
    assert {each["kind"]: each["reason"] for each in answer["unseen"]} == {
        "oom-kill": "this machine does not give cgroup.mem.oom_kills",
        "fs-filling": "it takes 2.2 s of watching",
        "crash-loop": "without BPF, a process that ends between two samples is missed",
        "fd-limit": "some processes' descriptors cannot be counted",
        "pid-limit": "this machine does not give system.threads.pct",
        "memory-leak": "it takes 30 s of watching",
        "memory-low": "this machine does not give cgroup.mem.own.pct",
        "memory-thrashing": "this machine does not give cgroup.mem.refaults",
        "queue-skew": "eth0 has no counters for its receive queues"}


def test_why_claims_nothing_of_samples_that_span_no_time(tmp_path):
    assert run("why", *series(tmp_path, {}), "-n", 1, "-d", 0.05).stdout.startswith(
        b"The samples span no time")


def test_why_watches_for_three_seconds_or_until_interrupted():
    assert 3 - 0.1 < why("--readers", "procfs", "-d", 0.5)["watched"] < TIMEOUT
    with subprocess.Popen([DRILLTOP, "why", "-n", "9999", "--format", "json"],
                          stdout=subprocess.PIPE) as process:
        def catches():
            status = open(f"/proc/{process.pid}/status").read()
            return int(re.search(r"SigBlk:\t(\w+)", status)[1], 16) >> signal.SIGINT - 1 & 1

        wait_until(catches, "it to start")
        process.send_signal(signal.SIGINT)
        assert "unseen" in json.loads(process.communicate(timeout=TIMEOUT)[0])


def test_a_replay_has_the_same_findings_and_why_has_each_time(tmp_path):
    trees = series(tmp_path, *throttling([0, 94, 94, *[0] * 5, 50, 50]))
    asked = ("-T", "finding", "-f", "all", "--threshold", "fade=4")
    run("record", *trees, tmp_path / "file")
    assert reports("-r", tmp_path / "file", *asked) == reports(*trees, *asked)
    assert [(row["state"], row["value"]) for row in why("-r", tmp_path / "file", *asked[4:])[
        "finding"]] == [("ongoing", 50), ("ended", 94)]
    [row] = why("-r", tmp_path / "file", "--from", "+6s")["finding"]
    assert row["value"] == 50
    assert run("get", "-r", tmp_path / "file", *asked[4:], "finding.*.since").stdout.endswith(
        b" 2026-01-01T00:16:48.000Z\n")


def test_a_recording_of_the_first_release():
    file = ROOT / "tests/data/recording-1.dtr"
    assert why("-r", file)["watched"] > 0
    assert [row["subject"] for row in why("-r", file, "--threshold", "all=off,cpu-steal=1")[
        "finding"]] == ["system"]


def test_over_ssh(far):
    trees = series(far.dir, *throttling([94] * 2))
    trees[1].parent.chmod(0o755)
    here, there = (far.run_drilltop("why", *trees, *host).stdout for host in ((), HOST))
    assert SENTENCE.encode() in there and here == there
    far.wait_deserted()


def test_names_cannot_reach_the_terminal_raw(tmp_path):
    trees = series(tmp_path, *working(**{"a\x1b[2J%s\udcff": [0, 90, 0]}))
    assert b"a?[2J%s? (100) spiked" in run("why", *trees).stdout
    assert why(*trees)["finding"][0]["summary"].startswith("a\x1b[2J%s\ufffd (100)")


def test_only_sentences_for_people_are_translated(sandbox, monkeypatch):
    prefix = re.search(r"^prefix = (.*)", (BUILD / "Makefile").read_text(), re.M)[1]
    messages = sandbox.dir / "prefix/share/locale/xx/LC_MESSAGES"
    messages.mkdir(parents=True)
    subprocess.run(["msgfmt", "-o", messages / "drilltop.mo", "-"], check=True, text=True, input="""
        msgid ""
        msgstr "Content-Type: text/plain; charset=UTF-8\\n"
        msgid "%s is throttled in %.0f%% of periods"
        msgstr "%2$.0f%% HELD: %1$s"
        msgid "critical"
        msgstr "GRAVE"
        msgid "switched off"
        msgstr "OFF"
        """)
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", sandbox.dir / "de_DE"], check=True)
    sandbox.run("mount", "--bind", sandbox.dir / "prefix", prefix)
    common = [*series(sandbox.dir, *throttling([94])), "--threshold", "cpu-spike=off"]

    def for_programs():
        return [sandbox.run_drilltop(*common, *args).stdout for args in (
            ["why", "--format=json"], ["why", "--format=csv"], ["-T", "finding", "--format=json"],
            ["get", "finding.*.summary"])]

    before = for_programs()
    for name, value in ("LOCPATH", sandbox.dir), ("LANG", "de_DE"), ("LANGUAGE", "xx"):
        monkeypatch.setenv(name, str(value))
    assert for_programs() == before and all(SENTENCE.encode() in each for each in before)
    text = sandbox.run_drilltop("why", *common).stdout
    assert text.startswith(b"GRAVE: 94% HELD: checkout") and b"cpu-spike (OFF)" in text


def test_a_gap_between_two_runs_is_not_claimed(tmp_path):
    later = [files | uptime(FIRST_UPTIME + 3600 + n)
             for n, files in enumerate(throttling([50, 50]))]
    for samples in throttling([94, 94]), later:
        run("record", *series(tmp_path, *samples), tmp_path / "file")
    assert [(row["state"], row["duration"], row["until"])
            for row in why("-r", tmp_path / "file")["finding"]] == [
        ("ongoing", 2 * 10**9, None), ("unknown", 2 * 10**9, None)]
    assert why("-r", tmp_path / "file")["holes"] == [
        {"since": "2026-01-01T00:16:42.000Z", "seconds": 3598}]


def test_why_breaks_its_lines_between_words_on_a_terminal_alone(tmp_path):
    args = [str(word) for word in ("why", *series(tmp_path, *throttling([94] * 3)))]
    piped = run(*args).stdout.decode()
    assert f"critical: {SENTENCE}.\n" in piped
    with Terminal([str(DRILLTOP), *args], size=(42, 90), env={"TZ": "UTC"}) as term:
        assert term.wait_exit() == 0
        assert term.screen().lines[:2] == ["critical: checkout is throttled in 94% of",
                                           "  periods (limit 0.5 CPU)."]
        assert len(term.screen().text.split()) == len(piped.split())


def test_a_summary_that_would_be_cut_goes_under_its_row(tmp_path):
    trees = series(tmp_path, *throttling([94]))
    args = [str(word) for word in ("-b", "-T", "finding", *trees)]

    def lines(*more):
        return run(*args, *more).stdout.decode().splitlines()[1:]

    heading, row = whole = lines()
    assert heading.endswith(" SUMMARY") and row.endswith(f" {SENTENCE}")
    assert lines("-w", len(row)) == whole
    assert lines("-w", len(row) - 1) == [heading.removesuffix("SUMMARY").rstrip(), "  SUMMARY",
                                         row.removesuffix(f" {SENTENCE}"), f"  {SENTENCE}"]
    assert lines("-w", 39) == ["FINDING", "  SUMMARY", row.split()[0],
                               "  checkout is throttled in 94% of", "  periods (limit 0.5 CPU)"]
    with Terminal([str(DRILLTOP), *args], size=(80, 24)) as term:
        assert term.wait_exit() == 0
        assert term.screen().lines[4] == f"  {SENTENCE}"


def test_a_recording_without_its_flag_gets_a_hint(tmp_path):
    (file := tmp_path / "night.dtr").touch()
    for args, hint in ([file], file), (["why", file], file), (["replay", file], "FILE"):
        assert f"; did you mean '-r {hint}'?" in run(*args, status=2).stderr.decode()
    assert b"-r " not in run("why", tmp_path / "absent", status=2).stderr
