#include "findings/look.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "findings/rules/common/names.h"
#include "output/units.h"

/* A recording may have any kind of field under a known name. */
bool look_resolve_figure(const struct table_def *table, const char *name, struct selector *figure)
{
	size_t len = strcspn(name, ":");
	char field[64];

	snprintf(field, sizeof(field), "%.*s", (int)len, name);
	*figure = (struct selector){ .field = schema_field(table, field) };
	figure->op = !name[len] ? OP_VALUE : strcmp(name + len, ":rate") ? OP_DELTA : OP_RATE;
	return figure->field && !field_is_blob(figure->field) &&
	       (figure->op == OP_VALUE || field_counts(figure->field));
}

double place_number(struct place place, const char *name)
{
	struct selector figure;

	if (place.slot == NONE || !look_resolve_figure(place.table->def, name, &figure))
		return NAN;
	struct value value = value_of(place.table, place.slot, &figure);

	return value_number(&value);
}

const char *place_text(struct place place, const char *name)
{
	return place.slot == NONE
		       ? NULL
		       : value_text(place.table, place.slot, schema_field(place.table->def, name));
}

bool place_has(struct place place, const char *name, const char *text)
{
	const char *own = place_text(place, name);

	return own && text && !strcmp(own, text);
}

struct place look_first(const struct look *look, const char *table)
{
	const struct table *rows = store_table(look->store, table);

	return rows ? (struct place){ rows, table_next(rows, 0) } : NO_PLACE;
}

struct place look_find(const struct look *look, const char *table, const char *text, double number)
{
	const struct table *rows = store_table(look->store, table);

	if (!rows || (!text && isnan(number)))
		return NO_PLACE;
	table_for_each(slot, rows) {
		struct value key = value_of_field(rows, slot, rows->def->key);

		if (key.type != VALUE_TEXT ? value_number(&key) == number
		    : text                 ? !strcmp(key.text, text)
					   : false)
			return (struct place){ rows, slot };
	}
	return NO_PLACE;
}

struct place look_most(const struct look *look, const char *table, const char *figure,
		       bool (*accept)(struct place place, const void *context), const void *context)
{
	const struct table *rows = store_table(look->store, table);
	struct place best = NO_PLACE;
	struct selector selector;
	double most = 0;

	if (!rows || !look_resolve_figure(rows->def, figure, &selector))
		return NO_PLACE;
	for (size_t i = 0; i < rows->touched.count; i++) {
		struct place place = { rows, rows->touched.at[i] };

		if (!rows->rows[place.slot].id)
			continue;
		struct value value = value_of(rows, place.slot, &selector);

		if (value_number(&value) > most && (!accept || accept(place, context))) {
			most = value_number(&value);
			best = place;
		}
	}
	return best;
}

static struct buf *next_word(struct look *look)
{
	struct buf *word = &look->words[look->words_used++ % COUNT_OF(look->words)];

	buf_truncate(word, 0);
	return word;
}

const char *look_name(struct look *look, struct place place)
{
	const struct table_def *def = place.table->def;
	struct buf *word = next_word(look);
	const char *comm = place_text(place, "comm"), *pod = place_text(place, "pod");
	const char *label = value_text(place.table, place.slot, def->label);
	const char *key = value_text(place.table, place.slot, def->key);
	double pid = place_number(place, "pid");

	if (comm && !isnan(pid))
		buf_printf(word, "%s (%.0f)", comm, pid);
	else if (pod && *pod && label)
		buf_printf(word, "%s/%s", pod, label);
	else
		buf_puts(word, label ? label : key ? key : "?");
	return buf_text(word);
}

const char *look_bytes(struct look *look, double bytes)
{
	struct buf *word = next_word(look);

	units_put_bytes(word, bytes);
	return buf_text(word);
}

const char *look_duration(struct look *look, double ns)
{
	struct buf *word = next_word(look);

	units_put_duration(word, ns);
	return buf_text(word);
}

const char *look_count(struct look *look, double count)
{
	static const struct field plain = { .spec = { .kind = KIND_GAUGE, .unit = UNIT_COUNT } };
	struct buf *word = next_word(look);

	units_put_number(word, &(struct selector){ .field = &plain },
			 count < 10 ? count : round(count));
	return buf_text(word);
}

static void put_words(struct buf *out, const char *format, va_list args)
{
	va_list again;

	va_copy(again, args);
	int len = vsnprintf(NULL, 0, format, again);

	va_end(again);
	if (len > 0 && vsnprintf(buf_room(out, (size_t)len + 1), (size_t)len + 1, format, args) > 0)
		buf_commit(out, (size_t)len);
}

void look_say(struct look *look, const char *now, const char *then, ...)
{
	const char *past = then ? then : now;
	va_list args;

	va_start(args, then);
	put_words(&look->now, look->translate ? _(now) : now, args);
	va_end(args);
	va_start(args, then);
	put_words(&look->then, look->translate ? _(past) : past, args);
	va_end(args);
}

const char *look_word(struct look *look, const char *format, ...)
{
	struct buf *word = next_word(look);
	va_list args;

	va_start(args, format);
	put_words(word, look->translate ? _(format) : format, args);
	va_end(args);
	return buf_text(word);
}

void look_advise(struct look *look, const char *format, ...)
{
	va_list args;

	buf_truncate(&look->advice, 0);
	va_start(args, format);
	put_words(&look->advice, look->translate ? _(format) : format, args);
	va_end(args);
}

static struct value place_value(struct place place, const char *name)
{
	struct selector figure;

	if (place.slot != NONE && look_resolve_figure(place.table->def, name, &figure))
		return value_of(place.table, place.slot, &figure);
	const char *text = place_text(place, name);

	return text ? (struct value){ .type = VALUE_TEXT, .text = text } : value_missing(STATUS_OK);
}

void look_cite(struct look *look, struct place place, const char *name)
{
	struct value value = place_value(place, name);
	struct buf dotted = { 0 };

	if (value.type == VALUE_MISSING)
		return;
	if (!table_is(place.table->def, TABLE_MACHINE)) {
		char *row = place_dotted_name(place);

		buf_printf(&dotted, "%s.", row);
		free(row);
	}
	buf_puts(&dotted, name);
	citations_add(&look->cited, dotted.data, value);
	buf_free(&dotted);
}

void look_start_over(struct look *look)
{
	buf_truncate(&look->now, 0);
	buf_truncate(&look->then, 0);
	buf_truncate(&look->advice, 0);
	citations_free(&look->cited);
	look->cause = NULL;
}

void look_free(struct look *look)
{
	citations_free(&look->cited);
	buf_free(&look->advice);
	buf_free(&look->now);
	buf_free(&look->then);
	for (size_t i = 0; i < COUNT_OF(look->words); i++)
		buf_free(&look->words[i]);
}
