/* What the settings file holds: the screen starts from these, and hands them back to be saved. */
#ifndef DRILLTOP_SETTINGS_SETTINGS_H
#define DRILLTOP_SETTINGS_SETTINGS_H

#include "base/error.h"
#include "base/mem.h"
#include "findings/thresholds.h"
#include "output/cell.h"

/* Each text is owned, or NULL for the default. */
struct table_settings {
	char *table, *columns, *sort, *group_by;
	/* In the file, while the text has yet to be checked. */
	size_t columns_line, sort_line, group_by_line;
};

struct settings {
	int64_t delay;
	size_t history;
	char *readers, *scrape;
	/* For reading the file: */
	const struct reader_set *known_readers; /* its plugins among them */
	bool plugins_absent;                    /* it may speak of some that are not loaded */
	bool (*is_own_pane)(const char *name);  /* of the screen, beside the tables; may be NULL */
	bool exact, bpf;

	struct thresholds thresholds;

	char *pane, *split;
	bool color, mouse;
	bool tree, threads, kernel_threads, full_command, wide_command, hide_idle;
	struct memory_scales scales;
	ARRAY(struct table_settings) tables;
};

void settings_init(struct settings *settings);
void settings_free(struct settings *settings);

/* A table's entry, which is added if need be. Valid until the next call. */
struct table_settings *settings_table(struct settings *settings, const char *table);
/* Replaces an owned text with a copy of `text`, which may be NULL. */
void settings_set_text(char **setting, const char *text);

/* Reads an interval as the -d flag takes it. */
bool settings_parse_delay(const char *text, int64_t *delay, struct error *error);
/* Reads a unit of memory as -E and -e take it. */
bool settings_parse_scale(const char *text, char *scale, struct error *error);

#endif
