#include "tui/views/page_plan.h"

#include <string.h>

#include "findings/table.h"
#include "query/columns.h"
#include "sampler/built_in.h"

enum { GRAPH_LIMIT = 6 };

enum placing { UNPLACED, PLACED_BESIDE, PLACED };

struct planner {
	struct page_plan *plan;
	const struct table_def *table;
	struct {
		enum placing placing;
		size_t section;
	} fields[FIELD_LIMIT + EXTRA_LIMIT];
};

static const struct outline blank;

/* A name has a narrower column. */
enum { SENTENCE_WIDTH = 40 };

static bool is_sentence(const struct field *field)
{
	return field->spec.flags & FIELD_PROSE || field->spec.cells >= SENTENCE_WIDTH;
}

const struct field *page_headline(const struct table_def *table)
{
	if (table->command)
		return table->command;
	return table->label && is_sentence(table->label) ? table->label : NULL;
}

static bool is_listed(const char *list, const char *name)
{
	for (size_t length; *list; list += length + (list[length] == ' ')) {
		length = strcspn(list, " ");
		if (length == strlen(name) && !strncmp(list, name, length))
			return true;
	}
	return false;
}

static size_t find_section(struct page_plan *plan, const char *title)
{
	for (size_t i = 0; i < plan->sections.count; i++)
		if (!strcmp(plan->sections.at[i].title, title))
			return i;
	ARRAY_PUSH(plan->sections, (struct page_section){ .title = mem_string(title) });
	return plan->sections.count - 1;
}

static bool is_amount(const struct field *field)
{
	return field && field->spec.unit != UNIT_NONE && !field_is_blob(field);
}

static struct page_item make_item(const struct table_def *table, const struct field *field,
				  const struct outline *line)
{
	const struct field *limit = line->limit ? schema_field(table, line->limit) : NULL;
	const struct field *beside = line->beside ? schema_field(table, line->beside) : NULL;

	return (struct page_item){ line->label,
				   field,
				   is_amount(limit) ? limit : NULL,
				   beside && !field_is_blob(beside) ? beside : NULL,
				   line,
				   false };
}

static void place(struct planner *planner, size_t section, struct page_item item)
{
	const struct field *companions[] = { item.limit, item.beside };

	ARRAY_PUSH(planner->plan->sections.at[section].items, item);
	planner->fields[item.field->index].placing = PLACED;
	planner->fields[item.field->index].section = section;
	for (size_t i = 0; i < COUNT_OF(companions); i++) {
		if (!companions[i] || planner->fields[companions[i]->index].placing != UNPLACED)
			continue;
		planner->fields[companions[i]->index].placing = PLACED_BESIDE;
		planner->fields[companions[i]->index].section = section;
	}
}

static void add_graph(struct page_plan *plan, struct page_item item)
{
	bool is_time_used = field_counts(item.field) && item.field->spec.unit == UNIT_NS;

	for (size_t i = 0; i < plan->graphs.count; i++)
		if (plan->graphs.at[i].field == item.field)
			return;
	if (is_amount(item.field) && !is_time_used && plan->graphs.count < GRAPH_LIMIT)
		ARRAY_PUSH(plan->graphs, item);
}

static void follow_line(struct planner *planner, const struct outline *line, const char *title)
{
	const struct table_def *table = planner->table;

	for (size_t i = 0; i < table->fields.count; i++) {
		const struct field *field = &table->fields.at[i];

		if (!is_listed(line->names, field->spec.name))
			continue;
		if (line->kind == OUTLINE_GRAPH)
			add_graph(planner->plan, make_item(table, field, line));
		else if (planner->fields[i].placing == UNPLACED)
			place(planner, find_section(planner->plan, _(title)),
			      make_item(table, field, line));
	}
}

static void follow_outline(struct planner *planner, const struct outline *line)
{
	const char *title = planner->table->spec.title;
	bool applies = false;

	for (; line->kind != OUTLINE_END; line++) {
		if (line->kind == OUTLINE_TABLES)
			applies = is_listed(line->names, planner->table->spec.name);
		else if (applies && line->kind == OUTLINE_SECTION)
			title = line->label;
		else if (applies)
			follow_line(planner, line, title);
	}
}

/* The length of "rx" in "rx.bytes" and in "rx_bytes". */
static size_t stem_length(const struct field *field)
{
	return strcspn(field->spec.name, "._");
}

static bool share_stem(const struct field *a, const struct field *b)
{
	return a != b && stem_length(a) == stem_length(b) &&
	       !strncmp(a->spec.name, b->spec.name, stem_length(a));
}

/* With those whose names begin alike; else with those of its group. */
static size_t choose_section(struct planner *planner, const struct field *field)
{
	const struct table_def *table = planner->table;
	size_t alike = 0, of_group = NONE;

	for (size_t i = 0; i < table->fields.count; i++) {
		const struct field *other = &table->fields.at[i];
		bool placed = planner->fields[i].placing != UNPLACED;

		if (placed && share_stem(field, other))
			return planner->fields[i].section;
		alike += share_stem(field, other);
		if (planner->fields[i].placing == PLACED && other->group == field->group)
			of_group = MIN(of_group, planner->fields[i].section);
	}
	if (alike < 2 && of_group != NONE)
		return of_group;
	const char *group = table->groups.at[field->group].name;
	char *title = alike >= 2     ? mem_copy(field->spec.name, stem_length(field))
		      : field->group ? mem_string(group)
				     : mem_string(_("About"));
	size_t section = find_section(planner->plan, title);

	free(title);
	return section;
}

/* The field "NAME.limit", if there is one in the same unit. */
static const struct field *find_limit(const struct table_def *table, const struct field *field)
{
	struct buf name = { 0 };

	buf_printf(&name, "%s.limit", field->spec.name);
	const struct field *limit = schema_field(table, name.data);

	buf_free(&name);
	return is_amount(limit) && limit->spec.unit == field->spec.unit ? limit : NULL;
}

static struct page_item declared_item(const struct table_def *table, const struct field *field)
{
	const char *help = field->spec.help;

	return (struct page_item){ .label = help && *help ? help : field->spec.name,
				   .field = field,
				   .limit = find_limit(table, field),
				   .outline = &blank };
}

/* The bar above the page has the row's name. */
static bool is_in_title(const struct table_def *table, const struct field *field)
{
	return field == table->key || field == table->label || field == page_headline(table);
}

static void place_the_rest(struct planner *planner)
{
	const struct table_def *table = planner->table;

	for (size_t i = 0; i < table->fields.count; i++) {
		const struct field *field = &table->fields.at[i];
		struct page_item by_name = { .field = field, .outline = &blank };

		if (planner->fields[i].placing == PLACED || field->spec.flags & FIELD_ALIAS)
			continue;
		if (planner->fields[i].placing == PLACED_BESIDE)
			place(planner, planner->fields[i].section, by_name);
		else if (is_in_title(table, field))
			place(planner, find_section(planner->plan, _("About")), by_name);
		else
			place(planner, choose_section(planner, field), declared_item(table, field));
	}
}

/* The default columns have a past, and those with a sparkline matter most. */
static void graph_the_columns(struct page_plan *plan, const struct table_def *table)
{
	struct columns columns = { 0 };
	struct error ignored;

	columns_parse(&columns, table, NULL, &ignored);
	for (size_t i = 0; i < columns.count; i++)
		if (columns.at[i].style == STYLE_HISTORY)
			add_graph(plan, declared_item(table, columns.at[i].selector.field));
	for (size_t i = 0; i < columns.count; i++)
		add_graph(plan, declared_item(table, columns.at[i].selector.field));
	free(columns.at);
}

void page_plan_update(struct page_plan *plan, const struct table_def *table)
{
	if (plan->field_count == table->fields.count)
		return;
	struct planner *planner = mem_zero(1, sizeof(*planner));
	struct page_plan fresh = { .field_count = table->fields.count };

	ARRAY_RESERVE(fresh.sections, table->groups.count);
	planner->plan = &fresh;
	planner->table = table;
	for (const struct built_in *own = built_ins; own->name; own++)
		for (size_t i = 0; own->reader && own->reader->outlines && own->reader->outlines[i];
		     i++)
			follow_outline(planner, own->reader->outlines[i]);
	follow_outline(planner, findings_outline);
	place_the_rest(planner);
	/* A computed table is not on the tape, so it has no past to draw. */
	if (!fresh.graphs.count && !table->computed)
		graph_the_columns(&fresh, table);
	free(planner);
	page_plan_free(plan);
	*plan = fresh;
}

void page_plan_free(struct page_plan *plan)
{
	for (size_t i = 0; i < plan->sections.count; i++) {
		free(plan->sections.at[i].title);
		free(plan->sections.at[i].items.at);
	}
	free(plan->sections.at);
	free(plan->graphs.at);
	*plan = (struct page_plan){ 0 };
}
