/*
 * Which process has a socket open. Only the sockets that are asked for are sought, and one that is
 * found is not sought again while its descriptor stays. Of several processes, the oldest is its
 * owner: the master of a pre-forked server, say. Groups that use this need "task/cpu".
 */
#ifndef DRILLTOP_READERS_SOCKET_OWNERS_H
#define DRILLTOP_READERS_SOCKET_OWNERS_H

#include "readers/socket/info.h"
#include "readers/socket/processes.h"

/* Its `finish` makes the search, unless a part has called owners_search() in that sample. */
extern const struct socket_part owners_part;

/*
 * Asks for a socket's owner until owners_drop(), and returns a handle; NONE if it has no inode.
 * `absent_in` is a frame in which the socket is known not to have been there yet, or 0: only the
 * processes that have run since then are searched.
 */
uint32_t owners_add(struct owners *owners, const struct socket_info *socket, uint32_t absent_in);
/* All of these take NONE too. */
void owners_drop(struct owners *owners, uint32_t handle);
/* For each sample in which it matters. Otherwise only each process's first descriptors are read. */
void owners_insist(struct owners *owners, uint32_t handle);
/* Has this sample check that its owner still has it. Otherwise that is done at its turn. */
void owners_doubt(struct owners *owners, uint32_t handle);

/* Searches for those that have been asked for so far, as far as this sample's budget goes. */
void owners_search(struct owners *owners);
/* Whether any socket has gained or lost its owner in this sample. */
bool owners_have_changed(const struct owners *owners);

enum owner_status { OWNER_SOUGHT, OWNER_FOUND, OWNER_DENIED, OWNER_ABSENT };

/* After owners_search(). With OWNER_FOUND, `task` is set to a slot of that table; else to NONE. */
enum owner_status owners_get(const struct owners *owners, uint32_t handle, uint32_t *task);

struct processes *owners_processes(struct owners *owners);

#endif
