/*
 * The table `flow`: the few groups of connections that explain a namespace's retransmits, or use up
 * its ports or its conntrack table. It is empty on a healthy machine. loss.c, local_ports.c and
 * conntrack.c find them, each as a suspicion, and their rows stay until that searches again.
 */
#ifndef DRILLTOP_READERS_SOCKET_FLOWS_H
#define DRILLTOP_READERS_SOCKET_FLOWS_H

#include "readers/socket/search.h"

enum flow_reason { FLOW_LOSS, FLOW_PORTS, FLOW_CONNTRACK };

/* So many of a flow's sockets are asked for their owners, and the commonest is named. */
enum { FLOW_WITNESSES = 5 };

/* What its connections have in common. It has no padding, so that its bytes can be hashed. */
struct flow_key {
	uint8_t peer[16];   /* as in `struct socket_end`; all zero where they differ */
	uint8_t target[16]; /* the same */
	uint16_t port;      /* 0 where they differ */
	uint8_t protocol;   /* such as IPPROTO_TCP */
	bool is_incoming;
};

struct witness {
	uint64_t inode, cgroup;
};

/* A number that does not apply is MISSING. See flows.c for the fields. */
struct flow {
	struct flow_key key;
	uint64_t weight; /* retransmits, ports or tracked flows */
	uint64_t segments, time_waits;
	uint64_t whole; /* of which the weight is a part */
	int64_t span; /* of the retransmits and segments; 0 if the weight is not a count of them */
	struct witness witnesses[FLOW_WITNESSES];
};

/* Flows by their keys. A zeroed one is empty; its owner frees it. */
struct flow_tally {
	ARRAY(struct flow) all;
	struct map position_of;
};

extern const struct socket_part flows_part;

bool flows_are_wanted(const struct socket_pass *pass);
/* Replaces the rows that a namespace has for that reason with those of the tally. */
void flows_replace(const struct search *search, enum flow_reason reason,
		   const struct flow_tally *tally);
/* For a suspicion's `release`. `serial` is the namespace's. */
void flows_drop(struct socket_pass *pass, uint64_t serial, enum flow_reason reason);

/* Stores the size of the namespace's range of local ports: MISSING if it may not be read. */
void flows_put_range(const struct search *search, uint64_t size);

/* local_ports.c: the settings that it reads. */
void local_ports_capture(struct capture *capture);

/* flow_tally.c */

/* The flow of that key, whose numbers are 0 at first. NULL once there are too many. */
struct flow *flow_tally_find(struct flow_tally *tally, const struct flow_key *key);
/* Offers a socket as a witness. The same few are picked each time, but at random. */
void flow_add_witness(struct flow *flow, const struct socket_info *socket);
/* Adds to a flow, and to the wider two of its peer alone and of its port alone. */
void flow_tally_add_widely(struct flow_tally *tally, const struct flow_key *key, uint64_t weight,
			   const struct socket_info *socket);
/* Keeps the few heaviest with a weight of at least `least`. Nothing can be added afterwards. */
void flow_tally_keep_heaviest(struct flow_tally *tally, uint64_t least);
/* The same after flow_tally_add_widely(): a wider flow is kept where the narrow ones say little. */
void flow_tally_keep_telling(struct flow_tally *tally, uint64_t total);
void flow_tally_free(struct flow_tally *tally);

/* A set of port numbers. A zeroed one is empty. */
struct port_set {
	uint8_t bits[(UINT16_MAX + 1) / 8];
};

static inline void port_set_add(struct port_set *set, uint16_t port)
{
	set->bits[port / 8] |= (uint8_t)(1 << port % 8);
}

static inline bool port_set_has(const struct port_set *set, uint16_t port)
{
	return set->bits[port / 8] >> port % 8 & 1;
}

/* Adds the TCP ports that are listened on, by which a connection is told to be incoming. */
int port_set_add_listeners(struct port_set *set, struct net_namespace *namespace);

#endif
