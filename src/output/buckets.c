#include "output/buckets.h"

#include <math.h>

#include "output/units.h"

void buckets_put_bound(struct buf *out, const struct selector *selector,
		       const struct histogram *histogram, uint32_t bucket)
{
	bool endless = !isfinite(histogram->buckets[bucket].upper);
	double bound = histogram->buckets[bucket - (endless && bucket)].upper;

	buf_puts(out, endless && bucket ? ">" : "<=");
	/* A count is shown with one decimal, which would not tell 0.01 from 0.025. */
	if (!isfinite(bound) || (selector->field->spec.unit == UNIT_COUNT && bound != floor(bound)))
		buf_printf(out, "%.4g", bound);
	else
		units_put_number(out, selector, bound);
}

void buckets_put_quantiles(struct buf *out, const struct selector *selector,
			   const struct histogram *gain)
{
	if (!gain || !histogram_count(gain)) {
		buf_putc(out, '-');
		return;
	}
	buf_puts(out, "p50");
	buckets_put_bound(out, selector, gain, histogram_quantile(gain, 0.5));
	buf_puts(out, ",p99");
	buckets_put_bound(out, selector, gain, histogram_quantile(gain, 0.99));
}

void buckets_put_cell(struct buf *out, const struct table *table, uint32_t slot,
		      const struct selector *selector)
{
	struct histogram gain;
	bool is_known = histogram_gain(table, slot, selector->field->index, &gain);

	buckets_put_quantiles(out, selector, is_known ? &gain : NULL);
}

/* JSON has no infinity. As elsewhere, no limit is a missing limit. */
static void put_real(struct buf *out, double real)
{
	struct value value = value_real(real);

	if (isfinite(real))
		units_put_plain(out, &value);
	else
		buf_puts(out, "null");
}

bool buckets_put_json(struct buf *out, const struct table *table, uint32_t slot,
		      const struct field *field)
{
	struct histogram gain;

	if (!histogram_gain(table, slot, field->index, &gain))
		return false;
	buf_printf(out, "{\"count\":%ju,\"sum\":", (uintmax_t)histogram_count(&gain));
	put_real(out, gain.sum);
	buf_puts(out, ",\"buckets\":[");
	for (size_t i = 0; i < gain.length; i++) {
		buf_puts(out, i ? ",[" : "[");
		put_real(out, gain.buckets[i].upper);
		buf_printf(out, ",%ju]", (uintmax_t)gain.buckets[i].count);
	}
	buf_puts(out, "]}");
	return true;
}
