/* The connections that hold most, while the memory of TCP runs short. */
#include "readers/socket/suspicion.h"

static bool is_short(const struct counters *counters)
{
	return counters->is_short_of_memory;
}

static uint64_t weigh_memory(struct suspect *suspect, const struct suspect *earlier,
			     const struct search *search)
{
	const struct socket_info *socket = &suspect->socket;

	(void)earlier;
	if (!is_short(search->counters))
		return 0;
	/* The files tell only what is queued. */
	if (socket->rx_memory == MISSING || socket->tx_memory == MISSING)
		return socket->rx_queue == MISSING ? 0 : socket->rx_queue + socket->tx_queue;
	return socket->rx_memory + socket->tx_memory;
}

const struct suspicion tcp_memory_suspicion = {
	.is_raised = is_short,
	.selection = { { SOCKET_TCP,
			 .states = SOCKET_ANY_STATE &
				   ~(SOCKET_IN(SOCKET_LISTEN) | SOCKET_IN(SOCKET_TIME_WAIT) |
				     SOCKET_IN(SOCKET_SYN_RECV) | SOCKET_IN(SOCKET_CLOSE)) },
		       .weigh = weigh_memory },
};
