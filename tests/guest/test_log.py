"""What the kernel's log tells of, staged for real. The tests share one boot, and its log."""

import json
import re

import pytest

from guest import KERNELS, Guest
from sandbox import NOBODY
from trees import MIB, SECOND

# An emulated machine is always short of CPU time.
KINDS = "all=off,oom-kill=on,kernel-error=on,disk-error=on,fs-error=on,clock=on"
SECTORS = 16 * MIB // 512


@pytest.fixture(scope="module", params=KERNELS)
def guest(request):
    with Guest(request.param, programs=["dmsetup", "mkfs.ext4"], disk=16, memory=256,
               modules=["dm_mod", "crc32c_generic", "ext4", "loop"],
               append="loglevel=1") as guest:
        yield guest


def why(guest, *args, uid=0):
    return json.loads(guest.run_drilltop("why", "--format", "json", "-n", 2, "-d", 0.2,
                                         "--threshold", KINDS, *args, uid=uid).stdout)


def found(guest, kind, **how):
    return [row for row in why(guest, **how)["finding"] if row["kind"] == kind]


def watching(guest, kind, *args, uid=0):
    """Lists only what happens from now on."""
    return guest.monitor("--threshold", KINDS, "-T", "finding", "-f", "all",
                         "-F", f"kind = {kind} and onset = seen", *args, uid=uid)


def settled(monitor):
    monitor.next()
    return monitor.next()["finding"]


def events(guest, kind):
    [report] = guest.reports("-n", 1, "-d", 0.1, "-T", "event", "-f", "all", "-F", f"kind = {kind}")
    return report["event"]


def test_an_ordinary_boot_raises_nothing(guest):
    guest.run("echo '<0>BUG: kernel NULL pointer dereference, address: 0' >/dev/kmsg")
    answer = why(guest)
    assert answer["finding"] == [] and len(answer["checked"]) == 5
    last = guest.run("dmesg | grep -v 'BUG: kernel' | tail -n 20")
    assert events(guest, "other")[0]["text"] in last


def test_without_the_privilege_it_says_so(guest):
    reason = "the kernel's log needs root or CAP_SYSLOG"
    assert {"kind": "kernel-error", "reason": reason} in why(guest, uid=NOBODY)["unseen"]
    done = guest.run_drilltop("-b", "-n", 1, "-d", 0.1, "-T", "event", uid=NOBODY, status=1)
    assert reason in done.stderr.decode()


def test_a_crash_by_a_process_with_a_misleading_name(guest):
    before, pid, after = guest.run("""
        cut -d' ' -f1 /proc/uptime
        sh -c 'echo $$; printf "kernel BUG at " >/proc/$$/comm; ulimit -s 64; f() { f; }; f' || :
        cut -d' ' -f1 /proc/uptime""").split()
    [row] = events(guest, "crash")
    assert (row["subject"], row["pid"], row["what"]) == ("kernel BUG at ", int(pid), "segfault")
    assert float(before) - 0.5 < row["time"] / SECOND < float(after) + 0.5
    assert found(guest, "kernel-error") == []


def test_a_kill_in_a_cgroup_is_one_finding(guest):
    guest.run(f"""cd /sys/fs/cgroup; echo +memory >cgroup.subtree_control
                  mkdir web; echo {24 * MIB} >web/memory.max""")
    with watching(guest, "oom-kill") as root, watching(guest, "oom-kill", uid=NOBODY) as user:
        pid = int(guest.run("""sh -c 'echo $$ | tee /sys/fs/cgroup/web/cgroup.procs
                                      exec dd if=/dev/zero of=/dev/null bs=64M count=1' || :"""))
        [row], [counted] = settled(root), settled(user)
    assert (row["subject"], row["severity"], row["value"]) == ("cgroup./web", "critical", 1)
    assert re.fullmatch(rf"dd \({pid}\) in web was killed for want of memory \(limit 24.0M\); "
                        r"dd held 2\d.\dM", row["summary"])
    assert counted["summary"] == "a process in web was killed for want of memory (limit 24.0M)"
    [later] = found(guest, "oom-kill")
    assert (later["summary"], later["onset"]) == (row["summary"], "earlier")


def test_the_host_runs_out_of_memory(guest):
    guest.run("""cd /sys/fs/cgroup; echo +memory >cgroup.subtree_control
                 mkdir roomy; echo 1G >roomy/memory.max""")
    with watching(guest, "oom-kill") as root, watching(guest, "oom-kill", uid=NOBODY) as user:
        pid = int(guest.run("""sh -c 'echo $$ | tee /sys/fs/cgroup/roomy/cgroup.procs
                                      echo 1000 >/proc/$$/oom_score_adj
                                      exec dd if=/dev/zero of=/dev/null bs=200M count=1' || :"""))
        [row], [counted] = settled(root), settled(user)
    assert (row["subject"], row["culprit"]) == ("system", "cgroup./roomy")
    # The host's stalls and the kill can fall into different intervals. Their totals cannot.
    killed = "a process in roomy was killed for want of memory"
    host = "it was the host that ran out"
    assert counted["summary"] in (killed, f"{killed}; {host}")
    assert f"{killed} earlier; {host}" in [
        each["summary"] for each in found(guest, "oom-kill", uid=NOBODY)]
    assert row["summary"].startswith(f"dd ({pid}) was killed because the host ran out of memory")


def test_a_disk_fails_under_a_filesystem(guest):
    def load(target):
        return (f"dmsetup load data --table '0 {SECTORS} {target}'; "
                "dmsetup resume --noudevsync --nolockfs data")

    guest.run(f"""dmsetup create --noudevsync --notable data; {load("linear /dev/vda 0")}
                  mkfs.ext4 -q /dev/dm-0; mount -t ext4 -o errors=remount-ro /dev/dm-0 /mnt
                  echo a >/mnt/a; sync""")
    assert found(guest, "fs-error") == found(guest, "disk-error") == []
    assert guest.run_drilltop("get", "fs./mnt.disk.under").stdout == b"vda\n"
    with watching(guest, "disk-error") as monitor:
        guest.run(f"""{load("error")}; echo b >/mnt/b; sync; echo c >/mnt/c || :""")
        [disk] = settled(monitor)
    assert (disk["subject"], disk["severity"]) == ("disk.dm-0", "critical")
    assert re.fullmatch(r"dm-0 gave I/O errors \(.*\); it holds /mnt", disk["summary"])

    [row] = found(guest, "fs-error")
    assert (row["subject"], row["severity"], row["state"], row["cause"], row["summary"]) == (
        "fs./mnt", "critical", "ongoing", "disk-error/dm-0",
        "/mnt (/dev/dm-0) is read-only after an error")
    [row] = found(guest, "fs-error", uid=NOBODY)
    assert (row["subject"], row["state"]) == ("fs./mnt", "ongoing") and row["severity"] != "notice"
    guest.run("drilltop capture /tmp/tree")
    captured = why(guest, "--sysroot", "/tmp/tree")["finding"]
    assert {"disk-error/dm-0", "fs-error/mnt", "oom-kill/web"} <= {r["finding"] for r in captured}

    guest.run(f"""umount /mnt; {load("linear /dev/vda 0")}
                  mkfs.ext4 -qF /dev/dm-0; mount -t ext4 /dev/dm-0 /mnt""")
    assert [row["state"] for row in found(guest, "fs-error")] == ["ended"]


def test_a_hung_task(guest):
    """A timer thaws the filesystem, whatever becomes of the test."""
    guest.run("""mkdir /frozen; truncate -s 4M /tmp/image; mkfs.ext4 -q /tmp/image
                 mount -t ext4 -o loop /tmp/image /frozen; fsfreeze --freeze /frozen
                 (sleep 60; fsfreeze --unfreeze /frozen) >/dev/null 2>&1 &
                 echo 1 >/proc/sys/kernel/hung_task_timeout_secs""")
    with guest.start("exec mkdir /frozen/new") as job:
        rows = guest.wait_until(lambda: events(guest, "task-hung"), "the report")
        guest.run("echo 0 >/proc/sys/kernel/hung_task_timeout_secs; fsfreeze --unfreeze /frozen")
    assert ("mkdir", job.pid) in [(row["subject"], row["pid"]) for row in rows]


def test_the_clock_is_set(guest):
    with watching(guest, "clock", "-T", "system", "-f", "clock.step,clock.synced") as monitor:
        guest.run("date -s @$(($(date +%s) + 600))")
        [row] = settled(monitor)
        [system] = monitor.last["system"]
    assert row["severity"] == "notice" and row["summary"].startswith("the clock was set forward")
    assert 590 < system["clock.step"] / SECOND <= 600 and system["clock.synced"] == 0


def test_a_flood_is_counted_and_pushes_nothing_out(guest):
    with guest.monitor("-T", "system", "-f", "log.lost", "-T", "event", "-f", "kind") as monitor:
        guest.run(f"""echo on >/proc/sys/kernel/printk_devkmsg; kill -STOP {monitor.pid}
                      for n in $(seq 600); do printf '%0900d\\n' $n >/dev/kmsg; done
                      kill -CONT {monitor.pid}""")
        kept = int(guest.run("dmesg -s 1000000 | grep -c 0000000000"))
        monitor.next()
        report = monitor.next()
    assert 0 < 600 - kept <= report["system"][0]["log.lost"] < 610 - kept
    assert {"oom-kill", "crash"} <= {row["kind"] for row in report["event"]}
