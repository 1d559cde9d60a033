#include "readers/scrape/owner.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "model/freshness.h"
#include "readers/fds/fd_dir.h"

#define THREAD_MARK "uring-"

enum {
	/* The kernel lists the sockets that listen first, and the rest can run to megabytes. */
	SOCKET_LIST_LIMIT = 256 << 10,
	/* A server listens before it serves, so that socket's descriptor is among its first. */
	DESCRIPTOR_LIMIT = 1024,
	TCP_LISTEN = 0x0a,
};

/* Of /proc/net/tcp. */
enum { COLUMN_LOCAL = 1, COLUMN_STATE = 3, COLUMN_INODE = 9, COLUMNS };

struct hunt {
	const struct root *root;
	struct slow_pool *pool;
	const struct metrics *metrics;
	struct map listeners; /* by the key of a descriptor's link */
	pid_t pid;            /* the process being tried, and its threads */
	struct map threads;
	struct map held; /* those of the listeners that it has */
	struct buf text;
};

static void find_listeners(struct hunt *hunt, const char *path, unsigned port)
{
	int fd = root_open_file(hunt->root, path, O_RDONLY);

	if (fd < 0)
		return;
	bool whole = !root_read_fd(fd, &hunt->text, SOCKET_LIST_LIMIT, false);

	close(fd);
	for (char *rest = hunt->text.data, *line; whole && (line = scan_line(&rest));) {
		const char *words[COLUMNS];

		for (int i = 0; i < COLUMNS; i++)
			words[i] = scan_word(&line);
		const char *colon = words[COLUMN_INODE] ? strchr(words[COLUMN_LOCAL], ':') : NULL;

		if (colon && strtoul(colon + 1, NULL, 16) == port &&
		    strtoul(words[COLUMN_STATE], NULL, 16) == TCP_LISTEN)
			map_put(&hunt->listeners,
				map_text_key(PATH_OF("socket:[%s]", words[COLUMN_INODE])), 0);
	}
}

/* A thread hands its name down to those that it makes, so a name that two have tells nothing. */
static void visit_thread(void *context, const char *name)
{
	struct hunt *hunt = context;
	uint64_t tid;

	if (!scan_is_uint(name, &tid) ||
	    root_read(hunt->root, PATH_OF("proc/%d/task/%s/comm", hunt->pid, name), &hunt->text))
		return;
	char *mark = strstr(buf_text(&hunt->text), THREAD_MARK);
	uint64_t key = mark ? map_text_key(scan_trim(mark + strlen(THREAD_MARK))) : 0;

	if (mark && map_get(&hunt->metrics->index_of, key) != NONE)
		map_put(&hunt->threads, key,
			map_get(&hunt->threads, key) == NONE ? (uint32_t)tid : 0);
}

static void visit_descriptor(void *context, const struct open_file *file)
{
	struct hunt *hunt = context;
	uint64_t key = map_text_key(file->target);

	if (map_get(&hunt->listeners, key) != NONE)
		map_put(&hunt->held, key, 0);
}

static bool holds_listeners(struct hunt *hunt)
{
	map_clear(&hunt->held);
	fd_dir_list(hunt->root, hunt->pool, hunt->pid, &(int){ 0 }, DESCRIPTOR_LIMIT,
		    visit_descriptor, hunt);
	return hunt->held.count && hunt->held.count == hunt->listeners.count;
}

static void seek(struct scrape_owner *owner, struct hunt *hunt, const struct table *origins,
		 unsigned port)
{
	unsigned found = 0;

	table_for_each(slot, origins) {
		hunt->pid = origin_pid(owner->origins, slot);
		if (!hunt->pid)
			continue;
		map_clear(&hunt->threads);
		root_list(hunt->root, PATH_OF("proc/%d/task", hunt->pid), visit_thread, hunt);
		if (hunt->threads.count && !hunt->listeners.count) {
			find_listeners(hunt, "proc/net/tcp", port);
			find_listeners(hunt, "proc/net/tcp6", port);
		}
		if (!hunt->threads.count || !holds_listeners(hunt))
			continue;
		owner->pid = found++ ? 0 : hunt->pid;
		owner->origin = origins->rows[slot].id;
		map_free(&owner->threads);
		owner->threads = hunt->threads;
		hunt->threads = (struct map){ 0 };
	}
}

void scrape_owner_update(struct scrape_owner *owner, const struct sample *sample, unsigned port,
			 const struct metrics *metrics, bool restarted)
{
	const struct table *origins = store_table(sample->store, "uring");
	struct hunt hunt = { .root = sample->root,
			     .pool = sample_slow_pool(sample),
			     .metrics = metrics };
	bool changed = restarted || port != owner->port || metrics->workers.count != owner->workers;
	bool other_processes = owner->pid ? table_find(origins, owner->origin) == NONE
					  : owner->newest_origin != origins->last_id;

	if (!changed && !other_processes && !fresh_turn(sample->store, port))
		return;
	owner->port = port;
	owner->workers = metrics->workers.count;
	owner->newest_origin = origins->last_id;
	owner->pid = 0;
	if (port)
		seek(owner, &hunt, origins, port);
	map_free(&hunt.held);
	map_free(&hunt.listeners);
	map_free(&hunt.threads);
	buf_free(&hunt.text);
}

pid_t scrape_owner_thread(const struct scrape_owner *owner, const char *worker)
{
	uint32_t tid = owner->pid ? map_get(&owner->threads, map_text_key(worker)) : NONE;

	return tid == NONE ? 0 : (pid_t)tid;
}
