/*
 * Every table and field that a stream of frames can hold, with names resolved and formulas
 * compiled. A schema owns copies of all that it was given, but for the built-in readers' texts.
 * Once it is finished it changes only by gaining extra fields, which moves nothing. Each thread has
 * its own: frames keep them in step.
 */
#ifndef DRILLTOP_MODEL_SCHEMA_H
#define DRILLTOP_MODEL_SCHEMA_H

#include <drilltop/reader.h>

#include "base/error.h"
#include "base/map.h"
#include "base/mem.h"
#include "model/mask.h"
#include "model/spec.h"

enum { TABLE_LIMIT = MASK_BITS, GROUP_LIMIT = MASK_BITS, FIELD_LIMIT = 1024 };

/* Extra fields are named from outside, so their names are held to what is safe anywhere. */
enum { EXTRA_LIMIT = 128, EXTRA_NAME_LIMIT = 48 };
#define EXTRA_NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_."

/* The strings of each declaration, in the order in which the codec writes them. */
#define TABLE_TEXTS(spec) \
	{ \
		&(spec).name, &(spec).title, &(spec).help, &(spec).key, &(spec).label, \
			&(spec).command, &(spec).activity, &(spec).sort, &(spec).precedence, \
			&(spec).columns, &(spec).opens, &(spec).unfolds, &(spec).spread \
	}
#define FIELD_TEXTS(spec) \
	{ \
		&(spec).name, &(spec).heading, &(spec).help, &(spec).formula, &(spec).target \
	}

struct formula;

struct field {
	struct field_spec spec;
	uint32_t index, group;
	struct formula *formula; /* NULL for a stored field */
	bool added_up;           /* in a table of totals: its store's add_up() gives its figures */
};

/* A built-in reader's group may need two others, with a space between their names. */
enum { NEED_LIMIT = 2 };

struct need {
	uint32_t table, group; /* the group is NONE if there is no such thing */
};

struct group_def {
	const char *name, *reader, *needs;
	struct need needed[NEED_LIMIT]; /* what `needs` names */
	uint32_t first_field, field_count;
	bool has_counters, has_levels, open;
};

struct table_def {
	struct table_spec spec;
	uint32_t index;
	ARRAY(struct field) fields; /* the extra ones come last */
	struct map first_named;     /* by the hash of a name, the first field that has it */
	ARRAY(struct group_def) groups;
	const struct field *key, *label, *command, *precedence; /* each may be NULL */
	struct group_def *open; /* the group that gains extra fields, or NULL */
	bool is_totals;         /* its rows are groups of another table's: see query/totals.h */
	/* Its rows are worked out by whoever reads the frames, so it is in none of them. */
	bool computed;
	group_mask *inputs;      /* of such a table: what it needs of each of those before it */
	table_mask busy_inputs;  /* those that it needs only at REACH_BUSY */
	table_mask shown_inputs; /* those that count as shown while it is */
};

struct schema {
	uint32_t table_count;
	struct map first_named; /* by the hash of a name, the first table that has it */
	ARRAY(char *) strings;  /* blocks, each with many */
	char *string_room;      /* what the last has left */
	size_t string_room_size;
	const char *plugin;    /* the reader that is declaring, if it is a plugin */
	bool texts_are_static; /* while a built-in reader declares: they need no copies */
	bool broken;           /* an addition failed, and schema_finish() will say how */
	struct error problem;
	/* Keep this last: schema_new() does not zero it. */
	struct table_def tables[TABLE_LIMIT];
};

struct schema *schema_new(void);
bool schema_finish(struct schema *schema, struct error *error);
/* Adds a computed table to a finished schema. NULL if the name is taken, or there is no room. */
struct table_def *schema_add_computed(struct schema *schema, const char *reader,
				      const struct table_spec *table,
				      const struct group_spec *group);
/* Adds a stored counter, gauge or histogram to the open group. NULL if it is refused. */
const struct field *schema_add_extra(struct schema *schema, uint32_t table_index,
				     const struct field_spec *spec);
/* Adds the extra fields of another schema to the tables of the same names. */
void schema_copy_extras(struct schema *schema, const struct schema *from);
void schema_free(struct schema *schema);

/* Look-ups ignore letter case and return NULL, or NONE, for an unknown name. */
const struct table_def *schema_table(const struct schema *schema, const char *name);
const struct field *schema_field(const struct table_def *table, const char *name);
uint32_t schema_group(const struct table_def *table, const char *name);

/* The table that has a role, such as TABLE_PROCESSES, or NULL. */
const struct table_def *schema_table_for(const struct schema *schema, enum table_flag role);

/* Whether it has any of these table flags. `table` may be NULL. */
static inline bool table_is(const struct table_def *table, unsigned flags)
{
	return table && table->spec.flags & flags;
}

/* The table that a field refers to, or NULL. `field` may be NULL. */
static inline const struct table_def *schema_target(const struct schema *schema,
						    const struct field *field)
{
	return field && field->spec.target ? schema_table(schema, field->spec.target) : NULL;
}

/* Where a table's extra fields start, or would. */
static inline uint32_t schema_first_extra(const struct table_def *table)
{
	return table->open ? table->open->first_field : (uint32_t)table->fields.count;
}

/* Whether it is stored as a row of numbers. */
static inline bool field_has_numbers(const struct field *field)
{
	return field->spec.kind == KIND_VECTOR || field->spec.kind == KIND_HISTOGRAM;
}

static inline bool field_is_blob(const struct field *field)
{
	return field->spec.kind == KIND_TEXT || field_has_numbers(field);
}

/* Whether it is a gauge that measures something, unlike a PID or a priority. */
static inline bool field_is_level(const struct field *field)
{
	return field->spec.kind == KIND_GAUGE && field->spec.unit != UNIT_NONE;
}

static inline bool field_counts(const struct field *field)
{
	return field->spec.kind == KIND_COUNTER || field->spec.kind == KIND_VECTOR;
}

/* Whether a rise or a fall of it has a meaning. */
static inline bool field_is_amount(const struct field *field)
{
	return field_counts(field) || field_is_level(field);
}

#endif
