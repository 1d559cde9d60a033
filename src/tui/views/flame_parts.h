/* The flame graph: flame.c takes its keys, flame_boxes.c lays it out, and flame_draw.c draws it. */
#ifndef DRILLTOP_TUI_VIEWS_FLAME_PARTS_H
#define DRILLTOP_TUI_VIEWS_FLAME_PARTS_H

#include "query/calls.h"
#include "tui/ui.h"

/* A call that is wide enough to be drawn. */
struct box {
	uint32_t call; /* its position in the profile */
	int depth, x, width;
};

struct flame {
	struct view view;
	const struct schema *schema;
	struct profile_request request;
	const struct table *tasks; /* that has its process or thread, or NULL */
	uint64_t task;             /* its row there */
	char name[96];             /* of what is profiled */

	struct profile profile; /* empty unless the frame answers the request */
	uint32_t read_in;       /* the store's frame, */
	uint64_t read_at;       /* and its place on the tape */

	/* Keys of calls, which outlast a frame. With 0, nothing is zoomed or has been selected. */
	uint64_t zoomed, selected;
	char *search;
	ARRAY(struct box) boxes; /* callers before callees, and from left to right */
	int width;               /* that they share */
	int hidden_levels;       /* scrolled out of sight, below that of the processes */

	bool in_list; /* the keys move in the list of functions */
	int list_cursor, list_top, list_height;
};

/* Brings the profile and the boxes up to date. */
void flame_refresh(struct flame *flame, const struct workspace *workspace);
/* NULL if there is none. Until the user moves, it is where most of the samples part ways. */
const struct box *flame_selected(const struct flame *flame);
/* Whether a call is the search's, or that of the function under the list's cursor. */
bool flame_matches(const struct flame *flame, const struct call *call);

void flame_draw(struct ui *ui, struct view *view, struct rect area);

#endif
