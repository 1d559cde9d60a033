/* What a thread's own files say of its wait. Nothing here stops the thread or attaches to it. */
#include <string.h>

#include "base/scan.h"
#include "os/taskstat.h"
#include "readers/fds/fd_dir.h"
#include "readers/waits/wait.h"

/* Columns of stat. */
enum { STAT_GROUP = 5, STAT_FOREGROUND_GROUP = 8 };

static bool read_stat(const struct thread_at *thread, struct taskstat *stat, struct buf *text)
{
	return !root_read(thread->root, THREAD_FILE(thread, "stat"), text) &&
	       taskstat_parse(text->data, stat);
}

/* State R is that of a thread on a CPU and of one in the queue, so its times have to tell. */
static void observe_runnable(const struct thread_at *thread, struct wait *wait, struct buf *text)
{
	uint64_t times[2];
	char *cursor =
		root_read(thread->root, THREAD_FILE(thread, "schedstat"), text) ? "" : text->data;

	if (scan_uints(&cursor, times, 2) == 2) {
		wait->ran = times[0];
		wait->queued = times[1];
	}
	wait->kind = wait->queued > wait->ran / 2 ? WAIT_CPU : WAIT_RUNNING;
}

/* splice() has a descriptor for each direction, and the function says which holds it up. */
static void read_file(const struct thread_at *thread, const struct call *call, struct wait *wait,
		      struct buf *text)
{
	enum wait_kind kind = wait_kind_by_wchan(wait->wchan);
	bool found;

	if (call_is(call, "splice") && (kind == WAIT_PIPE_FULL || kind == WAIT_PIPE_EMPTY)) {
		wait->fd = (int)call->arguments[kind == WAIT_PIPE_FULL ? 2 : 0];
		found = !fd_dir_target(thread->root, NULL, thread->tid, wait->fd, text);
	} else {
		wait->fd = call_descriptor(call);
		found = call_read_file(thread, call, text);
	}
	wait->file = found ? mem_string(buf_text(text)) : NULL;
}

/* For a wait that names nothing: whether it is a kernel thread's, or may be for a key. */
static void observe_other(const struct thread_at *thread, struct wait *wait, struct buf *text)
{
	struct taskstat stat;

	if (!read_stat(thread, &stat, text))
		return;
	if (taskstat_is_kernel(&stat) == 1 && !wait->call)
		wait->kind = WAIT_IDLE;
	wait->foreground = stat.column[STAT_GROUP] > 0 &&
			   stat.column[STAT_GROUP] == stat.column[STAT_FOREGROUND_GROUP];
}

static void observe_sleep(const struct thread_at *thread, const struct call *call,
			  struct wait *wait, struct buf *text)
{
	wait->kind = wait_kind_of(call, wait->wchan, wait->file);
	switch (wait->kind) {
	case WAIT_LOCK:
	case WAIT_PIPE_FULL:
	case WAIT_PIPE_EMPTY:
		if (wait->file)
			descriptor_describe(thread, wait, text);
		else
			descriptor_infer(thread, wait, text);
		break;
	case WAIT_CHILD:
		wait->far.pids[0] = kin_awaited_child(thread, call, text);
		break;
	case WAIT_FUTEX:
		futex_explain(thread, call, wait, text);
		break;
	case WAIT_POLL:
	case WAIT_OTHER:
	case WAIT_UNKNOWN:
		observe_other(thread, wait, text);
		break;
	default:
		break;
	}
}

static void observe_blocked(const struct thread_at *thread, const struct call *call,
			    struct wait *wait, struct buf *text)
{
	/* The parent waits in state D until a child that borrows its memory has called exec. */
	bool forks = call_is(call, "vfork") || !strcmp(wait->wchan, "kernel_clone");

	wait->kind = forks ? WAIT_CHILD : WAIT_IO;
	if (forks)
		wait->far.pids[0] = kin_awaited_child(thread, call, text);
}

static void observe_ended(const struct thread_at *thread, struct wait *wait, struct buf *text)
{
	struct taskstat stat;

	wait->kind = WAIT_ZOMBIE;
	if (read_stat(thread, &stat, text) && stat.column[STAT_PPID] > 0)
		wait->far.pids[0] = (pid_t)stat.column[STAT_PPID];
}

bool wait_observe(const struct thread_at *thread, struct wait *wait, struct buf *text)
{
	struct call call;

	*wait = (struct wait){ thread->pid, thread->tid, .kind = WAIT_UNKNOWN, .fd = -1 };
	if (!standing_read(thread->root, thread->pid, thread->tid, &wait->standing, text))
		return false;
	char state = wait->standing.state;

	if (state == 'R') {
		observe_runnable(thread, wait, text);
		return true;
	}
	wait->problem = call_read_wchan(thread, wait->wchan, sizeof(wait->wchan), text);
	wait->call_problem = call_read(thread, &call, text);
	wait->call = call.name;
	/* wchan does not say that it refuses. */
	if (!*wait->wchan && wait->call_problem)
		wait->problem = wait->call_problem;
	if (state == 'S' || state == 'D')
		read_file(thread, &call, wait, text);
	if (state == 'S')
		observe_sleep(thread, &call, wait, text);
	else if (state == 'D')
		observe_blocked(thread, &call, wait, text);
	else if (state == 'Z' || state == 'X')
		observe_ended(thread, wait, text);
	else
		wait->kind = state == 'T' || state == 't' ? WAIT_STOPPED : WAIT_IDLE;
	if (wait->kind == WAIT_STOPPED)
		wait->far.pids[0] = wait->standing.tracer;
	return true;
}

/* Each line is like "[<0>] do_wait+0x5d/0x130". */
void wait_read_stack(const struct root *root, struct wait *wait, struct buf *text)
{
	struct thread_at thread = { root, wait->pid, wait->tid };
	struct buf stack = { 0 };

	wait->stack_problem = root_read(root, THREAD_FILE(&thread, "stack"), text);
	/* That of a running thread is in flux. */
	char *rest = wait->stack_problem || wait->standing.state == 'R' ? "" : text->data;

	for (char *line; (line = scan_line(&rest));) {
		const char *name = scan_word(&line) ? scan_word(&line) : NULL;

		if (name)
			buf_printf(&stack, "%s%.*s", stack.len ? " < " : "",
				   (int)strcspn(name, "+"), name);
	}
	wait->stack = stack.data;
}
