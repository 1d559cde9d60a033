"""A private PID, mount and network namespace, in which a test knows every process and packet.

    from sandbox import sandbox_fixture  # noqa: F401

    def test_memory(sandbox):
        worker = sandbox.spawn("hog")
        worker.do("touch", 64)
        assert sandbox.tasks("rss")[worker.pid]["rss"] > 64 << 20

Every PID here is the one seen inside.
"""

import atexit
import contextlib
import functools
import json
import os
import re
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from datetime import datetime
from pathlib import Path

import pytest

from processes import children
from program import DRILLTOP, ROOT, by_key, overriding

NOBODY = 65534
TIMEOUT = 60
FIRST_USER_NAMESPACE = 0xEFFFFFFD
# How drilltop finds the processes that changed, as in the field tasks.method.
METHODS = ("bpf", "clocks")
UNSHARE = ["unshare", "--pid", "--mount", "--net", "--fork", "--kill-child", "--mount-proc"]


def wait_until(probe, what):
    """Returns the first true result of `probe`."""
    deadline = time.monotonic() + TIMEOUT
    while not (result := probe()):
        assert time.monotonic() < deadline, f"waited {TIMEOUT} s for {what}"
        time.sleep(0.002)
    return result


def time_of(report):
    """When its sample began, as time.time() gives it."""
    return datetime.fromisoformat(report["time"].replace("Z", "+00:00")).timestamp()


def read_stat(directory):
    """A task's stat file, indexed as in proc(5), or None if the task is gone."""
    try:
        head, _, tail = (directory / "stat").read_text(errors="replace").rpartition(") ")
    except (FileNotFoundError, ProcessLookupError):
        return None
    pid, _, comm = head.partition(" (")
    state, *numbers = tail.split()
    return [None, int(pid), comm, state, *map(int, numbers)]


def fdinfos(directory):
    """What a process's fdinfo says of each descriptor, but for those that it closes meanwhile."""
    infos = []
    for path in (directory / "fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            infos.append(dict(re.findall(r"(?m)^(\w+):[ \t]*(\w+)", path.read_text())))
    return infos


def child_of(pid):
    return wait_until(lambda: children(pid), "a child")[-1]


@functools.cache
def refusal():
    """Why there can be no sandbox here, or None."""
    if os.geteuid():
        return "namespaces and other users need root"
    done = subprocess.run([*UNSHARE, "mount", "-t", "sysfs", "sysfs", "/sys"],
                          stderr=subprocess.PIPE, text=True)
    return f"cannot make namespaces: {done.stderr.strip()}" if done.returncode else None


@functools.cache
def bpf_refusal():
    """Why nothing could load BPF here, or None. It does not ask drilltop, which may be at fault."""
    if not Path("/sys/kernel/btf/vmlinux").exists():
        return "this kernel has no BTF"
    if os.stat("/proc/self/ns/user").st_ino != FIRST_USER_NAMESPACE:
        return "BPF cannot be loaded in a user namespace"
    return None


@functools.cache
def programs():
    """A directory that any user can reach, with drilltop and the workload in it."""
    directory = Path(tempfile.mkdtemp(prefix="drilltop-"))
    atexit.register(shutil.rmtree, directory)
    shutil.copy(DRILLTOP, directory / "drilltop")
    subprocess.run(["cc", "-std=c11", "-D_GNU_SOURCE", "-O1", "-Wall", "-Wextra", "-Werror",
                    "-pthread", "-o", directory / "workload",
                    ROOT / "tests/programs/workload.c"], check=True)
    for path in (directory, *directory.iterdir()):
        path.chmod(0o755)
    return directory


class Worker:
    """A process or thread of workload.c, which lists the orders. `pid` is a thread's own ID."""

    def __init__(self, sandbox):
        self._sandbox = sandbox
        self._channel = sandbox._accept()
        self.pid = self.finish()
        self.proc = sandbox.proc / str(self.pid)

    def begin(self, *words):
        """Gives an order without waiting: begin("burn", 10**6) keeps it busy."""
        self._channel.send(b"\t".join(
            word if isinstance(word, bytes) else str(word).encode() for word in words))

    def finish(self):
        answer = self._channel.recv(256).decode()
        assert answer.strip().isdigit(), f"the workload failed: {answer}"
        return int(answer)

    def do(self, *words):
        """Gives an order, and returns the answer once the worker is asleep again."""
        self.begin(*words)
        answer = self.finish()
        self.wait_state("S")
        return answer

    def stat(self):
        return read_stat(self.proc)

    def wait_state(self, *states):
        """None stands for gone."""
        wait_until(lambda: (stat[3] if (stat := self.stat()) else None) in states,
                   f"{self.pid} to be in one of {states}")

    def fork(self, name=None, pid=0):
        """A child, with that PID if one is given. It is a zombie until do("reap", PID)."""
        self.do("fork", pid)
        return self._meet(name)

    def thread(self, name=None):
        self.do("thread")
        return self._meet(name)

    def exec(self, *argv):
        """Becomes a program that goes to sleep."""
        self.begin("exec", *argv)
        assert self._channel.recv(256) == b""
        self.wait_state("S")

    def leave(self):
        """Ends this thread alone."""
        self.begin("leave")
        self.finish()
        self.wait_state("Z", None)

    def kill(self):
        """Returns when it is gone or, if its parent is not PID 1, a zombie."""
        reaped = self.stat()[4] == 1
        self._sandbox.init.do("kill", self.pid, int(signal.SIGKILL))
        self.wait_state(None if reaped else "Z")

    def hang_up(self):
        """For one that has ended, in a test that makes more than there are descriptors for."""
        self._channel.close()

    def _meet(self, name):
        worker = Worker(self._sandbox)
        if name is not None:
            worker.do("name", name)
        worker.wait_state("S")
        return worker


class Monitor:
    """drilltop printing JSON reports while the test goes on. It starts with one report read."""

    def __init__(self, command, **options):
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, bufsize=0,
                                         stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
        self._pending = b""
        self.last = self._read()

    def _read(self):
        while b"\n" not in self._pending:
            assert select.select([self._process.stdout], [], [], TIMEOUT)[0], "no report came"
            more = self._process.stdout.read(1 << 20)
            assert more, self._process.stderr.read().decode(errors="replace")
            self._pending += more
        line, self._pending = self._pending.split(b"\n", 1)
        self.last = json.loads(line.decode())
        return self.last

    @property
    def proc(self):
        """drilltop's directory in the /proc of the test."""
        return Path(f"/proc/{child_of(self._process.pid)}")

    def catch_up(self):
        """The unread reports, up to the first whose sample began after this call."""
        now, reports = time.time(), [self._read()]
        while time_of(self.last) < now:
            reports.append(self._read())
        return reports

    def next(self):
        """The first report whose sample began after this call."""
        return self.catch_up()[-1]

    @contextlib.contextmanager
    def paused(self):
        """Holds it between two samples, so that all the block does falls in one interval."""
        proc = self.proc
        pid = int(proc.name)

        def resume():
            # nsenter stops when its child does, and passes SIGCONT on.
            wait_until(lambda: read_stat(Path(f"/proc/{self._process.pid}"))[3] == "T", "nsenter")
            self._process.send_signal(signal.SIGCONT)
            wait_until(lambda: read_stat(proc)[3] != "T", "drilltop to go on")

        def stop_while_asleep():
            call = (proc / "syscall").read_text()
            if read_stat(proc)[3] != "S" or call != (proc / "syscall").read_text():
                return False
            # There it waits for a helper, in the midst of a sample.
            if "futex" in (proc / "wchan").read_text():
                return False
            os.kill(pid, signal.SIGSTOP)
            wait_until(lambda: read_stat(proc)[3] == "T", "drilltop to stop")
            return wait_until(lambda: (now := (proc / "syscall").read_text()) != "running\n"
                              and now, "drilltop to leave the CPU") == call or resume()

        wait_until(stop_while_asleep, "drilltop to sleep")
        try:
            yield
        finally:
            resume()

    def close(self, warning=None):
        """It ends quietly but for `warning`, unless a sanitizer has something to say."""
        if self._process.stdout.closed:
            return
        self._process.stdout.close()
        with self._process.stderr as errors:
            self._process.wait(TIMEOUT)
            said = errors.read().decode(errors="replace")
        assert all(warning and warning in line for line in said.splitlines()), said


class Sandbox:
    """Everything in it dies when it is closed, or when the test run does.

    `init` is its PID 1, a Worker. `root` and `proc` are its / and /proc as seen from outside,
    and `dir` is a directory that any user can write to. Only `lo` exists, and it is down.
    """

    def __init__(self, method=None):
        """`method` is one of METHODS. Without one, drilltop chooses."""
        if refusal():
            pytest.skip(refusal())
        if method == "bpf" and bpf_refusal():
            pytest.skip(bpf_refusal())
        self.method = method
        self.drilltop = programs() / "drilltop"
        with contextlib.ExitStack() as self._cleanup:
            self.dir = Path(self._cleanup.enter_context(
                tempfile.TemporaryDirectory(prefix="sandbox-")))
            self.dir.chmod(0o1777)
            self._start()
            self.run("mount", "-t", "sysfs", "sysfs", "/sys")
            # The kernel's log tells of everything else on this machine.
            self.run("sh", "-c", "[ ! -e /dev/kmsg ] || mount --bind /dev/null /dev/kmsg")
            self._cleanup = self._cleanup.pop_all()

    def _start(self):
        path = self.dir / "socket"
        self._listener = self._cleanup.enter_context(
            socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        self._listener.bind(str(path))
        self._listener.listen()
        self._listener.settimeout(TIMEOUT)
        path.chmod(0o666)
        # PID 1 exits when its connection closes, and the kernel then kills the rest.
        keeper = subprocess.Popen([*UNSHARE, programs() / "workload", path],
                                  stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        self._cleanup.callback(keeper.wait, TIMEOUT)
        self._outer_pid = child_of(keeper.pid)
        self.root = Path(f"/proc/{self._outer_pid}/root")
        self.proc = self.root / "proc"
        self.init = Worker(self)

    def _accept(self):
        channel = self._cleanup.enter_context(self._listener.accept()[0])
        channel.settimeout(TIMEOUT)
        return channel

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._cleanup.close()

    def spawn(self, name=None, pid=0, uid=None):
        """An idle child of PID 1."""
        worker = self.init.fork(name, pid)
        if uid is not None:
            worker.do("user", uid, uid, 1)
        return worker

    def crowd(self, count):
        """Starts that many sleeping children of PID 1, and returns their PIDs."""
        last = self.init.do("crowd", count)
        pids = range(last - count + 1, last + 1)
        for pid in pids:
            wait_until(lambda: read_stat(self.proc / str(pid))[3] == "S", "the crowd to sleep")
        return pids

    def drilltops(self):
        """The directories in /proc of those that run in it."""
        return [path for path in self.proc.glob("[0-9]*")
                if (stat := read_stat(path)) and stat[2] == "drilltop"]

    def hide_pids(self, level):
        self.run("mount", "-o", f"remount,hidepid={level}", "/proc")

    def prefix(self, uid=0, namespaces=("pid", "mount", "net")):
        """What to put before a command. With "pid", the command is a child of the prefix.

        A user other than root cannot reach the test's HOME, and gets `dir` in its place.
        """
        words = ["nsenter", f"--target={self._outer_pid}", *(f"--{kind}" for kind in namespaces)]
        if uid:
            words += [f"--setuid={uid}", f"--setgid={uid}", "env", f"HOME={self.dir}"]
        return words

    def command(self, *args, uid=0, wrapper=(), **where):
        """The argv that runs drilltop inside: Terminal(sandbox.command("-d", "0.1"))."""
        flags = ["--no-bpf"] if self.method == "clocks" else []
        words = (*wrapper, self.drilltop, *overriding(args), *flags)
        return [*self.prefix(uid, **where), *map(str, words)]

    def run(self, *argv, uid=0):
        """Runs any command inside, and returns its output."""
        return self._run([*self.prefix(uid), *map(str, argv)]).stdout.decode()

    def run_drilltop(self, *args, status=0, **how):
        """Returns the CompletedProcess, with bytes in it."""
        return self._run(self.command(*args, **how), status)

    def reports(self, *args, **how):
        output = self.run_drilltop("--format", "json", *args, **how).stdout.decode()
        return [json.loads(line) for line in output.split("\n")[:-1]]

    def tasks(self, fields, *args, **how):
        """The task rows of one report, by PID."""
        report, = self.reports("-n", 1, "-d", 0.05, "-f", fields, *args, **how)
        return by_key(report["task"], "pid")

    def monitor(self, *args, delay=0.05, **how):
        monitor = Monitor(self.command("--format", "json", "-d", delay, *args, **how))
        self._cleanup.callback(monitor.close)
        return monitor

    @staticmethod
    def _run(argv, status=0):
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT)
        assert done.returncode == status, done.stderr.decode(errors="replace")
        return done


@pytest.fixture(name="sandbox")
def sandbox_fixture():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture(name="sandbox", params=METHODS)
def sandbox_each_method(request):
    """Import it in place of sandbox_fixture to run a file's tests with and without BPF."""
    with Sandbox(request.param) as sandbox:
        yield sandbox
