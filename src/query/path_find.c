/* Looking names up in a store, and writing them. */
#include <string.h>

#include "base/text.h"
#include "model/formula.h"
#include "model/probes.h"
#include "query/link.h"
#include "query/path.h"
#include "query/stalls.h"

/* A shorter start of an ID is too likely to be the name of a container that has stopped. */
enum { ID_START_LEAST = 4 };

enum likeness { UNLIKE, LIKE_ID_START, LIKE_LABEL, LIKE_KEY };

static enum likeness likeness_of(const struct table *table, uint32_t slot,
				 const struct path_step *step)
{
	const struct table_def *def = table->def;

	if (!step->key)
		return LIKE_KEY;
	if (!field_is_blob(def->key) && step->number != MISSING)
		return table_number(table, slot, def->key->index) == step->number ? LIKE_KEY
										  : UNLIKE;
	const char *key = value_text(table, slot, def->key);
	const char *label = value_text(table, slot, def->label);
	size_t len = strlen(step->key);

	if (key && !strcmp(key, step->key))
		return LIKE_KEY;
	if (label && !strcmp(label, step->key))
		return LIKE_LABEL;
	if (!table_is(def, TABLE_LONG_KEYS) || !key || !label)
		return UNLIKE;
	/* A row that has its name for an ID goes by the whole of it. */
	if (len < ID_START_LEAST || !strcmp(key, label))
		return UNLIKE;
	return strncmp(key, step->key, len) ? UNLIKE : LIKE_ID_START;
}

/* Says why a reader gave nothing, if it did not. */
static bool explain_fault(const struct table *table, uint32_t group, struct error *error)
{
	const char *reader = table->def->groups.at[group].reader;
	const struct fault *fault = store_fault(table->store, reader);

	if (fault && fault->harmless)
		error_set(error, "%s", fault_reason(fault));
	else if (fault)
		error_set(error, _("reader '%s': %s"), reader, fault_reason(fault));
	return fault;
}

static enum path_status explain_no_row(const struct table *table, const struct path_step *step,
				       struct error *error)
{
	const struct table_def *def = table->def;
	struct suggestion suggestion = { .typed = step->key };

	if (!table->row_count && explain_fault(table, 0, error))
		return PATH_UNSUPPORTED;
	if (!def->key) {
		error_set(error, _("it was not collected"));
		return PATH_UNREAD;
	}
	if (!step->key)
		return PATH_OK;
	if (table_is(def, TABLE_TASKS)) {
		error_set(error, _("no %s %s: it has gone, or never was"), def->spec.name,
			  step->key);
		return PATH_NO_ROW;
	}
	error_set(error, _("table '%s' has no row '%s'"), def->spec.name, step->key);
	table_for_each(slot, table) {
		const char *names[] = { value_text(table, slot, def->key),
					value_text(table, slot, def->label) };

		for (size_t i = 0; names[0] && i < COUNT_OF(names); i++)
			if (names[i] && step->key[strspn(step->key, "0123456789")])
				suggestion_offer(&suggestion, names[i]);
	}
	suggestion_append(&suggestion, "", error);
	return PATH_NO_ROW;
}

/* Leaves the rows that answer best to the step; with a `link`, among those that hold `parent`. */
static enum path_status find_rows(const struct table *table, const struct path_step *step,
				  const struct field *link, uint64_t parent,
				  struct path_matches *rows, struct error *error)
{
	enum likeness best = LIKE_ID_START;

	rows->count = 0;
	table_for_each(slot, table) {
		enum likeness likeness = likeness_of(table, slot, step);

		if (likeness < best || (link && link_key(table, slot, link) != parent))
			continue;
		if (likeness > best)
			rows->count = 0;
		best = likeness;
		ARRAY_PUSH(*rows, (struct path_match){ .table = table, .slot = slot });
	}
	if (!rows->count)
		return explain_no_row(table, step, error);
	if (rows->count == 1 || !step->key)
		return PATH_OK;
	error_set(error, _("%zu rows of table '%s' answer to '%s'; name one by its %s"),
		  rows->count, table->def->spec.name, step->key, table->def->spec.key);
	rows->count = 0;
	return PATH_AMBIGUOUS;
}

static int compare_keys(const void *left, const void *right)
{
	const struct path_match *a = left, *b = right;
	const struct field *key = a->table->def->key;

	if (!field_is_blob(key))
		return COMPARE(table_number(a->table, a->slot, key->index),
			       table_number(b->table, b->slot, key->index));
	const char *one = value_text(a->table, a->slot, key);
	const char *other = value_text(b->table, b->slot, key);

	return text_compare(one ? one : "", other ? other : "");
}

static void add_match(struct path_matches *matches, struct path_match match)
{
	const struct field *field = match.selector.field;

	if (!field || match.selector.element != NONE) {
		ARRAY_PUSH(*matches, match);
		return;
	}
	/* A vector that is missing has one element, to say why. */
	size_t length = MAX(1, blob_length(table_blob(match.table, match.slot, field->index)));

	for (match.selector.element = 0; match.selector.element < length; match.selector.element++)
		ARRAY_PUSH(*matches, match);
}

static bool is_traced(const struct table_def *table, uint32_t group)
{
	return !strcmp(table->groups.at[group].reader, PROBES_READER);
}

/* The probe of rings fills the one table that --trace has. */
bool path_lacks_probe(const struct table *table, struct error *error)
{
	if (table->row_count || !is_traced(table->def, 0) ||
	    probes_attached(table->store) & PROBE_RING)
		return false;
	error_set(error, _("it is collected only with its probe of --trace"));
	return true;
}

enum path_status path_find(const struct path *path, const struct store *store,
			   struct path_matches *matches, struct error *error)
{
	const struct table *table = &store->tables[path->row.table->index];
	struct path_matches rows = { 0 };
	enum path_status status = PATH_OK;
	const struct field *link = path->parent.key ? path->link : NULL;
	uint64_t parent = MISSING;

	matches->count = 0;
	if (link)
		status = find_rows(&store->tables[path->parent.table->index], &path->parent, NULL,
				   0, &rows, error);
	if (rows.count)
		parent = link_key(rows.at->table, rows.at->slot, path->parent.table->key);
	if (!status)
		status = find_rows(table, &path->row, link, parent, &rows, error);
	if (rows.count > 1 && table->def->key)
		qsort(rows.at, rows.count, sizeof(*rows.at), compare_keys);
	for (size_t i = 0; i < rows.count; i++)
		add_match(matches, (struct path_match){ table, rows.at[i].slot, path->selector });
	free(rows.at);
	if ((status == PATH_OK || status == PATH_NO_ROW) && path_lacks_probe(table, error))
		return PATH_UNREAD;
	return status;
}

/* The same for the readers of a field, or of a derived one's inputs. */
static bool explain_field_fault(const struct table *table, const struct field *field,
				struct error *error)
{
	if (!field->formula)
		return explain_fault(table, field->group, error);
	for (size_t i = 0; i < field->formula->steps.count; i++) {
		const struct formula_step *step = &field->formula->steps.at[i];

		if (step->op == FORMULA_INPUT && explain_fault(&table->store->tables[step->table],
							       step->input.field->group, error))
			return true;
	}
	return false;
}

static void explain_failure(const struct path_match *match, struct error *error)
{
	struct buf stalls = { 0 };

	if (stalls_put_for_row(&stalls, match->table, match->slot))
		error_set(error, _("it could not be read; no answer for %s"), stalls.data);
	else
		error_set(error, _("it could not be read"));
	buf_free(&stalls);
}

static enum path_status explain_missing(const struct path_match *match, enum status why,
					struct error *error)
{
	struct path path = { .row.table = match->table->def, .selector = match->selector };

	if (why == STATUS_DENIED) {
		error_set(error, _("permission denied"));
		return PATH_DENIED;
	}
	if (why != STATUS_OK && explain_field_fault(match->table, match->selector.field, error))
		return why == STATUS_FAILED ? PATH_FAILED : PATH_UNSUPPORTED;
	if (why == STATUS_UNSUPPORTED) {
		error_set(error, _("the kernel or sysroot does not provide it"));
		return PATH_UNSUPPORTED;
	}
	if (why == STATUS_FAILED) {
		explain_failure(match, error);
		return PATH_FAILED;
	}
	if (why == STATUS_UNASKED) {
		error_set(error, "%s",
			  is_traced(match->table->def, match->selector.field->group)
				  ? _("it is collected only with its probe of --trace")
				  : _("it was not collected"));
		return PATH_UNREAD;
	}
	const struct field *field = match->selector.field;

	if (field->spec.kind == KIND_VECTOR &&
	    match->selector.element >=
		    blob_length(table_blob(match->table, match->slot, field->index))) {
		error_set(error, _("'%s' has no element %u"), field->spec.name,
			  match->selector.element);
		return PATH_NO_ROW;
	}
	if (path_needs_interval(&path) && (!match->table->store->interval ||
					   match->table->rows[match->slot].birth == BORN_UNSEEN)) {
		error_set(error, _("it takes two samples, with time between them"));
		return PATH_NEEDS_INTERVAL;
	}
	error_set(error, _("it has no value"));
	return PATH_MISSING;
}

enum path_status path_value(const struct path_match *match, struct value *value,
			    struct error *error)
{
	*value = value_of(match->table, match->slot, &match->selector);
	if (value->type != VALUE_MISSING)
		return PATH_OK;
	enum status why = value->why;

	/* A window does not know why it is empty, but the figure that it follows does. */
	if (match->selector.over != OVER_NOW) {
		struct selector now = match->selector;

		now.over = OVER_NOW;
		struct value latest = value_of(match->table, match->slot, &now);

		why = latest.type == VALUE_MISSING ? latest.why : STATUS_OK;
	}
	return explain_missing(match, why, error);
}

enum path_status path_read(const struct path *path, const struct store *store, struct value *value,
			   struct error *error)
{
	struct path_matches matches = { 0 };

	*value = value_missing(STATUS_UNASKED);
	if (path_is_many(path)) {
		error_set(error, _("it stands for many values; name one"));
		return PATH_AMBIGUOUS;
	}
	enum path_status status = path_find(path, store, &matches, error);

	if (!status && matches.count)
		status = path_value(matches.at, value, error);
	free(matches.at);
	return status;
}

void path_put_key(struct buf *out, const char *key)
{
	if (*key && !strpbrk(key, ".[ ") && strcmp(key, "*") != 0) {
		buf_puts(out, key);
		return;
	}
	buf_putc(out, '[');
	for (; *key; key++)
		buf_pad(out, *key, *key == ']' ? 2 : 1);
	buf_putc(out, ']');
}

/* The label of a row with a long key, if that leads back to it alone; else NULL. */
static const char *sole_name(const struct table *table, uint32_t slot)
{
	struct path_step step = { .table = table->def };
	const char *name = value_text(table, slot, table->def->label);
	bool sole = name && table_is(table->def, TABLE_LONG_KEYS);

	if (!sole)
		return NULL;
	step.key = mem_string(name);
	table_for_each(other, table)
		sole &= other == slot || likeness_of(table, other, &step) < LIKE_LABEL;
	free(step.key);
	return sole ? name : NULL;
}

void path_put_row(struct buf *out, const struct table *table, uint32_t slot)
{
	const struct table_def *def = table->def;
	const struct field *pid = table_is(def, TABLE_THREADS) ? schema_field(def, "pid") : NULL;

	if (pid && table_number(table, slot, pid->index) != MISSING)
		buf_printf(out, "task.%ju.", (uintmax_t)table_number(table, slot, pid->index));
	buf_puts(out, def->spec.name);
	if (!def->key)
		return;
	buf_putc(out, '.');
	if (!field_is_blob(def->key)) {
		buf_uint(out, table_number(table, slot, def->key->index));
		return;
	}
	const char *key = sole_name(table, slot);

	key = key ? key : value_text(table, slot, def->key);
	path_put_key(out, key ? key : "");
}

void path_put_match(struct buf *out, const struct path_match *match)
{
	if (!table_is(match->table->def, TABLE_MACHINE)) {
		path_put_row(out, match->table, match->slot);
		buf_putc(out, '.');
	}
	names_put_selector(out, &match->selector);
}
