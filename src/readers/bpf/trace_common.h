/* What the tracing programs have in common. They only read the kernel's memory. */
#ifndef DRILLTOP_READERS_BPF_TRACE_COMMON_H
#define DRILLTOP_READERS_BPF_TRACE_COMMON_H

#include <linux/errno.h>

#include "readers/bpf/registers.h"
#include "readers/bpf/trace.h"

const volatile struct trace_settings settings SEC(".rodata.settings");
struct trace_shared shared;

/* Its entries are allocated at the start, since a tracepoint may hold the scheduler's locks. */
#define TRACE_MAP(name, value_type) \
	struct { \
		__uint(type, BPF_MAP_TYPE_HASH); \
		__uint(max_entries, 1); \
		__type(key, __u64); \
		__type(value, value_type); \
	} name SEC(".maps")

struct thread_info___x86 {
	__u32 status;
} KERNEL_TYPE;

struct task_struct___x86 {
	struct thread_info___x86 thread_info;
} KERNEL_TYPE;

struct bpf_iter__task {
	struct task_struct *task;
} KERNEL_TYPE;

/* Only where is_x86(). */
static __always_inline bool in_i386_call(const struct task_struct *task)
{
	enum { X86_COMPAT = 0x2 };

	return ((const struct task_struct___x86 *)task)->thread_info.status & X86_COMPAT;
}

static __always_inline void lose(void)
{
	__sync_fetch_and_add(&shared.lost, 1);
}

/* NULL if the map is full. Of two CPUs that add the same key, both get the one entry. */
static __always_inline void *add_entry(void *map, __u64 key, const void *value)
{
	if ((int)bpf_map_update_elem(map, &key, value, BPF_NOEXIST) == -E2BIG)
		shared.full = true;
	void *entry = bpf_map_lookup_elem(map, &key);

	if (!entry)
		lose();
	return entry;
}

/* The verifier refuses arithmetic on a pointer, but not on a copy of its bytes. */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address = 0;

	bpf_probe_read_kernel(&address, sizeof(address), (const void *)&pointer);
	return address;
}

/* Without branches, each of which the verifier would follow through all that comes after. */
static __always_inline __u64 bucket_of(__u64 ns)
{
	__u64 bucket = 0, left;

#define TRACE_COUNT_BOUND(bound) \
	left = (bound)-ns; \
	barrier_var(left); \
	bucket += left >> 63;
	TRACE_BOUNDS(TRACE_COUNT_BOUND)
	barrier_var(bucket);
	return bucket;
}

static __always_inline void observe(struct trace_histogram *histogram, __u64 bucket, __u64 ns)
{
	barrier_var(bucket);
	if (!histogram || bucket >= TRACE_BUCKETS)
		return;
	__sync_fetch_and_add(&histogram->counts[bucket], 1);
	__sync_fetch_and_add(&histogram->sum, ns);
}

#endif
