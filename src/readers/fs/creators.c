#include "readers/fs/creators.h"

#include <fcntl.h>
#include <string.h>
#include <sys/fanotify.h>
#include <unistd.h>

#include "base/mem.h"

/* Enough reads to empty the kernel's queue, which drops what it has no room for. */
enum { READ_SIZE = 16384, MOST_READS = 128 };

struct creators {
	int fanotify; /* or -1 */
	struct creator most[16];
	int64_t files; /* of all processes */
};

struct creators *creators_watch(const char *mount)
{
	struct creators *creators = mem_zero(1, sizeof(*creators));
	/* Without the names, a process's files in one directory would be merged into one event. */
	int fd = fanotify_init(FAN_CLASS_NOTIF | FAN_CLOEXEC | FAN_NONBLOCK | FAN_REPORT_DFID_NAME,
			       O_RDONLY);

	if (fd >= 0 && fanotify_mark(fd, FAN_MARK_ADD | FAN_MARK_FILESYSTEM,
				     FAN_CREATE | FAN_DELETE | FAN_ONDIR, AT_FDCWD, mount)) {
		close(fd);
		fd = -1;
	}
	creators->fanotify = fd;
	return creators;
}

/* A newcomer takes the place of the one with the fewest files. */
static void count(struct creators *creators, pid_t pid, int change)
{
	struct creator *own = NULL, *least = creators->most;

	for (struct creator *each = least; each < creators->most + COUNT_OF(creators->most);
	     each++) {
		if (each->pid == pid)
			own = each;
		if (each->files < least->files)
			least = each;
	}
	if (own)
		own->files = MAX(own->files + change, 0);
	else if (change > 0)
		*least = (struct creator){ pid, change };
	creators->files = MAX(creators->files + change, 0);
}

void creators_update(struct creators *creators)
{
	struct fanotify_event_metadata event;
	char events[READ_SIZE];

	for (int n = 0; creators->fanotify >= 0 && n < MOST_READS; n++) {
		ssize_t got = read(creators->fanotify, events, sizeof(events));

		if (got <= 0)
			return;
		for (size_t at = 0; at + sizeof(event) <= (size_t)got; at += event.event_len) {
			memcpy(&event, events + at, sizeof(event));
			count(creators, event.pid,
			      !!(event.mask & FAN_CREATE) - !!(event.mask & FAN_DELETE));
		}
	}
}

/* A process outside our PID namespace has the number 0. */
struct creator creators_main(const struct creators *creators)
{
	struct creator first = { 0 };

	for (size_t i = 0; creators && i < COUNT_OF(creators->most); i++)
		if (creators->most[i].files > first.files)
			first = creators->most[i];
	return first.pid && 2 * first.files > creators->files ? first : (struct creator){ 0 };
}

void creators_free(struct creators *creators)
{
	if (creators && creators->fanotify >= 0)
		close(creators->fanotify);
	free(creators);
}
