/*
 * Whether packets have moved, from the table `net`, which is read anyway. Each end of a veth has
 * carried the same bytes. So a quiet namespace's interfaces are watched at their other ends, which
 * are told by those totals: that takes no privilege, and no read of the namespace's own.
 */
#ifndef DRILLTOP_READERS_SOCKET_QUIET_H
#define DRILLTOP_READERS_SOCKET_QUIET_H

#include "model/reader.h"

enum { QUIET_LINKS = 4 };

/* Of one namespace. A zeroed one is busy. */
struct quiet {
	bool is_quiet;
	bool is_mirrored; /* each of its interfaces that has carried bytes is watched */
	uint8_t link_count;
	uint64_t link_bytes[QUIET_LINKS];
	uint64_t all_bytes; /* with those of lo */
};

/* The interfaces of the main namespace. A zeroed one is ready; its owner frees it. */
struct main_links {
	const struct table *table;  /* NULL if this sample has not read them */
	uint32_t bytes[2];          /* fields */
	struct map moved;           /* the totals that those had which moved in this sample */
	uint32_t seen_in, moved_in; /* frames */
};

/* Looks at them, unless this sample has. */
void main_links_update(struct main_links *links, const struct sample *sample);
/* False only if no packet has moved in this sample or the one before. */
bool main_links_are_busy(const struct main_links *links);

/* Takes a namespace's net/dev, and cuts it up. Two that are the same make it quiet. */
void quiet_note_links(struct quiet *quiet, const struct main_links *links, char *text);
/* Whether the other end of one of its interfaces has moved in this sample. */
bool quiet_is_broken(const struct quiet *quiet, const struct main_links *links);

#endif
