#include "tui/overlays/matches.h"

#include <string.h>

#include "base/scan.h"
#include "query/totals.h"
#include "tui/views/page.h"

enum fit { FIT_WHOLE, FIT_START, FIT_WORD, FIT_INSIDE, FIT_HELP, FIT_NONE };

struct search {
	struct matches found;
	char *phrase;
};

static enum fit fit_name(const char *name, const char *phrase)
{
	const char *at = name ? strcasestr(name, phrase) : NULL;

	if (!at)
		return FIT_NONE;
	if (at == name)
		return strlen(name) == strlen(phrase) ? FIT_WHOLE : FIT_START;
	return strchr(" .", at[-1]) ? FIT_WORD : FIT_INSIDE;
}

/* Whether each word of the phrase is somewhere in what the list shows of it. */
static bool has_all_words(const struct match *match, const char *phrase)
{
	char *words = mem_string(phrase), *rest = words;
	bool all = true;

	for (const char *word; all && (word = strsep(&rest, " "));)
		all = strcasestr(match->name, word) || strcasestr(match->help, word) ||
		      (match->kind == MATCH_COLUMN && strcasestr(match->place, word));
	free(words);
	return all;
}

/* `alias` may be NULL. What is `far` comes after all that is near and has a word that starts so. */
static void offer(struct search *search, struct match match, const char *alias, bool far)
{
	enum fit fit = MIN(fit_name(match.name, search->phrase), fit_name(alias, search->phrase));

	if (fit == FIT_NONE && has_all_words(&match, search->phrase))
		fit = FIT_HELP;
	if (fit == FIT_NONE)
		return;
	match.rank = 2 * (int)fit + (far ? 2 * FIT_WORD + 1 : 0);
	match.order = search->found.count;
	ARRAY_PUSH(search->found, match);
}

static void offer_pane(struct search *search, const struct tab *tab)
{
	struct match match = { MATCH_PANE, _(tab->title), _(tab->help), .tab = tab->name };

	if (tab->digit != NO_DIGIT)
		match.digit[0] = (char)('0' + tab->digit);
	offer(search, match, tab->name, tab->digit == NO_DIGIT);
}

static void offer_panes(struct search *search, const struct workspace *workspace)
{
	for (size_t i = 0; i < workspace->tabs.count; i++) {
		const struct tab *tab = &workspace->tabs.at[i];
		const struct table_spec *threads =
			tab->threads ? &tab->threads->list->table->def->spec : NULL;

		offer_pane(search, tab);
		if (threads)
			offer_pane(search, &(struct tab){ threads->name, threads->title, tab->digit,
							  .help = threads->help });
	}
}

static bool is_bound_to(const struct action *action, int key)
{
	for (int i = 0; i < ACTION_KEYS; i++)
		if (action->keys[i] == key)
			return true;
	return false;
}

/* Its key finds it too, so that ":q" quits. */
static void offer_key(struct search *search, int key, const char *label, const char *name)
{
	bool is_typed =
		key > ' ' && key < KEY_ERASE && *search->phrase == key && !search->phrase[1];

	offer(search, (struct match){ MATCH_ACTION, _(name), "", _(label), .key = key },
	      is_typed ? search->phrase : NULL, false);
}

static void offer_action(struct search *search, const struct action *action,
			 const struct key_name *names)
{
	bool named = false;

	for (const struct key_name *name = names; name->key; name++) {
		if (!is_bound_to(action, name->key))
			continue;
		named = true;
		if (name->name)
			offer_key(search, name->key, name->label, name->name);
	}
	if (!named)
		offer_key(search, action->keys[0], action->label, action->help);
}

static void offer_columns(struct search *search, const struct table *table, bool far)
{
	const struct table_def *def = table->def;

	for (size_t i = 0; i < def->fields.count; i++) {
		const struct field *field = &def->fields.at[i];

		if (!(field->spec.flags & FIELD_ALIAS))
			offer(search,
			      (struct match){ MATCH_COLUMN, field->spec.name, _(field->spec.help),
					      _(def->spec.title), .tab = def->spec.name,
					      .field = field, .table = table },
			      field->spec.heading, far);
	}
}

static int compare_matches(const void *a, const void *b)
{
	const struct match *one = a, *other = b;

	return one->rank != other->rank ? COMPARE(one->rank, other->rank)
					: COMPARE(one->order, other->order);
}

/* The table whose fields come first: that of the open page or list. NULL if there is none. */
static const struct table *table_in_sight(const struct view *view)
{
	if (page_table(view) || !view->list)
		return page_table(view);
	return totals_origin(pane_part(view->list)->table);
}

struct matches matches_find(const struct workspace *workspace, const struct action *actions,
			    const struct key_name *names, const char *text)
{
	const struct table *near = table_in_sight(workspace_view(workspace));
	char *copy = mem_string(text);
	struct search search = { .phrase = scan_trim(copy) };

	offer_panes(&search, workspace);
	for (const struct action *action = actions; action->run; action++)
		offer_action(&search, action, names);
	for (uint32_t i = 0; *search.phrase && i < workspace->store->schema->table_count; i++) {
		const struct table *table = &workspace->store->tables[i];

		offer_columns(&search, table, table != near);
	}
	if (search.found.count)
		qsort(search.found.at, search.found.count, sizeof(*search.found.at),
		      compare_matches);
	free(copy);
	return search.found;
}
