"""Processes that run into limits, crash or get stuck: see programs/troubled.c."""

import functools
import platform
import subprocess
import sys

from program import ROOT
from sandbox import programs, read_stat, wait_until
from trees import Link, limits, process, thread

WRITE = {"x86_64": 1, "aarch64": 64, "riscv64": 64}.get(platform.machine(), 4)
PLACES = "0x7ffc1000 0x401000" if sys.maxsize < 1 << 32 else "0x7ffc00001000 0x401000"
KINDS = ("fd-limit", "pid-limit", "crash-loop", "zombies", "task-stopped", "task-hung")
ONLY_THESE = ("--threshold", "all=off," + ",".join(f"{kind}=on" for kind in KINDS))


@functools.cache
def compiled(name):
    """One of programs/, where any user can run it."""
    path = programs() / name
    subprocess.run(["cc", "-std=c11", "-D_GNU_SOURCE", "-O1", "-Wall", "-Wextra", "-Werror",
                    "-pthread", "-o", path, ROOT / f"tests/programs/{name}.c"], check=True)
    return path


def troubled():
    return compiled("troubled")


def start(worker, name, *words):
    """Turns one of a sandbox's workers into that program, and gives its PID."""
    worker.begin("exec", troubled(), name, *words)
    wait_until(lambda: read_stat(worker.proc)[2] == name, name)
    return worker.pid


def said(findings):
    """The severity and the summary of each, by its kind and subject."""
    return {(row["kind"], row["subject"]): f"{row['severity']}: {row['summary']}"
            for row in findings}


def holder(pid, count, limit, comm="server", target="socket:[7]"):
    """For a tree: a process with so many descriptors."""
    return (process(pid, comm) | limits(pid, {"open files": limit})
            | {f"proc/{pid}/fd/{fd}": Link(target) for fd in range(count)})


def standing(pid, state, comm="worker", switches=7, tracer=0, wchan="0", file=None, **values):
    """For a tree: a process in that state. With `file`, it is in a write() to that."""
    status = {"State": f"{state} (-)", "TracerPid": tracer}
    return (process(pid, comm, state=state, **values)
            | thread(pid, pid, comm, state=state, voluntary=switches, status=status)
            | {f"proc/{pid}/task/{pid}/wchan": wchan,
               f"proc/{pid}/task/{pid}/syscall":
               file and f"{WRITE} 0x1a 0x7f00 0x1 0x0 0x0 0x0 {PLACES}\n",
               f"proc/{pid}/fd/26": file and Link(file)})


def sleeping(pid, wchan, call=None, target=None, **values):
    """For a tree: a process asleep in that function. `call` is the text of its syscall file."""
    return (standing(pid, "S", wchan=wchan, **values)
            | {f"proc/{pid}/task/{pid}/syscall": call, f"proc/{pid}/fd/26": target and Link(target),
               f"proc/{pid}/fdinfo/26": "pos:\t0\nflags:\t02\nmnt_id:\t1\nino:\t42\n"})


def locks(held):
    """For a tree: from pairs of a holder and those that wait for it."""
    line = "{}: {}POSIX  ADVISORY  WRITE {} 08:01:42 0 EOF\n".format
    return {"proc/locks": "".join(
        line(n, "", pid) + "".join(line(n, " " * depth + "-> ", waiter)
                                   for depth, waiter in enumerate(waiters))
        for n, (pid, waiters) in enumerate(held, 1))}


def load_average(first, threads, seconds):
    """What the kernel makes of so many threads, which it counts every five seconds."""
    return threads + (first - threads) * (1884 / 2048) ** (seconds // 5)
