#include "os/logfile.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/file.h"

enum { FLAGS = O_RDWR | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, SECTOR = 4096 };

/* A file system that has no locks is no reason not to write. */
static int lock(int fd, const char *path, struct error *error)
{
	if (!fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) ||
	    (errno != EAGAIN && errno != EACCES))
		return fd;
	error_set(error, _("'%s' is being written by another process"), path);
	close(fd);
	return -1;
}

int logfile_create(const char *path, struct error *error)
{
	int fd = open(path, FLAGS | O_CREAT | O_EXCL, 0600);

	if (fd < 0) {
		int problem = errno;

		error_set(error, _("cannot create '%s': %s"), path, strerror(problem));
		errno = problem;
		return -1;
	}
	/* The umask may have taken too much. */
	fchmod(fd, 0600);
	return lock(fd, path, error);
}

/* In a shared directory, someone may have put a file there to read what we write. */
static bool is_fit(const struct stat *status, const char *path, struct error *error)
{
	if (!S_ISREG(status->st_mode))
		return FAIL(error,
			    S_ISDIR(status->st_mode) ? _("'%s' is a directory")
						     : _("'%s' is not a regular file"),
			    path);
	return status->st_uid == geteuid() || FAIL(error, _("'%s' belongs to another user"), path);
}

int logfile_open(const char *path, struct error *error)
{
	struct stat status;

	if (lstat(path, &status))
		return logfile_create(path, error);
	bool is_link = S_ISLNK(status.st_mode);

	if (is_link && status.st_uid && status.st_uid != geteuid()) {
		error_set(error, _("'%s' is a link that another user made"), path);
		return -1;
	}
	/* Merely opening a device can make it act. */
	if (!stat(path, &status) && !is_fit(&status, path, error))
		return -1;
	int fd = open(path, FLAGS | (is_link ? 0 : O_NOFOLLOW));

	if (fd < 0 || fstat(fd, &status))
		error_set(error, _("cannot write '%s': %s"), path, strerror(errno));
	else if (is_fit(&status, path, error))
		return lock(fd, path, error);
	if (fd >= 0)
		close(fd);
	return -1;
}

bool logfile_is_locked(int fd)
{
	struct flock wanted = { .l_type = F_RDLCK };

	return !fcntl(fd, F_OFD_GETLK, &wanted) && wanted.l_type != F_UNLCK;
}

int logfile_append(int fd, const struct buf *bytes)
{
	off_t end = lseek(fd, 0, SEEK_END);
	int problem = end < 0 ? errno : file_write_all(fd, bytes->data, bytes->len);

	while (problem && end >= 0 && ftruncate(fd, end) && errno == EINTR)
		continue;
	return problem;
}

void logfile_read(int fd, int64_t offset, size_t size, struct buf *bytes)
{
	buf_truncate(bytes, 0);
	char *room = buf_room(bytes, size);

	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, room + done, size - done, offset + (off_t)done);

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0) {
			size_t to_next = SECTOR - (size_t)((offset + (off_t)done) % SECTOR);

			got = (ssize_t)MIN(to_next, size - done);
			memset(room + done, 0, (size_t)got);
		}
		done += (size_t)got;
	}
	buf_commit(bytes, size);
}
