"""Traffic by process in a container. test_bpf.py has each way of sending."""

from program import by_key


def test_it_adds_up_by_container_without_bpf(shop):
    shop.play_inside("sink", "reads", 8080, 65536, 1)
    flags = ("--no-bpf", "--group-by", "container", "-f", "net.rx,net.tx")
    with shop.guest.monitor(*flags) as monitor:
        shop.play_outside("source", "sends", 8080, 300_000)

        def has_it_all():
            row = by_key(monitor.next()["task"], "container").get("shop", {})
            return (row.get("net.rx"), row.get("net.tx")) == (300_000, 0)

        shop.guest.wait_until(has_it_all, "the container's bytes")
