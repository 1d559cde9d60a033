/*
 * libdrilltop: the counters of a Linux system by their dotted names, with the values that
 * `drilltop get` prints. See libdrilltop(3), and drilltop-fields(7) for the names.
 *
 *	struct drilltop *context;
 *	uint64_t bytes;
 *
 *	if (drilltop_open(NULL, &context) == DRILLTOP_OK &&
 *	    drilltop_get_uint64(context, NULL, "mem.free", &bytes) == DRILLTOP_OK)
 *		use(bytes);
 *	drilltop_close(context);
 *
 * Link with `pkg-config --cflags --libs drilltop`. It never prints, exits, starts threads or keeps
 * global state. Each object may be used by one thread at a time.
 *
 * Every call that gives values takes a new sample, and none waits for a second one. A rate, a
 * delta or a share of time covers the time since the same question was last put to the same
 * object, and is DRILLTOP_PENDING the first time.
 *
 * Later versions only add: functions, constants, and members at the end of the structures that
 * the library hands out by pointer. struct drilltop_value never changes its size.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef DRILLTOP_DRILLTOP_H
#define DRILLTOP_DRILLTOP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

/* What the functions that return an int return. Treat one that you do not know as a failure. */
enum drilltop_status {
	DRILLTOP_OK = 0,
	DRILLTOP_BAD_ARGUMENT = 1, /* a pointer is NULL that must not be */
	DRILLTOP_NO_MEMORY = 2,    /* nothing is lost but this question's last sample */
	DRILLTOP_BAD_ROOT = 3,     /* proc/stat cannot be read, in the sysroot or in / */
	DRILLTOP_BAD_NAME = 4,     /* it is unknown or malformed, or stands for many values */
	DRILLTOP_UNSUPPORTED = 5,  /* Linux, this machine or the library has no such figure */
	DRILLTOP_NO_ROW = 6,       /* no task, interface or other row has that key */
	DRILLTOP_GONE = 7,         /* the handle's task has ended */
	DRILLTOP_DENIED = 8,       /* the caller may not read it */
	DRILLTOP_FAILED = 9,       /* the read failed, or gave nonsense */
	DRILLTOP_NO_VALUE = 10,    /* it has none just now, as a limit that is not set */
	DRILLTOP_PENDING = 11,     /* it takes two samples: ask again later */
	DRILLTOP_NOT_NUMBER = 12,  /* an integer was asked for, and it is a text */
	DRILLTOP_RANGE = 13,       /* it does not fit: too large, negative, or a fraction */
	DRILLTOP_END = 14          /* the index is past the last table or field */
};

enum drilltop_type {
	DRILLTOP_TYPE_NONE = 0, /* whenever the status is not DRILLTOP_OK */
	DRILLTOP_TYPE_UINT64 = 1,
	DRILLTOP_TYPE_INT64 = 2,
	DRILLTOP_TYPE_DOUBLE = 3,
	DRILLTOP_TYPE_TEXT = 4
};

/* Times are in nanoseconds, sizes in bytes, shares in percent and rates per second. */
struct drilltop_value {
	int32_t status; /* enum drilltop_status */
	int32_t type;   /* enum drilltop_type */
	union {
		uint64_t uint64;
		int64_t int64;
		double real;
		const char *text; /* any bytes but NUL, as the system has them */
	} as;
	uint64_t reserved[2];
};

struct drilltop;

/* `sysroot` is a directory that has proc/ and the rest, or NULL for the live system. */
int drilltop_open(const char *sysroot, struct drilltop **context);
/* This and the other functions that release something accept NULL. */
void drilltop_close(struct drilltop *context);

/* Why the last call on the context failed, with the name at fault; "" if it did not. */
const char *drilltop_message(const struct drilltop *context);
/* These two give constant strings. */
const char *drilltop_status_text(int status);
const char *drilltop_version(void);

/* One value. `prefix`, such as "net.eth0.", may be NULL. On failure `*value` is left alone. */
int drilltop_get_int64(struct drilltop *context, const char *prefix, const char *name,
		       int64_t *value);
int drilltop_get_uint64(struct drilltop *context, const char *prefix, const char *name,
			uint64_t *value);

/*
 * Many values from one sample. Each gets a status of its own, and the first that is not
 * DRILLTOP_OK is returned. Texts last until the context is next asked for values, or closed.
 */
int drilltop_get(struct drilltop *context, const char *prefix, const char *const *names,
		 size_t count, struct drilltop_value *values);

/* One incarnation of a process or thread. It does not depend on the context that made it. */
struct drilltop_task;

int drilltop_process_open(struct drilltop *context, int pid, struct drilltop_task **task);
int drilltop_thread_open(struct drilltop *context, int pid, int tid, struct drilltop_task **task);
/* As drilltop_get(), with names such as "rss". DRILLTOP_GONE is for good, whoever gets the ID. */
int drilltop_task_get(struct drilltop_task *task, const char *const *names, size_t count,
		      struct drilltop_value *values);
const char *drilltop_task_message(const struct drilltop_task *task);
void drilltop_task_close(struct drilltop_task *task);

enum drilltop_field_kind {
	DRILLTOP_KIND_COUNTER = 0, /* it only rises, and has ":rate" and ":delta" */
	DRILLTOP_KIND_GAUGE = 1,
	DRILLTOP_KIND_TEXT = 2,
	DRILLTOP_KIND_REFERENCE = 3, /* the key of a row in another table */
	DRILLTOP_KIND_VECTOR = 4,    /* counters by index, named FIELD.N */
	DRILLTOP_KIND_HISTOGRAM = 5
};

enum drilltop_field_unit {
	DRILLTOP_UNIT_NONE = 0,
	DRILLTOP_UNIT_COUNT = 1,
	DRILLTOP_UNIT_BYTES = 2,
	DRILLTOP_UNIT_NS = 3,
	DRILLTOP_UNIT_PERCENT = 4,
	DRILLTOP_UNIT_MEAN = 5, /* a count that has a fraction, as a load average does */
	DRILLTOP_UNIT_BITS_PER_SECOND = 6
};

enum drilltop_field_flag {
	DRILLTOP_FIELD_ALIAS = 1,   /* a second name for another field */
	DRILLTOP_FIELD_INTERVAL = 2 /* it takes two samples, as a rate does */
};

struct drilltop_table_info {
	const char *name, *help;
	const char *key; /* the field that rows go by; NULL in a table of one row */
};

struct drilltop_field_info {
	const char *name, *help;
	const char *target; /* the table that it refers to, or NULL */
	int32_t kind;       /* enum drilltop_field_kind */
	int32_t unit;       /* enum drilltop_field_unit */
	uint32_t flags;     /* enum drilltop_field_flag */
};

/* Count up from 0 until DRILLTOP_END. They read nothing, and the results last as the context. */
int drilltop_table_at(struct drilltop *context, size_t index,
		      const struct drilltop_table_info **table);
int drilltop_field_at(struct drilltop *context, const char *table, size_t index,
		      const struct drilltop_field_info **field);

/* A copy, which never changes and does not depend on the context that made it. */
struct drilltop_row {
	const char *key;    /* "eth0.100"; "" in a table of one row */
	const char *prefix; /* for drilltop_get(): "net.[eth0.100]." */
	int64_t time;       /* of the sample, in nanoseconds after boot; -1 if it is not known */
	size_t count;
	const char *const *names;
	const struct drilltop_value *values;
};

/* NULL if the row has no value of that name. */
const struct drilltop_value *drilltop_row_value(const struct drilltop_row *row, const char *name);

/* Every row of a table, from one sample. With no names, they have every field. */
struct drilltop_walk;

int drilltop_walk_open(struct drilltop *context, const char *table, const char *const *names,
		       size_t count, struct drilltop_walk **walk);
/* NULL after the last. The rows last until the walk is closed. */
const struct drilltop_row *drilltop_walk_next(struct drilltop_walk *walk);
void drilltop_walk_close(struct drilltop_walk *walk);

/* Every counter of one row, such as "net" and "eth0". `key` is NULL for a table of one row. */
int drilltop_snapshot_take(struct drilltop *context, const char *table, const char *key,
			   struct drilltop_row **snapshot);
void drilltop_snapshot_free(struct drilltop_row *snapshot);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
