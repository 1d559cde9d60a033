/* The `system` table, and those of its groups that each come from one small file. */
#include <string.h>

#include "base/scan.h"
#include "readers/host/procfs.h"

static const struct table_spec system_table = {
	.name = "system",
	.title = N_("System"),
	.help = N_("The machine as a whole, in one row"),
	.activity = "busy.pct",
	.columns = "uptime load.1m load.5m load.15m tasks tasks.running tasks.blocked "
		   "tasks.stopped tasks.zombie threads busy.pct user.pct kernel.pct iowait.pct "
		   "steal.pct mem.total mem.used mem.available mem.cached swap.total swap.used "
		   "faults.major:rate mem.oom_kills psi.cpu.pct psi.mem.pct psi.io.pct "
		   "io.read:rate io.write:rate net.rx:rate net.tx:rate forks:rate "
		   "conswitches:rate own.kind",
	.flags = TABLE_MACHINE | TABLE_RECORDED_WHOLE,
};

static const struct field_spec uptime_fields[] = {
	GAUGE("uptime", "UPTIME", UNIT_NS, N_("Time since boot"), .scale = 10 * NS_PER_MS),
};

#define LOAD(name, heading, help) \
	GAUGE(name, heading, UNIT_MEAN, help, .decimals = 2, .most = MOST_THREADS)

static const struct field_spec load_fields[] = {
	LOAD("load.1m", "LOAD1", N_("Load average over a minute")),
	LOAD("load.5m", "LOAD5", N_("Load average over 5 minutes")),
	LOAD("load.15m", "LOAD15", N_("Load average over 15 minutes")),
	GAUGE("threads.total", "ALLTHR", UNIT_COUNT,
	      N_("Threads of the whole machine, with those that cannot be seen"),
	      .most = MOST_THREADS),
};

static const struct field_spec handle_fields[] = {
	GAUGE("handles.total", "FILES", UNIT_COUNT, N_("Open files")),
	GAUGE("handles.limit", "FILEMAX", UNIT_COUNT,
	      N_("The most that may be open: fs.file-max, unless that is set to no limit")),
	DERIVED("handles.pct", "FILES%", UNIT_PCT, "100 * handles.total / handles.limit",
		N_("Open files, as a share of that limit")),
};

enum { SOME_WAITED, ALL_WAITED };

#define STALL_TIME(name, heading, help) \
	COUNTER("psi." name ".time", heading, UNIT_NS, help, .scale = NS_PER_US, .most = 1)
#define STALL_SHARE(name, heading, help) \
	DERIVED("psi." name ".pct", heading "%", UNIT_PCT, \
		"min(100, rate(psi." name ".time) / 10000000)", help)

/* For the CPUs of a whole machine, the kernel gives no figure for all tasks: it prints 0. */
static const struct field_spec cpu_pressure_fields[] = {
	STALL_TIME("cpu", "PSICPU", N_("Time in which some task waited for a CPU")),
	STALL_SHARE("cpu", "PSICPU",
		    N_("Share of the interval in which some task waited for a CPU")),
};

static const struct field_spec memory_pressure_fields[] = {
	[SOME_WAITED] =
		STALL_TIME("mem", "PSIMEM", N_("Time in which some task waited for memory")),
	[ALL_WAITED] = STALL_TIME("mem.full", "FULLMEM",
				  N_("Time in which all tasks with work to do waited for memory")),
	STALL_SHARE("mem", "PSIMEM",
		    N_("Share of the interval in which some task waited for memory")),
	STALL_SHARE(
		"mem.full", "FULLMEM",
		N_("Share of the interval in which all tasks with work to do waited for memory")),
};

static const struct field_spec io_pressure_fields[] = {
	[SOME_WAITED] = STALL_TIME("io", "PSIIO", N_("Time in which some task waited for storage")),
	[ALL_WAITED] = STALL_TIME("io.full", "FULLIO",
				  N_("Time in which all tasks with work to do waited for storage")),
	STALL_SHARE("io", "PSIIO",
		    N_("Share of the interval in which some task waited for storage")),
	STALL_SHARE(
		"io.full", "FULLIO",
		N_("Share of the interval in which all tasks with work to do waited for storage")),
};

static bool parse_uptime(char *text, uint64_t *values)
{
	return scan_fixed(&text, 2, values);
}

/* More follows the numbers that are taken, in this file and in file-nr, unless it was cut. */
static bool parse_load(char *text, uint64_t *values)
{
	for (int i = 0; i < 3; i++)
		if (!scan_fixed(&text, 2, &values[i]) || !*text)
			return false;
	/* Then comes "RUNNABLE/THREADS". */
	text = strchrnul(text, '/');
	text += *text == '/';
	if (!scan_uint(&text, &values[3]) || !*text)
		values[3] = MISSING;
	return true;
}

static bool parse_handles(char *text, uint64_t *values)
{
	uint64_t allocated_and_free[2];

	if (scan_uints(&text, allocated_and_free, 2) != 2 || !*text ||
	    allocated_and_free[0] < allocated_and_free[1])
		return false;
	values[0] = allocated_and_free[0] - allocated_and_free[1];
	if (!scan_uint(&text, &values[1]) || *text != '\n')
		values[1] = MISSING;
	return true;
}

/* Takes the next line, which is like "some avg10=0.00 avg60=0.00 avg300=0.00 total=352831". */
static bool parse_stall(char **text, const char *word, uint64_t *microseconds)
{
	char *line = scan_line(text);
	char *total = line && !strncmp(line, word, strlen(word)) ? strstr(line, "total=") : NULL;

	return total && scan_is_uint(scan_trim(total + strlen("total=")), microseconds);
}

static bool parse_pressure(char *text, uint64_t *values)
{
	if (!parse_stall(&text, "some ", &values[SOME_WAITED]))
		return false;
	if (!parse_stall(&text, "full ", &values[ALL_WAITED]))
		values[ALL_WAITED] = MISSING;
	return true;
}

static const struct group_spec groups[] = {
	GROUP("system", "uptime", uptime_fields, NULL),
	GROUP("system", "load", load_fields, NULL),
	GROUP("system", "handles", handle_fields, NULL),
	GROUP("system", "psi.cpu", cpu_pressure_fields, NULL),
	GROUP("system", "psi.mem", memory_pressure_fields, NULL),
	GROUP("system", "psi.io", io_pressure_fields, NULL),
};

enum { MOST_VALUES = COUNT_OF(load_fields) }; /* that any of the groups stores */

/* In the order of the groups. */
static const struct {
	const char *path;
	bool (*parse)(char *text, uint64_t *values);
} files[COUNT_OF(groups)] = {
	{ "proc/uptime", parse_uptime },
	{ "proc/loadavg", parse_load },
	{ "proc/sys/fs/file-nr", parse_handles },
	{ "proc/pressure/cpu", parse_pressure },
	{ "proc/pressure/memory", parse_pressure },
	{ "proc/pressure/io", parse_pressure },
};

static void system_sample(void *state, const struct sample *sample, const struct group_ref *handles,
			  struct buf *text)
{
	uint32_t slot = row_only(handles->table);

	(void)state;
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		uint64_t values[MOST_VALUES];

		if (!group_wanted(&handles[i], sample))
			continue;
		values_clear(values, COUNT_OF(values));
		int problem = root_read_often(sample->root, files[i].path, text);

		if (!problem && files[i].parse(text->data, values))
			group_put(&handles[i], slot, sample_time(sample), values);
		else
			group_fail(&handles[i], slot, problem);
	}
}

static void system_capture(struct capture *capture)
{
	/* The first, uptime, was copied with the tree's time. */
	for (size_t i = 1; i < COUNT_OF(files); i++)
		capture_file(capture, files[i].path);
}

const struct procfs_part procfs_system = {
	PROCFS_TABLES(&system_table),
	PROCFS_GROUPS(groups),
	.sample = system_sample,
	.capture = system_capture,
};
