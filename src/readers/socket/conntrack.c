/* Whose flows fill a conntrack table, from a sample of them. */
#include <netinet/in.h>
#include <string.h>

#include "readers/socket/conntrack_dump.h"
#include "readers/socket/suspicion.h"

/* A table that is less full is not looked into. */
enum { LEAST_PCT = 70 };

struct conntrack {
	uint64_t serial;        /* of the namespace */
	struct slow_read *read; /* one that is late */
};

static bool is_filling(const struct counters *counters)
{
	uint64_t entries = counters->now[CONNTRACK_ENTRIES], limit = counters->now[CONNTRACK_LIMIT];

	return entries != MISSING && limit != MISSING &&
	       100.0 * (double)entries >= LEAST_PCT * (double)limit;
}

static void tally_flows(const struct conntrack_dump *dump, struct flow_tally *tally)
{
	for (size_t i = 0; i < dump->flows.count; i++)
		flow_tally_add_widely(tally, &dump->flows.at[i], 1, NULL);
	flow_tally_keep_telling(tally, dump->flows.count);
	for (size_t i = 0; i < tally->all.count; i++)
		tally->all.at[i].whole = dump->flows.count;
}

/* Without privilege, or in a tree, the tally stays empty. */
static void sample_flows(struct conntrack *state, struct net_namespace *namespace,
			 struct flow_tally *tally)
{
	if (state->read && !slow_prepare(state->read))
		return;
	slow_free(state->read);
	state->read = slow_new(namespace->pool, &conntrack_dump_kind, 0, NULL);
	struct conntrack_dump *dump = slow_prepare(state->read);
	int fd = namespace_netlink(namespace, NETLINK_NETFILTER);

	if (fd >= 0 && !netlink_adopt(&dump->netlink, fd)) {
		slow_start(state->read);
		slow_wait(namespace->pool);
		if (slow_take(state->read) != SLOW_DONE)
			return;
		tally_flows(dump, tally);
	}
	slow_free(state->read);
	state->read = NULL;
}

/* The sockets at either end of a flow. Where both are here, it is the client's doing. */
struct ends {
	struct flow client, server;
};

static bool fits(const uint8_t *wanted, const uint8_t *address)
{
	static const uint8_t any[16];

	return !memcmp(wanted, any, sizeof(any)) || !memcmp(wanted, address, sizeof(any));
}

static bool is_of_flow(const struct flow_key *key, const struct socket_end *from,
		       const struct socket_end *to)
{
	return fits(key->peer, from->address) && fits(key->target, to->address) &&
	       key->port == to->port;
}

static void take_socket(void *context, const struct socket_info *socket)
{
	struct ends *ends = context;

	if (is_of_flow(&ends->client.key, &socket->local, &socket->remote))
		flow_add_witness(&ends->client, socket);
	if (is_of_flow(&ends->server.key, &socket->remote, &socket->local))
		flow_add_witness(&ends->server, socket);
}

static void find_witnesses(struct flow *flow, struct net_namespace *namespace)
{
	uint8_t protocol = flow->key.protocol;
	struct socket_query query = { protocol == IPPROTO_TCP ? SOCKET_TCP : SOCKET_UDP,
				      SOCKET_IN(SOCKET_ESTABLISHED) | SOCKET_IN(SOCKET_SYN_SENT),
				      .without_tcp_info = true };
	struct ends ends = { *flow, *flow };

	if (!flow->key.port || (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP))
		return;
	socket_dump(namespace, &query, take_socket, &ends);
	*flow = ends.client.witnesses[0].inode ? ends.client : ends.server;
}

static int run(struct search *search)
{
	struct conntrack *state = search->state;
	struct flow_tally tally = { 0 };

	state->serial = search->namespace->serial;
	search->goes_on = is_filling(search->counters);
	if (search->goes_on)
		sample_flows(state, search->namespace, &tally);
	if (tally.all.count)
		find_witnesses(&tally.all.at[0], search->namespace);
	flows_replace(search, FLOW_CONNTRACK, &tally);
	flow_tally_free(&tally);
	return 0;
}

static void release(void *data, struct socket_pass *pass)
{
	struct conntrack *state = data;

	slow_free(state->read);
	flows_drop(pass, state->serial, FLOW_CONNTRACK);
}

const struct suspicion conntrack_suspicion = {
	.is_raised = is_filling,
	.run = run,
	.state_size = sizeof(struct conntrack),
	.release = release,
};
