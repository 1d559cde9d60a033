"""What every test gets: the program under test, and a home that is not the user's."""

import os
import shutil
import signal

import pytest

import guest

pytest.register_assert_rewrite("tracing")

from guest_network import (  # noqa: E402, F401
    network_guest_fixture, network_guests_fixture, shop_fixture)

MEMORY = "/dev/shm"
FAILED = pytest.StashKey[bool]()


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("LANG", "C.UTF-8")
    # Whatever else this machine is doing must not add a line to a screen that is being read.
    monkeypatch.setenv("DRILLTOP_THRESHOLDS", "all=off")
    for name in list(os.environ):
        if name.startswith("LC_") or name in ("XDG_CONFIG_HOME", "NO_COLOR", "LANGUAGE"):
            monkeypatch.delenv(name)
    return home


def keep_files_in_memory():
    """Trees are made of many small files, which a disk is slow to create and to remove."""
    if "TMPDIR" not in os.environ and os.access(MEMORY, os.W_OK):
        room = os.statvfs(MEMORY)
        if room.f_bavail * room.f_frsize >= 2 << 30 and not room.f_flag & os.ST_NOEXEC:
            os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", MEMORY)


def restore_signals():
    """A run in the background, or under nohup, would pass these on to drilltop as ignored."""
    for number, usual in ((signal.SIGINT, signal.default_int_handler),
                          (signal.SIGQUIT, signal.SIG_DFL), (signal.SIGHUP, signal.SIG_DFL)):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, usual)


def pytest_configure():
    keep_files_in_memory()
    restore_signals()


def pytest_collection_modifyitems(config, items):
    """The guest is emulated, and too slow for sanitizers."""
    if os.environ.get("DRILLTOP_SANITIZED"):
        left_out = [item for item in items if item.path.parent.name == "guest"]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]


def remove_files(item):
    for name in ("tmp_path", "own_home"):
        if name in item.funcargs:
            shutil.rmtree(item.funcargs[name], ignore_errors=True)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """A test may skip for want of privilege, but CI has it all, so there a skip is a failure."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    if report.failed:
        report.sections += [(f"console of {each}", each.console()) for each in guest.running]
        item.stash[FAILED] = True
    if report.when == "teardown" and FAILED not in item.stash:
        remove_files(item)
