#include "findings/rules/common/stuck.h"

#include <string.h>

#include "findings/rule.h"

/* Longer than the screen's first interval, which a healthy wait may well span. */
#define GLANCE (400 * NS_PER_MS)

bool stuck_reason_is(struct place thread, const char *reason)
{
	const char *own = place_text(thread, "reason");

	return own && !strcmp(own, reason);
}

struct place stuck_process(const struct look *look, struct place thread, const char *field)
{
	return look_find(look, "task", NULL, place_number(thread, field));
}

bool stuck_share(struct place one, struct place other, const char *field)
{
	const char *first = place_text(one, field), *second = place_text(other, field);

	return first && second ? !strcmp(first, second) : first == second;
}

bool stuck_has_lasted(struct place thread, double seconds)
{
	double time = place_number(thread, "time");

	if (place_number(thread, "earlier") == 1 && time >= GLANCE)
		return true;
	/* Intervals are never quite what was asked for. */
	return time >= 0.95 * seconds * NS_PER_SEC;
}

/* One that somebody waits for says most. */
static bool comes_before(struct place one, struct place other)
{
	bool awaited = !isnan(place_number(one, "waiter"));
	double longer = place_number(one, "time") - place_number(other, "time");

	if (awaited != !isnan(place_number(other, "waiter")))
		return awaited;
	return longer ? longer > 0 : place_number(one, "tid") < place_number(other, "tid");
}

size_t stuck_count_if_first(const struct look *look,
			    bool (*are_alike)(const struct look *look, struct place other))
{
	size_t count = 1;

	table_for_each(slot, look->row.table) {
		struct place other = { look->row.table, slot };

		if (slot == look->row.slot || !stuck_share(look->row, other, "reason") ||
		    !are_alike(look, other))
			continue;
		if (comes_before(other, look->row))
			return 0;
		count++;
	}
	return count;
}

static bool writes_to(struct place thread, const void *pid)
{
	return place_has(thread, "kind", "pipe-full") &&
	       place_number(thread, "for") == *(const double *)pid;
}

static void say_writer(struct look *look)
{
	double pid = place_number(look->row, "pid");
	struct place writer = look_most(look, "waiting", "time", writes_to, &pid);

	if (writer.slot == NONE)
		return;
	look->severity = SEVERITY_CRITICAL;
	look_say(look, N_("; %s waits for it to read a pipe"),
		 N_("; %s waited for it to read a pipe"), look_name(look, writer));
	look_cite(look, writer, "waits");
}

void stuck_say_waiter(struct look *look)
{
	struct place waiter = stuck_process(look, look->row, "waiter");

	if (waiter.slot == NONE) {
		say_writer(look);
		return;
	}
	look->severity = SEVERITY_CRITICAL;
	look_say(look, N_("; %s waits for its lock on a file"),
		 N_("; %s waited for its lock on a file"), look_name(look, waiter));
	look_cite(look, look->row, "waiter");
}
