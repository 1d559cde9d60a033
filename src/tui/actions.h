/* What the keys do. One list serves the keyboard, the help and the hints at the foot. */
#ifndef DRILLTOP_TUI_ACTIONS_H
#define DRILLTOP_TUI_ACTIONS_H

#include "tui/ui.h"

enum { ACTION_KEYS = 10 };

struct action {
	const char *section; /* starts one in the help */
	const char *label;   /* its keys, as the help shows them */
	const char *help;
	void (*run)(struct ui *ui, int key);
	bool needs_list;
	int keys[ACTION_KEYS];
};

/* Ends with a zeroed entry. */
extern const struct action actions[];

void actions_handle(struct ui *ui, struct input input);
void actions_draw_hints(struct ui *ui, struct pen *footer);

/* act_move.c */
void act_move(struct ui *ui, int key);
void act_sideways(struct ui *ui, int key);
void act_open(struct ui *ui, int key);
void act_back(struct ui *ui, int key);
void act_pane(struct ui *ui, int key);
void act_tab(struct ui *ui, int key);
void act_split(struct ui *ui, int key);
void act_mouse(struct ui *ui, struct input input);

/* act_view.c */
void act_sort_named(struct ui *ui, int key);
void act_sort_step(struct ui *ui, int key);
void act_sort_menu(struct ui *ui, int key);
void act_reverse(struct ui *ui, int key);
void act_search(struct ui *ui, int key);
void act_search_next(struct ui *ui, int key);
void act_filter(struct ui *ui, int key);
void act_user(struct ui *ui, int key);
void act_toggle(struct ui *ui, int key);
void act_threads(struct ui *ui, int key);
void act_fold(struct ui *ui, int key);

/* act_time.c */
void act_pause(struct ui *ui, int key);
void act_step(struct ui *ui, int key);
void act_peak(struct ui *ui, int key);
void act_go_to(struct ui *ui, int key);

/* findings.c */
void act_findings(struct ui *ui, int key);

/* tracing.c */
void act_trace(struct ui *ui, int key);

/* act_save.c */
void act_save_past(struct ui *ui, int key);

/* act_process.c */
void act_tag(struct ui *ui, int key);
void act_signal(struct ui *ui, int key);
void act_renice(struct ui *ui, int key);

#endif
