#include "tui/meters/resources.h"

/* For a count of trouble, of which one is too many. */
#define ANY 1e-9

/* clang-format off */
const struct resource resources[RESOURCE_COUNT] = {
	[RESOURCE_CPU] = {
		.title = N_("CPU"), .ink = INK_CPU, .tab = "cpu",
		.layers = { { N_("user"), "user.pct", NULL, 0 }, { N_("busy"), "busy.pct", NULL, 0 } },
		.upper_is_total = true,
		.readings = {
			[ASPECT_USE] = {
				{ N_("kernel"), "kernel.pct", NULL, 0 },
				{ N_("busiest"), "busy.pct", "cpu", 0 },
				{ N_("soft IRQs"), "softirq.pct", NULL, 0 },
				{ N_("forks"), "forks:rate", NULL, 0 },
				{ N_("switches"), "conswitches:rate", NULL, 0 },
			},
			[ASPECT_WAITING] = {
				{ N_("stalled"), "psi.cpu.pct", NULL, 50 },
				{ N_("runnable"), "threads.runnable", NULL, 0 },
				{ N_("stolen"), "steal.pct", NULL, 10 },
			},
			[ASPECT_ERRORS] = {
				{ N_("throttled"), "cpu.throttled.pct", "cgroup", 10 },
			},
		},
		.consumers_title = N_("Most CPU"),
		.consumers = { { "task", { "cpu.pct" } }, { "exited", { "cpu.pct" } } },
	},
	[RESOURCE_MEMORY] = {
		.title = N_("Memory"), .ink = INK_MEMORY, .tab = "memory",
		.layers = { { N_("used"), "mem.used", NULL, 0 } },
		.scale = "mem.total",
		.readings = {
			[ASPECT_USE] = {
				{ N_("available"), "mem.available", NULL, 0 },
				{ N_("swapped"), "swap.used", NULL, 0 },
				{ N_("swap space"), "swap.total", NULL, 0 },
				{ N_("dirty"), "mem.dirty", NULL, 0 },
			},
			[ASPECT_WAITING] = {
				{ N_("stalled"), "psi.mem.pct", NULL, 10 },
				{ N_("major faults"), "faults.major:rate", NULL, 0 },
				{ N_("swapped in"), "swap.in:rate", NULL, 0 },
			},
			[ASPECT_ERRORS] = {
				{ N_("OOM kills"), "mem.oom_kills", NULL, ANY },
			},
		},
		.consumers_title = N_("Most memory"),
		.consumers = { { "task", { "rss" } } },
	},
	[RESOURCE_DISKS] = {
		.title = N_("Disks"), .ink = INK_DISK, .tab = "disk",
		.layers = { { N_("read"), "io.read:rate", NULL, 0 }, { N_("write"), "io.write:rate", NULL, 0 } },
		.readings = {
			[ASPECT_USE] = {
				{ N_("busiest"), "util.pct", "disk", 90 },
				{ N_("fullest"), "full.pct", "fs", 95 },
				{ N_("requests"), "ops:rate", "disk", 0 },
			},
			[ASPECT_WAITING] = {
				{ N_("stalled"), "psi.io.pct", NULL, 25 },
				{ N_("iowait"), "iowait.pct", NULL, 0 },
				{ N_("a read takes"), "read.await", "disk", 0 },
				{ N_("a write takes"), "write.await", "disk", 0 },
				{ N_("queued"), "queue.depth", "disk", 0 },
			},
			[ASPECT_ERRORS] = {
				{ N_("failed"), "errors:rate", "disk", ANY },
			},
		},
		.consumers_title = N_("Most I/O"),
		.consumers = { { "task", { "io.read:rate", "io.write:rate" } } },
	},
	[RESOURCE_NET] = {
		.title = N_("Network"), .ink = INK_NET, .tab = "net",
		.layers = { { N_("in"), "net.rx:rate", NULL, 0 }, { N_("out"), "net.tx:rate", NULL, 0 } },
		.readings = {
			[ASPECT_USE] = {
				{ N_("busiest"), "util.pct", "net", 90 },
				{ N_("packets in"), "rx.packets:rate", "net", 0 },
				{ N_("packets out"), "tx.packets:rate", "net", 0 },
				{ N_("connections"), "tcp.established", "netns", 0 },
				{ N_("conntrack"), "conntrack.pct", "netns", 90 },
			},
			[ASPECT_WAITING] = {
				{ N_("queued"), "qdisc.backlog", "net", 0 },
				{ N_("TCP resent"), "tcp.retransmits:rate", "netns", 0 },
				{ N_("squeezes"), "softnet.squeezed:rate", "cpu", 0 },
			},
			[ASPECT_ERRORS] = {
				{ N_("dropped"), "drops:rate", "net", ANY },
				{ N_("UDP dropped"), "udp.drops:rate", "netns", ANY },
				{ N_("overflows"), "tcp.overflows:rate", "netns", ANY },
				{ N_("errors in"), "rx.errors:rate", "net", ANY },
				{ N_("errors out"), "tx.errors:rate", "net", ANY },
			},
		},
		.consumers_title = N_("Most traffic"),
		.consumers = { { "net", { "bytes:rate" } } },
	},
};
/* clang-format on */
