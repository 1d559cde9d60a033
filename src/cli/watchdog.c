#include "cli/watchdog.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "os/thread.h"

enum { PATIENCE_MS = 1000 };

static void *watch(void *argument)
{
	struct watchdog *watchdog = argument;
	struct pollfd fds[] = { { watchdog->stop_fd, POLLIN, 0 },
				{ watchdog->signal_fd, POLLIN, 0 } };

	for (;;) {
		poll(fds, 2, -1);
		if (poll(fds, 1, PATIENCE_MS) > 0)
			return NULL;
		if (watchdog->armed && poll(&fds[1], 1, 0) > 0)
			_exit(EXIT_SUCCESS);
	}
}

void watchdog_start(struct watchdog *watchdog, int signal_fd)
{
	watchdog->armed = false;
	watchdog->signal_fd = signal_fd;
	watchdog->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (watchdog->stop_fd >= 0 && thread_start(&watchdog->thread, watch, watchdog)) {
		close(watchdog->stop_fd);
		watchdog->stop_fd = -1;
	}
}

void watchdog_stop(struct watchdog *watchdog)
{
	if (watchdog->stop_fd < 0)
		return;
	eventfd_write(watchdog->stop_fd, 1);
	pthread_join(watchdog->thread, NULL);
	close(watchdog->stop_fd);
}
