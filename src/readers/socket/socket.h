/*
 * Sockets, the ports that they listen on, and the counters of their protocols. The reader is a list
 * of parts, which run in turn and hand on what they know through a `struct socket_pass`.
 *
 *	socket.c	the reader, and the list of its parts
 *	namespaces.c	which network namespace each process is in
 *	namespace_set.c	the list of them, with those that only a mount holds
 *	inside.c	opens files and sockets in one
 *	counters.c	when each namespace's counters are read; quiet.c has the probe for that
 *	counter_*.c	their files, their fields in `system` and `netns`, and their pages
 *	links.c		the interfaces of the others, with link_fields.c and link_dump.c
 *	notices.c	hears the kernel's notices of other namespaces, from ours
 *	info.c		what is known of one socket
 *	dump.c		lists the sockets of one namespace, from
 *	diag.c		sock_diag, or else from
 *	net_files.c	/proc/PID/net, or
 *	captured.c	the files that capture.c writes
 *	fields.c	the declarations of `port` and `socket`
 *	tables.c	which rows those two have in a sample
 *	ports.c		the rows of `port`; port_traffic.c adds up their connections, with
 *	tally.c		what each has counted so far, and
 *	endings.c	the last figures of those that have ended
 *	socket_rows.c	the rows of `socket`, and socket_values.c their figures
 *	owners.c	which process has a socket open; owners_search.c looks for it, among
 *	processes.c	the rows of `task`
 *	ownership.c	puts the process and the container in a row
 *	suspicion.c	when evidence is sought while nobody looks, and search.c how; for
 *	overflow.c, close_wait.c, slow_reader.c, tcp_memory.c; and for the table `flow`,
 *	loss.c, local_ports.c, conntrack.c
 *	flows.c		that table; flow_tally.c adds up its rows
 *	traffic.c	traffic by process, from traffic_bpf.c or traffic_tcp.c
 *	talkers.c	who fills a busy link
 *	failing.c	where attempts to connect fail: see failing.h
 *	outline.c	their rows' pages
 */
#ifndef DRILLTOP_READERS_SOCKET_SOCKET_H
#define DRILLTOP_READERS_SOCKET_SOCKET_H

#include "model/freshness.h"

extern const struct reader socket_reader;
extern const struct outline socket_outline[];

/* What the parts share. A part sets its own member when it is opened. */
struct socket_pass {
	const struct sample *sample;
	struct buf text;               /* scratch */
	struct namespaces *namespaces; /* see namespaces.h */
	struct protocols *protocols;   /* see counters.h */
	struct owners *owners;         /* see owners.h */
	struct flows *flows;           /* see flows.h */
	struct socket_tables *tables;  /* see tables.h */
};

/* Any of its functions may be NULL. */
struct socket_part {
	size_t state_size; /* of its state, which starts zeroed */
	void (*declare)(struct schema *schema);
	void (*open)(void *state, struct store *store, struct socket_pass *pass);
	/* Called at every sample, so it returns at once if none of its groups is wanted. */
	void (*sample)(void *state, struct socket_pass *pass);
	/* Called when every part has taken its sample, in the reverse order. */
	void (*finish)(void *state, struct socket_pass *pass);
	void (*release)(void *state); /* what the state owns */
	void (*capture)(struct capture *capture);
};

extern const struct socket_part socket_tables_part;
extern const struct socket_part links_part, traffic_part, failing_part;

#endif
