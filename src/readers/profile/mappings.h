/* The parts of one process's memory that hold code. */
#ifndef DRILLTOP_READERS_PROFILE_MAPPINGS_H
#define DRILLTOP_READERS_PROFILE_MAPPINGS_H

#include "readers/profile/binary.h"

struct mapping {
	uint64_t start, end, offset;
	uint64_t device, inode; /* the inode is 0 if it is of no file */
	char *path;
	struct binary *binary; /* NULL until it has been sought, and if there is none */
	bool sought;
	bool reported; /* to the unwinder */
};

/* In order, and without overlaps. A zeroed one is empty. */
struct mappings {
	struct mapping *at;
	size_t count, cap;
};

/* Copies it over whatever was at those addresses. Returns whether that had been reported. */
bool mappings_add(struct mappings *mappings, const struct mapping *mapping);
/* Adds those of /proc/PID/maps, whose text it cuts up. */
void mappings_parse(struct mappings *mappings, char *text);
/* NULL if there is none. It is valid until the next addition. */
struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);
void mappings_clear(struct mappings *mappings);

#endif
