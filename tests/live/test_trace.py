"""--trace on this kernel, from inside a PID namespace."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from cgroups import cgroups_fixture  # noqa: F401
from program import DRILLTOP, reports, run
from sandbox import NOBODY, Sandbox, child_of, sandbox_fixture, wait_until  # noqa: F401
from sandbox_tracing import Place, is_loaded, program_ids
from streams import DEMAND, SETUP, TAKE, record, records_of, stream, string, uint
from tracing import MS, SLEEP, Cases, Scene, gained, hide_disk_tracepoint, row, settle, until
from uring_users import new_ring, spawn_user

TRACED = {"system": f"trace,trace.lost,runq.latency,{SLEEP}", "task": f"runq.latency,{SLEEP}",
          "thread": SLEEP, "disk": "latency", "ring": "latency,punts,enobufs,enters"}
EVERYTHING = [word for table, fields in TRACED.items() for word in ("-T", table, "-f", fields)]


@contextlib.contextmanager
def loop_device(directory):
    """It is held open and detached at once, so it goes when the test run does."""
    (directory / "disk").write_bytes(bytes(16 << 20))
    path = subprocess.check_output(["losetup", "--find", "--show", directory / "disk"], text=True)
    with open(path.strip(), "rb"):
        subprocess.run(["losetup", "--detach", path.strip()], check=True)
        yield Path(path.strip()).name


@pytest.fixture(name="place", scope="class")
def place_fixture():
    with Sandbox() as sandbox, loop_device(sandbox.dir) as disk:
        yield Place(sandbox, disk)


def switches_of_the_hosts_init():
    """Some kernels run no BPF program while it is on a CPU: see docs/tracing.md."""
    total = 0
    for status in Path("/proc/1/task").glob("*/status"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            total += sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", status.read_text())))
    return total


class TestKnownWork(Cases):
    """And those that do not depend on the kernel's release."""

    def test_a_new_ring_inherits_nothing(self, place, monitor):
        with Scene(place, "again", 9) as scene:
            for _ in range(2):
                scene.work()
                inode = int(place.run(f"stat -Lc %i /proc/{scene.pid}/fd/7"))
                assert settle(monitor, "ring", inode=inode)["enters"] == 9
                assert row(monitor.last, "opcode", ring=inode)["completions"] == 9

    def test_a_stopped_sleep_goes_on_as_what_it_was(self, place, monitor):
        with Scene(place, "sleepers", 2) as scene:
            settle(monitor, "thread", pid=scene.pid, comm="timer")
            for name, kind in ("STOP", "other"), ("CONT", "voluntary"):
                place.run(f"kill -{name} {scene.pid}")
                until(lambda: row(monitor.next(), "thread", pid=scene.pid,
                                  comm="timer")[f"sleep.{kind}.pct"] > 99.9, kind)

    def test_threads_that_end_leave_their_sleep_to_the_process(self, place, monitor):
        with Scene(place, "naps", 25) as scene:
            settle(monitor, "task", pid=scene.pid)
            before = monitor.last["system"][0]["time.sleep.voluntary"]
            took = scene.work()
            monitor.next()
            report = monitor.next()
        slept = row(report, "task", pid=scene.pid)["time.sleep.voluntary"]
        # One that is preempted on its way to sleep spends some of its 20 ms in the run queue.
        assert 25 * 20 * MS * 0.8 <= slept <= took
        assert report["system"][0]["time.sleep.voluntary"] - before >= slept

    def test_a_thread_that_takes_the_main_ones_id_starts_afresh(self, place, monitor):
        def main_thread():
            return row(monitor.next(), "thread", tid=scene.pid) or {}

        with Scene(place, "usurp", 1) as scene:
            until(lambda: (main_thread().get("time.sleep.other") or 0) > 2000 * MS, "a long sleep")
            scene.work()
            shares = [main_thread().get("sleep.other.pct") for _ in range(4)]
        assert shares[-1] == pytest.approx(100, abs=1)

    def test_the_cpus_switches_add_up_to_the_machines(self, place, monitor):
        def totals(report):
            return (report["system"][0]["conswitches"],
                    sum(cpu["conswitches"] for cpu in report["cpu"]))

        # /proc/stat is read before the probe's counts, so the samples around them bound those.
        unseen = switches_of_the_hosts_init()
        first, second = totals(monitor.next()), totals(monitor.next())
        with Scene(place, "naps", 10) as scene:
            scene.work()
        third, fourth = totals(monitor.next()), totals(monitor.next())
        unseen = max(switches_of_the_hosts_init() - unseen, 0)
        least = max(third[0] - second[0] - unseen, 20)
        assert least <= third[1] - first[1] <= fourth[0] - first[0]


def traced_values(report):
    return {(table, field): each[field] for table, fields in TRACED.items()
            for each in report[table] for field in fields.split(",")}


def test_untraced_fields_are_missing(sandbox):
    with Scene(Place(sandbox), "timeouts"):
        [report] = sandbox.reports("-n", 1, "-d", 0.05, *EVERYTHING, "-T", "opcode")
    assert all(report[table] for table in TRACED) and report["opcode"] == []
    assert set(traced_values(report).values()) == {None}


@pytest.mark.parametrize("probes, attached, fields", [
    ("runq", "runq", "runq.latency"), ("sleep", "sleep", SLEEP), ("enters", "enters", "enters"),
    ("io_uring,conswitches", "conswitches,ring", "latency,punts,enobufs"),
    ("-sleep,-runq,-disk", "conswitches,ring", "latency,punts,enobufs"),
    (None, "runq,sleep,conswitches,disk,ring", f"runq.latency,{SLEEP},latency,punts,enobufs")])
def test_a_list_chooses(sandbox, probes, attached, fields):
    with Scene(Place(sandbox), "timeouts"):
        [report] = sandbox.reports("-n", 1, "-d", 0.05, *EVERYTHING,
                                   f"--trace={probes}" if probes else "--trace")
    assert report["system"][0]["trace"] == attached
    assert {field for (_, field), value in traced_values(report).items() if value is not None} == {
        "trace", "trace.lost", *fields.split(",")}


def test_only_the_bare_flag_goes_on_without_a_probe(sandbox):
    hide_disk_tracepoint(sandbox)
    args = ("--format", "json", "-n", 1, "-d", 0.05, "-T", "system", "-f", "trace", "-T", "disk",
            "-f", "latency")
    done = sandbox.run_drilltop(*args, "--trace")
    report = json.loads(done.stdout)
    assert report["system"] == [{"trace": "runq,sleep,conswitches,ring"}]
    assert [disk["latency"] for disk in report["disk"]] == [None] * len(report["disk"])
    assert b"disk: the kernel refused" in done.stderr
    done = sandbox.run_drilltop(*args, "--trace=runq,disk", status=1)
    assert done.stdout == b"" and b"disk: the kernel refused" in done.stderr


def test_reports_gain_columns_only_with_the_flag(sandbox):
    plain, with_trace = (set(sandbox.reports("-n", 1, "-d", 0.05, *flag)[0]["task"][0])
                         for flag in ([], ["--trace=runq"]))
    assert with_trace - plain == {"runq.latency"}


def test_a_device_without_requests_has_no_latency(sandbox):
    [report] = sandbox.reports("-n", 1, "-d", 0.05, "--trace=disk", "-T", "disk", "-f", "latency")
    assert report["disk"]
    for disk in report["disk"]:
        device = Path("/sys/class/block", disk["name"])
        queued = (device / ("../mq" if (device / "partition").exists() else "mq")).exists()
        assert (disk["latency"] is not None) == queued


def test_a_thread_that_falls_asleep_while_the_probes_attach(sandbox):
    """Each thread wakes once, at its own moment, while drilltop starts."""
    with Scene(Place(sandbox), "stagger", 400) as scene:
        Place(sandbox).run(f"kill -USR1 {scene.pid}")
        with Place(sandbox).monitor("--trace=sleep", "-f", SLEEP, "-p", scene.pid) as monitor:
            wait_until(lambda: monitor.next()["task"][0]["sleep.voluntary.pct"] == 0, "their naps")
            assert monitor.next()["task"][0]["sleep.futex.pct"] == pytest.approx(40000, abs=50)


def test_a_cgroup_has_the_waits_of_those_below_it(cgroups):
    for name in ("above", "above/below", "idle"):
        cgroups.create(name)
    cgroups.create("unified", ["unified"])
    place = Place(cgroups.sandbox)
    with Scene(place, "rivals", 50) as scene, place.monitor(
            "--trace=runq", "-T", "task", "-f", "runq.latency", "-T", "cgroup", "-f",
            "runq.latency", "-F", f"path ~ {cgroups.parent}") as monitor:
        cgroups.move(scene, "above/below", ["cpuacct"])
        cgroups.move(scene, "unified", ["unified"])
        monitor.next()
        scene.work()
        seen = [*monitor.catch_up(), monitor.next()]
    own = gained(seen, "task", "runq.latency", pid=scene.pid)
    assert own["sum"] > 50 * MS
    for name in ("above/below", "above", "", "unified"):
        assert gained(seen, "cgroup", "runq.latency", path=cgroups.path(name)) == own
    assert gained(seen, "cgroup", "runq.latency", path=cgroups.path("idle"))["count"] == 0


def with_capabilities(*names):
    listed = ",".join(f"+{name}" for name in names)
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
            f"--inh-caps={listed}", f"--ambient-caps={listed}", "env", "HOME=/nonexistent"]


def test_two_capabilities_are_enough(sandbox):
    with Scene(Place(sandbox), "sleepers", 1) as scene:
        report = sandbox.reports("-n", 2, "-d", 0.1, "--trace=default,enters", *EVERYTHING,
                                 wrapper=with_capabilities("bpf", "perfmon"))[-1]
    assert report["system"][0]["trace"] == "runq,sleep,conswitches,disk,ring,enters"
    assert row(report, "task", pid=scene.pid)["sleep.futex.pct"] == pytest.approx(100, abs=0.1)


def test_get_has_every_traced_name(sandbox):
    user = spawn_user(sandbox)
    ring = f"ring.{new_ring(user)}"
    task, disk = f"task.{user.pid}", min(os.listdir("/sys/block"))
    histograms = ["runq.latency", f"{task}.runq.latency", f"disk.{disk}.latency",
                  f"{ring}.latency"]
    counters = ["cpu.0.conswitches", *(f"{ring}.{name}" for name in ("enters", "punts", "enobufs")),
                *(f"{owner}time.sleep.{kind}" for kind in ("futex", "voluntary", "ipc", "other")
                  for owner in ("", f"{task}.", f"{task}.thread.{user.pid}."))]
    values = json.loads(sandbox.run_drilltop("get", "--trace=default,enters", "--format", "json",
                                             "-d", 0.2, *histograms, *counters).stdout)
    assert [name for name in histograms if "buckets" not in (values[name] or {})] == []
    assert [name for name in counters if not isinstance(values[name], int)] == []
    # It waits on a socket for its next order.
    assert values[f"{task}.time.sleep.ipc"] > 100 * MS and values[f"{task}.time.sleep.futex"] == 0
    # The sandbox has no cgroups mounted.
    root = "cgroup.[/].runq.latency"
    done = run("get", "--trace=runq", "--format", "json", "-d", 0.2, root)
    assert json.loads(done.stdout)[root]["count"] > 0


def test_sleep_is_right_in_a_time_namespace(sandbox):
    with Scene(Place(sandbox), "sleepers", 1) as scene:
        [report] = sandbox.reports("-n", 1, "-d", 0.1, "--trace=sleep", "-f", SLEEP,
                                   wrapper=["unshare", "--time", "--fork", "--monotonic=86400"])
    assert 90 * MS < row(report, "task", pid=scene.pid)["time.sleep.futex"] < 60_000 * MS


@pytest.mark.parametrize("how", [{"uid": NOBODY}, {"wrapper": with_capabilities("bpf")}])
def test_without_privilege_it_says_so(sandbox, how):
    reason = "BPF needs root, or CAP_BPF and CAP_PERFMON"
    for command in (["-b"], ["record", sandbox.dir / "file"], ["get", "runq.latency"]):
        done = sandbox.run_drilltop(*command, "--trace", status=1, **how)
        assert (done.stdout, done.stderr.decode()) == (b"", f"drilltop: --trace: {reason}\n")
    assert not (sandbox.dir / "file").exists()
    assert re.search(f"^trace +off +{reason}$", sandbox.run_drilltop("list", **how).stdout.decode(),
                     re.MULTILINE)


def test_list_says_how_to_turn_it_on(sandbox):
    for flags, said in (([], "off +until --trace"), (["--trace"], "on "),
                        (["--no-bpf"], "off .*no-bpf")):
        assert re.search(f"^trace +{said}", sandbox.run_drilltop("list", *flags).stdout.decode(),
                         re.MULTILINE)


@pytest.mark.parametrize("args, status, said", [
    (["--trace=runqq"], 2, "--trace: unknown probe 'runqq'; did you mean 'runq'?"),
    (["--trace=everything"], 2, "there are runq,sleep,conswitches,disk,ring,enters and default"),
    (["--trace="], 2, "the list of probes is empty"),
    (["--trace=disk,-disk"], 2, "the list of probes is empty"),
    (["--trace", "disk"], 2, "as in --trace=disk"),
    (["--trace", "--no-bpf"], 2, "--trace does not go with --no-bpf"),
    (["--trace", "--sysroot", "/"], 2, "--trace does not go with --sysroot"),
    (["--trace", "-r", "file"], 2, "--trace is for sampling"),
    (["--trace", "--readers", "procfs"], 1, "reader 'trace' is left out by --readers")])
def test_wrong_usage(args, status, said):
    assert said in run(*args, status=status).stderr.decode()


def test_a_full_map_is_counted_and_then_made_larger(sandbox):
    place = Place(sandbox)
    with Scene(place, "crowd", 600) as scene, place.monitor(
            "--trace=sleep", "-T", "system", "-f", "trace.lost,sleep.futex.pct", "-T", "thread",
            "-f", SLEEP, wrapper=["env", "DRILLTOP_TRACE_ROOM=500"]) as monitor:
        scene.work()
        monitor.next()
        report = monitor.next()
    assert report["system"][0]["trace.lost"] > 0
    assert report["system"][0]["sleep.futex.pct"] is not None
    assert sum(each["time.sleep.futex"] is not None for each in report["thread"]) > 600


def test_a_process_whose_threads_had_no_room_at_first_has_all_their_sleep(sandbox):
    place = Place(sandbox)
    with Scene(place, "sleepers", 100) as scene:
        report = sandbox.reports("-n", 2, "-d", 0.05, "--trace=runq,sleep", "-f", TRACED["task"],
                                 "-T", "system", "-f", "trace.lost",
                                 wrapper=["env", "DRILLTOP_TRACE_ROOM=64"])[-1]
    assert report["system"][0]["trace.lost"] > 0
    task = row(report, "task", pid=scene.pid)
    assert sum(task[name] for name in task if name.startswith("sleep.")) > 9000


def test_a_process_with_a_thread_that_has_no_room_yet_has_no_figures(sandbox):
    """With no count of threads to go by, the room grows fourfold in each sample: to 256 here."""
    (sandbox.dir / "loadavg").write_text("0.00 0.00 0.00 1/1 1\n")
    sandbox.run("mount", "--bind", sandbox.dir / "loadavg", "/proc/loadavg")
    with Scene(Place(sandbox), "sleepers", 300) as scene:
        [report] = sandbox.reports("-n", 1, "-d", 0.05, "--trace=runq,sleep", "-f",
                                   "pid,time.sleep.futex", "-T", "system", "-f", "trace.lost",
                                   wrapper=["env", "DRILLTOP_TRACE_ROOM=16"])
    assert report["system"][0]["trace.lost"] > 0
    assert row(report, "task", pid=scene.pid)["time.sleep.futex"] is None


# Every thread of the host that runs takes room, and another test may start a crowd meanwhile.
ROOM = 5000


def test_ended_threads_and_processes_give_their_room_back(sandbox):
    worker = sandbox.spawn()
    with Place(sandbox).monitor("--trace=runq,sleep", "-T", "system", "-f", "trace.lost",
                                wrapper=["env", f"DRILLTOP_TRACE_ROOM={ROOM}"]) as monitor:
        worker.do("storm", ROOM + 500)
        assert monitor.next()["system"][0]["trace.lost"] == 0


@pytest.mark.parametrize("probe", ["runq", "sleep"])
def test_a_thread_that_takes_the_main_ones_id_gives_its_room_back(sandbox, probe):
    place = Place(sandbox)
    with Scene(place, "usurp", ROOM + 500) as scene, place.monitor(
            f"--trace={probe}", "-T", "system", "-f", "trace.lost",
            wrapper=["env", f"DRILLTOP_TRACE_ROOM={ROOM}"]) as monitor:
        scene.work()
        assert monitor.next()["system"][0]["trace.lost"] == 0


def test_disks_that_have_gone_give_their_room_back(sandbox):
    """There is room for eight, and diskstats lists one at a time."""
    listing = sandbox.dir / "diskstats"
    listing.touch()
    sandbox.run("mount", "--bind", listing, "/proc/diskstats")
    monitor = sandbox.monitor("--trace=disk", "-T", "disk", "-f", "latency", "-T", "system",
                              "-f", "trace.lost", wrapper=["env", "DRILLTOP_TRACE_ROOM=32"])

    def is_timed(disk):
        sandbox.run("dd", f"if=/dev/{disk}", "of=/dev/null", "iflag=direct", "count=1")
        return gained(monitor.catch_up(), "disk", "latency", name=disk)["count"]

    with contextlib.ExitStack() as stack:
        for disk in [stack.enter_context(loop_device(sandbox.dir)) for _ in range(9)]:
            listing.write_text(re.search(f".* {disk} .*\n", Path("/proc/diskstats").read_text())[0])
            settle(monitor, "disk", name=disk)
            wait_until(lambda: is_timed(disk), f"a read of {disk} to be timed")
    assert monitor.last["system"] == [{"trace.lost": 0}]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_nothing_stays_attached(sandbox, ending):
    with subprocess.Popen(sandbox.command("--format", "json", "-T", "system", "-d", 0.05,
                                          "--trace=default,enters"),
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        pid = child_of(process.pid)
        programs = program_ids(Path(f"/proc/{pid}"))
        assert len(programs) >= 13 and all(map(is_loaded, programs))
        os.kill(pid, ending)
    wait_until(lambda: not any(map(is_loaded, programs)), "the programs to be freed")


def test_the_streams_numbers_for_probes(sandbox):
    masks = {2 | 4: "runq,sleep", 8 | 64: "conswitches,enters", 32 | 1 << 20: "ring"}
    requests = [(SETUP, record(7, uint(16))), (TAKE,)]
    for mask in masks:
        requests += [(DEMAND, record(5, uint(mask))), (TAKE,)]
    with subprocess.Popen(sandbox.command("stream"), stdin=subprocess.PIPE,
                          stdout=(output := tempfile.TemporaryFile())) as process, output:
        process.stdin.write(stream(*requests))
        process.stdin.flush()

        def samples():
            with contextlib.suppress(AssertionError, StopIteration):
                found = records_of(os.pread(output.fileno(), 1 << 22, 0))[1:]
                return len(found) == 4 and found

        answers = wait_until(samples, "the samples")
    for (_, sample), names in zip(answers, ["disk", *masks.values()]):
        assert string(names) in sample


def test_a_recording_replays_and_exports(sandbox):
    file = sandbox.dir / "traced.dtr"
    with Scene(Place(sandbox), "timeouts", 20) as scene:
        with subprocess.Popen(sandbox.command("record", file, "--trace", "-d", 0.05)) as recorder:
            def replay():
                done = subprocess.run([DRILLTOP, "-r", file, "--format", "json", "-T", "ring",
                                       "-T", "opcode"], capture_output=True)
                return [json.loads(line) for line in done.stdout.splitlines()]

            wait_until(lambda: len([each for each in replay() if each["ring"]]) > 1, "the ring")
            scene.work()
            wait_until(lambda: gained(replay(), "opcode", "latency")["count"] == 20, "the timeouts")
            os.kill(child_of(recorder.pid), signal.SIGTERM)
        page = sandbox.run_drilltop("--format", "prometheus", "--trace", "-T", "default", "-T",
                                    "ring").stdout.decode()
    seen = reports("-r", file, *EVERYTHING)
    assert gained(seen, "ring", "latency", inode=seen[-1]["ring"][0]["inode"])["count"] == 20
    assert gained(seen, "task", "runq.latency", pid=scene.pid)["count"] >= 20
    assert row(seen[-1], "task", pid=scene.pid)["time.sleep.ipc"] >= 80 * MS
    for name in ("system_runq_latency_seconds", "ring_latency_seconds", "disk_latency_seconds"):
        assert f"# TYPE drilltop_{name} histogram" in page
    assert re.search(r'^drilltop_system_runq_latency_seconds_bucket\{le="0.005"\} \d+$', page, re.M)
    assert re.search(r"^drilltop_system_time_sleep_futex_seconds_total \d", page, re.MULTILINE)
