"""The key that traces, here and over ssh, and the columns that it brings."""

import re

from sandbox import NOBODY, sandbox_fixture, wait_until  # noqa: F401
from sandbox_tracing import Place, is_loaded, program_ids
from screens import cell, footer, headings, on_office, on_sandbox, running
from sshd import HOST, far_fixture  # noqa: F401
from streams import SCHEMA, in_place_of_ssh, record, stream, uint
from tracing import Scene


def test_x_attaches_and_detaches(sandbox):
    with Scene(Place(sandbox), "sleepers", 5) as scene, on_sandbox(sandbox) as term:
        [own] = sandbox.drilltops()
        assert "FUTEX%" not in headings(term.screen()) and "TRACE" not in term.screen().text
        before = program_ids(own)
        term.keys("x")
        screen = term.expect(cell(scene.pid, "IPC%"), "300.0")
        assert "TRACE" in screen.lines[0] and cell(scene.pid, "FUTEX%")(screen) == "100.0"
        assert "Tracing runq,sleep,conswitches,disk,ring" in footer(screen)
        programs = program_ids(own) - before
        assert len(programs) >= 12
        term.keys("x")
        term.see_no("TRACE|FUTEX%")
        # "Tracing is off." gives way to the keys by itself.
        term.see(lambda screen: "q quit" in footer(screen))
        wait_until(lambda: not any(map(is_loaded, programs)), "the programs to be freed")
        # The past keeps its columns.
        wait_until(lambda: term.keys("[") or "FUTEX%" in headings(term.screen()), "a traced frame")
        term.keys("Z", "x")
        term.see("live")
        term.expect(cell(scene.pid, "IPC%"), "300.0")
        term.keys("?")
        term.see(r"x +trace latency")


def test_a_traced_column_can_be_removed_and_brought_back(sandbox):
    with on_sandbox(sandbox, "--trace=sleep", "-f", "cpu.pct,comm") as term:
        term.expect(headings, ["PID", "CPU%▼", "FUTEX%", "TIMED%", "IPC%", "OTHER%", "COMMAND"])
        term.enter("f", "sleep.futex.pct ")
        term.expect(headings, ["PID", "CPU%▼", "TIMED%", "IPC%", "OTHER%", "COMMAND"])
        term.enter("f", "sleep.futex.pct ")
        term.expect(headings, ["PID", "CPU%▼", "FUTEX%", "TIMED%", "IPC%", "OTHER%", "COMMAND"])
        # Only one that was moved outlasts the tracing.
        term.keys("f", "Down", "Down", "<", "Escape", "x")
        term.expect(headings, ["PID", "FUTEX%", "CPU%▼", "COMMAND"])


def test_opcodes_nest_and_their_latency_draws(sandbox):
    with Scene(Place(sandbox), "timeouts", 20) as scene, on_sandbox(
            sandbox, "--trace=ring,enters", "-T", "uring", "-T", "opcode", "-o", "latency") as term:
        term.see(r"PUNT/s .*ENTER/s")
        scene.work()
        term.see(r"RING .*\n.*\n +OPCODE .*\n +\d+/timeout")
        term.keys("Tab", "g")
        term.see(r"count +20\b")
        term.see("observations in each bucket")


def test_lost_events_show_in_the_header(sandbox):
    with Scene(Place(sandbox), "sleepers", 40), running(
            sandbox.command("-d", 0.1, "--trace=sleep", wrapper=["env", "DRILLTOP_TRACE_ROOM=16"]),
            "TRACE") as term:
        assert re.search(r"TRACE lost \d", term.screen().lines[0])


def test_a_folded_branch_has_the_histogram_of_all_below_it(sandbox):
    parent = sandbox.spawn()
    child = parent.fork("restless")
    child.begin("churn", 60000)
    with on_sandbox(sandbox, "--trace=runq", "-t", "-p", f"{parent.pid},{child.pid}",
                    "-f", "runq.latency,comm") as term:
        term.see(rf"^ *{child.pid} +p50")
        assert "p50" not in cell(parent.pid, "RUNQ")(term.screen())
        term.select(parent.pid)
        term.keys("-")
        term.see(rf"^ *{parent.pid} +p50<=.*Σ2")


def test_the_reason_is_given(sandbox, tmp_path):
    with on_sandbox(sandbox, uid=NOBODY) as term:
        for _ in range(2):
            term.keys("x")
            screen = term.see("Cannot trace: BPF needs root, or CAP_BPF and CAP_PERFMON")
            assert "TRACE" not in screen.text
            term.keys("Down")
            term.see_no("Cannot trace")
    with on_office(tmp_path, "-T", "opcode") as term:
        term.see("No rows: rings are not being traced")
        term.keys("x")
        term.see("Cannot trace: these samples have been taken already")


def test_over_the_stream(sandbox):
    host = in_place_of_ssh(f"exec {sandbox.drilltop} stream")
    with Scene(Place(sandbox), "sleepers", 5) as scene:
        with on_sandbox(sandbox, *host) as term:
            term.keys("x")
            term.expect(cell(scene.pid, "IPC%"), "300.0")
            term.keys("x")
            term.see_no("TRACE")
        [report] = sandbox.reports(*host, "-n", 1, "-d", 0.05, "--trace=disk", "-T", "system", "-f",
                                   "trace")
    assert report["system"] == [{"trace": "disk"}]


def test_over_ssh_the_far_user_needs_the_privilege(far):
    far.script("weak", f"exec setpriv --bounding-set=-all --inh-caps=-all {far.drilltop} \"$@\"")
    weak = (*HOST, "--remote-path", far.home / "weak")
    done = far.run_drilltop(*weak, "-b", "-n", 1, "--trace", status=1)
    assert b"far: --trace: BPF needs root" in done.stderr
    with on_sandbox(far, *weak) as term:
        term.keys("x")
        term.see("Cannot trace: BPF needs root")


def test_a_release_without_tracing_is_not_taken_for_one_with(sandbox):
    (sandbox.dir / "answer").write_bytes(stream((SCHEMA, record(1, uint(1)))))
    done = sandbox.run_drilltop(*in_place_of_ssh(f"cat {sandbox.dir}/answer; cat >/dev/null"),
                                "-b", "--trace", status=1)
    assert b"the drilltop there has no --trace" in done.stderr
