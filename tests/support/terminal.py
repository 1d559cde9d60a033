"""Drives a real program in a real terminal: keys in, screen out.

The terminal is a tmux server of its own, on a socket in a temporary directory.

    with Terminal(["top"], size=(80, 24)) as term:
        term.wait_for(r"PID +USER")
        term.keys("q")
        assert term.wait_exit() == 0

Columns and rows count from 0. scripts/screenshot uses this module too.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from processes import children, session

TIMEOUT = 10.0

TMUX_CONFIG = """
set -g status off
set -g escape-time 0
set -g default-shell /bin/sh
set -g default-terminal tmux-256color
"""

INHERITED = ("PATH", "DRILLTOP_THRESHOLDS", "ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS")

SHELLS = {"bash": ["bash", "--norc", "--noprofile", "--noediting", "-i"], "dash": ["dash", "-i"]}

# The exit status travels as the window title, behind the program's last output. So once the
# status is known, the screen is final.
STATUS_TITLE = "\033]2;exit $?\007"

# tmux reports cells of the VT100 line-drawing set by their letters.
LINE_DRAWING = str.maketrans("`afgjklmnopqrstuvwxyz{|}~,+.-0h",
                             "◆▒°±┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·←→↓↑█▒")

SGR_FLAGS = {
    1: {"bold": True}, 2: {"dim": True}, 3: {"italic": True}, 4: {"underline": True},
    7: {"reverse": True}, 22: {"bold": False, "dim": False}, 23: {"italic": False},
    24: {"underline": False}, 27: {"reverse": False},
}

# A palette index, red-green-blue, or None for the terminal's default.
Colour = int | tuple[int, ...] | None


@dataclass(frozen=True)
class Cell:
    """One column of one row. The second column of a wide character has no text."""

    text: str = " "
    fg: Colour = None
    bg: Colour = None
    bold: bool = False
    dim: bool = False
    italic: bool = False
    underline: bool = False
    reverse: bool = False


@dataclass(frozen=True)
class Modes:
    """What a full-screen program must put back. The defaults are those of a new terminal."""

    alternate_screen: bool = False
    cursor_visible: bool = True
    mouse: bool = False
    mouse_sgr: bool = False
    keypad: bool = False


def char_width(char: str) -> int:
    if unicodedata.category(char) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1


@functools.cache
def apply_sgr(pen: Cell, parameters: str) -> Cell:
    codes = [int(part.split(":")[0] or 0) for part in parameters.split(";")]
    while codes:
        code = codes.pop(0)
        change: dict[str, Any] = {}
        if code == 0:
            pen = Cell()
        elif code in SGR_FLAGS:
            change = SGR_FLAGS[code]
        elif code in (38, 48, 58):
            indexed = codes.pop(0) == 5
            colour = codes.pop(0) if indexed else tuple(codes.pop(0) for _ in "rgb")
            if code != 58:  # The underline's own colour is not kept.
                change = {"fg" if code == 38 else "bg": colour}
        elif code // 10 in (3, 4):
            change = {"fg" if code < 40 else "bg": None if code % 10 == 9 else code % 10}
        elif code // 10 in (9, 10):
            change = {"fg" if code < 100 else "bg": 8 + code % 10}
        pen = replace(pen, **change)
    return pen


@functools.cache
def cells_of(pen: Cell, char: str) -> tuple[Cell, ...]:
    """A combining character has none of its own."""
    return (replace(pen, text=char), replace(pen, text=""))[:char_width(char)]


@functools.lru_cache(maxsize=4096)
def parse_row(line: str, pen: Cell, drawing: bool) -> tuple[tuple[Cell, ...], Cell, bool]:
    """Its cells, and the pen and character set that the next row starts with."""
    row: list[Cell] = []
    for sgr, char in re.findall(r"\033\[([\d;:]*)m|(.)", line):
        if not char:
            pen = apply_sgr(pen, sgr)
        elif char in "\016\017":
            drawing = char == "\016"
        elif cells := cells_of(pen, char.translate(LINE_DRAWING) if drawing else char):
            row += cells
        elif row:
            base = -1 if row[-1].text else -2
            row[base] = replace(row[base], text=row[base].text + char)
    return tuple(row), pen, drawing


class Screen:
    """A snapshot: `cells[row][column]`, `lines` without trailing blanks, and all as `text`."""

    def __init__(self, capture: str, columns: int) -> None:
        self.cells: list[list[Cell]] = []
        blank = pen = Cell()
        drawing = False
        for line in capture.removesuffix("\n").split("\n"):
            row, pen, drawing = parse_row(line, pen, drawing)
            self.cells.append([*row, *[blank] * (columns - len(row))])
        self.lines = ["".join(cell.text for cell in row).rstrip() for row in self.cells]
        self.text = "\n".join(self.lines)

    def __contains__(self, text: str) -> bool:
        return text in self.text

    def __repr__(self) -> str:
        return "\n".join(f"{number:3}|{line}" for number, line in enumerate(self.lines))

    def search(self, pattern: str) -> re.Match[str] | None:
        """Matches a regular expression, in which ^ and $ are the ends of a row."""
        return re.search(pattern, self.text, re.MULTILINE)

    def find(self, pattern: str) -> tuple[int, int]:
        """The column and row at which a regular expression first matches."""
        for row, line in enumerate(self.lines):
            if match := re.search(pattern, line):
                return sum(map(char_width, line[:match.start()])), row
        raise AssertionError(f"{pattern!r} is not on the screen:\n{self}")

    def reversed_rows(self) -> list[int]:
        """The rows that are mostly in reverse video."""
        return [number for number, row in enumerate(self.cells)
                if 2 * sum(cell.reverse for cell in row) > len(row)]

    def colours(self) -> set[Colour]:
        """Every colour in use, other than the terminal's defaults."""
        return {colour for row in self.cells for cell in row
                for colour in (cell.fg, cell.bg) if colour is not None}


class Terminal:
    """A terminal with `argv` running in it. It stays open after the program ends.

    The program gets an empty HOME, a UTF-8 locale and little else; `env` adds to that, and a
    value of None removes a variable.

    With `shell` set to "bash" or "dash", `argv` is typed at an interactive shell, which gives
    job control. bash repairs the tty settings when a job stops or is killed, so use dash to see
    what the program itself left.
    """

    def __init__(self, argv: Sequence[str | Path], *, size: tuple[int, int] = (80, 24),
                 env: Mapping[str, str | Path | None] | None = None,
                 cwd: str | Path | None = None, shell: str | None = None) -> None:
        with contextlib.ExitStack() as cleanup:
            self._dir = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="term-")))
            self.home = self._dir / "home"
            self.home.mkdir()
            self._start_server(cleanup)

            words = [str(word) for word in argv]
            script = self._write_script(SHELLS[shell] if shell else words, env or {}, bool(shell))
            leader, self.tty = self._tmux(
                "new-session", "-d", "-x", str(size[0]), "-y", str(size[1]),
                "-c", str(cwd or Path.cwd()), "-P", "-F", "#{pane_pid} #{pane_tty}",
                "/bin/sh", str(script)).split()
            self._leader = int(leader)
            cleanup.callback(self._kill_session)

            self._poll(lambda: self._format("#{pane_title}") == "ready", "the terminal")
            self.initial_stty = self.stty()
            self._tmux("select-pane", "-T", "running")
            (self._dir / "go").write_text("\n")
            if shell:
                self.wait_exit()
                if words:
                    self.run(shlex.join(words))
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Terminal:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    # Input

    def keys(self, *names: str) -> None:
        """Presses keys by their tmux names: "q", "Enter", "Escape", "F5", "BTab", "C-z"."""
        for name in names:
            self._tmux("send-keys", "--", r"\;" if name == ";" else name)

    def type(self, text: str) -> None:
        self.send(text.encode())

    def send(self, data: bytes) -> None:
        # tmux limits the length of a command.
        for start in range(0, len(data), 512):
            self._tmux("send-keys", "-H", *data[start:start + 512].hex(" ").split())

    def run(self, command: str) -> None:
        """Types a command line, such as "fg", at the shell, and forgets the last exit status."""
        self._tmux("select-pane", "-T", "running")
        self.type(command + "\r")

    def click(self, column: int, row: int, button: int = 0, count: int = 1) -> None:
        """Presses and releases a button: 0 is the left, 1 the middle and 2 the right."""
        self.send(count * (self._mouse_report(button, column, row)
                           + self._mouse_report(button, column, row, release=True)))

    def wheel(self, column: int, row: int, steps: int) -> None:
        """Turns the wheel down, or up if `steps` is negative."""
        self.send(abs(steps) * self._mouse_report(65 if steps > 0 else 64, column, row))

    def resize(self, columns: int, rows: int) -> None:
        self._tmux("resize-window", "-x", str(columns), "-y", str(rows))
        # tmux delays telling the program when resizes come in quick succession.
        self._poll(lambda: self._stty("size") == f"{rows} {columns}", "the new size")

    def kill(self, number: int) -> None:
        os.kill(self.pid, number)

    # Output

    def copy_output(self, path: Path) -> None:
        """From now on, the bytes that the program writes also go to this file."""
        path.touch()
        self._tmux("pipe-pane", f"cat >>{shlex.quote(str(path))}")

    def screen(self) -> Screen:
        columns, capture = self._tmux("display-message", "-p", "#{pane_width}", ";",
                                      "capture-pane", "-p", "-e", "-N").split("\n", 1)
        return Screen(capture, int(columns))

    def lines(self) -> list[str]:
        return self.screen().lines

    def modes(self) -> Modes:
        flags = self._format("#{alternate_on} #{cursor_flag} #{mouse_any_flag} "
                             "#{mouse_sgr_flag} #{keypad_cursor_flag}")
        return Modes(*(flag == "1" for flag in flags.split()))

    def stty(self) -> str:
        """The tty settings that differ from sane ones, to compare with `initial_stty`."""
        return self._stty()

    @property
    def pid(self) -> int:
        """The program's process ID; under a shell, that of its newest job."""
        return int(self._poll(lambda: children(self._leader), "a running program")[-1])

    def exit_status(self) -> int | None:
        """As a shell gives it: 128 + N if signal N ended or stopped the program. None till then."""
        match = re.fullmatch(r"exit (\d+)", self._format("#{pane_title}"))
        return int(match[1]) if match else None

    # Waiting. On a timeout these raise AssertionError, with the screen in its message.

    def wait_for(self, condition: str | Callable[[Screen], object],
                 timeout: float = TIMEOUT) -> Screen:
        """Returns the first screen that matches a regular expression or satisfies a predicate."""
        __tracebackhide__ = True

        def matching() -> Screen | None:
            screen = self.screen()
            found = screen.search(condition) if isinstance(condition, str) else condition(screen)
            return screen if found else None
        screen: Screen = self._poll(matching, repr(condition), timeout)
        return screen

    def wait_gone(self, pattern: str, timeout: float = TIMEOUT) -> Screen:
        __tracebackhide__ = True
        return self.wait_for(lambda screen: not screen.search(pattern), timeout)

    def wait_exit(self, timeout: float = TIMEOUT) -> int:
        __tracebackhide__ = True
        self._poll(lambda: self.exit_status() is not None, "the program to end", timeout)
        status = self.exit_status()
        assert status is not None
        return status

    def assert_restored(self) -> None:
        """Fails unless the modes and tty settings are those from before the program began."""
        __tracebackhide__ = True
        modes, stty = self.modes(), self.stty()
        if modes != Modes():
            raise AssertionError(f"the terminal was left in {modes}")
        if stty != self.initial_stty:
            raise AssertionError(f"the tty was left as {stty!r}, not {self.initial_stty!r}")

    def _poll(self, probe: Callable[[], Any], what: str, timeout: float = TIMEOUT) -> Any:
        __tracebackhide__ = True
        deadline = time.monotonic() + timeout
        while not (result := probe()):
            if time.monotonic() > deadline:
                raise AssertionError(f"waited {timeout:g} s for {what} "
                                     f"(exit status: {self.exit_status()})\n{self.screen()}")
            time.sleep(0.02)
        return result

    def _start_server(self, cleanup: contextlib.ExitStack) -> None:
        config, socket = self._dir / "tmux.conf", self._dir / "socket"
        config.write_text(TMUX_CONFIG)
        self._client = ["tmux", "-u", "-f", str(config), "-S", str(socket)]
        self._client_env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        # In the foreground the server is our child, and cannot outlive a test run that is killed.
        server = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *self._client, "-D"],
                                  env=self._client_env, stdin=subprocess.DEVNULL,
                                  stdout=subprocess.DEVNULL)
        cleanup.callback(server.wait)
        cleanup.callback(server.kill)
        deadline = time.monotonic() + TIMEOUT
        while subprocess.run([*self._client, "-N", "list-sessions"], env=self._client_env,
                             capture_output=True).returncode != 0:
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("the tmux server did not start")
            time.sleep(0.005)

    def _write_script(self, argv: list[str], env: Mapping[str, str | Path | None],
                      is_shell: bool) -> Path:
        variables = {**{name: os.environ.get(name) for name in INHERITED}, "HOME": self.home,
                     "TERM": "tmux-256color", "LANG": "C.UTF-8",
                     "PS1": f"{STATUS_TITLE}$ " if is_shell else None, **env}
        command = shlex.join(["env", "-i", *(f"{name}={value}" for name, value in variables.items()
                                             if value is not None), *argv])
        # The program waits at this pipe until the pristine tty settings have been read.
        os.mkfifo(self._dir / "go")
        lines = [r"printf '\033]2;ready\007'", f"read -r _ <{shlex.quote(str(self._dir))}/go"]
        if is_shell:
            lines += [f"exec {command}"]
        else:
            # Survive Ctrl-C, keep the shell's "Terminated" off the screen, and hold the tty open.
            lines += ["trap : INT QUIT", "exec 3>&2 2>/dev/null", f"(exec {command} 2>&3 3>&-)",
                      f'printf %s "{STATUS_TITLE}"', "trap '' INT QUIT", "exec sleep infinity"]
        script = self._dir / "start"
        script.write_bytes(os.fsencode("\n".join(lines) + "\n"))
        return script

    def _kill_session(self) -> None:
        for pid in session(self._leader):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def _mouse_report(self, button: int, column: int, row: int, release: bool = False) -> bytes:
        """Encodes an event as the program asked: ncurses picks SGR or X10 according to TERM."""
        modes = self.modes()
        if not modes.mouse:
            raise AssertionError(f"the program has not asked for the mouse:\n{self.screen()}")
        if modes.mouse_sgr:
            return f"\033[<{button};{column + 1};{row + 1}{'m' if release else 'M'}".encode()
        return b"\033[M" + bytes([32 + (3 if release else button), 33 + column, 33 + row])

    def _stty(self, *arguments: str) -> str:
        return subprocess.check_output(["stty", "-F", self.tty, *arguments], text=True,
                                       env=self._client_env).strip()

    def _format(self, template: str) -> str:
        return self._tmux("display-message", "-p", template).rstrip("\n")

    def _tmux(self, *arguments: str) -> str:
        return subprocess.check_output([*self._client, "-N", *arguments], env=self._client_env,
                                       stdin=subprocess.DEVNULL, encoding="utf-8",
                                       errors="replace", timeout=TIMEOUT)
