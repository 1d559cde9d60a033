"""Incidents as trees, and reading findings.

    from incidents import usual_thresholds_fixture  # noqa: F401

Without that fixture, conftest.py has every finding switched off.
"""

import itertools
import json
import re

import pytest

from cgtrees import V2
from program import by_key, reports, run
from trees import MIB, MS, diskstats, process, series, stat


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


def check_drops(seen, subject, figure, passed, gained, sentence):
    """Checks the reports of a whole incident of drops, and returns the shares that they name.

    `figure` and `passed` are counters of the subject's row, and `gained` is what the kernel says
    that each gained. The reports have their :delta and :rate. `sentence` has {} for the rate and
    the share.
    """
    table, key = subject.split(".", 1)
    rows = [next(row for row in report[table] if key == str(row.get(table, row.get("name"))))
            for report in seen]
    assert [sum(row[f"{name}:delta"] for row in rows) for name in (figure, passed)] == gained
    pattern = re.escape(sentence).replace(r"\{\}", r"([\d.]+k?)")
    shares = []
    for report, row in zip(seen, rows):
        rate = row[f"{figure}:rate"]
        share = rate and 100 * rate / (rate + row[f"{passed}:rate"])
        for finding in report["finding"]:
            # In a pause between bursts, it tells of an earlier interval.
            if (finding["kind"], finding["subject"]) != ("packet-drops", subject) or rate < 11:
                continue
            assert finding["figure"] == f"{figure}:rate"
            assert finding["value"] == pytest.approx(rate, abs=0.01)
            assert (said := re.fullmatch(pattern, finding["summary"])), finding["summary"]
            assert float(said[1].replace("k", "e3")) == pytest.approx(rate, rel=0.05)
            assert float(said[2]) == pytest.approx(share, abs=0.51)
            shares.append(float(said[2]))
    assert shares
    return shares


def drop_fields(table, *counters):
    """The arguments that give check_drops() what it needs of a table."""
    return ["-T", table, "-f", ",".join(f"{name}:delta,{name}:rate" for name in counters)]


def dropping(seen):
    """The subjects of drops in any of the reports."""
    return {row["subject"] for report in seen for row in report["finding"]
            if row["kind"] == "packet-drops"}


def throttling(shares, name="checkout"):
    """A container that is throttled in that percentage of periods, in each interval."""
    return [V2.host() | V2.docker(name, 700, cpu=500 * MS * n, periods=100 * n, throttled=count,
                                  quota=50000, usage=MIB, limit=64 * MIB, pids=1)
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


def disk(depth, util=100, way="write", requests=200, **more):
    def make(n):
        waited = int(depth * 1000) * n
        figures = {f"{way}s": requests * n, f"{way}_sectors": 16384 * n, f"{way}_ms": waited,
                   "busy_ms": util * 10 * n, "queue_ms": waited}
        figures |= {name: rate * n for name, rate in more.items()}
        return (diskstats({"sda": figures, "sda1": figures}) | V2.host()
                | {"sys/class/block/sda1/partition": "1\n"}
                | process(60, "rsync", written=7 * MIB * n) | process(61, "tar", read=8 * MIB * n)
                | process(62, "logger", written=4096 * n))
    return make
