/* /proc/PID/mountinfo: the mounts that hold files, and that a path leads to. */
#ifndef DRILLTOP_READERS_FS_MOUNTINFO_H
#define DRILLTOP_READERS_FS_MOUNTINFO_H

#include "base/mem.h"

/* What asking about a mount can do to the thread that asks. The path to it counts too. */
enum risk {
	RISK_NONE,       /* the kernel answers from counters in memory */
	RISK_BLOCKS,     /* it may wait for a server or a device, until it is killed */
	RISK_UNKILLABLE, /* a request that a FUSE daemon has taken outlasts SIGKILL */
};

struct mount {
	uint64_t id, device;
	char *point, *type, *source;
	enum risk risk;
	bool whole; /* it shows its filesystem from the top, unlike most bind mounts */
	bool readonly;
	bool overruled; /* it was mounted for writing, but its filesystem is read-only */
};

/* A zeroed one is empty; its owner frees it. */
struct mount_list {
	ARRAY(struct mount) all;
};

static inline uint64_t mount_device(uint64_t major, uint64_t minor)
{
	return major << 32 | minor;
}

/* Reads a word such as "8:1". */
bool mount_scan_device(char **cursor, uint64_t *device);
void mount_copy(struct mount *to, const struct mount *from);
void mount_free(struct mount *mount);

/* Replaces the list. It cuts up `text`, and passes over damaged lines. */
void mountinfo_parse(struct mount_list *list, char *text);
/* The mount that an absolute path lies on, if it has no links in it; or NULL. */
const struct mount *mountinfo_at(const struct mount_list *list, const char *path);
void mountinfo_free(struct mount_list *list);

#endif
