#include "output/prometheus.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "model/histogram.h"
#include "output/prometheus_steady.h"

struct labelled_row {
	uint32_t slot;
	size_t start, len; /* in `labels`; the opening brace is there, the closing one is not */
};

struct prom_writer {
	const struct schema *schema;
	struct prom_names names;
	ARRAY(struct steady) steadies[TABLE_LIMIT]; /* by field */

	/* Of the table that is being written. */
	const struct table *table;
	ARRAY(struct labelled_row) rows;
	struct buf labels, more_labels;
	struct map oldest; /* from a key as printed to the oldest row that has it */
};

/* One metric, as it is being written. */
struct family {
	struct prom_writer *writer;
	struct buf *out;
	const struct prom_name *name;
	size_t metric_len;
	bool begun;
};

struct prom_writer *prom_writer_new(const struct schema *schema)
{
	struct prom_writer *writer = mem_zero(1, sizeof(*writer));

	writer->schema = schema;
	return writer;
}

void prom_writer_free(struct prom_writer *writer)
{
	if (!writer)
		return;
	for (size_t t = 0; t < TABLE_LIMIT; t++) {
		for (size_t i = 0; i < writer->steadies[t].count; i++)
			steady_free(&writer->steadies[t].at[i]);
		free(writer->steadies[t].at);
	}
	prom_names_free(&writer->names);
	free(writer->rows.at);
	buf_free(&writer->labels);
	buf_free(&writer->more_labels);
	map_free(&writer->oldest);
	free(writer);
}

/* Exact, as long as the divisor goes into a power of ten. */
static void put_quotient(struct buf *out, uint64_t number, uint32_t divisor)
{
	uint64_t rest = number % divisor;
	char digits[32] = ".";
	size_t len = 1;

	buf_uint(out, number / divisor);
	if (!rest)
		return;
	for (; rest && len < sizeof(digits); rest = rest * 10 % divisor)
		digits[len++] = (char)('0' + rest * 10 / divisor);
	buf_add(out, digits, len);
}

static void put_real(struct buf *out, double real, uint32_t divisor)
{
	char text[32];

	if (real >= 0 && real < 0x1p64 && real == floor(real)) {
		put_quotient(out, (uint64_t)real, divisor);
		return;
	}
	real /= divisor;
	snprintf(text, sizeof(text), "%.15g", real);
	if (strtod(text, NULL) != real)
		snprintf(text, sizeof(text), "%.17g", real);
	buf_puts(out, text);
}

static void put_number(struct buf *out, const struct value *value, uint32_t divisor)
{
	if (value->type == VALUE_REAL) {
		put_real(out, value->real, divisor);
	} else if (value->type == VALUE_INT && value->signed_number < 0) {
		buf_putc(out, '-');
		put_quotient(out, -value->unsigned_number, divisor);
	} else {
		put_quotient(out, value->unsigned_number, divisor);
	}
}

static struct value whole(uint64_t number)
{
	return (struct value){ .type = VALUE_UINT, .unsigned_number = number };
}

static void put_label(struct buf *out, char separator, const char *name, struct value value)
{
	buf_putc(out, separator);
	buf_puts(out, name);
	buf_puts(out, "=\"");
	if (value.type == VALUE_TEXT)
		prom_put_text(out, value.text, true);
	else
		put_number(out, &value, 1);
	buf_putc(out, '"');
}

/* Adds a label to the next series alone. */
static void add_label(struct prom_writer *writer, const struct labelled_row *row, const char *name,
		      struct value value)
{
	put_label(&writer->more_labels, row->len || writer->more_labels.len ? ',' : '{', name,
		  value);
}

/* A value that is missing makes no series, and a metric with no series has no heading. */
static void put_series(struct family *family, const char *suffix, const struct labelled_row *row,
		       struct value value, uint32_t divisor)
{
	struct buf *out = family->out, *more = &family->writer->more_labels;

	if (value.type != VALUE_MISSING && (value.type != VALUE_REAL || isfinite(value.real))) {
		if (!family->begun)
			buf_puts(out, family->name->heading);
		family->begun = true;
		buf_add(out, family->name->metric, family->metric_len);
		if (suffix)
			buf_puts(out, suffix);
		if (row->len)
			buf_add(out, family->writer->labels.data + row->start, row->len);
		if (more->len)
			buf_add(out, more->data, more->len);
		if (row->len || more->len)
			buf_putc(out, '}');
		buf_putc(out, ' ');
		put_number(out, &value, divisor);
		buf_putc(out, '\n');
	}
	more->len = 0;
}

static void put_bucket(struct family *family, const struct labelled_row *row, const char *bound,
		       uint64_t count)
{
	add_label(family->writer, row, "le", (struct value){ .type = VALUE_TEXT, .text = bound });
	put_series(family, "_bucket", row, whole(count), 1);
}

static void put_histogram(struct family *family, const struct labelled_row *row,
			  const struct field *field, struct steady *steady)
{
	struct histogram totals;
	struct buf bound = { 0 };
	double below = -INFINITY;
	uint64_t count = 0;

	if (!steady_histogram(steady, family->writer->table, row->slot, field, &totals))
		return;
	for (size_t i = 0; i < totals.length; i++) {
		double upper = totals.buckets[i].upper;

		count += totals.buckets[i].count;
		if (!isfinite(upper) || upper / family->name->divisor <= below)
			continue;
		below = upper / family->name->divisor;
		buf_truncate(&bound, 0);
		put_real(&bound, upper, family->name->divisor);
		put_bucket(family, row, bound.data, count);
	}
	buf_free(&bound);
	put_bucket(family, row, "+Inf", count);
	put_series(family, "_sum", row, value_real(totals.sum), family->name->divisor);
	put_series(family, "_count", row, whole(count), 1);
}

/* On a large machine most interrupts only ever fire on one CPU, which leaves millions of zeros. */
static bool is_idle_cpu(const struct family *family, const struct blob *counts, uint32_t element)
{
	return !counts->data[element] && !strcmp(family->name->label, "cpu");
}

static void put_vector(struct family *family, const struct labelled_row *row,
		       const struct field *field, const struct columns *columns)
{
	const struct table *table = family->writer->table;
	struct selector each = { .field = field, .element = NONE };
	const struct blob *counts = table_blob(table, row->slot, field->index);
	bool all = columns_find(columns, &each, STYLE_FIGURE) != NONE;

	for (each.element = 0; each.element < blob_length(counts); each.element++) {
		if (all ? is_idle_cpu(family, counts, each.element)
			: columns_find(columns, &each, STYLE_FIGURE) == NONE)
			continue;
		add_label(family->writer, row, family->name->label, whole(each.element));
		put_series(family, NULL, row, value_of(table, row->slot, &each),
			   family->name->divisor);
	}
}

static void put_field(struct family *family, const struct field *field,
		      const struct columns *columns)
{
	struct prom_writer *writer = family->writer;
	const struct table *table = writer->table;
	struct steady *steady = &writer->steadies[table->def->index].at[field->index];

	for (size_t i = 0; i < writer->rows.count; i++) {
		const struct labelled_row *row = &writer->rows.at[i];

		if (field->spec.kind == KIND_HISTOGRAM) {
			put_histogram(family, row, field, steady);
		} else if (field->spec.kind == KIND_VECTOR) {
			put_vector(family, row, field, columns);
		} else {
			struct value value = value_of_field(table, row->slot, field);

			if (family->name->type == PROM_COUNTER)
				value = steady_value(steady, table, row->slot, field, value);
			put_series(family, NULL, row, value, family->name->divisor);
		}
	}
}

/* A row whose texts are all missing has one too, or a join would lose it. */
static void put_info(struct family *family, const struct columns *columns)
{
	struct prom_writer *writer = family->writer;
	const struct table *table = writer->table;
	const struct prom_name *names = writer->names.tables[table->def->index].fields.at;

	for (size_t i = 0; i < writer->rows.count; i++) {
		const struct labelled_row *row = &writer->rows.at[i];
		bool asked = columns->count == 1;

		for (size_t c = 0; c < columns->count; c++) {
			const struct field *field = columns->at[c].selector.field;

			if (names[field->index].type != PROM_LABEL || field == table->def->key)
				continue;
			struct value value = value_of_field(table, row->slot, field);

			asked = true;
			if (value.type != VALUE_MISSING)
				add_label(writer, row, names[field->index].label, value);
		}
		if (writer->more_labels.len || (row->len && asked))
			put_series(family, NULL, row, whole(1), 1);
	}
}

static uint64_t printed_key(const struct prom_writer *writer, const struct labelled_row *row)
{
	return map_bytes_key(writer->labels.data + row->start, row->len);
}

/* Two keys print alike if they differ only in bytes that are not UTF-8. */
static void label_twins(struct prom_writer *writer)
{
	struct buf *labels = &writer->labels;

	for (size_t i = 0; i < writer->rows.count; i++) {
		struct labelled_row *row = &writer->rows.at[i];
		size_t start = labels->len;

		if (map_get(&writer->oldest, printed_key(writer, row)) == row->slot)
			continue;
		char *copy = buf_room(labels, row->len);

		memcpy(copy, labels->data + row->start, row->len);
		buf_commit(labels, row->len);
		put_label(labels, row->len ? ',' : '{', PROM_TWIN_LABEL,
			  whole(writer->table->rows[row->slot].id));
		*row = (struct labelled_row){ row->slot, start, labels->len - start };
	}
}

static void label_rows(struct prom_writer *writer, const struct listing *listing)
{
	const struct table *table = listing->table;
	const struct field *key = table->def->key;
	const struct prom_name *names = writer->names.tables[table->def->index].fields.at;

	writer->rows.count = writer->labels.len = 0;
	buf_room(&writer->labels, 0);
	map_clear(&writer->oldest);
	for (size_t i = 0; i < listing_rows(listing); i++) {
		struct labelled_row row = { listing->listed.slots.at[i], writer->labels.len, 0 };
		struct value value = value_of_field(table, row.slot, key);

		if (key && value.type != VALUE_MISSING)
			put_label(&writer->labels, '{', names[key->index].label, value);
		else if (table->def->is_totals)
			put_label(&writer->labels, '{', PROM_MISSING_LABEL, whole(1));
		else if (key)
			continue;
		row.len = writer->labels.len - row.start;
		ARRAY_PUSH(writer->rows, row);

		uint64_t printed = printed_key(writer, &row);
		uint32_t twin = map_get(&writer->oldest, printed);

		if (twin == NONE || table->rows[twin].id > table->rows[row.slot].id)
			map_put(&writer->oldest, printed, row.slot);
	}
	if (writer->oldest.count < writer->rows.count)
		label_twins(writer);
}

static struct family family_of(struct prom_writer *writer, struct buf *out,
			       const struct prom_name *name)
{
	return (struct family){ writer, out, name, strlen(name->metric), false };
}

void prom_put_listing(struct prom_writer *writer, struct buf *out, const struct listing *listing)
{
	const struct table_def *table = listing->table->def;
	const struct prom_table_names *named = &writer->names.tables[table->index];
	bool done[FIELD_LIMIT] = { false };

	if (named->fields.count < table->fields.count || !named->info.metric)
		prom_names_update(&writer->names, writer->schema);
	while (writer->steadies[table->index].count < table->fields.count)
		ARRAY_PUSH(writer->steadies[table->index], (struct steady){ 0 });
	writer->table = listing->table;
	label_rows(writer, listing);

	struct family family = family_of(writer, out, &named->info);

	put_info(&family, &listing->columns);
	for (size_t c = 0; c < listing->columns.count; c++) {
		const struct field *field = listing->columns.at[c].selector.field;
		const struct prom_name *name = &named->fields.at[field->index];

		if (name->type == PROM_LABEL || done[field->index])
			continue;
		done[field->index] = true;
		family = family_of(writer, out, name);
		put_field(&family, field, &listing->columns);
	}
}
