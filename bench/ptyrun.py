"""Runs a program in a pseudo-terminal, and logs its output against its CPU clock."""

from __future__ import annotations

import contextlib
import os
import re
import select
import signal
import subprocess
import termios
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyte  # type: ignore[import]

import sandbox

COLUMNS, ROWS = 160, 50
# Output that follows a silence of this many seconds starts a new burst.
BURST_GAP = 0.1
# And a repaint has ended after this many.
REPAINT_GAP = 0.03


@dataclass(frozen=True)
class Output:
    """Bytes, with the seconds of wall time and of CPU from the program's start to their arrival."""

    data: bytes
    wall: float
    cpu: float


class Run:
    """One run of a program, as the sandbox's user, with only `files` in its home."""

    def __init__(self, argv: Sequence[str], files: Mapping[str, str],
                 capabilities: Sequence[str] = (), piped: bool = False) -> None:
        """With `piped`, it has a pipe in place of the terminal."""
        self.name = Path(argv[0]).name
        self.log: list[Output] = []
        self._master, slave = os.pipe() if piped else os.openpty()
        if not piped:
            termios.tcsetwinsize(slave, (ROWS, COLUMNS))
        env = {"HOME": str(sandbox.new_home(files)), "PATH": sandbox.PATH,
               "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        # The CPU clock runs on through exec. A stop just before the last one lets us take off
        # what the launchers used.
        launch = sandbox.unprivileged(["sh", "-c", 'kill -STOP $$; exec "$@"', "sh", *argv],
                                      capabilities)
        self._process = subprocess.Popen(["setsid", *([] if piped else ["--ctty"]), *launch],
                                         stdin=subprocess.DEVNULL if piped else slave,
                                         stdout=slave, stderr=slave, env=env, cwd="/")
        os.close(slave)
        pid = self._process.pid
        if not os.WIFSTOPPED(os.waitpid(pid, os.WUNTRACED)[1]):
            raise sandbox.BenchError(f"cannot start {self.name}: {os.read(self._master, 999)!r}")
        self._clock = ~pid << 3 | 2  # As clock_getcpuclockid(3): all threads, in nanoseconds.
        self._cpu_start = time.clock_gettime(self._clock)
        self._wall_start = time.monotonic()
        os.kill(pid, signal.SIGCONT)

    def __enter__(self) -> Run:
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        os.close(self._master)

    def wall(self) -> float:
        return time.monotonic() - self._wall_start

    def cpu(self) -> float:
        return time.clock_gettime(self._clock) - self._cpu_start

    def peak_rss(self) -> int:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        match = re.search(r"^VmHWM:\s*(\d+) kB", status, re.MULTILINE)
        if not match:
            raise self._failure("ended early")
        return int(match[1]) * 1024

    def read_until(self, wall: float) -> None:
        while (left := wall - self.wall()) > 0:
            self._read(left)

    def first_showing(self, word: str, rows: int, timeout: float = 30) -> Output:
        """Waits until `word` is in that many rows of the screen, and returns what put it there."""
        # Emulating the terminal is slow and would delay the clock readings, so it comes after.
        while b"".join(output.data for output in self.log).count(word.encode()) < rows:
            if self.wall() > timeout:
                raise self._failure(f"did not show {word!r} within {timeout:g} s")
            self._read(1)
        self.read_until(self.wall() + BURST_GAP)
        for output, screen in self._replay():
            if sum(word in line for line in screen.display) >= rows:
                return output
        raise self._failure(f"wrote {word!r}, but not in {rows} rows")

    def type(self, keys: bytes) -> None:
        os.write(self._master, keys)

    def answer_time(self, keys: bytes) -> float:
        """Seconds from typing to the last byte of the repaint that follows."""
        seen, typed = len(self.log), self.wall()
        self.type(keys)
        self._read(1)
        if len(self.log) == seen:
            raise self._failure(f"did not answer the key {keys!r}")
        while select.select([self._master], [], [], REPAINT_GAP)[0]:
            self._read(0)
        return self.log[-1].wall - typed

    def bursts(self) -> list[Output]:
        """The log with each burst of output joined, and timed by its end."""
        bursts: list[Output] = []
        for output in self.log:
            if bursts and output.wall - bursts[-1].wall < BURST_GAP:
                output = Output(bursts.pop().data + output.data, output.wall, output.cpu)
            bursts.append(output)
        return bursts

    def _read(self, timeout: float) -> None:
        if select.select([self._master], [], [], timeout)[0]:
            try:
                data = os.read(self._master, 1 << 16)
            except OSError:
                data = b""
            if not data:
                raise self._failure(f"ended early, with status {self._process.wait()}")
            self.log.append(Output(data, self.wall(), self.cpu()))

    def _replay(self) -> Iterator[tuple[Output, pyte.Screen]]:
        screen = pyte.Screen(COLUMNS, ROWS)
        stream = pyte.ByteStream(screen)
        for output in self.log:
            stream.feed(output.data)
            yield output, screen

    def _failure(self, what: str) -> sandbox.BenchError:
        replay = list(self._replay())
        text = "\n".join(line.rstrip() for line in replay[-1][1].display) if replay else ""
        return sandbox.BenchError(f"{self.name} {what}\n{text}".rstrip())
