#include "readers/cgroup/runtime.h"

#include <stdlib.h>
#include <string.h>

#define HEX "0123456789abcdef"

const char *const runtime_names[RUNTIME_COUNT] = {
	[RUNTIME_UNKNOWN] = "unknown", [RUNTIME_DOCKER] = "docker",
	[RUNTIME_PODMAN] = "podman",   [RUNTIME_CONTAINERD] = "containerd",
	[RUNTIME_CRIO] = "cri-o",      [RUNTIME_KUBERNETES] = "kubernetes",
	[RUNTIME_LXC] = "lxc",         [RUNTIME_NSPAWN] = "nspawn",
};

/* What stands before an ID. The monitors, "crio-conmon-" and "libpod-conmon-", are not here. */
static const struct {
	const char *tag;
	enum runtime runtime;
} tags[] = {
	{ "docker", RUNTIME_DOCKER },         { "libpod", RUNTIME_PODMAN },
	{ "libpod-payload", RUNTIME_PODMAN }, { "cri-containerd", RUNTIME_CONTAINERD },
	{ "nerdctl", RUNTIME_CONTAINERD },    { "crio", RUNTIME_CRIO },
};

/* Those that go by a name. The first form that fits decides. */
static const struct {
	const char *parent, *prefix, *suffix;
	enum runtime runtime; /* RUNTIME_UNKNOWN: it is no container */
} forms[] = {
	{ NULL, "lxc.monitor", "", RUNTIME_UNKNOWN },
	{ NULL, "lxc.pivot", "", RUNTIME_UNKNOWN },
	{ NULL, "lxc.payload.", "", RUNTIME_LXC },
	{ "lxc", "", "", RUNTIME_LXC },
	{ "lxc.payload", "", "", RUNTIME_LXC },
	{ NULL, "machine-qemu\\x2d", ".scope", RUNTIME_UNKNOWN },
	{ NULL, "machine-lxc\\x2d", ".scope", RUNTIME_LXC },
	{ NULL, "machine-", ".scope", RUNTIME_NSPAWN },
	{ NULL, "systemd-nspawn@", ".service", RUNTIME_NSPAWN },
};

bool runtime_is_hash(const char *id)
{
	return strspn(id, HEX) == RUNTIME_ID_SIZE && !id[RUNTIME_ID_SIZE];
}

void runtime_unescape(struct buf *out, const char *name, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		bool escape = i + 3 < len && name[i] == '\\' && name[i + 1] == 'x' &&
			      strspn(name + i + 2, HEX "ABCDEF") >= 2;
		long code = escape ? strtol((char[]){ name[i + 2], name[i + 3], 0 }, NULL, 16) : 0;

		buf_putc(out, (char)(code ? code : name[i]));
		i += code ? 3 : 0;
	}
}

static bool ends_with(const char *text, size_t len, const char *suffix)
{
	return len >= strlen(suffix) &&
	       !memcmp(text + len - strlen(suffix), suffix, strlen(suffix));
}

static bool parent_is(const char *path, const char *name, const char *parent)
{
	size_t len = (size_t)(name - 1 - path);

	return len > strlen(parent) && ends_with(path, len, parent) &&
	       path[len - strlen(parent) - 1] == '/';
}

/* "TAG-ID.scope", "TAG-ID", "SLICE:TAG:ID", or an ID alone. */
static bool by_hash(const char *path, const char *name, enum runtime *runtime, struct buf *id)
{
	size_t len = strlen(name);

	len -= ends_with(name, len, ".scope") ? strlen(".scope") : 0;
	if (len < RUNTIME_ID_SIZE || strspn(name + len - RUNTIME_ID_SIZE, HEX) < RUNTIME_ID_SIZE)
		return false;
	len -= RUNTIME_ID_SIZE;
	buf_add(id, name + len, RUNTIME_ID_SIZE);
	/* A systemd inside a container can make the container's path again, below it. */
	if (strstr(path, id->data) < name)
		return false;
	if (!len) {
		*runtime = parent_is(path, name, "docker") ? RUNTIME_DOCKER
			   : strstr(path, "kubepods")      ? RUNTIME_KUBERNETES
							   : RUNTIME_UNKNOWN;
		return true;
	}
	for (size_t i = 0; strchr("-:", name[len - 1]) && i < COUNT_OF(tags); i++) {
		size_t before = len - 1 - strlen(tags[i].tag);

		*runtime = tags[i].runtime;
		if (ends_with(name, len - 1, tags[i].tag) && (!before || name[before - 1] == ':'))
			return true;
	}
	return false;
}

/* libvirt puts a number, new at each start, before the name: "machine-lxc-1234-web.scope". */
static size_t libvirt_number(const char *text)
{
	size_t digits = strspn(text, "0123456789");

	return digits && !strncmp(text + digits, "\\x2d", 4) ? digits + 4 : 0;
}

static bool by_name(const char *path, const char *name, enum runtime *runtime, struct buf *id)
{
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		size_t len = strlen(name), prefix = strlen(forms[i].prefix);
		size_t fixed = prefix + strlen(forms[i].suffix);

		if ((forms[i].parent && !parent_is(path, name, forms[i].parent)) || len < fixed ||
		    strncmp(name, forms[i].prefix, prefix) != 0 ||
		    !ends_with(name, len, forms[i].suffix))
			continue;
		*runtime = forms[i].runtime;
		size_t number = *runtime == RUNTIME_LXC && *forms[i].suffix
					? libvirt_number(name + prefix)
					: 0;

		runtime_unescape(id, name + prefix + number, len - fixed - number);
		return *runtime != RUNTIME_UNKNOWN && id->len;
	}
	return false;
}

bool runtime_recognise(const char *path, enum runtime *runtime, struct buf *id)
{
	const char *name = strrchr(path, '/') + 1;

	buf_truncate(id, 0);
	if (by_hash(path, name, runtime, id))
		return true;
	return !id->len && by_name(path, name, runtime, id);
}
