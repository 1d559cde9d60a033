/* CPU, memory, disks and network: the figures that the overview and a large header show of each. */
#ifndef DRILLTOP_TUI_METERS_RESOURCES_H
#define DRILLTOP_TUI_METERS_RESOURCES_H

#include "tui/term/plot.h"
#include "tui/workspace.h"

enum resource_index { RESOURCE_CPU, RESOURCE_MEMORY, RESOURCE_DISKS, RESOURCE_NET, RESOURCE_COUNT };

/* The three questions to ask of any resource. */
enum aspect { ASPECT_USE, ASPECT_WAITING, ASPECT_ERRORS, ASPECT_COUNT };

enum { READING_LIMIT = 6 };

/* A figure of the machine; or of another table, the highest that any row has. */
struct reading {
	const char *word; /* NULL ends a list */
	const char *figure;
	const char *table; /* NULL for the machine */
	double worrying;   /* from here on it stands out; 0 for never */
};

/* Rows rank by the sum of the figures. */
struct ranking {
	const char *table;
	const char *figures[2];
};

struct resource {
	const char *title;
	enum ink ink;
	const char *tab;                    /* that tells more */
	struct reading layers[LAYER_COUNT]; /* of its plot */
	bool upper_is_total;
	const char *scale; /* the figure at the top of its plot; NULL to follow the peak */
	struct reading readings[ASPECT_COUNT][READING_LIMIT]; /* the most telling first */
	const char *consumers_title;
	struct ranking consumers[2];
};

extern const struct resource resources[RESOURCE_COUNT];

#endif
