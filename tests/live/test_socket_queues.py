"""Queues that overflow or are not read, staged between two namespaces; and their healthy twins."""

import json
import re
import signal
import time

from incidents import usual_thresholds_fixture  # noqa: F401
from net_troubles import (KINDS, check_said, leak, net_trouble, play, queue_sentences,
                          stage_queues)
from sandbox import NOBODY, sandbox_fixture, time_of, wait_until  # noqa: F401
from socket_lab import lab_fixture  # noqa: F401
from streams import in_place_of_ssh
from terminal import Terminal

NETWORK_KINDS = {*KINDS, "connect-failing", "link-down", "link-errors", "link-saturated"}
ONLY_THESE = ("--threshold", "all=off," + ",".join(f"{kind}=on" for kind in NETWORK_KINDS))


def ask_why(lab, *args, more="", **how):
    done = lab.sandbox.run_drilltop("why", "--format", "json", ONLY_THESE[0], ONLY_THESE[1] + more,
                                    *args, **how)
    return json.loads(done.stdout)


def named(servers, home=""):
    return lambda kind, name: rf"{name} \({servers[kind].pid}\){home}"


def cited(finding, *fields):
    return tuple(each["value"] for field in fields for each in finding["evidence"]
                 if each["name"].endswith(f".{field}"))


def queues_of(side, *selection):
    """Recv-Q and Send-Q of each socket, as ss has them."""
    return [tuple(map(int, re.findall(r"\d+", line)[:2]))
            for line in side.run("ss", "-Hn", *selection).splitlines()]


def test_four_incidents_in_another_namespace_agree_with_ss(lab):
    far = lab.far
    servers = stage_queues(far, lab.near, uid=1)
    home = rf" in network namespace {far.id}"
    answer = ask_why(lab)
    found = check_said(answer["finding"], queue_sentences(named(servers, home), r"192.0.2.1:\d+"))
    assert set(found) <= set(answer["checked"])
    assert found["listen-overflow"]["culprit"] == f"task.{servers['listen-overflow'].pid}"
    assert found["close-wait"]["subject"] == f"task.{servers['close-wait'].pid}"
    assert [cited(found["listen-overflow"], "queue", "backlog")] == queues_of(far, "-lt",
                                                                              "sport = 8080")
    assert found["close-wait"]["value"] == len(queues_of(far, "-t", "state", "close-wait",
                                                         "sport = 8082"))
    assert [(*cited(found["slow-reader"], "rx.queue"), 0)] == queues_of(far, "-t", "sport = 8083")


def test_without_privilege_the_files_show_all_four(lab):
    stage_queues(lab.far, lab.near, uid=1)
    answer = ask_why(lab, uid=NOBODY)
    check_said(answer["finding"], queue_sentences(
        lambda *_: r"a process of user 1 in network namespace \d+", "", in_full=False))
    assert "seen only in part" in json.dumps(answer["unseen"])


def test_a_user_sees_its_own_servers_on_a_far_host(lab):
    servers = stage_queues(lab.near, lab.near, uid=NOBODY)
    far_host = in_place_of_ssh(f"exec {lab.sandbox.drilltop} stream")
    check_said(ask_why(lab, *far_host, uid=NOBODY)["finding"],
               queue_sentences(named(servers), r"192.0.2.1:\d+"))


def test_busy_and_healthy_servers_raise_nothing(lab):
    near, far = lab.near, lab.far
    for server, client in ((near, far), (far, near)):
        def pair(port, serving, asking, clients=1):
            play(server, "server", serving[0], server.address, port, *serving[1:])
            for _ in range(clients):
                play(client, "client", asking[0], server.address, port, *asking[1:])

        pair(80, ("serves",), ("requests", 2), clients=2)
        # Half closed, and being served.
        pair(81, ("streams", 60, 300), ("leaves", 60))
        # A download that is slower than its sender, and one whose sender has finished.
        pair(82, ("reads", 65536, 10), ("sends",))
        pair(83, ("reads", 0), ("sends", 20000))
        pair(84, ("receives", 2000), ("garbles", 5, 50))
        pair(85, ("receives", 2000), ("datagrams", 1, 50))
    # A few each, as pools of connections have.
    for port in range(90, 94):
        leak(near, far, 15, port=port)
    before = near.nstat()
    watchers = [lab.sandbox.monitor("-T", "finding", "-f", "all", *ONLY_THESE, delay=1,
                                    uid=uid)
                for uid in (0, NOBODY)]
    assert ask_why(lab)["finding"] == []
    assert [row["summary"] for watcher in watchers for report in watcher.catch_up()
            for row in report["finding"]] == []
    after = near.nstat()
    for counter in ("TcpPassiveOpens", "TcpInSegs", "UdpInCsumErrors"):
        assert after[counter] > before[counter] + 10


def test_a_stopped_server_is_the_cause_of_its_queues(lab):
    """Nobody knocks any more, so no counter moves."""
    near = lab.near
    web = lab.sandbox.spawn()
    web.exec(net_trouble(), "web", "listens", near.address6, 80, 2)
    play(lab.far, "client", "connects", near.address6, 80, 3)
    lazy = play(near, "lazy", "reads", "127.0.0.1", 81, 100, 20)
    sender = play(near, "uploader", "sends", "127.0.0.1", 81)
    lab.sandbox.init.do("kill", web.pid, int(signal.SIGSTOP))
    found = check_said(ask_why(lab, more=",task-stopped=on")["finding"], {
        "task-stopped": r"notice: web \(\d+\) is stopped by a signal",
        "listen-overflow": rf"warning: the accept queue of web \({web.pid}\) on port 80 is full "
        r"\(3 waiting, backlog 2\)",
        "slow-reader": rf"warning: lazy \({lazy.pid}\) leaves .* on port 81, and the sender "
        rf"uploader \({sender.pid}\) is held up"})
    assert found["listen-overflow"]["cause"] == found["task-stopped"]["finding"]
    assert found["slow-reader"]["cause"] is None
    assert near.nstat()["TcpExtListenOverflows"] == 0


def test_full_syn_queues_and_a_connected_udp_socket(lab):
    for server, client, cookies in ((lab.near, lab.far, 1), (lab.far, lab.near, 0)):
        server.set("ipv4/tcp_syncookies", cookies)
        client.filter("input", "tcp sport 80 drop")
        play(server, "web", "listens", server.address, 80, 4, 1)
        play(client, "client", "knocks", server.address, 80, 50)
    player = lab.near.python("player", """
        ends = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(2)]
        ends[0].bind(("127.0.0.1", 5004))
        ends[1].connect(("127.0.0.1", 5004))
        ends[0].connect(ends[1].getsockname())
        say("ready")
        for _ in range(3000):
            for _ in range(5): ends[1].send(bytes(8000))
            time.sleep(0.01)""")
    assert player.hear() == "ready"
    findings = ask_why(lab)["finding"]
    here = [row for row in findings if "namespace" not in row["summary"]]
    full = r"the SYN queue of web \(\d+\){} on port 80 is full \([45] half open\): [\d.]+ "
    check_said(here, {
        "listen-overflow": "warning: " + full.format("") + "SYN cookies are sent per second",
        "udp-drops": rf"\w+: player \({player.pid}\) loses .* on UDP port 5004, .*"})
    check_said([row for row in findings if row not in here], {
        "listen-overflow": "critical: " + full.format(r" in network namespace \d+")
        + "attempts to connect are dropped per second"})


def test_a_screen_and_a_recording_find_incidents_that_begin_later(lab):
    """The leak moves no counter of errors, and follows a search that found nothing."""
    sandbox, near, far = lab.sandbox, lab.near, lab.far
    path = sandbox.dir / "a.dtr"
    play(near, "server", "listens", near.address, 80, 100)
    play(far, "client", "connects", near.address, 80, 20)

    def replay(*args):
        return [json.loads(line) for line in near.run(
            "sh", "-c", '"$@" 2>/dev/null || :', "sh", sandbox.drilltop, "-r", path, "--format",
            "json", *args).splitlines()]

    def leak_is_listed():
        time.sleep(1)
        return [report for report in replay("-T", "finding", *ONLY_THESE)
                if any(row["kind"] == "close-wait" for row in report["finding"])]

    near.start(sandbox.drilltop, "record", path, "-d", 0.5)
    with Terminal(sandbox.command("-d", 0.5, "--threshold", "all=off,close-wait=on")) as term:
        term.wait_for("COMMAND")
        quiet = wait_until(lambda: replay("-T", "socket")[3:], "some samples")
        assert not any(report["socket"] for report in quiet)
        servers = stage_queues(near, far)
        began = time.time()
        first = wait_until(leak_is_listed, "the leak")[0]
        term.wait_for(r"leaky \(\d+\) has not closed 60 connections")
    assert time_of(first) - began < 30
    findings = replay("-T", "finding", "-f", "all", *ONLY_THESE)[-1]["finding"]
    check_said(findings, queue_sentences(named(servers), r"192.0.2.2:\d+"))
    sockets = replay("-T", "socket", "-f", "state,local.port,comm")[-1]["socket"]
    assert sorted((row["state"], row["local.port"], row["comm"]) for row in sockets) == [
        ("close-wait", 8082, "leaky"), ("established", 8083, "lazy")]
