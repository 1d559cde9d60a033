#include "readers/socket/fields.h"

#include "readers/socket/socket.h"

static const struct table_spec port_table = {
	.name = "port",
	.title = N_("Ports"),
	.help = N_("Each TCP port that is listened on, and each UDP port that is bound"),
	.key = "port",
	.label = "port",
	.sort = "connections",
	.precedence = "number",
	.columns = "port@7 proto address number connections queue@2 backlog@4 drops:rate@2 "
		   "rx:rate@3 tx:rate@3 rx.queue@5 pid container@1 comm",
	.opens = "socket",
	.pane = 5,
	.empty = N_("No rows: no listening port was found."),
};

static const struct table_spec socket_table = {
	.name = "socket",
	.title = N_("Sockets"),
	.help = N_("Each TCP, UDP and Unix socket"),
	.key = "socket",
	.label = "local",
	.activity = "bytes:rate",
	.sort = "bytes:rate",
	.precedence = "proto",
	.columns = "socket@10 proto@2 state local remote bytes:rate rx:rate@3 tx:rate@3 rx.queue@4 "
		   "tx.queue@4 rtt@5 retransmits:rate@6 bottleneck@7 drops:rate@9 pid@1 "
		   "container@8 comm",
	.opens = "task",
	.pane = 5,
	.flags = TABLE_ON_DEMAND,
	.empty = N_("No rows: no socket was found."),
};

static const struct field_spec owner_fields[] = {
	[OWNER_PID] = REFERENCE("pid", "PID", "task",
				N_("The process that has it open; of several, the oldest")),
	[OWNER_COMM] = TEXT("comm", "COMMAND", 15, N_("The program's short name")),
};

static const struct field_spec container_fields[] = {
	TEXT("container", "CONTAINER", 12, N_("The name of the container that it belongs to")),
};

#define NETNS_FIELD NUMBER("netns", "NETNS", 10, N_("The number of its network namespace"))
#define UID_FIELD NUMBER("uid", "UID", 5, N_("The ID of the user who made it"))

static const struct field_spec port_id_fields[] = {
	[PORT_KEY] = TEXT(
		"port", "NAME", 12,
		N_("As in 80/tcp or 53/udp6/::1; in another network namespace, @ and its number follow")),
	[PORT_PROTO] = TEXT("proto", "PROTO", 5, N_("tcp or udp")),
	[PORT_FAMILY] = TEXT("family", "FAMILY", 6,
			     N_("ipv4, ipv6, or dual where one socket is known to take both")),
	[PORT_ADDRESS] = TEXT("address", "ADDRESS", 15,
			      N_("The address that it is bound to; 0.0.0.0 and :: stand for all"),
			      .flags = FIELD_KEEPS_END),
	[PORT_NUMBER] = NUMBER("number", "PORT", 5, N_("The port's number")),
	[PORT_NETNS] = NETNS_FIELD,
	[PORT_UID] = UID_FIELD,
};

static const struct field_spec port_queue_fields[] = {
	[PORT_SOCKETS] = GAUGE(
		"sockets", "SOCKETS", UNIT_COUNT,
		N_("Sockets that share it, as with SO_REUSEPORT; their figures are added up")),
	[PORT_QUEUE] =
		GAUGE("queue", "QUEUE", UNIT_COUNT, N_("Connections that wait to be accepted")),
	[PORT_BACKLOG] = GAUGE("backlog", "BACKLOG", UNIT_COUNT,
			       N_("How many may wait; Linux lets in one more")),
	[PORT_FULL] = GAUGE("full", "FULL", UNIT_COUNT,
			    N_("Its listeners that have no room for another connection"),
			    .flags = FIELD_ALARM),
	[PORT_RX_QUEUE] = GAUGE("rx.queue", "RXQ", UNIT_BYTES,
				N_("Of UDP: the memory that unread datagrams take up")),
	[PORT_RX_BUFFER] =
		GAUGE("rx.buffer", "RXBUF", UNIT_BYTES, N_("Of UDP: how much they may take up")),
	[PORT_DROPS] = NET_COUNTER("drops", "DROPS", UNIT_COUNT,
				   N_("Attempts to connect, or datagrams, that it has dropped"),
				   .flags = FIELD_ALARM),
};

static const struct field_spec port_traffic_fields[] = {
	[PORT_CONNECTIONS] =
		GAUGE("connections", "CONNS", UNIT_COUNT,
		      N_("Connections to it that are open at this end, accepted or not"),
		      .flags = FIELD_COSTLY),
	[PORT_RX] = NET_COUNTER("rx", "RX", UNIT_BYTES,
				N_("Bytes that its connections have received while it was watched"),
				.flags = FIELD_COSTLY),
	[PORT_TX] = NET_COUNTER("tx", "TX", UNIT_BYTES,
				N_("Bytes that its connections have sent while it was watched"),
				.flags = FIELD_COSTLY),
	SUM("bytes", "TOTAL", UNIT_BYTES, "rx + tx", N_("Bytes received and sent")),
};

static const struct field_spec socket_id_fields[] = {
	[SOCKET_KEY] =
		NUMBER("socket", "SOCKET", 8,
		       N_("Its cookie; or a number that stands for it, where none is known")),
	[SOCKET_PROTO] = TEXT("proto", "PROTO", 5, N_("tcp, udp or unix")),
	[SOCKET_FAMILY] = TEXT("family", "FAMILY", 6,
			       N_("ipv4 or ipv6; of a Unix socket, stream, dgram or seqpacket")),
	[SOCKET_STATE] =
		TEXT("state", "STATE", 11,
		     N_("Such as listen, established, close-wait, time-wait or unconnected")),
	[SOCKET_LOCAL] = TEXT("local", "LOCAL", 21,
			      N_("ADDRESS:PORT of this end; of a Unix socket, its path or @name"),
			      .flags = FIELD_KEEPS_END),
	[SOCKET_REMOTE] = TEXT("remote", "REMOTE", 21, N_("The same for the other end"),
			       .flags = FIELD_KEEPS_END),
	[SOCKET_PEER] = TEXT("peer", "PEER", 15, N_("The other end's address, without the port"),
			     .flags = FIELD_KEEPS_END),
	[SOCKET_LOCAL_PORT] = NUMBER("local.port", "LPORT", 5, N_("The port number of this end")),
	[SOCKET_REMOTE_PORT] =
		NUMBER("remote.port", "RPORT", 5, N_("The port number of the other end")),
	[SOCKET_LISTENER] = TEXT("port", "PORT", 12,
				 N_("The row of port that it came in by, or that it listens on"),
				 .target = "port"),
	[SOCKET_NETNS] = NETNS_FIELD,
	[SOCKET_UID] = UID_FIELD,
	[SOCKET_INODE] =
		NUMBER("inode", "INODE", 9,
		       N_("As in /proc/PID/fd; it has none before it is accepted, or once closed")),
	[SOCKET_REMOTE_INODE] = NUMBER("remote.inode", "RINODE", 9,
				       N_("Of a Unix socket: the inode of the other end")),
};

static const struct field_spec socket_queue_fields[] = {
	[SOCKET_RX_QUEUE] =
		GAUGE("rx.queue", "RXQ", UNIT_BYTES,
		      N_("Bytes that wait to be read; of UDP, the memory that they take up")),
	[SOCKET_TX_QUEUE] = GAUGE(
		"tx.queue", "TXQ", UNIT_BYTES,
		N_("Bytes that are unsent or unacknowledged; except of TCP, the memory that they take up")),
	[SOCKET_RX_MEMORY] = GAUGE("rx.memory", "RXMEM", UNIT_BYTES,
				   N_("The part of its receive buffer that is in use")),
	[SOCKET_TX_MEMORY] = GAUGE("tx.memory", "TXMEM", UNIT_BYTES,
				   N_("The part of its send buffer that is in use")),
	[SOCKET_RX_BUFFER] =
		GAUGE("rx.buffer", "RXBUF", UNIT_BYTES, N_("The size of its receive buffer")),
	[SOCKET_TX_BUFFER] =
		GAUGE("tx.buffer", "TXBUF", UNIT_BYTES, N_("The size of its send buffer")),
	[SOCKET_QUEUE] =
		GAUGE("queue", "QUEUE", UNIT_COUNT, N_("Connections that wait to be accepted")),
	[SOCKET_BACKLOG] = GAUGE("backlog", "BACKLOG", UNIT_COUNT,
				 N_("How many may wait; Linux lets in one more")),
	[SOCKET_DROPS] = NET_COUNTER("drops", "DROPS", UNIT_COUNT,
				     N_("Packets that reached it and were dropped"),
				     .flags = FIELD_ALARM | FIELD_32BIT),
};

#define TIME_COUNTER(name, heading, help) \
	COUNTER(name, heading, UNIT_NS, help, .most = 1, .scale = NS_PER_US)

static const struct field_spec socket_traffic_fields[] = {
	[SOCKET_RX] =
		NET_COUNTER("rx", "RX", UNIT_BYTES, N_("Bytes of payload received, over TCP")),
	[SOCKET_TX] = NET_COUNTER("tx", "TX", UNIT_BYTES,
				  N_("Bytes of payload sent and acknowledged, over TCP")),
	[SOCKET_SEGMENTS] =
		NET_COUNTER("segments", "SEGS", UNIT_COUNT,
			    N_("Segments sent, with those sent again"), .flags = FIELD_32BIT),
	[SOCKET_RETRANSMITS] =
		NET_COUNTER("retransmits", "RETR", UNIT_COUNT, N_("Segments sent again"),
			    .flags = FIELD_ALARM | FIELD_32BIT),
	[SOCKET_TIMEOUTS] = GAUGE("timeouts", "TIMEOUTS", UNIT_COUNT,
				  N_("Times in a row that it has waited for an answer in vain")),
	[SOCKET_RTT] = GAUGE("rtt", "RTT", UNIT_NS, N_("The smoothed time of a round trip"),
			     .scale = NS_PER_US),
	[SOCKET_LEAST_RTT] = GAUGE("rtt.least", "MINRTT", UNIT_NS,
				   N_("The shortest round trip of late"), .scale = NS_PER_US),
	[SOCKET_CONGESTION_WINDOW] =
		GAUGE("window.path", "CWND", UNIT_BYTES,
		      N_("How much congestion control lets it have under way")),
	[SOCKET_PEER_WINDOW] = GAUGE("window.peer", "PEERWND", UNIT_BYTES,
				     N_("How much the other end has room for")),
	[SOCKET_UNSENT] = GAUGE("tx.unsent", "UNSENT", UNIT_BYTES,
				N_("The part of tx.queue that has not been sent yet")),
	[SOCKET_BUSY_TIME] =
		TIME_COUNTER("busy.time", "BUSYTIME", N_("Time in which it had data to send")),
	[SOCKET_RECEIVER_TIME] =
		TIME_COUNTER("held.peer.time", "PEERTIME",
			     N_("The part of that in which the other end had no room")),
	[SOCKET_BUFFER_TIME] =
		TIME_COUNTER("held.buffer.time", "BUFTIME",
			     N_("The part of that in which its send buffer was too small")),
	[SOCKET_ACTIVE] = GAUGE("active", "ACTIVE", UNIT_NS,
				N_("When it last sent or received data, after boot"),
				.flags = FIELD_MOMENT, .scale = NS_PER_MS),
	[SOCKET_BOTTLENECK] = TEXT(
		"bottleneck", "LIMIT", 8,
		N_("What held back its sending in the interval: sender, buffer, path or receiver"),
		.flags = FIELD_INTERVAL),
	SUM("bytes", "TOTAL", UNIT_BYTES, "rx + tx", N_("Bytes received and sent")),
	DERIVED("retransmits.pct", "RETR%", UNIT_PCT,
		"min(100, 100 * delta(retransmits) / delta(segments))",
		N_("Share of the interval's segments that were sent again"), .flags = FIELD_ALARM),
	DERIVED("idle", "IDLE", UNIT_NS, "max(0, system.uptime - active)",
		N_("For how long it has neither sent nor received data")),
};

const struct group_spec port_groups[SOCKET_GROUPS] = {
	[GROUP_ID] = GROUP("port", "id", port_id_fields, "task/cpu"),
	[GROUP_QUEUES] = GROUP("port", "queues", port_queue_fields, NULL),
	[GROUP_TRAFFIC] = GROUP("port", "traffic", port_traffic_fields, NULL),
	[GROUP_OWNER] = GROUP("port", "owner", owner_fields, "task/cgroup"),
	[GROUP_CONTAINER] =
		GROUP("port", "container", container_fields, "task/cgroup task/container"),
};

const struct group_spec socket_groups[SOCKET_GROUPS] = {
	[GROUP_ID] = GROUP("socket", "id", socket_id_fields, "port/id"),
	[GROUP_QUEUES] = GROUP("socket", "queues", socket_queue_fields, NULL),
	[GROUP_TRAFFIC] = GROUP("socket", "traffic", socket_traffic_fields, NULL),
	[GROUP_OWNER] = GROUP("socket", "owner", owner_fields, "task/cgroup"),
	[GROUP_CONTAINER] =
		GROUP("socket", "container", container_fields, "task/cgroup task/container"),
};

void socket_fields_declare(struct schema *schema)
{
	schema_add_table(schema, &port_table);
	schema_add_table(schema, &socket_table);
	for (int i = 0; i < SOCKET_GROUPS; i++) {
		schema_add_group(schema, socket_reader.name, &port_groups[i]);
		schema_add_group(schema, socket_reader.name, &socket_groups[i]);
	}
}
