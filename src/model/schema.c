#include "model/schema.h"

#include <string.h>
#include <strings.h>

#include "model/formula.h"
#include "model/vet.h"

enum { STRING_BLOCK = 8192, CASE_BIT = 0x20 };

_Static_assert(offsetof(struct schema, tables) + TABLE_LIMIT * sizeof(struct table_def) ==
		       sizeof(struct schema),
	       "the tables come last");

/* Room that is never written takes no memory. */
struct schema *schema_new(void)
{
	struct schema *schema = mem_resize(NULL, 1, sizeof(*schema));

	memset(schema, 0, offsetof(struct schema, tables));
	return schema;
}

/* Replaces `*text` with a copy that lives as long as the schema. */
static void own(struct schema *schema, const char **text)
{
	if (!*text || schema->texts_are_static)
		return;
	size_t size = strlen(*text) + 1;

	if (size > schema->string_room_size) {
		schema->string_room_size = MAX(size, STRING_BLOCK);
		schema->string_room = mem_resize(NULL, schema->string_room_size, 1);
		ARRAY_PUSH(schema->strings, schema->string_room);
	}
	*text = memcpy(schema->string_room, *text, size);
	schema->string_room += size;
	schema->string_room_size -= size;
}

/* The same for any two names that same_name() holds equal. */
static uint64_t name_key(const char *name)
{
	uint64_t key = 0;

	for (; *name; name++)
		key = key * 131 + (unsigned char)(*name | CASE_BIT);
	return key;
}

static void note_name(struct map *first_named, const char *name, uint32_t index)
{
	uint64_t key = name_key(name);

	if (map_get(first_named, key) == NONE)
		map_put(first_named, key, index);
}

/* Most names differ at once. */
static bool same_name(const char *a, const char *b)
{
	return (*a | CASE_BIT) == (*b | CASE_BIT) && !strcasecmp(a, b);
}

static void refuse(struct schema *schema, const char *table, const char *name)
{
	if (!schema->broken)
		error_set(&schema->problem, _("table '%s': the declaration of '%s' is not valid"),
			  table ? table : "", name ? name : "");
	schema->broken = true;
}

void schema_add_table(struct schema *schema, const struct table_spec *spec)
{
	if (schema->plugin && (schema->broken || !vet_table(schema, spec, &schema->problem))) {
		schema->broken = true;
		return;
	}
	if (schema->table_count == TABLE_LIMIT || !spec->name || !spec->title || !spec->help ||
	    !spec->columns || schema_table(schema, spec->name)) {
		refuse(schema, spec->name, spec->name);
		return;
	}
	struct table_def *table = &schema->tables[schema->table_count];
	const char **texts[] = TABLE_TEXTS(table->spec);

	*table = (struct table_def){ .spec = *spec, .index = schema->table_count++ };
	if (schema->plugin)
		table->spec.pane = PANE_PLUGINS;
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		own(schema, texts[i]);
	own(schema, &table->spec.empty);
	note_name(&schema->first_named, spec->name, table->index);
}

static bool field_is_valid(const struct table_def *table, const struct field_spec *spec)
{
	return spec->name && spec->heading && spec->help && spec->kind < KIND_COUNT &&
	       spec->unit < UNIT_KINDS && spec->cells < 256 && spec->decimals < 10 &&
	       (!spec->formula || spec->kind == KIND_GAUGE || spec->kind == KIND_COUNTER) &&
	       (spec->kind == KIND_TEXT ||
		(spec->kind == KIND_REFERENCE) == (spec->target != NULL)) &&
	       table->fields.count < FIELD_LIMIT && !schema_field(table, spec->name);
}

static void add_field(struct schema *schema, struct table_def *table, size_t group,
		      const struct field_spec *spec)
{
	struct field field = { .spec = *spec,
			       .index = (uint32_t)table->fields.count,
			       .group = (uint32_t)group };
	const char **texts[] = FIELD_TEXTS(field.spec);

	if (!field_is_valid(table, spec)) {
		refuse(schema, table->spec.name, spec->name);
		return;
	}
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		own(schema, texts[i]);
	field.spec.scale = MAX(spec->scale, 1);
	ARRAY_PUSH(table->fields, field);
	note_name(&table->first_named, spec->name, field.index);
}

void schema_add_group(struct schema *schema, const char *reader, const struct group_spec *spec)
{
	const struct table_def *found = spec->table ? schema_table(schema, spec->table) : NULL;

	if (schema->plugin &&
	    (schema->broken || !vet_group(schema, reader, spec, &schema->problem))) {
		schema->broken = true;
		return;
	}
	if (!found || !reader || !spec->name || found->groups.count == GROUP_LIMIT ||
	    schema_group(found, spec->name) != NONE || (spec->open && spec->field_count)) {
		refuse(schema, spec->table, spec->name);
		return;
	}
	struct table_def *table = &schema->tables[found->index];
	struct group_def group = { .name = spec->name,
				   .reader = reader,
				   .needs = spec->needs,
				   .first_field = (uint32_t)table->fields.count,
				   .field_count = (uint32_t)spec->field_count,
				   .has_counters = spec->open,
				   .has_levels = spec->open,
				   .open = spec->open };

	own(schema, &group.name);
	own(schema, &group.reader);
	own(schema, &group.needs);
	for (size_t i = 0; i < spec->field_count; i++) {
		const struct field declared = { .spec = spec->fields[i] };

		add_field(schema, table, table->groups.count, &spec->fields[i]);
		group.has_counters |= field_counts(&declared);
		group.has_levels |= field_is_level(&declared) && !declared.spec.formula;
	}
	ARRAY_PUSH(table->groups, group);
}

static void refuse_role(struct schema *schema, const struct table_def *table, const char *format,
			const char *name)
{
	if (schema->broken)
		return;
	error_set(&schema->problem, format, name);
	error_within(&schema->problem, _("table '%.60s'"), table->spec.name);
	schema->broken = true;
}

static const struct field *resolve(struct schema *schema, const struct table_def *table,
				   const char *name)
{
	const struct field *field = name ? schema_field(table, name) : NULL;

	if (name && (!field || field->formula || field_has_numbers(field)))
		refuse_role(schema, table, _("'%s' is not a stored text or number of it"), name);
	return field;
}

/* Finds the open group, and leaves spare room only for that. Nothing may point at a field yet. */
static void fix_room_for_fields(struct schema *schema, struct table_def *table)
{
	if (table->fields.count)
		ARRAY_SHRINK(table->fields);
	for (size_t i = 0; i < table->groups.count; i++) {
		if (!table->groups.at[i].open)
			continue;
		if (table->open)
			refuse(schema, table->spec.name, table->groups.at[i].name);
		table->open = &table->groups.at[i];
		table->open->first_field = (uint32_t)table->fields.count;
		ARRAY_RESERVE(table->fields, table->fields.count + EXTRA_LIMIT);
	}
}

static void resolve_needs(const struct schema *schema, struct group_def *group)
{
	char *copy = mem_string(group->needs ? group->needs : ""), *rest = copy;

	for (int i = 0; i < NEED_LIMIT; i++) {
		char *name = strsep(&rest, " ");
		const struct table_def *table =
			name ? schema_table(schema, strsep(&name, "/")) : NULL;

		group->needed[i] =
			table && name ? (struct need){ table->index, schema_group(table, name) }
				      : (struct need){ 0, NONE };
	}
	free(copy);
}

static bool finish_table(struct schema *schema, struct table_def *table, struct error *error)
{
	for (size_t i = 0; i < table->groups.count; i++)
		resolve_needs(schema, &table->groups.at[i]);
	for (size_t i = 0; i < table->fields.count; i++) {
		struct field *field = &table->fields.at[i];

		if (!field->spec.formula)
			continue;
		field->formula = formula_compile(schema, table, field, error);
		if (!field->formula) {
			error_within(error, "%s.%s", table->spec.name, field->spec.name);
			return false;
		}
	}
	if (!table->groups.count)
		refuse_role(schema, table, "%s", _("it has no groups"));
	table->key = resolve(schema, table, table->spec.key);
	table->label = resolve(schema, table, table->spec.label);
	table->command = resolve(schema, table, table->spec.command);
	table->precedence = resolve(schema, table, table->spec.precedence);
	if (table->key && table->key->group != 0)
		refuse_role(schema, table, _("the key '%s' is not in its first group"),
			    table->spec.key);
	return true;
}

bool schema_finish(struct schema *schema, struct error *error)
{
	for (uint32_t i = 0; i < schema->table_count; i++)
		fix_room_for_fields(schema, &schema->tables[i]);
	for (uint32_t i = 0; i < schema->table_count && !schema->broken; i++)
		if (!finish_table(schema, &schema->tables[i], error))
			return false;
	if (schema->broken)
		*error = schema->problem;
	return !schema->broken;
}

struct table_def *schema_add_computed(struct schema *schema, const char *reader,
				      const struct table_spec *table,
				      const struct group_spec *group)
{
	struct error ignored;

	if (!schema->table_count || schema->table_count == TABLE_LIMIT ||
	    schema_table(schema, table->name))
		return NULL;
	struct table_def *def = &schema->tables[schema->table_count];

	schema_add_table(schema, table);
	schema_add_group(schema, reader, group);
	def->computed = true;
	def->inputs = mem_zero(def->index, sizeof(*def->inputs));
	return finish_table(schema, def, &ignored) ? def : NULL;
}

const struct field *schema_add_extra(struct schema *schema, uint32_t table_index,
				     const struct field_spec *spec)
{
	struct table_def *table = &schema->tables[table_index];

	if (!table->open || table->open->field_count == EXTRA_LIMIT ||
	    !field_is_valid(table, spec) || spec->formula ||
	    (spec->kind != KIND_COUNTER && spec->kind != KIND_GAUGE &&
	     spec->kind != KIND_HISTOGRAM))
		return NULL;
	size_t len = strspn(spec->name, EXTRA_NAME_LETTERS);

	if (!len || len > EXTRA_NAME_LIMIT || spec->name[len])
		return NULL;
	add_field(schema, table, (size_t)(table->open - table->groups.at), spec);
	table->open->field_count++;
	return &table->fields.at[table->fields.count - 1];
}

void schema_copy_extras(struct schema *schema, const struct schema *from)
{
	for (uint32_t t = 0; t < from->table_count; t++) {
		const struct table_def *theirs = &from->tables[t];
		const struct table_def *ours = schema_table(schema, theirs->spec.name);

		for (size_t i = schema_first_extra(theirs); ours && i < theirs->fields.count; i++)
			schema_add_extra(schema, ours->index, &theirs->fields.at[i].spec);
	}
}

void schema_free(struct schema *schema)
{
	if (!schema)
		return;
	for (uint32_t i = 0; i < schema->table_count; i++) {
		struct table_def *table = &schema->tables[i];

		for (size_t f = 0; f < table->fields.count; f++)
			formula_free(table->fields.at[f].formula);
		free(table->fields.at);
		map_free(&table->first_named);
		free(table->groups.at);
		free(table->inputs);
	}
	for (size_t i = 0; i < schema->strings.count; i++)
		free(schema->strings.at[i]);
	free(schema->strings.at);
	map_free(&schema->first_named);
	free(schema);
}

const struct table_def *schema_table(const struct schema *schema, const char *name)
{
	for (uint32_t i = map_get(&schema->first_named, name_key(name)); i < schema->table_count;
	     i++)
		if (same_name(schema->tables[i].spec.name, name))
			return &schema->tables[i];
	return NULL;
}

const struct table_def *schema_table_for(const struct schema *schema, enum table_flag role)
{
	for (uint32_t i = 0; i < schema->table_count; i++)
		if (table_is(&schema->tables[i], role))
			return &schema->tables[i];
	return NULL;
}

const struct field *schema_field(const struct table_def *table, const char *name)
{
	for (size_t i = map_get(&table->first_named, name_key(name)); i < table->fields.count; i++)
		if (same_name(table->fields.at[i].spec.name, name))
			return &table->fields.at[i];
	return NULL;
}

uint32_t schema_group(const struct table_def *table, const char *name)
{
	for (uint32_t i = 0; i < table->groups.count; i++)
		if (same_name(table->groups.at[i].name, name))
			return i;
	return NONE;
}
