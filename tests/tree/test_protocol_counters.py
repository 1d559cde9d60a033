"""The counters of TCP, UDP and conntrack in `system` and `netns`, on trees."""

import random

import pytest

from cgtrees import V2
from metrics import export
from program import by_key, reports, run
from protocol_trees import (ALL_NAMES, FIELDS, HOST, NETSTAT, PAGE, SNMP, by_field, conntrack,
                            pairs, protocols, tcp_mem)
from recorder import recorded
from screens import on_trees
from trees import Link, machine, process, series


def last(directory, *samples, fields="all"):
    """The row of `system`, and those of `netns` by number."""
    report = reports(*series(directory, *(samples * 2)[-2:]), "-T", "system", "-f", fields,
                     "-T", "netns", "-f", "all")[-1]
    return report["system"][0], by_key(report["netns"], "netns")


def counters_of(row):
    return {field: row[field] for field in FIELDS}


def shuffled(sections, chance):
    """With other kernels' order, and counters that drilltop has never heard of."""
    return {title: " ".join(chance.sample(names, len(names)))
            for title, text in chance.sample(list(sections.items()), len(sections))
            for names in [[*text.split(), *(f"New{n}" for n in range(chance.randrange(4)))]]}


def any_counters(chance):
    return {name: chance.getrandbits(chance.choice([1, 12, 33, 52])) for name in ALL_NAMES}


@pytest.mark.parametrize("seed", range(8))
def test_counters_are_found_by_name(tmp_path, seed):
    chance = random.Random(seed)
    host, inner = any_counters(chance), any_counters(chance)
    system, rows = last(tmp_path, protocols(**host) | process(7) | protocols(7, **inner) | {
        "proc/net/snmp": pairs(shuffled(SNMP, chance), host),
        "proc/net/netstat": pairs(shuffled(NETSTAT, chance), host)})
    assert counters_of(system) == counters_of(rows[HOST]) == by_field(host)
    assert counters_of(rows[HOST + 7]) == by_field(inner)
    assert system["tcp.established"] == host["TcpCurrEstab"]


@pytest.mark.parametrize("seed", range(4))
def test_a_file_that_is_cut_gives_no_wrong_number(tmp_path, seed):
    chance = random.Random(seed)
    counters = any_counters(chance)
    whole = protocols(time_wait=12345, **counters) | conntrack(0x1234, 9999, drops=(0x111, 0x222))
    right = by_field(counters) | {"tcp.time_wait": 12345, "conntrack": 0x1234}
    names = [name for name in whole if name.startswith("proc/net/")]
    cuts = [whole | {name: whole[name][:chance.randrange(len(whole[name]))]}
            for name in names * 6]
    found = reports(*series(tmp_path, whole, *cuts), "-T", "system", "-f", ",".join(right))
    rows = [report["system"][0] for report in found]
    assert all(row[field] in (None, value) for row in rows for field, value in right.items())
    assert sum(None in row.values() for row in rows) > len(rows) / 3


def test_a_line_that_lacks_a_number_is_missing_whole(tmp_path):
    files = protocols(TcpActiveOpens=5, UdpInErrors=3)
    files["proc/net/snmp"] = files["proc/net/snmp"].replace("Tcp: 0 ", "Tcp: ")
    system, _ = last(tmp_path, files)
    assert (system["tcp.opens"], system["udp.drops"]) == (None, 3)


def test_a_kernel_without_ipv6_or_conntrack(tmp_path):
    system, _ = last(tmp_path, protocols(UdpInErrors=3) | {"proc/net/snmp6": None})
    assert [system[name] for name in ("udp.drops", "conntrack", "conntrack.limit")] == [
        3, None, None]


def test_rates_and_the_share_sent_again(tmp_path):
    samples = [protocols(TcpOutSegs=950 * n, TcpRetransSegs=50 * n, Udp6InErrors=7 * n)
               for n in (1, 2)]
    system, _ = last(tmp_path, *samples,
                     fields="tcp.retransmits:rate,tcp.retransmits.pct,udp.drops:rate")
    assert list(system.values()) == [50, 5, 7]


def test_conntrack_adds_up_the_cpus_but_not_the_entries(tmp_path):
    system, rows = last(tmp_path, protocols() | conntrack(500, 2000, None, (0xa, 0xf0), (1, 2))
                        | process(7) | protocols(7) | conntrack(1500, 2000, 7))
    assert [system[f"conntrack{part}"] for part in ("", ".limit", ".pct", ".drops", ".evictions")
            ] == [500, 2000, 25, 0xfa, 3]
    assert rows[HOST + 7]["conntrack.pct"] == 75


@pytest.mark.parametrize("limit, shown", [(2000, 2000), (0, None)])
def test_conntrack_without_its_statistics(tmp_path, limit, shown):
    system, _ = last(tmp_path, protocols() | conntrack(0, limit) | {
        "proc/net/stat/nf_conntrack": None, "proc/sys/net/netfilter/nf_conntrack_count": "321\n"})
    assert [system[f"conntrack{part}"] for part in ("", ".limit", ".drops")] == [321, shown, None]


@pytest.mark.parametrize("page, file", [(PAGE, None), (65536, "65536\n")])
def test_memory_is_in_bytes(tmp_path, page, file):
    system, _ = last(tmp_path, protocols(pages=30, sockets=8, orphans=2) | tcp_mem(60, 80, 120)
                     | {"proc/net/page_size": file})
    assert [system[f"tcp.{name}"] for name in (
        "memory", "memory.pressure", "memory.limit", "memory.pct", "sockets", "orphans")] == [
        30 * page, 80 * page, 120 * page, 25, 8, 2]


def estate(n):
    """The host, a container that drops datagrams, a sandbox of two processes, and an ip netns."""
    blue = {name.replace("proc/net", "run/netns/blue"): text
            for name, text in protocols(TcpOutSegs=3 * n).items() if name.startswith("proc/net")}
    return (machine(n) | V2.host() | process(1, "init") | protocols(TcpOutSegs=n)
            | V2.docker("shop", 700, net=(n, n)) | protocols(700, UdpInErrors=40 * n)
            | process(801, "browser", start=100) | process(800, "tab", start=200) | protocols(801)
            | {"proc/800/ns/net": Link(f"net:[{HOST + 801}]"), "run/netns/blue/id": "77\n"} | blue)


def test_each_namespace_has_a_row_and_a_name(tmp_path):
    system, rows = last(tmp_path, estate(1), estate(2))
    assert {number: (row["name"], row["container"], row["pid"], row["main"], row["udp.drops"])
            for number, row in rows.items()} == {
        HOST: ("host", None, 1, 1, 0), HOST + 700: ("shop", "shop", 700, 0, 80),
        HOST + 801: ("browser", None, 801, 0, 0), 77: ("blue", None, None, 0, 0)}
    assert (system["udp.drops"], rows[77]["tcp.segments"]) == (0, 6)


def test_a_namespace_without_files_leaves_the_rest(tmp_path):
    gone = {name: None for name in protocols(700) if "/net/" in name}
    _, rows = last(tmp_path, estate(1), estate(2) | gone)
    assert (rows[HOST + 700]["udp.drops"], rows[HOST]["tcp.segments"]) == (None, 2)


def test_they_are_recorded_exported_and_got(tmp_path):
    samples = [estate(1), estate(2)]
    [report] = reports("-r", recorded(tmp_path, samples), "-T", "netns", "-f",
                       "name,udp.drops:rate")
    assert {"name": "shop", "udp.drops:rate": 40}.items() <= by_key(
        report["netns"], "name")["shop"].items()
    flags = series(tmp_path, *samples)
    page = export(*flags[2:])
    assert page("netns_udp_drops_total", netns=str(HOST + 700)) == 80
    assert page("system_tcp_segments_total") == 2
    for key in HOST + 700, "shop":
        assert run("get", *flags, f"netns.{key}.udp.drops:rate").stdout == b"40\n"


def test_the_screen_does_not_pass_the_hosts_zero_off_as_everyones(tmp_path):
    with on_trees(tmp_path, [estate(1), estate(2)], size=(200, 55)) as term:
        term.keys("0")
        term.see(r"UDP dropped +40.0/s shop")
    with on_trees(tmp_path, [estate(1), estate(2)], "-T", "system", size=(200, 70)) as term:
        term.see("UDP, without containers")
