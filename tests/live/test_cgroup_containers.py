"""A cgroup with a container's name and a network of its own, seen from inside and outside."""

import contextlib
import json
import os
import secrets
import subprocess

import pytest

from cgroups import BASE, HIERARCHIES, cgroups_fixture  # noqa: F401
from cgtrees import SECRET, docker_config
from links import FRAME, QUIET, ip, route_over
from nic_link import PAYLOAD, PEER
from program import by_key, reports
from sandbox import NOBODY, wait_until
from stalls import LONGEST_HOLD, NO_LEAK_CHECK
from trees import MS, write


class Container:
    """Docker's "web", with one process and half a CPU, at the far end of a veth."""

    def __init__(self, cgroups):
        self.sandbox = sandbox = cgroups.sandbox
        self.id = secrets.token_hex(32)
        self.name = f"docker/{self.id}"
        self.worker = cgroups.spawn(self.name)
        cgroups.file(self.name, "cpu.cfs_quota_us").write_text("50000")
        self.worker.do("isolate")
        ip(sandbox,
           f"link add near {QUIET} type veth peer name eth0 {QUIET} netns {self.worker.pid}")
        for command in ("link set eth0 up", "link set lo up"):
            sandbox.run("nsenter", "--net", "--target", self.worker.pid, "ip", *command.split())
        route_over(sandbox, "near")
        sandbox.run("mount", "-t", "tmpfs", "-o", "mode=700", "tmpfs", "/var/lib")
        write(sandbox.root, docker_config(self.id, "web"))

    def receive(self, count):
        self.sandbox.init.do("udp", PEER, count, PAYLOAD)


@pytest.fixture
def web(cgroups):
    return Container(cgroups)


@pytest.mark.parametrize("uid", [0, NOBODY])
def test_its_name_and_traffic(cgroups, web, uid):
    name = f"docker:{web.id[:12]}" if uid else "web"
    web.receive(10)
    cgroups.spawn("lxc.payload.plain")
    monitor = cgroups.monitor("name,runtime,net.mode,net.rx,net.tx,net.rx:delta",
                              "-T", "task", "-f", "container", table="container", uid=uid)
    web.receive(30)
    web.worker.do("udp", "127.0.0.1", 5, PAYLOAD)
    found = [cgroups.ours(report, "container") for report in monitor.catch_up()]
    assert sum(rows[web.name]["net.rx:delta"] for rows in found) == 30 * FRAME
    fields = ("name", "runtime", "net.mode", "net.rx", "net.tx")
    assert [[found[-1][each][field] for field in fields]
            for each in (web.name, "lxc.payload.plain")] == [
        [name, "docker", "own", 40 * FRAME, 0], ["plain", "lxc", "host", None, None]]
    assert by_key(monitor.last["task"], "pid")[web.worker.pid]["container"] == name


def test_what_is_stacked_on_its_link_is_not_counted(cgroups, web):
    # Only the container's own sysfs tells that "lan" is a bridge.
    web.worker.begin("exec", "unshare", "--mount", "sh", "-ec", """
        ip link add lan type bridge mcast_snooping 0; ip link set eth0 master lan
        ip link set lan address 02:00:00:00:00:02 up; mount -t sysfs sysfs /sys; exec sleep 60""")
    wait_until(lambda: (web.worker.proc / "comm").read_text() == "sleep\n", "the bridge")
    web.receive(10)
    lines = map(str.split, (web.worker.proc / "net/dev").read_text().splitlines()[2:])
    assert {name: int(count) > 0 for name, count, *_ in lines}["lan:"]
    monitor = cgroups.monitor("net.rx", table="container")
    assert cgroups.ours(monitor.last, "container")[web.name]["net.rx"] == 10 * FRAME
    copy = cgroups.sandbox.dir / "copy"
    cgroups.sandbox.run_drilltop("capture", "--readers", "procfs,cgroup", copy)
    [report] = reports("--sysroot", copy, "-n", 1, "-T", "container", "-f", "name,net.rx")
    assert 10 * FRAME in [row["net.rx"] for row in report["container"]]


def test_a_bridge_is_known_to_a_user_who_cannot_see_its_sysfs(cgroups, web):
    cgroups.sandbox.run("nsenter", "--net", "--target", web.worker.pid, "sh", "-ec", """
        ip link add lan type bridge; ip link set eth0 master lan
        ip link set lan address 02:00:00:00:00:02 up""")
    web.receive(10)
    lines = map(str.split, (web.worker.proc / "net/dev").read_text().splitlines()[2:])
    received = {name: int(count) for name, count, *_ in lines}
    assert received["lan:"]
    rows = cgroups.rows("net.rx", table="container", uid=NOBODY)
    assert rows[web.name]["net.rx"] == received["eth0:"]
    copy = cgroups.sandbox.dir / "copy"
    cgroups.sandbox.run_drilltop("capture", "--readers", "procfs,cgroup", copy, uid=NOBODY)
    [report] = reports("--sysroot", copy, "-n", 1, "-T", "container", "-f", "name,net.rx")
    assert received["eth0:"] in [row["net.rx"] for row in report["container"]]


def test_traffic_goes_on_when_its_first_process_ends(cgroups, web):
    monitor = cgroups.monitor("net.rx:delta", table="container")
    with monitor.paused():
        web.worker.fork()
        web.worker.kill()
        web.receive(7)
    assert sum(cgroups.ours(report, "container")[web.name]["net.rx:delta"]
               for report in monitor.catch_up()) == 7 * FRAME


def test_a_process_that_leaves_takes_its_traffic_with_it(cgroups, web):
    monitor = cgroups.monitor("net.rx", table="container")
    assert cgroups.ours(monitor.last, "container")[web.name]["net.rx"] == 0
    cgroups.move(web.worker, "")
    web.receive(7)
    assert cgroups.ours(monitor.next(), "container")[web.name]["net.rx"] is None


def test_a_new_container_in_an_old_namespace_has_no_burst(cgroups, web):
    web.receive(100)
    sidecar = web.worker.fork()
    monitor = cgroups.monitor("net.rx,net.rx:delta", table="container")
    with monitor.paused():
        cgroups.create("lxc.payload.sidecar")
        cgroups.move(sidecar, "lxc.payload.sidecar")
    found = [cgroups.ours(report, "container").get("lxc.payload.sidecar")
             for _ in range(3) for report in monitor.catch_up()]
    assert {row["net.rx:delta"] for row in found if row} <= {0, None}
    assert found[-1]["net.rx"] == 100 * FRAME


def test_stats(cgroups, web):
    web.receive(10)
    web.worker.begin("burn", 10**6)
    done = cgroups.sandbox.run_drilltop("stats", "--no-stream", "--format", "json", web.id[:20])
    row = json.loads(done.stdout)
    assert [row[field] for field in ("Name", "NetIO", "PIDs")] == ["web", "5.42kB / 0B", "1"]
    assert 0 < float(row["CPUPerc"].removesuffix("%")) < 90


@pytest.mark.parametrize("uid", [0, NOBODY])
def test_a_capture_reads_back_the_same(cgroups, web, uid):
    web.receive(10)
    web.worker.do("burn", 20)
    fields = "name,runtime,cpu.time,cpu.limit,pids,net.rx,net.mode,psi.io.time"
    live = cgroups.rows(fields, table="container", uid=uid)
    tree = cgroups.sandbox.dir / "tree"
    cgroups.sandbox.run_drilltop("capture", tree, uid=uid)
    [kept] = reports("--sysroot", tree, "--sysroot", tree, "-T", "container", "-f",
                     f"path,{fields}", "-T", "task", "-f", "container")
    assert cgroups.ours(kept, "container") == live
    assert live[web.name]["net.rx"] == 10 * FRAME and live[web.name]["cpu.time"] >= 20 * MS
    assert by_key(kept["task"], "pid")[web.worker.pid]["container"] == live[web.name]["name"]
    assert not [path for path in tree.rglob("*")
                if path.is_file() and SECRET.encode() in path.read_bytes()]


def script(text):
    return ["sh", "-ec", f'{text}; exec "$@"', "sh"]


def mount_again():
    """In a cgroup namespace, a mount changes nothing in the hierarchy itself."""
    commands = ["mount -t tmpfs tmpfs /sys/fs/cgroup"]
    for directory in dict.fromkeys((BASE / each).resolve() for each in HIERARCHIES):
        kind = "cgroup2" if directory.name == "unified" else f"cgroup -o {directory.name}"
        commands += [f"mkdir {directory}", f"mount -t {kind} cgroup {directory}"]
    return script("; ".join(commands))


EVERYTHING = ["-n", 1, "-d", 0.05, "-T", "cgroup", "-f", "pids,cpu.limit",
              "-T", "container", "-f", "path,name,net.rx", "-T", "task", "-f", "cgroup,container",
              "-T", "system", "-f", "own.kind,own.cpu.limit"]


@pytest.mark.parametrize("how", ["no namespace", "old mounts", "new mounts"])
def test_from_inside_it(cgroups, web, how):
    below, outside = cgroups.spawn(f"{web.name}/below"), cgroups.spawn("outside")
    wrapper = cgroups.wrapper(web.name)
    if how != "no namespace":
        wrapper += ["unshare", "--cgroup", "--mount", *(mount_again() * (how == "new mounts"))]
    [report] = cgroups.sandbox.reports(*EVERYTHING, wrapper=wrapper)
    rows, tasks = by_key(report["cgroup"], "path"), by_key(report["task"], "pid")
    top = "" if how == "new mounts" else cgroups.path(web.name)
    assert report["system"] == [{"own.kind": "container", "own.cpu.limit": 0.5}]
    assert (rows[top or "/"]["cpu.limit"], rows[f"{top}/below"]["pids"]) == (0.5, 1)
    assert tasks[below.pid]["cgroup"] == f"{top}/below"
    assert tasks[web.worker.pid]["cgroup"] == (top or "/")
    assert tasks[outside.pid]["container"] is None
    if how == "new mounts":
        assert set(rows) == {"/", "/below"}
        assert tasks[outside.pid]["cgroup"] not in rows
    else:
        assert tasks[outside.pid]["cgroup"] == cgroups.path("outside")
        assert tasks[below.pid]["container"] == "web"


@pytest.mark.parametrize("namespaces", [[], ["--pid"], ["--pid", "--cgroup", "--net"]],
                         ids=" ".join)
def test_a_host_that_is_mounted_into_another_container(cgroups, web, namespaces):
    web.receive(10)
    cgroups.create("watcher")
    wrapper = [*cgroups.wrapper("watcher"), "unshare", "--fork", "--mount", *namespaces,
               *script("mount --rbind / /mnt; mount -t proc proc /proc; "
                       "mount -t tmpfs tmpfs /var/lib; mount -t tmpfs tmpfs /sys")]
    [report] = cgroups.sandbox.reports(*EVERYTHING, "--sysroot", "/mnt", wrapper=wrapper)
    assert cgroups.ours(report)[web.name]["pids"] == 1
    assert cgroups.ours(report, "container") == {web.name: {
        "id": web.id, "path": cgroups.path(web.name), "name": "web", "net.rx": 10 * FRAME}}
    assert by_key(report["task"], "pid")[web.worker.pid] == {
        "pid": web.worker.pid, "cgroup": cgroups.path(web.name), "container": "web"}


def test_a_name_that_is_written_after_the_cgroup_is_made(cgroups, web):
    monitor = cgroups.monitor("name", "-T", "task", "-f", "container", table="container")
    late = secrets.token_hex(32)
    worker = cgroups.spawn(f"docker/{late}")
    assert by_key(monitor.next()["container"], "id")[late]["name"] == f"docker:{late[:12]}"
    write(cgroups.sandbox.root, docker_config(late, "late"))
    wait_until(lambda: by_key(monitor.next()["container"], "id")[late]["name"] == "late", "a name")
    assert by_key(monitor.last["task"], "pid")[worker.pid]["container"] == "late"


def names(cgroups, monitor):
    """Of this test's containers: others may come and go meanwhile."""
    return {row["id"]: row["name"] for row in monitor.next()["container"]
            if row["path"].startswith(cgroups.parent)}


def test_a_report_has_a_new_name_at_once(cgroups, web):
    monitor = cgroups.monitor("name", table="container")
    write(cgroups.sandbox.root, docker_config(web.id, "renamed"))
    assert names(cgroups, monitor)[web.id] != "web"
    wait_until(lambda: names(cgroups, monitor)[web.id] == "renamed", "the new name")


@contextlib.contextmanager
def hung(sandbox, directory):
    """Covers a directory with a FUSE file system that never answers. Yields its server."""
    if not os.path.exists("/dev/fuse"):
        pytest.skip("this kernel has no FUSE")
    script = f"""exec 3<>/dev/fuse
        mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 hung {directory}; echo
        read -t {LONGEST_HOLD} || true; umount -icl {directory}"""
    with subprocess.Popen([*sandbox.prefix(), "bash", "-ec", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as server:
        assert server.stdout.readline()
        yield server


def test_an_engine_whose_files_hang(cgroups, web):
    other, sandbox = secrets.token_hex(32), cgroups.sandbox
    cgroups.spawn(f"libpod-{other}")
    write(sandbox.root, {"var/lib/containers/storage/overlay-containers/containers.json":
                         json.dumps([{"id": other, "names": ["db"]}])})
    monitor = cgroups.monitor("name", "-T", "task", "-f", "container", table="container")
    before = names(cgroups, monitor)
    assert (before[web.id], before[other]) == ("web", "db")
    with hung(sandbox, "/var/lib/docker") as server:
        by_id = f"docker:{web.id[:12]}"
        wait_until(lambda: names(cgroups, monitor) == before | {web.id: by_id},
                   "Docker's name to go")
        assert by_key(monitor.last["task"], "pid")[web.worker.pid]["container"] == by_id
        [report] = sandbox.reports("-n", 1, "-d", 0.05, "-T", "container", "-f", "name",
                                   wrapper=NO_LEAK_CHECK)
        assert by_key(report["container"], "id")[web.id]["name"] == by_id
        assert server.poll() is None
    wait_until(lambda: names(cgroups, monitor) == before, "the name to come back")
    assert by_key(monitor.last["task"], "pid")[web.worker.pid]["container"] == "web"
