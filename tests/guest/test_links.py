"""Trouble on a container's own links, on both kernels. guest_network.py has the fixtures."""

from guest_network import OUTSIDE
from net_troubles import check_said


def await_said(shop, patterns):
    """The kernel takes up to a second to pass a link's state on."""
    def found():
        findings = shop.why("-n", 2, "-d", 0.5)
        return {row["kind"] for row in findings} >= set(patterns) and findings

    return check_said(shop.guest.wait_until(found, str(list(patterns))), patterns)


def test_errors_drops_and_a_lost_carrier(shop):
    shop.run_in_network("""tc qdisc add dev eth0 root tbf rate 8kbit burst 2k limit 2k
        ip link add far type ipip remote 203.0.113.1; ip link set far up
        ip address add 198.51.100.1/24 dev far""")
    for address in OUTSIDE, "198.51.100.2":
        shop.play_inside("flood", "datagrams", 9, 2, 10, address=address)
    errors = (r"critical: far in \S+ has \S+ errors/s on sending \(100% of its packets\), "
              "mostly for want of a carrier or a route")
    await_said(shop, {"link-errors": errors, "packet-drops": r"critical: eth0 in shop drops \S+ "
                      r"packets/s in its qdisc \(\d+% of its packets\)"})
    check_said(shop.why("-n", 2, "-d", 0.5, uid=65534), {"link-errors": errors})
    shop.run_in_network("ip link delete far; tc qdisc delete dev eth0 root")
    shop.guest.run("ip link set shop0 down")
    await_said(shop, {"link-down": r"\w+: eth0 in shop has lost its carrier, and still has an "
                      "address"})


def test_a_card_of_its_own_is_full_and_then_fails_in_its_bond(shop):
    """This keeps the guest's card. A shaper holds it to the speed that it is given."""
    nic = shop.guest.nics["virtio_net"]
    shop.guest.run(f"""ip link set {nic.name} down; ip link set {nic.name} name card
        ip link set card netns {shop.container.pid}""")
    shop.run_in_network(f"""ip link set card up; ip address add {nic.address}/24 dev card
        ip neighbour add {nic.peer} lladdr {nic.peer_mac} dev card
        ethtool -s card speed 1 duplex full
        tc qdisc replace dev card root tbf rate 1mbit burst 4k limit 1m""")
    shop.play_inside("flood", "datagrams", 9, 10, 10, address=nic.peer)
    check_said(shop.why("-n", 6), {"link-saturated": r"warning: card in shop is saturated: it "
                                   r"sends \S+, \d+% of its 1 Mbit/s; flood \(\d+\) sends \S+"})
    shop.run_in_network("""ip link add both type bond mode active-backup miimon 100
        ip link add spare type veth peer name veth0; ip link set veth0 up
        ip link set card down; ip address flush dev card
        for port in card spare; do ip link set $port master both; done; ip link set both up""")
    shop.guest.set_link(nic, False)
    await_said(shop, {"link-down": r"warning: both in shop has lost its port card \(no-carrier\), "
                      "and has 1 of 2 left"})
