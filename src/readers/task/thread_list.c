#include "readers/task/thread_list.h"

#include <errno.h>

static uint64_t key_of(const struct process *process, pid_t tid)
{
	return (uint64_t)process->pid * (PID_LIMIT + 1) + (uint64_t)tid;
}

struct thread_list *thread_list_of(struct process *process)
{
	if (!process->thread_list) {
		process->thread_list = mem_zero(1, sizeof(*process->thread_list));
		/* Most have one thread, for which an array's usual start would be far too large. */
		process->thread_list->at = mem_zero(1, sizeof(struct thread));
		process->thread_list->cap = 1;
	}
	return process->thread_list;
}

struct thread *thread_known(const struct tasks *tasks, const struct process *process, pid_t tid)
{
	uint32_t index = map_get(&tasks->thread_index, key_of(process, tid));

	return index == NONE ? NULL : &process->thread_list->at[index];
}

struct thread *thread_found(struct tasks *tasks, struct process *process, pid_t tid)
{
	struct thread_list *list = thread_list_of(process);
	uint32_t index = map_get(&tasks->thread_index, key_of(process, tid));

	if (index == NONE) {
		index = (uint32_t)list->count;
		map_put(&tasks->thread_index, key_of(process, tid), index);
		ARRAY_PUSH(*list, (struct thread){ .tid = tid, .slot = NONE });
	}
	list->at[index].found_in = tasks_frame(tasks);
	return &list->at[index];
}

void thread_drop_row(struct tasks *tasks, struct thread *thread)
{
	if (thread->slot != NONE)
		table_remove(tasks->thread->table, thread->slot);
	thread->slot = NONE;
}

/* The last thread takes its place. */
static void drop(struct tasks *tasks, const struct process *process, size_t index)
{
	struct thread_list *list = process->thread_list;
	struct thread *thread = &list->at[index], *last = &list->at[--list->count];

	for (int i = 0; i < SUM_COUNT; i++)
		list->ended[i] += thread->counts[i] == MISSING ? 0 : thread->counts[i];
	thread_drop_row(tasks, thread);
	task_files_close(thread->fds, COUNT_OF(thread->fds));
	map_put(&tasks->thread_index, key_of(process, last->tid), (uint32_t)index);
	map_remove(&tasks->thread_index, key_of(process, thread->tid));
	*thread = *last;
}

void thread_list_free(struct tasks *tasks, struct process *process)
{
	if (!process->thread_list)
		return;
	while (process->thread_list->count)
		drop(tasks, process, 0);
	free(process->thread_list->at);
	free(process->thread_list);
	process->thread_list = NULL;
}

/* If a thread ends while the kernel lists it, the listing goes on by position, and can skip one. */
static bool was_skipped(const struct root *root, const struct process *process, pid_t tid)
{
	return root->real_proc && root_exists(root, PATH_OF("proc/%d/task/%d", process->pid, tid));
}

int thread_list_update(struct tasks *tasks, struct process *process, bool all_found)
{
	const struct root *root = tasks->sample->root;
	const struct thread_list *list = process->thread_list;
	int problem = 0;

	if (process->threads == 1) {
		thread_found(tasks, process, process->pid);
	} else if (!all_found) {
		problem = task_list(root, process->pid, &tasks->listed);
		for (size_t i = 0; i < tasks->listed.count; i++)
			thread_found(tasks, process, tasks->listed.at[i]);
	}
	for (size_t i = list->count; i--;)
		if (list->at[i].found_in != tasks_frame(tasks) &&
		    !was_skipped(root, process, list->at[i].tid))
			drop(tasks, process, i);
	return problem || list->count ? problem : ENOENT;
}
