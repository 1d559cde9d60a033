#include "query/summary.h"

#include <math.h>

static int compare_points(const void *a, const void *b)
{
	return COMPARE(((const struct point *)a)->value, ((const struct point *)b)->value);
}

void summary_begin(struct summary *summary)
{
	summary->points.count = 0;
	summary->seconds = summary->mean = 0;
}

void summary_add(struct summary *summary, struct point point)
{
	/* The very first sample covers no time. */
	if (isnan(point.value) || point.seconds <= 0)
		return;
	ARRAY_PUSH(summary->points, point);
	summary->seconds += point.seconds;
	summary->mean += (double)point.value * point.seconds;
}

bool summary_end(struct summary *summary)
{
	if (!summary->points.count)
		return false;
	qsort(summary->points.at, summary->points.count, sizeof(struct point), compare_points);
	summary->mean /= summary->seconds;
	return true;
}

bool summary_make(struct summary *summary, const struct series *series, uint32_t count)
{
	summary_begin(summary);
	for (uint32_t age = 0; age < MIN(count, series->count); age++)
		summary_add(summary, series_point(series, age));
	return summary_end(summary);
}

double summary_quantile(const struct summary *summary, double share)
{
	double seconds = 0;
	size_t i = 0;

	for (; i + 1 < summary->points.count; i++) {
		seconds += summary->points.at[i].seconds;
		/* The margin keeps rounding from moving an exact tie up by one point. */
		if (seconds >= share * summary->seconds * (1 - 1e-9))
			break;
	}
	return summary->points.at[i].value;
}

struct gathering {
	struct histogram *total;
	uint32_t table, field;
	uint64_t row;
};

static bool gather(void *context, const struct store *store, uint64_t at)
{
	const struct gathering *gathering = context;
	const struct table *table = &store->tables[gathering->table];
	uint32_t slot = table_find(table, gathering->row);
	struct histogram gain;

	(void)at;
	if (slot != NONE && histogram_gain(table, slot, gathering->field, &gain) &&
	    !histogram_merge(gathering->total, &gain))
		*gathering->total = gain;
	return true;
}

void summary_histogram(struct histogram *total, const struct playhead *past,
		       const struct table *table, uint64_t row, const struct field *field,
		       uint32_t frames)
{
	struct gathering gathering = { total, table->def->index, field->index, row };
	struct row_choice only = { 0 };

	total->length = 0;
	map_put(&only.ids[gathering.table], row, 0);
	if (past->tape && past->at != NOWHERE)
		tape_review(past, table->store->schema, tape_back(past->tape, past->at, frames - 1),
			    &(struct playing){ &only, gather, &gathering });
	else
		gather(&gathering, table->store, NOWHERE);
	map_free(&only.ids[gathering.table]);
}
