/*
 * Looks in one process for rings and counter blocks. Functions that can fail return 0 or an errno
 * value. Their `pid` may be any live thread of the process.
 */
#ifndef DRILLTOP_READERS_URING_FINDER_H
#define DRILLTOP_READERS_URING_FINDER_H

#include <sys/types.h>

#include "os/root.h"

/*
 * Where a capture keeps the links' targets, as text, and the blocks' contents. Links in its fd/
 * are read too, but are counted as all the descriptors that the process has.
 */
#define FINDER_LINKS "fd_links"
#define FINDER_CONTENTS "fd_contents"

enum find_kind { FIND_RING, FIND_BLOCK, FIND_KINDS };
/* What the kernel calls each, in fd/ and in maps. */
extern const char *const finder_names[FIND_KINDS];

struct find {
	enum find_kind kind;
	int fd;         /* -1 for a mapping */
	uint64_t inode; /* 0 where it does not tell one ring from another: before Linux 5.16 */
};

struct finder {
	const struct root *root;
	void (*found)(void *context, const struct find *find);
	void *context;
	uint64_t shared_inode; /* that of all plain anonymous files, once it is known */
	bool cannot_query;     /* the kernel has no PROCMAP_QUERY */
};

/* Roughly how many descriptors one call looks at. */
enum { FINDER_SLICE = 256 };

/* Looks at a slice of the descriptors from `*next` on, and moves that: to 0 after the last. */
int finder_walk(struct finder *finder, pid_t pid, int *next);
/* Finds what is mapped for writing, as it is by its users and not by monitors. */
int finder_mappings(struct finder *finder, pid_t pid);
/* Whether a descriptor that was found is still the same thing: ENOENT if it is not. */
int finder_check(struct finder *finder, pid_t pid, const struct find *find);

/* How many descriptors are open, at the cost of one call; 0 before Linux 6.2. */
uint32_t finder_count(const struct root *root, pid_t pid);
/* When the main thread has exited, the process's own fd/ and maps are empty: gives another. */
pid_t finder_live_thread(const struct root *root, pid_t pid);

#endif
