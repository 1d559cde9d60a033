"""Things that hang, staged in a sandbox. Each lets go by itself after a time."""

import contextlib
import functools
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import pytest

from program import ROOT, reports, run
from sandbox import TIMEOUT, child_of, programs, read_stat, wait_until

LONGEST_HOLD = 40
# LeakSanitizer stops every thread at exit, and would wait for one that is stuck.
NO_LEAK_CHECK = ["env", "ASAN_OPTIONS=detect_leaks=0:exitcode=99"]


def preloading(sandbox, name):
    shim = sandbox.dir / f"{name}.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", shim,
                    ROOT / f"tests/programs/{name}.c"], check=True)
    return ["env", "ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0", f"LD_PRELOAD={shim}"]


@functools.cache
def lock_holder():
    path = programs() / "lock_holder"
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "fuse3"], text=True)
    subprocess.run(["cc", "-std=c11", "-D_GNU_SOURCE", "-O1", "-Wall", "-Wextra", "-Werror",
                    "-pthread", "-o", path, ROOT / "tests/programs/lock_holder.c",
                    *flags.split()], check=True)
    return path


class LockHolder(contextlib.AbstractContextManager):
    """A process called lock_holder, whose memory lock is held from hold() to release()."""

    def __init__(self, sandbox):
        if not os.path.exists("/dev/fuse"):
            pytest.skip("this kernel has no FUSE")
        arguments = [str(lock_holder()), tempfile.mkdtemp(dir=sandbox.dir), str(LONGEST_HOLD)]
        self.cmdline = " ".join(arguments)
        self._process = subprocess.Popen([*sandbox.prefix(), *arguments], bufsize=0,
                                         stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid = int(self._process.stdout.readline())
        self._proc = sandbox.proc / str(self.pid)

    def _order(self, state):
        self._process.stdin.write(b".")
        wait_until(lambda: read_stat(self._proc)[3] == state, f"the holder to be in state {state}")

    def hold(self):
        self._order("D")

    def release(self):
        self._order("S")

    def is_held(self):
        return read_stat(self._proc)[3] == "D"

    def __exit__(self, *exception):
        self._process.communicate(timeout=2 * LONGEST_HOLD)


class SilentPasswd(contextlib.AbstractContextManager):
    """The sandbox's /etc/passwd, which is a pipe with no writer from hang() to answer()."""

    def __init__(self, sandbox):
        self._sandbox, self._pipe = sandbox, sandbox.dir / "passwd"
        self._timer = threading.Timer(LONGEST_HOLD, self.answer)
        self.hangs = False
        os.mkfifo(self._pipe, 0o644)

    def hang(self):
        self._sandbox.run("mount", "--bind", self._pipe, "/etc/passwd")
        self.hangs = True
        self._timer.start()

    def answer(self):
        self._timer.cancel()
        if self.hangs:
            self.hangs = False
            self._sandbox.run("umount", "--lazy", "/etc/passwd")
            os.close(os.open(self._pipe, os.O_RDWR))

    def __exit__(self, *exception):
        self.answer()


def await_rests(pid, count):
    """Waits until it has been seen between that many samples."""
    proc, seen = Path(f"/proc/{pid}"), set()

    def has_rested():
        switches = re.search(r"\nvoluntary_ctxt_switches:.*", (proc / "status").read_text())[0]
        if "poll" in (proc / "wchan").read_text():
            seen.add(switches)
        return len(seen) >= count
    wait_until(has_rested, "some samples")


class Recorder(contextlib.AbstractContextManager):
    """`drilltop record` in the sandbox. It must end well on a signal when the block does."""

    def __init__(self, sandbox, delay=0.1, *args):
        self.path = sandbox.dir / "recording.dtr"
        self._process = subprocess.Popen(
            sandbox.command("record", self.path, "-d", delay, *args, wrapper=NO_LEAK_CHECK))

    def reports(self, *args):
        return reports("-r", self.path, *args)

    def wait_for(self, condition, *args):
        """Gives `condition` the reports that the file holds so far."""
        def holds():
            time.sleep(0.2)
            readable = run("-r", self.path, "-b", "-n", 1, status=None).stdout
            return readable and condition(self.reports(*args))
        wait_until(holds, "the recording to show it")

    def __exit__(self, *exception):
        os.kill(child_of(self._process.pid), signal.SIGTERM)
        assert self._process.wait(TIMEOUT) == 0
