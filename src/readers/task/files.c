/*
 * The files of processes and threads. stat and io wait while their process is in exec, which can
 * itself wait for ever: for the memory lock of a parent whose memory it shares, or to close a file
 * on a hung filesystem. So they are read through os/slow_pass.h.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/scan.h"
#include "readers/task/thread_list.h"

enum {
	/* Each open file takes 5 kB of the kernel's memory, and saves half of a read. */
	FD_LIMIT = 12288,
	FD_SPARE = 64,
};

static int open_file(const struct root *root, const struct process *process, pid_t tid,
		     enum task_file file)
{
	static const char *const names[] = { "stat", "statm", "io", "status", "schedstat" };

	if (!tid)
		return root_open_file(root, PATH_OF("proc/%d/%s", process->pid, names[file]),
				      O_RDONLY);
	int fd = root_open_file(root, PATH_OF("proc/%d/task/%d/%s", process->pid, tid, names[file]),
				O_RDONLY);
	/* A tree may leave out task/ where it would only repeat the process's files. */
	bool stands_in = !root->real_proc && process->threads == 1 && tid == process->pid;

	return fd == -ENOENT && stands_in ? open_file(root, process, 0, file) : fd;
}

/* Where the file's descriptor is kept, plus one. NULL if it is not worth keeping. */
static int *kept_fd(struct tasks *tasks, struct process *process, pid_t tid, enum task_file file)
{
	if (!tid) {
		process->fds_used |= file < FILES_KEPT;
		return file < FILES_KEPT ? &process->fds[file] : NULL;
	}
	struct thread *thread = thread_known(tasks, process, tid);

	if (!thread || !thread->active)
		return NULL;
	return file == FILE_STAT        ? &thread->fds[0]
	       : file == FILE_SCHEDSTAT ? &thread->fds[1]
					: NULL;
}

int task_file_read(struct tasks *tasks, struct process *process, pid_t tid, enum task_file file)
{
	bool can_hang = (file == FILE_STAT || file == FILE_IO) && process->pid != tasks->own_pid;
	struct slow_pool *pool = can_hang ? sample_slow_pool(tasks->sample) : NULL;
	int *kept = kept_fd(tasks, process, tid, file);

	slow_pass_move(pool);
	if (kept && *kept) {
		if (!slow_read_fd(pool, process->pid, *kept - 1, true, &tasks->text))
			return 0;
		/* The descriptor is of the task that was; another may have its number now. */
		task_files_close(kept, 1);
	}
	int fd = open_file(tasks->sample->root, process, tid, file);
	int problem = fd < 0 ? -fd : slow_read_fd(pool, process->pid, fd, false, &tasks->text);

	if (!problem && kept && fd < tasks->fd_ceiling)
		*kept = fd + 1;
	else if (fd >= 0)
		close(fd);
	process->stalled |= problem == ETIMEDOUT;
	return problem;
}

void task_files_close(int *kept, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (kept[i])
			close(kept[i] - 1);
		kept[i] = 0;
	}
}

int task_fd_ceiling(const struct store *store)
{
	struct rlimit files;

	if (store->frugal || getrlimit(RLIMIT_NOFILE, &files) || files.rlim_cur <= FD_SPARE)
		return 0;
	rlim_t usable = files.rlim_cur - FD_SPARE;

	return (int)MIN(FD_LIMIT, usable > FD_LIMIT ? usable / 4 * 3 : usable / 2);
}

int task_read_stat(struct tasks *tasks, struct process *process, pid_t tid,
		   const struct task_record *record, struct taskstat *stat)
{
	if (record && task_record_stat(record, tasks->page_kib, stat))
		return 0;
	int problem = task_file_read(tasks, process, tid, FILE_STAT);

	if (!problem && taskstat_parse(tasks->text.data, stat))
		return 0;
	stat->column[STAT_START] = STAT_ABSENT;
	return problem ? problem : EINVAL;
}

static int pair_in_record(const struct task_record *record, enum task_file file, uint64_t pair[2])
{
	const uint64_t pairs[][2] = {
		[FILE_STATM] = { record->vm_pages, record->rss_pages },
		[FILE_IO] = { record->sums.read_bytes, record->sums.write_bytes },
		[FILE_STATUS] = { record->forced_switches, record->voluntary_switches },
		[FILE_SCHEDSTAT] = { record->sums.runtime,
				     record->has_wait ? record->wait : MISSING },
	};

	memcpy(pair, pairs[file], sizeof(pairs[file]));
	return file == FILE_IO && !record->has_io ? EOPNOTSUPP : 0;
}

int task_read_pair(struct tasks *tasks, struct process *process, pid_t tid,
		   const struct task_record *record, enum task_file file, uint64_t pair[2])
{
	static const struct procfs_label labels[][2] = {
		[FILE_IO] = { { "read_bytes:", 0 }, { "write_bytes:", 1 } },
		[FILE_STATUS] = { { "nonvoluntary_ctxt_switches:", 0 },
				  { "voluntary_ctxt_switches:", 1 } },
	};

	if (record)
		return pair_in_record(record, file, pair);
	int problem = task_file_read(tasks, process, tid, file);

	values_clear(pair, 2);
	if (problem)
		return problem;
	if (file == FILE_IO || file == FILE_STATUS)
		return procfs_parse_labels(tasks->text.data, labels[file], 2, pair) ? 0 : EINVAL;
	char *line = scan_line(&(char *){ tasks->text.data });

	return line && scan_uints(&line, pair, 2) == 2 ? 0 : EINVAL;
}

int task_read_status(struct tasks *tasks, struct process *process, pid_t tid, const char *label,
		     uint64_t *numbers, size_t count)
{
	int problem = task_file_read(tasks, process, tid, FILE_STATUS);

	if (problem)
		return problem;
	return scan_labelled(tasks->text.data, label, numbers, count) == count ? 0 : EINVAL;
}

static void note_listed(void *list, const char *name)
{
	uint64_t pid;

	if (*name != '0' && scan_is_uint(name, &pid) && pid <= PID_LIMIT)
		ARRAY_PUSH(*(struct pid_list *)list, (pid_t)pid);
}

int task_list(const struct root *root, pid_t pid, struct pid_list *list)
{
	list->count = 0;
	return root_list(root, pid ? PATH_OF("proc/%d/task", pid) : "proc", note_listed, list);
}

bool task_is_gone(const struct tasks *tasks, int problem)
{
	return tasks->sample->root->real_proc && (problem == ENOENT || problem == ESRCH);
}
