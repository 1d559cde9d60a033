/*
 * A part of <drilltop/reader.h>: what a reader declares. Panes, reports, recordings and exports all
 * come from these tables, groups and fields. Name the members that you set; the rest are zero.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef DRILLTOP_READER_SPEC_H
#define DRILLTOP_READER_SPEC_H

#include <drilltop/reader/base.h>

/* The enums are part of the frame encoding: a new value goes just before the one that ends each. */
enum field_kind {
	KIND_COUNTER,   /* only rises, so it has a rate and a delta */
	KIND_GAUGE,     /* a number as it is now */
	KIND_TEXT,      /* any bytes but NUL */
	KIND_REFERENCE, /* the numeric key of a row in the table `target` */
	KIND_VECTOR,    /* counters by index, named FIELD.N */
	KIND_HISTOGRAM, /* counts in buckets */
	KIND_COUNT,
};

enum unit {
	UNIT_NONE, /* text, or a number that names something rather than measuring it */
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_NS,
	UNIT_PCT,
	UNIT_MEAN, /* a count that has a fraction, as a load average does */
	UNIT_BITS_PER_SEC,
	UNIT_KINDS,
};

enum field_flag {
	FIELD_SIGNED = 1 << 0,
	FIELD_32BIT = 1 << 1,   /* a counter that wraps at 2^32; the model extends it */
	FIELD_WOBBLES = 1 << 2, /* a counter that may step back a little, which is not a reset */
	FIELD_ALIAS = 1 << 3,   /* a second name for another field */
	FIELD_PATH = 1 << 4,    /* a text that refers to its target's row and to those above it */
	FIELD_ALARM =
		1 << 5,      /* trouble: it stands out while it, or a counter's rate, is not zero */
	FIELD_REAL = 1 << 6, /* a gauge that is stored as real_to_bits() gives it */
	/* It is stored, but covers the last interval. On a table's key: its rows do. */
	FIELD_INTERVAL = 1 << 7,
	FIELD_COSTLY = 1 << 8, /* slow to read, so a recording has it only if it is named */
	/* A text that is a sentence. It is the same in any locale, and no label unless named. */
	FIELD_PROSE = 1 << 9,
	FIELD_NOT_EXPORTED = 1 << 10, /* Prometheus gets it only if it is named, or with -f all */
	FIELD_MAY_FALL = 1 << 11,     /* a counter that in some rows is really a gauge */
	/* A time after boot, or a text in RFC 3339. People are shown the time of day. */
	FIELD_MOMENT = 1 << 12,
	FIELD_BOOKED_LATE = 1 << 13, /* a counter whose gain is true even where it has no rate */
	FIELD_KEEPS_END = 1 << 14,   /* a text that is cut in its middle where it has no room */
	/* Reading it weighs on the whole machine, so neither "all" nor a row's page asks for it. */
	FIELD_NAMED_ONLY = 1 << 15,
	FIELD_FLAGS_END,
};

/* C++ takes members only in order, so these are in that of the macros below. */
struct field_spec {
	const char *name;
	const char *heading; /* on a column, where the name would be too wide */
	enum field_kind kind;
	enum unit unit;
	const char *help;
	unsigned flags;
	unsigned decimals;   /* the reader stores the value times 10^decimals */
	uint64_t scale;      /* units in one of what the reader stores; 0 means 1 */
	const char *formula; /* for a derived field, which stores nothing */
	/*
	 * The table that it refers to; a text may have one too. Where that table's keys are
	 * numbers, the text is a list of them, such as "0-3,8".
	 */
	const char *target;
	unsigned cells; /* the width of a text or UNIT_NONE column on the screen */
	/*
	 * The most that a gauge can be, or that a counter can gain in a second, with times in
	 * seconds and sizes in MiB; 0 for no bound. What goes beyond it is missing.
	 */
	uintptr_t most;
	uintptr_t reserved[1]; /* zero; a later version may give it a meaning */
};

/* Each takes the name, the heading, what else it lists, the help, then any other members. */
#define FIELD_SPEC(name_, heading_, kind_, unit_, ...) \
	{ \
		.name = (name_), .heading = (heading_), .kind = (kind_), .unit = (unit_), \
		.help = __VA_ARGS__ \
	}
#define COUNTER(name, heading, unit, ...) FIELD_SPEC(name, heading, KIND_COUNTER, unit, __VA_ARGS__)
#define GAUGE(name, heading, unit, ...) FIELD_SPEC(name, heading, KIND_GAUGE, unit, __VA_ARGS__)
#define VECTOR(name, heading, unit, ...) FIELD_SPEC(name, heading, KIND_VECTOR, unit, __VA_ARGS__)
#define HISTOGRAM(name, heading, unit, ...) \
	FIELD_SPEC(name, heading, KIND_HISTOGRAM, unit, __VA_ARGS__)
#define TEXT(name, heading, width, ...) \
	FIELD_SPEC(name, heading, KIND_TEXT, UNIT_NONE, __VA_ARGS__, .cells = (width))
#define NUMBER(name, heading, width, ...) \
	GAUGE(name, heading, UNIT_NONE, __VA_ARGS__, .cells = (width))
#define REFERENCE(name, heading, table, ...) \
	FIELD_SPEC(name, heading, KIND_REFERENCE, UNIT_NONE, __VA_ARGS__, .target = (table))
#define DERIVED(name, heading, unit, expression, ...) \
	GAUGE(name, heading, unit, __VA_ARGS__, .formula = (expression))

/* A counter that adds up others, as in "rx.bytes + tx.bytes". */
#define SUM(name, heading, unit, expression, ...) \
	COUNTER(name, heading, unit, __VA_ARGS__, .formula = (expression))

/* What one read yields. A group may add fields to a table that another reader declared. */
struct group_spec {
	const char *table;
	const char *name;
	const char *needs; /* "TABLE/GROUP" that must be read for this one, or NULL */
	const struct field_spec *fields;
	size_t field_count;
	/*
	 * It starts with no fields, and gains them from group_add_field(). A table may have one
	 * such group, which is read whenever any other is. Not for plugins.
	 */
	bool open;
	uintptr_t reserved[2];
};

#define GROUP(table_, name_, fields_, needs_) \
	{ \
		.table = (table_), .name = (name_), .needs = (needs_), .fields = (fields_), \
		.field_count = COUNT_OF(fields_) \
	}

enum table_flag {
	TABLE_TREE = 1 << 0,     /* its pane is a tree unless the user says otherwise */
	TABLE_UNFOLDED = 1 << 1, /* its rows start with their nested rows in sight */

	/* Behind the screen, and in a recording, a table's default columns are read. But: */
	TABLE_BUSY_ONLY = 1 << 2,      /* only for the rows that its reader knows to be busy */
	TABLE_ON_DEMAND = 1 << 3,      /* it is read, or exported, only if it is shown or named */
	TABLE_RECORDED_WHOLE = 1 << 4, /* a recording has all its fields but the costly ones */

	TABLE_NOT_EXPORTED = 1 << 5, /* Prometheus gets it only if it is named */
	/* Its keys are IDs, as a container's are: a row goes by its label, or its key's start. */
	TABLE_LONG_KEYS = 1 << 6,

	/* What its rows are. One table has each of these roles. Not for plugins. */
	TABLE_MACHINE = 1 << 7, /* the one row, whose fields need no table's name before them */
	TABLE_CPUS = 1 << 8,
	TABLE_PROCESSES = 1 << 9,
	TABLE_THREADS = 1 << 10,
	TABLE_FLAGS_END,
};

/* A table's first group holds its key and is read whenever any other is. */
struct table_spec {
	const char *name;
	const char *title; /* of its pane */
	const char *help;
	const char *key;      /* NULL for a table of one row */
	const char *label;    /* the field that a person would call a row by */
	const char *command;  /* a longer form of the label, or NULL */
	const char *activity; /* a row is idle while this is zero */
	const char *sort;
	const char *precedence; /* a field that orders equals on the screen, or NULL */
	const char *columns;    /* the defaults, as -f takes them */
	const char *opens;      /* the table whose related rows are listed under a row's details */
	const char *unfolds;    /* tables, with spaces between, whose rows nest under its own */
	const char *spread;     /* a figure that nested rows are compared by, in a strip of bars */
	unsigned pane;          /* the digit that opens it, or 0; a plugin's is set for it */
	unsigned flags;
	const char *empty; /* a sentence for its pane while it has no rows, or NULL */
	uintptr_t reserved[3];
};

#endif
