"""Sockets in a tree: as `drilltop capture` keeps them, and as the kernel's own files list them."""

import socket
import struct

from trees import Link

STATES = {"established": 1, "syn-sent": 2, "syn-recv": 3, "time-wait": 6, "unconnected": 7,
          "close-wait": 8, "listen": 10}


def dumped(key, state, local=("0.0.0.0", 0), remote=("0.0.0.0", 0), tcp=None, **figures):
    """One line of tcp.dump or udp.dump. `tcp` has members of `struct socket_tcp`."""
    words = {"key": key, "state": STATES[state], "ipv6": int(":" in local[0]),
             "local": local[0], "local.port": local[1],
             "remote": remote[0], "remote.port": remote[1], **figures,
             **{f"tcp.{name}": value for name, value in (tcp or {}).items()}}
    return " ".join(f"{name}={value}" for name, value in words.items()) + "\n"


def dumps(tcp=(), udp=(), unix=()):
    return {f"proc/net/{name}.dump": "".join(lines)
            for name, lines in (("tcp", tcp), ("udp", udp), ("unix", unix))}


def listed(state, local, remote=None, inode=0, unread=0, unsent=0, uid=0, drops=0):
    """One line of tcp, tcp6, udp or udp6."""
    def end(address, port):
        packed = socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)
        return "".join(f"{word:08X}" for word, in struct.iter_unpack("I", packed)) + f":{port:04X}"

    remote = remote or ("::" if ":" in local[0] else "0.0.0.0", 0)
    return (f"   0: {end(*local)} {end(*remote)} {STATES[state]:02X} {unsent:08X}:{unread:08X} "
            f"00:00000000 00000000 {uid:5} 0 {inode} 2 0000000000000000 {drops}\n")


def net_file(name, *lines):
    return {f"proc/net/{name}": "  sl  local_address rem_address   st tx_queue\n" + "".join(lines)}


def opened(pid, *inodes):
    return {f"proc/{pid}/fd/{fd}": Link(f"socket:[{inode}]") for fd, inode in enumerate(inodes, 3)}
