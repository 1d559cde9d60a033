"""What `drilltop why` gives beyond the sentences: advice, evidence, causes, -F and --check."""

import pytest

from cgtrees import V2
from incidents import throttling, usual_thresholds_fixture, why, working  # noqa: F401
from program import run
from trees import process, series, stat


def text(directory, samples, *args, status=0):
    return run("why", *series(directory, *samples), *args, status=status).stdout.decode()


def test_advice_is_printed(tmp_path):
    assert "\n    Next: Raise its CPU quota. " in text(tmp_path, throttling([94] * 3))


def test_evidence_has_the_names_that_get_takes(tmp_path):
    trees = series(tmp_path, *throttling([94] * 3))
    [row] = why(*trees)["finding"]
    assert sorted(each["value"] for each in row["evidence"]) == [0.5, 50, 94]
    for each in row["evidence"]:
        assert float(run("get", *trees[:4], each["name"]).stdout) == each["value"]


def storm(n):
    """Short-lived children keep twelve threads queueing for two CPUs."""
    return (stat({cpu: dict(user=100 * n) for cpu in range(2)}, processes=50 * n, running=13)
            | process(50, "sh", cutime=200 * n))


def test_an_effect_is_listed_under_its_cause(tmp_path):
    samples = [storm(n) for n in range(4)]
    cause, effect = why(*series(tmp_path, *samples))["finding"]
    assert (cause["kind"], cause["cause"]) == ("fork-storm", None)
    assert (effect["kind"], effect["cause"]) == ("cpu-saturated", cause["finding"])
    lines = text(tmp_path, samples).splitlines()
    assert lines[0].startswith("notice: short-lived children of sh (50)")
    assert lines[3].startswith("    effect (critical): the CPUs are saturated")
    assert text(tmp_path, samples, "--check", status=2).startswith(
        "CRITICAL: the CPUs are saturated: 12 threads want 2 CPUs; short-lived children of sh (50) "
        "use 200% (and 1 more)\n")
    assert text(tmp_path, samples, "-F", "kind = cpu-saturated").startswith("critical: the CPUs")


def test_a_lasting_incident_outranks_a_short_one_of_its_size(tmp_path):
    samples = [short | long for short, long in zip(
        throttling([0] * 18 + [95] * 3, "short"), throttling([0] + [90] * 20, "long"))]
    assert [row["subject"] for row in why(*series(tmp_path, *samples))["finding"]] == [
        "container.long", "container.short"]


@pytest.mark.parametrize("samples, status, line", [
    (throttling([0] * 3), 0, "OK: no findings; "),
    (working(loop=[100] * 3), 0, "OK: loop (100) keeps a CPU to itself"),
    (throttling([30] * 3), 1, "WARNING: checkout is throttled in 30% of periods (limit 0.5 CPU)\n"),
    (throttling([94] * 3), 2, "CRITICAL: checkout is throttled in 94% of periods"),
], ids=["none", "notice", "warning", "critical"])
def test_check(tmp_path, samples, status, line):
    plain = text(tmp_path, samples)
    checked = text(tmp_path, samples, "--check", status=status)
    assert checked.startswith(line) and checked.split("\n", 1)[1] == plain
    assert why(*series(tmp_path, *samples), "--check", status=status)["checked"]


@pytest.mark.parametrize("args, reason", [
    (["--threshold", "all=off"], "no kind of finding could be checked"),
    (["--threshold", "all=off,queue-skew=on", "--readers", "procfs"], "no kind of finding"),
    (["--threshold", "nonsense=1"], "nonsense"),
    (["-F", "severity ="], "-F/--filter"),
    (["--no-such-flag"], "unknown option")])
def test_check_could_not_tell(tmp_path, args, reason):
    said = text(tmp_path, throttling([94] * 3), *args, "--check", status=3)
    assert said.startswith("UNKNOWN: ") and reason in said.splitlines()[0]


def test_check_of_a_recording_that_is_not_there(tmp_path):
    assert run("why", "--check", "-r", tmp_path / "none", status=3).stdout.startswith(b"UNKNOWN: ")


def test_a_name_cannot_add_figures_to_the_first_line(tmp_path):
    samples = [V2.host() | process(50, "a|up=1\nb", utime=100 * n) for n in range(4)]
    assert text(tmp_path, samples, "--check").startswith("OK: a?up=1?b (50) keeps")


def test_filter(tmp_path):
    samples = [one | other for one, other in zip(
        throttling([94] * 3, "a"), throttling([30] * 3, "b"))]
    rows = why(*series(tmp_path, *samples), "-F", "severity = warning")["finding"]
    assert [(row["subject"], row["evidence"][-1]["value"]) for row in rows] == [("container.b", 30)]
    assert text(tmp_path, samples, "--check", "-F", "subject ~ b$", status=1).startswith(
        "WARNING: b")
    said = text(tmp_path, samples, "-F", "kind = fork-storm")
    assert said.startswith("Findings that the filter leaves out: 2.\n")
    assert b"no suffix" in run("why", "-F", "value:max > 1", status=2).stderr
