/*
 * A plugin's own copy of all that a sample gives it: store, schema, demand and root. A plugin that
 * is late goes on using these, and never touches the real ones.
 */
#ifndef DRILLTOP_SAMPLER_MIRROR_H
#define DRILLTOP_SAMPLER_MIRROR_H

#include "model/reader.h"

struct mirror;

/* Takes over `schema`, which was declared just as the real one was. */
struct mirror *mirror_new(struct schema *schema, const char *reader);
void mirror_free(struct mirror *mirror);

/*
 * Begins a frame like that of `real`. Another reader's table that it adds to, or needs, has the
 * same rows, with their keys. Returns the sample to give the reader, or NULL on error.
 */
const struct sample *mirror_begin(struct mirror *mirror, const struct sample *real,
				  struct error *error);
/*
 * Copies the reader's rows and groups to `real`, once in its frame at most. If a frame of the
 * mirror was not copied, drop the reader's values there first: a counter may have restarted in it.
 */
void mirror_copy_out(struct mirror *mirror, struct store *real);

#endif
