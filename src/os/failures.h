/* Which ends of a program are failures, and which are the way in which it answers a script. */
#ifndef DRILLTOP_OS_FAILURES_H
#define DRILLTOP_OS_FAILURES_H

#include "base/util.h"

enum outcome {
	OUTCOME_FINE,    /* it succeeded, gave an answer, or was asked to end */
	OUTCOME_UNKNOWN, /* it ended, and nothing says how */
	OUTCOME_ERROR,   /* with a status, or killed */
	OUTCOME_CRASH,   /* by a signal that it brought on itself */
};

/* `signal` and `status` are NAN where they are missing. */
enum outcome outcome_of(const char *comm, double signal, double status);
/* Such as "SIGSEGV", for the signals that outcome_of() counts; NULL for any other. */
const char *failure_signal_name(double signal);

bool program_is_shell(const char *comm);
/* Whether it is apt to become another program, by exec. */
bool program_starts_another(const char *comm);
/* Whether it is one of runc's stages, which come before each program that a container runs. */
bool program_is_container_start(const char *comm);
/* Whether its job is to start a service again whenever that ends. */
bool program_is_supervisor(const char *comm);
/* Whether it is one that has no children but its services. */
bool program_only_supervises(const char *comm);
/* Whether it runs compilers or tests, some of which fail in the course of things. */
bool program_is_builder(const char *comm);
/* Whether it has a child for each connection, which fails when a caller is turned away. */
bool program_is_doorkeeper(const char *comm);

#endif
