/* How many descriptors a process has open. To list them costs a microsecond each, so that is last.
 */
#include <errno.h>
#include <sys/stat.h>

#include "readers/task/task.h"

/* Since Linux 6.2 the size of fd/ is the count, which anyone may know. Before, it is always 0. */
static bool size_is_count(const struct root *root)
{
	struct stat status;

	/* Another namespace's procfs has no "self". */
	return root->real_proc &&
	       (!fstatat(root->proc_fd, "self/fd", &status, 0) ||
		!fstatat(root->proc_fd, "1/fd", &status, 0)) &&
	       status.st_size;
}

/* What a descriptor points at can be private, so a capture keeps only their number. */
static int count(const struct root *root, pid_t pid, bool by_size, uint64_t *open)
{
	struct stat status;

	if (by_size) {
		if (fstatat(root->proc_fd, PATH_OF("%d/fd", pid), &status, 0))
			return errno;
		*open = (uint64_t)status.st_size;
		return 0;
	}
	int problem = root_count(root, PATH_OF("proc/%d/fd", pid), open);

	if (problem == ENOENT && root_read_uint(root, PATH_OF("proc/%d/fd_count", pid), open))
		return 0;
	return problem;
}

void handles_begin(struct tasks *tasks)
{
	tasks->fd_size_is_count = size_is_count(tasks->sample->root);
}

static bool iterator_has_counted(const struct process *process)
{
	return process->record && process->record->descriptors;
}

int handles_count(const struct tasks *tasks, const struct process *process, uint64_t *open)
{
	const struct root *root = tasks->sample->root;

	if (!iterator_has_counted(process))
		return count(root, process->pid, tasks->fd_size_is_count && root->real_proc, open);
	*open = process->record->descriptors - 1;
	return 0;
}

/* Where every process runs, a call for each in each sample is too much. */
static bool is_time_for_sizes(const struct store *store)
{
	const int64_t period = 4 * NS_PER_SEC;

	return store->now.boot / period != (store->now.boot - store->interval) / period;
}

/* For a count that nobody watches. It changes only when its process runs. */
bool handles_are_due(const struct tasks *tasks, uint32_t slot)
{
	const struct process *process = &tasks->processes.at[slot];
	bool has_turn = fresh_turn(tasks->table->store, slot);

	if (!(process->outdated & BIT(TASK_HANDLES)))
		return has_turn && task_status(&tasks->task[TASK_HANDLES], slot) == STATUS_FAILED;
	return has_turn || iterator_has_counted(process) ||
	       (tasks->fd_size_is_count && is_time_for_sizes(tasks->table->store));
}

void handles_capture(struct capture *capture, pid_t pid)
{
	uint64_t open = 0;

	if (!count(capture->from, pid, size_is_count(capture->from), &open))
		capture_number(capture, PATH_OF("proc/%d/fd_count", pid), open);
}
