/* The figures of one row of `socket`, from what a dump says. */
#include <sys/socket.h>

#include "readers/socket/socket_rows.h"

/* The kernel gives an age in ticks, so the moment that follows from it wobbles. */
#define MOMENT_WOBBLE (50 * NS_PER_MS)

static uint64_t missing_if_zero(uint64_t number)
{
	return number ? number : MISSING;
}

static const char *family_of(const struct socket_info *socket)
{
	if (socket->protocol != SOCKET_UNIX)
		return socket_end_is_ipv4(&socket->local) ? "ipv4" : "ipv6";
	if (socket->type == SOCK_STREAM)
		return "stream";
	if (socket->type == SOCK_DGRAM)
		return "dgram";
	return socket->type == SOCK_SEQPACKET ? "seqpacket" : NULL;
}

/* NULL for an end that has no port, as the far one of a listener. */
static const char *text_of(struct buf *scratch, const struct socket_end *end,
			   void (*put)(struct buf *, const struct socket_end *))
{
	if (!end->port)
		return NULL;
	buf_truncate(scratch, 0);
	put(scratch, end);
	return scratch->data;
}

void socket_put_identity(const struct group_ref *group, uint32_t slot,
			 const struct socket_info *socket, const char *port, struct buf *scratch)
{
	uint64_t values[SOCKET_ID_FIELDS] = {
		[SOCKET_KEY] = socket->key,
		[SOCKET_LOCAL_PORT] = missing_if_zero(socket->local.port),
		[SOCKET_REMOTE_PORT] = missing_if_zero(socket->remote.port),
		[SOCKET_NETNS] = missing_if_zero(socket->netns),
		[SOCKET_UID] = socket->uid,
		[SOCKET_INODE] = missing_if_zero(socket->inode),
		[SOCKET_REMOTE_INODE] = missing_if_zero(socket->peer_inode),
	};

	group_put(group, slot, 0, values);
	group_put_text(group, slot, SOCKET_PROTO, socket_protocol_name(socket->protocol));
	group_put_text(group, slot, SOCKET_FAMILY, family_of(socket));
	group_put_text(group, slot, SOCKET_STATE,
		       socket_state_name(socket->protocol, socket->state));
	group_put_text(group, slot, SOCKET_LOCAL,
		       *socket->name ? socket->name
				     : text_of(scratch, &socket->local, socket_end_put));
	group_put_text(group, slot, SOCKET_REMOTE,
		       text_of(scratch, &socket->remote, socket_end_put));
	group_put_text(group, slot, SOCKET_PEER,
		       text_of(scratch, &socket->remote, socket_end_put_address));
	group_put_text(group, slot, SOCKET_LISTENER, port);
}

void socket_put_queues(const struct group_ref *group, uint32_t slot,
		       const struct socket_info *socket, int64_t time)
{
	uint64_t values[SOCKET_QUEUE_FIELDS] = {
		[SOCKET_RX_QUEUE] = socket->rx_queue,   [SOCKET_TX_QUEUE] = socket->tx_queue,
		[SOCKET_RX_MEMORY] = socket->rx_memory, [SOCKET_TX_MEMORY] = socket->tx_memory,
		[SOCKET_RX_BUFFER] = socket->rx_buffer, [SOCKET_TX_BUFFER] = socket->tx_buffer,
		[SOCKET_QUEUE] = socket->waiting,       [SOCKET_BACKLOG] = socket->backlog,
		[SOCKET_DROPS] = socket->drops,
	};

	group_put(group, slot, time, values);
}

static uint64_t microseconds(uint64_t time)
{
	return time == MISSING ? MISSING : time / NS_PER_US;
}

/* In milliseconds after boot. */
static uint64_t last_active(const struct socket_tcp *tcp, uint64_t stored, int64_t now)
{
	uint64_t idle = MIN(tcp->since_sent, tcp->since_received);

	if (idle == MISSING || now < 0 || idle > (uint64_t)now)
		return MISSING;
	int64_t moment = now - (int64_t)idle;

	if (stored != MISSING && llabs(moment - (int64_t)stored * NS_PER_MS) < MOMENT_WOBBLE)
		return stored;
	return (uint64_t)(moment / NS_PER_MS);
}

/* Less than a segment is held back to be filled, however much the path would take. */
static bool has_segment_waiting(const struct socket_tcp *tcp)
{
	return tcp->sent_size == MISSING ? tcp->unsent : tcp->unsent >= tcp->sent_size;
}

/* Whichever took the largest part of the interval. NULL if it sent nothing, or that is unknown. */
static const char *bottleneck_of(const struct group_ref *group, uint32_t slot,
				 const struct socket_info *socket)
{
	uint64_t sent = group_gain(group, slot, SOCKET_TX);

	if (sent == MISSING || (!sent && !socket->tx_queue) || socket->state == SOCKET_SYN_SENT)
		return NULL;
	uint64_t busy = group_gain(group, slot, SOCKET_BUSY_TIME);
	uint64_t receiver = group_gain(group, slot, SOCKET_RECEIVER_TIME);
	uint64_t buffer = group_gain(group, slot, SOCKET_BUFFER_TIME);

	if (busy == MISSING || receiver == MISSING || buffer == MISSING)
		return NULL;
	uint64_t interval = (uint64_t)group->table->groups[group->index].elapsed[slot] / NS_PER_US;
	uint64_t held = MIN(busy, receiver + buffer);
	/* Data can be under way all the time although the path would take more. */
	bool is_pressed = has_segment_waiting(&socket->tcp) || socket->tcp.timeouts ||
			  group_gain(group, slot, SOCKET_RETRANSMITS);
	uint64_t path = is_pressed ? busy - held : 0;
	uint64_t sender = interval - MIN(interval, held + path);
	uint64_t most = MAX(MAX(receiver, buffer), MAX(path, sender));

	if (most == receiver)
		return "receiver";
	if (most == buffer)
		return "buffer";
	return most == path ? "path" : "sender";
}

void socket_put_traffic(const struct group_ref *group, uint32_t slot,
			const struct socket_info *socket, int64_t time)
{
	const struct socket_tcp *tcp = &socket->tcp;
	uint64_t values[SOCKET_TRAFFIC_FIELDS] = {
		[SOCKET_RX] = tcp->received,
		[SOCKET_TX] = tcp->acked,
		[SOCKET_SEGMENTS] = tcp->segments,
		[SOCKET_RETRANSMITS] = tcp->retransmits,
		[SOCKET_TIMEOUTS] = tcp->timeouts,
		[SOCKET_RTT] = microseconds(tcp->rtt),
		[SOCKET_LEAST_RTT] = microseconds(tcp->least_rtt),
		[SOCKET_CONGESTION_WINDOW] = tcp->congestion_window,
		[SOCKET_PEER_WINDOW] = tcp->peer_window,
		[SOCKET_UNSENT] = tcp->unsent,
		[SOCKET_BUSY_TIME] = microseconds(tcp->busy_time),
		[SOCKET_RECEIVER_TIME] = microseconds(tcp->receiver_time),
		[SOCKET_BUFFER_TIME] = microseconds(tcp->buffer_time),
		[SOCKET_ACTIVE] = last_active(tcp, group_number(group, slot, SOCKET_ACTIVE), time),
	};

	group_put(group, slot, time, values);
	group_put_text(group, slot, SOCKET_BOTTLENECK, bottleneck_of(group, slot, socket));
}
