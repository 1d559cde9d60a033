"""The names and stacks in a profile, for each kind of code and of file."""

import os
import re
import shutil
import subprocess

import pytest

from profiles import (BRIEF, PATH, Profiling, build, need_profiles_without_privilege, profile_of,
                      send, share, stacks, start)
from sandbox import NOBODY, programs, sandbox_fixture  # noqa: F401

# Runs a loop from anonymous memory, as a JIT does. It prints the loop's address.
JIT = r"""
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
__attribute__((noinline)) static void loop(long count) { while (count--) __asm__ volatile(""); }
int main(void)
{
    void *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
    sigset_t go;
    memcpy(code, loop, 64);
    sigemptyset(&go), sigaddset(&go, SIGUSR1), sigprocmask(SIG_BLOCK, &go, 0);
    printf("%lx\n", (long)code), fflush(stdout);
    sigtimedwait(&go, 0, &(struct timespec){ 60 });
    while (clock() < CLOCKS_PER_SEC / 8)
        ((void (*)(long))code)(1000000);
}
"""


@pytest.mark.parametrize("mode, frames", [
    ("kernel", ("main", "in_kernel", "read")),
    ("clock", ("main", "in_vdso", "clock_gettime")),
    ("deep", ("split", "[incomplete]", "under_much_stack", *PATH))])
def test_stacks(sandbox, mode, frames):
    profile = profile_of(sandbox, build("split"), BRIEF, mode)
    assert share(stacks(profile), *frames) > 80
    if mode == "kernel":
        assert share(stacks(profile), "vfs_read") > 80
        assert profile["functions"][0]["code"] == "kernel"


def test_a_stack_leads_through_a_signal_handler(sandbox):
    counts = stacks(profile_of(sandbox, build("split"), BRIEF, "signal"))
    assert share(counts, "main", "raise") > 90 and share(counts, "plainly", *PATH) > 90


@pytest.mark.parametrize("how", [("split",), ("static", "-static", "-Wl,--no-warnings")])
def test_a_stripped_program_shows_its_file_and_where_each_function_starts(sandbox, how):
    symbols = subprocess.check_output(["nm", build(*how)], text=True)
    names = {name: f"bare+{int(address, 16):#x}"
             for address, name in re.findall(r"(?m)^(\w+) [tT] (\w+)$", symbols)}
    subprocess.run(["strip", "-o", sandbox.dir / "bare", build(*how)], check=True)
    counts = stacks(profile_of(sandbox, sandbox.dir / "bare", BRIEF))
    assert share(counts, *(names[each] for each in (*PATH, "seventy"))) > 50


def test_a_stripped_program_gets_its_names_from_its_debug_file(sandbox):
    program = build("identified", "-Wl,--build-id=0x1234abcd")
    folder = sandbox.dir / "lib/debug/.build-id/12"
    folder.mkdir(parents=True)
    subprocess.run(["objcopy", "--only-keep-debug", program, folder / "34abcd.debug"], check=True)
    subprocess.run(["strip", "-o", sandbox.dir / "bare", program], check=True)
    sandbox.run("mount", "-t", "overlay", "-o", f"lowerdir={sandbox.dir}/lib:/usr/lib", "overlay",
                "/usr/lib")
    assert share(stacks(profile_of(sandbox, sandbox.dir / "bare", BRIEF)), *PATH, "seventy") > 50


def test_cxx_and_rust_are_demangled(sandbox):
    program = build("mangled", "-Dseventy=_ZN4shop4CartIiE5totalEl",
                    "-Dthirty=_ZN4shop5price17h0123456789abcdefE")
    counts = stacks(profile_of(sandbox, program, BRIEF))
    assert share(counts, "inner", "shop::Cart<int>::total") > 50
    assert share(counts, "inner", "shop::price") > 10


def test_a_program_that_was_upgraded_keeps_its_own_names(sandbox):
    need_profiles_without_privilege()
    path = shutil.copy(build("split"), sandbox.dir)
    with start(sandbox, path, -BRIEF, uid=NOBODY) as target:
        os.replace(shutil.copy(build("decoy", "-Dseventy=decoy"), sandbox.dir), path)
        with Profiling(sandbox, target.pid, uid=NOBODY) as profiling:
            send(sandbox, target.pid)
            assert share(stacks(profiling.result()), *PATH, "seventy") > 50


@pytest.fixture(scope="module", name="jit")
def jit_fixture():
    subprocess.run(["cc", "-xc", "-O1", "-o", programs() / "jit", "-"], input=JIT, text=True,
                   check=True)
    return programs() / "jit"


def as_fifo(path):
    path.unlink()
    os.mkfifo(path)


def as_link(path):
    path.symlink_to(path.rename(path.with_suffix(".real")).name)


@pytest.mark.parametrize("spoil", [
    None, as_fifo, as_link, lambda path: os.chown(path, NOBODY, NOBODY),
    lambda path: os.utime(path, (0, 0)), lambda path: os.truncate(path, 65 << 20)],
    ids=["sound", "fifo", "link", "another-user's", "an-earlier-process's", "too-large"])
def test_a_jit_map_counts_only_if_it_is_the_processs_own(sandbox, jit, spoil):
    with start(sandbox, "unshare", "--mount", "sh", "-ec",
               f'exec 3<{jit}; mount -t tmpfs tmpfs /tmp; exec /proc/self/fd/3') as target:
        path = sandbox.proc / f"{target.pid}/root/tmp/perf-{target.pid}.map"
        start_at = target.first_line.decode().strip()
        path.write_text(f"{start_at} 40 replaced\nnonsense\n0x{start_at} 0x40 a;b \x1b[31m\r\n")
        if spoil:
            spoil(path)
        with Profiling(sandbox, target.pid) as profiling:
            send(sandbox, target.pid)
            profile = profiling.result()
    assert profile["functions"][0]["function"] == ("[jit]" if spoil else "a;b \x1b[31m")


def test_a_name_stays_text(sandbox):
    path = shutil.copy(build("split"), sandbox.dir / "a;b\x1b[2J\n")
    with start(sandbox, path, 50_000) as target:
        def printed(form):
            return sandbox.run_drilltop("profile", target.pid, "-n", 1, "-d", 0.3,
                                        "--format", form).stdout
        assert re.fullmatch(rb"(a:b\?\[2J\?;[^\x1b\n]* \d+\n)+", printed("folded"))
        assert re.search(rb" a;b\?\[2J\? +seventy\n", printed("text"))
