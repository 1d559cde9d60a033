/* A connection's buffer is full of data that waits to be read, so its sender cannot go on. */
#include <string.h>

#include "findings/rule.h"
#include "findings/rules/common/owner.h"

/* Its thresholds. */
enum { WAIT, CLIENT, CRITICAL };

/* A connection with so many bytes left to send is held up. */
enum { BACKLOG = 16 << 10 };

static bool is_slow(const struct look *look, struct place socket)
{
	double least = look->thresholds[owner_is_client(socket) ? CLIENT : WAIT];

	/* Intervals are never quite what was asked for. */
	return place_number(socket, "rx.wait") >= 0.95 * least * NS_PER_SEC;
}

static bool comes_before(struct place one, struct place other)
{
	double longer = place_number(one, "rx.wait") - place_number(other, "rx.wait");

	return longer ? longer > 0 : one.slot < other.slot;
}

/* A process has one finding, about its longest wait. If that is the look's, counts them all. */
static size_t count_if_first(const struct look *look)
{
	size_t count = 1;

	table_for_each(slot, look->row.table) {
		struct place other = { look->row.table, slot };

		if (slot == look->row.slot || !is_slow(look, other) ||
		    !owner_is_shared(look->row, other))
			continue;
		if (comes_before(other, look->row))
			return 0;
		count++;
	}
	return count;
}

static bool have_same_text(struct place one, const char *field, struct place other,
			   const char *other_field)
{
	const char *first = place_text(one, field), *second = place_text(other, other_field);

	return first && second && !strcmp(first, second);
}

/* The other end of a connection, if that is in the same namespace and has a row. */
static struct place other_end(struct place socket)
{
	table_for_each(slot, socket.table) {
		struct place other = { socket.table, slot };

		if (have_same_text(socket, "remote", other, "local") &&
		    have_same_text(socket, "local", other, "remote") &&
		    place_number(other, "netns") == place_number(socket, "netns"))
			return other;
	}
	return NO_PLACE;
}

static bool have_one_program(struct place one, struct place other)
{
	return owner_is_shared(one, other) ||
	       (have_same_text(one, "comm", other, "comm") &&
		place_number(one, "netns") == place_number(other, "netns"));
}

/* A proxy reads no faster than it can send. What it sends to itself is no excuse. */
static bool only_passes_on(const struct look *look)
{
	table_for_each(slot, look->row.table) {
		struct place other = { look->row.table, slot };

		if (!(place_number(other, "tx.queue") >= BACKLOG) || is_slow(look, other) ||
		    !have_one_program(look->row, other))
			continue;
		struct place receiver = other_end(other);

		if (!is_slow(look, receiver) || !have_one_program(look->row, receiver))
			return true;
	}
	return false;
}

static void say_sender(struct look *look)
{
	const char *remote = place_text(look->row, "remote");

	look->culprit = owner_process(look, other_end(look->row));
	if (look->culprit.slot != NONE && look->value >= look->thresholds[CRITICAL] * NS_PER_SEC)
		look->severity = SEVERITY_CRITICAL;
	/* Without the buffer's size, it is not sure that the sender has more. */
	if (!remote || isnan(place_number(look->row, "rx.buffer")))
		return;
	look_say(look, N_(", and the sender %s is held up"), N_(", and the sender %s was held up"),
		 look->culprit.slot == NONE ? remote : look_name(look, look->culprit));
	look_cite(look, look->row, "remote");
}

static enum verdict judge_socket(struct look *look)
{
	size_t count = is_slow(look, look->row) ? count_if_first(look) : 0;

	if (!count || only_passes_on(look))
		return VERDICT_CLEAR;
	struct place process = owner_process(look, look->row);

	look->subject = process.slot == NONE ? look->row : process;
	look_say(look, N_("%s leaves %s unread for %s on port %.0f"),
		 N_("%s left %s unread for %s on port %.0f"), owner_name(look, look->row),
		 look_bytes(look, place_number(look->row, "rx.queue")),
		 look_duration(look, look->value), place_number(look->row, "local.port"));
	look_cite(look, look->row, "rx.queue");
	/* A download may be paused, or be limited on purpose. */
	if (owner_is_client(look->row))
		look->severity = SEVERITY_NOTICE;
	say_sender(look);
	if (count > 1)
		look_say(look, N_(", with at least %zu more"), NULL, count - 1);
	look->lasted = (int64_t)look->value;
	look->cause = owner_standstill(look, look->row);
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[WAIT] = { "slow-reader", 1, THRESHOLD_SECONDS,
		   N_("Time for which data waits in a full receive buffer") },
	[CLIENT] = { "slow-reader.client", 10, THRESHOLD_SECONDS,
		     N_("The same for a connection that the reader made, such as a download") },
	[CRITICAL] = { "slow-reader.critical", 15, THRESHOLD_SECONDS,
		       N_("The time from which it is critical, if a local process is held up") },
};

static const struct trigger triggers[] = {
	{ .table = "socket",
	  .figure = "rx.wait",
	  .judge = judge_socket,
	  .partial = true,
	  .busy_rows_only = true,
	  .inputs = OWNER_INPUTS("socket") " socket/rx.queue socket/port" },
};

const struct rule rule_slow_reader = {
	.kind = "slow-reader",
	.advice = N_("Find out what the reader does instead of reading: a larger buffer only puts "
		     "the wait off."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.standing = true,
	.blind_spot = sockets_say_if_sketchy,
};
