/*
 * Whom the retransmits go to. Two dumps give each connection's gain, and those are added up by peer
 * and port. A connection that opens and closes between two dumps is missed.
 */
#include <netinet/in.h>
#include <string.h>

#include "readers/socket/flows.h"
#include "readers/socket/suspicion.h"

/* Loss comes in bursts, and the earlier dump is kept for the next. */
#define LINGER (10 * NS_PER_SEC)

/* Retransmits in a second. */
enum { LEAST_RATE = 2 };

#define SENDING_STATES \
	(SOCKET_IN(SOCKET_ESTABLISHED) | SOCKET_IN(SOCKET_CLOSE_WAIT) | \
	 SOCKET_IN(SOCKET_FIN_WAIT1) | SOCKET_IN(SOCKET_LAST_ACK) | SOCKET_IN(SOCKET_CLOSING))

/* The kernel's counters have 32 bits. */
struct totals {
	uint32_t retransmits, segments;
};

/* Of the connections that are outgoing or have retransmitted. */
struct ledger {
	ARRAY(struct totals) all;
	struct map position_of; /* by the socket's key */
	int64_t time;           /* 0 if there was no dump */
};

struct loss {
	uint64_t serial; /* of the namespace */
	struct ledger earlier;
	int64_t raised_at;
};

struct survey {
	struct search *search;
	const struct ledger *earlier;
	struct ledger now;
	struct port_set listeners;
	struct flow_tally tally;
	uint64_t total;
	bool has_counts; /* the dump tells each connection's retransmits */
};

static void forget(struct ledger *ledger)
{
	free(ledger->all.at);
	map_free(&ledger->position_of);
	*ledger = (struct ledger){ 0 };
}

/* The few that retransmit most get rows of `socket`. */
static void keep_if_heavy(struct suspects *found, const struct socket_info *socket, uint64_t weight)
{
	struct suspect suspect = { *socket, weight, .alike = MISSING, .wait = MISSING };
	struct suspect *lightest = found->at;

	if (found->count < FLOW_WITNESSES) {
		ARRAY_PUSH(*found, suspect);
		return;
	}
	for (size_t i = 1; i < found->count; i++)
		if (found->at[i].weight < lightest->weight)
			lightest = &found->at[i];
	if (weight > lightest->weight)
		*lightest = suspect;
}

/* One that the earlier dump lacks is new, or had not retransmitted. */
static struct totals gain_of(struct survey *survey, const struct socket_info *socket)
{
	struct totals now = { (uint32_t)socket->tcp.retransmits, (uint32_t)socket->tcp.segments };
	uint32_t position = map_get(&survey->earlier->position_of, socket->key);
	struct totals before =
		position == NONE ? (struct totals){ 0 } : survey->earlier->all.at[position];

	map_put(&survey->now.position_of, socket->key, (uint32_t)survey->now.all.count);
	ARRAY_PUSH(survey->now.all, now);
	if (!survey->earlier->time || now.retransmits < before.retransmits)
		return (struct totals){ 0 };
	return (struct totals){ now.retransmits - before.retransmits,
				now.segments - before.segments };
}

static void take_socket(void *context, const struct socket_info *socket)
{
	struct survey *survey = context;
	bool is_incoming = port_set_has(&survey->listeners, socket->local.port);
	struct flow_key key = { .port = is_incoming ? socket->local.port : socket->remote.port,
				.protocol = IPPROTO_TCP,
				.is_incoming = is_incoming };
	struct totals gain = { 0 };

	memcpy(key.peer, socket->remote.address, sizeof(key.peer));
	/* The files tell only that it is waiting for an answer again just now. */
	if (socket->tcp.retransmits == MISSING) {
		gain.retransmits = socket->tcp.timeouts && socket->tcp.timeouts != MISSING;
	} else if ((!is_incoming || socket->tcp.retransmits) &&
		   map_get(&survey->now.position_of, socket->key) == NONE) {
		survey->has_counts = true;
		gain = gain_of(survey, socket);
	}
	if (gain.retransmits) {
		survey->total += gain.retransmits;
		flow_tally_add_widely(&survey->tally, &key, gain.retransmits, socket);
		keep_if_heavy(&survey->search->found, socket, gain.retransmits);
	}
	bool counts_segments = !is_incoming && gain.segments && socket->tcp.segments != MISSING;
	struct flow *flow = counts_segments ? flow_tally_find(&survey->tally, &key) : NULL;

	if (flow)
		flow->segments += gain.segments;
}

static void put_flows(struct survey *survey)
{
	flow_tally_keep_telling(&survey->tally, survey->total);
	for (size_t i = 0; i < survey->tally.all.count; i++) {
		struct flow *flow = &survey->tally.all.at[i];

		flow->whole = survey->total;
		flow->span = survey->has_counts ? survey->now.time - survey->earlier->time : 0;
	}
	flows_replace(survey->search, FLOW_LOSS, &survey->tally);
}

static void release(void *state, struct socket_pass *pass)
{
	struct loss *loss = state;

	forget(&loss->earlier);
	flows_drop(pass, loss->serial, FLOW_LOSS);
}

/* A dump that catches no retransmit leaves the rows as they were. */
static int run(struct search *search)
{
	static const struct socket_query query = { SOCKET_TCP, .states = SENDING_STATES };
	struct loss *loss = search->state;

	loss->serial = search->namespace->serial;
	if (search->is_raised)
		loss->raised_at = search->now;
	search->goes_on = search->now - loss->raised_at < LINGER;
	if (!search->goes_on) {
		release(loss, search->pass);
		return 0;
	}
	struct survey survey = { search, &loss->earlier, .now.time = search->now };
	int problem = port_set_add_listeners(&survey.listeners, search->namespace);

	if (!problem)
		problem = socket_dump(search->namespace, &query, take_socket, &survey);
	if (survey.total)
		put_flows(&survey);
	flow_tally_free(&survey.tally);
	forget(&loss->earlier);
	loss->earlier = survey.now;
	/* A connection that it passed over would seem to be new. */
	if (problem)
		forget(&loss->earlier);
	return problem;
}

/* A handshake that is sent again is most often one that nobody answers. */
static bool has_retransmits(const struct counters *counters)
{
	uint64_t handshakes = counter_rose(counters, TCP_SYN_RETRANSMITS)
				      ? counters->gain[TCP_SYN_RETRANSMITS]
				      : 0;

	if (!counter_rose(counters, TCP_RETRANSMITS) ||
	    counters->gain[TCP_RETRANSMITS] <= handshakes)
		return false;
	return (double)(counters->gain[TCP_RETRANSMITS] - handshakes) * NS_PER_SEC >=
	       LEAST_RATE * (double)counters->interval;
}

const struct suspicion loss_suspicion = {
	.is_raised = has_retransmits,
	.run = run,
	.state_size = sizeof(struct loss),
	.release = release,
};
