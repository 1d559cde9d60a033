"""A user who may start no more processes can start no thread either. Every command still runs."""

import json
import os
import signal
from pathlib import Path

from bare_terminal import BareTerminal
from metrics import start_server_fixture  # noqa: F401
from program import by_key
from recordings import samples
from sandbox import NOBODY, sandbox_each_method, wait_until  # noqa: F401
from screens import on_sandbox, pids, sorted_by
from stalls import NO_LEAK_CHECK

# The leak check needs a thread too.
LIMITED = {"uid": NOBODY, "wrapper": [*NO_LEAK_CHECK, "prlimit", "--nproc=1"]}


def test_the_screen_samples_and_answers_keys(sandbox):
    with on_sandbox(sandbox, **LIMITED) as term:
        sandbox.spawn("newcomer", 500)
        term.see(lambda screen: 500 in pids(screen))
        term.keys("M")
        term.expect(sorted_by, "RSS▼")
        # Neither keys nor a new interval wait for the next sample.
        term.enter("d", "3600")
        term.see("live 3600s")
        sandbox.spawn("latecomer", 600)
        term.enter("d", "0.1")
        term.see(lambda screen: 600 in pids(screen))


def test_the_screen_samples_behind_a_stopped_terminal(sandbox):
    def reads():
        return int(Path(f"/proc/{term.pid}/io").read_text().split("syscr:")[1].split()[0])

    with BareTerminal() as term:
        term.start(sandbox.command("-d", 0.05, **LIMITED))
        term.see("COMMAND")
        assert len(os.listdir(f"/proc/{term.pid}/task")) == 1
        term.block("stopped")
        term.type("M")
        for _ in range(30):
            before = reads()
            wait_until(lambda: reads() > before, "a sample")
        assert term.end(signal.SIGTERM) == -signal.SIGTERM
        assert term.has_first_settings()


def test_reports(sandbox):
    sandbox.spawn("worker", 500).do("touch", 8)
    assert sandbox.tasks("rss", **LIMITED)[500]["rss"] > 8 << 20
    assert int(sandbox.run_drilltop("get", "task.500.rss", **LIMITED).stdout) > 8 << 20
    assert b"CONTAINER" in sandbox.run_drilltop("stats", "-n", 1, "-d", 0.05, **LIMITED).stdout


def test_record(sandbox):
    sandbox.spawn("worker", 500)
    sandbox.run_drilltop("record", sandbox.dir / "file", "-n", 3, "-d", 0.05, **LIMITED)
    assert [500 in by_key(tables["task"], "pid")
            for _, tables in samples((sandbox.dir / "file").read_bytes())] == [True] * 4


def test_serve(sandbox, start_server):
    server = start_server(**LIMITED)
    assert len(server.page().labels("net_info")) == 1
    assert len(os.listdir(server.proc / "task")) == 1


def test_why(sandbox):
    done = sandbox.run_drilltop("why", "-n", 2, "-d", 0.05, "--format", "json", **LIMITED)
    assert json.loads(done.stdout)["watched"] > 0


def test_capture(sandbox):
    sandbox.spawn("worker", 500)
    sandbox.run_drilltop("capture", sandbox.dir / "tree", **LIMITED)
    assert "(worker)" in (sandbox.dir / "tree/proc/500/stat").read_text()
