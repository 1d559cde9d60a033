/* User names: from the system's name service when live, from a sysroot's etc/passwd otherwise. */
#ifndef DRILLTOP_OS_USERS_H
#define DRILLTOP_OS_USERS_H

#include "base/map.h"
#include "base/mem.h"
#include "os/root.h"

/* A cache, since the name service may be a network round trip. A zeroed one is empty. */
struct users {
	struct map index_of;
	ARRAY(char *) names;
	bool file_read;
};

/* The user's name, or its number as text. It lives until users_forget(). */
const char *users_name(struct users *users, const struct root *root, uint32_t uid);
/* The same on the live system, with no cache. It may wait long. The caller frees it. */
char *users_look_up(uint32_t uid);
void users_forget(struct users *users);
/* Replaces `home` with the user's home directory. */
bool users_home(const struct root *root, uint32_t uid, struct buf *home);
/* Finds a user by name or number. */
bool users_find(const struct root *root, const char *name, uint32_t *uid);

#endif
