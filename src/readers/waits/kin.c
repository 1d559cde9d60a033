#include <limits.h>
#include <sys/wait.h>

#include "base/scan.h"
#include "readers/waits/wait.h"

/* The kernel nests PID namespaces 32 deep. No more than so many tasks are asked for their ID. */
enum { MOST_LEVELS = 33, MOST_ASKED = 256 };

/* What the task in that directory is called in each namespace from ours down to its own. */
static size_t read_ids(const struct root *root, const char *directory, uint64_t ids[MOST_LEVELS],
		       struct buf *text)
{
	return root_read(root, PATH_OF("%s/status", directory), text)
		       ? 0
		       : scan_labelled(text->data, "\nNSpid:", ids, MOST_LEVELS);
}

/* A search for the task that a process has named. */
struct search {
	const struct root *root;
	const char *directory;
	size_t level; /* of the process's namespace, below ours */
	uint64_t own_id;
	struct buf *text;
	int asked;
	pid_t found;
};

static struct search search_for(const struct thread_at *thread, uint64_t own_id, struct buf *text)
{
	uint64_t ids[MOST_LEVELS];
	size_t count = read_ids(thread->root, THREAD_FILE(thread, "."), ids, text);

	return (struct search){ thread->root, "proc", count ? count - 1 : 0, own_id, .text = text };
}

static void ask(void *context, const char *name)
{
	struct search *search = context;
	uint64_t ids[MOST_LEVELS];

	if (search->found || search->asked++ >= MOST_ASKED)
		return;
	size_t count = read_ids(search->root, PATH_OF("%s/%.10s", search->directory, name), ids,
				search->text);

	if (count > search->level && ids[search->level] == search->own_id && ids[0] <= INT_MAX)
		search->found = (pid_t)ids[0];
}

pid_t kin_thread(const struct thread_at *thread, uint64_t own_id, struct buf *text)
{
	if (!own_id || own_id > INT_MAX)
		return 0;
	struct search search = search_for(thread, own_id, text);

	search.directory = PATH_OF("proc/%d/task", thread->pid);
	if (search.level)
		root_list(thread->root, search.directory, ask, &search);
	else
		ask(&search, PATH_OF("%d", (pid_t)own_id));
	return search.found;
}

/* The PID that the call names, or 0. */
static int named_in(const struct call *call)
{
	if (call_is(call, "wait4 waitpid"))
		return MAX((int)call->arguments[0], 0);
	if (call_is(call, "waitid") && call->arguments[0] == P_PID)
		return MAX((int)call->arguments[1], 0);
	return 0;
}

struct family {
	const struct thread_at *thread;
	struct buf *text;
	struct buf children; /* their PIDs, with spaces between */
	int threads;
};

/* Each thread lists those that it has made, and any thread may wait for them. */
static void add_children(void *context, const char *tid)
{
	struct family *family = context;

	if (family->threads++ < MOST_ASKED &&
	    !root_read(family->thread->root,
		       PATH_OF("proc/%d/task/%.10s/children", family->thread->pid, tid),
		       family->text))
		buf_puts(&family->children, family->text->data);
}

static pid_t only_child(char *children)
{
	uint64_t pids[2];

	return scan_uints(&children, pids, 2) == 1 && pids[0] <= INT_MAX ? (pid_t)pids[0] : 0;
}

pid_t kin_awaited_child(const struct thread_at *thread, const struct call *call, struct buf *text)
{
	int named = named_in(call);
	struct search search =
		named ? search_for(thread, (uint64_t)named, text) : (struct search){ 0 };
	struct family family = { thread, .text = text };

	if (named && !search.level)
		return named;
	buf_puts(&family.children, "");
	root_list(thread->root, PATH_OF("proc/%d/task", thread->pid), add_children, &family);
	char *rest = family.children.data;

	if (!named && family.threads <= MOST_ASKED)
		search.found = only_child(rest);
	for (const char *child; named && (child = scan_word(&rest));)
		ask(&search, child);
	buf_free(&family.children);
	return search.found;
}
