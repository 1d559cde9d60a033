/*
 * The evidence for connect-failing. Nothing is looked at until a namespace's counters move.
 *
 *	failing.c		when to look, and where
 *	failing_closed.c	attempts that are over, from the kernel's notices of closed sockets
 *	failing_bpf.c		the same from BPF, which tells more
 *	failing_waits.c		attempts that still wait, from dumps
 *	targets.c		adds them up by address
 */
#ifndef DRILLTOP_READERS_SOCKET_FAILING_H
#define DRILLTOP_READERS_SOCKET_FAILING_H

#include "readers/socket/namespaces.h"
#include "readers/socket/targets.h"

enum { DNS_PORT = 53 };

/* One namespace, in one sample. The counts are its counters' gains. */
struct scene {
	struct socket_pass *pass;
	struct net_namespace *namespace;
	struct targets *targets;
	uint64_t failures; /* of TCP's attempts to connect */
	uint64_t datagrams_sent, datagrams_received;
	int64_t since; /* the earliest that an attempt which is seen now counts from */
};

/* For when only the counter tells of the failures, so that nothing is known but their number. */
void scene_add_unknown(const struct scene *scene);

/* Its socket is in the main namespace, so that it keeps no other alive. A zeroed one is closed. */
struct closed_feed {
	int fd;         /* plus one */
	int32_t origin; /* of the notices that are its own: see notices.h */
	bool has_tcp, has_dns;
};

/* With neither of the two, it is closed. Returns 0 or an errno value. */
int closed_feed_choose(struct closed_feed *feed, const struct scene *scene, bool tcp, bool dns);
/* Adds what has failed since the last call to the targets. */
void closed_feed_take(const struct closed_feed *feed, const struct scene *scene);

/* It covers every namespace. NULL if BPF cannot be had. */
struct connect_probe *connect_probe_open(const struct sample *sample);
void connect_probe_close(struct connect_probe *probe);
/* Fetches what has failed since the last call, and then gives one namespace's to the targets. */
void connect_probe_fetch(struct connect_probe *probe);
void connect_probe_take(const struct connect_probe *probe, const struct scene *scene);

/* The sockets of one protocol that have had no answer. A zeroed one is empty. */
struct waits {
	ARRAY(struct wait) list;
	struct map by_key;
	uint32_t dumped_in; /* a frame, or 0 */
};

/* Dumps the namespace, and adds those that have waited long to the targets. */
void waits_take(struct waits *waits, const struct scene *scene, enum socket_protocol protocol);
/* Whether any of them may yet count, or counts now. */
bool waits_are_pending(const struct waits *waits, int64_t now);
void waits_free(struct waits *waits, struct owners *owners);

#endif
