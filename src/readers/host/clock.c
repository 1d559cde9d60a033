/* The time of day: whether something keeps it right, and whether it has been set. */
#include <errno.h>
#include <stdlib.h>
#include <sys/timex.h>

#include "base/scan.h"
#include "model/freshness.h"
#include "os/clock.h"
#include "readers/host/procfs.h"

/* In a tree: the status, the largest error, the offset and the frequency, as adjtimex(2) gives. */
#define TREE_FILE "adjtimex"

/* The kernel adds to the largest error each second, up to this. NTP daemons lower it again. */
enum { UNSYNCED_ERROR_US = 16000000 };

/* Steering never opens a gap between the two clocks, so this only allows for a slow reading. */
#define LEAST_STEP (100 * NS_PER_MS)
/* A tree has its boot time in whole seconds. */
#define LEAST_STEP_IN_TREE (2 * NS_PER_SEC)

enum { SYNCED, STEERED, OFFSET, SYNC_STORED };

static const struct field_spec sync_fields[] = {
	[SYNCED] = GAUGE("clock.synced", "SYNCED", UNIT_NONE,
			 N_("1 if the clock is synchronised, as timedatectl judges it, else 0")),
	[STEERED] = GAUGE("clock.steered", "STEERED", UNIT_NONE,
			  N_("1 if an NTP daemon or the like has steered the clock since boot")),
	[OFFSET] =
		GAUGE("clock.offset", "OFFSET", UNIT_NS,
		      N_("By how much it is behind; missing unless the kernel is correcting that"),
		      .flags = FIELD_SIGNED),
};

enum { STEPS, STEP, STEP_STORED };

static const struct field_spec step_fields[] = {
	[STEPS] = COUNTER("clock.steps", "STEPS", UNIT_COUNT,
			  N_("Times that the clock was set while drilltop watched")),
	[STEP] = GAUGE("clock.step", "STEP", UNIT_NS,
		       N_("By how much it was last set forward, or with a minus sign back"),
		       .flags = FIELD_SIGNED),
};

enum { GROUP_SYNC, GROUP_STEPS };

static const struct group_spec groups[] = {
	[GROUP_SYNC] = GROUP("system", "clock", sync_fields, NULL),
	[GROUP_STEPS] = GROUP("system", "clock.steps", step_fields, NULL),
};

struct timing {
	int64_t status, error, offset, frequency;
};

struct steps {
	bool begun;
	int64_t booted; /* the time of day less the time since boot */
	uint64_t count;
	int64_t last;
};

static bool parse_timing(char *text, struct timing *timing)
{
	char *line = scan_line(&text);

	if (!line || !scan_int(&line, &timing->status) || !scan_int(&line, &timing->error))
		return false;
	if (!scan_int(&line, &timing->offset) || !scan_int(&line, &timing->frequency))
		return false;
	return timing->offset > -NS_PER_SEC && timing->offset < NS_PER_SEC;
}

/* Returns 0 or an errno value. */
static int read_timing(const struct root *root, struct buf *text, struct timing *timing)
{
	struct timex kernel = { 0 };

	if (!root->real_proc) {
		int problem = root_read(root, TREE_FILE, text);

		return problem ? problem : parse_timing(text->data, timing) ? 0 : EINVAL;
	}
	if (adjtimex(&kernel) < 0)
		return errno;
	*timing = (struct timing){ kernel.status, kernel.maxerror, kernel.offset, kernel.freq };
	return 0;
}

/* STA_UNSYNC is no guide: chrony leaves it set unless the kernel is to write the hardware clock. */
static void put_sync(const struct group_ref *group, const struct sample *sample, struct buf *text)
{
	struct timing timing = { 0 };
	int problem = read_timing(sample->root, text, &timing);
	bool synced = timing.error < UNSYNCED_ERROR_US, corrects = timing.status & STA_PLL;
	int64_t offset = timing.offset * (timing.status & STA_NANO ? 1 : NS_PER_US);
	uint64_t values[SYNC_STORED] = {
		[SYNCED] = synced,
		[STEERED] = synced || corrects || timing.frequency,
		[OFFSET] = synced && corrects ? (uint64_t)offset : MISSING,
	};

	if (problem)
		group_fail(group, row_only(group->table), problem);
	else
		group_put(group, row_only(group->table), sample_time(sample), values);
}

/* False if the two clocks could not be read at one moment. */
static bool read_booted(const struct sample *sample, int64_t *booted)
{
	struct moment now = sample->store->now;

	if (sample->root->real_proc) {
		now.boot = clock_boot();
		now.wall = clock_wall();
		if (clock_boot() - now.boot > LEAST_STEP / 4)
			return false;
	}
	*booted = now.wall - now.boot;
	return now.wall != TIME_UNKNOWN && now.boot != TIME_UNKNOWN;
}

static void put_steps(struct steps *steps, const struct group_ref *group,
		      const struct sample *sample)
{
	int64_t least = sample->root->real_proc ? LEAST_STEP : LEAST_STEP_IN_TREE, booted;

	if (read_booted(sample, &booted)) {
		if (steps->begun && llabs(booted - steps->booted) >= least) {
			steps->count++;
			steps->last = booted - steps->booted;
		}
		steps->booted = booted;
		steps->begun = true;
	}
	uint64_t values[STEP_STORED] = {
		[STEPS] = steps->count, [STEP] = steps->count ? (uint64_t)steps->last : MISSING
	};

	if (steps->begun)
		group_put(group, row_only(group->table), sample->store->now.boot, values);
	else
		group_fail(group, row_only(group->table), ENOENT);
}

static void clock_sample(void *state, const struct sample *sample, const struct group_ref *handles,
			 struct buf *text)
{
	const struct group_ref *sync = &handles[GROUP_SYNC];

	if (group_wanted(sync, sample) && fresh_is_due(sample, sync, row_only(sync->table)))
		put_sync(sync, sample, text);
	if (group_wanted(&handles[GROUP_STEPS], sample))
		put_steps(state, &handles[GROUP_STEPS], sample);
}

static void clock_capture(struct capture *capture)
{
	struct buf text = { 0 };
	struct timing timing = { 0 };

	if (!read_timing(capture->from, &text, &timing)) {
		buf_truncate(&text, 0);
		buf_printf(&text, "%jd %jd %jd %jd\n", (intmax_t)timing.status,
			   (intmax_t)timing.error, (intmax_t)timing.offset,
			   (intmax_t)timing.frequency);
		capture_write(capture, TREE_FILE, text.data, text.len);
	}
	buf_free(&text);
}

const struct procfs_part procfs_clock = {
	PROCFS_GROUPS(groups),
	.state_size = sizeof(struct steps),
	.sample = clock_sample,
	.capture = clock_capture,
};
