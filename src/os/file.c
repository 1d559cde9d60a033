#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"

int file_write_all(int fd, const char *bytes, size_t len)
{
	while (len) {
		ssize_t written = write(fd, bytes, len);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return written ? errno : ENOSPC;
		bytes += written;
		len -= (size_t)written;
	}
	return 0;
}

int file_make_parents(int dir, const char *path)
{
	char *parent = mem_string(path);
	int problem = 0;

	for (char *slash = parent + (*parent == '/'); (slash = strchr(slash, '/'));
	     *slash++ = '/') {
		*slash = '\0';
		/* Below a directory that could not be made, ENOENT would hide the cause. */
		if (!mkdirat(dir, parent, 0700) || errno == EEXIST)
			problem = 0;
		else if (!problem || errno != ENOENT)
			problem = errno;
	}
	free(parent);
	return problem;
}

bool file_is_off_limits(const char *path)
{
	struct stat top, part;
	bool found = false;

	/* In a user namespace, what the real root owns seems to be another user's. */
	if (geteuid() || stat("/", &top))
		return false;
	for (size_t len = 1; !found && path[len - 1]; len++) {
		if (path[len] && path[len] != '/')
			continue;
		char *start = mem_copy(path, len);

		found = !stat(start, &part) && part.st_uid && part.st_uid != top.st_uid;
		free(start);
	}
	return found;
}

/* `like` is the file whose owner and mode to take on, or NULL. */
static int put_in_place(const char *path, const char *suffix, const struct buf *contents,
			const struct stat *like)
{
	struct buf target = { 0 }, temporary = { 0 };

	buf_printf(&target, "%s%s", path, suffix);
	buf_printf(&temporary, "%s.XXXXXX", target.data);
	int fd = mkostemp(temporary.data, O_CLOEXEC);
	int problem = fd < 0 ? errno : file_write_all(fd, contents->data, contents->len);

	/* Only root can give a file away, and only root needs to. */
	if (!problem && like && fchown(fd, like->st_uid, like->st_gid) && errno != EPERM &&
	    errno != EINVAL)
		problem = errno;
	if (!problem && ((like && fchmod(fd, like->st_mode & 0777)) || fsync(fd) ||
			 rename(temporary.data, target.data)))
		problem = errno;
	if (fd >= 0) {
		close(fd);
		if (problem)
			unlink(temporary.data);
	}
	buf_free(&target);
	buf_free(&temporary);
	return problem;
}

bool file_replace(const char *path, const struct buf *contents, const struct buf *old,
		  struct error *error)
{
	char *real = realpath(path, NULL);
	struct stat status;
	const struct stat *like = real && !stat(real, &status) ? &status : NULL;
	int problem = real ? 0 : file_make_parents(AT_FDCWD, path);

	if (like && !S_ISREG(like->st_mode)) {
		free(real);
		return FAIL(error, _("'%s' is not a regular file"), path);
	}
	if (like && access(real, W_OK))
		problem = errno;
	if (!problem && old)
		problem = put_in_place(real ? real : path, ".bak", old, like);
	if (!problem)
		problem = put_in_place(real ? real : path, "", contents, like);
	free(real);
	return !problem || FAIL(error, _("cannot write '%s': %s"), path, strerror(problem));
}
