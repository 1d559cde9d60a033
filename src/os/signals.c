#include "os/signals.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

int signals_open(const int *signals, struct error *error)
{
	sigset_t set;

	sigemptyset(&set);
	for (; *signals; signals++) {
		struct sigaction action;

		if (sigaction(*signals, NULL, &action) || action.sa_handler != SIG_IGN)
			sigaddset(&set, *signals);
	}
	pthread_sigmask(SIG_BLOCK, &set, NULL);

	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	if (fd < 0)
		error_set(error, _("cannot watch for signals: %s"), strerror(errno));
	return fd;
}

int signals_next(int fd)
{
	struct signalfd_siginfo info;

	return read(fd, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
}

bool signals_want_end(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
	       sigismember(&pending, SIGHUP);
}

void signals_raise_default(int signal)
{
	struct sigaction by_default = { .sa_handler = SIG_DFL }, before;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	sigaction(signal, &by_default, &before);
	raise(signal);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	sigaction(signal, &before, NULL);
}
