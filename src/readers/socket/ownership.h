/* The groups that say whose a row of `port` or `socket` is. */
#ifndef DRILLTOP_READERS_SOCKET_OWNERSHIP_H
#define DRILLTOP_READERS_SOCKET_OWNERSHIP_H

#include "readers/socket/fields.h"
#include "readers/socket/owners.h"

/* What leads to the process and the container of one socket. */
struct ownership {
	uint64_t inode, cgroup, netns;
	uint32_t handle; /* of owners.h, while `is_asked` */
	bool is_asked;
};

/* Whether either group is wanted, and whether either is shown or reported, for any row. */
bool ownership_is_wanted(const struct group_ref *groups, const struct sample *sample);
bool ownership_is_watched(const struct group_ref *groups, const struct sample *sample);

/* Makes it that of this socket. `absent_in` is for owners_add(). */
void ownership_set(struct ownership *ownership, struct owners *owners,
		   const struct socket_info *socket, uint32_t absent_in);
void ownership_clear(struct ownership *ownership, struct owners *owners);
/* NONE unless its owner is being asked for. */
uint32_t ownership_handle(const struct ownership *ownership);

/* Has the owners of the rows in sight checked. `each` gives a slot's ownership. */
void ownership_doubt_shown(struct socket_pass *pass, const struct table *table,
			   const struct ownership *(*each)(void *context, uint32_t slot),
			   void *context);

/* After owners_search(). Without `names_process` it puts only the container. */
void ownership_put(const struct ownership *ownership, struct socket_pass *pass,
		   const struct group_ref *groups, uint32_t slot, bool names_process);

#endif
