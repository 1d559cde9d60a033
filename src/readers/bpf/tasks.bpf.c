/*
 * The task iterator. The kernel runs it for every thread in the reader's PID namespace. For each
 * process it hashes the few values by which any change shows, and describes the process only if
 * that hash is new: most are idle, and a description touches three times as much memory. Threads
 * are described only on request.
 */
#include "readers/bpf/tasks.h"

#include "readers/bpf/tasks_ahead.h"
#include "readers/bpf/tasks_pages.h"
#include "readers/bpf/tasks_sums.h"

enum { TASKS_PER_TIME = 64, DESCRIPTOR_WORDS = 16, TAG_MASK = 0x3ff };

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct tasks_shared);
} shared SEC(".maps");

/*
 * What one task of a pass leaves for the next. Were it static, clang 14 would split it into
 * variables whose BTF the kernel refuses.
 */
struct {
	__u64 time;
	__u32 level; /* how deep the reader's PID namespace is */
	int tgid;    /* of the last task, in the first PID namespace */
	__u32 pid;   /* and in the reader's */
} pass;

/* Too large for the stack. Only one thread runs this copy of the program. */
static struct task_record described, thread_described;
static __u64 words[DESCRIPTOR_WORDS];

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9E3779B97F4A7C15ULL;
	return hash ^ hash >> 32;
}

static __always_inline void begin_pass(void)
{
	const struct task_struct *reader = (const void *)bpf_get_current_task();

	pass.level = BPF_CORE_READ(reader, thread_pid, level);
	pass.tgid = 0;
	find_landmark();
}

/* The iterator shows only the tasks of the reader's namespace, so each has a number at its level.
 */
static __always_inline __u32 tid_of(const struct task_struct *task)
{
	if (!pass.level)
		return task->pid;
	__u64 address = address_of(task->thread_pid) + bpf_core_field_offset(struct pid, numbers) +
			(__u64)pass.level * bpf_core_type_size(struct upid);

	return CAN_CAST ? CAST(struct upid, address)->nr
			: BPF_CORE_READ((const struct upid *)address, nr);
}

static __always_inline __u32 count_descriptors(const struct task_struct___tasks *task)
{
	const struct fdtable___tasks *table = BPF_CORE_READ(task, files, fdt);
	__u64 size = BPF_CORE_READ(table, max_fds) / 8;
	__u32 count = 1;

	if (!size || size > sizeof(words))
		return 0;
	__builtin_memset(words, 0, sizeof(words));
	bpf_probe_read_kernel(words, size, BPF_CORE_READ(table, open_fds));
	for (int i = 0; i < DESCRIPTOR_WORDS; i++)
		count += __builtin_popcountll(words[i]);
	return count;
}

static __always_inline __u64 cgroups_of(const struct task_struct___tasks *task)
{
	return bpf_core_field_exists(task->cgroups) ? address_of(task->cgroups) : 0;
}

/* What a process's record has of its main thread, and a thread's of itself. */
static __always_inline void describe_task(const struct task_struct *task,
					  struct task_record *record)
{
	const struct task_struct___tasks *more = MORE(task);

	record->entry.time = pass.time = bpf_ktime_get_boot_ns();
	record->start = task->start_boottime;
	record->uid = more->real_cred->euid.val;
	record->flags = task->flags;
	record->state = more->__state | more->exit_state;
	record->cpu = more->thread_info.cpu;
	record->prio = more->prio;
	record->static_prio = more->static_prio;
	record->policy = more->policy;
	bpf_core_read_str(record->comm, sizeof(record->comm), &task->comm);
}

/* Returns false if the buffer is full. The kernel then comes back to this task. */
static __always_inline bool write_thread(struct seq_file *out, const struct task_struct *task,
					 __u32 pid)
{
	const struct task_struct___tasks *more = MORE(task);
	struct task_record *record = &thread_described;

	__builtin_memset(record->comm, 0, sizeof(record->comm));
	describe_task(task, record);
	record->entry.pid = tid_of(task);
	record->entry.news = NEWS_THREAD;
	record->process = pid;
	record->sums.runtime = task->se.sum_exec_runtime;
	record->sums.user = task->utime;
	record->sums.kernel = task->stime;
	record->forced_switches = more->nivcsw;
	record->voluntary_switches = more->nvcsw;
	if (bpf_core_field_exists(struct prev_cputime___tasks, utime)) {
		record->told_user = more->prev_cputime.utime;
		record->told_kernel = more->prev_cputime.stime;
	}
	if (bpf_core_field_exists(struct sched_info___tasks, run_delay)) {
		record->has_wait = true;
		record->wait = more->sched_info.run_delay;
	}
	return !bpf_seq_write(out, record, sizeof(*record));
}

/* `used` differs once any of its threads has run, or gone. */
static __always_inline __u64 hash_life(const struct task_struct *task, __u64 round, __u64 used)
{
	const struct task_struct___tasks *more = MORE(task);
	/* With no call between them, these loads wait for memory together. */
	__u64 hash = mix(round << 32, task->tgid);

	hash = mix(hash, (__u64)more->__state << 32 | more->exit_state);
	hash = mix(hash, (__u64)more->prio << 32 ^ more->static_prio);
	hash = mix(mix(hash, cgroups_of(more)), task->real_parent->tgid);
	return mix(hash, used);
}

/* Fills in the memory of `described`, and returns its hash. */
static __always_inline __u64 weigh(const struct task_struct *task, __u32 cpus)
{
	const struct mm_struct___tasks *mm = MORE(task)->mm;

	described.rss_pages = described.vm_pages = 0;
	if (task->flags & FLAG_KERNEL_THREAD || !mm)
		return 0;
	described.vm_pages = mm->total_vm;
	described.rss_pages = exact_pages(mm, cpus);
	return mix(described.rss_pages, described.vm_pages << 32);
}

/* Never 0, and different for all the PIDs of a set. */
static __always_inline __u64 tag_of(__u32 pid)
{
	return pid / TASKS_MARKS * TASKS_WAYS + pid % TASKS_WAYS + 1;
}

/* The process's own mark, or else one to replace: an empty one, or any, since most have ended. */
static __always_inline struct task_mark *mark_of(struct tasks_shared *settings, __u32 pid)
{
	struct task_mark *set = settings->marks[pid % TASKS_MARKS / TASKS_WAYS];

#pragma unroll
	for (__u32 way = 0; way < TASKS_WAYS; way++)
		if ((set[way].life & TAG_MASK) == tag_of(pid))
			return &set[way];
#pragma unroll
	for (__u32 way = 0; way < TASKS_WAYS; way++)
		if (!set[way].life)
			return &set[way];
	return &set[bpf_get_prandom_u32() % TASKS_WAYS];
}

static __always_inline void note_unchanged(struct seq_file *out, struct tasks_shared *settings,
					   __u32 pid)
{
	struct task_entry entry = { pid, NEWS_NONE, pass.time };
	__u64 count = settings->unchanged_count;

	if (count >= TASKS_UNCHANGED) {
		bpf_seq_write(out, &entry, sizeof(entry));
		return;
	}
	settings->unchanged[count] = entry;
	settings->unchanged_count = count + 1;
}

/* The kernel's iterator has just used the cache line that holds the state. */
static __always_inline void note_if_blocked(const struct task_struct *task,
					    struct tasks_shared *settings, __u32 pid)
{
	enum { UNINTERRUPTIBLE = 0x2, NO_LOAD = 0x400 };

	if ((MORE(task)->__state & (UNINTERRUPTIBLE | NO_LOAD)) != UNINTERRUPTIBLE)
		return;
	struct task_blocked thread = { pid, tid_of(task), MORE(task)->nvcsw };
	__u64 count = settings->blocked_count;

	if (count >= TASKS_BLOCKED)
		return;
	settings->blocked[count] = thread;
	settings->blocked_count = count + 1;
}

static __always_inline void write_process(struct seq_file *out, const struct task_struct *task,
					  struct tasks_shared *settings, __u32 pid, __u32 request)
{
	/* Several threads have to be walked to see if any ran, so they are added up on the way. */
	bool single = has_one_thread(task), sure = single || add_up(task, &described);
	__u64 used =
		single ? task->se.sum_exec_runtime : described.sums.runtime + described.threads;
	struct task_mark now = { (hash_life(task, settings->round, used) & ~(__u64)TAG_MASK) |
				 tag_of(pid) };
	struct task_mark *mark = mark_of(settings, pid);

	if (now.life == mark->life && !(request & ASK_MEMORY)) {
		note_unchanged(out, settings, pid);
		return;
	}
	now.memory = weigh(task, settings->cpus);
	if (now.life == mark->life && now.memory == mark->memory) {
		note_unchanged(out, settings, pid);
		return;
	}
	describe_task(task, &described);
	described.entry.pid = pid;
	described.entry.news = NEWS_RECORD;
	described.ppid =
		pid_seen(BPF_CORE_READ(task, real_parent, group_leader), settings->namespace);
	described.descriptors = count_descriptors(MORE(task));
	described.cgroups = cgroups_of(MORE(task));
	if (single)
		sure = add_up(task, &described);
	/* An exec can hang, and other readers learn of that when its stat gives no answer. */
	sure &= !BPF_CORE_READ_BITFIELD_PROBED(MORE(task), in_execve);
	/* If another thread has called exec meanwhile, this one has been given that thread's ID. */
	if (!sure || task->pid != task->tgid || (__s64)described.rss_pages < 0) {
		described.entry.news = NEWS_UNSURE;
		mark->life = 0;
		bpf_seq_write(out, &described.entry, sizeof(described.entry));
	} else if (!bpf_seq_write(out, &described, sizeof(described))) {
		/* Had the buffer been full, the kernel would come back to this task. */
		*mark = now;
	}
}

SEC("iter/task")
int list_tasks(struct bpf_iter__task *context)
{
	const struct task_struct *task = context->task;
	struct seq_file *out = context->meta->seq;
	__u32 key = 0;
	struct tasks_shared *settings = bpf_map_lookup_elem(&shared, &key);

	if (!task || !settings)
		return 0;
	if (!context->meta->seq_num)
		begin_pass();
	if (context->meta->seq_num % TASKS_PER_TIME == 0)
		pass.time = bpf_ktime_get_boot_ns();
	fetch_ahead(task, context->meta->seq_num);
	/* A process's threads tend to come together. */
	if (task->tgid != pass.tgid) {
		pass.tgid = task->tgid;
		pass.pid = tid_of(task->pid == task->tgid ? task : task->group_leader);
	}
	__u32 pid = pass.pid, request = settings->request | settings->requests[pid % TASKS_MARKS];

	if (request & ASK_THREADS && !write_thread(out, task, pid))
		return 0;
	if (task->pid == task->tgid)
		write_process(out, task, settings, pid, request);
	else
		note_if_blocked(task, settings, pid);
	return 0;
}
