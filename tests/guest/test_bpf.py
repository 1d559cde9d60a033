"""What is collected in the kernel, on Debian's kernels, whose types and tracepoints differ."""

import contextlib
from types import SimpleNamespace

import pytest

import chatter
import iterator
import tracing
from exits import cpu_time, gather, total
from guest import KERNELS
from guest_bpf import boot, libbpf
from guest_image import compiled
from program import by_key


@pytest.fixture(name="guest", scope="module", params=KERNELS)
def guest_fixture(request):
    with boot(request.param) as guest:
        yield guest


def test_the_guest_has_what_bpf_needs(guest):
    assert guest.run("head -c 2 /sys/kernel/btf/vmlinux | od -An -tx1").split() == ["9f", "eb"]
    assert guest.read(libbpf()).startswith(b"\x7fELF")


def test_the_iterator_agrees_with_proc(guest):
    with guest.start("variety /dev/vda") as variety:
        guest.wait_until(variety.output, "the processes")
        iterated, files = iterator.compare(guest.reports)
        guest.run("kill -9 " + " ".join(str(row["pid"])
                                        for row in iterator.variety_in(files).values()))
    # Kernel threads have long names and real-time priorities.
    resting = [pid for pid, row in files.items() if row["kthread"] and pid in iterated
               and row["cpu.time"] == iterated[pid]["cpu.time"] and row["state"] in "SI"]
    for pid in resting:
        iterator.assert_same(iterated[pid], files[pid])
    assert [pid for pid in resting if len(files[pid]["comm"]) > 15]


def test_the_iterator_has_the_numbers_of_a_pid_namespace(guest):
    said = guest.run("$(which unshare) --pid --fork --mount-proc sh -c 'sleep 100 & "
                     "drilltop get tasks.method tasks task.2.ppid; :'")
    assert said.split()[1::2] == ["bpf", "3", "1"]


class TestTrace(tracing.Cases):
    @pytest.fixture(name="place", scope="class")
    def place_fixture(self, guest):
        return SimpleNamespace(run=guest.run, start=guest.start, monitor=guest.monitor, disk="vda")


def test_a_path_of_nvme_multipath_has_its_latency(guest):
    path = "nvme0c0n1"
    guest.run(f"test -d /sys/class/block/{path} && ! test -e /sys/class/block/{path}/dev")
    with guest.monitor("--trace=disk", "-T", "disk", "-f", "latency") as monitor:
        tracing.settle(monitor, "disk", name=path)
        guest.run("dd if=/dev/nvme0n1 of=/dev/null iflag=direct bs=4096 count=20")
        assert tracing.gained(monitor.catch_up(), "disk", "latency", name=path)["count"] == 20


def test_500_runs_of_true_are_counted(guest):
    guest.write("/tmp/true", compiled("true.c", "-static", "-s").read_bytes(), 0o755)
    with guest.monitor("-T", "exited", "-T", "system", "-f", "exits.lost", delay=1) as monitor:
        parent = int(guest.run("/tmp/true 500"))
        rows = gather(monitor, lambda row: row["ppid"] == parent, 500)
        assert monitor.next()["system"] == [{"exits.lost": 0}]
    assert total(rows, "count") == 500
    assert {row["exited"] for row in rows} == {f"{parent}/true"}
    assert cpu_time(rows) > 500 * 100_000


def test_traffic_is_counted_to_the_byte(guest):
    guest.run("ip link set lo up")
    with guest.start("chatter") as job:
        pid = int(guest.wait_until(job.output, "its processes"))
        with guest.monitor(*chatter.FIELDS) as monitor:
            guest.run(f"kill -USR1 {pid}")
            guest.wait_until(lambda: b"done" in job.output(), "the traffic")
            report = monitor.next()
        # This guest lacks the module tcp_diag, and /proc/net/tcp counts no bytes.
        [blind] = guest.reports("--no-bpf", "-n", 1, "-d", 0.1, *chatter.FIELDS)
    assert set(chatter.totals(blind).values()) == {(None, None)}
    assert report["system"][0]["traffic.method"] == "bpf"
    assert chatter.totals(report) == chatter.expected(chatter.TCP_WAYS + chatter.OTHER_WAYS)


def test_the_iterator_sees_an_idle_process_lose_its_memory(guest):
    guest.run("mkswap /dev/vda; swapon /dev/vda; mkdir /sys/fs/cgroup/idle; "
              "echo +memory >/sys/fs/cgroup/cgroup.subtree_control")
    with guest.start("echo $$ >/sys/fs/cgroup/idle/cgroup.procs; "
                     "dd if=/dev/zero bs=16M count=1 | sleep 1000"):
        guest.wait_until(lambda: guest.run("cat /proc/$(pidof dd)/wchan || :").endswith(
            "pipe_write"), "dd to block")
        with guest.monitor("-f", "rss,cpu.time", "-F", "comm == dd") as monitor:
            monitor.next()
            before, = monitor.next()["task"]
            # The write fails if some of the pages are still on their way to the disk.
            pages = int(guest.run("echo 12M >/sys/fs/cgroup/idle/memory.reclaim || :; "
                                  "cat /proc/$(pidof dd)/statm").split()[1])
            after, = monitor.next()["task"]
    guest.run("swapoff /dev/vda")
    assert after["cpu.time"] == before["cpu.time"]
    assert after["rss"] == pytest.approx(pages * 4096, abs=1 << 20)
    assert after["rss"] < before["rss"] - (4 << 20)


def tasks(report):
    return by_key(report["task"], "pid")


def stalls(report):
    return [(row["what"], row["pid"]) for row in report["stall"]]


@pytest.mark.parametrize("flags", [[], ["--no-bpf"]], ids=["bpf", "clocks"])
def test_samples_go_on_while_an_exec_waits_for_its_parents_memory_lock(guest, flags):
    folder = guest.run("mktemp -d").strip()
    guest.run(f"mkfifo {folder}/orders; mkdir {folder}/late")
    shown = [*flags, "-f", "comm,threads,io.read", "-T", "stall", "-T", "system", "-f",
             "tasks,threads,tasks.blocked"]
    with (guest.start(f"lock_holder {folder}/late 60 $(which sleep) 100 <>{folder}/orders") as job,
          guest.monitor(*shown) as monitor):
        guest.wait_until(lambda: len(job.output().split()) == 2, "the holder")
        parent, child = map(int, job.output().split())
        guest.wait_until(lambda: tasks(monitor.next())[child]["threads"] == 2, "its thread")
        # To the monitor, a process of several threads calls exec within one interval.
        guest.run(f"kill -STOP {monitor.pid}; kill -USR2 {child}")
        guest.wait_until(lambda: guest.run(f"ls /proc/{child}/task").split() == [str(child)],
                         "its thread to end")
        guest.run(f"printf . >{folder}/orders")
        guest.wait_until(lambda: ") D " in guest.run(f"cat /proc/{parent}/stat"), "the hold")
        guest.run(f"kill -USR1 {child}")
        guest.wait_until(lambda: "\tD " in guest.run(f"cat /proc/{child}/status"), "its exec")
        guest.run(f"kill -CONT {monitor.pid}")
        guest.wait_until(lambda: ("state", child) in stalls(monitor.next()), "the stall")
        [fuller] = guest.reports("-n", 1, "-d", 0.1, *shown, "-T", "thread", "-T", "ring")
        for report in (monitor.next(), fuller):
            assert ("state", child) in stalls(report)
            assert tasks(report)[child] == {"pid": child, "comm": None, "threads": None,
                                            "io.read": None}
            assert tasks(report)[parent]["comm"] == "lock_holder"
            [counts] = report["system"]
            assert counts["tasks.blocked"] >= 2 and counts["threads"] > counts["tasks"]
        # Without the table of tasks, the search for rings reads each stat itself.
        [rings] = guest.reports("-n", 1, "-d", 0.1, *flags, "-T", "ring", "-T", "stall")
        assert ("state", child) in stalls(rings)
        guest.run(f"printf . >{folder}/orders")
        guest.wait_until(lambda: tasks(monitor.next())[child]["comm"] == "sleep", "the exec")


# Nothing can fork once the move has begun, so it uses only what the shell has built in.
MOVE_TO_A_CPUSET = """
    nap() { read -t 0.2 nothing <>silence || true; }
    waits() { read -r pid name state rest </proc/$1/stat; [ $state = D ]; }
    count() { lines=0; while read -r line; do lines=$((lines + 1)); done </proc/$monitor/fd/1; }
    kill -STOP $monitor
    for holder in $holders; do
        printf . >orders$holder
        until waits $holder; do nap; done
    done
    echo $holder >/sys/fs/cgroup/narrow/cgroup.procs &
    until waits $!; do nap; done
    nap; nap; count; before=$lines
    kill -CONT $monitor
    while [ $lines -lt $((before + 5)) ] && waits $!; do nap; count; done
    if waits $!; then echo went on; fi
    for holder in $holders; do printf . >orders$holder; done
    wait
"""


def test_samples_go_on_while_the_kernel_starts_no_thread(guest):
    """The command lines that hang need more helpers than there are."""
    folder = guest.run("mktemp -d").strip()
    guest.run(f"mkfifo {folder}/silence; cd /sys/fs/cgroup; echo +cpuset >cgroup.subtree_control; "
              "mkdir narrow; echo 0 >narrow/cpuset.cpus")
    with contextlib.ExitStack() as stack:
        holders = [stack.enter_context(guest.start(
            f"cd {folder}; mkfifo orders$$; mkdir late$$; "
            f"exec lock_holder {folder}/late$$ 30 <>orders$$")) for _ in range(3)]
        pids = [int(guest.wait_until(holder.output, "a holder")) for holder in holders]
        monitor = stack.enter_context(guest.monitor("-f", "cmdline", "-F", "comm == lock_holder"))
        assert guest.run(f"cd {folder}; monitor={monitor.pid}; "
                         f"holders='{' '.join(map(str, pids))}'; {MOVE_TO_A_CPUSET}") == "went on\n"
        guest.wait_until(lambda: all(row["cmdline"] for row in monitor.next()["task"]),
                         "the command lines")
