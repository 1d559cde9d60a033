"""What this kernel may lack, or must not suffer: autofs, and an NFS server that falls silent."""

import json

import pytest

from guest import Guest
from mounts import FS_KINDS
from program import by_key

# The kernel's server, with its caches filled in as mountd would fill them.
SERVE = """set -e
ip link set lo up; mkdir -p /export /mnt/nfs
mount -t tmpfs -o size=8m export /export; echo text >/export/file
mount -t nfsd nfsd /proc/fs/nfsd; cd /proc/net/rpc
echo "nfsd 127.0.0.1 2000000000 all" >auth.unix.ip/channel
echo "all /export 2000000000 $((0x2402)) 0 0 0" >nfsd.export/channel
echo 'all 1 \\x00000000 2000000000 /export' >nfsd.fh/channel
cd /proc/fs/nfsd; echo "-3 +4" >versions; echo "tcp 2049" >portlist; echo 1 >threads
mount -t nfs4 -o vers=4.1,addr=127.0.0.1,clientaddr=127.0.0.1 127.0.0.1:/ /mnt/nfs"""


@pytest.fixture(scope="module")
def guest():
    with Guest("6.12", modules=["autofs4", "nfsd", "nfsv4"]) as guest:
        yield guest


def rows(guest):
    return by_key(guest.reports("-T", "fs", "-f", "all", "-n", 1, "-d", 0.5)[0]["fs"], "mount")


def test_no_automount_is_triggered(guest):
    guest.run("mkdir /auto; mkfifo /requests")
    with guest.start("exec cat <>/requests") as daemon:
        guest.run("mount -t autofs -o fd=3,pgrp=1,minproto=5,maxproto=5,direct a /auto 3>/requests")
        assert "/auto" not in rows(guest)
        guest.run_drilltop("capture", "/tree")
        assert not daemon.output()
        # The trap was set.
        guest.start("timeout -s KILL 5 stat -f /auto")
        guest.wait_until(daemon.output, "the request")


def test_a_silent_nfs_server(guest):
    guest.run(SERVE)
    guest.wait_until(lambda: rows(guest)["/mnt/nfs"]["size"] == 8 << 20, "its answer")
    guest.run("ip link set lo down")
    with guest.start("echo $$; exec timeout -s KILL 60 cat /mnt/nfs/file") as cat:
        answer = guest.run_drilltop("why", "--format", "json", "--threshold", FS_KINDS, "-n", 4)
        finding, = json.loads(answer.stdout)["finding"]
        assert finding["summary"].startswith("/mnt/nfs (nfs4, 127.0.0.1:/) has not answered for")
        assert finding["summary"].endswith(f"; cat ({int(cat.output())}) is stuck on it")
