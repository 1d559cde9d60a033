/* A cgroup's block I/O, which the kernel lists by device, at every layer that it passes. */
#ifndef DRILLTOP_READERS_CGROUP_BLOCKIO_H
#define DRILLTOP_READERS_CGROUP_BLOCKIO_H

#include "readers/cgroup/files.h"

enum { IO_READ, IO_WRITE, IO_READ_LAYERS, IO_WRITE_LAYERS, IO_FIGURES };

/* A zeroed one is ready; its owner frees it. */
struct blockio {
	struct map layer_of; /* by device number */
	const char *kernel;  /* its release, or an empty text */
};

/* Fills in the four figures. Returns 0 or an errno value. */
int blockio_read(struct blockio *blockio, const struct root *root, struct files *files,
		 struct node *node, uint64_t *values);
/* Device numbers are used again, so this is to be called now and then. */
void blockio_forget_devices(struct blockio *blockio);

#endif
