"""Waiting for rows of the `exited` table, and adding them up."""

import functools
import re

import pytest

from program import run
from sandbox import wait_until

TRUE_500 = "echo $$; i=0; while [ $i -lt 500 ]; do /bin/true; i=$((i + 1)); done"


@functools.cache
def state():
    return re.search(r"^exited +(on|off) +(.*)", run("list").stdout.decode(), re.M).groups()


@pytest.fixture(autouse=True)
def needs_bpf():
    """A program that the kernel refuses is a failure."""
    if state()[0] == "off" and "refused" not in state()[1]:
        pytest.skip(state()[1])


def gather(monitor, wanted, count):
    """Reads reports until `count` of the rows that are `wanted` have ended, and two more."""
    rows = []

    def read():
        rows.extend(dict(row, interval=report["interval"]) for report in monitor.catch_up()
                    for row in report["exited"] if wanted(row))
        return total(rows, "count") >= count

    try:
        wait_until(read, f"{count} processes to end")
    except AssertionError as error:
        raise AssertionError(f"{error}, and got {rows}") from None
    read()
    read()
    return rows


def named(comm):
    return lambda row: row["comm"] == comm


def total(rows, *fields):
    return sum(row[field] for row in rows for field in fields)


def cpu_time(rows):
    return total(rows, "time.user", "time.kernel")
