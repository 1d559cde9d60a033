/* What the rules have in common: reading figures by name, finding rows, and making sentences. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "findings/rule.h"
#include "output/units.h"
#include "query/path.h"

enum { WHOLE_ID = 64, SHORT_ID = 12 }; /* of a container */

static const struct place nowhere = { NULL, NONE };

const struct rule *rule_at(size_t index)
{
	static const struct rule *const families[] = { cgroup_rules, cpu_rules, spike_rules,
						       disk_rules,   net_rules, uring_rules };

	for (size_t i = 0; i < COUNT_OF(families); i++)
		for (const struct rule *rule = families[i]; rule->table; rule++)
			if (!index--)
				return rule;
	return NULL;
}

/* A recording may have any kind of field under a known name. */
static bool find_figure(const struct table_def *table, const char *name, struct selector *figure)
{
	size_t len = strcspn(name, ":");
	char field[64];

	snprintf(field, sizeof(field), "%.*s", (int)len, name);
	*figure = (struct selector){ .field = schema_field(table, field) };
	figure->op = !name[len] ? OP_VALUE : strcmp(name + len, ":rate") ? OP_DELTA : OP_RATE;
	return figure->field && !field_is_blob(figure->field) &&
	       (figure->op == OP_VALUE || field_counts(figure->field));
}

bool rule_bind(const struct rule *rule, const struct schema *schema, uint32_t *table,
	       struct selector *figure)
{
	const struct table_def *def = schema_table(schema, rule->table);

	*table = def ? def->index : NONE;
	return def && find_figure(def, rule->figure, figure);
}

double place_number(struct place place, const char *name)
{
	struct selector figure;

	if (place.slot == NONE || !find_figure(place.table->def, name, &figure))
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

static bool is_container(const struct table *table)
{
	return !strcmp(table->def->spec.name, "container");
}

/* People know a container by its name, but every pod may have one of the same name. */
char *place_dotted_name(struct place place)
{
	struct buf name = { 0 };

	if (place.slot == NONE)
		return NULL;
	const char *label = place_text(place, "name"), *pod = place_text(place, "pod");

	if (label && !(pod && *pod) && is_container(place.table)) {
		buf_puts(&name, "container.");
		path_put_key(&name, label);
	} else {
		path_put_row(&name, place.table, place.slot);
	}
	buf_add(&name, "", 0);
	return name.data;
}

char *place_finding_key(struct place subject, enum finding_kind kind)
{
	const struct table *table = subject.table;
	struct value value = value_of_field(table, subject.slot, table->def->key);
	struct buf key = { 0 };

	buf_printf(&key, "%s/", thresholds_name(kind));
	if (is_container(table) && value.type == VALUE_TEXT && strlen(value.text) == WHOLE_ID)
		buf_add(&key, value.text, SHORT_ID);
	else if (value.type == VALUE_TEXT)
		buf_puts(&key, value.text + (value.text[0] == '/' && value.text[1]));
	else if (value.type == VALUE_UINT)
		buf_uint(&key, value.unsigned_number);
	else
		buf_puts(&key, table->def->spec.name);
	return key.data;
}

struct place look_system(const struct look *look)
{
	const struct table *table = store_table(look->store, "system");

	return table ? (struct place){ table, table_next(table, 0) } : nowhere;
}

struct place look_find(const struct look *look, const char *table, const char *text, double number)
{
	const struct table *rows = store_table(look->store, table);

	if (!rows || (!text && isnan(number)))
		return nowhere;
	table_for_each(slot, rows) {
		struct value key = value_of_field(rows, slot, rows->def->key);

		if (key.type != VALUE_TEXT ? value_number(&key) == number
		    : text                 ? !strcmp(key.text, text)
					   : false)
			return (struct place){ rows, slot };
	}
	return nowhere;
}

struct place look_most(const struct look *look, const char *table, const char *figure,
		       bool (*accept)(struct place place, const void *context), const void *context)
{
	const struct table *rows = store_table(look->store, table);
	struct place best = nowhere;
	struct selector selector;
	double most = 0;

	if (!rows || !find_figure(rows->def, figure, &selector))
		return nowhere;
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

static bool is_child_of(struct place place, const void *pid)
{
	return place_number(place, "ppid") == *(const double *)pid;
}

struct place look_exited(const struct look *look, struct place parent, double pct)
{
	double pid = place_number(parent, "pid");
	struct place children = look_most(look, "exited", "cpu.pct", is_child_of, &pid);

	/* A build's shells use next to nothing, and hand on what their compilers used. */
	return place_number(children, "cpu.pct") >= pct / 2 ? children : nowhere;
}

struct place look_holder(const struct look *look, struct place cgroup)
{
	const struct table *containers = store_table(look->store, "container");
	const char *path = place_text(cgroup, "path"), *parent = place_text(cgroup, "parent");

	if (!containers || !path)
		return cgroup;
	const struct field *field = schema_field(containers->def, "path");
	struct place holder = cgroup;

	table_for_each(slot, containers) {
		const char *own = value_text(containers, slot, field);

		if (own && !strcmp(own, path))
			return (struct place){ containers, slot };
		if (own && parent && !strcmp(own, parent))
			holder = (struct place){ containers, slot };
	}
	return holder;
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

void look_free(struct look *look)
{
	buf_free(&look->now);
	buf_free(&look->then);
	for (size_t i = 0; i < COUNT_OF(look->words); i++)
		buf_free(&look->words[i]);
}
