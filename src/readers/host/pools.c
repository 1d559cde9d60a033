/*
 * Memory that /proc/meminfo does not account for: zram's devices, and the ARC, which is the cache
 * of ZFS. Most machines have neither, and are asked again only at the turn of model/freshness.h.
 */
#include <errno.h>
#include <string.h>

#include "base/scan.h"
#include "base/text.h"
#include "model/freshness.h"
#include "os/slow.h"
#include "readers/host/procfs.h"

#define DISKS "sys/block"
#define ARC_STATS "proc/spl/kstat/zfs/arcstats"
#define ZFS_CACHES "proc/spl/kmem/slab"

enum { ZRAM_USED, ZRAM_STORED, ZRAM_VALUES };

static const struct field_spec zram_fields[] = {
	[ZRAM_USED] =
		GAUGE("mem.zram", "ZRAM", UNIT_BYTES, N_("Memory that all zram devices take")),
	[ZRAM_STORED] = GAUGE("mem.zram.stored", "ZRAMDATA", UNIT_BYTES,
			      N_("The size of zram's data before compression")),
};

enum { ARC_SIZE, ARC_LEAST, ARC_IN_SLAB, ARC_VALUES };

static const struct field_spec arc_fields[] = {
	[ARC_SIZE] = GAUGE("mem.arc", "ARC", UNIT_BYTES,
			   N_("The cache of ZFS, which the kernel does not count as available")),
	[ARC_LEAST] = GAUGE("mem.arc.min", "ARCMIN", UNIT_BYTES,
			    N_("The size below which the ARC does not shrink")),
	[ARC_IN_SLAB] = GAUGE("mem.arc.slab", "ARCSLAB", UNIT_BYTES,
			      N_("The part of the ARC that is among the slabs too")),
};

enum { ZRAM, ARC };

static const struct group_spec groups[] = {
	[ZRAM] = GROUP("system", "zram", zram_fields, NULL),
	[ARC] = GROUP("system", "arc", arc_fields, NULL),
};

struct pools {
	struct buf devices; /* zram's, with a line for each name */
	struct slow_read *zram;
	bool zram_moved; /* in the last sample, or could not be read */
	bool has_arc;
};

/* mm_stat waits for a lock that a device holds while it is reset, so a helper reads it. */
struct zram_job {
	struct root root; /* a copy, of which only the descriptors are used */
	struct buf devices, text;
	int problem;
	uint64_t sums[ZRAM_VALUES];
};

static int add_zram_device(struct zram_job *job, const char *name)
{
	enum { ORIGINAL, COMPRESSED, USED, COLUMNS };
	uint64_t sizes[COLUMNS];
	int problem = root_read(&job->root, PATH_OF(DISKS "/%s/mm_stat", name), &job->text);

	if (problem)
		return problem;
	if (procfs_is_cut(&job->text) ||
	    scan_uints(&(char *){ job->text.data }, sizes, COLUMNS) != COLUMNS)
		return EINVAL;
	if (__builtin_add_overflow(job->sums[ZRAM_USED], sizes[USED], &job->sums[ZRAM_USED]) ||
	    __builtin_add_overflow(job->sums[ZRAM_STORED], sizes[ORIGINAL],
				   &job->sums[ZRAM_STORED]))
		return EINVAL;
	return 0;
}

static void read_zram_devices(void *data)
{
	struct zram_job *job = data;

	job->problem = 0;
	memset(job->sums, 0, sizeof(job->sums));
	for (char *rest = job->devices.data, *name; !job->problem && (name = scan_line(&rest));)
		job->problem = add_zram_device(job, name);
}

static void release_zram_job(void *data)
{
	struct zram_job *job = data;

	buf_free(&job->devices);
	buf_free(&job->text);
}

static bool is_zram(const char *name)
{
	return !strncmp(name, "zram", 4) && scan_is_uint(name + 4, &(uint64_t){ 0 });
}

static void note_device(void *devices, const char *name)
{
	if (is_zram(name))
		buf_printf(devices, "%s\n", name);
}

static void put_zram(struct pools *pools, const struct sample *sample,
		     const struct group_ref *group, uint32_t slot)
{
	static const struct slow_kind kind = { N_("zram's sizes"), sizeof(struct zram_job),
					       read_zram_devices, release_zram_job };

	if (!pools->zram)
		pools->zram = slow_new(sample_slow_pool(sample), &kind, 0, NULL);
	struct zram_job *job = slow_prepare(pools->zram);

	if (job) {
		job->root = *sample->root;
		buf_truncate(&job->devices, 0);
		buf_puts(&job->devices, pools->devices.data);
		slow_start(pools->zram);
	}
	slow_wait(sample_slow_pool(sample));
	enum slow_result result = slow_take(pools->zram);

	if (result == SLOW_STALLED)
		group_fail(group, slot, ETIMEDOUT);
	if (result != SLOW_DONE)
		return;
	job = slow_data(pools->zram);
	if (job->problem)
		group_fail(group, slot, job->problem);
	else
		group_put(group, slot, 0, job->sums);
}

static bool has_changed(const struct table *system, uint32_t slot, const char *name)
{
	return table_change(system, slot, schema_field(system->def, name)->index) != NULL;
}

/* Most devices are for swap, so that is the probe. Any other is followed once it has moved. */
static void sample_zram(struct pools *pools, const struct sample *sample,
			const struct group_ref *group, uint32_t slot)
{
	const struct table *system = group->table;

	if (fresh_is_due(sample, group, slot) || has_changed(system, slot, "swap.total")) {
		buf_truncate(&pools->devices, 0);
		root_list(sample->root, DISKS, note_device, &pools->devices);
	} else if (!pools->zram_moved && !has_changed(system, slot, "swap.free")) {
		return;
	}
	if (pools->devices.len)
		put_zram(pools, sample, group, slot);
	else
		group_fail(group, slot, ENOENT);
	pools->zram_moved = has_changed(system, slot, "mem.zram") ||
			    table_status(system, slot, group->index) == STATUS_FAILED;
}

/* A line has a name, a number for its type, and the value. */
static uint64_t arc_figure(const char *text, const char *label)
{
	char *line = strstr(text, label);
	uint64_t numbers[2];

	return line && scan_uints(&(char *){ line + strlen(label) }, numbers, 2) == 2
		       ? MIN(numbers[1], MISSING)
		       : MISSING;
}

static uint64_t arc_bookkeeping(const char *text, uint64_t size)
{
	static const char *const labels[] = { "\nhdr_size ", "\ndbuf_size ", "\ndnode_size ",
					      "\nbonus_size " };
	uint64_t sum = 0;

	for (size_t i = 0; i < COUNT_OF(labels); i++) {
		uint64_t part = arc_figure(text, labels[i]);

		if (part > size - sum)
			return MISSING;
		sum += part;
	}
	return sum;
}

/*
 * ZFS takes its buffers of up to 16 KiB from the kernel's slabs. A line has a cache's name, its
 * flags, its own size or else a dash if the kernel's slabs hold it, and the bytes in use.
 */
static uint64_t small_buffers(const struct root *root, struct buf *text)
{
	static const char *const families[] = { "zio_buf_", "zio_data_buf_", NULL };
	uint64_t sum = 0, used;

	if (root_read(root, ZFS_CACHES, text) || procfs_is_cut(text))
		return MISSING;
	for (char *rest = text->data, *line; (line = scan_line(&rest));) {
		const char *name = scan_word(&line);
		const char *own_size = scan_word(&line) ? scan_word(&line) : NULL;

		if (!own_size || strcmp(own_size, "-") != 0 || !text_has_prefix(name, families))
			continue;
		if (!scan_uint(&line, &used) || __builtin_add_overflow(sum, used, &sum))
			return MISSING;
	}
	return sum;
}

/* Buffers on their way to a disk are among the small ones too, so they can exceed the ARC. */
static uint64_t arc_in_slab(uint64_t size, uint64_t bookkeeping, uint64_t buffers)
{
	if (bookkeeping == MISSING || buffers == MISSING)
		return MISSING;
	return bookkeeping + MIN(buffers, size - bookkeeping);
}

static void sample_arc(struct pools *pools, const struct sample *sample,
		       const struct group_ref *group, uint32_t slot, struct buf *text)
{
	if (!pools->has_arc && !fresh_is_due(sample, group, slot))
		return;
	int problem = root_read(sample->root, ARC_STATS, text);
	uint64_t size =
		problem || procfs_is_cut(text) ? MISSING : arc_figure(text->data, "\nsize ");

	pools->has_arc = problem != ENOENT;
	if (size == MISSING) {
		group_fail(group, slot, problem);
		return;
	}
	uint64_t values[ARC_VALUES] = { size, arc_figure(text->data, "\nc_min ") };
	uint64_t bookkeeping = arc_bookkeeping(text->data, size);

	values[ARC_IN_SLAB] = arc_in_slab(size, bookkeeping, small_buffers(sample->root, text));
	group_put(group, slot, 0, values);
}

static void pools_sample(void *state, const struct sample *sample, const struct group_ref *handles,
			 struct buf *text)
{
	uint32_t slot = row_only(handles->table);

	if (group_wanted(&handles[ZRAM], sample))
		sample_zram(state, sample, &handles[ZRAM], slot);
	if (group_wanted(&handles[ARC], sample))
		sample_arc(state, sample, &handles[ARC], slot, text);
}

static void pools_close(void *state)
{
	struct pools *pools = state;

	slow_free(pools->zram);
	buf_free(&pools->devices);
}

static void capture_device(void *capture, const char *name)
{
	if (is_zram(name))
		capture_file(capture, PATH_OF(DISKS "/%s/mm_stat", name));
}

static void pools_capture(struct capture *capture)
{
	root_list(capture->from, DISKS, capture_device, capture);
	capture_file(capture, ARC_STATS);
	capture_file(capture, ZFS_CACHES);
}

const struct procfs_part procfs_pools = {
	PROCFS_GROUPS(groups), .state_size = sizeof(struct pools), .sample = pools_sample,
	.close = pools_close,  .capture = pools_capture,
};
