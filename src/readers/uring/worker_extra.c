#include "readers/uring/worker_extra.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

/* Whether the name has a meaning already: in a list of columns, a filter or a CSV heading. */
static bool is_taken(const struct group_ref *group, const char *name)
{
	static const char *const words[] = { "all", "and", "not", "or", "time" };
	const struct field *field = schema_field(group->table->def, name);

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (!strcmp(name, words[i]))
			return true;
	return field && field->group != group->index;
}

/* `name` has room for EXTRA_NAME_LIMIT bytes and a NUL. */
static bool make_name(const struct group_ref *group, const char *given, char *name)
{
	size_t len = strlen(given);

	if (!len || len > EXTRA_NAME_LIMIT)
		return false;
	for (size_t i = 0; i <= len; i++) {
		name[i] = given[i];
		if (given[i] >= 'A' && given[i] <= 'Z')
			name[i] += 'a' - 'A';
		else if (!strchr(EXTRA_NAME_LETTERS, given[i]))
			name[i] = '_';
	}
	if (is_taken(group, name))
		memcpy(name + len, "_", 2);
	return true;
}

static uint32_t add_field(struct group_ref *group, const char *name,
			  const struct worker_extra *extra)
{
	char heading[EXTRA_NAME_LIMIT + 1] = "";
	struct field_spec spec = FIELD_SPEC(name, heading, extra->kind, UNIT_COUNT,
					    N_("Published by the worker's program"));

	for (size_t i = 0; name[i]; i++)
		heading[i] =
			(char)(name[i] >= 'a' && name[i] <= 'z' ? name[i] - 'a' + 'A' : name[i]);
	if (text_ends_with(name, "_bytes"))
		spec.unit = UNIT_BYTES;
	if (text_ends_with(name, "_ns"))
		spec.unit = UNIT_NS;
	if (extra->kind == KIND_GAUGE || (extra->real && spec.unit != UNIT_NS))
		spec.flags = FIELD_REAL;
	return group_add_field(group, &spec);
}

/* Its number in the group, or NONE. */
static uint32_t find_field(struct group_ref *group, const struct worker_extra *extra,
			   struct error *error)
{
	char name[EXTRA_NAME_LIMIT + 1] = "";

	if (!make_name(group, extra->name, name)) {
		error_set(error, _("left out '%.20s': a name has 1 to %d bytes"), extra->name,
			  EXTRA_NAME_LIMIT);
		return NONE;
	}
	const struct field *field = schema_field(group->table->def, name);

	if (field && field->spec.kind == extra->kind)
		return field->index - group->first_field;
	uint32_t added = field ? NONE : add_field(group, name, extra);

	if (field)
		error_set(error, _("left out '%s': a figure of another kind has that name"), name);
	else if (added == NONE)
		error_set(error, _("left out '%s': there is room for %d extra fields"), name,
			  EXTRA_LIMIT);
	return added;
}

static uint64_t stored_number(const struct field *field, const struct worker_extra *extra)
{
	if (extra->kind == KIND_GAUGE)
		return isfinite(extra->level) ? real_to_bits(extra->level) : MISSING;
	if (!(field->spec.flags & FIELD_REAL) || extra->count == MISSING)
		return extra->count;
	return real_to_bits(extra->real ? extra->level : (double)extra->count);
}

bool worker_extra_put(struct group_ref *group, uint32_t slot, const struct worker_reading *reading,
		      struct error *error)
{
	const struct worker_extra *given[EXTRA_LIMIT] = { 0 };
	const struct field *fields = group->table->def->fields.at + group->first_field;
	uint64_t values[EXTRA_LIMIT];

	*error->text = '\0';
	for (size_t i = 0; i < reading->extra_count; i++) {
		uint32_t field = find_field(group, &reading->extras[i], error);

		if (field != NONE && given[field])
			error_set(error, _("two figures have the name '%s'"),
				  fields[field].spec.name);
		else if (field != NONE)
			given[field] = &reading->extras[i];
	}
	for (uint32_t i = 0; i < group->field_count; i++)
		values[i] = given[i] ? stored_number(&fields[i], given[i]) : MISSING;
	group_put(group, slot, reading->time, values);
	for (uint32_t i = 0; i < group->field_count; i++)
		if (fields[i].spec.kind == KIND_HISTOGRAM)
			histogram_put(group->table, slot, fields[i].index,
				      given[i] ? given[i]->histogram : NULL);
	return !*error->text;
}
