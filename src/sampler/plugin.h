/* Loads a reader from a shared object. This is a part of the program, not of the library. */
#ifndef DRILLTOP_SAMPLER_PLUGIN_H
#define DRILLTOP_SAMPLER_PLUGIN_H

#include "model/reader.h"

/*
 * `path` is never searched for. The same file gives the same reader again. Nothing is unloaded,
 * since a thread that is stuck in a read may be running its code. Returns NULL on error.
 * A file that was `typed` as a flag is the user's own choice, whoever owns it.
 */
const struct reader *plugin_open(const char *path, bool typed, struct error *error);
/* What it checks of the file's bytes first. This loads nothing. */
bool plugin_check_image(const char *bytes, size_t size, struct error *error);

#endif
