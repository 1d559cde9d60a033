/*
 * Lists of columns: "pid,cpu.pct,cpu.pct:history,rss@2", with commas or spaces between them, or
 * "all". On the screen, ":history" draws a sparkline and ":bar" a bar. "@N" lets a column be
 * left out when space is short, the highest N first. Reports have no column that ends in ":screen".
 */
#ifndef DRILLTOP_QUERY_COLUMNS_H
#define DRILLTOP_QUERY_COLUMNS_H

#include "model/demand.h"
#include "query/names.h"

enum column_style { STYLE_FIGURE, STYLE_HISTORY, STYLE_BAR };

struct column_choice {
	struct selector selector;
	enum column_style style;
	unsigned spare; /* the N of "@N"; 0 if it is always shown */
	bool screen_only;
};

/* A zeroed list is empty; release it with free(list.at). */
struct columns {
	struct column_choice *at;
	size_t count, cap;
};

/*
 * Replaces the list. NULL gives the table's default, less the fields of readers that were not
 * built. The key goes first if it is not named.
 */
bool columns_parse(struct columns *columns, const struct table_def *table, const char *text,
		   struct error *error);
void columns_put(struct buf *out, const struct columns *columns);

/* The position of a column, or NONE. */
uint32_t columns_find(const struct columns *columns, const struct selector *selector,
		      enum column_style style);
void columns_insert(struct columns *columns, size_t position, struct column_choice column);
void columns_remove(struct columns *columns, size_t position);
/* Removes the sparklines and bars. */
void columns_keep_figures(struct columns *columns);
/* Removes all that is for the screen alone, and says whether there was none. */
bool columns_keep_reported(struct columns *columns);

/* Replaces `to` with `from`, each whole vector spread into the elements that the rows have. */
void columns_spread(struct columns *to, const struct columns *from, const struct table *table);
/* Puts the table's long form of its label in place of the short one, as top's -c does. */
void columns_use_command(struct columns *columns, const struct table_def *table);
/* Makes `cpu.time` into the time with reaped children, as top's -S does, if the table has that. */
void columns_use_cumulative(struct columns *columns, struct sort *sort,
			    const struct table_def *table);

void columns_demand(const struct columns *columns, const struct table_def *table,
		    struct demand *demand, enum reach reach);
/* The base profile: what every pane shows by default, so that each has a past when opened. */
void columns_demand_base(const struct schema *schema, struct demand *demand);

#endif
