"""The columns of traffic by process, and the line that says what they leave out."""

import re

from sandbox import NOBODY, Sandbox, wait_until
from sandbox_tracing import is_loaded, program_ids
from screens import keys, on_sandbox, sorted_by
from socket_lab import Lab

SENDER = """
    link = socket.socket(type=socket.SOCK_DGRAM)
    link.bind(("127.0.0.1", 0))
    while True:
        link.sendto(bytes(50_000), link.getsockname())
        time.sleep(0.02)
"""
CLOCK = r"\d\d:\d\d:\d\d(?= +live)"


def test_the_probes_are_attached_only_while_a_column_is_shown():
    with Sandbox("bpf") as sandbox, Lab(sandbox) as lab:
        sender = lab.near.python("sender", SENDER)
        with on_sandbox(sandbox, "-f", "cpu.pct,comm", "-o", "-pid", size=(80, 24)) as term:
            [own] = sandbox.drilltops()
            assert "Unattributed" not in term.see("sender").text
            before = program_ids(own)
            term.enter("f", "net.tx:rate ")
            term.see(r"Unattributed RX/s 0, TX/s 0: processes that have no row")
            term.see(rf"(?m)^ +{sender.pid} .* [\d.]+[KM]\b")
            programs = program_ids(own) - before
            assert len(programs) >= 3
            term.enter("f", "net.tx:rate ")
            term.see_no("Unattributed")
            wait_until(lambda: not any(map(is_loaded, programs)), "the programs to be freed")
        with on_sandbox(sandbox, "-f", "net.tx:rate,comm", "-o", "net.tx:rate") as term:
            screen = term.see(lambda screen: keys(screen)[:1] == [str(sender.pid)])
            assert sorted_by(screen) == "TX/s▼"
        with on_sandbox(sandbox, "--group-by", "user", "-f", "net.tx:rate", uid=NOBODY,
                        size=(80, 24)) as term:
            term.see(r"Unattributed RX/s [\d.]+[KM], TX/s [\d.]+[KM]: other users, UDP, .* headers")


def test_a_page_goes_on_measuring_but_does_not_begin_to():
    with Sandbox("bpf") as sandbox, Lab(sandbox) as lab:
        sender = lab.near.python("sender", SENDER)
        with on_sandbox(sandbox, "-f", "net.tx,comm", "-o", "pid", size=(200, 55)) as term:
            term.select(sender.pid)
            term.keys("Enter")
            seen = set()
            term.see(lambda screen: seen.update(re.findall(r"Sent +\S+/s, (\S+)", screen.text))
                     or len(seen) > 5)
            term.keys("Escape")
            attached = program_ids(*sandbox.drilltops())
            term.enter("f", "net.tx ")
            wait_until(lambda: not all(map(is_loaded, attached)), "the programs to be freed")
            term.keys("Enter")
            term.see("Executable")
            clock = term.see(CLOCK).search(CLOCK)[0]
            assert "Sent" not in term.see_no(clock + " +live")
