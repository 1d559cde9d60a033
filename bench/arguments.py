"""The options that benchmarks share."""

import argparse
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class Parser(argparse.ArgumentParser):
    """It starts with --drilltop."""

    def __init__(self, name: str, description: str | None) -> None:
        super().__init__(prog=f"bench/run {name}", description=description,
                         formatter_class=argparse.RawDescriptionHelpFormatter)
        self.add_program("drilltop", "build/drilltop")

    def add_program(self, name: str, path: str) -> None:
        self.add_argument(f"--{name}", type=Path, default=ROOT / path, metavar="FILE",
                          help=f"default: {path}")

    def add_count(self, name: str, default: int, meaning: str, least: int = 1) -> None:
        def count(text: str) -> int:
            if int(text) < least:
                raise argparse.ArgumentTypeError(f"must be at least {least}")
            return int(text)

        self.add_argument(f"--{name}", type=count, default=default, metavar="N",
                          help=f"{meaning} (default: %(default)s)")
