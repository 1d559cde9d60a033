/* Connections that have no room for more data, and how long that data waits to be read. */
#include <string.h>

#include "readers/socket/suspicion.h"

/* Less than a buffer of the usual size holds. */
enum { SURELY_FULL = 48 << 10 };

/* Each window that is closed now adds one, as does each that never opened again. */
static uint64_t closed_windows(const struct counters *counters)
{
	uint64_t closed = counters->now[TCP_ZERO_WINDOWS],
		 opened = counters->now[TCP_REOPENED_WINDOWS];

	return closed == MISSING || opened == MISSING ? 0 : closed - opened;
}

static bool window_stayed_closed(const struct counters *counters)
{
	return counter_rose(counters, TCP_ZERO_WINDOWS) &&
	       counters->gain[TCP_ZERO_WINDOWS] > counters->gain[TCP_REOPENED_WINDOWS];
}

static bool has_no_room(const struct socket_info *socket, const struct counters *counters)
{
	const struct socket_tcp *tcp = &socket->tcp;

	if (!socket->inode || !socket->rx_queue || socket->rx_queue == MISSING)
		return false;
	if (socket->rx_buffer == MISSING || tcp->received_size == MISSING)
		return socket->rx_queue >= SURELY_FULL && closed_windows(counters);
	if (tcp->window != MISSING)
		return tcp->window < tcp->received_size;
	/* Before Linux 6.2. It offers half of what is free, unless that is less than a segment. */
	uint64_t room = socket->rx_buffer - MIN(socket->rx_memory, socket->rx_buffer);

	return room < socket->rx_buffer / 2 &&
	       room <= MAX(socket->rx_buffer / 8, 2 * tcp->received_size);
}

/* A sender on this machine gets a row too, so that it can be named. */
static bool is_held_by_neighbour(const struct socket_info *socket)
{
	static const uint8_t loopback[] = { [10] = 0xff, 0xff, 127 };
	const struct socket_tcp *tcp = &socket->tcp;
	const uint8_t *peer = socket->remote.address;

	if (!tcp->unsent || tcp->unsent == MISSING || tcp->peer_window >= tcp->unsent)
		return false;
	return !memcmp(peer, socket->local.address, sizeof(socket->local.address)) ||
	       !memcmp(peer, loopback, sizeof(loopback));
}

static struct unread mark_queue(const struct socket_info *socket, const struct search *search)
{
	uint64_t age = socket->tcp.since_received;

	return (struct unread){ socket->tcp.received, socket->rx_queue,
				search->counters->now[TCP_ZERO_WINDOWS],
				.time = search->now - (age == MISSING ? 0 : (int64_t)age) };
}

/* The files give no count of bytes, and a fast reader's queue can be alike at two moments. */
static bool has_not_moved(const struct unread *mark, const struct unread *now)
{
	return mark->queued == now->queued && mark->closures == now->closures;
}

/* The mark stays on the last byte in the queue, until the program has read that far. */
static struct unread move_mark(const struct unread *mark, struct unread now, int64_t time)
{
	if (now.received == MISSING)
		return has_not_moved(mark, &now) ? *mark : now;
	uint64_t since_mark = now.received - mark->received;

	if (now.queued > since_mark)
		return *mark;
	/* It is taken to have read at an even pace. */
	uint64_t read = mark->queued + since_mark - now.queued;

	now.last_wait =
		read ? (int64_t)((double)(time - mark->time) * (double)mark->queued / (double)read)
		     : 0;
	return now;
}

static uint64_t weigh_wait(struct suspect *suspect, const struct suspect *earlier,
			   const struct search *search)
{
	const struct socket_info *socket = &suspect->socket;

	suspect->unread = mark_queue(socket, search);
	if (earlier)
		suspect->unread = move_mark(&earlier->unread, suspect->unread, search->now);
	if (!has_no_room(socket, search->counters))
		return is_held_by_neighbour(socket);
	suspect->wait =
		(uint64_t)MAX(search->now - suspect->unread.time, suspect->unread.last_wait);
	/* Any reader weighs more than a sender. */
	return 2 + suspect->wait;
}

const struct suspicion slow_reader_suspicion = {
	.is_raised = window_stayed_closed,
	.trace = closed_windows,
	.selection = { { SOCKET_TCP, .states = SOCKET_IN(SOCKET_ESTABLISHED) |
					       SOCKET_IN(SOCKET_FIN_WAIT1) |
					       SOCKET_IN(SOCKET_FIN_WAIT2) },
		       .weigh = weigh_wait },
};
