"""Programs with sockets, for a side of socket_lab.py, and ways to read the two tables."""

from program import by_key

# It does as it is told, a line at a time, and answers with the value of the line's last part.
PUPPET = """
def listen(port, address="", backlog=8, **options):
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    return socket.create_server((address, port), family=family, backlog=backlog, **options)
def dial(address, port): return socket.create_connection((address, port))
def udp(port, address=""):
    made = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)
    made.bind((address, port))
    return made
def carry(sender, receiver, count):
    for size in [8192] * (count // 8192) + [count % 8192]:
        sender.sendall(bytes(size))
        while size: size -= len(receiver.recv(size))
def pump(step):
    def run():
        while True: step()
    threading.Thread(target=run, daemon=True).start()
def child():
    pid = os.fork()
    if not pid: time.sleep(600)
    return pid
while True:
    *first, last = hear().split("; ")
    exec("; ".join(first))
    say(repr(eval(last)))
"""


def puppet(side, name="puppet", uid=0):
    """ask("l = listen(80); l.fileno()") runs Python in it, with the functions of PUPPET."""
    return side.python(name, PUPPET, uid=uid)


def rows(sandbox, table, fields, *args, **how):
    [report] = sandbox.reports("-n", 1, "-d", 0.05, "-T", table, "-f", fields, *args, **how)
    return report[table]


def ports(sandbox, fields, *args, **how):
    return by_key(rows(sandbox, "port", fields, *args, **how), "port")


def by_ends(found):
    """The rows of TCP and UDP sockets, by their two ends."""
    return {(row["local"], row["remote"]): row for row in found if ":" in (row["local"] or "")}
