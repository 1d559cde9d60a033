"""Real containers in the test guest: runc starts them, where and as Docker would have it do.

    with Guest("6.12", programs=["runc"]) as guest:
        web = Container(guest, "web", resources={"memory": {"limit": 64 << 20}})
        web.run("dd if=/dev/zero of=/dev/shm/file bs=1M count=8")
        assert web.row("mem.used")["mem.used"] > 8 << 20

A container's root is the guest's own, so it has the same programs.
"""

import hashlib
import json
import shlex

from guest import parse_reports
from program import by_key

CAPABILITIES = ["CAP_NET_ADMIN", "CAP_NET_RAW", "CAP_SYS_ADMIN", "CAP_KILL"]
V1_CONTROLLERS = {"cpuacct": "cpu", "cgroup": "pids"}


def runtime_config(name, command, cgroup, resources, namespaces):
    return {
        "ociVersion": "1.0.2",
        "hostname": name,
        "root": {"path": "/mnt"},
        "process": {
            "args": ["sh", "-ec", command], "cwd": "/", "user": {"uid": 0, "gid": 0},
            "env": ["PATH=/usr/local/bin:/bin", "LANG=C.UTF-8", "HOME=/root"],
            "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), CAPABILITIES),
        },
        "mounts": [
            {"destination": "/proc", "type": "proc", "source": "proc"},
            {"destination": "/dev", "type": "bind", "source": "/dev", "options": ["rbind"]},
            {"destination": "/sys", "type": "sysfs", "source": "sysfs", "options": ["ro"]},
            {"destination": "/sys/fs/cgroup", "type": "cgroup", "source": "cgroup",
             "options": ["ro"]},
            # It must not find its name in the engine's files.
            {"destination": "/var/lib", "type": "tmpfs", "source": "tmpfs"},
        ],
        "linux": {
            "cgroupsPath": cgroup,
            "namespaces": [{"type": kind} for kind in ("pid", "mount", "uts", *namespaces)],
            "resources": {"devices": [{"allow": True, "access": "rwm"}], **resources},
        },
    }


class Container:
    """A running container, until the end of a `with` block. `pid` is its PID 1, seen from outside.

    `resources` are those of the OCI runtime specification.
    """

    def __init__(self, guest, name, command="exec sleep 100000", resources=None,
                 namespaces=("network", "cgroup")):
        self.guest, self.name = guest, name
        self.id = hashlib.sha256(name.encode()).hexdigest()
        self.cgroup = (f"/system.slice/docker-{self.id}.scope" if guest.cgroups == "v2"
                       else f"/docker/{self.id}")
        self._folder = folder = f"/var/lib/docker/containers/{self.id}"
        engine = {"ID": self.id, "Config": {"Env": ["PASSWORD=hunter2"]}, "Name": f"/{name}"}
        config = runtime_config(name, command, self.cgroup, resources or {}, namespaces)
        self.pid = int(guest.run(f"""
            [ -e /mnt/init ] || mount --bind / /mnt
            umask 077; mkdir -p {folder}; cd {folder}; umask 022
            echo {shlex.quote(json.dumps(engine))} >config.v2.json
            cat >config.json
            runc run --detach --pid-file pid {name}
            cat pid""", input=json.dumps(config).encode()))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.guest.run(f"runc delete --force {self.name}; rm -r {self._folder}")

    def command(self, script):
        """The guest's command that runs a script in here."""
        return f"runc exec {self.name} sh -ec {shlex.quote(script)}"

    def run(self, script, **how):
        return self.guest.run(self.command(script), **how)

    def reports(self, *args):
        """The JSON reports of a drilltop that runs in here."""
        words = ["drilltop", "--format", "json", *map(str, args)]
        return parse_reports(self.run(shlex.join(words)).encode())

    def pause(self):
        self.guest.run(f"runc pause {self.name}")

    def restart_always(self):
        """Ends it, and gives a Job that does what Docker's restart policy does."""
        return self.guest.start(f"""cd {self._folder}
            while runc delete --force {self.name}; do
                sleep 0.1; runc run --detach {self.name}
                while grep -q . {self.path("cgroup.procs")}; do sleep 0.05; done
            done""")

    def path(self, file):
        """Where one of its cgroup's files is."""
        prefix = file.partition(".")[0]
        hierarchy = ("" if self.guest.cgroups == "v2" else "/unified" if file.endswith(".pressure")
                     else "/" + V1_CONTROLLERS.get(prefix, prefix))
        return f"/sys/fs/cgroup{hierarchy}{self.cgroup}/{file}"

    def read(self, file):
        return self.guest.read(self.path(file)).decode()

    def numbers(self, file):
        """A file of "NAME NUMBER" lines."""
        return {name: int(value) for name, value in map(str.split, self.read(file).splitlines())}

    def cpu_time(self):
        if self.guest.cgroups == "v2":
            return self.numbers("cpu.stat")["usage_usec"] * 1000
        return int(self.read("cpuacct.usage"))

    def row(self, fields, delay=0.05, **how):
        """Its row in one report of a drilltop that runs outside."""
        [report] = self.guest.reports("-n", 1, "-d", delay, "-T", "container", "-f", fields, **how)
        return self.row_in(report)

    def row_in(self, report):
        return by_key(report["container"], "id")[self.id]
