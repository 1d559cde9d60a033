#include "tui/header/timeline.h"

#include "base/text.h"
#include "findings/survey.h"
#include "output/units.h"

#define DAY (86400 * NS_PER_SEC)

enum { TRACK_LEAST = 8 };

/* What one cell of the track shows. A later one hides an earlier one. */
enum mark {
	MARK_NONE,
	MARK_HOLE,
	MARK_LASTS,                                       /* plus a finding's severity */
	MARK_BEGINS = MARK_LASTS + SEVERITY_CRITICAL + 1, /* the same */
};

struct track {
	int64_t start, end;
	int cells;
	uint8_t *marks;
};

static int cell_at(const struct track *track, double time)
{
	double length = (double)track->end - (double)track->start;
	double share = length > 0 ? (time - (double)track->start) / length : 1;

	return (int)(CLAMP(share, 0, 1) * (track->cells - 1));
}

static void mark_span(const struct track *track, int64_t since, int64_t length, int mark)
{
	int last = cell_at(track, (double)since + (double)length);

	for (int cell = cell_at(track, (double)since); since >= 0 && cell <= last; cell++)
		track->marks[cell] = (uint8_t)MAX(track->marks[cell], mark);
}

static void mark_survey(const struct track *track, const struct survey *survey)
{
	struct finding_list list = findings_list(survey->findings);
	struct holes holes = coverage_holes(findings_coverage(survey->findings));

	for (size_t i = 0; i < holes.count; i++)
		mark_span(track, holes.at[i].since, holes.at[i].length, MARK_HOLE);
	free(holes.at);
	for (size_t i = 0; i < list.count; i++) {
		const struct finding *finding = list.at[i];
		int severity = (int)finding->severity;

		mark_span(track, finding->since, finding->duration, MARK_LASTS + severity);
		mark_span(track, finding->since, 0, MARK_BEGINS + severity);
	}
}

static void draw_cell(struct pen *pen, int mark, bool passed)
{
	if (mark >= MARK_BEGINS)
		pen_whole(pen, severity_ink(mark - MARK_BEGINS), canvas_glyph("▲", "^"));
	else if (mark >= MARK_LASTS)
		pen_whole(pen, severity_ink(mark - MARK_LASTS), canvas_glyph("■", "#"));
	else if (mark == MARK_HOLE)
		pen_whole(pen, INK_DIM, canvas_glyph("·", "."));
	else if (passed)
		pen_whole(pen, INK_WARN, canvas_glyph("━", "="));
	else
		pen_whole(pen, INK_DIM, canvas_glyph("─", "-"));
}

/* The wall clock where all three have it, since the time since boot may be of several boots.
 * Returns whether it is that. */
static bool choose_clock(const struct moment moments[3], int64_t times[3])
{
	bool dated = moments[0].wall >= 0 && moments[0].wall <= moments[1].wall &&
		     moments[1].wall <= moments[2].wall;

	for (int i = 0; i < 3; i++)
		times[i] = MAX(dated ? moments[i].wall : moments[i].boot, 0);
	return dated;
}

void timeline_draw(const struct workspace *workspace, struct pen pen)
{
	const struct source *source = workspace->source;
	uint64_t first = source_first(source), last = source_last(source);
	struct moment moments[3] = { workspace->store->now, workspace->store->now,
				     source->newest ? source->newest->now : workspace->store->now };
	struct buf start = { 0 }, end = { 0 };
	int64_t times[3];

	if (first != NOWHERE && source->past.at >= first)
		moments[0] = tape_time(source->past.tape, first);
	if (last != NOWHERE)
		moments[2] = tape_time(source->past.tape, last);
	bool dated = choose_clock(moments, times);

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
	struct track track = { times[0], times[2], cells, mem_zero((size_t)cells, 1) };
	int here = cell_at(&track, (double)times[1]);

	if (workspace->survey && dated)
		mark_survey(&track, workspace->survey);
	for (int cell = 0; cell < cells; cell++) {
		if (cell == here)
			pen_whole(&pen, INK_WARN, canvas_glyph("●", "O"));
		else
			draw_cell(&pen, track.marks[cell], cell < here);
	}
	free(track.marks);
	pen_whole(&pen, INK_PLAIN, end.data);
	buf_free(&start);
	buf_free(&end);
}
