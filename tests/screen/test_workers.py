"""Scraped workers on the screen: their rates, extra fields and histograms."""

import threading
import time

from endpoints import relay, serve_fixture  # noqa: F401
from sandbox import TIMEOUT, sandbox_fixture  # noqa: F401
from screens import HINTS, cell, headings, running


def watching(sandbox, *args, size=(120, 30)):
    return running(sandbox.command("-d", 0.2, *args), HINTS, size=size)


def test_default_columns_show_backpressure_and_batching_on_a_small_screen(sandbox, serve):
    endpoint = serve(relay)
    with watching(sandbox, "--scrape", endpoint.url, "-T", "worker", size=(80, 24)) as term:
        screen = term.expect(cell(f"{endpoint.address}/1", "DG/ENT"), "40.0")
        assert {"GRO", "GSO", "NOBUF/s", "EXH/s", "STALL/s"} <= set(headings(screen))


def test_an_endpoint_that_hangs_holds_up_neither_another_nor_the_keys(sandbox, serve):
    ended = threading.Event()
    stuck = serve(lambda n: ended.wait(TIMEOUT) and [])
    clock = serve(lambda n: f'a_uring_submissions_total{{worker="0"}} {time.monotonic() * 5e6}\n')
    with watching(sandbox, "--scrape", stuck.url, "--scrape", clock.url) as term:
        term.see(rf"{stuck.address} .* slow: no answer")
        term.see(rf"{clock.address} .* (4\.[5-9]|5\.[0-5])M ")
        term.see(lambda screen: len(clock.requests) > 2 * len(stuck.requests) + 2)
    ended.set()


def test_an_extra_field_is_chosen_filtered_saved_and_opened_again(sandbox, serve, tmp_path):
    endpoint, path = serve(relay), tmp_path / "my.ini"
    path.write_text(f"[general]\nscrape = {endpoint.url}\n")
    flags = "--config", path, "-T", "worker"
    with watching(sandbox, *flags, "-f", "gro") as term:
        term.expect(cell(f"{endpoint.address}/0", "GRO"), "4.00")
        term.keys("f")
        term.type("turns:r ")
        term.keys("Enter")
        term.see(r"TURNS/s\n.*/0 +4.00 +[1-9]")
        term.keys("Enter")
        term.see(r"sq_full_enters +[1-9]")
        term.see(r"sqes_per_enter +50% <=1, 99% >8")
        term.keys("Escape")
        term.enter("\\", "turns:delta == 120")
        term.see(rf"TURNS/s\n {endpoint.address}/1 .*\n$")
        term.keys("W")
        term.see("^ Saved to")
    saved = path.read_text()
    assert "turns:rate" in saved and f"scrape = {endpoint.url}\n" in saved
    with watching(sandbox, *flags) as term:
        term.see(r"GRO +TURNS/s\n.*/0 +4.00 +[1-9]")


def test_saved_columns_that_no_source_has_now_are_told_of_and_kept(sandbox, tmp_path):
    path = tmp_path / "drilltop/config.ini"
    path.parent.mkdir()
    path.write_text("[worker]\ncolumns = turns:rate\n")
    with running(sandbox.command("-T", "worker"), ":2: columns: .* no field 'turns'",
                 size=(200, 24), env={"XDG_CONFIG_HOME": tmp_path}) as term:
        term.keys("W")
        term.see("^ Saved to")
    assert "columns = turns:rate\n" in path.read_text()


def test_a_histogram_in_a_cell_and_under_g(sandbox, serve):
    endpoint = serve(relay)
    with watching(sandbox, "--scrape", endpoint.url, "-T", "worker", "-f", "all",
                  "-o", "sqes_per_enter", size=(300, 30)) as term:
        term.expect(cell(f"{endpoint.address}/0", "SQES_PER_ENTER"), "p50<=1,p99>8")
        term.keys("g")
        # Several samples are summed.
        term.see(r"count ([2-9]\d\d|\d{4,})  mean 2.5  p50 <=1  p95 <=8  p99 >8  max >8")
        term.see(r">8 +\d+ +2.0% .* p99\n +<=8 +\d+ +8.0% .* p95\n +<=4 +\d+ +30.0% █.*\n"
                 r" +<=2 +0 +0.0%\n +<=1 +\d+ +40.0% █+ p50\n +<=0 +\d+ +20.0% █")
        term.resize(60, 9)
        term.see(r"<=8 +\d+ +8.0% .*\n +<=4 +\d+ +30.0% .*\n +<=1 +\d+ +60.0% ")
        for size in (30, 7), (12, 5), (1, 1):
            term.resize(*size)
        term.resize(100, 30)
        term.see(r"<=2 +0 +0.0%")


def test_a_group_has_the_histogram_of_all_its_members(sandbox, serve):
    with watching(sandbox, "--scrape", serve(relay).url, "-T", "worker", "--group-by", "source",
                  "-f", "sqes_per_enter", "-o", "sqes_per_enter") as term:
        term.see("2 +p50<=1,p99>8")
        term.keys("g")
        term.see(r"count ([3-9]|\d\d+)00  mean 2.5  p50 <=1  p95 <=8  p99 >8")
