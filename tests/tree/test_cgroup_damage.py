"""Bad input costs the values that come from it, and nothing else."""

import json
import os
import random
import re
import socket
from fnmatch import fnmatchcase

import pytest

from cgtrees import V1, V2, bundle, busy, docker_config, id_of, podman_list, table_of
from program import by_key, reports, run
from trees import MIB, series

ID = id_of("web")
PATH = f"/docker/{ID}"
FIELDS = "all,cpu.throttled:rate,mem.refaults:rate,mem.oom_kills:rate,io.read:rate,net.rx:rate"
THROTTLE = ["cpu.periods", "cpu.throttled*"]
USAGE = ["mem.usage", "mem.used", "mem.*pct"]
MEMORY = ["mem.used", "mem.*pct", "mem.cache", "mem.anon", "mem.shmem", "mem.refaults*"]
LIMIT = ["mem.limit", "mem.limit.own", "mem.ceiling*", "mem.*pct"]
BOTH = {"pids.current": ["pids", "pids.pct"], "pids.max": ["pids.limit*", "pids.pct"],
        "pids.events": ["pids.refused"], "cgroup.procs": []}
NETWORK = ["net.*", "member"]
# The fields that go with each file.
OWNED = {
    V2: BOTH | {
        "cpu.stat": ["cpu.time", "cpu.pct", *THROTTLE], "cpu.max": ["cpu.limit*"],
        "cpuset.cpus.effective": ["cpu.allowed"], "memory.current": USAGE, "memory.stat": MEMORY,
        "memory.max": LIMIT, "memory.swap.current": ["mem.swap"], "io.stat": ["io.*"],
        "memory.high": ["mem.limit.high"],
        "memory.events": ["mem.oom*"], "cpu.pressure": ["psi.cpu.*"],
        "memory.pressure": ["psi.mem.*"], "io.pressure": ["psi.io.*"], "dev": NETWORK,
        "cgroup.events": ["frozen"]},
    V1: BOTH | {
        "cpuacct.usage": ["cpu.time", "cpu.pct"], "cpu.stat": THROTTLE,
        "cpu.cfs_quota_us": ["cpu.limit*"], "cpu.cfs_period_us": ["cpu.limit*"],
        "cpuset.effective_cpus": ["cpu.allowed"], "memory.usage_in_bytes": USAGE,
        "memory.stat": [*MEMORY, "mem.swap"], "memory.limit_in_bytes": LIMIT,
        "memory.oom_control": ["mem.oom_kills*"],
        "blkio.throttle.io_service_bytes_recursive": ["io.*"], "dev": NETWORK},
}
FILES = [(layout, name) for layout in OWNED for name in OWNED[layout]]
# What is left of a lone value is a value too, and is taken even without its line end.
LONE_VALUES = re.compile(r"\.(max|high|current|usage)$|_us$|_in_bytes$|^cpuset\.")


def writes(content):
    return lambda path: path.write_bytes(content)


def bind(path):
    with socket.socket(socket.AF_UNIX) as end:
        directory = os.open(path.parent, os.O_PATH)
        end.bind(f"/proc/self/fd/{directory}/{path.name}")
        os.close(directory)


def sparse(path):
    with open(path, "wb") as file:
        file.truncate(1 << 36)


DAMAGE = {
    "missing": lambda path: None, "empty": writes(b""), "fifo": os.mkfifo, "directory": os.mkdir,
    "words": writes(b"lorem ipsum: dolor (sit) -1 amet\n" * 3), "socket": bind,
    "noise": writes(random.Random(1).randbytes(3000)), "huge": sparse,
    "digits": writes(b"9" * 2 * MIB + b"\n"), "overflow": writes(b"18446744073709551617\n"),
    "negative": writes(b"-5\n"), "suffix": writes(b"12abc\n"),
    "loop": lambda path: path.symlink_to(path.name),
}


class Series:
    """Four samples with a container, the second of which can have one file damaged."""

    def __init__(self, directory, layout):
        self.layout = layout
        samples = [layout.host() | layout.docker("web", 50, net=(900 + n, 80 + n), **busy(n))
                   for n in range(4)]
        self.flags = series(directory, *samples)
        self.files = {path.rpartition("/")[2]: self.flags[3] / path for path in samples[1]
                      if path.startswith("sys/") and PATH in path or path == "proc/50/net/dev"}
        self.intact = self.read()

    def read(self):
        return [{name: value for name, value in report["container"][0].items() if value is not None}
                for report in reports(*self.flags, "-T", "container", "-f", FIELDS)]

    def faults(self, name, damage, whole):
        """The values that are wrong, lost without cause, or kept when they cannot be known."""
        file = self.files[name]
        original = file.read_bytes()
        file.unlink()
        try:
            damage(file)
            during, after, later = self.read()
        finally:
            file.rmdir() if file.is_dir() else file.unlink(missing_ok=True)
            file.write_bytes(original)
        owned = {field for field in self.intact[0] for pattern in OWNED[self.layout][name]
                 if fnmatchcase(field, pattern)}
        may_go = owned | {field for field in self.intact[0]
                          if name == "cgroup.procs" and field.startswith("net.")}
        found = {field: during[field] for field in owned - {"net.mode"}
                 if whole and field in during}
        for row, intact, spared in zip((during, after, later), self.intact, (may_go, may_go, ())):
            found |= {field: row.get(field) for field in {*row, *intact}
                      if row.get(field) != intact.get(field) and (field in row
                                                                  or field not in spared)}
        return found


@pytest.fixture(scope="module")
def all_series(tmp_path_factory):
    return {layout: Series(tmp_path_factory.mktemp("series"), layout) for layout in OWNED}


def test_every_file_is_accounted_for(all_series):
    for layout, each in all_series.items():
        assert set(each.files) == set(OWNED[layout])
        for pattern in sum(OWNED[layout].values(), []):
            assert any(fnmatchcase(field, pattern) for field in each.intact[0])


@pytest.mark.parametrize("layout, name", FILES, ids=str)
def test_a_file_with_nothing_of_use(all_series, layout, name):
    # The kernel leaves io.stat empty until there has been I/O.
    found = {kind: all_series[layout].faults(name, damage, True) for kind, damage in DAMAGE.items()
             if (name, kind) != ("io.stat", "empty")}
    assert {kind: faults for kind, faults in found.items() if faults} == {}


@pytest.mark.parametrize("layout, name", [(layout, name) for layout, name in FILES
                                          if not LONE_VALUES.search(name)], ids=str)
def test_a_file_that_is_cut(all_series, layout, name):
    text = all_series[layout].files[name].read_bytes()
    in_numbers = [match.end() - 1 for match in re.finditer(rb"\d\d+|[,-]\d", text)]
    lengths = {1, len(text) // 3, len(text) // 2, *in_numbers[:4], *in_numbers[-7:]}
    # A cut between lines leaves a well-formed file.
    found = {text[:length][-30:]: all_series[layout].faults(name, writes(text[:length]), False)
             for length in lengths if 0 < length < len(text) - 1 and text[length - 1] != ord("\n")}
    assert {end: faults for end, faults in found.items() if faults} == {}


@pytest.mark.parametrize("name, text", [
    ("cpu.max", "50000 0\n"), ("cpu.max", "50000\n"), ("cpu.max", f"{2**61} 1\n"),
    ("cpu.stat", f"usage_usec {2**63}\n"), ("cpu.stat", "usage_usec \n5\n"),
    ("cpuset.cpus.effective", "5-2\n"), ("cpu.pressure", f"some avg10=0.00 total={2**63}\n"),
    ("cpu.pressure", "full avg10=0.00 avg60=0.00 avg300=0.00 total=5\n"),
    ("io.stat", f"8:0 rbytes={2**63} wbytes=1\n8:16 rbytes={2**63} wbytes=1\n"),
])
def test_numbers_that_cannot_be(all_series, name, text):
    assert all_series[V2].faults(name, writes(text.encode()), True) == {}


@pytest.mark.parametrize("layout", [V1, V2], ids=str)
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_mountinfo_with_nothing_of_use(tmp_path, layout, damage):
    sample = layout.host() | layout.cgroup("/a", pids=3) | {"proc/self/mountinfo": None}
    tree = series(tmp_path, sample | layout.member("self", "/"))[1]
    DAMAGE[damage](tree / "proc/self/mountinfo")
    [report] = reports("--sysroot", tree, "--sysroot", tree, "-T", "cgroup", "-f", "pids")
    assert by_key(report["cgroup"], "path")["/a"]["pids"] == 3


# Engines' files

ENGINES = {
    "docker": (PATH, docker_config(ID, "web")),
    "podman": (f"/machine.slice/libpod-{ID}.scope", podman_list({ID: "web"})),
    "containerd": (f"/system.slice/nerdctl-{ID}.scope", bundle(
        f"run/containerd/io.containerd.runtime.v2.task/default/{ID}", {"nerdctl/name": "web"})),
}
WRONG_SHAPES = [
    None, 7, "web", [], {}, [[], None, 7], {"Name": 7, "annotations": ["nerdctl/name"]},
    {"Name": "", "annotations": {"nerdctl/name": ""}}, {"Name": "/", "Config": 7},
    [{"id": ID}, {"id": ID, "names": []}, {"id": ID, "names": "web"}, {"id": 7, "names": ["x"]}],
]


@pytest.mark.parametrize("runtime", ENGINES)
def test_an_engine_file_with_nothing_of_use(tmp_path, runtime):
    path, files = ENGINES[runtime]
    [(name, text)] = files.items()
    tree = series(tmp_path, V2.host() | V2.cgroup(path, pids=3) | files)[1]
    file = tree / name
    others = [*map(json.dumps, WRONG_SHAPES), text[:-1], text[:len(text) // 2], "[" * 100000]
    for kind, damage in (DAMAGE | {each[:60]: writes(each.encode()) for each in others}).items():
        file.rmdir() if file.is_dir() else file.unlink(missing_ok=True)
        damage(file)
        [report] = reports("--sysroot", tree, "--sysroot", tree, "-T", "container",
                           "-f", "name,pids")
        assert report["container"] == [{"id": ID, "name": f"{runtime}:{ID[:12]}", "pids": 3}], kind


@pytest.mark.parametrize("name", ["etc/docker/daemon.json", "etc/containers/storage.conf",
                                  "run/docker.pid", "etc/passwd"])
def test_damaged_settings_leave_the_usual_places(tmp_path, name):
    other, user = id_of("db"), "/user.slice/user-1000.slice"
    tree = series(tmp_path, V2.host() | docker_config(ID, "web") | podman_list({other: "db"})
                  | V2.cgroup(f"{user}/docker-{ID}.scope") | {name: ""}
                  | V2.cgroup(f"{user}/libpod-{other}.scope"))[1]
    file = tree / name
    for kind, damage in DAMAGE.items():
        file.rmdir() if file.is_dir() else file.unlink(missing_ok=True)
        damage(file)
        [report] = reports("--sysroot", tree, "--sysroot", tree, "-T", "container", "-f", "name")
        assert {row["name"] for row in report["container"]} == {"web", "db"}, kind


def test_an_engines_paths_do_not_lead_out_of_the_tree(tmp_path):
    outside = series(tmp_path, docker_config(ID, "web", "d"))[1] / "d"
    for root in (str(outside), "../" * 20 + str(outside)):
        sample = V2.host() | V2.cgroup(PATH) | {
            "etc/docker/daemon.json": json.dumps({"data-root": root})}
        assert table_of(tmp_path, "container", "name", sample)[ID]["name"] == f"docker:{ID[:12]}"


# Names

ODD = {
    "escape": "a\033[2Jb", "controls": "a\a\b\t\r\x7fb", "newline": "a\nb", "c1": "a\x9b2Jb",
    "invalid": "a\udcff\udcc3b", "wide": "a数据库b", "quotes": "a\"'\\, %s%nb",
    "long": "a" + "x" * 230 + "b", "escaped": r"a\x1b\x00\x0a\xffb",
}
RAW = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f]")


def printed(*args):
    """Its lines, having checked that they are UTF-8 with no controls."""
    text = run(*args).stdout.decode().replace("\r\n", "\n")
    assert not RAW.search(text), text
    return text.split("\n")[:-1]


@pytest.mark.parametrize("kind", ODD)
def test_an_odd_name_is_one_row_and_is_never_printed_raw(tmp_path, kind):
    def outputs(name):
        sample = (V2.host() | V2.running(f"/lxc.payload.{name}", 50, pids=3)
                  | V2.running(PATH, 51, pids=4) | docker_config(ID, name.replace("\udcff", "")
                                                                 .replace("\udcc3", "")))
        flags = series(tmp_path, sample, sample)
        found = [printed(*flags, "--format", form, "-T", table, "-f", fields)
                 for form in ("text", "csv", "json") for table, fields in
                 dict(cgroup="name,parent", container="name,path", task="cgroup,container").items()]
        found += [printed("stats", *flags, "--format", form)
                  for form in ("table", "json", "{{.Name}} {{.ID}} {{.Container}}")]
        return [len(lines) for lines in found], flags

    counts, flags = outputs(ODD[kind])
    assert counts == outputs("ab")[0]
    run("capture", tmp_path / "copy", *flags[:2])
    for tree in (flags[1], tmp_path / "copy"):
        [report] = reports("--sysroot", tree, "--sysroot", tree, "-T", "container",
                           "-f", "name,pids")
        assert sorted((row["pids"], row["name"][0], row["name"][-1])
                      for row in report["container"]) == [(3, "a", "b"), (4, "a", "b")]


def test_a_very_long_name_from_an_engine_survives_a_capture(tmp_path):
    sample = V2.host() | V2.cgroup(PATH) | docker_config(ID, "数" * 5000)
    tree = series(tmp_path, sample)[1]
    run("capture", tmp_path / "copy", "--sysroot", tree)
    for each in (tree, tmp_path / "copy"):
        assert re.fullmatch("数{20,}", printed("stats", "--no-stream", "-d", 0.05, "--sysroot", each,
                                              "--format", "{{.Name}}")[0])


@pytest.mark.parametrize("part, depth", [("d", 300), ("x" * 250, 14)], ids=["deep", "long"])
def test_long_paths(tmp_path, part, depth):
    path = f"/{part}" * depth
    sample = V2.host() | V2.running(path, 50, pids=3)
    tree = series(tmp_path, sample)[1]
    run("capture", tmp_path / "copy", "--sysroot", tree)
    for each in (tree, tmp_path / "copy"):
        [report] = reports("--sysroot", each, "--sysroot", each, "-T", "cgroup", "-f", "pids",
                           "-T", "task", "-f", "cgroup", prefix=["prlimit", "--nofile=64"])
        assert len(report["cgroup"]) == depth + 1
        assert by_key(report["cgroup"], "path")[path]["pids"] == 3
        assert by_key(report["task"], "pid")[50]["cgroup"] == path
