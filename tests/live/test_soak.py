"""Sampling every 50 ms while things come and go, nothing grows once the history ring is full.

DRILLTOP_SOAK is the number of seconds. Under the sanitizers, each ending is also a check for leaks.
"""

import contextlib
import os
import signal
import struct
import subprocess
import time
from pathlib import Path

from cgroups import BASE, cgroups_fixture  # noqa: F401
from cgtrees import id_of
from guest_image import compiled
from metrics import Server
from program import reports
from sandbox import TIMEOUT, child_of
from screens import PATIENCE, Session
from uring_users import spawn_user

SECONDS = float(os.environ.get("DRILLTOP_SOAK", 20))
SANITIZED = bool(os.environ.get("DRILLTOP_SANITIZED"))
PANES = "012345678"
# However slow the machine, each third of the run goes through the panes twice.
ROUNDS = 6 * len(PANES)
ALIVE = 3
EXPORTED = "-T default -T task -T ring -T worker".split()
# Each table's cache of texts takes some hundred rounds to fill, and busy processes' files are kept
# open. ASan maps memory as its quarantine fills.
TOLERANCE = {"heap": (64 if SECONDS >= 300 else 256) << 10, "descriptors": 16} | (
    {} if SANITIZED else {"mappings": 6})


def hide_other_cgroups(cgroups):
    """As in a container, our own become the top. Other tests' would make the tables grow."""
    script = ["top=$(mktemp -d)"]
    ours = {each.parent: each for each in cgroups.dirs("")}
    for mount in {each.resolve() for each in BASE.iterdir() if each.is_dir()}:
        script += ([f"mount --bind {ours[mount]} $top", f"umount {mount}",
                    f"mount --move $top {mount}"] if mount in ours else [f"umount {mount}"])
    cgroups.sandbox.run("sh", "-ec", "; ".join([*script, "rmdir $top"]))


class Churn:
    """Each round starts a container with threads, a ring and counters, and ends an older one."""

    def __init__(self, cgroups):
        self._cgroups, self._sandbox, self._alive = cgroups, cgroups.sandbox, []

    def round(self, number):
        name = f"docker-{id_of(str(number))}.scope"
        for directory in self._cgroups.dirs(name):
            directory.mkdir()
        user = spawn_user(self._sandbox)
        user.do("ring", 8, 0)
        user.do("nops", 20)
        user.do("counters", 2)
        thread = user.thread()
        thread.do("join", f"worker{number}")
        thread.do("add", "parks", number)
        self._alive.append((name, user, thread, number))
        script = [f"echo {user.pid} >{each.parent.parent / name}/cgroup.procs"
                  for each in self._cgroups.dirs(name)]
        script.append(f"ip link add a{number} up numrxqueues 2 type veth peer name b{number}")
        script.append(f"for n in 1 2 3; do (printf brief{number} >/proc/self/comm); done")
        if len(self._alive) > ALIVE:
            script.append(f"ip link del a{self._end(*self._alive.pop(0))}")
        self._sandbox.run("sh", "-ec", "; ".join(script))

    def _end(self, name, user, thread, number):
        user.kill()
        user.hang_up()
        thread.hang_up()
        self._cgroups.remove(name)
        return number


class Gauge:
    """What one drilltop holds, read after each round."""

    def __init__(self, sandbox, name, shim, *more):
        self._file, self._readings, self.pid = sandbox.dir / f"heap-{name}", [], None
        # What glibc keeps in a thread's cache would count as in use.
        self.wrapper = ["env", f"LD_PRELOAD={shim}", f"HEAP_FILE={self._file}", *more,
                        "GLIBC_TUNABLES=glibc.malloc.tcache_count=0",
                        f"ASAN_OPTIONS=verify_asan_link_order=0:{os.getenv('ASAN_OPTIONS', '')}"]

    def read(self):
        proc = Path(f"/proc/{self.pid}")
        self._readings.append({"heap": struct.unpack("N", self._file.read_bytes())[0],
                               "descriptors": len(list((proc / "fd").iterdir())),
                               "mappings": (proc / "maps").read_bytes().count(b"\n")})

    def growth(self):
        """Of the lower quartile, from the second third of the run to the last.

        The lowest reading would not do: it depends on which pane was open when it was taken.
        """
        def low(readings, what):
            return sorted(each[what] for each in readings)[len(readings) // 4]

        third = len(self._readings) // 3
        return {what: low(self._readings[-third:], what)
                - low(self._readings[third:2 * third], what) for what in TOLERANCE}

    def __str__(self):
        some = self._readings[::len(self._readings) // 24]
        return "".join(f"\n  {what}: {[each[what] for each in some]}" for what in TOLERANCE)

    def grown(self):
        return {what for what, gain in self.growth().items() if gain > TOLERANCE[what]}


@contextlib.contextmanager
def in_background(sandbox, gauge, *args):
    """Yields a list, which gets what it wrote to standard error."""
    said = []
    with subprocess.Popen(sandbox.command(*args, "-d", 0.05, wrapper=gauge.wrapper),
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        gauge.pid = child_of(process.pid)
        try:
            yield said
        finally:
            os.kill(gauge.pid, signal.SIGTERM)
            said += process.communicate(timeout=TIMEOUT)[1].decode().splitlines()


def test_nothing_grows(cgroups):
    sandbox, shim = cgroups.sandbox, compiled("heap_shim.c", "-shared", "-fPIC", "-pthread")
    hide_other_cgroups(cgroups)
    sandbox.run("ip", "link", "set", "lo", "up")
    gauges = {name: Gauge(sandbox, name, shim) for name in ("screen", "record", "serve")}
    leaky = Gauge(sandbox, "leaky", shim, "HEAP_LEAK=1")
    churn, recording = Churn(cgroups), sandbox.dir / "soak.dtr"
    with (Session(sandbox.command("-d", 0.05, "--history", "64KiB",
                                  wrapper=gauges["screen"].wrapper), size=(120, 30)) as term,
          in_background(sandbox, gauges["record"], "record", recording,
                        "-T", "thread") as recorder_said,
          in_background(sandbox, leaky, "record", sandbox.dir / "leaky.dtr",
                        "--readers", "nic") as leaky_said,
          contextlib.closing(Server(sandbox, *EXPORTED,
                                    wrapper=gauges["serve"].wrapper)) as server):
        term.see("PID")
        gauges["screen"].pid, gauges["serve"].pid = child_of(term.pid), server.pid
        start, number = time.monotonic(), 0
        while number < ROUNDS or time.monotonic() < start + SECONDS:
            churn.round(number)
            term.keys(PANES[number % len(PANES)])
            server.page()
            for gauge in (*gauges.values(), leaky):
                gauge.read()
            number += 1
            time.sleep(max(start + number / 4 - time.monotonic(), 0))
        term.keys("q")
        assert term.wait_exit(PATIENCE) == 0, term.screen()
    growth = {name: gauge.growth() for name, gauge in (gauges | {"leaky": leaky}).items()}
    print(f"{number} rounds in {time.monotonic() - start:.0f} s: {growth}")
    for name, gauge in gauges.items():
        print(name, gauge)
    assert leaky.grown() == set(TOLERANCE), growth
    assert any("LeakSanitizer" in line for line in leaky_said) == SANITIZED
    assert recorder_said == []
    assert not any(gauge.grown() for gauge in gauges.values()), growth

    # It is no soak unless they were seen to come and go.
    keys = {"task": "pid", "thread": "tid", "container": "id", "net": "name", "queue": "queue",
            "ring": "inode", "worker": "worker"}
    found = reports("-r", recording, "--from", "-20s",
                    *(word for table, key in keys.items() for word in ("-T", table, "-f", key)))
    for table, key in keys.items():
        seen = {row[key] for report in found for row in report[table]}
        assert len(seen - {row[key] for row in found[-1][table]}) >= ALIVE, table
