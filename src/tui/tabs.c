#include "tui/tabs.h"

#include <strings.h>

#include "tui/views/list.h"
#include "tui/views/memory.h"
#include "tui/views/overview.h"
#include "tui/views/page.h"
#include "tui/views/totals.h"

/* The tabs that are no table's. */
static const struct own_tab {
	const char *name, *title, *help;
	int digit;
	bool leads; /* it comes before the tables of its group, not after them */
	/* NULL if the host has nothing of the kind. */
	struct view *(*make_view)(struct workspace *workspace);
} own_tabs[] = {
	{ "overview", N_("Overview"), N_("The whole machine at a glance"), 0, true, overview_new },
	{ "memory", N_("Memory"), N_("Where the memory has gone"), 1, false, memory_view_new },
	{ "programs", N_("Programs"), N_("Processes, added up by program"), 2, false,
	  totals_view_by_program },
	{ "users", N_("Users"), N_("Processes, added up by user"), 2, false, totals_view_by_user },
	{ 0 },
};

bool tui_has_own_pane(const char *name)
{
	for (const struct own_tab *own = own_tabs; own->name; own++)
		if (!strcasecmp(own->name, name))
			return true;
	return false;
}

static bool is_page(const struct tab *tab)
{
	return tab->table && !tab->table->def->key;
}

static bool is_computed(const struct tab *tab)
{
	return tab->table && tab->table->def->computed;
}

static bool comes_after(const struct tab *one, const struct tab *other)
{
	if (one->digit != other->digit)
		return one->digit > other->digit;
	if (is_page(one) != is_page(other))
		return is_page(one);
	return one->table && !is_computed(one) && is_computed(other);
}

/* Tabs go by their digits, and then as they were added, but findings early and pages last. */
static void add_tab(struct workspace *workspace, struct tab tab)
{
	size_t at = workspace->tabs.count;

	ARRAY_PUSH(workspace->tabs, tab);
	for (; at && comes_after(&workspace->tabs.at[at - 1], &tab); at--)
		workspace->tabs.at[at] = workspace->tabs.at[at - 1];
	workspace->tabs.at[at] = tab;
}

static int digit_of(const struct table_def *table)
{
	if (table->spec.pane >= 1 && table->spec.pane <= 9)
		return (int)table->spec.pane;
	if (table->spec.pane == PANE_OVERVIEW)
		return 0;
	/* What is wrong, and the machine's own page, go with the overview. */
	return table->key && !table->computed ? NO_DIGIT : 0;
}

static void add_tables(struct workspace *workspace)
{
	const struct schema *schema = workspace->store->schema;
	const struct table_def *tasks = schema_table_for(schema, TABLE_PROCESSES);
	const struct table_def *threads = tasks ? schema_table_for(schema, TABLE_THREADS) : NULL;

	for (uint32_t i = 0; i < schema->table_count; i++) {
		const struct table_def *table = &schema->tables[i];
		struct tab tab = { table->spec.name, table->spec.title, .digit = digit_of(table),
				   .table = &workspace->store->tables[i],
				   .help = table->spec.help };

		if (table == threads && table->key)
			continue;
		tab.view = table->key ? list_view_new(workspace->panes[i])
				      : page_new(workspace, &workspace->store->tables[i], NONE);
		if (table == tasks && threads && threads->key)
			tab.threads = list_view_new(workspace->panes[threads->index]);
		add_tab(workspace, tab);
	}
}

static void add_own(struct workspace *workspace, bool leading)
{
	for (const struct own_tab *own = own_tabs; own->name; own++) {
		struct view *view = own->leads == leading ? own->make_view(workspace) : NULL;

		if (view)
			add_tab(workspace, (struct tab){ own->name, own->title, own->digit,
							 .view = view, .help = own->help });
	}
}

/* A tab that was asked for by the name of its threads shows those. */
static struct tab *find_saved(struct workspace *workspace, const char *name)
{
	struct tab *tab = workspace_tab(workspace, name);

	if (tab && strcasecmp(tab->name, name) != 0)
		workspace->settings->threads = true;
	return tab;
}

static void open_first(struct workspace *workspace)
{
	struct tab *first = find_saved(workspace, workspace->settings->pane);
	struct tab *second = find_saved(workspace, workspace->settings->split);
	struct tab *cores =
		workspace->options->cores ? workspace_tab_for(workspace, TABLE_CPUS) : NULL;

	if (!first)
		first = workspace_tab_for(workspace, TABLE_PROCESSES);
	if (!first)
		first = workspace_tab(workspace, workspace->store->schema->tables[0].spec.name);
	if (cores && !second && cores != first) {
		second = first;
		first = cores;
		workspace->focus = 1;
	}
	workspace->halves[0] = (struct half){ first, workspace_tab_view(workspace, first) };
	if (second && second != first)
		workspace->halves[1] =
			(struct half){ second, workspace_tab_view(workspace, second) };
}

void tabs_create(struct workspace *workspace)
{
	add_own(workspace, true);
	add_tables(workspace);
	add_own(workspace, false);
	open_first(workspace);
	totals_view_open_asked(workspace);
}

bool tab_stands_back(const struct tab *tab)
{
	/* One that is read only while it is shown has no rows until then. */
	return tab->table && !tab->table->row_count && !table_is(tab->table->def, TABLE_ON_DEMAND);
}

struct tab *tabs_first_of(const struct workspace *workspace, int digit)
{
	struct tab *first = NULL;

	for (size_t i = 0; i < workspace->tabs.count; i++) {
		struct tab *tab = &workspace->tabs.at[i];

		if (tab->digit == digit &&
		    (!first || (tab_stands_back(first) && !tab_stands_back(tab))))
			first = tab;
	}
	return first;
}

struct tab *tabs_next_in_group(const struct workspace *workspace, struct tab *tab)
{
	if (tab + 1 < workspace->tabs.at + workspace->tabs.count && tab[1].digit == tab->digit)
		return tab + 1;
	while (tab > workspace->tabs.at && tab[-1].digit == tab->digit)
		tab--;
	return tab;
}

struct tab *tabs_next_group(const struct workspace *workspace, struct tab *tab, int step)
{
	for (int i = 1; i <= DIGITS; i++) {
		struct tab *next =
			tabs_first_of(workspace, (tab->digit + 2 * DIGITS + i * step) % DIGITS);

		if (next)
			return next;
	}
	return tab;
}
