/* A filesystem can make few or no more files, whatever space it has. */
#include "findings/rule.h"
#include "findings/rules/common/fs.h"

/* Its thresholds. */
enum { SHARE };

static void say_if_holding(struct look *look, double least)
{
	double held = place_number(look->row, "holder.files");

	if (!(held >= least))
		return;
	const char *holder = fs_blame(look, "holder");

	look_say(look, N_("; %s holds %s deleted files"), N_("; %s held %s deleted files"), holder,
		 look_count(look, held));
	look_cite(look, look->row, "holder.files");
	look_advise(look, N_("Have %s reopen its files, or restart it: that frees their space."),
		    holder);
}

/* A few new files are the ordinary work of any machine. */
static void say_if_creating(struct look *look)
{
	enum { FEW_FILES = 10 };
	double made = place_number(look->row, "creator.files");

	if (!(made >= FEW_FILES))
		return;
	look_say(look, N_("; %s has made %s of the newest files"),
		 N_("; %s had made %s of the newest files"), fs_blame(look, "creator"),
		 look_count(look, made));
	look_cite(look, look->row, "creator.files");
}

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
	say_if_holding(look, MAX(all / 10, 2));
	say_if_creating(look);
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[SHARE] = { "fs-inodes", 95, THRESHOLD_PERCENT,
		    N_("Percent of a filesystem's inodes in use") },
};

static const struct trigger triggers[] = {
	{ .table = "fs",
	  .figure = "inodes.pct",
	  .judge = judge_inodes,
	  .busy_rows_only = true,
	  .inputs = "fs/readonly fs/holder task/comm" },
};

const struct rule rule_fs_inodes = {
	.kind = "fs-inodes",
	.advice = N_("Find the directory with the most files with du -x --inodes, and clear it."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.standing = true,
	.blind_spot = fs_say_if_denied,
};
