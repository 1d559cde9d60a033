"""A container's ports and sockets, on each kernel."""

import json

import pytest

from guest_network import INSIDE, OUTSIDE
from sandbox import NOBODY


def rows(shop, table, fields, chosen, uid):
    done = shop.guest.run_drilltop("--format", "json", "-n", 1, "-d", 0.1, "-T", table,
                                   "-f", fields, "-F", chosen, uid=uid)
    return json.loads(done.stdout)[table]


@pytest.mark.parametrize("uid", [0, NOBODY])
def test_a_containers_listener_and_its_connections(shop, uid):
    shop.play_inside("web", "listens", 8080, 4)
    shop.play_outside("client", "knocks", 8080, 60000)
    shop.guest.wait_until(lambda: "ESTAB" in shop.run_in_network("ss -tn"), "a connection")
    [port] = rows(shop, "port", "comm,container,backlog,connections", "number == 8080", uid)
    # Docker's names are for root alone.
    name = f"docker:{shop.container.id[:12]}" if uid else "shop"
    assert (port["container"], port["connections"]) == (name, 1)
    assert (port["comm"], port["backlog"]) == ((None, None) if uid else ("web", 4))
    served = rows(shop, "socket", "local,peer,port,container,rtt",
                  "local.port == 8080 and state == established", uid)
    assert {(row["local"], row["peer"], row["port"], row["container"], row["rtt"] is None)
            for row in served} == {(f"{INSIDE}:8080", OUTSIDE, port["port"], name, bool(uid))}
