"""Trees for --sysroot.

A sample is a dict from a path to what is there: text, bytes, a Link, or None for nothing. Each
function that is named after a kernel file returns such a dict, so samples are joined with "|".
"""

import os
import tempfile
from pathlib import Path

from program import by_key, reports

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
MS, TICK, SECOND = 10**6, 10**7, 10**9

BOOT_TIME = 1767225600  # 2026-01-01T00:00:00Z
FIRST_UPTIME = 1000

KEYS = {"cpu": "cpu", "irq": "irq", "task": "pid", "thread": "tid", "disk": "name", "net": "name"}
NIC_KEYS = {"queue": "queue", "nicstat": "stat"}

CPU_COLUMNS = "user nice system idle iowait irq softirq steal guest guest_nice".split()
NET_COLUMNS = (
    "rx_bytes rx_packets rx_errors rx_drops rx_fifo rx_frame rx_compressed rx_multicast "
    "tx_bytes tx_packets tx_errors tx_drops tx_fifo tx_collisions tx_carrier tx_compressed"
).split()
DISK_COLUMNS = (
    "reads read_merges read_sectors read_ms writes write_merges write_sectors write_ms "
    "inflight busy_ms queue_ms discards discard_merges discard_sectors discard_ms flushes flush_ms"
).split()
# From the fourth on, as in proc(5).
STAT_COLUMNS = (
    "ppid pgrp session tty tpgid flags minflt cminflt majflt cmajflt utime stime cutime cstime "
    "priority nice threads itrealvalue start vsize rss rsslim startcode endcode startstack kstkesp "
    "kstkeip signal blocked sigignore sigcatch wchan nswap cnswap exit_signal processor "
    "rt_priority policy blkio_ticks guest_time cguest_time start_data end_data start_brk "
    "arg_start arg_end env_start env_end exit_code"
).split()


class Link(str):
    """The target of a symbolic link."""


def columns(names, values):
    assert set(values) <= set(names), set(values) - set(names)
    return " ".join(str(values.get(name, 0)) for name in names)


def uptime(seconds):
    return {"proc/uptime": f"{seconds:.2f} 12345.67\n"}


def stat(cpus=None, host=None, btime=BOOT_TIME, intr=0, ctxt=0, processes=0, running=3,
         blocked=1):
    """`cpus` maps a CPU's number to its ticks. The host's line is their sum unless given."""
    cpus = {0: {}} if cpus is None else cpus
    host = host or {name: sum(cpu.get(name, 0) for cpu in cpus.values()) for name in CPU_COLUMNS}
    lines = [f"cpu  {columns(CPU_COLUMNS, host)}"]
    lines += [f"cpu{number} {columns(CPU_COLUMNS, ticks)}" for number, ticks in cpus.items()]
    lines += [f"intr {intr} 0 0 0", f"ctxt {ctxt}", f"btime {btime}", f"processes {processes}"]
    lines += [f"procs_running {running}", f"procs_blocked {blocked}", "softirq 0 0 0 0"]
    return {"proc/stat": "\n".join(lines) + "\n"}


def meminfo(**kib):
    return {"proc/meminfo": "".join(f"{name + ':':16}{n:8} kB\n" for name, n in kib.items())}


def pressure(resource, some, full=0):
    line = "{} avg10=9.00 avg60=9.00 avg300=9.00 total={}\n"
    return {f"proc/pressure/{resource}": line.format("some", some) + line.format("full", full)}


def netdev(interfaces):
    text = (
        "Inter-|   Receive                                                |  Transmit\n"
        " face |bytes    packets errs drop fifo frame compressed multicast|"
        "bytes    packets errs drop fifo colls carrier compressed\n"
    )
    for name, counters in interfaces.items():
        text += f"{name:>6}: {columns(NET_COLUMNS, counters)}\n"
    return {"proc/net/dev": text}


def interface(name, ifindex, *marks, speed=None):
    """What sysfs has of an interface. `marks` are links in its directory, such as "device"."""
    files = {"ifindex": f"{ifindex}\n", "speed": speed and f"{speed}\n"}
    files |= {mark: Link("../../../devices/elsewhere") for mark in marks}
    return {f"sys/class/net/{name}/{file}": text for file, text in files.items()}


def link_state(name, operstate="up", losses=1):
    """The operstate "off" stands for one that is down because it was switched off."""
    files = {"operstate": operstate.replace("off", "down"), "carrier_down_count": losses,
             "flags": "0x1002" if operstate == "off" else "0x1003"}
    return {f"sys/class/net/{name}/{file}": f"{text}\n" for file, text in files.items()}


def routes(*names):
    """A route over each of those interfaces."""
    return {"proc/net/route": "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\n"
            + "".join(f"{name}\t000200C0\t00000000\t0001\t0\t0\t0\t00FFFFFF\n" for name in names)}


def diskstats(disks):
    return {"proc/diskstats": "".join(
        f"{8:4} {minor:7} {name} {columns(DISK_COLUMNS, counters)}\n"
        for minor, (name, counters) in enumerate(disks.items())
    )}


def interrupts(cpus, lines):
    """`lines` maps an interrupt to its counts, followed by its description."""
    text = " " * 11 + "".join(f"CPU{cpu:<8}" for cpu in cpus) + "\n"
    for irq, (*counts, description) in lines.items():
        text += f"{irq:>3}: " + "".join(f"{count:10} " for count in counts) + f"  {description}\n"
    return {"proc/interrupts": text}


def passwd(users):
    return {"etc/passwd": "".join(f"{name}:x:{uid}:0::/:/bin/sh\n" for uid, name in users.items())}


def task_files(tid, comm, state="S", uid=0, forced=0, voluntary=0, wait=0, status=None, **values):
    values = {"ppid": 1, "tpgid": -1, "priority": 20, "threads": 1, "start": 500,
              "rsslim": 2**64 - 1, **values}
    ran = (values.get("utime", 0) + values.get("stime", 0)) * TICK
    # The real user differs from the effective one, which is the one that counts.
    labels = {"Name": "-", "Pid": tid, "Uid": f"4242\t{uid}\t{uid}\t{uid}", **(status or {}),
              "voluntary_ctxt_switches": voluntary, "nonvoluntary_ctxt_switches": forced}
    return {
        "stat": f"{tid} ({comm}) {state} {columns(STAT_COLUMNS, values)}\n",
        "status": "".join(f"{label}:\t{value}\n" for label, value in labels.items()),
        "schedstat": f"{ran} {wait} 7\n",
    }


def process(pid, comm="sleep", args=None, read=0, written=0, **values):
    """`values` are columns of stat, or arguments of task_files(). `rss` is in 4 KiB pages."""
    files = task_files(pid, comm, **values) | {
        "cmdline": "".join(f"{arg}\0" for arg in ([comm] if args is None else args)),
        "statm": f"{values.get('vsize', 0) // 4096} {values.get('rss', 0)} 0 0 0 0 0\n",
        "io": f"rchar: 1\nwchar: 2\nsyscr: 3\nsyscw: 4\nread_bytes: {read}\n"
              f"write_bytes: {written}\ncancelled_write_bytes: 0\n",
    }
    return {f"proc/{pid}/{name}": text for name, text in files.items()}


def limits(pid, soft):
    """`soft` maps a name such as "open files" to its limit, or to None for no limit."""
    line = "{:25} {:20} {:20} {:10}\n".format
    return {f"proc/{pid}/limits": line("Limit", "Soft Limit", "Hard Limit", "Units") + "".join(
        line(f"Max {name}", "unlimited" if limit is None else str(limit), "unlimited", "units")
        for name, limit in soft.items())}


def thread(pid, tid, comm="worker", **values):
    files = task_files(tid, comm, **values)
    return {f"proc/{pid}/task/{tid}/{name}": text for name, text in files.items()}


def write(root, files):
    """Lone surrogates in a text stand for bytes that are not UTF-8."""
    for name, content in files.items():
        if content is None:
            continue
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content)
        else:
            path.write_bytes(os.fsencode(content))
    return root


def series(directory, *samples):
    """Writes samples, a second apart unless they say otherwise. Returns the flags to read them."""
    base = Path(tempfile.mkdtemp(dir=directory))
    flags = []
    for n, files in enumerate(samples):
        flags += ["--sysroot", write(base / str(n), stat() | uptime(FIRST_UPTIME + n) | files)]
    return flags


def tables(directory, table, fields, *samples):
    """A table in each report: its rows by key, or the one row of `system`."""
    found = reports(*series(directory, *samples), "-T", table, "-f", fields)
    assert len(found) == len(samples) - 1
    if table == "system":
        return [report[table][0] for report in found]
    key = (KEYS | NIC_KEYS | {"cgroup": "path"})[table]
    return [by_key(report[table], key) for report in found]


def history(directory, table, key, field, *samples):
    """One figure in each report."""
    found = tables(directory, table, field, *samples)
    return [(rows if table == "system" else rows[key])[field] for rows in found]


def machine(n):
    """Every file that is read, `n` seconds on. Each counter has a pace of its own."""
    def after(**paces):
        return {name: pace * (100 + n) for name, pace in paces.items()}

    return {
        **uptime(FIRST_UPTIME + n),
        **stat({
            0: after(user=30, nice=10, system=12, idle=25, iowait=8, irq=4, softirq=5, steal=6,
                     guest=7, guest_nice=2),
            1: after(user=10, idle=90),
        }, **after(intr=900, ctxt=5000, processes=12)),
        **meminfo(MemTotal=8000000, MemFree=1000000, MemAvailable=6000000, Buffers=11000,
                  Cached=4000000, SwapCached=77, SwapTotal=2000000, SwapFree=1500000, Dirty=120,
                  Shmem=33000, Slab=250000),
        **pressure("cpu", **after(some=90000)),
        **pressure("memory", **after(some=5000, full=1000)),
        **pressure("io", **after(some=250000, full=200000)),
        "proc/loadavg": "3.10 2.85 0.07 3/412 9000\n",
        "proc/sys/fs/file-nr": "2048\t48\t9223372036854775807\n",
        "proc/sys/kernel/hostname": "web1\n",
        "proc/sys/kernel/random/boot_id": "0b5c7f0e-6a51-4b0c-9d53-5f1b1d0c2a11\n",
        **netdev({
            "lo": after(rx_bytes=70, tx_bytes=70),
            "eth0": after(rx_bytes=25000000, rx_packets=20000, tx_bytes=5000, tx_packets=50),
        }),
        **interface("lo", 1),
        **interface("eth0", 2, "device", speed=1000),
        **link_state("lo", "unknown", 0),
        **link_state("eth0"),
        **routes("eth0"),
        "proc/net/if_inet6": "20010db8000000000000000000000001 02 40 00 80     eth0\n",
        **diskstats({
            "sda": after(reads=10, read_sectors=80, read_ms=50, writes=20, write_sectors=400,
                         write_ms=40, busy_ms=250, queue_ms=1500, discards=2,
                         discard_sectors=4096, discard_ms=14) | {"inflight": 3},
            "sda1": after(reads=10, read_sectors=80),
            "sdb": after(reads=1, read_sectors=8),
        }),
        **interrupts([0, 1], {
            24: (*after(a=40, b=60).values(), "PCI-MSI 32769-edge      eth0-rxtx-0"),
            "LOC": (*after(a=250, b=100).values(), "Local timer interrupts"),
            "RES": (*after(a=3, b=9).values(), "Rescheduling interrupts"),
        }),
        "proc/irq/24/smp_affinity_list": "0-1\n",
        **passwd({0: "root", 33: "www-data"}),
        **process(1, "init", ppid=0, start=2, rss=100, vsize=MIB, utime=5),
        **process(812, "nginx", ["nginx", "-g", "daemon off;"], state="R", uid=33, priority=15,
                  nice=-5, threads=2, start=12345, vsize=400 * MIB, rss=50000, processor=1,
                  status={"FDSize": 256, "VmRSS": "200000 kB", "RssShmem": "1200 kB",
                          "VmExe": "900 kB", "VmPTE": "88 kB", "VmSwap": "64 kB"},
                  **after(utime=100, stime=25, cutime=3, cstime=1, minflt=700, majflt=2,
                          read=4096, written=126976)),
        "proc/812/smaps_rollup": "1000-2000 ---p 0 00:00 0 [rollup]\nRss: 200000 kB\n"
                                 "Pss: 150000 kB\nPss_Anon: 5 kB\n",
        **{f"proc/812/fd/{fd}": Link("socket:[1]") for fd in range(3)},
        **thread(812, 812, "nginx", state="R", uid=33, priority=15, nice=-5, threads=2,
                 start=12345, processor=1,
                 **after(utime=60, stime=20, wait=30 * MS, forced=4, voluntary=10)),
        **thread(812, 815, "worker", uid=33, priority=-51, policy=1, threads=2, start=12400,
                 **after(utime=40, stime=5, wait=5 * MS, forced=2, voluntary=90)),
    }
