/* The rows of `socket`. A row stays only if each sample puts it or holds it. */
#ifndef DRILLTOP_READERS_SOCKET_SOCKET_ROWS_H
#define DRILLTOP_READERS_SOCKET_SOCKET_ROWS_H

#include "readers/socket/ports.h"

/* By slot. */
struct socket_row {
	uint64_t key, netns;
	uint64_t signature; /* of what its first group was made from */
	uint64_t port_id;   /* of a row of `port`, or 0 */
	struct ownership ownership;
	uint32_t put_in, held_in; /* frames */
	uint32_t failures;        /* samples in a row in which its dump failed without it */
	uint8_t protocol;
	bool is_unaccepted;
};

struct socket_rows {
	struct socket_pass *pass;
	struct ports *ports;
	struct group_ref groups[SOCKET_GROUPS];
	ARRAY(struct socket_row) rows;
	struct map slot_of;   /* by key */
	struct map just_gone; /* the keys that the sample before dropped */
	bool wants_owners;    /* in this sample */
	bool has_new_unix;    /* the same */
};

/* `absent_in` is the frame before if that had a row for every such socket, and otherwise 0. */
void socket_rows_put(struct socket_rows *rows, const struct site *site,
		     const struct socket_info *socket, uint32_t absent_in);
/* Returns whether there is such a row. */
bool socket_rows_hold(struct socket_rows *rows, uint64_t key);
/* The rows that a dump did not reach before it failed lose their figures, but stay for a while. */
void socket_rows_fail(struct socket_rows *rows, uint64_t netns, enum socket_protocol protocol,
		      int problem);
/* Drops the others. It comes before owners_search(), and the next after it. */
void socket_rows_settle(struct socket_rows *rows);
void socket_rows_put_owners(struct socket_rows *rows);
void socket_rows_free(struct socket_rows *rows);

/* socket_values.c: each stores one group. */
void socket_put_identity(const struct group_ref *group, uint32_t slot,
			 const struct socket_info *socket, const char *port, struct buf *scratch);
void socket_put_queues(const struct group_ref *group, uint32_t slot,
		       const struct socket_info *socket, int64_t time);
void socket_put_traffic(const struct group_ref *group, uint32_t slot,
			const struct socket_info *socket, int64_t time);

#endif
