"""Running drilltop without a terminal."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DRILLTOP_BUILD", ROOT / "build"))
DRILLTOP = os.environ.get("DRILLTOP", str(BUILD / "drilltop"))
SANITIZED = bool(os.environ.get("DRILLTOP_SANITIZED"))


def within(size):
    """A prefix that allows so much address space, which ASan cannot start under, and 5 s of CPU."""
    return () if SANITIZED else ("prlimit", f"--as={size}", "--cpu=5")


def overriding(args):
    """The words of a command in which a test's own flag replaces a helper's default.

    drilltop itself refuses two values for one flag. Written as --flag=value, both are kept.
    """
    single = {"-d", "-n", "--format", "--config", "--readers", "--listen", "--window", "--host",
              "--ssh-command", "--remote-path"}
    words = [str(arg) for arg in args]
    replaced = {n for n, word in enumerate(words) if word in single and word in words[n + 2:-1]}
    return [word for n, word in enumerate(words) if not replaced & {n, n - 1}]


def run(*args, status=0, prefix=(), **options):
    """Runs it, checks the exit status, and returns the CompletedProcess, with bytes in it.

    With None for the status, a failure at run time passes too.
    """
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run(
        [*prefix, DRILLTOP, *overriding(args)],
        stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=60, **options,
    )
    assert done.returncode in ((0, 1) if status is None else (status,)), done.stderr.decode(
        errors="replace")
    return done


def reports(*args, **options):
    """Its JSON reports. Decoding is strict, so invalid UTF-8 fails the test."""
    lines = run("--format", "json", *args, **options).stdout.decode().split("\n")
    assert lines.pop() == ""
    return [json.loads(line) for line in lines]


def by_key(rows, key):
    keyed = {row[key]: row for row in rows}
    assert len(keyed) == len(rows), f"two rows have the same {key}"
    return keyed


def complaint(*args, status=1, **options):
    """What it says on standard error."""
    return run(*args, status=status, **options).stderr.decode()


def values(*args, status=0):
    """What `drilltop get` answers, by name."""
    found = json.loads(run("get", "--format", "json", *args, status=status).stdout)
    return {name: found[name] for name in list(found)[3:]}
