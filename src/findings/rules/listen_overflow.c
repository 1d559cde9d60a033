/* A listener has no room for more connections: in its accept queue, or in its SYN queue. */
#include <string.h>

#include "findings/rule.h"
#include "findings/rules/common/netns.h"
#include "findings/rules/common/owner.h"

static void begin_about(struct look *look, struct place port)
{
	look->subject = port;
	look->culprit = owner_process(look, port);
}

static void say_accept_queue(struct look *look, struct place port)
{
	double number = place_number(port, "number"), queue = place_number(port, "queue");
	double backlog = place_number(port, "backlog");

	begin_about(look, port);
	look_say(look, N_("the accept queue of %s on port %.0f is full"),
		 N_("the accept queue of %s on port %.0f was full"), owner_name(look, port),
		 number);
	if (isnan(backlog))
		look_say(look, N_(" (%.0f waiting)"), NULL, queue);
	else if (place_number(port, "full") > 0)
		look_say(look, N_(" (%.0f waiting, backlog %.0f)"), NULL, queue, backlog);
	else
		look_say(look, N_(" at times (backlog %.0f)"), NULL, backlog);
	look_cite(look, port, "queue");
	look_cite(look, port, "backlog");
	look->cause = owner_standstill(look, port);
	if (!look->cause && look->culprit.slot != NONE)
		look->cause = look_finding(look, "fd-limit", look->culprit);
}

static enum verdict say_drops(struct look *look)
{
	look->severity = SEVERITY_CRITICAL;
	look_say(look, N_(": %s attempts to connect are dropped per second"),
		 N_(": %s attempts to connect were dropped per second"),
		 look_count(look, look->value));
	return VERDICT_FOUND;
}

/* A listener also counts packets that it drops for other reasons, so its namespace must agree. */
static bool has_overflowed(const struct look *look, struct place port)
{
	double overflows = place_number(owner_namespace(look, port), "tcp.overflows:delta");
	double drops = place_number(port, "drops:delta");

	/* It may be that another port has them all. */
	return overflows >= drops / 2 &&
	       (drops >= overflows / 2 ||
		place_number(port, "queue") > place_number(port, "backlog") / 2);
}

static enum verdict judge_drops(struct look *look)
{
	if (!has_overflowed(look, look->row))
		return VERDICT_CLEAR;
	say_accept_queue(look, look->row);
	return say_drops(look);
}

static bool is_tcp_port_in(struct place port, struct place namespace)
{
	const char *proto = place_text(port, "proto");

	return proto && !strcmp(proto, "tcp") &&
	       place_number(port, "netns") == place_number(namespace, "netns");
}

/* Where ports do not count their drops, the namespace's are laid to the one with most waiting. */
static enum verdict judge_namespace(struct look *look)
{
	const struct table *ports = store_table(look->store, "port");
	struct place fullest = NO_PLACE;
	double most = 0;

	if (!ports)
		return VERDICT_UNKNOWN;
	table_for_each(slot, ports) {
		struct place port = { ports, slot };

		if (!is_tcp_port_in(port, look->row))
			continue;
		if (!isnan(place_number(port, "drops")))
			return VERDICT_CLEAR;
		if (place_number(port, "queue") > most) {
			most = place_number(port, "queue");
			fullest = port;
		}
	}
	look->subject = netns_subject(look, look->row);
	if (fullest.slot != NONE)
		say_accept_queue(look, fullest);
	else
		look_say(look, N_("an accept queue in %s is full at times"),
			 N_("an accept queue in %s was full at times"),
			 owner_namespace_name(look, look->row));
	return say_drops(look);
}

/* The row of `socket` stands for all of a port's connections that are half open. */
static enum verdict judge_half_open(struct look *look)
{
	const char *state = place_text(look->row, "state");

	if (!state || strcmp(state, "syn-recv") != 0)
		return VERDICT_CLEAR;
	struct place port = look_find(look, "port", place_text(look->row, "port"), NAN);
	struct place namespace = owner_namespace(look, look->row);
	double drops = place_number(namespace, "tcp.listen.drops:rate") -
		       place_number(namespace, "tcp.overflows:rate");
	double cookies = place_number(namespace, "tcp.syn.cookies:rate");
	/* Without a backlog to compare with, only the namespace's longest queue is blamed. */
	bool is_full = look->value >= place_number(port, "backlog") ||
		       look_most(look, "socket", "alike", NULL, NULL).slot == look->row.slot;

	if (port.slot == NONE || !is_full || !(fmax(drops, cookies) >= look->thresholds[0]))
		return VERDICT_CLEAR;
	begin_about(look, port);
	look_say(look, N_("the SYN queue of %s on port %.0f is full (%.0f half open)"),
		 N_("the SYN queue of %s on port %.0f was full (%.0f half open)"),
		 owner_name(look, port), place_number(port, "number"), look->value);
	look_advise(look,
		    N_("Its clients do not finish the handshake: look for a SYN flood, or for "
		       "lost replies. Keep net.ipv4.tcp_syncookies on."));
	if (drops < cookies) {
		look_cite(look, namespace, "tcp.syn.cookies:rate");
		look_say(look, N_(": %s SYN cookies are sent per second"),
			 N_(": %s SYN cookies were sent per second"), look_count(look, cookies));
		return VERDICT_FOUND;
	}
	look_cite(look, namespace, "tcp.listen.drops:rate");
	look->value = drops;
	return say_drops(look);
}

/* Those who were turned away may have given up, but those in the queue still wait. */
static enum verdict judge_full(struct look *look)
{
	double drops = place_number(look->row, "drops:rate");

	say_accept_queue(look, look->row);
	if (!(drops > 0 && drops >= look->thresholds[0]))
		return VERDICT_FOUND;
	look->figure = "drops:rate";
	look->value = drops;
	look_cite(look, look->row, look->figure);
	return say_drops(look);
}

static const struct threshold thresholds[] = {
	{ "listen-overflow", 1, THRESHOLD_NUMBER,
	  N_("Attempts to connect that find no room, per second") },
};

/* `full` comes first: while a row does not change, only the trigger that found it is tried. */
static const struct trigger triggers[] = {
	{ .table = "port",
	  .figure = "full",
	  .judge = judge_full,
	  .partial = true,
	  .optional = true },
	{ .table = "port",
	  .figure = "drops:rate",
	  .judge = judge_drops,
	  .optional = true,
	  .inputs = OWNER_INPUTS("port") },
	{ .table = "netns", .figure = "tcp.overflows:rate", .judge = judge_namespace },
	{ .table = "socket",
	  .figure = "alike",
	  .judge = judge_half_open,
	  .partial = true,
	  .optional = true,
	  .busy_rows_only = true },
};

const struct rule rule_listen_overflow = {
	.kind = "listen-overflow",
	.advice = N_("Find out why the program accepts too slowly. If only bursts overflow, raise "
		     "its backlog, and net.core.somaxconn."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.standing = true,
	.bursty = true,
	.blind_spot = sockets_say_if_sketchy,
};
