"""Waits in trees: the parsers of a thread's system call and of /proc/locks, and the rules."""

import random
import re
import subprocess
import sys

import pytest

from cgtrees import V2
from incidents import listed, usual_thresholds_fixture  # noqa: F401
from trees import process, tables
from troubles import PLACES, WRITE, locks, said, sleeping, standing

INIT = process(1, "init", ppid=0)
ARGUMENTS = "0x1a 0x7f00 0x1 0x0 0x0 0x0"


def waits_in(directory, files, fields):
    return tables(directory, "task", fields, files, files)[0]


def test_every_call_of_the_headers_has_its_name(tmp_path):
    macros = subprocess.run(["cc", "-E", "-dM", "-"], input="#include <sys/syscall.h>", text=True,
                            capture_output=True, check=True).stdout
    names = {int(number): name for name, number in re.findall(r"__NR_(\w+) (\d+)$", macros, re.M)
             if name not in ("syscalls", "arch_specific_syscall")}
    numbers = [*random.Random(21).sample(sorted(names), 60), max(names), 9999, 1 << 30 | WRITE]
    files = {}
    for pid, number in enumerate(numbers, 50):
        files |= sleeping(pid, "schedule", f"{number} {ARGUMENTS} {PLACES}\n")
    rows = waits_in(tmp_path, files, "syscall")
    assert [row["syscall"] for _, row in sorted(rows.items())] == list(map(names.get, numbers))


def test_a_damaged_call_has_no_name(tmp_path):
    chance, whole = random.Random(21), f"{WRITE} {ARGUMENTS} {PLACES}\n"
    narrow, wide = "0xffc01000 0x8048000", "0x7ffc00001000 0x401000"
    texts = ["running\n", f"-1 {PLACES}\n", whole.replace("0x1a", "0x" + "f" * 17),
             whole.replace(PLACES, narrow if sys.maxsize >> 32 else wide),
             whole.replace(PLACES, "0x0 0x0"), *(whole[:end] for end in range(len(whole)))]
    for _ in range(40):
        at = chance.randrange(len(whole))
        texts.append(whole[:at] + chance.choice("g-:\0") + whole[at + 1:])
    files = sleeping(49, "schedule", whole)
    for pid, text in enumerate(texts, 50):
        files |= sleeping(pid, "schedule", text)
    rows = waits_in(tmp_path, files, "syscall")
    assert len(rows) == len(texts) + 1
    assert {pid: row["syscall"] for pid, row in rows.items() if row["syscall"]} == {49: "write"}


def test_any_list_of_locks_gives_each_waiter_its_holder(tmp_path):
    chance, pids = random.Random(21), range(50, 62)
    asleep = {path: text for pid in pids for path, text in sleeping(pid, "fcntl_setlk").items()}
    samples, expected = [asleep], []
    for _ in range(25):
        queue = chance.sample(pids, 9)
        held = [(chance.randrange(1, 99), queue[first::4]) for first in range(4)]
        lines = locks(held)["proc/locks"].splitlines()
        at = chance.randrange(len(lines))
        # A line that is cut is lost, and a holder's takes its waiters with it.
        lost = re.match(r"(\d+): *(->)?\D+(\d+)", lines[at])
        lines[at] = lines[at][:chance.randrange(len(lines[at]))]
        samples.append(asleep | {"proc/locks": "\n".join(lines) + "\n"})
        expected.append({pid: holder for n, (holder, waiters) in enumerate(held, 1)
                         for pid in waiters
                         if n != int(lost[1]) or (lost[2] and pid != int(lost[3]))})
    assert [{pid: row["waits.for"] for pid, row in rows.items() if row["waits.for"]}
            for rows in tables(tmp_path, "task", "waits.for", *samples)] == expected


def queue_behind(holder, **values):
    return (INIT | sleeping(40, "hrtimer_nanosleep", comm="backup")
            | sleeping(41, "hrtimer_nanosleep", comm="backup")
            | sleeping(50, "fcntl_setlk", target="/srv/db", **values) | locks([(holder, [50])]))


def test_a_wait_is_listed_after_five_seconds_and_is_critical_after_thirty(tmp_path):
    before = INIT | sleeping(50, "hrtimer_nanosleep")
    seen = listed(tmp_path, [before] + [queue_behind(40, utime=1)] * 31)
    assert [found.get("lock-wait/50", {}).get("severity") for found in seen] == (
        [None] * 5 + ["warning"] * 25 + ["critical"])
    assert seen[5]["lock-wait/50"]["culprit"] == "task.40"
    assert seen[5]["lock-wait/50"]["summary"] == (
        "worker (50) has waited at least 5.0s for a lock on /srv/db, held by backup (40), "
        "which sleeps on a timer")


@pytest.mark.parametrize("holders, found", [((40, 41), False), ((40, 40), True)])
def test_a_queue_that_moves_is_no_incident(tmp_path, holders, found):
    samples = [queue_behind(holders[n // 3 % 2], utime=1) for n in range(12)]
    assert any(listed(tmp_path, [INIT | sleeping(50, "do_poll"), *samples])) == found


@pytest.mark.parametrize("comm, wchan, parents, severity", [
    ("worker", "do_epoll_wait", [2], "notice"), ("worker", "inet_csk_accept", [1, 1], "notice"),
    ("worker", "do_poll", [40, 40], "notice"), ("worker", "do_poll", [2, 3], "warning"),
    ("worker", "hrtimer_nanosleep", [1], "warning"), ("backup", "do_poll", [1], "warning")],
    ids=["standby", "siblings", "children", "pile-up", "asleep", "other-program"])
def test_a_standby_or_a_pool_is_a_notice(tmp_path, comm, wchan, parents, severity):
    waiters = dict(enumerate(parents, 50))
    files = INIT | sleeping(40, wchan, comm=comm, ppid=1) | locks([(40, list(waiters))])
    for pid, parent in waiters.items():
        files |= sleeping(pid, "fcntl_setlk", ppid=parent)
    assert listed(tmp_path, [files] * 3)[-1]["lock-wait/50"]["severity"] == severity


@pytest.mark.parametrize("holder, cause", [
    (standing(40, "D", wchan="io_schedule"), "task-hung/40"),
    (V2.host() | V2.member(40, "/web") | sleeping(40, "do_freezer_trap")
     | V2.cgroup("/web") | {"sys/fs/cgroup/web/cgroup.events": "populated 1\nfrozen 1\n"},
     "task-stopped/web")], ids=["hung", "frozen"])
def test_it_is_an_effect_of_what_ails_the_holder(tmp_path, holder, cause):
    found = listed(tmp_path, [queue_behind(40) | holder] * 4)[-1]
    assert {key: row["cause"] for key, row in found.items()} == {cause: None, "lock-wait/50": cause}


def test_any_graph_of_locks_has_one_finding_for_each_end(tmp_path):
    chance, pids = random.Random(21), range(50, 130)
    holder_of = {pid: chance.choice(pids[(pid - 50) // 10 * 10:][:10])
                 for pid in pids if chance.random() < 0.85}
    files = INIT | locks([(holder, [pid]) for pid, holder in holder_of.items()])
    expected = set()
    for pid in pids:
        files |= sleeping(pid, "fcntl_setlk" if pid in holder_of else "do_poll")
        chain = [pid]
        while chain[-1] in holder_of and holder_of[chain[-1]] not in chain:
            chain.append(holder_of[chain[-1]])
        if chain[-1] in holder_of:
            expected.add(("deadlock", min(chain[chain.index(holder_of[chain[-1]]):])))
        elif len(chain) > 1:
            expected.add(("lock-wait", chain[-1]))
    found = listed(tmp_path, [files] * 3)[-1].values()
    assert {kind for kind, _ in expected} == {"deadlock", "lock-wait"}
    assert sorted((row["kind"], int(row["subject" if row["kind"] == "deadlock" else "culprit"][5:]))
                  for row in found) == sorted(expected)


def test_a_long_cycle_is_cut_short(tmp_path):
    files = INIT | locks([(50 + (n + 1) % 9, [50 + n]) for n in range(9)])
    for pid in range(50, 59):
        files |= sleeping(pid, "fcntl_setlk")
    [sentence] = said(listed(tmp_path, [files] * 3)[-1].values()).values()
    assert sentence.endswith("held by worker (56), and so on through 9 threads")
