"""A QEMU guest on a Debian kernel, for what must not be done to the host or cannot be done on it.

    @pytest.fixture(scope="module", params=KERNELS)
    def guest(request):
        with Guest(request.param, programs=["fio"]) as guest:
            yield guest

    def test_cpus(guest):
        guest.run("echo 0 >/sys/devices/system/cpu/cpu1/online")
        [report] = guest.reports("-n", 1, "-T", "cpu")

A boot takes seconds, so share a guest among the tests of a file. Put the file in tests/guest/,
which keeps it from running under sanitizers. The CPUs are emulated and slow: compare counts.

Inside there are busybox, drilltop, and a writable / in memory. Commands run as root, or as `uid`.
"""

import contextlib
import itertools
import json
import os
import shlex
import socket
import struct
import subprocess
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from guest_image import compiled, find_program, kernel_file, write_image
from processes import children
from program import overriding
from sandbox import refusal

__all__ = ["KERNELS", "Guest", "compiled", "running"]

KERNELS = ("6.1", "6.12")
TIMEOUT = 120
LIFETIME = 1800
TIMED_OUT = -1
HEAD = struct.Struct("<iiII")
DIE_WITH_PARENT = ["setpriv", "--pdeathsig", "KILL"]
# With a thread for each CPU, QEMU 7.2 can run stale code while the kernel patches itself, as it
# does for a first CPU quota or tracepoint. The guest then panics at a breakpoint.
EMULATION = ["-accel", "tcg,thread=single", "-cpu", "qemu64,+rdrand"]

# The guests whose consoles are shown when a test fails.
running = []


@dataclass(frozen=True)
class Nic:
    """`name` and `address` are the guest's end; `tap` and `peer` are the other."""

    address: str
    mac: str
    tap: str
    peer: str
    peer_mac: str
    device: str
    queues: int
    name: str = ""


# By driver. QEMU's vmxnet3 has several queues towards the guest, but takes a tap with one.
NICS = {
    "virtio_net": Nic("10.0.0.2", "52:54:00:00:00:02", "tap0", "10.0.0.1",
                      "52:54:00:00:00:01", "virtio-net-pci,mq=on,vectors=10", 4),
    "vmxnet3": Nic("10.0.1.2", "52:54:00:00:01:02", "tap1", "10.0.1.1",
                   "52:54:00:00:01:01", "vmxnet3", 1),
}


def as_user(command, uid):
    if not uid:
        return command
    return f"HOME=/tmp exec nsenter -F -S {uid} -G {uid} sh -ec {shlex.quote(command)}"


def drilltop_command(*args):
    return shlex.join(["drilltop", *overriding(args)])


def parse_reports(output):
    """A last line that is still being written is left out."""
    return [json.loads(line.decode()) for line in output.split(b"\n")[:-1]]


class Job:
    """A command in the background, in a session of its own. One simple command keeps `pid`."""

    def __init__(self, guest, command, uid):
        self._guest = guest
        self._files = files = f"/tmp/job{next(guest._serial)}"
        script = shlex.quote(f"echo $$ >{files}.pid; {as_user(command, uid)}")
        self.pid = int(guest.run(f"""
            mkfifo {files}.pid
            (set +e; setsid sh -ec {script} >{files}.out 2>{files}.err; echo $? >{files}.status) &
            cat {files}.pid"""))

    def output(self):
        """Its standard output so far, as bytes."""
        return self._guest.read(f"{self._files}.out")

    def errors(self):
        return self._guest.read(f"{self._files}.err").decode(errors="replace")

    def status(self):
        """None while it runs."""
        with contextlib.suppress(FileNotFoundError, ValueError):
            return int(self._guest.read(f"{self._files}.status"))
        return None

    def wait(self, status=0):
        """Waits for its end, checks the status unless that is None, and returns its output."""
        self._guest.wait_until(lambda: self.status() is not None, f"job {self.pid} to end")
        assert status in (None, self.status()), f"status {self.status()}: {self.errors()}"
        return self.output()

    def stop(self, signal="KILL"):
        """Signals its process group, waits for its end, and returns its output."""
        if self.status() is None:
            self._guest.execute(f"kill -{signal} -{self.pid}", status=None)
        return self.wait(None)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()


class Monitor(Job):
    """drilltop printing JSON reports while the test goes on. It starts with one report read."""

    def __init__(self, guest, args, uid):
        super().__init__(guest, drilltop_command("--format", "json", *args), uid)
        self._seen = 0
        self._read(1)

    def _read(self, total):
        def enough():
            ended, output = self.status() is not None, self.output()
            assert not ended, f"drilltop ended: {self.errors()}"
            return output.count(b"\n") >= total and output

        fresh = parse_reports(self._guest.wait_until(enough, "a report"))[self._seen:]
        self._seen += len(fresh)
        self.last = fresh[-1]
        return fresh

    def catch_up(self):
        """The unread reports, up to one whose sample began after this call."""
        return self._read(self.output().count(b"\n") + 2)

    def next(self):
        """A report whose sample began after this call."""
        return self.catch_up()[-1]


class Guest:
    """A booted guest. It ends when it is closed, when the test run does, or after LIFETIME.

    kernel    One of KERNELS.
    cgroups   "v2", "v1" or "hybrid". 6.12 has no v1 memory or cpuset controller.
    programs  Names or paths of the host's programs, or "runc", or compiled("helper.c"). They come
              with their libraries, and go before busybox on PATH.
    files     {path inside: bytes, or the host's file or folder}. A library brings those it needs.
    modules   Kernel modules to load, with those that they need.
    disk      The MiB of an empty virtio disk, /dev/vda.
    nics      Keys of NICS, which become eth0 and so on; `guest.nics[driver]` is a Nic. Each is up,
              has its addresses, and is silent until a test sends. The taps are in a network
              namespace with nothing else in it: see `outside`. Needs root.
    cpus      2 by default, or 4 with NICs, whose drivers use a queue for each CPU.
    memory    In MiB.
    qemu      More arguments for QEMU, such as ["-device", "nvme,serial=1"].
    append    More words for the kernel's command line.
    """

    def __init__(self, kernel, cgroups="v2", *, programs=(), files=None, modules=(), disk=0,
                 nics=(), cpus=None, memory=512, qemu=(), append=""):
        assert kernel in KERNELS and cgroups in ("v2", "v1", "hybrid")
        if nics and refusal():
            pytest.skip(refusal())
        self.kernel, self.cgroups = kernel, cgroups
        # The kernel numbers interfaces as their drivers load, and drivers name IRQs after them.
        self.nics = {driver: replace(NICS[driver], name=f"eth{number}")
                     for number, driver in enumerate(nics)}
        self.cpus = cpus or (4 if nics else 2)
        self._serial = itertools.count()
        with contextlib.ExitStack() as self._cleanup:
            self._dir = Path(self._cleanup.enter_context(
                tempfile.TemporaryDirectory(prefix="guest-")))
            write_image(self._dir / "initramfs", kernel, programs,
                        ["virtio_pci", "virtio_console", *["virtio_blk"] * bool(disk), *nics,
                         *modules], files or {})
            self._boot(["-smp", str(self.cpus), "-m", str(memory), *self._devices(disk), *qemu],
                       append)
            self._connect_nics()
            running.append(self)
            self._cleanup.callback(running.remove, self)
            self._cleanup = self._cleanup.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._cleanup.close()

    def __str__(self):
        return f"the guest on {self.kernel} with cgroup {self.cgroups}"

    # Commands

    def execute(self, command, status=0, *, input=b"", uid=0, timeout=TIMEOUT):
        """Runs a script with `sh -e`, and returns the CompletedProcess, with bytes in it.

        The status is checked unless it is None. What the script leaves in the background stays.
        """
        __tracebackhide__ = True
        code, output, errors = self._ask("r", timeout, as_user(command, uid), input, timeout)
        if code == TIMED_OUT or status not in (None, code):
            ending = f"took over {timeout} s" if code == TIMED_OUT else f"gave status {code}"
            said = (output[-2000:] + errors[-4000:]).decode(errors="replace")
            raise AssertionError(f"{command}\n{ending}:\n{said}")
        return subprocess.CompletedProcess(command, code, output, errors)

    def run(self, command, **how):
        """Runs a script that must succeed, and returns its output as text."""
        __tracebackhide__ = True
        return self.execute(command, **how).stdout.decode()

    def start(self, command, uid=0):
        """Starts a Job, which a `with` block stops at its end."""
        return Job(self, command, uid)

    def run_drilltop(self, *args, status=0, **how):
        return self.execute(drilltop_command(*args), status, **how)

    def reports(self, *args, **how):
        return parse_reports(self.run_drilltop("--format", "json", *args, **how).stdout)

    def monitor(self, *args, delay=0.2, uid=0):
        """Starts a Monitor. Use it in a `with` block."""
        return Monitor(self, ("-d", delay, *args), uid)

    @contextlib.contextmanager
    def recording(self, path, *args):
        """Gives a function that replays, with `args`, a sample that began after its call."""
        def replay():
            return parse_reports(self.run_drilltop("-r", path, "--format", "json", *args,
                                                   status=None).stdout)

        def next_report():
            count = len(replay())
            return self.wait_until(lambda: replay()[count + 1:], "two more samples")[0]

        with self.start(drilltop_command("record", path, "-d", 0.2)):
            yield next_report

    def outside(self, *argv):
        """Runs one of the host's programs on the taps' side, and returns its output."""
        done = subprocess.run([*self.outside_prefix(), *map(str, argv)], timeout=TIMEOUT,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def set_link(self, nic, up):
        """Plugs a NIC's cable in, or pulls it out. The guest learns of it a moment later."""
        self._commands.sendall(f"set_link {nic.tap} {'on' if up else 'off'}\n".encode())

    def outside_prefix(self):
        """What to put before a command for it to run on the taps' side."""
        assert self.nics, "only a guest with NICs has a network namespace"
        return ["nsenter", f"--target={self._qemu.pid}", "--net"]

    @staticmethod
    def wait_until(probe, what):
        """Returns the first true result of `probe`, which is called seldom to spare the guest."""
        deadline = time.monotonic() + TIMEOUT
        while not (result := probe()):
            assert time.monotonic() < deadline, f"waited {TIMEOUT} s for {what}"
            time.sleep(0.05)
        return result

    # Files

    def read(self, path):
        """A file's bytes. This starts no process, and raises OSError as open() would."""
        error, contents, _ = self._ask("g", 0, path)
        if error:
            raise OSError(error, os.strerror(error), str(path))
        return contents

    def write(self, path, contents, mode=0o644):
        """Writes bytes or text, in a folder that exists."""
        error, _, _ = self._ask("p", mode, path, os.fsencode(contents))
        if error:
            raise OSError(error, os.strerror(error), str(path))

    def copy_in(self, source, folder):
        """Copies the host's file or folder into a folder, which is made if need be."""
        source, folder = Path(source), shlex.quote(str(folder))
        archive = subprocess.check_output(["tar", "-cC", source.parent, "--", source.name])
        self.execute(f"mkdir -p {folder}; tar -xoC {folder}", input=archive)

    def copy_out(self, source, folder):
        """Copies the guest's file or folder into the host's folder, and returns the copy's path."""
        source = Path(source)
        archive = self.execute(shlex.join(["tar", "-cC", str(source.parent), source.name])).stdout
        subprocess.run(["tar", "-xmoC", folder], input=archive, check=True)
        return Path(folder) / source.name

    def console(self, lines=40):
        """The last of what the kernel and QEMU printed."""
        text = (self._dir / "console").read_text(errors="replace")
        return "\n".join(text.splitlines()[-lines:])

    # QEMU

    def stall(self, seconds):
        """Does not run it for so long, as an overloaded host would not."""
        [qemu] = children(self._qemu.pid)
        subprocess.run(["sh", "-c", 'kill -STOP "$0"; sleep "$1"; kill -CONT "$0"', str(qemu),
                        str(seconds)], check=True, start_new_session=True)

    def _devices(self, disk):
        words = []
        if disk:
            with open(self._dir / "disk", "wb") as file:
                file.truncate(disk << 20)
            words += ["-drive", "file=disk,format=raw,if=virtio,cache=unsafe"]
        for nic in self.nics.values():
            words += ["-netdev", f"tap,id={nic.tap},ifname={nic.tap},queues={nic.queues},"
                      "script=no,downscript=no,vhost=off",
                      "-device", f"{nic.device},netdev={nic.tap},mac={nic.mac},romfile="]
        return words

    def _boot(self, arguments, append):
        self._channel, theirs = socket.socketpair()
        self._commands, commands = socket.socketpair()
        self._cleanup.enter_context(self._channel)
        self._cleanup.enter_context(self._commands)
        # On a busy host, the kernel would take a stalled CPU for a broken timer or clock.
        # QEMU translates a program again for each address that it is loaded at: hence norandmaps.
        line = ("console=ttyS0 loglevel=5 panic=-1 mitigations=off cryptomgr.notests norandmaps "
                f"no_timer_check tsc=reliable cgroups={self.cgroups} {append}")
        with theirs, commands, open(self._dir / "console", "ab") as console:
            self._qemu = subprocess.Popen(
                [*(["unshare", "--net"] if self.nics else []), *DIE_WITH_PARENT,
                 "timeout", "--foreground", "--kill-after=5", str(LIFETIME), *DIE_WITH_PARENT,
                 find_program("qemu-system-x86_64"), "-nodefaults", "-no-user-config", "-no-reboot",
                 "-display", "none", *EMULATION, "-serial", "stdio",
                 "-kernel", kernel_file(self.kernel), "-initrd", "initramfs", "-append", line,
                 "-chardev", f"socket,id=agent,fd={theirs.fileno()}",
                 "-chardev", f"socket,id=commands,fd={commands.fileno()}", "-mon", "commands",
                 "-device", "virtio-serial-pci,max_ports=2",
                 "-device", "virtserialport,chardev=agent", *arguments],
                cwd=self._dir, pass_fds=[theirs.fileno(), commands.fileno()],
                stdin=subprocess.DEVNULL, stdout=console, stderr=console)
        self._cleanup.callback(self._qemu.wait)
        self._cleanup.callback(self._qemu.terminate)
        self._exchange(b"", 2 * TIMEOUT)

    def _connect_nics(self):
        """With fixed neighbours and no IPv6 addresses, neither side sends anything by itself."""
        for nic in self.nics.values():
            self.outside("sh", "-ec", f"""
                ip link set {nic.tap} address {nic.peer_mac} addrgenmode none
                ip address add {nic.peer}/24 dev {nic.tap}
                ip link set {nic.tap} up
                ip neighbour add {nic.address} lladdr {nic.mac} dev {nic.tap}""")
            self.run(f"""
                echo 1 >/proc/sys/net/ipv6/conf/{nic.name}/disable_ipv6
                ip address add {nic.address}/24 dev {nic.name}
                ip link set {nic.name} up
                arp -i {nic.name} -s {nic.peer} {nic.peer_mac}""")

    def _ask(self, kind, number, first, second=b"", timeout=TIMEOUT):
        first = os.fsencode(first)
        head = HEAD.pack(ord(kind), number, len(first), len(second))
        return self._exchange(head + first + second, timeout + 30)

    def _exchange(self, request, timeout):
        __tracebackhide__ = True
        try:
            self._channel.settimeout(timeout)
            self._channel.sendall(request)
            _, number, *sizes = HEAD.unpack(self._receive(HEAD.size))
            return number, *map(self._receive, sizes)
        except OSError as error:
            # A late reply would be taken for that of the next request.
            self._channel.close()
            raise AssertionError(f"{self} is lost ({error}):\n{self.console()}") from None

    def _receive(self, size):
        data = bytearray()
        while len(data) < size:
            if not (more := self._channel.recv(size - len(data))):
                raise ConnectionError("QEMU has ended")
            data += more
        return bytes(data)
