#include "readers/cgroup/io_limits.h"

#include <errno.h>
#include <string.h>

#include "base/scan.h"
#include "model/blob.h"

/* What can be limited, in the order of the figures and of v1's files. */
enum { KINDS = IO_LIMIT_FIGURES - IO_LIMIT_READ_BYTES };

/* No more than this is carried over, so that a count which jumps does no lasting harm. */
#define LONGEST_BACKLOG (300.0 * NS_PER_SEC)

struct device {
	uint64_t name;          /* map_text_key() of "254:16" */
	uint64_t limits[KINDS]; /* a second; 0 for none */
	uint64_t counts[KINDS];
	double backlog; /* how long what has been counted still takes at the limits, in ns */
};

struct io_limits {
	ARRAY(struct device) devices; /* those with a limit */
	uint64_t time;                /* the counter io.limit.time */
	uint64_t tightest;            /* the name of the device that last came nearest its limit */
};

static struct device *find_device(const struct io_limits *limits, uint64_t name)
{
	for (size_t i = 0; limits && i < limits->devices.count; i++)
		if (limits->devices.at[i].name == name)
			return &limits->devices.at[i];
	return NULL;
}

static void set_limit(struct io_limits *limits, const char *name, int kind, const char *number)
{
	uint64_t limit;

	if (!number || !scan_is_uint(number, &limit) || !limit || limit >= MISSING)
		return;
	struct device *device = find_device(limits, map_text_key(name));

	if (!device) {
		ARRAY_PUSH(limits->devices, (struct device){ .name = map_text_key(name) });
		device = &limits->devices.at[limits->devices.count - 1];
	}
	device->limits[kind] = limit;
}

static void set_count(struct io_limits *limits, const char *name, int kind, const char *number)
{
	struct device *device = find_device(limits, map_text_key(name));

	if (device && number)
		scan_is_uint(number, &device->counts[kind]);
}

typedef void setter(struct io_limits *limits, const char *name, int kind, const char *number);

/* v2 has lines such as "254:16 rbps=1048576 wbps=max"; `keys` has each kind's word. */
static int read_v2(struct files *files, struct node *node, enum cgroup_file file,
		   const char *const *keys, setter *set, struct io_limits *limits)
{
	int problem = files_read(files, node, file);
	const char *name = "";

	files->text_of = NULL;
	for (char *text = files->text.data, *word; !problem && (word = scan_word(&text));) {
		const char *key = strsep(&word, "=");

		if (!word)
			name = key;
		for (int kind = 0; word && kind < KINDS; kind++)
			if (!strcmp(key, keys[kind]))
				set(limits, name, kind, word);
	}
	return problem;
}

/*
 * v1 has a file for each limit, with lines such as "254:16 1048576". Its counts are in one file for
 * bytes and one for requests, with lines such as "254:16 Write 4096"; `kind` is that of reading.
 */
static int read_v1(struct files *files, struct node *node, enum cgroup_file file, int kind,
		   struct io_limits *limits)
{
	int problem = files_read(files, node, file);

	files->text_of = NULL;
	for (char *text = files->text.data, *line; !problem && (line = scan_line(&text));) {
		const char *name = scan_word(&line), *word = scan_word(&line);

		if (!name || !word)
			continue;
		if (!strcmp(word, "Read") || !strcmp(word, "Write"))
			set_count(limits, name, kind + (*word == 'W'), scan_word(&line));
		else if (file >= V1_IO_LIMITS && file <= V1_IO_LAST_LIMIT)
			set_limit(limits, name, kind, word);
	}
	return problem;
}

static int read_devices(struct files *files, struct node *node, struct io_limits *limits)
{
	static const char *const limit_keys[KINDS] = { "rbps", "wbps", "riops", "wiops" };
	static const char *const count_keys[KINDS] = { "rbytes", "wbytes", "rios", "wios" };
	int problem = 0;

	if (files_choose(files, V1_IO_LIMITS, V2_IO_MAX) == V2_IO_MAX) {
		problem = read_v2(files, node, V2_IO_MAX, limit_keys, set_limit, limits);
		if (problem || !limits->devices.count)
			return problem;
		return read_v2(files, node, V2_IO_STAT, count_keys, set_count, limits);
	}
	for (int kind = 0; !problem && kind < KINDS; kind++)
		problem = read_v1(files, node, V1_IO_LIMITS + kind, kind, limits);
	if (problem || !limits->devices.count)
		return problem;
	problem = read_v1(files, node, V1_IO_THROTTLED_OWN_BYTES, 0, limits);
	return problem ? problem : read_v1(files, node, V1_IO_THROTTLED_OWN_REQUESTS, 2, limits);
}

/* How long what the device has done since `before` takes at its tightest limit, in ns. */
static double time_at_limit(const struct device *now, const struct device *before)
{
	double longest = 0;

	for (int kind = 0; kind < KINDS; kind++) {
		if (!now->limits[kind] || now->counts[kind] < before->counts[kind])
			continue;
		double done = (double)(now->counts[kind] - before->counts[kind]);

		longest = MAX(longest, done / (double)now->limits[kind] * NS_PER_SEC);
	}
	return longest;
}

/*
 * The kernel counts a large request at once, and then takes its time over it. So what does not fit
 * in the interval is left for the next ones. New limits start afresh: the old ones let more pass.
 */
static double time_in_interval(struct device *now, const struct device *before, int64_t interval)
{
	if (!before || memcmp(now->limits, before->limits, sizeof(now->limits)) != 0)
		return 0;
	double needed = before->backlog + time_at_limit(now, before);

	now->backlog = CLAMP(needed - (double)interval, 0, LONGEST_BACKLOG);
	return MIN(needed, (double)interval);
}

static void advance(struct io_limits *now, const struct io_limits *before, int64_t interval)
{
	double longest = 0;

	now->tightest = before && find_device(now, before->tightest) ? before->tightest
								     : now->devices.at[0].name;
	for (size_t i = 0; i < now->devices.count; i++) {
		struct device *device = &now->devices.at[i];
		double time = time_in_interval(device, find_device(before, device->name), interval);

		if (time > longest) {
			longest = time;
			now->tightest = device->name;
		}
	}
	now->time = (before ? before->time : 0) + (uint64_t)longest;
}

int io_limits_read(struct files *files, struct node *node, int64_t interval, uint64_t *values)
{
	struct io_limits now = { 0 };
	int problem = read_devices(files, node, &now);

	if (problem || !now.devices.count) {
		free(now.devices.at);
		io_limits_forget(node);
		return problem;
	}
	advance(&now, node->io_limits, interval);
	io_limits_forget(node);
	node->io_limits = mem_zero(1, sizeof(now));
	*node->io_limits = now;
	const struct device *tightest = find_device(&now, now.tightest);

	values[IO_LIMIT_TIME] = now.time;
	for (int kind = 0; tightest && kind < KINDS; kind++)
		if (tightest->limits[kind])
			values[IO_LIMIT_READ_BYTES + kind] = tightest->limits[kind];
	return 0;
}

bool io_limits_have_backlog(const struct node *node)
{
	for (size_t i = 0; node->io_limits && i < node->io_limits->devices.count; i++)
		if (node->io_limits->devices.at[i].backlog > 0)
			return true;
	return false;
}

void io_limits_forget(struct node *node)
{
	if (node->io_limits)
		free(node->io_limits->devices.at);
	free(node->io_limits);
	node->io_limits = NULL;
}
