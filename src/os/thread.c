#include "os/thread.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "os/root.h"

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all, before;

	sigfillset(&all);
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	sigdelset(&all, SIGFPE);
	sigdelset(&all, SIGILL);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int problem = pthread_create(thread, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return problem;
}

bool thread_is_runnable(pid_t tid)
{
	/* "TID (NAME) STATE", where a name has up to 15 bytes. */
	char start[48] = "";
	int fd = open(PATH_OF("/proc/self/task/%d/stat", tid), O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	const char *name_end = read(fd, start, sizeof(start) - 1) > 0 ? strrchr(start, ')') : NULL;

	close(fd);
	return name_end && !strncmp(name_end, ") R", 3);
}

void thread_init_condition(pthread_cond_t *condition)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(condition, &attributes);
	pthread_condattr_destroy(&attributes);
}

void thread_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t timeout)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	int64_t end = now.tv_sec * NS_PER_SEC + now.tv_nsec + timeout;

	pthread_cond_timedwait(condition, lock,
			       &(struct timespec){ end / NS_PER_SEC, end % NS_PER_SEC });
}
