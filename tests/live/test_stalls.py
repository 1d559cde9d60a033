"""Reads that hang: every sample still comes, the value is missing, and the program ends.

Each test sees its results while the hang lasts, so none depends on how fast the machine is.
"""

import contextlib
import os
import pwd
import signal
import subprocess

import pytest

from metrics import start_server_fixture  # noqa: F401
from program import by_key, reports
from sandbox import NOBODY, child_of, sandbox_each_method, wait_until  # noqa: F401
from screens import cell, on_sandbox
from stalls import NO_LEAK_CHECK, LockHolder, Recorder, SilentPasswd, preloading
from uring_users import new_ring, spawn_user

NAME = pwd.getpwuid(NOBODY).pw_name
SILENT_UID = 70000  # as in users_shim.c


def tasks(report):
    return by_key(report["task"], "pid")


@pytest.fixture
def holder(sandbox):
    with LockHolder(sandbox) as holder:
        yield holder


@pytest.fixture
def passwd(sandbox):
    with SilentPasswd(sandbox) as passwd:
        yield passwd


def await_samples(sandbox, term):
    """A process that starts now can only be shown by a later sample."""
    for name in ("first", "second"):
        sandbox.spawn().do("title", name)
        term.see(rf"\b{name}\b")


# A process's memory lock


def test_reports_go_on_and_the_command_line_comes_back(sandbox, holder):
    other = sandbox.spawn()
    monitor = sandbox.monitor("-f", "cmdline,pss,rss", "-T", "stall")
    assert tasks(monitor.last)[holder.pid]["cmdline"] == holder.cmdline
    holder.hold()
    for title in ("one", "two", "three"):
        other.do("title", title)
        rows = tasks(monitor.next())
        assert rows[other.pid]["cmdline"] == title and rows[other.pid]["pss"]
        assert (rows[holder.pid]["cmdline"], rows[holder.pid]["pss"]) == (None, None)
        assert rows[holder.pid]["rss"]
    before, after = monitor.next()["stall"], monitor.next()["stall"]
    assert sorted((row["what"], row["pid"]) for row in after) == [
        ("command line", holder.pid), ("memory map", holder.pid)]
    assert {row["stall"] for row in before} == {row["stall"] for row in after}
    assert before[0]["time"] < after[0]["time"]
    holder.release()
    wait_until(lambda: tasks(monitor.next())[holder.pid]["cmdline"] == holder.cmdline, "its return")
    wait_until(lambda: not monitor.next()["stall"], "the stalls to end")


def test_many_that_hang_leave_the_others_theirs(sandbox):
    with contextlib.ExitStack() as stack:
        holders = [stack.enter_context(LockHolder(sandbox)) for _ in range(12)]
        last = sandbox.spawn()
        last.do("title", "last")
        for holder in holders:
            holder.hold()
        rows = sandbox.tasks("cmdline", wrapper=NO_LEAK_CHECK)
        assert [rows[holder.pid]["cmdline"] for holder in holders] == [None] * 12
        assert rows[last.pid]["cmdline"] == "last"


def test_a_screen_opens_and_says_what_hangs(sandbox, holder):
    holder.hold()
    with on_sandbox(sandbox, "-f", "pid,cmdline", wrapper=NO_LEAK_CHECK) as term:
        term.see(rf"no answer: .* of {holder.pid}\b")
        await_samples(sandbox, term)
        assert holder.cmdline not in term.screen()
        assert holder.is_held()


def test_an_open_screen_goes_on(sandbox, holder):
    with on_sandbox(sandbox, "-f", "pid,cmdline") as term:
        term.see(f"{holder.pid} .*lock_holder /")
        holder.hold()
        term.see_no(f" {holder.pid} .*lock_holder /")
        await_samples(sandbox, term)
        holder.release()
        term.see(f"{holder.pid} .*lock_holder /")
        term.see_no("no answer")


def test_a_recording_has_every_sample_and_the_reason(sandbox, holder):
    holder.hold()
    with Recorder(sandbox) as recorder:
        recorder.wait_for(lambda reports: len(reports) >= 10)
    assert holder.is_held()
    for report in recorder.reports("-f", "cmdline", "-T", "stall"):
        assert tasks(report)[holder.pid]["cmdline"] is None
        assert ("command line", holder.pid) in [(row["what"], row["pid"])
                                                for row in report["stall"]]
    assert "(no answer)" in sandbox.run_drilltop("why", "-r", recorder.path).stdout.decode()


def test_scrapes_are_answered(sandbox, holder, start_server):
    holder.hold()
    server = start_server("-T", "task", "-f", "cmdline,rss", wrapper=NO_LEAK_CHECK)
    for _ in range(3):
        worker = sandbox.spawn()
        worker.do("title", f"worker {worker.pid}")
        page = server.page().data.decode()
        assert f"worker {worker.pid}" in page and holder.cmdline not in page
    server.close()
    assert holder.is_held()


def test_why_and_get_answer(sandbox, holder):
    holder.hold()
    assert b"watched for" in sandbox.run_drilltop("why", "-d", 0.1, "-n", 2,
                                                  wrapper=NO_LEAK_CHECK).stdout
    done = sandbox.run_drilltop("get", f"task.{holder.pid}.cmdline", status=1,
                                wrapper=NO_LEAK_CHECK)
    assert f"no answer for command line of {holder.pid}" in done.stderr.decode()
    assert holder.is_held()


def test_a_capture_leaves_out_what_hangs(sandbox, holder, passwd):
    tree, worker = sandbox.dir / "tree", sandbox.spawn(uid=NOBODY)
    holder.hold()
    passwd.hang()
    done = sandbox.run_drilltop("capture", "-c", tree, wrapper=NO_LEAK_CHECK)
    assert holder.is_held() and passwd.hangs
    assert b"files gave no answer and were left out" in done.stderr
    rows = tasks(reports("--sysroot", tree, "-n", 1, "-d", 0.05, "-f", "cmdline,rss,user")[0])
    assert rows[holder.pid]["cmdline"] is None and rows[holder.pid]["rss"]
    assert rows[worker.pid]["cmdline"] and rows[worker.pid]["user"] == str(NOBODY)


def test_a_signal_ends_a_report(sandbox, holder):
    holder.hold()
    with subprocess.Popen(sandbox.command("-b", "-c", "-d", 0.05, wrapper=NO_LEAK_CHECK),
                          stdout=subprocess.PIPE) as outer:
        assert outer.stdout.readline()
        os.kill(child_of(outer.pid), signal.SIGTERM)
        outer.communicate()
    assert outer.returncode == 0 and holder.is_held()


# The name service


def test_a_number_stands_in_until_the_name_comes(sandbox, passwd):
    monitor = sandbox.monitor("-f", "user", "-T", "thread", "-f", "user", "-T", "stall")
    passwd.hang()
    worker = sandbox.spawn(uid=NOBODY)
    for _ in range(3):
        report = monitor.next()
        assert [tasks(report)[pid]["user"] for pid in (1, worker.pid)] == ["root", str(NOBODY)]
    assert ("name", f"UID {NOBODY}") in [(row["what"], row["name"]) for row in report["stall"]]
    passwd.answer()
    wait_until(lambda: tasks(monitor.next())[worker.pid]["user"] == NAME, "the name")
    assert by_key(monitor.last["thread"], "tid")[worker.pid]["user"] == NAME


def test_users_that_get_no_answer_leave_the_others_their_names(sandbox):
    strangers = [sandbox.spawn(uid=SILENT_UID + n) for n in range(3)]
    known = sandbox.spawn(uid=NOBODY)
    rows = sandbox.tasks("user", wrapper=preloading(sandbox, "users_shim"))
    assert [rows[pid]["user"] for pid in (1, strangers[0].pid, known.pid)] == [
        "root", str(SILENT_UID), NAME]


def test_more_users_than_are_looked_up_at_once_all_get_their_names(sandbox):
    names = {1000 + n: f"user{n}" for n in range(40)}
    (sandbox.dir / "users").write_text("".join(f"{name}:x:{uid}:0::/:/\n"
                                               for uid, name in names.items()))
    sandbox.run("mount", "--bind", sandbox.dir / "users", "/etc/passwd")
    for uid in names:
        sandbox.spawn(uid=uid)
    rows = sandbox.tasks("uid,user").values()
    assert {row["uid"]: row["user"] for row in rows if row["uid"]} == names


def test_the_screen_does_not_wait_for_a_name(sandbox, passwd):
    with on_sandbox(sandbox) as term:
        passwd.hang()
        worker = sandbox.spawn(uid=NOBODY)
        term.expect(cell(worker.pid, "USER"), str(NOBODY))
        term.see("no answer: name of UID")
        passwd.answer()
        term.expect(cell(worker.pid, "USER"), NAME)


def test_nothing_else_waits_for_a_name(sandbox, passwd, start_server):
    worker = sandbox.spawn(uid=NOBODY)
    passwd.hang()
    assert sandbox.tasks("user", wrapper=NO_LEAK_CHECK)[worker.pid]["user"] == str(NOBODY)
    with Recorder(sandbox) as recorder:
        recorder.wait_for(lambda reports: len(reports) >= 5)
    assert tasks(recorder.reports("-f", "user")[-1])[worker.pid]["user"] == str(NOBODY)
    server = start_server("-T", "task", "-f", "user,rss", wrapper=NO_LEAK_CHECK)
    assert f'user="{NOBODY}"' in server.page().data.decode()
    server.close()
    assert b"watched for" in sandbox.run_drilltop("why", "-d", 0.1, "-n", 2,
                                                  wrapper=NO_LEAK_CHECK).stdout
    assert passwd.hangs


# An exec that hangs after the sample has read the process's stat


def hanging_links(sandbox, pid):
    """Returns a wrapper, under which they hang while the file that is also returned exists."""
    flag = sandbox.dir / "hung"
    return [*preloading(sandbox, "links_shim"), f"HUNG_DIRECTORY=/proc/{pid}/fd/",
            f"HUNG_WHILE={flag}"], flag


def await_stall(monitor, pid):
    """A read that is made in place is never listed, since its sample ends after it."""
    return wait_until(lambda: next((report for report in [monitor.next()] if any(
        row["pid"] == pid for row in report["stall"])), None), "the stall")


def test_the_links_of_a_rings_holder_hang(sandbox):
    user, other = spawn_user(sandbox), spawn_user(sandbox)
    inodes = {new_ring(user), others := new_ring(other)}
    wrapper, flag = hanging_links(sandbox, user.pid)
    monitor = sandbox.monitor("-T", "ring", "-f", "inode", "-T", "stall", wrapper=wrapper)
    assert {row["inode"] for row in monitor.next()["ring"]} == inodes
    flag.touch()
    inodes.add(new_ring(user))
    assert {"inode": others} in await_stall(monitor, user.pid)["ring"]
    flag.unlink()
    wait_until(lambda: not monitor.next()["stall"], "the stall to end")
    inodes.add(new_ring(user))
    wait_until(lambda: {row["inode"] for row in monitor.next()["ring"]} == inodes, "its rings")
    monitor.close("yet to be searched for rings")


def test_the_links_of_a_filesystems_writer_hang(sandbox):
    folder, writer = sandbox.dir / "logs", sandbox.spawn()
    folder.mkdir()
    sandbox.run("mount", "-t", "tmpfs", "-o", "size=1m", "logs", folder)
    writer.begin("exec", "/bin/sh", "-c", f"exec >{folder}/log; echo line; exec sleep 100")
    wrapper, flag = hanging_links(sandbox, writer.pid)
    monitor = sandbox.monitor("-T", "fs", "-f", "writer,writer.file", "-T", "stall",
                              wrapper=wrapper)

    def files(report):
        return [row["writer.file"] for row in report["fs"] if row["writer"] == writer.pid]
    wait_until(lambda: f"{folder}/log" in files(monitor.next()), "the writer")
    flag.touch()
    await_stall(monitor, writer.pid)
    assert not any(files(monitor.next()))
    flag.unlink()
    wait_until(lambda: files(monitor.next()) == [f"{folder}/log"], "its file")


def test_a_capture_goes_on_behind_links_that_hang(sandbox):
    tree, user, other = sandbox.dir / "tree", spawn_user(sandbox), spawn_user(sandbox)
    inodes = new_ring(user), new_ring(other)
    wrapper, flag = hanging_links(sandbox, user.pid)
    flag.touch()
    sandbox.run_drilltop("capture", tree, wrapper=wrapper)
    [report] = reports("--sysroot", tree, "-n", 1, "-d", 0.05, "-T", "ring", "-f", "inode,stale")
    # The first is known from its mapping.
    assert [by_key(report["ring"], "inode")[inode]["stale"] for inode in inodes] == ["no-fd", None]
