/* Parsing names, and what they demand. path_find.c looks them up. */
#include "query/path.h"

#include <string.h>
#include <strings.h>

#include "base/scan.h"
#include "model/formula.h"

#define REFUSE(error, ...) (error_set(error, __VA_ARGS__), PATH_UNKNOWN)

/* A name that ends in a dot stands for all that start with it. `task` covers `thread` too. */
static const struct {
	const char *table, *theirs, *nearest;
} foreign_names[] = {
	{ "system", "ipc.", "conswitches" },
	{ "system", "sid.", "handles.total" },
	{ "system", "romfs.", "mem.cached" },
	{ "system", "dma.", "mem.used" },
	{ "system", "mem.exsize", "mem.total" },
	{ "system", "mem.kmalloc.cached", "mem.kmalloc.free" },
	{ "system", "handles.tables.size", "task.*.handles.table.size" },
	{ "irq", "ipl", "mode" },
	{ "task", "ipc.", "conswitches.voluntary" },
	{ "task", "dma.mapped", "rss" },
	{ "task", "mmio.mapped", "vmsize" },
	{ "task", "objects.user", "handles.allocated" },
};

struct parser {
	const struct schema *schema;
	struct path *path;
	const char *name, *at;
	struct error *error;
};

static bool is_table(const struct table_def *table, const char *name)
{
	return table && !strcmp(table->spec.name, name);
}

/* The table that the word at `text` names, or NULL. */
static const struct table_def *table_at(const struct schema *schema, const char *text)
{
	char *word = mem_copy(text, strcspn(text, "."));
	const struct table_def *table = schema_table(schema, word);

	free(word);
	return table;
}

static const char *nearest_to_foreign(const struct table_def *table, const char *text)
{
	size_t len = strcspn(text, ":");

	for (size_t i = 0; i < COUNT_OF(foreign_names); i++) {
		const char *theirs = foreign_names[i].theirs, *of = foreign_names[i].table;
		size_t size = strlen(theirs);

		if ((is_table(table, of) ||
		     (table_is(table, TABLE_THREADS) && !strcmp(of, "task"))) &&
		    !strncasecmp(text, theirs, size) && (len == size || theirs[size - 1] == '.'))
			return foreign_names[i].nearest;
	}
	return NULL;
}

static enum path_status refuse_foreign(const struct parser *parser, const char *nearest)
{
	const struct path *path = parser->path;
	struct buf name = { 0 };

	if (!table_is(path->row.table, TABLE_THREADS) || schema_field(path->row.table, nearest))
		buf_add(&name, parser->name, (size_t)(parser->at - parser->name));
	else
		buf_printf(&name, "task.%s.", path->parent.key ? path->parent.key : "*");
	error_set(parser->error, _("Linux has no counterpart; the nearest is '%s%s'"),
		  buf_text(&name), nearest);
	buf_free(&name);
	return PATH_NO_COUNTERPART;
}

/* Offers the fields of `system`, and if the first word is no table, the tables. */
static bool suggest_start(const struct parser *parser)
{
	const struct table_def *system = schema_table_for(parser->schema, TABLE_MACHINE);
	char *whole = mem_copy(parser->name, strcspn(parser->name, ":"));
	char *word = mem_copy(whole, strcspn(whole, "."));
	struct suggestion field = { .typed = whole }, table = { .typed = word };
	struct buf name = { 0 };

	for (size_t i = 0; system && i < system->fields.count; i++)
		suggestion_offer(&field, system->fields.at[i].spec.name);
	for (uint32_t i = 0; whole[strlen(word)] && i < parser->schema->table_count; i++)
		suggestion_offer(&table, parser->schema->tables[i].spec.name);
	if (table.best && table.distance && (!field.best || table.distance < field.distance))
		buf_printf(&name, "%s%s", table.best, parser->name + strlen(word));
	else if (field.best)
		buf_printf(&name, "%s%s", field.best, parser->name + strlen(whole));
	bool found =
		suggestion_append(&(struct suggestion){ .best = name.data }, "", parser->error);

	buf_free(&name);
	free(whole);
	free(word);
	return found;
}

static void suggest(const struct parser *parser, const char *start, const char *rest)
{
	suggestion_append(&(struct suggestion){ .best = rest }, start, parser->error);
}

/* For a name that starts with a table, but has no key or no field: "task.rss", "net.rxx". */
static void suggest_whole(const struct parser *parser)
{
	const struct table_def *system = schema_table_for(parser->schema, TABLE_MACHINE);
	const struct table_def *table = table_at(parser->schema, parser->name);
	const char *rest = parser->name + strcspn(parser->name, ".");
	struct suggestion near = { .typed = parser->name };
	struct buf every = { 0 };

	rest += *rest == '.';
	buf_printf(&every, "%s.*.", table->spec.name);
	for (size_t i = 0; system && i < system->fields.count; i++)
		suggestion_offer(&near, system->fields.at[i].spec.name);
	if (system && table_is(table, TABLE_CPUS) && !strcasecmp(rest, "pct"))
		suggest(parser, "", "busy.pct");
	else if (system && table_is(table, TABLE_CPUS) && names_has_field(system, rest))
		suggest(parser, "", rest);
	else if (table->key && names_has_field(table, rest))
		suggest(parser, every.data, rest);
	else if (near.best && near.distance <= 1)
		suggest(parser, "", near.best);
	buf_free(&every);
}

/* Returns where the key ends, or NULL if its bracket is not closed. */
static const char *scan_key(const char *at, struct buf *key)
{
	if (*at != '[') {
		buf_add(key, at, strcspn(at, "."));
		return at + key->len;
	}
	for (at++; *at; at++) {
		if (*at == ']' && (at[1] == '.' || !at[1]))
			return at + 1;
		at += *at == ']' && at[1] == ']';
		buf_putc(key, *at);
	}
	return NULL;
}

static void skip_word(struct parser *parser, const char *end)
{
	parser->at = end + (*end == '.');
}

/* Takes "TABLE.KEY", or "TABLE" if that has one row. */
static enum path_status parse_step(struct parser *parser, const struct table_def *table)
{
	struct path_step *step = &parser->path->row;
	struct buf key = { 0 };

	*step = (struct path_step){ .table = table };
	skip_word(parser, parser->at + strlen(table->spec.name));
	if (!table->key)
		return PATH_OK;
	const char *start = parser->at, *end = scan_key(start, &key);
	bool every = *start == '*' && key.len == 1;

	step->key = every ? NULL : mem_string(buf_text(&key));
	buf_free(&key);
	if (!end)
		return REFUSE(parser->error, _("the '[' before the key is not closed"));
	if (end == start)
		return REFUSE(parser->error, _("a key must follow, as in '%s.*.%s'"),
			      table->spec.name, table->spec.key);
	skip_word(parser, end);
	if (every || field_is_blob(table->key) || scan_is_uint(step->key, &step->number))
		return PATH_OK;
	step->number = MISSING;
	if (table_is(table, TABLE_LONG_KEYS))
		return PATH_OK;
	error_set(parser->error, _("the keys of table '%s' are numbers, and '%s' is not one"),
		  table->spec.name, step->key);
	suggest_whole(parser);
	return PATH_UNKNOWN;
}

/* Takes the row's name from the start of the whole name. */
static enum path_status parse_rows(struct parser *parser)
{
	const struct table_def *table = table_at(parser->schema, parser->at);
	struct path *path = parser->path;

	if (!table) {
		error_set(parser->error, _("unknown name"));
		if (!suggest_start(parser))
			error_set(parser->error,
				  _("unknown name; 'drilltop list' shows the tables, "
				    "and 'drilltop list TABLE' their fields"));
		return PATH_UNKNOWN;
	}
	enum path_status status = parse_step(parser, table);
	const struct table_def *inner = table_at(parser->schema, parser->at);

	if (status || !table->key || !inner || !inner->key || names_has_field(table, parser->at))
		return status;
	const struct field *link = names_reference(inner, table);

	if (!link || field_is_blob(link) != field_is_blob(table->key))
		return PATH_OK;
	path->link = link;
	path->parent = path->row;
	return parse_step(parser, inner);
}

/* Says so if the name would be right with brackets around more of it. */
static bool suggest_brackets(const struct parser *parser)
{
	const struct path_step *row = &parser->path->row;

	if (!row->key || !field_is_blob(row->table->key) || parser->at[-2] == ']')
		return false;
	const char *key = parser->at - 1 - strlen(row->key);

	for (const char *dot = parser->at; (dot = strchr(dot, '.')); dot++) {
		if (!names_has_field(row->table, dot + 1))
			continue;
		error_set(parser->error,
			  _("a key that holds a dot goes in brackets, as in '%.*s[%.*s]%s'"),
			  (int)(key - parser->name), parser->name, (int)(dot - key), key, dot);
		return true;
	}
	return false;
}

static enum path_status parse_field(struct parser *parser)
{
	struct path *path = parser->path;
	const struct table_def *table = path->row.table;
	char *text = mem_string(parser->at), *star = strstr(text, ".*");

	/* "cpu.*" is the whole vector, as "cpu" is. */
	if (star && (!star[2] || star[2] == ':')) {
		*star = '\0';
		const struct field *vector = schema_field(table, text);

		*star = '.';
		if (vector && vector->spec.kind == KIND_VECTOR)
			memmove(star, star + 2, strlen(star + 2) + 1);
	}
	bool ok = names_selector(table, text, true, &path->selector, parser->error);

	free(text);
	if (ok || path->selector.field)
		return ok ? PATH_OK : PATH_UNKNOWN;
	const char *nearest = nearest_to_foreign(table, parser->at);

	if (nearest)
		return refuse_foreign(parser, nearest);
	if (!*parser->at) {
		error_set(parser->error, _("a field of table '%s' must follow"), table->spec.name);
		suggest_whole(parser);
	} else {
		/* The field may be one that is yet to come, as long as the key is whole. */
		path->may_appear = !suggest_brackets(parser) && table->open;
	}
	return PATH_UNKNOWN;
}

void path_join(struct buf *out, const char *prefix, const char *name)
{
	if (prefix && *prefix) {
		buf_puts(out, prefix);
		if (prefix[strlen(prefix) - 1] != '.' && *name && *name != '.' && *name != ':')
			buf_putc(out, '.');
	}
	buf_puts(out, name);
}

enum path_status path_parse(struct path *path, const struct schema *schema, const char *prefix,
			    const char *name, struct error *error)
{
	const struct table_def *system = schema_table_for(schema, TABLE_MACHINE);
	enum path_status status = PATH_OK;
	struct buf whole = { 0 };

	*path = (struct path){ 0 };
	path_join(&whole, prefix, name);
	struct parser parser = { schema, path, buf_text(&whole), buf_text(&whole), error };

	if (system &&
	    (names_has_field(system, parser.name) || nearest_to_foreign(system, parser.name)))
		path->row.table = system;
	else
		status = parse_rows(&parser);
	if (!status)
		status = parse_field(&parser);
	buf_free(&whole);
	return status;
}

enum path_status path_parse_row(struct path *path, const struct schema *schema, const char *name,
				struct error *error)
{
	struct parser parser = { schema, path, name, name, error };

	*path = (struct path){ 0 };
	enum path_status status = parse_rows(&parser);

	return status || !*parser.at ? status
				     : REFUSE(error, _("'%s' follows the row's name"), parser.at);
}

void path_free(struct path *path)
{
	free(path->row.key);
	free(path->parent.key);
	*path = (struct path){ 0 };
}

bool path_is_many(const struct path *path)
{
	return (path->row.table->key && !path->row.key) ||
	       (path->parent.table && !path->parent.key) ||
	       (path->selector.field && path->selector.element == NONE);
}

static bool covers_interval(const struct field *field)
{
	if (!field || !field->formula)
		return field &&
		       (field->spec.kind == KIND_HISTOGRAM || field->spec.flags & FIELD_INTERVAL);
	for (size_t i = 0; i < field->formula->steps.count; i++)
		if (covers_interval(field->formula->steps.at[i].input.field))
			return true;
	return field->formula->over_interval;
}

bool path_needs_interval(const struct path *path)
{
	return path->selector.op != OP_VALUE || path->selector.over != OVER_NOW ||
	       covers_interval(path->selector.field) || covers_interval(path->row.table->key);
}

static void demand_step(const struct path_step *step, struct demand *demand)
{
	const struct table_def *table = step->table;

	if (!table || !table->key)
		return;
	demand_field(demand, table, table->key, REACH_ALL);
	if (table->label && (field_is_blob(table->key) || table_is(table, TABLE_LONG_KEYS)))
		demand_field(demand, table, table->label, REACH_ALL);
}

/* The PID in the key of an open file, as in 812/3; or MISSING. */
static uint64_t pid_of_file(const struct path_step *step)
{
	size_t digits = step->key ? strspn(step->key, "0123456789") : 0;

	if (!digits || step->key[digits] != '/' || strcmp(step->table->spec.name, "file") != 0)
		return MISSING;
	return strtoull(step->key, NULL, 10);
}

/* The one process that the path is about, or MISSING. `step` is set to the one that names it. */
static uint64_t sole_process(const struct path *path, const struct path_step **step)
{
	*step = path->parent.table ? &path->parent : &path->row;
	if (!table_is((*step)->table, TABLE_PROCESSES))
		return path->parent.table ? MISSING : pid_of_file(*step);
	if (path->parent.table && !table_is(path->row.table, TABLE_THREADS) &&
	    strcmp(path->row.table->spec.name, "file") != 0)
		return MISSING;
	return (*step)->key ? (*step)->number : MISSING;
}

void path_demand(const struct path *path, const struct schema *schema, struct demand *demand)
{
	const struct path_step *process;
	uint64_t pid = sole_process(path, &process);
	struct demand own = { 0 };

	demand_step(&path->row, &own);
	demand_step(&path->parent, &own);
	if (path->link)
		demand_field(&own, path->row.table, path->link, REACH_ALL);
	if (path->selector.field)
		demand_field(&own, path->row.table, path->selector.field, REACH_ALL);
	demand_timing(demand, &path->selector);
	/* What another table needs of `task`, it needs of every process. */
	demand_complete(&own, schema);
	for (uint32_t i = 0; i < schema->table_count; i++) {
		const struct table_def *table = &schema->tables[i];
		struct table_demand *wanted = &demand->tables[i];

		if (!demand_groups(&own.tables[i]))
			continue;
		wanted->only_pids = pid != MISSING &&
				    (table == process->table || table == path->row.table) &&
				    (wanted->only_pids || !demand_groups(wanted));
		wanted->groups[REACH_ALL] |= demand_groups(&own.tables[i]);
	}
	if (pid != MISSING && !demand_has_pid(demand, pid))
		ARRAY_PUSH(demand->pids, pid);
}
