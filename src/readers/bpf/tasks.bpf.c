/*
 * The task iterator. The kernel runs it for every thread in the reader's PID namespace. For each
 * process it hashes the few values by which any change shows, and describes the process only if
 * that hash is new: most are idle, and a description touches three times as much memory.
 */
#include "readers/bpf/tasks.h"

#include "readers/bpf/kernel.h"

struct list_head___tasks {
	struct list_head___tasks *next, *prev;
} KERNEL_TYPE;

struct prev_cputime___tasks {
	__u64 utime, stime;
} KERNEL_TYPE;

struct percpu_counter___tasks {
	__s64 count;
	__s32 *counters;
} KERNEL_TYPE;

struct mm_struct___tasks {
	unsigned long total_vm;
	struct percpu_counter___tasks rss_stat[4];
} KERNEL_TYPE;

/* Before Linux 6.2. */
struct mm_struct___atomic {
	struct mm_rss_stat___atomic {
		struct {
			long counter;
		} KERNEL_TYPE count[4];
	} KERNEL_TYPE rss_stat;
} KERNEL_TYPE;

struct fdtable___tasks {
	unsigned max_fds;
	unsigned long *open_fds;
} KERNEL_TYPE;

struct signal_struct___tasks {
	struct list_head___tasks thread_head;
	struct prev_cputime___tasks prev_cputime;
	struct {
		unsigned unused;
	} stats_lock; /* starts with its sequence number */
} KERNEL_TYPE;

struct task_struct___tasks {
	struct thread_info___tasks {
		__u32 cpu;
	} KERNEL_TYPE thread_info;
	unsigned __state; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
	int exit_state, prio, static_prio;
	struct list_head___tasks thread_node;
	unsigned long min_flt, maj_flt;
	struct task_io_accounting ioac;
	struct mm_struct___tasks *mm;
	const struct cred___tasks {
		struct {
			__u32 val;
		} KERNEL_TYPE euid;
	} KERNEL_TYPE *real_cred;
	struct files_struct___tasks {
		struct fdtable___tasks *fdt;
	} KERNEL_TYPE *files;
	struct css_set___tasks *cgroups;
} KERNEL_TYPE;

struct bpf_array___tasks {
	void *pptrs[1];
} KERNEL_TYPE;

struct bpf_iter__task {
	struct bpf_iter_meta {
		struct seq_file *seq;
		__u64 seq_num;
	} KERNEL_TYPE *meta;
	struct task_struct *task;
} KERNEL_TYPE;

/* Since Linux 6.2, an address can be given a type, and is then read with no call for each member.
 */
enum special_kfunc_type { KF_bpf_rdonly_cast };
extern void *bpf_rdonly_cast(const void *address, __u32 type) __ksym __weak;

#define CAN_CAST bpf_core_enum_value_exists(enum special_kfunc_type, KF_bpf_rdonly_cast)
#define CAST(type, address) \
	((const type *)bpf_rdonly_cast((const void *)(address), bpf_core_type_id_kernel(type)))
/* For a pointer that was cast if it could be. */
#define MEMBER(pointer, name) (CAN_CAST ? (pointer)->name : BPF_CORE_READ(pointer, name))

#define UNUSED __attribute__((unused))
#define TOUCH(member) ((void)*(const volatile __typeof__(member) *)&(member))
#define MORE(task) ((const struct task_struct___tasks *)(task))

enum {
	THREAD_LIMIT = 1 << 22,
	TASKS_PER_TIME = 64,
	DESCRIPTOR_WORDS = 16,
	TRAIL_STEPS = 1 << 15,
	TRAIL_BATCH = 8,
	/* Of rss_stat. The one between them counts swap. */
	PAGES_FILE = 0,
	PAGES_ANON = 1,
	PAGES_SHARED = 3,
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct tasks_shared);
} shared SEC(".maps");

/* Holds nothing. Where each CPU's copy of it lies tells where that CPU's other data does. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} landmark SEC(".maps");

#define NOT_LEADER 1ULL

/* Where the tasks of the last pass were, in its order. */
struct trail {
	struct step {
		__u64 task, pid;
	} steps[TRAIL_STEPS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct trail);
} trail SEC(".maps");

/*
 * The same throughout a pass, but for the time. Were it static, clang 14 would split it into
 * variables whose BTF the kernel refuses.
 */
struct {
	__u64 time, landmark;
	__u32 level; /* how deep the reader's PID namespace is */
} pass;

/* Too large for the stack. Only one thread runs this copy of the program. */
static struct task_record described;
static __u64 words[DESCRIPTOR_WORDS];

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9E3779B97F4A7C15ULL;
	return hash ^ hash >> 32;
}

/* The verifier allows no arithmetic on most pointers, but forgets what was stored in a map. */
static __always_inline __u64 address_of(const void *pointer)
{
	static volatile __u64 number;

	number = (__u64)pointer;
	return number;
}

static __always_inline void begin_pass(void)
{
	const struct task_struct *reader = (const void *)bpf_get_current_task();

	pass.level = BPF_CORE_READ(reader, thread_pid, level);
	pass.landmark =
		(__u64)BPF_CORE_READ((struct bpf_array___tasks *)address_of(&landmark), pptrs[0]);
}

/* The iterator shows only the tasks of the reader's namespace, so each has a number at its level.
 */
static __always_inline __u32 pid_of(const struct task_struct *task)
{
	if (!pass.level)
		return task->tgid;
	__u64 address = address_of(task->thread_pid) + bpf_core_field_offset(struct pid, numbers) +
			(__u64)pass.level * bpf_core_type_size(struct upid);

	return CAN_CAST ? CAST(struct upid, address)->nr
			: BPF_CORE_READ((const struct upid *)address, nr);
}

struct walk {
	const struct list_head___tasks *head, *at;
	struct task_sums sums;
};

static __always_inline const struct task_struct *next_thread(struct walk *walk)
{
	const struct list_head___tasks *at = walk->at;

	walk->at = at = CAN_CAST
				? (const void *)address_of(CAST(struct list_head___tasks, at)->next)
				: BPF_CORE_READ(at, next);
	if (!at || at == walk->head)
		return NULL;
	const void *thread =
		(const char *)at - bpf_core_field_offset(struct task_struct___tasks, thread_node);

	return CAN_CAST ? CAST(struct task_struct, thread) : thread;
}

/* With one for the thread itself: its time stays in the sum when it goes, and need not grow. */
static long add_runtime(UNUSED __u32 index, struct walk *walk)
{
	const struct task_struct *thread = next_thread(walk);

	if (thread)
		walk->sums.runtime += MEMBER(thread, se.sum_exec_runtime) + 1;
	return !thread;
}

static __always_inline bool counts_io(void)
{
	return bpf_core_field_exists(struct task_io_accounting, read_bytes);
}

static long add_everything(UNUSED __u32 index, struct walk *walk)
{
	const struct task_struct *thread = next_thread(walk);
	const struct task_struct___tasks *more = MORE(thread);

	if (!thread)
		return 1;
	walk->sums.runtime += MEMBER(thread, se.sum_exec_runtime);
	walk->sums.user += MEMBER(thread, utime);
	walk->sums.kernel += MEMBER(thread, stime);
	walk->sums.minor_faults += MEMBER(more, min_flt);
	walk->sums.major_faults += MEMBER(more, maj_flt);
	if (counts_io()) {
		walk->sums.read_bytes += MEMBER(more, ioac.read_bytes);
		walk->sums.write_bytes += MEMBER(more, ioac.write_bytes);
	}
	return 0;
}

static __always_inline void begin_walk(struct walk *walk, const struct task_struct *task)
{
	const char *signal = (const char *)BPF_CORE_READ(task, signal);

	walk->head = walk->at =
		(const void *)(signal +
			       bpf_core_field_offset(struct signal_struct___tasks, thread_head));
}

/* A number that differs once any thread has run, or gone. */
static __always_inline __u64 sign_of_life(const struct task_struct *task)
{
	struct walk walk = { 0 };

	if ((__u64)MORE(task)->thread_node.next == (__u64)MORE(task)->thread_node.prev)
		return task->se.sum_exec_runtime;
	begin_walk(&walk, task);
	bpf_loop(THREAD_LIMIT, add_runtime, &walk, 0);
	return walk.sums.runtime + task->signal->sum_sched_runtime;
}

struct pages {
	__u64 per_cpu[3];
	__s64 counts[3];
};

static __always_inline bool counts_per_cpu(void)
{
	return !bpf_core_field_exists(struct mm_struct___atomic, rss_stat.count);
}

/* Since Linux 6.2 this leaves out what each CPU has yet to add. */
static __always_inline void rough_pages(const struct mm_struct___tasks *mm, __s64 *counts)
{
	const struct mm_struct___atomic *old = (const void *)mm;

	if (counts_per_cpu()) {
		counts[0] = mm->rss_stat[PAGES_FILE].count;
		counts[1] = mm->rss_stat[PAGES_ANON].count;
		counts[2] = mm->rss_stat[PAGES_SHARED].count;
	} else {
		counts[0] = BPF_CORE_READ(old, rss_stat.count[PAGES_FILE].counter);
		counts[1] = BPF_CORE_READ(old, rss_stat.count[PAGES_ANON].counter);
		counts[2] = BPF_CORE_READ(old, rss_stat.count[PAGES_SHARED].counter);
	}
}

static long add_cpu_pages(__u32 cpu, struct pages *pages)
{
	__u32 key = 0;
	const void *copy = bpf_map_lookup_percpu_elem(&landmark, &key, cpu);

	if (!copy)
		return 1;
	__u64 address = address_of(copy);

	for (int i = 0; i < 3; i++) {
		__s32 count = 0;

		/* A kernel for one CPU has no such counts. */
		if (pages->per_cpu[i])
			bpf_probe_read_kernel(
				&count, sizeof(count),
				(const void *)(pages->per_cpu[i] + (address - pass.landmark)));
		pages->counts[i] += count;
	}
	return 0;
}

/* As in statm. Negative if a CPU handed in its count meanwhile, which may then be in twice. */
static __always_inline __s64 exact_pages(const struct mm_struct___tasks *mm, __u32 cpus)
{
	struct pages pages = { 0 };
	__s64 before[3], after[3], total = 0;

	rough_pages(mm, before);
	if (counts_per_cpu() && bpf_core_field_exists(struct percpu_counter___tasks, counters)) {
		pages.per_cpu[0] = (__u64)BPF_CORE_READ(mm, rss_stat[PAGES_FILE].counters);
		pages.per_cpu[1] = (__u64)BPF_CORE_READ(mm, rss_stat[PAGES_ANON].counters);
		pages.per_cpu[2] = (__u64)BPF_CORE_READ(mm, rss_stat[PAGES_SHARED].counters);
		bpf_loop(cpus, add_cpu_pages, &pages, 0);
		rough_pages(mm, after);
		if ((before[0] ^ after[0]) | (before[1] ^ after[1]) | (before[2] ^ after[2]))
			return -1;
	}
	for (int i = 0; i < 3; i++) {
		__s64 count = before[i] + pages.counts[i];

		total += count & ~(count >> 63);
	}
	return total;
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

/* It is odd while a thread or child that has ended is added to the process's totals. */
static __always_inline __u32 totals_sequence(const struct task_struct *task)
{
	const char *signal = (const char *)BPF_CORE_READ(task, signal);
	__u32 sequence = 1;

	bpf_probe_read_kernel(
		&sequence, sizeof(sequence),
		signal + bpf_core_field_offset(struct signal_struct___tasks, stats_lock));
	return sequence;
}

static __always_inline bool add_up(const struct task_struct *task, struct task_record *record)
{
	const struct signal_struct *signal = task->signal;
	const struct signal_struct___tasks *more = (const void *)signal;
	__u32 sequence = totals_sequence(task);
	struct walk walk = { .sums = { signal->sum_sched_runtime, signal->utime, signal->stime,
				       signal->min_flt, signal->maj_flt } };

	if (counts_io()) {
		walk.sums.read_bytes = signal->ioac.read_bytes;
		walk.sums.write_bytes = signal->ioac.write_bytes;
	}
	begin_walk(&walk, task);
	bpf_loop(THREAD_LIMIT, add_everything, &walk, 0);
	record->sums = walk.sums;
	record->has_io = counts_io();
	record->threads = signal->nr_threads;
	record->children_user = signal->cutime;
	record->children_kernel = signal->cstime;
	if (bpf_core_field_exists(struct prev_cputime___tasks, utime)) {
		record->told_user = more->prev_cputime.utime;
		record->told_kernel = more->prev_cputime.stime;
	}
	return !(sequence & 1) && sequence == totals_sequence(task) && record->threads;
}

static __always_inline __u64 cgroups_of(const struct task_struct___tasks *task)
{
	return bpf_core_field_exists(task->cgroups) ? address_of(task->cgroups) : 0;
}

static __always_inline bool describe(const struct task_struct *task, __u32 namespace,
				     struct task_record *record)
{
	const struct task_struct___tasks *more = MORE(task);

	record->entry.time = pass.time = bpf_ktime_get_boot_ns();
	record->start = task->start_boottime;
	record->ppid = pid_seen(BPF_CORE_READ(task, real_parent, group_leader), namespace);
	record->uid = more->real_cred->euid.val;
	record->flags = task->flags;
	record->state = more->__state | more->exit_state;
	record->cpu = more->thread_info.cpu;
	record->prio = more->prio;
	record->static_prio = more->static_prio;
	record->descriptors = count_descriptors(more);
	record->cgroups = cgroups_of(more);
	bpf_core_read_str(record->comm, sizeof(record->comm), &task->comm);
	/* If another thread has called exec meanwhile, this one has been given that thread's ID. */
	return add_up(task, record) && task->pid == task->tgid;
}

static __always_inline __u64 hash_life(const struct task_struct *task, __u64 round)
{
	const struct task_struct___tasks *more = MORE(task);
	/* With no call between them, these loads wait for memory together. */
	__u64 hash = mix(round << 32, task->tgid);

	hash = mix(hash, (__u64)more->__state << 32 | more->exit_state);
	hash = mix(hash, (__u64)more->prio << 32 ^ more->static_prio);
	hash = mix(mix(hash, cgroups_of(more)), task->real_parent->tgid);
	return mix(hash, sign_of_life(task));
}

/* Fills in the memory of `described`, and its hashes. */
static __always_inline void weigh(const struct task_struct *task, __u32 scrutiny, __u32 cpus,
				  struct task_mark *mark)
{
	const struct mm_struct___tasks *mm = MORE(task)->mm;
	__s64 rough[3];

	described.rss_pages = described.vm_pages = 0;
	if (task->flags & FLAG_KERNEL_THREAD || !mm)
		return;
	rough_pages(mm, rough);
	mark->rough = mix(mix(rough[0], rough[1] << 32), rough[2]);
	if (scrutiny != SCRUTINY_EXACT)
		return;
	described.vm_pages = mm->total_vm;
	described.rss_pages = exact_pages(mm, cpus);
	mark->exact = mix(described.rss_pages, described.vm_pages << 32);
}

/* Loads a word from each cache line that the kernel and this program are about to need. */
static __always_inline void touch(struct step step)
{
	const struct task_struct *task = CAST(struct task_struct, step.task & ~NOT_LEADER);
	const struct pid *pid = CAST(struct pid, step.pid);
	const struct task_struct___tasks *more = MORE(task);

	TOUCH(pid->level);
	TOUCH(pid->numbers[0].nr);
	TOUCH(more->__state);
	TOUCH(task->tgid);
	if (step.task & NOT_LEADER)
		return;
	TOUCH(more->prio);
	TOUCH(task->se.sum_exec_runtime);
	TOUCH(more->exit_state);
	TOUCH(more->thread_node.next);
	if (bpf_core_field_exists(more->cgroups))
		TOUCH(more->cgroups);
}

/*
 * Most of a pass is spent waiting for memory, since the kernel finds each task by a chain of three
 * pointers. Tasks come in much the same order each time, so the next few are fetched together.
 * Nothing depends on what is loaded, and a load from a task that has been freed does no harm.
 */
static __always_inline void fetch_ahead(const struct task_struct *task, __u64 position)
{
	__u32 key = 0;
	struct trail *last = bpf_map_lookup_elem(&trail, &key);

	if (!last || !CAN_CAST || position >= TRAIL_STEPS - TRAIL_BATCH)
		return;
	last->steps[position] =
		(struct step){ address_of(task) | (task->pid != task->tgid ? NOT_LEADER : 0),
			       address_of(task->thread_pid) };
	if (position % TRAIL_BATCH)
		return;
#pragma unroll
	for (int i = 1; i <= TRAIL_BATCH; i++)
		touch(last->steps[position + i]);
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
	if (task->pid != task->tgid)
		return 0;

	struct task_mark now = { hash_life(task, settings->round) };
	struct task_entry entry = { pid_of(task), NEWS_NONE, pass.time };
	struct task_mark *mark = &settings->marks[entry.pid % TASKS_MARKS];
	__u8 *watched = &settings->watched[entry.pid % TASKS_MARKS];
	__u32 scrutiny = *watched ? SCRUTINY_EXACT : settings->scrutiny;

	if (now.life == mark->life && scrutiny != SCRUTINY_NONE)
		weigh(task, scrutiny, settings->cpus, &now);
	if (now.life == mark->life && (scrutiny < SCRUTINY_ROUGH || now.rough == mark->rough) &&
	    (scrutiny < SCRUTINY_EXACT || now.exact == mark->exact)) {
		__u64 count = settings->unchanged_count;

		*watched = 0;
		if (count >= TASKS_UNCHANGED) {
			bpf_seq_write(out, &entry, sizeof(entry));
			return 0;
		}
		settings->unchanged[count] = entry;
		settings->unchanged_count = count + 1;
		return 0;
	}
	described = (struct task_record){ .entry = { entry.pid, NEWS_RECORD } };
	weigh(task, SCRUTINY_EXACT, settings->cpus, &now);
	if (!describe(task, settings->namespace, &described) || (__s64)described.rss_pages < 0) {
		entry.news = NEWS_UNSURE;
		mark->life = 0;
		bpf_seq_write(out, &entry, sizeof(entry));
	} else if (!bpf_seq_write(out, &described, sizeof(described))) {
		/* Had the buffer been full, the kernel would come back to this task. */
		*mark = now;
	}
	return 0;
}
