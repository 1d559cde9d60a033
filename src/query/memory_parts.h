/* Where the machine's memory has gone, with each byte in one part. */
#ifndef DRILLTOP_QUERY_MEMORY_PARTS_H
#define DRILLTOP_QUERY_MEMORY_PARTS_H

#include "model/value.h"

enum memory_part {
	PART_PROGRAMS,
	PART_SHARED,
	PART_HUGE_PAGES,
	PART_SLAB,
	PART_PAGE_TABLES,
	PART_STACKS, /* with the data for each CPU */
	PART_ZSWAP,
	PART_ZRAM,
	PART_UNACCOUNTED,
	PART_ARC,
	PART_CACHE,
	PART_FREE,
	PART_COUNT,
};

struct memory_parts {
	/* A part that could not be read is NAN, and its bytes are among those unaccounted for. */
	double bytes[PART_COUNT];
	double total; /* NAN if the parts cannot be known, or cannot be true */
};

/* `machine` is the table `system`, or NULL. */
struct memory_parts memory_parts_of(const struct table *machine);
/* For gettext. */
const char *memory_part_name(enum memory_part part);
/* The field that a part is, or is mostly made from. NULL for what is unaccounted for. */
const char *memory_part_field(enum memory_part part);

#endif
