/* Evidence of overflows that `port` lacks: half-open connections, and UDP sockets with a peer. */
#include "readers/socket/suspicion.h"

static bool syn_queue_was_full(const struct counters *counters)
{
	/* Without cookies, the last quarter of tcp_max_syn_backlog is refused under no other name.
	 */
	return counter_rose(counters, TCP_SYN_COOKIES) ||
	       (counter_rose(counters, TCP_LISTEN_DROPS) &&
		counters->gain[TCP_LISTEN_DROPS] > counters->gain[TCP_OVERFLOWS]);
}

static uint64_t port_of(const struct socket_info *socket, const struct search *search)
{
	return search->is_raised ? socket->local.port : 0;
}

const struct suspicion half_open_suspicion = {
	.is_raised = syn_queue_was_full,
	.selection = { { SOCKET_TCP, SOCKET_IN(SOCKET_SYN_RECV), .without_tcp_info = true },
		       .group_of = port_of },
};

static bool udp_buffer_was_full(const struct counters *counters)
{
	return counter_rose(counters, UDP_OVERFLOWS);
}

static uint64_t weigh_drops(struct suspect *suspect, const struct suspect *earlier,
			    const struct search *search)
{
	uint64_t drops = suspect->socket.drops;

	if (drops == MISSING || !search->is_raised)
		return 0;
	return earlier ? (uint32_t)(drops - earlier->socket.drops) : drops;
}

const struct suspicion udp_suspicion = {
	.is_raised = udp_buffer_was_full,
	.selection = { { SOCKET_UDP, .states = SOCKET_IN(SOCKET_ESTABLISHED) },
		       .weigh = weigh_drops },
};
