#include "findings/rules/common/event.h"

#include "findings/rules/common/system.h"

/* Whoever looks, or a health check, comes a little after the event. */
#define RECENT (300 * NS_PER_SEC)
/* Older events are only in the Log pane. */
#define OLDEST (86400 * NS_PER_SEC)

/* A recording that was started again lists the same events as new rows. */
bool event_begin_frame(const struct look *look)
{
	struct event_memory *memory = look->memory;
	const struct store *store = look->store;
	uint64_t boot = map_text_key(store->host.boot_id);

	if (boot != memory->boot || store->now.boot < memory->last_frame)
		*memory = (struct event_memory){ boot, .last_frame = TIME_UNKNOWN };
	memory->told_until = memory->last_frame;
	if (look->row.table->row_count)
		memory->last_frame = store->now.boot;
	return true;
}

bool event_is_news(struct look *look, const char *kind)
{
	const struct event_memory *memory = look->memory;
	struct moment now = look->store->now;

	if (!place_has(look->row, "kind", kind))
		return false;
	double fresh = place_number(look->row, "count:delta"),
	       time = place_number(look->row, "time");
	double age = fmax((double)now.boot - time, 0);

	if (fresh > 0) {
		look->value = fresh;
		return true;
	}
	bool untold = time > (double)memory->told_until;

	if (!untold || age > (double)OLDEST)
		return false;
	look->undated = true;
	if (now.wall > (int64_t)age)
		look->happened = now.wall - (int64_t)age;
	return true;
}

void event_add_up(struct look *look)
{
	const struct finding *open = look_open_finding(look);

	if (open && open->state == STATE_ENDED && open->under_way == look->undated)
		look->value += open->worst.value;
}

void event_set_severity(struct look *look, enum severity severity)
{
	double age = (double)look->store->now.boot - place_number(look->row, "time");

	look->severity = severity;
	if (look->undated)
		look->severity =
			age <= (double)RECENT ? MIN(severity, SEVERITY_WARNING) : SEVERITY_NOTICE;
}

bool log_is_read(const struct look *look)
{
	return !isnan(place_number(system_row(look), "log.lost"));
}

void log_say_if_unread(struct look *look)
{
	struct place system = system_row(look);
	const struct field *field =
		system.slot == NONE ? NULL : schema_field(system.table->def, "log.lost");
	struct value lost = field ? value_of_field(system.table, system.slot, field)
				  : value_missing(STATUS_UNASKED);

	if (lost.type != VALUE_MISSING && value_number(&lost) > 0)
		look_say(look, N_("lines of the kernel's log that were lost in a flood: %.0f"),
			 NULL, value_number(&lost));
	else if (lost.type == VALUE_MISSING && lost.why == STATUS_DENIED)
		look_say(look, N_("the kernel's log needs root or CAP_SYSLOG"), NULL);
	else if (lost.type == VALUE_MISSING)
		look_say(look, N_("the samples lack the kernel's log"), NULL);
}
