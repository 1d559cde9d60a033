"""Incidents on the network in a container, on both kernels. guest_network.py has the fixtures."""

from net_troubles import check_said, queue_sentences


def test_queues_that_overflow_or_are_not_read(shop):
    for port, serving, asking in ((8082, ("leaky", "leaks"), ("leaves", 60)),
                                  (8083, ("lazy", "reads", 0), ("sends",)),
                                  (8080, ("web", "listens", 4), ("knocks", 100)),
                                  (8081, ("dns", "receives", 0), ("datagrams", 10, 100))):
        shop.play_inside(*serving[:2], port, *serving[2:])
        shop.play_outside("client", asking[0], port, *asking[1:])
    expected = queue_sentences(lambda _, name: rf"{name} \(\d+\) in shop", r"192.0.2.1:\d+")
    check_said(shop.why(), expected)
    check_said(shop.why(uid=65534), queue_sentences(
        lambda *_: r"a process of user 0 in docker:\w+", "", in_full=False))
    shop.container.pause()
    found = shop.why("-n", 2, "--threshold", "task-stopped=on")
    [frozen] = [row["finding"] for row in found if row["kind"] == "task-stopped"]
    assert {row["kind"] for row in found if row["cause"] == frozen} == set(expected)
