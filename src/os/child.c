#include "os/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/mem.h"
#include "os/clock.h"

#define TERM_PATIENCE (100 * NS_PER_MS)

/* After the standard streams comes a pipe that exec closes, or that tells why it failed. */
enum { VERDICT = 3, PIPES };

struct launch {
	char *const *argv;
	char **environment;
	bool detached;
	pid_t parent;
	int ours[PIPES], theirs[PIPES];
};

/* A standard stream of ours may be closed, and a pipe must not take its place. */
static int above_standard(int fd)
{
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	close(fd);
	return moved;
}

static bool open_pipes(struct launch *launch)
{
	for (int i = 0; i < PIPES; i++)
		launch->ours[i] = launch->theirs[i] = -1;
	for (int i = 0; i < PIPES; i++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC))
			return false;
		launch->ours[i] = above_standard(ends[i == STDIN_FILENO]);
		launch->theirs[i] = above_standard(ends[i != STDIN_FILENO]);
		if (launch->ours[i] < 0 || launch->theirs[i] < 0 ||
		    (i != VERDICT && fcntl(launch->ours[i], F_SETFL, O_NONBLOCK)))
			return false;
	}
	return true;
}

static void close_all(const int *fds, int count)
{
	for (int i = 0; i < count; i++)
		if (fds[i] >= 0)
			close(fds[i]);
}

/* The caller frees the list, but not its strings. */
static char **environment_with(const char *setting)
{
	size_t name_len = setting ? strcspn(setting, "=") + 1 : 0;
	ARRAY(char *) list = { 0 };

	for (char **entry = environ; entry && *entry; entry++)
		if (!setting || strncmp(*entry, setting, name_len) != 0)
			ARRAY_PUSH(list, *entry);
	ARRAY_PUSH(list, (char *)setting);
	ARRAY_PUSH(list, NULL);
	return list.at;
}

/* Runs after fork(), where another thread may have held any lock. */
static _Noreturn void become(const struct launch *launch)
{
	sigset_t none;

	/* To ask for a password it must be in the foreground group, which these are sent to. */
	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	signal(SIGTSTP, SIG_IGN);
	signal(SIGTERM, SIG_DFL);
	signal(SIGPIPE, SIG_DFL);
	if (launch->detached)
		setsid();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	for (int i = 0; i < VERDICT; i++)
		dup2(launch->theirs[i], i);
	if (getppid() == launch->parent)
		execvpe(launch->argv[0], launch->argv, launch->environment);
	int problem = errno;

	_exit(write(launch->theirs[VERDICT], &problem, sizeof(problem)) < 0 ? 126 : 127);
}

bool child_start(struct child *child, char *const *argv, bool detached, const char *setting,
		 struct error *error)
{
	struct launch launch = { argv, environment_with(setting), detached, .parent = getpid() };

	/* If it came to us ignored, there would be no exit status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	pid_t pid = open_pipes(&launch) ? fork() : -1;
	int problem = pid < 0 ? errno : 0;

	if (!pid)
		become(&launch);
	free(launch.environment);
	close_all(launch.theirs, PIPES);
	if (pid > 0 && read(launch.ours[VERDICT], &problem, sizeof(problem)) > 0)
		waitpid(pid, NULL, 0);
	if (problem) {
		close_all(launch.ours, PIPES);
		return FAIL(error, _("cannot run '%s': %s"), argv[0], strerror(problem));
	}
	close(launch.ours[VERDICT]);
	*child = (struct child){ pid, launch.ours[0], launch.ours[1], launch.ours[2] };
	return true;
}

bool child_ends(const struct child *child, int64_t patience)
{
	for (int64_t deadline = clock_boot() + patience;; poll(NULL, 0, 2)) {
		siginfo_t info = { 0 };

		if (waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) ||
		    info.si_pid)
			return true;
		if (clock_boot() >= deadline)
			return false;
	}
}

int child_stop(struct child *child)
{
	int status;

	if (!child->pid)
		return -1;
	bool by_itself = child_ends(child, 0);

	kill(child->pid, SIGTERM);
	close_all((int[]){ child->input, child->output, child->errors }, VERDICT);
	if (!child_ends(child, TERM_PATIENCE))
		kill(child->pid, SIGKILL);
	bool reaped = waitpid(child->pid, &status, 0) > 0;

	child->pid = 0;
	return by_itself && reaped && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

bool child_has_terminal(void)
{
	int fd = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0 && !close(fd);
}
