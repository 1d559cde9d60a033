/*
 * Which sockets get a row of `socket` while nobody looks at that table: those that a finding can
 * rest on. Each kind of evidence is one `struct suspicion`, listed in suspicion.c, which says when
 * a namespace's counters call for a search. search.h says what is dumped and kept.
 *
 * A search is repeated for as long as it finds something. That may take a twentieth of a CPU in the
 * first seconds, and then a two-thousandth. Between searches, the rows stay as they are.
 */
#ifndef DRILLTOP_READERS_SOCKET_SUSPICION_H
#define DRILLTOP_READERS_SOCKET_SUSPICION_H

#include "readers/socket/search.h"

struct suspicion {
	/* May be NULL. Whether this sample's gains call for a search. */
	bool (*is_raised)(const struct counters *counters);
	/*
	 * May be NULL. For trouble that can last without any gain: a number that is 0 until there
	 * can be some, and changes whenever more can have begun. A search then follows within 25 s.
	 */
	uint64_t (*trace)(const struct counters *counters);
	struct selection selection;

	/* May be NULL. It takes the place of search_run(), and has a zeroed state in each
	 * namespace. */
	int (*run)(struct search *search);
	size_t state_size;
	void (*release)(void *state, struct socket_pass *pass); /* what the state owns */
};

extern const struct socket_part suspicion_part;

/* overflow.c, close_wait.c and slow_reader.c */
extern const struct suspicion half_open_suspicion, udp_suspicion, close_wait_suspicion,
	slow_reader_suspicion;
/* loss.c, local_ports.c, tcp_memory.c and conntrack.c */
extern const struct suspicion loss_suspicion, local_ports_suspicion, tcp_memory_suspicion,
	conntrack_suspicion;

#endif
