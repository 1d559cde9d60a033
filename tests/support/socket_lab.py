"""Network namespaces in a sandbox, joined by a veth, with programs that run in each.

    from sandbox import sandbox_fixture  # noqa: F401
    from socket_lab import lab_fixture  # noqa: F401

    def test_listener(lab):
        server = lab.far.python("web", '''
            listener = socket.create_server(("", 80))
            say("ready")
            hold()''')
        assert server.hear() == "ready"

drilltop runs in `lab.near`, which is the sandbox's own namespace. PIDs are the sandbox's.
"""

import contextlib
import json
import select
import subprocess
import textwrap

import pytest

from sandbox import TIMEOUT, wait_until

PRELUDE = """\
import errno, os, select, socket, struct, sys, threading, time
def say(*words): print(*words, flush=True)
def hear(): return sys.stdin.readline().strip() or os._exit(0)
def hold():
    while hear(): pass
with open("/proc/self/comm", "w") as comm: comm.write({name!r})
"""


class Program:
    """It talks in lines. It is killed with the sandbox, if it has not ended before."""

    def __init__(self, side, argv, uid):
        self._sandbox = side.sandbox
        words = side.command("sh", "-c", 'echo $$; exec "$@"', "sh", *argv, uid=uid)
        self._process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                         bufsize=0)
        self.pid = int(self.hear())

    def hear(self):
        """Its next line."""
        line = b""
        while not line.endswith(b"\n"):
            assert select.select([self._process.stdout], [], [], TIMEOUT)[0], "it says nothing"
            more = self._process.stdout.read(1)
            assert more, "it has ended"
            line += more
        return line.decode().strip()

    def tell(self, line="go"):
        self._process.stdin.write(f"{line}\n".encode())

    def ask(self, line="go"):
        self.tell(line)
        return self.hear()

    def stop(self):
        """Kills it, and returns when it is gone."""
        if self._process.poll() is None:
            # It may end by itself meanwhile.
            self._sandbox.run("sh", "-c", f"kill -KILL {self.pid} 2>/dev/null; true")
        self._process.wait(TIMEOUT)
        self._process.stdin.close()
        self._process.stdout.close()


class Side:
    """One namespace. `pid` is an idle process in it, and `link` its end of the veth."""

    def __init__(self, lab, holder, link, host):
        self.sandbox, self._programs = lab.sandbox, lab.programs
        self.holder, self.pid = holder, holder.pid
        self.link, self.mac = link, f"02:00:00:00:00:{host:02x}"
        self.address, self.address6 = f"192.0.2.{host}", f"2001:db8::{host:x}"
        # As in net:[4026531840].
        self.id = (holder.proc / "ns/net").stat().st_ino

    def command(self, *argv, uid=0):
        user = [f"--setuid={uid}", f"--setgid={uid}"] if uid else []
        return [*self.sandbox.prefix(), "nsenter", "--net", f"--target={self.pid}", *user,
                *map(str, argv)]

    def run(self, *argv, uid=0):
        """Runs a command to its end, and returns its output."""
        done = subprocess.run(self.command(*argv, uid=uid), stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=TIMEOUT)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self, *argv, uid=0):
        program = Program(self, argv, uid)
        self._programs.callback(program.stop)
        return program

    def python(self, name, script, uid=0):
        """Starts a script as a process of that name. PRELUDE has what it may use."""
        return self.start("/usr/bin/python3", "-Sc",
                          PRELUDE.format(name=name) + textwrap.dedent(script), uid=uid)

    def set(self, setting, value):
        """One of the namespace's own sysctls, as in set("ipv4/tcp_syncookies", 0)."""
        assert not setting.startswith(("/", "..")) and setting not in MACHINE_WIDE
        self.run("sh", "-c", f"echo '{value}' >/proc/sys/net/{setting}")

    def filter(self, hook, rule):
        """Adds an nftables rule, as in filter("input", "tcp dport 80 drop")."""
        self.run("nft", f"add table inet lab; add chain inet lab {hook} "
                 f"{{ type filter hook {hook} priority 0; }}; add rule inet lab {hook} {rule}")

    def unfilter(self):
        self.run("nft", "delete table inet lab")

    def nstat(self):
        """Every protocol counter, by nstat's name for it."""
        return json.loads(self.run("nstat", "-asjz"))["kernel"]

    def bring_up(self, peer):
        """It is told its neighbour, so that no connection waits for one to be found."""
        self.run("sh", "-ec", f"""ip link set lo up
            ip link set {self.link} addrgenmode none address {self.mac}
            ip address add {self.address}/30 dev {self.link}
            ip address add {self.address6}/126 dev {self.link} nodad
            ip link set {self.link} up
            ip neighbour add {peer.address} lladdr {peer.mac} dev {self.link}
            ip neighbour add {peer.address6} lladdr {peer.mac} dev {self.link}""")

    def wait_up(self):
        wait_until(lambda: "state UP" in self.run("ip", "link", "show", self.link), "the link")


# Some kernels let any namespace write these, although they hold for all.
MACHINE_WIDE = ("netfilter/nf_conntrack_max", "netfilter/nf_conntrack_buckets", "nf_conntrack_max",
                "ipv4/tcp_mem", "ipv4/udp_mem")


class Lab:
    """`near` is 192.0.2.1 and 2001:db8::1, and `far` is 192.0.2.2 and 2001:db8::2."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.programs = contextlib.ExitStack()
        self._links = 0
        self.near, self.far = self.add_link()

    def add_link(self):
        """Another namespace and a veth to it. Returns the near side and the far one."""
        number, base = self._links, 4 * self._links
        self._links += 1
        holder = self.sandbox.spawn()
        holder.do("isolate")
        near = Side(self, self.sandbox.init, f"near{number}", base + 1)
        far = Side(self, holder, f"far{number}", base + 2)
        near.run(*f"ip link add {near.link} type veth peer name {far.link} netns {far.pid}".split())
        near.bring_up(far)
        far.bring_up(near)
        near.wait_up()
        far.wait_up()
        return near, far

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.programs.close()


@pytest.fixture(name="lab")
def lab_fixture(sandbox):
    with Lab(sandbox) as lab:
        yield lab
