/* One interval's exits, added up by parent and name. Zeroed, it is empty; its owner frees it. */
#ifndef DRILLTOP_READERS_EXITED_TALLY_H
#define DRILLTOP_READERS_EXITED_TALLY_H

#include "os/ending.h"
#include "readers/exited/departed.h"

/* The most rows that name a parent, and the most that give only a name. One more has the rest. */
enum { TALLIES_BY_PARENT = 200, TALLIES_BY_NAME = 50 };

struct tally {
	struct {
		enum { TALLY_PARENT, TALLY_NAME, TALLY_REST, TALLY_LOST } kind;
		uint32_t ppid;
		char comm[16];
	} key;
	uint64_t count, failures;
	struct ending ending; /* of the last failure of each sort */
	struct cpu_times times;
	bool untimed; /* the times are not known for all of them */
};

struct tallies {
	ARRAY(struct tally) list;
	struct map index_of;
};

void tallies_add(struct tallies *tallies, const struct tally *tally);
/* Keeps those that used the most CPU, and folds the others together. */
void tallies_bound(struct tallies *tallies);
void tallies_free(struct tallies *tallies);

#endif
