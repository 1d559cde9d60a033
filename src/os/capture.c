#include "os/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/file.h"

#define DEADLINE (500 * NS_PER_MS)

bool capture_begin(struct capture *capture, const struct root *from, const char *path,
		   struct error *error)
{
	uint64_t entries;

	*capture = (struct capture){ .from = from, .path = path };
	int problem = file_make_parents(AT_FDCWD, path);

	if (mkdir(path, 0700) && errno != EEXIST)
		return FAIL(error, _("cannot create '%s': %s"), path,
			    strerror(problem ? problem : errno));
	capture->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (capture->fd < 0)
		return FAIL(error, _("cannot open '%s': %s"), path, strerror(errno));
	if (root_count(&(struct root){ .fd = capture->fd }, ".", &entries) || entries) {
		close(capture->fd);
		return FAIL(error, _("'%s' is not empty; a capture never overwrites anything"),
			    path);
	}
	if (from->real_proc) {
		capture->pool = slow_pool_new();
		slow_pool_set_limits(capture->pool, DEADLINE, INT64_MAX);
	}
	return true;
}

bool capture_end(struct capture *capture, struct error *error)
{
	slow_pool_free(capture->pool);
	close(capture->fd);
	buf_free(&capture->text);
	if (capture->failed)
		*error = capture->error;
	return !capture->failed;
}

const struct root *capture_root(const struct capture *capture)
{
	return capture->from;
}

static void note_written(struct capture *capture, const char *path, int problem)
{
	if (problem)
		error_set(&capture->error, _("cannot write '%s/%s': %s"), capture->path, path,
			  strerror(problem));
	capture->failed = problem;
	capture->files++;
}

void capture_write(struct capture *capture, const char *path, const char *text, size_t len)
{
	const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC;

	if (capture->failed)
		return;
	int fd = openat(capture->fd, path, flags, 0600);
	int problem = fd < 0 && errno == ENOENT ? file_make_parents(capture->fd, path) : 0;

	if (fd < 0 && !problem)
		fd = openat(capture->fd, path, flags, 0600);
	if (!problem)
		problem = fd < 0 ? errno : file_write_all(fd, text, len);

	if (fd >= 0 && close(fd) && !problem)
		problem = errno;
	note_written(capture, path, problem);
}

void capture_number(struct capture *capture, const char *path, uint64_t number)
{
	char line[24];

	capture_write(capture, path, line,
		      snprintf(line, sizeof(line), "%ju\n", (uintmax_t)number));
}

int capture_read(struct capture *capture, slow_file_reader *read, const char *path)
{
	struct slow_read *slow = slow_file_new(capture->pool, NULL, 0);
	int problem = ETIMEDOUT;

	slow_file_start(slow, read, capture->from, path);
	slow_wait(capture->pool);
	if (slow_take(slow) == SLOW_DONE) {
		const struct slow_file *file = slow_file_answer(slow);

		problem = file->problem;
		buf_truncate(&capture->text, 0);
		buf_add(&capture->text, file->text, file->len);
	} else if (slow_is_settled(slow)) { /* No helper could be had. */
		problem = read(capture->from, path, &capture->text);
	}
	slow_free(slow);
	return problem;
}

bool capture_file_as(struct capture *capture, const char *from, const char *to)
{
	int problem = capture_read(capture, root_read, from);

	capture->hung += problem == ETIMEDOUT;
	capture->denied += problem == EACCES || problem == EPERM;
	if (!problem)
		capture_write(capture, to, capture->text.data, capture->text.len);
	return !problem;
}

bool capture_file(struct capture *capture, const char *path)
{
	return capture_file_as(capture, path, path);
}

void capture_presence(struct capture *capture, const char *path)
{
	/* With a file inside, the directory survives git and other tools that drop empty ones. */
	if (root_exists(capture->from, path))
		capture_write(capture, PATH_OF("%s/.present", path), "", 0);
}
