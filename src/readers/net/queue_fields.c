#include "readers/net/queue_fields.h"

#include "readers/host/net_fields.h"

static const struct table_spec queue_table = {
	.name = "queue",
	.title = N_("Queues"),
	.help = N_("Each receive and transmit queue of an interface"),
	.key = "queue",
	.label = "queue",
	.activity = "packets:rate",
	.sort = "packets:rate",
	.precedence = "dir",
	.columns = "queue packets:rate packets:rate:history@3 bytes:rate@1 share.pct share.pct:bar "
		   "drops:rate backlog irq cpus source@4 drops@2",
	.opens = "irq",
	.spread = "share.pct",
	.flags = TABLE_RECORDED_WHOLE,
};

static const struct field_spec id_fields[] = {
	[ID_KEY] = TEXT("queue", "QUEUE", 12, N_("The interface and the queue, such as eth0/rx0")),
	[ID_NET] = TEXT("net", "INTERFACE", 15, N_("Its interface"), .target = "net"),
	[ID_DIR] = TEXT("dir", "DIR", 3, N_("rx or tx")),
	[ID_INDEX] = NUMBER("index", "INDEX", 5, N_("Its number among those of that direction")),
	[ID_SOURCE] = TEXT("source", "SOURCE", 17,
			   N_("Where its figures come from: qstats, ethtool and mq, joined by +")),
};

static const struct field_spec traffic_fields[] = {
	[TRAFFIC_PACKETS] =
		NET_COUNTER("packets", "PKT", UNIT_COUNT, N_("Packets received or sent")),
	[TRAFFIC_BYTES] = NET_COUNTER("bytes", "BYTES", UNIT_BYTES, N_("Bytes received or sent")),
	DERIVED("size", "SIZE", UNIT_BYTES, "delta(bytes) / delta(packets)",
		N_("Mean size of a packet")),
};

#define DROPS(name, heading, help) \
	NET_COUNTER(name, heading, UNIT_COUNT, help, .flags = FIELD_ALARM)

static const struct field_spec trouble_fields[] = {
	[TROUBLE_DROPS] = DROPS("drops", "DROP", N_("Packets dropped, by the driver or the qdisc")),
	[TROUBLE_DRIVER_DROPS] =
		DROPS("drops.driver", "DRVDROP", N_("Packets dropped by the card or its driver")),
	[TROUBLE_QDISC_DROPS] =
		DROPS("drops.qdisc", "QDROP", N_("Packets dropped by the queue's qdisc")),
	[TROUBLE_STOPS] = NET_COUNTER("stops", "STOPS", UNIT_COUNT,
				      N_("Times that sending stopped because the ring was full")),
	[TROUBLE_BACKLOG] =
		GAUGE("backlog", "BACKLOG", UNIT_COUNT, N_("Packets waiting in the queue's qdisc")),
	[TROUBLE_BACKLOG_BYTES] = GAUGE("backlog.bytes", "WAITING", UNIT_BYTES,
					N_("Bytes waiting in the queue's qdisc")),
};

static const struct field_spec share_fields[] = {
	NET_COUNTER("total.packets", "ALLPKT", UNIT_COUNT,
		    N_("Packets of all the interface's queues in that direction")),
	DERIVED("share.pct", "SHARE%", UNIT_PCT, "100 * delta(packets) / delta(total.packets)",
		N_("Its share of the interface's packets in that direction")),
};

static const struct field_spec byte_share_fields[] = {
	NET_COUNTER("total.bytes", "ALLBYTES", UNIT_BYTES,
		    N_("Bytes of all the interface's queues in that direction")),
	DERIVED("share.bytes.pct", "BYTES%", UNIT_PCT, "100 * delta(bytes) / delta(total.bytes)",
		N_("Its share of the interface's bytes in that direction")),
};

static const struct field_spec irq_fields[] = {
	[IRQ_NUMBER] = TEXT("irq", "IRQ", 4, N_("The interrupt that serves it"), .target = "irq"),
	[IRQ_CPUS] = TEXT("cpus", "CPUS", 7, N_("The CPUs that may take that interrupt"),
			  .target = "cpu"),
};

#define SKEW(way, heading, help) \
	DERIVED(way ".skew", heading, UNIT_MEAN, \
		way ".queues * delta(" way ".queues.peak) / delta(" way ".queues.packets)", help)

static const struct field_spec net_fields[] = {
	[NET_QUEUES] = GAUGE("rx.queues", "RXQ", UNIT_COUNT, N_("Receive queues with counters")),
	GAUGE("tx.queues", "TXQ", UNIT_COUNT, N_("Transmit queues with counters")),
	[NET_PACKETS] = NET_COUNTER("rx.queues.packets", "RXQPKT", UNIT_COUNT,
				    N_("Packets counted by the receive queues")),
	NET_COUNTER("tx.queues.packets", "TXQPKT", UNIT_COUNT,
		    N_("Packets counted by the transmit queues")),
	[NET_PEAK] =
		NET_COUNTER("rx.queues.peak", "RXQPEAK", UNIT_COUNT,
			    N_("Packets of whichever receive queue was busiest in each interval")),
	NET_COUNTER("tx.queues.peak", "TXQPEAK", UNIT_COUNT,
		    N_("Packets of whichever transmit queue was busiest in each interval")),
	[NET_NOTE] = TEXT("queues.note", "QUEUES", 40,
			  N_("Why it has no queue counters, or why they have gaps"),
			  .flags = FIELD_PROSE),
	SKEW("rx", "RXSKEW", N_("The busiest receive queue's packet rate over the mean")),
	SKEW("tx", "TXSKEW", N_("The busiest transmit queue's packet rate over the mean")),
};

static const struct field_spec qdisc_fields[] = {
	NET_QDISC_DROPS_FIELD,
	GAUGE("qdisc.backlog", "BACKLOG", UNIT_COUNT, N_("Packets waiting in those qdiscs")),
};

static const struct field_spec filter_fields[] = {
	NET_FILTER_DROPS_FIELD,
};

static const struct field_spec card_fields[] = {
	[CARD_DROPS] = DROPS("card.drops", "CARDDROP",
			     N_("Packets that the card lost or held up, and no queue counts")),
	[CARD_CAUSE] =
		TEXT("card.cause", "CAUSE", 28,
		     N_("The driver's statistic that counted most of those in this interval")),
};

static const struct group_spec groups[] = {
	[QUEUE_ID] = GROUP("queue", "id", id_fields, "net/counters"),
	[QUEUE_TRAFFIC] = GROUP("queue", "traffic", traffic_fields, NULL),
	[QUEUE_TROUBLE] = GROUP("queue", "trouble", trouble_fields, NULL),
	[QUEUE_SHARE] = GROUP("queue", "share", share_fields, "queue/traffic"),
	[QUEUE_BYTE_SHARE] = GROUP("queue", "byte_share", byte_share_fields, "queue/traffic"),
	[QUEUE_IRQ] = GROUP("queue", "irq", irq_fields, NULL),
	[QUEUE_NET] = GROUP("net", "queues", net_fields, "queue/traffic"),
	[QUEUE_NET_QDISC] = GROUP("net", "qdisc", qdisc_fields, "queue/traffic"),
	[QUEUE_NET_FILTER] = GROUP("net", "filter", filter_fields, "queue/traffic"),
	[QUEUE_NET_CARD] = GROUP("net", "card", card_fields, "queue/traffic"),
};

void queue_declare(struct schema *schema, const char *reader)
{
	schema_add_table(schema, &queue_table);
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		schema_add_group(schema, reader, &groups[i]);
}

void queue_open(struct queue_table *queues, struct store *store)
{
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		queues->groups[i] = group_of(store, &groups[i]);
	queues->net_received =
		schema_field(queues->groups[QUEUE_NET].table->def, "rx.packets")->index;
}

void queue_close(struct queue_table *queues)
{
	buf_free(&queues->text);
}
