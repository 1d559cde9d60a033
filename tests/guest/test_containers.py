"""Real containers under workloads of known size, against the kernel's own files."""

import json
import re

import pytest

from guest import Guest
from guest_containers import Container
from profiles import LIBDW, PATH, build, share, stacks
from program import by_key, reports
from sandbox import NOBODY

MIB = 1 << 20
SPIN = "while :; do :; done"
LIMITS = {"cpu": {"quota": 150_000, "period": 100_000}, "memory": {"limit": 64 * MIB},
          "pids": {"limit": 50}}
# An echo request or reply with 1,000 bytes of data, and its ICMP, IP and Ethernet headers.
PING = 1000 + 8 + 20 + 14


# Debian's 6.12 has no v1 memory controller.
@pytest.fixture(scope="module", params=[("6.12", "v2"), ("6.1", "v1"), ("6.1", "hybrid")],
                ids="-".join)
def guest(request):
    with Guest(*request.param, programs=["runc", "ip", "dmsetup", build("split")],
               files={LIBDW: LIBDW}, modules=["veth", "dm-mod"], disk=128) as guest:
        guest.run("""
            echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
            dmsetup --noudevsync create upper --table '0 65536 linear /dev/vda 0'""")
        yield guest


def memory_of(container):
    """drilltop's fields, from the kernel's files."""
    stat = container.numbers("memory.stat")
    if container.guest.cgroups == "v2":
        usage = int(container.read("memory.current"))
    else:
        usage = int(container.read("memory.usage_in_bytes"))
        stat = {name[6:]: value for name, value in stat.items() if name.startswith("total_")}
        stat["file"] = stat["cache"]
    return {"mem.usage": usage, "mem.used": usage - stat["inactive_file"],
            "mem.cache": stat["file"],
            "mem.refaults": stat["workingset_refault_file"] + stat["workingset_refault_anon"]}


def stall_time_of(container, resource):
    return int(re.search(r"total=(\d+)", container.read(f"{resource}.pressure"))[1]) * 1000


def settled(container, look):
    """What `look` saw and the memory figures, at a time when the kernel left those alone."""
    def attempt():
        before, seen = memory_of(container), look()
        return memory_of(container) == before and (seen, before)
    return container.guest.wait_until(attempt, "the memory figures to settle")


def stats(guest, *args, **how):
    output = guest.run_drilltop("stats", "--no-stream", "--format", "json", *args, **how).stdout
    return by_key([json.loads(line) for line in output.splitlines()], "Name")


def subset(row, expected):
    return {field: row[field] for field in expected}


def allow_io_counting(container):
    """v1 counts for a device and a direction only once the cgroup has a rule for them."""
    if container.guest.cgroups != "v2":
        for device in ("vda", "dm-0"):
            number = container.guest.read(f"/sys/block/{device}/dev").decode().strip()
            for direction in ("read", "write"):
                container.guest.write(container.path(f"blkio.throttle.{direction}_bps_device"),
                                      f"{number} {10**10}")


@pytest.fixture(scope="module")
def web(guest):
    """Has limits, three processes, 8 MiB of shared memory, 4 MiB of cache, and its own network."""
    command = """
        dd if=/dev/zero of=/var/lib/file bs=1M count=8 2>/dev/null
        exec 3</dev/vda; dd bs=1M skip=120 count=4 <&3 >/dev/null 2>&1
        sleep 100000 & sleep 100000 & exec sleep 100000"""
    with Container(guest, "web", command, LIMITS) as web:
        guest.wait_until(lambda: guest.read(f"/proc/{web.pid}/comm") == b"sleep\n", "the start")
        # Of 8 requests, 5 are answered: nobody has the second address. Loopback does not count.
        guest.run(f"""
            ip link add outer address 02:00:00:00:00:01 type veth \\
                peer eth0 address 02:00:00:00:00:02 netns {web.pid}
            ip address add 10.1.0.1/24 dev outer
            ip link set outer up
            ip neighbour add 10.1.0.2 lladdr 02:00:00:00:00:02 dev outer
            nsenter -t {web.pid} -n sh -ec '
                echo 1 >/proc/sys/net/ipv6/conf/eth0/disable_ipv6
                ip address add 10.1.0.2/24 dev eth0
                ip link set eth0 up
                ip neighbour add 10.1.0.1 lladdr 02:00:00:00:00:01 dev eth0
                ip neighbour add 10.1.0.3 lladdr 02:00:00:00:00:03 dev eth0
                until ip link show eth0 | grep -q "state UP"; do :; done
                ping -q -s 1000 -A -c 5 10.1.0.1
                ping -q -s 1000 -A -c 2 127.0.0.1
                ping -q -s 1000 -i 0.01 -W 1 -c 3 10.1.0.3 || true'""")
        yield web


@pytest.fixture(scope="module")
def plain(guest):
    """Has no limits, and the host's network."""
    with Container(guest, "plain", namespaces=[]) as plain:
        yield plain


def test_names_and_limits(guest, web, plain):
    [report] = guest.reports("-n", 1, "-d", 0.05, "-T", "container", "-f", "all",
                             "-T", "cgroup", "-f", "all")
    assert {row["name"] for row in report["container"]} == {"web", "plain"}
    cgroups = by_key(report["cgroup"], "path")
    limited = {"cpu.limit": 1.5, "mem.limit": 64 * MIB, "pids.limit": 50, "pids": 3}
    free = {"cpu.limit": None, "mem.limit": None, "pids.limit": None, "pids": 1}
    for container, expected in ((web, limited), (plain, free)):
        assert container.row_in(report)["runtime"] == "docker"
        assert subset(container.row_in(report), expected) == expected
        assert subset(cgroups[container.cgroup], expected) == expected


def test_memory(guest, web, plain):
    fields = "mem.usage,mem.used,mem.cache,mem.refaults,mem.pct,mem.oom_kills"
    row, kernel = settled(web, lambda: web.row(fields))
    assert subset(row, kernel) == kernel
    # Shared memory is in use, though it is cache; what was read once from the disk is not.
    assert 8 * MIB <= row["mem.used"] <= row["mem.usage"] - 3 * MIB
    assert row["mem.cache"] > 11 * MIB and row["mem.oom_kills"] == 0
    assert row["mem.pct"] == pytest.approx(100 * row["mem.used"] / (64 * MIB), abs=1e-4)

    row = plain.row(fields)
    total = int(guest.read("/proc/meminfo").split()[1]) << 10
    assert row["mem.pct"] == pytest.approx(100 * row["mem.used"] / total, abs=1e-4)


def test_network(guest, web, plain):
    row = web.row("net.rx,net.tx")
    assert (row["net.rx"], row["net.tx"]) == (5 * PING, 8 * PING)
    row = plain.row("net.rx,net.tx")
    assert (row["net.rx"], row["net.tx"]) == (None, None)


def test_a_mounted_host_from_another_pid_namespace(guest, web, plain):
    """There, a cgroup lists none of its processes."""
    output = guest.run("""
        mkdir -p /tmp/host
        unshare -m -p -f sh -ec '
            mount --rbind / /tmp/host; mount -t proc proc /proc
            drilltop --sysroot /tmp/host --format json -n 1 -d 0.05 -T container \\
                -f name,net.mode,net.tx'""")
    assert {row["name"]: (row["net.mode"], row["net.tx"])
            for row in json.loads(output)["container"]} == {
        "web": ("own", 8 * PING), "plain": ("host", None)}


def test_tasks_name_their_container(guest, web, plain):
    [report] = guest.reports("-n", 1, "-d", 0.05, "-f", "cgroup,container")
    tasks = by_key(report["task"], "pid")
    assert (tasks[1]["cgroup"], tasks[1]["container"]) == ("/", None)
    for container in (web, plain):
        members = set(map(int, container.read("cgroup.procs").split()))
        assert {pid for pid in tasks if tasks[pid]["cgroup"] == container.cgroup} == members
        assert {pid for pid in tasks if tasks[pid]["container"] == container.name} == members


def test_stats(guest, web, plain):
    rows, kernel = settled(web, lambda: stats(guest))
    expected = {"ID": web.id[:12], "CPUPerc": "0.00%", "NetIO": "5.21kB / 8.34kB", "PIDs": "3",
                "MemUsage": f"{kernel['mem.used'] / MIB:.4g}MiB / 64MiB",
                "MemPerc": f"{100 * kernel['mem.used'] / (64 * MIB):.2f}%"}
    assert subset(rows["web"], expected) == expected
    total = int(guest.read("/proc/meminfo").split()[1]) / 1024
    assert rows["plain"]["MemUsage"].endswith(f" / {total:.4g}MiB")
    assert rows["plain"]["NetIO"] == "0B / 0B"


def test_an_unprivileged_user_gets_figures_but_no_name(guest, web, plain):
    fields = "name,mem.usage,mem.used,mem.cache,mem.refaults,mem.limit,pids,net.rx"
    row, kernel = settled(web, lambda: web.row(fields, uid=NOBODY))
    assert subset(row, kernel) == kernel
    assert row["name"] == f"docker:{web.id[:12]}"
    assert (row["mem.limit"], row["pids"]) == (64 * MIB, 3)
    assert row["net.rx"] == 5 * PING
    assert plain.row("net.rx", uid=NOBODY)["net.rx"] is None


def test_a_capture_reads_back_the_same(guest, web, plain, tmp_path):
    fields = ("name,runtime,cpu.time,cpu.limit,mem.usage,mem.used,mem.cache,mem.limit,mem.pct,"
              "mem.refaults,mem.oom_kills,io.read,io.write,pids,pids.limit,net.rx,net.tx")
    asked = ("-n", 1, "-d", 0.05, "-T", "container", "-f", fields,
             "-T", "task", "-f", "cgroup,container", "-F", "container ~ .")

    def capture():
        guest.run("rm -rf /tmp/tree; drilltop capture /tmp/tree")
        return guest.reports(*asked)

    [live], _ = settled(web, capture)
    tree = guest.copy_out("/tmp/tree", tmp_path)
    [read] = reports("--sysroot", tree, *asked)
    assert web.row_in(read) == web.row_in(live)
    assert subset(plain.row_in(read), ["name", "net.rx"]) == {"name": "plain", "net.rx": None}
    assert len(live["task"]) == 4 and by_key(read["task"], "pid") == by_key(live["task"], "pid")
    assert not [path for path in tree.rglob("*")
                if path.is_file() and b"hunter2" in path.read_bytes()]


def test_throttled_by_a_quota(guest):
    fields = "cpu.time,cpu.pct,cpu.limit,cpu.throttled.pct,psi.cpu.pct"
    with Container(guest, "spinner", SPIN) as spinner:
        # Starting under the quota would take five times as long.
        guest.run("runc update --cpu-quota 20000 --cpu-period 100000 spinner")

        # A host that stalls the guest spoils an interval, so wait for a good one.
        def held_to_a_fifth():
            before, row, after = spinner.cpu_time(), spinner.row(fields, 1), spinner.cpu_time()
            assert before < row["cpu.time"] <= after and row["cpu.limit"] == 0.2
            return 17 < row["cpu.pct"] < 23 and row["cpu.throttled.pct"] >= 90 and row

        row = guest.wait_until(held_to_a_fifth, "20% of a CPU, throttled")
        assert (row["psi.cpu.pct"] is None) if guest.cgroups == "v1" else row["psi.cpu.pct"] > 50
        guest.wait_until(lambda: 17 < float(stats(guest)["spinner"]["CPUPerc"][:-1]) < 23,
                         "stats to show 20%")

        spinner.pause()
        row = spinner.row(fields + ",cpu.periods,cpu.throttled")
        assert (row["cpu.time"], row["cpu.pct"]) == (spinner.cpu_time(), 0)
        assert row["cpu.throttled"] == spinner.numbers("cpu.stat")["nr_throttled"] > 0
        if guest.cgroups != "v1":
            stalled = stall_time_of(spinner, "cpu")
            assert 0 < stalled == spinner.row("psi.cpu.time")["psi.cpu.time"]


def test_thrashing_at_a_memory_limit(guest):
    # A block device keeps its cache only while it is open.
    command = "exec 3</dev/vda; while :; do dd if=/dev/vda of=/dev/null bs=64k skip=512 count=384" \
              " 2>/dev/null; done"
    with Container(guest, "thrasher", command, {"memory": {"limit": 16 * MIB}}) as thrasher:
        def thrashing():
            row = thrasher.row("mem.refaults:rate,psi.mem.pct,psi.io.pct,mem.usage,mem.cache", 0.5)
            stalls = [row["psi.mem.pct"], row["psi.io.pct"]]
            assert guest.cgroups != "v1" or stalls == [None, None]
            return row["mem.refaults:rate"] > 0 and 0 not in stalls and row["mem.cache"] > 8 * MIB

        guest.wait_until(thrashing, "refaults and stalls")
        thrasher.pause()
        row, kernel = settled(thrasher, lambda: thrasher.row("all"))
        assert subset(row, kernel) == kernel
        assert row["mem.usage"] <= row["mem.limit"] == 16 * MIB and row["mem.oom_kills"] == 0
        if guest.cgroups != "v1":
            assert row["psi.mem.time"] == stall_time_of(thrasher, "memory")
            assert row["psi.io.time"] == stall_time_of(thrasher, "io")


def test_oom_kills_in_a_container_that_lives_on(guest):
    hog = "dd if=/dev/zero of=/dev/null bs=64M count=1 || echo $?"
    fields = "mem.oom_kills,mem.oom_kills:delta,pids"
    with Container(guest, "hungry", resources={"memory": {"limit": 24 * MIB}}) as hungry, \
            guest.monitor("-T", "container", "-f", fields) as seen:
        assert hungry.row_in(seen.last)["mem.oom_kills"] == 0
        assert hungry.run(f"{hog}; {hog}").split() == ["137", "137"]
        rows = [hungry.row_in(report) for report in seen.catch_up()]
        assert sum(row["mem.oom_kills:delta"] for row in rows) == 2
        assert (rows[-1]["mem.oom_kills"], rows[-1]["pids"]) == (2, 1)


def test_block_io_is_counted_once_but_by_stats_at_each_layer(guest):
    with Container(guest, "writer") as writer:
        allow_io_counting(writer)
        writer.run("""
            dd if=/dev/zero of=/dev/vda bs=1M seek=64 count=3 oflag=direct
            dd if=/dev/vda of=/dev/null bs=1M count=2 iflag=direct""")
        row = writer.row("io.read,io.write")
        assert (row["io.read"], row["io.write"]) == (2 * MIB, 3 * MIB)

        writer.run("""
            dd if=/dev/zero of=/dev/dm-0 bs=1M count=7 oflag=direct
            dd if=/dev/dm-0 of=/dev/null bs=1M count=5 iflag=direct""")
        row = writer.row("io.read,io.write")
        assert (row["io.read"], row["io.write"]) == (7 * MIB, 10 * MIB)
        assert stats(guest, "writer")["writer"]["BlockIO"] == "12.6MB / 17.8MB"


def test_io_that_the_kernel_did_not_count_is_not_zero(guest, web):
    """web has read from the disk. On v1 it has no rule, and another cgroup's rule does not help."""
    with Container(guest, "ruled") as ruled:
        allow_io_counting(ruled)
        ruled.run("dd if=/dev/vda of=/dev/null bs=1M count=1 iflag=direct")
        with guest.monitor("-T", "container", "-f", "io.read") as monitor:
            report = monitor.next()
    assert ruled.row_in(report)["io.read"] == MIB
    read = web.row_in(report)["io.read"]
    assert read >= 4 * MIB if guest.cgroups == "v2" else read is None


def test_a_container_is_made_again_while_watched(guest):
    fields = "name,cpu.time,cpu.pct,mem.limit,net.tx"
    with guest.monitor("-T", "container", "-f", fields) as monitor:
        with Container(guest, "phoenix", SPIN, {"memory": {"limit": 32 * MIB}}) as first:
            guest.wait_until(lambda: first.cpu_time() > 1e9, "a second of CPU time")
            assert first.row_in(monitor.next())["mem.limit"] == 32 * MIB
            guest.run(f"kill -STOP {monitor.pid}")
        with Container(guest, "phoenix") as second:
            guest.run(f"kill -CONT {monitor.pid}")
            guest.wait_until(lambda: second.row_in(monitor.next())["cpu.pct"] == 0, "it to idle")
            row = second.row_in(monitor.last)
            assert (row["name"], row["mem.limit"], row["net.tx"]) == ("phoenix", None, 0)
            assert row["cpu.time"] == second.cpu_time()
        assert second.id not in by_key(monitor.next()["container"], "id")


def test_a_recording_follows_a_cgroup_that_is_only_in_memorys_hierarchy(guest):
    """On v1 it has no CPU time by which to tell that it did something."""
    top = "/sys/fs/cgroup" if guest.cgroups == "v2" else "/sys/fs/cgroup/memory"
    guest.run(f"mkdir {top}/alone; cd {top}; [ ! -e cgroup.controllers ] || "
              "echo +memory >cgroup.subtree_control")
    with guest.recording("/tmp/alone.dtr", "-T", "cgroup", "-f", "mem.used", "-F",
                         "name == alone") as next_report:
        next_report()
        assert next_report()["cgroup"][0]["mem.used"] == 0
        guest.run(f"echo $$ >{top}/alone/cgroup.procs; dd if=/dev/zero of=/tmp/alone bs=1M count=8")
        assert next_report()["cgroup"][0]["mem.used"] >= 8 * MIB
    guest.run(f"rm /tmp/alone; rmdir {top}/alone")


def test_a_container_is_profiled_without_its_neighbours(guest):
    def sampled():
        """On an emulated machine, a profile may end before the symbols have been read."""
        found = stacks(json.loads(
            guest.run_drilltop("profile", "hot", "-n", 2, "--format", "json").stdout))
        return share(found, *PATH, "seventy") and found

    with Container(guest, "hot", "exec split 60000") as hot, guest.start(SPIN):
        guest.wait_until(lambda: guest.read(f"/proc/{hot.pid}/comm") == b"split\n", "its exec")
        assert {frames[0] for frames in guest.wait_until(sampled, "samples")} == {"split"}


def test_what_debian_asks_of_a_user_who_profiles(guest):
    assert int(guest.read("/proc/sys/kernel/perf_event_paranoid")) == 3
    said = guest.run_drilltop("profile", 1, uid=NOBODY, status=1).stderr
    assert b"CAP_SYS_ADMIN" in said and b"kernel.perf_event_paranoid=2" in said
