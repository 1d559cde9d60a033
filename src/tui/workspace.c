#include "tui/workspace.h"

#include <string.h>
#include <strings.h>

#include "os/clock.h"
#include "query/totals.h"
#include "tui/list/cursor.h"
#include "tui/list/ended.h"

/* A replay does not sit through a gap, or through a long interval. */
#define LONGEST_WAIT (2 * NS_PER_SEC)

/* The past of groups is made from that of all their members. Among many, keys come first. */
enum { MANY_MEMBERS = 1000 };
#define TYPING_PAUSE (80 * NS_PER_MS)

static struct pane *make_pane(const struct workspace *workspace, const struct table *table)
{
	const struct table_settings *saved =
		settings_table(workspace->settings, table->def->spec.name);
	struct pane *pane = pane_new(table, saved->columns, saved->sort);
	struct error ignored;

	pane_set_filter(pane, workspace->options->filters[table->def->index], &ignored);
	if (workspace->options->cumulative)
		columns_use_cumulative(&pane->columns, &pane->listed.sort, table->def);
	return pane;
}

void workspace_init(struct workspace *workspace, struct source *source,
		    const struct tui_options *options)
{
	const struct schema *schema = source->schema;

	*workspace =
		(struct workspace){ .source = source,
				    .store = source->store,
				    .vitals.system = store_table_for(source->store, TABLE_MACHINE),
				    .options = options,
				    .settings = options->settings,
				    .probes = options->probes,
				    .scope = options->scope };
	for (uint32_t i = 0; i < schema->table_count; i++)
		if (schema->tables[i].key)
			workspace->panes[i] = make_pane(workspace, &source->store->tables[i]);
	for (uint32_t i = 0; i < schema->table_count; i++) {
		const struct table_def *table = &schema->tables[i];

		if (!workspace->panes[i])
			continue;
		pane_add_nests(workspace->panes[i], table, table->spec.unfolds, workspace->panes);
		ended_add(workspace->panes[i]);
	}
	columns_demand_base(schema, &workspace->base_demand);
	settings_set_text(&workspace->user, options->user);
	workspace_apply_scope(workspace);
}

static void free_view(struct view *view)
{
	if (view && view->ops->release)
		view->ops->release(view);
	free(view);
}

static void close_view(struct half *half)
{
	struct view *closed = half->view;

	half->view = closed->under;
	free_view(closed);
}

static bool closes_with_tab(const struct view *view)
{
	return view && view->under && (view->under->under || !view->ops->stays);
}

bool workspace_has_opened(const struct workspace *workspace)
{
	return closes_with_tab(workspace_view(workspace));
}

static void leave_tab(struct half *half)
{
	while (closes_with_tab(half->view))
		close_view(half);
	if (half->view && half->view->under)
		half->tab->kept = half->view;
}

/* What was kept on the list of processes does not fit that of threads. */
static struct half enter_tab(const struct workspace *workspace, struct tab *tab, bool as_left)
{
	struct view *own = workspace_tab_view(workspace, tab), *kept = tab->kept;

	tab->kept = NULL;
	if (as_left && kept && kept->under == own)
		return (struct half){ tab, kept };
	free_view(kept);
	return (struct half){ tab, own };
}

void workspace_free(struct workspace *workspace)
{
	mark_clear(&workspace->mark);
	leave_tab(&workspace->halves[0]);
	leave_tab(&workspace->halves[1]);
	for (size_t i = 0; i < workspace->tabs.count; i++)
		free_view(workspace->tabs.at[i].kept);
	for (size_t i = 0; i < workspace->tabs.count; i++) {
		free_view(workspace->tabs.at[i].view);
		free_view(workspace->tabs.at[i].threads);
	}
	free(workspace->tabs.at);
	for (int i = 0; i < TABLE_LIMIT; i++)
		pane_free(workspace->panes[i]);
	free(workspace->incidents.at);
	survey_free(workspace->survey);
	series_cache_free(&workspace->series);
	demand_free(&workspace->base_demand);
	vitals_free(&workspace->vitals);
	free(workspace->user);
}

/* Sets a text, or clears it if it says the same as the default. */
static void collect_text(char **setting, const struct buf *text, const struct buf *standard)
{
	settings_set_text(setting, strcmp(buf_text(text), buf_text(standard)) ? text->data : NULL);
}

static void collect_table(struct workspace *workspace, const struct pane *pane)
{
	struct table_settings *saved =
		settings_table(workspace->settings, pane->table->def->spec.name);
	struct pane *standard = pane_new(pane->table, NULL, NULL);
	struct buf texts[4] = { 0 };

	columns_put(&texts[0], &pane->columns);
	columns_put(&texts[1], &standard->columns);
	collect_text(&saved->columns, &texts[0], &texts[1]);
	names_put_sort(&texts[2], &pane->listed.sort);
	names_put_sort(&texts[3], &standard->listed.sort);
	collect_text(&saved->sort, &texts[2], &texts[3]);
	/* A view of groups sets it again, if one is open. */
	settings_set_text(&saved->group_by, NULL);
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		buf_free(&texts[i]);
	pane_free(standard);
}

static void save_views(const struct view *view, struct settings *settings)
{
	for (; view; view = view->under)
		if (view->ops->save)
			view->ops->save(view, settings);
}

void workspace_collect_settings(struct workspace *workspace)
{
	const struct tab *second = workspace->halves[1].tab;

	for (uint32_t i = 0; i < workspace->store->schema->table_count; i++)
		if (workspace->panes[i])
			collect_table(workspace, workspace->panes[i]);
	for (size_t i = 0; i < workspace->tabs.count; i++)
		save_views(workspace->tabs.at[i].kept, workspace->settings);
	for (int half = 0; half < 2; half++)
		save_views(workspace->halves[half].view, workspace->settings);
	workspace->settings->scales = cell_scales();
	settings_set_text(&workspace->settings->pane, workspace->halves[0].tab->name);
	settings_set_text(&workspace->settings->split, second ? second->name : NULL);
}

/* Groups, and their members, go by the scope of another list. */
static void invalidate_lists(const struct view *view)
{
	for (; view; view = view->under)
		if (view->list)
			pane_invalidate(view->list);
}

void workspace_apply_scope(struct workspace *workspace)
{
	const struct settings *settings = workspace->settings;

	workspace->scope.hide_idle = settings->hide_idle;
	workspace->scope.hide_kernel = !settings->kernel_threads;
	for (uint32_t i = 0; i < workspace->store->schema->table_count; i++)
		if (workspace->panes[i])
			pane_set_scope(workspace->panes[i], &workspace->scope, settings->tree);
	for (size_t i = 0; i < workspace->tabs.count; i++) {
		invalidate_lists(workspace->tabs.at[i].view);
		invalidate_lists(workspace->tabs.at[i].kept);
	}
	for (int half = 0; half < 2; half++)
		invalidate_lists(workspace->halves[half].view);
}

struct series_cache *workspace_series(struct workspace *workspace, const struct table *table)
{
	return totals_of(table) ? &totals_of(table)->series : &workspace->series;
}

const struct playhead *workspace_past(const struct workspace *workspace, const struct table *table)
{
	return totals_of(table) ? &totals_of(table)->past : &workspace->source->past;
}

void workspace_fill_series(struct workspace *workspace, const struct table *table)
{
	const struct totals *totals = totals_of(table);
	bool is_slow = totals && totals->members->row_count > MANY_MEMBERS;

	if (is_slow && clock_boot() - workspace->playback.keyed_at < TYPING_PAUSE) {
		workspace->playback.series_wait = true;
		return;
	}
	series_fill(workspace_series(workspace, table), workspace_past(workspace, table),
		    table->store);
}

static bool is_named(const struct tab *tab, const char *name)
{
	return !strcasecmp(tab->name, name) ||
	       (tab->threads && !strcasecmp(tab->threads->list->table->def->spec.name, name));
}

struct tab *workspace_tab(const struct workspace *workspace, const char *name)
{
	for (size_t i = 0; name && i < workspace->tabs.count; i++)
		if (is_named(&workspace->tabs.at[i], name))
			return &workspace->tabs.at[i];
	return NULL;
}

struct tab *workspace_tab_for(const struct workspace *workspace, enum table_flag role)
{
	const struct table_def *table = schema_table_for(workspace->store->schema, role);

	return table ? workspace_tab(workspace, table->spec.name) : NULL;
}

struct view *workspace_tab_view(const struct workspace *workspace, const struct tab *tab)
{
	return tab->threads && workspace->settings->threads ? tab->threads : tab->view;
}

static void change_tab(struct workspace *workspace, struct tab *tab, bool as_left)
{
	struct half *half = &workspace->halves[workspace->focus];

	leave_tab(half);
	*half = enter_tab(workspace, tab, as_left);
}

void workspace_show(struct workspace *workspace, struct tab *tab)
{
	if (workspace->halves[!workspace->focus].tab == tab)
		workspace->focus = !workspace->focus;
	else
		change_tab(workspace, tab, true);
}

void workspace_show_afresh(struct workspace *workspace, struct tab *tab)
{
	if (workspace->halves[!workspace->focus].tab == tab)
		workspace->focus = !workspace->focus;
	change_tab(workspace, tab, false);
}

void workspace_open(struct workspace *workspace, struct view *view)
{
	view->under = workspace_view(workspace);
	workspace->halves[workspace->focus].view = view;
}

void workspace_go_back(struct workspace *workspace)
{
	if (workspace_view(workspace)->under)
		close_view(&workspace->halves[workspace->focus]);
}

static bool has_secret(const struct view *view)
{
	while (view && !view->ops->secret)
		view = view->under;
	return view;
}

bool workspace_close_secrets(struct workspace *workspace)
{
	bool any = false;

	for (int i = 0; i < 2; i++)
		for (; has_secret(workspace->halves[i].view); any = true)
			close_view(&workspace->halves[i]);
	return any;
}

void workspace_unsplit(struct workspace *workspace)
{
	leave_tab(&workspace->halves[!workspace->focus]);
	workspace->halves[0] = workspace->halves[workspace->focus];
	workspace->halves[1] = (struct half){ 0 };
	workspace->focus = 0;
}

void workspace_seek(struct workspace *workspace, uint64_t at)
{
	uint64_t before = workspace->source->past.at;

	if (source_seek(workspace->source, at))
		series_advance(&workspace->series, workspace->store);
	else if (workspace->source->past.at != before)
		series_cache_free(&workspace->series);
}

void workspace_play_next(struct workspace *workspace)
{
	struct source *source = workspace->source;
	uint64_t next = tape_step(source->past.tape, source->past.at, 1);

	if (next <= source_last(source))
		workspace_seek(workspace, next);
	bool more = source->past.at < source_last(source);

	workspace->playback.play_at =
		more ? clock_boot() + CLAMP(workspace->store->interval, 0, LONGEST_WAIT) : 0;
	workspace->playback.frames_shown++;
	workspace->playback.ended = !more;
}
