/*
 * The kind of a sleeping thread's wait. Its system call says most. Where that may not be read, or
 * has several ways to wait, the kernel function tells, though its name depends on the build.
 */
#include <string.h>

#include "base/text.h"
#include "readers/waits/wait.h"

struct sign {
	const char *text;
	enum wait_kind kind;
};

/* Parts of a function's name. The first that fits counts. */
static const struct sign functions[] = {
	{ "freezer_trap", WAIT_STOPPED },
	{ "futex", WAIT_FUTEX },
	{ "rt_mutex", WAIT_FUTEX },
	{ "poll", WAIT_POLL },
	{ "select", WAIT_POLL },
	{ "cqring_wait", WAIT_POLL },
	{ "nanosleep", WAIT_TIMER },
	{ "timerfd", WAIT_TIMER },
	{ "lock_inode_wait", WAIT_LOCK },
	{ "lock_file_wait", WAIT_LOCK },
	{ "fcntl_setlk", WAIT_LOCK },
	{ "sys_flock", WAIT_LOCK },
	{ "pipe_write", WAIT_PIPE_FULL },
	{ "pipe_wait_writable", WAIT_PIPE_FULL },
	{ "pipe_read", WAIT_PIPE_EMPTY },
	{ "pipe_wait_readable", WAIT_PIPE_EMPTY },
	{ "do_wait_", WAIT_OTHER }, /* as for an eventfd or a timerfd */
	{ "do_wait", WAIT_CHILD },
	{ "kernel_wait", WAIT_CHILD },
	{ "accept", WAIT_ACCEPT },
	{ "stream_connect", WAIT_CONNECT },
	{ "unix_wait_for_peer", WAIT_SOCKET_FULL },
	{ "sock_alloc_send", WAIT_SOCKET_FULL },
	{ "sk_stream_wait_memory", WAIT_SOCKET_FULL },
	{ "unix_stream_data_wait", WAIT_SOCKET_EMPTY },
	{ "unix_stream_read", WAIT_SOCKET_EMPTY },
	{ "sk_wait_data", WAIT_SOCKET_EMPTY },
	{ "n_tty_", WAIT_TERMINAL },
	{ "sigsuspend", WAIT_SIGNAL },
	{ "sigtimedwait", WAIT_SIGNAL },
	{ "signalfd", WAIT_SIGNAL },
	{ "sys_pause", WAIT_SIGNAL },
};

static const struct sign calls[] = {
	{ "futex futex_time64 futex_wait futex_waitv", WAIT_FUTEX },
	{ "epoll_wait epoll_pwait epoll_pwait2 poll ppoll ppoll_time64 select _newselect pselect6 "
	  "pselect6_time64 io_uring_enter",
	  WAIT_POLL },
	{ "nanosleep clock_nanosleep clock_nanosleep_time64", WAIT_TIMER },
	{ "flock fcntl fcntl64", WAIT_LOCK },
	{ "wait4 waitid waitpid", WAIT_CHILD },
	{ "accept accept4", WAIT_ACCEPT },
	{ "connect", WAIT_CONNECT },
	{ "recvfrom recvmsg recvmmsg", WAIT_SOCKET_EMPTY },
	{ "sendto sendmsg sendmmsg", WAIT_SOCKET_FULL },
	{ "pause rt_sigsuspend rt_sigtimedwait rt_sigtimedwait_time64", WAIT_SIGNAL },
};

enum wait_kind wait_kind_by_wchan(const char *wchan)
{
	for (size_t i = 0; i < COUNT_OF(functions); i++)
		if (strstr(wchan, functions[i].text))
			return functions[i].kind;
	return *wchan ? WAIT_OTHER : WAIT_UNKNOWN;
}

static enum wait_kind kind_by_file(const struct call *call, const char *file)
{
	static const char *const terminals[] = { "/dev/pts/", "/dev/tty", "/dev/ptmx",
						 "/dev/console", NULL };
	bool writes = call_is(call, "write writev pwritev2");

	if (!writes && !call_is(call, "read readv preadv2"))
		return WAIT_FILE;
	if (!strncmp(file, "pipe:", strlen("pipe:")))
		return writes ? WAIT_PIPE_FULL : WAIT_PIPE_EMPTY;
	if (!strncmp(file, "socket:", strlen("socket:")))
		return writes ? WAIT_SOCKET_FULL : WAIT_SOCKET_EMPTY;
	return text_has_prefix(file, terminals) ? WAIT_TERMINAL : WAIT_FILE;
}

enum wait_kind wait_kind_of(const struct call *call, const char *wchan, const char *file)
{
	enum wait_kind kind = wait_kind_by_wchan(wchan);

	/* One that is frozen on cgroup v2 seems to be in the call that it has left. */
	for (size_t i = 0; kind != WAIT_STOPPED && i < COUNT_OF(calls); i++)
		if (call_is(call, calls[i].text))
			return calls[i].kind;
	if (kind != WAIT_OTHER && kind != WAIT_UNKNOWN)
		return kind;
	if (file)
		return kind_by_file(call, file);
	return call->name ? WAIT_OTHER : kind;
}
