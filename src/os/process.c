#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/scan.h"
#include "os/root.h"
#include "os/taskstat.h"

/* A process's directory in /proc. While open it stands for that incarnation alone. */
struct pinned {
	struct root root;
	int fd;
};

static void unpin(struct pinned *pinned)
{
	if (pinned->fd >= 0)
		close(pinned->fd);
	root_close(&pinned->root);
}

/* `dir` is a descriptor or a negated errno value. */
static bool check_identity(int dir, const struct process_ref *target, struct error *error)
{
	struct buf text = { 0 };
	struct taskstat stat;
	int problem = dir < 0 ? -dir : root_read(&(struct root){ .fd = dir }, "stat", &text);
	bool alive = !problem && taskstat_parse(text.data, &stat);

	buf_free(&text);
	/* With hidepid=1, another user's process is there but cannot be read. */
	if (problem && problem != ENOENT && problem != ESRCH)
		return FAIL(error, "%s", strerror(problem));
	if (!alive)
		return FAIL(error, _("it has exited"));
	if (stat.column[STAT_START] * NS_PER_TICK != target->start)
		return FAIL(error, _("it has exited, and another process has its PID"));
	return true;
}

static bool pin(struct pinned *pinned, const struct process_ref *target, struct error *error)
{
	if (!root_open(&pinned->root, NULL, error))
		return false;
	pinned->fd = root_open_file(&pinned->root, PATH_OF("proc/%d", target->pid),
				    O_RDONLY | O_DIRECTORY);
	if (!pinned->root.own_pids)
		error_set(error, _("/proc belongs to another PID namespace"));
	else if (check_identity(pinned->fd, target, error))
		return true;
	unpin(pinned);
	return false;
}

static int send_pinned(const struct pinned *pinned, pid_t pid, int signal)
{
#ifdef SYS_pidfd_send_signal
	if (!syscall(SYS_pidfd_send_signal, pinned->fd, signal, NULL, 0))
		return 0;
	/* Before Linux 5.1, or under an old seccomp profile, the check just made has to do. */
	if (errno != ENOSYS && errno != EPERM)
		return errno;
#else
	(void)pinned;
#endif
	return kill(pid, signal) ? errno : 0;
}

bool process_signal(const struct process_ref *target, int signal, struct error *error)
{
	struct pinned pinned;

	if (!pin(&pinned, target, error))
		return false;
	int problem = send_pinned(&pinned, target->pid, signal);

	unpin(&pinned);
	return !problem || FAIL(error, "%s", strerror(problem));
}

struct renice {
	int nice;
	int problem;
};

static void renice_thread(void *context, const char *name)
{
	struct renice *renice = context;
	uint64_t tid;

	/* A thread that ends meanwhile is no failure. */
	if (scan_is_uint(name, &tid) && setpriority(PRIO_PROCESS, (id_t)tid, renice->nice) &&
	    errno != ESRCH)
		renice->problem = errno;
}

bool process_renice(const struct process_ref *target, int nice, struct error *error)
{
	struct renice renice = { .nice = nice };
	struct pinned pinned;
	int problem;

	if (!pin(&pinned, target, error))
		return false;
	if (target->thread) {
		problem = setpriority(PRIO_PROCESS, (id_t)target->pid, nice) ? errno : 0;
	} else {
		/* Listed through the pinned directory, the threads cannot be an heir's. */
		struct root process = { .fd = pinned.fd };

		problem = root_list(&process, "task", renice_thread, &renice);
		problem = problem ? problem : renice.problem;
	}
	unpin(&pinned);
	return !problem || FAIL(error, "%s", strerror(problem));
}

bool process_nice(const struct process_ref *target, int *nice)
{
	struct pinned pinned;
	struct error ignored;

	if (!pin(&pinned, target, &ignored))
		return false;
	errno = 0;
	int found = getpriority(PRIO_PROCESS, (id_t)target->pid), problem = errno;

	unpin(&pinned);
	if (!problem)
		*nice = found;
	return !problem;
}

uint64_t process_of_thread(const struct root *root, uint64_t id)
{
	struct buf status = { 0 };

	root_read(root, PATH_OF("proc/%ju/status", (uintmax_t)id), &status);
	scan_labelled(status.data, "\nTgid:", &id, 1);
	buf_free(&status);
	return id;
}
