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

struct talkers {
	struct group_ref group;
	struct roster roster;
	const struct table *our_links, *other_links; /* `net` and `link` */
	int64_t wanted_until;
};

void talkers_declare(struct schema *schema);
void talkers_open(struct talkers *talkers, struct store *store);
/* Whether traffic is to be measured for their sake. Call it once in each sample. */
bool talkers_are_wanted(struct talkers *talkers, const struct sample *sample);
/* With a NULL reading there are no rows. */
void talkers_put(struct talkers *talkers, const struct traffic_reading *reading, int64_t elapsed);
void talkers_free(struct talkers *talkers);

#endif
