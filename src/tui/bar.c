#include "tui/bar.h"

#include "base/text.h"
#include "tui/follow.h"
#include "tui/tab_row.h"

/* The cells of " › ", and of " ..." in the place of the first names. */
enum { SEPARATOR = 3, OMISSION = 4 };

/* The text lasts until the scratch buffer is used again. */
static const char *name_of(const struct tab *tab, const struct view *view)
{
	if (view->ops->put_name)
		view->ops->put_name(view, scratch_clear());
	else
		buf_puts(scratch_clear(), K_(tab->title));
	return buf_text(&scratch);
}

/* "Tasks › 812 nginx › 815 worker". The later names take `needed` cells, and matter more. */
static void draw_trail(struct pen *pen, const struct tab *tab, const struct view *view, int needed)
{
	int with_own = needed + text_width(name_of(tab, view)) + (view->under ? SEPARATOR : 1);

	if (needed && with_own + (view->under ? OMISSION : 0) > pen_room(pen)) {
		pen_whole(pen, INK_DIM, canvas_glyph(" …", " ..."));
		return;
	}
	if (view->under)
		draw_trail(pen, tab, view->under, with_own);
	pen_whole(pen, INK_DIM, view->under ? canvas_glyph(" › ", " > ") : " ");
	pen_text(pen, needed ? INK_DIM : INK_LABEL, name_of(tab, view));
}

/* Appends whatever hides or marks rows, so that nobody takes part of a list for all of it. */
static void put_choices(const struct workspace *workspace, const struct pane *pane, struct buf *out)
{
	const struct table_def *table = pane->table->def;
	const struct scope *scope = &workspace->scope;
	size_t tagged = pane_tagged(pane);

	follow_put_state(workspace, pane, out);
	if (pane->filter)
		buf_printf(out, _("filter: %s  "), pane->filter);
	if (tagged)
		buf_printf(out, _("%zu tagged  "), tagged);
	if (pane->owner.table)
		return;
	if (scope->pid_count && schema_field(table, "pid"))
		buf_puts(out, _("chosen PIDs  "));
	if (scope->by_user && schema_field(table, "uid"))
		buf_printf(out, _("user: %s  "), workspace->user);
	if (scope->hide_kernel && schema_field(table, "kthread"))
		buf_puts(out, _("no kernel  "));
	if (scope->hide_idle)
		buf_puts(out, _("no idle  "));
}

static void put_position(const struct view *view, struct buf *out, bool terse)
{
	const struct pane *pane = view->list;

	buf_truncate(out, 0);
	if (view->ops->put_position)
		view->ops->put_position(view, out);
	if (!pane)
		return;
	int rows = (int)pane->listed.slots.count;
	bool scrolls = pane_rows(pane) > pane->rows_shown && pane->rows_shown;

	/* A longer word for "rows" must not cost the panes their names. */
	if (!scrolls && (!terse || rows < 10))
		buf_printf(out, P_("%d row", "%d rows", rows), rows);
	else if (!terse)
		buf_printf(out, K_("%d-%d of %d"), pane->top + 1, pane->top + pane->rows_shown,
			   pane_rows(pane));
	else if (pane_rows(pane) < 1000)
		buf_printf(out, "%d/%d", pane->cursor + 1, pane_rows(pane));
	else
		buf_printf(out, "%d%%", (int)((pane->cursor + 1L) * 100 / pane_rows(pane)));
}

/* The names of the panes matter more than the place in the list, but less than what hides rows. */
static void draw_tabs(struct ui *ui, const struct half *half, struct pen *pen, int room,
		      struct buf *position)
{
	for (int terse = 0; terse < 2 && workspace_is_ready(ui->workspace); terse++) {
		put_position(half->view, position, terse);
		if (tab_row_width(ui->workspace, half) + text_width(buf_text(position)) < room)
			break;
	}
	tab_row_draw(ui, half, pen, room - text_width(buf_text(position)) - 1, position->len);
}

void bar_draw(struct ui *ui, int index, struct pen pen)
{
	const struct half *half = &ui->workspace->halves[index];
	const struct view *view = half->view;
	struct buf choices = { 0 }, position = { 0 };

	if (view->list)
		put_choices(ui->workspace, view->list, &choices);
	int choices_width = text_width(buf_text(&choices));

	if (view->under && workspace_is_ready(ui->workspace))
		put_position(view, &position, false);
	if (view->under)
		draw_trail(&pen, half->tab, view, 0);
	else
		draw_tabs(ui, half, &pen, pen_room(&pen) - choices_width, &position);
	pen_skip(&pen,
		 MAX(pen_room(&pen) - choices_width - text_width(buf_text(&position)) - 1, 1));
	pen_text(&pen, INK_TAGGED, buf_text(&choices));
	pen_whole(&pen, INK_DIM, buf_text(&position));
	buf_free(&choices);
	buf_free(&position);
}
