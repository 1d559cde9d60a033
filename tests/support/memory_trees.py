"""The memory of a whole machine, for the trees of trees.py."""

from cgtrees import V2, keyed
from trees import KIB, MIB, meminfo, pressure, process

TOTAL = 8192


def host(available=6000, anon=1000, swap=0, swapped=0, **mib):
    """A machine of 8G. Sizes are in MiB, and `mib` has more lines of meminfo."""
    lines = dict(MemTotal=TOTAL, MemFree=100, MemAvailable=available, Buffers=0,
                 Cached=available - 100 + mib.get("Shmem", 0), SwapTotal=swap,
                 SwapFree=swap - swapped, AnonPages=anon, Shmem=0, Slab=100, SReclaimable=60,
                 PageTables=20) | mib
    return (V2.host() | meminfo(**{name: int(size * KIB) for name, size in lines.items()})
            | vmstat() | pressure("memory", 0))


def vmstat(**counts):
    usual = dict.fromkeys("workingset_refault_anon workingset_refault_file pswpin pswpout "
                          "allocstall_normal pgmajfault pgsteal_kswapd oom_kill".split(), 0)
    return {"proc/vmstat": keyed(nr_free_pages=1, **usual | counts)}


def holder(pid, comm, rss, anon=None, shmem=0, pss=None, swap=0, cgroup="/", **values):
    """A process, with sizes in MiB. All of `rss` is private unless `anon` says otherwise."""
    anon = rss if anon is None else anon
    sizes = dict(RssAnon=anon, RssFile=rss - anon - shmem, RssShmem=shmem, VmSwap=swap)
    status = {name: f"{int(size * KIB)} kB" for name, size in sizes.items()}
    return (process(pid, comm, rss=int(rss * 256), vsize=64 * KIB * MIB, status=status, **values)
            | V2.member(pid, cgroup)
            | {f"proc/{pid}/smaps_rollup": pss and f"Pss: {int(pss * KIB)} kB\n"})


def zfs_caches(in_slabs, of_its_own=()):
    """Each is pairs of a cache's name and the bytes in use."""
    lines = [f"{name:36}  0x00100 {'-':>9} {used:9} {'-':>8} {512:8}      -     -     -\n"
             for name, used in in_slabs]
    lines += [f"{name:36}  0x00082 {used:9} {used:9} 1085440 131072      4     1     4\n"
              for name, used in of_its_own]
    return {"proc/spl/kmem/slab": "".join([
        "--------------------- cache -------  ----- slab ------  ---- object -----\n",
        "name          flags      size     alloc slabsize  objsize  total alloc   max\n", *lines])}


def arcstats(**sizes):
    lines = "".join(f"{name:32}4    {size}\n" for name, size in {"hits": 5, **sizes}.items())
    return zfs_caches([]) | {
        "proc/spl/kstat/zfs/arcstats":
        f"9 1 0x01 147 39984 385195064762 1397842717104424\n{'name':32}type data\n{lines}"}


def zram(device, stored, used):
    return {f"sys/block/zram{device}/mm_stat": f"{stored:8} {used // 2:8} {used:8} 0 9 1 0 0 0\n"}
