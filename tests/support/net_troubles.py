"""The ends of incidents on the network: programs/net_trouble.c lists the roles."""

import functools
import re
import subprocess

from incidents import why
from program import ROOT
from sandbox import programs

# Every kind of finding about the network.
KINDS = ("listen-overflow", "udp-drops", "close-wait", "slow-reader", "packet-drops",
         "tcp-retransmits", "ports-exhausted", "conntrack-full", "link-down", "link-errors",
         "link-saturated")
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


def leak(server, client, count, name="leaky", port=8082, uid=0):
    """Connections that the client has closed, and the server has forgotten."""
    program = play(server, name, "leaks", server.address, port, uid=uid)
    play(client, "client", "leaves", server.address, port, count)
    return program


def stage_queues(server, client, uid=0):
    """Stages four incidents at once. Returns each kind's server."""
    servers = {"close-wait": leak(server, client, 60, uid=uid)}
    for kind, port, serving, asking in (
            ("slow-reader", 8083, ("lazy", "reads", 0), ("sends",)),
            ("listen-overflow", 8080, ("web", "listens", 4), ("knocks", 20)),
            ("udp-drops", 8081, ("dns", "receives", 0), ("datagrams", 5, 10))):
        name, role, number = serving
        servers[kind] = play(server, name, role, server.address, port, number, uid=uid)
        play(client, "client", asking[0], server.address, port, *asking[1:])
    return servers


def queue_sentences(who, sender, in_full=True):
    """What is said of those four, as patterns. who(KIND, NAME) gives that of the process."""
    return {
        "listen-overflow": rf"critical: the accept queue of {who('listen-overflow', 'web')} on "
        rf"port 8080 is full \(5 waiting{', backlog 4' * in_full}\): [\d.]+ attempts to connect "
        "are dropped per second",
        "udp-drops": rf"\w+: {who('udp-drops', 'dns')} loses [\d.]+k? datagrams per second on "
        "UDP port 8081, whose buffer is full" + r" \(128K\)" * in_full,
        "close-wait": rf"warning: {who('close-wait', 'leaky')} has not closed 60 connections "
        "that the other end has closed, as on port 8082",
        "slow-reader": rf"warning: {who('slow-reader', 'lazy')} leaves [\d.]+K unread for \S+ "
        "on port 8083" + f", and the sender {sender} is held up" * in_full}


def recorded(sandbox, *args):
    """The findings in a short recording that is made with the defaults."""
    path = sandbox.dir / "short.dtr"
    sandbox.run_drilltop("record", path, "-d", 0.3, "-n", 4)
    return why("-r", path, "--threshold", "hold=0.3", *args)["finding"]


def check_said(findings, patterns):
    """Checks that there is one finding of each kind, and returns them by kind.

    Any other must be listed under one of them.
    """
    keys = {row["finding"] for row in findings if row["kind"] in patterns}
    findings = [row for row in findings if row["kind"] in patterns or row["cause"] not in keys]
    said = [(row["kind"], f"{row['severity']}: {row['summary']}") for row in findings]
    assert sorted(kind for kind, _ in said) == sorted(patterns), said
    for kind, text in said:
        assert re.fullmatch(patterns[kind], text), text
    return {row["kind"]: row for row in findings}
