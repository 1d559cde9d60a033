#include "readers/uring/worker_thread.h"

#include "base/scan.h"
#include "model/blob.h"
#include "os/taskstat.h"

/* The kernel nests PID namespaces 32 deep below the first. */
enum { NAMESPACE_DEPTH = 33 };

struct search {
	const struct root *root;
	pid_t pid, inner, found;
	struct buf text;
};

/* NSpid lists a thread's IDs from our namespace inwards. A kernel without them lacks the line. */
static void try_thread(struct search *search, pid_t tid)
{
	uint64_t ids[NAMESPACE_DEPTH];

	if (root_read(search->root, PATH_OF("proc/%d/task/%d/status", search->pid, tid),
		      &search->text))
		return;
	size_t depth = scan_labelled(search->text.data, "\nNSpid:", ids, COUNT_OF(ids));

	if ((depth ? ids[depth - 1] : (uint64_t)tid) == (uint64_t)search->inner)
		search->found = tid;
}

static void visit_thread(void *context, const char *name)
{
	struct search *search = context;
	uint64_t tid;

	if (!search->found && scan_is_uint(name, &tid) && tid <= INT32_MAX)
		try_thread(search, (pid_t)tid);
}

pid_t worker_thread_find(const struct root *root, pid_t pid, pid_t inner)
{
	struct search search = { .root = root, .pid = pid, .inner = inner };

	try_thread(&search, inner);
	if (!search.found)
		root_list(root, PATH_OF("proc/%d/task", pid), visit_thread, &search);
	buf_free(&search.text);
	return search.found;
}

uint64_t worker_thread_time(const struct root *root, struct slow_pool *pool, pid_t pid, pid_t tid,
			    struct buf *text)
{
	struct taskstat stat;
	uint64_t time;

	/* A kernel that keeps no such count lacks the file, or fills it with zeros. */
	if (!root_read(root, PATH_OF("proc/%d/task/%d/schedstat", pid, tid), text) &&
	    scan_uint(&(char *){ text->data }, &time) && time)
		return time;
	if (slow_read_path(pool, pid, root_read, root, PATH_OF("proc/%d/task/%d/stat", pid, tid),
			   text) ||
	    !taskstat_parse(text->data, &stat))
		return MISSING;
	return (uint64_t)taskstat_sum(&stat, STAT_UTIME, NS_PER_TICK);
}
