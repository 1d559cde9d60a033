"""The finding connect-failing in a container, on Debian's kernels."""

import re

from guest_network import OUTSIDE

ONLY = ("--threshold", "all=off,connect-failing=on,hold=0.5")


def wait_for(shop, monitor, *patterns):
    def has_all():
        said = sorted(row["summary"] for row in monitor.next()["finding"])
        return len(said) == len(patterns) and all(map(re.fullmatch, patterns, said))

    shop.guest.wait_until(has_all, patterns)


def test_a_refused_connection_and_a_silent_dns_server(shop):
    shop.play_outside("deaf", "receives", 53, 1000, 10, address=OUTSIDE)
    shop.run_in_network("echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start")
    # It keeps a socket on which it has had its answer.
    shop.play_inside("cache", "answers", 53)
    shop.play_inside("content", "asks", 53)
    shop.play_inside("app", "knocks", 5432, 100, address=OUTSIDE)
    shop.play_inside("resolver", "datagrams", 53, 1, 200, address=OUTSIDE)
    refused = r" cannot connect to 192.0.2.1:5432: .* are refused"
    silent = r"resolver \(\d+\) in shop gets no answer from the DNS server 192.0.2.1:53 .*"
    flags = (*ONLY, "-T", "finding", "-f", "summary")
    with (shop.guest.monitor("--no-bpf", *flags, delay=1) as without_bpf,
          shop.guest.monitor(*flags, delay=1) as with_bpf):
        wait_for(shop, without_bpf, silent, "shop" + refused)
        wait_for(shop, with_bpf, r"app \(\d+\) in shop" + refused, silent)
