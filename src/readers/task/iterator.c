#include "readers/task/iterator.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model/blob.h"
#include "os/bpf.h"

const struct task_entry *task_iterator_next(const struct task_iterator *iterator, size_t *at)
{
	const struct buf *entries = &iterator->entries;

	if (*at + sizeof(struct task_entry) > entries->len)
		return NULL;
	const struct task_entry *entry = (const void *)(entries->data + *at);
	bool is_record = entry->news == NEWS_RECORD || entry->news == NEWS_THREAD;

	*at += is_record ? sizeof(struct task_record) : sizeof(*entry);
	return *at <= entries->len ? entry : NULL;
}

/* The highest of the low seven bits names the state, but for three that are told apart from it. */
static char state_letter(uint32_t state)
{
	enum { IDLE = 0x402, AWAITS_RT_LOCK = 0x1000, FROZEN = 0x8000, REPORTED = 0x7f };

	if ((state & IDLE) == IDLE)
		return 'I';
	if (state & (AWAITS_RT_LOCK | FROZEN))
		return 'D';
	return "RSDTtXZP"[state & REPORTED ? 32 - __builtin_clz(state & REPORTED) : 0];
}

void task_keep_times(uint64_t user_before, uint64_t kernel_before, struct taskstat *stat)
{
	int64_t user = (int64_t)user_before, kernel = (int64_t)kernel_before;
	int64_t all = taskstat_sum(stat, STAT_UTIME, 1);

	if (user_before == MISSING || kernel_before == MISSING || all == STAT_ABSENT)
		return;
	all = MAX(all, user + kernel);
	stat->column[STAT_STIME] = CLAMP(stat->column[STAT_STIME], kernel, all - user);
	stat->column[STAT_UTIME] = all - stat->column[STAT_STIME];
}

/*
 * The kernel knows the CPU time exactly, but how it divides only from where the ticks fell. So
 * stat divides the one by the other, and lets neither part fall below what it has said before.
 */
static void divide_time(const struct task_record *record, struct taskstat *stat)
{
	const struct task_sums *sums = &record->sums;
	long double share =
		sums->kernel ? (long double)sums->kernel / (sums->user + sums->kernel) : 0;

	stat->column[STAT_STIME] = (int64_t)(share * sums->runtime);
	stat->column[STAT_UTIME] = (int64_t)sums->runtime - stat->column[STAT_STIME];
	task_keep_times(record->told_user, record->told_kernel, stat);
	stat->column[STAT_UTIME] /= NS_PER_TICK;
	stat->column[STAT_STIME] /= NS_PER_TICK;
}

bool task_record_stat(const struct task_record *record, uint64_t page_kib, struct taskstat *stat)
{
	/* The kernel's priorities start with the real-time ones. */
	enum { REAL_TIME_LEVELS = 100, NICE_ZERO = 120 };
	bool may_be_cut = strlen(record->comm) + 1 == sizeof(record->comm);
	int64_t *column = stat->column;

	/* stat has the whole of a kernel thread's name, and adds what a worker is doing. */
	if (record->flags & FLAG_KERNEL_THREAD && (may_be_cut || record->flags & FLAG_WORKER))
		return false;
	stat->comm = record->comm;
	stat->state[0] = state_letter(record->state);
	stat->state[1] = '\0';
	column[STAT_PPID] = record->ppid;
	column[STAT_FLAGS] = record->flags;
	column[STAT_MINFLT] = (int64_t)record->sums.minor_faults;
	column[STAT_CMINFLT] = (int64_t)record->children_faults;
	column[STAT_MAJFLT] = (int64_t)record->sums.major_faults;
	column[STAT_CUTIME] = (int64_t)record->children_user / NS_PER_TICK;
	column[STAT_CSTIME] = (int64_t)record->children_kernel / NS_PER_TICK;
	column[STAT_PRIORITY] = record->prio - REAL_TIME_LEVELS;
	column[STAT_NICE] = record->static_prio - NICE_ZERO;
	column[STAT_THREADS] = record->threads;
	column[STAT_START] = (int64_t)record->start / NS_PER_TICK;
	column[STAT_VSIZE] = (int64_t)(record->vm_pages * page_kib * 1024);
	column[STAT_PROCESSOR] = record->cpu;
	column[STAT_POLICY] = record->policy;
	divide_time(record, stat);
	return true;
}

#if HAVE_BPF
extern const struct ebpf_image tasks_bpf_image;

enum {
	/* The kernel fills eight pages at a time. */
	READ_SIZE = 32768,
	/* Bytes. The first pass describes every process, and needs far more than later ones. */
	ENTRIES_KEPT = 128 << 10,
};

bool task_iterator_run(struct task_iterator *iterator)
{
	struct buf *entries = &iterator->entries;
	int fd = iterator->ebpf->bpf_iter_create(iterator->link);
	ssize_t got = -1;

	iterator->shared->unchanged_count = iterator->shared->blocked_count = 0;
	if (entries->cap > ENTRIES_KEPT + 4 * entries->len)
		buf_free(entries);
	buf_truncate(entries, 0);
	/* EAGAIN: a million threads went by without a process among them. */
	while (fd >= 0 && ((got = read(fd, buf_room(entries, READ_SIZE), READ_SIZE)) > 0 ||
			   (got < 0 && (errno == EINTR || errno == EAGAIN))))
		buf_commit(entries, (size_t)MAX(got, 0));
	if (fd >= 0)
		close(fd);
	memset(iterator->shared->requests, 0, sizeof(iterator->shared->requests));
	buf_add(entries, iterator->shared->unchanged,
		iterator->shared->unchanged_count * sizeof(struct task_entry));
	return !got;
}

/* A kernel may have changed what a member means. A time namespace shifts what stat says. */
static bool agrees(const struct task_iterator *iterator, char *own_stat)
{
	static const enum taskstat_column steady[] = { STAT_PPID, STAT_START, STAT_NICE,
						       STAT_THREADS };
	const uint32_t own = (uint32_t)getpid();
	const struct task_record *record = NULL;
	const struct task_entry *entry;
	struct taskstat ours, theirs;

	for (size_t at = 0; (entry = task_iterator_next(iterator, &at));)
		if (entry->news == NEWS_RECORD && entry->pid == own)
			record = (const void *)entry;
	if (!record || !task_record_stat(record, 0, &ours) || !taskstat_parse(own_stat, &theirs))
		return false;
	for (size_t i = 0; i < COUNT_OF(steady); i++)
		if (ours.column[steady[i]] != theirs.column[steady[i]])
			return false;
	return !strcmp(ours.comm, theirs.comm) && record->uid == geteuid() && record->rss_pages &&
	       record->rss_pages <= record->vm_pages;
}

static bool passes_trial(struct task_iterator *iterator, const struct root *root, struct error *why)
{
	struct buf text = { 0 };
	bool passed = false;

	/* Our process may change between the two readings. */
	for (int tries = 0; tries < 3 && !passed; tries++) {
		passed = task_iterator_run(iterator) && !root_read(root, "proc/self/stat", &text) &&
			 agrees(iterator, text.data);
		iterator->shared->round++;
	}
	buf_free(&text);
	return passed || FAIL(why, _("it disagrees with /proc, as it does in a time namespace"));
}

static bool start(struct task_iterator *iterator, const struct root *root, struct error *why)
{
	struct ebpf *ebpf = iterator->ebpf = ebpf_open(&tasks_bpf_image, why);

	if (!ebpf || !ebpf_load(ebpf, why))
		return false;
	iterator->shared = ebpf_share(ebpf, "shared", sizeof(*iterator->shared));
	if (!iterator->shared)
		return FAIL(why, _("cannot map its memory: %s"), strerror(errno));
	iterator->shared->namespace = ebpf_pid_namespace();
	iterator->shared->cpus = (uint32_t)ebpf->libbpf_num_possible_cpus();
	iterator->link = ebpf_attach(ebpf, "list_tasks", why);
	return iterator->link >= 0 && passes_trial(iterator, root, why);
}

struct task_iterator *task_iterator_open(const struct root *root, bool forbidden, struct error *why)
{
	if (!ebpf_possible(root, forbidden, why))
		return NULL;
	struct task_iterator *iterator = mem_zero(1, sizeof(*iterator));

	if (start(iterator, root, why))
		return iterator;
	task_iterator_close(iterator);
	return NULL;
}

void task_iterator_close(struct task_iterator *iterator)
{
	if (!iterator)
		return;
	if (iterator->shared)
		munmap(iterator->shared, sizeof(*iterator->shared));
	ebpf_close(iterator->ebpf);
	buf_free(&iterator->entries);
	free(iterator);
}
#else
struct task_iterator *task_iterator_open(const struct root *root, bool forbidden, struct error *why)
{
	ebpf_possible(root, forbidden, why);
	return NULL;
}

void task_iterator_close(struct task_iterator *iterator)
{
	(void)iterator;
}

bool task_iterator_run(struct task_iterator *iterator)
{
	(void)iterator;
	return false;
}
#endif
