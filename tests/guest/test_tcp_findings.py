"""Loss, ports, conntrack and the memory of TCP, in a container on both kernels."""

import contextlib
import re

from guest_network import INSIDE, OUTSIDE
from net_troubles import check_said


@contextlib.contextmanager
def machine_wide(guest, setting, value):
    path = f"/proc/sys/net/{setting}"
    before = guest.run(f"cat {path}; echo '{value}' >{path}").strip()
    try:
        yield
    finally:
        guest.run(f"echo '{before}' >{path}")


def add_rule(shop, hook, rule):
    shop.run_in_network(f"""nft 'add table inet lab
        add chain inet lab {hook} {{ type filter hook {hook} priority 0; }}
        add rule inet lab {hook} {rule}'""")


def of_kinds(findings, *kinds):
    return [row for row in findings if row["kind"] in kinds]


def test_loss_and_exhausted_ports(shop):
    shop.run_in_network("echo 40000 40099 >/proc/sys/net/ipv4/ip_local_port_range")
    shop.play_outside("db", "leaks", 5432, address=OUTSIDE)
    shop.play_inside("pool", "connects", 5432, 100, address=OUTSIDE)
    shop.play_inside("feed", "streams", 8080, 30, 50)
    shop.play_outside("client", "connects", 8080, 30)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(shop.guest.run, "nft delete table inet loss")
        shop.guest.run("""nft 'add table inet loss
            add chain inet loss input { type filter hook input priority 0; }
            add rule inet loss input tcp sport 8080 numgen inc mod 7 0 drop'""")
        found = check_said(shop.why(), {
            "ports-exhausted": rf"critical: connections to {OUTSIDE}:5432 take up 100 of 100 local "
            r"ports in shop; pool \(\d+\) makes them",
            "tcp-retransmits": r"\w+: TCP in shop sends [\d.]+% of its segments again \(\S+\): "
            rf"to {OUTSIDE} from port 8080, by feed \(\d+\)"})
    assert {row["subject"] for row in found.values()} == {"container.shop"}


def test_a_full_conntrack_table(shop):
    add_rule(shop, "input", "ct state new accept")
    shop.play_inside("db", "leaks", 5432)
    with machine_wide(shop.guest, "netfilter/nf_conntrack_max", 64):
        shop.play_outside("client", "connects", 5432, 64, 5)
        shop.play_outside("late", "knocks", 5432, 100)
        full = (r"critical: the conntrack table of \S+ has 64 flows \(limit 64\) and drops \S+ "
                "packets/s")
        findings = shop.why()
        [table] = check_said(of_kinds(findings, "conntrack-full"), {
            "conntrack-full": rf"{full}; 100% are tcp from {OUTSIDE} to {INSIDE}:5432, "
            r"of db \(\d+\)"}).values()
        assert all(row["cause"] == table["finding"] for row in findings if row is not table)
        check_said(of_kinds(shop.why(uid=65534), "conntrack-full"), {"conntrack-full": full})


def test_the_memory_of_tcp_runs_out(shop):
    def pages():
        return int(re.search(r"TCP: .* mem (\d+)", shop.guest.run("cat /proc/net/sockstat"))[1])

    shop.play_inside("hog", "leaks", 8080)
    # The kernel's count lags by up to a megabyte for each CPU.
    clients = f"for i in $(seq 20); do net_trouble client sends {INSIDE} 8080 & done; wait"
    with shop.guest.start(clients), contextlib.ExitStack() as cleanup:
        shop.guest.wait_until(lambda: pages() > 200, "the buffers to fill")
        cleanup.enter_context(machine_wide(shop.guest, "ipv4/tcp_mem", "10 20 30"))
        check_said(of_kinds(shop.why("-n", 1), "ports-exhausted"), {
            "ports-exhausted": r"critical: the buffers of TCP hold \S+ \(tcp_mem allows 120K\); "
            r"the fullest socket, with \S+, is of (hog|client) \(\d+\)( in shop)?"})
