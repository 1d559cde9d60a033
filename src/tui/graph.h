/*
 * What the parts of `g` share: graph.c has the keys and the plot, graph_summary.c the percentiles
 * and histograms, and graph_rows.c the views across rows.
 */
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
	enum { GRAPH_OVER_TIME, GRAPH_ACROSS, GRAPH_HEAT, GRAPH_VIEWS } view;
	bool has_peers;        /* its row is one of a list */
	ARRAY(uint32_t) peers; /* slots */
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

/* The highest of the `zoom` samples in a column, counted from the newest. */
double graph_column(const struct series *series, uint32_t age, uint32_t zoom);
/* For a plot that takes the last `columns` cells of the line. */
void graph_draw_time_axis(struct ui *ui, const struct series *series, struct pen pen, int columns,
			  uint32_t zoom);

/* Each fills `body` below its first line. */
void graph_draw_across(struct ui *ui, struct graph *graph, struct rect body);
void graph_draw_heat(struct ui *ui, struct graph *graph, struct rect body, uint32_t zoom);

/* From `summary`: a line of percentiles, and the share of the time in each range of values. */
void graph_draw_statistics(struct ui *ui, const struct graph *graph, const char *own_name,
			   double own, struct pen pen);
void graph_draw_histogram(struct ui *ui, const struct graph *graph, struct rect area);

/* The same from `observed`, which must not be empty. The buckets need two lines at least. */
void graph_draw_bucket_statistics(struct ui *ui, const struct graph *graph, struct pen pen);
void graph_draw_buckets(struct ui *ui, const struct graph *graph, struct rect area);

#endif
