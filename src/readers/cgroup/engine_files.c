#include "readers/cgroup/engine_files.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "base/scan.h"
#include "os/users.h"

enum { FILE_LIMIT = 16 << 20, PLACE_LIMIT = 64 };

bool engine_read(const struct root *root, const char *path, struct buf *text)
{
	struct stat status;
	/* To open a device can itself have effects. */
	int fd = root_open_file(root, path, O_PATH);
	bool plain = fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode) &&
		     status.st_size < FILE_LIMIT;

	if (fd >= 0)
		close(fd);
	fd = plain ? root_open_file(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY) : -1;
	bool ok = fd >= 0 && !root_read_fd(fd, text, FILE_LIMIT, false);

	if (fd >= 0)
		close(fd);
	return ok;
}

uint64_t engine_stamp(const struct root *root, const char *path)
{
	struct stat status;
	int fd = root_open_file(root, path, O_PATH);
	bool found = fd >= 0 && !fstat(fd, &status);

	if (fd >= 0)
		close(fd);
	if (!found)
		return 0;
	const uint64_t parts[] = { status.st_dev, status.st_ino, (uint64_t)status.st_size,
				   (uint64_t)status.st_ctim.tv_sec,
				   (uint64_t)status.st_ctim.tv_nsec };

	return map_bytes_key(parts, sizeof(parts));
}

json_t *engine_read_json(const struct root *root, const char *path)
{
	struct buf text = { 0 };
	/* A limit of 2^64 - 1 is common in these files, and too much for jansson's integers. */
	json_t *json = engine_read(root, path, &text)
			       ? json_loadb(text.data, text.len,
					    JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL)
			       : NULL;

	buf_free(&text);
	return json;
}

static void add(struct places *places, const char *path)
{
	if (path && *path && places->list.count < PLACE_LIMIT)
		ARRAY_PUSH(places->list, mem_string(path + strspn(path, "/")));
}

/* Adds the entries of a directory that are named in a certain way. */
struct listing {
	struct places *places;
	const char *dir;
	bool (*fits)(const char *name);
};

static void add_entry(void *context, const char *name)
{
	const struct listing *listing = context;

	if (!listing->fits || listing->fits(name))
		add(listing->places, LONG_PATH_OF("%s/%s", listing->dir, name));
}

static void add_entries(struct places *places, const struct root *root, const char *dir,
			bool (*fits)(const char *name))
{
	dir += strspn(dir, "/");
	root_list(root, dir, add_entry, &(struct listing){ places, dir, fits });
}

bool engine_find_user(const char *cgroup, uint32_t *uid)
{
	const char *slice = strstr(cgroup, "/user-");
	char *end = NULL;

	*uid = slice ? (uint32_t)strtoul(slice + strlen("/user-"), &end, 10) : 0;
	return end && !strncmp(end, ".slice", 6);
}

/* That user's home, as a path in the root. */
static const char *find_home(const struct root *root, const char *cgroup, struct buf *home)
{
	uint32_t uid;

	if (!engine_find_user(cgroup, &uid) || !users_home(root, uid, home))
		return NULL;
	return home->data + strspn(home->data, "/");
}

static void add_configured_root(struct places *places, const struct root *root, const char *path)
{
	json_t *settings = engine_read_json(root, path);

	add(places, json_string_value(json_object_get(settings, "data-root")));
	add(places, json_string_value(json_object_get(settings, "graph")));
	json_decref(settings);
}

static void add_flagged_root(struct places *places, const struct root *root)
{
	static const char flag[] = "--data-root";
	struct buf text = { 0 };
	uint64_t pid;

	if (engine_read(root, "run/docker.pid", &text) &&
	    scan_is_uint(scan_trim(text.data), &pid) &&
	    engine_read(root, PATH_OF("proc/%ju/cmdline", (uintmax_t)pid), &text)) {
		const char *found = memmem(text.data, text.len, flag, strlen(flag));

		/* After the flag comes "=", or the NUL that ends it. */
		if (found && found + sizeof(flag) < text.data + text.len)
			add(places, found + sizeof(flag));
	}
	buf_free(&text);
}

/* With user namespaces remapped, Docker works in a directory such as "100000.100000". */
static bool is_remapped(const char *name)
{
	return isdigit((unsigned char)*name) && strchr(name, '.');
}

void places_of_docker(struct places *places, const struct root *root, const char *cgroup)
{
	struct buf text = { 0 };
	const char *home = find_home(root, cgroup, &text);

	if (home) {
		add_configured_root(places, root,
				    LONG_PATH_OF("%s/.config/docker/daemon.json", home));
		add(places, LONG_PATH_OF("%s/.local/share/docker", home));
	}
	add_flagged_root(places, root);
	add_configured_root(places, root, "etc/docker/daemon.json");
	add(places, "var/lib/docker");
	add(places, "var/snap/docker/common/var-lib-docker");
	for (size_t i = 0, count = places->list.count; i < count; i++)
		add_entries(places, root, places->list.at[i], is_remapped);
	buf_free(&text);
}

static bool is_container_store(const char *name)
{
	const char *dash = strrchr(name, '-');

	return dash && !strcmp(dash, "-containers");
}

/* storage.conf has lines such as: graphroot = "$HOME/containers" */
static void add_configured_stores(struct places *places, const struct root *root, const char *path,
				  const char *home)
{
	struct buf text = { 0 };
	char *cursor = engine_read(root, path, &text) ? text.data : NULL;

	for (char *line; (line = strsep(&cursor, "\n"));) {
		const char *key = scan_trim(strsep(&line, "="));

		strsep(&line, "\"'");
		const char *value = strsep(&line, "\"'");

		if (!line || (strcmp(key, "graphroot") != 0 && strcmp(key, "runroot") != 0 &&
			      strcmp(key, "rootless_storage_path") != 0))
			continue;
		bool in_home = home && !strncmp(value, "$HOME", 5);

		add_entries(places, root,
			    LONG_PATH_OF("%s%s", in_home ? home : "", value + in_home * 5L),
			    is_container_store);
	}
	buf_free(&text);
}

void places_of_storage(struct places *places, const struct root *root, const char *cgroup)
{
	struct buf text = { 0 };
	const char *home = find_home(root, cgroup, &text);

	if (home) {
		add_configured_stores(places, root,
				      LONG_PATH_OF("%s/.config/containers/storage.conf", home),
				      home);
		add_entries(places, root, LONG_PATH_OF("%s/.local/share/containers/storage", home),
			    is_container_store);
	}
	add_configured_stores(places, root, "etc/containers/storage.conf", home);
	add_entries(places, root, "var/lib/containers/storage", is_container_store);
	add_entries(places, root, "run/containers/storage", is_container_store);
	buf_free(&text);
}

void places_of_containerd(struct places *places, const struct root *root, const char *cgroup)
{
	static const char *const states[] = { "run/containerd", "run/k3s/containerd",
					      "run/k0s/containerd",
					      "var/snap/microk8s/common/run/containerd" };
	uint32_t uid;

	if (engine_find_user(cgroup, &uid))
		add_entries(places, root,
			    PATH_OF("run/user/%u/containerd/io.containerd.runtime.v2.task", uid),
			    NULL);
	for (size_t i = 0; i < COUNT_OF(states); i++)
		add_entries(places, root, PATH_OF("%s/io.containerd.runtime.v2.task", states[i]),
			    NULL);
	add_entries(places, root, "run/containerd/io.containerd.runtime.v1.linux", NULL);
}

void places_free(struct places *places)
{
	for (size_t i = 0; i < places->list.count; i++)
		free(places->list.at[i]);
	free(places->list.at);
	memset(places, 0, sizeof(*places));
}
