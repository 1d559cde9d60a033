"""The tables `port` and `socket` on trees."""

import json

import pytest

from program import by_key, reports, run
from socket_dumps import dumped, dumps, listed, net_file, opened
from trees import MS, SECOND, process, series

WEB, PEER = ("10.0.0.1", 80), "10.0.0.2"
LISTENER = dumped(1, "listen", ("0.0.0.0", 80), inode=100, waiting=0, backlog=8, drops=0)


def tables(directory, table, fields, *samples):
    found = reports(*series(directory, *samples), "-T", table, "-f", fields)
    return [by_key(report[table], table) for report in found]


def connection(key, **tcp):
    return dumped(key, "established", WEB, (PEER, 1000 + key), tcp, inode=100 + key,
                  tx_queue=tcp.get("unsent", 0))


def test_the_kernels_files_give_ends_queues_and_owners(tmp_path):
    files = (process(7, "web") | opened(7, 11, 12, 14)
             | net_file("tcp", listed("time-wait", WEB, (PEER, 5)))
             | net_file("tcp6", listed("listen", ("::", 80), inode=11, unread=3, uid=33),
                        listed("close-wait", ("::ffff:10.0.0.1", 80), ("::ffff:10.0.0.2", 6),
                               inode=12, unread=9, unsent=4, uid=33))
             | net_file("udp", listed("unconnected", ("127.0.0.53", 53), inode=13, drops=77))
             | net_file("unix", "0000: 00000002 00000000 00010000 0005 01    14 /run/a b\nc\n"))
    fields = "proto state local remote rx.queue tx.queue queue drops uid pid rx".split()
    [found] = tables(tmp_path, "socket", ",".join(fields), files, files)
    assert sorted(([row[name] for name in fields] for row in found.values()), key=str) == [
        ["tcp", "close-wait", "10.0.0.1:80", "10.0.0.2:6", 9, 4, None, None, 33, 7, None],
        ["tcp", "listen", "[::]:80", None, None, None, 3, None, 33, 7, None],
        ["tcp", "time-wait", "10.0.0.1:80", "10.0.0.2:5", 0, 0, None, None, None, None, None],
        ["udp", "unconnected", "127.0.0.53:53", None, 0, 0, None, 77, 0, None, None],
        ["unix", "listen", "/run/a b", None, None, None, None, None, None, 7, None]]
    assert all(2**52 <= key < 2**53 for key in found)


def test_a_bad_line_costs_only_the_totals_of_its_protocol(tmp_path):
    files = dumps([LISTENER, "key=2 state=99\n", connection(3, received=5)],
                  [dumped(4, "unconnected", ("::1", 53), drops=6)])
    done = run(*series(tmp_path, files, files), "--format", "json", "-T", "port",
               "-f", "drops,connections", "-T", "socket", "-f", "rx", status=1)
    assert b"cannot list all sockets" in done.stderr
    report = json.loads(done.stdout)
    assert {row["port"]: (row["drops"], row["connections"]) for row in report["port"]} == {
        "80/tcp": (None, None), "53/udp6/::1": (6, None)}
    assert by_key(report["socket"], "socket")[3]["rx"] == 5


def test_a_tree_from_before_there_were_sockets_says_so(tmp_path):
    done = run("get", *series(tmp_path, {}), "port.80/tcp.queue", status=1)
    assert b"this tree has no record of its sockets" in done.stderr


def test_the_drops_of_a_shared_port_outlast_its_sockets(tmp_path):
    def sharing(drops):
        return dumps(udp=[dumped(key, "unconnected", ("0.0.0.0", 53), drops=count)
                          for key, count in drops.items()])

    found = tables(tmp_path, "port", "sockets,drops,drops:delta",
                   *map(sharing, [{1: 100, 2: 50}, {1: 101, 2: 52}, {2: 53}, {2: 53, 3: 4}]))
    assert [list(each["53/udp"].values())[1:] for each in found] == [
        [2, 153, 3], [1, 154, 1], [2, 158, 4]]


def test_a_socket_of_udp_that_lasts_for_one_query_is_no_port(tmp_path):
    def bound(*numbers):
        return dumps(udp=[dumped(number, "unconnected", ("0.0.0.0", number),
                                 drops=int(number == 40003)) for number in numbers])

    server = 51820
    samples = [bound(server, *numbers) for numbers in (
        [], [40001, 8125, 53], [40002, 8125, 40003], [8125])]
    found = reports(*series(tmp_path, *samples), "-T", "port", "-f", "number",
                    "-T", "socket", "-f", "port")
    assert [sorted(row["number"] for row in report["port"]) for report in found] == [
        [53, server], [8125, 40003, server], [8125, server]]
    assert [by_key(report["socket"], "socket")[8125]["port"] for report in found] == [
        None, "8125/udp", "8125/udp"]


def test_a_socket_that_a_dump_gives_twice_counts_once(tmp_path):
    files = dumps([LISTENER, connection(2, received=7, acked=0)] * 2)
    [found] = tables(tmp_path, "port", "sockets,backlog,connections,rx", files, files)
    assert list(found["80/tcp"].values())[1:] == [1, 8, 1, 7]


def test_a_new_connection_has_a_rate_unless_it_was_only_overlooked(tmp_path):
    later = [connection(2, received=900, acked=0, since_sent=0, since_received=0),
             connection(3, received=800, acked=0, since_sent=9 * SECOND, since_received=7 * SECOND)]
    samples = dumps([LISTENER]), dumps([LISTENER, *later])
    [found] = tables(tmp_path, "socket", "rx:rate,idle", *samples)
    assert [list(found[key].values())[1:] for key in (2, 3)] == [[900, 0], [None, 7 * SECOND]]
    assert tables(tmp_path, "port", "rx", *samples)[0]["80/tcp"]["rx"] == 900


@pytest.mark.parametrize("expected, milliseconds, others", [
    (None, (0, 0, 0), dict(acked=0)),
    ("sender", (300, 0, 0), dict(unsent=5)),
    ("sender", (1000, 0, 0), {}),
    ("path", (1000, 100, 100), dict(unsent=5)),
    ("sender", (1000, 0, 0), dict(unsent=1447, sent_size=1448)),
    ("path", (1000, 0, 0), dict(unsent=1448, sent_size=1448)),
    ("path", (900, 0, 0), dict(retransmits=1)),
    ("receiver", (1000, 600, 0), dict(unsent=5)),
    ("receiver", (1000, 1000, 0), dict(unsent=5, acked=0)),
    ("buffer", (1000, 100, 700), {})])
def test_the_bottleneck_is_what_took_most_of_the_interval(tmp_path, expected, milliseconds, others):
    names = "busy_time", "receiver_time", "buffer_time"
    before = dict.fromkeys([*names, "acked", "unsent", "timeouts", "retransmits"], 0)
    after = before | {name: time * MS for name, time in zip(names, milliseconds)} | {"acked": 9}
    [found] = tables(tmp_path, "socket", "bottleneck", dumps([connection(2, **before)]),
                     dumps([connection(2, **after | others)]))
    assert found[2]["bottleneck"] == expected


def test_systemd_owns_only_what_no_service_has_taken(tmp_path):
    files = (dumps([LISTENER, dumped(2, "listen", ("0.0.0.0", 22), inode=200)])
             | process(1, "systemd", start=1) | opened(1, 100, 200)
             | process(9, "master", start=50) | opened(9, 100)
             | process(8, "worker", start=60) | opened(8, 100))
    [found] = tables(tmp_path, "port", "comm", files, files)
    assert (found["80/tcp"]["comm"], found["22/tcp"]["comm"]) == ("master", "systemd")
