"""What is collected in the kernel, on Debian's kernels, whose types and tracepoints differ."""

import pytest

from guest import KERNELS
from guest_bpf import boot, libbpf


@pytest.fixture(name="guest", scope="module", params=KERNELS)
def guest_fixture(request):
    with boot(request.param) as guest:
        yield guest


def test_the_guest_has_what_bpf_needs(guest):
    assert guest.run("head -c 2 /sys/kernel/btf/vmlinux | od -An -tx1").split() == ["9f", "eb"]
    assert guest.read(libbpf()).startswith(b"\x7fELF")
