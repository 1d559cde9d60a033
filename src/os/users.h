/* User names: from the system's name service when live, from a sysroot's etc/passwd otherwise. */
#ifndef DRILLTOP_OS_USERS_H
#define DRILLTOP_OS_USERS_H

#include "base/map.h"
#include "base/mem.h"
#include "os/root.h"
#include "os/slow.h"

/*
 * A cache. The name service may be a server that does not answer, so a helper asks it, and a user's
 * number stands in until the name comes. A zeroed one is empty.
 */
struct users {
	struct map index_of;
	ARRAY(struct user) all;
	bool file_read;
};

/* The user's name, or its number as text, which lives until the next call here. It never waits. */
const char *users_name(struct users *users, const struct root *root, uint32_t uid);
/* Looks up those that users_name() was asked for and is unsure of. True if a name has changed. */
bool users_look_up(struct users *users, struct slow_pool *pool);
/* A user can be renamed: each name that is asked for after this is looked up once more. */
void users_doubt(struct users *users);
/* Replaces `out` with a passwd file of those that were asked for, and nothing but their names. */
void users_as_passwd(const struct users *users, struct buf *out);
void users_forget(struct users *users);
/* Replaces `home` with the user's home directory. */
bool users_home(const struct root *root, uint32_t uid, struct buf *home);
/* Finds a user by name or number. */
bool users_find(const struct root *root, const char *name, uint32_t *uid);

#endif
