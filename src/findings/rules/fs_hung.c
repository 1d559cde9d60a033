/* A mount gives no answer, or only the error that its server or daemon is gone. */
#include <string.h>

#include "base/text.h"
#include "findings/rule.h"
#include "findings/rules/common/fs.h"

/* Its thresholds. */
enum { SILENCE };

static bool is_hung_above(struct place other, const void *mount)
{
	const char *path = place_text(other, "mount");

	return path && strcmp(path, mount) != 0 && text_path_within(mount, path);
}

static void say_who_waits(struct look *look)
{
	double count = place_number(look->row, "waiters");

	if (!(count > 0) || isnan(place_number(look->row, "waiter")))
		return;
	look->severity = SEVERITY_CRITICAL;
	if (count == 1)
		look_say(look, N_("; %s is stuck on it"), N_("; %s was stuck on it"),
			 fs_blame(look, "waiter"));
	else
		look_say(look, N_("; %s and %.0f more are stuck on it"),
			 N_("; %s and %.0f more were stuck on it"), fs_blame(look, "waiter"),
			 count - 1);
	look_cite(look, look->row, "waiters");
}

static enum verdict judge_silence(struct look *look)
{
	const char *mount = place_text(look->row, "mount"), *type = place_text(look->row, "type");
	const char *device = place_text(look->row, "device");
	const char *problem = place_text(look->row, "problem");

	if (!mount || !type || !device)
		return VERDICT_UNKNOWN;
	/* An error is an answer, so there is no need to wait for more. */
	if (!problem && look->value < look->thresholds[SILENCE] * NS_PER_SEC)
		return VERDICT_CLEAR;
	/* The way to it leads through another that hangs. */
	if (look_most(look, "fs", "hung", is_hung_above, mount).slot != NONE)
		return VERDICT_CLEAR;
	if (problem) {
		look->severity = SEVERITY_CRITICAL;
		look_say(look, N_("%s (%s, %s) is dead: %s"), N_("%s (%s, %s) was dead: %s"), mount,
			 type, device, look->translate && *problem ? _(problem) : problem);
		look_cite(look, look->row, "problem");
	} else {
		look_say(look, N_("%s (%s, %s) has not answered for %s"),
			 N_("%s (%s, %s) did not answer for %s"), mount, type, device,
			 fs_duration(look, look->value));
	}
	look->lasted = (int64_t)look->value;
	say_who_waits(look);
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[SILENCE] = { "fs-hung", 2, THRESHOLD_SECONDS,
		      N_("Time for which a mount gives no answer") },
};

static const struct trigger triggers[] = {
	{ .table = "fs",
	  .figure = "hung",
	  .judge = judge_silence,
	  .partial = true,
	  .inputs = "fs/type fs/size task/comm" },
};

const struct rule rule_fs_hung = {
	.kind = "fs-hung",
	.advice = N_("Bring back its server or daemon, or detach it with umount -f -l."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.standing = true,
	.blind_spot = fs_say_if_denied,
};
