/*
 * Whether each interface has its link, and what depends on it. None of the files that say so takes
 * the RTNL lock. The probe is the kernel's notice of a change, so a quiet link awaits its turn.
 */
#ifndef DRILLTOP_READERS_HOST_LINK_STATE_H
#define DRILLTOP_READERS_HOST_LINK_STATE_H

#include "base/map.h"
#include "model/reader.h"

enum { LINK_DOWN, LINK_LOSSES, LINK_BONDED, LINK_ADDRESSED, LINK_STATE, LINK_UPPER, LINK_FIELDS };

extern const struct field_spec link_state_fields[LINK_FIELDS];

/* A zeroed one is ready. */
struct link_states {
	int notices; /* a socket, plus one */

	/* Of this sample. */
	bool all_announced; /* no link has changed but those in `announced` */
	struct map announced;
	bool addresses_read, addresses_whole;
	struct map addressed; /* by name */
};

/* A row of `net`. */
struct link_row {
	uint32_t slot;
	const char *name;
	uint64_t index;
	bool in_sysfs;
};

/* In each sample: the first, the second for each row, and the third. */
void link_states_begin(struct link_states *states, const struct sample *sample);
void link_states_put(struct link_states *states, const struct sample *sample,
		     const struct group_ref *group, const struct link_row *row);
void link_states_end(struct link_states *states);
void link_states_close(struct link_states *states);
/* Whether no link has changed, nor joined or left another. False unless this sample began them. */
bool link_states_are_still(const struct link_states *states, const struct sample *sample);

void link_state_capture(struct capture *capture, const char *name);
void link_addresses_capture(struct capture *capture);

#endif
