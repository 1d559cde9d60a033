#include "readers/cgroup/figures.h"

#include <errno.h>
#include <string.h>

#include "base/scan.h"

/* v1 says "no limit" with the highest number of pages that there can be. */
#define NO_LIMIT (UINT64_C(1) << 62)

/* The number after a label such as "usage_usec " that starts a whole line, or MISSING. */
static uint64_t labelled(const struct figures *figures, const char *label)
{
	char *text = figures->files.text.data, *at = text;
	uint64_t value;

	while ((at = strstr(at, label)) && at != text && at[-1] != '\n')
		at++;
	if (!at)
		return MISSING;
	at += strlen(label);
	return *at != '\n' && scan_uint(&at, &value) && *at == '\n' && value < MISSING ? value
										       : MISSING;
}

static uint64_t microseconds(uint64_t us)
{
	return us < MISSING / NS_PER_US ? us * NS_PER_US : MISSING;
}

/* Reads the number that a file starts with. "max" and -1 are no limit, which is MISSING. */
static int read_number(struct figures *figures, struct node *node, enum cgroup_file file,
		       uint64_t *value)
{
	int problem = files_read(&figures->files, node, file);
	char *text = figures->files.text.data;

	*value = MISSING;
	if (problem)
		return problem;
	if (!strncmp(text, "max", 3) || !strncmp(text, "-1", 2))
		return strchr("\n ", text[*text == 'm' ? 3 : 2]) ? 0 : EINVAL;
	if (!scan_uint(&text, value))
		return EINVAL;
	*value = *value < NO_LIMIT ? *value : MISSING;
	return 0;
}

static int read_labelled(struct figures *figures, struct node *node, enum cgroup_file file,
			 const char *label, uint64_t *value)
{
	int problem = files_read(&figures->files, node, file);

	*value = problem ? MISSING : labelled(figures, label);
	return problem ? problem : *value == MISSING ? ENOENT : 0;
}

/* A hybrid host's v2 counts the CPU time of the cgroups that cpuacct does not have. */
static int read_cpu(struct figures *figures, struct node *node, uint64_t *values)
{
	if (files_node_has(&figures->files, node, V1_CPU_USAGE))
		return read_number(figures, node, V1_CPU_USAGE, values);
	int problem = read_labelled(figures, node, V2_CPU_STAT, "usage_usec ", values);

	*values = microseconds(*values);
	return problem;
}

static int read_throttle(struct figures *figures, struct node *node, uint64_t *values)
{
	enum cgroup_file file = files_choose(&figures->files, V1_CPU_STAT, V2_CPU_STAT);
	int problem = read_labelled(figures, node, file, "nr_periods ", &values[THROTTLE_PERIODS]);

	if (problem)
		return problem;
	values[THROTTLE_COUNT] = labelled(figures, "nr_throttled ");
	if (values[THROTTLE_COUNT] > values[THROTTLE_PERIODS])
		values[THROTTLE_COUNT] = MISSING;
	values[THROTTLE_TIME] = file == V1_CPU_STAT
					? labelled(figures, "throttled_time ")
					: microseconds(labelled(figures, "throttled_usec "));
	return 0;
}

static int read_cpu_limit(struct figures *figures, struct node *node, uint64_t *values)
{
	enum cgroup_file file = files_choose(&figures->files, V1_CPU_QUOTA, V2_CPU_MAX);
	uint64_t quota, period = MISSING, both[2];
	int problem = read_number(figures, node, file, &quota);
	char *text = figures->files.text.data;

	if (problem || quota == MISSING)
		return problem;
	if (file == V1_CPU_QUOTA)
		problem = read_number(figures, node, V1_CPU_PERIOD, &period);
	else if (scan_uints(&text, both, 2) == 2)
		period = both[1];
	if (!period || period >= MISSING || quota >= MISSING / ONE_CPU)
		return problem ? problem : EINVAL;
	*values = quota * ONE_CPU / period;
	return 0;
}

static int read_cpuset(struct figures *figures, struct node *node, uint64_t *values)
{
	struct files *files = &figures->files;
	int problem = files_read(files, node, files_choose(files, V1_CPUSET, V2_CPUSET));
	uint64_t first, last, count = 0;

	if (problem)
		return problem;
	const char *list = files->text.data;

	while (scan_range(&list, &first, &last))
		count += last - first + 1;
	*values = count;
	return *list && *list != '\n' ? EINVAL : 0;
}

static int read_usage(struct figures *figures, struct node *node, uint64_t *values)
{
	enum cgroup_file file = files_choose(&figures->files, V1_MEM_USAGE, V2_MEM_USAGE);
	int problem =
		figures->usage_of == node ? 0 : read_number(figures, node, file, &figures->usage);

	figures->usage_of = problem ? NULL : node;
	*values = problem ? MISSING : figures->usage;
	return problem;
}

/* v1 has each figure twice: the cgroup's own, and after "total_" with those below it. */
static uint64_t memory_figure(const struct figures *figures, const char *v1, const char *v2)
{
	return labelled(figures, figures->files.text_file == V1_MEM_STAT ? v1 : v2);
}

#define MEMORY_FIGURE(figures, label) memory_figure(figures, "total_" label " ", label " ")

static int read_memory(struct figures *figures, struct node *node, uint64_t *values)
{
	struct files *files = &figures->files;
	uint64_t usage;

	read_usage(figures, node, &usage);
	int problem = files_read(files, node, files_choose(files, V1_MEM_STAT, V2_MEM_STAT));

	if (problem)
		return problem;
	uint64_t inactive = MEMORY_FIGURE(figures, "inactive_file");
	uint64_t of_files = MEMORY_FIGURE(figures, "workingset_refault_file");
	uint64_t of_swap = MEMORY_FIGURE(figures, "workingset_refault_anon");

	/* The two are updated in batches, each in its own time, so the part can exceed the whole.
	 */
	if (usage != MISSING && inactive != MISSING)
		values[MEM_USED] = inactive < usage ? usage - inactive : usage;
	values[MEM_CACHE] = memory_figure(figures, "total_cache ", "file ");
	values[MEM_ANON] = memory_figure(figures, "total_rss ", "anon ");
	values[MEM_SHMEM] = MEMORY_FIGURE(figures, "shmem");
	/* Before Linux 5.9 there is one count, of files. */
	values[MEM_REFAULTS] = of_files == MISSING  ? MEMORY_FIGURE(figures, "workingset_refault")
			       : of_swap == MISSING ? of_files
						    : of_files + of_swap;
	return 0;
}

static int read_swap(struct figures *figures, struct node *node, uint64_t *values)
{
	if (files_choose(&figures->files, V1_MEM_STAT, V2_SWAP) == V2_SWAP)
		return read_number(figures, node, V2_SWAP, values);
	return read_labelled(figures, node, V1_MEM_STAT, "total_swap ", values);
}

uint64_t figures_host_memory(struct figures *figures)
{
	struct buf text = { 0 };
	uint64_t kib;

	if (figures->host_memory)
		return figures->host_memory;
	root_read(figures->root, "proc/meminfo", &text);
	bool known = scan_labelled(text.data, "MemTotal:", &kib, 1) && kib && kib < MISSING / 1024;

	buf_free(&text);
	return figures->host_memory = known ? kib * 1024 : MISSING;
}

bool figures_v1_memory_limit(struct figures *figures, struct node *node, uint64_t *limit)
{
	if (read_labelled(figures, node, V1_MEM_STAT, "hierarchical_memory_limit ", limit))
		return false;
	*limit = *limit < NO_LIMIT ? *limit : MISSING;
	return true;
}

bool figures_is_kernel_root(const struct figures *figures, const struct node *node)
{
	const struct mounts *mounts = figures->files.mounts;

	if (strcmp(node->path, "/") != 0)
		return false;
	for (uint32_t i = 0; i < mounts->count; i++)
		if (!mounts->at[i].from_root)
			return false;
	return true;
}

static int read_own_kills(struct figures *figures, struct node *node, uint64_t *values)
{
	enum cgroup_file file = files_choose(&figures->files, V1_MEM_OOM, V2_MEM_EVENTS);
	int problem = read_labelled(figures, node, file, "oom_kill ", &values[OOM_KILLS]);

	if (!problem)
		values[OOM_AT_LIMIT] = labelled(figures, "oom ");
	return problem;
}

/* Only the machine's count keeps the kills in a cgroup that is gone by the next sample. */
static int read_kills(struct figures *figures, struct node *node, uint64_t *values)
{
	struct files *files = &figures->files;

	if (!figures_is_kernel_root(figures, node))
		return read_own_kills(figures, node, values);
	files->text_of = NULL;
	int problem = root_read_often(figures->root, "proc/vmstat", &files->text);

	*values = problem ? MISSING : labelled(figures, "oom_kill ");
	return problem ? problem : *values == MISSING ? ENOENT : 0;
}

/* The kernel calls an empty cgroup frozen too, if it was told to freeze. */
static int read_frozen(struct figures *figures, struct node *node, uint64_t *values)
{
	int problem = read_labelled(figures, node, V2_EVENTS, "frozen ", values);

	if (!problem && !labelled(figures, "populated "))
		*values = 0;
	return problem;
}

/* "some avg10=0.00 avg60=0.00 avg300=0.00 total=352831" */
static int read_pressure(struct figures *figures, struct node *node, enum cgroup_file file,
			 uint64_t *values)
{
	int problem = files_read(&figures->files, node, file);

	if (problem)
		return problem;
	char *text = figures->files.text.data, *total = strstr(text, " total=");

	if (strncmp(text, "some ", 5) != 0 || !total || total > strchrnul(text, '\n'))
		return EINVAL;
	total += strlen(" total=");
	return *total != '\n' && scan_uint(&total, values) && *total == '\n' ? 0 : EINVAL;
}

int figures_read(struct figures *figures, struct node *node, enum figure_group group,
		 uint64_t *values)
{
	struct files *files = &figures->files;

	values_clear(values, FIGURES_MOST);
	switch (group) {
	case FIGURES_CPU:
		return read_cpu(figures, node, values);
	case FIGURES_THROTTLE:
		return read_throttle(figures, node, values);
	case FIGURES_CPU_LIMIT:
		return read_cpu_limit(figures, node, values);
	case FIGURES_CPUSET:
		return read_cpuset(figures, node, values);
	case FIGURES_MEM_USAGE:
		return read_usage(figures, node, values);
	case FIGURES_MEM_STAT:
		return read_memory(figures, node, values);
	case FIGURES_SWAP:
		return read_swap(figures, node, values);
	case FIGURES_MEM_LIMIT:
		return read_number(figures, node, files_choose(files, V1_MEM_LIMIT, V2_MEM_LIMIT),
				   values);
	case FIGURES_MEM_HIGH:
		return read_number(figures, node, V2_MEM_HIGH, values);
	case FIGURES_KILLS:
		return read_kills(figures, node, values);
	case FIGURES_IO:
		return blockio_read(&figures->blockio, figures->root, files, node, values);
	case FIGURES_IO_LIMIT:
		return io_limits_read(files, node, figures->interval, values);
	case FIGURES_PIDS:
		return read_number(figures, node, files_choose(files, V1_PIDS, V2_PIDS), values);
	case FIGURES_PIDS_LIMIT:
		return read_number(figures, node, files_choose(files, V1_PIDS_LIMIT, V2_PIDS_LIMIT),
				   values);
	case FIGURES_PIDS_REFUSED:
		return read_labelled(figures, node,
				     files_choose(files, V1_PIDS_EVENTS, V2_PIDS_EVENTS), "max ",
				     values);
	case FIGURES_FROZEN:
		return read_frozen(figures, node, values);
	default:
		return read_pressure(figures, node, V2_PRESSURE_CPU + (group - FIGURES_PSI_CPU),
				     values);
	}
}

/* 0 if this sample has not read it. */
static uint64_t stored_host_memory(const struct store *store)
{
	const struct table *system = store_table(store, "system");
	uint32_t slot = table_next(system, 0);
	uint64_t kib = slot == NONE ? MISSING
				    : table_number(system, slot,
						   schema_field(system->def, "mem.total")->index);

	return kib < MISSING / 1024 ? kib * 1024 : 0;
}

void figures_begin(struct figures *figures, const struct sample *sample)
{
	figures->root = sample->root;
	figures->interval = sample->store->interval;
	figures->files.frame = sample->store->frame;
	figures->blockio.kernel = sample->store->host.kernel;
	figures->host_memory = stored_host_memory(sample->store);
}

void figures_leave_node(struct figures *figures)
{
	figures->usage_of = figures->files.text_of = NULL;
}

void figures_free(struct figures *figures)
{
	files_free(&figures->files);
	blockio_forget_devices(&figures->blockio);
}
