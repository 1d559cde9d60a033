"""The table `file`, on processes that hold known things, and against lsof."""

import csv
import io
import json
import os
import re

import pytest

from mounts import SilentMount
from open_files import Opener, files, files_of, site_fixture  # noqa: F401
from program import by_key
from sandbox import NOBODY, read_stat, wait_until
from stalls import NO_LEAK_CHECK, LockHolder, preloading

LSOF_TYPES = {"REG": {"file", "memfd"}, "DIR": {"dir"}, "CHR": {"char"}, "FIFO": {"pipe", "fifo"},
              "IPv4": {"socket"}, "IPv6": {"socket"}, "unix": {"socket"}, "netlink": {"socket"},
              "a_inode": {"eventfd", "eventpoll"}}
CLONE_NEWNET = 0x40000000


@pytest.fixture(name="opener")
def opener_fixture(site):
    opener = Opener(site.near)
    yield opener
    opener.program.stop()


def pick(row, *names):
    return tuple(row[name] for name in names)


def lsof(sandbox, pid):
    """A dictionary of its fields, by their letters, for each file."""
    output = sandbox.run("lsof", "-nPw", "-o", "-o0", "-F", "fatDionl", "-p", pid)
    return [{line[0]: line[1:] for line in entry.splitlines()}
            for entry in re.split(r"\n(?=f)", output)[1:]]


def test_it_agrees_with_lsof(site, opener):
    opener.do("""
        os.mkfifo("fifo")
        os.lseek(opened("data", size=5000), 1234, 0), opened("data", os.O_RDONLY)
        os.write(opened("log", os.O_WRONLY | os.O_CREAT | os.O_APPEND), bytes(77))
        opened(".", os.O_RDONLY), opened("/dev/zero", os.O_RDONLY), opened("fifo"), os.pipe()
        os.memfd_create("cache"), os.eventfd(0)
        shared = mmap.mmap(opened("shared", size=4096), 4096), mmap.mmap(-1, 4096)
        listener = socket.create_server(("::1", 7000), family=socket.AF_INET6)
        kept = [select.epoll(), socket.create_connection(("::1", 7000)), listener.accept(),
                socket.socketpair(), socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)]
        kept[-1].bind((0, 0))""")
    ours, theirs = files(site.sandbox, opener.pid), lsof(site.sandbox, opener.pid)
    compared = set()
    for each in theirs:
        # lsof lists shared memory as a deleted /dev/zero.
        if each["f"] == "DEL":
            continue
        place = {"rtd": "root", "txt": "exe", "mem": f"map-{each.get('i')}"}.get(each["f"])
        row = ours[opener.key(place or each["f"])]
        compared.add(row["file"])
        assert row["type"] in LSOF_TYPES[each["t"]], each
        if each["f"].isdigit():
            assert row["fd"] == int(each["f"]) and row["held"] == "fd"
            assert row["mode"] == {"r": "r", "w": "w", "u": "rw"}[each["a"]], each
        if row["type"] in ("file", "dir", "char", "fifo"):
            device = os.makedev(*map(int, row["device"].split(":")))
            assert (row["path"] + " (deleted)" * row["deleted"], row["inode"], device) == (
                each["n"], int(each["i"]), int(each["D"], 16))
        if row["type"] == "file" and row["held"] == "fd":
            assert row["position"] == int(each["o"].removeprefix("0t"))
        if each["t"] == "IPv6":
            assert row["path"].removesuffix(" (listen)") == "tcp " + each["n"].replace("->", " -> ")
    # It leaves out a mapping of a file that has a descriptor too.
    shared = opener.key(f"map-{(opener.dir / 'shared').stat().st_ino}")
    assert set(ours) - compared <= {shared} and len(compared) > 25
    assert pick(ours[shared], "mode", "size") == ("rw", 4096)
    assert pick(ours[opener.key(3)], "position", "size", "position.pct") == (1234, 5000, 24.68)
    assert {"/memfd:cache", "netlink"} <= {row["path"].split(":[")[0] for row in ours.values()}


def test_each_kind_of_lock(site, opener):
    held = opener.do("""
        def ofd(fd, kind): fcntl.fcntl(fd, fcntl.F_OFD_SETLK, struct.pack("h30x", kind))
        def lease(fd, kind): fcntl.fcntl(fd, fcntl.F_SETLEASE, kind)
        def ranges(fd, _): fcntl.lockf(fd, fcntl.LOCK_EX, 5, 10), fcntl.lockf(fd, fcntl.LOCK_SH, 5)
        ways = {"posix read": (fcntl.lockf, fcntl.LOCK_SH), "ofd read": (ofd, fcntl.F_RDLCK),
                "posix write": (fcntl.lockf, fcntl.LOCK_EX), "ofd write": (ofd, fcntl.F_WRLCK),
                "flock read": (fcntl.flock, fcntl.LOCK_SH), "lease read": (lease, fcntl.F_RDLCK),
                "flock write": (fcntl.flock, fcntl.LOCK_EX), "lease write": (lease, fcntl.F_WRLCK),
                "posix read, posix write": (ranges, None)}
        fds = {name: opened(name, os.O_CREAT | (0 if name == "lease read" else os.O_RDWR))
               for name in ways}
        for name, (lock, kind) in ways.items(): lock(fds[name], kind)
        {**fds, None: opened("flock write")}""")
    rows = files(site.sandbox, opener.pid)
    assert {rows[opener.key(fd)]["lock"]: fd for fd in held.values()} == held


def test_deleted_files_and_names_that_only_say_so(site, opener):
    gone, honest, both, linked = opener.do("""
        fds = [opened(name, size=700) for name in ("gone", "a (deleted)", "b (deleted)", "linked")]
        os.link("linked", "other")
        library = mmap.mmap(opened("library", size=4096), 4096)
        for name in "gone", "b (deleted)", "linked", "library": os.unlink(name)
        fds""")
    rows = files(site.sandbox, opener.pid)
    assert [pick(rows[opener.key(fd)], "path", "deleted", "size")
            for fd in (gone, honest, both, linked)] == [
        (f"{opener.dir}/gone", 1, 700), (f"{opener.dir}/a (deleted)", 0, 700),
        (f"{opener.dir}/b (deleted)", 1, 700), (f"{opener.dir}/linked (deleted)", 0, 700)]
    assert [row["path"] for row in rows.values() if row["held"] == "map" and row["deleted"]] == [
        f"{opener.dir}/library"]


def test_a_copy_shows_its_progress(site, opener):
    """It makes up for any delay, so that its rate holds over a longer time."""
    pace, size = 50 << 20, 1 << 40
    source = opener.do(f"""
        source, began = opened("source", size={size}), time.monotonic()
        def copy():
            while not time.sleep(0.005):
                os.lseek(source, int({pace} * (time.monotonic() - began)), 0)
        threading.Thread(target=copy, daemon=True).start()
        source""")
    monitor = site.sandbox.monitor("-T", "file", "-p", opener.pid, "-f",
                                   "position,position:rate,position.pct,remaining", delay=0.2)
    row = wait_until(lambda: (row := files_of(monitor.next())[opener.key(source)]) and
                     row["position:rate"] == pytest.approx(pace, rel=0.1) and row, "the rate")
    monitor.close()
    assert row["position.pct"] == pytest.approx(100 * row["position"] / size, abs=0.01)
    assert row["remaining"] == pytest.approx(1e9 * size / row["position:rate"], rel=0.01)


def test_a_reused_descriptor_is_a_new_row_and_a_renamed_file_is_not(site, opener):
    fd, kept = opener.do("fd, kept = opened('first'), opened('kept'); fd, kept")
    monitor = site.sandbox.monitor("-T", "file", "-p", opener.pid, "-f", "path,position:delta")
    with monitor.paused():
        # The new file may well get the inode of the old one.
        opener.do("""
            os.close(fd), os.unlink("first"), os.lseek(opened("second"), 1 << 30, 0)
            os.rename("kept", "renamed"), os.lseek(kept, 500, 0)""")
    rows = next(rows for rows in map(files_of, monitor.catch_up())
                if rows[opener.key(fd)]["path"].endswith("second"))
    assert rows[opener.key(fd)]["position:delta"] is None
    assert pick(rows[opener.key(kept)], "path", "position:delta") == (f"{opener.dir}/renamed", 500)
    opener.do("os.close(fd)")
    assert opener.key(fd) not in files_of(monitor.next())
    monitor.close()


def test_only_a_reader_has_an_end_to_get_to(site, opener):
    fds = opener.do("""
        fds = [opened("copy", flags | os.O_CREAT) for flags in (
            os.O_WRONLY, os.O_RDWR | os.O_APPEND, os.O_RDONLY, os.O_RDONLY)]
        os.write(fds[0], bytes(400)), os.lseek(fds[2], 100, 0), os.lseek(fds[3], 900, 0)
        fds""")
    rows = files(site.sandbox, opener.pid)
    assert [pick(rows[opener.key(fd)], "position", "position.pct", "ahead") for fd in fds] == [
        (400, None, None), (0, None, None), (100, 25, 300), (900, 100, 0)]


def test_a_row_is_of_one_file_while_its_descriptor_goes_from_file_to_file(site, opener):
    """Each is as long as its name says, and none comes twice."""
    fds = opener.do("""
        fds = [os.memfd_create("0") for _ in range(200)]
        def go_on():
            for size in range(1, 10 ** 7):
                fd = os.memfd_create(str(size))
                os.ftruncate(fd, size), os.dup2(fd, fds[size % 200]), os.close(fd)
        threading.Thread(target=go_on, daemon=True).start()
        fds""")
    reports = site.sandbox.reports("-T", "file", "-p", opener.pid, "-n", 4, "-d", 0.05)
    rows = [files_of(report)[opener.key(fd)] for report in reports for fd in fds]
    sized = [row for row in rows if row["size"] is not None]
    assert sized and not [row for row in sized if row["path"] != f"/memfd:{row['size']}"]


def test_names_that_the_kernel_garbles_or_cannot_tell(site, opener):
    inodes = opener.do(r"""
        fds = [opened(name, size=9) for name in ("a\nb", r"a\012b")]
        kept = [mmap.mmap(fd, 9) for fd in fds]
        for _ in range(21): os.mkdir("d" * 200), os.chdir("d" * 200)
        os.dup2(opened("deep", size=7), 99), os.unlink("deep"), os.rmdir("../" + "d" * 200)
        [os.fstat(fd).st_ino for fd in fds] + [os.stat(".").st_ino]""")
    rows = files(site.sandbox, opener.pid)
    assert [rows[opener.key(f"map-{inode}")]["path"] for inode in inodes[:2]] == [
        f"{opener.dir}/a\nb", f"{opener.dir}/a\\012b"]
    assert pick(rows[opener.key("cwd")], "path", "type", "inode", "deleted") == (
        None, "dir", inodes[2], 1)
    assert pick(rows[opener.key(99)], "path", "size", "deleted") == (None, 7, 1)


def test_the_other_end_of_pipes_and_fifos(site, opener):
    out, reader, own, orphan, fifo, writers = opener.do("""
        source, out = os.pipe()
        reader = child(out)
        os.close(source), os.mkfifo("fifo"), os.link("fifo", "alias")
        fifo, end = opened("fifo", os.O_RDONLY | os.O_NONBLOCK), opened("alias", os.O_WRONLY)
        writers = [child(fifo, out), child(fifo, out)]
        own, orphan = os.pipe(), os.pipe()
        os.close(end), os.close(orphan[1])
        out, reader, own[0], orphan[0], fifo, writers""")
    rows = files(site.sandbox, opener.pid, reader)
    assert pick(rows[opener.key(out)], "type", "mode", "peer", "peer.comm") == (
        "pipe", "w", reader, "opener")
    assert rows[f"{reader}/{out - 1}"]["peer"] == opener.pid
    assert (rows[opener.key(own)]["peer"], rows[opener.key(orphan)]["peer"]) == (opener.pid, None)
    assert pick(rows[opener.key(fifo)], "type", "peer", "peers") == (
        "fifo", writers[0], f"{writers[0]},{writers[1]}")


def test_the_other_end_of_sockets(site, opener):
    server, abroad = Opener(site.near, "server"), Opener(site.far, "abroad")
    server.do("""
        web, busy = (socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True)
                     for port in (80, 81))
        local = socket.create_server("db.sock", family=socket.AF_UNIX)
        names = socket.socket(type=socket.SOCK_DGRAM)
        names.bind(("", 53))""")
    # It has the same port, on its own loopback.
    abroad.do("twin = socket.create_server(('', 81)); 0")
    fds = opener.do(f"""
        kept = [socket.create_connection(("127.0.0.1", port), source_address=("", port + 4000))
                for port in (80, 81)]
        kept += [socket.socket(socket.AF_UNIX), *(socket.socket(type=2) for _ in "ab")]
        kept[2].connect("{server.dir}/db.sock")
        for udp, port, to in (kept[3], 4053, "127.0.0.1"), (kept[4], 4054, "{site.far.address}"):
            udp.bind(("", port)), udp.connect((to, 53))
        [each.fileno() for each in kept]""")
    across = abroad.do(f"""
        kept = socket.create_connection(("{site.near.address}", 80), source_address=("", 4090))
        kept.fileno()""")
    accepted = server.do("""
        kept = [web.accept()[0], local.accept()[0], web.accept()[0]]
        [each.fileno() for each in (*kept, web)]""")
    rows = files(site.sandbox, opener.pid) | files(site.sandbox, server.pid, abroad.pid)
    assert [pick(rows[opener.key(fd)], "path", "peer") for fd in fds] == [
        ("tcp 127.0.0.1:4080 -> 127.0.0.1:80", server.pid),
        ("tcp 127.0.0.1:4081 -> 127.0.0.1:81", server.pid),
        ("unix -> db.sock", server.pid),
        ("udp 127.0.0.1:4053 -> 127.0.0.1:53", server.pid),
        ("udp 192.0.2.1:4054 -> 192.0.2.2:53", None)]
    assert [pick(rows[server.key(fd)], "path", "peer") for fd in accepted] == [
        ("tcp 127.0.0.1:80 -> 127.0.0.1:4080", opener.pid), ("unix db.sock", opener.pid),
        ("tcp 192.0.2.1:80 -> 192.0.2.2:4090", abroad.pid), ("tcp [::]:80 (listen)", None)]
    assert rows[abroad.key(across)]["peer"] == server.pid


def test_no_guess_between_sockets_that_share_a_port(site, opener):
    servers = Opener(site.near), Opener(site.near)
    for server in servers:
        server.do("kept = socket.create_server(('', 82), reuse_port=True); 0")
    fd = opener.do("kept = socket.create_connection(('127.0.0.1', 82)); kept.fileno()")
    assert files(site.sandbox, opener.pid)[opener.key(fd)]["peer"] is None


def test_no_guess_between_namespaces_with_the_same_addresses(site, opener):
    """The twin's socket leads nowhere."""
    client, twin = Opener(site.far), Opener(site.near)
    connect = """
        kept = socket.socket(type=socket.SOCK_DGRAM)
        kept.bind(("{}", 83)), kept.connect(("{}", 83))
        kept.fileno()""".format
    opener.do(connect(site.near.address, site.far.address))
    fd = client.do(connect(site.far.address, site.near.address))
    assert files(site.sandbox, client.pid)[client.key(fd)]["peer"] == opener.pid
    twin.do(f"""
        import ctypes
        assert ctypes.CDLL(None).unshare({CLONE_NEWNET}) == 0
        os.system("ip link set lo up; ip address add {site.far.address}/30 dev lo")""")
    fd = twin.do(connect(site.far.address, site.near.address))
    assert pick(files(site.sandbox, twin.pid)[twin.key(fd)], "path", "peer") == (
        "udp 192.0.2.2:83 -> 192.0.2.1:83", None)


def test_who_has_this_open_in_each_format(site, opener):
    name = "odd\n\x1b[2J,\"\udcff"
    fd, child = opener.do(f"fd = opened({name!a}); m = mmap.mmap(opened('m\\nn', size=9), 9)\n"
                          "fd, child()")
    sandbox, asked = site.sandbox, ("-T", "file", "-F", f"path ~ '^{opener.dir}/odd'", "-n", 1,
                                    "-d", 0.05)
    assert list(files(sandbox, args=asked[2:4])) == [opener.key(fd), f"{child}/{fd}"]
    text = sandbox.run_drilltop("-b", *asked).stdout
    assert text.count(b"/odd") == 2 and b"\x1b" not in text and b"\xff" not in text
    lines = sandbox.run_drilltop("--format", "csv", *asked).stdout.decode()
    assert [int(row["pid"]) for row in csv.DictReader(io.StringIO(lines))] == [opener.pid, child]
    assert f"{opener.dir}/m\nn" in [row["path"] for row in files(sandbox, child).values()
                                    if row["held"] == "map"]
    got = json.loads(sandbox.run_drilltop("get", "--format", "json", f"file.{child}/cwd.path",
                                          f"task.{child}.file.*.fd").stdout)
    assert got[f"file.{child}/cwd.path"] == str(opener.dir)
    assert got[f"file.{child}/{fd}.fd"] == fd


def test_without_privilege(site, opener):
    own = Opener(site.near, uid=NOBODY)
    opener.do("os.mkfifo('fifo'), os.chmod('fifo', 0o666), opened('fifo')")
    fd, fifo, pair, child = own.do(f"""
        ours, theirs = socket.socketpair()
        pid = child(ours.fileno())
        theirs.close()
        opened("mine", size=9), opened("{opener.dir}/fifo", os.O_RDONLY), ours.fileno(), pid""")
    rows = files(site.sandbox, opener.pid, own.pid, uid=NOBODY)
    assert rows[own.key(fd)]["size"] == 9 and rows[own.key(pair)]["peer"] == child
    assert any(row["held"] == "map" and "/libc" in row["path"] for row in rows.values())
    assert [pick(row, "file", "path", "deleted", "comm") for row in rows.values()
            if row["pid"] == opener.pid] == [(opener.key("unknown"), None, None, "opener")]
    for name in f"file.{own.key(fifo)}.peer", f"file.{opener.key('unknown')}.path":
        assert b"denied" in site.sandbox.run_drilltop("get", name, uid=NOBODY, status=1).stderr


def test_a_process_whose_main_thread_has_exited(site):
    worker = site.sandbox.spawn()
    worker.thread()
    before = files(site.sandbox, worker.pid)
    # Its own connection to the test closes with it.
    del before[f"{worker.pid}/3"]
    worker.leave()
    after = files(site.sandbox, worker.pid)
    assert list(after) == list(before) and after[f"{worker.pid}/exe"]["path"].endswith("workload")


def test_its_sockets_in_a_namespace_of_its_own(site):
    program = site.near.python("headless", f"""
        import ctypes
        libc = ctypes.CDLL(None)
        assert libc.unshare({CLONE_NEWNET}) == 0
        kept = socket.create_server(("", 84))
        threading.Thread(target=hold).start()
        say(kept.fileno())
        libc.pthread_exit(None)""")
    key = f"{program.pid}/{program.hear()}"
    wait_until(lambda: read_stat(site.sandbox.proc / str(program.pid))[3] == "Z", "its exit")
    assert files(site.sandbox, program.pid)[key]["path"] == "tcp 0.0.0.0:84 (listen)"
    program.stop()


def test_100000_descriptors(site, opener):
    """In one process, or where it may not have so many, in as few as it takes."""
    each, last, children = opener.do("""
        import resource
        most = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 100100)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        fd, each = opened("many"), most - 100
        for _ in range(each - 1): os.dup(fd)
        each, opened("last"), [child() for _ in range(99999 // each)]""")
    pids = [opener.pid, *children]
    lines = site.sandbox.run_drilltop(
        "get", *(f"task.{pid}.file.*.path" for pid in pids)).stdout.decode()
    opener.do(f"[os.kill(pid, 9) for pid in {children}]")
    assert lines.count(f"{opener.dir}/many") == each * len(pids) >= 100000
    assert f"file.{pids[-1]}/{last}.path {opener.dir}/last" in lines


def test_a_mount_that_does_not_answer_is_not_asked(site, opener):
    with SilentMount(site.sandbox) as mount:
        fd = opener.do(f"os.chdir('{mount.path}'); opened('file', os.O_RDONLY)")
        mount.hang()
        # Once this hangs, the kernel would have to ask the mount.
        asker = site.near.python("asker", f"while os.stat('{mount.path}/file'): time.sleep(0.02)")
        wchan = site.sandbox.proc / f"{asker.pid}/wchan"
        wait_until(lambda: "request_wait" in wchan.read_text(), "a hang")
        report, = site.sandbox.reports("-T", "file", "-T", "stall", "-n", 1, "-d", 0.05)
        assert "request_wait" in wchan.read_text()
        mount.answer()
        asker.stop()
    assert pick(files_of(report)[opener.key(fd)], "path", "type") == (f"{mount.path}/file", "file")
    assert report["stall"] == []


def test_a_status_that_hangs_costs_only_the_sizes_on_its_mount(site, opener):
    fd, elsewhere = opener.do("opened('far', size=5), os.memfd_create('near')")
    flag = opener.dir / "hung"
    monitor = site.sandbox.monitor(
        "-T", "file", "-f", "path,size,position", "-T", "task", "-T", "stall",
        wrapper=[*preloading(site.sandbox, "status_shim"),
                 f"HUNG_PATH={opener.pid}/fd/{fd}", f"HUNG_WHILE={flag}"])
    flag.touch()
    wait_until(lambda: monitor.next()["stall"], "the stall")
    opener.do(f"os.lseek({fd}, 3, 0)")
    report = monitor.next()
    assert [pick(row, "what", "pid") for row in report["stall"]] == [("open file", None)]
    assert pick(files_of(report)[opener.key(fd)], "path", "size", "position") == (
        f"{opener.dir}/far", None, 3)
    assert files_of(report)[opener.key(elsewhere)]["size"] == 0
    assert by_key(report["task"], "pid")[opener.pid]["state"] in ("R", "S")
    flag.unlink()
    wait_until(lambda: files_of(monitor.next())[opener.key(fd)]["size"] == 5, "the size")
    monitor.close()


def test_a_held_memory_lock_costs_only_the_mappings(site):
    with LockHolder(site.sandbox) as holder:
        holder.hold()
        monitor = site.sandbox.monitor("-T", "file", "-p", holder.pid, wrapper=NO_LEAK_CHECK)
        rows, unknown = files_of(monitor.next()), f"{holder.pid}/unknown"
        assert holder.is_held() and rows[f"{holder.pid}/0"]["type"] == "pipe"
        assert unknown in rows
        holder.release()
        wait_until(lambda: unknown not in files_of(monitor.next()), "its mappings")
        assert any("/map-" in key for key in files_of(monitor.last))
        monitor.close()
