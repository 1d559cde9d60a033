/* /proc/meminfo and /proc/vmstat: what the machine's memory holds, and how its pages move. */
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "readers/host/procfs.h"

#define MEMINFO "proc/meminfo"
#define VMSTAT "proc/vmstat"
#define HUGE_POOLS "sys/kernel/mm/hugepages"

/* Those from MEM_FREE to MEM_ZSWAP are parts of the total. */
enum {
	MEM_TOTAL,
	MEM_FREE,
	MEM_AVAILABLE,
	MEM_CACHED,
	MEM_BUFFERS,
	MEM_SHMEM,
	MEM_DIRTY,
	MEM_WRITEBACK,
	MEM_SLAB,
	MEM_SLAB_RECLAIMABLE,
	MEM_ANON,
	MEM_PAGE_TABLES,
	MEM_STACKS,
	MEM_PER_CPU,
	MEM_HUGE,
	MEM_HUGE_FREE,
	MEM_ZSWAP,
	MEM_ZSWAPPED,
	MEM_COMMITTED,
	SWAP_TOTAL,
	SWAP_FREE,
	/* These are no fields. They count the huge pages of the default size. */
	HUGE_COUNT,
	HUGE_FREE_COUNT,
	HUGE_SIZE,
	MEMINFO_VALUES,
};

static const struct field_spec memory_fields[] = {
	[MEM_TOTAL] = KIB("mem.total", "TOTAL", N_("Usable memory")),
	[MEM_FREE] = KIB("mem.free", "FREE", N_("Memory that holds nothing, not even cache")),
	[MEM_AVAILABLE] = KIB("mem.available", "AVAIL",
			      N_("Memory that programs could take without swapping")),
	[MEM_CACHED] = KIB("mem.cached", "CACHED", N_("The page cache, shared memory included")),
	[MEM_BUFFERS] = KIB("mem.buffers", "BUFFERS", N_("The cache of block devices")),
	[MEM_SHMEM] = KIB("mem.shmem", "SHMEM", N_("Shared memory and tmpfs")),
	[MEM_DIRTY] = KIB("mem.dirty", "DIRTY", N_("Cache that is waiting to be written")),
	[MEM_WRITEBACK] = KIB("mem.writeback", "WRITEBACK", N_("Memory that is being written out")),
	[MEM_SLAB] = KIB("mem.kmalloc.total", "SLAB", N_("Memory held by the slab allocator")),
	[MEM_SLAB_RECLAIMABLE] = KIB("mem.kmalloc.reclaimable", "SLABRECL",
				     N_("The part of the slabs that is cache, such as of inodes")),
	[MEM_ANON] = KIB("mem.anon", "ANON", N_("Programs' own memory, which no file backs")),
	[MEM_PAGE_TABLES] = KIB("mem.pagetables", "PGTABLES", N_("Memory held by page tables")),
	[MEM_STACKS] = KIB("mem.stacks", "KSTACKS", N_("The kernel's stacks, one for each thread")),
	[MEM_PER_CPU] = KIB("mem.percpu", "PERCPU", N_("The kernel's data for each CPU")),
	[MEM_HUGE] =
		KIB("mem.huge.total", "HUGE", N_("Memory set aside as huge pages, used or not")),
	[MEM_HUGE_FREE] = KIB("mem.huge.free", "HUGEFREE", N_("Huge pages that hold nothing yet")),
	[MEM_ZSWAP] = KIB("mem.zswap", "ZSWAP", N_("Memory that zswap's compressed pages take")),
	[MEM_ZSWAPPED] = KIB("mem.zswap.stored", "ZSWAPPED",
			     N_("The size of zswap's pages before compression")),
	[MEM_COMMITTED] =
		KIB("mem.committed", "COMMITTED",
		    N_("Memory promised to programs, whether they have touched it or not")),
	[SWAP_TOTAL] = KIB("swap.total", "SWAP", N_("Swap space")),
	[SWAP_FREE] = KIB("swap.free", "SWFREE", N_("Unused swap space")),
	DERIVED("mem.used", "USED", UNIT_BYTES, "mem.total - mem.available",
		N_("Total less available memory")),
	DERIVED("mem.pct", "MEM%", UNIT_PCT, "100 * (mem.total - mem.available) / mem.total",
		N_("Used memory, as a share of the total")),
	DERIVED("swap.used", "SWUSED", UNIT_BYTES, "swap.total - swap.free",
		N_("Swap space in use")),
	DERIVED("swap.pct", "SWAP%", UNIT_PCT, "100 * (swap.total - swap.free) / swap.total",
		N_("Swap space in use, as a share of all")),
};

/* clang-format off */
static const struct procfs_label memory_labels[] = {
	{ "MemTotal:", MEM_TOTAL },        { "MemFree:", MEM_FREE },
	{ "MemAvailable:", MEM_AVAILABLE },{ "Buffers:", MEM_BUFFERS },
	{ "Cached:", MEM_CACHED },         { "SwapTotal:", SWAP_TOTAL },
	{ "SwapFree:", SWAP_FREE },        { "Zswap:", MEM_ZSWAP },
	{ "Zswapped:", MEM_ZSWAPPED },     { "Dirty:", MEM_DIRTY },
	{ "Writeback:", MEM_WRITEBACK },   { "AnonPages:", MEM_ANON },
	{ "Shmem:", MEM_SHMEM },           { "Slab:", MEM_SLAB },
	{ "SReclaimable:", MEM_SLAB_RECLAIMABLE },
	{ "KernelStack:", MEM_STACKS },    { "PageTables:", MEM_PAGE_TABLES },
	{ "Committed_AS:", MEM_COMMITTED },{ "Percpu:", MEM_PER_CPU },
	{ "HugePages_Total:", HUGE_COUNT },{ "HugePages_Free:", HUGE_FREE_COUNT },
	{ "Hugepagesize:", HUGE_SIZE },    { "Hugetlb:", MEM_HUGE },
};
/* clang-format on */

enum {
	MAJOR_FAULTS,
	OOM_KILLS,
	SWAP_IN,
	SWAP_OUT,
	REFAULTS,
	RECLAIMED,
	STALLS,
	DIRTY_LIMIT,
	VMSTAT_VALUES
};

static const struct field_spec paging_fields[] = {
	[MAJOR_FAULTS] = COUNTER("faults.major", "MAJFLT", UNIT_COUNT,
				 N_("Page faults that waited for storage")),
	[OOM_KILLS] = COUNTER("mem.oom_kills", "OOMKILLS", UNIT_COUNT,
			      N_("Processes killed for lack of memory, in any cgroup"),
			      .flags = FIELD_ALARM),
	[SWAP_IN] = COUNTER("swap.in", "SWAPIN", UNIT_BYTES,
			    N_("Bytes read back from swap devices"), .scale = 1024),
	[SWAP_OUT] = COUNTER("swap.out", "SWAPOUT", UNIT_BYTES, N_("Bytes written to swap devices"),
			     .scale = 1024),
	[REFAULTS] =
		COUNTER("mem.refaults", "REFLT", UNIT_COUNT,
			N_("Pages read in again after being evicted; a high rate is thrashing")),
	[RECLAIMED] =
		COUNTER("mem.reclaimed", "RECLAIM", UNIT_COUNT,
			N_("Pages that kswapd evicted, to keep some of the machine's memory free")),
	[STALLS] = COUNTER(
		"mem.stalls", "STALLS", UNIT_COUNT,
		N_("Allocations that had to evict pages first, since the machine had none free")),
	[DIRTY_LIMIT] = GAUGE(
		"mem.dirty.limit", "DIRTYMAX", UNIT_BYTES,
		N_("The most unwritten cache that the kernel allows; it slows writers before that"),
		.scale = 1024),
};

/* A counter is the sum of the lines that start so. Which zones or kinds they have varies. */
static const struct procfs_label paging_prefixes[] = {
	{ "pgmajfault ", MAJOR_FAULTS },
	{ "oom_kill ", OOM_KILLS },
	{ "pswpin ", SWAP_IN },
	{ "pswpout ", SWAP_OUT },
	{ "workingset_refault", REFAULTS },
	{ "pgsteal_kswapd", RECLAIMED },
	{ "allocstall", STALLS },
	{ "nr_dirty_threshold ", DIRTY_LIMIT },
};

enum { MEMORY, PAGING };

static const struct group_spec groups[] = {
	[MEMORY] = GROUP("system", "memory", memory_fields, NULL),
	[PAGING] = GROUP("system", "paging", paging_fields, NULL),
};

static uint64_t product(uint64_t a, uint64_t b)
{
	uint64_t result;

	return a >= MISSING || b >= MISSING || __builtin_mul_overflow(a, b, &result)
		       ? MISSING
		       : MIN(result, MISSING);
}

static uint64_t sum(uint64_t a, uint64_t b)
{
	return a >= MISSING || b >= MISSING - a ? MISSING : a + b;
}

struct huge_pools {
	const struct root *root;
	uint64_t free_kib;
};

/* Its name is like "hugepages-2048kB". */
static void add_huge_pool(void *context, const char *name)
{
	struct huge_pools *pools = context;
	const char *size = strchr(name, '-');
	uint64_t pages;

	if (size &&
	    root_read_uint(pools->root, PATH_OF(HUGE_POOLS "/%s/free_hugepages", name), &pages))
		pools->free_kib =
			sum(pools->free_kib, product(pages, strtoull(size + 1, NULL, 10)));
	else
		pools->free_kib = MISSING;
}

/* meminfo tells only of the default size, so sysfs is asked if pages of another size exist. */
static uint64_t free_huge_kib(const struct root *root, const uint64_t *values)
{
	uint64_t of_default_size = product(values[HUGE_COUNT], values[HUGE_SIZE]);
	struct huge_pools pools = { root, 0 };

	if (values[MEM_HUGE] == MISSING || of_default_size == MISSING)
		return MISSING;
	if (values[MEM_HUGE] == of_default_size)
		return product(values[HUGE_FREE_COUNT], values[HUGE_SIZE]);
	return root_list(root, HUGE_POOLS, add_huge_pool, &pools) ? MISSING : pools.free_kib;
}

static void drop_if_above(uint64_t *part, uint64_t whole)
{
	if (*part > whole)
		*part = MISSING;
}

/* lxcfs mixes a container's figures with the host's, and some of its differences go below zero. */
static bool parse_memory(const struct root *root, struct buf *text, uint64_t *values)
{
	if (!procfs_parse_labels(text->data, memory_labels, COUNT_OF(memory_labels), values))
		return false;
	if (!values[MEM_TOTAL])
		values[MEM_TOTAL] = MISSING;
	values[MEM_HUGE_FREE] = free_huge_kib(root, values);
	for (int part = MEM_FREE; part <= MEM_ZSWAP; part++)
		drop_if_above(&values[part], values[MEM_TOTAL]);
	drop_if_above(&values[MEM_HUGE_FREE], values[MEM_HUGE]);
	drop_if_above(&values[MEM_SLAB_RECLAIMABLE], values[MEM_SLAB]);
	drop_if_above(&values[SWAP_FREE], values[SWAP_TOTAL]);
	return true;
}

/* A tree does not state it, but has its page tables' size both in KiB and in pages. */
static uint64_t page_kib(const struct root *root, char *vmstat)
{
	if (root->real_proc)
		return (uint64_t)sysconf(_SC_PAGESIZE) / 1024;
	static const char label[] = "\nnr_page_table_pages ";
	char *line = strstr(vmstat, label);
	struct buf meminfo = { 0 };
	uint64_t pages, kib, size = 4;

	/* The two files are of different moments, so the nearest of 4, 16 and 64 is taken. */
	if (line && scan_uint(&(char *){ line + strlen(label) }, &pages) && pages &&
	    !root_read(root, MEMINFO, &meminfo) &&
	    scan_labelled(meminfo.data, "\nPageTables:", &kib, 1))
		while (size < 64 && kib / pages > 2 * size)
			size *= 4;
	buf_free(&meminfo);
	return size;
}

/* NULL if the line counts for no field. */
static const struct procfs_label *prefix_of(const char *line)
{
	for (size_t i = 0; i < COUNT_OF(paging_prefixes); i++) {
		const char *prefix = paging_prefixes[i].label;

		if (*line == *prefix && !strncmp(line, prefix, strlen(prefix)))
			return &paging_prefixes[i];
	}
	return NULL;
}

/* A sum that lacks one of its lines would be wrong, so a file that was cut gives nothing. */
static bool parse_paging(const struct root *root, struct buf *text, uint64_t *values)
{
	if (procfs_is_cut(text))
		return false;
	uint64_t kib = page_kib(root, text->data);
	bool seen[VMSTAT_VALUES] = { false }, any = false;

	for (char *rest = text->data, *line; (line = scan_line(&rest));) {
		const struct procfs_label *prefix = prefix_of(line);
		uint64_t count;

		if (!prefix)
			continue;
		if (!scan_word(&line) || !scan_uint(&line, &count))
			count = MISSING;
		values[prefix->field] = sum(seen[prefix->field] ? values[prefix->field] : 0, count);
		any = seen[prefix->field] = true;
	}
	values[SWAP_IN] = product(values[SWAP_IN], kib);
	values[SWAP_OUT] = product(values[SWAP_OUT], kib);
	values[DIRTY_LIMIT] = product(values[DIRTY_LIMIT], kib);
	return any;
}

static const struct {
	const char *path;
	bool (*parse)(const struct root *root, struct buf *text, uint64_t *values);
} files[] = {
	[MEMORY] = { MEMINFO, parse_memory },
	[PAGING] = { VMSTAT, parse_paging },
};

static void memory_sample(void *state, const struct sample *sample, const struct group_ref *handles,
			  struct buf *text)
{
	uint32_t slot = row_only(handles->table);

	(void)state;
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		uint64_t values[MEMINFO_VALUES];

		if (!group_wanted(&handles[i], sample))
			continue;
		values_clear(values, COUNT_OF(values));
		int problem = root_read_often(sample->root, files[i].path, text);

		if (!problem && files[i].parse(sample->root, text, values))
			group_put(&handles[i], slot, sample_time(sample), values);
		else
			group_fail(&handles[i], slot, problem);
	}
}

static void capture_huge_pool(void *capture, const char *name)
{
	capture_file(capture, PATH_OF(HUGE_POOLS "/%s/free_hugepages", name));
}

static void memory_capture(struct capture *capture)
{
	capture_file(capture, MEMINFO);
	capture_file(capture, VMSTAT);
	root_list(capture->from, HUGE_POOLS, capture_huge_pool, capture);
}

const struct procfs_part procfs_memory = {
	PROCFS_GROUPS(groups),
	.sample = memory_sample,
	.capture = memory_capture,
};
