/*
 * A driver's list of statistics, and which of them are its queues' figures. That is worked out
 * only when the names change. A zeroed list is empty; its owner frees it.
 */
#ifndef DRILLTOP_READERS_NET_STATISTICS_H
#define DRILLTOP_READERS_NET_STATISTICS_H

#include "readers/net/counts.h"
#include "readers/net/drivers.h"

/* A statistic that is a queue's figure, or a term of it. */
struct statistic_use {
	uint32_t statistic;
	uint16_t queue;
	uint8_t dir, figure;
	bool overlaps;
	uint64_t last, credited; /* if it does: its value, and how much of that was added */
};

/* A statistic that is among driver_losses. */
struct statistic_loss {
	uint32_t statistic;
	const char *name;
	uint64_t last; /* or MISSING */
};

struct statistics {
	struct buf names; /* each followed by a NUL */
	ARRAY(uint64_t) values;
	uint32_t version;            /* rises with each new set of names */
	const struct driver *driver; /* whose patterns fit them best, or NULL */
	ARRAY(struct statistic_use) uses;
	ARRAY(struct statistic_loss) losses;
};

void statistics_free(struct statistics *list);

/* Takes on `names` if they are new, and says if they were. The values are then missing. */
bool statistics_set_names(struct statistics *list, const struct buf *names);
/* Chooses among the known drivers, and finds the uses and losses. Headings need the values. */
void statistics_interpret(struct statistics *list, const char *driver_name);
/* The same with the patterns given. */
void statistics_apply(struct statistics *list, const struct driver *driver);
/* Adds the queues to counts that were just begun. */
void statistics_count(struct statistics *list, struct counts *counts, bool reset);

/* Whether it has figures of queues or losses. */
bool statistics_are_of_use(const struct statistics *list);

/* The name after `name`. The first is buf_text(&list->names). */
const char *statistics_next_name(const char *name);

#endif
