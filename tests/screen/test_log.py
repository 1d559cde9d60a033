"""The Log pane."""

from kernel_log import INFO, kill, logged
from screens import on_trees


def test_the_newest_comes_first_and_its_page_has_the_whole_line(tmp_path):
    lines = [(1, INFO, "eth0: \x1b[2Jlink up"), *kill(900, comm="java")]
    with on_trees(tmp_path, logged(lines, 2), "-T", "event") as term:
        term.see(r"(?s)\[Log\].*oom-kill +java .*other .*eth0: \?\[2Jlink up")
        term.keys("Enter")
        term.see(r"(?s)oom_score_adj:0.*Limit +24.0M")
