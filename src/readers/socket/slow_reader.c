/* Connections that have no room for more data, and how long that data waits to be read. */
#include <string.h>

#include "readers/socket/suspicion.h"

/* The kernel counts it in 32 bits. */
#define OLDEST ((uint64_t)UINT32_MAX * NS_PER_MS)

enum {
	SURELY_FULL = 48 << 10, /* less than a buffer of the usual size holds */
	SOME_BACKLOG = 4 << 10, /* of a sender */
	MOST_SENDERS = 8 * MOST_SUSPECTS,
};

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

static bool have_one_maker(const struct socket_info *one, const struct socket_info *other)
{
	return one->uid == other->uid && one->cgroup == other->cgroup;
}

static bool is_same_end(const struct socket_end *one, const struct socket_end *other)
{
	return one->port == other->port &&
	       !memcmp(one->address, other->address, sizeof(one->address));
}

static void note_sender(struct suspects *senders, const struct suspect *sender)
{
	const struct socket_info *socket = &sender->socket;
	size_t alike = 0;

	if (socket->tx_queue < SOME_BACKLOG || socket->tx_queue == MISSING)
		return;
	for (size_t i = 0; i < senders->count; i++)
		alike += have_one_maker(&senders->at[i].socket, socket);
	if (alike < MOST_SUSPECTS && senders->count < MOST_SENDERS)
		ARRAY_PUSH(*senders, *sender);
}

static struct unread mark_queue(const struct socket_info *socket, const struct search *search)
{
	uint64_t age = socket->tcp.since_received;

	return (struct unread){ socket->tcp.received, socket->rx_queue,
				search->counters->now[TCP_ZERO_WINDOWS],
				.time = search->now -
					(age == MISSING ? 0 : (int64_t)MIN(age, OLDEST)) };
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
	double queued = (double)mark->queued, read_beyond = (double)(since_mark - now.queued);

	now.last_wait =
		(int64_t)((double)(time - mark->time) * queued / (queued + read_beyond + 1));
	return now;
}

static uint64_t weigh_wait(struct suspect *suspect, const struct suspect *earlier,
			   const struct search *search)
{
	const struct socket_info *socket = &suspect->socket;

	suspect->unread = mark_queue(socket, search);
	if (earlier)
		suspect->unread = move_mark(&earlier->unread, suspect->unread, search->now);
	if (!has_no_room(socket, search->counters)) {
		note_sender(search->state, suspect);
		return 0;
	}
	suspect->wait =
		(uint64_t)MAX(search->now - suspect->unread.time, suspect->unread.last_wait);
	return 1 + suspect->wait;
}

/* It sends to a slow reader, or may be why one reads slowly: a proxy can only pass data on. */
static bool has_part(const struct socket_info *sender, const struct suspects *readers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct socket_info *reader = &readers->at[i].socket;

		if (readers->at[i].wait == MISSING)
			continue;
		if (have_one_maker(sender, reader) || is_same_end(&sender->local, &reader->remote))
			return true;
	}
	return false;
}

static int run(struct search *search)
{
	struct suspects senders = { 0 };

	search->state = &senders;
	int problem = search_run(search);
	size_t readers = search->found.count;

	search->state = NULL;
	for (size_t i = 0; i < senders.count && search->found.count < readers + MOST_SUSPECTS; i++)
		if (has_part(&senders.at[i].socket, &search->found, readers))
			ARRAY_PUSH(search->found, senders.at[i]);
	free(senders.at);
	return problem;
}

const struct suspicion slow_reader_suspicion = {
	.is_raised = window_stayed_closed,
	.trace = closed_windows,
	.selection = { { SOCKET_TCP, .states = SOCKET_IN(SOCKET_ESTABLISHED) |
					       SOCKET_IN(SOCKET_FIN_WAIT1) |
					       SOCKET_IN(SOCKET_FIN_WAIT2) },
		       .weigh = weigh_wait },
	.run = run,
};
