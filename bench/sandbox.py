"""Private PID and mount namespaces, and the unprivileged user that programs run as in them.

The benchmark is the namespace's first process, so the kernel ends everything there when it ends.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import report

USER = 65534
PATH = "/usr/bin:/bin"
SCRATCH = Path("/tmp")
INSIDE = "DRILLTOP_BENCH_INSIDE"


class BenchError(Exception):
    """The benchmark cannot run, or cannot trust what it measured."""


def run(main: Callable[[], int]) -> None:
    """Exits with a benchmark's status, or with 2 if it could not run."""
    try:
        sys.exit(main())
    except (BenchError, OSError, subprocess.CalledProcessError) as error:
        report.progress(str(error))
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def enter() -> None:
    """Runs this program again in new namespaces. Returns only there."""
    if os.getpid() == 1 and os.environ.get(INSIDE):
        return
    command = ["setpriv", "--pdeathsig", "KILL", "unshare", "--pid", "--mount-proc", "--kill-child"]
    if os.geteuid() != 0:
        command += [f"--map-user={USER}", f"--map-group={USER}", "--keep-caps"]
    trial = subprocess.run([*command, "true"], capture_output=True, text=True)
    if trial.returncode != 0:
        raise BenchError("cannot make a PID namespace, which needs root or unprivileged user "
                         f"namespaces: {trial.stderr.strip()}")
    sys.exit(subprocess.call([*command, sys.executable, *sys.argv],
                             env={**os.environ, INSIDE: "1"}))


def stage(programs: Mapping[str, Path]) -> None:
    """Mounts a private SCRATCH and copies programs into it, where the user can reach them."""
    # Read first, since the mount may hide them.
    contents = {name: path.read_bytes() for name, path in programs.items()}
    # mount(8) refuses all but user 0, whatever their capabilities.
    if ctypes.CDLL(None, use_errno=True).mount(b"bench", bytes(SCRATCH), b"tmpfs", 0, None) != 0:
        raise BenchError(f"cannot mount {SCRATCH}: {os.strerror(ctypes.get_errno())}")
    for name, content in contents.items():
        (SCRATCH / name).write_bytes(content)
        (SCRATCH / name).chmod(0o755)


def new_home(files: Mapping[str, str]) -> Path:
    home = Path(tempfile.mkdtemp(dir=SCRATCH))
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    for path in (home, *home.rglob("*")):
        os.chown(path, USER, USER)
    return home


def unprivileged(argv: Sequence[str], capabilities: Sequence[str] = ()) -> list[str]:
    """The command line that runs `argv` as the user, with those capabilities alone."""
    held = "".join(["-all", *(f",+{name}" for name in capabilities)])
    user = [f"--reuid={USER}", f"--regid={USER}", "--clear-groups"] if os.geteuid() == 0 else []
    return ["setpriv", *user, f"--inh-caps={held}", f"--ambient-caps={held}", *argv]
