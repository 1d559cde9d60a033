/* The rows of `port`: ports.c has the listeners, and port_traffic.c adds up their connections. */
#ifndef DRILLTOP_READERS_SOCKET_PORTS_H
#define DRILLTOP_READERS_SOCKET_PORTS_H

#include "readers/socket/dump.h"
#include "readers/socket/endings.h"
#include "readers/socket/ownership.h"
#include "readers/socket/tally.h"

enum { PORT_PROTOCOLS = SOCKET_UDP + 1 };

/* The listeners of one protocol in one namespace. */
struct listeners {
	struct tally drops;
	uint32_t tried_in, read_in; /* frames */
	int64_t tried_at;
	uint32_t row_count;
	int problem;         /* of the last try */
	bool has_lost_owner; /* since that */
	bool is_left_out;    /* for its cost, in place of a first try */
	bool has_full;       /* in that */
	bool has_undecided;  /* the same: a socket of UDP that may be a client's, and has no row */
};

/* What is kept for one network namespace. */
struct site {
	uint64_t serial, netns;
	uint32_t listed_in; /* a frame */
	struct listeners listeners[PORT_PROTOCOLS];
	uint32_t all_listed_in[SOCKET_PROTOCOLS]; /* the last with a row for each socket */
	struct map tcp_numbers;                   /* those that are listened on */

	struct tally connections;
	uint32_t counted_in; /* the last frame in which all of those were seen */
	uint32_t newcomers;  /* in this sample */
};

/* Of the sockets that share a port, the one that was made first speaks for it. */
struct first_socket {
	uint64_t inode, cgroup, uid;
	uint32_t absent_in; /* for owners_add() */
};

/* By slot. */
struct port {
	uint64_t identity;
	struct site *site;
	enum socket_protocol protocol;
	uint32_t seen_in;  /* a frame */
	uint32_t asked_in; /* the last in which another part asked for it */
	int64_t seen_at;
	uint64_t drops;
	uint64_t figures[PORT_QUEUE_FIELDS]; /* added up during a dump */
	struct first_socket first;           /* in that dump */
	struct ownership ownership;          /* of that one */

	uint64_t connections;
	uint64_t bytes[TALLY_COUNTERS]; /* received and sent */
	bool lacks_bytes;               /* in this sample, its source gave none */
	bool has_gap;                   /* the same: a connection has ended with bytes uncounted */
};

struct ports {
	struct socket_pass *pass;
	struct group_ref groups[SOCKET_GROUPS];
	ARRAY(struct port) rows;
	struct map slot_of; /* by identity */
	ARRAY(struct site *) sites;
	struct map position_of; /* by serial */
	uint32_t read_in;       /* the last frame in which any listeners were read */
	struct endings endings;
	bool has_owners, has_traffic; /* they are being followed */
};

static inline bool port_is_of(const struct port *port, const struct site *site,
			      enum socket_protocol protocol)
{
	return port->site == site && port->protocol == protocol;
}

/* Makes it if it is new. */
struct site *ports_site(struct ports *ports, const struct net_namespace *namespace);
/* The cheap probe: a port whose process has ended has most likely gone too. */
void ports_note_deaths(struct ports *ports);
/* Whether the freshness rule has these listeners read. */
bool ports_are_due(const struct ports *ports, const struct site *site,
		   struct net_namespace *namespace, enum socket_protocol protocol);
/* Drops their rows, in place of a read that is due. */
void ports_leave_out(struct ports *ports, struct site *site, enum socket_protocol protocol);
/* Reads them, unless this sample has. Returns 0 or an errno value. */
int ports_read(struct ports *ports, struct net_namespace *namespace, enum socket_protocol protocol);
/* Has the owners of those sought with all effort. */
void ports_insist(struct ports *ports, const struct site *site, enum socket_protocol protocol);
/* The slot of the port that a socket came in by, or is; or NONE. */
uint32_t ports_find(const struct ports *ports, const struct site *site,
		    const struct socket_info *socket);
/* Drops the namespaces that ports_site() has not been called for in this sample. */
void ports_drop_unlisted(struct ports *ports);
/* Before owners_search(), and after it. */
void ports_ask_owners(struct ports *ports, bool is_wanted);
void ports_put_owners(struct ports *ports);
void ports_free(struct ports *ports);

/* Those of a connection that has, or has had, a descriptor or a place in the accept queue. */
#define PORT_TRAFFIC_STATES \
	(SOCKET_IN(SOCKET_ESTABLISHED) | SOCKET_IN(SOCKET_CLOSE_WAIT) | \
	 SOCKET_IN(SOCKET_FIN_WAIT1) | SOCKET_IN(SOCKET_FIN_WAIT2) | SOCKET_IN(SOCKET_CLOSING) | \
	 SOCKET_IN(SOCKET_LAST_ACK))

/* port_traffic.c. In a sample: begin; for each namespace, count its connections and then put. */
bool port_traffic_is_watched(const struct ports *ports);
void port_traffic_begin(struct ports *ports);
void port_traffic_count(struct ports *ports, struct site *site, const struct socket_info *socket);
/* `problem` is that of the dump. */
void port_traffic_put(struct ports *ports, struct site *site, struct net_namespace *namespace,
		      int problem);
void port_traffic_stop(struct ports *ports);

#endif
