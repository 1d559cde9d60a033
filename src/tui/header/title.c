#include "tui/header/title.h"

#include <string.h>

#include "base/text.h"
#include "model/probes.h"
#include "os/clock.h"
#include "output/cell.h"
#include "output/units.h"
#include "query/stalls.h"
#include "tui/header/figure.h"

/* The cells of the uptime, the loads and the counts of tasks, on a busy machine. */
enum { USUAL_COUNTS = 52 };

int64_t title_late_at(const struct workspace *workspace)
{
	return workspace->playback.sampled_at + workspace->settings->delay + 2 * NS_PER_SEC;
}

static bool put_stalls(const struct workspace *workspace, struct buf *out, int room)
{
	struct buf stalls = { 0 };
	bool any = stalls_put(&stalls, workspace->store, MISSING);

	if (any) {
		buf_puts(out, K_(", no answer: "));
		text_append(out, stalls.data, MAX(room - text_width(out->data), 0));
	}
	buf_free(&stalls);
	return any;
}

/* With too few descriptors there may still be rows, so no pane says why their cells are empty. */
static bool put_fault(const struct workspace *workspace, struct buf *out, int room)
{
	const struct table *system = workspace->vitals.system;
	const struct fault *fault =
		system ? store_fault(workspace->store, system->def->groups.at[0].reader) : NULL;

	if (!fault || fault->harmless)
		return false;
	buf_puts(out, ", ");
	text_append(out, fault_reason(fault), MAX(room - text_width(out->data), 0));
	return true;
}

/* Appends whether the figures are current, and returns the ink for that. */
static enum ink put_state(struct ui *ui, struct buf *out, int room)
{
	int64_t now = clock_boot();
	struct error why;

	if (source_is_rewound(ui->workspace->source)) {
		buf_puts(out, ui->workspace->playback.play_at ? K_("playing")
			      : ui->workspace->source->live   ? K_("PAUSED")
							      : K_("REPLAY"));
		return INK_WARN;
	}
	if (ui->workspace->playback.ended) {
		buf_puts(out, K_("last sample"));
		return INK_WARN;
	}
	if (live_is_lost(ui->workspace->source->live, &why)) {
		buf_printf(out, K_("LINK LOST %jds: "),
			   (intmax_t)((now - ui->workspace->playback.sampled_at) / NS_PER_SEC));
		text_append(out, why.text, MAX(room - text_width(out->data), 0));
		return INK_BAD;
	}
	if (now >= title_late_at(ui->workspace)) {
		buf_printf(out, K_("STALE %jds"),
			   (intmax_t)((now - ui->workspace->playback.sampled_at) / NS_PER_SEC));
		return INK_BAD;
	}
	if (ui->header.pace_delay != ui->workspace->settings->delay) {
		ui->header.pace_delay = ui->workspace->settings->delay;
		buf_truncate(&ui->header.pace, 0);
		buf_printf(&ui->header.pace,
			   ui->workspace->options->sysroot ? _("sysroot %gs") : _("live %gs"),
			   (double)ui->header.pace_delay / NS_PER_SEC);
	}
	buf_puts(out, buf_text(&ui->header.pace));
	if (put_fault(ui->workspace, out, room))
		return INK_BAD;
	return put_stalls(ui->workspace, out, room) ? INK_WARN : INK_GOOD;
}

static void draw_tracing(struct workspace *workspace, struct pen *pen)
{
	struct buf text = { 0 }, lost = { 0 };

	if (!probes_attached(workspace->store))
		return;
	struct value count = cell_put_named(&lost, workspace->vitals.system, "trace.lost");
	bool lossy = value_number(&count) > 0;

	buf_printf(&text, lossy ? _("  TRACE lost %s") : _("  TRACE"), lost.data);
	pen_whole(pen, lossy ? INK_BAD : INK_WARN, text.data);
	buf_free(&text);
	buf_free(&lost);
}

/* The row of the exits that were lost has no CPU time, so it would come last in a list. */
static void draw_lost_exits(struct workspace *workspace, struct pen *pen)
{
	const struct table *table = store_table(workspace->store, "exited");

	if (!table || !table->row_count || !table->def->key)
		return;
	table_for_each(slot, table) {
		const char *key = value_text(table, slot, table->def->key);

		if (!key || strcmp(key, "lost") != 0)
			continue;
		struct value count = value_of_field(table, slot, schema_field(table->def, "count"));

		if (!(value_number(&count) > 0))
			continue;
		buf_printf(scratch_clear(), _("  exits lost %.0f"), value_number(&count));
		pen_whole(pen, INK_BAD, scratch.data);
	}
}

/* Appends those states that any process is in, as "3 blocked" or, if `brief`, as "3D". */
static void put_odd_states(struct workspace *workspace, struct buf *out, bool brief)
{
	static const struct {
		const char *figure, *words;
		char letter;
	} states[] = {
		{ "tasks.blocked", N_("  %.0f blocked"), 'D' },
		{ "tasks.stopped", N_("  %.0f stopped"), 'T' },
		{ "tasks.zombie", N_("  %.0f zombie"), 'Z' },
	};

	for (size_t i = 0; i < COUNT_OF(states); i++) {
		double count = vitals_number(&workspace->vitals, states[i].figure);

		if (count > 0 && brief)
			buf_printf(out, " %.0f%c", count, states[i].letter);
		else if (count > 0)
			buf_printf(out, K_(states[i].words), count);
	}
}

/* On a narrow screen, processes in an odd state take the room of the uptime. */
static void draw_counts(struct workspace *workspace, struct pen *pen, bool with_events)
{
	struct buf odd = { 0 };

	put_odd_states(workspace, &odd, COLS < ROOMY_SCREEN);
	if (!odd.len || pen_room(pen) >= USUAL_COUNTS + text_width(odd.data))
		figure_draw(workspace, pen, K_("  up "), "uptime", 0);
	figure_draw(workspace, pen, K_("  load "), "load.1m", 0);
	figure_draw(workspace, pen, " ", "load.5m", 0);
	figure_draw(workspace, pen, " ", "load.15m", 0);
	figure_draw(workspace, pen,
		    pen_room(pen) > 24 + (int)odd.len ? K_("  running ") : K_(" run "),
		    cell_runnable_name(workspace->vitals.system), 0);
	figure_draw(workspace, pen, K_("  tasks "), "tasks", 0);
	pen_whole(pen, INK_WARN, buf_text(&odd));
	buf_free(&odd);
	figure_draw(workspace, pen, K_("  threads "), "threads", 0);
	figure_draw(workspace, pen, K_("  CPUs "), "cpus", 0);
	if (!with_events)
		return;
	figure_draw(workspace, pen, K_("  forks/s "), "forks:rate", 0);
	figure_draw(workspace, pen, K_("  switches/s "), "conswitches:rate", 0);
	figure_draw(workspace, pen, K_("  IRQs/s "), "irqs:rate", 0);
}

/* From the right: the time and state come first, then the rest as far as it fits. */
void title_draw(struct ui *ui, struct pen *pen, bool with_events)
{
	struct buf *text = scratch_clear();

	units_put_local_time(text, ui->workspace->store->now.wall, false);
	size_t time_len = text->len;

	buf_puts(text, "  ");
	enum ink ink = put_state(ui, text, pen_room(pen) - 9 /* for the host's name */);
	struct pen left = pen_take(pen, pen_room(pen) - text_width(text->data) - 1);

	pen_skip(pen, 1);
	text->data[time_len] = '\0';
	pen_whole(pen, INK_PLAIN, workspace_is_ready(ui->workspace) ? text->data : " ");
	pen_whole(pen, ink, " ");
	pen_whole(pen, ink, text->data + time_len + 1);
	if (!workspace_is_ready(ui->workspace))
		return;

	struct pen host = pen_take(&left, MIN(text_width(ui->workspace->store->host.name),
					      MAX(pen_room(&left) - 52, 8)));

	pen_text(&host, INK_LABEL, ui->workspace->store->host.name);
	draw_tracing(ui->workspace, &left);
	draw_lost_exits(ui->workspace, &left);
	draw_counts(ui->workspace, &left, with_events);
}
