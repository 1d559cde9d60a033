"""The table `file` in a tree, where the rate is exact."""

from program import by_key, reports
from trees import process, series


def test_the_progress_of_a_copy(tmp_path):
    def copier(position):
        return {**process(7, "cp"),
                "proc/7/fdinfo/3": f"pos:\t{position}\nflags:\t0100000\nmnt_id:\t29\nino:\t131\n",
                "proc/7/fd_links/3": "/srv/big",
                # As a capture has one for `fs`, without its path.
                "proc/7/fd_links/4": "/"}

    report, = reports(*series(tmp_path, copier(1000), copier(6000)), "-T", "file")
    rows = by_key(report["file"], "file")
    assert list(rows) == ["7/3"]
    names = "path", "mode", "position", "position:rate", "size"
    assert [rows["7/3"][name] for name in names] == ["/srv/big", "r", 6000, 5000, None]
