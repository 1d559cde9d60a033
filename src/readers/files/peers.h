/*
 * Who holds the other end of a pipe, FIFO or socket, and what a socket's addresses are. It needs no
 * table, so any reader can keep one of these. In each sample:
 *
 *	if (!channel_of(sample, pid, fd, &channel))	for each descriptor
 *		peers_ask(peers, &channel, PEERS_HOLDERS);
 *	peers_search(peers, sample);			once for all of them, even if there are none
 *	answer = peers_answer(peers, &channel);		for each descriptor
 *
 * What a search has found is kept. For a report, each sample that has a question searches anew.
 * Otherwise a search is made for a new question, for one whose holder has let go, and then
 * ever more seldom, down to once in FRESH_LIMIT. It has a budget, and so can take several
 * samples. Processes that have not run since the last search are not read again. With no
 * questions it costs nothing.
 *
 *	ends.c	which processes hold each pipe, FIFO and socket
 *	addresses.c	the sockets' addresses, and which two are the ends of one connection
 */
#ifndef DRILLTOP_READERS_FILES_PEERS_H
#define DRILLTOP_READERS_FILES_PEERS_H

#include "model/reader.h"
#include "readers/files/details.h"

/* One end of a pipe, FIFO or socket. */
struct channel {
	pid_t pid;           /* the process that holds this end */
	enum file_type type; /* FILE_PIPE, FILE_FIFO or FILE_SOCKET */
	uint64_t device;     /* of a FIFO; else 0 */
	uint64_t inode;
	bool reads, writes;
};

/*
 * Returns 0 or an errno value, which is ENOTSOCK if the descriptor is none of the three. `pid` is a
 * process, not a thread. It is a pass of os/slow_pass.h.
 */
int channel_of(const struct sample *sample, pid_t pid, int fd, struct channel *channel);
/* The same from details that have been read already. False if it is none of the three. */
bool channel_from(const struct file_details *details, pid_t pid, struct channel *channel);

struct peers;

struct peers *peers_new(void);
void peers_free(struct peers *peers);
/*
 * From now on a search is cheap and partial: it looks only at these processes, passes over those
 * with many descriptors, and knows no sockets but Unix ones. Call it before each peers_search().
 */
void peers_narrow(struct peers *peers, const pid_t *pids, size_t count);

enum peers_depth {
	PEERS_ADDRESSES, /* only for peers_put_addresses(), which searches no process */
	PEERS_HOLDERS,   /* for peers_answer() too */
};

/* A question lasts for one sample. It reads nothing, so it may be asked within a pass. */
void peers_ask(struct peers *peers, const struct channel *channel, enum peers_depth depth);
/* Not within a pass. */
void peers_search(struct peers *peers, const struct sample *sample);

enum peer_status {
	PEER_SOUGHT, /* the search has yet to end, or a process that may hold it hangs */
	PEER_FOUND,
	PEER_NONE,   /* closed, never connected, on another machine, or one of several */
	PEER_DENIED, /* it may be with a process that we may not inspect */
};

enum { PEER_LIMIT = 8 };

/*
 * The other end of a pipe is with its writers for one that reads, and the reverse. That of a TCP
 * connection that waits to be accepted is with the listener.
 */
struct peer_answer {
	enum peer_status status;
	/* By rising PID, but the channel's own process comes last, if it holds both ends. */
	pid_t pids[PEER_LIMIT];
	size_t count;
	bool has_more; /* than there is room for */
};

/* These two are for what was asked in this sample, after peers_search(). They read nothing. */
struct peer_answer peers_answer(const struct peers *peers, const struct channel *channel);
/*
 * Appends a socket's protocol and addresses, as in "tcp 10.0.0.1:41234 -> 10.0.0.2:5432", "tcp
 * 0.0.0.0:80 (listen)", "unix -> /run/db.sock" or just "unix". A name in it may have any bytes.
 * False, with nothing appended, unless it is a TCP, UDP or Unix socket that the kernel lists.
 */
bool peers_put_addresses(const struct peers *peers, const struct channel *channel, struct buf *out);

#endif
