#include "readers/files/details.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/text.h"
#include "os/slow_pass.h"

static enum file_type target_type(const char *target)
{
	if (!strncmp(target, "pipe:[", strlen("pipe:[")))
		return FILE_PIPE;
	if (!strncmp(target, "socket:[", strlen("socket:[")))
		return FILE_SOCKET;
	if (!strncmp(target, "/memfd:", strlen("/memfd:")) && text_ends_with(target, DELETED_MARK))
		return FILE_MEMFD;
	return *target == '/' ? FILE_UNKNOWN : FILE_KERNEL;
}

/* The number in a link such as "pipe:[123]" or "net:[4026531840]". */
static uint64_t inode_in(const char *target)
{
	const char *digits = strstr(target, ":[");
	char *end;

	if (*target == '/' || !digits)
		return MISSING;
	uint64_t inode = strtoull(digits + 2, &end, 10);

	return inode && !strcmp(end, "]") ? MIN(inode, MISSING) : MISSING;
}

void details_from_target(struct file_details *details, const char *target)
{
	*details = (struct file_details){ .type = target_type(target),
					  .info = FDINFO_UNKNOWN,
					  .device = MISSING,
					  .inode = inode_in(target),
					  .size = MISSING,
					  .born = MISSING };
	/* Those words can be part of a real name. */
	if (details->type == FILE_UNKNOWN && text_ends_with(target, DELETED_MARK))
		details->deleted = MISSING;
}

struct status_call {
	int directory;
	char path[ROOT_PATH_SIZE];
	int flags;
	bool is_answered;
	struct statx status;
};

static void call_statx(void *data)
{
	const unsigned wanted =
		STATX_TYPE | STATX_MODE | STATX_NLINK | STATX_INO | STATX_SIZE | STATX_BTIME;
	struct status_call *call = data;

	call->is_answered = !statx(call->directory, call->path, call->flags, wanted, &call->status);
}

/* With AT_STATX_DONT_SYNC, NFS and FUSE answer from what they have. Others may ask their server. */
static bool ask_status(const struct sample *sample, pid_t source, const char *path, int flags,
		       struct statx *status)
{
	static const struct slow_kind kind = { .what = N_("open file"), .work = call_statx };
	struct status_call call = { sample->root->proc_fd, .flags = flags | AT_STATX_DONT_SYNC };

	if (!sample->root->real_proc)
		return false;
	snprintf(call.path, sizeof(call.path), "%s", path);
	slow_call(sample_slow_pool(sample), &kind, source, &call);
	*status = call.status;
	return call.is_answered;
}

static enum file_type type_of_mode(unsigned mode)
{
	switch (mode & S_IFMT) {
	case S_IFREG:
		return FILE_REGULAR;
	case S_IFDIR:
		return FILE_DIRECTORY;
	case S_IFLNK:
		return FILE_LINK;
	case S_IFCHR:
		return FILE_CHARACTER;
	case S_IFBLK:
		return FILE_BLOCK;
	case S_IFIFO:
		return FILE_FIFO;
	default:
		return FILE_UNKNOWN;
	}
}

static void add_status(struct file_details *details, const struct sample *sample, const char *path)
{
	uint64_t mount = details->info.mount;
	struct statx status;

	if (!ask_status(sample, slow_mount(mount == MISSING ? 0 : mount), path, 0, &status))
		return;
	if (details->type == FILE_UNKNOWN)
		details->type = type_of_mode(status.stx_mode);
	details->device = makedev(status.stx_dev_major, status.stx_dev_minor);
	details->inode = MIN((uint64_t)status.stx_ino, MISSING);
	if (S_ISREG(status.stx_mode) && status.stx_mask & STATX_SIZE)
		details->size = MIN((uint64_t)status.stx_size, MISSING);
	if (status.stx_mask & STATX_BTIME)
		details->born =
			(uint64_t)status.stx_btime.tv_sec * NS_PER_SEC + status.stx_btime.tv_nsec;
	if (details->deleted == MISSING)
		details->deleted = !status.stx_nlink;
}

/* The link's own mode says how it was opened. */
static void add_link_mode(struct file_details *details, const struct sample *sample, pid_t pid,
			  const char *path)
{
	struct statx link;

	if (!ask_status(sample, pid, path, AT_SYMLINK_NOFOLLOW, &link))
		return;
	if (link.stx_mode & S_IWUSR)
		details->info.flags = link.stx_mode & S_IRUSR ? O_RDWR : O_WRONLY;
	else
		details->info.flags = link.stx_mode & S_IRUSR ? O_RDONLY : O_PATH;
}

static int add_fdinfo(struct file_details *details, const struct sample *sample, pid_t pid, int fd)
{
	struct buf text = { 0 };
	int problem = slow_read_path(sample_slow_pool(sample), pid, root_read, sample->root,
				     PATH_OF("proc/%d/fdinfo/%d", pid, fd), &text);

	if (!problem)
		details->info = fdinfo_parse(text.data);
	if (details->inode == MISSING)
		details->inode = details->info.inode;
	buf_free(&text);
	/* A tree need not have the file. */
	return sample->root->real_proc ? problem : 0;
}

int details_of_descriptor(struct file_details *details, const struct sample *sample, pid_t pid,
			  int fd, const char *target)
{
	details_from_target(details, target);
	if (details->type == FILE_SOCKET) {
		details->info.flags = O_RDWR;
		return 0;
	}
	const char *path = PATH_OF("%d/fd/%d", pid, fd);

	/* An epoll's fdinfo can run to megabytes, and on some kernels an io_uring's is unsafe. */
	if (details->type == FILE_KERNEL) {
		add_link_mode(details, sample, pid, path);
		return 0;
	}
	int problem = add_fdinfo(details, sample, pid, fd);

	if (!problem && details->type != FILE_PIPE)
		add_status(details, sample, path);
	return problem;
}

void details_of_link(struct file_details *details, const struct sample *sample, pid_t pid,
		     const char *link, const char *target)
{
	details_from_target(details, target);
	add_status(details, sample, PATH_OF("%d/%s", pid, link));
}
