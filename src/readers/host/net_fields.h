/* The fields that `net` has for our interfaces, and `link` for those of other namespaces. */
#ifndef DRILLTOP_READERS_HOST_NET_FIELDS_H
#define DRILLTOP_READERS_HOST_NET_FIELDS_H

#include "model/spec.h"

/* The columns of net/dev, in the kernel's order. */
#define NET_DEV_FIELDS \
	NET_COUNTER("rx.bytes", "RX", UNIT_BYTES, N_("Bytes received")), \
		NET_COUNTER("rx.packets", "RXPKT", UNIT_COUNT, N_("Packets received")), \
		NET_COUNTER("rx.errors", "RXERR", UNIT_COUNT, N_("Bad packets received")), \
		NET_COUNTER("rx.drops", "RXDROP", UNIT_COUNT, \
			    N_("Received packets dropped or missed")), \
		NET_COUNTER("rx.fifo", "RXFIFO", UNIT_COUNT, N_("Receive FIFO overruns")), \
		NET_COUNTER("rx.frame", "RXFRAME", UNIT_COUNT, \
			    N_("Length, overrun, CRC and framing errors")), \
		NET_COUNTER("rx.compressed", "RXCOMP", UNIT_COUNT, \
			    N_("Compressed packets received")), \
		NET_COUNTER("rx.multicast", "RXMCAST", UNIT_COUNT, \
			    N_("Multicast packets received")), \
		NET_COUNTER("tx.bytes", "TX", UNIT_BYTES, N_("Bytes sent")), \
		NET_COUNTER("tx.packets", "TXPKT", UNIT_COUNT, N_("Packets sent")), \
		NET_COUNTER("tx.errors", "TXERR", UNIT_COUNT, \
			    N_("Packets that failed to be sent")), \
		NET_COUNTER("tx.drops", "TXDROP", UNIT_COUNT, \
			    N_("Packets dropped before sending")), \
		NET_COUNTER("tx.fifo", "TXFIFO", UNIT_COUNT, N_("Transmit FIFO underruns")), \
		NET_COUNTER("tx.collisions", "TXCOLL", UNIT_COUNT, \
			    N_("Collisions while sending")), \
		NET_COUNTER("tx.carrier", "TXCARR", UNIT_COUNT, \
			    N_("Carrier, abort and window errors")), \
		NET_COUNTER("tx.compressed", "TXCOMP", UNIT_COUNT, N_("Compressed packets sent"))

#define NET_DEV_SUMS \
	SUM("bytes", "TOTAL", UNIT_BYTES, "rx.bytes + tx.bytes", N_("Bytes received and sent")), \
		SUM("drops", "DROP", UNIT_COUNT, "rx.drops + tx.drops", \
		    N_("Packets dropped, both ways"))

#define NET_KIND_FIELD TEXT("kind", "KIND", 8, N_("hardware, virtual, relay, stacked or loopback"))

#define NET_SPEED_FIELD \
	GAUGE("speed", "SPEED", UNIT_BITS_PER_SEC, N_("Link speed, for hardware only"), \
	      .scale = 1000000)

#define NET_UTIL_FIELD \
	DERIVED("util.pct", "UTIL%", UNIT_PCT, \
		"800 * max(rate(rx.bytes), rate(tx.bytes)) / speed", \
		N_("The busier direction, as a share of the link speed"))

#define NET_QDISC_DROPS_FIELD \
	NET_COUNTER("qdisc.drops", "QDROP", UNIT_COUNT, \
		    N_("Packets dropped by its root qdisc and those below"), .flags = FIELD_ALARM)

#define NET_FILTER_DROPS_FIELD \
	NET_COUNTER("filter.drops", "FILTDROP", UNIT_COUNT, \
		    N_("Packets dropped by its ingress or clsact qdisc"), .flags = FIELD_ALARM)

#endif
