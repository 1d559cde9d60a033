"""A guest in which drilltop can load BPF. guest/test_bpf.py boots one for each kernel."""

import functools
import re
import subprocess

from chatter import chatter
from guest import Guest
from guest_image import compiled, find_program
from sandbox import programs
from stalls import lock_holder
from tracing import traced
from uring_users import uring_user

DISK_MIB = 64
# A namespace of a subsystem that may have many controllers is a multipath device.
NVME = ["-blockdev", "null-co,node-name=nothing,size=67108864,read-zeroes=on",
        "-device", "nvme-subsys,id=subsystem", "-device", "nvme,serial=1,subsys=subsystem",
        "-device", "nvme-ns,drive=nothing,shared=on"]


@functools.cache
def libbpf():
    """drilltop loads it on demand, so ldd does not list it."""
    listing = subprocess.check_output([find_program("ldconfig"), "-p"], text=True)
    return re.search(r"libbpf\.so\.1 .*x86-64.* => (.*)", listing)[1]


def boot(kernel):
    """It has /dev/vda, /dev/nvme0n1, and util-linux's setpriv and unshare."""
    return Guest(kernel, disk=DISK_MIB, memory=1024, files={libbpf(): libbpf()},
                 modules=["nvme", "fuse"], qemu=NVME,
                 programs=["fio", "setpriv", "unshare", programs() / "workload", uring_user(),
                           compiled("variety.c", "-pthread"), traced(), lock_holder(),
                           chatter()])
