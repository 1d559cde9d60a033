/*
 * What a half of the screen shows: a list, a row's page, a graph. A view is one file in views/,
 * and `struct view` is the first member of its state. The rest of the screen knows only this.
 */
#ifndef DRILLTOP_TUI_VIEW_H
#define DRILLTOP_TUI_VIEW_H

#include "tui/list/pane.h"
#include "tui/term/canvas.h"

struct settings;
struct ui;
struct view;
struct wants;

/* All but `draw` may be NULL. */
struct view_ops {
	void (*draw)(struct ui *ui, struct view *view, struct rect area);
	/* Sees each key before the table of keys does, and says whether it took it. */
	bool (*key)(struct ui *ui, struct view *view, int key);
	/* Asks for what it shows: see wants.h. It is out of sight while another lies over it. */
	void (*want)(const struct view *view, struct wants *wants, bool in_sight);
	/* The row that keys act on, in place of the one selected in `list`. NONE if there is none.
	 */
	uint32_t (*target)(const struct view *view, const struct table **table);
	/* For the bar above it: its name in the trail of views, and its place among its pages. */
	void (*put_name)(const struct view *view, struct buf *out);
	void (*put_position)(const struct view *view, struct buf *out);
	/* Its keys, in place of the usual ones at the foot of the screen. */
	void (*draw_hints)(struct ui *ui, const struct view *view, struct pen *footer);
	/* Writes what the user has chosen in it into the settings, for W. */
	void (*save)(const struct view *view, struct settings *settings);
	void (*release)(struct view *view); /* of what it holds */
	bool has_meters;                    /* so the header leaves its own out */
	bool covers;                        /* it takes both halves and their bars */
	bool stays;                         /* on a tab's own view, it outlasts a change of tabs */
	bool secret;                        /* what it shows must not stay on the terminal */
};

struct view {
	const struct view_ops *ops;
	struct view *under; /* what Esc goes back to; NULL for a tab's own view */
	struct pane *list;  /* what the keys for lists work on, or NULL */
};

#endif
