/*
 * The counters of TCP, UDP and conntrack in each network namespace. The kernel adds up every CPU's
 * part to print them, so a file is read only when something in it can have changed.
 */
#ifndef DRILLTOP_READERS_SOCKET_COUNTERS_H
#define DRILLTOP_READERS_SOCKET_COUNTERS_H

#include "readers/socket/counter_files.h"
#include "readers/socket/quiet.h"
#include "readers/socket/socket.h"

struct net_namespace;

enum { UDP_COUNTERS = UDP_SEND_DROPS - UDP_DROPS + 1 };

/* Of one namespace, which holds them. */
struct counters {
	uint64_t now[PROTOCOL_COUNTERS];  /* or MISSING */
	uint64_t gain[PROTOCOL_COUNTERS]; /* since the sample before, or MISSING; of a gauge, its
					     rise */
	int problems[COUNTER_FILES];      /* errno values */
	int64_t time;                     /* of the last read */
	int64_t interval;                 /* from the read before to that one */
	bool is_short_of_memory;          /* the machine, for TCP */
	bool is_fresh;  /* they are of this sample: the namespace was not passed over */
	bool was_still; /* it was passed over before, and a probe tells that it has only now moved
			 */

	uint64_t udp_of_ipv6[UDP_COUNTERS];
	bool lacks_conntrack_file;
	uint32_t updated_in, tcp_moved_in; /* frames */
	struct quiet quiet;
};

/* What a caller needs beyond the counters that findings rest on. */
struct counter_wishes {
	bool is_watched;  /* read it even if it looks quiet */
	bool is_compared; /* read it unless it is known to be quiet */
	bool timers;      /* TCP_TIMEOUTS to TCP_PRESSURES */
	bool datagrams;   /* UDP_RECEIVED to UDP_SEND_DROPS */
};

/* The part that stores them in `system` and `netns`. It comes before any that asks for them. */
extern const struct socket_part counters_part;

/* Brings them up to date, unless this sample has. It may be called whatever is wanted. */
const struct counters *counters_of(struct socket_pass *pass, struct net_namespace *namespace);
/* The same, for the first call in a sample. */
const struct counters *counters_wished(struct socket_pass *pass, struct net_namespace *namespace,
				       struct counter_wishes wishes);
void counters_capture(struct capture *capture);

/* Whether it is known to have risen in this sample. */
static inline bool counter_rose(const struct counters *counters, enum protocol_counter counter)
{
	return counters->gain[counter] && counters->gain[counter] != MISSING;
}

#endif
