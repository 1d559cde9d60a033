/* Where in the past the screen is: a line from the oldest sample to the newest. */
#include "base/text.h"
#include "output/units.h"
#include "tui/ui.h"

#define DAY (86400 * NS_PER_SEC)

enum { TRACK_LEAST = 8 };

/* The wall clock where all three have it, since the time since boot may be of several boots. */
static void choose_clock(const struct moment moments[3], int64_t times[3])
{
	bool dated = moments[0].wall >= 0 && moments[0].wall <= moments[1].wall &&
		     moments[1].wall <= moments[2].wall;

	for (int i = 0; i < 3; i++)
		times[i] = MAX(dated ? moments[i].wall : moments[i].boot, 0);
}

void timeline_draw(struct ui *ui, struct pen pen)
{
	const struct source *source = ui->source;
	uint64_t first = source_first(source), last = source_last(source);
	struct moment moments[3] = { ui->store->now, ui->store->now,
				     source->newest ? source->newest->now : ui->store->now };
	struct buf start = { 0 }, end = { 0 };
	int64_t times[3];

	if (first != NOWHERE && source->past.at >= first)
		moments[0] = tape_time(source->past.tape, first);
	if (last != NOWHERE)
		moments[2] = tape_time(source->past.tape, last);
	choose_clock(moments, times);
	/* The header has the time of day alone, which in a recording is not enough. */
	units_put_local_time(&start, moments[0].wall, !source->live);
	buf_putc(&end, ' ');
	units_put_local_time(&end, moments[2].wall, times[2] - times[0] >= DAY / 2);
	if (times[2] > times[1]) {
		buf_puts(&end, "  -");
		units_put_duration(&end, (double)(times[2] - times[1]));
	}
	buf_pad(&end, ' ', 19 - (int)end.len);

	if (pen_room(&pen) >= (int)(start.len + end.len) + TRACK_LEAST) {
		pen_whole(&pen, INK_DIM, start.data);
		pen_skip(&pen, 1);
	}
	int cells = MAX(pen_room(&pen) - (int)end.len, 1);
	double share = times[2] > times[0]
			       ? (double)(times[1] - times[0]) / (double)(times[2] - times[0])
			       : 1;
	int before = (int)(CLAMP(share, 0, 1) * (cells - 1));

	pen_repeat(&pen, INK_WARN, canvas_glyph("━", "="), before);
	pen_whole(&pen, INK_WARN, canvas_glyph("●", "O"));
	pen_repeat(&pen, INK_DIM, canvas_glyph("─", "-"), cells - 1 - before);
	pen_whole(&pen, INK_PLAIN, end.data);
	buf_free(&start);
	buf_free(&end);
}
