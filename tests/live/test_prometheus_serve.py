"""drilltop serve: addresses, HTTP, counters from scrape to scrape, and clients that misbehave."""

import contextlib
import os
import select
import signal
import socket
import time

import pytest

import trees
from endpoints import PACE, relay, serve_fixture  # noqa: F401
from metrics import (FORMAT, Page, Server, ask, connect, export, fetch, reply,  # noqa: F401
                     start_server_fixture)
from program import DRILLTOP, ROOT
from sandbox import read_stat, sandbox_fixture, wait_until  # noqa: F401
from sshd import far_fixture  # noqa: F401
from streams import in_place_of_ssh
from trees import FIRST_UPTIME, MIB, machine, netdev, series, stat, uptime

CLIENT_LIMIT, PAGE_LIMIT, SILENCE_SECONDS = 128, 4, 20


def bulky(tmp_path):
    """Flags for a page of about 2 MB, far more than a stalled client's socket takes."""
    files = {}
    for pid in range(1, 131):
        files |= trees.process(pid, args=["x" * 16000])
    return (*series(tmp_path, files), "-f", "cmdline")


def test_http(sandbox, start_server, tmp_path):
    tree = series(tmp_path, machine(0))
    server = start_server(*tree)
    assert server.greeting == "drilltop: serving http://127.0.0.1:19779/metrics\n"
    assert sandbox.run("ss", "-Hltn").split()[3::5] == ["127.0.0.1:19779"]
    with connect(sandbox) as client:
        for method, path, status in (("GET", "/", 200), ("HEAD", "/metrics", 200),
                                     ("GET", "/metric", 404), ("GET", "/metrics?x=1", 200)):
            response = reply(ask(client, path, method), method)
            assert response.status == status
    assert response.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    assert response.body == export(*tree).data
    assert fetch(sandbox, method="POST").status == 405
    with connect(sandbox) as client:
        assert reply(ask(client, "/" + "x" * 15000 + " " * 2000)).status >= 400
    assert server.page().data == response.body


def test_every_scrape_is_fresh_and_nothing_is_read_between(sandbox, start_server):
    server = start_server(uid=65534)
    for round_ in range(1, 4):
        sandbox.run("ip", "link", "add", f"a{round_}", "type", "veth")
        assert len(server.page().labels("net_info")) == 1 + 2 * round_
    wait_until(lambda: "State:\tS" in (server.proc / "status").read_text(), "it to sleep")
    before = (server.proc / "io").read_text()
    time.sleep(1.2)
    # In bytes: the client's leaving may yet wake it.
    assert int((server.proc / "io").read_text().split()[1]) - int(before.split()[1]) < 100


@pytest.mark.parametrize("address, shown, hosts", [
    ("[::1]:9100", "[::1]", ["::1"]),
    (":9100", "[::]", ["::1", "127.0.0.2"]),
    ("0.0.0.0:0", "0.0.0.0", ["127.0.0.2"]),
])
def test_addresses(start_server, address, shown, hosts):
    server = start_server("--listen", address, "-T", "cpu")
    where, _, port = server.greeting.split("/")[2].rpartition(":")
    assert where == shown and int(port) and address.endswith((":0", port))
    for host in hosts:
        assert server.page(host=host, port=int(port)).tables() == {"cpu"}


def test_errors(sandbox, start_server, tmp_path):
    start_server("--listen", "127.0.0.1:19779")
    for args, status, message in [
        ((), 1, "cannot listen on 127.0.0.1:19779: Address already in use"),
        (("--listen", "192.0.2.1:80"), 1, "this machine has no such address"),
        (("--listen", "9100"), 2, "'9100' is not ADDR:PORT"),
        (("--listen", "http://127.0.0.1:9100"), 2, "is not ADDR:PORT"),
        (("--listen", "[::1]"), 2, "is not ADDR:PORT"),
        (("--listen", "::1:9100"), 2, "goes in brackets"),
        (("--listen", "127.0.0.1:65536"), 2, "'65536' is not a port"),
        (("--listen", "127.0.0.1:"), 2, "'' is not a port"),
        (("--listen", "127.0.0.256:1"), 2, "'127.0.0.256' is not an address"),
        (("--listen", "[::x]:1"), 2, "'[::x]' is not an address"),
        ((":9100",), 2, "an address goes after --listen"),
        (("-r", "file"), 2, "--replay does not go with 'serve'"),
        (series(tmp_path, {}, {}), 2, "one --sysroot at most"),
    ]:
        assert message in sandbox.run_drilltop("serve", *args, status=status).stderr.decode()


def test_libmicrohttpd_is_loaded_only_when_needed_and_may_be_absent(sandbox, tmp_path):
    (tmp_path / "libmicrohttpd.so.12").write_text("not a library")
    broken = ("env", f"LD_LIBRARY_PATH={tmp_path}")
    assert Page(sandbox.run_drilltop(*FORMAT, wrapper=broken).stdout).series
    done = sandbox.run_drilltop("serve", "--listen", ":0", wrapper=broken, status=1)
    assert b"serving needs libmicrohttpd" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it_amid_clients_and_frees_the_port(sandbox, start_server, tmp_path, number):
    server = start_server(*bulky(tmp_path))
    with connect(sandbox), connect(sandbox, window=4096) as slow, connect(sandbox) as late:
        assert ask(slow).recv(4) == b"HTTP"
        ask(late)
        server.close(number)
    assert start_server().page().series


def scrapes(start_server, tmp_path, samples, *args):
    """A page of each sample, from one server."""
    root = trees.write(tmp_path / "root", stat())
    server = start_server("--sysroot", root, *args)
    for n, files in enumerate(samples):
        trees.write(root, uptime(FIRST_UPTIME + n) | files)
        yield server.page()


def test_busy_time_that_came_late_is_in_the_total(start_server, tmp_path):
    samples = [trees.diskstats({"sda": dict(reads=reads, inflight=1 - reads, busy_ms=busy)})
               for reads, busy in ((0, 1000), (0, 1000), (1, 31_000))]
    assert [page("disk_busy_time_seconds_total", name="sda")
            for page in scrapes(start_server, tmp_path, samples)] == [1, 1, 31]


@pytest.mark.parametrize("remote", [False, True])
def test_cpu_time_does_not_fall(start_server, tmp_path, remote):
    ticks = [(9000, 500), (9105, 495), (9200, 600),  # Time moves from iowait to idle.
             (8000, 600), (8100, 600),  # A suspend.
             (10, 0), (110, 0)]  # A reset.
    pages = list(scrapes(start_server, tmp_path,
                         [stat({0: dict(idle=idle, iowait=iowait)}) for idle, iowait in ticks],
                         *in_place_of_ssh(f"{DRILLTOP} stream") * remote))
    for table, row in ("cpu", {"cpu": 0}), ("system", {}):
        metric = table + "_time_{}_seconds_total"
        assert [page(metric.format("iowait"), **row) for page in pages] == [5, 5, 6, 6, 6, 0, 0]
        assert [page(metric.format("idle"), **row) for page in pages] == [
            90, 91.05, 92, 92, 93, 0.1, 1.1]


def test_counters_fall_only_at_a_real_reset(start_server, tmp_path):
    counts = [1000, 0, 0, 1500, 7, 20]
    samples = [netdev({"eth0": {"rx_bytes": count}} | ({"eth1": {"rx_bytes": 10**6}}, {})[n > 2])
               | trees.diskstats({"sda": {"reads": 1, "busy_ms": (1000 * n - 1500) % 2**32}})
               for n, count in enumerate(counts)]
    pages = list(scrapes(start_server, tmp_path, samples))
    assert [page("net_rx_bytes_total", name="eth0") for page in pages] == [
        1000, None, None, 1500, 7, 20]
    totals = [total for page in pages if (total := page("system_net_rx_bytes_total"))]
    assert totals == sorted(totals) and totals[-1] > 10**6
    assert [page("disk_busy_time_seconds_total", name="sda") for page in pages] == [
        (2**32 - 1500 + 1000 * n) / 1000 for n in range(6)]


def test_time_that_cannot_have_passed_is_left_out(start_server, tmp_path):
    samples = [stat({0: dict(steal=ticks)}) | trees.pressure("io", ticks * 10**4)
               for ticks in (100, 150, 800_000_000, 800_000_025)]
    pages = list(scrapes(start_server, tmp_path, samples))
    for name in "system_time_steal_seconds_total", "system_psi_io_time_seconds_total":
        assert [page(name) for page in pages] == [1, 1.5, 1.5, 1.75]


def test_a_named_share_covers_the_time_since_the_last_scrape(start_server, tmp_path):
    pages = scrapes(start_server, tmp_path, [stat({0: dict(user=user, idle=idle)})
                                             for user, idle in ((0, 0), (25, 75), (125, 75))],
                    "-T", "cpu", "-f", "busy.pct")
    assert [page("cpu_busy_ratio", cpu=0) for page in pages][1:] == [0.25, 1]


def test_an_endpoint_is_scraped_for_each_scrape(start_server, serve):
    endpoint = serve(relay)
    server = start_server("--scrape", endpoint.url)
    row = {"worker": f"{endpoint.address}/0"}
    for n in 1, 2, 3:
        assert server.page()("worker_parks_total", **row) == n * PACE["parks"]
    endpoint.respond = lambda n: 'moq_relay_uring_late_total{worker="0"} 7\n'
    assert server.page()("worker_late_total", **row) == 7


def test_another_machine_through_a_lost_link(far):
    with contextlib.closing(Server(far, *far.by_link, "-T", "system")) as server:
        before = server.page()("system_uptime_seconds")
        for mended in True, False:
            far.set("cut")
            wait_until(lambda: not [pid for pid in far.named("ssh")
                                    if read_stat(far.proc / str(pid))[3] != "Z"], "ssh to end")
            with connect(far) as client:
                ask(client)
                assert "link lost" in server.said()
                if mended:
                    far.unset("cut")
                    while "connected again" not in server.said():
                        pass
                    assert Page(reply(client).body)("system_uptime_seconds") > before
                else:
                    server.close(allowed="link lost")


def is_cut_off(client):
    """Without reading, which would be a sign of life."""
    watch = select.poll()
    watch.register(client, select.POLLRDHUP)
    return bool(watch.poll(0))


def test_stalled_clients_hold_a_few_pages_and_then_time_out(sandbox, start_server, tmp_path):
    server = start_server(*bulky(tmp_path))
    page = fetch(sandbox).body
    before = server.memory()
    with contextlib.ExitStack() as cleanup:
        silent, halting = (cleanup.enter_context(connect(sandbox)) for _ in range(2))
        halting.sendall(b"GET /metr")
        stalled = []
        for _ in range(30):
            stalled.append(cleanup.enter_context(connect(sandbox, window=4096)))
            assert ask(stalled[-1]).recv(4, socket.MSG_PEEK) == b"HTTP"
        if not os.environ.get("DRILLTOP_SANITIZED"):
            assert server.memory() - before < PAGE_LIMIT * len(page)
        assert [is_cut_off(client) for client in stalled] == [True] * 26 + [False] * PAGE_LIMIT
        assert fetch(sandbox).body == page
        assert reply(stalled[-1]).body == page
        assert not is_cut_off(halting)
        sockets = server.sockets()
        time.sleep(SILENCE_SECONDS)
        wait_until(lambda: server.sockets() <= sockets - 5, "the silent clients to be closed")
        assert silent.recv(1) == halting.recv(1) == b""


@pytest.mark.parametrize("words", [b"", b"GET /metrics HTTP/1.1\r\nHost: here\r\n\r\n"])
def test_a_crowd_that_stalls_keeps_nobody_out(sandbox, start_server, tmp_path, words):
    server = start_server(*bulky(tmp_path))
    page = fetch(sandbox).body
    memory, sockets = server.memory(), server.sockets()
    with contextlib.ExitStack() as cleanup:
        for _ in range(3 * CLIENT_LIMIT):
            cleanup.enter_context(connect(sandbox, window=4096)).sendall(words)
        began = time.monotonic()
        assert fetch(sandbox).body == page
        assert time.monotonic() - began < SILENCE_SECONDS
        assert server.sockets() <= sockets + CLIENT_LIMIT
        if not os.environ.get("DRILLTOP_SANITIZED"):
            assert server.memory() - memory < PAGE_LIMIT * len(page) + 3 * MIB


def test_many_clients_all_get_answers_and_share_samples(sandbox, start_server):
    start_server("-T", "net", "-f", "rx.packets")
    with contextlib.ExitStack() as cleanup:
        clients = [ask(cleanup.enter_context(connect(sandbox))) for _ in range(3 * CLIENT_LIMIT)]
        counts = []
        for client in clients:
            counts.append(Page(reply(client).body)("net_rx_packets_total", name="lo"))
            client.close()
    assert min(counts) > 0 and 1 < len(set(counts)) < len(counts) / 2


def test_the_systemd_units_command_serves(start_server):
    unit = (ROOT / "contrib/drilltop-serve.service").read_text()
    [command] = [line for line in unit.splitlines() if line.startswith("ExecStart=drilltop serve")]
    assert "cpu" in start_server(*command.split()[2:], uid=65534).page().tables()
