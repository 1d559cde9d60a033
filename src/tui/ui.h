/* The state of the screen that belongs to no host: what is asked, said and clicked. */
#ifndef DRILLTOP_TUI_UI_H
#define DRILLTOP_TUI_UI_H

#include "base/cpu_list.h"
#include "os/process.h"
#include "tui/term/scratch.h"
#include "tui/term/words.h"
#include "tui/workspace.h"

/* Something that takes the keys until it closes. It is the first member of its own state. */
struct overlay {
	void (*draw)(struct ui *ui, struct overlay *overlay, struct rect body, struct pen *footer);
	void (*key)(struct ui *ui, struct overlay *overlay, struct input input);
	void (*release)(struct overlay *overlay); /* of what it holds; may be NULL */
	const struct table_def *lists;            /* the table whose rows it shows, or NULL */
};

/* A place on the screen that a click means something in. */
struct hotspot {
	struct rect area;
	int key; /* that a click stands for; or else: */
	/* Returns a key to press after it, or KEY_NONE. */
	int (*click)(struct ui *ui, const struct hotspot *spot, struct input click);
	void *subject; /* this and `value` are for `click` */
	int value;
};

/* A process that a key is about to act on. */
struct target {
	struct process_ref process;
	uint64_t owner; /* the process, of a thread too */
	char name[80];
	int nice;
	int value; /* the signal to send, or the nice value or I/O priority to set */
};

/* What the header keeps from one drawing to the next. */
struct header {
	struct buf pace;    /* "live 1s" */
	int64_t pace_delay; /* that it was written for */
	int finding_lines;
	uint64_t wrapped_finding; /* the last that needed two of them */
};

/* A zeroed one is ready, given its workspace. */
struct ui {
	struct workspace *workspace;      /* the one that is shown */
	struct overlay *overlay, *closed; /* the second is freed once its handler has returned */
	struct header header;
	char *search;
	ARRAY(struct target) targets; /* of the signal or change being asked about */
	struct cpu_list target_cpus;  /* the affinity to give them */
	bool field_names;             /* pages show them in place of their labels */

	struct error message; /* in place of the key hints, until the next key */
	bool message_is_bad;
	int64_t message_fades_at; /* unless it is bad news, which waits for a key */

	struct rect half_areas[2]; /* as last drawn */
	ARRAY(struct hotspot) hotspots;
	struct input last_click;
	int64_t clicked_at;
	bool draw_soon; /* a view that was drawn awaits an answer, which will not wake the loop */
	bool quit;
};

void ui_free(struct ui *ui);

PRINTF_LIKE(3) void ui_say(struct ui *ui, bool bad, const char *format, ...);
/* Replaces the overlay; with NULL, closes it. The ui frees it. */
void ui_set_overlay(struct ui *ui, struct overlay *overlay);
void ui_release_closed(struct ui *ui);
/* Notes a click, and says whether it is the second of two on one line. */
bool ui_is_double_click(struct ui *ui, struct input click);
/* The slot of the row that keys act on, or NONE. */
uint32_t ui_target(const struct ui *ui, const struct table **table);

/* The view that has the focus. */
static inline struct view *ui_view(const struct ui *ui)
{
	return workspace_view(ui->workspace);
}

/* Its list, or NULL. */
static inline struct pane *ui_pane(const struct ui *ui)
{
	return ui_view(ui)->list;
}

static inline struct pane *ui_part(const struct ui *ui)
{
	return pane_part(ui_pane(ui));
}

#endif
