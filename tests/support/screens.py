"""drilltop in a terminal, and reading its lists off the screen."""

import contextlib
import re
import time

from program import DRILLTOP, reports
from terminal import Terminal
from trees import (GIB, MIB, diskstats, interface, interrupts, meminfo, netdev, passwd, process,
                   series, stat, thread)

# Generous, since a wait that succeeds costs nothing.
PATIENCE = 30
DRAWING_SECONDS = 0.005
WIDE = (160, 30)
HINTS = r"\? help  q quit$"


class Session(Terminal):
    def see(self, condition):
        """Looks twice, since the first screen that matches may be only half drawn."""
        __tracebackhide__ = True
        self.wait_for(condition, PATIENCE)
        time.sleep(DRAWING_SECONDS)
        return self.wait_for(condition, PATIENCE)

    def see_no(self, pattern):
        __tracebackhide__ = True
        return self.wait_gone(pattern, PATIENCE)

    def expect(self, read, wanted):
        """Waits until `read(screen)` gives `wanted`, and returns that screen."""
        __tracebackhide__ = True
        try:
            return self.see(lambda screen: read(screen) == wanted)
        except AssertionError:
            screen = self.screen()
            raise AssertionError(f"{read(screen)!r} is not {wanted!r}:\n{screen}") from None

    def enter(self, key, text):
        """Opens a prompt or a menu, types at it, and presses Enter."""
        self.keys(key)
        self.type(text + "\r")

    def select(self, key):
        self.enter("/", str(key))
        self.expect(selected, str(key))

    def quit(self):
        """Esc closes whatever is open. A sanitizer's report makes the status other than 0."""
        self.keys("Escape", "q")
        assert self.wait_exit(PATIENCE) == 0, self.screen()
        self.assert_restored()


@contextlib.contextmanager
def running(argv, ready, **options):
    with Session([str(word) for word in argv], **options) as term:
        term.see(ready)
        yield term
        term.quit()


def on_trees(directory, samples, *args, **options):
    """The screen, once it has read all the samples."""
    return running([DRILLTOP, *series(directory, *samples), *args], "last sample", **options)


def on_office(directory, *args, **options):
    return on_trees(directory, [office(1), office(2)], *args, **options)


def on_sandbox(sandbox, *args, uid=0, wrapper=(), **options):
    options.setdefault("size", WIDE)
    return running(sandbox.command("-d", "0.1", *args, uid=uid, wrapper=wrapper),
                   r" \d+ rows?$|\d( of |/)\d+$| \d+%$", **options)


def saved_past(sandbox, term, *args):
    """The reports of every sample that a screen has taken."""
    path = sandbox.dir / "past.dtr"
    term.enter("S", f"\x15{path}")
    term.see("Saved")
    return reports("-r", path, *args)


def words(screen, row):
    """Each run of text in a row, with the columns in which it starts and ends."""
    cells = screen.cells[row]
    marks = "".join(" " if cell.text == " " else "x" for cell in cells)
    return [(*run.span(), "".join(cell.text for cell in cells[run.start():run.end()]))
            for run in re.finditer("x+", marks)]


def heading_rows(screen):
    """A heading is a band from edge to edge: shaded or, without colour, underlined."""
    return [number for number, row in enumerate(screen.cells)
            if (row[0].bg is not None or row[0].underline) and not row[0].reverse]


def headings(screen, half=-1):
    found = heading_rows(screen)
    return screen.lines[found[half]].split() if found else []


def sorted_by(screen):
    return "".join(word for word in headings(screen) if word[-1] in "▲▼")


def list_rows(screen, half=-1):
    found = heading_rows(screen)
    rows = range(found[half] + 1, len(screen.lines) - 1) if found else []
    ends = [row for row in rows
            if not screen.lines[row] or row + 1 in found or re.match(" No r", screen.lines[row])]
    return [row for row in rows if not ends or row < ends[0]]


def column(heading, half=-1):
    """A reader of the cells under a heading. The last column runs to the end of the row."""
    def read(screen):
        found = heading_rows(screen)
        titles = words(screen, found[half]) if found else []
        for title in titles:
            start, end = title[0], 9999 if title is titles[-1] else title[1]
            if title[2].rstrip("▲▼") == heading:
                return [" ".join(text for left, right, text in words(screen, row)
                                 if left < end and right > start)
                        for row in list_rows(screen, half)]
        return []
    return read


def cell(key, heading):
    return lambda screen: dict(zip(keys(screen), column(heading)(screen))).get(str(key))


def key_of(line):
    return "".join(line.lstrip("*▸▾").split()[:1])


def keys(screen, half=-1):
    return [key_of(screen.lines[row]) for row in list_rows(screen, half)]


def pids(screen):
    return [int(key) for key in keys(screen) if key.isdigit()]


def selected(screen):
    return "".join(key_of(screen.lines[row]) for row in screen.reversed_rows())


def tagged(screen):
    return [int(key_of(line)) for line in screen.lines if line.startswith("*")]


def footer(screen):
    return screen.lines[-1].strip()


def office(n):
    """
    PID  parent user      CPU%  RSS   TIME+ at n = 2
    1    -      root         0    4M  3:20.00  init
    2    -      root         0     0  0:00.00  kthreadd, a kernel thread
    30   1      www-data    12  100M  0:00.24  nginx, with the threads 30 (2%) and 31 (10%)
    44   30     www-data    40   50M  0:00.80  php
    400  1      postgres     5    2G  0:09.10  postgres
    5000 1      root         0    1G  0:00.00  tar, in state D
    """
    def member(pid, comm, args, pace, rss, past=0, **values):
        return process(pid, comm, args, utime=past + pace * n, rss=rss // 4096, **values)

    return {
        **stat({0: dict(user=50 * n, idle=50 * n), 1: dict(idle=100 * n)}),
        **meminfo(MemTotal=8 << 20, MemAvailable=4 << 20),
        **passwd({0: "root", 33: "www-data", 70: "postgres"}),
        **netdev({"eth0": dict(rx_bytes=500 * n), "eth1": {}}),
        **interface("eth0", 2, "device"), **interface("eth1", 3, "device"),
        **diskstats({"sda": dict(reads=10 * n, busy_ms=250 * n)}),
        **interrupts([0, 1], {24: (40 * n, 60 * n, "PCI-MSI 1-edge      eth0")}),
        **member(1, "init", ["/sbin/init"], 0, 4 * MIB, ppid=0, past=20000),
        **member(2, "kthreadd", [], 0, 0, ppid=0, flags=0x200000),
        **member(30, "nginx", ["nginx", "-g", "daemon"], 12, 100 * MIB, uid=33, threads=2),
        **thread(30, 30, "nginx", uid=33, utime=2 * n),
        **thread(30, 31, "pool", uid=33, utime=10 * n, processor=1),
        **member(44, "php", ["php", "index.php"], 40, 50 * MIB, uid=33, ppid=30),
        **member(400, "postgres", ["postgres", "-D", "/srv/db"], 5, 2 * GIB, uid=70, past=900),
        **member(5000, "tar", ["tar", "cf", "/srv/db.tar"], 0, GIB, state="D"),
    }


BY_CPU = [44, 30, 400, 1, 2, 5000]


def queue(count):
    """Idle processes with the PIDs 1 to `count`."""
    return {path: text for pid in range(1, count + 1)
            for path, text in process(pid, f"job{pid}").items()}


def is_coloured(screen, pattern):
    x, y = screen.find(pattern)
    return screen.cells[y][x].fg is not None and screen.cells[y][x].bold
