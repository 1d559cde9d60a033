"""Things that hang, staged in a sandbox. Each lets go by itself after a time."""

import contextlib
import functools
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from sandbox import programs, read_stat, wait_until

LONGEST_HOLD = 40
# LeakSanitizer stops every thread at exit, and would wait for one that is stuck.
NO_LEAK_CHECK = ["env", "ASAN_OPTIONS=detect_leaks=0:exitcode=99"]


@functools.cache
def lock_holder():
    path = programs() / "lock_holder"
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "fuse3"], text=True)
    subprocess.run(["cc", "-std=c11", "-D_GNU_SOURCE", "-O1", "-Wall", "-Wextra", "-Werror",
                    "-pthread", "-o", path, Path(__file__).with_name("lock_holder.c"),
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

    def __exit__(self, *exception):
        self._process.communicate(timeout=2 * LONGEST_HOLD)
