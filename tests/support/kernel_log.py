"""The kernel's log and its clock in a tree. A line is (seconds after boot, priority, text)."""

import os

from trees import FIRST_UPTIME, MIB

EMERG, ALERT, CRIT, ERR, WARN, NOTICE, INFO, DEBUG = range(8)
FROM_A_PROGRAM = 8


def escaped(text):
    return "".join(chr(byte) if 32 <= byte < 127 and byte != ord("\\") else f"\\x{byte:02x}"
                   for byte in os.fsencode(text))


def kmsg(lines, first=0):
    return {"dev/kmsg": "".join(f"{priority},{number},{round(time * 10**6)},-;{escaped(text)}\n"
                                for number, (time, priority, text) in enumerate(lines, first))}


def logged(lines, count=3, start=FIRST_UPTIME):
    """The log in each of `count` samples that are a second apart."""
    return [kmsg([line for line in lines if line[0] <= start + n]) for n in range(count)]


def kill(time, pid=123, comm="dd", cgroup="/web", limiter="/web", limit=24 * MIB, report=True):
    """With None for `limiter`, the host ran out of memory."""
    scope = (f"MEMCG,nodemask=(null),cpuset=/,mems_allowed=0,oom_memcg={limiter}" if limiter
             else "NONE,nodemask=(null),cpuset=/,mems_allowed=0,global_oom")
    lines = [
        (WARN, f"{comm} invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0, oom_score_adj=0"),
        (WARN, "Call Trace:"), (WARN, " dump_header+0x44/0x1b0"),
        *[(INFO, f"memory: usage {limit >> 10}kB, limit {limit >> 10}kB, failcnt 7")]
        * bool(limiter),
        (INFO, f"oom-kill:constraint=CONSTRAINT_{scope},task_memcg={cgroup},task={comm},"
               f"pid={pid},uid=0")] * report
    lines.append((ERR, f"{'Memory cgroup out' if limiter else 'Out'} of memory: Killed process "
                       f"{pid} ({comm}) total-vm:70000kB, anon-rss:22528kB, file-rss:4kB, "
                       "shmem-rss:0kB, UID:0 pgtables:96kB oom_score_adj:0"))
    return [(time, *line) for line in lines]


def segfault(time, comm="app", pid=77):
    return (time, INFO, f"{comm}[{pid}]: segfault at 0 ip 000055d0 sp 00007ffd error 4 in app")


def io_error(time, device="sda", op="0x0:(READ)"):
    return (time, ERR, f"I/O error, dev {device}, sector 8 op {op} flags 0x0 phys_seg 1")


def adjtimex(synced=True, status=0x2001, offset=0, frequency=81234):
    return {"adjtimex": f"{status} {5000 if synced else 16000000} {offset} {frequency}\n"}


def quiet():
    """An empty log and a clock that is right."""
    return kmsg([]) | adjtimex()
