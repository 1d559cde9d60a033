"""The Memory pane."""

import re

import pytest

from memory_trees import arcstats, holder, host, vmstat, zram
from screens import on_trees, selected
from trees import GIB, MIB

ARC = arcstats(size=GIB, c_min=256 * MIB, hdr_size=50 * MIB, dbuf_size=0, dnode_size=50 * MIB,
               bonus_size=0)


def machine(n):
    files = (host(1100, anon=3000 + 500 * n, swap=2048, swapped=512, Shmem=400, Slab=300,
                  KernelStack=30, Percpu=10, Hugetlb=512, Zswap=64, Zswapped=200)
             | ARC | zram(0, GIB, 256 * MIB) | vmstat(pswpin=256 * n * n)
             | holder(50, "java", 2048 + 512 * n))
    for pid in range(200, 240):
        files |= holder(pid, "web", 300 + (pid == 230), pss=20)
    return files


def open_pane(term):
    term.keys("1", "1")
    return term.see("Where it went")


@pytest.mark.parametrize("size", [(80, 24), (200, 55)], ids=str)
def test_each_byte_is_in_one_part(tmp_path, size):
    with on_trees(tmp_path, [machine(0), machine(1)], size=size) as term:
        text = "\n".join(open_pane(term).lines)
    parts = dict(re.findall(r"(?m)^ [■·] (.*?) +([\d.]+[MG]) +\d+%", text))
    assert parts == {
        "programs": "3.4G", "shmem and tmpfs": "400M", "huge pages": "512M", "slab": "200M",
        "page tables": "20.0M", "stacks, per-CPU": "40.0M", "zswap": "64.0M", "zram": "256M",
        "unaccounted": "1.1G", "ZFS ARC": "1.0G", "cache": "1.0G", "free": "100M"}
    assert re.search(r"java +2.5G +31%.*\n.*web ×40 +800M +10%", text)
    assert "stores 200M" in text and "swapped 512M  of 2.0G" in text


def test_it_rewinds_and_leads_to_a_programs_largest_process(tmp_path):
    with on_trees(tmp_path, [machine(n) for n in range(3)], size=(120, 40)) as term:
        open_pane(term)
        term.see(r"(?s)programs +3.9G.*java +3.0G.*swapped in +3.0M/s")
        term.keys("[")
        term.see(r"(?s)programs +3.4G.*java +2.5G.*swapped in +1.0M/s")
        term.keys("Down", "Enter")
        assert selected(term.see(r"\[2 Tasks\]")) == "230"


def test_a_narrow_screen_has_one_column(tmp_path):
    with on_trees(tmp_path, [machine(0), machine(1)], size=(50, 40)) as term:
        open_pane(term)
        term.see(r"(?s)\n Where it went.*\n Swap, reclaim.*\n Largest programs *\n java +2.5G")
