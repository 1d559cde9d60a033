"""The machine's memory: meminfo, vmstat, huge pages, zram and the ARC."""

import random

import pytest

from cgtrees import V2, keyed, table_of
from memory_trees import arcstats, host, vmstat, zfs_caches, zram
from trees import GIB, KIB, MIB, meminfo, pressure, tables


def system(directory, fields, *samples):
    return tables(directory, "system", ",".join(fields), *samples)[-1]


def check(directory, expected, *samples):
    assert system(directory, expected, *(samples * 2)[:2]) == expected


def test_the_lines_of_meminfo(tmp_path):
    check(tmp_path, {
        "mem.writeback": 3 * MIB, "mem.zswap": 5 * MIB, "mem.zswap.stored": 9000 * MIB,
        "mem.committed": 20000 * MIB, "mem.stacks": 7 * MIB, "mem.percpu": 2 * MIB,
        "mem.kmalloc.reclaimable": 60 * MIB, "swap.pct": 25, "mem.zram": None, "mem.arc": None,
    }, host(swap=400, swapped=100, WritebackTmp=9, Writeback=3, Zswap=5, Zswapped=9000,
            Committed_AS=20000, KernelStack=7, Percpu=2))


@pytest.mark.parametrize("of_a_gib, pools, free", [
    (0, False, 6 * MIB), (2, True, GIB + 6 * MIB), (2, False, None)])
def test_free_huge_pages_of_every_size(tmp_path, of_a_gib, pools, free):
    files = meminfo(MemTotal=8 << 20, HugePages_Total=10, HugePages_Free=3, Hugepagesize=2048,
                    Hugetlb=10 * 2048 + (of_a_gib << 20))
    for size, pages in {2048: 3, 1 << 20: 1}.items() if pools else ():
        files[f"sys/kernel/mm/hugepages/hugepages-{size}kB/free_hugepages"] = f"{pages}\n"
    check(tmp_path, {"mem.huge.free": free}, files)


@pytest.mark.parametrize("page", [4, 16, 64])
def test_swap_traffic_is_in_bytes_of_the_trees_own_pages(tmp_path, page):
    check(tmp_path, {"swap.in:rate": 10 * page * KIB, "swap.out": 30 * page * KIB}, *(
        meminfo(MemTotal=GIB, PageTables=1000 * page)
        | vmstat(nr_page_table_pages=950 + 100 * n, pswpin=10 * n, pswpout=30) for n in (0, 1)))


@pytest.mark.parametrize("seed", range(6))
def test_counters_add_up_whichever_zones_and_kinds_a_kernel_has(tmp_path, seed):
    dice = random.Random(seed)
    families = {
        "mem.stalls": [["allocstall"],
                       ["allocstall_dma", "allocstall_normal", "allocstall_movable"]],
        "mem.refaults": [["workingset_refault"],
                         ["workingset_refault_anon", "workingset_refault_file"]],
        "mem.reclaimed": [["pgsteal_kswapd"], ["pgsteal_kswapd_dma", "pgsteal_kswapd_normal"]],
        "faults.major": [["pgmajfault"]]}
    chosen = {field: dice.choice(forms) for field, forms in families.items()}
    names = [*sum(chosen.values(), []), "pgsteal_direct", "workingset_restore_file", "pgmajfault_s"]
    counts = {name: dice.randrange(1 << 40) for name in dice.sample(names, len(names))}
    expected = {field: sum(counts[name] for name in parts) for field, parts in chosen.items()}
    check(tmp_path, expected, {"proc/vmstat": keyed(**counts)})
    spoilt = dice.choice(list(chosen))
    counts[dice.choice(chosen[spoilt])] = dice.choice(["-1", "x", "", 1 << 64])
    check(tmp_path, expected | {spoilt: None}, {"proc/vmstat": keyed(**counts)})


@pytest.mark.parametrize("seed", range(6))
def test_pools_whole_and_cut(tmp_path, seed):
    dice = random.Random(seed)
    devices = [(dice.randrange(GIB), dice.randrange(MIB)) for _ in range(dice.randint(1, 4))]
    parts = {f"{name}_size": dice.randrange(MIB) for name in ("hdr", "dbuf", "dnode", "bonus")}
    files = arcstats(l2_size=7, c_min=MIB, l2_hdr_size=9, size=GIB + seed, **parts)
    parts["buffers"] = dice.randrange(100 * MIB)
    files |= zfs_caches([("dnode_t", 77), ("zio_buf_comb_16384", parts["buffers"])])
    for number, sizes in enumerate(devices):
        files |= zram(3 * number, *sizes)
    expected = {"mem.arc": GIB + seed, "mem.arc.min": MIB, "mem.arc.slab": sum(parts.values()),
                "mem.zram.stored": sum(stored for stored, _ in devices),
                "mem.zram": sum(used for _, used in devices)}
    check(tmp_path, expected, files | {"sys/block/sda/mm_stat": "1 1 1\n"})
    for path, text in files.items():
        found = system(tmp_path, expected, *[files | {path: text[:dice.randrange(len(text))]}] * 2)
        assert all(value in (None, expected[name]) for name, value in found.items())


@pytest.mark.parametrize("caches, expected", [
    (zfs_caches([("zio_buf_512", 1), ("zio_data_buf_4096", 20), ("zio_buf_comb_16384", 300),
                 ("zio_cache", 5), ("zfs_znode_cache", 5)], [("zio_buf_comb_131072", 5)]), 325),
    (zfs_caches([("zio_buf_512", 5000)]), 1000), (zfs_caches([("zio_buf_512", "x")]), None),
    ({"proc/spl/kmem/slab": None}, None)], ids=["some", "beyond the ARC", "junk", "no list"])
def test_the_arcs_small_buffers_are_in_slabs(tmp_path, caches, expected):
    files = arcstats(size=1000, hdr_size=1, dbuf_size=1, dnode_size=1, bonus_size=1) | caches
    check(tmp_path, {"mem.arc": 1000, "mem.arc.slab": expected}, files)


def test_a_pressure_without_its_second_line(tmp_path):
    [(path, text)] = pressure("io", 7, 5).items()
    check(tmp_path, {"psi.io.time": 7000, "psi.io.full.time": None},
          {path: text.splitlines(keepends=True)[0]})


def test_memory_high(tmp_path):
    rows = table_of(tmp_path, "cgroup", "mem.limit.high",
                    V2.host() | V2.cgroup("/a", high=GIB) | V2.cgroup("/b"))
    assert [rows[path]["mem.limit.high"] for path in ("/a", "/b")] == [GIB, None]
