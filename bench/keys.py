"""The time from each key to its repaint, on a screen that shows a crowd."""

import statistics
from collections.abc import Mapping

import ptyrun

ROUNDS = 5
ENTER, ESCAPE, BACKSPACE = b"\r", b"\033", b"\x7f"
HOME, F6 = b"\033OH", b"\033[17~"

# Each leaves the screen ready for the next. One without a name is not timed: Esc has to wait, to
# be told from the start of another key.
Keys = list[tuple[str, bytes]]
CLOSE = ("", ESCAPE)

PRESENT: Keys = [
    ("Down", b"\033OB"), ("PgDn", b"\033[6~"), ("PgUp", b"\033[5~"), ("End", b"\033OF"),
    ("Up", b"\033OA"), ("Home", HOME),
    ("M, sort by memory", b"M"), ("R, reverse", b"R"), ("T, sort by time", b"T"),
    ("N, sort by PID", b"N"), (">, by the next column", b">"), ("<, by the one before", b"<"),
    ("F6, the menu", F6), CLOSE, ("P, sort by CPU", b"P"),
    ("t, tree", b"t"), ("", HOME), ("-, fold the root", b"-"), ("R, folded", b"R"),
    ("P, folded", b"P"), ("+, unfold", b"+"), ("t, list", b"t"),
    ("Enter, page", ENTER), ("v, field names", b"v"), ("v, labels", b"v"),
    ("Backspace, back", BACKSPACE), ("g, graph", b"g"), CLOSE,
    ("e, environment", b"e"), CLOSE,
    ("Space, tag", b" "), ("U, untag", b"U"), ("F, follow", b"F"), ("F, let go", b"F"),
    ("k, the menu", b"k"), CLOSE, ("r, the prompt", b"r"), CLOSE, ("a, the menu", b"a"), CLOSE,
    ("1, CPUs", b"1"), ("Tab, the next digit", b"\t"), ("|, split", b"|"),
    ("Tab, the other half", b"\t"), ("|, one pane", b"|"),
    ("G, the menu", b"G"), ("Enter, grouped by name", ENTER), ("M, groups by memory", b"M"),
    ("P, groups by CPU", b"P"), ("Enter, members", ENTER), ("", BACKSPACE),
    ("Backspace, ungrouped", BACKSPACE),
    ("2, programs", b"2"), ("2, users", b"2"), ("2, tasks again", b"2"),
    ("m, mark", b"m"), ("m, unmark", b"m"), ("0, overview", b"0"), ("-, a longer time", b"-"),
    ("+, a shorter time", b"+"), ("2, from the overview", b"2"),
    (":, find", b":"), ("r, typed", b"r"), ("ss, typed", b"ss"), ("Enter, sorted by it", ENTER),
    ("P, by CPU again", b"P"),
    ("/, search", b"/"), ("cr, searched for", b"cr"), ("", ENTER), ("n, the next match", b"n"),
    ("\\, filter", b"\\"), ("cr, filtered by", b"cr"), ("", ENTER),
    ("Backspace, no filter", BACKSPACE), ("u, the menu", b"u"), CLOSE,
    ("i, hide idle rows", b"i"), ("i, show them", b"i"),
    ("H, threads", b"H"), ("H, processes", b"H"), ("c, names", b"c"), ("c, command lines", b"c"),
    ("E, the unit of memory", b"E"), ("", b"EEEE"), ("f, columns", b"f"), CLOSE,
    ("w, what is wrong", b"w"), CLOSE, ("?, help", b"?"), CLOSE, ("d, the prompt", b"d"), CLOSE,
    ("S, the prompt", b"S"), CLOSE, ("W, save settings", b"W"), ("x, trace", b"x"),
    ("Ctrl-L, draw again", b"\x0c"), ("", BACKSPACE),
]

# It reads all of the past, and any key cuts it short, so no target applies.
SEARCH = "^, the peak of all rows"

PAST: Keys = [
    ("Z, pause", b"Z"), ("Z, go on", b"Z"), ("[, from the present", b"["), ("[, again", b"["),
    ("], forward", b"]"), ("{, a minute back", b"{"), ("}, a minute on", b"}"),
    ("J, the prompt", b"J"), ("", b"-68s"), ("Enter, to that time", ENTER),
    ("[, deep in a segment", b"["), ("], there", b"]"), ("", b"2"),
    ("[, grouped", b"["), ("], grouped", b"]"), ("}, grouped", b"}"), ("{, grouped", b"{"),
    ("", b"22"), ("Z, from the past", b"Z"),
    (SEARCH, b"^"), ("", b"Z"), ("", BACKSPACE),
]


def times(run: ptyrun.Run, keys: Keys) -> Mapping[str, float]:
    """The median of the rounds. A long interval keeps refreshes from being taken for answers."""
    found: dict[str, list[float]] = {name: [] for name, _ in keys if name}
    run.type(b"d3600" + ENTER)
    run.read_until(run.wall() + 2)
    for _ in range(ROUNDS):
        for name, typed in keys:
            if name:
                found[name].append(run.answer_time(typed))
            else:
                run.type(typed)
            # A key that asks for more figures brings two samples forward.
            run.read_until(run.wall() + 0.7)
    return {name: statistics.median(each) for name, each in found.items()}


def fill_past(run: ptyrun.Run) -> None:
    """Nearly the 300 frames of a segment in a hurry, and then over a minute at the usual pace."""
    for interval, seconds in ((b"0.1", 27), (b"1", 65)):
        run.type(b"d" + interval + ENTER)
        run.read_until(run.wall() + seconds)
