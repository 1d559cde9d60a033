#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/scan.h"
#include "readers/task/task.h"

const char *const task_file_names[FILE_COUNT] = {
	[FILE_STAT] = "stat",          [FILE_STATM] = "statm",
	[FILE_CMDLINE] = "cmdline",    [FILE_IO] = "io",
	[FILE_STATUS] = "status",      [FILE_SCHEDSTAT] = "schedstat",
	[FILE_SMAPS] = "smaps_rollup",
};

enum {
	/* `status` grows with the user's groups. */
	FILE_LIMIT = 1 << 20,
	/* Each open file takes 5 kB of the kernel's memory, and saves half of a read. */
	FD_LIMIT = 12288,
	FD_SPARE = 64,
};

pid_t task_pid_of(const char *name)
{
	uint64_t pid;

	return *name != '0' && scan_is_uint(name, &pid) && pid <= PID_LIMIT ? (pid_t)pid : 0;
}

void task_files_set_limits(struct tasks *tasks)
{
	struct rlimit files;

	if (tasks->sample->store->frugal || getrlimit(RLIMIT_NOFILE, &files) ||
	    files.rlim_cur <= FD_SPARE)
		return;
	rlim_t usable = MIN(files.rlim_cur, INT_MAX) - FD_SPARE;

	tasks->fd_limit = MIN(FD_LIMIT, usable > FD_LIMIT ? usable / 4 * 3 : usable / 2);
	tasks->fd_ceiling = (int)usable + FD_SPARE / 2;
}

void task_files_close(struct tasks *tasks, struct process *process)
{
	for (int i = 0; process->extra && i < FILES_KEPT; i++) {
		if (!process->extra->fds[i])
			continue;
		close(process->extra->fds[i] - 1);
		process->extra->fds[i] = 0;
		tasks->fds_kept--;
	}
}

static int open_file(const struct root *root, const struct process *process, pid_t tid,
		     enum task_file file)
{
	const char *name = task_file_names[file];

	if (tid) {
		int fd = root_open_file(
			root, PATH_OF("proc/%d/task/%d/%s", process->pid, tid, name), O_RDONLY);

		/* A tree may leave out task/ where it would only repeat the process's files. */
		if (fd != -ENOENT || root->real_proc || process->threads != 1 ||
		    tid != process->pid)
			return fd;
	}
	return root_open_file(root, PATH_OF("proc/%d/%s", process->pid, name), O_RDONLY);
}

int task_file_read(struct tasks *tasks, struct process *process, pid_t tid, enum task_file file)
{
	bool keepable = !tid && file < FILES_KEPT;

	if (keepable && process->extra && process->extra->fds[file]) {
		if (!root_read_fd(process->extra->fds[file] - 1, tasks->text, FILE_LIMIT, true))
			return 0;
		/* The descriptor is of the process that was; another may have its PID now. */
		task_files_close(tasks, process);
	}
	int fd = open_file(tasks->sample->root, process, tid, file);

	if (fd < 0)
		return -fd;
	int problem = root_read_fd(fd, tasks->text, FILE_LIMIT, true);
	bool room = tasks->fds_kept < tasks->fd_limit && fd < tasks->fd_ceiling;

	if (problem || !keepable || !process->keep_open || !room) {
		close(fd);
		return problem;
	}
	process_extra(process)->fds[file] = fd + 1;
	tasks->fds_kept++;
	return 0;
}

bool task_is_gone(const struct tasks *tasks, int problem)
{
	return tasks->sample->root->real_proc && (problem == ENOENT || problem == ESRCH);
}

enum birth task_birth(const struct tasks *tasks, int64_t start)
{
	bool fresh = start != STAT_ABSENT &&
		     sample_saw_start(tasks->sample, start * NS_PER_TICK, NS_PER_TICK);

	return fresh ? BORN_FROM_ZERO : BORN_UNSEEN;
}

/* What a descriptor points at can be private, so a capture keeps only their number. */
int task_count_handles(const struct root *root, pid_t pid, uint64_t *count)
{
	int problem = root_count(root, PATH_OF("proc/%d/fd", pid), count);

	if (problem == ENOENT && root_read_uint(root, PATH_OF("proc/%d/fd_count", pid), count))
		return 0;
	return problem;
}
