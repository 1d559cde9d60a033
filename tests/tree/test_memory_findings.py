"""memory-low, memory-thrashing and memory-leak, each with its healthy twins."""

import pytest

from cgtrees import V1, V2
from incidents import listed, usual_thresholds_fixture, why  # noqa: F401
from memory_trees import arcstats, holder, host, vmstat, zram
from program import DRILLTOP
from recorder import recorded
from streams import in_place_of_ssh
from trees import FIRST_UPTIME, GIB, MIB, MS, meminfo, pressure, series, uptime

WEB = "/system.slice/web.service"


def of_memory(rows):
    return [row for row in rows.values() if row["kind"].startswith("memory-")]


def found(directory, make, *args):
    """After three like intervals."""
    return of_memory(listed(directory, [make(n) for n in range(4)], *args)[-1])


def said(directory, make, *args):
    return [row["summary"] for row in found(directory, make, *args)]


def crowd(count, comm, **sizes):
    return {path: text for pid in range(200, 200 + count)
            for path, text in holder(pid, comm, **sizes).items()}


def web(**figures):
    return V2.cgroup("/system.slice") | V2.cgroup(WEB, **figures)


# memory-low

@pytest.mark.parametrize("available, low", [(819, True), (820, False)])
def test_the_machine_at_its_threshold(tmp_path, available, low):
    rows = found(tmp_path, lambda n: host(available, anon=7200) | holder(50, "java", 7000))
    assert [(row["summary"], row["severity"], row["culprit"]) for row in rows] == [
        ("memory is low: 819M of 8.0G available; most is held by java (50) 6.8G", "warning",
         "task.50")] * low


@pytest.mark.parametrize("sizes, words", [
    # They share their parent's pages, which only a PSS shows.
    (dict(rss=400, pss=70), "java (50) 4.0G, web (40 processes) 2.7G"),
    (dict(rss=400, anon=60, shmem=340), "java (50) 4.0G, web (40 processes) up to 2.7G"),
    # Together they would come first, but they cannot have what is java's.
    (dict(rss=150), "java (50) 4.0G, web (40 processes) up to 3.3G"),
    (dict(rss=1000), "java (50) 4.0G, web (40 processes) up to 3.3G"),
    (dict(rss=3300), "java (50) 4.0G, web (40 processes) at least 3.2G"),
])
def test_shared_pages_count_once(tmp_path, sizes, words):
    sample = host(500, anon=7500) | holder(50, "java", 4096) | crowd(40, "web", **sizes)
    assert said(tmp_path, lambda n: sample) == [
        f"memory is low: 500M of 8.0G available; most is held by {words}"]


def test_small_workers_that_share_pages_are_not_passed_over(tmp_path):
    sample = host(500, anon=7500) | holder(50, "java", 500) | crowd(40, "web", rss=200)
    assert said(tmp_path, lambda n: sample) == [
        "memory is low: 500M of 8.0G available; most is held by web (40 processes) up to 6.8G"]


@pytest.mark.parametrize("files, words, advice", [
    (host(500, Shmem=6500), "shmem and tmpfs 6.3G", "ipcs"),
    (host(500, Slab=6600), "slab 6.4G", "slabtop"),
    (host(500, PageTables=6520), "page tables 6.4G", "ptsize"),
    (host(500) | zram(0, 20 * GIB, 6500 * MIB), "zram 6.3G", "swap"),
    (host(500), "unaccounted 6.4G", "balloon"),
    (meminfo(MemTotal=8 << 20, MemAvailable=512000, Hugetlb=6 << 20, HugePages_Total=6,
             HugePages_Free=5, Hugepagesize=1 << 20), "huge pages 6.0G (5.0G of them unused)",
     "nr_hugepages"),
])
def test_holders_that_are_no_program(tmp_path, files, words, advice):
    [row] = found(tmp_path, lambda n: host() | files | holder(50, "java", 900))
    assert row["summary"].endswith(f"; most is held by {words}")
    assert advice in row["advice"] and row["culprit"] is None


def test_the_arc_is_available_down_to_its_least(tmp_path):
    assert not found(tmp_path, lambda n: host(300) | arcstats(size=6 * GIB, c_min=GIB))
    assert said(tmp_path, lambda n: host(300) | arcstats(size=6 * GIB, c_min=6 * GIB - MIB)) == [
        "memory is low: 301M of 8.0G available; most is held by ZFS ARC 6.0G"]


def test_full_swap_counts_only_when_memory_is_filling_too(tmp_path):
    def swapped(available):
        return lambda n: (host(available, swap=1000, swapped=950) | holder(50, "java", 5000)
                          | holder(51, "idle", 1, swap=900))

    assert not found(tmp_path, swapped(4000))
    assert said(tmp_path, swapped(2048)) == [
        "swap is nearly full (950M of 1.0G), with memory at 2.0G of 8.0G available; "
        "idle (51) has 900M in swap"]
    [sentence] = said(tmp_path, swapped(500))
    assert sentence.startswith("memory is low: 500M of 8.0G available, swap 95% full; ")


@pytest.mark.parametrize("layout", [V1, V2], ids=str)
def test_a_container_near_its_limit_and_one_full_of_cache(tmp_path, layout):
    def make(anon, shmem=0):
        files = layout.host() | layout.docker("db", 50, limit=100 * MIB, usage=100 * MIB,
                                              anon=anon * MIB, shmem=shmem * MIB,
                                              cache=(100 - anon) * MIB)
        return lambda n: (files | {"proc/50/statm": f"99999 {anon * 256} 0 0 0 0 0\n"}
                          | holder(60, "outsider", 4000) | layout.member(60, "/"))

    assert not found(tmp_path, make(30))
    words = "db is near its memory limit: 92.0M of 100M taken, not counting cache; most is held by "
    assert said(tmp_path, make(92)) == [words + "db (50) 92.0M"]
    assert said(tmp_path, make(12, 80)) == [words + "shmem and tmpfs 80.0M"]


# memory-thrashing

def paging(n, stalled=40, reclaimed=3000, faults=2000):
    return (vmstat(workingset_refault_anon=2000 * n, pswpin=2048 * n, pswpout=1024 * n,
                   pgmajfault=faults * n, pgsteal_kswapd=reclaimed * n)
            | pressure("memory", stalled * 10000 * n) | holder(50, "db", 900, majflt=faults * n))


def test_the_machine_thrashes_because_one_grew(tmp_path):
    low, thrashing = found(tmp_path, lambda n: host(100, anon=7900) | paging(n)
                           | holder(60, "batch", 1000 + 3000 * min(n, 2)))
    assert (low["kind"], low["severity"]) == ("memory-low", "critical")
    assert thrashing["summary"] == (
        "the machine is thrashing: 2000 pages/s read again, swapping 8.0M/s in and 4.0M/s out, "
        "stalled 40% of the time; db (50) takes 2000 major faults/s; "
        "batch (60) grew by 5.9G in 2.0s")
    assert (thrashing["cause"], thrashing["culprit"]) == (low["finding"], "task.60")


@pytest.mark.parametrize("figures, has_pressure, thrashes", [
    (dict(stalled=10), True, True), (dict(stalled=9), True, False),
    (dict(reclaimed=0), True, False),
    (dict(faults=500), False, True), (dict(faults=499), False, False)])
def test_reading_again_is_thrashing_only_if_the_machine_is_short_and_waits(
        tmp_path, figures, has_pressure, thrashes):
    rows = found(tmp_path, lambda n: host() | paging(n, **figures)
                 | ({} if has_pressure else {"proc/pressure/memory": None}))
    assert [row["finding"] for row in rows] == ["memory-thrashing/system"] * thrashes


def test_a_cgroups_thrashing_is_not_the_machines_during_a_backup(tmp_path):
    assert said(tmp_path, lambda n: host() | paging(n, faults=0) | web(
        high=GIB, limit=2 * GIB, usage=GIB, inactive=GIB // 2, refault_file=1900 * n)
        | holder(70, "web", 5, cgroup=WEB, read=8 * MIB * n)) == [
        "web.service is thrashing at its memory.high of 1.0G: 1900 pages/s read again; "
        "web (70) reads 8.0M/s"]


def test_memory_high_with_nothing_to_evict_and_with_cache(tmp_path):
    def make(anon):
        return lambda n: host() | web(high=GIB, usage=1100 * MIB, anon=anon * MIB,
                                      psi_memory=900 * MS * n)

    assert not found(tmp_path, make(100))
    [row] = found(tmp_path, make(1100))
    assert (row["severity"], row["summary"]) == (
        "critical", "web.service is held back by its memory.high of 1.0G: 1.1G taken, not counting "
        "cache, stalled 90% of the time")


# memory-leak

def leaks(directory, make, samples=12, apart=5):
    """Those of all reports, from samples that are so many seconds apart."""
    trees = [make(n) | uptime(FIRST_UPTIME + n * apart) for n in range(samples)]
    reports = listed(directory, trees)
    return [row for rows in reports for row in rows.values() if row["kind"] == "memory-leak"]


def service(size, anon=None, limit=1024, **values):
    anon = size if anon is None else anon
    return (host() | holder(50, "web", size, anon, cgroup=WEB, **values)
            | web(limit=limit and limit * MIB, usage=int(size * MIB), anon=int(anon * MIB)))


def test_a_leak_with_the_time_until_the_limit(tmp_path):
    rows = leaks(tmp_path, lambda n: service(314 + 10 * n))
    assert {row["finding"] for row in rows} == {"memory-leak/50"}
    assert (rows[-1]["severity"], rows[-1]["summary"]) == (
        "warning", "web (50) has grown steadily for 45.0s, by 120M a minute, to 424M; at that pace "
        "web.service reaches its limit of 1.0G in 5m00s")


def test_a_slow_leak_under_a_sawtooth_is_a_notice_after_an_hour(tmp_path):
    def make(n):
        return service(500 + 8 * n + 200 * (n % 3), limit=None)

    rows = leaks(tmp_path, make, 26, apart=300)
    assert (rows[-1]["severity"], rows[-1]["summary"]) == (
        "notice", "web (50) has grown steadily for 1h45m, by 1.6M a minute, to 900M; at that pace "
        "memory runs out in 2d14h")


@pytest.mark.parametrize("make", [
    lambda n: service(314 + 10 * n, start=(FIRST_UPTIME - 5) * 100),
    lambda n: service(900 - 400 * 0.7**n),
    lambda n: service(300 + 50 * ((n + 10) % 12)),
    lambda n: service(300 + 400 * (n > 5)),
    lambda n: service(314 + 10 * n, anon=50),
    lambda n: service(314 + n, limit=None),
], ids=["starting", "warming up", "sawtooth", "one step", "a mapped file", "far from any limit"])
def test_growth_that_is_no_leak(tmp_path, make):
    assert not leaks(tmp_path, make, 24)


def test_a_small_leak_among_larger_processes_that_creep_or_swing(tmp_path):
    def make(n):
        files = service(100 + 20 * n)
        for pid in range(200, 230):
            files |= holder(pid, "db", 900 + n / 16)
            files |= holder(pid + 100, "app", 500 + 90 * ((n + pid) % 3))
        return files

    assert {row["finding"] for row in leaks(tmp_path, make, 16)} == {"memory-leak/50"}


def test_workers_that_each_leak_a_little(tmp_path):
    def make(n):
        return (host() | crowd(5, "php", rss=60 + 2 * n, cgroup=WEB)
                | V2.cgroup("/system.slice", anon=(300 + 10 * n) * MIB)
                | V2.cgroup(WEB, limit=GIB, anon=(300 + 10 * n) * MIB))

    assert {row["subject"] for row in leaks(tmp_path, make)} == {f"cgroup.[{WEB}]"}


def test_slabs_that_leak_and_slabs_that_are_cache(tmp_path):
    assert not leaks(tmp_path, lambda n: host(2000, Slab=100 + 50 * n, SReclaimable=60 + 50 * n))
    assert leaks(tmp_path, lambda n: host(2350 - 50 * n, Slab=100 + 50 * n))[-1]["summary"] == (
        "the kernel's unreclaimable slab has grown steadily for 50.0s, by 600M a minute, to 590M; "
        "at that pace memory runs out in 3m00s")


@pytest.mark.parametrize("host_flags", [[], in_place_of_ssh(f"exec {DRILLTOP} stream")],
                         ids=["here", "another host"])
def test_low_memory_follows_from_the_leak(tmp_path, host_flags):
    samples = [service(830 + 10 * n) | uptime(FIRST_UPTIME + 5 * n) for n in range(12)]
    leak, low = of_memory(listed(tmp_path, samples, *host_flags)[-1])
    assert (leak["kind"], low["kind"], low["cause"]) == (
        "memory-leak", "memory-low", leak["finding"])


def test_a_recording_has_the_leak(tmp_path):
    samples = [service(314 + 10 * n) | uptime(FIRST_UPTIME + 5 * n) for n in range(12)]
    [row] = why("-r", recorded(tmp_path, samples))["finding"]
    assert row["summary"].endswith("web.service reaches its limit of 1.0G in 5m00s")
    assert {"task.50.rss", f"cgroup.[{WEB}].mem.limit.own"} <= {
        cited["name"] for cited in row["evidence"]}


def test_a_short_look_does_not_vouch_for_leaks(tmp_path):
    def unseen(seconds):
        files = host() | web(limit=GIB)
        answer = why(*series(tmp_path, files, files | uptime(FIRST_UPTIME + seconds)))
        return [row for row in answer["unseen"] if row["kind"].startswith("memory-")]

    assert unseen(29) == [{"kind": "memory-leak", "reason": "it takes 30 s of watching"}]
    assert unseen(30) == []
