/* /proc/diskstats: each block device, and the host's total with each byte counted once. */
#include <ctype.h>
#include <string.h>

#include "base/scan.h"
#include "model/freshness.h"
#include "model/roster.h"
#include "model/total.h"
#include "os/block.h"
#include "readers/host/procfs.h"

static const struct table_spec disk_table = {
	.name = "disk",
	.title = N_("Disks"),
	.help = N_("Each block device and partition"),
	.key = "name",
	.label = "name",
	.activity = "ops:rate",
	.sort = "util.pct",
	.precedence = "kind",
	.columns = "name kind@4 util.pct util.pct:history@1 read.bytes:rate read.ops:rate "
		   "read.await@2 write.bytes:rate write.ops:rate write.await@2 queue.depth@3 "
		   "inflight@6 discard.bytes:rate@5 discard.ops:rate@7 discard.await@8",
	.pane = 6,
	.flags = TABLE_RECORDED_WHOLE,
};

/* In the kernel's column order. */
enum {
	READ_OPS,
	READ_MERGES,
	READ_BYTES,
	READ_TIME,
	WRITE_OPS,
	WRITE_MERGES,
	WRITE_BYTES,
	WRITE_TIME,
	INFLIGHT,
	BUSY_TIME,
	QUEUE_TIME,
	DISCARD_OPS, /* since Linux 4.18 */
	DISCARD_MERGES,
	DISCARD_BYTES,
	DISCARD_TIME,
	COLUMN_COUNT,
	DISK_NAME = COLUMN_COUNT,
	DISK_KIND,
};

enum { SECTOR_SIZE = 512 };

/* More than any device has under way. A count that went below zero is printed as about 2^32. */
enum { MOST_REQUESTS = 1 << 20 };

/* Some kernels do not count what waits in a stopped queue, as for ten minutes on NVMe over TCP. */
#define LONGEST_HELD_BACK (900 * NS_PER_SEC)

/* In a second. */
enum { MOST_OPS = 1 << 30, MOST_MIB = 1 << 22 };

#define OPS(name, heading, help) COUNTER(name, heading, UNIT_COUNT, help, .most = MOST_OPS)
#define SECTORS(name, heading, help) \
	COUNTER(name, heading, UNIT_BYTES, help, .scale = SECTOR_SIZE, .most = MOST_MIB)
#define MILLIS(name, heading, ...) COUNTER(name, heading, UNIT_NS, __VA_ARGS__, .scale = NS_PER_MS)
#define TOOK(name, heading, help) \
	MILLIS(name, heading, help, .flags = FIELD_32BIT, .most = MOST_REQUESTS)
#define AWAIT(x, heading, help) \
	DERIVED(x ".await", heading, UNIT_NS, "delta(" x ".time) / delta(" x ".ops)", help)

static const struct field_spec disk_fields[] = {
	[READ_OPS] = OPS("read.ops", "ROPS", N_("Reads completed")),
	[READ_MERGES] = OPS("read.merges", "RMERGE", N_("Reads merged with a neighbour")),
	[READ_BYTES] = SECTORS("read.bytes", "READ", N_("Bytes read")),
	[READ_TIME] = TOOK("read.time", "RTIME", N_("Time that reads took, added up")),
	[WRITE_OPS] = OPS("write.ops", "WOPS", N_("Writes completed")),
	[WRITE_MERGES] = OPS("write.merges", "WMERGE", N_("Writes merged with a neighbour")),
	[WRITE_BYTES] = SECTORS("write.bytes", "WRITE", N_("Bytes written")),
	[WRITE_TIME] = TOOK("write.time", "WTIME", N_("Time that writes took, added up")),
	[INFLIGHT] = GAUGE("inflight", "INFLT", UNIT_COUNT, N_("Requests under way now"),
			   .most = MOST_REQUESTS),
	[BUSY_TIME] = MILLIS("busy.time", "BUSY", N_("Time with any request under way"),
			     .flags = FIELD_32BIT | FIELD_BOOKED_LATE, .most = 1),
	[QUEUE_TIME] = MILLIS("queue.time", "QTIME", N_("Time that all requests took, added up"),
			      .flags = FIELD_32BIT | FIELD_BOOKED_LATE, .most = MOST_REQUESTS),
	[DISCARD_OPS] = OPS("discard.ops", "DOPS", N_("Discards completed")),
	[DISCARD_MERGES] = OPS("discard.merges", "DMERGE", N_("Discards merged with a neighbour")),
	[DISCARD_BYTES] = SECTORS("discard.bytes", "DISCARD", N_("Bytes discarded")),
	[DISCARD_TIME] = TOOK("discard.time", "DTIME", N_("Time that discards took, added up")),
	[DISK_NAME] = TEXT("name", "DISK", 10, N_("The kernel's name for the device")),
	[DISK_KIND] = TEXT("kind", "KIND", 7,
			   N_("disk, part or virtual; only disks count toward the host's total")),
	AWAIT("read", "RAWAIT", N_("Mean time of a read, queueing included")),
	AWAIT("write", "WAWAIT", N_("Mean time of a write, queueing included")),
	AWAIT("discard", "DAWAIT", N_("Mean time of a discard, queueing included")),
	SUM("ops", "OPS", UNIT_COUNT, "read.ops + write.ops", N_("Reads and writes completed")),
	DERIVED("util.pct", "UTIL%", UNIT_PCT, "min(100, rate(busy.time) / 10000000)",
		N_("Share of time with any request under way; an SSD at 100 may have more to give")),
	DERIVED("queue.depth", "QUEUE", UNIT_MEAN, "rate(queue.time) / 1000000000",
		N_("Mean number of requests under way")),
};

static const struct field_spec host_fields[] = {
	SECTORS("io.read", "READ", N_("Bytes read from all disks, each counted once")),
	SECTORS("io.write", "WRITE", N_("Bytes written to all disks, each counted once")),
};

static const struct field_spec error_fields[] = {
	COUNTER("errors", "ERRORS", UNIT_COUNT,
		N_("Commands that ended in an error, refused ones too; SCSI and SATA only"),
		.flags = FIELD_32BIT),
};

enum { DISKS, HOST, ERRORS };

static const struct group_spec groups[] = {
	[DISKS] = GROUP("disk", "stats", disk_fields, NULL),
	[HOST] = GROUP("system", "io", host_fields, "disk/stats"),
	[ERRORS] = GROUP("disk", "errors", error_fields, NULL),
};

enum disk_kind { DISK_WHOLE, DISK_PART, DISK_VIRTUAL };

static const char *const kind_names[] = { "disk", "part", "virtual" };

struct disk {
	char name[64];
	enum disk_kind kind;
	/* It was busy, and the kernel has yet to book that. */
	bool owes_busy_time, owes_queue_time;
	/* The chance of having found it busy as often as it was, if its queue is as booked. */
	double odds;
};

struct disks {
	struct roster roster;
	ARRAY(struct disk) by_slot;
	struct map listed; /* this sample's names */
};

/* "sda1" is part of "sda" and "nvme0n1p1" of "nvme0n1", but "dm-10" is no part of "dm-1". */
static bool named_as_partition(const struct disks *disks, const struct disk *disk)
{
	struct disk whole = *disk;
	size_t len = strlen(whole.name), end = len;

	while (end && isdigit((unsigned char)whole.name[end - 1]))
		end--;
	if (end == len || !end)
		return false;
	if (end > 1 && whole.name[end - 1] == 'p' && isdigit((unsigned char)whole.name[end - 2]))
		end--;
	whole.name[end] = '\0';
	return map_get(&disks->listed, map_text_key(whole.name)) != NONE;
}

static bool has_nvme_paths(const struct disks *disks, const struct table *table, const char *name)
{
	if (strncmp(name, "nvme", 4) != 0 || block_is_nvme_path(name))
		return false;
	size_t subsystem = 4 + strspn(name + 4, "0123456789");

	table_for_each(slot, table) {
		const char *other = disks->by_slot.at[slot].name;

		if (block_is_nvme_path(other) && !strncmp(other, name, subsystem) &&
		    other[subsystem] == 'c' && strrchr(other, 'n') != other &&
		    !strcmp(strrchr(other, 'n'), name + subsystem))
			return true;
	}
	return false;
}

static enum disk_kind classify(const struct disks *disks, const struct table *table,
			       const struct root *root, const struct disk *disk)
{
	char path[ROOT_PATH_SIZE];

	if (named_as_partition(disks, disk) ||
	    root_exists(root, block_path(path, disk->name, "partition")))
		return DISK_PART;
	if (block_is_virtual(root, disk->name) || has_nvme_paths(disks, table, disk->name))
		return DISK_VIRTUAL;
	return DISK_WHOLE;
}

/* Reads the device number and the name that start a line. */
static const char *parse_name(char **line, uint64_t *device)
{
	uint64_t numbers[2];
	const char *name = scan_uints(line, numbers, 2) == 2 ? scan_word(line) : NULL;

	/* With nothing after it, the name may have been cut. */
	if (!name || !**line || strlen(name) >= sizeof((struct disk){ 0 }.name) ||
	    strstr(name, ".."))
		return NULL;
	*device = numbers[0] << 32 | numbers[1];
	return name;
}

static bool fell(const struct group_ref *group, uint32_t slot, const uint64_t *values,
		 uint32_t field)
{
	uint64_t old = group_number(group, slot, field);

	return old != MISSING && values[field] < old;
}

/*
 * A request's time is booked when it ends. The `earlier` ones, which were under way at the last
 * sample, may be as old as the boot. The rest began since, or were held back in a queue.
 */
static void check_times(const struct group_ref *group, uint32_t slot, uint64_t earlier)
{
	static const struct {
		uint32_t ops, time;
	} kinds[] = { { READ_OPS, READ_TIME },
		      { WRITE_OPS, WRITE_TIME },
		      { DISCARD_OPS, DISCARD_TIME } };
	const struct store *store = group->table->store;

	for (size_t i = 0; earlier != MISSING && i < COUNT_OF(kinds); i++) {
		uint64_t took = group_gain(group, slot, kinds[i].time);
		uint64_t ops = group_gain(group, slot, kinds[i].ops);

		if (took == MISSING || ops == MISSING)
			continue;
		/* The file may have one request's time before its count. */
		double count = (double)ops + 1, old = MIN((double)earlier, count);
		double most = count * (double)(store->interval + LONGEST_HELD_BACK) +
			      old * (double)store->now.boot;

		if ((double)took * NS_PER_MS > most) {
			group_reject_gain(group, slot, kinds[i].time);
			group_reject_gain(group, slot, QUEUE_TIME);
		}
	}
}

/* The requests that completed in the interval, as far as that is known. */
static uint64_t count_ended(const struct group_ref *group, uint32_t slot)
{
	static const uint32_t kinds[] = { READ_OPS, WRITE_OPS, DISCARD_OPS };
	uint64_t ended = 0;

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (group_gain(group, slot, kinds[i]) != MISSING)
			ended += group_gain(group, slot, kinds[i]);
	return ended;
}

/*
 * From Linux 5.7 on, the queue's time is booked only when a request ends, and on some kernels so is
 * busy time. While a request hangs such a time stands still, and then it all comes at once. Neither
 * is the share of its interval. `owes` is kept from one sample to the next.
 */
static void check_late_time(const struct group_ref *group, uint32_t slot, uint32_t field,
			    bool was_busy, bool *owes)
{
	bool owed = was_busy && *owes;

	*owes = was_busy && !count_ended(group, slot) && !group_gain(group, slot, field);
	if (owed || *owes)
		group_withhold_rate(group, slot, field);
}

/* No more can have been under way at once than have ended or still are, and a cache flush. */
static void check_depth(const struct group_ref *group, uint32_t slot)
{
	uint64_t queued = group_gain(group, slot, QUEUE_TIME);
	double most =
		(double)count_ended(group, slot) + (double)group_number(group, slot, INFLIGHT) + 1;

	if (queued != MISSING &&
	    (double)queued * NS_PER_MS > most * (double)group->table->store->interval)
		group_withhold_rate(group, slot, QUEUE_TIME);
}

/*
 * One request may hang while others end. A queue of 0.1 is empty nine tenths of the time, so one
 * that sample after sample finds in use is longer than is booked. What it owes then comes at once.
 */
static void check_hidden_hang(const struct group_ref *group, uint32_t slot, bool was_busy,
			      double *odds)
{
	const double unlikely = 0.001, doubtful = 0.25;
	double interval = (double)group->table->store->interval / NS_PER_MS;
	uint64_t queued = group_gain(group, slot, QUEUE_TIME);
	uint64_t busy = group_gain(group, slot, BUSY_TIME);
	double depth = (double)queued / interval, before = was_busy ? *odds : 1;
	bool was_never_idle = was_busy && group_number(group, slot, INFLIGHT) && busy != MISSING &&
			      (double)busy > interval / 2;

	*odds = was_never_idle && depth < 1 ? before * depth : 1;
	if (*odds < unlikely || (before < doubtful && depth >= 1))
		group_withhold_rate(group, slot, QUEUE_TIME);
}

/* The requests that were under way may be as old as the boot, unless they claim to be older. */
static int64_t lateness_of(const struct group_ref *group, uint32_t slot, const uint64_t *values)
{
	const struct store *store = group->table->store;
	double queued = (double)values[QUEUE_TIME] - (double)group_number(group, slot, QUEUE_TIME);
	double most = (double)group_number(group, slot, INFLIGHT) * (double)store->now.boot +
		      (double)MOST_REQUESTS * (double)store->interval;

	return queued * NS_PER_MS <= most ? store->now.boot : 0;
}

/* Returns whether the line had every counter. */
static bool put_disk(struct disks *disks, const struct group_ref *group, int64_t time, char *line)
{
	uint64_t values[COLUMN_COUNT], device;
	const char *name = parse_name(&line, &device);
	uint32_t slot =
		name ? roster_claim(&disks->roster, group->table, map_text_key(name) + device)
		     : NONE;

	if (slot == NONE)
		return false;
	values_clear(values, COLUMN_COUNT);
	if (scan_uints(&line, values, COLUMN_COUNT) < DISCARD_OPS)
		values_clear(values, COLUMN_COUNT);
	/* The times alone cannot tell a device that started again from a wrap. */
	bool reset = fell(group, slot, values, READ_OPS) || fell(group, slot, values, WRITE_OPS);
	uint64_t earlier = group_number(group, slot, INFLIGHT);
	bool was_busy = earlier && earlier != MISSING;

	group_put_late(group, slot, time, values, was_busy ? lateness_of(group, slot, values) : 0);
	if (reset)
		group_restart(group, slot);
	check_times(group, slot, earlier);
	group_put_text(group, slot, DISK_NAME, name);
	ARRAY_RESERVE(disks->by_slot, (size_t)slot + 1);
	struct disk *disk = &disks->by_slot.at[slot];

	check_hidden_hang(group, slot, was_busy, &disk->odds);
	check_late_time(group, slot, BUSY_TIME, was_busy, &disk->owes_busy_time);
	check_late_time(group, slot, QUEUE_TIME, was_busy, &disk->owes_queue_time);
	if (was_busy)
		check_depth(group, slot);
	memcpy(disk->name, name, strlen(name) + 1);
	map_put(&disks->listed, map_text_key(name), slot);
	return values[COLUMN_COUNT - 1] != MISSING;
}

#define ERRORS_FILE "device/ioerr_cnt"

/* The file holds a number such as 0x1f. Only SCSI devices have it, and from their start. */
static void read_errors(const struct group_ref *group, uint32_t slot, const struct sample *sample,
			const char *name, struct buf *text)
{
	char path[ROOT_PATH_SIZE];
	bool lacks_it = table_status(group->table, slot, group->index) == STATUS_UNSUPPORTED;

	if (lacks_it ? !fresh_turn(sample->store, slot) : !fresh_is_due(sample, group, slot))
		return;
	int problem = root_read(sample->root, block_path(path, name, ERRORS_FILE), text);
	char *end = NULL;
	uint64_t count = problem ? 0 : strtoull(text->data, &end, 16);

	if (end && !strncmp(text->data, "0x", 2) && *end == '\n' && count <= UINT32_MAX)
		group_put(group, slot, sample_time(sample), &count);
	else
		group_fail(group, slot, problem);
}

static void disk_sample(void *state, const struct sample *sample, const struct group_ref *handles,
			struct buf *text)
{
	struct disks *disks = state;
	const struct group_ref *group = &handles[DISKS];
	struct total totals[COUNT_OF(host_fields)] = { 0 };
	int problem = root_read_often(sample->root, "proc/diskstats", text);
	int64_t time = sample_time(sample);
	bool cut = procfs_is_cut(text), complete = true;

	map_clear(&disks->listed);
	for (char *cursor = text->data, *line; (line = scan_line(&cursor));)
		complete = put_disk(disks, group, time, line) || !cut;
	roster_drop_unclaimed(&disks->roster, group->table);

	table_for_each(slot, group->table) {
		struct disk *disk = &disks->by_slot.at[slot];

		if (group->table->rows[slot].birth != BORN_EARLIER)
			disk->kind = classify(disks, group->table, sample->root, disk);
		group_put_text(group, slot, DISK_KIND, kind_names[disk->kind]);
		if (group_wanted(&handles[ERRORS], sample))
			read_errors(&handles[ERRORS], slot, sample, disk->name, text);
		if (disk->kind != DISK_WHOLE)
			continue;
		complete &= group_number(group, slot, READ_BYTES) != MISSING;
		total_add(&totals[0], group, slot, READ_BYTES, 0);
		total_add(&totals[1], group, slot, WRITE_BYTES, 0);
	}
	/* A total that lacks one of its parts would be wrong, which is worse than missing. */
	if (problem || !complete)
		group_fail(&handles[HOST], row_only(handles[HOST].table), problem);
	else
		total_put(&handles[HOST], row_only(handles[HOST].table), time, totals);
}

static void disk_close(void *state)
{
	struct disks *disks = state;

	roster_free(&disks->roster);
	free(disks->by_slot.at);
	map_free(&disks->listed);
}

static void disk_capture(struct capture *capture)
{
	char path[ROOT_PATH_SIZE];
	uint64_t device;

	if (!capture_file(capture, "proc/diskstats"))
		return;
	char *list = mem_string(capture->text.data);

	for (char *cursor = list, *line; (line = scan_line(&cursor));) {
		const char *name = parse_name(&line, &device);

		if (!name)
			continue;
		capture_file(capture, block_path(path, name, "partition"));
		capture_file(capture, block_path(path, name, ERRORS_FILE));
		if (block_has_slaves(capture->from, name))
			capture_presence(capture, block_path(path, name, "slaves"));
	}
	free(list);
}

const struct procfs_part procfs_disk = {
	PROCFS_TABLES(&disk_table), PROCFS_GROUPS(groups), .state_size = sizeof(struct disks),
	.sample = disk_sample,      .close = disk_close,   .capture = disk_capture,
};
