#include "os/failures.h"

#include <math.h>
#include <signal.h>
#include <string.h>

/* Each list has a blank on both sides of every name. */
static const char shells[] = " sh ash dash bash zsh ksh fish busybox ";
static const char supervisors[] = " supervisord runsv supervise s6-supervise circusd ";
/* These also run health checks. */
static const char checking_supervisors[] = " supervise-daemo monit ";
static const char builders[] = " make gmake ninja cmake ctest meson cargo go bazel configure "
			       "ccache gcc g++ cc c++ clang clang++ collect2 ";
static const char doorkeepers[] = " sshd sshd-session dropbear inetd xinetd ";
static const char wrappers[] = " env nice ionice chrt taskset setsid nohup stdbuf setpriv prlimit "
			       "chroot nsenter unshare ";
static const char container_starts[] = " runc exe memfd:runc_clon runc:[0:PARENT] runc:[1:CHILD] "
				       "runc:[2:INIT] ";
/* Scripts run these over and over, and take a status other than 0 as their "no". */
static const char tools[] =
	" grep egrep fgrep rg test [ false expr cmp diff pgrep pkill pidof kill ps which ls stat cat "
	"rm mkdir find sed awk jq id getent mountpoint flock fuser lsof timeout sleep ping nc curl "
	"wget systemctl pkg-config pkgconf git cc1 cc1plus as ld rustc drilltop ";

static bool is_among(const char *list, const char *comm)
{
	size_t len = comm ? strlen(comm) : 0;

	for (const char *at = list; len && (at = strstr(at + 1, comm));)
		if (at[-1] == ' ' && at[len] == ' ')
			return true;
	return false;
}

bool program_is_shell(const char *comm)
{
	return is_among(shells, comm);
}

bool program_starts_another(const char *comm)
{
	return is_among(shells, comm) || is_among(wrappers, comm);
}

bool program_is_container_start(const char *comm)
{
	return is_among(container_starts, comm);
}

bool program_is_supervisor(const char *comm)
{
	return is_among(supervisors, comm) || is_among(checking_supervisors, comm);
}

bool program_only_supervises(const char *comm)
{
	return is_among(supervisors, comm);
}

bool program_is_builder(const char *comm)
{
	return is_among(builders, comm);
}

bool program_is_doorkeeper(const char *comm)
{
	return is_among(doorkeepers, comm);
}

/* Nagios and its kin call theirs check_disk, check_load and so on. */
static bool answers_by_status(const char *comm)
{
	return is_among(tools, comm) || !strncmp(comm, "check_", strlen("check_"));
}

const char *failure_signal_name(double signal)
{
	static const struct {
		int number;
		const char *name;
	} signals[] = {
		{ SIGSEGV, "SIGSEGV" }, { SIGABRT, "SIGABRT" }, { SIGBUS, "SIGBUS" },
		{ SIGILL, "SIGILL" },   { SIGFPE, "SIGFPE" },   { SIGTRAP, "SIGTRAP" },
		{ SIGSYS, "SIGSYS" },   { SIGXCPU, "SIGXCPU" }, { SIGXFSZ, "SIGXFSZ" },
		{ SIGKILL, "SIGKILL" },
	};

	for (size_t i = 0; i < COUNT_OF(signals); i++)
		if (signal == signals[i].number)
			return signals[i].name;
	return NULL;
}

enum outcome outcome_of(const char *comm, double signal, double status)
{
	/* A configure script's trial programs are even meant to crash. */
	if (!strcmp(comm, "conftest"))
		return OUTCOME_FINE;
	if (failure_signal_name(signal) && signal != SIGKILL)
		return OUTCOME_CRASH;
	if (answers_by_status(comm) || program_is_builder(comm))
		return OUTCOME_FINE;
	if (isnan(signal) && isnan(status))
		return program_is_shell(comm) || program_is_container_start(comm) ? OUTCOME_FINE
										  : OUTCOME_UNKNOWN;
	/* A subshell passes on the "no" of its last command. */
	if (program_is_shell(comm) && status == 1)
		return OUTCOME_FINE;
	return signal == SIGKILL || status > 0 ? OUTCOME_ERROR : OUTCOME_FINE;
}
