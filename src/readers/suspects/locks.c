#include "readers/suspects/locks.h"

#include <string.h>

#include "base/scan.h"

struct lock {
	uint64_t id;
	uint64_t pid; /* 0 where no process is named */
	bool waits;
};

/* "7: FLOCK ADVISORY WRITE 812 08:01:42 0 EOF", with "->" after the ID if it is a waiter. */
static struct lock parse_lock(char *line)
{
	struct lock lock = { 0 };
	char *id = strsep(&line, ":");

	if (!line || !scan_is_uint(scan_trim(id), &lock.id))
		return lock;
	const char *word = scan_word(&line);

	lock.waits = word && !strcmp(word, "->");
	for (int skipped = 0; skipped < 2 + lock.waits; skipped++)
		scan_word(&line);
	if (!scan_uint(&line, &lock.pid) || lock.pid > INT32_MAX)
		lock.pid = 0;
	return lock;
}

static void read_locks(void *data)
{
	struct locks_job *job = data;
	struct lock holder = { 0 };
	struct buf text = { 0 };

	map_clear(&job->waiter_of);
	char *rest = root_read(&job->root, "proc/locks", &text) ? "" : text.data;

	for (char *line; (line = scan_line(&rest));) {
		struct lock lock = parse_lock(line);

		if (!lock.waits)
			holder = lock;
		else if (lock.id == holder.id && lock.pid &&
			 map_get(&job->waiter_of, holder.pid) == NONE)
			map_put(&job->waiter_of, holder.pid, (uint32_t)lock.pid);
	}
	buf_free(&text);
}

static void release_locks(void *data)
{
	map_free(&((struct locks_job *)data)->waiter_of);
}

const struct slow_kind locks_kind = { N_("file locks"), sizeof(struct locks_job), read_locks,
				      release_locks };
