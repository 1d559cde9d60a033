#include "readers/socket/info.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"

/* The kernel counts cookies up from 1, and will not get this far. */
#define FIRST_MADE_KEY (UINT64_C(1) << 52)

static const uint8_t ipv4_prefix[12] = { [10] = 0xff, 0xff };

void socket_info_clear(struct socket_info *socket, enum socket_protocol protocol, uint64_t netns)
{
	static const struct socket_info unknown = {
		.uid = MISSING,
		.cgroup = MISSING,
		.rx_queue = MISSING,
		.tx_queue = MISSING,
		.waiting = MISSING,
		.backlog = MISSING,
		.rx_memory = MISSING,
		.rx_buffer = MISSING,
		.reserved_memory = MISSING,
		.tx_memory = MISSING,
		.tx_buffer = MISSING,
		.drops = MISSING,
		.wants_errors = MISSING,
		.tcp.received = MISSING,
		.tcp.acked = MISSING,
		.tcp.unsent = MISSING,
		.tcp.segments = MISSING,
		.tcp.segments_received = MISSING,
		.tcp.retransmits = MISSING,
		.tcp.timeouts = MISSING,
		.tcp.rtt = MISSING,
		.tcp.least_rtt = MISSING,
		.tcp.congestion_window = MISSING,
		.tcp.peer_window = MISSING,
		.tcp.window = MISSING,
		.tcp.sent_size = MISSING,
		.tcp.received_size = MISSING,
		.tcp.since_acked = MISSING,
		.tcp.since_sent = MISSING,
		.tcp.since_received = MISSING,
		.tcp.busy_time = MISSING,
		.tcp.receiver_time = MISSING,
		.tcp.buffer_time = MISSING,
		.peer_inode = MISSING,
	};

	*socket = unknown;
	socket->protocol = protocol;
	socket->netns = netns;
}

void socket_info_set_name(struct socket_info *socket, const char *bytes, size_t size)
{
	size = MIN(size, (size_t)SOCKET_NAME_LIMIT);
	/* A path ends at its NUL, while an abstract name starts with one and may have more. */
	if (size && bytes[0])
		size = strnlen(bytes, size);
	for (size_t i = 0; i < size; i++)
		socket->name[i] = (char)(bytes[i] ? bytes[i] : '@');
	socket->name[size] = '\0';
}

/* A connection has no inode before it is accepted or after it is closed, but it keeps its ends. */
uint64_t socket_info_made_key(const struct socket_info *socket)
{
	bool by_ends = socket->protocol == SOCKET_TCP && socket->state != SOCKET_LISTEN;
	uint64_t parts[] = { socket->netns, socket->protocol, by_ends ? 0 : socket->inode,
			     by_ends ? map_bytes_key(&socket->local, sizeof(socket->local)) : 0,
			     by_ends ? map_bytes_key(&socket->remote, sizeof(socket->remote)) : 0 };

	return FIRST_MADE_KEY + map_bytes_key(parts, sizeof(parts)) % FIRST_MADE_KEY;
}

bool socket_info_is_port(const struct socket_info *socket)
{
	if (socket->protocol == SOCKET_UDP)
		return socket->state == SOCKET_CLOSE && socket->local.port;
	return socket->protocol == SOCKET_TCP && socket->state == SOCKET_LISTEN;
}

/* Closing a descriptor moves a connection out of these states. */
bool socket_info_is_unaccepted(const struct socket_info *socket)
{
	uint32_t states = SOCKET_IN(SOCKET_SYN_RECV) | SOCKET_IN(SOCKET_ESTABLISHED) |
			  SOCKET_IN(SOCKET_CLOSE_WAIT);

	return socket->protocol == SOCKET_TCP && !socket->inode &&
	       states & SOCKET_IN(socket->state);
}

bool socket_info_was_idle_for(const struct socket_info *socket, int64_t time)
{
	uint64_t idle = MIN(socket->tcp.since_sent, socket->tcp.since_received);

	return idle != MISSING && idle > 2 * (uint64_t)time;
}

uint64_t socket_inode_in(const char *target)
{
	static const char prefix[] = "socket:[";
	char *end = NULL;

	if (strncmp(target, prefix, strlen(prefix)) != 0)
		return 0;
	uint64_t inode = strtoull(target + strlen(prefix), &end, 10);

	return strcmp(end, "]") ? 0 : inode;
}

const char *socket_protocol_name(enum socket_protocol protocol)
{
	static const char *const names[SOCKET_PROTOCOLS] = { "tcp", "udp", "unix" };

	return names[protocol];
}

const char *socket_state_name(enum socket_protocol protocol, enum socket_state state)
{
	static const char *const names[SOCKET_STATES] = {
		[SOCKET_ESTABLISHED] = "established",
		[SOCKET_SYN_SENT] = "syn-sent",
		[SOCKET_SYN_RECV] = "syn-recv",
		[SOCKET_FIN_WAIT1] = "fin-wait-1",
		[SOCKET_FIN_WAIT2] = "fin-wait-2",
		[SOCKET_TIME_WAIT] = "time-wait",
		[SOCKET_CLOSE] = "closed",
		[SOCKET_CLOSE_WAIT] = "close-wait",
		[SOCKET_LAST_ACK] = "last-ack",
		[SOCKET_LISTEN] = "listen",
		[SOCKET_CLOSING] = "closing",
	};

	return state == SOCKET_CLOSE && protocol != SOCKET_TCP ? "unconnected" : names[state];
}

void socket_end_set_ipv4(struct socket_end *end, const void *address)
{
	memcpy(end->address, ipv4_prefix, sizeof(ipv4_prefix));
	memcpy(end->address + sizeof(ipv4_prefix), address, sizeof(struct in_addr));
}

bool socket_end_is_ipv4(const struct socket_end *end)
{
	return !memcmp(end->address, ipv4_prefix, sizeof(ipv4_prefix));
}

bool socket_end_is_any(const struct socket_end *end)
{
	static const uint8_t zeros[sizeof(end->address)];
	size_t start = socket_end_is_ipv4(end) ? sizeof(ipv4_prefix) : 0;

	return !memcmp(end->address + start, zeros, sizeof(zeros) - start);
}

void socket_end_put_address(struct buf *out, const struct socket_end *end)
{
	char text[INET6_ADDRSTRLEN];

	if (!socket_end_is_ipv4(end)) {
		buf_puts(out, inet_ntop(AF_INET6, end->address, text, sizeof(text)));
		return;
	}
	for (size_t i = sizeof(ipv4_prefix); i < sizeof(end->address); i++) {
		if (i > sizeof(ipv4_prefix))
			buf_putc(out, '.');
		buf_uint(out, end->address[i]);
	}
}

void socket_end_put(struct buf *out, const struct socket_end *end)
{
	bool is_ipv4 = socket_end_is_ipv4(end);

	buf_puts(out, is_ipv4 ? "" : "[");
	socket_end_put_address(out, end);
	buf_puts(out, is_ipv4 ? ":" : "]:");
	buf_uint(out, end->port);
}
