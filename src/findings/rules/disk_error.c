/* A disk fails its requests, by the kernel's log; or without that, by the disk's own counter. */
#include "base/text.h"
#include "findings/rule.h"
#include "findings/rules/common/disk.h"
#include "findings/rules/common/event.h"
#include "findings/rules/common/system.h"

/* Its thresholds. */
enum { LINES, COMMANDS };

enum { MOUNTS_NAMED = 3 };

/* An empty drive gives errors to whatever probes it. */
static bool is_removable(const char *name)
{
	static const char *const drives[] = { "fd", "sr", NULL };

	return text_has_prefix(name, drives);
}

/* So does one of these while it is being attached or detached. */
static bool is_attachable(const char *name)
{
	static const char *const devices[] = { "loop", "nbd", NULL };

	return text_has_prefix(name, devices);
}

/* Returns how many mounts the disk holds. */
static size_t say_mounts(struct look *look, const char *disk)
{
	const struct table *mounts = store_table(look->store, "fs");
	size_t count = 0;

	if (!mounts)
		return 0;
	table_for_each(slot, mounts) {
		struct place fs = { mounts, slot };

		if (!disk_holds(disk, fs))
			continue;
		if (count < MOUNTS_NAMED)
			look_say(look, count ? ", %s" : N_("; it holds %s"), NULL,
				 look_name(look, fs));
		count++;
	}
	if (count > MOUNTS_NAMED)
		look_say(look, N_(", and %zu more"), NULL, count - MOUNTS_NAMED);
	return count;
}

static enum verdict judge_logged(struct look *look)
{
	const char *name = place_text(look->row, "subject");

	if (!event_is_news(look, "disk-error") || !name || is_removable(name))
		return VERDICT_CLEAR;
	struct place disk = disk_named(look, name);
	bool refused = false;

	look->subject = disk.slot == NONE ? system_row(look) : disk;
	if (look->subject.slot == NONE || look->value < look->thresholds[LINES])
		return VERDICT_CLEAR;
	if (place_text(disk, "name")) {
		name = place_text(disk, "name");
		event_add_up(look);
	}
	if (place_has(look->row, "what", "timeout")) {
		look_say(look, N_("%s did not answer its requests in time"), NULL, name);
	} else if (place_has(look->row, "what", "raid")) {
		look_say(look, N_("%s failed, and was taken out of its RAID array"), NULL, name);
	} else {
		look_say(look, N_("%s gave I/O errors"), NULL, name);
		refused = true;
	}
	look_say(look, N_(" (lines in the kernel's log: %.0f)"), NULL, look->value);
	size_t mounts = say_mounts(look, name);

	if (!mounts && is_attachable(name))
		return VERDICT_CLEAR;
	event_set_severity(look, refused && mounts ? SEVERITY_CRITICAL : SEVERITY_WARNING);
	look_cite(look, look->row, "text");
	return VERDICT_FOUND;
}

static bool log_is_unread(const struct look *look)
{
	return !log_is_read(look);
}

/* The counter also has commands that a healthy disk refuses, such as a few from smartd. */
static enum verdict judge_counted(struct look *look)
{
	const char *name = place_text(look->row, "name");

	if (!name || is_removable(name))
		return VERDICT_CLEAR;
	event_add_up(look);
	look_say(look, N_("%s ended %.0f commands with an error"), NULL, name, look->value);
	say_mounts(look, name);
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[LINES] = { "disk-error", 1, THRESHOLD_NUMBER,
		    N_("A disk's errors in the kernel's log in one interval") },
	[COMMANDS] = { "disk-error.commands", 5, THRESHOLD_NUMBER,
		       N_("Without the log: its failed commands between two readings") },
};

static const struct trigger triggers[] = {
	{ EVENT_TRIGGER, .judge = judge_logged, .inputs = EVENT_INPUTS DISK_INPUTS },
	{ .table = "disk",
	  .figure = "errors:delta",
	  .threshold = COMMANDS,
	  .judge = judge_counted,
	  .applies = log_is_unread,
	  .optional = true },
};

const struct rule rule_disk_error = {
	.kind = "disk-error",
	.advice =
		N_("Back up what it holds, then check it with smartctl -a, and its cable or link."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.event = true,
	.lasting_harm = true,
	.memory_size = sizeof(struct event_memory),
	.blind_spot = log_say_if_unread,
	.blind_spot_first = true,
};
