/* A filesystem can make few or no more files, whatever space it has. */
#include "findings/rule.h"
#include "findings/rules/common/fs.h"

/* Its thresholds. */
enum { SHARE };

static enum verdict judge_inodes(struct look *look)
{
	double all = place_number(look->row, "inodes");
	double free = all - place_number(look->row, "inodes.used");
	const char *name = look_name(look, look->row);

	if (place_number(look->row, "readonly") == 1)
		return VERDICT_CLEAR;
	if (isnan(free))
		return VERDICT_UNKNOWN;
	/* XFS and ZFS make inodes out of free space, so they run out of both at once. */
	look->cause = look_finding(look, "fs-full", look->row);
	if (free <= 0) {
		look->severity = SEVERITY_CRITICAL;
		look_say(look, N_("%s is out of inodes (all %s are used)"),
			 N_("%s was out of inodes (all %s were used)"), name,
			 look_count(look, all));
	} else {
		look_say(look, N_("%s is short of inodes (%s of %s free)"),
			 N_("%s was short of inodes (%s of %s free)"), name, look_count(look, free),
			 look_count(look, all));
	}
	look_cite(look, look->row, "inodes");
	look_cite(look, look->row, "inodes.used");
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[SHARE] = { "fs-inodes", 95, THRESHOLD_PERCENT,
		    N_("Percent of a filesystem's inodes in use") },
};

static const struct trigger triggers[] = {
	{ .table = "fs", .figure = "inodes.pct", .judge = judge_inodes, .inputs = "fs/readonly" },
};

const struct rule rule_fs_inodes = {
	.kind = "fs-inodes",
	.advice = N_("Find the directory with the most files with du -x --inodes, and clear it."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.blind_spot = fs_say_if_denied,
};
