"""Processes that open what a test tells them to, and the rows of the table `file`."""

import ast
import itertools
import textwrap

import pytest

from program import by_key
from sandbox import Sandbox
from socket_lab import Lab

INTERPRETER = """
    import ast, fcntl, mmap
    def opened(path, flags=os.O_RDWR | os.O_CREAT, size=None):
        fd = os.open(path, flags, 0o666)
        if size is not None: os.ftruncate(fd, size)
        return fd
    def child(*closed):
        '''One that closes these descriptors, and then sleeps.'''
        done, tell = os.pipe()
        if pid := os.fork():
            os.close(tell), os.read(done, 1), os.close(done)
            return pid
        for fd in (0, 1, *closed, done, tell): os.close(fd)
        time.sleep(600)
        os._exit(0)
    os.closerange(3, 1024)
    while True:
        *steps, last = ast.parse(ast.literal_eval(hear())).body
        exec(compile(ast.Module(steps, []), "", "exec"))
        say(ascii(eval(compile(ast.Expression(last.value), "", "eval"))))
"""

_numbers = itertools.count()


class Opener:
    """A Python process in a directory of its own. INTERPRETER has what its orders may use."""

    def __init__(self, side, name="opener", uid=0):
        self.dir = side.sandbox.dir / f"d{next(_numbers)}"
        self.dir.mkdir()
        self.dir.chmod(0o777)
        self.program = side.python(name, INTERPRETER, uid=uid)
        self.pid = self.program.pid
        self.do(f"os.chdir('{self.dir}')")

    def do(self, code):
        """Runs statements, and returns the value of the last, which is an expression."""
        return ast.literal_eval(self.program.ask(ascii(textwrap.dedent(code))))

    def key(self, place):
        return f"{self.pid}/{place}"


def files_of(report):
    return by_key(report["file"], "file")


def files(sandbox, *pids, args=(), **how):
    """All fields of the files of these processes, or of the machine, by key."""
    only = ("-p", ",".join(map(str, pids))) if pids else ()
    report, = sandbox.reports("-T", "file", "-f", "all", "-n", 1, "-d", 0.05, *only, *args, **how)
    return files_of(report)


@pytest.fixture(name="site", scope="module")
def site_fixture():
    """A lab that the tests of one file share."""
    with Sandbox() as sandbox, Lab(sandbox) as lab:
        yield lab
