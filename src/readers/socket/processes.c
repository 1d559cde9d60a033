#include "readers/socket/processes.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

/* In `by_netns`, for a namespace that containers share. */
enum { SEVERAL = NONE - 1 };

void processes_bind(struct processes *processes, struct store *store, struct socket_pass *pass)
{
	static const char *const names[PROCESS_INPUTS] = {
		[PROCESS_PID] = "pid",
		[PROCESS_COMM] = "comm",
		[PROCESS_STATE] = "state",
		[PROCESS_START] = "start",
		[PROCESS_KTHREAD] = "kthread",
		[PROCESS_CGROUP] = "cgroup",
		[PROCESS_CONTAINER] = "container",
	};

	*processes = (struct processes){ .pass = pass, .tasks = store_table(store, "task") };
	for (int i = 0; i < PROCESS_INPUTS; i++) {
		const struct field *field = schema_field(processes->tasks->def, names[i]);

		processes->inputs[i] = field ? field->index : NONE;
	}
}

void processes_forget(struct processes *processes)
{
	free(processes->cgroup_ids.at);
	processes->cgroup_ids.at = NULL;
	processes->cgroup_ids.count = processes->cgroup_ids.cap = 0;
	map_free(&processes->cgroup_position_of);
	map_free(&processes->by_cgroup);
	map_free(&processes->by_netns);
	processes->has_containers = false;
}

uint64_t processes_number(const struct processes *processes, uint32_t task,
			  enum process_input input)
{
	return table_number(processes->tasks, task, processes->inputs[input]);
}

const char *processes_text(const struct processes *processes, uint32_t task,
			   enum process_input input)
{
	if (processes->inputs[input] == NONE)
		return NULL;
	return blob_text(table_blob(processes->tasks, task, processes->inputs[input]));
}

/* The ID is the inode of the cgroup's directory. */
static uint64_t id_under(const struct root *root, const char *mount, const char *path)
{
	int fd = root_open_file(root, mount, O_PATH | O_DIRECTORY);
	struct statfs filesystem;
	struct stat status;

	if (fd < 0)
		return MISSING;
	bool found = !fstatfs(fd, &filesystem) && filesystem.f_type == CGROUP2_SUPER_MAGIC &&
		     !fstatat(fd, path + 1, &status, AT_EMPTY_PATH);

	close(fd);
	return found ? status.st_ino : MISSING;
}

uint64_t processes_cgroup_id(struct processes *processes, uint32_t task)
{
	const struct root *root = processes->pass->sample->root;
	const char *path = processes_text(processes, task, PROCESS_CGROUP);

	if (!path || *path != '/' || !root->real_proc)
		return MISSING;
	uint64_t key = map_text_key(path);
	uint32_t position = map_get(&processes->cgroup_position_of, key);

	if (position != NONE)
		return processes->cgroup_ids.at[position];
	uint64_t id = id_under(root, "sys/fs/cgroup", path);

	if (id == MISSING)
		id = id_under(root, "sys/fs/cgroup/unified", path);
	map_put(&processes->cgroup_position_of, key, (uint32_t)processes->cgroup_ids.count);
	ARRAY_PUSH(processes->cgroup_ids, id);
	return id;
}

static const char *container_at(const struct processes *processes, uint32_t task)
{
	return task < SEVERAL ? processes_text(processes, task, PROCESS_CONTAINER) : NULL;
}

static void note_contained(struct processes *processes, uint32_t task)
{
	const struct net_namespace *namespace = namespaces_of_task(processes->pass, task);
	uint64_t cgroup = processes_cgroup_id(processes, task);

	if (cgroup != MISSING)
		map_put(&processes->by_cgroup, cgroup, task);
	if (!namespace || namespace->is_main)
		return;
	uint32_t other = map_get(&processes->by_netns, namespace->id);

	if (other == NONE)
		map_put(&processes->by_netns, namespace->id, task);
	else if (other != SEVERAL &&
		 strcmp(container_at(processes, other), container_at(processes, task)) != 0)
		map_put(&processes->by_netns, namespace->id, SEVERAL);
}

const char *processes_container_of(struct processes *processes, uint64_t cgroup, uint64_t netns)
{
	if (!processes->has_containers)
		table_for_each(task, processes->tasks)
			if (container_at(processes, task))
				note_contained(processes, task);
	processes->has_containers = true;
	const char *name = container_at(processes, map_get(&processes->by_cgroup, cgroup));

	return name ? name : container_at(processes, map_get(&processes->by_netns, netns));
}
