/* The descriptor that a thread waits on. */
#include <string.h>

#include "base/text.h"
#include "readers/fds/fd_dir.h"
#include "readers/files/details.h"
#include "readers/waits/wait.h"

static struct fdinfo read_info(const struct thread_at *thread, int fd, struct buf *text)
{
	return root_read(thread->root, PATH_OF("proc/%d/fdinfo/%d", thread->tid, fd), text)
		       ? FDINFO_UNKNOWN
		       : fdinfo_parse(text->data);
}

void descriptor_describe(const struct thread_at *thread, struct wait *wait, struct buf *text)
{
	uint64_t inode = read_info(thread, wait->fd, text).inode;

	wait->inode = inode == MISSING ? 0 : inode;
}

struct inference {
	const struct thread_at *thread;
	struct wait *wait;
	struct buf *text;
	bool ambiguous;
};

static bool is_pipe(const struct thread_at *thread, const struct open_file *file)
{
	struct file_details details;

	details_from_target(&details, file->target);
	/* Only its filesystem tells a FIFO from a file. */
	if (*file->target == '/')
		details_add_status(&details, thread->root,
				   PATH_OF("%d/fd/%d", thread->tid, file->fd));
	return details.type == FILE_PIPE || details.type == FILE_FIFO;
}

static bool fits(const struct inference *inference, const struct open_file *file)
{
	static const char *const not_locked[] = { "/dev/pts/", "/dev/tty", "/dev/null", "/proc/",
						  NULL };
	const struct wait *wait = inference->wait;

	if (wait->kind == WAIT_LOCK && wait->inode)
		return *file->target == '/' &&
		       read_info(inference->thread, file->fd, inference->text).inode == wait->inode;
	if (wait->kind == WAIT_LOCK)
		return file->fd > 2 && *file->target == '/' &&
		       !text_has_prefix(file->target, not_locked);
	if (!is_pipe(inference->thread, file))
		return false;
	struct fdinfo info = read_info(inference->thread, file->fd, inference->text);

	return wait->kind == WAIT_PIPE_FULL ? fdinfo_writes(&info) : fdinfo_reads(&info);
}

static void consider(void *context, const struct open_file *file)
{
	struct inference *inference = context;
	struct wait *wait = inference->wait;

	if (!fits(inference, file))
		return;
	if (wait->file) {
		inference->ambiguous |= strcmp(wait->file, file->target) != 0;
		return;
	}
	wait->file = mem_string(file->target);
	wait->fd = file->fd;
}

void descriptor_infer(const struct thread_at *thread, struct wait *wait, struct buf *text)
{
	struct inference inference = { thread, wait, .text = text };
	int next = 0;
	int problem = fd_dir_list(thread->root, NULL, thread->tid, &next, FD_DIR_SLICE, consider,
				  &inference);

	/* With an inode to go by, the descriptors that were not listed cannot make it ambiguous. */
	if (problem || inference.ambiguous || (next && !wait->inode)) {
		free(wait->file);
		wait->file = NULL;
		wait->fd = -1;
	}
	if (wait->file)
		descriptor_describe(thread, wait, text);
}
