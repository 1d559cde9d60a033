"""The screen reads little of what is idle or out of sight, and what it shows is still right."""

import time

from cgroups import cgroups_fixture  # noqa: F401
from screens import on_sandbox, pids

SIZE = (160, 20)


def on_cgroups(cgroups, fields):
    """More than fit, by name, so that "zz" is out of sight."""
    for n in range(40):
        for directory in cgroups.dirs(f"c{n:02}"):
            directory.mkdir()
    return on_sandbox(cgroups.sandbox, "-T", "cgroup", "-f", f"name,{fields}", "-o", "name",
                      "-F", f"path ~ {cgroups.parent[1:]}", size=SIZE)


def peak(term, name):
    """Opens the graph of a row's figure, and waits for its highest value to be above zero."""
    def read(screen):
        match = screen.search(r"^ ?min .* max ([\d.]+)([KM]?) ")
        return match and float(match[1]) * {"": 1, "K": 1e3, "M": 1e6}[match[2]]

    term.keys(">")
    term.enter("/", name)
    term.keys("g")
    term.see(rf"\b{name}, over ")
    return read(term.see(read))


def test_work_after_a_long_rest_is_not_spread_over_the_rest(cgroups):
    """That would make it 2% at most; in one interval it is up to 80%."""
    worker = cgroups.spawn("zz/deep")
    with on_cgroups(cgroups, "cpu.pct") as term:
        time.sleep(4)
        assert "deep" not in term.screen()
        worker.do("burn", 80)
        assert 3 < peak(term, "deep") < 200


def test_what_built_up_out_of_sight_is_no_burst(cgroups):
    """500 periods begin each second. Three seconds of them in one interval would be 15,000."""
    worker = cgroups.spawn("zz")
    cgroups.file("zz", "cpu.cfs_period_us").write_text("2000")
    cgroups.file("zz", "cpu.cfs_quota_us").write_text("1000")
    with on_cgroups(cgroups, "cpu.periods:rate") as term:
        worker.begin("burn", 10**6)
        time.sleep(3)
        term.keys("End")
        term.see(r"zz +[1-9]\d+$")
        assert 100 < peak(term, "zz") < 3000


def test_a_row_that_comes_into_sight_is_read_again(cgroups):
    cgroups.create("zz")
    with on_cgroups(cgroups, "pids,pids.limit") as term:
        term.see("c05 +0 ")
        cgroups.spawn("zz")
        cgroups.file("zz", "pids.max").write_text("9")
        cgroups.file("c05", "pids.max").write_text("7")
        # Sooner than the sweep is sure to come by.
        term.wait_for("c05 +0 +7$", 10)
        term.keys("End")
        term.wait_for("zz +1 +9$", 10)


def test_tasks_that_are_moved_and_born(cgroups):
    sleeper, runner = cgroups.spawn("in"), cgroups.spawn("out")
    with on_sandbox(cgroups.sandbox, "-f", "pid,comm", "-o", "-pid",
                    "-F", f"cgroup ~ '{cgroups.parent[1:]}/in'") as term:
        term.expect(pids, [sleeper.pid])
        child = sleeper.fork()
        cgroups.move(runner, "in")
        runner.begin("nap", 10**6)
        term.wait_for(lambda screen: pids(screen) == [sleeper.pid, runner.pid, child.pid], 10)
        cgroups.move(sleeper, "out")
        term.wait_for(lambda screen: pids(screen) == [runner.pid, child.pid], 10)
