#include "history/recording/archive.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "history/recording/packet.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/logfile.h"

#define PREFIX "drilltop-"
#define LONGEST_FILE (86400 * NS_PER_SEC)

/* A file holds this fraction of either limit, so that pruning one loses no more. */
enum { FILES = 8, SMALLEST_FILE = 1 << 20 };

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

/* Makes the directory if need be, and locks it. After a failure `errno` is set. */
static bool claim(struct archive *archive, struct error *error)
{
	buf_truncate(&archive->file, 0);
	buf_printf(&archive->file, "%s/", archive->dir);
	int problem = *archive->dir ? file_make_parents(AT_FDCWD, archive->file.data) : ENOENT;
	int fd = open(archive->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0) {
		problem = problem ? problem : errno;
		error_set(error, _("cannot record into '%s': %s"), archive->dir, strerror(problem));
		errno = problem;
		return false;
	}
	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		close(fd);
		return FAIL(error, _("'%s' is being written by another process"), archive->dir);
	}
	if (archive->lock_fd >= 0)
		close(archive->lock_fd);
	archive->lock_fd = fd;
	return true;
}

/* Whether the directory that we have locked still has its name. */
static bool is_in_place(const struct archive *archive)
{
	struct stat named, held;

	return !stat(archive->dir, &named) && !fstat(archive->lock_fd, &held) &&
	       named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

bool archive_open(struct archive *archive, struct error *error)
{
	archive->lock_fd = -1;
	if (claim(archive, error))
		return true;
	archive_close(archive);
	return false;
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

/*
 * It leaves `room` for the file that comes next. The newest is kept whatever its size. Returns the
 * size of those that are kept.
 */
static int64_t prune(const struct archive *archive, const struct archive_list *list, int64_t room)
{
	int64_t total = room, kept = 0;
	int64_t oldest = (clock_wall() - archive->max_age) / NS_PER_SEC;
	struct stat status;

	for (size_t i = list->count; i-- > 0;) {
		if (!may_prune(list->at[i].path, &status))
			continue;
		bool is_useless =
			status.st_mtime < oldest || status.st_size <= RECORDING_HEADER_SIZE;

		if (!is_useless)
			total += status.st_size;
		if (is_useless || (total > archive->max_size && i + 1 < list->count))
			unlink(list->at[i].path);
		else
			kept += status.st_size;
	}
	return kept;
}

void archive_close(struct archive *archive)
{
	struct archive_list list;
	struct error ignored;

	/* What ends a file can take it past its share. */
	if (archive->begun_at && is_in_place(archive) &&
	    archive_list(archive->dir, &list, &ignored)) {
		prune(archive, &list, 0);
		archive_list_free(&list);
	}
	if (archive->lock_fd >= 0)
		close(archive->lock_fd);
	buf_free(&archive->file);
}

/* In bytes. */
struct room {
	double limit; /* for all our files: `max_size`, or the disk if that is less */
	double free;
};

static struct room measure_room(const struct archive *archive)
{
	double wanted = (double)archive->max_size;
	struct statvfs disk;

	if (fstatvfs(archive->lock_fd, &disk) || !disk.f_blocks)
		return (struct room){ wanted, wanted };
	return (struct room){ MIN((double)disk.f_blocks * (double)disk.f_frsize, wanted),
			      (double)disk.f_bavail * (double)disk.f_frsize };
}

/* Less on a disk with little room, but not so little that a file is mostly its first keyframe. */
static int64_t size_of_next(const struct archive *archive, int64_t kept)
{
	struct room room = measure_room(archive);
	double share = ((double)kept + room.free) / FILES;

	return (int64_t)MIN(MAX(share, SMALLEST_FILE), room.limit / FILES);
}

int archive_next(struct archive *archive, struct error *error)
{
	time_t now = clock_wall() / NS_PER_SEC;
	struct archive_list list;
	struct tm fields;
	char stamp[32];

	if (!is_in_place(archive) && !claim(archive, error))
		return -1;
	if (!archive_list(archive->dir, &list, error))
		return -1;
	archive->share = size_of_next(archive, prune(archive, &list, archive->max_size / FILES));
	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &fields));
	buf_truncate(&archive->file, 0);
	buf_printf(&archive->file, "%s/" PREFIX "%06ju-%s.dtr", archive->dir,
		   (uintmax_t)(list.count ? list.at[list.count - 1].number + 1 : 1), stamp);
	archive_list_free(&list);
	archive->begun_at = clock_boot();
	return logfile_create(archive->file.data, error);
}

/*
 * A program that is filling the disk would take all that we free, and with that the record of how
 * it began. So we give up half of what we had at most, and keep the worth of one whole file
 * however often we are started.
 */
bool archive_make_room(struct archive *archive, struct error *news)
{
	const char *oldest = NULL;
	struct archive_list list;
	struct stat status;
	int64_t total = 0, newer = 0;

	if (!archive_list(archive->dir, &list, news))
		return false;
	for (size_t i = list.count; i-- > 0;) {
		const char *path = list.at[i].path;

		if (strcmp(path, archive->file.data) != 0 && may_prune(path, &status)) {
			newer = total;
			total += status.st_size;
			oldest = path;
		}
	}
	int64_t one_file = (int64_t)(measure_room(archive).limit / FILES);

	archive->reserved = MAX(archive->reserved, MAX(total / 2, one_file));
	bool removed = oldest && newer >= archive->reserved && !unlink(oldest);

	if (removed)
		error_set(news, _("the disk is full, so '%s' was removed"), oldest);
	archive_list_free(&list);
	return removed;
}

bool archive_is_due(const struct archive *archive, int64_t size)
{
	return size >= archive->share ||
	       clock_boot() - archive->begun_at >= MIN(archive->max_age / FILES, LONGEST_FILE);
}
