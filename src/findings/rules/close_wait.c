/* A program keeps connections that the other end has closed, and sends nothing on them. */
#include <string.h>

#include "findings/rule.h"
#include "findings/rules/common/owner.h"

/* Its thresholds. */
enum { COUNT, POOL };

/* A client's pool learns that a server has hung up only when it next takes that connection. */
static bool may_be_pool(const struct look *look, struct place process)
{
	if (!owner_is_client(look->row) || look->value >= look->thresholds[POOL])
		return false;
	return process.slot == NONE || !look_finding(look, "fd-limit", process);
}

static void say_example(struct look *look)
{
	const char *remote = place_text(look->row, "remote");

	if (place_text(look->row, "port")) {
		look_say(look, N_(", as on port %.0f"), NULL,
			 place_number(look->row, "local.port"));
		look_cite(look, look->row, "local.port");
	} else if (remote) {
		look_say(look, N_(", as to %s"), NULL, remote);
		look_cite(look, look->row, "remote");
	}
}

/* The row of `socket` stands for all that its process has left so. */
static enum verdict judge_socket(struct look *look)
{
	const char *state = place_text(look->row, "state");
	struct place process = owner_process(look, look->row);

	if (!state || strcmp(state, "close-wait") != 0)
		return VERDICT_CLEAR;
	look->subject = process.slot == NONE ? look->row : process;
	look_say(look, N_("%s has not closed %.0f connections that the other end has closed"),
		 N_("%s had not closed %.0f connections that the other end had closed"),
		 owner_name(look, look->row), look->value);
	say_example(look);
	if (may_be_pool(look, process))
		look->severity = SEVERITY_NOTICE;
	/* None is counted before it has been idle for a while. */
	look->proven = true;
	look->cause = owner_standstill(look, look->row);
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[COUNT] = { "close-wait", 50, THRESHOLD_NUMBER,
		    N_("Idle connections that one process keeps in close-wait") },
	[POOL] = { "close-wait.pool", 500, THRESHOLD_NUMBER,
		   N_("The number from which it is a warning, if the process made them") },
};

static const struct trigger triggers[] = {
	{ .table = "socket",
	  .figure = "alike",
	  .judge = judge_socket,
	  .busy_rows_only = true,
	  .inputs = OWNER_INPUTS("socket") " socket/port" },
};

const struct rule rule_close_wait = {
	.kind = "close-wait",
	.advice = N_("Look for a missing close() in the program, or for threads that are stuck. A "
		     "restart frees the descriptors."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.standing = true,
	.blind_spot = sockets_say_if_sketchy,
};
