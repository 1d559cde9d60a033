"""Real filesystems, in a sandbox's own mount namespace."""

import contextlib
import functools
import json
import os
import signal
import subprocess
import tempfile

import pytest

from processes import children
from program import ROOT, by_key
from sandbox import TIMEOUT, programs
from stalls import LONGEST_HOLD

FS_KINDS = "all=off,fs-full=95,fs-inodes=95,fs-filling=1h,fs-hung=2s"


def directory(sandbox):
    path = tempfile.mkdtemp(dir=sandbox.dir)
    os.chmod(path, 0o755)
    return path


def tmpfs(sandbox, options="size=16m", at=None):
    at = at or directory(sandbox)
    sandbox.run("mount", "-t", "tmpfs", "-o", options, "scratch", at)
    return at


def ext4(sandbox, *mkfs_options):
    """32 MiB on a loop device, which is given back when the sandbox ends."""
    if not os.path.exists("/dev/loop-control"):
        pytest.skip("this kernel has no loop devices")
    at = directory(sandbox)
    subprocess.run(["/sbin/mkfs.ext4", "-q", *mkfs_options, f"{at}.img", "32M"], check=True,
                   stdout=subprocess.DEVNULL)
    sandbox.run("mount", "-o", "loop", f"{at}.img", at)
    return at


def rows(sandbox, fields="all", **how):
    report, = sandbox.reports("-T", "fs", "-f", fields, "-n", 1, "-d", 0.05, **how)
    return by_key(report["fs"], "mount")


def why(sandbox, *args, **how):
    """Its answer, with the findings about the test's filesystems; "all" has every sentence."""
    answer = json.loads(sandbox.run_drilltop("why", "--format", "json", "--threshold", FS_KINDS,
                                             *args, **how).stdout)
    answer["all"] = " ".join(each["summary"] for each in answer["finding"])
    answer["finding"] = [each for each in answer["finding"] if str(sandbox.dir) in each["subject"]]
    return answer


class Script(contextlib.AbstractContextManager):
    """A shell script in the sandbox. It has printed a first line when this returns."""

    def __init__(self, sandbox, text, *args, uid=0):
        self._process = subprocess.Popen(
            [*sandbox.prefix(uid), "sh", "-c", f"echo $$; {text}", "sh", *map(str, args)],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.pid = int(self._process.stdout.readline())
        self.first_line = self._process.stdout.readline()

    def end(self):
        for pid in children(self._process.pid) if self._process.poll() is None else ():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._process.wait(TIMEOUT)

    def __exit__(self, *exception):
        self.end()
        self._process.stdout.close()


@functools.cache
def silent_mount():
    path = programs() / "silent_mount"
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "fuse3"], text=True)
    subprocess.run(["cc", "-std=c11", "-D_GNU_SOURCE", "-O1", "-Wall", "-Wextra", "-Werror", "-o",
                    path, ROOT / "tests/programs/silent_mount.c", *flags.split()], check=True)
    return path


class SilentMount(Script):
    """A FUSE mount of 1000 blocks, which gives no answer from hang() to answer()."""

    def __init__(self, sandbox):
        if not os.path.exists("/dev/fuse"):
            pytest.skip("this kernel has no FUSE")
        self.path = directory(sandbox)
        self._flag = sandbox.dir / f"{os.path.basename(self.path)}.silent"
        super().__init__(sandbox, 'exec "$@"', silent_mount(), self.path, self._flag, LONGEST_HOLD)
        assert self.first_line

    def hang(self):
        self._flag.touch()

    def answer(self):
        self._flag.unlink()
