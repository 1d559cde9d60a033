#include "readers/socket/counter_tables.h"

static const struct table_spec netns_table = {
	.name = "netns",
	.title = N_("Namespaces"),
	.help = N_("Each network namespace, with its counters of TCP, UDP and conntrack"),
	.key = "netns",
	.label = "name",
	.activity = "tcp.segments:rate",
	.sort = "tcp.segments:rate",
	.precedence = "netns",
	.columns = "name netns@7 pid@6 tcp.established tcp.time_wait@4 tcp.opens:rate@3 "
		   "tcp.accepts:rate@3 tcp.failures:rate@2 tcp.resets:rate@8 tcp.segments:rate@1 "
		   "tcp.retransmits:rate tcp.overflows:rate udp.drops:rate conntrack@5",
	.pane = 5,
	.flags = TABLE_LONG_KEYS,
};

static const struct field_spec id_fields[] = {
	[NETNS_ID] = NUMBER("netns", "NETNS", 10,
			    N_("Its number as lsns shows it; where that is denied, a stand-in")),
	[NETNS_PID] = REFERENCE("pid", "PID", "task", N_("The oldest process in it")),
	[NETNS_COMM] = TEXT("comm", "COMMAND", 15, N_("The program's short name")),
	[NETNS_IS_MAIN] = NUMBER("main", "MAIN", 4,
				 N_("1 for the one whose counters the table system has, else 0")),
};

static const struct field_spec name_fields[] = {
	[NETNS_NAME] =
		TEXT("name", "NAMESPACE", 14,
		     N_("host, or else its container, its name in ip netns, or its program")),
	[NETNS_CONTAINER] = TEXT("container", "CONTAINER", 12,
				 N_("The name of the container that it belongs to")),
};

#define EVENTS(name, heading, ...) NET_COUNTER(name, heading, UNIT_COUNT, __VA_ARGS__)
#define TROUBLE(name, heading, help) EVENTS(name, heading, help, .flags = FIELD_ALARM)
#define COSTLY(name, heading, help) EVENTS(name, heading, help, .flags = FIELD_COSTLY)

/* Each group's fields are in the order of `enum protocol_counter`. */
static const struct field_spec tcp_fields[] = {
	EVENTS("tcp.opens", "OPENS", N_("Attempts to connect from this network namespace")),
	EVENTS("tcp.accepts", "ACCEPTS", N_("Connections that came into this network namespace")),
	EVENTS("tcp.failures", "FAILS",
	       N_("Handshakes that were refused or given up in this network namespace")),
	EVENTS("tcp.resets", "RESETS",
	       N_("Established connections that a reset ended in this network namespace")),
	EVENTS("tcp.resets.sent", "RSTOUT", N_("Resets sent, as to a port that is closed")),
	EVENTS("tcp.segments", "SEGS",
	       N_("Segments that this network namespace sent for the first time")),
	EVENTS("tcp.retransmits", "RETR", N_("Segments that this network namespace sent again")),
	EVENTS("tcp.received", "SEGSIN", N_("Segments received")),
	TROUBLE("tcp.errors", "BADSEGS", N_("Bad segments received, as with a wrong checksum")),
	GAUGE("tcp.established", "ESTAB", UNIT_COUNT,
	      N_("Connections in this network namespace that are established or in close-wait")),
	DERIVED("tcp.retransmits.pct", "RETR%", UNIT_PCT,
		"100 * delta(tcp.retransmits) / (delta(tcp.segments) + delta(tcp.retransmits))",
		N_("Share of the interval's segments that were sent again")),
};

static const struct field_spec tcp_event_fields[] = {
	TROUBLE("tcp.overflows", "OVERFL",
		N_("Attempts to connect that met a full accept queue in this network namespace")),
	TROUBLE("tcp.listen.drops", "LISTDROP",
		N_("Attempts to connect that a listener dropped, for any reason")),
	TROUBLE("tcp.syn.drops", "SYNDROP", N_("Attempts that were dropped at a full SYN queue")),
	EVENTS("tcp.syn.cookies", "COOKIES", N_("Attempts that got a cookie at a full SYN queue")),
	EVENTS("tcp.retransmits.syn", "SYNRETR", N_("The retransmits that were of a handshake")),
	EVENTS("tcp.retransmits.needless", "DUPRETR",
	       N_("The retransmits of which the peer said that it had them already")),
	EVENTS("tcp.out_of_order", "OFO", N_("Packets that arrived before an earlier one")),
	EVENTS("tcp.window.closed", "ZEROWIN",
	       N_("Times that a connection told its peer that it had no room left")),
	EVENTS("tcp.window.probes", "WINPROBE",
	       N_("Times that a connection asked a peer without room whether it has any")),
	TROUBLE("tcp.drops.buffer", "BUFDROP", N_("Packets dropped for lack of socket memory")),
	TROUBLE("tcp.drops.backlog", "BLOGDROP",
		N_("Packets dropped while their socket was in use, and too many waited for it")),
	EVENTS("tcp.prunes", "PRUNES", N_("Times that a receive queue had to be packed or cut")),
	TROUBLE("tcp.aborts.memory", "MEMABORT",
		N_("Closed connections that were reset for lack of memory, or as too many")),
};

static const struct field_spec tcp_timer_fields[] = {
	COSTLY("tcp.timeouts", "RTOS", N_("Times that an acknowledgement was waited for in vain")),
	COSTLY("tcp.aborts.timeout", "TIMEDOUT", N_("Connections that were given up as dead")),
	COSTLY("tcp.pressures", "PRESSURES", N_("Times that TCP began to be short of memory")),
};

static const struct field_spec udp_drop_fields[] = {
	TROUBLE("udp.drops", "UDPDROP",
		N_("Datagrams that reached this network namespace's sockets and were dropped")),
	TROUBLE("udp.drops.buffer", "UDPFULL", N_("Those of them that met a full buffer")),
	EVENTS("udp.unreachable", "NOPORT", N_("Datagrams for a port that nothing is bound to")),
};

static const struct field_spec udp_traffic_fields[] = {
	COSTLY("udp.received", "UDPIN", N_("Datagrams that programs have read")),
	COSTLY("udp.sent", "UDPOUT", N_("Datagrams sent")),
	COSTLY("udp.unsent", "UDPUNSENT", N_("Datagrams that found no room on their way out")),
};

static const struct field_spec time_wait_fields[] = {
	GAUGE("tcp.time_wait", "TWAIT", UNIT_COUNT,
	      N_("Closed connections that this network namespace still remembers")),
};

static const struct field_spec conntrack_fields[] = {
	GAUGE("conntrack", "CONNTRK", UNIT_COUNT,
	      N_("Flows that the firewall tracks in this network namespace")),
	GAUGE("conntrack.limit", "CTLIMIT", UNIT_COUNT, N_("The most that it may track in each")),
	TROUBLE("conntrack.drops", "CTDROP",
		N_("Packets dropped because they could not be tracked")),
	EVENTS("conntrack.evictions", "CTEVICT",
	       N_("Unconfirmed flows that were forgotten to make room for new ones")),
	DERIVED("conntrack.pct", "CT%", UNIT_PCT, "min(100, 100 * conntrack / conntrack.limit)",
		N_("Tracked flows, as a share of the limit")),
};

static const struct field_spec memory_fields[] = {
	[MEMORY_USED] = GAUGE("tcp.memory", "TCPMEM", UNIT_BYTES,
			      N_("Memory in the buffers of TCP, in all network namespaces")),
	[MEMORY_PRESSURE] = GAUGE("tcp.memory.pressure", "TCPPRESS", UNIT_BYTES,
				  N_("The amount from which the kernel keeps those buffers small")),
	[MEMORY_LIMIT] = GAUGE("tcp.memory.limit", "TCPLIMIT", UNIT_BYTES,
			       N_("The most that they may take: the last value of tcp_mem")),
	[MEMORY_SOCKETS] = GAUGE("tcp.sockets", "TCPSOCKS", UNIT_COUNT,
				 N_("TCP sockets in all network namespaces, but for time-wait")),
	[MEMORY_ORPHANS] = GAUGE("tcp.orphans", "ORPHANS", UNIT_COUNT,
				 N_("Those of them that are closed, but have yet to say goodbye")),
	DERIVED("tcp.memory.pct", "TCPMEM%", UNIT_PCT, "100 * tcp.memory / tcp.memory.limit",
		N_("The memory of TCP, as a share of its limit")),
};

static const struct field_spec range_fields[] = {
	GAUGE("ports.range", "RANGE", UNIT_COUNT,
	      N_("Local ports that its connections may take; it is read once they have taken some"),
	      .flags = FIELD_NOT_EXPORTED),
};

#define COUNTER_GROUPS_OF(table) \
	{ \
		[GROUP_TCP] = GROUP(table, "tcp", tcp_fields, NULL), \
		[GROUP_TCP_EVENTS] = GROUP(table, "tcp.events", tcp_event_fields, NULL), \
		[GROUP_TCP_TIMERS] = GROUP(table, "tcp.timers", tcp_timer_fields, NULL), \
		[GROUP_UDP_DROPS] = GROUP(table, "udp.drops", udp_drop_fields, NULL), \
		[GROUP_UDP_TRAFFIC] = GROUP(table, "udp.traffic", udp_traffic_fields, NULL), \
		[GROUP_TIME_WAIT] = GROUP(table, "tcp.time_wait", time_wait_fields, NULL), \
		[GROUP_CONNTRACK] = GROUP(table, "conntrack", conntrack_fields, NULL), \
	}

const struct group_spec system_counter_groups[] = COUNTER_GROUPS_OF("system");
const struct group_spec netns_counter_groups[] = COUNTER_GROUPS_OF("netns");
const struct group_spec tcp_memory_group = GROUP("system", "tcp.memory", memory_fields, NULL);
const struct group_spec netns_id_group = GROUP("netns", "id", id_fields, "task/cpu");
const struct group_spec netns_name_group = GROUP("netns", "name", name_fields, "task/container");
const struct group_spec netns_range_group = GROUP("netns", "ports", range_fields, "flow/id");

static void declare(struct schema *schema)
{
	schema_add_table(schema, &netns_table);
	schema_add_group(schema, socket_reader.name, &netns_id_group);
	schema_add_group(schema, socket_reader.name, &netns_name_group);
	for (int i = 0; i < COUNTER_GROUPS; i++) {
		schema_add_group(schema, socket_reader.name, &system_counter_groups[i]);
		schema_add_group(schema, socket_reader.name, &netns_counter_groups[i]);
	}
	schema_add_group(schema, socket_reader.name, &tcp_memory_group);
	schema_add_group(schema, socket_reader.name, &netns_range_group);
}

const struct socket_part counter_fields_part = { .declare = declare };
