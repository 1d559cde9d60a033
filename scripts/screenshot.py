"""Runs a command in a 256-colour terminal and saves its screen as a PNG."""

import argparse
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from terminal import Cell, Colour, Screen, Terminal

Rgb = tuple[int, int, int]

FONT_DIR = Path("/usr/share/fonts/truetype/dejavu")
FONT_SIZE = 20
# DejaVu Sans Mono advances 0.602 em. The height divides into the eighths of the block elements.
WIDTH, HEIGHT, BASELINE = 12, 24, 19
MARGIN = 12


def rgb(text: str) -> Rgb:
    red, green, blue = bytes.fromhex(text)
    return red, green, blue


def blend(front: Rgb, back: Rgb, share: float) -> Rgb:
    red, green, blue = (round(a * share + b * (1 - share)) for a, b in zip(front, back))
    return red, green, blue


@dataclass(frozen=True)
class Theme:
    foreground: Rgb
    background: Rgb


DARK = Theme(rgb("d8dadc"), rgb("16181c"))
LIGHT = Theme(rgb("1c1e21"), rgb("ffffff"))
# One palette for both themes, as in most terminals, so that a colour that is hard to read on one
# background is hard to read in the picture too.
ANSI = [rgb(text) for text in """000000 cd3131 0dbc79 d7ba1d 2f7fd6 bc3fbc 11a8cd e5e5e5
                                 666666 f14c4c 23d18b f5f543 3b8eea d670d6 29b8db ffffff""".split()]

# Block elements as rectangles (left, top, right, bottom), in eighths of a cell.
QUADRANTS = {"a": (0, 0, 4, 4), "b": (4, 0, 8, 4), "c": (0, 4, 4, 8), "d": (4, 4, 8, 8)}
BLOCKS = {
    "▀": [(0, 0, 8, 4)], "▐": [(4, 0, 8, 8)], "▔": [(0, 0, 8, 1)], "▕": [(7, 0, 8, 8)],
    **{char: [(0, 7 - i, 8, 8)] for i, char in enumerate("▁▂▃▄▅▆▇█")},
    **{char: [(0, 0, 1 + i, 8)] for i, char in enumerate("▏▎▍▌▋▊▉")},
    **{char: [QUADRANTS[name] for name in names]
       for char, names in zip("▖▗▘▙▚▛▜▝▞▟", "c d a acd ad abc abd b bc bcd".split())},
}
SHADES = {"░": 0.25, "▒": 0.5, "▓": 0.75}

# Box lines as their arms (left, right, up, down) and their thickness. The font draws the rest.
ARMS = "lr ud rd ld ru lu udr udl lrd lru lrud l u r d".split()
LINES = {
    **{char: (arms, 2) for char, arms in zip("─│┌┐└┘├┤┬┴┼╴╵╶╷", ARMS)},
    **{char: (arms, 4) for char, arms in zip("━┃┏┓┗┛┣┫┳┻╋╸╹╺╻", ARMS)},
    **{char: (arms, 2) for char, arms in zip("╭╮╰╯", ARMS[2:])},
}


def resolve(colour: Colour, default: Rgb) -> Rgb:
    if colour is None:
        return default
    if isinstance(colour, tuple):
        return colour[0], colour[1], colour[2]
    if colour < 16:
        return ANSI[colour]
    if colour < 232:
        levels, index = (0, 95, 135, 175, 215, 255), colour - 16
        return levels[index // 36], levels[index // 6 % 6], levels[index % 6]
    grey = 8 + 10 * (colour - 232)
    return grey, grey, grey


class Painter:
    def __init__(self, columns: int, rows: int, theme: Theme) -> None:
        size = columns * WIDTH + 2 * MARGIN, rows * HEIGHT + 2 * MARGIN
        self.image = Image.new("RGB", size, theme.background)
        self.draw = ImageDraw.Draw(self.image)
        self.theme = theme
        self.regular, self.bold = (
            ImageFont.truetype(str(FONT_DIR / name), FONT_SIZE)
            for name in ("DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf"))

    def colours(self, cell: Cell) -> tuple[Rgb, Rgb]:
        front = resolve(cell.fg, self.theme.foreground)
        back = resolve(cell.bg, self.theme.background)
        if cell.reverse:
            front, back = back, front
        return blend(front, back, 0.6) if cell.dim else front, back

    def fill(self, left: int, top: int, right: int, bottom: int, colour: Rgb) -> None:
        self.draw.rectangle((left, top, right - 1, bottom - 1), fill=colour)

    def box_line(self, x: int, y: int, char: str, colour: Rgb) -> None:
        arms, thickness = LINES[char]
        left, top = x + (WIDTH - thickness) // 2, y + (HEIGHT - thickness) // 2
        right, bottom = left + thickness, top + thickness
        self.fill(x if "l" in arms else left, top,
                  x + WIDTH if "r" in arms else right, bottom, colour)
        self.fill(left, y if "u" in arms else top,
                  right, y + HEIGHT if "d" in arms else bottom, colour)

    def braille(self, x: int, y: int, char: str, colour: Rgb) -> None:
        """The monospaced font has no braille."""
        dots = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]
        for bit, (column, row) in enumerate(dots):
            if ord(char) >> bit & 1:
                left, top = x + 2 + column * WIDTH // 2, y + 2 + row * HEIGHT // 4
                self.fill(left, top, left + 3, top + 3, colour)

    def foreground(self, x: int, y: int, cell: Cell, columns: int) -> None:
        front, back = self.colours(cell)
        if cell.text in BLOCKS:
            for left, top, right, bottom in BLOCKS[cell.text]:
                self.fill(x + left * WIDTH // 8, y + top * HEIGHT // 8,
                          x + right * WIDTH // 8, y + bottom * HEIGHT // 8, front)
        elif cell.text in SHADES:
            self.fill(x, y, x + WIDTH, y + HEIGHT, blend(front, back, SHADES[cell.text]))
        elif cell.text in LINES:
            self.box_line(x, y, cell.text, front)
        elif "\u2800" <= cell.text <= "\u28ff":
            self.braille(x, y, cell.text[0], front)
        elif cell.text.strip():
            self.draw.text((x + (columns - 1) * WIDTH // 2, y + BASELINE), cell.text, fill=front,
                           font=self.bold if cell.bold else self.regular, anchor="ls")
        if cell.underline:
            self.fill(x, y + BASELINE + 2, x + WIDTH, y + BASELINE + 3, front)


def render(screen: Screen, theme: Theme) -> Image.Image:
    painter = Painter(len(screen.cells[0]), len(screen.cells), theme)
    for number, row in enumerate(screen.cells):
        y = MARGIN + number * HEIGHT
        # All backgrounds first, since a glyph may reach into the next cell.
        for column, cell in enumerate(row):
            x = MARGIN + column * WIDTH
            painter.fill(x, y, x + WIDTH, y + HEIGHT, painter.colours(cell)[1])
        for column, cell in enumerate(row):
            wide = column + 1 < len(row) and not row[column + 1].text
            painter.foreground(MARGIN + column * WIDTH, y, cell, 2 if wide else 1)
    return painter.image


def size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([1-9]\d*)x([1-9]\d*)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not COLUMNSxROWS")
    return int(match[1]), int(match[2])


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        prog="screenshot", usage="%(prog)s OUT.png [OPTION...] -- COMMAND...", description=__doc__,
        epilog="The command gets an empty HOME and a bare environment; add to it with env(1).")
    parser.add_argument("out", metavar="OUT.png", type=Path)
    parser.add_argument("--size", type=size, default="80x24", help="default: %(default)s")
    parser.add_argument("--light", action="store_true", help="dark text on a white background")
    parser.add_argument("--wait", type=float, default=2, metavar="SECONDS",
                        help="time to run before the first key (default: %(default)s)")
    parser.add_argument("--keys", default="", metavar="'KEY...'",
                        help="tmux key names to press in turn; a time such as 1.5s waits")
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    options, command = parser.parse_args(words[:split]), words[split + 1:]
    if not command:
        parser.error("give a command after --")
    return options, command


def main() -> None:
    options, command = parse_arguments()
    env = {"COLORFGBG": "0;15" if options.light else "15;0"}
    with Terminal(command, size=options.size, env=env) as terminal:
        time.sleep(options.wait)
        for key in options.keys.split():
            if re.fullmatch(r"\d*\.?\d+s", key):
                time.sleep(float(key[:-1]))
            else:
                terminal.keys(key)
                time.sleep(0.25)
        screen, status = terminal.screen(), terminal.exit_status()
    try:
        render(screen, LIGHT if options.light else DARK).save(options.out, "PNG", optimize=True)
    except OSError as error:
        sys.exit(f"screenshot: {error}")
    if status:
        sys.exit(f"screenshot: {command[0]} ended with status {status}:\n{screen.text.rstrip()}")


if __name__ == "__main__":
    main()
