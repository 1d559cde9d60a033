"""Usage: fuzz_seeds.py DIRECTORY

Writes the first inputs of each target in fuzz/, a dictionary for it, and the trees that it reads.
"""

import gzip
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import streams
from cgtrees import HYBRID_SPLIT, V1, V2, bundle, busy, id_of, podman_list
from endpoints import relay
from nic_drivers import DRIVERS, ethtool
from program import ROOT, run
from recordings import (COUNTER, END, FRAME, GAUGE, HISTOGRAM, KEYFRAME, MARK, REFERENCE, SCHEMA,
                        TEXT, VECTOR, pack, read_schema, record, signed, string, uint, unpack,
                        write_schema)
from test_counters_blocks import holder as block_holder, sound
from test_tree_nic import classes, counted, in_use, qstats
from test_tree_uring import captured_threads, holder as ring_holder, moved
from trees import FIRST_UPTIME, Link, interface, interrupts, machine, netdev, series, stat, uptime

DATA = ROOT / "tests" / "data"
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
    return machine(n) | {
        "proc/net/softnet_stat": data("softnet_stat-6.12.txt")[0],
        "proc/schedstat": f"version 15\ntimestamp 1\ncpu0 0 0 {n} 4 5 6 7 8 9\n",
        "proc/slabinfo": "slabinfo - version: 2.1\n# name\nkmalloc-8 10 20 8 512 1 : tunables "
                         "0 0 0 : slabdata 2 2 0\n"}


def cgroup(n, layout=HYBRID_SPLIT):
    return (layout.host() | layout.running("/web", 50, net=(n, n), **busy(n))
            | layout.member("self", "/web"))


def engines(n):
    pod = "/kubepods/burstable/pod0b5c7f0e-6a51-4b0c-9d53-5f1b1d0c2a11"
    names = {"io.kubernetes.cri.container-name": "app", "io.kubernetes.cri.sandbox-name": "pod",
             "io.kubernetes.container.name": "app", "io.kubernetes.pod.name": "pod"}
    files = V2.host() | V2.docker("web", 50, cpu=n) | podman_list({id_of("p"): "db"})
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
            | qstats(rx_queue_0_packets=n) | {"proc/irq/24/smp_affinity_list": "0-1\n"}
            | interrupts([0, 1], {24: (n, 0, "PCI-MSI 1-edge      eth0-TxRx-0")}))


def fdinfo(n):
    return ring_holder(moved(n)) | captured_threads("6.12-sqpoll", n)


def blocks(n):
    return block_holder(sound(n))


def everything(n):
    return fdinfo(n) | block_holder(sound(n), fd=4) | engines(n) | drivers(n) | machine(n)


def pair(make):
    return [stat() | uptime(FIRST_UPTIME + n) | make(n) for n in (1, 2)]


def same(path, texts):
    return [({path: text}, {path: text}) for text in texts]


TREES = {
    procfs: same("proc/interrupts", data("interrupts-*")),
    cgroup: [(cgroup(1, V1), cgroup(2, V1)), (cgroup(1, V2), cgroup(2, V2))],
    engines: [],
    drivers: [(driver.files(1), driver.files(2)) for driver in DRIVERS]
    + [(ethtool(text.decode(), "vmxnet3"),) * 2 for text in data("ethtool-S-*")]
    + same("tc/eth0/classes", data("tc-mq-*")) + same("proc/interrupts", data("interrupts-*")),
    fdinfo: same("proc/50/fdinfo/3", data("io_uring/fdinfo-*")),
    blocks: same("proc/50/fd_contents/3", map(gzip.decompress, data("counters-*.gz"))),
}

TEXTS = {
    "metrics": [relay(1), relay(2, openmetrics=True), 'process_start_time_seconds 1.7e9\n'
                'x_uring_a{worker="\\"\\n",k="v"} NaN 17 # {} 1\n'],
    "filter": ["cpu.pct > 5 and not (comm ~ '^kw(orker)?' or rss < 1GiB)", "cpu.1:rate>=1k", "web",
               'user == "www-data" || time.user:delta:max != 5ms', "name !~ web && mem.pct<=1,5%"],
    "names": ["mem.free", "mem.*", "cpu.0.time.user:rate", "net.[eth0].rx.bytes:rate:max",
              "task.812.thread.815.state", "irq.*.cpu.*", "container.web.mem.used", "ipc.calls",
              "task.812.\nrss", "cgroup.[/a]]b].pids", "pid,cpu.pct:history@3 rss:screen", "-%CPU"],
    "template": ["table", "json", "table {{.Name}}\\t{{ .CPUPerc }}",
                 "{{- json .}} {{json .ID -}}"],
    "quantities": ["0,5", "500ms", "1.5 GiB", "12%", "1e3k", "10:42", "2026-01-01 10:42:07.5",
                   "now", "2026-01-02T03:04:05.678+01:00", "-5m", "all=off,cpu-steal=5,hold=2s",
                   "default,enters,-sleep", "\x1b[2J\u202e日本"],
    "addresses": ["https://me:secret@example.org:8443/metrics?a=b#c localhost:9 [::1]:80",
                  "127.0.0.1:19779", "[::]:0", ":80", "me@far", "ssh -o 'A=b c' \"-p\" 2\\2"],
    "options": [line.replace(" ", "\n") for line in (
        "-bn2 -d 0,5 -T task -f pid,rss -o -rss -F a --limit=3 -T cpu -p 1,2 -u root -w 100 -Hci1",
        "record --dir d --max-age 7d --max-size 1GiB --scrape u:p@h:1 --trace=runq --no-bpf",
        "get --prefix task.1. rss -r f --from -5m --to now --window 5s --format json",
        "stats --no-stream --format table -- web", "why --threshold hold=1s --host far",
        "serve --listen :0 --plugin p --readers -nic --sysroot a", "list task --help")],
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
              frame(3, 2, record(11, uint(0), record(4, grown)), fault),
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
        "recording": [pack(small), pack(two_runs), pack(holed)],
        "packets": [bytes([mode]) + plain(each) for mode in range(8) for each in (small, real)]
        + [bytes([8 * table + 7]) + plain(real) for table in range(1, 16)]
        + [b"\0" + plain(two_runs), b"\0" + plain(holed)],
        "frames": [b"".join(each[3] for each in packets[1:]) for packets in (small, real)],
        "channel": [streams.stream((1, b"abc"), (3,)), b"motd" + streams.GREETING,
                    *data("stream-1")],
        "requests": [record(1, parts) + record(2, demand)
                     for parts in (b"", record(1, string("-nic")), *setup)],
        "answers": [bytes([mode]) + said(each) + record(streams.END)
                    for mode in (0, 1) for each in (small, real)],
    }


def dictionary(inputs):
    words = {word for each in inputs for word in re.findall(rb"[A-Za-z_][\w.:-]{2,30}", each)}
    edges = [str(2**bits + step).encode() for bits in (16, 31, 32, 63, 64) for step in (-1, 0)]
    entries = [*sorted(words)[:1500], *edges, b"-1", b"1e308"]
    return "".join(f'"{entry.decode()}"\n' for entry in entries)


def main(directory):
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    seeds = TEXTS | sample_seeds()
    (directory / "machine.base").write_bytes(bundled(*pair(everything)))
    for make, others in TREES.items():
        first, second = pair(make)
        (directory / f"{make.__name__}.base").write_bytes(bundled(first, second))
        alone = [({path: first[path]}, {path: second[path]}) for path in first]
        seeds[make.__name__] = [bundled(*each) for each in alone + others]
    for target, inputs in seeds.items():
        inputs = [os.fsencode(each) for each in inputs]
        (directory / target).mkdir()
        (directory / f"{target}.dict").write_text(dictionary(inputs))
        for number, each in enumerate(inputs):
            (directory / target / str(number)).write_bytes(each)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
