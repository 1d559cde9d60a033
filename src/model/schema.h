/*
 * Every table and field that a stream of frames can hold, with names resolved and formulas
 * compiled. A schema owns copies of all that it was given, and is constant once finished.
 */
#ifndef DRILLTOP_MODEL_SCHEMA_H
#define DRILLTOP_MODEL_SCHEMA_H

#include "base/error.h"
#include "base/map.h"
#include "base/mem.h"
#include "model/spec.h"

enum { TABLE_LIMIT = 32, GROUP_LIMIT = 32, FIELD_LIMIT = 1024 };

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
	bool shared;             /* another table's formula reads it */
};

struct group_def {
	const char *name, *reader, *needs;
	uint32_t first_field, field_count;
	bool has_counters;
};

struct table_def {
	struct table_spec spec;
	uint32_t index;
	ARRAY(struct field) fields;
	ARRAY(struct group_def) groups;
	const struct field *key, *label, *command, *precedence; /* each may be NULL */
};

struct schema {
	struct table_def tables[TABLE_LIMIT];
	uint32_t table_count;
	ARRAY(char *) strings;
	bool broken; /* an addition failed, and schema_finish() will say how */
	struct error problem;
};

struct schema *schema_new(void);
void schema_add_table(struct schema *schema, const struct table_spec *spec);
void schema_add_group(struct schema *schema, const char *reader, const struct group_spec *spec);
bool schema_finish(struct schema *schema, struct error *error);
void schema_free(struct schema *schema);

/* Look-ups ignore letter case and return NULL, or NONE, for an unknown name. */
const struct table_def *schema_table(const struct schema *schema, const char *name);
const struct field *schema_field(const struct table_def *table, const char *name);
uint32_t schema_group(const struct table_def *table, const char *name);

static inline bool field_is_blob(const struct field *field)
{
	return field->spec.kind == KIND_TEXT || field->spec.kind == KIND_VECTOR;
}

static inline bool field_counts(const struct field *field)
{
	return field->spec.kind == KIND_COUNTER || field->spec.kind == KIND_VECTOR;
}

#endif
