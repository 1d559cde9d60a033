/* The filesystems of the host and of its containers, each once however often it is mounted. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/text.h"
#include "model/freshness.h"
#include "model/value.h"
#include "readers/fs/fs.h"

/* In a host's procfs that is mounted into a container, self is in the container. */
pid_t list_host_pid(const struct root *root)
{
	return root->path && root->real_proc;
}

const char *list_mountinfo_path(char *path, const struct root *root, pid_t pid)
{
	return root_format_path(path, ROOT_PATH_SIZE, "proc/%s/%smountinfo",
				pid ? PATH_OF("%d", pid) : "self",
				root->real_proc ? "" : TREE_FOLDER "/");
}

/* Returns 0 or an errno value, and sets `*changed` if the mounts have. */
static int read_view(struct mount_view *view, const struct root *root, bool *changed)
{
	char path[ROOT_PATH_SIZE];
	struct buf text = { 0 };
	int problem = root_read(root, list_mountinfo_path(path, root, view->pid), &text);
	uint64_t key = map_bytes_key(buf_text(&text), text.len);

	if (key != view->text_key) {
		view->text_key = key;
		mountinfo_parse(&view->mounts, text.data);
		*changed = true;
	}
	buf_free(&text);
	return problem;
}

static void free_view(struct mount_view *view)
{
	mountinfo_free(&view->mounts);
	free(view->container);
	memset(view, 0, sizeof(*view));
}

/* The open file tells of each mount and unmount, though not of a fault that forces read-only. */
static bool host_is_due(struct filesystems *state)
{
	const struct root *root = state->sample->root;
	char path[ROOT_PATH_SIZE];

	if (!root->real_proc)
		return true;
	if (state->changes_fd < 0) {
		state->changes_fd =
			root_open_file(root, list_mountinfo_path(path, root, state->host.pid), 0);
		return true;
	}
	return poll(&(struct pollfd){ state->changes_fd, POLLPRI, 0 }, 1, 0) ||
	       fresh_common_turn(state->sample->store) ||
	       state->sample->demand->freshness != FRESH_SHOWN;
}

/* An engine mounts a container's filesystems just after its first process has begun. */
static bool container_is_due(const struct sample *sample, const struct mount_view *view,
			     const struct row *row)
{
	uint32_t age = sample->store->frame - view->found_in;
	bool settling = view->found_in > 1 && !(age & (age - 1));

	return !age || settling || fresh_turn(sample->store, (uint32_t)row->id) ||
	       sample->demand->freshness != FRESH_SHOWN;
}

static bool follow_container(struct mount_view *view, const struct sample *sample,
			     const struct table *table, uint32_t slot, uint32_t pid_field)
{
	uint64_t pid = table->rows[slot].id ? table_number(table, slot, pid_field) : MISSING;
	bool changed = false;

	if (view->pid && (pid != (uint64_t)view->pid || view->row_id != table->rows[slot].id)) {
		free_view(view);
		changed = true;
	}
	if (pid > INT_MAX || !pid)
		return changed;
	if (!view->pid)
		*view = (struct mount_view){ .row_id = table->rows[slot].id,
					     .pid = (pid_t)pid,
					     .found_in = sample->store->frame };
	if (!container_is_due(sample, view, &table->rows[slot]))
		return changed;
	const char *name = value_text(table, slot, table->def->label);
	const char *pod = value_text(table, slot, schema_field(table->def, "pod"));
	struct buf label = { 0 };

	buf_printf(&label, "%s%s%s", pod ? pod : "", pod && *pod ? "/" : "", name ? name : "");
	changed |= !view->container || strcmp(view->container, label.data) != 0;
	free(view->container);
	view->container = label.data;
	read_view(view, sample->root, &changed);
	return changed;
}

/* The views lie at their containers' slots. Returns whether any has changed. */
static bool follow_containers(struct filesystems *state)
{
	const struct table *table = store_table(state->sample->store, "container");
	bool changed = false;

	if (!table || !table->slot_count)
		return false;
	uint32_t pid_field = schema_field(table->def, "member")->index;

	while (state->containers.count < table->slot_count)
		ARRAY_PUSH(state->containers, (struct mount_view){ 0 });
	for (uint32_t slot = 0; slot < table->slot_count; slot++)
		changed |= follow_container(&state->containers.at[slot], state->sample, table, slot,
					    pid_field);
	return changed;
}

/* The mount that a filesystem is to go by. */
struct choice {
	const struct mount *mount;
	const struct mount_view *view;
	bool writable; /* through any of its mounts */
};

struct choices {
	ARRAY(struct choice) all;
	struct map by_device;
};

/* Of two mounts in one view: the root, then one that shows it all, then the shorter path. */
static bool is_better(const struct mount *mount, const struct mount *than)
{
	if (!mount->point[1] || !than->point[1])
		return !mount->point[1];
	if (mount->whole != than->whole)
		return mount->whole;
	return strlen(mount->point) < strlen(than->point);
}

/* Engines give each container a /dev, and mask parts of its /proc and /sys with empty mounts. */
static bool is_engines(const struct mount *mount)
{
	return !strcmp(mount->point, "/dev") || text_path_within(mount->point, "/proc") ||
	       text_path_within(mount->point, "/sys");
}

static void choose_from(struct filesystems *state, struct choices *choices,
			const struct mount_view *view)
{
	for (size_t i = 0; i < view->mounts.all.count; i++) {
		const struct mount *mount = &view->mounts.all.at[i];
		uint32_t at = map_get(&choices->by_device, mount->device);

		if (view != &state->host && is_engines(mount))
			continue;
		if (at == NONE) {
			at = (uint32_t)choices->all.count;
			map_put(&choices->by_device, mount->device, at);
			ARRAY_PUSH(choices->all, (struct choice){ mount, view, false });
		}
		struct choice *choice = &choices->all.at[at];

		if (choice->view == view && is_better(mount, choice->mount))
			choice->mount = mount;
		choice->writable |= !mount->readonly;
		map_put(&state->by_mount, mount->id, at);
	}
}

/*
 * btrfs has a device number of its own, so there the source tells the disk. That of a FUSE mount is
 * whatever its user chose, and could lead into one that hangs.
 */
static void find_disk(struct filesystem *fs, const struct root *root)
{
	dev_t device = makedev((uint32_t)(fs->mount.device >> 32), (uint32_t)fs->mount.device);
	bool is_named =
		!strcmp(fs->mount.type, "btrfs") && text_path_within(fs->mount.source, "/dev");
	struct buf link = { 0 };
	struct stat node;

	/* Without udev, a name in /dev/mapper is a node of its own and no link. */
	if (is_named && !fstatat(root->fd, fs->mount.source + 1, &node, 0) && S_ISBLK(node.st_mode))
		device = node.st_rdev;
	if (major(device))
		root_read_link(root, PATH_OF("sys/dev/block/%u:%u", major(device), minor(device)),
			       &link);
	else if (is_named && root_read_link(root, fs->mount.source + 1, &link))
		buf_puts(&link, fs->mount.source);
	const char *slash = strrchr(buf_text(&link), '/');

	if (slash && root_exists(root, PATH_OF("sys/class/block%s", slash)))
		snprintf(fs->disk, sizeof(fs->disk), "%s", slash + 1);
	buf_free(&link);
}

/* "/data", or "web:/data" for a container's own. Two containers may have one name. */
static char *name_of(const struct choice *choice, struct map *taken)
{
	const char *container = choice->view->container;
	struct buf name = { 0 };

	buf_printf(&name, "%s%s%s", container ? container : "", container ? ":" : "",
		   choice->mount->point);
	if (map_get(taken, map_text_key(name.data)) != NONE)
		buf_printf(&name, "#%ju", (uintmax_t)choice->mount->id);
	map_put(taken, map_text_key(name.data), 0);
	return name.data;
}

static void free_filesystem(struct filesystem *fs)
{
	creators_free(fs->creators);
	slow_free(fs->read);
	mount_free(&fs->mount);
	free(fs->name);
	free(fs->container);
	free(fs);
}

/* Takes one that was listed before out of the old list, or makes a new one. */
static struct filesystem *adopt(struct filesystems *state, const struct choice *choice, char *name)
{
	uint32_t at = map_get(&state->by_device, choice->mount->device);
	struct filesystem *fs = at == NONE ? NULL : state->all.at[at];
	bool is_new = !fs || strcmp(fs->name, name) != 0 ||
		      strcmp(fs->mount.type, choice->mount->type) != 0;

	if (is_new) {
		fs = mem_zero(1, sizeof(*fs));
		fs->waiters = (struct waiters){ MISSING, MISSING };
		fs->slot = NONE;
	} else {
		state->all.at[at] = NULL;
	}
	mount_free(&fs->mount);
	free(fs->name);
	free(fs->container);
	mount_copy(&fs->mount, choice->mount);
	fs->mount.readonly = !choice->writable;
	fs->name = name;
	fs->container = choice->view->container ? mem_string(choice->view->container) : NULL;
	fs->pid = choice->view->pid;
	fs->relisted = true;
	if (is_new && state->sample->root->real_proc)
		find_disk(fs, state->sample->root);
	return fs;
}

static void rebuild(struct filesystems *state)
{
	struct choices choices = { 0 };
	struct map names = { 0 };

	ARRAY_RESERVE(choices.all, state->all.count + 1);
	map_clear(&state->by_mount);
	choose_from(state, &choices, &state->host);
	for (size_t i = 0; i < state->containers.count; i++)
		choose_from(state, &choices, &state->containers.at[i]);
	size_t count = choices.all.count;
	struct filesystem **all = mem_zero(count + 1, sizeof(struct filesystem *));

	for (size_t i = 0; i < count; i++)
		all[i] = adopt(state, &choices.all.at[i], name_of(&choices.all.at[i], &names));
	for (size_t i = 0; i < state->all.count; i++) {
		if (!state->all.at[i])
			continue;
		fs_rows_drop(state, state->all.at[i]);
		free_filesystem(state->all.at[i]);
	}
	free(state->all.at);
	state->all.at = all;
	state->all.count = state->all.cap = count;
	map_free(&state->by_device);
	state->by_device = choices.by_device;
	free(choices.all.at);
	map_free(&names);
}

int list_update(struct filesystems *state)
{
	bool changed = follow_containers(state);
	int problem = 0;

	state->host.pid = list_host_pid(state->sample->root);
	if (host_is_due(state))
		problem = read_view(&state->host, state->sample->root, &changed);
	if (changed)
		rebuild(state);
	/* The IDs of mounts are used again. */
	if (changed || fresh_common_turn(state->sample->store))
		map_free(&state->by_foreign_mount);
	return problem;
}

void list_for_processes(struct filesystems *state, const pid_t *pids, size_t count)
{
	const struct root *root = state->sample->root;
	bool changed;

	state->host.pid = list_host_pid(root);
	read_view(&state->host, root, &changed);
	for (size_t i = 0; i < count; i++) {
		ARRAY_PUSH(state->containers, (struct mount_view){ .pid = pids[i] });
		read_view(&state->containers.at[i], root, &changed);
	}
	rebuild(state);
}

struct filesystem *list_find(const struct filesystems *state, uint64_t device)
{
	uint32_t at = map_get(&state->by_device, device);

	return at == NONE ? NULL : state->all.at[at];
}

/* A service may have a namespace of its own, where the host's mounts have other IDs. */
static uint32_t position_of_foreign(struct filesystems *state, pid_t pid, uint64_t mount)
{
	struct map *known = &state->by_foreign_mount;
	uint32_t nowhere = (uint32_t)state->all.count;

	if (map_get(known, mount) == NONE) {
		struct mount_view view = { .pid = pid };

		map_put(known, mount, nowhere);
		read_view(&view, state->sample->root, &(bool){ false });
		for (size_t i = 0; i < view.mounts.all.count; i++) {
			const struct mount *its = &view.mounts.all.at[i];

			map_put(known, its->id,
				MIN(map_get(&state->by_device, its->device), nowhere));
		}
		free_view(&view);
	}
	return map_get(known, mount) < nowhere ? map_get(known, mount) : NONE;
}

/* On btrfs, and on an overlay of several filesystems, a file's device is not its mount's. */
uint32_t list_position_of(struct filesystems *state, pid_t pid, uint64_t device, uint64_t mount)
{
	uint32_t at = map_get(&state->by_device, device);

	if (at == NONE && mount)
		at = map_get(&state->by_mount, mount);
	if (at == NONE && mount)
		at = position_of_foreign(state, pid, mount);
	if (at != NONE && state->all.at[at]->twin)
		at = map_get(&state->by_device, state->all.at[at]->twin);
	return at;
}

void list_free(struct filesystems *state)
{
	for (size_t i = 0; i < state->all.count; i++)
		free_filesystem(state->all.at[i]);
	for (size_t i = 0; i < state->containers.count; i++)
		free_view(&state->containers.at[i]);
	free_view(&state->host);
	free(state->all.at);
	free(state->containers.at);
	map_free(&state->by_device);
	map_free(&state->by_mount);
	map_free(&state->by_foreign_mount);
	if (state->changes_fd >= 0)
		close(state->changes_fd);
}
