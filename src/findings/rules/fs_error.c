/* A filesystem is damaged or has stopped, which goes on; or it had an error, which is an event. */
#include <string.h>
#include <strings.h>

#include "findings/rule.h"
#include "findings/rules/common/disk.h"
#include "findings/rules/common/event.h"
#include "findings/rules/common/system.h"

static struct place fs_on(const struct look *look, const char *device)
{
	const struct table *mounts = store_table(look->store, "fs");

	if (!mounts)
		return NO_PLACE;
	table_for_each(slot, mounts)
		if (place_has((struct place){ mounts, slot }, "disk", device))
			return (struct place){ mounts, slot };
	return NO_PLACE;
}

/* The event by which the kernel stopped it, unless it has been mounted again. */
static struct place stop_of(const struct look *look, struct place fs)
{
	const struct table *events = store_table(look->store, "event");
	const char *device = place_text(fs, "disk");

	if (!events || !device)
		return NO_PLACE;
	const struct field *ongoing = schema_field(events->def, "ongoing");

	table_for_each(slot, events) {
		struct value value = value_of_field(events, slot, ongoing);
		struct place event = { events, slot };

		if (value_number(&value) == 1 && place_has(event, "subject", device))
			return event;
	}
	return NO_PLACE;
}

static void blame_disk(struct look *look, struct place fs)
{
	const struct table *disks = store_table(look->store, "disk");

	if (!disks || !look_finding(look, "disk-error", NO_PLACE))
		return;
	table_for_each(slot, disks) {
		struct place disk = { disks, slot };
		const struct finding *cause = look_finding(look, "disk-error", disk);

		if (cause && disk_holds(place_text(disk, "name"), fs)) {
			look->cause = cause;
			look->culprit = disk;
		}
	}
}

static const char *name_of(struct look *look, struct place fs)
{
	const char *device = place_text(fs, "device");

	return look_word(look, "%s (%s)", look_name(look, fs), device ? device : "?");
}

static void say_stopped(struct look *look, struct place fs, struct place stop)
{
	look->severity = SEVERITY_CRITICAL;
	if (place_has(stop, "what", "shutdown"))
		look_say(look, N_("%s is shut down after an error"),
			 N_("%s was shut down after an error"), name_of(look, fs));
	else
		look_say(look, N_("%s is read-only after an error"),
			 N_("%s was read-only after an error"), name_of(look, fs));
	look_cite(look, stop, "text");
}

/* ext4 keeps its count on the disk, until fsck has repaired it. */
static void say_damaged(struct look *look, struct place fs, double errors)
{
	bool in_this_boot = !isnan(place_number(fs, "errors.last"));

	look_say(look, N_("%s has errors that no fsck has repaired: %.0f"),
		 N_("%s had errors that no fsck had repaired: %.0f"), name_of(look, fs), errors);
	if (!in_this_boot) {
		look->severity = SEVERITY_NOTICE;
		look_say(look, N_(", all from before this boot"), NULL);
	}
}

static enum verdict judge_state(struct look *look, struct place fs)
{
	struct place stop = stop_of(look, fs);
	double errors = place_number(fs, "errors");
	bool forced = place_number(fs, "readonly.forced") == 1;

	if (stop.slot != NONE || (forced && errors > 0))
		say_stopped(look, fs, stop);
	else if (forced)
		look_say(look, N_("%s is read-only, though it is mounted for writing"),
			 N_("%s was read-only, though it was mounted for writing"),
			 name_of(look, fs));
	else if (errors >= fmax(look->thresholds[0], 1))
		say_damaged(look, fs, errors);
	else
		return VERDICT_CLEAR;
	look->subject = fs;
	look->proven = stop.slot != NONE || errors > 0;
	look_cite(look, fs, "errors");
	look_cite(look, fs, "readonly.forced");
	blame_disk(look, fs);
	return VERDICT_FOUND;
}

static enum verdict judge_fs(struct look *look)
{
	return judge_state(look, look->row);
}

static enum verdict judge_stop(struct look *look)
{
	return judge_state(look, fs_on(look, place_text(look->row, "subject")));
}

/* A device's name may have gone to another filesystem. These two begin their lines with their type.
 */
static bool may_be_about(struct place event, struct place fs)
{
	static const char *const types[] = { "xfs", "btrfs" };
	const char *text = place_text(event, "text");

	for (size_t i = 0; text && i < COUNT_OF(types); i++)
		if (place_has(fs, "type", types[i]) !=
		    !strncasecmp(text, types[i], strlen(types[i])))
			return false;
	return true;
}

static enum verdict judge_logged(struct look *look)
{
	const char *device = place_text(look->row, "subject");

	if (!event_is_news(look, "fs-error") || !device || look->value < look->thresholds[0])
		return VERDICT_CLEAR;
	struct place fs = fs_on(look, device), disk = look_find(look, "disk", device, 0);

	if (!may_be_about(look->row, fs))
		fs = NO_PLACE;
	/* What goes on has its own trigger, and must not be turned into an event. */
	if (judge_state(look, fs) == VERDICT_FOUND)
		return VERDICT_CLEAR;
	look->subject = fs.slot != NONE ? fs : disk.slot != NONE ? disk : system_row(look);
	if (look->subject.slot == NONE)
		return VERDICT_CLEAR;
	if (look->subject.table != system_row(look).table)
		event_add_up(look);
	if (fs.slot != NONE)
		look_say(look, N_("%s had errors"), NULL, name_of(look, fs));
	else
		look_say(look, N_("the filesystem on %s had errors"), NULL, device);
	look_say(look, N_(" (lines in the kernel's log: %.0f)"), NULL, look->value);
	event_set_severity(look, SEVERITY_WARNING);
	look_cite(look, look->row, "text");
	blame_disk(look, fs);
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	{ "fs-error", 1, THRESHOLD_NUMBER, N_("Errors of one filesystem") },
};

static const struct trigger triggers[] = {
	{ .table = "event",
	  .figure = "ongoing",
	  .judge = judge_stop,
	  .inputs = DISK_INPUTS,
	  .partial = true,
	  .optional = true },
	{ .table = "fs",
	  .figure = "readonly.forced",
	  .judge = judge_fs,
	  .partial = true,
	  .optional = true },
	{ .table = "fs", .figure = "errors", .judge = judge_fs, .partial = true, .optional = true },
	{ EVENT_TRIGGER, .judge = judge_logged, .inputs = EVENT_INPUTS DISK_INPUTS },
};

const struct rule rule_fs_error = {
	.kind = "fs-error",
	.advice = N_("Read dmesg for the cause and check the disk; then unmount it and run fsck."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.lasting_harm = true,
	.memory_size = sizeof(struct event_memory),
	.blind_spot = log_say_if_unread,
	.blind_spot_first = true,
};
