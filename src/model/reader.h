/*
 * The reader interface. A reader declares its tables and groups, then at each sample stores raw
 * values for those that are wanted. Wraps, resets and intervals are handled here, for all readers.
 *
 * A value stays as it is until it is stored again: a reader that skips a row is saying that
 * nothing in it has changed.
 */
#ifndef DRILLTOP_MODEL_READER_H
#define DRILLTOP_MODEL_READER_H

#include "model/demand.h"
#include "model/histogram.h"
#include "model/store.h"
#include "os/capture.h"

struct sample {
	const struct root *root; /* each sample may have another tree of the same machine */
	struct store *store;
	const struct demand *demand;
};

struct reader {
	const char *name;
	const char *help;
	void (*declare)(struct schema *schema);
	/* Makes the state that the other functions get. */
	void *(*open)(struct store *store);
	/* After a failure its rows and values are dropped; it is closed, and opened again. */
	bool (*sample)(void *state, const struct sample *sample, struct error *error);
	void (*close)(void *state);
	/* Copies every file that `sample` could read. */
	void (*capture)(struct capture *capture);
	/*
	 * May be NULL. Works between samples. It returns when it has nothing more to do before the
	 * next, which is `due` on the boot clock; or at that time; or once `wake_fd` is readable.
	 */
	void (*rest)(void *state, int64_t due, int wake_fd);
};

/* A handle for storing one group. Fields are numbered as in its declaration. */
struct group {
	struct table *table;
	uint32_t index, first_field, field_count;
};

struct group group_of(struct store *store, const struct group_spec *spec);
/* Adds a field to an open group, and gives its number there. NONE if the schema refuses it. */
uint32_t group_add_field(struct group *group, const struct field_spec *spec);
bool group_wanted(const struct group *group, const struct sample *sample);

/* Whether the row is on the screen, and so has to be read at every sample. */
bool row_is_shown(const struct sample *sample, const struct table *table, uint32_t slot);

/* The time to give group_put() for something read just now. */
int64_t sample_time(const struct sample *sample);
/* Whether something that started at `start` after boot did so since the frame before. */
bool sample_saw_start(const struct sample *sample, int64_t start, int64_t precision);

/* Adds a row under a new ID and returns its slot. */
uint32_t row_add(struct table *table, enum birth birth);
/* The row of a table that has just one. */
uint32_t row_only(struct table *table);
/* Says that a row which was skipped is known not to have changed up to `time`. */
void row_confirm(struct table *table, uint32_t slot, int64_t time);
/* The same for one group of a row. */
void group_confirm(const struct group *group, uint32_t slot, int64_t time);

/* Sets `count` numbers to MISSING, ready for a reader to fill in what it finds. */
void values_clear(uint64_t *values, size_t count);

/*
 * Stores a successful read, once in a frame at most: rates divide by the time since the last call.
 * `values` is indexed by field; only the stored numbers are used.
 */
void group_put(const struct group *group, uint32_t slot, int64_t time, const uint64_t *values);
/* These follow group_put(). A NULL text is missing. */
void group_put_text(const struct group *group, uint32_t slot, uint32_t field, const char *text);
void group_put_vector(const struct group *group, uint32_t slot, uint32_t field, uint64_t *values,
		      size_t count);
/* Says that the counters just stored do not continue the ones before. */
void group_restart(const struct group *group, uint32_t slot);
/* Stores a failed read, from its errno value. */
void group_fail(const struct group *group, uint32_t slot, int problem);

uint64_t group_number(const struct group *group, uint32_t slot, uint32_t field);

#endif
