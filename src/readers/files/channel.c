#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "readers/fds/fd_dir.h"
#include "readers/files/peers.h"

bool channel_from(const struct file_details *details, pid_t pid, struct channel *channel)
{
	enum file_type type = details->type;

	if ((type != FILE_PIPE && type != FILE_FIFO && type != FILE_SOCKET) ||
	    details->inode == MISSING)
		return false;
	*channel =
		(struct channel){ .pid = pid,
				  .type = type,
				  .device = type == FILE_FIFO ? details->device : 0,
				  .inode = details->inode,
				  .reads = type == FILE_SOCKET || fdinfo_reads(&details->info),
				  .writes = type == FILE_SOCKET || fdinfo_writes(&details->info) };
	return true;
}

struct inquiry {
	const struct sample *sample;
	pid_t pid;
	int fd;
	struct channel *channel;
	int problem;
};

/* A pass that begins again frees nothing, so the target is kept on the stack. */
static int read_target(const struct inquiry *inquiry, pid_t via, char target[PATH_MAX])
{
	struct buf text = { 0 };
	int problem = fd_dir_target(inquiry->sample->root, sample_slow_pool(inquiry->sample), via,
				    inquiry->fd, &text);

	snprintf(target, PATH_MAX, "%s", buf_text(&text));
	buf_free(&text);
	return problem;
}

/* A pass of os/slow_pass.h. */
static void inquire(void *context)
{
	struct inquiry *inquiry = context;
	struct file_details details;
	char target[PATH_MAX];
	pid_t via = inquiry->pid;
	int problem = read_target(inquiry, via, target);

	/* Its main thread may have exited. */
	if (problem == ENOENT || problem == EACCES) {
		via = fd_dir_live_thread(inquiry->sample->root, via);
		problem = via == inquiry->pid ? problem : read_target(inquiry, via, target);
	}
	if (!problem)
		problem =
			details_of_descriptor(&details, inquiry->sample, via, inquiry->fd, target);
	if (!problem && !channel_from(&details, inquiry->pid, inquiry->channel))
		problem = ENOTSOCK;
	inquiry->problem = problem;
}

int channel_of(const struct sample *sample, pid_t pid, int fd, struct channel *channel)
{
	struct inquiry inquiry = { sample, pid, fd, channel, 0 };

	slow_pass(sample_slow_pool(sample), inquire, &inquiry);
	return inquiry.problem;
}
