"""What is left of connect-failing and of traffic by process in a capture."""

import pytest

from incidents import totals, why
from program import reports
from protocol_trees import protocols
from trees import process, series


def failing(tmp_path, **gains):
    answer = why(*series(tmp_path, *(
        protocols(**{name: gain * n for name, gain in gains.items()}) | process(1, "init")
        for n in range(4))), "--threshold", "all=off,connect-failing=on")
    return [(row["severity"], row["summary"]) for row in answer["finding"]]


def test_the_counter_alone_gives_the_rate(tmp_path):
    assert failing(tmp_path, TcpAttemptFails=30, TcpExtEmbryonicRsts=10) == [
        ("critical", "connections to an unknown address fail: 20 failures a second")]


@pytest.mark.parametrize("seconds, severity", [(3, "notice"), (7, "critical")])
def test_refusals_that_soon_end_may_be_a_restart(tmp_path, seconds, severity):
    samples = [protocols(TcpAttemptFails=count) | process(1, "init")
               for count in totals([0] * 4 + [30] * seconds)]
    answer = why(*series(tmp_path, *samples), "--threshold", "all=off,connect-failing=on")
    assert [row["severity"] for row in answer["finding"]] == [severity]


def test_half_open_connections_that_clients_reset_are_no_failures(tmp_path):
    assert failing(tmp_path, TcpAttemptFails=30, TcpExtEmbryonicRsts=30) == []


def test_traffic_by_process_is_missing(tmp_path):
    [report] = reports(*series(tmp_path, process(1, "init"), process(1, "init")), "-f", "net.rx")
    assert report["task"] == [{"pid": 1, "net.rx": None}]
