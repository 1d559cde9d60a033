"""tcp-retransmits, ports-exhausted and conntrack-full, on trees."""

import pytest

from cgtrees import V2
from incidents import listed, totals, usual_thresholds_fixture, why  # noqa: F401
from protocol_trees import PAGE, conntrack, protocols, tcp_mem
from socket_dumps import dumped, dumps, listed as in_file, net_file, opened
from trees import machine, process, series

KINDS = {"tcp-retransmits", "ports-exhausted", "conntrack-full"}
HERE, THERE = "10.0.0.1", "10.0.0.2"


def said(directory, samples):
    """In the last report."""
    return [(row["severity"], row["subject"], row["summary"])
            for row in listed(directory, samples)[-1].values() if row["kind"] in KINDS]


def sending(sent, again, handshakes=None, needless=None):
    """Samples, from what is gained in each interval."""
    gains = (sent, again, handshakes or [0] * len(sent), needless or [0] * len(sent))
    return [protocols(TcpOutSegs=a, TcpRetransSegs=b, TcpExtTCPSynRetrans=c,
                      TcpExtTCPDSACKRecvSegs=d) for a, b, c, d in zip(*map(totals, gains))]


def connection(key, local, remote, segments, again):
    return dumped(key, "established", local, remote, inode=key,
                  tcp={"segments": segments, "retransmits": again})


@pytest.mark.parametrize("again, severity", [(50, "warning"), (200, "critical")])
def test_the_share_decides_the_severity(tmp_path, again, severity):
    [found] = said(tmp_path, sending([1000 - again] * 4, [again] * 4))
    assert found[:2] == (severity, "system")
    assert found[2].startswith(f"TCP sends {'5.0' if again == 50 else 20}% of its segments again")


@pytest.mark.parametrize("samples", [
    sending([1000] * 5, [15] * 5),
    sending([10] * 9, [1] * 9),
    sending([10] * 5, [50] * 5, handshakes=[50] * 5),
    sending([1000] * 5, [100] * 5, needless=[95] * 5),
    sending([1000] * 6, [0, 0, 500, 0, 0, 0]),
    sending([50, 50, 9000, 9000, 9000, 50, 50], [0, 4, 0, 0, 0, 4, 4]),
], ids=["little", "few", "handshakes", "needless", "one burst", "quiet seconds"])
def test_retransmits_that_are_no_loss_to_speak_of(tmp_path, samples):
    assert not [row for report in listed(tmp_path, samples) for row in report.values()]


@pytest.mark.parametrize("peers, severities", [(1, []), (3, ["warning"])])
def test_peers_that_vanish_from_a_quiet_host(tmp_path, peers, severities):
    again = [peers * count for count in (3, 1, 0, 1, 0)]
    assert [found[0] for found in said(tmp_path, sending([0] * 5, again))] == severities


def test_slow_loss_adds_up(tmp_path):
    assert len(said(tmp_path, sending([20] * 3, [4] * 3))) == 1


@pytest.mark.parametrize("ends, words", [
    (lambda i: ((HERE, 40000 + i), (THERE, 5432)), "to 10.0.0.2:5432, by app (50)"),
    (lambda i: ((HERE, 443), (THERE, 40000 + i)), "to 10.0.0.2 from port 443, by app (50)"),
    (lambda i: ((HERE, 443), (f"10.1.0.{i}", 40000)), "to many peers from port 443, by app (50)"),
    (lambda i: ((HERE, 40000), (f"10.1.0.{i}", 25)), "to port 25 of many peers, by app (50)"),
    (lambda i: ((HERE, 40000), (THERE, 1000 + i)), "to 10.0.0.2, by app (50)"),
    (lambda i: ((HERE, 40000 + i), (THERE, 80 + (i > 15))),
     "to 10.0.0.2:80, by app (50); to 10.0.0.2:81, by app (50)"),
])
def test_the_peers_and_ports_that_have_the_loss(tmp_path, ends, words):
    samples = [each | process(50, "app") | opened(50, *range(1, 21)) | dumps([
        dumped(99, "listen", (HERE, 443)),
        # It lost much, but long ago.
        connection(98, (HERE, 50000), ("10.9.9.9", 80), 9000 + 500 * n, 7000),
        *(connection(i, *ends(i), 25 * n, 3 * n) for i in range(1, 21))])
        for n, each in enumerate(sending([940] * 4, [60] * 4))]
    [(*_, summary)] = said(tmp_path, samples)
    assert summary == f"TCP sends 6.0% of its segments again (60/s): {words}"


@pytest.mark.parametrize("ends, found", [
    (((HERE, 40000), (THERE, 5432)),
     ["20% of the segments to 10.0.0.2:5432 are sent again (20/s)"]),
    (((HERE, 443), (THERE, 40000)), []),
], ids=["to a server", "to a client"])
def test_one_lossy_peer_among_much_that_is_sound(tmp_path, ends, found):
    samples = [each | dumps([dumped(99, "listen", (HERE, 443)),
                             connection(1, *ends, 100 * n, 20 * n)])
               for n, each in enumerate(sending([50000] * 5, [20] * 5))]
    assert [summary for *_, summary in said(tmp_path, samples)] == found


def using_ports(lines, first=40000, last=40099, reuse=2):
    settings = {"ip_local_port_range": f"{first}\t{last}\n", "tcp_tw_reuse": f"{reuse}\n"}
    return [protocols(TcpActiveOpens=10**6, sockets=len(lines)) | net_file("tcp", *lines)
            | {f"proc/sys/net/ipv4/{name}": text for name, text in settings.items() if first}] * 3


def towards(count, state="established", peer=(THERE, 80), here=HERE, first=40000):
    return [in_file(state, (here, first + n), peer) for n in range(count)]


def test_time_wait_counts_towards_the_ports(tmp_path):
    lines = towards(30) + towards(62, "time-wait", first=40030) + towards(80, peer=(THERE, 81))
    assert said(tmp_path, using_ports(lines)) == [(
        "warning", "system",
        "connections to 10.0.0.2:80 take up 92 of 100 local ports (62 in time-wait)")]


@pytest.mark.parametrize("lines", [
    towards(89),
    towards(60) + towards(60, peer=(THERE, 81)),
    towards(60) + towards(60, here="10.0.0.3"),
    towards(100, "time-wait", ("127.0.0.1", 80), "127.0.0.1"),
    [in_file("listen", (HERE, 40001)),
     *(in_file("time-wait", (HERE, 40001), (THERE, port)) for port in range(100))],
], ids=["room", "two peers", "two addresses", "reused on loopback", "a server's end"])
def test_ports_that_are_not_short(tmp_path, lines):
    assert said(tmp_path, using_ports(lines)) == []


@pytest.mark.parametrize("first, count", [(32768, 1), (32000, 0)])
def test_a_range_that_cannot_be_read_is_the_usual_one_if_the_ports_bear_that_out(tmp_path, first,
                                                                                 count):
    samples = using_ports(towards(28000, first=first), first=None)[:2]
    assert len(said(tmp_path, samples)) == count


@pytest.mark.parametrize("pages, drops, severity", [
    (950, 0, "warning"), (950, 5, "critical"), (1001, 0, "critical"), (800, 5, None)])
def test_the_memory_of_tcp(tmp_path, pages, drops, severity):
    samples = [protocols(pages=pages, TcpExtTCPRcvQDrop=drops * n) | tcp_mem(500, 666, 1000)
               | process(50, "hog") | process(51, "small") | opened(50, 1) | opened(51, 2) | dumps([
                   dumped(key, "established", (HERE, key), (THERE, 80), inode=key, rx_memory=size,
                          tx_memory=0) for key, size in ((1, 512 * PAGE), (2, PAGE))])
               for n in range(3)]
    found = said(tmp_path, samples)
    assert [each[0] for each in found] == [severity] * bool(severity)
    assert all(each[2].endswith("(tcp_mem allows 3.9M); the fullest socket, with 2.0M, is of "
                                "hog (50)") for each in found)


@pytest.mark.parametrize("entries, drops, expected", [
    (899, 0, None), (950, 0, ("warning", "")), (1000, 0, ("critical", "")),
    (990, 30, ("critical", " and drops 30 packets/s"))])
def test_a_containers_conntrack_table(tmp_path, entries, drops, expected):
    samples = [V2.host() | protocols() | conntrack(5, 1000) | V2.docker("shop", 700, net=(0, 0))
               | protocols(700) | conntrack(entries, 1000, 700, drops=(drops * n, 0))
               for n in range(3)]
    assert said(tmp_path, samples) == [
        (severity, "container.shop",
         f"the conntrack table of shop has {entries} flows (limit 1000){more}")
        for severity, more in filter(None, [expected])]


def test_loss_is_listed_under_the_full_table_that_causes_it(tmp_path):
    samples = [each | conntrack(1000, 1000) for each in sending([900] * 4, [100] * 4)]
    found = listed(tmp_path, samples)[-1]
    assert found["tcp-retransmits/system"]["cause"] == "conntrack-full/system"


def test_what_is_checked(tmp_path):
    def unseen(*samples):
        return {row["kind"] for row in why(*series(tmp_path, *samples))["unseen"]} & KINDS

    assert unseen(machine(1), machine(2)) == KINDS
    assert not {"listen-overflow", "udp-drops", "close-wait", "slow-reader"} & set(
        why(*series(tmp_path, machine(1), machine(2)))["checked"])
    assert unseen(*(machine(n) | protocols() | dumps() for n in (1, 2))) == set()
