#include "readers/socket/namespace_set.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "os/net_namespace.h"

/* Where `ip netns`, and Docker for its overlay networks, mount them. */
static const char *const mount_folders[] = { "run/netns", "run/docker/netns" };

const char *namespace_name(const struct net_namespace *namespace)
{
	return namespace->mount ? strrchr(namespace->mount, '/') + 1 : NULL;
}

static uint32_t add(struct namespace_set *set, uint64_t number)
{
	struct net_namespace *namespace = mem_zero(1, sizeof(*namespace));
	uint32_t place = 0;

	*namespace = (struct net_namespace){ .number = number,
					     .serial = ++set->last_serial,
					     .task = NONE,
					     .root = set->root,
					     .pool = set->pool };
	while (place < set->all.count && set->all.at[place])
		place++;
	if (place == set->all.count)
		ARRAY_PUSH(set->all, NULL);
	set->all.at[place] = namespace;
	map_put(&set->place_of, number, place);
	return place;
}

uint32_t namespace_set_place(struct namespace_set *set, uint64_t number)
{
	uint32_t place = map_get(&set->place_of, number);

	return place == NONE ? add(set, number) : place;
}

void namespace_set_remove(struct namespace_set *set, uint32_t place)
{
	struct net_namespace *namespace = set->all.at[place];

	map_remove(&set->place_of, namespace->number);
	slow_free(namespace->visit);
	free(namespace->mount);
	free(namespace);
	set->all.at[place] = NULL;
}

static void learn_id(struct net_namespace *namespace)
{
	uint64_t id = namespace_ask_id(namespace);

	namespace->id = id ? id : namespace->number;
}

void namespace_set_process(struct net_namespace *namespace, pid_t pid)
{
	char *directory = namespace->directory;

	namespace->pid = pid;
	if (namespace->is_main)
		return;
	if (pid)
		root_format_path(directory, ROOT_PATH_SIZE, "proc/%d/net", pid);
	else if (namespace->mount)
		root_format_path(directory, ROOT_PATH_SIZE, "%s", namespace->mount);
	if (pid && !namespace->id)
		learn_id(namespace);
}

/* A tree that was not made by `drilltop capture` has at most the link of PID 1. */
static uint64_t main_number(const struct root *root)
{
	uint64_t own = root->path && root->real_proc ? 0 : net_namespace_of(root, 0);

	return own || !root->path ? own : net_namespace_of(root, 1);
}

static void add_main(struct namespace_set *set)
{
	uint32_t place = add(set, main_number(set->root));
	struct net_namespace *namespace = set->all.at[place];

	namespace->is_main = true;
	root_format_path(namespace->directory, ROOT_PATH_SIZE, "proc/net");
	learn_id(namespace);
}

struct net_namespace *namespace_set_begin(struct namespace_set *set, const struct root *root,
					  struct slow_pool *pool)
{
	set->root = root;
	set->pool = pool;
	if (!set->all.count)
		add_main(set);
	for (struct net_namespace *each = namespace_set_link(set); each; each = each->next) {
		each->root = root;
		each->pool = pool;
	}
	return set->all.at[MAIN_NAMESPACE];
}

/* The ID of the namespace that is mounted there, or 0. A tree has a folder in the mount's place. */
static uint64_t id_at(const struct root *root, const char *mount)
{
	struct statfs filesystem;
	struct stat status;
	uint64_t id;

	if (!root->real_proc)
		return root_read_uint(root, PATH_OF("%s/id", mount), &id) ? id : 0;
	int fd = root_open_file(root, mount, O_PATH | O_NOFOLLOW);

	if (fd < 0)
		return 0;
	bool is_namespace = !fstatfs(fd, &filesystem) && filesystem.f_type == NSFS_MAGIC;

	id = is_namespace && !fstat(fd, &status) ? status.st_ino : 0;
	close(fd);
	return id;
}

bool namespace_is_mounted(const struct net_namespace *namespace)
{
	return namespace->mount && id_at(namespace->root, namespace->mount) == namespace->id;
}

struct listing {
	struct namespace_set *set;
	const char *folder;
	struct map place_of_id;
};

/* The number of the namespace at a mount, or 0 if it cannot be entered. */
static uint64_t number_at(const struct namespace_set *set, const char *mount, uint64_t id)
{
	struct net_namespace stranger = { .mount = mem_string(mount),
					  .root = set->root,
					  .pool = set->pool };
	uint64_t number = set->root->real_proc ? namespace_ask_number(&stranger) : id;

	slow_free(stranger.visit);
	free(stranger.mount);
	return number;
}

static void note_mount(void *context, const char *name)
{
	struct listing *listing = context;
	struct namespace_set *set = listing->set;
	const char *mount = PATH_OF("%s/%s", listing->folder, name);
	uint64_t id = id_at(set->root, mount);
	uint32_t place = id ? map_get(&listing->place_of_id, id) : NONE;

	if (id && place == NONE) {
		uint64_t number = number_at(set, mount, id);

		place = number ? namespace_set_place(set, number) : NONE;
	}
	if (place == NONE || set->all.at[place]->mount)
		return;
	struct net_namespace *namespace = set->all.at[place];

	namespace->id = id;
	namespace->mount = mem_string(mount);
	namespace_set_process(namespace, namespace->pid);
}

void namespace_set_list_mounts(struct namespace_set *set)
{
	struct listing listing = { .set = set };

	for (uint32_t place = 0; place < set->all.count; place++) {
		struct net_namespace *namespace = set->all.at[place];

		if (!namespace)
			continue;
		map_put(&listing.place_of_id, namespace->id, place);
		free(namespace->mount);
		namespace->mount = NULL;
	}
	for (size_t i = 0; i < COUNT_OF(mount_folders); i++) {
		listing.folder = mount_folders[i];
		root_list(set->root, listing.folder, note_mount, &listing);
	}
	map_free(&listing.place_of_id);
	for (uint32_t place = MAIN_NAMESPACE + 1; place < set->all.count; place++) {
		const struct net_namespace *namespace = set->all.at[place];

		if (namespace && !namespace->members && !namespace->mount)
			namespace_set_remove(set, place);
	}
}

struct net_namespace *namespace_set_link(struct namespace_set *set)
{
	struct net_namespace *first = NULL;

	for (size_t place = set->all.count; place--;) {
		if (!set->all.at[place])
			continue;
		set->all.at[place]->next = first;
		first = set->all.at[place];
	}
	return first;
}

void namespace_set_free(struct namespace_set *set)
{
	for (uint32_t place = 0; place < set->all.count; place++)
		if (set->all.at[place])
			namespace_set_remove(set, place);
	free(set->all.at);
	map_free(&set->place_of);
}
