/* A page's facts, flowed into columns under their sections' titles, and on into further pages. */
#ifndef DRILLTOP_TUI_VIEWS_PAGE_COLUMNS_H
#define DRILLTOP_TUI_VIEWS_PAGE_COLUMNS_H

#include "tui/views/page_facts.h"

/* The facts of one section, with the widths that they line up by. */
struct block {
	size_t first, end;
	int label_width, value_width, note_width;
	int lines;
	bool has_text;
};

struct page_columns {
	const struct facts *facts;
	ARRAY(struct block) blocks;
	int count, width, gap;    /* of the columns */
	int first_height, height; /* of the first page, and of the others; set by the caller */
};

/* The cells between two columns, or two graphs, on a page of this width. */
static inline int page_gap(int width)
{
	return width < 130 ? 2 : 4;
}

/* Release it with free(columns.blocks.at). */
void page_columns_init(struct page_columns *columns, const struct facts *facts, int width);
/* The fewest lines that hold everything on one page, or more than `most`. */
int page_columns_fit(const struct page_columns *columns, int most);
int page_columns_count_pages(const struct page_columns *columns);
/* The page that has the fact that is sought, or else the first. */
int page_columns_find_sought(const struct page_columns *columns);
/* Takes from the first page the lines that it leaves blank, and returns their number. */
int page_columns_trim_first(struct page_columns *columns);
/* Draws one page, and appends the titles of the sections that begin after it to `later`. */
void page_columns_draw(const struct page_columns *columns, int page, struct rect area,
		       struct buf *later);

#endif
