"""Usage: seeds.py DIRECTORY

Writes the first inputs of each target in fuzz/, a dictionary for it, and the trees that it reads.
The files in fuzz/failed/TARGET/, each of which once made it fail, are among those inputs.
"""

import gzip
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import streams
from cgtrees import HYBRID_SPLIT, V1, V2, blkio, bundle, busy, id_of, network, podman_list
from counter_trees import holder as block_holder, sound
from endpoints import relay
from fs_trees import Mount, answers, mountinfo, open_file, space
from kernel_log import CRIT, INFO, adjtimex, io_error, kill, kmsg, segfault
from memory_trees import arcstats, vmstat, zfs_caches, zram
from nic_drivers import DRIVERS, ethtool
from nic_trees import classes, counted, in_use, qstats, root_qdisc
from program import ROOT, run
from protocol_trees import conntrack, protocols as counters, tcp_mem
from recordings import (COUNTER, END, FRAME, GAUGE, HISTOGRAM, KEYFRAME, MARK, REFERENCE, SCHEMA,
                        TEXT, VECTOR, pack, read_schema, record, signed, string, uint, unpack,
                        write_schema)
from socket_dumps import dumped, listed, net_file, opened
from trees import (FIRST_UPTIME, Link, diskstats, interface, interrupts, limits, machine, netdev,
                   process, series, stat, thread, uptime)
from troubles import PLACES, WRITE, holder, locks, sleeping, standing
from uring_trees import captured_threads, holder as ring_holder, moved

DATA = ROOT / "tests" / "data"
FAILED = ROOT / "tests" / "fuzz" / "failed"
SEPARATOR = b"\f--\f"


def data(pattern):
    return [path.read_bytes() for path in sorted(DATA.glob(pattern))]


def bundled(first, second):
    """As fuzz/trees.c reads it."""
    return SEPARATOR.join(
        os.fsencode(f"{tree}/{path}\n{'-> ' * isinstance(text, Link)}") + os.fsencode(text)
        for tree, files in (("a", first), ("b", second))
        for path, text in files.items() if text is not None)


def procfs(n):
    return machine(n) | limits(812, {
        "open files": 1024, "address space": None, "processes": 500, "locked memory": 65536,
        "core file size": 0, "stack size": 8388608, "cpu time": None}) | {
        **vmstat(pswpin=n, allocstall_dma=n, nr_page_table_pages=5), **zram(0, 4096, 100),
        **arcstats(size=900, c_min=9, hdr_size=1, dbuf_size=1, dnode_size=1, bonus_size=1),
        **zfs_caches([("zio_buf_512", 512)], [("zio_buf_131072", 131072)]),
        "proc/812/oom_score": "668\n", "proc/812/ioprio": "16390\n", "proc/812/exe": "/bin/x",
        "proc/net/softnet_stat": data("softnet_stat-6.12.txt")[0],
        "proc/schedstat": f"version 15\ntimestamp 1\ncpu0 0 0 {n} 4 5 6 7 8 9\n",
        "proc/slabinfo": "slabinfo - version: 2.1\n# name\nkmalloc-8 10 20 8 512 1 : tunables "
                         "0 0 0 : slabdata 2 2 0\n"}


def io_limits(n, layout):
    if layout == V2:
        return {"sys/fs/cgroup/web/io.max": "8:0 rbps=1048576 wbps=max riops=max wiops=20\n"}
    texts = dict(read_bps_device="8:0 1048576\n", write_bps_device="", read_iops_device="",
                 write_iops_device="8:0 20\n", io_service_bytes=blkio({"8:0": (n, n)}),
                 io_serviced=blkio({"8:0": (n, n)}))
    return {f"sys/fs/cgroup/blkio/web/blkio.throttle.{name}": text for name, text in texts.items()}


def cgroup(n, layout=HYBRID_SPLIT):
    return (io_limits(n, layout) | layout.host() | layout.running("/web", 50, net=(n, n), **busy(n))
            | layout.member("self", "/web") | process(50, "web") | layout.member(50, "/web")
            | {"sys/devices/system/cpu/possible": "0-3,8\n"})


def engines(n):
    pod = "/kubepods/burstable/pod0b5c7f0e-6a51-4b0c-9d53-5f1b1d0c2a11"
    names = {"io.kubernetes.cri.container-name": "app", "io.kubernetes.cri.sandbox-name": "pod",
             "io.kubernetes.container.name": "app", "io.kubernetes.pod.name": "pod"}
    files = V2.host() | V2.docker("web", 50, cpu=n) | podman_list({id_of("p"): "db"})
    files |= network(50, 7, eth0=(n, n), lan=(n, n))
    files["proc/50/net/dev_mcast"] = "3    lan             1     0     01005e00006a\n"
    for path in (f"/libpod-{id_of('p')}.scope", f"/cri-containerd-{id_of('c')}.scope",
                 f"/crio-{id_of('o')}.scope", f"{pod}/{id_of('k')}", "/lxc.payload.box",
                 r"/machine.slice/machine-vm\x2d1.scope"):
        files[f"sys/fs/cgroup{path}/cgroup.procs"] = "50\n"
    return (files
            | bundle(f"run/containerd/io.containerd.runtime.v2.task/k8s.io/{id_of('c')}", names)
            | bundle(f"run/containers/storage/overlay-containers/{id_of('o')}/userdata", names)
            | {f"var/log/containers/pod_space_app-{id_of('k')}.log": "",
               "etc/docker/daemon.json": '{"data-root": "/var/lib/docker"}',
               "etc/containers/storage.conf":
                   '[storage]\ngraphroot = "/var/lib/containers/storage"\n'})


def drivers(n):
    return (netdev({"eth0": dict(rx_packets=n)}) | interface("eth0", 2, "device")
            | counted((n, 2 * n), (n, 0)) | classes((n, 90 * n, 0), (1, 2, 3)) | in_use(rx=2, tx=2)
            | root_qdisc(n) | qstats(rx_queue_0_packets=n)
            | {"proc/irq/24/smp_affinity_list": "0-1\n",
               "sys/kernel/irq/24/actions": "a,eth0-rx-0\n"}
            | interrupts([0, 1], {24: (n, 0, "PCI-MSI 1-edge      eth0-TxRx-0")}))


def mounts(n):
    return (mountinfo(Mount("/"), Mount("/a b", "0:9", "nfs4"), Mount("/a b/c", "0:7", parent=1),
                      Mount("/o", "0:8", "overlay"), Mount("/d", top="/e", options="ro"))
            | answers({"8:1": space(used=n << 30, disk="sda1"), "0:8": space(used=n << 30),
                       "0:9": "- hung 3000000000 1 9", "0:7": "- failed 107 5"})
            | process(9) | open_file(9, 3, "/log", n << 30, deleted=True)
            | {"proc/9/fs/mapped": "8:1 13 20 4096 1 0\n",
               "proc/self/fs/loops": "3 8:1 14 0 8192 1 0\n"})


def fdinfo(n):
    return ring_holder(moved(n)) | captured_threads("6.12-sqpoll", n)


def blocks(n):
    return block_holder(sound(n))


def lookups(n):
    listener = "   0: 0100007F:0050 00000000:0000 0A 00000000:00000000 00:00000000 0 0 0 77 1\n"
    return fdinfo(n) | thread(50, 51, "moq-uring-0") | {
        "proc/50/fd/4": Link("socket:[77]"), "proc/net/tcp6": "  sl  local_address\n",
        "proc/net/tcp": "  sl  local_address\n" + listener, "proc/50/task/51/comm": "moq-uring-0\n",
        "proc/50/task/51/status": "Name:\ta\nNSpid:\t51\t7\n",
        "proc/51/status": "Name:\ta\nTgid:\t50\n",
        "proc/self/timens_offsets": "monotonic  -5  0\nboottime  86400  500\n",
        "etc/passwd": "root:x:0:0:root:/root:/bin/sh\nme:x:1000:1000::/home/me:\n",
        "etc/hostname": "web1\n", "proc/sys/kernel/osrelease": "6.1.0\n",
        "archive/drilltop-000001-20260101T000000Z.dtr": "",
        "archive/drilltop-000002-20260101T000000Z.dtr": ""}


def log(n):
    lines = [*kill(5), *kill(6, limiter=None), segfault(7, "a\nb"), io_error(8),
             (9, CRIT, "EXT4-fs (sda1): Remounting filesystem read-only"),
             (FIRST_UPTIME + 2, INFO, "EXT4-fs (sda1): mounted filesystem")]
    return kmsg(lines[:len(lines) - 2 + n]) | adjtimex()


def card(n):
    return (netdev({"eth0": dict(rx_packets=n)}) | interface("eth0", 2) | in_use(rx=2, tx=2)
            | {"sys/class/net/eth0/device/msi_irqs/24": "msix\n"}
            | interrupts([0, 1], {24: (n, 0, "PCI-MSI 1-edge      eth0-TxRx-0")}))


def suspects(n):
    return (holder(50, 15, 16) | process(51, uid=33, threads=9) | limits(51, {"processes": 10})
            | standing(52, "D", wchan="io_schedule", file="/srv/db") | standing(53, "t", tracer=51)
            | V1.member(52, "/web") | {"sys/fs/cgroup/freezer/web/freezer.state": "THAWED\n"}
            | locks([(52, [50, 51]), (-1, [53])]) | process(60, start=100 * FIRST_UPTIME + n))


def waits(n):
    """A deadlock, one that waits behind it, a full pipe, and a wait for a child."""
    write = f"{WRITE} 0x1a 0x7f00 0x1 0x0 0x0 0x0 {PLACES}\n"
    return (sleeping(50, "fcntl_setlk", target="/srv/db") | sleeping(51, "fcntl_setlk")
            | sleeping(52, "locks_lock_inode_wait") | locks([(50, [51, 52]), (51, [50])])
            | sleeping(53, "pipe_write", write, "pipe:[42]") | sleeping(54, "do_wait", utime=n)
            | {"proc/54/task/54/children": "53 ", "proc/53/task/53/stack": "[<0>] f+0x1/0x2\n"})


def protocols(n):
    return (counters(TcpOutSegs=90 * n, TcpRetransSegs=9 * n, time_wait=n, pages=50,
                     TcpActiveOpens=99, sockets=9)
            | net_file("tcp", *(listed("established", ("10.0.0.1", port), ("10.0.0.2", 80))
                                for port in range(1, 10)))
            | {"proc/sys/net/ipv4/ip_local_port_range": "1\t10\n",
               "proc/sys/net/ipv4/ip_local_reserved_ports": "10,20-30\n"}
            | conntrack(95, 100, drops=(n, 2)) | tcp_mem(10, 20, 60) | process(7)
            | counters(7, Udp6InErrors=n) | {"run/netns/blue/id": "77\n"}
            | {"proc/7/net/dev": "  eth0:" + f" {99 * n}" * 16 + "\n"})


def sockets(n):
    """TCP as a capture has it, and the rest as the kernel lists it."""
    figures = dict.fromkeys("received acked segments retransmits rtt since_sent busy_time "
                            "receiver_time buffer_time unsent".split(), n)
    return process(50) | opened(50, 11, 12, 13, 14) | {
        "proc/net/tcp.dump":
        dumped(1, "listen", ("::", 80), inode=11, waiting=n, backlog=1, drops=n)
        + dumped(2, "established", ("::1", 80), ("::1", 9), figures, inode=12, tx_queue=n),
        **net_file("udp", listed("unconnected", ("10.0.0.1", 53), inode=13, drops=n)),
        **net_file("udp6", listed("established", ("::1", 5), ("::1", 53), inode=15)),
        **net_file("unix", "0000: 00000002 00000000 00010000 0001 01    14 @name\n")}


def attribute(kind, value):
    return struct.pack("HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def tracked_flows():
    """As fuzz/netlink.c reads them."""
    return [bytes(4) + attribute(1, attribute(1, attribute(kind, bytes(range(size)))
                                              + attribute(kind + 1, bytes(size)))
                                 + attribute(2, attribute(1, b"\6") + attribute(3, b"\0P")))
            for kind, size in ((1, 4), (3, 16))]


def links():
    """As fuzz/netlink.c reads them: a card that its bond has given up on, and a VLAN."""
    port = attribute(4, b"bond\0") + attribute(5, attribute(2, b"\2"))
    return [struct.pack("HHiII", 0, 1, 2, 1, 0) + attribute(3, b"eth0\0") + attribute(16, b"\6")
            + attribute(48, bytes(4)) + attribute(other, struct.pack("I", 3)) + attribute(18, info)
            for other, info in ((10, port), (5, attribute(1, b"vlan\0")))]


def diag_answers():
    """As fuzz/sock_diag.c reads them."""
    def inet(family, state):
        return (struct.pack("4B4x32sI2I5I", family, state, 0, 0, bytes(range(32)), 0, *range(1, 8))
                + attribute(2, bytes([1, 0, 0, 0] * 62)) + attribute(7, bytes(36))
                + attribute(11, bytes(4)) + attribute(21, bytes(8)))

    unix = (struct.pack("4B3I", 1, 1, 1, 0, 14, 3, 0) + attribute(0, b"\0a\nb")
            + attribute(2, bytes(4)) + attribute(4, bytes(8)) + attribute(5, bytes(36)))
    return [b"\0" + inet(2, 1), b"\0" + inet(10, 10), b"\1" + inet(10, 7), b"\2" + unix]


def everything(n):
    return fdinfo(n) | block_holder(sound(n), fd=4) | engines(n) | drivers(n) | log(n) | machine(n)


def pair(make):
    return [stat() | uptime(FIRST_UPTIME + n) | make(n) for n in (1, 2)]


def same(path, texts):
    return [({path: text}, {path: text}) for text in texts]


TREES = {
    procfs: same("proc/interrupts", data("interrupts-*"))
    + [(diskstats({name: {} for name in ("nvme0n1", "nvme0c1n1", "dm-0")}),) * 2],
    cgroup: [(cgroup(1, V1), cgroup(2, V1)), (cgroup(1, V2), cgroup(2, V2)),
             *same("proc/self/mountinfo", [""])],
    engines: [],
    drivers: [(driver.files(1), driver.files(2)) for driver in DRIVERS]
    + [(ethtool(text.decode(), "vmxnet3"),) * 2 for text in data("ethtool-S-*")]
    + same("tc/eth0/classes", data("tc-mq-*")) + same("proc/interrupts", data("interrupts-*")),
    fdinfo: same("proc/50/fdinfo/3", data("io_uring/fdinfo-*"))
    + same("proc/50/maps", ["7f00-7f10 rw-s 10000000 00:0f 4321    anon_inode:[io_uring]\n"
                            "7f10-7f20 r-xp 00000000 fe:00 12    /usr/bin/fio\n"]),
    lookups: [],
    mounts: [],
    log: [],
    suspects: [],
    waits: same("proc/locks", ["1: OFDLCK ADVISORY  READ -1 fe:01:42 3 9\n"
                               "1: -> OFDLCK ADVISORY  WRITE -1 fe:01:42 0 EOF\n"
                               "2: LEASE  BREAKING  UNLCK 50 fe:01:7 0 EOF\n"
                               "2: -> LEASE  BREAKER   WRITE 51 <none>:0 0 EOF\n"])
    + same("proc/53/task/53/syscall", ["running\n", f"-1 {PLACES}\n"]),
    protocols: [],
    sockets: same("proc/net/unix.dump",
                  ["key=3 state=1 type=1 name=@a\\012 inode=14 peer_inode=14\n"]),
    blocks: same("proc/50/fd_contents/3", map(gzip.decompress, data("counters-*.gz"))),
}

TEXTS = {
    "metrics": [relay(1), relay(2, openmetrics=True), 'process_start_time_seconds 1.7e9\n'
                'x_uring_a{worker="\\"\\n",k="v"} NaN 17 # {} 1\n',
                'x_uring_enters_total{worker="0"} 1\nx_uring_idle_seconds_total{worker="0"} 1.5\n'],
    "open_files": ["pos:\t12\nflags:\t0100002\nmnt_id:\t29\nino:\t131\n"
                   "lock:\t1: POSIX  ADVISORY  WRITE 812 fe:00:131 0 EOF\n"
                   "lock:\t2: LEASE  BREAKING  UNLCK 812 fe:00:131 0 EOF\n",
                   "7f00-7f10 rw-s 00000000 fe:00 131   /srv/a\\012b (deleted)\n"
                   "7f10-7f20 rw-s 00000000 00:01 7 /dev/zero (deleted)\n",
                   "pipe:[12]\nsocket:[13]\n/memfd:x (deleted)\nanon_inode:[eventfd]\n"],
    "filter": ["cpu.pct > 5 and not (comm ~ '^kw(orker)?' or rss < 1GiB)", "cpu.1:rate>=1k", "web",
               'user == "www-data" || time.user:delta:max != 5ms', "name !~ web && mem.pct<=1,5%"],
    "names": ["mem.free", "mem.*", "cpu.0.time.user:rate", "net.[eth0].rx.bytes:rate:max",
              "task.812.thread.815.state", "irq.*.cpu.*", "container.web.mem.used", "ipc.calls",
              "task.812.\nrss", "cgroup.[/a]]b].pids", "pid,cpu.pct:history@3 rss:screen", "-%CPU"],
    "template": ['{{index (split .NetIO " / ") 1 | printf "%-8.3q %03d" (title `a`) | json}}',
                 "{{pad (truncate (join (split .ID ``) `:`) 5) 1 2 | upper | println 7 -}} ",
                 "table", "json", "table {{.Name}}\\t{{ .CPUPerc }}",
                 "{{- json .}} {{json .ID -}}"],
    "quantities": ["0,5", "500ms", "1.5 GiB", "12%", "1e3k", "10:42", "2026-01-01 10:42:07.5",
                   "now", "2026-01-02T03:04:05.678+01:00", "-5m", "all=off,cpu-steal=5,hold=2s",
                   "default,enters,-sleep", "0-3,8,1020-1030:2", "\x1b[2J\u202e日本"],
    "addresses": ["https://me:secret@example.org:8443/metrics?a=b#c localhost:9 [::1]:80",
                  "127.0.0.1:19779", "[::]:0", ":80", "me@far", "ssh -v '' ${a:-b}",
                  "ssh -o 'A=b c' \"-p\" 2\\2"],
    "options": [line.replace(" ", "\n") for line in (
        "-bn2 -d 0,5 -T task -f pid,rss -o -rss -F a --limit=3 -T cpu -p 1,2 -u root -w 100 -Hci1",
        "record --dir d --max-age 7d --max-size 1GiB --scrape u:p@h:1 --trace=runq --no-bpf",
        "get --prefix task.1. rss -r f --from -5m --to now --window 5s --format json",
        "stats --no-stream --format table -- web", "why --threshold hold=1s --host far",
        "serve --listen :0 --plugin p --readers -nic --sysroot a", "list task --help")],
    "completion": [line.replace(" ", "\n") for line in (
        "", "li", "list t", "record ", "-Hb --", "-T cpu -f pid,time.user:r", "stats -o-", "-Tn",
        "-F(rss>1&&c", "--format=j", "--readers -n", "--trace=runq,s", "why --threshold hold=1,c",
        "--host me@f", "get --prefix task.1 thread.2.s", "get -- net.[a].rx.bytes:", "get cpu.")],
    "settings": [*data("settings*.ini"), "[general]\r\nbpf = no ; why\r\n".encode("utf-16"),
                 "[findings]\nhold = 2s\n[general]\nscrape = h:1\n"],
}


def small_packets():
    """A short schema with every kind of field, so that mutations reach the frames."""
    def field(name, kind, **more):
        return {"name": name, "heading": "H", "help": "", "kind": kind, "group": 0, **more}

    fields = [field("pid", GAUGE), field("comm", TEXT), field("ppid", REFERENCE, target="task"),
              field("count", COUNTER, unit=3), field("cpu", VECTOR),
              field("wait", HISTOGRAM, unit=3),
              field("cpu.pct", GAUGE, unit=4, formula="min(rate(count) / 100, 5 + pid)")]
    tables = [{"name": name, "title": "T", "help": "", "key": "pid", "label": "comm", "pane": n + 1,
               "sort": "cpu.pct", "columns": "all cpu.pct:history", "opens": "worker",
               "fields": fields, "groups": [{"name": "g", "reader": "r", "open": 0}]}
              for n, name in enumerate(("task", "worker", "exited"))]

    def frame(kind, n, *parts):
        return record(kind, record(7, *map(signed, (n * 10**9, 2 * 10**18 + n * 10**9, 10**9))),
                      *parts)

    def vector(tag, *values):
        return uint(tag) + uint(len(values)) + b"".join(uint(1) + signed(v) for v in values) + b"\0"

    born = (uint(3) + signed(1) + uint(1) + signed(7) + uint(5) + string("sh") + uint(9) + signed(7)
            + uint(13) + signed(5) + vector(17, 1, 2) + vector(21, 0, 0x3ff0 << 48, 3))
    grown = uint(3) + signed(1) + uint(12) + signed(900) + vector(16, 4, 4) + vector(20, 0, 0, 2)
    births, fault = record(5, born) + record(6, born), record(9, string("r"), string("x"))
    frames = [frame(3, 1, *(record(11, uint(table), births) for table in range(3))),
              frame(3, 2, record(11, uint(0), record(4, grown, uint(4), uint(1))), fault,
                    record(15, string("ls"), string("sh -c true"))),
              frame(3, 3, record(10, uint(0), signed(2)))]
    return [[MARK, 1, 0, uint(0) + signed(2 * 10**18) + uint(0)],
            [SCHEMA, 1, 0, write_schema(tables)], [KEYFRAME, 1, 0, frame(2, 0)],
            *([FRAME, 1, n, each] for n, each in enumerate(frames)), [END, 1, 3, b""]]


def real_packets():
    """Of this build, less the help, which is most of its bytes."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "r"
        run("record", path, *series(directory, *map(everything, (1, 2, 3))))
        packets = unpack(path.read_bytes())
    tables = read_schema(packets[1][3])
    for table in tables:
        for each in (table, *table["fields"]):
            each["help"] = ""
        table["fields"] = [each for each in table["fields"]
                           if not table["groups"][each["group"]]["open"]]
    packets[1][3] = write_schema(tables)
    return packets[:2] + [each for each in packets[2:] if each[0] != SCHEMA]


def sample_seeds():
    small, real = small_packets(), real_packets()
    two_runs = small + [[kind, 2, number, payload.replace(b"comm", b"name")]
                        for kind, _, number, payload in small]
    holed = [each for n, each in enumerate(real) if n not in (2, 3)]

    def plain(packets):
        return b"".join(record(kind, uint(run), uint(number), payload)
                        for kind, run, number, payload in packets)

    def said(packets):
        return b"".join(record(streams.SCHEMA, payload) if kind == SCHEMA else
                        record(streams.SAMPLE, uint(0), uint(99), payload)
                        for kind, *_, payload in packets if kind in (SCHEMA, FRAME))

    extra = record(12, uint(0), uint(0), *map(string, ("parks2", "P", "", None, None)), bytes(6))
    setup = [record(2, string("h:1")) + record(3, string("a")), record(4, string("worker"), extra),
             record(5, uint(9)) + record(6) + record(7, uint(2))]
    demand = b"".join(record(kind, bytes(range(1, 7))) for kind in range(1, 6))
    return {
        "recording": [pack(small), pack(two_runs), pack(holed), pack(small)[:-40]],
        "packets": [bytes([mode]) + plain(each) for mode in range(8) for each in (small, real)]
        + [bytes([8 * table + 7]) + plain(real) for table in range(1, 16)]
        + [b"\0" + plain(two_runs), b"\0" + plain(holed)],
        "frames": [b"".join(each[3] for each in packets[1:]) for packets in (small, real)],
        "channel": [streams.stream((1, b"abc"), (3,)), b"motd" + streams.GREETING,
                    *data("stream-1")],
        "login": [bytes([mode, status]) + record(1, said_aside) + output for mode in (0, 1)
                  for status, said_aside, output in (
                      (255, b"Warning: added 'far'.\r\nme@far: Permission denied.\r\n", b""),
                      (127, b"sh: 1: drilltop: not found\n", b"motd\n"),
                      (2, b"drilltop: unknown command 'stream'\n", b""),
                      (1, b"", b"This account is currently not available.\n"),
                      (0, b"banner\n" * 1300, streams.stream((1, b"abc"))))],
        "requests": [record(1, parts) + record(2, demand)
                     for parts in (b"", record(1, string("-nic")), *setup)],
        "answers": [bytes([mode]) + said(each) + record(streams.END)
                    for mode in (0, 1) for each in (small, real)],
    }


def kernel_seeds():
    """As fuzz/kernel.c reads them. The netlink-* files are a kernel's answers about a veth."""
    notice, family, queues, mq, about, channels, count, names, values, qdiscs = range(1, 11)

    def message(kind, payload):
        return struct.pack("IHHII", 16 + len(payload), kind, 2, 0, 0) + payload

    def queue(way, index, n):
        figures = {8 + 2 * way: n, 9 + 2 * way: n << 33, 24 if way else 13: 1, 33: 0}
        return message(20, bytes([12, 1, 0, 0]) + b"".join(
            struct.pack("=HHQ", 12, kind, value) if value >> 32 else
            struct.pack("=HHI", 8, kind, value)
            for kind, value in ({1: 2, 2: way, 3: index} | figures).items()))

    def statistics(driver, text):
        listed = re.findall(r"^ +(.+): (\d+)$", text, re.M)
        size = len(listed)
        naming = (record(count, struct.pack("IIQI", 0, 0, 2, size))
                  + record(names, struct.pack("III", 0, 1, size),
                           *(struct.pack("32s", name.encode()) for name, _ in listed)))
        return record(about, bytes(4), driver.encode()) + b"".join(
            naming + record(channels, struct.pack("9I", 0, 2, 2, 0, 2, 0, 0, 0, 2)) * 2
            + record(values, struct.pack(f"II{size}Q", 0, size, *(int(v) + n for _, v in listed)))
            for n in range(3))

    real = {kind: record(kind, *data(f"netlink-{name}-*")) for kind, name in
            ((notice, "notices"), (family, "families"), (mq, "classes"), (qdiscs, "classes"))}
    counts = real[family] + b"".join(
        record(queues, *(queue(way, index, n) for way in (0, 1) for index in (0, 1)))
        + record(queues, message(3, bytes(4))) for n in (1, 2))
    refusal = record(mq, message(2, struct.pack("i", -1)))
    return {"netlink": [counts, real[mq] * 2, refusal, real[notice] + record(notice, b"\x69"),
                        real[notice] + counts + real[mq] * 2, real[qdiscs] * 2],
            "ethtool": [statistics(path.name.split("-")[2], path.read_text())
                        for path in sorted(DATA.glob("ethtool-S-*"))]}


def shared_object(entry, flags=("-s",)):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "plugin.so"
        subprocess.run(["clang-14", "-xc", "-", "-shared", "-fPIC", "-nostdlib", *flags, "-o", path,
                        "-Wl,-z,noseparate-code,-z,norelro"], check=True, text=True,
                       input=f"void *{entry}(void) {{ return 0; }}")
        return path.read_bytes()


def profile_inputs():
    """Each starts with a letter that says what it is: see profile.c."""
    def kernel_record(kind, *words, text=b""):
        return b"r" + struct.pack(f"=IHH{len(words)}Q", kind, 0, 0, *words) + text

    return [b"j1000 40 JS:*f a.js:1\n0x1020 0x8000 g\r\n",
            b"m1000-9000 r-xp 00001000 fd:01 7 /a\\012b\n2000-3000 rwxp 00000000 00:00 0\n",
            b"sff10 T _ZN4shop4CartIiE5totalEl\nff20 t _RNvC4shop5price\t[m]\nff10 W f\n",
            kernel_record(9, 1, 2, 3, 2, 5, 6, 2, *range(17), 16, 7, 8, 9),
            kernel_record(10, *range(8), text=b"/lib/a\0\0"),
            kernel_record(3, 1, text=b"name\0\0\0\0"), kernel_record(7, 1, 2, 3)]


def dictionary(inputs):
    words = {word for each in inputs for word in re.findall(rb"[A-Za-z_][\w.:-]{2,30}", each)}
    edges = [str(2**bits + step).encode() for bits in (16, 31, 32, 63, 64) for step in (-1, 0)]
    entries = [*sorted(words)[:1500], *edges, b"-1", b"1e308"]
    return "".join(f'"{entry.decode()}"\n' for entry in entries)


def main(directory):
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    seeds = TEXTS | sample_seeds() | kernel_seeds() | {"sock_diag": diag_answers()}
    seeds["conntrack"] = tracked_flows()
    seeds["link"] = links()
    seeds["profile"] = profile_inputs()
    seeds["elf"] = [shared_object("_Z1fv", flags) for flags in ((), ("-s",), ("-m32",))]
    seeds["plugin"] = [*map(shared_object, ("drilltop_plugin_v1", "drilltop_plugin_v27", "other"))]
    for target in ("netlink", "ethtool"):
        (directory / f"{target}.base").write_bytes(bundled(*pair(card)))
    (directory / "machine.base").write_bytes(bundled(*pair(everything)))
    for make, others in TREES.items():
        first, second = pair(make)
        (directory / f"{make.__name__}.base").write_bytes(bundled(first, second))
        alone = [({path: first[path]}, {path: second.get(path)}) for path in first]
        seeds[make.__name__] = [bundled(*each) for each in alone + others]
    for path in sorted(FAILED.glob("*/*")):
        seeds[path.parent.name].append(path.read_bytes())
    for target, inputs in seeds.items():
        inputs = [os.fsencode(each) for each in inputs]
        (directory / target).mkdir()
        (directory / f"{target}.dict").write_text(dictionary(inputs))
        for number, each in enumerate(inputs):
            (directory / target / str(number)).write_bytes(each)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
