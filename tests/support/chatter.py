"""What programs/chatter.c sends, and what drilltop must make of it."""

from guest_image import compiled

BYTES = 300_000
TCP_WAYS = ("tcp", "tcp6", "file", "splice", "uring")
OTHER_WAYS = ("udp", "udp6", "short", "shortsplice")
FIELDS = ("-f", "comm,net.rx,net.tx", "-T", "system", "-f",
          "traffic.method,traffic.rx,traffic.tx,traffic.attributed.rx,traffic.attributed.tx,"
          "traffic.unattributed.rx,traffic.unattributed.tx")


def chatter():
    return compiled("chatter.c", "-luring")


def totals(report):
    """(received, sent) of each of its processes, by name."""
    return {row["comm"]: (row["net.rx"], row["net.tx"]) for row in report["task"]
            if (row["comm"] or "").startswith(("rx-", "tx-"))}


def expected(ways):
    """The totals if just those ways are counted."""
    counted = {way: BYTES * (way in ways) for way in (*TCP_WAYS, *OTHER_WAYS, "unix")}
    return {**{f"rx-{way}": (size, 0) for way, size in counted.items()},
            **{f"tx-{way}": (0, size) for way, size in counted.items()}}
