"""Runs the processes of crowd.c or services.c inside the sandbox."""

import contextlib
import os
import subprocess
from collections.abc import Iterator

import sandbox

NAME = "crowd"
SERVICES = "services"


def population() -> int:
    return sum(name.isdigit() for name in os.listdir("/proc"))


@contextlib.contextmanager
def started(size: int, *numbers: int, program: str = NAME) -> Iterator[None]:
    """Needs the program staged. The numbers are those that it takes after its count."""
    argv = sandbox.unprivileged([str(sandbox.SCRATCH / program), *map(str, (size, *numbers))])
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/",
                          env={"PATH": sandbox.PATH}, start_new_session=True) as parent:
        assert parent.stdout
        if parent.stdout.readline() != b"ready\n":
            raise sandbox.BenchError(f"cannot start {size:,} processes; see ulimit -u, "
                                     "kernel.pid_max and the cgroup's pids.max")
        yield
        if population() < size:
            raise sandbox.BenchError(f"only {population():,} of {size:,} processes survived")


@contextlib.contextmanager
def running(size: int, *numbers: int, program: str = NAME) -> Iterator[None]:
    """The same, for a crowd that another follows. Our other children must end before leaving."""
    with started(size, *numbers, program=program):
        yield
    # The orphans fall to us, and would count in the next crowd as zombies.
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
