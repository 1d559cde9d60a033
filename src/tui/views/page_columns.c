#include "tui/views/page_columns.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "tui/term/chart.h"
#include "tui/term/scratch.h"
#include "tui/term/sentence.h"

enum {
	/* Two of the narrowest fit in 80 cells. */
	COLUMN_LEAST = 38,
	COLUMN_MOST = 78,
	GAUGE_LEAST = 3,
	GAUGE_MOST = 24,
	INDENT = 2,
	TEXT_LINES = 4,
	/* A section starts at the foot of a column only if this many of its lines fit there. */
	SPLIT_LEAST = 3,
};

/* Where the next line goes. */
struct flow {
	const struct page_columns *columns;
	int page, column, line;
	bool tight; /* sections have no line between them, and may start at the foot of a column */
	int drawn;  /* the page, or -1 */
	struct rect area;
	int first_lines; /* the most that a column of the first page has taken */
	int sought_page;
};

static int tail_width(const struct fact *fact)
{
	return text_width(fact->note) + (isnan(fact->fullness) ? 0 : 1 + GAUGE_LEAST);
}

/* Room for a fact's figures, whatever they are just now. */
static int steady_width(const struct fact *fact)
{
	return fact->is_text || !*fact->note ? 8 : 22;
}

/* A field's help is its label only where that leaves room for the figures. */
static const char *label_of(const struct fact *fact, int width)
{
	bool fits = text_width(fact->label) + 1 + steady_width(fact) <= width;

	return fits || !fact->name ? fact->label : fact->name;
}

/* Whether a text is too long to follow its label. */
static bool goes_below(const struct fact *fact, int width)
{
	return fact->is_text &&
	       text_width(label_of(fact, width)) + 1 + text_width(fact->value) > width;
}

/* It is broken between words. A path is broken anywhere, since its spaces matter. */
static bool is_prose(const struct fact *fact)
{
	return *fact->value != '/' && strchr(fact->value, ' ');
}

static int count_lines(const struct fact *fact, int width)
{
	int room = MAX(width - INDENT, 1);

	if (!goes_below(fact, width))
		return 1;
	if (is_prose(fact))
		return 1 + sentence_lines(fact->value, room);
	return 1 + MIN((text_width(fact->value) + room - 1) / room, TEXT_LINES);
}

static void measure(const struct facts *facts, struct block *block, int width)
{
	int tail = 0;

	for (size_t i = block->first; i < block->end; i++) {
		const struct fact *fact = &facts->all.at[i];

		block->label_width = MAX(block->label_width, text_width(label_of(fact, width)) + 1);
		block->has_text |= fact->is_text;
		if (fact->is_text)
			continue;
		block->value_width = MAX(block->value_width, text_width(fact->value));
		tail = MAX(tail, tail_width(fact));
		if (!isnan(fact->fullness))
			block->note_width = MAX(block->note_width, text_width(fact->note));
	}
	/* Most figures are of up to six cells, and should not move as they change. */
	if (block->label_width + 6 + tail <= width)
		block->value_width = MAX(block->value_width, 6);
	block->label_width += block->label_width + block->value_width + tail < width;
	block->label_width = MIN(block->label_width, MAX(width - block->value_width, 0));
	block->lines = 1;
	for (size_t i = block->first; i < block->end; i++)
		block->lines += count_lines(&facts->all.at[i], width);
}

/* Where no outline gives short labels, the columns widen for the fields' help. */
static int wanted_width(const struct facts *facts)
{
	int widest = 0;
	size_t named = 0;

	for (size_t i = 0; i < facts->all.count; i++) {
		const struct fact *fact = &facts->all.at[i];

		widest = MAX(widest, text_width(fact->label) + 1 + steady_width(fact));
		named += fact->name != NULL;
	}
	return named * 2 > facts->all.count ? CLAMP(widest, COLUMN_LEAST, COLUMN_MOST)
					    : COLUMN_LEAST;
}

void page_columns_init(struct page_columns *columns, const struct facts *facts, int width)
{
	*columns = (struct page_columns){ .facts = facts };
	for (size_t i = 0; i < facts->all.count; i++) {
		if (!i || facts->all.at[i].section != facts->all.at[i - 1].section)
			ARRAY_PUSH(columns->blocks, (struct block){ .first = i });
		columns->blocks.at[columns->blocks.count - 1].end = i + 1;
	}
	int wanted = wanted_width(facts), gap = page_gap(width);
	int fitting = (width + gap) / (wanted + gap);
	/* Beyond three, wider columns serve better than more of them. */
	int roomy = MAX((width + gap) / (wanted + 10), MIN(fitting, 3));
	int needed = (int)(columns->blocks.count + facts->all.count / 8);

	columns->count = MAX(MIN(roomy, needed), 1);
	columns->gap = gap;
	columns->width =
		CLAMP((width + columns->gap) / columns->count - columns->gap, 0, COLUMN_MOST);
	for (size_t i = 0; i < columns->blocks.count; i++)
		measure(facts, &columns->blocks.at[i], columns->width);
}

static void draw_gauge(const struct fact *fact, struct pen pen)
{
	pen_skip(&pen, 1);
	pen.end = MIN(pen.end, pen.x + GAUGE_MOST);
	if (!isnan(fact->fullness) && pen_room(&pen) >= GAUGE_LEAST)
		chart_gauge(&pen, fact->fullness);
}

static enum ink value_ink(const struct fact *fact)
{
	bool is_tight = fact->ink == INK_PLAIN && chart_ink(fact->fullness) != INK_CHART;

	return is_tight                 ? chart_ink(fact->fullness)
	       : fact->ink == INK_PLAIN ? INK_STRONG
					: fact->ink;
}

static void draw_fact(const struct fact *fact, const struct block *block, struct rect area)
{
	struct pen pen = pen_at(area, 0);

	pen.selected = fact->is_sought;
	if (pen.selected)
		pen_fill(&pen, INK_PLAIN);
	if (goes_below(fact, area.width)) {
		struct rect below = { area.x + INDENT, area.y + 1, area.width - INDENT,
				      area.height - 1 };

		pen_text(&pen, INK_PLAIN, label_of(fact, area.width));
		if (is_prose(fact))
			sentence_draw(below, 0, value_ink(fact), fact->value);
		else
			canvas_wrap(below, value_ink(fact), fact->value);
		return;
	}
	/* What is long moves out of line, toward its label. */
	int value_width = block->has_text ? text_width(fact->value) : block->value_width;
	int indent = area.width - value_width - tail_width(fact);

	indent = MIN(MAX(indent, text_width(label_of(fact, area.width)) + 1), block->label_width);
	struct pen label = pen_take(&pen, indent - 1);

	pen_text(&label, INK_PLAIN, label_of(fact, area.width));
	pen_skip(&pen, 1);
	int start = pen.x;

	pen_right(&pen, value_ink(fact), fact->value, value_width);
	pen_whole(&pen, INK_DIM, fact->note);
	pen_skip(&pen, start + block->value_width + block->note_width - pen.x);
	draw_gauge(fact, pen);
}

static int height_of(const struct flow *flow)
{
	return MAX(flow->page ? flow->columns->height : flow->columns->first_height, 1);
}

static void next_column(struct flow *flow)
{
	flow->line = 0;
	flow->column = (flow->column + 1) % flow->columns->count;
	flow->page += !flow->column;
}

/* Takes the next lines. They have no height unless their page is being drawn. */
static struct rect take_lines(struct flow *flow, int lines)
{
	int width = flow->columns->width, room = height_of(flow) - flow->line;
	struct rect area = { flow->area.x + flow->column * (width + flow->columns->gap),
			     flow->area.y + flow->line, width,
			     flow->page == flow->drawn ? MIN(lines, room) : 0 };

	flow->line += lines;
	if (!flow->page)
		flow->first_lines = MAX(flow->first_lines, flow->line);
	return area;
}

/* A column of one line has room only for facts. */
static void add_title(struct flow *flow, const char *title)
{
	if (height_of(flow) < 2)
		return;
	struct pen pen = pen_at(take_lines(flow, 1), 0);

	pen_text(&pen, INK_LABEL, title);
	pen_skip(&pen, 1);
	pen_repeat(&pen, INK_DIM, canvas_glyph("─", "-"), pen_room(&pen));
}

static void begin_block(struct flow *flow, const struct block *block)
{
	if (!flow->line)
		return;
	int gap = !flow->tight, room = height_of(flow) - flow->line - gap;

	if (block->lines <= room || (flow->tight && room >= SPLIT_LEAST))
		flow->line += gap;
	else
		next_column(flow);
}

static void add_block(struct flow *flow, const struct block *block)
{
	const struct fact *facts = flow->columns->facts->all.at;

	add_title(flow, facts[block->first].section->title);
	for (size_t i = block->first; i < block->end; i++) {
		int lines = count_lines(&facts[i], flow->columns->width);

		if (i > block->first && flow->line + lines > height_of(flow)) {
			next_column(flow);
			add_title(flow, facts[i].section->title);
		}
		struct rect area = take_lines(flow, lines);

		if (facts[i].is_sought)
			flow->sought_page = flow->page;
		if (area.height > 0)
			draw_fact(&facts[i], block, area);
	}
}

/* Returns it as it stands after the last line. */
static struct flow run_flow(struct flow flow, struct buf *later)
{
	for (size_t i = 0; i < flow.columns->blocks.count; i++) {
		const struct block *block = &flow.columns->blocks.at[i];

		begin_block(&flow, block);
		add_block(&flow, block);
		if (later && flow.page > flow.drawn)
			buf_printf(later, "%s%s", later->len ? ", " : "",
				   flow.columns->facts->all.at[block->first].section->title);
	}
	return flow;
}

/* It is tight only where that saves a page. */
static struct flow best_flow(const struct page_columns *columns)
{
	struct flow loose = { columns, .drawn = -1 };
	struct flow tight = { columns, .drawn = -1, .tight = true };

	return run_flow(tight, NULL).page < run_flow(loose, NULL).page ? tight : loose;
}

int page_columns_fit(const struct page_columns *columns, int most)
{
	struct page_columns trial = *columns;
	int lines = 0;

	for (size_t i = 0; i < columns->blocks.count; i++)
		lines = MAX(lines, CLAMP(columns->blocks.at[i].lines, 1, most));
	for (; lines && lines <= most; lines++) {
		trial.first_height = trial.height = lines;
		struct flow flow = { &trial, .drawn = -1, .tight = lines == most };

		if (!run_flow(flow, NULL).page)
			break;
	}
	return lines;
}

int page_columns_count_pages(const struct page_columns *columns)
{
	return run_flow(best_flow(columns), NULL).page + 1;
}

int page_columns_find_sought(const struct page_columns *columns)
{
	return run_flow(best_flow(columns), NULL).sought_page;
}

int page_columns_trim_first(struct page_columns *columns)
{
	int blank = MAX(columns->first_height - run_flow(best_flow(columns), NULL).first_lines, 0);

	columns->first_height -= blank;
	return blank;
}

void page_columns_draw(const struct page_columns *columns, int page, struct rect area,
		       struct buf *later)
{
	struct flow flow = best_flow(columns);

	flow.drawn = page;
	flow.area = area;
	if (area.height > 0)
		run_flow(flow, later);
}
