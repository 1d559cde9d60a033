/* The lists at the foot of a page: the rows that go with its row, and its parents and children. */
#ifndef DRILLTOP_TUI_VIEWS_PAGE_LISTS_H
#define DRILLTOP_TUI_VIEWS_PAGE_LISTS_H

#include "tui/ui.h"
#include "tui/wants.h"

enum { PAGE_LIST_LIMIT = 4 };

struct page_list {
	struct pane *pane;
	bool in_sight; /* as last drawn */
	/* A table that is read on demand is costly, so its list rests while it is out of sight. */
	bool rests;
	int rows_kept;     /* what it had before the rest, until it has been read again */
	int64_t rested_at; /* on the boot clock */
	uint32_t woke_in;  /* a frame */
};

/* A zeroed one has none. */
struct page_lists {
	struct page_list at[PAGE_LIST_LIMIT];
	int count;
	int current;        /* the one that the keys work on */
	uint32_t opened_in; /* a frame */
};

void page_lists_init(struct page_lists *lists, const struct workspace *workspace,
		     const struct table *table, uint64_t row);
void page_lists_free(struct page_lists *lists);

/* Brings them up to date, and returns the current one; NULL if all have turned out to be empty. */
struct pane *page_lists_refresh(struct page_lists *lists, const struct workspace *workspace);
/* The next that has rows, in the direction of `step` and around the ends; else the current. */
int page_lists_next(const struct page_lists *lists, int step);
/* Makes one the current, and returns it. */
struct pane *page_lists_choose(struct page_lists *lists, int index);

/* The lines that the current one would fill, and those that all would. */
int page_lists_current_lines(const struct page_lists *lists);
int page_lists_all_lines(const struct page_lists *lists);
/* Draws them all if there is room, else the current one. Returns what is left of the first line. */
struct pen page_lists_draw(struct ui *ui, struct page_lists *lists, struct rect area);
/* `pid` is that of the page's process, or points to 0. */
void page_lists_want(const struct page_lists *lists, struct wants *wants, const uint64_t *pid,
		     bool in_sight);

#endif
