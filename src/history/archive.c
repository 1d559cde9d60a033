#include "history/archive.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "history/packet.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/logfile.h"

#define PREFIX "drilltop-"
#define LONGEST_FILE (86400 * NS_PER_SEC)

/* A file holds this fraction of either limit, so that pruning one loses no more. */
enum { FILES = 8 };

static bool number_of(const char *name, uint64_t *number)
{
	if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
		return false;
	const char *digits = name + strlen(PREFIX);
	size_t count = strspn(digits, "0123456789");

	*number = strtoull(digits, NULL, 10);
	return count >= 6 && count < 19 && !fnmatch("-[0-9]???????T??????Z.dtr", digits + count, 0);
}

static int compare_files(const void *a, const void *b)
{
	const struct archive_file *first = a, *second = b;

	return first->number != second->number ? COMPARE(first->number, second->number)
					       : strcmp(first->path, second->path);
}

bool archive_list(const char *dir, struct archive_list *list, struct error *error)
{
	DIR *listing = opendir(dir);
	uint64_t number;

	*list = (struct archive_list){ 0 };
	if (!listing)
		return FAIL(error, _("cannot read '%s': %s"), dir, strerror(errno));
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct buf path = { 0 };

		if (!number_of(entry->d_name, &number))
			continue;
		buf_printf(&path, "%s/%s", dir, entry->d_name);
		ARRAY_PUSH(*list, (struct archive_file){ number, path.data });
	}
	closedir(listing);
	if (list->count)
		qsort(list->at, list->count, sizeof(*list->at), compare_files);
	return true;
}

void archive_list_free(struct archive_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->at[i].path);
	free(list->at);
}

bool archive_open(struct archive *archive, struct error *error)
{
	buf_printf(&archive->file, "%s/", archive->dir);
	int problem = *archive->dir ? file_make_parents(AT_FDCWD, archive->file.data) : ENOENT;

	archive->lock_fd = open(archive->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (archive->lock_fd < 0)
		error_set(error, _("cannot record into '%s': %s"), archive->dir,
			  strerror(problem ? problem : errno));
	else if (flock(archive->lock_fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		error_set(error, _("'%s' is being written by another process"), archive->dir);
	else
		return true;
	archive_close(archive);
	return false;
}

void archive_close(struct archive *archive)
{
	if (archive->lock_fd >= 0)
		close(archive->lock_fd);
	buf_free(&archive->file);
}

/* The name is not enough: it must be a recording, and ours. */
static bool may_prune(const char *path, struct stat *status)
{
	if (lstat(path, status) || !S_ISREG(status->st_mode) || status->st_uid != geteuid())
		return false;
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct buf start = { 0 };

	if (fd < 0)
		return false;
	logfile_read(fd, 0, (size_t)MIN(status->st_size, RECORDING_HEADER_SIZE), &start);
	bool ours = packet_header_kind(wire_of(start.data, start.len)) != HEADER_OTHER &&
		    !logfile_is_locked(fd);

	buf_free(&start);
	close(fd);
	return ours;
}

/* It leaves room for the file that comes next. The newest is kept whatever its size. */
static void prune(const struct archive *archive, const struct archive_list *list)
{
	int64_t total = archive->max_size / FILES;
	int64_t oldest = (clock_wall() - archive->max_age) / NS_PER_SEC;
	struct stat status;

	for (size_t i = list->count; i-- > 0;) {
		if (!may_prune(list->at[i].path, &status))
			continue;
		if (status.st_mtime >= oldest)
			total += status.st_size;
		if (status.st_mtime < oldest || (total > archive->max_size && i + 1 < list->count))
			unlink(list->at[i].path);
	}
}

int archive_next(struct archive *archive, struct error *error)
{
	time_t now = clock_wall() / NS_PER_SEC;
	struct archive_list list;
	struct tm fields;
	char stamp[32];

	if (!archive_list(archive->dir, &list, error))
		return -1;
	prune(archive, &list);
	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &fields));
	buf_truncate(&archive->file, 0);
	buf_printf(&archive->file, "%s/" PREFIX "%06ju-%s.dtr", archive->dir,
		   (uintmax_t)(list.count ? list.at[list.count - 1].number + 1 : 1), stamp);
	archive_list_free(&list);
	archive->begun_at = clock_boot();
	return logfile_create(archive->file.data, error);
}

bool archive_is_due(const struct archive *archive, int64_t size)
{
	return size >= archive->max_size / FILES ||
	       clock_boot() - archive->begun_at >= MIN(archive->max_age / FILES, LONGEST_FILE);
}
