/* What a page says of its row in this frame: the plan's items that have something to tell. */
#ifndef DRILLTOP_TUI_VIEWS_PAGE_FACTS_H
#define DRILLTOP_TUI_VIEWS_PAGE_FACTS_H

#include "tui/term/canvas.h"
#include "tui/views/page_plan.h"

struct page_row {
	const struct table *table;
	uint32_t slot;
	bool by_name;               /* every field, as filters and scripts name it and see it */
	const struct field *sought; /* it gets a line even if it has nothing to tell; or NULL */
};

/* As in "Open files  41 of 1024 ■·····". Its texts are not yet sanitised. */
struct fact {
	const struct page_section *section;
	const char *name; /* to stand in for a label that is too long; else NULL */
	char *label, *value;
	char *note; /* it follows the value at once, so it starts with a comma or a space */
	enum ink ink;
	bool is_text, is_sought;
	double fullness; /* of its limit, from 0 to 1; NAN if it has none */
};

/* A zeroed one is empty. */
struct facts {
	ARRAY(struct fact) all; /* section by section */
	bool has_unread;        /* something is left out because nobody had asked for it */
};

void facts_gather(struct facts *facts, struct page_plan *plan, const struct page_row *row);
void facts_free(struct facts *facts);

/* The figure that an item stands for, which for most counters is the rate. */
struct selector facts_selector(const struct page_item *item);
/* Appends a number with its unit, as in "12.5%" and "4.0M/s". */
void facts_put_number(struct buf *out, const struct selector *selector, double number);
/* Puts a value in the scratch buffer, with its unit, and returns its ink. */
enum ink facts_show(const struct page_row *row, const struct selector *selector);
/* The item's limit in the unit of its value, or NAN. */
double facts_limit(const struct page_row *row, const struct page_item *item);

#endif
