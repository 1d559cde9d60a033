"""Cgroups and containers for the trees of trees.py, written from the kernel's documentation.

    sample = V2.host() | V2.cgroup("/web", cpu=SECOND, usage=GIB) | V2.member(812, "/web")

A layout writes the same figures as the files of its cgroup version.
"""

import hashlib
import json
from dataclasses import dataclass, field

from program import by_key, reports
from trees import GIB, KIB, MIB, MS, SECOND, Link, meminfo, netdev, process, series

HOST_MEMORY = 8 * GIB
HOST_NET = 4026531840
V1_NO_LIMIT = 9223372036854771712
KEYS = {"cgroup": "path", "container": "id", "task": "pid"}


@dataclass
class Figures:
    """Times are in nanoseconds, except for the quota and its period, which are in microseconds."""

    cpu: int = 0
    periods: int = 0
    throttled: int = 0
    held: int = 0
    quota: int | None = None
    period: int = 100000
    cpus: str = "0-63"
    usage: int = 0
    inactive: int = 0
    cache: int = 0
    anon: int = 0
    shmem: int = 0
    refault_file: int = 0
    refault_anon: int = 0
    swap: int = 0
    limit: int | None = None
    high: int | None = None
    kills: int = 0
    ooms: int | None = None  # at a limit; twice for each kill unless it is given
    io: dict = field(default_factory=dict)  # {"8:0": (bytes read, bytes written)}
    pids: int = 0
    pids_limit: int | None = None
    refused: int = 0
    frozen: int = 0
    psi_cpu: int = 0
    psi_memory: int = 0
    psi_io: int = 0
    procs: tuple = ()


def keyed(**values):
    return "".join(f"{name} {value}\n" for name, value in values.items())


def blkio(io):
    return "".join(
        f"{device} Read {read}\n{device} Write {written}\n{device} Sync {read + written}\n"
        f"{device} Async 0\n{device} Discard 512\n{device} Total {read + written + 512}\n"
        for device, (read, written) in io.items()
    ) + f"Total {sum(sum(pair) + 512 for pair in io.values())}\n"


def v1_files(f):
    """By controller. In memory.stat, only the totals include the cgroups below."""
    totals = dict(cache=f.cache, rss=f.anon, rss_huge=3, shmem=f.shmem, swap=f.swap,
                  workingset_refault_anon=f.refault_anon, workingset_refault_file=f.refault_file,
                  inactive_anon=5, inactive_file=f.inactive, active_file=7)
    return {
        "cpuacct": {"cpuacct.usage": f"{f.cpu}\n"},
        "cpu": {"cpu.stat": keyed(nr_periods=f.periods, nr_throttled=f.throttled,
                                  throttled_time=f.held),
                "cpu.cfs_quota_us": f"{f.quota or -1}\n", "cpu.cfs_period_us": f"{f.period}\n"},
        "cpuset": {"cpuset.effective_cpus": f"{f.cpus}\n"},
        "memory": {
            "memory.usage_in_bytes": f"{f.usage}\n",
            "memory.limit_in_bytes": f"{f.limit or V1_NO_LIMIT}\n",
            "memory.stat": keyed(**dict.fromkeys(totals, 11),
                                 **{f"total_{name}": value for name, value in totals.items()}),
            "memory.oom_control": keyed(oom_kill_disable=0, under_oom=0, oom_kill=f.kills)},
        "blkio": {"blkio.throttle.io_service_bytes_recursive": blkio(f.io)},
        "pids": {"pids.current": f"{f.pids}\n", "pids.max": f"{f.pids_limit or 'max'}\n",
                 "pids.events": keyed(max=f.refused)},
    }


def v2_files(f):
    """By controller. Those under "" are there whichever controllers are on."""
    stall = "some avg10=9.00 avg60=9.00 avg300=9.00 total={}\n" \
            "full avg10=1.00 avg60=1.00 avg300=1.00 total=1\n"
    time = keyed(usage_usec=f.cpu // 1000, user_usec=1, system_usec=2)
    return {
        "": {"cpu.stat": time, "cpu.pressure": stall.format(f.psi_cpu // 1000),
             "memory.pressure": stall.format(f.psi_memory // 1000),
             "io.pressure": stall.format(f.psi_io // 1000),
             "cgroup.events": keyed(populated=int(f.pids > 0), frozen=f.frozen)},
        "cpu": {"cpu.stat": time + keyed(nr_periods=f.periods, nr_throttled=f.throttled,
                                         throttled_usec=f.held // 1000),
                "cpu.max": f"{f.quota or 'max'} {f.period}\n"},
        "cpuset": {"cpuset.cpus.effective": f"{f.cpus}\n"},
        "memory": {
            "memory.current": f"{f.usage}\n", "memory.max": f"{f.limit or 'max'}\n",
            "memory.swap.current": f"{f.swap}\n", "memory.high": f"{f.high or 'max'}\n",
            "memory.stat": keyed(anon=f.anon, file=f.cache, shmem=f.shmem, file_mapped=3,
                                 inactive_anon=5, inactive_file=f.inactive, active_file=7,
                                 workingset_refault_anon=f.refault_anon,
                                 workingset_refault_file=f.refault_file),
            "memory.events": keyed(low=0, high=0, max=37,
                                   oom=2 * f.kills if f.ooms is None else f.ooms,
                                   oom_kill=f.kills, oom_group_kill=0)},
        "blkio": {"io.stat": "".join(
            f"{device} rbytes={read} wbytes={written} rios=3 wios=4 dbytes=512 dios=1\n"
            for device, (read, written) in f.io.items())},
        "pids": {"pids.current": f"{f.pids}\n", "pids.max": f"{f.pids_limit or 'max'}\n",
                 "pids.events": keyed(max=f.refused)},
    }


@dataclass(frozen=True)
class Layout:
    """`v1` has the controllers of each v1 hierarchy; `v2` is v2's mount point, with the rest."""

    name: str
    v1: tuple = ()
    v2: str | None = None
    base: str = "sys/fs/cgroup"

    def __str__(self):
        return self.name

    def mounts(self):
        """From each mount point to its v1 controllers, or to None."""
        found = {f"{self.base}/{each.removeprefix('name=')}": each for each in self.v1}
        return found if self.v2 is None else found | {f"{self.base}/{self.v2}".rstrip("/"): None}

    def mountinfo(self, top="/"):
        lines = ["22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw"]
        for n, (mount, controllers) in enumerate(self.mounts().items()):
            kind = f"cgroup cgroup rw,{controllers}" if controllers else "cgroup2 cgroup2 rw"
            where = " ".join(path.replace(" ", r"\040") for path in (top, f"/{mount}"))
            lines.append(f"{30 + n} 22 0:{26 + n} {where} rw,nosuid shared:{4 + n} - {kind}")
        return {"proc/self/mountinfo": "\n".join(lines) + "\n"}

    def host(self, top="/"):
        """The mounts, the machine's memory, and PID 1 in the host's network namespace."""
        files = self.mountinfo(top) | meminfo(MemTotal=HOST_MEMORY // KIB)
        for mount, controllers in self.mounts().items():
            files[f"{mount}/cgroup.procs"] = "1\n"
            if controllers is None:
                files[f"{mount}/cgroup.controllers"] = "\n"
            elif "," in controllers:
                files |= {f"{self.base}/{each}": Link(controllers)
                          for each in controllers.split(",")}
        return files | process(1, "init", ppid=0) | self.member(1, "/") | network(1, HOST_NET)

    def cgroup(self, path, only=None, **figures):
        """`only` has the last parts of the mount points that it is under, if not all."""
        figures, files = Figures(**figures), {}
        taken = [name for each in self.v1 for name in each.split(",")]
        for mount, controllers in self.mounts().items():
            if only is not None and mount.rpartition("/")[2] not in only:
                continue
            found = {"cgroup.procs": "".join(f"{pid}\n" for pid in figures.procs)}
            for name, own in (v1_files if controllers else v2_files)(figures).items():
                if name in controllers.split(",") if controllers else name not in taken:
                    found |= own
            files |= {f"{mount}{path.rstrip('/')}/{name}": text for name, text in found.items()}
        return files

    def member(self, pid, path):
        """`pid` may be "self"."""
        lines = [f"{n}:{each}:{path}\n" for n, each in enumerate(self.v1, 1)][::-1]
        return {f"proc/{pid}/cgroup": "".join(lines) + f"0::{path}\n" * (self.v2 is not None)}

    def running(self, path, pid, comm="sleep", net=None, **figures):
        """A cgroup with one process, in a namespace of its own if `net` has bytes in and out."""
        return (self.cgroup(path, procs=[pid], **figures) | process(pid, comm)
                | self.member(pid, path)
                | (network(pid, HOST_NET + pid, eth0=net) if net else network(pid, HOST_NET)))

    def docker(self, name, pid, **figures):
        """A running container of Docker's, with the ID id_of(name)."""
        path = f"/docker/{id_of(name)}"
        return self.running(path, pid, name[:15], **figures) | docker_config(id_of(name), name)


V2 = Layout("v2", v2="")
V1 = Layout("v1", ("cpu,cpuacct", "cpuset", "memory", "blkio", "pids", "net_cls,net_prio",
                   "name=systemd"))
V1_APART = Layout("v1-apart", ("cpu", "cpuacct", "cpuset", "memory", "blkio", "pids"))
HYBRID = Layout("hybrid", V1.v1, "unified")
# A kernel that was built without v1's memory and cpuset controllers.
HYBRID_SPLIT = Layout("hybrid-split", ("cpu,cpuacct", "blkio", "pids"), "unified")
LAYOUTS = [V2, V1, V1_APART, HYBRID, HYBRID_SPLIT]


def id_of(name):
    return hashlib.sha256(name.encode(errors="surrogateescape")).hexdigest()


def network(pid, namespace, **links):
    """A process's namespace. `links` has each interface's bytes received and sent."""
    counters = {name: dict(rx_bytes=received, rx_packets=3, tx_bytes=sent, tx_packets=4)
                for name, (received, sent) in {"lo": (7777, 7777), **links}.items()}
    return {f"proc/{pid}/ns/net": Link(f"net:[{namespace}]"),
            f"proc/{pid}/net/dev": netdev(counters)["proc/net/dev"]}


# Each engine's files hold this, in the places where theirs hold a user's passwords.
SECRET = "hunter2-s3cr3t"


def docker_config(container, name, root="var/lib/docker", labels=None):
    """Objects inside it have a Name too, and come first."""
    return {f"{root}/containers/{container}/config.v2.json": json.dumps({
        "ID": container, "MountPoints": {"/data": {"Name": "a-volume"}}, "Args": [SECRET],
        "Config": {"Env": [f"PASSWORD={SECRET}"], "Labels": {"token": SECRET, **(labels or {})}},
        "Name": f"/{name}"})}


def podman_list(names, root="var/lib/containers/storage", file="overlay-containers/containers"):
    """`names` maps IDs to names."""
    return {f"{root}/{file}.json": json.dumps([
        {"id": container, "names": [name], "image": id_of("image"),
         "metadata": json.dumps({"name": name, "token": SECRET})}
        for container, name in names.items()])}


def bundle(directory, annotations=None):
    config = {"ociVersion": "1.1.0",
              "process": {"env": [f"PASSWORD={SECRET}"], "rlimits": [{"hard": 2**64 - 1}]}}
    if annotations is not None:
        config["annotations"] = {"token": SECRET, **annotations}
    return {f"{directory}/config.json": json.dumps(config)}


def busy(n):
    """Figures `n` seconds on. Each counter has a pace of its own."""
    t = 100 + n
    return dict(cpu=450 * MS * t, periods=10 * t, throttled=4 * t, held=1300 * MS * t,
                quota=50000, cpus="0-2,5", usage=400 * MIB, inactive=144 * MIB, cache=200 * MIB,
                anon=190 * MIB, shmem=6 * MIB, refault_file=700 * t, refault_anon=30 * t,
                swap=9 * MIB, limit=GIB, high=900 * MIB, kills=2 * t,
                io={"8:0": (4096 * t, 126976 * t)}, pids=7, pids_limit=200, refused=3 * t,
                psi_cpu=90 * MS * t, psi_memory=5 * MS * t, psi_io=SECOND // 4 * t)


def tables(directory, table, fields, *samples, key=None):
    """A table's rows in each report, by its key or by the field `key`."""
    found = reports(*series(directory, *samples), "-T", table, "-f", fields)
    assert len(found) == len(samples) - 1
    return [by_key(report[table], key or KEYS[table]) for report in found]


def table_of(directory, table, fields, sample, key=None):
    """The rows of a machine on which nothing changes."""
    return tables(directory, table, fields, sample, sample, key=key)[0]
