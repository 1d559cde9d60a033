#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "readers/procfs/task.h"

static const char *const file_names[FILE_COUNT] = {
	[FILE_STAT] = "stat",          [FILE_STATM] = "statm",
	[FILE_CMDLINE] = "cmdline",    [FILE_IO] = "io",
	[FILE_STATUS] = "status",      [FILE_SCHEDSTAT] = "schedstat",
	[FILE_SMAPS] = "smaps_rollup",
};

/* A command line can run to megabytes. `status` grows with the user's groups. */
enum { CMDLINE_LIMIT = 16384, FILE_LIMIT = 1 << 20 };

pid_t task_pid_of(const char *name)
{
	uint64_t pid;

	return *name != '0' && scan_is_uint(name, &pid) && pid <= PID_LIMIT ? (pid_t)pid : 0;
}

struct process_extra *task_extra(struct process *process)
{
	if (!process->extra)
		process->extra = mem_zero(1, sizeof(*process->extra));
	return process->extra;
}

void task_files_close(struct task_context *context, struct process *process)
{
	for (int i = 0; process->extra && i < DESCRIPTORS_KEPT; i++) {
		if (!process->extra->fds[i])
			continue;
		close(process->extra->fds[i] - 1);
		process->extra->fds[i] = 0;
		context->fds_kept--;
	}
}

static bool keep_or_close(struct task_context *context, struct process *process, int which, int fd,
			  bool wanted)
{
	if (!wanted || context->fds_kept >= context->fd_limit || fd >= context->fd_ceiling) {
		close(fd);
		return false;
	}
	task_extra(process)->fds[which] = fd + 1;
	context->fds_kept++;
	return true;
}

static int open_file(const struct root *root, const struct process *process, pid_t tid,
		     enum task_file file)
{
	const char *name = file_names[file];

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

int task_file_read(struct task_context *context, struct process *process, pid_t tid,
		   enum task_file file)
{
	size_t limit = file == FILE_CMDLINE ? CMDLINE_LIMIT : FILE_LIMIT;
	bool keepable = !tid && file < FILES_KEPT;

	if (keepable && process->extra && process->extra->fds[file]) {
		if (!root_read_fd(process->extra->fds[file] - 1, context->text, limit, true))
			return 0;
		/* The descriptor is of the process that was; its PID may have an heir. */
		task_files_close(context, process);
	}
	int fd = open_file(context->sample->root, process, tid, file);

	if (fd < 0)
		return -fd;
	int problem = root_read_fd(fd, context->text, limit, true);

	/* Opening costs more than reading, and what ran twice in a row is likely to run again. */
	bool keep = process->keep_open || (file == FILE_STAT && context->keep_every_stat);

	keep_or_close(context, process, (int)file, fd, !problem && keepable && keep);
	return problem;
}

bool task_directory_status(struct task_context *context, struct process *process,
			   enum task_directory which, struct stat *status)
{
	/* They save less than the files do, so they leave those the last of the descriptors. */
	bool room = context->fds_kept < context->fd_limit / 2;

	if (!process->keep_open || !process->extra || !(process->extra->fds[which] || room))
		return false;
	if (!process->extra->fds[which]) {
		int fd = root_open_file(context->sample->root,
					PATH_OF("proc/%d/%s", process->pid,
						which == DIRECTORY_HANDLES ? "fd" : "."),
					O_PATH | O_DIRECTORY);

		if (fd < 0 || !keep_or_close(context, process, (int)which, fd, true))
			return false;
	}
	return !fstat(process->extra->fds[which] - 1, status);
}

bool task_is_gone(const struct task_context *context, int problem)
{
	return context->sample->root->real_proc && (problem == ENOENT || problem == ESRCH);
}

enum birth task_birth(const struct task_context *context, int64_t start)
{
	bool fresh = start != STAT_ABSENT &&
		     sample_saw_start(context->sample, start * NS_PER_TICK, NS_PER_TICK);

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

struct walk {
	struct capture *capture;
	struct users users;
	struct map uids_written;
	struct buf passwd;
	pid_t pid;
};

/* The tree's etc/passwd has only the names of users that have a process, and nothing about them. */
static void note_user(struct walk *walk, char *status)
{
	uint64_t uids[2];

	if (scan_labelled(status, "\nUid:", uids, 2) != 2 ||
	    map_get(&walk->uids_written, uids[1]) != NONE)
		return;
	map_put(&walk->uids_written, uids[1], 0);
	buf_printf(&walk->passwd, "%s:x:%u::::\n",
		   users_name(&walk->users, walk->capture->from, (uint32_t)uids[1]),
		   (unsigned)uids[1]);
}

static void capture_thread(void *context, const char *name)
{
	static const enum task_file files[] = { FILE_STAT, FILE_SCHEDSTAT, FILE_STATUS };
	struct walk *walk = context;

	for (size_t i = 0; task_pid_of(name) && i < COUNT_OF(files); i++) {
		if (!capture_file(walk->capture, PATH_OF("proc/%d/task/%s/%s", walk->pid, name,
							 file_names[files[i]])))
			continue;
		if (files[i] == FILE_STATUS)
			note_user(walk, walk->capture->text.data);
	}
}

static void capture_handles(struct walk *walk)
{
	uint64_t count;

	if (!task_count_handles(walk->capture->from, walk->pid, &count))
		capture_number(walk->capture, PATH_OF("proc/%d/fd_count", walk->pid), count);
}

static void capture_process(void *context, const char *name)
{
	struct walk *walk = context;

	walk->pid = task_pid_of(name);
	if (!walk->pid || walk->capture->failed)
		return;
	for (int file = 0; file < FILE_COUNT; file++) {
		if (file == FILE_CMDLINE && walk->capture->no_cmdline)
			continue;
		bool copied =
			capture_file(walk->capture, PATH_OF("proc/%s/%s", name, file_names[file]));

		if (!copied && file == FILE_STAT)
			return;
		if (copied && file == FILE_STATUS)
			note_user(walk, walk->capture->text.data);
	}
	capture_handles(walk);
	root_list(walk->capture->from, PATH_OF("proc/%s/task", name), capture_thread, walk);
}

void task_capture(struct capture *capture)
{
	struct walk walk = { .capture = capture };

	root_list(capture->from, "proc", capture_process, &walk);
	capture_write(capture, "etc/passwd", buf_text(&walk.passwd), walk.passwd.len);
	users_forget(&walk.users);
	map_free(&walk.uids_written);
	buf_free(&walk.passwd);
}
