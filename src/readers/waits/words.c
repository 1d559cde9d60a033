/* Threads that wait on the same thing get the same words, so that they can be grouped by them. */
#include <inttypes.h>

#include "readers/waits/wait.h"

static const struct wording {
	const char *kind;
	const char *alone;   /* where it is not known on what */
	const char *on;      /* before the file or the address */
	const char *far_end; /* before the PID */
} wordings[WAIT_UNKNOWN + 1] = {
	[WAIT_STOPPED] = { "stopped", "stopped", NULL, " by tracer " },
	[WAIT_LOCK] = { "lock", "lock on a file", "lock on ", ", held by " },
	[WAIT_IO] = { "io", "I/O or the kernel", "I/O on " },
	[WAIT_MUTEX] = { "mutex" },
	[WAIT_PIPE_FULL] = { "pipe-full", "room in a pipe", "room in ", ", read by " },
	[WAIT_SOCKET_FULL] = { "send", "room in a socket", "room to send to ", ", read by " },
	[WAIT_CONNECT] = { "connect", "answer to connect", "answer from " },
	[WAIT_CPU] = { "cpu", "a CPU" },
	[WAIT_RUNNING] = { "running", "running" },
	[WAIT_SOCKET_EMPTY] = { "receive", "data from a socket", "data from ", ", sent by " },
	[WAIT_PIPE_EMPTY] = { "pipe-empty", "data from a pipe", "data from ", ", written by " },
	[WAIT_CHILD] = { "child", "child", NULL, " " },
	[WAIT_FILE] = { "file", "a file", "file " },
	[WAIT_TERMINAL] = { "terminal", "a terminal", "terminal " },
	[WAIT_ACCEPT] = { "accept", "a connection", "connection to " },
	[WAIT_POLL] = { "poll", "poll" },
	[WAIT_TIMER] = { "timer", "a timer" },
	[WAIT_OTHER] = { "other" },
	[WAIT_SIGNAL] = { "signal", "a signal" },
	[WAIT_JOIN] = { "join" },
	[WAIT_FUTEX] = { "futex", "a futex" },
	[WAIT_IDLE] = { "idle", "idle" },
	[WAIT_ZOMBIE] = { "zombie", "to be reaped", NULL, " by " },
};

const char *wait_kind_name(enum wait_kind kind)
{
	return wordings[kind].kind;
}

static void put_usual_words(const struct wait *wait, struct buf *out)
{
	const struct wording *wording = &wordings[wait->kind];
	const char *object = wait->far.address ? wait->far.address : wait->file;

	if (object && wording->on)
		buf_printf(out, "%s%s", wording->on, object);
	else
		buf_puts(out, wording->alone);
	if (wait->far.pids[0] && wording->far_end)
		buf_printf(out, "%s%d%s", wording->far_end, wait->far.pids[0],
			   wait->far.pids[1] ? " and others" : "");
}

const char *wait_words(const struct wait *wait, struct buf *out)
{
	buf_truncate(out, 0);
	if (wait->kind == WAIT_UNKNOWN)
		return NULL;
	if (wait->kind == WAIT_MUTEX)
		buf_printf(out, "mutex 0x%" PRIx64 ", held by thread %d", wait->mutex,
			   wait->thread);
	else if (wait->kind == WAIT_JOIN)
		buf_printf(out, "thread %d to end", wait->thread);
	else if (wait->kind == WAIT_CHILD && !wait->far.pids[0])
		buf_puts(out, "a child");
	else if (wait->kind == WAIT_OTHER)
		buf_printf(out, "in %s", wait->call ? wait->call : wait->wchan);
	else if (wait->kind == WAIT_IO && !wait->file && *wait->wchan)
		buf_printf(out, "blocked in %s", wait->wchan);
	else
		put_usual_words(wait, out);
	return buf_text(out);
}
