/*
 * The table `talker`: the processes that pass the most bytes, loopback apart, while a link is near
 * its speed. It is empty otherwise, and costs nothing then.
 *
 * For a rule to name an interface's top talker, list "talker/rx talker/tx" in its inputs and look
 * for the row with the most in the busy direction. The rows come one sample after the link is busy.
 */
#ifndef DRILLTOP_READERS_SOCKET_TALKERS_H
#define DRILLTOP_READERS_SOCKET_TALKERS_H

#include "model/roster.h"
#include "readers/socket/traffic_meter.h"

/* A bulk sender may block for longer than a sample, so rates span two stretches of time. */
enum { OLDER_STRETCH, NEWER_STRETCH, STRETCHES };

struct talk {
	uint64_t task; /* the ID of its row */
	uint64_t netns;
	uint64_t bytes[STRETCHES][DIRECTIONS];
};

struct talkers {
	struct group_ref group;
	struct roster roster;
	const struct table *our_links, *other_links; /* `net` and `link` */
	int64_t wanted_until;
	ARRAY(struct talk) talks; /* by slot of `task` */
	int64_t lengths[STRETCHES];
};

void talkers_declare(struct schema *schema);
void talkers_open(struct talkers *talkers, struct store *store);
/* Whether traffic is to be measured for their sake. Call it once in each sample. */
bool talkers_are_wanted(struct talkers *talkers, const struct sample *sample);
/* With a NULL reading there are no rows. */
void talkers_put(struct talkers *talkers, const struct traffic_reading *reading, int64_t elapsed);
void talkers_free(struct talkers *talkers);

#endif
