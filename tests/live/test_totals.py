"""--group-by, with real processes."""

import pytest

from endpoints import serve_fixture  # noqa: F401
from metrics import start_server_fixture  # noqa: F401
from program import by_key
from sandbox import sandbox_fixture  # noqa: F401
from trees import MIB

NOBODY = 65534


def group(sandbox, fields, name, *flags, **how):
    report, = sandbox.reports("-n", 1, "-d", 0.05, "--group-by", "comm", "-f", fields, *flags,
                              **how)
    return by_key(report["task"], "comm")[name]


def test_pages_that_forked_workers_share_count_once(sandbox):
    master = sandbox.spawn("pool")
    master.do("touch", 32)
    workers = [master.fork() for _ in range(10)]
    workers[0].do("touch", 8)
    workers[1].kill()

    row = group(sandbox, "mem,rss,pss", "pool")
    assert (row["count"], row["mem.from"], row["pss"]) == (11, "pss", row["mem"])
    assert row["rss"] > 10 * 32 * MIB
    assert 39 * MIB < row["mem"] < 39 * MIB + (row["rss"] - 10 * 32 * MIB)

    other = group(sandbox, "mem,rss,pss", "pool", uid=NOBODY)
    assert (other["mem"], other["mem.from"], other["pss"]) == (other["rss"], "rss", None)


def test_without_privilege_a_total_is_whole_or_missing(sandbox):
    for uid in NOBODY, NOBODY, None:
        sandbox.spawn("both", uid=uid)
    row = group(sandbox, "io.write:rate,threads,mem", "both", uid=NOBODY)
    assert (row["count"], row["threads"], row["io.write:rate"]) == (3, 3, None)
    assert row["mem.from"] == "mixed"
    row = group(sandbox, "io.write:rate", "both", "-F", "io.write >= 0", uid=NOBODY)
    assert (row["count"], row["io.write:rate"]) == (2, 0)


def test_an_exported_counter_does_not_fall_when_a_member_ends(sandbox, start_server):
    leaving, staying = sandbox.spawn("pool"), sandbox.spawn("pool")
    leaving.do("burn", 100)
    server = start_server("--group-by", "comm", "-f", "cpu.time")

    def figures():
        page = server.page()
        return [page(f"task_by_comm_{name}", comm="pool")
                for name in ("count_value", "cpu_time_seconds_total")]

    count, before = figures()
    assert count == 2 and before >= 0.1
    leaving.kill()
    start = staying.do("clock")
    staying.do("burn", 50)
    assert figures() == [1, pytest.approx(before + (staying.do("clock") - start) / 1e9, abs=0.02)]


@pytest.mark.parametrize("second_bound, expected", [
    (1, {"count": 33, "sum": 110, "buckets": [[1, 11], [None, 22]]}), (2, None)],
    ids=["the same buckets", "others"])
def test_histograms_add_up_bucket_by_bucket(sandbox, serve, second_bound, expected):
    def page(n):
        return "".join(f'a_uring_wait_{line}\n' for worker, bound, size in [
            (0, 1, n), (1, second_bound, 10 * n)] for line in [
                f'bucket{{worker="{worker}",le="{bound}"}} {size}',
                f'bucket{{worker="{worker}",le="+Inf"}} {3 * size}',
                f'sum{{worker="{worker}"}} {10 * size}'])

    [report] = sandbox.reports("--scrape", serve(page).url, "-d", 0.05, "-n", 1, "-T", "worker",
                               "--group-by", "source", "-f", "wait")
    assert [(row["count"], row["wait"]) for row in report["worker"]] == [(2, expected)]
