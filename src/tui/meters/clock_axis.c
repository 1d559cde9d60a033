#include "tui/meters/clock_axis.h"

#include <string.h>

#include "output/units.h"
#include "tui/term/scratch.h"

enum { LABEL_WIDTH = 9 };

/* A recording may have gaps, so each column's time is read from the tape. */
void clock_axis_update(struct clock_axis *axis, const struct workspace *workspace, int columns,
		       uint32_t zoom)
{
	const struct playhead *past = &workspace->source->past;
	uint64_t at = past->tape ? past->at : NOWHERE;

	if (axis->frame == workspace->store->frame && axis->columns == columns &&
	    axis->zoom == zoom)
		return;
	axis->frame = workspace->store->frame;
	axis->columns = columns;
	axis->zoom = zoom;
	axis->ends.count = 0;
	ARRAY_PUSH(axis->ends, workspace->store->now.wall);
	while (at != NOWHERE && (int)axis->ends.count <= columns) {
		uint64_t earlier = tape_back(past->tape, at, zoom);

		if (earlier == at)
			break;
		at = earlier;
		ARRAY_PUSH(axis->ends, tape_time(past->tape, at).wall);
	}
}

void clock_axis_draw_times(const struct clock_axis *axis, struct pen pen)
{
	int known = MAX((int)axis->ends.count - 1, 1);
	int every = axis->columns >= 60 ? 20 : 15;

	for (int age = 0; age < known && age + LABEL_WIDTH < axis->columns; age += every) {
		struct pen label = pen;

		if (axis->ends.at[age] == TIME_UNKNOWN)
			continue;
		pen_skip(&label, axis->columns - age - LABEL_WIDTH - 1);
		buf_putc(scratch_clear(), ' ');
		units_put_local_time(&scratch, axis->ends.at[age], false);
		pen_whole(&label, INK_DIM, scratch.data);
		pen_whole(&label, INK_FRAME, canvas_glyph("╵", "'"));
	}
}

/* The columns that a finding covers, from the left. */
struct span {
	int first, last;
	const struct incident *incident;
};

static bool covers(const struct incident *incident, int64_t start, int64_t end)
{
	/* One that began as a sample was taken belongs to the interval after it. */
	return start != TIME_UNKNOWN && incident->until > start &&
	       (incident->since < end || incident->until <= end);
}

static bool find_span(const struct clock_axis *axis, const struct incident *incident,
		      struct span *span)
{
	*span = (struct span){ axis->columns, -1, incident };
	for (int age = 0; age + 1 < (int)axis->ends.count; age++) {
		if (!covers(incident, axis->ends.at[age + 1], axis->ends.at[age]))
			continue;
		span->first = axis->columns - 1 - age;
		span->last = MAX(span->last, span->first);
	}
	return span->last >= 0;
}

/* The worst come last, and so are drawn on top. */
static int compare_spans(const void *a, const void *b)
{
	const struct span *one = a, *other = b;

	if (one->incident->severity != other->incident->severity)
		return COMPARE(one->incident->severity, other->incident->severity);
	return COMPARE(one->first, other->first);
}

static enum ink ink_of(const struct span *span)
{
	return severity_ink(span->incident->severity);
}

static struct pen pen_from(struct pen pen, int column)
{
	pen_skip(&pen, column);
	return pen;
}

/* Takes the cells, unless one of them is taken or off the axis. */
static bool take_cells(bool *taken, int columns, int first, int count)
{
	if (first < 0 || first + count > columns || memchr(taken + first, true, (size_t)count))
		return false;
	memset(taken + first, true, (size_t)count);
	return true;
}

/* A name goes inside a long span, else before it, else after it. False if there is no room. */
static bool draw_name(const struct span *span, struct pen pen, bool *marked, bool *named,
		      int columns)
{
	buf_printf(scratch_clear(), " %s ", thresholds_name(span->incident->kind));
	int width = (int)scratch.len, at = span->first + 1;

	if (at + width > span->last || !take_cells(named, columns, at, width)) {
		at = span->first - width;
		if (!take_cells(marked, columns, at, width))
			at = take_cells(marked, columns, span->last + 1, width) ? span->last + 1
										: -1;
	}
	pen = pen_from(pen, at);
	return at >= 0 && pen_whole(&pen, ink_of(span), scratch.data);
}

static void draw_spans(const struct span *spans, size_t count, struct pen pen, int columns,
		       struct buf *unnamed)
{
	bool is_told[RULE_COUNT] = { false };
	bool *marked = mem_zero((size_t)columns, sizeof(bool));
	bool *named = mem_zero((size_t)columns, sizeof(bool));

	for (size_t i = 0; i < count; i++) {
		struct pen line = pen_from(pen, spans[i].first);
		int length = spans[i].last - spans[i].first + 1;

		pen_repeat(&line, ink_of(&spans[i]), canvas_glyph("━", "="), length);
		memset(marked + spans[i].first, true, (size_t)length);
	}
	for (size_t i = 0; i < count; i++) {
		struct pen start = pen_from(pen, spans[i].first);

		pen_whole(&start, ink_of(&spans[i]), canvas_glyph("▲", "^"));
		named[spans[i].first] = true;
	}
	for (size_t i = count; i-- > 0;)
		is_told[spans[i].incident->kind] |=
			draw_name(&spans[i], pen, marked, named, columns);
	for (size_t i = count; i-- > 0;) {
		int kind = spans[i].incident->kind;

		if (!is_told[kind])
			buf_printf(unnamed, "%s%s", unnamed->len ? ", " : "",
				   thresholds_name(kind));
		is_told[kind] = true;
	}
	free(marked);
	free(named);
}

/* A replay knows those of the whole recording. */
static struct incidents gather(const struct workspace *workspace)
{
	struct finding_list surveyed =
		findings_list(workspace->survey ? workspace->survey->findings : NULL);
	struct incidents all = { 0 };
	struct incident incident;

	for (size_t i = 0; i < surveyed.count; i++)
		if (incident_of(surveyed.at[i], &incident))
			ARRAY_PUSH(all, incident);
	for (size_t i = 0; i < workspace->incidents.count; i++)
		ARRAY_PUSH(all, workspace->incidents.at[i]);
	return all;
}

int clock_axis_draw_findings(const struct clock_axis *axis, const struct workspace *workspace,
			     struct pen pen, struct buf *unnamed)
{
	struct incidents incidents = gather(workspace);
	struct span *spans = mem_zero(incidents.count + 1, sizeof(*spans));
	size_t count = 0;

	for (size_t i = 0; i < incidents.count; i++)
		count += find_span(axis, &incidents.at[i], &spans[count]);
	qsort(spans, count, sizeof(*spans), compare_spans);
	if (pen_room(&pen) && axis->columns > 0)
		draw_spans(spans, count, pen, axis->columns, unnamed);
	free(spans);
	free(incidents.at);
	return (int)count;
}
