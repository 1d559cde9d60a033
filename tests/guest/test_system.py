"""Both kernels: the guest itself, CPU hotplug, clock steps, a CPU without ticks, and waits."""

from datetime import datetime

import pytest

from guest import KERNELS, Guest, compiled
from program import by_key
from sandbox import NOBODY

EVERY_BYTE = bytes(range(256)) * 4096
CPU1 = "/sys/devices/system/cpu/cpu1/online"


@pytest.fixture(scope="module", params=KERNELS)
def guest(request):
    with Guest(request.param, cpus=3, disk=16, modules=["dm-mod"],
               programs=["ip", compiled("waiters.c", "-pthread")],
               files={"/etc/greeting": b"hello"}, append="nohz_full=2") as guest:
        yield guest


def test_it_has_what_was_asked_for(guest):
    assert guest.run("uname -r").startswith(guest.kernel + ".")
    assert guest.run("blockdev --getsize64 /dev/vda") == f"{16 << 20}\n"
    assert b"dm_mod " in guest.read("/proc/modules")
    assert "iproute2" in guest.run("ip -V")
    assert guest.read("/etc/greeting") == b"hello"
    assert guest.run("ls /sys/class/net") == "lo\n"
    assert guest.run("id -u; id -G", uid=NOBODY).split() == [str(NOBODY)] * 2


def test_commands_come_back_whole(guest):
    done = guest.execute("cat; printf '\\377\\0' >&2; exit 7", 7, input=EVERY_BYTE)
    assert (done.stdout, done.stderr) == (EVERY_BYTE, b"\xff\0")
    with pytest.raises(AssertionError, match="gave status 1"):
        guest.run("false; true")
    with pytest.raises(AssertionError, match="took over 1 s"):
        guest.run("sleep 1000", timeout=1)
    assert guest.run("echo still here") == "still here\n"


def test_files_go_in_and_out(guest, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a b").write_bytes(EVERY_BYTE)
    guest.copy_in(tmp_path / "in", "/tmp/new")
    guest.write("/tmp/new/in/text", "é")
    (tmp_path / "out").mkdir()
    copy = guest.copy_out("/tmp/new/in", tmp_path / "out")
    assert {path.name: path.read_bytes() for path in copy.iterdir()} == {
        "a b": EVERY_BYTE, "text": "é".encode()}
    with pytest.raises(FileNotFoundError):
        guest.read("/absent")


def test_drilltop_sees_the_machine(guest):
    with guest.start("sleep 1000", uid=NOBODY) as job:
        guest.wait_until(lambda: guest.read(f"/proc/{job.pid}/comm") == b"sleep\n", "sleep")
        [report] = guest.reports("-n", 1, "-d", 0.1, "-f", "user,cmdline", "-T", "cpu",
                                 "-T", "disk", "-T", "system", "-f", "mem.total")
    assert job.status() == 128 + 9
    task = by_key(report["task"], "pid")[job.pid]
    assert (task["user"], task["cmdline"]) == ("nobody", "sleep 1000")
    assert len(report["cpu"]) == 3
    assert "vda" in by_key(report["disk"], "name")
    assert report["system"][0]["mem.total"] == int(guest.read("/proc/meminfo").split()[1]) << 10


def test_a_cpu_goes_offline_and_comes_back(guest):
    fields = "busy.pct,time.idle,time.idle:delta,time.user:delta,time.kernel:delta"
    with guest.start("taskset 4 sh -c 'while :; do :; done'"), \
            guest.monitor("-T", "cpu", "-f", fields + ",irqs:delta", "-T", "system", "-f", fields,
                          "-T", "irq", "-f", "count:delta", delay=0.3) as monitor:
        seen = monitor.catch_up()
        guest.write(CPU1, "0")
        try:
            seen += monitor.catch_up()
            assert set(by_key(monitor.last["cpu"], "cpu")) == {0, 2}
            # The busy CPU is now on the second line of /proc/stat, but keeps its number.
            cpus = by_key(monitor.next()["cpu"], "cpu")
            assert cpus[2]["time.idle:delta"] == 0 and cpus[2]["busy.pct"] == 100
        finally:
            guest.write(CPU1, "1")
        returning = monitor.catch_up() + monitor.catch_up()

    rows = [row for report in returning for row in report["cpu"] if row["cpu"] == 1]
    assert rows[0]["time.idle"] > 0 and rows[0]["time.idle:delta"] is None
    assert 0 <= rows[-1]["busy.pct"] <= 100
    for report in seen + returning:
        [system] = report["system"]
        for field in ("time.idle:delta", "time.user:delta", "time.kernel:delta"):
            # The kernel reads and rounds each line by itself. A tick is 10 ms.
            total = sum(row[field] or 0 for row in report["cpu"])
            assert system[field] == pytest.approx(total, abs=1e8), field
        # After the guest was held up, two samples can come within one tick.
        if system["time.idle:delta"] + system["time.user:delta"] + system["time.kernel:delta"]:
            assert 0 < system["busy.pct"] <= 100
        # An interrupt's line loses the offline CPU's column, whose return must not be a jump.
        timer = by_key(report["irq"], "irq")["LOC"]["count:delta"]
        assert timer is None or timer <= sum(row["irqs:delta"] or 0 for row in report["cpu"])


@pytest.mark.parametrize("flags", [[], ["--no-bpf"]], ids=["bpf", "clocks"])
def test_a_sleeper_that_spins_on_a_tickless_cpu_gains_time_in_every_sample(guest, flags):
    assert guest.read("/sys/devices/system/cpu/nohz_full") == b"2\n"
    guest.run("rm -f /tmp/wake; mkfifo /tmp/wake")
    with guest.start("taskset 4 sh -c 'read word </tmp/wake; while :; do :; done'") as job, \
            guest.monitor("-f", "cpu.time:delta", "-T", "cpu", "-f", "time.user:delta",
                          *flags) as monitor:
        guest.write("/tmp/wake", "\n")
        seen = [report for _ in range(3) for report in monitor.catch_up()]
    gains = [by_key(report["task"], "pid")[job.pid]["cpu.time:delta"] for report in seen
             if by_key(report["cpu"], "cpu")[2]["time.user:delta"] > 10**8]
    assert len(gains) > 1 and 0 not in gains


def test_the_wall_clock_is_set_back(guest):
    def seconds(report):
        return datetime.fromisoformat(report["time"].replace("Z", "+00:00")).timestamp()

    with guest.monitor("-T", "system", "-f", "uptime,conswitches:delta,conswitches:rate",
                       "-T", "task", "-f", "start", "-p", 1) as monitor:
        seen = [monitor.last]
        guest.run("date -s @$(($(date +%s) - 3600))")
        seen += monitor.catch_up() + monitor.catch_up()

    assert seconds(seen[-1]) < seconds(seen[0]) - 3000
    assert len({report["task"][0]["start"] for report in seen}) == 1
    for report in seen:
        [system] = report["system"]
        assert 0 < report["interval"] < 60 and system["conswitches:delta"] > 0
        assert system["conswitches:delta"] / 60 < system["conswitches:rate"]
    elapsed = (seen[-1]["system"][0]["uptime"] - seen[0]["system"][0]["uptime"]) / 1e9
    assert sum(report["interval"] for report in seen[1:]) == pytest.approx(elapsed, abs=1)


def test_the_switches_of_each_cpu_add_up_to_the_hosts(guest):
    switch = "/proc/sys/kernel/sched_schedstats"
    assert b"does not provide" in guest.execute("drilltop get cpu.0.conswitches", 1).stderr
    lines = guest.run(f"""echo 1 >{switch}
        (for i in $(seq 100); do usleep 20000; done) &
        usleep 300000
        drilltop get -d 2 conswitches:delta 'cpu.*.conswitches:delta'
        wait; echo 0 >{switch}""").splitlines()
    host, *cpus = (int(line.split()[1]) for line in lines)
    assert host > 50 and 0.8 < sum(cpus) / host < 1.5
    guest.execute("drilltop get cpu.0.conswitches", 1)


def test_waits_are_known_by_this_kernels_functions(guest):
    """Only its wchan gets a thread into `waiting`."""
    expected = {"posix-waiter": "lock", "posix-holder": "timer", "hasty-parent": "child",
                "chatty-child": "pipe-full", "read-cycle": "pipe-empty",
                "read-cycle-2": "pipe-empty", "mutex-cycle": "mutex", "flock-holder": "timer",
                "flock-waiter": "lock", "flock-second": "lock"}

    def kinds():
        [report] = guest.reports("-n", 1, "-d", 0.1, "-T", "waiting", "-f", "comm,kind")
        return {row["comm"]: row["kind"] for row in report["waiting"]}

    with guest.start("cd /tmp; waiters flock-holder posix-holder hasty-parent read-cycle "
                     "mutex-cycle event-reader"):
        guest.wait_until(lambda: kinds() == expected, f"the waits {expected}")
