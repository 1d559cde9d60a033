#include "cli/sink.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/signals.h"

/* After a signal, how long a pipe's stalled reader is given to take more of a line. */
enum { PIPE_PATIENCE_MS = 5000 };

bool sink_open(struct sink *sink, struct error *error)
{
	struct stat status;

	if (fstat(STDOUT_FILENO, &status))
		return FAIL(error, _("cannot write the output: %s"), strerror(errno));
	*sink = (struct sink){
		.signal_fd = signals_open((const int[]){ SIGINT, SIGTERM, SIGHUP, 0 }, error),
		.is_file = S_ISREG(status.st_mode),
	};
	if (sink->signal_fd < 0)
		return false;
	outlet_open(&sink->outlet, STDOUT_FILENO);
	return true;
}

bool sink_close(struct sink *sink, struct error *error)
{
	close(sink->signal_fd);
	outlet_close(&sink->outlet);
	return !sink->problem ||
	       FAIL(error, _("cannot write the output: %s"), strerror(sink->problem));
}

/* Waits for room, or with no `events` only for time. Returns what standard output is ready for. */
static int await(struct sink *sink, short events, int timeout)
{
	struct pollfd fds[] = { { STDOUT_FILENO, events, 0 },
				{ sink->done ? -1 : sink->signal_fd, POLLIN, 0 } };

	if (poll(fds, COUNT_OF(fds), timeout) > 0 && fds[1].revents)
		sink->done = true;
	return fds[0].revents;
}

bool sink_wait(struct sink *sink, int64_t deadline)
{
	do {
		int ready = await(sink, 0, clock_timeout(deadline));

		/* It was closed before we started, which is not a reader that has had enough. */
		if (ready & POLLNVAL)
			sink->problem = EBADF;
		if (ready)
			sink->done = true;
	} while (!sink->done && clock_boot() < deadline);
	return !sink->done;
}

/* A full disk can take part of a line. If that is the end of the file, take it back. */
static void drop_partial_line(const char *lines, size_t written)
{
	const char *newline = memrchr(lines, '\n', written);
	off_t partial = (off_t)(newline ? written - (size_t)(newline + 1 - lines) : written);
	off_t end = lseek(STDOUT_FILENO, 0, SEEK_CUR);
	struct stat status;

	if (partial && !fstat(STDOUT_FILENO, &status) && status.st_size == end &&
	    !ftruncate(STDOUT_FILENO, end - partial))
		lseek(STDOUT_FILENO, end - partial, SEEK_SET);
}

/* A pipe that has room takes this much without blocking, and all of it or none. */
static size_t next_piece(const struct sink *sink, const char *rest, size_t len)
{
	if (sink->is_file || len <= PIPE_BUF)
		return len;
	const char *newline = memrchr(rest, '\n', PIPE_BUF);

	return newline ? (size_t)(newline + 1 - rest) : PIPE_BUF;
}

/* A line that is cut short does no harm there, so it is not waited for as long. */
static void finish_line_at_terminal(struct sink *sink, const char *rest, size_t len)
{
	const char *newline = memchr(rest, '\n', len);

	buf_add(&sink->outlet.backlog, rest, newline ? (size_t)(newline + 1 - rest) : len);
	outlet_send_within(&sink->outlet, OUTLET_PATIENCE);
}

bool sink_write(struct sink *sink, const struct buf *lines)
{
	size_t at = 0;

	while (at < lines->len && !sink->problem) {
		bool mid_line = at && lines->data[at - 1] != '\n', was_done = sink->done;

		if (was_done && mid_line && sink->outlet.kind == OUTLET_TERMINAL) {
			finish_line_at_terminal(sink, lines->data + at, lines->len - at);
			break;
		}
		int ready = was_done && !mid_line
				    ? 0
				    : await(sink, POLLOUT, was_done ? PIPE_PATIENCE_MS : -1);

		/* After a signal, a line is finished but none is begun. */
		if ((!ready && was_done) || (sink->done && !mid_line))
			break;
		if (!ready)
			continue;
		ssize_t written = outlet_write(&sink->outlet, lines->data + at,
					       next_piece(sink, lines->data + at, lines->len - at));

		if (written < 0 && (errno == EPIPE || (errno == EIO && ready & POLLHUP))) {
			sink->done = true;
			break;
		}
		if (written >= 0)
			at += (size_t)written;
		else if (errno != EINTR && errno != EAGAIN)
			sink->problem = errno;
	}
	if (sink->problem && sink->is_file)
		drop_partial_line(lines->data, at);
	return !sink->done && !sink->problem;
}
