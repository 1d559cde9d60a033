#include <errno.h>
#include <string.h>

#include "base/scan.h"
#include "readers/task/task.h"

static const struct table_spec task_table = {
	.name = "task",
	.title = N_("Tasks"),
	.help = N_("Each process, with all its threads taken together"),
	.key = "pid",
	.label = "comm",
	.command = "cmdline",
	.activity = "cpu.pct",
	.sort = "cpu.pct",
	.columns = "pid user@1 prio@9 nice@6 state@1 cpu.pct cpu.pct:history@3 mem.pct@5 rss "
		   "vmsize@8 threads@7 io.read:rate@2 io.write:rate@2 faults.major:rate@9 "
		   "cpu.time@4 container@4 comm",
	.opens = "thread ring socket",
	.pane = 2,
	.flags = TABLE_PROCESSES,
};

static const struct field_spec id_fields[] = {
	NUMBER("pid", "PID", 7, N_("Process ID")),
};

enum {
	PPID = STAT_SHARED,
	THREADS,
	TIME_CHILDREN,
	VMSIZE,
	FAULTS_MINOR,
	FAULTS_MAJOR,
	CHILDREN_FAULTS,
	STAT_END
};

static const struct field_spec stat_fields[] = {
	[PPID] = REFERENCE("ppid", "PPID", "task", N_("The parent's PID")),
	[COMM] = TEXT("comm", "COMMAND", 16, N_("The program's short name")),
	[STATE] = TEXT("state", "S", 1,
		       N_("R running, S sleeping, D uninterruptible, I idle, T stopped, Z zombie")),
	[PRIO] = NUMBER("prio", "PRI", 4, N_("Priority: 20 plus nice, or below zero for real time"),
			.flags = FIELD_SIGNED),
	[NICE] = NUMBER("nice", "NI", 3, N_("Nice value, from -20 (first) to 19 (last)"),
			.flags = FIELD_SIGNED),
	[THREADS] = GAUGE("threads", "THR", UNIT_COUNT, N_("Threads")),
	[START] = GAUGE("start", "START", UNIT_NS, N_("When it started, after boot"),
			.scale = NS_PER_TICK),
	[KTHREAD] = NUMBER("kthread", "KTHREAD", 1, N_("1 for a kernel thread, else 0")),
	[LAST_CPU] = REFERENCE("cpu", "CPU", "cpu", N_("Where its main thread last ran")),
	[TIME_USER] = TICKS("time.user", "UTIME", N_("CPU time in the program")),
	[TIME_KERNEL] = TICKS("time.kernel", "STIME", N_("CPU time in the kernel")),
	[TIME_CHILDREN] =
		TICKS("time.children", "CTIME", N_("CPU time of the children it has reaped")),
	[VMSIZE] = GAUGE("vmsize", "VIRT", UNIT_BYTES, N_("Address space in use")),
	[FAULTS_MINOR] =
		COUNTER("faults.minor", "MINFLT", UNIT_COUNT, N_("Page faults served from memory")),
	[FAULTS_MAJOR] = COUNTER("faults.major", "MAJFLT", UNIT_COUNT,
				 N_("Page faults that waited for storage")),
	[CHILDREN_FAULTS] = COUNTER("children.faults", "CMINFLT", UNIT_COUNT,
				    N_("Minor page faults of the children it has reaped")),
	[STAT_END] = DERIVED("children.pct", "CHILD%", UNIT_PCT, "rate(time.children) / 10000000",
			     N_("CPU of the children reaped in this interval; 100 is one CPU")),
};

static const struct field_spec cpu_fields[] = {
	COUNTER("cpu.time", "TIME+", UNIT_NS, N_("CPU time used"), .most = MOST_CPUS),
	DERIVED("cpu.pct", "CPU%", UNIT_PCT, "rate(cpu.time) / 10000000",
		N_("CPU use; 100 is one CPU")),
	SUM("time.cumulative", "TIME+", UNIT_NS, "cpu.time + time.children",
	    N_("CPU time used, with that of the children it has reaped")),
};

static const struct field_spec cmdline_fields[] = {
	TEXT("cmdline", "COMMAND", 32,
	     N_("The command line, ending in [cut] past 16 KiB; empty for a kernel thread")),
};

static const struct field_spec memory_fields[] = {
	KIB("rss", "RSS", N_("Memory resident in RAM")),
	DERIVED("allocated", "ALLOC", UNIT_BYTES, "rss", N_("The same as rss"),
		.flags = FIELD_ALIAS),
	DERIVED("mem.pct", "MEM%", UNIT_PCT, "100 * rss / system.mem.total",
		N_("rss as a share of the machine's memory")),
};

enum {
	SHMEM,
	PTSIZE,
	IMSIZE,
	SWAP,
	FD_CAPACITY,
	RSS_FILE,
	RSS_ANON,
	LOCKED,
	STACK,
	UID_REAL,
	UID_SAVED,
	UID_FS,
	STATUS_STORED
};

static const struct field_spec status_fields[] = {
	[SHMEM] = KIB("shmem", "SHMEM", N_("Resident shared memory and tmpfs mappings")),
	[PTSIZE] = KIB("ptsize", "PTSIZE", N_("Size of its page tables")),
	[IMSIZE] = KIB("imsize", "IMSIZE", N_("Size of the program's code")),
	[SWAP] = KIB("swap", "SWAP", N_("Private memory that is swapped out")),
	[FD_CAPACITY] = GAUGE("handles.table.capacity", "FDSLOTS", UNIT_COUNT,
			      N_("Slots in its table of file descriptors")),
	[RSS_FILE] = KIB("rss.file", "RSSFILE", N_("Resident pages of mapped files")),
	[RSS_ANON] = KIB("rss.anon", "RSSANON", N_("Resident private memory, such as its heap")),
	[LOCKED] = KIB("locked", "LOCKED", N_("Memory that it has locked into RAM")),
	[STACK] = KIB("stack", "STACK", N_("Size of its main stack")),
	[UID_REAL] = NUMBER("uid.real", "RUID", 6, N_("Real user ID")),
	[UID_SAVED] = NUMBER("uid.saved", "SUID", 6, N_("Saved user ID")),
	[UID_FS] = NUMBER("uid.fs", "FSUID", 6, N_("User ID for access to files")),
	DERIVED("rss.shared", "SHR", UNIT_BYTES, "rss.file + shmem",
		N_("Resident memory that other processes may share")),
	DERIVED("handles.table.size", "FDTABLE", UNIT_BYTES, "8 * handles.table.capacity",
		N_("Size of that table, at a 64-bit kernel's 8 bytes a slot")),
};

static const struct procfs_label status_labels[] = {
	{ "FDSize:", FD_CAPACITY }, { "RssShmem:", SHMEM }, { "VmExe:", IMSIZE },
	{ "VmPTE:", PTSIZE },       { "VmSwap:", SWAP },    { "RssFile:", RSS_FILE },
	{ "RssAnon:", RSS_ANON },   { "VmLck:", LOCKED },   { "VmStk:", STACK },
};

static const struct field_spec pss_fields[] = {
	GAUGE("pss", "PSS", UNIT_BYTES,
	      N_("rss with each shared page split among its users; slow to read"), .scale = 1024,
	      .flags = FIELD_NOT_EXPORTED),
};

static const struct field_spec io_fields[] = {
	COUNTER("io.read", "READ", UNIT_BYTES, N_("Bytes read from storage")),
	COUNTER("io.write", "WRITE", UNIT_BYTES, N_("Bytes sent to storage")),
	COUNTER("io.children.read", "CREAD", UNIT_BYTES,
		N_("Bytes read by the children it has reaped")),
	COUNTER("io.children.write", "CWRITE", UNIT_BYTES,
		N_("Bytes sent to storage by the children it has reaped")),
};

static const struct field_spec handle_fields[] = {
	GAUGE("handles.allocated", "FDS", UNIT_COUNT, N_("Open file descriptors")),
};

/* threads.c fills these two, in the order of its counters. */
static const struct field_spec wait_fields[] = {
	COUNTER("time.wait", "WAIT", UNIT_NS, N_("Time that its threads waited for a CPU")),
};

static const struct field_spec switch_fields[] = {
	COUNTER("conswitches", "NVCSW", UNIT_COUNT, N_("Times its threads were forced off a CPU")),
	COUNTER("conswitches.voluntary", "VCSW", UNIT_COUNT, N_("Times its threads went to sleep")),
};

static const struct field_spec census_fields[] = {
	GAUGE("tasks", "TASKS", UNIT_COUNT, N_("Processes that can be seen")),
	GAUGE("threads", "THREADS", UNIT_COUNT, N_("Their threads")),
	GAUGE("tasks.running", "RUNNING", UNIT_COUNT, N_("Those of them in state R")),
};

enum { ZOMBIE, STOPPED, BLOCKED, STATES_COUNTED };

static const struct field_spec state_fields[] = {
	[ZOMBIE] = GAUGE("tasks.zombie", "ZOMBIE", UNIT_COUNT,
			 N_("Processes that have ended and are not reaped")),
	[STOPPED] = GAUGE("tasks.stopped", "STOPPED", UNIT_COUNT,
			  N_("Processes stopped by a signal or a debugger")),
	[BLOCKED] = GAUGE("tasks.blocked", "DSTATE", UNIT_COUNT, N_("Processes in state D")),
};

static const struct field_spec method_fields[] = {
	TEXT("tasks.method", "METHOD", 6,
	     N_("How changes are found: bpf, each process's CPU clock (clocks), or files"),
	     .flags = FIELD_NOT_EXPORTED),
};

static const struct group_spec groups[] = {
	[TASK_ID] = GROUP("task", "id", id_fields, "task/stat"),
	[TASK_STAT] = GROUP("task", "stat", stat_fields, NULL),
	[TASK_CPU] = GROUP("task", "cpu", cpu_fields, NULL),
	[TASK_OWNER] = GROUP("task", "owner", owner_fields, NULL),
	[TASK_CMDLINE] = GROUP("task", "cmdline", cmdline_fields, NULL),
	[TASK_MEMORY] = GROUP("task", "memory", memory_fields, NULL),
	[TASK_STATUS] = GROUP("task", "status", status_fields, NULL),
	[TASK_PSS] = GROUP("task", "pss", pss_fields, NULL),
	[TASK_IO] = GROUP("task", "io", io_fields, NULL),
	[TASK_HANDLES] = GROUP("task", "handles", handle_fields, NULL),
	[TASK_WAIT] = GROUP("task", "wait", wait_fields, NULL),
	[TASK_SWITCHES] = GROUP("task", "switches", switch_fields, NULL),
	[TASK_CENSUS] = GROUP("system", "tasks", census_fields, "task/stat"),
	[TASK_METHOD] = GROUP("system", "method", method_fields, "system/tasks"),
	[TASK_STATES] = GROUP("system", "states", state_fields, "system/tasks"),
};

const struct procfs_part procfs_task = {
	PROCFS_TABLES(&task_table),         PROCFS_GROUPS(groups),
	.state_size = sizeof(struct tasks), .sample = tasks_take_sample,
	.rest = tasks_load_iterator,        .close = tasks_close,
};

enum birth task_birth(const struct tasks *tasks, int64_t start)
{
	bool fresh = start != STAT_ABSENT &&
		     sample_saw_start(tasks->sample, start * NS_PER_TICK, NS_PER_TICK);

	return fresh ? BORN_FROM_ZERO : BORN_UNSEEN;
}

void task_put(const struct group_ref *group, uint32_t slot, int problem, int64_t time,
	      const uint64_t *values)
{
	if (problem)
		group_fail(group, slot, problem);
	else
		group_put(group, slot, time, values);
}

void task_drop_groups(const struct group_ref *all, uint32_t slot, uint32_t mask)
{
	for (int i = 0; mask >> i; i++)
		if (mask & BIT(i))
			table_set_status(all->table, slot, all[i].index, STATUS_UNASKED);
}

/* When the main thread has exited and others live on, its files show a process with no memory. */
static bool is_headless(const struct process *process)
{
	return process->state == 'Z' && process->threads > 1;
}

void task_put_stat(const struct tasks *tasks, const struct group_ref *group, uint32_t slot,
		   int64_t time, struct taskstat *stat, uint64_t *values)
{
	if (tasks->iterator)
		task_keep_times(group_number(group, slot, TIME_USER),
				group_number(group, slot, TIME_KERNEL), stat);
	values[PRIO] = stat->column[STAT_PRIORITY];
	values[NICE] = stat->column[STAT_NICE];
	values[START] = stat->column[STAT_START];
	values[KTHREAD] = taskstat_is_kernel(stat);
	values[LAST_CPU] = stat->column[STAT_PROCESSOR];
	values[TIME_USER] = stat->column[STAT_UTIME];
	values[TIME_KERNEL] = stat->column[STAT_STIME];
	group_put(group, slot, time, values);
	group_put_text(group, slot, COMM, stat->comm);
	group_put_text(group, slot, STATE, stat->state);
	cpu_bound_apply(tasks->cpus, group, slot, TIME_USER, 0);
	cpu_bound_apply(tasks->cpus, group, slot, TIME_KERNEL, 0);
}

/* The probe of `rss`. Growth takes a page fault, and any large release moves stat's rough rss. */
static bool memory_has_moved(const struct tasks *tasks, uint32_t slot, uint32_t rough_rss)
{
	uint32_t first = tasks->task[TASK_STAT].first_field;

	return rough_rss != tasks->processes.at[slot].rough_rss ||
	       table_change(tasks->table, slot, first + FAULTS_MINOR) ||
	       table_change(tasks->table, slot, first + FAULTS_MAJOR) ||
	       table_change(tasks->table, slot, first + VMSIZE);
}

static void put_process_stat(struct tasks *tasks, uint32_t slot, struct taskstat *stat,
			     int64_t time)
{
	struct process *process = &tasks->processes.at[slot];
	const struct group_ref *group = &tasks->task[TASK_STAT];
	const char *cmdline =
		blob_text(table_blob(tasks->table, slot, tasks->task[TASK_CMDLINE].first_field));

	process->state = stat->state[0];
	process->threads = (uint32_t)stat->column[STAT_THREADS];
	process->has_reaped |= process->children_faults != (uint32_t)stat->column[STAT_CMINFLT];
	process->children_faults = (uint32_t)stat->column[STAT_CMINFLT];
	uint64_t values[STAT_END] = {
		[PPID] = stat->column[STAT_PPID],
		[THREADS] = stat->column[STAT_THREADS],
		[TIME_CHILDREN] = taskstat_sum(stat, STAT_CUTIME, 1),
		[VMSIZE] = is_headless(process) ? MISSING : (uint64_t)stat->column[STAT_VSIZE],
		[FAULTS_MINOR] = stat->column[STAT_MINFLT],
		[FAULTS_MAJOR] = stat->column[STAT_MAJFLT],
		[CHILDREN_FAULTS] = stat->column[STAT_CMINFLT],
	};

	task_put_stat(tasks, group, slot, time, stat, values);
	if (memory_has_moved(tasks, slot, (uint32_t)stat->column[STAT_RSS]))
		process->due |= process->held & BIT(TASK_MEMORY);
	process->rough_rss = (uint32_t)stat->column[STAT_RSS];
	/* A new name, or its end, brings what does not follow the probe. */
	if (process->state == 'Z' || table_change(tasks->table, slot, group->first_field + COMM))
		process->due |= process->outdated & process->held & TASK_ATTRIBUTES;
	/* In the midst of an exec it has its new name, but no command line yet. */
	else if (cmdline && !*cmdline)
		process->due |= process->outdated & process->held & BIT(TASK_CMDLINE);
}

/* A process whose stat gives no answer is still counted: its status does not wait for an exec. */
static void read_state(struct tasks *tasks, struct process *process)
{
	static const char label[] = "\nState:\t";
	uint64_t threads = 0;
	bool read =
		process->stalled && !task_read_status(tasks, process, 0, "\nThreads:", &threads, 1);
	const char *line = read ? strstr(tasks->text.data, label) : NULL;

	process->state = *(line ? line + strlen(label) : "");
	process->threads = (uint32_t)threads;
}

void task_put_basics(struct tasks *tasks, uint32_t slot, struct taskstat *stat, int problem)
{
	struct process *process = &tasks->processes.at[slot];
	int64_t time = task_time(tasks, process->record);
	uint64_t ticked_time = MISSING;

	if (problem) {
		group_fail(&tasks->task[TASK_STAT], slot, problem);
		read_state(tasks, process);
	} else {
		put_process_stat(tasks, slot, stat, time);
		ticked_time = (uint64_t)taskstat_sum(stat, STAT_UTIME, NS_PER_TICK);
	}
	/* Where a process's clock cannot be asked, stat's ticks stand in for it. */
	if (!tasks->probing)
		process_note_clock(tasks, slot, ticked_time, time);
	if (process->clock == MISSING)
		group_fail(&tasks->task[TASK_CPU], slot, problem);
	else
		group_put(&tasks->task[TASK_CPU], slot, process->probed_at, &process->clock);
	cpu_bound_apply(tasks->cpus, &tasks->task[TASK_CPU], slot, 0, 0);
}

/* A tree does not state its page size, but stat gives in bytes what statm gives in pages. */
static void learn_page_size(struct tasks *tasks, uint64_t bytes, uint64_t pages)
{
	for (uint64_t kib = 4; kib <= 64 && pages; kib *= 4)
		if (bytes == pages * kib * 1024)
			tasks->page_kib = kib;
}

/* stat has an rss too, but since Linux 6.2 it leaves out what each CPU has yet to add to it. */
static int read_memory(struct tasks *tasks, uint32_t slot, uint64_t *kib)
{
	struct process *process = &tasks->processes.at[slot];
	bool tree = !tasks->sample->root->real_proc;
	uint64_t pages[2];
	int problem = task_read_pair(tasks, process, 0, process->record, FILE_STATM, pages);

	if (tree && problem == ENOENT && !task_read_status(tasks, process, 0, "\nVmRSS:", kib, 1))
		return 0;
	if (problem)
		return problem;
	if (tree)
		learn_page_size(tasks, group_number(&tasks->task[TASK_STAT], slot, VMSIZE),
				pages[0]);
	*kib = machine_resident_kib(tasks, pages[0], pages[1]);
	return *kib == MISSING ? EINVAL : 0;
}

static int read_status(struct tasks *tasks, struct process *process, uint64_t *values)
{
	int problem = task_file_read(tasks, process, 0, FILE_STATUS);

	if (problem)
		return problem == ESRCH ? ENOENT : problem;
	/* The line has the real, effective, saved and file system IDs. */
	char *line = strstr(tasks->text.data, "\nUid:");
	uint64_t uids[4];
	bool has_uids = line && scan_uints(&(char *){ line + strlen("\nUid:") }, uids, 4) == 4;

	values_clear(values, STATUS_STORED);
	if (has_uids) {
		values[UID_REAL] = uids[0];
		values[UID_SAVED] = uids[2];
		values[UID_FS] = uids[3];
	}
	size_t found = procfs_parse_labels(tasks->text.data, status_labels, COUNT_OF(status_labels),
					   values);

	return found || has_uids ? 0 : EINVAL;
}

void task_read_group(struct tasks *tasks, uint32_t slot, enum task_group which)
{
	struct process *process = &tasks->processes.at[slot];
	const struct group_ref *group = &tasks->task[which];
	const struct root *root = tasks->sample->root;
	bool is_kernel = group_number(&tasks->task[TASK_STAT], slot, KTHREAD) == 1;
	uint64_t values[STATUS_STORED];

	if (which == TASK_OWNER)
		owner_read(tasks, process, 0, process->record, slot);
	else if (which == TASK_IO)
		task_read_io(tasks, slot);
	else if (is_headless(process))
		group_fail(group, slot, EOPNOTSUPP);
	else if (which == TASK_MEMORY)
		task_put(group, slot, read_memory(tasks, slot, values), 0, values);
	else if (which == TASK_STATUS)
		task_put(group, slot, read_status(tasks, process, values), 0, values);
	else if (which == TASK_HANDLES)
		task_put(group, slot, handles_count(tasks, process, values), 0, values);
	else if (which == TASK_CMDLINE && is_kernel && root->real_proc)
		locked_put_text(group, slot, "");
	else
		locked_start(&tasks->locked, tasks->sample,
			     which == TASK_CMDLINE ? &cmdline_file : &pss_file, group, slot);
}

/* Where a state is unknown, or processes are hidden, a count of 0 would be a false assurance. */
static void put_counts(const struct tasks *tasks)
{
	uint64_t threads = 0, running = 0, states[STATES_COUNTED] = { 0 };
	bool all_read = true, has_init = map_get(&tasks->slot_of, 1) != NONE;
	uint32_t row = row_only(tasks->task[TASK_CENSUS].table);

	for (size_t slot = 0; slot < tasks->processes.count; slot++) {
		const struct process *process = &tasks->processes.at[slot];

		all_read &= !process->pid || process->state;
		threads += process->threads;
		running += process->state == 'R';
		states[ZOMBIE] += process->state == 'Z' && !is_headless(process);
		states[STOPPED] += process->state == 'T' || process->state == 't';
		states[BLOCKED] += process->state == 'D';
	}
	task_put(&tasks->task[TASK_CENSUS], row, tasks->table->row_count ? 0 : ENOENT, 0,
		 (uint64_t[]){ tasks->table->row_count, all_read ? threads : MISSING,
			       all_read ? running : MISSING });
	int problem = all_read ? 0 : EIO;

	if (group_wanted(&tasks->task[TASK_STATES], tasks->sample))
		task_put(&tasks->task[TASK_STATES], row, has_init ? problem : EACCES, 0, states);
}

void task_put_census(const struct tasks *tasks)
{
	const struct group_ref *method = &tasks->task[TASK_METHOD];
	char *otherwise = tasks->probing ? "clocks" : "files";

	if (group_wanted(&tasks->task[TASK_CENSUS], tasks->sample))
		put_counts(tasks);
	if (group_wanted(method, tasks->sample))
		locked_put_text(method, row_only(method->table),
				tasks->iterating ? "bpf" : otherwise);
}
