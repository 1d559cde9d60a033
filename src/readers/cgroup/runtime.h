/* What a cgroup's path alone says about the container that it may be. */
#ifndef DRILLTOP_READERS_CGROUP_RUNTIME_H
#define DRILLTOP_READERS_CGROUP_RUNTIME_H

#include "base/buf.h"

enum runtime {
	RUNTIME_UNKNOWN, /* it is a container only if some engine turns out to know it */
	RUNTIME_DOCKER,
	RUNTIME_PODMAN,
	RUNTIME_CONTAINERD,
	RUNTIME_CRIO,
	RUNTIME_KUBERNETES, /* by way of a runtime that is not known */
	RUNTIME_LXC,
	RUNTIME_NSPAWN,
	RUNTIME_COUNT,
};

enum { RUNTIME_ID_SIZE = 64, RUNTIME_SHORT_ID = 12 };

extern const char *const runtime_names[RUNTIME_COUNT];

/* Whether the cgroup is named as a container is. If so, sets `id`, which may be a plain name. */
bool runtime_recognise(const char *path, enum runtime *runtime, struct buf *id);
/* Whether it is 64 hexadecimal digits. */
bool runtime_is_hash(const char *id);
/* Appends the first `len` bytes of a systemd unit's name, with "\x2d" and its kin as characters. */
void runtime_unescape(struct buf *out, const char *name, size_t len);

#endif
