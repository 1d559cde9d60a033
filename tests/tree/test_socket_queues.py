"""Queues that overflow or are not read, on trees: what tells each from what only looks like it."""

import pytest

from incidents import usual_thresholds_fixture, why  # noqa: F401
from net_troubles import ONLY_THESE
from program import ROOT, reports
from protocol_trees import protocols
from socket_dumps import dumped, dumps, listed, net_file, opened
from trees import MS, SECOND, limits, process, series
from troubles import standing

HERE, PEER = "10.0.0.1", "10.0.0.2"
KIB = 1024
SERVER = process(1, "init") | process(7, "web") | opened(7, *range(100, 200))


def findings(directory, sample, *args, count=5):
    samples = [SERVER | sample(n) for n in range(count)]
    return why(*series(directory, *samples), *(args or ONLY_THESE))["finding"]


def said(directory, sample, **how):
    return [f"{row['severity']}: {row['summary']}" for row in findings(directory, sample, **how)]


def listener(port, waiting, drops):
    return dumped(port, "listen", ("0.0.0.0", port), inode=20 + port, waiting=waiting, backlog=8,
                  drops=drops)


def test_only_the_port_that_overflows_is_named(tmp_path):
    """The other drops packets for other reasons."""
    def sample(n):
        return (protocols(TcpExtListenOverflows=40 * n, TcpExtListenDrops=40 * n)
                | dumps([listener(80, 2, 40 * n), listener(81, 0, 3 * n)]))

    assert said(tmp_path, sample) == [
        "critical: the accept queue of web (7) on port 80 is full at times (backlog 8): "
        "40 attempts to connect are dropped per second"]


@pytest.mark.parametrize("waiting, count", [(8, 0), (9, 1)])
def test_one_capture_shows_a_full_queue(tmp_path, waiting, count):
    assert len(said(tmp_path, lambda _: protocols() | dumps([listener(80, waiting, 0)]),
                    count=1)) == count


def test_a_queue_that_stays_full_is_listed_after_its_last_drop(tmp_path):
    def sample(n):
        drops = 3 * min(n, 2)
        return (protocols(TcpExtListenOverflows=drops, TcpExtListenDrops=drops)
                | dumps([listener(80, 9 * (n > 1), drops)]))

    [row] = findings(tmp_path, sample, count=8)
    assert (row["severity"], row["state"]) == ("critical", "ongoing")
    assert row["summary"].startswith("the accept queue of web (7) on port 80 is full (9 waiting")


@pytest.mark.parametrize("hung", [standing(7, "D", "web"), standing(8, "D", "web", ppid=7)],
                         ids=["itself", "its worker"])
def test_a_full_queue_is_listed_under_a_server_that_hangs(tmp_path, hung):
    cause, effect = findings(tmp_path, lambda _: protocols() | hung | dumps([listener(80, 9, 0)]),
                             "--threshold", "all=off,listen-overflow=on,task-hung=on")
    assert (cause["kind"], effect["cause"]) == ("task-hung", cause["finding"])


def test_bad_checksums_beside_a_full_buffer(tmp_path):
    def sample(n):
        return (protocols(UdpInErrors=500 * n, UdpRcvbufErrors=200 * n, UdpInCsumErrors=300 * n)
                | dumps(udp=[dumped(port, "unconnected", ("0.0.0.0", port), inode=50 + port,
                                    rx_queue=queue, rx_buffer=208 * KIB, drops=rate * n)
                             for port, queue, rate in ((53, 207 * KIB, 200), (54, 0, 300))]))

    assert said(tmp_path, sample) == [
        "critical: web (7) loses 200 datagrams per second on UDP port 53, whose buffer is full "
        "(208K)"]


def test_drops_of_sockets_that_no_sample_lists(tmp_path):
    assert said(tmp_path, lambda n: protocols(UdpInErrors=20 * n, UdpRcvbufErrors=20 * n)
                | dumps()) == [
        "warning: UDP sockets in host lose 20 datagrams per second to full buffers"]


def half_closed(count, sent=60, acked=60, received=60, tx_queue=0, accepted=True):
    times = {"since_sent": int(sent * SECOND), "since_acked": int(acked * SECOND),
             "since_received": received * SECOND}
    return protocols(sockets=count, TcpInSegs=999) | dumps(
        dumped(n + 1, "close-wait", (HERE, 40000 + n), (PEER, 5432), times, tx_queue=tx_queue,
               inode=(100 + n) * accepted, uid=0) for n in range(count))


def test_a_leak_is_the_cause_of_running_out_of_descriptors(tmp_path):
    leak, shortage = sorted(findings(
        tmp_path, lambda _: half_closed(50) | limits(7, {"open files": 100}), "--threshold",
        "all=off,close-wait=on,fd-limit=on"), key=lambda row: row["kind"])
    assert leak["summary"] == ("web (7) has not closed 50 connections that the other end has "
                               "closed, as to 10.0.0.2:5432")
    assert (shortage["cause"], leak["severity"]) == (leak["finding"], "warning")


@pytest.mark.parametrize("pool, severity", [(500, "notice"), (64, "warning")])
def test_a_clients_pool_whose_server_has_restarted(tmp_path, pool, severity):
    [row] = findings(tmp_path, lambda _: half_closed(64), "--threshold",
                     f"all=off,close-wait=on,close-wait.pool={pool}")
    assert row["severity"] == severity


@pytest.mark.parametrize("files", [
    half_closed(49), half_closed(90, sent=0.5), half_closed(90, acked=0.1),
    half_closed(90, sent=9, acked=9), half_closed(90, tx_queue=1),
    half_closed(90, accepted=False),
    half_closed(90) | opened(7, *range(100, 145), *range(300, 355)) | process(8, "db")
    | opened(8, *range(145, 190))],
    ids=["few", "served", "just closed", "slow stream", "sending", "not accepted", "two owners"])
def test_half_closed_connections_that_are_no_leak(tmp_path, files):
    assert said(tmp_path, lambda _: files) == []


@pytest.mark.parametrize("times", [(3, 3, 3), (9, 3, 60), (21, 21, 60)],
                         ids=["after an answer", "closed later", "after a stream"])
def test_half_closed_connections_that_are_a_leak(tmp_path, times):
    assert len(said(tmp_path, lambda _: half_closed(90, *times))) == 1


def test_a_dump_that_fails_is_not_taken_for_whole(tmp_path):
    files = SERVER | half_closed(90)
    files["proc/net/tcp.dump"] += "key=2 state=99\n"
    answer = why(*series(tmp_path, files, files), *ONLY_THESE)
    assert answer["finding"] == [] and "close-wait" not in answer["checked"]


@pytest.mark.parametrize("segments, count", [(2, 1), (60, 0)])
def test_without_times_only_a_quiet_namespace_shows_a_leak(tmp_path, segments, count):
    def sample(n):
        return (protocols(sockets=60, TcpInSegs=999, TcpOutSegs=segments * n) | net_file("udp")
                | net_file("tcp", *(listed("close-wait", (HERE, 80), (PEER, 1000 + each),
                                           inode=100 + each) for each in range(60))))

    assert len(said(tmp_path, sample)) == count


CLOSED = protocols(TcpExtTCPToZeroWindowAdv=5, TcpExtTCPFromZeroWindowAdv=4)


def reader(key, received=10**6, idle=0, memory=127 * KIB, **tcp):
    return dumped(key, "established", (HERE, 80), (PEER, 1000 + key),
                  {"received": received, "received_size": 1448, "since_received": idle, **tcp},
                  inode=100 + key, rx_queue=120 * KIB, rx_memory=memory, rx_buffer=128 * KIB,
                  tx_queue=0)


@pytest.mark.parametrize("line, count", [
    (reader(1, idle=9 * SECOND, window=0), 1), (reader(1, idle=9 * SECOND, window=30000), 0),
    (reader(1, idle=9 * SECOND), 1), (reader(1, idle=9 * SECOND, memory=90 * KIB), 0),
    (reader(1, idle=20 * MS, window=0), 0)],
    ids=["stalled", "has room", "old kernel", "old kernel has room", "just filled"])
def test_one_capture_shows_a_reader_that_has_stalled(tmp_path, line, count):
    assert said(tmp_path, lambda _: CLOSED | dumps([line]), count=1) == [
        "warning: web (7) leaves 120K unread for 9.0s on port 80, and the sender 10.0.0.2:1001 is "
        "held up"] * count


@pytest.mark.parametrize("pace, waits", [(1200, [0.1] * 4), (48, [1, 2, 2.5, 2.5])])
def test_the_wait_follows_from_the_pace_of_reading(tmp_path, pace, waits):
    samples = [SERVER | CLOSED | dumps([reader(1, 10**6 + pace * KIB * n, window=0)])
               for n in range(5)]
    found = reports(*series(tmp_path, *samples), "-T", "socket", "-f", "rx.wait")
    assert [report["socket"][0]["rx.wait"] / SECOND for report in found] == pytest.approx(
        waits, abs=0.002)


@pytest.mark.parametrize("listens, seconds, severities", [
    (False, 3, []), (False, 30, ["notice"]), (True, 3, ["warning"])],
    ids=["download", "paused download", "upload to a server"])
def test_a_client_may_read_as_slowly_as_it_likes(tmp_path, listens, seconds, severities):
    line = reader(1, idle=seconds * SECOND, window=0).replace("local.port=80", "local.port=40000")
    files = CLOSED | dumps([line] + [listener(40000, 0, 0)] * listens)
    assert [row["severity"] for row in findings(tmp_path, lambda _: files, count=1)] == severities


def test_a_proxy_that_waits_for_its_receiver_is_healthy(tmp_path):
    onward = dumped(2, "established", (HERE, 443), ("10.0.0.3", 5000), inode=102, rx_queue=0,
                    tx_queue=900 * KIB)
    assert said(tmp_path,
                lambda _: CLOSED | dumps([reader(1, idle=9 * SECOND, window=0), onward])) == []


def test_a_long_wait_of_a_local_sender_is_critical(tmp_path):
    sender = dumped(2, "established", (PEER, 1001), (HERE, 80), inode=500, rx_queue=0,
                    tx_queue=900 * KIB)
    files = (CLOSED | process(8, "web") | opened(8, 500)
             | dumps([reader(1, idle=20 * SECOND, window=0), sender]))
    assert said(tmp_path, lambda _: files, count=1) == [
        "critical: web (7) leaves 120K unread for 20.0s on port 80, and the sender web (8) is "
        "held up"]


def test_many_slow_readers_are_one_finding_and_few_rows(tmp_path):
    files = SERVER | CLOSED | dumps(reader(n, idle=n * SECOND, window=0) for n in range(1, 90))
    [row] = findings(tmp_path, lambda _: files, count=1)
    assert row["summary"].endswith("10.0.0.2:1089 is held up, with at least 15 more")


def test_an_old_recording_says_what_it_lacks():
    unseen = {each["kind"] for each in why("-r", ROOT / "tests/data/recording-1.dtr")["unseen"]}
    assert unseen >= {"listen-overflow", "udp-drops", "close-wait", "slow-reader"}
