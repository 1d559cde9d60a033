/* What the reader's two BPF objects have in common. Only for a build with BPF. */
#ifndef DRILLTOP_READERS_SOCKET_HOOKS_H
#define DRILLTOP_READERS_SOCKET_HOOKS_H

#include "model/reader.h"
#include "os/bpf.h"

/* Sends and receives are seen at tracepoints in new kernels, and at functions in old ones. */
struct hooks {
	const struct ebpf_image *image;
	const void *settings;
	size_t settings_size;
	/* The names of programs, each list up to a NULL. */
	const char *const *common, *const *at_tracepoints, *const *at_functions;
};

/* Loads and attaches the programs that suit this kernel. NULL if that cannot be done. */
struct ebpf *hooks_attach(const struct hooks *hooks, const struct sample *sample);

/* A copy of a hash map. Set the sizes in a zeroed one; its owner frees it. */
struct map_copy {
	size_t key_size, value_size;
	void *keys, *values;
	size_t count, cap;
};

/* Replaces the contents of `copy`. With `take`, it leaves the map empty. */
bool hooks_copy_map(const struct ebpf *ebpf, const char *map, bool take, struct map_copy *copy);
void map_copy_free(struct map_copy *copy);

#endif
