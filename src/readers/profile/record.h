/* The records that the kernel writes for a profile, as events.c asks for them. */
#ifndef DRILLTOP_READERS_PROFILE_RECORD_H
#define DRILLTOP_READERS_PROFILE_RECORD_H

#include <linux/perf_event.h>

#include "readers/profile/mappings.h"

#define SAMPLE_BASICS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define SAMPLE_STACKS (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

struct numbers_in_record {
	const uint64_t *at;
	size_t count;
};

/* It points into the record's bytes. Only the members for its type are set. */
struct record {
	uint32_t type; /* PERF_RECORD_SAMPLE and so on; 0 if it is damaged */
	pid_t pid, tid;

	uint64_t address;
	bool in_kernel;
	struct numbers_in_record kernel_chain; /* the leaf first, after a marker */
	struct numbers_in_record registers;    /* none for a thread of the kernel's */
	bool is_64_bit;
	const char *stack; /* a copy, from the stack pointer up */
	size_t stack_size;

	struct mapping mapping;
	const char *comm;
	bool is_exec;
	pid_t parent;
	uint64_t lost;
};

/* The position of the time in a record, counted in 64-bit words. */
static inline size_t record_time_at(const struct perf_event_header *header)
{
	return header->type == PERF_RECORD_SAMPLE ? 3 : header->size / sizeof(uint64_t) - 1;
}

/* `words` is the whole record. A sample has `register_count` registers, if it has any. */
struct record record_parse(const uint64_t *words, size_t count, size_t register_count);

#endif
