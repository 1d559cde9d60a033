/* Moving through the past. */
#include "base/when.h"
#include "os/clock.h"
#include "output/units.h"
#include "query/peak.h"
#include "tui/actions/actions.h"
#include "tui/draw.h"
#include "tui/list/cells.h"
#include "tui/overlays/prompt.h"

#define MINUTE (60 * NS_PER_SEC)

static void go_live(struct workspace *workspace)
{
	source_resume(workspace->source);
	series_cache_free(&workspace->series);
}

void act_pause(struct ui *ui, int key)
{
	struct source *source = ui->workspace->source;

	(void)key;
	if (!source->live && source->past.at == source_last(source))
		ui_say(ui, true, _("The recording ends here."));
	else if (!source->live)
		ui->workspace->playback.play_at =
			ui->workspace->playback.play_at ? 0 : clock_boot();
	else if (source_is_rewound(source))
		go_live(ui->workspace);
	else if (workspace_is_ready(ui->workspace))
		source_pause(source);
}

/* Says why, if there is no past to move in. */
static bool has_past(struct ui *ui)
{
	ui->workspace->playback.play_at = 0;
	if (source_first(ui->workspace->source) != NOWHERE && workspace_is_ready(ui->workspace))
		return true;
	ui_say(ui, true,
	       ui->workspace->source->ring && !workspace_is_ready(ui->workspace)
		       ? _("There is no past yet.")
		       : _("No past is kept; --history gives it more room."));
	return false;
}

void act_step(struct ui *ui, int key)
{
	struct source *source = ui->workspace->source;
	int direction = key == ']' || key == '}' ? 1 : -1;

	if (!has_past(ui))
		return;
	uint64_t first = source_first(source), last = source_last(source);
	/* The frame that is shown may have been dropped from the ring since. */
	bool dropped = source->past.at < first || source->past.at == NOWHERE;
	uint64_t at = dropped ? first : source->past.at;

	if (dropped)
		workspace_seek(ui->workspace, first);
	else if (direction > 0 && at == last && source->newest)
		go_live(ui->workspace);
	else if (direction > 0 && at == last)
		ui_say(ui, true,
		       source->live ? _("This is the present.") : _("The recording ends here."));
	else if (direction < 0 && at == first)
		ui_say(ui, true, _("This is the oldest sample."));
	else if (key == '[' || key == ']')
		workspace_seek(ui->workspace, tape_step(source->past.tape, at, direction));
	else
		workspace_seek(ui->workspace,
			       MAX(tape_move(source->past.tape, at, direction * MINUTE), first));
}

/* Of the row that has been selected; or if none has, of whichever row had the most. */
void act_peak(struct ui *ui, int key)
{
	struct pane *pane = ui_pane(ui), *part = pane->following ? pane->part : ui_part(ui);
	struct peak peak = { part->table,
			     &part->listed,
			     part->listed.sort.by,
			     pane->following ? pane->selected : 0,
			     .window = windows_span(ui->workspace->source->windows),
			     .should_stop = terminal_has_input };
	struct error ignored;

	(void)key;
	if (peak.figure.field->spec.unit == UNIT_NONE &&
	    (!part->table->def->spec.activity ||
	     !names_selector(part->table->def, part->table->def->spec.activity, false, &peak.figure,
			     &ignored))) {
		ui_say(ui, true, _("Sort by an amount first."));
		return;
	}
	if (!has_past(ui))
		return;
	/* It reads all of the past, which can take a while. */
	ui_say(ui, false, _("Searching the past; any key stops it."));
	draw_screen(ui);
	peak_find(&peak, ui->workspace->source->past.tape, source_first(ui->workspace->source),
		  source_last(ui->workspace->source));
	if (peak.stopped || peak.at == NOWHERE) {
		ui_say(ui, true,
		       peak.stopped ? _("The search was cut short.")
				    : _("That column has no values."));
		return;
	}
	workspace_seek(ui->workspace, peak.at);
	pane->part = part;
	pane->selected = peak.holder;
	pane->following = true;

	struct buf *text = scratch_clear();
	uint32_t slot = table_find(part->table, peak.holder);

	names_put_selector(text, &peak.figure);
	buf_putc(text, ' ');
	units_put_number(text, &peak.figure, peak.value);
	if (slot != NONE) {
		buf_puts(text, ", ");
		row_put_name(text, part->table, slot);
	}
	ui_say(ui, false, _("Peak: %s"), text->data);
}

static bool go_to(struct ui *ui, const char *text, struct error *error)
{
	struct source *source = ui->workspace->source;
	struct tape *tape = source->past.tape;
	uint64_t first = source_first(source), last = source_last(source);
	int64_t when;

	if (!*text || first == NOWHERE)
		return true;
	struct when_span span = { tape_time(tape, first).wall, tape_time(tape, last).wall };

	if (!when_parse(text, span, false, &when, error))
		return false;
	uint64_t at = tape_find(tape, when, 1);

	workspace_seek(ui->workspace, CLAMP(at, first, last));
	if (when < span.first - NS_PER_SEC || when > span.last)
		ui_say(ui, true, _("There is no sample of that time; this is the nearest."));
	return true;
}

void act_go_to(struct ui *ui, int key)
{
	static const struct prompt_ops ops = { .accept = go_to };

	(void)key;
	if (has_past(ui))
		prompt_open(ui, _("Go to:"), NULL, _("as in 10:42, 2026-12-25 10:42:07 or -5m"),
			    &ops);
}

void act_mark(struct ui *ui, int key)
{
	struct workspace *workspace = ui->workspace;

	(void)key;
	if (workspace->mark.store)
		mark_clear(&workspace->mark);
	else if (workspace_is_ready(workspace))
		mark_set(&workspace->mark, workspace->store);
	else
		ui_say(ui, true, _("There is no sample to mark yet."));
}
