#include "readers/uring/finder.h"

#include <drilltop/counters.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/blob.h"
#include "readers/uring/fdinfo.h"

const char *const finder_names[FIND_KINDS] = {
	[FIND_RING] = "anon_inode:[io_uring]",
	[FIND_BLOCK] = "/memfd:" DRILLTOP_MEMFD_NAME " (deleted)",
};

static uint64_t own_inode(struct finder *finder, const struct root *root, enum find_kind kind,
			  uint64_t inode)
{
	int fd = finder->shared_inode || !root->real_proc ? -1 : eventfd(0, EFD_CLOEXEC);
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status))
		finder->shared_inode = status.st_ino;
	if (fd >= 0)
		close(fd);
	return kind == FIND_RING && inode == finder->shared_inode ? 0 : inode;
}

/* 0 if it does not say, as before Linux 5.14. */
static uint64_t inode_in_fdinfo(const struct root *root, pid_t pid, int fd)
{
	struct fdinfo info;

	if (fdinfo_read_path(root, PATH_OF("proc/%d/fdinfo/%d", pid, fd), &info) ||
	    info.form == FDINFO_OLD || info.value[FDINFO_INODE] == MISSING)
		return 0;
	return info.value[FDINFO_INODE];
}

/*
 * Gives the number as text. The descriptor may have become another file's a moment ago, so the
 * filesystem is told not to ask its server.
 */
static int inode_behind_link(const struct root *root, const char *path, struct buf *out)
{
	struct statx status;

	if (statx(root->proc_fd, path, AT_STATX_DONT_SYNC, STATX_INO, &status))
		return errno;
	buf_printf(out, "%ju", (uintmax_t)status.stx_ino);
	return 0;
}

/*
 * A file on any filesystem can have a block's name, so that link is not followed if fdinfo tells
 * the inode. None can have a ring's, whose fdinfo may be costly.
 */
static int read_inode(struct finder *finder, const struct root *root, pid_t pid, struct find *find)
{
	struct buf text = { 0 };

	find->inode = find->kind == FIND_BLOCK || !root->real_proc
			      ? inode_in_fdinfo(root, pid, find->fd)
			      : 0;
	if (find->inode || !root->real_proc)
		return 0;
	int problem = slow_read_path(finder->pool, pid, inode_behind_link, root,
				     PATH_OF("%d/fd/%d", pid, find->fd), &text);

	if (!problem)
		find->inode = own_inode(finder, root, find->kind, strtoull(text.data, NULL, 10));
	buf_free(&text);
	return problem;
}

bool finder_identify(struct finder *finder, const struct root *root, pid_t pid,
		     const struct open_file *file, struct find *find)
{
	find->fd = file->fd;
	if (file->fd >= 0)
		return !read_inode(finder, root, pid, find);
	find->inode = own_inode(finder, root, find->kind, file->inode);
	return find->inode;
}

bool finder_is_closed(struct finder *finder, const struct root *root, pid_t pid,
		      const struct find *find)
{
	struct buf target = { 0 };
	struct find now = *find;
	int problem = fd_dir_target(root, finder->pool, pid, find->fd, &target);
	bool same_kind = !strcmp(buf_text(&target), finder_names[find->kind]);

	buf_free(&target);
	if (!problem && same_kind)
		problem = read_inode(finder, root, pid, &now);
	if (problem)
		return problem == ENOENT || problem == ESRCH || !root->real_proc;
	return !same_kind || now.inode != find->inode;
}
