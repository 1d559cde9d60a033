/* RFC 4180, with one line for each row whatever its texts hold. */
#include <string.h>

#include "base/text.h"
#include "output/buckets.h"
#include "output/report.h"
#include "output/units.h"

void csv_put_text(struct buf *out, const char *text)
{
	/* An empty text is told from a missing one by its quotes. */
	bool quoted = !*text || strpbrk(text, ",\"");

	if (quoted)
		buf_putc(out, '"');
	/* A spreadsheet would run it as a formula. */
	if (text[strspn(text, " ")] && strchr("=+-@", text[strspn(text, " ")]))
		buf_putc(out, '\'');
	while (*text) {
		const char *start = text;
		uint32_t code = text_decode(&text);

		if (code == '"')
			buf_putc(out, '"');
		if (text_is_safe(code))
			buf_add(out, start, (size_t)(text - start));
		else
			buf_putc(out, '?');
	}
	if (quoted)
		buf_putc(out, '"');
}

/* A histogram goes as its JSON, since its buckets may change while the columns cannot. */
void csv_put_cell(struct buf *out, const struct table *table, uint32_t slot,
		  const struct selector *selector)
{
	struct value value = value_of(table, slot, selector);
	struct buf json = { 0 };

	if (selector_is_histogram(selector) &&
	    buckets_put_json(&json, table, slot, selector->field))
		csv_put_text(out, json.data);
	else if (value.type == VALUE_TEXT)
		csv_put_text(out, value.text);
	else if (value.type != VALUE_MISSING)
		units_put_plain(out, &value);
	buf_free(&json);
}

/* The first column is "time" too, and readers that go by the names would lose one of them. */
static void put_heading(struct buf *out, const struct table *table, const struct selector *selector)
{
	struct buf name = { 0 };

	names_put_selector(&name, selector);
	if (!strcmp(buf_text(&name), "time"))
		buf_printf(out, "%s.", table->def->spec.name);
	buf_puts(out, buf_text(&name));
	buf_free(&name);
}

void report_csv(struct buf *out, const struct report *report)
{
	const struct listing *listing = report->listings;
	const struct columns *columns = &listing->columns;
	struct buf time = { 0 };

	if (report->first) {
		buf_puts(out, "time");
		for (size_t c = 0; c < columns->count; c++) {
			buf_putc(out, ',');
			put_heading(out, listing->table, &columns->at[c].selector);
		}
		buf_puts(out, "\r\n");
	}
	if (report->store->now.wall >= 0)
		units_put_timestamp(&time, report->store->now.wall);
	for (size_t row = 0; row < listing_rows(listing); row++) {
		buf_add(out, time.data, time.len);
		for (size_t c = 0; c < columns->count; c++) {
			buf_putc(out, ',');
			csv_put_cell(out, listing->table, listing->listed.slots.at[row],
				     &columns->at[c].selector);
		}
		buf_puts(out, "\r\n");
	}
	buf_free(&time);
}
