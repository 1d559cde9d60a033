"""Prints figures side by side, and judges them against targets."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Target:
    """`value` must be no more than `share` of `reference`, which `basis` describes."""

    figure: str
    value: float
    basis: str
    reference: float
    share: float

    @property
    def met(self) -> bool:
        return self.value <= self.share * self.reference


def progress(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    system = os.uname()
    return (f"{model[1] if model else system.machine}, {len(os.sched_getaffinity(0))} CPUs, "
            f"Linux {system.release}")


def table(rows: Sequence[Sequence[str]]) -> None:
    """The first row is the heading; the first column is aligned left and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
             for row in rows]
    print("", lines[0], "-" * len(lines[0]), *lines[1:], sep="\n", flush=True)


def verdicts(title: str, targets: Sequence[Target]) -> None:
    table([[title, "against", "ratio", "at most", "result"],
           *([target.figure, target.basis, f"{target.value / target.reference:.3f}",
              f"{target.share:.3g}", "met" if target.met else "MISSED"] for target in targets)])
