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
		problem = mkdirat(dir, parent, 0700) && errno != EEXIST ? errno : 0;
	}
	free(parent);
	return problem;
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
