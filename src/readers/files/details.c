#include "readers/files/details.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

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
	return *target == '/' || !*target ? FILE_UNKNOWN : FILE_KERNEL;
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
	if (details->type == FILE_UNKNOWN && (!*target || text_ends_with(target, DELETED_MARK)))
		details->deleted = MISSING;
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

/* With AT_STATX_DONT_SYNC, NFS and FUSE answer from what they have. Others may ask their server. */
void details_add_status(struct file_details *details, const struct root *root, const char *path)
{
	const unsigned wanted = STATX_TYPE | STATX_NLINK | STATX_INO | STATX_SIZE | STATX_BTIME;
	struct statx status;

	if (!root->real_proc || statx(root->proc_fd, path, AT_STATX_DONT_SYNC, wanted, &status))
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

/* A call that hangs outlives its caller, so it works on copies. */
struct link_call {
	struct root root; /* of which only the descriptors are used */
	char path[ROOT_PATH_SIZE];
	struct file_details details;
};

static void call_status(void *data)
{
	struct link_call *call = data;

	details_add_status(&call->details, &call->root, call->path);
}

/* The link's own mode says how it was opened. */
static void call_link_mode(void *data)
{
	struct link_call *call = data;
	struct stat link;

	if (!call->root.real_proc ||
	    fstatat(call->root.proc_fd, call->path, &link, AT_SYMLINK_NOFOLLOW))
		return;
	if (link.st_mode & S_IWUSR)
		call->details.info.flags = link.st_mode & S_IRUSR ? O_RDWR : O_WRONLY;
	else
		call->details.info.flags = link.st_mode & S_IRUSR ? O_RDONLY : O_PATH;
}

static void add_by_call(struct file_details *details, const struct sample *sample,
			void (*work)(void *), pid_t source, const char *path)
{
	const struct slow_kind kind = { .what = N_("open file"), .work = work };
	struct link_call call = { .root = *sample->root, .details = *details };

	snprintf(call.path, sizeof(call.path), "%s", path);
	slow_call(sample_slow_pool(sample), &kind, source, &call);
	*details = call.details;
}

static void add_status(struct file_details *details, const struct sample *sample, const char *path)
{
	uint64_t mount = details->info.mount;

	add_by_call(details, sample, call_status, slow_mount(mount == MISSING ? 0 : mount), path);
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
		add_by_call(details, sample, call_link_mode, pid, path);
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

struct protocol_call {
	char path[PATH_MAX];
	char name[32];
};

static void call_protocol(void *data)
{
	struct protocol_call *call = data;

	getxattr(call->path, "system.sockprotoname", call->name, sizeof(call->name) - 1);
}

void details_socket_protocol(const struct sample *sample, pid_t pid, int fd, char *name,
			     size_t size)
{
	static const struct slow_kind kind = { .what = N_("open file"), .work = call_protocol };
	const struct root *root = sample->root;
	struct protocol_call call = { .name = "" };

	snprintf(call.path, sizeof(call.path), "%s/proc/%d/fd/%d", root->path ? root->path : "",
		 pid, fd);
	if (root->real_proc)
		slow_call(sample_slow_pool(sample), &kind, pid, &call);
	/* The kernel has "UNIX-STREAM" and "TCPv6" too. */
	snprintf(name, size, "%.*s", (int)strcspn(call.name, "-v"), call.name);
	for (; *name; name++)
		*name = (char)(*name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name);
}
