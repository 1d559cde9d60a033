#include "readers/cgroup/containers.h"

#include <fcntl.h>
#include <string.h>

/* An engine can rename a container. */
#define NAME_INTERVAL (30 * NS_PER_SEC)
/* Longer than any task goes without being looked at again. */
#define UNUSED_LIMIT (3600 * NS_PER_SEC)

void containers_begin(struct containers *containers, const struct root *root, int64_t now)
{
	containers->root = root;
	containers->now = now;
	containers->renamed = false;
	containers->host_namespace = 0;
}

int64_t containers_retry_at(const struct containers *containers, const struct container *container)
{
	return containers->now + MIN((containers->now - container->started_at) / 2, NAME_INTERVAL);
}

struct container *containers_at(struct containers *containers, const char *path)
{
	uint32_t position = map_get(&containers->position_of, map_text_key(path));
	struct buf *id = &containers->id;
	enum runtime runtime;

	if (position != NONE)
		return containers->all.at[position];
	bool recognised = runtime_recognise(path, &runtime, id);

	if ((!recognised || runtime == RUNTIME_UNKNOWN) &&
	    naming_is_plain_task(&containers->naming, containers->root, path)) {
		runtime = RUNTIME_CONTAINERD;
		buf_truncate(id, 0);
		buf_puts(id, strrchr(path, '/') + 1);
	} else if (!recognised) {
		return NULL;
	}
	struct container *container = mem_zero(1, sizeof(*container));

	*container = (struct container){ mem_string(path),
					 mem_string(id->data),
					 .names.runtime = runtime,
					 .found_at = containers->now,
					 .started_at = containers->now,
					 .used_at = containers->now };
	container->named = runtime == RUNTIME_LXC || runtime == RUNTIME_NSPAWN;
	container->name_due = container->named ? INT64_MAX : containers->now;
	container->names.parts[NAME_OWN] = mem_string(
		runtime_is_hash(id->data) && !container->named
			? PATH_OF("%s:%.*s", runtime_names[runtime], RUNTIME_SHORT_ID, id->data)
			: id->data);
	map_put(&containers->position_of, map_text_key(path), (uint32_t)containers->all.count);
	ARRAY_PUSH(containers->all, container); /* NOLINT(bugprone-sizeof-expression) */
	return container;
}

/* The engine of a nested container keeps its files in the one around it. */
static bool find_name_within(struct containers *containers, struct container *container)
{
	char *above = mem_copy(container->path,
			       (size_t)(strrchr(container->path, '/') - container->path));
	struct container *outer = containers_around(containers, above);

	free(above);
	if (!outer)
		return false;
	network_find_process(containers, outer);
	const char *path = PATH_OF("proc/%ju/root", (uintmax_t)outer->pid);
	/* A `path` keeps its links from leading out of it. */
	struct root within = { mem_string(path),
			       root_open_file(containers->root, path, O_PATH | O_DIRECTORY),
			       .proc_fd = -1 };
	bool found = within.fd >= 0 && naming_find(&containers->naming, &within,
						   container->path + strlen(outer->path),
						   container->id, &container->names);

	root_close(&within);
	return found;
}

static void find_name(struct containers *containers, struct container *container)
{
	uint64_t before = map_text_key(container->names.parts[NAME_OWN]);

	container->named |= naming_find(&containers->naming, containers->root, container->path,
					container->id, &container->names) ||
			    find_name_within(containers, container);
	containers->renamed |= container->found_at != containers->now &&
			       before != map_text_key(container->names.parts[NAME_OWN]);
	/* Kubernetes renames nothing, and its files are large. */
	container->name_due = container->names.parts[NAME_POD] ? INT64_MAX
			      : container->named               ? containers->now + NAME_INTERVAL
						 : containers_retry_at(containers, container);
	container->name_due = MAX(container->name_due, containers->now + 1);
}

bool containers_confirm(struct containers *containers, struct container *container)
{
	container->used_at = containers->now;
	if (containers->now >= container->name_due)
		find_name(containers, container);
	return container->names.runtime != RUNTIME_UNKNOWN;
}

void containers_retire(const struct containers *containers, struct container *container)
{
	container->used_at = containers->now - UNUSED_LIMIT;
}

struct container *containers_around(struct containers *containers, const char *path)
{
	struct container *found = NULL;
	char *above = mem_string(path);

	for (char *slash; !found && (slash = strrchr(above, '/')); *slash = '\0') {
		found = containers_at(containers, above);
		if (found && !containers_confirm(containers, found))
			found = NULL;
	}
	free(above);
	return found;
}

static void free_container(struct container *container)
{
	names_free(&container->names);
	free(container->path);
	free(container->id);
	free(container);
}

void containers_end(struct containers *containers)
{
	naming_forget(&containers->naming);
	for (uint32_t i = (uint32_t)containers->all.count; i-- > 0;) {
		struct container *container = containers->all.at[i];

		if (container->holders || containers->now - container->used_at < UNUSED_LIMIT)
			continue;
		struct container *last = containers->all.at[--containers->all.count];

		containers->all.at[i] = last;
		map_put(&containers->position_of, map_text_key(last->path), i);
		map_remove(&containers->position_of, map_text_key(container->path));
		free_container(container);
	}
}

void containers_free(struct containers *containers)
{
	naming_forget(&containers->naming);
	for (size_t i = 0; i < containers->all.count; i++)
		free_container(containers->all.at[i]);
	free(containers->all.at);
	map_free(&containers->position_of);
	buf_free(&containers->id);
}
