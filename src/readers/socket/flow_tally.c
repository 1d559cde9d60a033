#include <string.h>

#include "readers/socket/flows.h"

/* The first bounds the memory. Flows that come after so many others are not counted. */
enum { MOST_FLOWS = 8192, FLOWS_KEPT = 3 };

static const uint8_t no_address[16];

struct flow *flow_tally_find(struct flow_tally *tally, const struct flow_key *key)
{
	uint64_t hash = map_bytes_key(key, sizeof(*key));
	uint32_t position = map_get(&tally->position_of, hash);

	if (position != NONE)
		return &tally->all.at[position];
	if (tally->all.count == MOST_FLOWS)
		return NULL;
	map_put(&tally->position_of, hash, (uint32_t)tally->all.count);
	ARRAY_PUSH(tally->all, (struct flow){ .key = *key });
	return &tally->all.at[tally->all.count - 1];
}

static uint64_t lot_of(uint64_t inode)
{
	return inode * UINT64_C(0x9e3779b97f4a7c15);
}

void flow_add_witness(struct flow *flow, const struct socket_info *socket)
{
	struct witness *least = flow->witnesses;

	for (int i = 1; i < FLOW_WITNESSES; i++)
		if (lot_of(flow->witnesses[i].inode) < lot_of(least->inode))
			least = &flow->witnesses[i];
	if (lot_of(socket->inode) > lot_of(least->inode))
		*least = (struct witness){ socket->inode, socket->cgroup };
}

void flow_tally_add_widely(struct flow_tally *tally, const struct flow_key *key, uint64_t weight,
			   const struct socket_info *socket)
{
	struct flow_key keys[] = { { .protocol = key->protocol }, *key, *key };

	memcpy(keys[0].peer, key->peer, sizeof(key->peer));
	memset(keys[1].peer, 0, sizeof(key->peer));
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		struct flow *flow = flow_tally_find(tally, &keys[i]);

		if (flow)
			flow->weight += weight;
		if (flow && socket)
			flow_add_witness(flow, socket);
	}
}

static int compare_flows(const void *first, const void *second)
{
	const struct flow *a = first, *b = second;

	return a->weight == b->weight ? memcmp(&a->key, &b->key, sizeof(a->key))
				      : COMPARE(b->weight, a->weight);
}

static void sort(struct flow_tally *tally)
{
	if (tally->all.count)
		qsort(tally->all.at, tally->all.count, sizeof(*tally->all.at), compare_flows);
	map_clear(&tally->position_of);
}

void flow_tally_keep_heaviest(struct flow_tally *tally, uint64_t least)
{
	size_t kept = 0;

	sort(tally);
	while (kept < MIN(tally->all.count, FLOWS_KEPT) && tally->all.at[kept].weight >= least)
		kept++;
	tally->all.count = kept;
}

static bool is_narrow(const struct flow *flow)
{
	bool has_target = flow->key.port || memcmp(flow->key.target, no_address, 16) != 0;

	return has_target && memcmp(flow->key.peer, no_address, 16) != 0;
}

void flow_tally_keep_telling(struct flow_tally *tally, uint64_t total)
{
	struct flow widest = { 0 };
	uint64_t narrow_weight = 0;
	size_t kept = 0;

	sort(tally);
	for (size_t i = 0; i < tally->all.count && tally->all.at[i].weight; i++) {
		const struct flow *flow = &tally->all.at[i];

		if (!is_narrow(flow) && !widest.weight)
			widest = *flow;
		if (is_narrow(flow) && kept < FLOWS_KEPT && flow->weight >= total / 10) {
			narrow_weight += flow->weight;
			tally->all.at[kept++] = *flow;
		}
	}
	if (2 * narrow_weight < total && widest.weight > narrow_weight) {
		tally->all.at[0] = widest;
		kept = 1;
	}
	tally->all.count = kept;
}

void flow_tally_free(struct flow_tally *tally)
{
	free(tally->all.at);
	map_free(&tally->position_of);
}

static void add_listener(void *set, const struct socket_info *socket)
{
	port_set_add(set, socket->local.port);
}

int port_set_add_listeners(struct port_set *set, struct net_namespace *namespace)
{
	static const struct socket_query query = { SOCKET_TCP, SOCKET_IN(SOCKET_LISTEN),
						   .without_tcp_info = true };

	return socket_dump(namespace, &query, add_listener, set);
}
