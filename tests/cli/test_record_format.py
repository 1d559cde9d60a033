"""The format as it is documented: read by another program, and written by one that means harm."""

import copy
import random
import re
import subprocess

import pytest
import zstandard

import streams
from docker_host import host
from nic_trees import card
from program import DRILLTOP, ROOT, SANITIZED, by_key, complaint, reports, run, within
from recorder import bulky, numbers, recorded
from recordings import (COUNTER, END, FRAME, GAUGE, KEYFRAME, MARK, SCHEMA, TEXT, VECTOR, Bytes,
                        pack, packet, read_schema, record, samples, signed, string, uint, unpack,
                        write_schema)
from screens import PATIENCE, Session, on_trees
from trees import SECOND, machine, process, series

VERSION_1 = ROOT / "tests" / "data" / "recording-1.dtr"


def test_the_document_is_enough_to_read_it(tmp_path):
    trees = [machine(n) | (process(900 + n // 3, f"job{n}", ["x" * n, "y" * 50], utime=n,
                                   start=100000 + 100 * n - 50)
                           if n % 3 else {}) for n in range(64)]
    path = recorded(tmp_path, trees)
    decoded = list(samples(path.read_bytes()))[1:]
    assert [kind for kind, *_ in unpack(path.read_bytes()) if kind != FRAME] == [
        MARK, SCHEMA, KEYFRAME, MARK, KEYFRAME, SCHEMA, KEYFRAME, END]
    asked = {"task": ("pid", "comm,cmdline,nice,rss,time.user,cpu.time:rate"),
             "net": ("name", "rx.bytes,rx.bytes:rate"), "system": ("cpus", "cpus,load.1m,forks")}
    for table, (key, fields) in asked.items():
        printed = reports("-r", path, "-T", table, "-f", fields)
        assert len(printed) == len(decoded) == 63
        for report, (_, tables) in zip(printed, decoded):
            rows = by_key(tables[table], key)
            assert set(rows) == set(by_key(report[table], key))
            for row in report[table]:
                assert row == pytest.approx({name: rows[row[key]].get(name, 0) for name in row})
    assert by_key(decoded[0][1]["irq"], "irq")["24"]["cpu"] == [4040, 6060]


def test_a_spare_schema_comes_long_before_the_end(tmp_path):
    content = recorded(tmp_path, bulky(130)).read_bytes()
    first, spare, last = (found.start() for found in re.finditer(bytes([255, SCHEMA]), content))
    # A recorder that was killed, and whose first schema is then overwritten.
    (tmp_path / "a").write_bytes(content[:first] + bytes(1000) + content[first + 1000:last])
    assert spare < last and numbers(tmp_path / "a") == list(range(1, 130))


def test_version_1_opens_whole():
    """Two runs of trees.machine() with containers and queues. Never regenerate this file."""
    found = reports("-r", VERSION_1, "-f", "all", "-T", "irq", "-f", "cpu.1:rate",
                    "-T", "container", "-T", "system", "-T", "queue")
    assert [report["time"] for report in found] == [
        f"2026-01-01T00:16:{second}.000Z" for second in (41, 42, 43, 41)]
    for report in found[:3]:
        nginx = by_key(report["task"], "pid")[812]
        assert [nginx[name] for name in ("cmdline", "user", "cpu.pct", "nice", "pss")] == [
            "nginx -g daemon off;", "www-data", 125, -5, 150000 << 10]
        assert by_key(report["irq"], "irq")["24"]["cpu.1:rate"] == 60
    assert by_key(found[3]["container"], "name")["checkout"]["cpu.pct"] == 50
    assert len(found[3]["queue"]) == 8
    assert run("-r", VERSION_1).stderr == b""


def field(name, kind=GAUGE, group=0, **parts):
    return dict(name=name, heading=name, help="", kind=kind, unit=1, scale=1, group=group) | parts


def table(name, fields, groups=("id",), **parts):
    return dict(name=name, title=name, help="", key="id", columns="all", pane=1, fields=fields,
                groups=[dict(name=group, reader="other") for group in groups]) | parts


def forged_run(run_id, tables, *frames):
    """Each frame is a list of records."""
    def time(n):
        return record(7, signed(n * SECOND), signed((run_id * 100 + n) * SECOND),
                      signed(SECOND if n > 0 else 0))

    return [[MARK, run_id, 0, uint(0) + signed(run_id * 100 * SECOND) + uint(0)],
            [SCHEMA, run_id, 0, write_schema(tables)], [KEYFRAME, run_id, 0, record(2, time(0))],
            *([FRAME, run_id, n, record(3, time(n), *parts) + record(14)]
              for n, parts in enumerate(frames)), [END, run_id, len(frames), b""]]


def row(table_index, born, values, statuses):
    """Row 1. `values` are by field, and `statuses` are pairs of status and extra microseconds."""
    return record(11, uint(table_index), record(
        4 + born, *(uint(4 * group + 3) + signed(status + 8 * late)
                    for group, (status, late) in statuses.items()),
        *(uint(4 * index + born) + signed(value) for index, value in values.items())))


def test_runs_of_other_releases_open_as_one(tmp_path):
    old = [table("gone", [field("id")]), table("job", [
        field("id"), field("size", scale=1024), field("lost"), field("done", COUNTER, 1),
        field("twice", group=1, formula="2 * lost")], ("id", "slow"))]
    new = [table("job", [field("id"), field("done", COUNTER), field("size"), field("new")])]
    ok = {0: (1, 0)}
    (tmp_path / "a").write_bytes(pack(
        forged_run(1, old, [row(0, 1, {0: 9}, ok),
                            row(1, 1, {0: 7, 1: 2, 2: 5, 3: 100}, {0: (1, 0), 1: (1, 0)})],
                   [row(1, 0, {3: 30}, {1: (1, 10**6)})], [row(1, 0, {}, {1: (2, 0)})])
        + forged_run(2, new, [row(0, 1, {0: 8, 1: 0, 2: 3, 3: 4}, ok)], [row(0, 0, {1: 6}, ok)])))
    found = reports("-r", tmp_path / "a", "-T", "gone", "-T", "job",
                    "-f", "done:rate,size,size.old,lost,twice,new,new:min")
    assert [list(report["job"][0].values()) for report in found] == [
        [7, 15, None, 2048, 5, 10, None, None], [7, None, None, 2048, 5, 10, None, None],
        [8, 6, 3, None, None, None, 4, 4]]
    assert [report["gone"] for report in found] == [[{"id": 9}], [{"id": 9}], []]


def test_what_a_later_release_adds_is_skipped(tmp_path):
    packets = forged_run(1, [table("job", [field("id")])], [row(0, 1, {0: 7}, {0: (1, 0)})],
                         [record(99, b"news")])
    packets[0][3] += b"more"
    packets.insert(4, [100, 1, 1, b"\xff\4"])
    (tmp_path / "a").write_bytes(pack(packets))
    assert reports("-r", tmp_path / "a", "-T", "job")[0]["job"] == [{"id": 7}]
    assert run("-r", tmp_path / "a", "-T", "job").stderr == b""


def test_texts_of_the_schema_reach_no_terminal_raw(tmp_path):
    evil = "\x1b]0;x\a"
    fields = [field("id"), field("a", heading=evil, help=evil)]
    (tmp_path / "a").write_bytes(pack(forged_run(
        1, [table("task", fields, help=evil, title=evil)],
        [row(0, 1, {0: 7}, {0: (1, 0)})], [record(8, string(evil), string(evil), string(evil))])))
    for args in (["list"], ["list", "task"], ["-b"], ["--format=json"]):
        output = run("-r", tmp_path / "a", *args).stdout
        assert b"]0;x" in output and b"\x1b" not in output, args
    for named in (table(evil, fields), table("task", [field("id"), field(evil)])):
        (tmp_path / "a").write_bytes(pack(forged_run(1, [named], [], [])))
        assert "description of the samples is damaged" in complaint("-r", tmp_path / "a")


def test_sizes_are_bounded_before_allocating(tmp_path):
    tables = [table("task", [field("id"), field("lanes", VECTOR)])]
    vectors = record(11, uint(0), *[record(5, uint(5), uint(65536), uint(0))] * 100_000)
    good = pack(forged_run(1, tables, [], [], [])[:-2])
    for payload in (zstandard.compress(bytes(1 << 26)),
                    b"\x28\xb5\x2f\xfd\xe0" + (1 << 40).to_bytes(8, "little") + b"\1\0\0",
                    zstandard.compress(forged_run(1, tables, [], [], [vectors])[-2][3])):
        (tmp_path / "a").write_bytes(good + packet(FRAME, 1, 2, payload, compress=False))
        done = run("-r", tmp_path / "a", "--format", "json", status=1, prefix=within(256 << 20))
        assert done.stdout.count(b"\n") == 1 and b"too large: the limit is" in done.stderr
    (tmp_path / "a").write_bytes(pack([[SCHEMA, 1, 0, record(1, uint(4))]]))
    assert "needs a newer drilltop" in complaint("-r", tmp_path / "a")


@pytest.mark.parametrize("tables, rows", [(32, 1), (1, 32)],
                         ids=["across tables", "across rows"])
def test_sizes_are_bounded_in_all(tmp_path, tables, rows):
    """Each row is within the limit by itself, and its vectors are as long as they may then be."""
    def vectors(length):
        return b"".join(uint(4 * n + 5) + uint(length) + uint(0) for n in range(1000))

    fields = [field("id"), *(field(f"v{n}", VECTOR) for n in range(1000))]
    parts = [record(11, uint(index), *(record(5, vectors(65536 // (n + 1))) for n in range(rows)))
             for index in range(tables)]
    schema = [table(f"t{index}", fields, columns="id") for index in range(tables)]
    (tmp_path / "a").write_bytes(pack(forged_run(1, schema, [], [], parts)))
    done = run("-r", tmp_path / "a", "-T", "t0", "--format", "json", status=1,
               prefix=within(128 << 20))
    assert b"the limit is 33554432 elements in all its vectors" in done.stderr


def lanes(rows, length):
    """A table, and a record of new rows that have a vector each."""
    return ([table("task", [field("id"), field("lanes", VECTOR)], columns="id")],
            record(11, uint(0), record(5, uint(5), uint(length), uint(0)) * rows))


def from_a_stream(directory, tables, parts):
    frame = forged_run(1, tables, [parts])[3][3]
    (directory / "heard").write_bytes(streams.stream(
        (streams.SCHEMA, write_schema(tables)), *[(streams.SAMPLE, b"\0\0" + frame)] * 2))
    return streams.in_place_of_ssh(f"cat {directory}/heard; cat >/dev/null")


def from_a_file(directory, tables, parts):
    (directory / "a").write_bytes(pack(forged_run(1, tables, [parts], [], [])))
    return ["-r", directory / "a"]


WIDE = [table("task", [field("id"), *(field(f"f{n}") for n in range(800))], columns="id")]


@pytest.mark.parametrize("source", [from_a_file, from_a_stream])
@pytest.mark.parametrize("sample, limit", [
    (lanes(1000, 65536), "33554432 elements in all its vectors"),
    (lanes(1, 65537), "65536 elements in one vector"),
    ((WIDE, record(11, uint(0), record(5) * 100_000)), "67108864 values in all its rows"),
], ids=["elements", "length", "values"])
def test_a_refusal_names_the_limit_and_takes_no_memory(tmp_path, source, sample, limit):
    done = run(*source(tmp_path, *sample), "-b", "-f", "id", status=1, prefix=within(512 << 20))
    assert done.stdout == b""
    assert done.stderr.decode().endswith(f"a sample is too large: the limit is {limit}\n")


def test_1024_cpus_with_5000_irqs_are_within_the_limits(tmp_path):
    found = reports(*from_a_file(tmp_path, *lanes(5000, 1024)), "-f", "lanes.1023", "-n", 1)
    assert len(found[0]["task"]) == 5000


def test_running_out_of_memory_is_told(tmp_path):
    if SANITIZED:
        return
    args = from_a_file(tmp_path, *lanes(500, 65536))
    assert complaint(*args, prefix=within(128 << 20)) == "drilltop: out of memory\n"
    with Session([*within(128 << 20), DRILLTOP, *map(str, args)]) as term:
        assert term.wait_exit(PATIENCE) == 1
        term.assert_restored()
        assert "drilltop: out of memory" in term.screen()


COMMAND = "java -cp " + "a.jar:" * 2700


def sharing(n, count):
    """Half of the processes end after the second sample."""
    return machine(n) | {name: text for pid in range(1000, 1000 + (count if n < 2 else count // 2))
                         for name, text in process(pid, f"job{pid}", COMMAND.split()).items()}


def test_equal_texts_are_stored_once(tmp_path):
    trees = series(tmp_path, *(sharing(n, 40) for n in range(3)))
    tap = streams.in_place_of_ssh(f"{DRILLTOP} stream | tee {tmp_path}/answers")
    for name, where in ("here", []), ("far", tap):
        run("record", tmp_path / name, *trees, *where)
        packets = unpack((tmp_path / name).read_bytes())
        assert max(payload.count(COMMAND.encode()) for *_, payload in packets) == 1
        assert [[row["cmdline"] for row in report["task"]].count(COMMAND)
                for report in reports("-r", tmp_path / name, "-f", "cmdline")] == [40, 20]
    answers = streams.records_of((tmp_path / "answers").read_bytes())
    assert answers[1][1].count(COMMAND.encode()) == 1


def test_the_screen_has_a_past_though_equal_texts_would_fill_it(tmp_path):
    samples = [sharing(0, 40) | machine(n) for n in range(5)]
    with on_trees(tmp_path, samples, "--history", 10 * len(COMMAND)) as term:
        term.enter("S", f"\x15{tmp_path}/saved")
        term.see("Saved 5 ")


def test_shared_texts_come_back_after_a_hole(tmp_path):
    packets = unpack(recorded(tmp_path, [sharing(n, 4) for n in range(4)]).read_bytes())
    (tmp_path / "a").write_bytes(pack(each for each in packets if each[0] != FRAME or each[2]))
    done = run("-r", tmp_path / "a", "--format", "json", "-f", "cmdline", status=1)
    assert [line.count(COMMAND.encode()) for line in done.stdout.splitlines()] == [4, 2, 2]


def test_a_peer_of_version_1_gets_no_shared_texts(tmp_path):
    [_, tree] = series(tmp_path, sharing(0, 4))
    demand = b"".join(record(3, uint(table), b"\0", uint(2**32 - 1), bytes(3))
                      for table in range(9))
    requests = streams.stream((streams.SETUP, record(3, string(str(tree)))),
                              (streams.DEMAND, record(1, uint(2), uint(0)) + demand),
                              (streams.TAKE,))
    done = subprocess.run([DRILLTOP, "stream"], input=requests, capture_output=True, check=True)
    (_, schema), (_, sample) = streams.records_of(done.stdout)
    assert next(Bytes(schema).records())[1].uint() == 1
    assert sample.count(COMMAND.encode()) >= 4


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_peer_gets_the_newest_encoding_that_it_reads(version):
    requests = streams.stream((streams.SETUP, record(9, uint(version))))
    done = subprocess.run([DRILLTOP, "stream"], input=requests, capture_output=True, check=True)
    [(_, schema)] = streams.records_of(done.stdout)
    assert next(Bytes(schema).records())[1].uint() == version
    assert (string("tcp.retransmits") in schema) == (version == 3)


def test_appending_to_version_1(tmp_path):
    (tmp_path / "a.dtr").write_bytes(VERSION_1.read_bytes())
    args = ["-f", "cmdline,user,cpu.pct,rss"]
    added = reports("-r", recorded(tmp_path, [sharing(n, 4) for n in range(3)], name="b"), *args)
    both = recorded(tmp_path, [sharing(n, 4) for n in range(3)])
    assert both.read_bytes().startswith(VERSION_1.read_bytes())
    assert reports("-r", both, *args) == reports("-r", VERSION_1, *args) + added


@pytest.fixture(scope="module", name="packets")
def packets_fixture(tmp_path_factory):
    trees = [machine(n) | card(n) | host(n) for n in range(1, 4)]
    return unpack(recorded(tmp_path_factory.mktemp("whole"), trees).read_bytes())


def with_changed_bytes(packets, chance):
    packets = copy.deepcopy(packets)
    for each in chance.sample([each for each in packets if each[3]], 2):
        payload = bytearray(each[3])
        payload[chance.randrange(len(payload))] = chance.choice([0, 1, 127, 255, 5, 64])
        each[2:] = [each[2] + chance.choice([0, 0, 0, 1, 1 << 63]), bytes(payload)]
    return packets


def with_another_schema(packets, chance):
    """It still fits the frames, but what is looked up by name is absent or of another kind."""
    tables = read_schema(packets[1][3])
    for each in tables:
        special = [each[part] for part in ("key", "label", "command", "precedence")]
        formulas = " ".join(item["formula"] or "" for other in tables for item in other["fields"])
        free = [item for item in each["fields"]
                if item["name"] not in special and item["name"] not in formulas]
        names = [item["name"] for item in free]
        chance.shuffle(names)
        for item, name in zip(free, names):
            item["name"] = name if chance.random() < 0.8 else name + "x"
        for part in ("label", "command", "activity", "sort", "opens", "unfolds", "spread"):
            each[part] = None if chance.random() < 0.15 else each[part]
    for each in chance.sample([each for each in tables if each["name"] != "system"], 2):
        each["name"] += "x"
    return [[kind, *rest, write_schema(tables) if kind == SCHEMA else payload]
            for kind, *rest, payload in packets]


def bare(kind, **parts):
    """Tables with the usual names, and nothing of the usual in them."""
    tables = [table(name, [field("id", kind)], **parts) for name in (
        "task", "container", "worker", "uring", "system", "thread", "cgroup", "net", "cpu")]
    return forged_run(1, tables, [record(11, uint(i), record(5)) for i in range(len(tables))], [])


def hostile(packets, seed):
    chance = random.Random(seed)
    fixed = [bare(TEXT), bare(GAUGE), bare(VECTOR, key=None, columns=""), bare(COUNTER, pane=0),
             forged_run(1, [], [], []), forged_run(1, [table("x", [field("id")], pane=77)], [], [])]
    return pack(fixed[seed] if seed < len(fixed) else
                (with_another_schema if seed % 2 else with_changed_bytes)(packets, chance))


def test_reports_survive_forged_recordings(packets, tmp_path):
    printed = 0
    for seed in range(50):
        (tmp_path / "a").write_bytes(hostile(packets, seed))
        for args in ("-b -t -c -i -1", "-b -u root -p 1 -H", "stats", "stats db",
                     "--format json -f all -T worker -T irq -f all -T queue -T cgroup"):
            done = subprocess.run([DRILLTOP, "-r", tmp_path / "a", *args.split()],
                                  capture_output=True, timeout=PATIENCE)
            assert done.returncode in (0, 1, 2), (seed, args, done.stderr)
            assert all(line.startswith(b"drilltop: ") for line in done.stderr.splitlines()), (
                seed, args, done.stderr)
            printed += bool(done.stdout)
    assert printed > 100


@pytest.mark.parametrize("seed", [*range(8), 9, 11, 13])
def test_the_screen_survives_forged_recordings(packets, tmp_path, seed):
    (tmp_path / "a").write_bytes(hostile(packets, seed))
    with Session([DRILLTOP, "-r", str(tmp_path / "a")], size=(160, 30)) as term:
        term.see(r"q quit|drilltop: |damaged|missing")
        # A turn of the wheel makes it draw, where keys that come together would not.
        keys = ["g", "g", "\x1b", "t", "M", "N", "P", "^", "\r", "\r", "]", "H", "c", "i", "K", "k",
                "\x1b", "f", "\x1b", ">"]
        for pane in "012345678" if term.exit_status() is None else []:
            term.type("\x1b[<64;1;1M".join([pane, *keys, ""]))
        if term.exit_status() is None:
            term.keys("Escape", "q")
        assert term.wait_exit(PATIENCE) in (0, 1, 2), term.screen()
        assert "Sanitizer" not in term.screen() and "runtime error" not in term.screen()
