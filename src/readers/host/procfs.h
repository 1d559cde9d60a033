/* The procfs reader, and what its parts share. Each part fills the groups of a few files. */
#ifndef DRILLTOP_READERS_HOST_PROCFS_H
#define DRILLTOP_READERS_HOST_PROCFS_H

#include "model/reader.h"

extern const struct reader procfs_reader;
extern const struct outline host_outline[], task_outline[];

/* Any of the functions may be NULL. */
struct procfs_part {
	const struct table_spec *const *tables; /* NULL-terminated, or NULL */
	const struct group_spec *groups;
	size_t group_count;
	size_t state_size;
	/* Runs if any group is wanted. `groups` are the handles, in order; `text` is scratch. */
	void (*sample)(void *state, const struct sample *sample, const struct group_ref *groups,
		       struct buf *text);
	void (*rest)(void *state); /* between samples */
	void (*close)(void *state);
	void (*capture)(struct capture *capture);
};

#define PROCFS_TABLES(...) \
	.tables = (const struct table_spec *const[]) \
	{ \
		__VA_ARGS__, NULL \
	}
#define PROCFS_GROUPS(array) .groups = (array), .group_count = COUNT_OF(array)

extern const struct procfs_part procfs_system, procfs_cpu, procfs_task, procfs_thread, procfs_net,
	procfs_disk, procfs_irq, procfs_softnet, procfs_slab, procfs_schedstat, procfs_stalls,
	procfs_thread_limits, procfs_clock;

extern const struct procfs_part procfs_memory, procfs_pools;

/* A size that is stored as the kernel gives it, in KiB. */
#define KIB(name, heading, help) GAUGE(name, heading, UNIT_BYTES, help, .scale = 1024)

/* A line of a file made of "Label: 123 kB" lines, and the field that its number goes to. */
struct procfs_label {
	const char *label;
	uint32_t field;
};

/* Fills in the value that one line gives, and says whether it gave one. */
bool procfs_parse_label(char *line, const struct procfs_label *labels, size_t count,
			uint64_t *values);
/* The same for a whole file; returns how many values it gave. */
size_t procfs_parse_labels(char *text, const struct procfs_label *labels, size_t count,
			   uint64_t *values);

/* The kernel ends every line, so a file that does not end in one was cut. Ask before scanning. */
bool procfs_is_cut(const struct buf *text);

#endif
