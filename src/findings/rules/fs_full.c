/* A filesystem that can be written to has little or no space left. */
#include <string.h>

#include "findings/rule.h"
#include "findings/rules/common/fs.h"

/* Its thresholds. */
enum { SHARE };

/* A write can be refused while a few blocks are still said to be free. */
static bool refuses_writes(double available, double size)
{
	return available <= MIN(size / 200, 1 << 20);
}

static bool say_if_holding(struct look *look, double least)
{
	double held = place_number(look->row, "holder.size");

	if (!(held >= least))
		return false;
	const char *holder = fs_blame(look, "holder");

	look_say(look, N_("; %s holds %s in deleted files"), N_("; %s held %s in deleted files"),
		 holder, look_bytes(look, held));
	look_cite(look, look->row, "holder.size");
	look_cite(look, look->row, "deleted");
	look_advise(look, N_("Have %s reopen its files, or restart it: that frees their space."),
		    holder);
	return true;
}

static bool say_if_loop_holds(struct look *look, double least)
{
	double size = place_number(look->row, "loop.size");
	const char *loop = place_text(look->row, "loop");

	if (!loop || !(size >= least))
		return false;
	look_say(look, N_("; loop devices such as %s hold up to %s in deleted files"),
		 N_("; loop devices such as %s held up to %s in deleted files"), loop,
		 look_bytes(look, size));
	look_cite(look, look->row, "loop.size");
	look_advise(look, N_("Unmount or detach %s: that frees its file's space."), loop);
	return true;
}

static bool say_if_large(struct look *look, double least)
{
	double size = place_number(look->row, "writer.size");

	if (!(size >= least))
		return false;
	look_say(look, N_("; %s has %s open for writing (%s)"),
		 N_("; %s had %s open for writing (%s)"), fs_blame(look, "writer"),
		 fs_written_file(look), look_bytes(look, size));
	look_cite(look, look->row, "writer.size");
	return true;
}

static void say_who(struct look *look, double size)
{
	bool held = say_if_holding(look, size / 100) || say_if_loop_holds(look, size / 100);

	/* Growth that would take a day for a hundredth of it explains nothing. */
	if (fs_say_if_growing(look, size / 100 / 86400) || held || say_if_large(look, size / 10))
		return;
	if (place_number(look->row, "unsearched") > 0)
		look_say(look, N_("; not every process could be searched for open files"), NULL);
}

/* A program takes all the huge pages that were set aside for it. */
static bool is_meant_to_be_full(struct place fs)
{
	const char *type = place_text(fs, "type");

	return place_number(fs, "readonly") == 1 || (type && !strcmp(type, "hugetlbfs"));
}

static enum verdict judge_space(struct look *look)
{
	double available = place_number(look->row, "available");
	double size = place_number(look->row, "size");
	const char *name = look_name(look, look->row);

	if (is_meant_to_be_full(look->row))
		return VERDICT_CLEAR;
	if (isnan(available + size))
		return VERDICT_UNKNOWN;
	if (refuses_writes(available, size)) {
		look->severity = SEVERITY_CRITICAL;
		look_say(look, N_("%s is full (%s of %s free)"), N_("%s was full (%s of %s free)"),
			 name, look_bytes(look, available), look_bytes(look, size));
	} else {
		look_say(look, N_("%s is %.0f%% full (%s of %s free)"),
			 N_("%s was %.0f%% full (%s of %s free)"), name, floor(look->value),
			 look_bytes(look, available), look_bytes(look, size));
	}
	look_cite(look, look->row, "available");
	look_cite(look, look->row, "size");
	say_who(look, size);
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[SHARE] = { "fs-full", 95, THRESHOLD_PERCENT,
		    N_("Percent of a filesystem's space in use") },
};

static const struct trigger triggers[] = {
	{ .table = "fs",
	  .figure = "used.pct",
	  .judge = judge_space,
	  .busy_rows_only = true,
	  .inputs = "fs/readonly fs/holder task/comm" },
};

const struct rule rule_fs_full = {
	.kind = "fs-full",
	.advice = N_(
		"Find what takes the space with du -x, and remove it or enlarge the filesystem."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.standing = true,
	.blind_spot = fs_say_if_denied,
};
