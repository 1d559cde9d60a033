"""A sandbox as the place that tracing.py asks for, and the BPF programs that are loaded."""

import contextlib
import ctypes
import errno
import os
import shlex
import signal
import struct
import subprocess
import tempfile

from sandbox import child_of, fdinfos
from tracing import traced

SYS_BPF = 321


class Job:
    def __init__(self, sandbox, command):
        self._file = tempfile.TemporaryFile()
        self._process = subprocess.Popen(
            [*sandbox.prefix(), "env", f"PATH={traced().parent}", *shlex.split(command)],
            stdin=subprocess.DEVNULL, stdout=self._file)

    def output(self):
        return os.pread(self._file.fileno(), 1 << 16, 0)

    def stop(self):
        os.kill(child_of(self._process.pid), signal.SIGKILL)
        # nsenter stops when its child does.
        self._process.send_signal(signal.SIGCONT)
        self._process.wait(10)
        self._file.close()


class Place:
    def __init__(self, sandbox, disk=None):
        self.sandbox, self.disk = sandbox, disk

    def run(self, script):
        return self.sandbox.run("sh", "-ec", script)

    def start(self, command):
        return Job(self.sandbox, command)

    def monitor(self, *args, **how):
        return contextlib.closing(self.sandbox.monitor(*args, **how))


def is_loaded(program):
    """By bpf(BPF_PROG_GET_FD_BY_ID)."""
    libc = ctypes.CDLL(None, use_errno=True)
    fd = libc.syscall(SYS_BPF, 13, struct.pack("3I", program, 0, 0), 12)
    if fd >= 0:
        os.close(fd)
    assert fd >= 0 or ctypes.get_errno() == errno.ENOENT
    return fd >= 0


def program_ids(proc):
    return {int(info["prog_id"]) for info in fdinfos(proc) if "prog_id" in info}
