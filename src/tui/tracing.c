/* The key that attaches and detaches the probes, and what the screen says of them. */
#include "model/probes.h"
#include "output/cell.h"
#include "tui/actions.h"

void act_trace(struct ui *ui, int key)
{
	struct buf *names = ui_scratch(ui);

	(void)key;
	if (source_is_finite(ui->source)) {
		ui_say(ui, true, _("Cannot trace: these samples have been taken already."));
		return;
	}
	if (!probes_are_known_to(ui->store->schema)) {
		ui_say(ui, true, _("Cannot trace: the drilltop there has no --trace."));
		return;
	}
	ui->probes = ui->probes ? 0 : ui->options->probes ? ui->options->probes : PROBES_USUAL;
	ui->probes_told = false;
	probes_put(names, ui->probes);
	if (ui->probes)
		ui_say(ui, false, _("Tracing %s; x stops it."), names->data);
	else
		ui_say(ui, false, _("Tracing is off."));
}

void tracing_heed(struct ui *ui)
{
	const struct source *source = ui->source;
	const struct store *newest = source->newest ? source->newest : source->store;
	const struct fault *fault = store_fault(newest, PROBES_READER);

	if (!fault || !ui->probes || ui->probes_told)
		return;
	ui->probes_told = true;
	ui_say(ui, true, _("Cannot trace: %s."), fault_reason(fault));
	if (!fault->harmless)
		ui->probes = 0;
}

void tracing_draw(struct ui *ui, struct pen *pen)
{
	struct buf text = { 0 }, lost = { 0 };

	if (!probes_attached(ui->store))
		return;
	struct value count = cell_put_named(&lost, store_table(ui->store, "system"), "trace.lost");
	bool lossy = value_number(&count) > 0;

	buf_printf(&text, lossy ? _("  TRACE lost %s") : _("  TRACE"), lost.data);
	pen_whole(pen, lossy ? INK_BAD : INK_WARN, text.data);
	buf_free(&text);
	buf_free(&lost);
}
