"""The key l, on real processes."""

import re

from cgroups import cgroups_fixture  # noqa: F401
from open_files import Opener, site_fixture  # noqa: F401
from sandbox import NOBODY, wait_until
from screens import cell, headings, keys, on_sandbox, selected
from sshd import HOST, far_fixture  # noqa: F401


def owners(screen):
    return {int(key.split("/")[0]) for key in keys(screen) if re.match(r"\d+/", key)}


def test_from_a_process_to_its_files_and_on_to_the_machines(site):
    opener = Opener(site.near, "copier")
    fd, out, reader = opener.do("""
        source, out = os.pipe()
        reader = child(out)
        os.close(source)
        fd = opened("big\\033[2J", size=1000)
        os.lseek(fd, 250, 0)
        fd, out, reader""")
    with on_sandbox(site.sandbox, size=(80, 24)) as term:
        term.select(opener.pid)
        term.keys("l")
        term.expect(cell(opener.key(out), "PEER"), str(reader))
        screen = term.expect(cell(opener.key(fd), "POS%"), "25.0")
        assert f"Files of {opener.pid}" in screen and "big?[2J" in screen
        assert owners(screen) == {opener.pid} and {"POS/s", "PATH"} < {*headings(screen)}
        assert selected(screen) == opener.key(0)

        # The other end changes hands, and a file is opened that was in no row.
        heir, late = opener.do(f"""
            end = opened("/proc/self/fd/{out}", os.O_RDONLY)
            heir, late = child(out), opened("late")
            os.close(end), os.kill({reader}, 9)
            heir, late""")
        term.expect(cell(opener.key(out), "PEER"), str(heir))
        term.expect(cell(opener.key(late), "TYPE"), "file")

        term.keys("l")
        term.enter("\\", "big")
        term.expect(keys, [opener.key(fd), f"{heir}/{fd}"])
        term.keys("Down", "l")
        term.expect(owners, {heir})
        opener.do(f"os.kill({heir}, 9), os.waitpid({heir}, 0)")
        term.see("It has ended")


def test_one_process_costs_no_walk_of_the_others(site):
    opener, idle = Opener(site.near), site.sandbox.spawn()
    fd = opener.do("opened('watched')")
    log = site.sandbox.dir / "calls"

    def readings(pid):
        return log.read_text().count(f'"{pid}/fdinfo/1"')

    tracer = ["env", "ASAN_OPTIONS=detect_leaks=0", "strace", "-f", "-e", "openat,openat2",
              "--seccomp-bpf", "-o", log]
    with on_sandbox(site.sandbox, "--readers", "procfs,files", wrapper=tracer) as term:
        term.select(opener.pid)
        assert readings(opener.pid) == 0
        term.keys("l")
        term.expect(cell(opener.key(fd), "TYPE"), "file")
        wait_until(lambda: readings(opener.pid) > 12, "some samples")
        # Once, for the other ends of the pipes; and once more if it was still starting.
        assert 1 <= log.read_text().count(f'"{idle.pid}/fd"') <= 2


def test_a_list_that_takes_several_samples_to_read(site):
    opener = Opener(site.near)
    last = opener.do("""
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (10000, 10000))
        fd = opened("many")
        for _ in range(9000): os.dup(fd)
        opened("last")""")
    with on_sandbox(site.sandbox) as term:
        term.select(opener.pid)
        term.keys("l")
        term.enter("\\", "path ~ 'last$|later$'")
        term.expect(keys, [opener.key(last)])
        late = opener.do(f"fd = opened('later'); os.close({last}); fd")
        term.expect(keys, [opener.key(late)])
    opener.program.stop()


def test_a_thread_has_the_files_of_its_process_and_another_user_none(site):
    worker = site.sandbox.spawn("worker")
    thread = worker.thread("helper")
    with on_sandbox(site.sandbox, "-H", uid=NOBODY) as term:
        term.select(thread.pid)
        term.keys("l")
        term.expect(keys, [f"{worker.pid}/unknown"])
        term.see("To see another user's open files takes root")


def test_the_files_of_a_container(cgroups):
    name = f"docker-{'c0ffee' * 10}1234.scope"
    first = cgroups.spawn(name)
    with on_sandbox(cgroups.sandbox, "-T", "container", "-F", "c0ffee", size=(160, 60)) as term:
        term.see(r"^ docker:c0ffee")
        term.keys("l")
        term.expect(owners, {first.pid})
        second = cgroups.spawn(name)
        term.expect(owners, {first.pid, second.pid})


def test_over_ssh(far):
    worker = far.spawn("worker", 500, uid=NOBODY)
    with on_sandbox(far, *HOST) as term:
        term.select(worker.pid)
        term.keys("l")
        screen = term.see(r"^ 500/exe +file .*/workload$")
        assert owners(screen) == {500}
