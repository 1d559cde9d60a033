"""The ends of incidents on the network: programs/net_trouble.c lists the roles."""

import functools
import subprocess

from program import ROOT
from sandbox import programs

# Every kind of finding about the network.
KINDS = ("packet-drops",)
ONLY_THESE = ("--threshold", "all=off," + ",".join(f"{kind}=on" for kind in KINDS))


@functools.cache
def net_trouble():
    path = programs() / "net_trouble"
    subprocess.run(["cc", "-std=c11", "-D_GNU_SOURCE", "-O1", "-Wall", "-Wextra", "-Werror",
                    "-o", path, ROOT / "tests/programs/net_trouble.c"], check=True)
    return path


def play(side, name, role, address, port, *numbers, uid=0):
    """Starts it on one side of a lab, and returns the Program when its sockets are set up."""
    program = side.start(net_trouble(), name, role, address, port, *numbers, uid=uid)
    assert program.hear() == "ready"
    return program
