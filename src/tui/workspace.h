/* All that the screen keeps for one host: its samples, its panes, and the views that are open. */
#ifndef DRILLTOP_TUI_WORKSPACE_H
#define DRILLTOP_TUI_WORKSPACE_H

#include "findings/survey.h"
#include "history/series.h"
#include "tui/incidents.h"
#include "tui/list/mark.h"
#include "tui/tui.h"
#include "tui/view.h"
#include "tui/vitals.h"

enum { NO_DIGIT = -1, DIGITS = 10 };

/* A pane as the bar names it. Those that share a digit are a group. */
struct tab {
	const char *name;  /* in the settings */
	const char *title; /* not yet translated */
	int digit;
	const struct table *table; /* NULL for a tab that is the screen's own */
	struct view *view;
	struct view *threads; /* takes the place of `view` while threads are shown; or NULL */
	const char *help;     /* not yet translated */
	struct view *kept;    /* while the tab is not shown: a view that `stays` on it; or NULL */
};

struct half {
	struct tab *tab;   /* NULL for the second, unless the screen is split */
	struct view *view; /* the tab's own, or the last that was opened from it */
};

/* How the samples are coming. */
struct playback {
	int64_t sampled_at;
	int64_t play_at;  /* when a replay shows its next frame; 0 while it stands still */
	int64_t keyed_at; /* when the last key came */
	bool series_wait; /* the last drawing left some unfilled, to answer a key at once */
	uint64_t frames_shown;
	bool ended; /* no more frames will come */
};

/* The process that F follows: see follow.h. */
struct followed {
	struct pane *pane; /* that is pinned to it; NULL if none is followed */
	uint64_t process;  /* its row among the processes */
	/* The thread that stands for it while threads are shown; 0 until they have been. */
	uint64_t tid, thread_start;
	char name[80];
	bool gone;
};

struct workspace {
	struct source *source;
	const struct store *store;
	const struct tui_options *options;
	struct settings *settings;
	struct playback playback;
	struct series_cache series;
	struct vitals vitals;
	struct marked_moment mark;
	struct survey *survey; /* in a replay, the findings of the whole recording; else NULL */
	struct incidents incidents;

	struct scope scope;
	char *user; /* the one in the scope, by name */
	struct demand base_demand;
	uint32_t probes;  /* that are wanted */
	bool probes_told; /* of why some are not attached */

	struct pane *panes[TABLE_LIMIT]; /* by table; NULL for a table of one row */
	ARRAY(struct tab) tabs;          /* in the order of the bar; see tabs.h */
	struct half halves[2];
	int focus;
	struct followed followed;
};

/* It has no tabs yet. */
void workspace_init(struct workspace *workspace, struct source *source,
		    const struct tui_options *options);
void workspace_free(struct workspace *workspace);
/* Writes what the user has chosen back into the settings. */
void workspace_collect_settings(struct workspace *workspace);
void workspace_apply_scope(struct workspace *workspace);

/* For the rows of a table. One of totals has series, and a past, of its own. */
struct series_cache *workspace_series(struct workspace *workspace, const struct table *table);
const struct playhead *workspace_past(const struct workspace *workspace, const struct table *table);
void workspace_fill_series(struct workspace *workspace, const struct table *table);

/* NULL if there is none. Threads are under the tab of their processes. */
struct tab *workspace_tab(const struct workspace *workspace, const char *name);
/* That of the table with a role, such as TABLE_PROCESSES. */
struct tab *workspace_tab_for(const struct workspace *workspace, enum table_flag role);
struct view *workspace_tab_view(const struct workspace *workspace, const struct tab *tab);
/* Shows a tab as it was left, in the half that has the focus. If the other has it, goes there. */
void workspace_show(struct workspace *workspace, struct tab *tab);
/* The same, and closes all views that were opened from it, even one that stays. */
void workspace_show_afresh(struct workspace *workspace, struct tab *tab);
/* Whether the half with the focus has a view that a change of tabs would close. */
bool workspace_has_opened(const struct workspace *workspace);
/* Lays a view over the one that has the focus, and frees it when it is closed. */
void workspace_open(struct workspace *workspace, struct view *view);
void workspace_go_back(struct workspace *workspace);
/* Closes the views that show secrets, and says whether there were any. */
bool workspace_close_secrets(struct workspace *workspace);
void workspace_unsplit(struct workspace *workspace);

void workspace_seek(struct workspace *workspace, uint64_t at);
/* Shows the next frame of a replay, and sets `play_at`. */
void workspace_play_next(struct workspace *workspace);

/* Whether there is a sample with rates to show. */
static inline bool workspace_is_ready(const struct workspace *workspace)
{
	return workspace->store->frame >= 2;
}

static inline struct view *workspace_view(const struct workspace *workspace)
{
	return workspace->halves[workspace->focus].view;
}

#endif
