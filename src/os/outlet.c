#include "os/outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/root.h"
#include "os/signals.h"

#define SIGNAL_CHECK_INTERVAL (100 * NS_PER_MS)

/* O_NONBLOCK belongs to the open file, which we share with the shell. This gives us our own. */
static int reopen_terminal(int fd)
{
	unsigned number;

	/* Opening the master side of a pseudo-terminal would make a new one. */
	if (!ioctl(fd, TIOCGPTN, &number))
		return -1;
	return open(PATH_OF("/proc/self/fd/%d", fd), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

void outlet_open(struct outlet *outlet, int fd)
{
	struct stat status;

	*outlet = (struct outlet){ .fd = fd, .kind = OUTLET_FILE };
	if (isatty(fd)) {
		int own = reopen_terminal(fd);

		outlet->kind = OUTLET_TERMINAL;
		outlet->reopened = own >= 0;
		outlet->fd = outlet->reopened ? own : fd;
	} else if (!fstat(fd, &status) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))) {
		outlet->kind = OUTLET_PIPE;
	}
}

void outlet_close(struct outlet *outlet)
{
	if (outlet->reopened)
		close(outlet->fd);
	buf_free(&outlet->backlog);
}

ssize_t outlet_write(const struct outlet *outlet, const char *bytes, size_t len)
{
	if (outlet->kind != OUTLET_TERMINAL || outlet->reopened)
		return write(outlet->fd, bytes, len);
	/* After su, the terminal is another user's. The shared flag is set for just this write. */
	int flags = fcntl(outlet->fd, F_GETFL);

	fcntl(outlet->fd, F_SETFL, flags | O_NONBLOCK);
	ssize_t written = write(outlet->fd, bytes, len);
	int problem = errno;

	fcntl(outlet->fd, F_SETFL, flags);
	errno = problem;
	return written;
}

static bool await_room(const struct outlet *outlet, int timeout)
{
	return poll(&(struct pollfd){ outlet->fd, POLLOUT, 0 }, 1, timeout) > 0;
}

bool outlet_send(struct outlet *outlet)
{
	struct buf *backlog = &outlet->backlog;
	bool is_pipe = outlet->kind == OUTLET_PIPE;

	while (backlog->len && (!is_pipe || await_room(outlet, 0))) {
		/* A pipe that has room takes PIPE_BUF bytes without blocking. */
		ssize_t written =
			outlet_write(outlet, backlog->data,
				     is_pipe ? MIN(backlog->len, PIPE_BUF) : backlog->len);

		if (written < 0 && (errno == EAGAIN || errno == EINTR))
			break;
		if (written <= 0) {
			outlet->problem = written ? errno : ENOSPC;
			written = (ssize_t)backlog->len;
		}
		memmove(backlog->data, backlog->data + written, backlog->len - (size_t)written);
		buf_truncate(backlog, backlog->len - (size_t)written);
	}
	return !backlog->len;
}

bool outlet_send_within(struct outlet *outlet, int64_t patience)
{
	int64_t deadline = clock_boot() + patience;

	while (!outlet_send(outlet) && clock_boot() < deadline)
		await_room(outlet, clock_timeout(deadline));
	return !outlet->backlog.len;
}

bool outlet_send_all(struct outlet *outlet)
{
	while (!signals_want_end())
		if (outlet_send_within(outlet, SIGNAL_CHECK_INTERVAL))
			return true;
	return outlet_send_within(outlet, OUTLET_PATIENCE);
}
