#include "readers/procfs/task.h"

#include <errno.h>
#include <string.h>

#include "base/scan.h"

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
		   "cpu.time@4 container:screen@4 comm",
	.opens = "thread ring",
	.pane = 2,
};

static const struct field_spec id_fields[] = {
	NUMBER("pid", "PID", 7, N_("Process ID")),
};

enum {
	PPID,
	COMM,
	STATE,
	PRIO,
	NICE,
	THREADS,
	START,
	KTHREAD,
	LAST_CPU,
	TIME_USER,
	TIME_KERNEL,
	TIME_CHILDREN,
	VMSIZE,
	FAULTS_MINOR,
	FAULTS_MAJOR,
	STAT_STORED,
};

#define TICKS(name, heading, help) COUNTER(name, heading, UNIT_NS, help, .scale = NS_PER_TICK)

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
	DERIVED("children.pct", "CHILD%", UNIT_PCT, "rate(time.children) / 10000000",
		N_("CPU of the children reaped in this interval; 100 is one CPU")),
};

static const struct field_spec cpu_fields[] = {
	COUNTER("cpu.time", "TIME+", UNIT_NS, N_("CPU time used")),
	DERIVED("cpu.pct", "CPU%", UNIT_PCT, "rate(cpu.time) / 10000000",
		N_("CPU use; 100 is one CPU")),
};

static const struct field_spec owner_fields[] = {
	NUMBER("uid", "UID", 6, N_("Effective user ID")),
	TEXT("user", "USER", 8, N_("That user's name, or the ID if it has none")),
};

static const struct field_spec cmdline_fields[] = {
	TEXT("cmdline", "COMMAND", 32,
	     N_("The command line, up to 16 KiB; empty for a kernel thread")),
};

static const struct field_spec memory_fields[] = {
	KIB("rss", "RSS", N_("Memory resident in RAM")),
	DERIVED("allocated", "ALLOC", UNIT_BYTES, "rss", N_("The same as rss"),
		.flags = FIELD_ALIAS),
	DERIVED("mem.pct", "MEM%", UNIT_PCT, "100 * rss / system.mem.total",
		N_("rss as a share of the machine's memory")),
};

enum { SHMEM, PTSIZE, IMSIZE, SWAP, FD_CAPACITY, STATUS_STORED };

static const struct field_spec status_fields[] = {
	[SHMEM] = KIB("shmem", "SHMEM", N_("Resident shared memory and tmpfs mappings")),
	[PTSIZE] = KIB("ptsize", "PTSIZE", N_("Size of its page tables")),
	[IMSIZE] = KIB("imsize", "IMSIZE", N_("Size of the program's code")),
	[SWAP] = KIB("swap", "SWAP", N_("Private memory that is swapped out")),
	[FD_CAPACITY] = GAUGE("handles.table.capacity", "FDSLOTS", UNIT_COUNT,
			      N_("Slots in its table of file descriptors")),
	DERIVED("handles.table.size", "FDTABLE", UNIT_BYTES, "8 * handles.table.capacity",
		N_("Size of that table, at a 64-bit kernel's 8 bytes a slot")),
};

static const struct procfs_label status_labels[] = {
	{ "FDSize:", FD_CAPACITY }, { "RssShmem:", SHMEM }, { "VmExe:", IMSIZE },
	{ "VmPTE:", PTSIZE },       { "VmSwap:", SWAP },
};

static const struct field_spec pss_fields[] = {
	KIB("pss", "PSS", N_("rss with each shared page split among its users; slow to read")),
};

static const struct procfs_label pss_labels[] = { { "Pss:", 0 } };

static const struct field_spec io_fields[] = {
	COUNTER("io.read", "READ", UNIT_BYTES,
		N_("Bytes read from storage, by reaped children too")),
	COUNTER("io.write", "WRITE", UNIT_BYTES,
		N_("Bytes sent to storage, by reaped children too")),
};

static const struct procfs_label io_labels[] = { { "read_bytes:", 0 }, { "write_bytes:", 1 } };

static const struct field_spec handle_fields[] = {
	GAUGE("handles.allocated", "FDS", UNIT_COUNT, N_("Open file descriptors")),
};

/* thread.c fills these two, in the order of enum thread_counter. */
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

static const struct field_spec method_fields[] = {
	TEXT("tasks.method", "METHOD", 6,
	     N_("How changes are found: bpf, each process's CPU clock (clocks), or files")),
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
};

const struct procfs_part procfs_task = {
	PROCFS_TABLES(&task_table), PROCFS_GROUPS(groups),  .state_size = sizeof(void *),
	.sample = task_scan_sample, .rest = task_scan_rest, .close = task_scan_close,
};

/* When the main thread has exited and others live on, its files show a process with no memory. */
static bool is_headless(const struct process *process)
{
	return process->state == 'Z' && process->threads > 1;
}

void task_put_stat(struct task_context *context, struct process *process, uint32_t slot,
		   const struct taskstat *stat)
{
	const struct group_ref *group = &context->task[TASK_STAT];
	const int64_t *column = stat->column;
	uint64_t values[STAT_STORED] = {
		[PPID] = column[STAT_PPID],
		[PRIO] = column[STAT_PRIORITY],
		[NICE] = column[STAT_NICE],
		[THREADS] = column[STAT_THREADS],
		[START] = column[STAT_START],
		[KTHREAD] = taskstat_is_kernel(stat),
		[LAST_CPU] = column[STAT_PROCESSOR],
		[TIME_USER] = column[STAT_UTIME],
		[TIME_KERNEL] = column[STAT_STIME],
		[TIME_CHILDREN] = taskstat_sum(stat, STAT_CUTIME, 1),
		[VMSIZE] = column[STAT_VSIZE],
		[FAULTS_MINOR] = column[STAT_MINFLT],
		[FAULTS_MAJOR] = column[STAT_MAJFLT],
	};

	process->ppid = (pid_t)column[STAT_PPID];
	process->state = stat->state[0];
	process->prio = (int8_t)CLAMP(column[STAT_PRIORITY], INT8_MIN, INT8_MAX);
	process->threads = (uint32_t)column[STAT_THREADS];
	process->rough_rss = column[STAT_RSS] == STAT_ABSENT ? NONE : (uint32_t)column[STAT_RSS];
	if (is_headless(process))
		values[VMSIZE] = MISSING;
	group_put(group, slot, process->record ? process->probed_at : sample_time(context->sample),
		  values);
	group_put_text(group, slot, COMM, stat->comm);
	group_put_text(group, slot, STATE, stat->state);
}

void task_stat_from_record(const struct task_context *context, const struct task_record *record,
			   uint32_t slot, struct taskstat *stat)
{
	const struct group_ref *group = &context->task[TASK_STAT];

	task_record_to_stat(record, context->page_kib,
			    slot == NONE ? MISSING : group_number(group, slot, TIME_USER),
			    slot == NONE ? MISSING : group_number(group, slot, TIME_KERNEL), stat);
}

void task_keep_times(const struct task_context *context, uint32_t slot, struct taskstat *stat)
{
	const struct group_ref *group = &context->task[TASK_STAT];
	uint64_t user = group_number(group, slot, TIME_USER);
	uint64_t kernel = group_number(group, slot, TIME_KERNEL);
	int64_t *column = stat->column;

	if (user == MISSING || kernel == MISSING || column[STAT_UTIME] == STAT_ABSENT ||
	    column[STAT_STIME] == STAT_ABSENT)
		return;
	int64_t all = MAX(column[STAT_UTIME] + column[STAT_STIME], (int64_t)(user + kernel));

	column[STAT_STIME] = CLAMP(column[STAT_STIME], (int64_t)kernel, all - (int64_t)user);
	column[STAT_UTIME] = all - column[STAT_STIME];
}

void task_put_parent(struct task_context *context, struct process *process, uint32_t slot,
		     const struct taskstat *stat)
{
	const struct group_ref *group = &context->task[TASK_STAT];

	process->ppid = (pid_t)stat->column[STAT_PPID];
	table_set_number(group->table, slot, group->first_field + PPID,
			 (uint64_t)stat->column[STAT_PPID], true);
}

static bool stat_changed(const struct task_context *context, uint32_t slot, uint32_t field)
{
	const struct group_ref *group = &context->task[TASK_STAT];

	return table_change(group->table, slot, group->first_field + field);
}

bool task_was_reshaped(const struct task_context *context, uint32_t slot)
{
	return stat_changed(context, slot, FAULTS_MINOR) ||
	       stat_changed(context, slot, FAULTS_MAJOR) || stat_changed(context, slot, VMSIZE) ||
	       stat_changed(context, slot, COMM);
}

/* Reads one number from a task's status file: the `nth` after `label`. */
static int read_status_number(struct task_context *context, struct process *process, pid_t tid,
			      const char *label, size_t nth, uint64_t *value)
{
	int problem = task_file_read(context, process, tid, FILE_STATUS);
	uint64_t numbers[2];

	if (problem || scan_labelled(context->text->data, label, numbers, nth + 1) <= nth)
		return problem ? problem : EINVAL;
	*value = numbers[nth];
	return 0;
}

static void put_owner(struct task_context *context, const struct group_ref *group, uint32_t slot,
		      uint64_t uid)
{
	group_put(group, slot, 0, &uid);
	group_put_text(group, slot, 1,
		       users_name(&context->users, context->sample->root, (uint32_t)uid));
}

void task_read_owner(struct task_context *context, struct process *process, pid_t tid,
		     const struct group_ref *group, uint32_t slot)
{
	const struct root *root = context->sample->root;
	struct stat status;
	uint64_t uid;

	/* Only "as before" is believed, since a process that has just ended passes to root. */
	if (!tid && table_status(group->table, slot, group->index) == STATUS_OK &&
	    task_directory_status(context, process, DIRECTORY_OWN, &status) &&
	    status.st_uid == group_number(group, slot, 0))
		return;
	/* A task's directory belongs to its effective user, even where its files are root's. */
	int problem = !root->real_proc
			      ? read_status_number(context, process, tid, "\nUid:", 1, &uid)
		      : tid ? root_owner(root, PATH_OF("proc/%d/task/%d", process->pid, tid), &uid)
			    : root_owner(root, PATH_OF("proc/%d", process->pid), &uid);

	if (problem)
		group_fail(group, slot, problem);
	else
		put_owner(context, group, slot, uid);
}

static void read_cmdline(struct task_context *context, struct process *process, uint32_t slot)
{
	const struct group_ref *group = &context->task[TASK_CMDLINE];
	struct buf *text = context->text;
	bool has_none = context->sample->root->real_proc &&
			group_number(&context->task[TASK_STAT], slot, KTHREAD) == 1;
	int problem = has_none ? 0 : task_file_read(context, process, 0, FILE_CMDLINE);

	if (has_none)
		buf_truncate(text, 0);
	if (problem) {
		group_fail(group, slot, problem);
		return;
	}
	/* A program that sets its own title pads the rest with NULs or spaces. */
	while (text->len && (!text->data[text->len - 1] || text->data[text->len - 1] == ' '))
		buf_truncate(text, text->len - 1);
	for (size_t i = 0; i < text->len; i++)
		if (!text->data[i])
			text->data[i] = ' ';
	bool known = table_status(group->table, slot, group->index) == STATUS_OK;

	group_put(group, slot, 0, NULL);
	group_put_text(group, slot, 0, buf_text(text));
	process->retitles |= known && table_change(group->table, slot, group->first_field) &&
			     !stat_changed(context, slot, COMM);
}

/* A tree does not state its page size, but stat gives in bytes what statm gives in pages. */
static void learn_page_size(struct task_context *context, uint64_t bytes, uint64_t pages)
{
	for (uint64_t kib = 4; kib <= 64 && pages; kib *= 4)
		if (bytes == pages * kib * 1024)
			context->page_kib = kib;
}

/* stat has an rss too, but since Linux 6.2 it leaves out what each CPU has yet to add to it. */
static void read_memory(struct task_context *context, struct process *process, uint32_t slot)
{
	const struct group_ref *group = &context->task[TASK_MEMORY];
	bool tree = !context->sample->root->real_proc;
	int problem = task_file_read(context, process, 0, FILE_STATM);
	char *cursor = context->text->data, *line = problem ? NULL : scan_line(&cursor);
	uint64_t pages[2], kib = MISSING;

	if (line && scan_uints(&line, pages, 2) == 2) {
		if (tree)
			learn_page_size(context,
					group_number(&context->task[TASK_STAT], slot, VMSIZE),
					pages[0]);
		kib = pages[1] < MISSING / context->page_kib ? pages[1] * context->page_kib
							     : MISSING;
	} else if (tree && problem == ENOENT &&
		   read_status_number(context, process, 0, "\nVmRSS:", 0, &kib) &&
		   process->rough_rss != NONE) {
		kib = process->rough_rss * context->page_kib;
	}
	if (kib == MISSING)
		group_fail(group, slot, problem);
	else
		group_put(group, slot, 0, &kib);
}

static void read_labelled(struct task_context *context, struct process *process, uint32_t slot,
			  enum task_group which, enum task_file file,
			  const struct procfs_label *labels, size_t count)
{
	const struct group_ref *group = &context->task[which];
	int problem = task_file_read(context, process, 0, file);
	uint64_t values[STATUS_STORED];

	values_clear(values, COUNT_OF(values));
	if (!problem && procfs_parse_labels(context->text->data, labels, count, values))
		group_put(group, slot, sample_time(context->sample), values);
	else /* ESRCH: a kernel thread has no memory to describe. */
		group_fail(group, slot, problem == ESRCH ? ENOENT : problem);
}

static void read_handles(struct task_context *context, const struct process *process, uint32_t slot)
{
	const struct group_ref *group = &context->task[TASK_HANDLES];
	uint64_t count;
	int problem = task_count_handles(context->sample->root, process->pid, &count);

	if (problem)
		group_fail(group, slot, problem);
	else
		group_put(group, slot, 0, &count);
}

static void put_recorded(struct task_context *context, uint32_t slot, uint32_t wanted,
			 const struct task_record *record)
{
	const struct group_ref *task = context->task;

	if (wanted & BIT(TASK_OWNER))
		put_owner(context, &task[TASK_OWNER], slot, record->uid);
	if (wanted & BIT(TASK_MEMORY))
		group_put(&task[TASK_MEMORY], slot, 0,
			  &(uint64_t){ record->rss_pages * context->page_kib });
	if (wanted & BIT(TASK_IO) && record->has_io)
		group_put(&task[TASK_IO], slot, (int64_t)record->entry.time,
			  (uint64_t[]){ record->sums.read_bytes, record->sums.write_bytes });
	else if (wanted & BIT(TASK_IO))
		group_fail(&task[TASK_IO], slot, EOPNOTSUPP);
}

/* Another user's io file stays closed to us for as long as that user is the owner. */
static bool io_stays_denied(const struct task_context *context, uint32_t slot)
{
	const struct group_ref *io = &context->task[TASK_IO], *owner = &context->task[TASK_OWNER];

	return context->sample->root->own_pids && context->own_uid &&
	       context->sample->demand->freshness != FRESH_EXACT &&
	       table_status(io->table, slot, io->index) == STATUS_DENIED &&
	       table_status(owner->table, slot, owner->index) == STATUS_OK &&
	       !table_change(owner->table, slot, owner->first_field) &&
	       group_number(owner, slot, 0) != context->own_uid;
}

void task_read_groups(struct task_context *context, struct process *process, uint32_t slot,
		      uint32_t wanted, const struct task_record *record)
{
	for (int i = TASK_CMDLINE; is_headless(process) && i <= TASK_HANDLES; i++) {
		if (i == TASK_IO || !(wanted & BIT(i)))
			continue;
		group_fail(&context->task[i], slot, EOPNOTSUPP);
		wanted &= ~BIT(i);
	}
	if (record) {
		put_recorded(context, slot, wanted, record);
		wanted &= ~TASK_RECORDED;
	}
	if (wanted & BIT(TASK_OWNER))
		task_read_owner(context, process, 0, &context->task[TASK_OWNER], slot);
	if (wanted & BIT(TASK_CMDLINE))
		read_cmdline(context, process, slot);
	if (wanted & BIT(TASK_MEMORY))
		read_memory(context, process, slot);
	if (wanted & BIT(TASK_STATUS))
		read_labelled(context, process, slot, TASK_STATUS, FILE_STATUS, status_labels,
			      COUNT_OF(status_labels));
	if (wanted & BIT(TASK_PSS))
		read_labelled(context, process, slot, TASK_PSS, FILE_SMAPS, pss_labels,
			      COUNT_OF(pss_labels));
	if (wanted & BIT(TASK_IO) && !io_stays_denied(context, slot))
		read_labelled(context, process, slot, TASK_IO, FILE_IO, io_labels,
			      COUNT_OF(io_labels));
	if (wanted & BIT(TASK_HANDLES))
		read_handles(context, process, slot);
}

void task_put_census(const struct task_context *context, uint64_t tasks, uint64_t threads,
		     uint64_t running)
{
	const struct group_ref *group = &context->task[TASK_CENSUS];

	if (tasks)
		group_put(group, row_only(group->table), 0,
			  (uint64_t[]){ tasks, threads, running });
	else
		group_fail(group, row_only(group->table), ENOENT);
}

void task_put_method(const struct task_context *context, const char *method)
{
	const struct group_ref *group = &context->task[TASK_METHOD];
	uint32_t slot = row_only(group->table);

	group_put(group, slot, 0, NULL);
	group_put_text(group, slot, 0, method);
}
