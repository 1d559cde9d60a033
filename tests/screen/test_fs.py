"""The Filesystems pane."""

from fs_trees import filesystem, open_file
from screens import cell, on_trees
from trees import GIB, diskstats, process


def test_it_is_behind_the_disks_and_its_page_names_the_holder(tmp_path):
    sample = (filesystem(used=40 * GIB) | diskstats({"sda": {}}) | process(812, "rsyslogd")
              | open_file(812, 3, "/var/log/syslog", 14 * GIB, deleted=True))
    with on_trees(tmp_path, [sample] * 2, size=(160, 50)) as term:
        term.keys("6", "6")
        term.see(r"(?s)MOUNT.*DELETED")
        for heading, text in ("USED", "40.0G"), ("AVAIL", "60.0G"), ("DELETED", "14.0G"):
            term.expect(cell("/", heading), text)
        term.keys("Enter")
        term.see(r"(?s)Deleted, yet open +14.0G.*main holder +812")
