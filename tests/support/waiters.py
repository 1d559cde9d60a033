"""Processes and threads that wait on one thing or another: see programs/waiters.c."""

from sandbox import read_stat, wait_until
from troubles import compiled

# For each scene, the processes and threads that come to rest, with a part of their wchan.
SCENES = {
    "flock-holder": {"flock-waiter": "lock", "flock-second": "lock"},
    "posix-holder": {"posix-waiter": "lk"},
    "ofd-holder": {"ofd-waiter": "lk"},
    "heir": {"heir-waiter": "lock"},
    "stopped-holder": {"stopped-waiter": "lock", "stopped-holder": "stop"},
    "busy-holder": {"busy-waiter": "lock"},
    "deaf-reader": {"pipe-writer": "pipe"},
    "stopped-reader": {"stopped-writer": "pipe", "stopped-reader": "stop"},
    "deaf-fifo": {"fifo-writer": "pipe", "deaf-fifo": "sleep"},
    "lock-cycle": {"lock-cycle": "lock", "lock-cycle-2": "lock", "behind-cycle": "lock"},
    "hasty-parent": {"hasty-parent": "wait", "chatty-child": "pipe"},
    "read-cycle": {"read-cycle": "pipe", "read-cycle-2": "pipe"},
    "mutex-cycle": {"left": "futex", "right": "futex"},
    "contended": {"contender": "futex", "contended": "sleep"},
    "pool": {"idler": "futex", "pool": "poll"},
    "joiner": {"joiner": "futex", "joined": "sleep"},
    "shell": {"shell": "wait", "command": "sleep"},
    "picky-parent": {"picky-parent": "wait", "chosen": "sleep"},
    "pipe-reader": {"pipe-reader": "pipe", "quiet-writer": "sleep"},
    "server": {"server": "accept", "client": "wait"},
    "pager": {"pager": "wait", "paged": "pipe"},
    "slow-reader": {"flowing": "pipe"},
    "hand-overs": {},
    "signalled": {"signalled": "pause"},
    "event-reader": {"event-reader": "", "event-child": "pipe"},
    "fifo-keeper": {"fifo-keeper": "do_wait", "fifo-server": "pipe"},
    "open-cycle": {"open-cycle": "pipe", "open-cycle-2": "pipe", "open-cycle-3": "sleep"},
    "crossed": {"cross-a": "lock", "cross-b": "lock"},
    "loader": {"dumper": "pipe", "loader": "unix", "database": "sleep"},
}
# These keep running. In all but the last, two threads deadlock once there is a file named jam.
BUSY_SCENES = {"slowing": {}, "growing": {"growing": "partner"}, "steady": {}, "bursty": {}}
THRESHOLDS = "all=off,lock-wait=on,deadlock=on,task-stopped=on"


def threads_of(sandbox):
    """The directories of all its threads, by name."""
    found = {}
    for path in sandbox.proc.glob("[0-9]*/task/*"):
        if stat := read_stat(path):
            found.setdefault(stat[2], []).append(path)
    return found


def stage(sandbox, *scenes, uid=None, wrapper=""):
    """Returns when they have come to rest, with the TID of each by its name.

    Their files are in the sandbox's `dir`.
    """
    program = compiled("waiters")
    expected = {name: part for scene in scenes
                for name, part in (SCENES | BUSY_SCENES)[scene].items()}

    def at_rest():
        threads = threads_of(sandbox)
        return all(name in threads and all(part in (path / "wchan").read_text()
                                           for path in threads[name])
                   for name, part in expected.items()) and set(scenes) <= set(threads) and threads

    sandbox.spawn(uid=uid).begin(
        "exec", "/bin/sh", "-c",
        f"cd {sandbox.dir} && exec {wrapper} {program} {' '.join(scenes)} >/dev/null 2>&1")
    return {name: min(int(path.name) for path in paths)
            for name, paths in wait_until(at_rest, f"{scenes} to come to rest").items()}
