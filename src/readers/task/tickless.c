/*
 * On a CPU of nohz_full, the kernel brings a running thread's CPU time up to date once a second, so
 * its clock moves in steps. Reading the thread's stat has the kernel do that at once.
 */
#include <ctype.h>

#include "readers/task/task.h"

struct walk {
	struct tasks *tasks;
	pid_t pid;
};

static void update_thread(void *context, const char *name)
{
	const struct walk *walk = context;

	root_read(walk->tasks->sample->root, PATH_OF("proc/%d/task/%s/stat", walk->pid, name),
		  walk->tasks->text);
}

static void update_process(struct tasks *tasks, pid_t pid)
{
	root_list(tasks->sample->root, PATH_OF("proc/%d/task", pid), update_thread,
		  &(struct walk){ tasks, pid });
}

static void update_listed(void *context, const char *name)
{
	struct tasks *tasks = context;
	pid_t pid = task_pid_of(name);

	if (pid && (!tasks->only_pids || demand_has_pid(tasks->sample->demand, (uint64_t)pid)))
		update_process(tasks, pid);
}

void tickless_update_clocks(struct tasks *tasks)
{
	const struct root *root = tasks->sample->root;

	if (tasks->samples == 1 && root->real_proc) {
		root_read(root, "sys/devices/system/cpu/nohz_full", tasks->text);
		tasks->tickless = isdigit((unsigned char)*tasks->text->data);
		if (tasks->tickless)
			root_list(root, "proc", update_listed, tasks);
	}
	for (size_t slot = 0; tasks->tickless && slot < tasks->processes.count; slot++) {
		const struct process *process = &tasks->processes.at[slot];
		bool is_new = tasks->probing && !process->probed_before;

		if (process->pid && (is_new || process->busy_until >= tasks_frame(tasks)))
			update_process(tasks, process->pid);
	}
}
