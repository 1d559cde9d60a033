/* For the task iterator: counts the resident pages of a process. */
#ifndef DRILLTOP_READERS_BPF_TASKS_PAGES_H
#define DRILLTOP_READERS_BPF_TASKS_PAGES_H

#include "readers/bpf/tasks_kernel.h"

/* Of rss_stat. The one between them counts swap. */
enum { PAGES_FILE = 0, PAGES_ANON = 1, PAGES_SHARED = 3 };

/* Holds nothing. Where each CPU's copy of it lies tells where that CPU's other data does. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} landmark SEC(".maps");

static __u64 landmark_base; /* to which each CPU adds its offset */

/* Call it before exact_pages(). */
static __always_inline void find_landmark(void)
{
	landmark_base =
		(__u64)BPF_CORE_READ((struct bpf_array___tasks *)address_of(&landmark), pptrs[0]);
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
				(const void *)(pages->per_cpu[i] + (address - landmark_base)));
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

#endif
