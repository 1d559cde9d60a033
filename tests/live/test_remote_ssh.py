"""--host, through the real ssh and sshd."""

import json
import os
import signal
import subprocess

import pytest

from endpoints import EXTRA, relay, serve_fixture  # noqa: F401
from mounts import tmpfs
from program import by_key
from sandbox import TIMEOUT, Monitor, child_of, read_stat, wait_until
from sshd import HOST, far_fixture  # noqa: F401
from trees import machine, series
from troubles import start

EVERYTHING = [word for table in ("system", "cpu", "irq", "task", "thread", "disk", "net")
              for word in ("-T", table, "-f", "all")]
ONCE = ("-b", "-n", 1, "-d", 0.05)


def trees(far, count):
    flags = series(far.dir, *map(machine, range(count)))
    flags[1].parent.chmod(0o755)
    return flags


def failure(far, *args):
    done = far.run_drilltop(*ONCE, *args, status=1)
    assert done.stdout == b""
    far.wait_deserted()
    return done.stderr.decode()


@pytest.mark.parametrize("args", [
    ["--format", "json", *EVERYTHING], ["-b", "-u", "www-data"], ["--format", "csv", "-p", 812],
    ["-b", "--readers", "-procfs", "-T", "cgroup"], ["-b", "--exact", "-H"],
])
def test_same_numbers_as_here(far, args):
    args = [*trees(far, 4), *args]
    here, there = (subprocess.run(far.command(*args, *host), capture_output=True, timeout=TIMEOUT)
                   for host in ((), HOST))
    assert here.stdout
    assert (there.stdout, there.stderr, there.returncode) == (
        here.stdout, here.stderr, here.returncode)
    far.wait_deserted()


@pytest.mark.parametrize("host", ["far@127.0.0.1", "::1", "far@[::1]"])
def test_live_processes(far, host):
    worker = far.spawn("hog")
    worker.do("touch", 32)
    rss = far.tasks("rss")[worker.pid]["rss"]
    tasks = far.tasks("comm,rss,cmdline,user", "--host", host)
    assert tasks[worker.pid]["rss"] == rss > 32 << 20
    assert [task["user"] for task in tasks.values() if task["cmdline"] == "drilltop stream"] == [
        "far"]


def test_no_port_is_opened(far):
    """Not even those that the user's ssh_config asks for."""
    with (far.dir / "client/.ssh/config").open("a") as config:
        config.write("LocalForward 7001 127.0.0.1:22\nRemoteForward 7002 127.0.0.1:22\n"
                     "DynamicForward 7003\nRequestTTY force\nRemoteCommand tmux\n")
    before = far.run("ss", "-Hlntux")
    assert ":22 " in before
    far.monitor(*HOST).next()
    assert far.run("ss", "-Hlntux") == before


def test_login_scripts_and_settings_there(far):
    (far.home / ".bashrc").write_text("echo Welcome; printf 'no newline'; echo grumble >&2\n")
    (far.home / ".config/drilltop").mkdir(parents=True)
    (far.home / ".config/drilltop/config.ini").write_text("[drilltop]\nreaders = cgroup\nbad\n")
    assert 1 in far.tasks("comm", *HOST)


@pytest.mark.parametrize("name", ["a b", "it's $(touch hit) `touch hit`; touch hit", "a\\'!\"*"])
def test_remote_path_is_only_a_path(far, name):
    (far.home / name).symlink_to(far.drilltop)
    for path in (f"~/{name}", far.home / name):
        assert 1 in far.tasks("comm", *HOST, "--remote-path", path)
    assert not (far.home / "hit").exists()


@pytest.mark.parametrize("args, words", [
    (["--remote-path", "/no/such"], ["was not found there", "--remote-path", "No such file"]),
    (["--remote-path", "/etc/passwd"], ["cannot be run there", "Permission denied"]),
    (["--remote-path", "/bin/true"], ["ended without starting drilltop"]),
    (["--remote-path", "/usr/bin/yes"], ["is not drilltop"]),
    (["--ssh-command", "ssh -l shut"], ["This account is currently not available"]),
    (["--ssh-command", "ssh -l stranger -o BatchMode=yes"], ["log in", "Permission denied"]),
    (["--ssh-command", "ssh -o UserKnownHostsFile=/dev/null"], ["Host key verification failed"]),
    (["--ssh-command", "ssh -6"], ["could not connect", "Could not resolve hostname"]),
    (["--ssh-command", "/no/ssh"], ["cannot run '/no/ssh': No such file"]),
    (["--sysroot", "/no/tree"], ["/no/tree"]),
])
def test_failures_are_explained(far, args, words):
    last = failure(far, *HOST, *args).splitlines()[-1]
    assert last.startswith("drilltop: far: ")
    assert [word for word in words if word not in last] == []


def test_no_sshd(far):
    far.init.do("kill", int((far.dir / "sshd.pid").read_text()), int(signal.SIGKILL))
    wait_until(lambda: not far.named("sshd"), "sshd to end")
    assert "Connection refused" in failure(far, *HOST)


def test_old_drilltop_and_its_words_are_sanitised(far):
    old = far.script("old", r"""printf "\033[2Jdrilltop: unknown command '$1'\n" >&2; exit 2""")
    message = failure(far, *HOST, "--remote-path", old)
    assert "too old" in message and "unknown command 'stream'" in message
    assert "\033" not in message


class Watcher(Monitor):
    """Reports, and what is said beside them."""

    def __init__(self, far, *args, delay=0.2):
        super().__init__(far.command("--format", "json", "-d", delay, *args))
        self.pid = child_of(self._process.pid)
        self._said = ""
        os.set_blocking(self._process.stderr.fileno(), False)

    def hear(self, words):
        def said():
            self._said += (self._process.stderr.read() or b"").decode()
            return words in self._said
        wait_until(said, repr(words))
        self._said = self._said.partition(words)[2]

    def end(self, number=None):
        if number:
            os.kill(self.pid, number)
        self._process.communicate(timeout=TIMEOUT)
        return self._process.returncode


def test_reports_go_on_after_a_cut(far):
    worker = far.spawn("worker")
    watcher = Watcher(far, *far.by_link, "-p", worker.pid, "-f", "faults.minor:delta,rss")
    far.set("cut")
    watcher.hear("drilltop: far: link lost")
    worker.do("touch", 16)
    wait_until(lambda: len(far.attempts()) >= 5, "four more attempts")
    far.unset("cut")
    watcher.hear("drilltop: far: connected again")
    reports = [*watcher.catch_up(), watcher.next()]
    # The work was done in the gap, which no report covers.
    assert {report["task"][0]["faults.minor:delta"] for report in reports} == {0}
    first_after = next(report for report in reports if report["task"][0]["rss"] > 16 << 20)
    assert first_after["interval"] >= 0.1
    times = far.attempts()
    assert all(times[n + 1] - times[n] >= 0.125 * 2**n for n in range(1, 4))
    assert len(far.named("ssh")) == 1
    assert watcher.end(signal.SIGTERM) == 0
    far.wait_deserted()


def test_frozen_link(far):
    watcher = Watcher(far, *far.by_link, "--limit", 0)
    far.set("frozen")
    watcher.hear("link lost, trying again: no answer for")
    far.unset("frozen")
    watcher.hear("connected again")
    watcher.next()
    assert watcher.end(signal.SIGINT) == 0
    far.wait_deserted()


@pytest.mark.parametrize("trouble", ["frozen", "cut"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_behind(far, trouble, number):
    watcher = Watcher(far, *far.by_link, "--limit", 0, delay=0.05)
    far.set(trouble)
    if trouble == "cut":
        watcher.hear("link lost")
    assert watcher.end(number) == (0 if number == signal.SIGINT else -number)
    far.wait_deserted()


def test_the_other_end_leaves_even_if_a_read_is_stuck(far):
    worker = far.spawn()
    watcher = Watcher(far, *HOST, "-f", "cmdline")
    os.mkfifo(far.dir / "pipe")
    far.run("mount", "--bind", far.dir / "pipe", f"/proc/{worker.pid}/cmdline")
    worker.do("nap", 1)
    wait_until(lambda: any(wchan.read_text() == "wait_for_partner" for pid in far.named("drilltop")
                           for wchan in far.proc.glob(f"{pid}/task/*/wchan")),
               "it to open the pipe")
    assert watcher.end(signal.SIGTERM) == 0
    far.wait_deserted()


def test_round_trip_longer_than_the_interval(far):
    worker = far.spawn("worker")
    watcher = Watcher(far, *far.by_link, "-p", worker.pid, "-f", "faults.minor:delta", delay=0.05)
    far.set("delay", "0.15")
    watcher.next()
    before = worker.stat()[10]
    worker.do("touch", 8)
    reports = watcher.catch_up()
    assert sum(each["task"][0]["faults.minor:delta"] for each in reports) == (
        worker.stat()[10] - before) > 0
    assert watcher.next()["interval"] >= 0.3
    assert watcher.end(signal.SIGTERM) == 0


@pytest.fixture(name="sandbox")
def far_as_sandbox(far):
    return far


def test_extra_fields_are_scraped_there_and_outlast_a_cut(far, serve):
    endpoint = serve(relay)
    watcher = Watcher(far, *far.by_link, "--scrape", endpoint.url, "-T", "worker",
                      "-f", "all,turns:delta")
    assert endpoint.worker(watcher.last)["turns:delta"] == EXTRA["turns"]
    endpoint.respond = lambda n: 'moq_relay_uring_late_total{worker="0"} 7\n' + relay(n)
    wait_until(lambda: endpoint.worker(watcher.next()).get("late") == 7, "the new field")
    far.set("cut")
    watcher.hear("link lost")
    endpoint.respond = relay
    far.unset("cut")
    watcher.hear("connected again")
    worker = endpoint.worker(watcher.next())
    assert (worker["turns:delta"], worker["late"]) == (EXTRA["turns"], None)
    assert watcher.end(signal.SIGTERM) == 0


def test_a_recording_of_there_spans_a_cut(far):
    path = far.dir / "recording"
    command = far.command("record", path, "-d", 0.05, *far.by_link)

    def replayed():
        done = subprocess.run(far.command("-r", path, "--format", "json"), capture_output=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def sshs():
        return {task["pid"] for report in replayed() for task in report["task"]
                if task["comm"] == "ssh"}

    with subprocess.Popen(command, stderr=subprocess.PIPE) as recorder:
        try:
            first, = wait_until(sshs, "a report")
            far.init.do("kill", first, int(signal.SIGKILL))
            wait_until(lambda: sshs() - {first}, "a report from the next connection")
        finally:
            os.kill(child_of(recorder.pid), signal.SIGTERM)
        assert b"connected again" in recorder.stderr.read()
    assert recorder.returncode == 0
    assert all(report["interval"] for report in far.reports("-r", path))
    far.wait_deserted()


def test_stats(far):
    assert b"CONTAINER ID" in far.run_drilltop("stats", "--no-stream", "-d", 0.05, *HOST).stdout


def test_one_report_is_valid_json_on_a_closed_stdin(far):
    done = far.run_drilltop("--format", "json", *ONCE, *HOST, wrapper=("sh", "-c", '"$@" <&-', "-"))
    assert json.loads(done.stdout)["task"]


def test_everyday_sickness(far):
    """The remote user has no privilege."""
    path = tmpfs(far, "size=1m")
    far.run("fallocate", "-l", "1M", f"{path}/file")
    full = start(far.spawn(), "full", "sockets", 16, 99)
    hung = start(far.spawn(), "hung", "blocks", 60000)
    wait_until(lambda: read_stat(far.proc / str(hung))[3] == "D"
               and len(os.listdir(far.proc / f"{full}/fd")) == 16, "their troubles")
    tables = "-T fs -T fdlimit -T stuck -T vanished -T remade".split()
    report, = far.reports(*HOST, "-n", 1, "-d", 0.2, *tables, "-T", "system", "-f",
                          "mem.anon,mem.pagetables,threads.limit,clock.synced")
    assert by_key(report["fs"], "mount")[path]["used.pct"] == 100
    assert by_key(report["fdlimit"], "pid")[full]["limit"] == 16
    assert by_key(report["stuck"], "pid")[hung]["reason"] == "blocked"
    assert report["remade"] == [] and None not in report["system"][0].values()

    answer = json.loads(far.run_drilltop(
        "why", *HOST, "--format", "json", "-n", 3, "-d", 0.3, "--threshold",
        "all=off,fs-full=on,fd-limit=on,task-hung=on").stdout)
    found = {(row["kind"], row["subject"]): row for row in answer["finding"]}
    assert {("fd-limit", f"task.{full}"), ("task-hung", f"task.{hung}")} < set(found)
    row = found["fs-full", f"fs.{path}"]
    assert row["advice"] and {"name": f"fs.{path}.available", "value": 0} in row["evidence"]
