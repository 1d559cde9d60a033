#include "tui/list/layout.h"

#include <string.h>

#include "base/text.h"
#include "output/cell.h"
#include "output/units.h"
#include "query/totals.h"
#include "query/traced.h"
#include "tui/list/ended.h"
#include "tui/list/history.h"
#include "tui/term/scratch.h"

enum {
	HISTORY_MIN = 8,
	HISTORY_MAX = 24,
	BAR_MIN = 10,
	BAR_MAX = 40,
	TEXT_MAX = 40,
	NAME_MAX_KEPT = 24,
	BESIDE_ADDRESSES = 104,
	TEXT_STEP = 16,
	RANK_LIMIT = 100
};

/* On a narrower screen, little more than the path of a command would be seen. */
enum { COMMANDS_FROM = 170 };

struct candidate {
	struct column_choice choice;
	int least, most, content;
	bool chosen;
	int widest;
	size_t figure;
};

static bool is_text(const struct column_choice *choice)
{
	return choice->selector.field->spec.kind == KIND_TEXT;
}

static bool is_sort_column(const struct pane *pane, const struct column_choice *choice)
{
	return choice->style == STYLE_FIGURE &&
	       selector_equal(&choice->selector, &pane->listed.sort.by);
}

/* A spare column of text that no row has ever had, such as a container's on a host with none. */
static bool is_blank(const struct pane *pane, const struct column_choice *choice)
{
	return choice->spare && is_text(choice) && !is_sort_column(pane, choice) &&
	       !table_has_had(pane->table, choice->selector.field->index);
}

/* A thread's does not, nor do those that were never read. */
static bool commands_say_more(const struct table *table)
{
	const struct field *command = table->def->command;

	return command && !table_is(table->def, TABLE_THREADS) &&
	       table_has_had(table, command->index);
}

bool layout_shows_commands(const struct settings *settings, const struct pane *pane)
{
	bool has_room = settings->wide_command && COLS >= COMMANDS_FROM;

	return settings->full_command || (has_room && pane && commands_say_more(pane->table));
}

void layout_candidates(const struct workspace *workspace, const struct pane *pane,
		       struct columns *columns)
{
	columns_spread(columns, &pane->columns, pane->table);
	for (size_t i = columns->count; i-- > 1;)
		if (is_blank(pane, &columns->at[i]))
			columns_remove(columns, i);
	traced_add_columns(columns, pane->table->def, probes_attached(workspace->store), false);
	for (size_t i = 0; i < pane->declined.count; i++) {
		const struct column_choice *column = &pane->declined.at[i];
		uint32_t at = columns_find(columns, &column->selector, column->style);

		if (at != NONE)
			columns_remove(columns, at);
	}
	ended_add_columns(pane, columns);
	if (layout_shows_commands(workspace->settings, pane))
		columns_use_command(columns, pane->table->def);
	bool ends_in_text = columns->count > 1 && is_text(&columns->at[columns->count - 1]);

	columns_insert(columns, columns->count - ends_in_text,
		       (struct column_choice){ .selector = pane->listed.sort.by });
	if (totals_of(pane->table))
		totals_complete_columns(totals_of(pane->table)->schema, columns);
}

static int widest_cell(const struct pane *pane, size_t figure)
{
	bool branched = pane->listed.branches.count &&
			cell_is_name(pane->table->def, &pane->texts.figures.at[figure]);
	int widest = 0;

	for (size_t i = 0; i < pane->sight.count; i++) {
		int width = pane->texts.rows.at[i].cells[figure].width;

		if (branched) {
			cell_put_branch(scratch_clear(),
					&pane->listed.branches.at[pane->sight.at[i].position],
					false);
			width += (int)scratch.len;
		}
		widest = MAX(widest, width);
	}
	return pane->changes ? MAX(widest, widest_cell(pane->changes->absent, figure)) : widest;
}

void layout_put_heading(struct buf *out, const struct pane *pane,
			const struct column_choice *column, const struct column_choice *before)
{
	if (column->style == STYLE_HISTORY)
		history_put_heading(out, &column->selector, before);
	if (column->style != STYLE_FIGURE)
		return;
	if (row_list_shows_change(&pane->listed, &column->selector))
		buf_puts(out, canvas_glyph("Δ", "d"));
	names_put_heading(out, &column->selector);
}

static struct candidate measure(const struct pane *pane, struct column_choice choice,
				const struct column_choice *left, size_t figure)
{
	const struct selector *selector = &choice.selector;
	const struct field_spec *spec = &selector->field->spec;

	layout_put_heading(scratch_clear(), pane, &choice, left);
	int heading = text_width(buf_text(&scratch)) + is_sort_column(pane, &choice);

	if (choice.style == STYLE_BAR)
		return (struct candidate){ choice, .least = BAR_MIN, .most = BAR_MAX };
	if (choice.style == STYLE_HISTORY)
		return (struct candidate){ choice, .least = MAX(HISTORY_MIN, heading),
					   .most = HISTORY_MAX };
	int usual = spec->unit == UNIT_NONE && !is_text(&choice) ? MIN(units_width(selector), 5)
		    : spec->unit == UNIT_COUNT && !field_counts(selector->field)
			    ? 3
			    : units_width(selector);

	/* A column does not shrink as rows come and go, or the whole table would jump about. */
	const struct placed_column *before = pane_placed(pane, &choice);
	int widest = widest_cell(pane, figure);
	int content = MAX(widest, before ? before->content : 0);

	/* A reason for trouble is worth more than the spare columns. */
	if (is_text(&choice) && spec->flags & FIELD_ALARM)
		usual = CLAMP(widest, usual, TEXT_MAX);
	/* So is an address, as far as two of them leave room for the figures. */
	if (spec->flags & FIELD_KEEPS_END)
		usual = MIN(content, MAX(usual, (COLS - BESIDE_ADDRESSES) / 2));
	/* So is the name that starts a row: those of one project's containers differ at the end. */
	if (is_text(&choice) && selector->field == pane->table->def->label &&
	    selector_equal(selector, &pane->columns.at[0].selector))
		usual = MAX(usual, MIN(content, NAME_MAX_KEPT));
	/* Rows are told apart by their keys, so those are never cut either. */
	bool is_key = selector->field == pane->table->def->key;
	/* But one long name must not cost a list of programs its figures. */
	bool gives_way = pane->table->def->is_totals &&
			 pane->columns.at[0].selector.field != selector->field;
	bool whole = !is_text(&choice) || (is_key && !gives_way);
	int least = MAX(heading, whole ? MAX(content, is_text(&choice) ? 0 : usual) : usual);

	return (struct candidate){ choice,  least, MAX(least, MIN(content, TEXT_MAX)),
				   content, false, widest,
				   figure };
}

/* Takes columns by rank, each rank whole or not at all. Returns the cells left over. */
static int choose(const struct pane *pane, struct candidate *candidates, size_t count, int room)
{
	unsigned last = 0;

	for (size_t i = 0; i < count; i++) {
		if (is_sort_column(pane, &candidates[i].choice))
			candidates[i].choice.spare = 0;
		last = MAX(last, candidates[i].choice.spare);
	}
	for (unsigned rank = 0; rank <= last && rank < RANK_LIMIT; rank++) {
		int needed = 0;

		for (size_t i = 0; i < count; i++)
			needed += candidates[i].choice.spare == rank ? candidates[i].least + 1 : 0;
		if (!needed || (rank && needed > room))
			continue;
		room -= needed;
		for (size_t i = 0; i < count; i++)
			candidates[i].chosen |= candidates[i].choice.spare == rank;
	}
	return room;
}

/*
 * Shares out what is left: first so that texts are whole, then to the charts, and then as air
 * between the columns. Returns the gap. A last column of text takes whatever remains.
 */
static int widen(struct candidate *candidates, size_t count, int room)
{
	int chosen = 0;

	for (size_t i = 0; i < count; i++)
		chosen += candidates[i].chosen;
	for (int charts = 0; charts < 2; charts++) {
		for (bool grew = true; grew;) {
			grew = false;
			for (size_t i = 0; i < count && room > 0; i++) {
				struct candidate *column = &candidates[i];

				if (!column->chosen ||
				    (column->choice.style != STYLE_FIGURE) != charts ||
				    column->least >= column->most)
					continue;
				column->least++;
				room--;
				grew = true;
			}
		}
	}
	return room >= chosen ? 2 : 1;
}

static bool is_placed_so(const struct pane *pane, size_t index, const struct placed_column *column)
{
	const struct placed_column *before =
		index < pane->placed.count ? &pane->placed.at[index] : NULL;

	return before && before->x == column->x && before->width == column->width &&
	       before->figure == column->figure && before->choice.style == column->choice.style;
}

/* Fills `placed`, and returns whether it is as it was. */
static bool place(struct pane *pane, const struct candidate *candidates, size_t count, int gap,
		  int width)
{
	size_t placed = 0;
	bool same = true;
	int x = 1;

	ARRAY_RESERVE(pane->placed, count);
	pane->can_shift = false;
	for (size_t i = 0; i < count; i++) {
		const struct candidate *column = &candidates[i];
		bool stretches = i + 1 == count && is_text(&column->choice);
		int cells = stretches ? width - x : column->least;

		if (!column->chosen || cells <= 0 || x + cells > width) {
			pane->can_shift |= count > 2;
			/* The columns after one that is out of sight are out of sight too. */
			x = column->chosen ? width : x;
			continue;
		}
		struct placed_column now = { column->choice, x, cells, column->content,
					     column->figure };

		pane->can_shift |= stretches && column->widest > cells + pane->text_shift;
		same &= is_placed_so(pane, placed, &now);
		pane->placed.at[placed++] = now;
		x += cells + gap;
	}
	same &= placed == pane->placed.count;
	pane->placed.count = placed;
	return same;
}

/* Figures in another unit have other texts, and may need less room than the widest so far. */
static void adopt_memory_unit(struct pane *pane)
{
	if (pane->memory_unit == cell_scales().tasks)
		return;
	pane->memory_unit = cell_scales().tasks;
	texts_free(&pane->texts);
	pane->placed.count = 0;
}

static void update_texts(struct pane *pane, const struct columns *columns)
{
	texts_update(&pane->texts, pane->table, &pane->listed, columns, pane->sight.at,
		     pane->sight.count);
	if (pane->changes)
		update_texts(pane->changes->absent, columns);
}

static void place_alike(struct pane *absent, const struct pane *pane)
{
	absent->text_shift = pane->text_shift;
	absent->placed.count = 0;
	for (size_t i = 0; i < pane->placed.count; i++)
		ARRAY_PUSH(absent->placed, pane->placed.at[i]);
}

static void layout_columns(const struct workspace *workspace, struct pane *pane, int width)
{
	struct columns columns = { 0 };

	layout_candidates(workspace, pane, &columns);
	history_follow_sort(pane, &columns);
	int between = MAX((int)columns.count - 2, 0), text_shift = pane->text_shift;

	/* Scrolling sideways takes columns away from the left, but for the first and the last. */
	for (int i = 0; i < MIN(pane->shift, between); i++)
		columns_remove(&columns, 1);
	pane->text_shift = MAX(pane->shift - between, 0) * TEXT_STEP;
	adopt_memory_unit(pane);
	update_texts(pane, &columns);

	size_t count = columns.count;
	struct candidate *candidates = mem_zero(count, sizeof(*candidates));

	for (size_t i = 0, figure = 0; i < count; i++) {
		candidates[i] = measure(pane, columns.at[i], i ? &columns.at[i - 1] : NULL, figure);
		figure += columns.at[i].style == STYLE_FIGURE;
	}
	int gap = widen(candidates, count, choose(pane, candidates, count, width));

	if (!place(pane, candidates, count, gap, width) || pane->text_shift != text_shift)
		for (size_t i = 0; i < pane->texts.rows.count; i++)
			pane->texts.rows.at[i].name = 0;
	if (pane->changes)
		place_alike(pane->changes->absent, pane);
	free(candidates);
	free(columns.at);
}

void layout_pane(const struct workspace *workspace, struct pane *pane, int width)
{
	pane_look(pane);
	layout_columns(workspace, pane, width);
	for (size_t i = 0; i < pane->nest_count; i++)
		layout_columns(workspace, pane->nests[i], width - NEST_INDENT);
}
