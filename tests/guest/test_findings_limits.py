"""Limits of the whole machine, and a filesystem that holds its writers, on an older kernel."""

import json
import re

import pytest

from guest import Guest
from guest_bpf import libbpf
from sandbox import NOBODY
from troubles import ONLY_THESE, said, troubled


@pytest.fixture(scope="module")
def guest():
    with Guest("6.1", programs=["fsfreeze", "mkfs.ext4"], modules=["ext4"], disk=32,
               files={libbpf(): libbpf()}) as guest:
        guest.copy_in(troubled(), "/tmp")
        yield guest


def watch(guest, *args, uid=0):
    return guest.monitor("-T", "finding", "-f", "all", ONLY_THESE[0],
                         f"{ONLY_THESE[1]},hold=0.5,task-hung=1", *args, delay=0.3, uid=uid)


def await_said(guest, monitor, pattern):
    def look():
        texts = list(said(monitor.next()["finding"]).values())
        print(texts)
        return any(re.fullmatch(pattern, text) for text in texts)

    guest.wait_until(look, pattern)


def test_a_writer_on_a_frozen_filesystem(guest):
    guest.run("mkfs.ext4 -q /dev/vda && mkdir -p /mnt/data && mount /dev/vda /mnt/data")
    with guest.start("exec 3>/mnt/data/log; fsfreeze -f /mnt/data; "
                     "(sleep 40; fsfreeze -u /mnt/data) & touch /tmp/frozen; "
                     "exec dd if=/dev/zero count=1 >&3"):
        try:
            guest.run("until [ -e /tmp/frozen ]; do sleep 0.1; done; sleep 0.5")
            [row] = json.loads(guest.run_drilltop("why", "--format", "json", "-n", 2,
                                                  *ONLY_THESE).stdout)["finding"]
        finally:
            guest.run("fsfreeze -u /mnt/data")
    assert re.fullmatch(r"dd \(\d+\) has been blocked for .* in percpu_rwsem_wait, "
                        r"on /mnt/data/log \(/mnt/data, /dev/vda\)", row["summary"])


def test_a_crash_loop_with_bpf_and_without(guest):
    guest.run("mkdir -p /sys/fs/cgroup/api.service")
    with guest.start("while :; do sh -c 'echo $$ >/sys/fs/cgroup/api.service/cgroup.procs; "
                     "exec /tmp/troubled api idles' & "
                     "until read name </proc/$!/comm && [ $name = api ]; do :; done; "
                     "sleep 1; kill -SEGV $!; wait; done"):
        with (watch(guest) as by_bpf, watch(guest, "--no-bpf") as by_connector,
              watch(guest, uid=NOBODY) as blind):
            for monitor in by_bpf, by_connector:
                await_said(guest, monitor, r"critical: api keeps dying of SIGSEGV .*")
            await_said(guest, blind, r"warning: api keeps ending .*only BPF would show how.*")


@pytest.mark.parametrize("setting, value, trouble, pattern", [
    ("fs/file-max", 1500, "sockets 9000 1500",
     r"critical: the machine has \d+ files open \(fs.file-max is 1500\); hog \(\d+\) holds 1500 "
     "descriptors, mostly of type socket"),
    ("kernel/pid_max", 450, "forks 0 900",
     r"critical: the machine has \d+ tasks, \d+% of what kernel.pid_max allows \(450\); "
     r"drone \(\d+ processes\) holds \d+")])
def test_the_machine_runs_out(guest, setting, value, trouble, pattern):
    """Nothing can be started meanwhile, so the trouble ends by a timer."""
    path = f"/proc/sys/{setting}"
    with watch(guest) as monitor:
        assert not [row for row in monitor.next()["finding"] if row["subject"] == "system"]
        before = guest.read(path).strip()
        guest.run(f"echo {value} >{path}; timeout -s KILL 4 /tmp/troubled hog {trouble} || :; "
                  f"echo {int(before)} >{path}")
        texts = [text for report in monitor.catch_up() for text in said(report["finding"]).values()]
    assert any(re.fullmatch(pattern, text) for text in texts), texts
