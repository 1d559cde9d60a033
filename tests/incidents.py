"""Incidents as trees, and reading findings.

    from incidents import usual_thresholds_fixture  # noqa: F401

Without that fixture, conftest.py has every finding switched off.
"""

import itertools
import json

import pytest

from cgtrees import V2
from program import by_key, reports, run
from trees import MIB, MS, process, series, stat


@pytest.fixture(autouse=True, name="usual_thresholds")
def usual_thresholds_fixture(own_home, monkeypatch):
    monkeypatch.delenv("DRILLTOP_THRESHOLDS")


def totals(gains):
    """A counter in each sample, from what it gains in each interval."""
    return list(itertools.accumulate(gains, initial=0))


def listed(directory, samples, *args):
    """In each report, the findings by key."""
    found = reports(*series(directory, *samples), "-T", "finding", "-f", "all", *args)
    return [by_key(report["finding"], "finding") for report in found]


def why(*args, **options):
    return json.loads(run("why", "--format", "json", *args, **options).stdout)


def throttling(shares, name="checkout"):
    """A container that is throttled in that percentage of periods, in each interval."""
    return [V2.host() | V2.docker(name, 700, cpu=500 * MS * n, periods=100 * n, throttled=count,
                                  quota=50000, usage=MIB, limit=64 * MIB)
            for n, count in enumerate(totals(shares))]


def working(cpus=2, **uses):
    """Processes, from PID 100 on, with their CPU use in each interval; None once they are gone."""
    samples, busy = [], totals(sum(filter(None, each)) for each in zip(*uses.values()))
    for n, ticks in enumerate(busy):
        files = stat({cpu: dict(user=ticks // cpus, idle=100 * n - ticks // cpus)
                      for cpu in range(cpus)})
        for pid, (comm, use) in enumerate(uses.items(), 100):
            if None not in use[:n]:
                files |= process(pid, comm, utime=sum(use[:n]))
        samples.append(files)
    return samples
