/*
 * /proc/locks names the holder of a POSIX lock. But an flock or an OFD lock belongs to an open
 * file: the first is listed with its maker, who may have gone, and the second with nobody. In a PID
 * namespace, an flock whose maker has gone is not listed at all. The fdinfo of the descriptor that
 * holds such a lock shows it.
 */
#include "readers/waits/holders.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/scan.h"
#include "readers/fds/fd_dir.h"
#include "readers/suspects/locks.h"

/* The search for the holder of one wait's lock. */
struct search {
	const struct root *root;
	struct wait *wait;
	struct file_lock held; /* as /proc/locks has it; its ID is 0 if that does not */
	bool named;            /* the waiter's line has its PID */

	struct buf *text;
	pid_t pid;  /* whose descriptors are being listed */
	bool holds; /* one of them does */
	pid_t found;
	bool is_over; /* the wait is */
};

struct searches {
	struct search *at;
	size_t count;
};

static void match_waiter(void *context, const struct file_lock *waiter,
			 const struct file_lock *held)
{
	const struct searches *searches = context;

	for (struct search *search = searches->at; search < searches->at + searches->count;
	     search++) {
		const struct wait *wait = search->wait;
		bool named = waiter->pid == wait->pid;
		bool same_file = waiter->inode == wait->inode;

		if (search->named ||
		    !(named ? same_file || !wait->inode : same_file && !waiter->pid))
			continue;
		search->held = *held;
		search->named = named;
	}
}

static bool is_the_lock(const struct search *search, const struct file_lock *lock)
{
	const struct file_lock *held = &search->held;

	if (!held->id)
		return lock->type == LOCK_FLOCK && lock->inode == search->wait->inode;
	return lock->type == held->type && lock->device == held->device &&
	       lock->inode == held->inode && lock->start == held->start && lock->end == held->end;
}

/* The directories that lead to a file differ between containers. */
static bool may_be_the_file(const char *path, const char *target)
{
	const char *name = path ? strrchr(path, '/') : NULL;

	return *target == '/' && (!name || !strcmp(name, strrchr(target, '/')));
}

static void try_descriptor(void *context, const struct open_file *file)
{
	static const char label[] = "lock:";
	struct search *search = context;
	struct file_lock lock;

	if (search->holds || !may_be_the_file(search->wait->file, file->target) ||
	    root_read(search->root, PATH_OF("proc/%d/fdinfo/%d", search->pid, file->fd),
		      search->text))
		return;
	char *rest = search->text->data;

	for (char *line; (line = scan_line(&rest));)
		search->holds |= !strncmp(line, label, strlen(label)) &&
				 lock_parse(line + strlen(label), &lock) &&
				 is_the_lock(search, &lock);
}

/* Returns 0 or an errno value. */
static int try_process(struct search *search, pid_t pid)
{
	int next = 0, problem = 0;

	if (search->found || !pid)
		return 0;
	search->pid = pid;
	search->holds = false;
	do
		problem = fd_dir_list(search->root, NULL, pid, &next, FD_DIR_SLICE, try_descriptor,
				      search);
	while (!problem && next && !search->holds);
	search->found = search->holds ? pid : 0;
	return problem;
}

static void try_other(void *context, const char *name)
{
	struct search *search = context;
	uint64_t pid;

	if (scan_is_uint(name, &pid) && pid <= INT_MAX && (pid_t)pid != search->wait->pid)
		try_process(search, (pid_t)pid);
}

static bool still_waits(const struct search *search)
{
	const struct wait *wait = search->wait;
	struct standing now;

	return standing_read(search->root, wait->pid, wait->tid, &now, search->text) &&
	       now.state == wait->standing.state && now.switches == wait->standing.switches;
}

/* A waiter may have inherited the very lock, so it is taken for the holder only if no other is. */
static pid_t find_holder(struct search *search)
{
	const struct wait *wait = search->wait;
	pid_t maker = search->held.pid;

	if (!search->held.id && !wait->inode)
		return 0;
	if (search->held.type == LOCK_POSIX || (maker && !search->root->real_proc))
		return maker;
	int problem = try_process(search, maker);

	/* It is there, and nothing says that it has let go. */
	if (problem == EACCES || problem == EPERM)
		return maker;
	try_process(search, wait->far.pids[0]);
	/* If the lock was handed on meanwhile, the waiter itself may hold it by now. */
	search->is_over = !search->found && !still_waits(search);
	if (search->is_over)
		return maker;
	if (!search->found)
		root_list(search->root, "proc", try_other, search);
	if (!search->found && still_waits(search))
		try_process(search, wait->pid);
	return search->found;
}

/* Many may queue for one lock, and one search does for them all. */
static const struct search *earlier_like(const struct search *first, const struct search *search)
{
	for (const struct search *other = first; other < search; other++)
		if (!other->is_over && other->held.id == search->held.id &&
		    (search->held.id || other->wait->inode == search->wait->inode))
			return other;
	return NULL;
}

static void find_holders(void *data)
{
	struct holders_job *job = data;
	struct searches searches = { mem_zero(job->waits.count, sizeof(struct search)),
				     job->waits.count };
	struct buf text = { 0 };

	for (size_t i = 0; i < searches.count; i++)
		searches.at[i] = (struct search){ &job->root, &job->waits.at[i], .text = &text };
	locks_each_waiter(&job->root, match_waiter, &searches);
	for (struct search *search = searches.at; search < searches.at + searches.count; search++) {
		const struct search *like = earlier_like(searches.at, search);
		struct wait *wait = search->wait;

		if (search->held.id && !wait->file) {
			wait->inode = search->held.inode;
			descriptor_infer(&(struct thread_at){ &job->root, wait->pid, wait->tid },
					 wait, &text);
		}
		wait->far.pids[0] = like ? like->wait->far.pids[0] : find_holder(search);
	}
	free(searches.at);
	buf_free(&text);
}

static void note_waiter(void *context, const struct file_lock *waiter, const struct file_lock *held)
{
	struct holders_job *job = context;
	struct wait wait = { waiter->pid, waiter->pid, .kind = WAIT_LOCK, .fd = -1,
			     .inode = waiter->inode };
	struct buf text = { 0 };

	if (waiter->pid && held->type != LOCK_OTHER &&
	    standing_read(&job->root, wait.pid, wait.tid, &wait.standing, &text) &&
	    wait.standing.state == 'S')
		ARRAY_PUSH(job->waits, wait);
	buf_free(&text);
}

static void list_waiters(void *data)
{
	struct holders_job *job = data;

	locks_each_waiter(&job->root, note_waiter, job);
}

static void release_holders(void *data)
{
	wait_list_free(&((struct holders_job *)data)->waits);
}

const struct slow_kind holders_kind = { N_("file locks"), sizeof(struct holders_job), find_holders,
					release_holders };
const struct slow_kind lock_waiters_kind = { N_("file locks"), sizeof(struct holders_job),
					     list_waiters, release_holders };
