/* One loaded object of tracing programs, and what the parts of the reader have in common. */
#ifndef DRILLTOP_READERS_TRACE_TRACER_H
#define DRILLTOP_READERS_TRACE_TRACER_H

#include "model/probes.h"
#include "os/bpf.h"
#include "readers/bpf/trace.h"
#include "readers/trace/fields.h"

/* The system calls and their registers are known for these. */
#if defined(__x86_64__) || defined(__aarch64__)
#define PROBES_OF_OTHER_CPUS 0
#else
#define PROBES_OF_OTHER_CPUS (PROBE_SLEEP | PROBE_ENTERS)
#endif

struct tracer {
	const struct sample *sample;
	const struct group_ref *groups;
	uint32_t probes;
	uint32_t room; /* for threads. The other maps are sized by this too */
	struct ebpf *ebpf;
	volatile struct trace_shared *shared;
	int64_t clock_offset; /* of our time namespace */
	int64_t now, before;  /* of this sample and of the last, on the programs' clock */
	void *state;          /* the part's own, zeroed at the start */
};

struct trace_part {
	uint32_t probes;
	size_t state_size;
	/* `close` follows, whatever the result. */
	bool (*open)(struct tracer *tracer, struct error *error);
	bool (*sample)(struct tracer *tracer, struct error *error);
	void (*close)(struct tracer *tracer);
};

extern const struct trace_part trace_sched, trace_disks, trace_rings;

/* Lists of these end with a zeroed one. */
struct trace_map {
	const char *name;
	uint32_t entries;
};

struct trace_program {
	const char *name;
	bool wanted;
};

uint32_t tracer_first_room(const struct root *root);
/* The room to go on with, once a map has been full. No more than `room` if that is the most. */
uint32_t tracer_more_room(const struct root *root, uint32_t room);
/* Loads the programs that are wanted, and attaches them in order. It may be tried again. */
bool tracer_load(struct tracer *tracer, const struct ebpf_image *image,
		 const struct trace_settings *settings, const struct trace_map *maps,
		 const struct trace_program *programs, struct error *error);
void tracer_unload(struct tracer *tracer);
/* Runs the iterator that was attached this far from the end: 1 is the last. */
bool tracer_iterate(const struct tracer *tracer, size_t from_end, struct error *error);
/* Sets `now`, and `before`. */
void tracer_tick(struct tracer *tracer);
uint64_t tracer_lost(const struct tracer *tracer);

/* A copy of a hash map with 64-bit keys. A zeroed one is empty; its owner frees it. */
struct dump {
	uint64_t *keys;
	void *values;
	size_t count, cap;
};

bool tracer_dump(const struct tracer *tracer, const char *map, size_t value_size, struct dump *dump,
		 struct error *error);
void tracer_delete(const struct tracer *tracer, const char *map, uint64_t key);
void dump_free(struct dump *dump);

/* As group_put(), over the time from `before` to `now`. */
void tracer_put(const struct tracer *tracer, const struct group_ref *group, uint32_t slot,
		const uint64_t *values);
/* Stores the first field of a group. With `brief`, one that is still empty has just one bucket. */
void tracer_put_histogram(const struct group_ref *group, uint32_t slot,
			  const struct trace_histogram *totals, bool brief);
uint64_t trace_histogram_count(const struct trace_histogram *histogram);
void trace_histogram_add(struct trace_histogram *sum, const struct trace_histogram *more);

#endif
