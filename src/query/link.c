#include "query/link.h"

#include <string.h>

#include "query/filter_node.h"
#include "query/names.h"

static bool refers_to(const struct field *field, const char *table)
{
	return field->spec.target && !strcmp(field->spec.target, table);
}

static bool find_in_subject(struct link *link, const struct table_def *subject, const char *target)
{
	size_t count = 0;

	for (size_t i = 0; i < subject->fields.count && count < LINK_LIMIT; i++)
		if (refers_to(&subject->fields.at[i], target))
			link->subject_fields[count++] = &subject->fields.at[i];
	return count;
}

bool link_find(struct link *link, const struct table_def *subject, const struct table_def *rows)
{
	*link = (struct link){ names_reference(rows, subject), { subject->key } };
	if (link->field)
		return true;
	*link = (struct link){ .field = rows->key };
	if (find_in_subject(link, subject, rows->spec.name))
		return true;
	for (size_t i = 0; i < rows->fields.count; i++) {
		link->field = &rows->fields.at[i];
		if (link->field->spec.flags & FIELD_PATH && link->field->spec.target &&
		    find_in_subject(link, subject, link->field->spec.target))
			return true;
	}
	return false;
}

const struct table_def *link_next_table(const struct schema *schema, const char **names)
{
	const struct table_def *table = NULL;

	while (!table && *names && **names) {
		char *name = mem_copy(*names, strcspn(*names, " "));

		table = schema_table(schema, name);
		*names += strlen(name);
		*names += strspn(*names, " ");
		free(name);
	}
	return table;
}

struct filter *link_filter(const struct link *link, const struct table *subjects, uint32_t slot)
{
	const struct field_spec *spec = &link->field->spec;
	struct filter *any = mem_zero(1, sizeof(*any));

	/* With no operand it passes nothing, but still asks for the field. */
	*any = (struct filter){ .kind = FILTER_OR, .selector.field = link->field };
	for (size_t i = 0; i < LINK_LIMIT && link->subject_fields[i]; i++) {
		struct value value = value_of_field(subjects, slot, link->subject_fields[i]);
		bool is_text = value.type == VALUE_TEXT;

		if (value.type == VALUE_MISSING || (!is_text && spec->kind == KIND_TEXT))
			continue;
		struct filter *one = mem_zero(1, sizeof(*one));

		*one = (struct filter){
			.kind = is_text && spec->kind != KIND_TEXT    ? FILTER_LISTED
				: is_text && spec->flags & FIELD_PATH ? FILTER_WITHIN
								      : FILTER_COMPARE,
			.next = any->operands,
			.selector.field = link->field,
			.accepts = FILTER_SAME,
			.text = is_text ? mem_string(value.text) : NULL,
			.number = value_number(&value),
		};
		any->operands = one;
	}
	return any;
}

uint64_t link_state(const struct link *link, const struct table *subjects, uint32_t slot)
{
	uint64_t keys[LINK_LIMIT] = { 0 };

	for (size_t i = 0; i < LINK_LIMIT && link->subject_fields[i]; i++)
		keys[i] = link_key(subjects, slot, link->subject_fields[i]);
	return map_bytes_key(keys, sizeof(keys));
}

uint64_t link_key(const struct table *table, uint32_t slot, const struct field *field)
{
	if (!field_is_blob(field))
		return table_number(table, slot, field->index);
	const struct blob *text = table_blob(table, slot, field->index);

	return text ? map_bytes_key(text->data, text->size) : MISSING;
}
