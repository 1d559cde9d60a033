"""Crash loops whose program no sample lists, without BPF, and what looks like one but is not."""

import pytest

from cgtrees import V2
from incidents import listed, totals, usual_thresholds_fixture  # noqa: F401
from kernel_log import logged, segfault
from trees import FIRST_UPTIME, MS, process
from troubles import ONLY_THESE, said

UNKNOWN = "; how it ends cannot be seen without BPF"


def seen(directory, samples):
    """What each report says."""
    samples = [process(1, "init", ppid=0) | files for files in samples]
    return [said(rows.values()) for rows in listed(directory, samples, *ONLY_THESE)]


def service(runs, path="/api.service", pids=lambda n: 0):
    """`runs` has a number for each interval."""
    return [V2.host() | V2.cgroup(path, cpu=(1 + count) * MS, pids=pids(n))
            for n, count in enumerate(totals(runs))]


def parent(runs, comm="runsv", children=lambda n: [41]):
    return [process(40, comm, cminflt=90 * count)
            | {path: text for pid in children(n)
               for path, text in process(pid, "sleep", ppid=40).items()}
            for n, count in enumerate(totals(runs))]


def crashes(seconds, comm="api"):
    lines = [segfault(FIRST_UPTIME + second - 0.5, comm) for second in seconds]
    return logged(lines, max(seconds) + 1)


def test_a_service_that_uses_cpu_time_without_a_process(tmp_path):
    assert seen(tmp_path, service([1, 0, 1, 0, 1]))[-2:] == [{}, {
        ("crash-loop", "cgroup.[/api.service]"):
            "notice: api.service keeps being started again (at least 3 times in 5.0s)" + UNKNOWN}]


def test_a_supervisor_that_reaps_what_no_sample_lists(tmp_path):
    assert seen(tmp_path, parent([1, 1, 1]))[-2:] == [{}, {
        ("crash-loop", "task.40"):
            "notice: runsv (40) keeps starting a program again (at least 3 times in 3.0s)"
            + UNKNOWN}]


def test_the_kernels_log_names_the_program_and_is_told_alone(tmp_path):
    samples = [log | tasks for log, tasks in zip(crashes([1, 2, 3]), parent([1, 1, 1]))]
    assert seen(tmp_path, samples)[-1] == {
        ("crash-loop", "system"):
            "warning: api keeps crashing (3 times in 3.0s, says the kernel's log)"}


def test_the_loop_ends(tmp_path):
    [last] = seen(tmp_path, parent([1] * 4 + [0] * 12))[-1].values()
    assert "kept starting" in last


TEN_SECONDS = [1] + [0] * 9
HEALTHY = {
    "timer": service(TEN_SECONDS * 3 + [1]),
    "slice": service([1] * 5, "/system-sshd.slice"),
    "running service": service([1] * 5, pids=lambda n: 1),
    "not counted by pids": [files | process(50) | V2.member(50, "/api.service")
                            for files in service([1] * 5)],
    "listed jobs": service([1] * 8, pids=lambda n: n % 2),
    "no beat": parent([1, 1] + [0] * 5 + [1]),
    "job and sleep": parent([1] * 6, children=lambda n: [50 + n]),
    "shutdown": parent([1] * 5, "supervisord", lambda n: range(50 + n, 55)),
    "pool killed at once": crashes([2] * 5),
    "configure": crashes([1, 2, 3, 4], "conftest"),
} | {comm: parent([1] * 5, comm) for comm in "cron watch make bash monit containerd-shim".split()}


@pytest.mark.parametrize("name", HEALTHY)
def test_what_is_no_loop(tmp_path, name):
    assert not any(seen(tmp_path, HEALTHY[name]))
