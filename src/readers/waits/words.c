/* Threads that wait on the same thing get the same words, so that they can be grouped by them. */
#include <inttypes.h>

#include "readers/waits/wait.h"

static const struct wording {
	const char *kind;
	const char *alone;   /* where it is not known on what */
	const char *on;      /* before the file or the address */
	const char *far_end; /* before the PID */
} wordings[WAIT_UNKNOWN + 1] = {
	[WAIT_STOPPED] = { "stopped", .alone = "stopped", .far_end = " by tracer " },
	[WAIT_LOCK] = { "lock", .alone = "lock on a file", .on = "lock on ",
			.far_end = ", held by " },
	[WAIT_IO] = { "io", .alone = "I/O or the kernel", .on = "I/O on " },
	[WAIT_MUTEX] = { .kind = "mutex" },
	[WAIT_PIPE_FULL] = { "pipe-full", .alone = "room in a pipe", .on = "room in ",
			     .far_end = ", read by " },
	[WAIT_SOCKET_FULL] = { "send", .alone = "room in a socket", .on = "room to send to ",
			       .far_end = ", read by " },
	[WAIT_CONNECT] = { "connect", .alone = "answer to connect", .on = "answer from " },
	[WAIT_CPU] = { "cpu", .alone = "a CPU" },
	[WAIT_RUNNING] = { "running", .alone = "running" },
	[WAIT_SOCKET_EMPTY] = { "receive", .alone = "data from a socket", .on = "data from ",
				.far_end = ", sent by " },
	[WAIT_PIPE_EMPTY] = { "pipe-empty", .alone = "data from a pipe", .on = "data from ",
			      .far_end = ", written by " },
	[WAIT_CHILD] = { "child", .alone = "child", .far_end = " " },
	[WAIT_FILE] = { "file", .alone = "a file", .on = "file " },
	[WAIT_TERMINAL] = { "terminal", .alone = "a terminal", .on = "terminal " },
	[WAIT_ACCEPT] = { "accept", .alone = "a connection", .on = "connection to " },
	[WAIT_POLL] = { "poll", .alone = "poll" },
	[WAIT_TIMER] = { "timer", .alone = "a timer" },
	[WAIT_OTHER] = { .kind = "other" },
	[WAIT_SIGNAL] = { "signal", .alone = "a signal" },
	[WAIT_JOIN] = { .kind = "join" },
	[WAIT_FUTEX] = { "futex", .alone = "a futex" },
	[WAIT_IDLE] = { "idle", .alone = "idle" },
	[WAIT_ZOMBIE] = { "zombie", .alone = "to be reaped", .far_end = " by " },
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
