#include "tui/views/page_lists.h"

#include "model/freshness.h"
#include "tui/list/cursor.h"
#include "tui/list/draw.h"

enum {
	/* A title and a heading. */
	FRAME_LINES = 2,
	/* Lists share the room only if each can show this many rows. */
	SHARED_ROWS = 4,
	/* Rows that only the page asks for take a sample or two to come. */
	FILL_FRAMES = 2,
};

static struct pane *add_list(struct page_lists *lists, struct pane *pane)
{
	if (pane)
		lists->at[lists->count++].pane = pane;
	return pane;
}

static bool is_listed(const struct page_lists *lists, const struct table_def *table)
{
	for (int i = 0; i < lists->count; i++) {
		const struct pane *pane = lists->at[i].pane;

		for (size_t n = 0; n < pane->nest_count; n++)
			if (pane->nests[n]->table->def == table)
				return true;
		if (pane->table->def == table)
			return true;
	}
	return false;
}

static struct pane *add_table(struct page_lists *lists, const struct workspace *workspace,
			      const struct owner *owner, const struct table_def *rows)
{
	if (!rows || !rows->key || lists->count == PAGE_LIST_LIMIT || is_listed(lists, rows))
		return NULL;
	return add_list(lists,
			pane_new_owned(owner->table, owner->row, workspace->panes[rows->index]));
}

/* A thread names no table to open, but refers to its process. */
static const struct table_def *first_referred(const struct schema *schema,
					      const struct table_def *table)
{
	for (size_t i = 0; i < table->fields.count; i++) {
		const char *target = table->fields.at[i].spec.target;

		if (target && schema_table(schema, target) != table)
			return schema_table(schema, target);
	}
	return NULL;
}

void page_lists_init(struct page_lists *lists, const struct workspace *workspace,
		     const struct table *table, uint64_t row)
{
	const struct schema *schema = workspace->store->schema;
	const struct table_def *def = table->def;
	const struct owner owner = { .table = table, .row = row };
	const char *opens = def->spec.opens, *unfolds = def->spec.unfolds;
	const struct table_def *rows =
		opens ? link_next_table(schema, &opens) : first_referred(schema, def);
	struct pane *first = add_table(lists, workspace, &owner, rows);

	if (first)
		pane_add_nests(first, def, def->spec.opens, workspace->panes);
	if (names_reference(def, def))
		add_list(lists, pane_new_family(table, row, workspace->panes[def->index]));
	while ((rows = link_next_table(schema, &opens)))
		add_table(lists, workspace, &owner, rows);
	while ((rows = link_next_table(schema, &unfolds)))
		add_table(lists, workspace, &owner, rows);
	lists->opened_in = workspace->store->frame;
	for (int i = 0; i < lists->count; i++)
		lists->at[i].woke_in = lists->opened_in;
}

void page_lists_free(struct page_lists *lists)
{
	for (int i = 0; i < lists->count; i++)
		pane_free(lists->at[i].pane);
}

static int rows_of(const struct page_list *list)
{
	return MAX(pane_rows(list->pane), list->rows_kept);
}

/* A family always has the page's own row. A filter that hides all must stay in sight. */
static bool has_rows(const struct page_list *list)
{
	return list->pane->filter || rows_of(list) > list->pane->owner.link.family;
}

int page_lists_next(const struct page_lists *lists, int step)
{
	for (int i = 1; i < lists->count; i++) {
		int next = (lists->current + lists->count + i * step) % lists->count;

		if (has_rows(&lists->at[next]))
			return next;
	}
	return lists->current;
}

static bool may_yet_fill(uint32_t asked_in, const struct workspace *workspace)
{
	return !source_is_rewound(workspace->source) && !source_is_finite(workspace->source) &&
	       workspace->store->frame <= asked_in + FILL_FRAMES;
}

/* It wakes now and then, to learn whether it has rows. */
static void rest_or_wake(struct page_list *list, bool is_needed, const struct workspace *workspace)
{
	const struct store *store = workspace->store;

	if (list->rests && (is_needed || store->now.boot - list->rested_at >= FRESH_LIMIT)) {
		list->rests = false;
		list->woke_in = store->frame;
	}
	if (list->rests || may_yet_fill(list->woke_in, workspace))
		return;
	list->rests = !is_needed;
	list->rows_kept = list->rests ? pane_rows(list->pane) : 0;
	list->rested_at = store->now.boot;
}

struct pane *page_lists_refresh(struct page_lists *lists, const struct workspace *workspace)
{
	for (int i = 0; i < lists->count; i++) {
		struct page_list *list = &lists->at[i];

		pane_refresh(list->pane);
		if (table_is(list->pane->table->def, TABLE_ON_DEMAND))
			rest_or_wake(list, list->in_sight || i == lists->current, workspace);
	}
	if (!lists->count || may_yet_fill(lists->opened_in, workspace))
		return lists->at[lists->current].pane;
	if (!has_rows(&lists->at[lists->current]))
		lists->current = page_lists_next(lists, 1);
	return has_rows(&lists->at[lists->current]) ? lists->at[lists->current].pane : NULL;
}

struct pane *page_lists_choose(struct page_lists *lists, int index)
{
	struct pane *pane = lists->at[index].pane;

	pane_move_to(lists->at[lists->current].pane, -1);
	lists->current = index;
	/* From the page's own row, Up leads to the parents and Down to the children. */
	if (pane->owner.link.family) {
		pane->selected = pane->owner.row;
		pane->following = true;
		pane_refresh(pane);
	}
	return pane;
}

/* Changes since a mark have a line that says since when. */
static int frame_lines_of(const struct pane *pane)
{
	return FRAME_LINES + (pane->changes != NULL);
}

static int lines_of(const struct page_list *list)
{
	return has_rows(list) ? frame_lines_of(list->pane) + MAX(rows_of(list), 1) : 0;
}

int page_lists_current_lines(const struct page_lists *lists)
{
	return lists->count ? lines_of(&lists->at[lists->current]) : 0;
}

int page_lists_all_lines(const struct page_lists *lists)
{
	int lines = 0;

	for (int i = 0; i < lists->count; i++)
		lines += lines_of(&lists->at[i]);
	return lines;
}

static int click_list(struct ui *ui, const struct hotspot *spot, struct input click)
{
	struct page_lists *lists = spot->subject;
	struct pane *pane = page_lists_choose(lists, spot->value);
	int position = pane->top + click.y - spot->area.y - frame_lines_of(pane);

	ui_view(ui)->list = pane;
	ui_is_double_click(ui, click);
	if (click.y >= spot->area.y + frame_lines_of(pane) && position < pane_rows(pane))
		pane_move_to(pane, position);
	return KEY_NONE;
}

static void offer_click(struct ui *ui, struct page_lists *lists, int index, struct rect area)
{
	if (index != lists->current)
		ARRAY_PUSH(ui->hotspots, (struct hotspot){ area, .click = click_list,
							   .subject = lists, .value = index });
}

static void draw_title(struct ui *ui, struct page_lists *lists, int index, struct pen *pen)
{
	const struct pane *pane = lists->at[index].pane;
	int x = pen->x;

	pen_skip(pen, 1);
	pen_text(pen, lists->at[index].in_sight ? INK_LABEL : INK_DIM,
		 pane->owner.link.family ? K_("Parents and children")
					 : K_(pane->table->def->spec.title));
	if (index != lists->current && index == page_lists_next(lists, 1)) {
		buf_printf(scratch_clear(), " (%s)", K_("Tab"));
		pen_whole(pen, INK_CHART, scratch.data);
	}
	pen_skip(pen, 1);
	offer_click(ui, lists, index, (struct rect){ x, pen->y, pen->x - x, 1 });
}

/* Shares the lines out, one at a time. False if the lists cannot all be shown. */
static bool share_lines(const struct page_lists *lists, int room, int *heights)
{
	for (int i = 0; i < lists->count; i++) {
		heights[i] = MIN(lines_of(&lists->at[i]), FRAME_LINES + SHARED_ROWS);
		room -= heights[i];
	}
	for (int before = 0; room > 0 && room != before;) {
		before = room;
		for (int i = 0; i < lists->count && room > 0; i++) {
			bool grows = heights[i] < lines_of(&lists->at[i]);

			heights[i] += grows;
			room -= grows;
		}
	}
	return room >= 0;
}

/* On a very low screen, a row matters more than the title. */
static struct pen draw_list(struct ui *ui, struct page_lists *lists, int index, struct rect area)
{
	int titled = area.height > FRAME_LINES;
	struct pen pen = pen_at(area, titled ? 0 : -1);

	draw_title(ui, lists, index, &pen);
	list_draw(ui, lists->at[index].pane,
		  (struct rect){ area.x, area.y + titled, area.width, area.height - titled });
	offer_click(ui, lists, index, area);
	return pen;
}

struct pen page_lists_draw(struct ui *ui, struct page_lists *lists, struct rect area)
{
	int heights[PAGE_LIST_LIMIT] = { 0 };
	bool shared = share_lines(lists, area.height, heights);
	struct pen first = pen_at(area, 0);
	struct rect part = area;

	for (int i = 0; i < lists->count; i++) {
		part.height = shared                              ? heights[i]
			      : i == lists->current && heights[i] ? area.height
								  : 0;
		lists->at[i].in_sight = part.height > 0;
		if (part.height <= 0)
			continue;
		struct pen rest = draw_list(ui, lists, i, part);

		first = part.y == area.y ? rest : first;
		part.y += part.height;
	}
	for (int i = 0; i < lists->count; i++)
		if (!lists->at[i].in_sight && has_rows(&lists->at[i]))
			draw_title(ui, lists, i, &first);
	return first;
}

/* Any process may be a child, or have one of a port's connections. */
static bool is_of_one_process(const struct pane *pane)
{
	return !pane->owner.link.family && pane->owner.link.field->spec.kind != KIND_TEXT;
}

void page_lists_want(const struct page_lists *lists, struct wants *wants, const uint64_t *pid,
		     bool in_sight)
{
	for (int i = 0; i < lists->count; i++) {
		const struct pane *pane = lists->at[i].pane;
		struct scope scope = { .pids = pid, .pid_count = *pid && is_of_one_process(pane) };
		/*
		 * The page's costly fields are read for every shown row of its table. So its family
		 * counts as shown only while the user is among them, and else is read on change.
		 */
		bool shown = pane->owner.link.family ? pane->following
						     : lists->at[i].in_sight || i == lists->current;

		if (lists->at[i].rests)
			continue;
		wants_list(wants, pane, &scope, in_sight && shown);
		/* A list is out of sight until it has rows, and has none without this. */
		if (in_sight && table_is(pane->table->def, TABLE_ON_DEMAND))
			demand_field(wants->demand, pane->table->def, pane->owner.link.field,
				     REACH_ALL);
	}
}
