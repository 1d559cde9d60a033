"""Private network namespaces, and the tools that set them up."""

import ctypes
import os
import subprocess

import sandbox

CLONE_NEWNS, CLONE_NEWNET = 0x20000, 0x40000000
ENV = {"PATH": f"{sandbox.PATH}:/usr/sbin:/sbin"}


def call(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        raise sandbox.BenchError(f"{function} failed: {os.strerror(ctypes.get_errno())}")


def run(*commands: str, text: str = "") -> None:
    for command in commands:
        subprocess.run(command.split(), env=ENV, input=text, text=True, check=True,
                       stdout=subprocess.DEVNULL)


def new_network() -> int:
    """Moves into an empty network namespace with its own sysfs, and returns a descriptor of it."""
    call("unshare", CLONE_NEWNS | CLONE_NEWNET)
    call("mount", b"sysfs", b"/sys", b"sysfs", 0, None)
    return os.open("/proc/self/ns/net", os.O_RDONLY)


def join_network(namespace: int) -> None:
    call("setns", namespace, CLONE_NEWNET)
