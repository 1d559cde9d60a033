"""When sock_diag fails or gives less, the rest stays right and what is unknown is missing."""

import contextlib
import os
import subprocess

import pytest

from program import ROOT, by_key
from sandbox import programs, sandbox_fixture, wait_until  # noqa: F401
from socket_lab import lab_fixture  # noqa: F401
from socket_scenes import puppet

TABLES = ("-T", "port", "-f", "backlog,queue,connections,rx,rx:delta,pid", "-F", "proto == tcp",
          "-T", "socket", "-f", "proto,state,rx,rx:delta,rx.queue,rtt,retransmits,pid",
          "-F", "state == established and family != seqpacket")


@pytest.fixture(name="library", scope="module")
def library_fixture():
    path = programs() / "diag_shim.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", path,
                    ROOT / "tests/programs/diag_shim.c"], check=True)
    return path


class Scene:
    """Four connections to one port, with 1000 bytes unread in each; and a pair of Unix sockets."""

    def __init__(self, lab, library):
        self.sandbox = lab.sandbox
        self.program = puppet(lab.near)
        self.program.ask("l = listen(80); c = [dial('127.0.0.1', 80) for _ in range(4)]; "
                         "s = [l.accept()[0] for _ in c]; pair = socket.socketpair(); "
                         "[each.send(bytes(1000)) for each in c]")
        self.wrapper = ["env", f"LD_PRELOAD={library}", f"DIAG_SHIM={self.sandbox.dir}",
                        f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}"
                        ":verify_asan_link_order=0"]

    @contextlib.contextmanager
    def fault(self, name):
        """See diag_shim.c."""
        (self.sandbox.dir / name).touch()
        yield
        (self.sandbox.dir / name).unlink()

    def report(self):
        return self.sandbox.reports("-n", 1, "-d", 0.05, *TABLES, wrapper=self.wrapper)[0]

    def monitor(self):
        return self.sandbox.monitor(*TABLES, wrapper=self.wrapper, delay=0.1)


@pytest.fixture(name="scene")
def scene_fixture(lab, library):
    return Scene(lab, library)


def of(report, proto, field):
    return sorted((row[field] for row in report["socket"] if row["proto"] == proto), key=str)


def test_without_the_modules_the_files_are_read(scene):
    with scene.fault("absent"):
        report = scene.report()
    assert report["port"] == [{"port": "80/tcp", "backlog": None, "queue": 0, "connections": 4,
                               "rx": None, "rx:delta": None, "pid": scene.program.pid}]
    assert of(report, "tcp", "rx.queue") == [0] * 4 + [1000] * 4
    assert of(report, "tcp", "rx") == of(report, "tcp", "rtt") == [None] * 8
    assert [row["pid"] for row in report["socket"]] == [scene.program.pid] * 10


def test_a_short_tcp_info_gives_what_it_has(scene):
    with scene.fault("short"):
        report = scene.report()
    assert of(report, "tcp", "rx") == [None] * 8
    assert of(report, "tcp", "retransmits") == [0] * 8 and all(of(report, "tcp", "rtt"))
    assert [report["port"][0][name] for name in ("backlog", "connections", "rx")] == [8, 4, None]


@pytest.mark.parametrize("fault", ["broken", "torn"])
def test_an_interrupted_dump_gives_no_totals_and_later_no_jump(scene, fault):
    monitor = scene.monitor()
    keys = set(by_key(monitor.last["socket"], "socket"))
    with scene.fault(fault):
        report = wait_until(lambda: monitor._read()["port"][0]["rx"] is None and monitor.last,
                            "a failure")
        for _ in range(4):
            monitor.next()
    assert [report["port"][0][name] for name in ("backlog", "connections")] == [8, None]
    assert set(by_key(report["socket"], "socket")) == keys
    assert of(report, "unix", "rx.queue") == [0, 0]
    assert of(report, "tcp", "rx").count(None) == (7 if fault == "broken" else 0)
    later = monitor.catch_up() + monitor.catch_up()
    assert later[-1]["port"][0]["rx"] == 4000
    assert {row["rx:delta"] for each in later for row in each["port"] + each["socket"]} <= {0, None}
    monitor.close(warning="cannot list all sockets")


def test_connections_that_one_dump_passes_over_do_not_count_twice(scene):
    monitor = scene.monitor()
    scene.program.ask("pump(lambda: [time.sleep(0.02), [each.send(b'x') for each in c]])")
    with scene.fault("blind"):
        wait_until(lambda: not of(monitor._read(), "tcp", "rx"), "the rows to go")
    later = monitor.catch_up() + monitor.catch_up()
    assert len(of(later[-1], "tcp", "rx")) == 8
    assert later[-1]["port"][0]["rx"] == sum(of(later[-1], "tcp", "rx"))
    assert all((row["rx:delta"] or 0) < 1000 for each in later for row in each["socket"])


def test_samples_go_on_while_a_dump_hangs(scene):
    monitor = scene.sandbox.monitor(*TABLES, "-T", "stall", wrapper=scene.wrapper)
    with scene.fault("hang"):
        wait_until(lambda: monitor.next()["stall"], "the stall")
        report = monitor.next()
        assert [report["port"][0][name] for name in ("backlog", "rx")] == [None, None]
        assert set(of(report, "tcp", "rx")) <= {None}
    wait_until(lambda: monitor.next()["port"][0]["rx"] == 4000, "the figures")
    monitor.close(warning="cannot list all sockets")
