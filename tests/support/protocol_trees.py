"""The files of a network namespace's counters, for trees. Counters go by nstat's names."""

from trees import Link

HOST = 4026531840
PAGE = 4096

SNMP = {
    "Ip": "Forwarding DefaultTTL InReceives InHdrErrors InDelivers",
    "Icmp": "InMsgs InErrors",
    "Tcp": "RtoAlgorithm RtoMin RtoMax MaxConn ActiveOpens PassiveOpens AttemptFails EstabResets "
           "CurrEstab InSegs OutSegs RetransSegs InErrs OutRsts InCsumErrors",
    "Udp": "InDatagrams NoPorts InErrors OutDatagrams RcvbufErrors SndbufErrors InCsumErrors",
    "UdpLite": "InDatagrams NoPorts InErrors OutDatagrams RcvbufErrors SndbufErrors InCsumErrors",
}
NETSTAT = {
    "TcpExt": "SyncookiesSent EmbryonicRsts PruneCalled TW ListenOverflows ListenDrops TCPTimeouts "
              "TCPAbortOnMemory TCPAbortOnTimeout TCPMemoryPressures TCPBacklogDrop "
              "TCPReqQFullDoCookies TCPReqQFullDrop TCPOFOQueue TCPToZeroWindowAdv TCPSynRetrans "
              "TCPWinProbe TCPRcvQDrop TCPDSACKRecvSegs TCPPLBRehash TCPFromZeroWindowAdv",
    "IpExt": "InNoRoutes InOctets",
    "MPTcpExt": "MPCapableSYNRX OFOQueue WinProbe BacklogDrop",
}
SNMP6 = ["Ip6InReceives", *(f"{kind}6{name}" for kind in ("Udp", "UdpLite")
                            for name in SNMP["Udp"].split())]
CONNTRACK = ("entries clashres found new invalid ignore delete chainlength insert insert_failed "
             "drop early_drop icmp_error expect_new expect_create expect_delete search_restart")

# What each field counts, as the sum of these.
FIELDS = {field: names.split() for field, names in {
    "tcp.opens": "TcpActiveOpens", "tcp.accepts": "TcpPassiveOpens",
    "tcp.failures": "TcpAttemptFails", "tcp.resets": "TcpEstabResets",
    "tcp.resets.sent": "TcpOutRsts", "tcp.segments": "TcpOutSegs",
    "tcp.retransmits": "TcpRetransSegs", "tcp.received": "TcpInSegs", "tcp.errors": "TcpInErrs",
    "tcp.overflows": "TcpExtListenOverflows", "tcp.listen.drops": "TcpExtListenDrops",
    "tcp.syn.drops": "TcpExtTCPReqQFullDrop", "tcp.syn.cookies": "TcpExtTCPReqQFullDoCookies",
    "tcp.retransmits.syn": "TcpExtTCPSynRetrans",
    "tcp.retransmits.needless": "TcpExtTCPDSACKRecvSegs", "tcp.out_of_order": "TcpExtTCPOFOQueue",
    "tcp.window.closed": "TcpExtTCPToZeroWindowAdv", "tcp.window.probes": "TcpExtTCPWinProbe",
    "tcp.drops.buffer": "TcpExtTCPRcvQDrop", "tcp.drops.backlog": "TcpExtTCPBacklogDrop",
    "tcp.prunes": "TcpExtPruneCalled", "tcp.aborts.memory": "TcpExtTCPAbortOnMemory",
    "tcp.timeouts": "TcpExtTCPTimeouts", "tcp.aborts.timeout": "TcpExtTCPAbortOnTimeout",
    "tcp.pressures": "TcpExtTCPMemoryPressures",
    "udp.drops": "UdpInErrors Udp6InErrors", "udp.drops.buffer": "UdpRcvbufErrors Udp6RcvbufErrors",
    "udp.unreachable": "UdpNoPorts Udp6NoPorts", "udp.received": "UdpInDatagrams Udp6InDatagrams",
    "udp.sent": "UdpOutDatagrams Udp6OutDatagrams",
    "udp.unsent": "UdpSndbufErrors Udp6SndbufErrors",
}.items()}
ALL_NAMES = [*(title + name for title, names in (SNMP | NETSTAT).items() for name in names.split()),
             *SNMP6]


def by_field(counters):
    return {field: sum(counters.get(name, 0) for name in names) for field, names in FIELDS.items()}


def folder(pid=None):
    """Of the main namespace, or of that process's."""
    return f"proc/{pid}/net" if pid else "proc/net"


def pairs(sections, counters):
    counters = counters | {"TcpMaxConn": -1}
    return "".join(f"{title}: {names}\n{title}: "
                   + " ".join(str(counters.get(title + name, 0)) for name in names.split()) + "\n"
                   for title, names in sections.items())


def protocols(pid=None, time_wait=0, sockets=0, orphans=0, pages=0, **counters):
    """With a PID, that process is in a namespace of its own, whose number is HOST + PID."""
    assert set(counters) <= set(ALL_NAMES), set(counters) - set(ALL_NAMES)
    files = {
        "snmp": pairs(SNMP, counters), "netstat": pairs(NETSTAT, counters),
        "snmp6": "".join(f"{name:32}\t{counters.get(name, 0)}\n" for name in SNMP6),
        "sockstat": f"sockets: used 21\nTCP: inuse {sockets} orphan {orphans} tw {time_wait} "
                    f"alloc {sockets} mem {pages}\nUDP: inuse 0 mem 94\nRAW: inuse 0\n"}
    return ({f"{folder(pid)}/{name}": text for name, text in files.items()}
            | {f"proc/{pid or 'self'}/ns/net": Link(f"net:[{HOST + (pid or 0)}]")})


def conntrack(entries, limit, pid=None, drops=(0, 0), evictions=(0, 0)):
    """`drops` and `evictions` have a number for each CPU."""
    lines = [{"entries": entries, "drop": dropped, "early_drop": evicted, "invalid": 77}
             for dropped, evicted in zip(drops, evictions)]
    return {"proc/sys/net/netfilter/nf_conntrack_max": f"{limit}\n",
            f"{folder(pid)}/stat/nf_conntrack": f"{CONNTRACK}\n" + "".join(
                " ".join(f"{line.get(name, 0):08x}" for name in CONNTRACK.split()) + "\n"
                for line in lines)}


def tcp_mem(low, pressure, limit):
    return {"proc/sys/net/ipv4/tcp_mem": f"{low}\t{pressure}\t{limit}\n"}
