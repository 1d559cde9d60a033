/*
 * Runs a plugin so that, if it hangs, it stops only itself. Its open, sample, rest and close are
 * called on one thread of its own, and work on a mirror of the store.
 *
 * A sample waits for it, for a time. A plugin that takes longer twice in a row runs behind: each
 * sample takes the answer of the run before, and starts the next.
 */
#ifndef DRILLTOP_SAMPLER_ISOLATED_H
#define DRILLTOP_SAMPLER_ISOLATED_H

#include "sampler/registry.h"

struct isolated;

/* `reader` is one of the plugins in `set`. Its thread starts with its first sample. */
struct isolated *isolated_new(const struct reader_set *set, const struct reader *reader);
/* Closes the plugin. One that hangs is left behind, and is closed when it returns. */
void isolated_free(struct isolated *plugin);

/* If it fails, or is late, the caller drops its values. */
bool isolated_sample(struct isolated *plugin, const struct sample *sample, struct error *error);
/* Lets it rest until `due` or the next sample, and returns at once. */
void isolated_rest(struct isolated *plugin, int64_t due);
/* Makes it begin anew, as after a reboot. The caller drops its values. */
void isolated_reset(struct isolated *plugin);

#endif
