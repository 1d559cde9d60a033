"""What a page of metrics becomes: standard counters, extra fields and histograms."""

import csv
import io
import json
import re

import pytest

from endpoints import (BUCKETS, EXTRA, OPEN, PACE, TEXT, answer, relay, scrape,  # noqa: F401
                       serve_fixture)
from metrics import start_server_fixture  # noqa: F401
from sandbox import sandbox_fixture, wait_until  # noqa: F401

SQES = {"count": 50, "sum": 125, "buckets": [list(bucket) for bucket in BUCKETS]}


@pytest.mark.parametrize("kind", [TEXT, OPEN])
def test_a_relay_works_as_it_is(sandbox, serve, kind):
    endpoint = serve(lambda n: answer(relay(n, kind == OPEN), kind))
    deltas = ",".join(f"{name}:delta" for name in PACE)
    for n, report in enumerate(scrape(sandbox, endpoint, f"all,{deltas}", 2), 2):
        assert endpoint.worker(report) == {
            "worker": f"{endpoint.address}/0", "source": endpoint.address, "name": "0",
            "pid": None, "tid": None, "cpu.time": None, "cpu.pct": None,
            **{name: pace * n for name, pace in {**PACE, **EXTRA}.items()},
            **{f"{name}:delta": pace for name, pace in PACE.items()},
            "timers_active": 4 * n, "gro": 4, "gso": 8, "datagrams_per_enter": 40,
            "sqes_per_enter": SQES}
        assert endpoint.worker(report, 1)["rx_enobufs:delta"] == 6
        source = endpoint.source(report)
        assert [source[name] for name in ("comm", "pid", "rings", "workers", "problem")] == [
            "moq_relay", None, None, 2, None]
        assert (source["submissions"], source["submissions:delta"]) == (1230 * n, 1230)
    assert (len(endpoint.requests), endpoint.connections) == (3, 1)


@pytest.mark.parametrize("page, expected", [
    ('a_uring_parks_total{zone="x",worker="0",id="7",} 5 1700000000000', {"parks": 5}),
    ('a_uring_parks_total { worker = "0" }\t5  ', {"parks": 5}),
    (r'a_uring_parks_total{x="} \" worker=\"9\\",worker="0"} 5', {"parks": 5}),
    ('a_uring_parks_total{"x.y"="1",worker="0"} 5', {"parks": 5}),
    ('a_uring_parks_total{worker="0"} 5 1.5 # {id="a b"} 1 2.5', {"parks": 5}),
    ('a_uring_parks_total{worker="0"} 5 # {id="a"} 1', {"parks": 5}),
    ('\ufeffa_uring_parks{worker="0"} 5\r\n\r\nunrelated {{{\r', {"parks": 5}),
    ('io_uring_parks_total{worker="0"} 1.25e+06', {"parks": 1250000}),
    ('a_uring_parks_total{worker="0"} 9007199254740993.0', {"parks": 2**53 + 1}),
    ('a_uring_parks_total{worker="0"} 18446744073709551614', {"parks": 2**64 - 2}),
    ('a_uring_x_total{worker="0"} 18446744073709551615', {"x": 2**64 - 1}),
    *[(f'a_uring_parks_total{{worker="0"}} {bad}', {"parks": None})
      for bad in ("NaN", "+Inf", "-1", "18446744073709551616", "1e999")],
    ('a_uring_parks_total{worker="0",op="a"} 5\na_uring_parks_total{op="b",worker="0"} 7\n'
     'a_uring_parks_total{op="all"} 99', {"parks": 12}),
    ('a_uring_load{worker="0"} -0.75\na_uring_zero{worker="0"} -0\na_uring_no{worker="0"} NaN',
     {"load": -0.75, "zero": 0, "no": None}),
    ('a_uring_work_total{worker="0"} 2.5', {"work": 2.5}),
    ('a_uring_busy_seconds_total{worker="0"} 1.5', {"busy_ns": 1500000000}),
    ('# TYPE a_uring_x counter\na_uring_x_total{worker="0"} 1\na_uring_x_created{worker="0"} 17e8',
     {"x": 1}),
    ('# TYPE a_uring_x_total counter\na_uring_x_total{worker="0"} 1\n'
     '# TYPE a_uring_x_created gauge\na_uring_x_created{worker="0"} 17e8', {"x": 1}),
    ('a_uring_files{worker="0"} 1\na_uring_files_created_total{worker="0"} 2',
     {"files": 1, "files_created": 2}),
    ('# TYPE a_uring_s summary\na_uring_s{worker="0",quantile="0.5"} 3\n'
     'a_uring_s_sum{worker="0"} 9\na_uring_s_count{worker="0"} 4', {"s_sum": 9, "s_count": 4}),
    ('a_uring_Odd:Name{worker="0"} 1\na_uring_pid{worker="0"} 2\na_uring_all{worker="0"} 3',
     {"odd_name": 1, "pid_": 2, "all_": 3}),
    ('a_uring_x{worker="0"} 1\n# EOF\na_uring_y{worker="0"} 1', {"x": 1}),
])
def test_ways_to_write_a_sample(sandbox, serve, page, expected):
    endpoint = serve(lambda n: page + "\n")
    [report] = scrape(sandbox, endpoint)
    [row] = report["worker"]
    assert endpoint.source(report)["problem"] is None
    assert {name: value for name, value in row.items() if value is not None or name in expected} \
        == {"worker": f"{endpoint.address}/0", "source": endpoint.address, "name": "0", **expected}


def test_a_counter_that_was_whole_at_first_keeps_its_later_fractions(sandbox, serve):
    totals = [0, 0.25, 2, 2.125, 1, 10**15, 10**15 + 1]
    endpoint = serve(lambda n: f'a_uring_work_total{{worker="0"}} {totals[n - 1]}\n')
    rows = [endpoint.worker(report) for report in scrape(sandbox, endpoint, "work,work:delta", 5)]
    assert [row["work"] for row in rows] == totals[2:]
    assert [row["work:delta"] for row in rows] == [1.75, 0.125, None, None, 1]


def test_a_workers_name_is_unescaped_and_reaches_no_terminal_raw(sandbox, serve):
    endpoint = serve(lambda n: 'a_uring_parks_total{worker="\033[2J\\n\\"é\\\\"} 1\n')
    [report] = scrape(sandbox, endpoint)
    assert report["worker"][0]["name"] == '\033[2J\n"é\\'
    text = sandbox.run_drilltop("--scrape", endpoint.url, "-d", 0.05).stdout.decode()
    assert f"{endpoint.address}/?[2J?" in text


def lines(*samples):
    return "".join(f"a_uring_{sample}\n" for sample in samples)


@pytest.mark.parametrize("page, reason", [
    (lines('x' * 49 + '{worker="0"} 1'), "1 to 48 bytes"),
    (lines(*(f'x{i}{{worker="0"}} 1' for i in range(129))), "'x128': there is room for 128"),
    (lines(*(f'parks{{worker="w{i}"}} 1' for i in range(1024))), "there may be 1024"),
    (lines(f'parks{{worker="{"w" * 65}"}} 1'), "up to 64 bytes"),
    (lines('x{worker="0"} 1', 'X{worker="0"} 2'), "two figures"),
    (lines('x{worker="0"} 1', 'x_total{worker="1"} 2'), "another kind"),
    ('b_uring_wakes_total{worker="0"} 9\n', "two families"),
    (lines('h_bucket{worker="0",le="1"} 1'), "needs +Inf"),
    (lines(*(f'h_bucket{{worker="0",le="{le}"}} 1' for le in ["+Inf", *range(128)])), "at most"),
], ids=lambda value: value if len(value) < 40 else "")
def test_what_is_left_out_is_told_and_the_rest_is_kept(sandbox, serve, page, reason):
    endpoint = serve(lambda n: lines(f'wakes_total{{worker="0"}} {n}') + page)
    [report] = scrape(sandbox, endpoint, "wakes:delta")
    assert reason in endpoint.source(report)["problem"]
    assert endpoint.worker(report)["wakes:delta"] == 1


def test_extra_fields_work_in_every_flag(sandbox, serve):
    endpoint = serve(relay)
    [report] = scrape(sandbox, endpoint, "TURNS:delta,turns:rate", 1, "-o", "turns")
    assert [row["turns:delta"] for row in report["worker"]] == [120, 60]
    assert report["worker"][0]["turns:rate"] > 0
    [report] = scrape(sandbox, endpoint, "name", 1, "-F", "turns:delta < 100")
    assert [row["name"] for row in report["worker"]] == ["0"]
    listing = sandbox.run_drilltop("list", "worker", "--scrape", endpoint.url).stdout.decode()
    assert [line.split()[:2] for line in listing.splitlines()[-3:]] == [
        ["turns", "counter"], ["sq_full_enters", "counter"], ["sqes_per_enter", "histogram"]]


@pytest.mark.parametrize("flag, text, message", [
    ("-f", "turnz", "no field 'turnz'; did you mean 'turns'?"),
    ("-o", "turnz", "no field 'turnz'"), ("-F", "turnz > 1", "no field 'turnz'"),
    ("-f", "sqes_per_enter:rate", "is a histogram"),
])
def test_a_name_that_no_source_has_is_refused(sandbox, serve, flag, text, message):
    done = sandbox.run_drilltop("--scrape", serve(relay).url, "-T", "worker", flag, text, status=2)
    assert message in done.stderr.decode() and not done.stdout


def test_a_field_that_comes_and_goes(sandbox, serve):
    endpoint = serve(lambda n: lines(f'wakes_total{{worker="0"}} {n}',
                                     *[f'late_total{{worker="0"}} {n}'] * (n in (3, 4))))
    rows = [endpoint.worker(report) for report in scrape(sandbox, endpoint, "all,wakes:delta", 4)]
    assert [row.get("late", "absent") for row in rows] == ["absent", 3, 4, None]
    assert [row["wakes:delta"] for row in rows] == [1] * 4


def test_a_histogram_in_csv_and_in_text(sandbox, serve):
    def output(form):
        return sandbox.run_drilltop("--scrape", serve(relay).url, "-d", 0.05, "-n", 1, "--format",
                                    form, "-T", "worker", "-f", "sqes_per_enter").stdout.decode()
    rows = list(csv.DictReader(io.StringIO(output("csv"))))
    assert [json.loads(row["sqes_per_enter"]) for row in rows] == [SQES] * 2
    assert output("text").splitlines()[-1].split()[1:] == ["p50<=1,p99>8"]


def histogram(name, total, counts, labels=""):
    return lines(*(f'{name}_bucket{{worker="0",le="{le}"{labels}}} {count}'
                   for le, count in counts.items()),
                 *[f'{name}_sum{{worker="0"{labels}}} {total}'] * (total is not None))


def test_a_histogram_has_gaps_where_it_does_not_continue(sandbox, serve):
    pages = [(1, {1: 1, "+Inf": 2}), (4, {1: 2, "+Inf": 4}), (4, {1: 2, "+Inf": 4}),
             (0, {1: 0, "+Inf": 1}), (9, {2: 5, "+Inf": 6}),
             # The two buckets were read a moment apart.
             (None, {2: 8, "+Inf": 7}), (9, {"+Inf": 10, 2: 8})]
    endpoint = serve(lambda n: histogram("h", *pages[n - 1]))
    assert [endpoint.worker(report)["h"] for report in scrape(sandbox, endpoint, "all", 6)] == [
        {"count": 2, "sum": 3, "buckets": [[1, 1], [None, 1]]},
        {"count": 0, "sum": 0, "buckets": [[1, 0], [None, 0]]}, None, None,
        {"count": 3, "sum": None, "buckets": [[2, 3], [None, 0]]},
        {"count": 2, "sum": None, "buckets": [[2, 0], [None, 2]]}]


def test_a_bound_of_minus_infinity_joins_the_next_bucket(sandbox, serve):
    endpoint = serve(lambda n: histogram("h", None, {"-Inf": n, 1: 3 * n, "+Inf": 4 * n}))
    [report] = scrape(sandbox, endpoint)
    assert endpoint.worker(report)["h"]["buckets"] == [[1, 3], [None, 1]]


def test_histograms_of_seconds_are_summed_over_labels_in_nanoseconds(sandbox, serve):
    endpoint = serve(lambda n: "".join(
        histogram("park_seconds", n / 4, {"5e-07": n, "0.25": 2 * n, "+Inf": 2 * n}, f',op="{op}"')
        for op in "ab"))
    [report] = scrape(sandbox, endpoint)
    assert endpoint.worker(report)["park_ns"] == {
        "count": 4, "sum": 500000000, "buckets": [[500, 2], [250000000, 2], [None, 0]]}


def test_a_group_adds_up_histograms_whose_bounds_agree(sandbox, serve):
    def page(n):
        first = histogram("same", n, {1: n, "+Inf": 2 * n}) + histogram(
            "other", n, {1: n, "+Inf": n})
        second = histogram("same", 19 * n, {1: 2 * n, "+Inf": 6 * n}) + histogram(
            "other", n, {2: n, "+Inf": n})
        return first + second.replace('worker="0"', 'worker="1"')

    flags = "--scrape", serve(page).url, "-d", 0.05, "-T", "worker", "--group-by", "source"
    [report] = sandbox.reports(*flags, "-n", 1, "-f", "same,other,same:avg")
    [row] = report["worker"]
    assert row["same"] == {"count": 8, "sum": 20, "buckets": [[1, 3], [None, 5]]}
    assert (row["same:avg"], row["other"]) == (2.5, None)
    page_text = sandbox.run_drilltop(*flags, "-n", 1, "-f", "same", "--format", "prometheus").stdout
    within, count = map(int, re.findall(rb"same_bucket{.*} (\d+)", page_text))
    assert count and within * 8 == count * 3


def test_a_served_group_s_histogram_does_not_fall_when_a_member_leaves(serve, start_server):
    def worker(name, count):
        return histogram("h", count, {1: count, "+Inf": count}).replace('r="0"', f'r="{name}"')

    endpoint = serve(lambda n: worker(0, 5) + worker(1, 100))
    server = start_server("--scrape", endpoint.url, "-T", "worker", "--group-by", "source",
                          "-f", "h,count")

    def exported(name):
        return server.page()(f"worker_by_source_{name}", source=endpoint.address)

    wait_until(lambda: exported("h_count") == 105, "both workers")
    endpoint.respond = lambda n: worker(0, 7)
    wait_until(lambda: exported("count_value") == 1, "one worker to leave")
    assert exported("h_count") == exported("h_sum") == 107


def test_windows_on_a_histogram_read_its_buckets(sandbox, serve):
    pages = [(0, {1: 0, 4: 0, "+Inf": 0}), (45, {1: 90, 4: 90, "+Inf": 90}),
             (75, {1: 90, 4: 100, "+Inf": 100}), (175, {1: 90, 4: 100, "+Inf": 101})]
    endpoint = serve(lambda n: histogram("h", *pages[min(n, len(pages)) - 1]))
    names = [f"h:{suffix}" for suffix in ("min", "p50", "p95", "max", "avg")]
    # A scrape that comes first is only for the field's name.
    pages.insert(0, pages[0])
    rows = [endpoint.worker(report) for report in scrape(sandbox, endpoint, ",".join(names), 3)]
    assert [[row[name] for name in names] for row in rows] == [
        [1, 1, 1, 1, 0.5], [1, 1, 4, 4, 0.75], [1, 1, 4, None, pytest.approx(175 / 101)]]
