"""Both ends of the stream, with no network between them: the command line, and bad input."""

import json
import os
import shlex
import random
import subprocess

import pytest

from program import DRILLTOP, ROOT, reports, run, within
from screens import running
from streams import (BLOCK, DEMAND, END, FAILURE, GREETING, REST, SAMPLE, SCHEMA, SETUP, TAKE,
                     in_place_of_ssh, packed, read_uint, record, records_of, stream, string,
                     summed, uint)
from trees import machine, series

ARGS = ("--format", "json", "-f", "comm,cpu.pct,rss")


class Talk:
    """A run over four trees, with the bytes that went each way."""

    def __init__(self, directory):
        self.directory = directory
        self.trees = series(directory, *map(machine, range(4)))
        tap = f"cd {directory}; tee requests | {DRILLTOP} stream | tee answers"
        self.lines = run(*ARGS, *self.trees, *in_place_of_ssh(tap)).stdout.splitlines()
        assert len(self.lines) == 3
        self.requests, self.answers = ((directory / name).read_bytes()
                                       for name in ("requests", "answers"))
        # tee may be ended between passing the last bytes on and keeping them.
        self.requests = stream(*records_of(self.requests)[:2], *[(TAKE,)] * 5)
        self.answers = serve(self.requests).stdout

    def hear(self, answers, status=1):
        (self.directory / "heard").write_bytes(answers)
        done = subprocess.run(
            [*within(512 << 20), DRILLTOP, *ARGS, *self.trees,
             *in_place_of_ssh(f"exec cat {self.directory}/heard")],
            capture_output=True, timeout=60)
        assert done.returncode == status or status is None and done.returncode in (0, 1, 2), (
            done.stderr)
        assert done.stderr or not done.returncode
        return done.stdout.splitlines(), done.stderr.decode(errors="replace")


def serve(requests, *statuses):
    done = subprocess.run([DRILLTOP, "stream"], input=requests, capture_output=True, timeout=60)
    assert done.returncode in (statuses or (0,)), done.stderr
    return done


@pytest.fixture(name="talk", scope="module")
def talk_fixture(tmp_path_factory):
    return Talk(tmp_path_factory.mktemp("talk"))


def offsets(data):
    """Densest at the start, which has the headers, and at the end, which has the small samples."""
    return sorted({*range(32), *range(32, len(data), len(data) // 20),
                   *range(len(data) - 200, len(data), 4)})


def mutated(rng, data):
    at = rng.randrange(len(data))
    return data[:at] + rng.choice([rng.randbytes(1), b"\xff" * 9, b"\0", b""]) + data[at + 1:]


@pytest.mark.parametrize("host", [
    "", "-oProxyCommand=x", "-v", "me@-v", "-l@far", "a b", "a;b", "$(x)", "`x`", "a\nb", "a'b",
    "@far", "me@", "far:22", "ssh://far", "[far]", "a%h", "::1%$x", "é", "a" * 256, "a|b@far",
])
def test_odd_hosts_are_refused(tmp_path, host):
    done = run("-b", *in_place_of_ssh(f"touch {tmp_path}/ran", host), status=2)
    assert b"is not [USER@]HOST" in done.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("typed, passed", [
    ("db_1.example-a", "db_1.example-a"), ("me@corp.example@far", "me@corp.example@far"),
    ("me@[::1]", "me@::1"), ("fe80::1%lo", "fe80::1%lo"), ("jump+far", "jump+far"),
])
def test_the_command_gets_its_words_the_host_and_one_more(tmp_path, typed, passed):
    (tmp_path / "my tool").write_text(f"#!/bin/sh\nprintf '%s\\n' \"$@\" >{tmp_path}/words\n")
    (tmp_path / "my tool").chmod(0o755)
    run("-b", "--host", typed, "--ssh-command", f"'{tmp_path}/my tool' -a \"b; c\" d\\ e ''",
        status=1)
    assert (tmp_path / "words").read_text().splitlines() == [
        "-a", "b; c", "d e", "", passed, "drilltop stream"]


def test_the_command_is_expanded(tmp_path):
    script = f"printf '%s\\n' \"$@\" >{tmp_path}/words"
    run("-b", "--host", "far", "--ssh-command",
        f"sh -c {shlex.quote(script)} sh ~/a $PORT ${{UNSET:-b}} $((1+2)) $[$PORT+1] '$[]' \\$[c]",
        status=1, env={**os.environ, "HOME": "/home/me", "PORT": "22"})
    assert (tmp_path / "words").read_text().splitlines()[:-2] == [
        "/home/me/a", "22", "b", "3", "23", "$[]", "$[c]"]


@pytest.mark.parametrize("flag, value", [
    *(("--ssh-command", text) for text in ("", "a 'b", "a | b", "a $(b)", "a `b`", "a; b",
                                           "a $[]", "a $(())", 'a "$[$UNSET]"', "a ${UNSET?}")),
    ("--remote-path", ""),
])
def test_bad_commands_are_usage_errors(flag, value):
    done = run("-b", *in_place_of_ssh("exit"), flag, value, status=2)
    assert flag.encode() in done.stderr


def test_no_ssh(tmp_path):
    done = run("-b", "--host", "far", status=1, env={**os.environ, "PATH": str(tmp_path)})
    assert b"cannot run 'ssh': No such file" in done.stderr


def test_demand_is_sent_once(talk):
    kinds = [kind for kind, _ in records_of((talk.directory / "requests").read_bytes())]
    assert kinds[:6] == [SETUP, DEMAND, TAKE, TAKE, TAKE, TAKE]


def test_version_1_is_spoken_for_good(talk):
    lines, _ = talk.hear((ROOT / "tests/data/stream-1").read_bytes(), status=0)
    assert [json.loads(line)["task"][0] for line in lines] == 3 * [
        {"pid": 812, "comm": "nginx", "cpu.pct": 125, "rss": 50000 * 4096}]


def test_what_is_unknown_is_passed_over(talk):
    answers = [each for kind, contents in records_of(talk.answers)
               for each in ((99, b"news"), (kind, contents + record(77, b"more")))]
    later = stream(*answers).replace(b" 1 1\n", b" 1 7 and more\n", 1)
    assert talk.hear(b"motd\0\n" * 9000 + later, status=0) == (talk.lines, "")
    requests = [each for kind, contents in records_of(talk.requests)
                for each in ((99, b"news"), (kind, contents + record(77, b"more")))]
    assert serve(stream(*requests)).stdout == talk.answers


def test_answers_cut_or_damaged_anywhere(talk):
    counts = []
    for at in offsets(talk.answers):
        lines, _ = talk.hear(talk.answers[:at])
        assert lines == talk.lines[:len(lines)]
        counts.append(len(lines))
        damaged = talk.answers[:at] + bytes([talk.answers[at] ^ 0x14]) + talk.answers[at + 1:]
        lines, complaint = talk.hear(damaged, status=None)
        assert lines == talk.lines[:len(lines) if complaint else 3] and len(lines) >= counts[-1]
    assert counts == sorted(counts) and set(counts) == {0, 1, 2, 3}


def test_requests_cut_or_damaged_anywhere(talk):
    whole = records_of(talk.answers)
    for at in range(0, len(talk.requests), 5):
        assert talk.answers.startswith(serve(talk.requests[:at]).stdout)
        damaged = talk.requests[:at] + bytes([talk.requests[at] ^ 0x14]) + talk.requests[at + 1:]
        found = [each for each in records_of(serve(damaged, 0, 1).stdout) if each[0] != FAILURE]
        assert found == whole[:len(found)]


def test_hostile_contents_under_good_checksums(talk):
    rng = random.Random(6)
    for _ in range(60):
        answers, requests = records_of(talk.answers), records_of(talk.requests)
        for records, at in ((answers, rng.randrange(5)), (requests, rng.randrange(2))):
            records[at] = records[at][0], mutated(rng, records[at][1])
        talk.hear(stream(*answers), status=None)
        serve(stream(*requests), 0, 1)


ENDLESS_ZEROS = ((BLOCK << 3 | 2).to_bytes(3, "little") + b"\0") * 10000


@pytest.mark.parametrize("data, complaint", [
    (b"\ndrilltop-stream 2 3\n", "version 2 of the stream, which needs a newer drilltop"),
    (b"\ndrilltop-stream x\n", "greeting is damaged"),
    (b"chatter\n" * 12000 + GREETING, "is not drilltop"),
    (GREETING + b"not zstd", "stream is damaged"),
    (GREETING + packed(b"\1\0", window_log=30), "stream is damaged"),
    (GREETING + packed(uint(99) + uint(1 << 30)) + ENDLESS_ZEROS, "too large"),
    (GREETING + packed(uint(99) + uint(2**64 - 1)), "too large"),
    (GREETING + packed(b"\xff" * 30), "too large"),
    (GREETING + packed(2 * summed(record(99), 0)), "checksum is wrong"),
], ids=range(9))
def test_both_ends_refuse(talk, data, complaint):
    assert complaint in talk.hear(data)[1]
    (kind, reason), = records_of(serve(data, 1).stdout)
    assert kind == FAILURE and complaint.encode() in reason


@pytest.mark.parametrize("requests, complaint", [
    ([(TAKE,)], "out of turn"), ([(REST, b"\1")], "out of turn"), ([(SETUP,)] * 2, "out of turn"),
    ([(SETUP, record(1, string("nope")))], "unknown reader 'nope'"),
    ([(SETUP, record(2, string("file:///x")))], "http"),
    ([(SETUP, record(3, b"\0"))], "damaged"), ([(SETUP, record(5, uint(2**63)))], "damaged"),
    ([(SETUP,), (DEMAND, b"\3\x7f")], "damaged"),
])
def test_bad_requests(requests, complaint):
    assert complaint.encode() in serve(stream(*requests), 1).stderr


def test_greedy_demand_and_row_ids(talk):
    most = uint(2**64 - 1)
    demand = record(1, most * 2) + b"".join(record(3, uint(table) + b"\0" + most * 4)
                                            for table in range(40))
    setup = record(3, string(talk.trees[1])) + record(5, uint(5000))
    _, (kind, sample) = records_of(serve(stream((SETUP, setup), (DEMAND, demand), (REST, most),
                                                (TAKE,))).stdout)
    assert kind == SAMPLE and 5000 < read_uint(read_uint(sample)[1])[0] < 5100


def test_bad_answers(talk):
    schema, sample, *_ = records_of(talk.answers)
    for answers, complaint in [
        ([(FAILURE, string("\033[2Jno luck"))], "far: ?[2Jno luck"), ([(END,)], "has stopped"),
        ([(SCHEMA, record(1, uint(99)))], "needs a newer drilltop"),
        ([schema, (SAMPLE, b"\0\0junk")], "damaged"), ([schema, sample, sample], "damaged"),
    ]:
        assert complaint in talk.hear(stream(*answers))[1]


def test_list_has_the_fields_of_the_other_end(talk, tmp_path):
    (_, schema), *_ = records_of(talk.answers)
    (tmp_path / "other").write_bytes(stream((SCHEMA, schema.replace(b"ppid", b"qqid"))))
    assert b"\nqqid " in run("list", "task", *in_place_of_ssh(f"cat {tmp_path}/other")).stdout
    assert b"was not found there" in run("list", *in_place_of_ssh("exit 127"), status=1).stderr


def test_it_ends_when_its_output_closes():
    with subprocess.Popen([DRILLTOP, "stream"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        assert process.stdout.read(len(GREETING)) == GREETING
        process.stdout.close()
        assert process.wait(60) == 0


def upgraded_meanwhile(talk, directory):
    schema, *samples, _ = records_of(talk.answers)
    (directory / "first").write_bytes(stream(schema, *samples))
    (directory / "next").write_bytes(stream((SCHEMA, schema[1].replace(b"ppid", b"qqid"))))
    return in_place_of_ssh(f"cd {directory}; cat first; cp next first")


def test_reports_end_if_the_fields_change(talk, tmp_path):
    done = run(*ARGS, "-d", 0.05, *upgraded_meanwhile(talk, tmp_path), status=1)
    assert done.stdout.splitlines() == talk.lines
    assert b"has changed its fields" in done.stderr


def test_the_screen_stays_if_the_fields_change(talk, tmp_path):
    with running([DRILLTOP, "-d", 0.05, *upgraded_meanwhile(talk, tmp_path)],
                 "LINK LOST.*start again") as term:
        term.see("nginx")


def test_a_new_connection_goes_on_with_the_row_ids(talk, tmp_path):
    schema, *samples, _ = records_of(talk.answers)
    last_id, _ = read_uint(read_uint(samples[-1][1])[1])
    (tmp_path / "first").write_bytes(stream(schema, *samples))
    script = f"cd {tmp_path}; cat first && rm first || tee requests | {DRILLTOP} stream"
    found = reports("-n", 4, "-d", 0.05, *talk.trees[:2], *in_place_of_ssh(script))
    assert [report["task"][0]["cpu.pct"] for report in found] == [125, 125, 125, None]
    assert last_id > 1
    assert record(5, uint(last_id)) in records_of((tmp_path / "requests").read_bytes())[0][1]
