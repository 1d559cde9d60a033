/*
 * On a CPU of nohz_full, the kernel brings a running thread's CPU time up to date once a second, so
 * its clock moves in steps. Reading the thread's stat has the kernel do that at once.
 */
#include <ctype.h>

#include "readers/task/task.h"

static void read_threads(void *state)
{
	struct tasks *tasks = state;

	for (; tasks->next_tickless < tasks->processes.count; tasks->next_tickless++) {
		struct process *process = &tasks->processes.at[tasks->next_tickless];
		bool may_spin =
			!process->probed_before || process->busy_until >= tasks_frame(tasks);

		if (!process->pid || !may_spin)
			continue;
		task_list(tasks->sample->root, process->pid, &tasks->listed);
		for (size_t i = 0; i < tasks->listed.count; i++)
			task_file_read(tasks, process, tasks->listed.at[i], FILE_STAT);
	}
}

void tickless_update_clocks(struct tasks *tasks)
{
	const struct root *root = tasks->sample->root;

	if (tasks->samples == 1 && root->real_proc) {
		root_read(root, "sys/devices/system/cpu/nohz_full", &tasks->text);
		tasks->tickless = isdigit((unsigned char)*tasks->text.data);
		if (tasks->tickless && !task_list(root, 0, &tasks->listed))
			for (size_t i = 0; i < tasks->listed.count; i++)
				process_find(tasks, tasks->listed.at[i]);
	}
	tasks->next_tickless = 0;
	if (tasks->tickless)
		slow_pass(sample_slow_pool(tasks->sample), read_threads, tasks);
}
