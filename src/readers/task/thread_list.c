#include "readers/task/thread_list.h"

#include <errno.h>

struct tids {
	pid_t *at;
	size_t count, cap;
};

void thread_drop_row(struct tasks *tasks, struct thread *thread)
{
	if (thread->slot != NONE)
		table_remove(tasks->thread->table, thread->slot);
	thread->slot = NONE;
}

void threads_drop_rows(struct tasks *tasks, struct process *process)
{
	for (size_t i = 0; process->extra && i < process->extra->threads.count; i++)
		thread_drop_row(tasks, &process->extra->threads.at[i]);
	process->thread_held = 0;
}

/* `tids` are in order, and are freed. */
static void replace_list(struct tasks *tasks, struct process_extra *extra, struct tids tids)
{
	struct thread *list = mem_resize(NULL, tids.count, sizeof(*list));
	size_t old = 0;

	for (size_t i = 0; i < tids.count; i++) {
		while (old < extra->threads.count && extra->threads.at[old].tid < tids.at[i])
			thread_drop_row(tasks, &extra->threads.at[old++]);
		if (old < extra->threads.count && extra->threads.at[old].tid == tids.at[i])
			list[i] = extra->threads.at[old++];
		else
			list[i] = (struct thread){ .tid = tids.at[i], .slot = NONE };
	}
	while (old < extra->threads.count)
		thread_drop_row(tasks, &extra->threads.at[old++]);
	free(extra->threads.at);
	extra->threads.at = list;
	extra->threads.count = extra->threads.cap = tids.count;
	free(tids.at);
}

/* Where the records of this process, or of the next, begin. */
static size_t first_record(const struct tasks *tasks, pid_t pid)
{
	size_t low = 0, high = tasks->thread_records.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if ((pid_t)tasks->thread_records.at[middle]->process < pid)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool thread_list_from_records(struct tasks *tasks, struct process *process)
{
	size_t first = first_record(tasks, process->pid);
	size_t count = first_record(tasks, process->pid + 1) - first;
	struct tids tids = { 0 };

	if (!count || count != process->threads)
		return false;
	ARRAY_RESERVE(tids, count);
	for (size_t i = 0; i < count; i++)
		tids.at[tids.count++] = (pid_t)tasks->thread_records.at[first + i]->entry.pid;
	replace_list(tasks, process->extra, tids);
	for (size_t i = 0; i < count; i++)
		process->extra->threads.at[i].record = tasks->thread_records.at[first + i];
	return true;
}

static void note_tid(void *context, const char *name)
{
	struct tids *tids = context;

	if (task_pid_of(name))
		ARRAY_PUSH(*tids, task_pid_of(name));
}

static int compare_tids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

static void sort_tids(struct tids *tids)
{
	if (tids->count > 1)
		qsort(tids->at, tids->count, sizeof(pid_t), compare_tids);
}

/*
 * If a thread ends while the kernel lists it, the listing goes on by position and can skip a
 * live one. Taken for a new thread next time, that one would be added to the sums again.
 */
static void add_skipped(const struct root *root, const struct process *process, struct tids *tids)
{
	size_t listed = tids->count, at = 0;

	for (size_t i = 0; i < process->extra->threads.count; i++) {
		pid_t tid = process->extra->threads.at[i].tid;

		while (at < listed && tids->at[at] < tid)
			at++;
		if ((at == listed || tids->at[at] != tid) &&
		    root_exists(root, PATH_OF("proc/%d/task/%d", process->pid, tid)))
			ARRAY_PUSH(*tids, tid);
	}
	if (tids->count > listed)
		sort_tids(tids);
}

int thread_list_from_files(struct tasks *tasks, struct process *process)
{
	const struct root *root = tasks->sample->root;
	struct tids tids = { 0 };
	int problem = 0;

	if (process->threads == 1) {
		ARRAY_PUSH(tids, process->pid);
	} else {
		problem = root_list(root, PATH_OF("proc/%d/task", process->pid), note_tid, &tids);
		sort_tids(&tids);
		if (!problem && root->real_proc)
			add_skipped(root, process, &tids);
	}
	if (!problem && !tids.count)
		problem = ENOENT;
	replace_list(tasks, process->extra, tids);
	return problem;
}
