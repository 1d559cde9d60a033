"""Every size of screen, and keys, clicks and sizes at random.

These use a bare pty, since tmux is too slow for thousands of steps. A new size makes the program
clear the screen, so each step is known to have been drawn.
"""

import contextlib
import fcntl
import os
import random
import select
import struct
import subprocess
import termios

import pytest

from program import DRILLTOP
from sandbox import sandbox_fixture, wait_until  # noqa: F401
from screens import PATIENCE, office, on_office, queue
from trees import machine, process, series

CLEAR = b"\033[H\033[2J"

VIEWS = {"list": "", "tree": "t", "split": "|", "page": "\r", "family": "\r\tv",
         "system": "0000", "overview": "0\033OC", "finder": ":e", "help": "?",
         "graph": "g", "chooser": "f", "menu": "u", "prompt": "\\rss > 日本\r", "message": "x"}


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    """Random keys come upon S, which saves a file."""
    monkeypatch.chdir(tmp_path)


class Pty:
    def __init__(self, master, slave, child):
        self.master, self.slave, self.child = master, slave, child

    def read(self, timeout):
        """What it has drawn. Anything on standard error, even its end, fails the test."""
        ready = select.select([self.master, self.child.stderr], [], [], timeout)[0]
        assert self.child.stderr not in ready, self.child.stderr.read().decode(errors="replace")
        return os.read(self.master, 1 << 16) if ready else b""

    def read_until(self, marker):
        output = b""
        while marker not in output:
            more = self.read(PATIENCE)
            assert more, "it does not answer"
            output += more

    def send(self, text):
        """Returns once all has been read, so that the next size cannot overtake a click."""
        os.write(self.master, text.encode())
        wait_until(lambda: not self.read(0) and not select.select([self.slave], [], [], 0)[0],
                   "the keys to be read")

    def resize(self, columns, rows):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.read_until(CLEAR)

    def quit(self):
        os.write(self.master, b"\033q")
        while select.select([self.master, self.child.stderr], [], [], PATIENCE)[0] == [self.master]:
            os.read(self.master, 1 << 16)
        errors = self.child.communicate(timeout=PATIENCE)[1]
        assert (self.child.returncode, errors.decode(errors="replace")) == (0, "")


@contextlib.contextmanager
def on_pty(argv, ready=b"last sample"):
    master, slave = os.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    with subprocess.Popen(["setsid", "--ctty", *argv], stdin=slave, stdout=slave,
                          stderr=subprocess.PIPE,
                          env={**os.environ, "TERM": "xterm-256color"}) as child:
        try:
            pty = Pty(master, slave, child)
            pty.read_until(ready)
            yield pty
            pty.quit()
        finally:
            child.kill()
            os.close(master)
            os.close(slave)


@pytest.mark.parametrize("view", VIEWS)
def test_every_size(tmp_path, view):
    sizes = [(columns, rows) for rows in range(1, 25) for columns in (1, 2, 3, 5, 9, 11, 26, 79)]
    sizes += [(columns, rows) for rows in (2, 7, 25) for columns in range(1, 121)]
    with on_pty([DRILLTOP, *series(tmp_path, *map(machine, range(3)))]) as pty:
        pty.send(VIEWS[view])
        for size in sizes:
            pty.resize(*size)


@pytest.mark.parametrize("view", VIEWS)
def test_down_to_one_cell_and_back(tmp_path, view):
    with on_office(tmp_path) as term:
        first = term.screen().text
        term.type(VIEWS[view])
        term.see(lambda screen: screen.text != first or not VIEWS[view])
        term.resize(81, 24)
        before = term.see(lambda screen: len(screen.lines[0]) == 80).text
        term.resize(1, 1)
        term.resize(81, 24)
        term.expect(lambda screen: screen.text, before)


# All but q and F10.
KEYS = [*"0125689|PMTN<>RI Ukr/n\\uiKtcHgfdWx?-+SDy:GmeEFav日=~(",
        *"\r\r\r\t\x7f\x15\x17", "\033", "\033",
        "rss", " > 1", *(f"\033O{letter}" for letter in "AABBBCCDHFPQRS"), "\033[Z",
        *(f"\033[{number}~" for number in (3, 5, 6, 15, 17, 18, 19, 20))]


def play(pty, seed):
    chance, size = random.Random(seed), (80, 24)

    def gesture():
        if chance.random() < 0.8 or size[1] == 1:
            return chance.choice(KEYS)
        # The line of hints is left alone, since one of them quits.
        place = f"{chance.randint(1, size[0])};{chance.randint(1, size[1] - 1)}"
        click = f"\033[<0;{place}M\033[<0;{place}m"
        return chance.choice([click, click * 2, f"\033[<64;{place}M", f"\033[<65;{place}M"])

    for _ in range(300):
        pty.send("".join(gesture() for _ in range(chance.randint(1, 8))))
        last = size
        while size == last:
            size = chance.choice([(80, 24), (160, 40),
                                  (chance.randint(1, 90), chance.randint(1, 26))])
        pty.resize(*size)


@pytest.mark.parametrize("seed", range(5))
def test_monkey_on_trees(tmp_path, seed):
    samples = [queue(40 - 5 * n) | office(n) | machine(n) | process(9, "日本\033", ["語" * 200])
               for n in range(4)]
    with on_pty([DRILLTOP, *series(tmp_path, *samples)]) as pty:
        play(pty, seed)


@pytest.mark.parametrize("seed", range(2))
def test_monkey_on_a_live_kernel(sandbox, seed):
    sandbox.crowd(50)
    # Entering a mount namespace leads to its root directory.
    argv = sandbox.command("--readonly", "-d", 0.05, wrapper=["env", "-C", sandbox.dir])
    with on_pty(argv, b"COMMAND") as pty:
        play(pty, seed)


def test_paging_up_and_covering_the_list_in_one_burst(sandbox):
    with on_pty(sandbox.command("-d", 0.05), b"COMMAND") as pty:
        pty.send("\033[5~g")
        pty.resize(100, 30)
