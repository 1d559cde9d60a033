/* What the two parts of `g` share: graph.c has the keys and the plot, graph_summary.c the rest. */
#ifndef DRILLTOP_TUI_GRAPH_H
#define DRILLTOP_TUI_GRAPH_H

#include "query/summary.h"
#include "tui/overlays.h"

enum { GRAPH_AXIS_WIDTH = 9, GRAPH_BIN_LIMIT = 16 };

struct graph {
	struct overlay overlay;
	const struct table *table;
	uint64_t row;
	char *name;
	struct columns figures; /* that < and > go through */
	size_t figure, zoom;
	struct summary summary;

	struct histogram observed;           /* of a histogram field */
	uint32_t observed_in, observed_over; /* a frame, or 0; and how many frames it sums */
};

static inline const struct selector *graph_shown(const struct graph *graph)
{
	return &graph->figures.at[graph->figure].selector;
}

/* In the unit of the figure that is shown. It lives in the scratch buffer. */
const char *graph_number(struct ui *ui, const struct graph *graph, double number);

/* From `summary`: a line of percentiles, and the share of the time in each range of values. */
void graph_draw_statistics(struct ui *ui, const struct graph *graph, const struct series *series,
			   struct pen pen);
void graph_draw_histogram(struct ui *ui, const struct graph *graph, struct rect area);

/* The same from `observed`, which must not be empty. The buckets need two lines at least. */
void graph_draw_bucket_statistics(struct ui *ui, const struct graph *graph, struct pen pen);
void graph_draw_buckets(struct ui *ui, const struct graph *graph, struct rect area);

#endif
