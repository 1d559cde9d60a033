/*
 * Where the screen and the reports get their samples. A source knows only what its frames tell
 * it: it decodes their schema, applies each to its store, and keeps them in its ring.
 */
#ifndef DRILLTOP_SOURCE_SOURCE_H
#define DRILLTOP_SOURCE_SOURCE_H

#include "history/ring.h"
#include "source/live.h"

struct source {
	struct live *live;
	struct schema *schema;
	struct store *store;
	struct ring *ring; /* NULL if no history is kept */
};

/* `history` bounds the ring, in bytes; with 0 there is none. */
bool source_open(struct source *source, const struct live_options *options, size_t history,
		 struct error *error);
void source_close(struct source *source);

/* Takes a sample now, on this thread. */
enum live_result source_sample(struct source *source, const struct demand *demand,
			       struct error *error);
/* Applies one frame from the sampling thread, if one waits. */
enum live_result source_receive(struct source *source, struct error *error);

#endif
