/* One object a line. */
#include "base/text.h"
#include "output/buckets.h"
#include "output/report.h"
#include "output/units.h"

void json_put_string(struct buf *out, const char *text)
{
	if (!text) {
		buf_puts(out, "null");
		return;
	}
	buf_putc(out, '"');
	while (*text) {
		const char *start = text;
		uint32_t code = text_decode(&text);

		if (code == '"' || code == '\\')
			buf_putc(out, '\\');
		if (text_is_safe(code))
			buf_add(out, start, (size_t)(text - start));
		else
			buf_printf(out, "\\u%04x", code == TEXT_INVALID ? 0xfffd : code);
	}
	buf_putc(out, '"');
}

void json_put_value(struct buf *out, struct value value)
{
	if (value.type == VALUE_MISSING || value.type == VALUE_TEXT)
		json_put_string(out, value.type == VALUE_TEXT ? value.text : NULL);
	else
		units_put_plain(out, &value);
}

void json_put_cell(struct buf *out, const struct table *table, uint32_t slot,
		   const struct selector *selector)
{
	if (!selector_is_histogram(selector) ||
	    !buckets_put_json(out, table, slot, selector->field))
		json_put_value(out, value_of(table, slot, selector));
}

static void put_listing(struct buf *out, const struct listing *listing)
{
	const struct columns *columns = &listing->columns;
	struct buf *keys = mem_zero(columns->count, sizeof(*keys)), name = { 0 };

	for (size_t c = 0; c < columns->count; c++) {
		buf_truncate(&name, 0);
		names_put_selector(&name, &columns->at[c].selector);
		buf_puts(&keys[c], c ? "," : "");
		json_put_string(&keys[c], name.data);
		buf_putc(&keys[c], ':');
	}
	json_put_string(out, listing->table->def->spec.name);
	buf_puts(out, ":[");
	for (size_t row = 0; row < listing_rows(listing); row++) {
		buf_puts(out, row ? ",{" : "{");
		for (size_t c = 0; c < columns->count; c++) {
			buf_add(out, keys[c].data, keys[c].len);
			json_put_cell(out, listing->table, listing->listed.slots.at[row],
				      &columns->at[c].selector);
		}
		if (listing->put_more_json)
			listing->put_more_json(out, row, listing->context);
		buf_putc(out, '}');
	}
	buf_putc(out, ']');
	for (size_t c = 0; c < columns->count; c++)
		buf_free(&keys[c]);
	free(keys);
	buf_free(&name);
}

void json_put_head(struct buf *out, const struct store *store)
{
	struct buf time = { 0 };

	if (store->now.wall >= 0)
		units_put_timestamp(&time, store->now.wall);
	buf_puts(out, "{\"time\":");
	json_put_string(out, time.data);
	buf_free(&time);
	buf_puts(out, ",\"host\":");
	json_put_string(out, *store->host.name ? store->host.name : NULL);
	buf_puts(out, ",\"interval\":");
	json_put_value(out, store->interval ? value_real((double)store->interval / NS_PER_SEC)
					    : value_missing(STATUS_OK));
}

void report_json(struct buf *out, const struct report *report)
{
	json_put_head(out, report->store);
	for (size_t i = 0; i < report->listing_count; i++) {
		buf_putc(out, ',');
		put_listing(out, &report->listings[i]);
	}
	buf_puts(out, "}\n");
}
