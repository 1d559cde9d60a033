#include "readers/suspects/stakeout.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/scan.h"
#include "os/clock.h"
#include "os/failures.h"
#include "os/root.h"
#include "os/spare_thread.h"
#include "os/taskstat.h"
#include "readers/suspects/exit_codes.h"

/* To start a program and have it end takes longer than a nap. A shell forks after a short one. */
#define NAP (NS_PER_MS * 4 / 10)
#define SHORT_NAP (NS_PER_MS / 10)
/* A child of this age is no part of a loop. */
#define OLD (60 * NS_PER_SEC)

enum { SHORT_NAPS = 10, GLIMPSES_A_SECOND = 20 };

/* The thread's own. */
struct stakeout {
	int socket;
	int children; /* the parent's list of them */
	char comm[16];
	uint32_t patience;
	bool called_off;
	pid_t elder;  /* a child that is passed over */
	int64_t lull; /* the shortest time from one child to the next; -1 if unknown */
};

/* Says whether it was cut short because that process has ended. `pidfd` may be -1. */
static bool nap(struct stakeout *stakeout, int64_t time, int pidfd)
{
	struct pollfd fds[] = { { stakeout->socket, POLLIN, 0 }, { pidfd, POLLIN, 0 } };

	ppoll(fds, COUNT_OF(fds), &(struct timespec){ time / NS_PER_SEC, time % NS_PER_SEC }, NULL);
	stakeout->called_off |= fds[0].revents != 0;
	return fds[1].revents;
}

/* The last in the list; 0 if there is none, or the list is too long. */
static pid_t newest_child(const struct stakeout *stakeout)
{
	char text[2048], *cursor = text;
	ssize_t got = pread(stakeout->children, text, sizeof(text), 0);
	uint64_t pid = 0;

	if (got <= 0 || got == sizeof(text))
		return 0;
	text[got] = '\0';
	while (scan_uint(&cursor, &pid))
		continue;
	return pid <= INT_MAX ? (pid_t)pid : 0;
}

/* 0 if none has come. */
static pid_t await_child(struct stakeout *stakeout, uint32_t *naps)
{
	for (uint32_t n = 0; n < stakeout->patience && !stakeout->called_off; n++, ++*naps) {
		pid_t pid = newest_child(stakeout);

		if (pid && pid != stakeout->elder)
			return pid;
		nap(stakeout, n < SHORT_NAPS ? SHORT_NAP : NAP, -1);
	}
	return 0;
}

/* Until it ends, a child may yet take the name of another program. */
static bool is_final_name(const struct stakeout *stakeout, const struct taskstat *stat)
{
	return *stat->state == 'Z' ||
	       (strcmp(stat->comm, stakeout->comm) != 0 && !program_starts_another(stat->comm));
}

/* Reads its stat until it has been reaped, ever more seldom. False if it is too old. */
static bool await_end(struct stakeout *stakeout, int stat_fd, int pidfd, struct glimpse *glimpse)
{
	int64_t time = SHORT_NAP;
	struct taskstat stat;
	char text[1024];

	for (ssize_t got;
	     !stakeout->called_off && (got = pread(stat_fd, text, sizeof(text) - 1, 0)) > 0;) {
		text[got] = '\0';
		if (!taskstat_parse(text, &stat) ||
		    stat.column[STAT_START] < (clock_boot() - OLD) / NS_PER_TICK)
			return false;
		snprintf(glimpse->comm, sizeof(glimpse->comm), "%s",
			 is_final_name(stakeout, &stat) ? stat.comm : "");
		glimpse->naps++;
		if (nap(stakeout, time, pidfd)) {
			pidfd = -1;
			time = SHORT_NAP;
		} else {
			time = MIN(*glimpse->comm && pidfd >= 0 ? time * 16 : time * 3 / 2, OLD);
		}
	}
	return true;
}

/* False if there is nothing to tell of it. */
static bool follow(struct stakeout *stakeout, struct glimpse *glimpse)
{
	int pidfd = (int)syscall(SYS_pidfd_open, glimpse->pid, 0);
	int stat_fd = open(PATH_OF("/proc/%d/stat", glimpse->pid), O_RDONLY | O_CLOEXEC);
	bool has_ended = stat_fd >= 0 && await_end(stakeout, stat_fd, pidfd, glimpse);

	glimpse->code = exit_code_of_pidfd(pidfd);
	if (pidfd >= 0)
		close(pidfd);
	if (stat_fd >= 0)
		close(stat_fd);
	return has_ended;
}

/* A supervisor pauses for the same time after each end, so most of that can be slept through. */
static struct glimpse next_glimpse(struct stakeout *stakeout, bool follows_an_end)
{
	struct glimpse glimpse = { 0 };
	int64_t since = clock_boot(), lull = 0;

	if (follows_an_end && stakeout->lull > SHORT_NAPS * NAP)
		nap(stakeout, stakeout->lull * 9 / 10, -1);
	while ((glimpse.pid = await_child(stakeout, &glimpse.naps))) {
		lull = clock_boot() - since;
		if (follow(stakeout, &glimpse))
			break;
		stakeout->elder = glimpse.pid;
	}
	if (follows_an_end && (stakeout->lull < 0 || lull < stakeout->lull))
		stakeout->lull = lull;
	return glimpse;
}

/* Since Linux 6.12, a thread that asks for short turns on the CPU gets each sooner. */
static void ask_for_short_turns(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attributes;

	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0))
		return;
	attributes.runtime = SHORT_NAP;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void release(struct stakeout *stakeout)
{
	close(stakeout->socket);
	if (stakeout->children >= 0)
		close(stakeout->children);
	free(stakeout);
}

static void *watch(void *argument)
{
	struct stakeout *stakeout = argument;
	struct glimpse glimpse = { .pid = -1 };

	ask_for_short_turns();
	while (glimpse.pid && !stakeout->called_off) {
		int64_t until = clock_boot() + NS_PER_SEC;

		for (int i = 0; glimpse.pid && i < GLIMPSES_A_SECOND; i++) {
			glimpse = next_glimpse(stakeout, i > 0);
			send(stakeout->socket, &glimpse, sizeof(glimpse), MSG_NOSIGNAL);
		}
		int64_t left = until - clock_boot();

		nap(stakeout, MAX(left, 0), -1);
	}
	release(stakeout);
	return NULL;
}

int stakeout_start(pid_t parent, const char *comm, uint32_t patience)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends))
		return -1;
	struct stakeout *stakeout = mem_zero(1, sizeof(*stakeout));

	*stakeout = (struct stakeout){
		.socket = ends[1],
		.children = open(PATH_OF("/proc/%d/task/%d/children", parent, parent),
				 O_RDONLY | O_CLOEXEC),
		.patience = patience,
		.lull = -1,
	};
	snprintf(stakeout->comm, sizeof(stakeout->comm), "%s", comm);
	if (stakeout->children >= 0 && spare_thread_run(watch, stakeout))
		return ends[0];
	release(stakeout);
	close(ends[0]);
	return -1;
}

bool stakeout_next(int stakeout, struct glimpse *glimpse)
{
	return recv(stakeout, glimpse, sizeof(*glimpse), 0) == sizeof(*glimpse);
}
