"""Incidents staged on this kernel, and named by a drilltop without privilege.

Other work shares the machine, so each test looks only at its own subjects.
"""

import contextlib
import re
import statistics
import subprocess
import time

import pytest

from cgroups import cgroups_fixture  # noqa: F401
from echo_server import Server
from incidents import check_drops, drop_fields, dropping, usual_thresholds_fixture  # noqa: F401
from nic_link import PEER, Link
from sandbox import NOBODY, TIMEOUT, sandbox_fixture, wait_until  # noqa: F401
from screens import on_sandbox, selected
from uring_users import ECHO_LOAD, new_ring, spawn_user

# A loaded machine gives these workloads a fraction of a CPU.
SLOW = "fork-storm=2,uring-punting=1,cpu-spike=3,cpu-spike.machine=0,cpu-spike.longest=60"


def watch(sandbox, *args, uid=NOBODY, delay=0.2, thresholds=SLOW):
    return sandbox.monitor("-T", "finding", "-f", "all", "--threshold", f"hold=0.5,{thresholds}",
                           *args, uid=uid, delay=delay)


def of_kind(report, kind):
    return [row for row in report["finding"] if row["kind"] == kind]


def await_finding(monitor, kind, subject=".", state="ongoing|ended"):
    return wait_until(lambda: [row for row in of_kind(monitor.next(), kind)
                               if re.search(subject, row["subject"])
                               and re.match(state, row["state"])], kind)[0]


@contextlib.contextmanager
def inside(sandbox, *argv, uid=0):
    """Runs a command as a child of the sandbox's PID 1, and gives its PID."""
    worker = sandbox.spawn(uid=uid or None)
    worker.begin("exec", *argv)
    yield worker.pid
    worker.kill()


def paced(flows, rate):
    """The argv that sends that many datagrams a second."""
    return ["/usr/bin/python3", "-Sc", f"""if True:
        import itertools, socket, time
        sender, start = socket.socket(type=socket.SOCK_DGRAM), time.monotonic()
        for n in itertools.count():
            sender.sendto(bytes(500), ("{PEER}", 5000 + n % {flows}))
            if n % 50 == 0:
                time.sleep(max(start + n / {rate} - time.monotonic(), 0))"""]


def test_throttled_on_the_first_screen(cgroups):
    tight, roomy = cgroups.spawn("tight.service"), cgroups.spawn("roomy.service")
    for name, worker, quota in ("tight.service", tight, 2000), ("roomy.service", roomy, 200000):
        cgroups.file(name, "cpu.cfs_quota_us").write_text(str(quota))
        worker.begin("burn", 10**6)
    monitor = watch(cgroups.sandbox)
    row = await_finding(monitor, "cpu-throttled", cgroups.parent)
    assert row["subject"] == f"cgroup.[{cgroups.path('tight.service')}]" and row["value"] >= 25
    assert re.fullmatch(r"tight.service is throttled in \d+% of periods \(limit 0.02 CPU\)",
                        row["summary"])
    assert "roomy" not in str(monitor.last)
    roomy.kill()
    # Another test's cgroup may be throttled too, and worse.
    with on_sandbox(cgroups.sandbox, uid=NOBODY) as term:
        term.see(r"! \S+ is throttled in \d+% of periods")
        term.keys("w")
        term.see("tight.service is throttled")
    tight.kill()
    assert " was throttled" in await_finding(monitor, "cpu-throttled", "tight", "ended")["summary"]


def test_steal_is_found_when_this_machines_hypervisor_takes_any(sandbox):
    """An emulated guest has no clock for steal, so it cannot be staged. Here any counts."""
    def stolen():
        return int((sandbox.proc / "stat").read_text().split()[8])

    before, deadline = stolen(), time.monotonic() + 10
    monitor = sandbox.monitor("-T", "finding", "-f", "all", "-T", "system", "-f", "steal.pct",
                              "--threshold", "all=off,cpu-steal=0.001,hold=0", delay=0.2)
    reports, inner = [monitor.last], stolen()
    # A CPU waits for the hypervisor most when it wakes.
    with inside(sandbox, "/usr/bin/python3", "-Sc", "import time\nwhile 1: time.sleep(0.0005)"):
        while stolen() == inner and time.monotonic() < deadline:
            reports += monitor.catch_up()
        certain = stolen() > inner
        reports += monitor.catch_up()
    shares = [report["system"][0]["steal.pct"] for report in reports]
    assert certain <= any(shares) <= (stolen() > before)
    for share, report in zip(shares, reports):
        assert [row["kind"] for row in report["finding"]] == ["cpu-steal"] * (share > 0)
        if share:
            assert report["finding"][0]["value"] == pytest.approx(share, abs=0.01)
            assert report["finding"][0]["summary"].startswith("the hypervisor takes ")
            break


def test_fork_storm(sandbox):
    monitor = watch(sandbox)
    with inside(sandbox, "/bin/sh", "-c", "while :; do /bin/true; done") as pid:
        row = await_finding(monitor, "fork-storm")
    assert row["subject"] == f"task.{pid}"
    assert re.match(rf"short-lived children of sh \({pid}\) use \d+% CPU.*forks/s", row["summary"])


def test_with_privilege_the_children_are_named_even_if_no_one_reaps_them(sandbox):
    monitor = watch(sandbox, uid=0)
    with inside(sandbox, "/usr/bin/python3", "-Sc", """if True:
            import os, signal, time
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            while True:
                os.posix_spawn("/bin/true", ["true"], {})
                time.sleep(0.002)""") as pid:
        row = await_finding(monitor, "fork-storm")
    assert (row["subject"], row["culprit"]) == (f"task.{pid}", f"exited.{pid}/true")
    assert ", mostly true;" in row["summary"]


def test_children_are_not_named_for_what_their_own_children_used(sandbox):
    monitor = watch(sandbox, "--threshold", "fork-storm.forks=1", uid=0, delay=0.5)
    job = "/bin/dd if=/dev/zero of=/dev/null bs=1 count=50000 status=none; :"
    with inside(sandbox, "/bin/sh", "-c", f"while :; do /bin/sh -c '{job}'; done") as pid:
        row = await_finding(monitor, "fork-storm", f"^task.{pid}$")
    assert "mostly" not in row["summary"] and row["culprit"] is None


def test_a_spike_is_listed_after_its_process_has_gone(sandbox):
    culprit = sandbox.spawn("cruncher")
    with on_sandbox(sandbox, "-d", 0.3, "--threshold", f"all=off,{SLOW},fork-storm=off",
                    uid=NOBODY) as term:
        time.sleep(1)
        culprit.do("burn", 1200)
        culprit.kill()
        term.see(rf"! [\d:]+ cruncher \({culprit.pid}\) spiked to \d+% CPU")
        term.keys("w", "Enter")
        term.expect(selected, str(culprit.pid))
        term.see("PAUSED")


def fio(sandbox, punting):
    (sandbox.dir / "data").write_bytes(bytes(1 << 20))
    return inside(sandbox, "/usr/bin/fio", "--name=job", "--thread",
                  f"--filename={sandbox.dir}/data", "--ioengine=io_uring", "--iodepth=8",
                  "--rw=randread", "--invalidate=0", "--time_based", f"--runtime={TIMEOUT}",
                  "--rate_iops=20000", "--output=/dev/null", f"--force_async={int(punting)}")


def test_punting_by_another_user(sandbox):
    monitor = watch(sandbox)
    with fio(sandbox, True) as pid:
        row = await_finding(monitor, "uring-punting")
    assert row["subject"] == f"task.{pid}" and row["summary"].startswith(f"fio ({pid}) punts")


@pytest.mark.parametrize("punting, args, words", [
    (True, [], "punts io_uring work to"), (False, [], None),
    (True, ["--trace", "--threshold=uring-punting.workers=9999"],
     r"punts \S+ io_uring requests/s to")], ids=["workers", "inline", "traced"])
def test_punting(sandbox, punting, args, words):
    monitor = watch(sandbox, "-T", "ring", "-f", "submissions:rate", *args, uid=0,
                    thresholds=SLOW.replace("punting=1", "punting=9999") if args else SLOW)
    with fio(sandbox, punting) as pid:
        [ring] = wait_until(lambda: [row for row in monitor.next()["ring"]
                                     if row["submissions:rate"]], "fio to run")
        if punting:
            row = await_finding(monitor, "uring-punting")
            assert (row["subject"], row["culprit"]) == (f"ring.{ring['inode']}", f"task.{pid}")
            assert re.match(rf"fio \({pid}\) {words} kernel workers", row["summary"])
        else:
            assert not [row for _ in range(6) for row in monitor.next()["finding"]
                        if row["kind"].startswith("uring")]


def test_completions_overflow(sandbox):
    user = spawn_user(sandbox)
    inode = new_ring(user, entries=4)
    user.do("flood", 20)
    monitor = watch(sandbox, uid=0)
    row = await_finding(monitor, "uring-backpressure")
    assert (row["subject"], row["value"]) == (f"ring.{inode}", 12)
    assert row["summary"].endswith("overflows: 12 completions held back (its queue takes 8)")
    assert re.search(rb"Not seen: uring-backpressure, uring-punting \(processes that may not be",
                     sandbox.run_drilltop("why", "-n", 2, "-d", 0.1, uid=NOBODY).stdout)
    user.do("drain")
    await_finding(monitor, "uring-backpressure", state="ended")


def test_a_finding_ends_with_the_only_ring_that_a_user_can_see(sandbox):
    user = spawn_user(sandbox, "/usr/bin/setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}",
                      "--clear-groups")
    new_ring(user, entries=4)
    user.do("flood", 20)
    with on_sandbox(sandbox, "--threshold", "all=off,uring-backpressure=on,hold=0",
                    uid=NOBODY) as term:
        term.see("! a ring of .* overflows")
        user.kill()
        term.keys("w")
        term.see(r"uring-backpressure .* under way at [\d:]+, until [\d:]+ ")
        term.keys("Escape")
        term.see_no("Findings")


@pytest.mark.parametrize("args, subject, words", [
    ([], "worker.", r"runs out of buffers: [\d.k]+ rx_enobufs/s"),
    (["--trace"], "ring.", r"runs out of buffers: [\d.k]+ ENOBUFS/s")], ids=["counted", "traced"])
def test_buffers_run_out(sandbox, args, subject, words):
    server = Server(sandbox, "--workers", 1, "--buffers", 2)
    monitor = watch(sandbox, *args, uid=0)

    def overload():
        subprocess.run([*sandbox.prefix(), ECHO_LOAD, "--datagrams", "640", "--burst", "32"],
                       stdout=subprocess.DEVNULL, timeout=TIMEOUT)
        return [row for each in monitor.catch_up() for row in of_kind(each, "uring-backpressure")
                if row["subject"].startswith(subject)]

    row = wait_until(overload, "backpressure")[0]
    assert re.search(rf"of echo-server \(\d+\) {words}", row["summary"])
    server.stop()


@pytest.mark.parametrize("flows, rate, skewed", [(1, 5000, True), (64, 5000, False),
                                                 (1, 200, False)],
                         ids=["one-flow", "spread", "trickle"])
def test_skew(sandbox, flows, rate, skewed):
    Link(sandbox)
    monitor = watch(sandbox, "-T", "queue", "-f", "packets", delay=0.3)
    with inside(sandbox, *paced(flows, rate)):
        if skewed:
            row = await_finding(monitor, "queue-skew")
            busiest = max(monitor.last["queue"], key=lambda each: each["packets"])["queue"]
            assert row["subject"] == f"queue.{busiest}"
            assert row["summary"].startswith(f"{busiest} takes 100% of the packets of 4 queues")
        while not skewed and sum(row["packets"] for row in monitor.last["queue"]) < 2 * rate:
            assert not [each for each in monitor.catch_up() if of_kind(each, "queue-skew")]


@pytest.mark.parametrize("place, table, name", [("parent 1:3", "queue", "eth0/tx2"),
                                                ("root handle 2:", "net", "eth0")])
def test_drops_in_a_qdisc(sandbox, place, table, name):
    Link(sandbox).run(f"tc qdisc replace dev {{}} {place} tbf rate 80kbit burst 2k limit 2k")
    monitor = watch(sandbox)
    with inside(sandbox, *paced(64, 2000)):
        row = await_finding(monitor, "packet-drops", "eth0")
    assert row["subject"] == f"{table}.{name}"
    assert re.fullmatch(rf"{name} drops \d+ packets/s in its qdisc \(\d+% of its packets\)",
                        row["summary"])


@pytest.mark.parametrize("name, way, size, protocol, sentence, share", [
    # Too long for the other end, which refuses it.
    ("near", "tx", 1000, 0x0806, "on sending ({}% of its packets)", 25),
    ("far", "rx", 1000, 0x0806, "on receiving (at least {}% of its packets)", 25),
    # Nothing handles this protocol. The kernel counts the packet as received, and then as dropped.
    ("far", "rx", 60, 0x88b5, "on receiving (at least {}% of its packets)", 20),
], ids=["refused", "too-long", "unknown-protocol"])
def test_drops_at_an_interface(sandbox, name, way, size, protocol, sentence, share):
    """One packet in four is lost. IPv6 leaves links this narrow alone."""
    sandbox.run("sh", "-ec", "ip link add near mtu 1200 type veth peer name far mtu 500; "
                "ip link set near up; ip link set far up")
    counters = f"{way}.drops", f"{way}.packets"
    monitor = watch(sandbox, *drop_fields("net", *counters))
    seen = []

    def found_often():
        seen.extend(monitor.catch_up())
        return sum(f"net.{name}" in dropping([report]) for report in seen) >= 5

    with inside(sandbox, "/usr/bin/python3", "-Sc", f"""if True:
        import contextlib, socket, time
        sender = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
        for _ in range({TIMEOUT} * 200):
            for size, protocol in [(60, 0x0806)] * 3 + [({size}, {protocol})]:
                with contextlib.suppress(OSError):
                    sender.sendto(bytes(size), ("near", protocol, 0, 0, bytes([255] * 6)))
            time.sleep(0.005)"""):
        wait_until(found_often, "packet-drops")
    gained = [int(sandbox.run("cat", f"/sys/class/net/{name}/statistics/{way}_{counter}"))
              for counter in ("dropped", "packets")]
    seen += monitor.catch_up() + monitor.catch_up()
    shares = check_drops(seen, f"net.{name}", *counters, gained,
                         f"{name} drops {{}} packets/s {sentence}")
    assert statistics.median(shares) == pytest.approx(share, abs=2)
    assert ("net.near" in dropping(seen)) == (size > 500)


def test_why_says_that_processes_are_hidden(sandbox):
    sandbox.hide_pids(2)
    for uid in NOBODY, 0:
        text = sandbox.run_drilltop("why", "-n", 1, "-d", 0.05, uid=uid).stdout
        assert bool(re.search(rb"fork-storm, .*cpu-spike \(some processes are hidden", text)) == (
            uid == NOBODY)
