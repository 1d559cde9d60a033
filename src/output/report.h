/* One batch report, in each format. All of them append whole lines to a buffer. */
#ifndef DRILLTOP_OUTPUT_REPORT_H
#define DRILLTOP_OUTPUT_REPORT_H

#include "query/columns.h"
#include "query/row_list.h"

/* One table of a report. */
struct listing {
	const struct table *table;
	struct columns columns; /* figures only, with vectors spread */
	struct row_list listed;
	size_t limit;
	/* May be NULL. It appends further members to the object of the listing's nth row. */
	void (*put_more_json)(struct buf *out, size_t row, const void *context);
	const void *context;
};

struct report {
	const struct store *store;
	struct listing *listings;
	size_t listing_count;
	bool first;

	/* For text. */
	bool summary;
	int width;  /* 0 for no limit */
	bool sheds; /* spare columns are left out before a line is cut */
};

static inline size_t listing_rows(const struct listing *listing)
{
	return MIN(listing->listed.slots.count, listing->limit);
}

void report_text(struct buf *out, const struct report *report);
void report_json(struct buf *out, const struct report *report);
/* The first table only, with its heading if this is the first report. */
void report_csv(struct buf *out, const struct report *report);

/* What the summary at the top of a text report needs. */
void report_demand_summary(const struct schema *schema, struct demand *demand);

/* Valid UTF-8 in quotes, whatever bytes `text` holds; null for NULL. */
void json_put_string(struct buf *out, const char *text);
void json_put_value(struct buf *out, struct value value);
/* Opens the object, with the sample's time, host and interval. */
void json_put_head(struct buf *out, const struct store *store);
void json_put_cell(struct buf *out, const struct table *table, uint32_t slot,
		   const struct selector *selector);
void csv_put_text(struct buf *out, const char *text);
void csv_put_cell(struct buf *out, const struct table *table, uint32_t slot,
		  const struct selector *selector);

#endif
