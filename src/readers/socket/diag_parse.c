#include "readers/socket/diag.h"

#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <string.h>

/* What old headers lack. */
enum { ATTRIBUTE_CGROUP_ID = 21, ATTRIBUTE_OPTIONS = 22, UNIX_ATTRIBUTE_UID = 7, MEMORY_DROPS = 8 };

/* Where things lie in `struct tcp_info`, which grows with the kernel and not with our headers. */
enum {
	AT_TIMEOUTS = 2,
	AT_MSS = 16,
	AT_RECEIVED_SIZE = 20,
	AT_LAST_SENT = 44,
	AT_LAST_RECEIVED = 52,
	AT_LAST_ACKED = 56,
	AT_RTT = 68,
	AT_CWND = 80,
	AT_RETRANSMITS = 100,
	AT_ACKED = 120,
	AT_RECEIVED = 128,
	AT_SEGMENTS = 136,
	AT_SEGMENTS_RECEIVED = 140,
	AT_UNSENT = 144,
	AT_LEAST_RTT = 148,
	AT_BUSY = 168,
	AT_RECEIVER_LIMITED = 176,
	AT_BUFFER_LIMITED = 184,
	AT_PEER_WINDOW = 228,
	AT_WINDOW = 232,
};

struct bytes {
	const uint8_t *at;
	size_t size;
};

static uint64_t u8_at(struct bytes bytes, size_t offset)
{
	return offset < bytes.size ? bytes.at[offset] : MISSING;
}

static uint64_t u32_at(struct bytes bytes, size_t offset)
{
	uint32_t number;

	if (offset + sizeof(number) > bytes.size)
		return MISSING;
	memcpy(&number, bytes.at + offset, sizeof(number));
	return number;
}

static uint64_t u64_at(struct bytes bytes, size_t offset)
{
	uint64_t number;

	if (offset + sizeof(number) > bytes.size)
		return MISSING;
	memcpy(&number, bytes.at + offset, sizeof(number));
	return MIN(number, MISSING);
}

static uint64_t times(uint64_t number, uint64_t factor)
{
	uint64_t product;

	if (number == MISSING || factor == MISSING)
		return MISSING;
	return __builtin_mul_overflow(number, factor, &product) ? MISSING : MIN(product, MISSING);
}

/* Before a round trip has been timed, the smoothed one is 0 and the least has every bit set. */
static uint64_t round_trip_at(struct bytes info, size_t offset)
{
	uint64_t microseconds = u32_at(info, offset);

	return u32_at(info, AT_RTT) && microseconds != UINT32_MAX ? times(microseconds, NS_PER_US)
								  : MISSING;
}

static void read_tcp_info(struct socket_tcp *tcp, struct bytes info)
{
	*tcp = (struct socket_tcp){
		.received = u64_at(info, AT_RECEIVED),
		.acked = u64_at(info, AT_ACKED),
		.unsent = u32_at(info, AT_UNSENT),
		.segments = u32_at(info, AT_SEGMENTS),
		.segments_received = u32_at(info, AT_SEGMENTS_RECEIVED),
		.retransmits = u32_at(info, AT_RETRANSMITS),
		.timeouts = u8_at(info, AT_TIMEOUTS),
		.rtt = round_trip_at(info, AT_RTT),
		.least_rtt = round_trip_at(info, AT_LEAST_RTT),
		.congestion_window = times(u32_at(info, AT_CWND), u32_at(info, AT_MSS)),
		.peer_window = u32_at(info, AT_PEER_WINDOW),
		.window = u32_at(info, AT_WINDOW),
		.sent_size = u32_at(info, AT_MSS),
		.received_size = u32_at(info, AT_RECEIVED_SIZE),
		.since_acked = times(u32_at(info, AT_LAST_ACKED), NS_PER_MS),
		.since_sent = times(u32_at(info, AT_LAST_SENT), NS_PER_MS),
		.since_received = times(u32_at(info, AT_LAST_RECEIVED), NS_PER_MS),
		.busy_time = times(u64_at(info, AT_BUSY), NS_PER_US),
		.receiver_time = times(u64_at(info, AT_RECEIVER_LIMITED), NS_PER_US),
		.buffer_time = times(u64_at(info, AT_BUFFER_LIMITED), NS_PER_US),
	};
}

static void read_memory(struct socket_info *socket, struct bytes memory)
{
	size_t sending =
		socket->protocol == SOCKET_TCP ? SK_MEMINFO_WMEM_QUEUED : SK_MEMINFO_WMEM_ALLOC;

	socket->rx_memory = u32_at(memory, SK_MEMINFO_RMEM_ALLOC * sizeof(uint32_t));
	socket->rx_buffer = u32_at(memory, SK_MEMINFO_RCVBUF * sizeof(uint32_t));
	socket->reserved_memory = u32_at(memory, SK_MEMINFO_FWD_ALLOC * sizeof(uint32_t));
	socket->tx_memory = u32_at(memory, sending * sizeof(uint32_t));
	socket->tx_buffer = u32_at(memory, SK_MEMINFO_SNDBUF * sizeof(uint32_t));
	socket->drops = u32_at(memory, MEMORY_DROPS * sizeof(uint32_t));
}

static void set_queues(struct socket_info *socket, uint64_t in, uint64_t out)
{
	bool listens = socket->state == SOCKET_LISTEN;

	*(listens ? &socket->waiting : &socket->rx_queue) = in;
	*(listens ? &socket->backlog : &socket->tx_queue) = out;
}

/* The first of a byte's bit fields. */
static bool first_flag(uint8_t flags)
{
	return flags & (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0x01 : 0x80);
}

static void read_inet_attribute(struct socket_info *socket, uint16_t type, struct bytes value)
{
	if (type == INET_DIAG_SKMEMINFO)
		read_memory(socket, value);
	else if (type == ATTRIBUTE_OPTIONS && value.size)
		socket->wants_errors = first_flag(value.at[0]);
	else if (type == ATTRIBUTE_CGROUP_ID)
		socket->cgroup = u64_at(value, 0);
	else if (type == INET_DIAG_SKV6ONLY)
		socket->takes_ipv4 = u8_at(value, 0) == 0;
	else if (type == INET_DIAG_INFO && socket->state != SOCKET_LISTEN)
		read_tcp_info(&socket->tcp, value);
}

static void read_unix_attribute(struct socket_info *socket, uint16_t type, struct bytes value)
{
	if (type == UNIX_DIAG_MEMINFO)
		read_memory(socket, value);
	else if (type == UNIX_DIAG_NAME)
		socket_info_set_name(socket, (const char *)value.at, value.size);
	else if (type == UNIX_DIAG_PEER)
		socket->peer_inode = u32_at(value, 0);
	else if (type == UNIX_DIAG_RQLEN)
		set_queues(socket, u32_at(value, 0), u32_at(value, sizeof(uint32_t)));
	else if (type == UNIX_ATTRIBUTE_UID)
		socket->uid = u32_at(value, 0);
}

static void read_attributes(struct socket_info *socket, struct bytes rest)
{
	struct nlattr head;

	while (rest.size >= sizeof(head)) {
		memcpy(&head, rest.at, sizeof(head));
		if (head.nla_len < sizeof(head) || head.nla_len > rest.size)
			return;
		struct bytes value = { rest.at + sizeof(head), head.nla_len - sizeof(head) };
		size_t step = MIN((size_t)MNL_ALIGN(head.nla_len), rest.size);

		if (socket->protocol == SOCKET_UNIX)
			read_unix_attribute(socket, head.nla_type, value);
		else
			read_inet_attribute(socket, head.nla_type, value);
		rest = (struct bytes){ rest.at + step, rest.size - step };
	}
}

/* Copies the start of a message, and moves past it. */
static bool take_head(struct bytes *rest, void *head, size_t size)
{
	if (rest->size < size)
		return false;
	memcpy(head, rest->at, size);
	*rest = (struct bytes){ rest->at + size, rest->size - size };
	return true;
}

static bool set_identity(struct socket_info *socket, uint8_t state, const uint32_t cookie[2])
{
	socket->state = state;
	socket->key = (uint64_t)cookie[1] << 32 | cookie[0];
	if (!socket->key || socket->key >= MISSING)
		return false;
	return state >= SOCKET_ESTABLISHED && state < SOCKET_STATES;
}

static void set_end(struct socket_end *end, bool is_ipv6, const void *address, uint16_t port)
{
	if (is_ipv6)
		memcpy(end->address, address, sizeof(end->address));
	else
		socket_end_set_ipv4(end, address);
	end->port = ntohs(port);
}

static bool read_inet_head(struct socket_info *socket, struct bytes *rest)
{
	struct inet_diag_msg head;

	if (!take_head(rest, &head, sizeof(head)) ||
	    !set_identity(socket, head.idiag_state, head.id.idiag_cookie))
		return false;
	socket->is_ipv6 = head.idiag_family == AF_INET6;
	set_end(&socket->local, socket->is_ipv6, head.id.idiag_src, head.id.idiag_sport);
	set_end(&socket->remote, socket->is_ipv6, head.id.idiag_dst, head.id.idiag_dport);
	socket->interface = head.id.idiag_if;
	socket->inode = head.idiag_inode;
	/* Without an inode, it says 0 whoever made it. */
	socket->uid = head.idiag_inode ? head.idiag_uid : MISSING;
	set_queues(socket, head.idiag_rqueue, head.idiag_wqueue);
	return socket->is_ipv6 || head.idiag_family == AF_INET;
}

static bool read_unix_head(struct socket_info *socket, struct bytes *rest)
{
	struct unix_diag_msg head;

	if (!take_head(rest, &head, sizeof(head)))
		return false;
	socket->type = head.udiag_type;
	socket->inode = head.udiag_ino;
	return set_identity(socket, head.udiag_state, head.udiag_cookie);
}

bool diag_parse(const struct nlmsghdr *message, struct socket_info *socket)
{
	struct bytes rest = { mnl_nlmsg_get_payload(message), mnl_nlmsg_get_payload_len(message) };
	bool is_sound = socket->protocol == SOCKET_UNIX ? read_unix_head(socket, &rest)
							: read_inet_head(socket, &rest);

	if (is_sound)
		read_attributes(socket, rest);
	return is_sound;
}
