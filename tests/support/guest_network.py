"""A container on a veth, in one guest for each kernel that all files of tests share.

    def test_full_queue(shop):
        shop.play_inside("web", "listens", 8080, 4)
        shop.play_outside("client", "knocks", 8080, 50)
        [finding] = shop.why()

conftest.py gives every test these fixtures, so that a guest is booted once. The guest has ip, tc,
ss, nstat, nft, ethtool and a card. A test puts back whatever it changes outside its container.
"""

import contextlib
import functools
import json
import shlex

import pytest

from guest import KERNELS, Guest
from guest_bpf import libbpf
from guest_containers import Container
from net_troubles import ONLY_THESE, net_trouble

INSIDE, OUTSIDE = "192.0.2.2", "192.0.2.1"
MODULES = ("veth", "tcp_diag", "udp_diag", "unix_diag", "nf_tables", "nft_ct", "nft_numgen",
           "nft_reject_inet", "nf_conntrack_netlink", "sch_tbf", "sch_netem", "ipip", "bonding")


class Shop:
    """The container "shop" at INSIDE on its eth0, and the guest at OUTSIDE on its shop0."""

    def __init__(self, guest, cleanup):
        self.guest, self._cleanup = guest, cleanup
        self.container = cleanup.enter_context(Container(guest, "shop"))
        cleanup.callback(guest.run, "ip link delete shop0")
        guest.run(f"""
            ip link add shop0 type veth peer name eth0 netns {self.container.pid}
            ip address add {OUTSIDE}/30 dev shop0
            ip link set shop0 addrgenmode none up""")
        self.run_in_network(f"""
            ip link set lo up
            ip address add {INSIDE}/30 dev eth0
            ip link set eth0 addrgenmode none up""")

    def run_in_network(self, script):
        """Runs a script of the guest's in the container's network namespace."""
        return self.guest.run(f"nsenter -t {self.container.pid} -n sh -ec {shlex.quote(script)}")

    def play_inside(self, name, role, port, *numbers, address=INSIDE):
        """Starts net_trouble in the container. It ends with the test."""
        self._start(self.container.command(self._words(name, role, address, port, *numbers)))

    def play_outside(self, name, role, port, *numbers, address=INSIDE):
        self._start(self._words(name, role, address, port, *numbers))

    def why(self, *args, uid=0):
        """The findings about the network."""
        done = self.guest.run_drilltop("why", "--format", "json", *ONLY_THESE, *args, uid=uid)
        return json.loads(done.stdout)["finding"]

    @staticmethod
    def _words(*words):
        return shlex.join(["exec", "net_trouble", *map(str, words)])

    def _start(self, command):
        job = self._cleanup.enter_context(self.guest.start(command))
        self.guest.wait_until(lambda: job.output() or job.status() is not None, command)
        assert job.output() == b"ready\n", job.errors()


@pytest.fixture(name="network_guests", scope="session")
def network_guests_fixture():
    """Keeps both. A fixture with parameters would end one to start the other, in every file."""
    with contextlib.ExitStack() as cleanup:
        yield functools.cache(lambda kernel: cleanup.enter_context(Guest(
            kernel, modules=MODULES, files={libbpf(): libbpf()}, cpus=2, nics=["virtio_net"],
            programs=["runc", "ip", "tc", "ss", "nstat", "nft", "ethtool", net_trouble()])))


@pytest.fixture(name="network_guest", scope="module", params=KERNELS)
def network_guest_fixture(request, network_guests):
    return network_guests(request.param)


@pytest.fixture(name="shop")
def shop_fixture(network_guest):
    with contextlib.ExitStack() as cleanup:
        yield Shop(network_guest, cleanup)
