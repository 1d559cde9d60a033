/* Runs the readers, one sample at a time, into a store that it owns. */
#ifndef DRILLTOP_SAMPLER_SAMPLER_H
#define DRILLTOP_SAMPLER_SAMPLER_H

#include "sampler/registry.h"

struct sampler;

/* The tables of readers that are off stay empty. Returns NULL on error. */
struct sampler *sampler_new(const struct reader_set *readers, struct error *error);
/* Borrows what registry_schema() made for these readers, and adds extra fields to it. */
struct sampler *sampler_with_schema(const struct reader_set *readers, struct schema *schema);
void sampler_free(struct sampler *sampler);

/* Attaches the probes of `readers.trace` now, since loading must not come out of an interval. */
bool sampler_attach(struct sampler *sampler, struct error *error);

const struct store *sampler_store(const struct sampler *sampler);
/* The highest ID that a row has had. Skip IDs before the first sample, to go on from a run. */
uint64_t sampler_last_id(const struct sampler *sampler);
void sampler_skip_ids(struct sampler *sampler, uint64_t last_id);
/* Makes the store's next frame. A reader that fails, or is off, leaves a fault in it. */
void sampler_take(struct sampler *sampler, const struct root *root, const struct demand *demand);
/* Lets the readers work until the next sample: see `rest` in model/reader.h. */
void sampler_rest(struct sampler *sampler, int64_t due, int wake_fd);

/* Writes a tree with all that the readers which are on could read. */
void sampler_capture(const struct reader_set *readers, struct capture *capture);

#endif
