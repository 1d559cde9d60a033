"""Traffic by process, with BPF and without."""

import shutil

import pytest

import chatter
from sandbox import Sandbox, sandbox_each_method  # noqa: F401
from socket_lab import Lab, lab_fixture  # noqa: F401


@pytest.fixture(name="bpf_lab")
def bpf_lab_fixture():
    with Sandbox("bpf") as sandbox, Lab(sandbox) as lab:
        yield lab


def run_chatter(lab, uid):
    """The report after it has passed all its bytes."""
    program = lab.near.start(shutil.copy(chatter.chatter(), lab.sandbox.dir), uid=uid)
    program.hear()
    monitor = lab.sandbox.monitor(*chatter.FIELDS, uid=uid)
    with monitor.paused():
        lab.sandbox.run("kill", "-USR1", program.pid)
        assert program.hear() == "done"
    return monitor.next()


def test_bpf_counts_every_way_to_the_byte(bpf_lab):
    report = run_chatter(bpf_lab, 0)
    ways = chatter.TCP_WAYS + chatter.OTHER_WAYS
    assert chatter.totals(report) == chatter.expected(ways)
    [system] = report["system"]
    assert system["traffic.method"] == "bpf"
    for way in ("rx", "tx"):
        assert system[f"traffic.{way}"] == len(ways) * chatter.BYTES
        assert system[f"traffic.unattributed.{way}"] == 0
